//! How the world differs from the target, as reasons to wait.

use evenkeel_api::Str;
use evenkeel_routers::{Side, Write};

use super::{Gate, Goal, Target};
use crate::Wait;
use crate::observe::{Attempt, Drain, Lane, Revision, Route, Style, World};

#[derive(Default)]
pub struct Distance {
    /// What keeps the target from counting as reached.
    pub blocking: Vec<Wait>,
    /// What is left to do besides. The side that is losing traffic never holds a gate.
    pub other: Vec<Wait>,
}

impl Distance {
    fn add(&mut self, blocks: bool, wait: impl Into<Option<Wait>>) {
        if blocks { &mut self.blocking } else { &mut self.other }.extend(wait.into());
    }
}

pub fn distance(world: &World, attempt: &Attempt, target: &Target) -> Distance {
    let mut distance = Distance::default();
    let updating = attempt.is_update() && !attempt.is_aborted();
    // Without a router the other revisions' pods are traffic, and so are part of a step.
    let all_sizes_count = world.spec.style == Style::Basic && target.gate != Gate::Promotion;
    if world.revision(&attempt.new).is_none() && world.invalid.is_none() {
        distance.add(true, Wait::ReplicaSet { revision: attempt.new.clone() });
    }
    for (revision, goal) in world.revisions.iter().zip(&target.goals) {
        let is_new = revision.hash == attempt.new;
        match *goal {
            Goal::Run(size) if is_new && updating => {
                // Where a router or Service decides its share, spare pods expose nothing.
                let is_basic = world.spec.style == Style::Basic;
                distance.add(is_basic || revision.size() < size, resize(world, revision, size));
                let wanted = match world.max_surge() {
                    Some(_) if revision.size() < size => revision.size(),
                    _ => world.spec.enough_of(revision.size().min(size)),
                };
                distance.add(true, pods(revision, wanted));
            }
            Goal::Run(size) => {
                distance.add(all_sizes_count, resize(world, revision, size));
            }
            Goal::Retire { delay } if revision.size() > 0 => {
                distance.add(all_sizes_count, leaving(world, revision, delay));
            }
            _ => {}
        }
        let awaits_count = !revision.counted && (is_new || all_sizes_count);
        if awaits_count || revision.is_shrinking() {
            distance.add(true, Wait::ReplicaSet { revision: revision.hash.clone() });
        }
    }
    traffic(world, attempt, target, &mut distance);
    guests(world, target, &mut distance);
    routes(world, attempt, target, &mut distance);

    // Stable's pods matter when they are what the Rollout is left with, or what holds up a move.
    let is_move = |it: &Wait| it.is_work() && !matches!(it, Wait::Pods { .. });
    let awaits_new = distance.blocking.iter().any(|wait| matches!(wait, Wait::Pods { .. }));
    let is_stuck = !awaits_new && distance.blocking.iter().any(is_move);
    if let Some(stable) = world.revision(&target.stable).filter(|_| !updating || is_stuck) {
        distance.other.splice(0..0, pods(stable, stable.size()));
    }
    // At rest it holds nothing up, and a user's edit of a route is no reason to be unhealthy.
    let is_moving = distance.blocking.iter().chain(&distance.other).any(is_move);
    if updating || is_moving || world.restart_at().is_some_and(|at| at <= world.now) {
        let objections = world.traffic.confirmation.objections.iter().cloned();
        distance.blocking.extend(objections.map(|(route, why)| Wait::Confirmation { route, why }));
    }
    distance
}

fn traffic(world: &World, attempt: &Attempt, target: &Target, distance: &mut Distance) {
    for lane in &world.traffic.lanes {
        let Some(wanted) = target.selection(lane).filter(|it| world.revision(it).is_some()) else {
            continue;
        };
        if lane.selects.as_ref() != Some(wanted) {
            let wait = Wait::Selector { name: lane.name.clone(), wanted: wanted.clone() };
            distance.add(*wanted == attempt.new || is_astray(world, target, lane), wait);
        }
    }
    for route in &world.traffic.routes {
        if !route.is_at(target.weight, world.spec.max_weight) {
            let current = if route.most == target.weight { route.least } else { route.most };
            let route = world.parts[route.part].key.name.clone();
            let blocks = current > target.weight || !gets_weight_anyway(world, target);
            distance.add(blocks, Wait::Weight { route, current, wanted: target.weight });
        }
    }
}

/// What the routers' objects lack besides their weights.
fn routes(world: &World, attempt: &Attempt, target: &Target, distance: &mut Distance) {
    let diversions = target.diversions(world);
    let is_behind = |route: &&Route| {
        let is_concerned =
            diversions.as_ref().is_some_and(|it| route.reading.diverts || !it.is_empty());
        route.reading.has_strays
            || (is_concerned && route.is_at(target.weight, world.spec.max_weight) && {
                let mut wanted = route.wanted(world, target.weight);
                wanted.diversions = diversions.as_deref();
                route.writes(world, wanted).iter().any(Write::is_material)
            })
    };
    for route in &world.traffic.routes {
        let sides = [(Side::Stable, &target.stable_side), (Side::Canary, &target.canary_side)];
        for (node, (side, wanted)) in route.reading.nodes.iter().flatten().zip(sides) {
            if route.share(side, world.spec.max_weight) > 0 && node.selects.as_ref() != Some(wanted)
            {
                let blocks =
                    *wanted == attempt.new || misleads(world, target, side, node.selects.as_ref());
                distance.add(
                    blocks,
                    Wait::Selector { name: node.name.clone(), wanted: wanted.clone() },
                );
            }
        }
    }
    let behind =
        world.traffic.routes.iter().filter(is_behind).map(|it| &world.parts[it.part].key.name);
    distance.blocking.extend(behind.map(|name| Wait::Route { route: name.clone() }));
    // Without a router stable is not grown to take a route back, so the update has to go on.
    let blocks = world.spec.style != Style::Basic || target.gate == Gate::None;
    for at in &world.traffic.leftovers {
        distance.add(blocks, Wait::Route { route: world.objects[*at].meta().name.clone() });
    }
}

/// An Experiment's traffic holds a step only where it is in the way of the canary's.
fn guests(world: &World, target: &Target, distance: &mut Distance) {
    let traffic = &world.traffic;
    let blocks = target.gate == Gate::Arrival && traffic.weight(Side::Canary) < target.weight;
    let mut services: Vec<_> =
        target.guests.iter().map(|it| &it.service).chain(traffic.guests()).collect();
    services.sort_unstable();
    services.dedup();
    for service in services {
        let wanted = target.guest_weight(service);
        // A destination with no weight is in nobody's way.
        let is_off = |it: &&Route| {
            !it.has_guest_at(service, wanted) && it.guest_weight(service).max(wanted) > 0
        };
        if let Some(route) = traffic.routes.iter().find(is_off) {
            let (service, current) = (service.clone(), route.guest_weight(service));
            distance.add(blocks, Wait::ExperimentWeight { service, current, wanted });
        }
    }
}

/// While a stable that never started has not been given its lane, that lane spreads traffic over
/// all pods. Then the canary may have its share already, and no room for more.
fn gets_weight_anyway(world: &World, target: &Target) -> bool {
    let pods = |revision: &Revision| u64::from(revision.available);
    let own = world.revision(&target.canary_side).map_or(0, pods);
    let all: u64 = world.revisions.iter().map(pods).sum();
    let missing = target.weight.saturating_sub(world.traffic.weight(Side::Canary));
    world.revision(&target.stable).is_some_and(Revision::is_down)
        && missing > 0
        && own > 0
        && u64::from(world.traffic.share(None)) * own >= u64::from(missing) * all
}

/// Whether a lane that is off its target makes the shares other than a step has asked for.
fn is_astray(world: &World, target: &Target, lane: &Lane) -> bool {
    misleads(world, target, lane.side, lane.selects.as_ref())
        && world.traffic.weight_through(lane) > 0
}

fn misleads(world: &World, target: &Target, side: Side, selects: Option<&Str>) -> bool {
    side == Side::Canary
        || (selects.is_some() && target.gate == Gate::Arrival && world.spec.style == Style::Routed)
}

fn resize(world: &World, revision: &Revision, wanted: u32) -> Option<Wait> {
    let (hash, size) = (revision.hash.clone(), revision.size());
    let drain = Drain::of(revision);
    match drain.next_end(world).or_else(|| drain.about_to_begin(world)).filter(|_| wanted < size) {
        Some(until) => Some(Wait::Drain { revision: hash, until }),
        None => (size != wanted).then_some(Wait::Resize { revision: hash, size, wanted }),
    }
}

fn pods(revision: &Revision, wanted: u32) -> Option<Wait> {
    let available = revision.available;
    (available < wanted).then(|| Wait::Pods { revision: revision.hash.clone(), available, wanted })
}

fn leaving(world: &World, revision: &Revision, delay: i64) -> Option<Wait> {
    match world.end_of_delay(revision, delay).filter(|until| world.now < *until) {
        Some(until) => Some(Wait::ScaleDownDelay { revision: revision.hash.clone(), until }),
        None => resize(world, revision, 0),
    }
}
