//! Cuts a failing history down to what its failure needs.

use std::time::Duration;

use evenkeel_api::{BlueGreenStrategy, CanaryStrategy, RolloutSpec, TrafficRouting};
use evenkeel_engine::Planner;

use super::{Cue, Deed, History, spec};
use crate::{Action, Fault, Pace};

/// One function for each field, that sets it to its default.
macro_rules! resets {
    ($type:ty: $($field:ident),+) => {
        [$((|it| it.$field = <$type>::default().$field) as fn(&mut $type)),+]
    };
}

impl History {
    /// A history that fails in the same way, in which no one thing can be made simpler.
    pub fn shrink(mut self, planner: Planner) -> Self {
        let failure = |history: &Self| history.play(planner).failure.map(|it| it.kind());
        let Some(kind) = failure(&self) else { return self };
        // Goes round the candidates until a whole lap has brought nothing.
        let (mut simpler, mut next, mut in_vain) = (self.simpler(), 0, 0);
        while in_vain < simpler.len() {
            next %= simpler.len();
            if failure(&simpler[next]).as_ref() == Some(&kind) {
                self = simpler.swap_remove(next);
                (simpler, in_vain) = (self.simpler(), 0);
            } else {
                (next, in_vain) = (next + 1, in_vain + 1);
            }
        }
        self
    }

    fn simpler(&self) -> Vec<Self> {
        let mut all = Vec::new();
        let mut offer = |change: &dyn Fn(&mut Self)| {
            all.push(self.clone());
            all.last_mut().into_iter().for_each(change);
        };
        for index in (0..self.moves.len()).rev() {
            offer(&|it| drop(it.moves.remove(index)));
            // Its wait may matter although its deed does not.
            if index + 1 < self.moves.len() {
                offer(&|it| it.moves[index].cue = it.moves.remove(index).cue);
            }
        }
        for (index, it) in self.moves.iter().enumerate() {
            for cue in simpler_cues(it.cue) {
                offer(&|it| it.moves[index].cue = cue);
            }
            if let Some(deed) = simpler_deed(&it.deed) {
                offer(&|it| it.moves[index].deed = deed.clone());
            }
        }
        for name in self.annotations.keys() {
            offer(&|it| drop(it.annotations.remove(name)));
        }
        if self.promotes {
            offer(&|it| it.promotes = false);
        }
        for spec in simpler_specs(&self.spec) {
            offer(&|it| it.spec = spec.clone());
        }
        let resets = resets!(Pace: admission, stale_status, spread, start, request, watch, sync, termination, gateway, is_busy);
        for pace in variants(&self.pace, &resets) {
            offer(&|it| it.pace = pace);
        }
        all
    }
}

fn variants<T: Clone + PartialEq>(value: &T, changes: &[fn(&mut T)]) -> Vec<T> {
    let changed = changes.iter().map(|change| {
        let mut value = value.clone();
        change(&mut value);
        value
    });
    changed.filter(|changed| changed != value).collect()
}

fn simpler_cues(cue: Cue) -> Vec<Cue> {
    match cue {
        Cue::Idle => vec![],
        Cue::Now => vec![Cue::Idle],
        _ => vec![Cue::Idle, Cue::Now],
    }
}

fn simpler_deed(deed: &Deed) -> Option<Deed> {
    let none = Duration::ZERO;
    Some(match *deed {
        Deed::Act(Action::Autoscale(replicas)) => Deed::Act(Action::Scale(replicas)),
        Deed::Inject(Fault::Crash { down, stale }) if stale > none => {
            Deed::Inject(Fault::Crash { down, stale: none })
        }
        Deed::Inject(Fault::Lag { kind, by, lasting, skips: true }) => {
            Deed::Inject(Fault::Lag { kind, by, lasting, skips: false })
        }
        Deed::Inject(Fault::Writes { kind, count: count @ 2.., mishap }) => {
            Deed::Inject(Fault::Writes { kind, count: count - 1, mishap })
        }
        _ => return None,
    })
}

/// Only those that are still valid.
fn simpler_specs(spec: &RolloutSpec) -> Vec<RolloutSpec> {
    let resets = resets!(RolloutSpec: min_ready_seconds, revision_history_limit, rollback_window,
        paused, progress_deadline_seconds, progress_deadline_abort, analysis);
    let mut all = variants(spec, &resets);
    let plain = spec::plain(1, spec.strategy.clone());
    if spec.workload_ref.is_some() {
        let (selector, template) = (plain.selector.clone(), plain.template.clone());
        all.push(RolloutSpec { workload_ref: None, selector, template, ..spec.clone() });
    }
    for replicas in 1..spec.replicas.unwrap_or(2) {
        all.push(RolloutSpec { replicas: Some(replicas), ..spec.clone() });
    }
    for blue_green in spec.strategy.blue_green.as_deref().into_iter().flat_map(simpler_blue_greens)
    {
        let mut spec = spec.clone();
        spec.strategy.blue_green = Some(blue_green.into());
        all.push(spec);
    }
    for canary in spec.strategy.canary.iter().flat_map(simpler_canaries) {
        let mut spec = spec.clone();
        spec.strategy.canary = Some(canary);
        all.push(spec);
    }
    all.retain(|it| {
        evenkeel_api::validate::spec(it, plain.selector.as_ref(), &plain.template).is_ok()
    });
    all
}

fn simpler_blue_greens(strategy: &BlueGreenStrategy) -> Vec<BlueGreenStrategy> {
    let resets = resets!(BlueGreenStrategy: preview_service, preview_replica_count,
        auto_promotion_enabled, auto_promotion_seconds, max_unavailable, scale_down_delay_seconds,
        scale_down_delay_revision_limit, abort_scale_down_delay_seconds, preview_metadata,
        active_metadata, anti_affinity, pre_promotion_analysis, post_promotion_analysis);
    variants(strategy, &resets)
}

fn simpler_canaries(strategy: &CanaryStrategy) -> Vec<CanaryStrategy> {
    let resets = resets!(CanaryStrategy: steps, canary_service, stable_service, max_surge,
        max_unavailable, canary_metadata, stable_metadata, anti_affinity, scale_down_delay_seconds,
        scale_down_delay_revision_limit, abort_scale_down_delay_seconds, dynamic_stable_scale,
        min_pods_per_replica_set, replica_progress_threshold, ping_pong, analysis);
    let mut all = variants(strategy, &resets);
    let resets = resets!(TrafficRouting: istio, nginx, alb, smi, ambassador, app_mesh, traefik,
        apisix, plugins, managed_routes, max_traffic_weight);
    let routings = strategy.traffic_routing.iter().flat_map(|it| variants(&**it, &resets));
    let routings = routings.filter(|it| it.routers().next().is_some());
    all.extend(
        routings.map(|it| CanaryStrategy { traffic_routing: Some(it.into()), ..strategy.clone() }),
    );
    for index in 0..strategy.steps.len() {
        let mut shorter = strategy.clone();
        shorter.steps.remove(index);
        all.push(shorter);
    }
    all
}
