//! Making the trials that status names, ending those that it does not, and deleting old ones.

use std::cmp::Reverse;

use evenkeel_api::{Edit, Kind, Object, Verdict, names};

use super::order;
use crate::Event;
use crate::draft::Draft;
use crate::observe::{Attempt, Slot, Witnesses, World, count, guest};

const DEFAULT_HISTORY: u32 = 5;

/// The slots whose trial has been named in status, and has yet to be made.
pub fn unmade(world: &World, attempt: &Attempt) -> impl Iterator<Item = Slot> {
    let stored = Witnesses::stored(&world.rollout.status);
    attempt.witnesses.all().filter_map(move |(slot, witness)| {
        let is_stored = stored[slot].as_ref().is_some_and(|it| it.name == witness.name);
        let is_due = world.invalid.is_none()
            && attempt.calls_for(world, slot)
            && attempt.witnesses.verdict(slot).is_none();
        (is_stored && is_due && attempt.trial(world, slot).is_none()).then_some(slot)
    })
}

pub fn provide(draft: &mut Draft, attempt: &Attempt) {
    for slot in unmade(&draft.world, attempt).collect::<Vec<_>>() {
        if let Ok(trial) = order::build(&draft.world, attempt, slot) {
            let message = format!("Created Experiment '{}'", trial.meta().name);
            let event =
                (slot == Slot::Experiment).then(|| Event::normal("ExperimentCreated", message));
            draft.create(trial, Vec::from_iter(event));
        }
    }
}

/// This goes by what is stored. Cut short on a decision that is then lost, a trial would pass.
pub fn cancel(draft: &mut Draft) {
    let status = &draft.world.rollout.status;
    let is_over = status.aborted_at.is_some()
        || status.promote_full
        || status.stable_rs == status.current_pod_hash;
    let unwanted = going(&draft.world).filter(|it| is_over || !is_named(&draft.world, it));
    for trial in unwanted.collect::<Vec<_>>() {
        draft.edit(trial.clone(), vec![Edit::Terminate], Vec::new());
    }
}

pub fn going<'a>(world: &World<'a>) -> impl Iterator<Item = &'a Object> {
    own(world).filter(|trial| match trial {
        Object::Run(run) => !run.spec.terminate && run.evidence().is_none(),
        Object::Experiment(it) => !it.spec.terminate && it.evidence().is_none(),
        _ => false,
    })
}

pub fn prune(draft: &mut Draft) {
    let world = &draft.world;
    let mut ended: Vec<(&Object, bool)> = (own(world).filter(|trial| !is_named(world, trial)))
        .filter_map(|trial| Some((trial, past_verdict(world, trial)? == Verdict::Successful)))
        .collect();
    ended.sort_by_key(|(trial, _)| Reverse((trial.meta().creation_timestamp, &trial.meta().name)));
    let history = world.rollout.spec.analysis.clone().unwrap_or_default();
    let limits = [history.unsuccessful_run_history_limit, history.successful_run_history_limit];
    let mut room = [limits.map(|limit| count(limit).unwrap_or(DEFAULT_HISTORY)); 2];
    ended.retain(|(trial, succeeded)| {
        let hash = trial.meta().labels.get(names::HASH);
        let room =
            &mut room[usize::from(trial.kind() == Kind::Experiment)][usize::from(*succeeded)];
        let is_kept = *room > 0 && hash.is_some_and(|hash| world.revision(hash).is_some());
        *room -= u32::from(is_kept);
        !is_kept
    });
    ended.into_iter().for_each(|(trial, _)| draft.delete(trial.clone()));
}

/// `None` while it is still of use: an Experiment's pods go with it, and may have traffic.
fn past_verdict(world: &World, trial: &Object) -> Option<Verdict> {
    match trial {
        Object::Run(run) => Verdict::of(&run.status.phase),
        Object::Experiment(it) => {
            let mut services = it.status.template_statuses.iter().map(|it| &it.service_name);
            Verdict::of(&it.status.phase)
                .filter(|_| !services.any(|it| guest::is_listed(world, it)))
        }
        _ => None,
    }
}

fn own<'a>(world: &World<'a>) -> impl Iterator<Item = &'a Object> + use<'a> {
    let owner = &world.snapshot.subject.metadata;
    let children = world.snapshot.children.iter();
    children
        .filter(|it| it.meta().is_controlled_by(owner) && it.meta().deletion_timestamp.is_none())
}

fn is_named(world: &World, trial: &Object) -> bool {
    let stored = Witnesses::stored(&world.rollout.status);
    stored.all().any(|(slot, it)| slot.kind() == trial.kind() && it.name == trial.meta().name)
}
