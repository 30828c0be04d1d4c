//! The outcome in the words that Argo Rollouts' tools read: status, conditions and events.

mod clock;
mod conditions;
mod counts;
mod duration;
mod events;
mod routine;
mod waits;

use evenkeel_api::{Rollout, RolloutStatus, Str};
use smol_str::{ToSmolStr, format_smolstr};

use crate::draft::Draft;
use crate::observe::{Attempt, Cause, Memo, PausedStep, ROUTES_UNANSWERED, Turn, World};
use crate::{Plan, Wait, aim, upkeep};
use clock::Clock;
pub use conditions::Conditions;
use routine::Hold;

/// Everything that a status is written from.
struct Report<'a> {
    world: &'a World<'a>,
    attempt: &'a Attempt,
    target: &'a aim::Target,
    waits: &'a [Wait],
    clock: Clock,
}

/// Writes the status if it has changed. Returns a plan of what is awaited, and when to look again.
pub fn publish(draft: &mut Draft, attempt: &mut Attempt) -> Plan {
    let world = &draft.world;
    let target = aim::target(world, attempt);
    let waits = waits::all(world, attempt, &target);
    if world.restart_at().is_some() && !waits.iter().any(Wait::is_for_restart) {
        attempt.restarted_at = world.restart_at();
    }

    let stored = Memo::of(&world.rollout);
    let mut memo = stored.clone();
    let clock = Clock::read(world, attempt, &waits, &mut memo);
    if clock == Clock::Expired && world.rollout.spec.progress_deadline_abort && attempt.is_update()
    {
        attempt.abort(world.now, Cause::Deadline);
    }
    let heard = events::of_runs(world, attempt);
    attempt.dismiss_witnesses(world);
    let pause_steps = world.spec.steps.iter().filter(|step| step.pause.is_some());
    let is_ambiguous = pause_steps.count() > 1 && !attempt.is_inconclusive();
    if let Some(pause) = attempt.pause.as_ref().filter(|_| is_ambiguous) {
        memo.pause =
            Some(PausedStep { attempt: attempt.id(), step: attempt.step, at: pause.start_time });
    }

    let report = Report { world, attempt, target: &target, waits: &waits, clock };
    let status = report.status();
    let events = Vec::from_iter(heard.into_iter().chain(events::all(&report, &status)));
    let wake_at = waits::next_timer(world, &waits).into_iter().chain(clock.due(world)).min();
    let is_news = memo != stored || status != world.rollout.status;
    if is_news
        && events.is_empty()
        && let Some(Hold { until }) = routine::hold(&report, &status)
    {
        let wake_at = wake_at.into_iter().chain(until).min();
        return Plan { waiting_on: waits, wake_at, owes_report: true, ..Plan::default() };
    }
    if memo != stored {
        draft.edit_rollout(vec![memo.to_edit()]);
    }
    draft.set_status(status, events);
    attempt.turns.clear();
    Plan { waiting_on: waits, wake_at, ..Plan::default() }
}

impl Report<'_> {
    fn status(&self) -> RolloutStatus {
        let world = self.world;
        let mut status = world.rollout.status.clone();
        status.observed_generation = world.rollout.metadata.generation.to_smolstr();
        if let Some(source) = world.source {
            let generation = source.workload.map(|it| it.meta().generation.to_smolstr());
            status.workload_observed_generation = generation.unwrap_or_default();
        }
        if !self.attempt.new.is_empty() {
            self.decisions(&mut status);
            counts::fill(world, self.attempt, self.target, &mut status);
            duration::update(self, &mut status);
        }
        conditions::update(self, &mut status);
        (status.phase, status.message) = self.phase(&status);
        status
    }

    fn decisions(&self, status: &mut RolloutStatus) {
        let Self { world, attempt, .. } = self;
        status.current_pod_hash = attempt.new.clone();
        status.stable_rs = attempt.stable.clone();
        status.collision_count = attempt.collision_count;
        status.current_step_hash = attempt.step_hash.clone();
        let has_steps = match attempt.knows_steps(world) {
            true => !world.spec.steps.is_empty(),
            false => status.current_step_index.is_some(),
        };
        status.current_step_index = i32::try_from(attempt.step).ok().filter(|_| has_steps);
        status.blue_green.scale_up_preview_check_point = attempt.approved;
        status.promote_full = attempt.promote_full;
        (status.abort, status.aborted_at) = (attempt.is_aborted(), attempt.aborted_at);
        status.pause_conditions = attempt.pause.iter().cloned().collect();
        status.controller_pause = attempt.pause.is_some() || attempt.resumed;
        status.restarted_at = attempt.restarted_at;
        attempt.witnesses.store(status);
        status.canary.step_plugin_statuses = attempt.plugins.clone();
        if world.spec.has_ping_pong() {
            let name = if attempt.stable_is_ping { "ping" } else { "pong" };
            status.canary.stable_ping_pong = Str::new_static(name);
        }
    }

    /// Whether the Rollout has nothing left to do but sit out timers. After a decision, the writes
    /// that follow from it are still to come, but a promotion may have none.
    fn is_done(&self) -> bool {
        self.clock == Clock::Idle
            && match self.attempt.turns[..] {
                [Turn::Promoted { .. }] => !upkeep::follows_promotion(self.world),
                ref turns => turns.is_empty(),
            }
    }

    fn is_paused(&self) -> bool {
        self.world.rollout.spec.paused || self.attempt.pause.is_some()
    }

    /// Argo Rollouts' phase and message, with what it has no words for added.
    fn phase(&self, status: &RolloutStatus) -> (Str, Str) {
        let (mut phase, mut message) = Rollout::phase_of(&self.world.rollout.spec, status);
        if phase == "Healthy" && !self.is_done() {
            let work = self.waits.iter().find(|wait| wait.is_work());
            phase = Str::new_static("Progressing");
            message = work.map_or(Str::new_static("finishing the update"), Wait::to_smolstr);
        }
        // Whoever sees the abort may rely on the plugins' having undone their steps.
        if status.abort && self.waits.iter().any(|wait| matches!(wait, Wait::Plugin { .. })) {
            phase = Str::new_static("Progressing");
        }
        let untold = self.waits.iter().find(|wait| match wait {
            Wait::FailedWrite(_) | Wait::StableMissing { .. } | Wait::Trial(_) => true,
            Wait::Confirmation { why, .. } if why == ROUTES_UNANSWERED => false,
            Wait::Confirmation { .. } | Wait::Plugin { .. } => message != wait.to_smolstr(),
            Wait::Pods { revision, .. } => *revision != self.attempt.new && !status.abort,
            _ => false,
        });
        let copy = self.waits.iter().find(
            |wait| matches!(wait, Wait::Copy { revision, .. } if !self.world.is_creating(revision)),
        );
        let window = self
            .waits
            .iter()
            .find(|wait| matches!(wait, Wait::Window { .. }) && self.clock == Clock::Closed);
        for wait in [untold, copy, window].into_iter().flatten() {
            let gap = if message.is_empty() { "" } else { "; " };
            message = format_smolstr!("{message}{gap}{wait}");
        }
        (phase, message)
    }

    fn replica_set_name(&self) -> Str {
        match self.world.revision(&self.attempt.new) {
            Some(new) => new.name().clone(),
            None => format_smolstr!("{}-{}", self.world.rollout.metadata.name, self.attempt.new),
        }
    }

    fn revision_number(&self) -> u64 {
        self.world.revision(&self.attempt.new).map_or(0, |new| new.number())
    }
}
