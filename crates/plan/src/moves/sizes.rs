//! Resizing revisions. None loses a pod that its traffic needs.

use evenkeel_api::{Edit, Str, Time, names};
use evenkeel_routers::Side;
use smol_str::ToSmolStr;

use super::capacity::size_for_share;
use super::{pace, restart, surge};
use crate::Event;
use crate::aim::{Goal, Target};
use crate::draft::Draft;
use crate::observe::{Drain, Revision, Style, World, config};

pub fn resize(draft: &mut Draft, target: &Target) {
    if draft.world.spec.style == Style::Basic {
        for (index, size) in pace::sizes(&draft.world, target) {
            write(draft, target, index, size, None);
        }
    } else {
        for index in (0..target.goals.len()).rev() {
            let world = &draft.world;
            let deadline = deadline(world, index, target.goals[index]);
            let size = size(world, target, index, deadline);
            let kept = world.revisions[index].size().min(world.spec.replicas);
            let size = if world.traffic.is_unsure() { size.max(kept) } else { size };
            let size = surge::limit(world, target, index, size);
            let size = size.max(Drain::of(&world.revisions[index]).kept(world));
            write(draft, target, index, size, deadline);
        }
    }
}

/// The size that a revision comes to once its delays are over, if traffic is as it was written.
pub fn eventual(world: &World, target: &Target, index: usize) -> u32 {
    size(world, target, index, Some(world.now))
}

fn deadline(world: &World, index: usize, goal: Goal) -> Option<Time> {
    let Goal::Retire { delay } = goal else { return None };
    world.end_of_delay(&world.revisions[index], delay)
}

fn size(world: &World, target: &Target, index: usize, deadline: Option<Time>) -> u32 {
    let (revision, replicas) = (&world.revisions[index], world.spec.replicas);
    let for_share = size_for_share(world, target, revision);
    let kept = revision.size().min(replicas);
    let wanted = match target.goals[index] {
        Goal::Run(size) => {
            let is_needed = hosts_canary(world, target, revision) || props_up(world, revision);
            size.max(for_share).max(kept.min(is_needed.into()))
        }
        Goal::Retire { delay } if delay == 0 || deadline.is_some_and(|at| at <= world.now) => {
            let selected = world.traffic.leads_to(&revision.hash);
            for_share.max(selected.into()).min(kept)
        }
        _ => kept,
    };
    // One that is on its way out grows only to follow `replicas`, and not from nothing.
    let has_scaled_up = kept > 0 && revision.sized_for().is_some_and(|then| then < replicas);
    let wanted = if has_scaled_up { wanted.max(for_share) } else { wanted };
    // A lane that names no revision is served by all of them together.
    let shared = world.spec.pods_to_carry(world.traffic.share(None));
    let own_part = shared.saturating_sub(world.capacity_besides(index));
    wanted.max(own_part.min(revision.capacity_at_most()))
}

/// Whether the canary Service or subset is waiting on stable, which then keeps a pod for it.
fn hosts_canary(world: &World, target: &Target, revision: &Revision) -> bool {
    let mut lanes =
        world.traffic.lanes.iter().filter(|it| it.side == Side::Canary && !it.is_preview);
    revision.hash == target.stable
        && lanes.any(|lane| lane.selects.as_ref() == Some(&target.stable))
}

/// Whether a route would fail without a pod of this revision, whatever its weight.
fn props_up(World { traffic, .. }: &World, revision: &Revision) -> bool {
    let mut lanes =
        traffic.lanes.iter().filter(|it| traffic.needs_a_pod(it) || traffic.is_diverted_to(it));
    lanes.any(|lane| lane.selects.as_ref() == Some(&revision.hash))
}

fn write(draft: &mut Draft, target: &Target, index: usize, size: u32, deadline: Option<Time>) {
    let world = &draft.world;
    let revision = &world.revisions[index];
    let has_spare = size > 0 && restart::wants_spare(world, revision, target.goals[index]);
    let (from, to) = (revision.object.spec.replicas, size.saturating_add(has_spare.into()));
    // Grown now, it would show the pods that it has just given up as available. Nor may a pod start
    // without its copies, unless they are lost and the revision is running.
    let is_unready = || config::missing(world, revision).any(|it| !it.is_lost || from == 0);
    if to > from && (revision.is_shrinking() || is_unready()) {
        return;
    }
    let (mut edits, mut events) = (Vec::new(), Vec::new());
    if to != from {
        edits.push(Edit::Replicas(to));
        events.push(scaled(revision, from, to));
    }
    let spare = has_spare.then(|| to.to_smolstr());
    if spare.as_ref() != revision.object.metadata.annotations.get(names::SPARE) {
        edits.push(Edit::Annotation(Str::new_static(names::SPARE), spare));
    }
    let replicas = world.spec.replicas;
    if (size > 0 || !edits.is_empty()) && revision.sized_for() != Some(replicas) {
        let key = Str::new_static(names::DESIRED_REPLICAS);
        edits.push(Edit::Annotation(key, Some(replicas.to_smolstr())));
    }
    let deadline = deadline.filter(|_| size > 0);
    let is_noted = revision.object.metadata.annotations.contains_key(names::SCALE_DOWN_DEADLINE);
    if deadline != revision.scale_down_deadline() || deadline.is_some() != is_noted {
        let key = Str::new_static(names::SCALE_DOWN_DEADLINE);
        edits.push(Edit::Annotation(key, deadline.map(|at| at.to_smolstr())));
    }
    if !edits.is_empty() {
        draft.edit_revision(index, edits, events);
    }
}

fn scaled(revision: &Revision, from: u32, to: u32) -> Event {
    let (name, number) = (revision.name(), revision.number());
    let way = if to > from { "up" } else { "down" };
    let message = format!("Scaled {way} ReplicaSet {name} (revision {number}) from {from} to {to}");
    Event::normal("ScalingReplicaSet", message)
}
