//! Each kind of request, against a real API server and under the stock role.

use std::{sync::LazyLock, time::Duration};

use evenkeel_api::{Edit, Key, Kind, Object, RolloutStatus, names};
use evenkeel_engine::{Conditional, Reply};
use evenkeel_plan::{Change, Event, Write};
use evenkeel_testbed::{Cluster, PATIENCE, User, collection, poll};
use futures::{AsyncBufReadExt, StreamExt};
use kube::config::{KubeConfigOptions, Kubeconfig};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use crate::{
    decode, echo,
    events::Recorder,
    requests,
    server::{Server, Url},
    shared::Shared,
    source::Source,
};

pub struct Bed {
    cluster: Cluster,
    pub runtime: Runtime,
    pub server: Server,
}

pub static BED: LazyLock<Bed> = LazyLock::new(|| {
    let (cluster, runtime) = (Cluster::start(Default::default()).unwrap(), Runtime::new().unwrap());
    let kubeconfig = Kubeconfig::read_from(cluster.kubeconfig(User::Controller)).unwrap();
    let server = runtime.block_on(async {
        let options = KubeConfigOptions::default();
        let config = kube::Config::from_custom_kubeconfig(kubeconfig, &options).await.unwrap();
        Server::new(crate::client(config).unwrap(), Default::default())
    });
    Bed { cluster, runtime, server }
});

fn template(app: &str) -> Value {
    json!({"metadata": {"labels": {"app": app}}, "spec": {"containers": [{"name": "app", "image": "app"}]}})
}

fn workload(name: &str) -> Value {
    let spec = json!({"replicas": 0, "selector": {"matchLabels": {"app": name}}, "template": template(name)});
    json!({"metadata": {"name": name, "namespace": "default"}, "spec": spec})
}

fn pod(name: &str) -> Value {
    let mut pod = template(name);
    pod["metadata"]["name"] = name.into();
    pod
}

fn create(kind: Kind, mut json: Value) -> Object {
    (json["apiVersion"], json["kind"]) = (kind.api_version().into(), kind.name().into());
    Object::from_json(kind, BED.cluster.api().create(&collection(kind, "default"), json).unwrap())
}

fn path(object: &Object) -> String {
    format!("{}/{}", collection(object.kind(), "default"), object.meta().name)
}

fn write(object: &Object, change: Change) -> Reply {
    let request = Conditional::new(Write { object: object.clone(), change, events: Vec::new() });
    let shared = Shared::new(BED.server.clone(), Default::default());
    BED.runtime.block_on(requests::write(&shared, &request))
}

fn read(key: &Key) -> Reply {
    BED.runtime.block_on(requests::read(&[Source::usual(&BED.server, key.kind)], key))
}

#[track_caller]
fn stored(reply: Reply) -> Object {
    let Reply::Object(object) = reply else { panic!("{reply:?}") };
    object
}

fn resize(replicas: u32) -> Change {
    Change::Edit(vec![Edit::Replicas(replicas)])
}

#[test]
fn a_replica_set_is_created_resized_and_deleted_only_as_it_was_last_seen() {
    let new = Object::from_json(Kind::ReplicaSet, workload("set"));
    let created = stored(write(&new, Change::Create));
    assert_eq!(write(&new, Change::Create), Reply::Conflict);
    let churn = json!({"status": {"conditions": [{"type": "Churn", "status": "True"}]}});
    BED.cluster.api().merge(&format!("{}/status", path(&created)), churn).unwrap();
    assert_eq!(stored(write(&created, resize(1))).to_json()["spec"]["replicas"], 1);
    assert!(matches!(write(&created, resize(2)), Reply::Refused(_)));
    assert_eq!(write(&created, Change::Delete), Reply::Conflict);
    poll("a delete between two changes of status", PATIENCE, || {
        Ok((write(&stored(read(&new.key())), Change::Delete) == Reply::Gone).then_some(()))
    })
    .unwrap();
    assert_eq!((read(&new.key()), write(&created, resize(2))), (Reply::Gone, Reply::Gone));
}

#[test]
fn a_deployment_and_a_pod_are_put_back_with_the_fields_that_we_do_not_know() {
    let mut json = workload("deployment");
    json["spec"]["revisionHistoryLimit"] = 7.into();
    json["spec"]["paused"] = true.into();
    let deployment = create(Kind::Deployment, json);
    let mut stale = deployment.clone();
    stale.meta_mut().generation += 1;
    assert_eq!(write(&stale, resize(1)), Reply::Conflict);
    let spec =
        &BED.cluster.api().get(&path(&stored(write(&deployment, resize(2))))).unwrap()["spec"];
    assert_eq!([&spec["replicas"], &spec["revisionHistoryLimit"]], [2, 7]);

    let pod = create(Kind::Pod, pod("relabelled"));
    let role = Change::Edit(vec![Edit::Annotation("x.io/role".into(), Some("stable".into()))]);
    stored(write(&pod, role));
    assert_eq!(stored(read(&pod.key())).meta().annotations["x.io/role"], "stable");
}

#[test]
fn an_eviction_that_a_budget_forbids_is_one_refused_request() {
    let api = BED.cluster.api();
    let budgets = "/apis/policy/v1/namespaces/default/poddisruptionbudgets";
    let spec = json!({"minAvailable": 1, "selector": {"matchLabels": {"app": "guarded"}}});
    api.create(budgets, json!({"metadata": {"name": "guard"}, "spec": spec})).unwrap();
    let pod = create(Kind::Pod, pod("guarded"));
    poll("the budget to count the pod", PATIENCE, || {
        Ok((api.get(&format!("{budgets}/guard"))?["status"]["currentHealthy"] == 1).then_some(()))
    })
    .unwrap();
    let reply = write(&pod, Change::Evict);
    assert!(
        matches!(&reply, Reply::Refused(why) if why.contains("disruption budget")),
        "{reply:?}"
    );
    api.delete(&format!("{budgets}/guard")).unwrap();
    let mut namesake = pod.clone();
    namesake.meta_mut().uid = "another".into();
    assert_eq!(
        (write(&namesake, Change::Evict), write(&pod, Change::Evict)),
        (Reply::Conflict, Reply::Gone)
    );
    assert!(BED.cluster.requests(|request| request.code == 429).unwrap().len() <= 1);
}

#[test]
fn a_status_write_does_not_overwrite_a_request_that_came_after_the_snapshot() {
    let rollout = create(Kind::Rollout, workload("rollout"));
    let status = |phase: &str| {
        Change::Status(Box::new(RolloutStatus { phase: phase.into(), ..Default::default() }))
    };
    let seen = stored(write(&rollout, status("Progressing")));
    let abort = json!({"status": {"abort": true}});
    let aborted = BED.cluster.api().merge(&format!("{}/status", path(&seen)), abort).unwrap();
    assert_eq!(write(&seen, status("Healthy")), Reply::Conflict);
    let expected = json!({"phase": "Progressing", "abort": true, "blueGreen": {}, "canary": {}});
    assert_eq!(aborted["status"], expected);
    assert_eq!(read(&Key::new(Kind::Rollout, "default", "rollout/status")), Reply::Gone);
}

#[test]
fn every_event_arrives_in_order_and_a_repeated_warning_is_counted() {
    let mut events: Vec<_> = (0..40).map(|step| Event::normal("Step", step.to_string())).collect();
    events.extend(vec![Event::warning("ReconciliationError", "again"); 3]);
    BED.runtime.block_on(async {
        let recorder = Recorder::new(BED.server.clone());
        recorder.record(&Key::new(Kind::Rollout, "default", "noisy"), &"uid".into(), events);
        tokio::time::timeout(PATIENCE, recorder.flushed(None)).await.unwrap();
    });
    let mut stored = BED.cluster.api().list("/api/v1/namespaces/default/events").unwrap();
    stored.retain(|event| event["source"]["component"] == "rollouts-controller");
    stored.sort_by_key(|it| it["metadata"]["resourceVersion"].as_str()?.parse::<u64>().ok());
    let seen: Vec<_> = stored.iter().map(|it| json!([it["message"], it["count"]])).collect();
    let steps = (0..40).map(|step| json!([step.to_string(), 1]));
    assert_eq!(seen, steps.chain([json!(["again", 3])]).collect::<Vec<_>>());
}

#[test]
fn events_that_a_term_leaves_unsent_wait_for_the_next() {
    let stored = || BED.cluster.api().list("/api/v1/namespaces/kube-public/events").unwrap();
    let mut deposed = BED.server.clone();
    deposed.conduct.mandate = Default::default();
    deposed.conduct.mandate.revoke();
    let (recorder, key) = (Recorder::new(deposed), Key::new(Kind::Rollout, "kube-public", "web"));
    let flush = |patience| {
        BED.runtime.block_on(async { tokio::time::timeout(patience, recorder.flushed(None)).await })
    };
    let events = vec![Event::normal("Step", "done")];
    BED.runtime.block_on(async { recorder.record(&key, &"uid".into(), events) });
    assert!(flush(Duration::from_millis(300)).is_err() && stored().is_empty());
    recorder.begin_term(BED.server.clone());
    flush(PATIENCE).unwrap();
    assert_eq!(stored()[0]["message"], "done");
}

#[test]
fn the_echo_of_a_write_is_taken_from_the_cache_unless_that_has_moved_on() {
    let shared = Shared::new(BED.server.clone(), Default::default());
    let mut json = workload("echo");
    json["metadata"]["labels"] = json!({names::HASH: "a"});
    let created = create(Kind::ReplicaSet, json);
    let url = (Url::collection(Kind::ReplicaSet, Some("default")).only(&created.key()))
        .with("watch", "true")
        .with("resourceVersion", &created.meta().resource_version);
    let mut lines = BED.runtime.block_on(BED.server.watch(url)).unwrap().lines();
    let mut echo_of = |written: &Object| loop {
        let line = BED.runtime.block_on(lines.next()).unwrap().unwrap();
        let version = format!(r#""resourceVersion":"{}""#, written.meta().resource_version);
        if line.contains(&version) {
            let event = decode::event(echo::reader(&shared), Kind::ReplicaSet, line.as_bytes());
            let Ok(decode::Event::Changed(object)) = event else { panic!("{line}") };
            return object;
        }
    };
    let resized = |object: &Object, replicas| {
        let write = Write { object: object.clone(), change: resize(replicas), events: Vec::new() };
        let reply =
            stored(BED.runtime.block_on(requests::write(&shared, &Conditional::new(write))));
        shared.cache().changed(reply.clone());
        reply
    };
    let is_shared = |a: &Object, b: &Object| std::ptr::eq(a.meta(), b.meta());

    let first = resized(&created, 1);
    let second = resized(&first, 2);
    assert_eq!(echo_of(&first), first);
    assert!(is_shared(&echo_of(&second), &second));
}
