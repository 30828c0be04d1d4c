//! The trials that status names for this attempt, and what they say.
//!
//! A trial is named in status first, under a name that is free, and made afterwards. So one that an
//! earlier attempt left behind can never be taken for this attempt's.

use std::ops::{Index, IndexMut};

use evenkeel_api::{Object, PauseCondition, RolloutStatus, RunSummary, Str, Verdict};
use smol_str::format_smolstr;

use super::{Attempt, Cause, Slot, Style, Turn, World, count};

#[derive(Clone, Debug, Default)]
pub struct Witnesses([Option<RunSummary>; 5]);

impl Index<Slot> for Witnesses {
    type Output = Option<RunSummary>;

    fn index(&self, slot: Slot) -> &Self::Output {
        &self.0[slot as usize]
    }
}

impl IndexMut<Slot> for Witnesses {
    fn index_mut(&mut self, slot: Slot) -> &mut Self::Output {
        &mut self.0[slot as usize]
    }
}

impl Witnesses {
    /// Of an Experiment, status has only the name.
    pub fn stored(status: &RolloutStatus) -> Self {
        let RolloutStatus { canary, blue_green, .. } = status;
        let name = canary.current_experiment.clone();
        Self([
            canary.current_background_analysis_run_status.as_deref().cloned(),
            canary.current_step_analysis_run_status.as_deref().cloned(),
            blue_green.pre_promotion_analysis_run_status.as_deref().cloned(),
            blue_green.post_promotion_analysis_run_status.as_deref().cloned(),
            (!name.is_empty()).then(|| RunSummary { name, ..RunSummary::default() }),
        ])
    }

    pub fn store(&self, status: &mut RolloutStatus) {
        let RolloutStatus { canary, blue_green, .. } = status;
        let [background, step, pre, post, experiment] = self.0.clone().map(|it| it.map(Box::new));
        canary.current_background_analysis_run_status = background;
        canary.current_step_analysis_run_status = step;
        blue_green.pre_promotion_analysis_run_status = pre;
        blue_green.post_promotion_analysis_run_status = post;
        canary.current_experiment = experiment.map(|it| it.name).unwrap_or_default();
    }

    pub fn all(&self) -> impl Iterator<Item = (Slot, &RunSummary)> {
        Slot::ALL.into_iter().filter_map(|slot| Some((slot, self[slot].as_ref()?)))
    }

    pub fn verdict(&self, slot: Slot) -> Option<Verdict> {
        Verdict::of(&self[slot].as_ref()?.status)
    }
}

impl Attempt {
    /// Whether the spec asks for a trial at this point of the attempt.
    pub fn calls_for(&self, world: &World, slot: Slot) -> bool {
        let spec = &world.spec;
        let has_begun = || {
            let start = spec.canary.and_then(|it| count(it.analysis.as_deref()?.starting_step));
            let has_skipped = self.step == spec.steps.len() && self.is_fast_rollback(world);
            self.step >= start.unwrap_or(0) as usize && !has_skipped
        };
        self.is_on_trial()
            && match slot {
                Slot::Experiment => spec.experiment(self.step).is_some(),
                Slot::Background => spec.analysis(slot, 0).is_some() && has_begun(),
                _ => spec.analysis(slot, self.step).is_some(),
            }
    }

    pub fn awaits(&self, world: &World, slot: Slot) -> bool {
        self.calls_for(world, slot) && self.witnesses.verdict(slot) != Some(Verdict::Successful)
    }

    pub fn is_on_trial(&self) -> bool {
        self.is_update() && !self.is_aborted() && !self.promote_full
    }

    /// The object that a slot names, if it has been made.
    pub fn trial<'w>(&self, world: &World<'w>, slot: Slot) -> Option<&'w Object> {
        world.snapshot.child(slot.kind(), &self.witnesses[slot].as_ref()?.name)
    }

    /// A background run need not end, but it has to be there, and not about to fail.
    pub fn is_held_by_background(&self, world: &World) -> bool {
        let is_watching = |it: &Object| matches!(it, Object::Run(run) if run.evidence().is_none() && !run.is_spoiled());
        self.awaits(world, Slot::Background)
            && !self.trial(world, Slot::Background).is_some_and(is_watching)
    }

    /// Whether a gate's trial is under way.
    pub fn is_being_judged(&self, world: &World) -> bool {
        let mut gates = self.witnesses.all().filter(|(slot, _)| *slot != Slot::Background);
        self.is_on_trial() && gates.any(|(slot, _)| self.is_running(world, slot))
    }

    pub fn is_inconclusive(&self) -> bool {
        self.pause.as_ref().is_some_and(|pause| pause.reason.starts_with("Inconclusive"))
    }

    /// What a slot's trial says, even if the pause for that cannot be stored yet.
    pub fn verdict(&self, world: &World, slot: Slot) -> Option<Verdict> {
        match self.trial(world, slot) {
            Some(trial) => Verdict::of(&reading(trial).status),
            None => self.witnesses.verdict(slot),
        }
    }

    /// The name of a trial that is inconclusive.
    pub fn doubt(&self, world: &World) -> Option<&Str> {
        let mut all = self.witnesses.all().filter(|_| self.is_on_trial());
        let found = all.find(|(slot, _)| self.verdict(world, *slot) == Some(Verdict::Inconclusive));
        found.map(|(_, witness)| &witness.name)
    }

    pub fn is_running(&self, world: &World, slot: Slot) -> bool {
        self.trial(world, slot).is_some() && self.verdict(world, slot).is_none()
    }

    /// Chooses the name of a slot's trial.
    pub fn call(&mut self, world: &World, slot: Slot) {
        let number = world.revision(&self.new).map_or(0, |new| new.number());
        let suffix = match slot {
            Slot::Background => Str::default(),
            Slot::Step | Slot::Experiment => format_smolstr!("-{}", self.step),
            Slot::Pre => Str::new_static("-pre"),
            Slot::Post => Str::new_static("-post"),
        };
        let base = format!("{}-{}-{number}{suffix}", world.rollout.metadata.name, self.new);
        let name = world.snapshot.free_name(slot.kind(), &base);
        self.witnesses[slot] = Some(RunSummary { name, ..RunSummary::default() });
    }

    /// A blue-green rollback is fast only until its pods are in use again, so it has to be noted.
    pub(super) fn waive_trials(&mut self, world: &World) {
        for slot in [Slot::Pre, Slot::Post] {
            self.witnesses[slot] = world.spec.analysis(slot, 0).map(|_| RunSummary {
                status: Verdict::Successful.into(),
                message: Str::new_static("Skipped by a fast rollback"),
                ..RunSummary::default()
            });
        }
    }

    /// If the promote in status ends a pause for an inconclusive trial, that is all it does, and
    /// the trial is run afresh.
    pub(super) fn resume_trials(&mut self, world: &World) {
        if !self.resumed {
            return;
        }
        self.resumed = self.witnesses[Slot::Experiment].is_none();
        for slot in Slot::ALL {
            let live = self.trial(world, slot).filter(|_| slot == Slot::Experiment).map(reading);
            let verdict = live.map_or(self.witnesses.verdict(slot), |it| Verdict::of(&it.status));
            if verdict == Some(Verdict::Inconclusive) {
                (self.witnesses[slot], self.resumed) = (None, false);
            }
        }
    }

    /// Forgets the trials that are no longer called for. Blue-green keeps its last two on record.
    pub fn dismiss_witnesses(&mut self, world: &World) {
        for slot in Slot::ALL {
            let Some(witness) = &self.witnesses[slot] else { continue };
            let is_kept = match slot {
                Slot::Pre | Slot::Post if !self.is_on_trial() => {
                    world.spec.style == Style::BlueGreen
                }
                Slot::Step | Slot::Experiment
                    if self.step_of(world, &witness.name) != Some(self.step) =>
                {
                    false
                }
                // A mistake in the spec cancels nothing.
                _ if world.invalid.is_some() => self.is_on_trial(),
                _ => self.calls_for(world, slot),
            };
            let is_foreign = |it: &Object| !it.meta().is_controlled_by(&world.rollout.metadata);
            if !is_kept || self.trial(world, slot).is_some_and(is_foreign) {
                self.witnesses[slot] = None;
            }
        }
    }

    /// Takes in what the trials say: a failure aborts, and an inconclusive one pauses.
    pub(super) fn hear_witnesses(&mut self, world: &World) {
        self.dismiss_witnesses(world);
        // Written now, a pause would be taken for the one that this promote has ended.
        let status = &world.rollout.status;
        let may_pause = !status.controller_pause || !status.pause_conditions.is_empty();
        for slot in Slot::ALL {
            let reading = self.trial(world, slot).map(reading);
            let is_due = |it: &RunSummary| may_pause || it.status != Verdict::Inconclusive.name();
            if let Some(reading) = reading.filter(is_due) {
                self.witnesses[slot] = Some(reading);
            }
        }
        if !self.is_on_trial() {
            self.pause = self.pause.clone().filter(|_| !self.is_inconclusive());
            return;
        }
        let is_failure =
            |slot: &Slot| self.witnesses.verdict(*slot).is_some_and(Verdict::is_failure);
        if let Some(slot) = Slot::ALL.into_iter().find(is_failure) {
            let message = self.witnesses[slot].as_ref().map(|it| it.message.clone());
            return self.abort(world.now, Cause::Trial(slot, message.unwrap_or_default()));
        }
        match (self.doubt(world), self.is_inconclusive()) {
            (Some(_), false) if may_pause => {
                let reason = Str::new_static(match self.witnesses.verdict(Slot::Experiment) {
                    Some(Verdict::Inconclusive) => "InconclusiveExperiment",
                    _ => "InconclusiveAnalysisRun",
                });
                self.pause = Some(PauseCondition { reason, start_time: world.now.floor() });
                self.turns.push(Turn::Paused);
            }
            (None, true) => self.pause = None,
            _ => {}
        }
    }

    /// The step in a name such as `<rollout>-<hash>-<revision>-<step>.1`.
    fn step_of(&self, world: &World, name: &str) -> Option<usize> {
        let rest = name.strip_prefix(&*world.rollout.metadata.name)?.strip_prefix('-')?;
        rest.strip_prefix(&*self.new)?.split(['-', '.']).nth(2)?.parse().ok()
    }
}

/// A trial's phase, as far as it is evidence.
fn reading(trial: &Object) -> RunSummary {
    let failed = |message: Str| (Some(Verdict::Error), Verdict::Error.into(), message);
    let (evidence, phase, message) = match trial {
        Object::Run(run) => (run.evidence(), run.status.phase.clone(), run.status.message.clone()),
        Object::Experiment(it) => {
            match it.status.conditions.iter().find(|it| it.r#type == "InvalidSpec") {
                Some(invalid) => failed(invalid.message.clone()),
                None => (it.evidence(), it.status.phase.clone(), it.status.message.clone()),
            }
        }
        Object::Unreadable(_, it) => failed(format_smolstr!("it cannot be read: {}", it.cause)),
        _ => failed(Str::default()),
    };
    let name = trial.meta().name.clone();
    match evidence {
        Some(verdict) if verdict.name() != phase => {
            RunSummary { name, status: verdict.into(), message: crate::UNTRIED.into() }
        }
        _ => RunSummary { name, status: phase, message },
    }
}
