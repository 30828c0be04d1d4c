//! A fresh cluster with one controller, and the things that the benchmarks do to it.

use std::{
    collections::BTreeSet,
    fmt,
    io::{IsTerminal, stderr},
    path::PathBuf,
    sync::Mutex,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use evenkeel_api::Kind;
use serde_json::{Value, json};

use super::{
    board::{Board, Standing},
    workload::{App, OLD_REVISIONS},
};
use crate::{
    Cluster, Options, PATIENCE, Process, Request, bench::usage::Usage, collection, free_ports,
    lock, poll,
};

/// How many requests the benchmark itself has in flight.
const CLIENTS: usize = 16;
/// A controller has settled after this long with no request and under a fiftieth of a core.
const QUIET: Duration = Duration::from_secs(4);

/// A controller with its flags.
#[derive(Clone)]
pub struct Contender {
    pub name: &'static str,
    pub program: PathBuf,
    pub flags: Vec<String>,
}

/// Both times are from when the request was sent.
pub struct Reaction {
    /// The controller has no part in it, so it shows the API server's own pace.
    pub answered: Duration,
    pub resized: Duration,
}

pub struct Bed {
    controller: Option<Process>,
    pub board: Board,
    pub metrics_port: u16,
    pub cluster: Cluster,
    began: Instant,
}

impl Bed {
    pub fn start() -> Result<Self> {
        let began = Instant::now();
        let cluster = Cluster::start(Options { record: false, ..Options::default() })?;
        let (board, [metrics_port]) = (Board::follow(cluster.api()), free_ports()?);
        Ok(Self { controller: None, board, metrics_port, cluster, began })
    }

    pub fn tell(&self, news: impl fmt::Display) {
        eprintln!("  {:>4} s  {news}", self.began.elapsed().as_secs());
    }

    /// With no election, so that no time goes in waiting for a Lease.
    pub fn start_controller(&mut self, contender: &Contender) -> Result<()> {
        self.stop_controller();
        let mut command = self.cluster.controller(&contender.program);
        command.args(["--leader-elect=false", &format!("--metricsPort={}", self.metrics_port)]);
        let log = self.cluster.dir().join("controller.log");
        self.controller = Some(Process::spawn(command.args(&contender.flags), &log)?);
        Ok(())
    }

    pub fn stop_controller(&mut self) {
        self.controller = None;
    }

    pub fn usage(&mut self) -> Result<Usage> {
        let controller = self.controller.as_mut().expect("a controller was started");
        controller.ensure_running()?;
        Usage::of(controller)
    }

    pub fn signal(&self, name: &str) -> Result<()> {
        self.controller.iter().try_for_each(|controller| controller.signal(name))
    }

    /// Returns their names.
    pub fn make_namespaces(&self, apps: &[App]) -> Result<Vec<String>> {
        let names = BTreeSet::from_iter(apps.iter().map(|app| app.namespace.clone()));
        let names = Vec::from_iter(names);
        each(&names, |name| self.cluster.create_namespace(name))?;
        Ok(names)
    }

    /// With `history`, each Rollout has been through earlier versions.
    pub fn create(&self, apps: &[App], history: bool) -> Result<()> {
        let old_revisions = if history { OLD_REVISIONS } else { 0 };
        each(apps, |app| {
            let mut rollout = Value::Null;
            for (kind, object) in app.objects(old_revisions + 1) {
                rollout = self.cluster.api().create(&collection(kind, &app.namespace), object)?;
            }
            for version in 1..=old_revisions {
                let path = collection(Kind::ReplicaSet, &app.namespace);
                self.cluster.api().create(&path, app.old_revision(&rollout, version))?;
            }
            Ok(())
        })
    }

    /// Returns once they are Healthy.
    pub fn deploy(&self, apps: &[App]) -> Result<()> {
        self.make_namespaces(apps)?;
        self.create(apps, false)?;
        self.until("Healthy", apps, |it| it.is_healthy_at(1))
    }

    pub fn update(&self, apps: &[App], version: u32) -> Result<()> {
        each(apps, |app| self.cluster.api().merge(&path(app), app.update(version)).map(drop))
    }

    pub fn delete(&self, apps: &[App]) -> Result<()> {
        each(apps, |app| self.cluster.api().delete(&path(app)).map(drop))
    }

    /// Patches a Rollout's status, and waits for one of its ReplicaSets to be resized.
    pub fn reaction(&self, app: &App, status: Value) -> Result<Reaction> {
        self.board.forget_resizes();
        let asked = Instant::now();
        self.cluster.api().merge(&format!("{}/status", path(app)), json!({"status": status}))?;
        let answered = asked.elapsed();
        let resized = poll("a ReplicaSet to be resized", PATIENCE, || Ok(self.board.resized(app)))?;
        Ok(Reaction { answered, resized: resized - asked })
    }

    /// Gives up if no further one has got there for a long time.
    pub fn until(&self, what: &str, apps: &[App], is: impl Fn(&Standing) -> bool) -> Result<()> {
        let (mut most, mut since) = (0, Instant::now());
        while most < apps.len() {
            thread::sleep(Duration::from_millis(50));
            let count = self.board.count(apps, &is);
            if count > most {
                (most, since) = (count, Instant::now());
            }
            if stderr().is_terminal() {
                eprint!("\x1b[K          {count} of {} {what}\r", apps.len());
            }
            ensure!(since.elapsed() < 5 * PATIENCE, "only {count} of {} are {what}", apps.len());
        }
        Ok(())
    }

    /// Returns when the controller was last busy, with what it had used by then.
    pub fn until_quiet(&mut self) -> Result<(Instant, Usage)> {
        let (began, mut requests) = (Instant::now(), 0);
        let mut busy = (began, self.usage()?);
        while busy.0.elapsed() < QUIET {
            thread::sleep(Duration::from_millis(100));
            let (usage, sent) = (self.usage()?, self.cluster.request_count()?);
            if sent > requests || usage.cpu - busy.1.cpu > QUIET / 50 {
                (busy, requests) = ((Instant::now(), usage), sent);
            }
            ensure!(began.elapsed() < 30 * PATIENCE, "the controller does not come to rest");
        }
        Ok(busy)
    }

    /// Returns once nothing has been stored for a while.
    pub fn until_kubernetes_rests(&self) -> Result<()> {
        let (etcd, mut last) = (self.cluster.etcd(), Value::Null);
        poll("Kubernetes to come to rest", 30 * PATIENCE, || {
            thread::sleep(QUIET / 2);
            let now =
                etcd.create("/v3/maintenance/status", json!({}))?["header"]["revision"].take();
            Ok((std::mem::replace(&mut last, now) == last).then_some(()))
        })
    }

    /// The controller's requests, less the first so many.
    pub fn requests_after(&self, earlier: usize) -> Result<Vec<Request>> {
        Ok(self.cluster.requests(|_| true)?.split_off(earlier))
    }
}

fn path(app: &App) -> String {
    format!("{}/{}", collection(Kind::Rollout, &app.namespace), app.name)
}

pub fn each<T: Sync>(items: &[T], work: impl Fn(&T) -> Result<()> + Sync) -> Result<()> {
    let left = Mutex::new(items.iter());
    let next = || lock(&left).next();
    thread::scope(|scope| {
        let client = |_| scope.spawn(|| std::iter::from_fn(&next).try_for_each(&work));
        let clients = Vec::from_iter((0..CLIENTS).map(client));
        clients.into_iter().try_for_each(|client| client.join().expect("no client panics"))
    })
}
