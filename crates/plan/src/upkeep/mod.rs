//! The writes that move no traffic and resize no revision: making the new ReplicaSet, and keeping
//! owners, annotations and history in order.

mod copies;
pub(crate) mod order;
mod replica_set;
mod roles;
mod trials;
mod workload;

use evenkeel_api::{Edit, Invalid, Key, Kind, Object, Str, names};
use evenkeel_routers::{Write as Routed, subsets_select};
use smol_str::ToSmolStr;

use crate::Write;
use crate::aim::{Goal, Target};
use crate::draft::Draft;
use crate::observe::{Attempt, World, count};

/// What has to be in place before pods are asked for.
pub fn prepare(draft: &mut Draft, attempt: &Attempt) {
    replica_set::settle_ownership(draft);
    replica_set::provide(draft, attempt);
    copies::provide(draft, attempt);
    roles::mark_templates(draft, attempt);
    let edits = rollout_edits(&draft.world, attempt);
    draft.edit_rollout(edits);
}

/// What can wait until traffic and pods have moved.
pub fn tidy(draft: &mut Draft, attempt: &Attempt, target: &Target) {
    trials::provide(draft, attempt);
    trials::cancel(draft);
    roles::mark_pods(draft);
    // A mistake in the spec must not cost anything that cannot be had back.
    if draft.world.invalid.is_none() {
        workload::scale_down(draft, attempt, target);
        // A route of an earlier spec may still lead to them.
        if draft.world.traffic.leftovers.is_empty() {
            release_unnamed(draft);
        }
        prune_history(draft, attempt, target);
        trials::prune(draft);
    }
}

/// Whether a promotion leaves work that no wait tells of: roles to pass on, or a trial to end.
pub fn follows_promotion(world: &World) -> bool {
    world.spec.has_roles() || trials::going(world).next().is_some()
}

/// Why a trial that is due cannot be made.
pub fn trial_faults(world: &World, attempt: &Attempt) -> impl Iterator<Item = Invalid> {
    trials::unmade(world, attempt).filter_map(|slot| order::build(world, attempt, slot).err())
}

/// The writes that hand back the router objects, and then the Services, of a Rollout that is gone.
pub fn release(rollout: &Key, objects: &[Object]) -> Vec<Write> {
    let mut writes = Vec::from_iter(objects.iter().filter_map(|it| hand_back(rollout, it)));
    writes.sort_by_key(|write| write.object().meta().annotations.contains_key(names::MANAGED_BY));
    writes.into_iter().map(|write| Write::routed(write, Vec::new())).collect()
}

fn hand_back(rollout: &Key, object: &Object) -> Option<Routed> {
    if object.kind() != Kind::Service {
        return evenkeel_routers::release(object, rollout);
    }
    let unclaimed = Edit::Annotation(Str::new_static(names::MANAGED_BY), None);
    Some(Routed::Edit(object.clone(), vec![Edit::Selects(None), unclaimed]))
}

/// Lets go of the Services, DestinationRules and VirtualNodes that the spec no longer names.
/// Returns whether all of them may be written.
pub fn release_unnamed(draft: &mut Draft) -> bool {
    let mut is_whole = true;
    for index in 0..draft.world.objects.len() {
        let World { objects, traffic, rollout, parts, invalid, .. } = &draft.world;
        let (object, meta) = (&objects[index], objects[index].meta());
        let is_claimed = meta.annotations.get(names::MANAGED_BY) == Some(&rollout.metadata.name)
            && meta.namespace == rollout.metadata.namespace
            && matches!(object.kind(), Kind::Service | Kind::DestinationRule | Kind::VirtualNode);
        let is_named = || {
            traffic.lanes.iter().any(|lane| lane.object == index)
                || parts.iter().flat_map(|part| &part.needs).any(|key| object.has_key(key))
                // A route that is still to be put back goes by what its nodes select.
                || (object.kind() == Kind::VirtualNode && !traffic.leftovers.is_empty())
        };
        // An invalid spec may have mistyped its name, so it goes only if it leads astray.
        let is_astray = |hash: &str| hash != rollout.status.stable_rs;
        let leads_astray = || match object {
            Object::Service(it) => {
                it.spec.selector.get(names::HASH).is_some_and(|it| is_astray(it))
            }
            _ => subsets_select(object).any(is_astray),
        };
        if is_claimed
            && !is_named()
            && (invalid.is_none() || leads_astray())
            && let Some(write) = hand_back(&Object::Rollout(rollout.clone()).key(), object)
        {
            is_whole &= draft.route(write, Vec::new());
        }
    }
    is_whole
}

fn rollout_edits(world: &World, attempt: &Attempt) -> Vec<Edit> {
    let rollout = &world.rollout;
    let mut edits = Vec::new();
    // An autoscaler cannot read the scale of a Rollout without it.
    if rollout.spec.replicas.is_none() {
        edits.push(Edit::Replicas(world.spec.replicas));
    }
    let revision = world.revision(&attempt.new).map(|new| new.number().to_smolstr());
    let workload = world.source.and_then(|source| source.workload);
    let generation = workload.map(|workload| workload.meta().generation.to_smolstr());
    for (key, value) in [(names::REVISION, revision), (names::WORKLOAD_GENERATION, generation)] {
        let stored = rollout.metadata.annotations.get(key);
        let is_obsolete = key == names::WORKLOAD_GENERATION && rollout.spec.workload_ref.is_none();
        if stored != value.as_ref() && (value.is_some() || is_obsolete) {
            edits.push(Edit::Annotation(Str::new_static(key), value));
        }
    }
    edits
}

fn prune_history(draft: &mut Draft, attempt: &Attempt, target: &Target) {
    let world = &draft.world;
    let limit = count(world.rollout.spec.revision_history_limit).unwrap_or(10) as usize;
    let old = world.revisions.iter().zip(&target.goals).filter(|(revision, goal)| {
        revision.hash != attempt.new && matches!(goal, Goal::Retire { .. })
    });
    let surplus = old.rev().skip(limit).map(|(revision, _)| revision);
    let unused = surplus.filter(|it| it.counted && it.size() == 0 && it.pods() == 0);
    // One that this plan has only just emptied is left for the next.
    let stored = &world.snapshot.replica_sets;
    let unused = unused.filter(|it| stored.iter().any(|s| std::sync::Arc::ptr_eq(s, &it.object)));
    for replica_set in unused.map(|revision| revision.object.clone()).collect::<Vec<_>>() {
        draft.delete(Object::ReplicaSet(replica_set));
    }
}
