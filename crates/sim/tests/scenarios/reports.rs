//! Events, conditions and the rest of status, in the words that Argo Rollouts' tools read.

use std::time::Duration;

use evenkeel_api::{DurationStatus, Kind};
use evenkeel_sim::{Action, Behaviour, Fault, Pace};

use crate::app::{App, CANARY, MANUAL, PAUSE_AT_HALF, STABLE, analysis, key};
use crate::moment::Moment;
use crate::run::Run;

/// The reasons of the events so far, which are then forgotten.
fn take_reasons(run: &mut Run) -> String {
    let short = |reason: &'static str| match reason {
        "NewReplicaSetCreated" => "Created",
        "ScalingReplicaSet" => "Scaling",
        _ => reason.trim_start_matches("Rollout"),
    };
    let reasons: Vec<_> = run.events().iter().map(|event| short(event.reason)).collect();
    run.forget();
    reasons.join(" ")
}

#[test]
fn a_canary_has_the_usual_sequence_of_events() {
    let mut run = App::basic(1, "steps: [{setWeight: 50}, {pause: {duration: 3s}}]").create();
    run.until_released("v1");
    let deploy = "AddedToInformer Updated Created NotCompleted Scaling Completed";
    assert_eq!(take_reasons(&mut run), deploy);
    run.update("v2");
    run.until_phase("Paused");
    run.wait(1);
    assert_eq!(take_reasons(&mut run), "Updated Created NotCompleted Scaling StepCompleted Paused");
    run.act(Action::Abort);
    run.settle();
    assert_eq!(take_reasons(&mut run), "Scaling Aborted");
    run.act(Action::Retry);
    run.until_released("v2");
    let retry = "Scaling StepCompleted Paused StepCompleted Resumed Scaling Completed";
    assert_eq!(take_reasons(&mut run), retry);
}

#[test]
fn a_blue_green_has_the_usual_sequence_of_events() {
    let mut run = App::blue_green(1, "previewService: ''").create();
    run.until_released("v1");
    let deploy = "AddedToInformer Updated Created Scaling Completed SwitchService";
    assert_eq!(take_reasons(&mut run), deploy);
    run.update("v2");
    run.until_promoted("v2");
    run.wait(1);
    let update = "Updated Created NotCompleted Scaling SwitchService Completed";
    assert_eq!(take_reasons(&mut run), update);
}

#[test]
fn events_have_the_usual_words() {
    let mut run = App::routed(2, "steps: [{setWeight: 50}, {pause: {duration: 3s}}]").deployed();
    run.update("v2");
    run.until_released("v2");
    let timeline = run.cluster.timeline();
    let told = |reason| timeline.name_revisions(&run.told(reason).join("; "));
    for (reason, words) in [
        ("RolloutUpdated", "Rollout updated to revision 2"),
        ("NewReplicaSetCreated", "Created ReplicaSet web-v2 (revision 2)"),
        ("RolloutNotCompleted", "Rollout not completed, started update to revision 2 (v2)"),
        (
            "ScalingReplicaSet",
            "Scaled up ReplicaSet web-v2 (revision 2) from 0 to 1; \
             Scaled up ReplicaSet web-v2 (revision 2) from 1 to 2; \
             Scaled down ReplicaSet web-v1 (revision 1) from 2 to 0",
        ),
        (
            "SwitchService",
            "Switched selector for service 'canary' from 'v1' to 'v2'; \
             Switched selector for service 'stable' from 'v1' to 'v2'",
        ),
        (
            "TrafficWeightUpdated",
            "Traffic weight updated from 0 to 50; Traffic weight updated from 50 to 100; \
             Traffic weight updated from 100 to 0",
        ),
        (
            "RolloutStepCompleted",
            "Rollout step 1/2 completed (setWeight: 50); Rollout step 2/2 completed (pause: 3s)",
        ),
        ("RolloutPaused", "Rollout is paused (CanaryPauseStep)"),
        ("RolloutResumed", "Rollout is resumed"),
        (
            "RolloutCompleted",
            "Rollout completed update to revision 2 (v2): Completed all 2 canary steps",
        ),
    ] {
        assert_eq!(told(reason), words);
    }
    assert!(run.events().iter().all(|event| !event.warning));
}

#[test]
fn no_event_is_dropped_in_a_long_life() {
    let mut run = App::basic(4, PAUSE_AT_HALF).deployed();
    run.release(&["v2", "v3", "v4", "v5", "v6", "v7"]);
    let completed = run.told("RolloutCompleted");
    assert_eq!(completed.len(), 6);
    assert!(completed.iter().all(|it| it.ends_with(": Full promotion requested")), "{completed:?}");
}

#[test]
fn a_request_that_arrives_with_a_new_template_is_dropped_with_a_warning() {
    for (request, name) in [
        (Action::Abort, "(abort)"),
        (Action::Promote, "(promote)"),
        (Action::PromoteFull, "(full promotion)"),
    ] {
        for app in [App::basic(4, PAUSE_AT_HALF), App::blue_green(4, MANUAL)] {
            let mut run = app.paused();
            run.act(request.clone());
            run.update("v3");
            run.cluster.replace_controller();
            run.settle();
            let warnings: Vec<_> = run.events().into_iter().filter(|it| it.warning).collect();
            assert!(matches!(warnings[..], [it] if it.message.contains(name)), "{warnings:?}");
            assert_eq!((&*run.phase(), run.stable(), run.is_aborted()), ("Paused", "v1", false));
        }
    }
}

#[test]
fn a_request_that_was_acted_on_gives_no_warning_later() {
    for request in [Action::Abort, Action::Promote, Action::PromoteFull] {
        let mut run = App::routed(4, PAUSE_AT_HALF).paused();
        run.act(request);
        run.wait(1);
        run.forget();
        run.update("v3");
        run.until_phase("Paused");
        assert_eq!(run.events().into_iter().find(|event| event.warning), None);
    }
}

#[test]
fn the_conditions_follow_an_update_through_a_pause_an_abort_and_a_retry() {
    let mut run = App::basic(4, PAUSE_AT_HALF).deployed();
    let conditions = |now: &Moment| {
        ["Progressing", "Available", "Completed", "Healthy", "Paused"].map(|it| now.condition(it))
    };
    let (available, done) = ("True AvailableReason", "True NewReplicaSetAvailable");
    let (incomplete, unhealthy) = ("False RolloutCompleted", "False RolloutHealthy");
    assert_eq!(
        conditions(&run),
        [done, available, "True RolloutCompleted", "True RolloutHealthy", ""]
    );

    run.update("v2");
    run.until_phase("Paused");
    run.settle();
    let paused = ["Unknown RolloutPaused", available, incomplete, unhealthy, "True RolloutPaused"];
    assert_eq!(conditions(&run), paused);
    assert_eq!(run.message(), "CanaryPauseStep");

    run.act(Action::Abort);
    run.settle();
    assert_eq!(conditions(&run)[..4], ["False RolloutAborted", available, incomplete, unhealthy]);
    assert_eq!(run.message(), "RolloutAborted: Rollout aborted update to revision 2");
    assert_eq!((run.step(), run.status().pause_conditions.len()), (Some(0), 0));

    run.forget();
    run.act(Action::Retry);
    run.until_phase("Paused");
    run.act(Action::Promote);
    run.until_released("v2");
    let course = run.course(|now| now.condition("Progressing"));
    assert_eq!(course[..2], ["False RolloutAborted", "Unknown RolloutRetry"]);
    assert!(course.contains(&"True ReplicaSetUpdated".into()), "{course:?}");
    let healthy =
        [done, available, "True RolloutCompleted", "True RolloutHealthy", "False RolloutPaused"];
    assert_eq!(conditions(&run), healthy);
}

#[test]
fn a_rollout_that_was_never_valid_has_one_condition_and_no_pods() {
    let mut run = App::basic(2, "steps: [{setWeight: 101}]").create();
    run.settle();
    assert_eq!((run.status().conditions.len(), run.revisions.len()), (1, 0));
    assert_eq!((&*run.phase(), &*run.condition("InvalidSpec")), ("Degraded", "True InvalidSpec"));
    let start = r#"InvalidSpec: The Rollout "web" is invalid: spec.strategy.canary.steps[0]"#;
    assert!(run.message().starts_with(start), "{}", run.message());
    run.act(Action::SetSteps(Vec::new()));
    run.until_released("v1");
    assert_eq!(run.condition("InvalidSpec"), "");
}

#[test]
fn a_blue_green_that_is_aborted_without_ever_pausing_has_four_conditions() {
    let mut run = App::blue_green(2, "").deployed();
    run.update("v2");
    run.wait(5);
    run.act(Action::Abort);
    run.settle();
    let mut types: Vec<_> = run.status().conditions.iter().map(|it| &it.r#type).collect();
    types.sort();
    assert_eq!(types, ["Available", "Completed", "Healthy", "Progressing"]);
}

#[test]
fn a_missing_service_is_picked_up_the_moment_it_appears() {
    let mut run = App::blue_green(2, "").create();
    run.act(Action::Delete(key(Kind::Service, STABLE)));
    run.settle();
    assert!(run.message().contains("activeService"), "{}", run.message());
    run.act(Action::Reapply(key(Kind::Service, STABLE)));
    run.wait(1);
    assert_eq!((&*run.condition("InvalidSpec"), run.size("v1")), ("", 2));
}

#[test]
fn a_routed_canary_is_healthy_in_phase_before_it_is_in_condition() {
    let mut run = App::routed(2, "").deployed();
    run.update("v2");
    run.until_promoted("v2");
    run.wait(20);
    assert_eq!((&*run.phase(), &*run.condition("Healthy")), ("Healthy", "False RolloutHealthy"));
    run.wait(15);
    assert_eq!(run.condition("Healthy"), "True RolloutHealthy");
}

#[test]
fn a_deadline_without_abort_degrades_until_there_is_progress() {
    let mut run = App::basic(2, "").spec("progressDeadlineSeconds: 60").deployed();
    run.inject(Fault::Image(
        "v2".into(),
        Behaviour::ReadyAfter(std::time::Duration::from_secs(90)),
    ));
    run.update("v2");
    run.until_phase("Degraded");
    let words = format!(r#"ReplicaSet "web-{}" has timed out progressing."#, run.hash("v2"));
    assert!(run.message().starts_with(&format!("ProgressDeadlineExceeded: {words}")));
    assert_eq!(run.condition("Progressing"), "False ProgressDeadlineExceeded");
    run.until_phase("Progressing");
    run.until_released("v2");
    assert!(run.events().iter().all(|event| !event.warning));
}

#[test]
fn an_abort_at_the_deadline_is_announced_twice() {
    let app = App::basic(2, "").spec("progressDeadlineSeconds: 60, progressDeadlineAbort: true");
    let mut run = app.deployed();
    run.inject(Fault::Image("v2".into(), Behaviour::NeverReady));
    run.update("v2");
    run.settle();
    let cause = format!(r#"ReplicaSet "web-{}" has timed out progressing."#, run.hash("v2"));
    let aborted = format!("Rollout aborted update to revision 2: {cause}");
    assert_eq!(run.told("RolloutAborted"), [cause, aborted]);
}

#[test]
fn a_replica_failure_is_copied_while_it_lasts() {
    let mut run = App::routed(2, "").deployed();
    run.inject(Fault::Quota(2));
    run.update("v2");
    run.wait(30);
    assert_eq!(run.condition("ReplicaFailure"), "True FailedCreate");
    run.cluster.heal();
    run.until_released("v2");
    assert_eq!(run.condition("ReplicaFailure"), "");
}

#[test]
fn a_canary_counts_every_revision_and_a_blue_green_only_the_active_one() {
    let counts = |now: &Moment| {
        let it = now.status();
        [
            it.replicas,
            it.updated_replicas,
            it.ready_replicas,
            it.available_replicas,
            it.hpa_replicas,
        ]
    };
    let canary = App::routed(4, PAUSE_AT_HALF).paused();
    assert_eq!((counts(&canary), &*canary.status().selector), ([6, 2, 6, 6, 6], "app=web"));
    let weights = canary.status().canary.weights.as_ref().unwrap();
    for (side, service, image) in [(&weights.stable, STABLE, "v1"), (&weights.canary, CANARY, "v2")]
    {
        assert_eq!((side.weight, &*side.service_name), (50, service));
        assert_eq!(side.pod_template_hash, canary.hash(image));
    }

    let run = App::blue_green(4, MANUAL).strategy("previewReplicaCount: 1").paused();
    assert_eq!(counts(&run), [5, 1, 4, 4, 4]);
    let (status, v1) = (run.status(), run.hash("v1"));
    assert_eq!(status.selector, format!("app=web,rollouts-pod-template-hash={v1}"));
    assert_eq!(status.blue_green.active_selector, v1);
    assert_eq!(status.blue_green.preview_selector, run.hash("v2"));
    assert_eq!(run.message(), "BlueGreenPause");
}

fn duration(now: &Moment) -> &DurationStatus {
    now.status().duration.as_ref().unwrap()
}

#[test]
fn the_duration_counts_only_the_pauses_that_need_a_person() {
    let steps = "steps: [{setWeight: 50}, {pause: {duration: 40}}, {pause: {}}]";
    let mut run = App::basic(2, steps).deployed();
    let updated = run.update("v2");
    let gate =
        run.until("the second pause", |now| now.step() == Some(2) && now.phase() == "Paused");
    run.wait(100);
    assert_eq!(duration(&run).manual_pause_started_at, Some(gate.at.floor()));
    assert_eq!((duration(&run).finished_at, &*duration(&run).completion_status), (None, ""));
    run.act(Action::Promote);
    let promoted = run.until_promoted("v2");
    run.settle();
    let wanted = DurationStatus {
        rollout_started_at: Some(updated.at.floor()),
        manual_pause_started_at: None,
        total_manual_pause_duration_seconds: Some(100),
        finished_at: Some(promoted.at.floor()),
        completion_status: "Promoted".into(),
    };
    assert_eq!(*duration(&run), wanted);
}

#[test]
fn the_duration_says_how_an_attempt_ended() {
    for (ending, outcome) in [
        (Action::Promote, "Promoted"),
        (Action::PromoteFull, "FastPromoted"),
        (Action::Abort, "Aborted"),
        (Action::Undo, "FastRolledBack"),
    ] {
        for app in App::every_kind() {
            let mut run = app.paused();
            let started = duration(&run).rollout_started_at;
            run.wait(30);
            run.act(ending.clone());
            run.settle();
            let it = duration(&run);
            assert_eq!((&*it.completion_status, it.rollout_started_at), (outcome, started));
            assert!(it.finished_at > started && it.manual_pause_started_at.is_none(), "{it:?}");
        }
    }
}

#[test]
fn going_back_past_stable_in_mid_update_is_a_rollback_and_undoing_a_finished_update_is_not() {
    for (is_under_way, outcome) in [(true, "RolledBack"), (false, "Promoted")] {
        let mut run = App::basic(2, "steps: [{setWeight: 50}, {pause: {duration: 60}}]").deployed();
        run.release(&["v2"]);
        if is_under_way {
            run.update("v3");
            run.until_phase("Paused");
        }
        run.update("v1");
        run.until_released("v1");
        assert_eq!(duration(&run).completion_status, outcome);
    }
}

#[test]
fn a_retry_starts_the_duration_afresh() {
    let mut run = App::basic(4, PAUSE_AT_HALF).paused();
    run.act(Action::Abort);
    run.settle();
    let retried = run.act(Action::Retry);
    run.wait(1);
    let fresh =
        DurationStatus { rollout_started_at: Some(retried.at.floor()), ..Default::default() };
    assert_eq!(*duration(&run), fresh);
}

#[test]
fn a_busy_controller_reports_each_step_and_event_but_not_each_count() {
    let update = |is_busy| {
        let pace = Pace { is_busy, start: Duration::from_secs(2), ..Pace::default() };
        let steps = "steps: [{setWeight: 25}, {setWeight: 50}, {setWeight: 75}]";
        let mut run = App::basic(4, steps).paced(pace).deployed();
        run.update("v2");
        run.until_released("v2");
        (run.writes(Kind::Rollout).len(), take_reasons(&mut run))
    };
    let ((usual, told), (busy, told_when_busy)) = (update(false), update(true));
    assert_eq!(told_when_busy, told);
    assert!(busy <= 6 && usual >= 14, "{busy} writes when busy, and else {usual}");
}

#[test]
fn a_busy_controller_reports_counts_within_five_seconds() {
    let mut run =
        App::basic(4, PAUSE_AT_HALF).paced(Pace { is_busy: true, ..Pace::default() }).deployed();
    run.inject(Fault::Image("v2".into(), Behaviour::NeverReady));
    run.update("v2");
    run.wait(1);
    assert_eq!(run.cluster.rollout().status.updated_replicas, 0);
    run.wait(4);
    assert_eq!(run.cluster.rollout().status.updated_replicas, 2);
}

#[test]
fn an_emptied_revision_is_reported_once_its_pods_have_gone() {
    let mut run = App::routed(4, "scaleDownDelaySeconds: 30").deployed();
    run.update("v2");
    run.until_promoted("v2");
    run.wait(10);
    run.forget();
    run.settle();
    let counts = run.course(|now| (now.status().replicas, now.status().available_replicas));
    assert_eq!(counts, [(8, 8), (4, 4)]);
}

#[test]
fn a_busy_controller_reports_the_preview_within_five_seconds_and_with_its_pause() {
    for start in [1, 60] {
        let pace = Pace { is_busy: true, start: Duration::from_secs(start), ..Pace::default() };
        let mut run = App::blue_green(2, MANUAL).paced(pace).deployed();
        let updated = run.update("v2");
        let is_told = |now: &Moment| now.image(&now.status().blue_green.preview_selector) == "v2";
        let told = run.until("the preview is reported", is_told);
        assert!(told.seconds_since(&updated) <= 5);
        assert!(is_told(&run.until_phase("Paused")));
        assert_eq!(told.phase() == "Paused", start == 1);
    }
}

#[test]
fn a_promotion_is_healthy_at_once_unless_work_follows_from_it() {
    let background = format!("analysis: {}", analysis("watch"));
    for (app, phase) in [
        (App::basic(2, "steps: []"), "Healthy"),
        (App::blue_green(2, "scaleDownDelaySeconds: 30"), "Healthy"),
        (App::routed(2, "steps: []"), "Progressing"),
        (App::basic(2, "stableMetadata: {labels: {role: stable}}"), "Progressing"),
        (App::basic(2, &background).analysed(), "Progressing"),
    ] {
        let mut run = app.deployed();
        run.update("v2");
        assert_eq!(run.until("the promotion", |now| now.stable() == "v2").phase(), phase);
    }
}

#[test]
fn a_scale_down_delay_that_cannot_be_noted_is_not_taken_for_begun() {
    let mut run = App::blue_green(2, "scaleDownDelaySeconds: 30").deployed();
    run.update("v2");
    run.wait(1);
    let lasting = Duration::from_secs(120);
    run.inject(Fault::Outage { kind: Kind::ReplicaSet, lasting, reads: false });
    run.until("the promotion", |now| now.stable() == "v2");
    run.wait(60);
    assert_eq!(run.cluster.rollout().status.phase, "Progressing");
}
