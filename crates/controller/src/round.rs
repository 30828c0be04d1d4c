//! Carries out one round of the engine.

use std::{
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use evenkeel_api::{Key, Kind, Object, Question};
use evenkeel_engine::{Outcome, Reconcile, Reply, Step};
use evenkeel_plan::{Change, Event};
use tokio::{
    sync::watch,
    time::{Instant, timeout},
};
use tracing::{debug, info};

use crate::{
    notifications, plugins, probes, requests,
    shared::{Shared, now},
    verify,
};

/// How long a status write waits for the events before it, so that whoever sees a phase can find
/// the events that led to it.
const EVENTS_FIRST: Duration = Duration::from_millis(250);

/// On shutdown it stops between two requests, which is safe after any prefix of a plan.
pub async fn run(shared: Arc<Shared>, subject: Key, mut round: Reconcile) -> Outcome {
    let Shared { recorder, stopping, run_requests, .. } = &*shared;
    let record = |round: &Reconcile, events: Vec<Event>, before: &Option<Object>| {
        if let Some((owner, uid)) = round.owner() {
            let shared_events = events.iter().filter(|it| it.on_owner_too).cloned().collect();
            notifications::heard(
                &shared,
                &owner,
                None,
                recorder.record(&owner, uid, shared_events),
            );
        }
        let news = recorder.record(&subject, round.subject(), events);
        notifications::heard(&shared, &subject, before.as_ref(), news);
    };
    // The Rollout before its status was written, if that was the last write.
    let mut before = None;
    let (_until_done, done) = watch::channel(());
    while !stopping.load(Ordering::Relaxed) {
        let is_busy = shared.load().is_busy(Instant::now());
        let step = {
            let mut cache = shared.cache();
            cache.is_busy = is_busy;
            round.next(&mut cache, now())
        };
        round.take_probes().into_iter().for_each(|probe| probes::start(&shared, probe));
        for inquiry in round.take_inquiries() {
            let start = match inquiry.question {
                Question::Weights { .. } | Question::Targets { .. } => verify::start,
                Question::Routing(_) | Question::Step(_) => plugins::calls::start,
            };
            start(&shared, inquiry, round.subject().clone(), done.clone());
        }
        let events = round.take_events();
        record(&round, events, &before);
        // Only now, so that the measurements above wait for no one's writes.
        let takes_turns = subject.kind == Kind::AnalysisRun && !matches!(step, Step::Done(_));
        let turn = if takes_turns { run_requests.acquire().await.ok() } else { None };
        let reply = match step {
            Step::Done(mut outcome) => {
                record(&round, std::mem::take(&mut outcome.events), &before);
                notifications::look(&shared, &subject);
                return outcome;
            }
            _ if stopping.load(Ordering::Relaxed) => break,
            Step::Read(key) if key.kind.is_routing() && !shared.looks_after(&key) => Reply::Gone,
            Step::Read(key) => {
                debug!("reading {key}");
                requests::read(&shared.sources(key.kind), &key).await
            }
            Step::Write(request) => {
                let write = &request.write;
                before = matches!(write.change, Change::Status(_)).then(|| write.object.clone());
                if before.is_some() {
                    timeout(EVENTS_FIRST, recorder.flushed(Some(&subject))).await.ok();
                }
                let kind = write.object.kind();
                let reply = requests::write(&shared, &request).await;
                shared.load().wrote(kind, Instant::now());
                if let (Object::Rollout(old), Reply::Object(Object::Rollout(new))) =
                    (&write.object, &reply)
                {
                    shared.metrics().durations.written(&old.status, &new.status);
                }
                match &reply {
                    // Each measurement is one of these.
                    Reply::Object(_)
                        if subject.kind == Kind::AnalysisRun && write.events.is_empty() =>
                    {
                        debug!("{write}");
                    }
                    Reply::Object(_) => info!("{write}"),
                    Reply::Gone if matches!(write.change, Change::Delete | Change::Evict) => {
                        info!("{write}");
                    }
                    // It may be a mere conflict. If it is not, the engine will warn of it.
                    reply => debug!(?reply, "not done: {write}"),
                }
                reply
            }
        };
        drop(turn);
        shared.update(|cache| round.handle(cache, reply));
        let events = round.take_events();
        record(&round, events, &before);
        if before.is_some() {
            notifications::look(&shared, &subject);
        }
    }
    Outcome::default()
}
