//! Reports that only count pods. In an update of a whole fleet they would be a quarter of all writes.

use evenkeel_api::{Condition, RolloutStatus, Time};

use super::{Clock, Report, clock::JUDGING};
use crate::{Wait, observe::Revision};

/// For how many seconds after the last progress on record a busy controller leaves more unrecorded.
/// No more than a cache may lag, which moves the deadline by as much.
const HOLD: i64 = 5;

/// A report that is left for later.
pub struct Hold {
    /// `None` if it waits for a change that a watch will show.
    pub until: Option<Time>,
}

/// One that tells of a decision or a failure is never held.
pub fn hold(report: &Report, status: &RolloutStatus) -> Option<Hold> {
    let Report { world, attempt, waits, clock, .. } = report;
    let stored = &world.rollout.status;
    if !attempt.turns.is_empty() || waits.iter().any(|wait| matches!(wait, Wait::FailedWrite(_))) {
        return None;
    }
    match clock {
        Clock::Running { .. } if world.snapshot.is_busy && essence(status) == essence(stored) => {
            let last = stored.condition("Progressing").filter(|it| is_running(it))?;
            let until = last.last_update_time.plus_seconds(HOLD.min(world.spec.deadline));
            let is_held = (last.last_update_time..until).contains(&world.now);
            is_held.then_some(Hold { until: Some(until) })
        }
        // An emptied revision's pods are still there, and their going will change the counts again.
        Clock::Idle => {
            let is_going = |it: &Revision| it.size() == 0 && it.is_shrinking();
            let is_held =
                world.revisions.iter().any(is_going) && uncounted(status) == uncounted(stored);
            is_held.then_some(Hold { until: None })
        }
        _ => None,
    }
}

fn uncounted(status: &RolloutStatus) -> RolloutStatus {
    RolloutStatus {
        replicas: 0,
        updated_replicas: 0,
        ready_replicas: 0,
        available_replicas: 0,
        hpa_replicas: 0,
        ..status.clone()
    }
}

/// A status without its counts, and without the words and times that follow from them. Nor does the
/// preview matter before a pause or an analysis, which are reported at once.
fn essence(status: &RolloutStatus) -> RolloutStatus {
    let mut essence = uncounted(status);
    essence.conditions.retain(|it| !is_running(it) && it.r#type != "Available");
    (essence.message, essence.blue_green.preview_selector) = Default::default();
    essence
}

fn is_running(condition: &Condition) -> bool {
    condition.r#type == "Progressing" && condition.status == "True" && condition.message != JUDGING
}
