//! Pods, selectors and weights, as status shows them.

use evenkeel_api::{Question, RolloutStatus, Str, TrafficWeights, WeightDestination};
use evenkeel_routers::Side;
use smol_str::ToSmolStr;

use crate::aim::Target;
use crate::observe::{Attempt, Confirmation, Revision, Style, World, order};

#[derive(Default)]
pub struct Counts {
    pub pods: u32,
    pub ready: u32,
    pub available: u32,
}

pub fn fill(world: &World, attempt: &Attempt, target: &Target, status: &mut RolloutStatus) {
    let serving = serving(world);
    status.replicas = sum(world.revisions.iter()).pods;
    status.updated_replicas = world.revision(&attempt.new).map_or(0, Revision::pods);
    status.hpa_replicas = serving.pods;
    (status.ready_replicas, status.available_replicas) = (serving.ready, serving.available);
    let own = world.source.and_then(|source| source.selector);
    if let Some(selector) = active(world).map(|active| &active.object.spec.selector).or(own) {
        status.selector = selector.to_smolstr();
    }
    // What cannot be read now is left as it last was.
    if !world.traffic.blind {
        traffic(world, attempt, target, status);
    }
    if let Some(weights) = for_plugins(world, target) {
        status.canary.weights = Some(weights.into());
    }
}

/// Status is the only record of what plugins are told, so their weights stand for all routers'.
fn for_plugins(world: &World, target: &Target) -> Option<TrafficWeights> {
    let (order, route) = order::wanted(world, &world.traffic)?;
    let (canary, split) = (world.spec.canary?, route.splits().next()?);
    let destination = |weight: u32, service: &Str, pod_template_hash| WeightDestination {
        weight: weight.cast_signed(),
        service_name: service.clone(),
        pod_template_hash,
    };
    let mut additional = guests(world, target);
    for guest in &mut additional {
        guest.weight = route.guest_weight(&guest.service_name).cast_signed();
    }
    Some(TrafficWeights {
        canary: destination(split.canary, &canary.canary_service, order.canary),
        stable: destination(split.stable, &canary.stable_service, order.stable),
        additional,
        verified: world.traffic.confirmation.verified,
    })
}

/// In blue-green the active revision's pods; otherwise all.
pub fn serving(world: &World) -> Counts {
    active(world).map_or_else(|| sum(world.revisions.iter()), |active| sum([active].into_iter()))
}

pub fn active<'a>(world: &'a World) -> Option<&'a Revision> {
    let hash = world.traffic.selected(Side::Stable)?;
    world.revision(hash).filter(|_| world.spec.style == Style::BlueGreen)
}

fn sum<'a>(revisions: impl Iterator<Item = &'a Revision>) -> Counts {
    revisions.fold(Counts::default(), |sum, revision| Counts {
        pods: sum.pods.saturating_add(revision.pods()),
        ready: sum.ready.saturating_add(revision.object.status.ready_replicas),
        available: sum.available.saturating_add(revision.available),
    })
}

fn traffic(world: &World, attempt: &Attempt, target: &Target, status: &mut RolloutStatus) {
    let World { spec, traffic, .. } = world;
    let selector = |side| {
        let lane = traffic.lanes.iter().find(|lane| lane.side == side);
        lane.filter(|_| spec.style == Style::BlueGreen).and_then(|lane| lane.selects.clone())
    };
    status.blue_green.active_selector = selector(Side::Stable).unwrap_or_default();
    status.blue_green.preview_selector = selector(Side::Canary).unwrap_or_default();

    let destination = |side, weight: u32, service: &Str, hash: &Str| WeightDestination {
        weight: weight.cast_signed(),
        service_name: service.clone(),
        pod_template_hash: traffic.selected(side).unwrap_or(hash).clone(),
    };
    let weight = traffic.weight(Side::Canary);
    let rest = traffic.weight(Side::Stable).min(spec.max_weight - weight);
    let canary = spec.canary.filter(|_| !traffic.routes.is_empty());
    let weights = canary.map(|canary| TrafficWeights {
        canary: destination(Side::Canary, weight, &canary.canary_service, &attempt.new),
        stable: destination(Side::Stable, rest, &canary.stable_service, attempt.fallback()),
        additional: guests(world, target),
        verified: traffic.confirmation.verified,
    });
    status.canary.weights = weights.map(Box::new);
    let Confirmation { balancers, questions, .. } = &traffic.confirmation;
    let asked = questions.iter().filter(|it| matches!(it, Question::Weights { .. })).count();
    let has_none = spec.routing().is_none_or(|routing| routing.alb.is_none());
    if has_none || (asked > 0 && balancers.len() == asked) {
        (status.alb, status.albs) = (balancers.first().cloned().map(Box::new), balancers.clone());
    }
}

/// Each is listed from before it is routed to until nothing names it.
fn guests(world: &World, target: &Target) -> Vec<WeightDestination> {
    let wanted = target.guests.iter().map(|guest| (&guest.service, guest.hash.clone()));
    let left = world.traffic.guests().map(|service| {
        let stored = world.rollout.status.guests().find(|it| it.service_name == *service);
        (service, stored.map(|it| it.pod_template_hash.clone()).unwrap_or_default())
    });
    // A route that cannot be read may still lead to any of them.
    let unseen = world.rollout.status.guests().filter(|_| world.traffic.blind);
    let unseen = unseen.map(|it| (&it.service_name, it.pod_template_hash.clone()));
    let mut all: Vec<WeightDestination> = Vec::new();
    for (service, pod_template_hash) in wanted.chain(left).chain(unseen) {
        if all.iter().all(|it| it.service_name != *service) {
            let weight = world.traffic.guest_weight(service).cast_signed();
            all.push(WeightDestination {
                weight,
                service_name: service.clone(),
                pod_template_hash,
            });
        }
    }
    all
}
