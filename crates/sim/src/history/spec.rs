//! Random valid specs, and the objects around them.

use std::sync::Arc;

use evenkeel_api::{
    AntiAffinity, BlueGreenStrategy, CanaryScale, CanaryStrategy, IntOrString, Kind, LabelSelector,
    Meta, Object, Pause, PingPong, PluginStep, PodMetadata, PodTemplate, PreferredAntiAffinity,
    ProgressThreshold, RequiredAntiAffinity, RollbackWindow, Rollout, RolloutSpec, Step, StrMap,
    Strategy, Workload, WorkloadRef,
};
use fastrand::Rng;
use serde_json::{Value, json};

use super::routers;
use crate::stand_ins;

pub const NAME: &str = "web";
pub const NAMESPACE: &str = "shop";
pub const IMAGES: [&str; 4] = ["v1", "v2", "v3", "v4"];
pub const MAX_STEPS: usize = 6;

/// How traffic reaches the pods.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    BlueGreen,
    Basic,
    Hosts,
    Subsets,
    PingPong,
}

thread_local! {
    /// Made once, since a template remembers its hash. Each image has two spellings.
    static TEMPLATES: [[PodTemplate; 2]; IMAGES.len()] = IMAGES.map(|image| {
        let plain = json!({
            "metadata": {"labels": labels()},
            "spec": {"containers": [{"name": "app", "image": image, "ports": [{"containerPort": 80}]}]},
        });
        let mut defaulted = plain.clone();
        defaulted["spec"]["restartPolicy"] = "Always".into();
        [plain, defaulted].map(PodTemplate::from_value)
    });
}

pub fn template(image: usize, defaulted: bool) -> PodTemplate {
    TEMPLATES.with(|templates| templates[image][usize::from(defaulted)].clone())
}

fn labels() -> StrMap {
    [("app".into(), NAME.into())].into()
}

fn selector() -> Option<LabelSelector> {
    Some(LabelSelector { match_labels: labels(), ..LabelSelector::default() })
}

fn meta() -> Meta {
    Meta { name: NAME.into(), namespace: NAMESPACE.into(), ..Meta::default() }
}

pub fn rollout(spec: Arc<RolloutSpec>) -> Rollout {
    Rollout { metadata: meta(), spec, ..Rollout::default() }
}

/// With the first image, and nothing optional.
pub fn plain(replicas: i32, strategy: Strategy) -> RolloutSpec {
    let (replicas, selector, template) = (Some(replicas), selector(), template(0, false));
    RolloutSpec { replicas, selector, template, strategy, ..RolloutSpec::default() }
}

/// What a spec names, and what the strategies that it will `later` have do.
pub fn objects<'a>(
    spec: &'a RolloutSpec,
    later: impl Iterator<Item = &'a Strategy>,
) -> Vec<Object> {
    let mut objects: Vec<Object> = Vec::new();
    for strategy in [&spec.strategy].into_iter().chain(later) {
        for mut object in stand_ins(strategy, NAMESPACE, &labels()) {
            if objects.iter().all(|known| known.key() != object.key()) {
                routers::add_users_own(&mut object);
                objects.push(object);
            }
        }
    }
    objects.extend(workload(spec));
    objects
}

pub fn workload(spec: &RolloutSpec) -> Option<Object> {
    let kind = spec.workload_ref.as_ref()?.kind()?;
    let is_deployment = kind == Kind::Deployment;
    let workload = Workload {
        metadata: meta(),
        replicas: is_deployment.then(|| spec.replicas.unwrap_or(1).unsigned_abs()),
        selector: selector().filter(|_| is_deployment),
        template: template(0, false),
    };
    Some(Object::Workload(kind, Arc::new(workload)))
}

/// As JSON, without the parts that every generated spec has.
pub fn describe(spec: &RolloutSpec) -> Value {
    json!(RolloutSpec { selector: None, template: PodTemplate::default(), ..spec.clone() })
}

pub fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}

pub fn chance(rng: &mut Rng, percent: u8) -> bool {
    rng.u8(..100) < percent
}

pub fn maybe<T: Clone>(rng: &mut Rng, percent: u8, choices: &[T]) -> Option<T> {
    chance(rng, percent).then(|| pick(rng, choices))
}

pub fn replicas(rng: &mut Rng) -> u32 {
    if chance(rng, 3) { 0 } else { pick(rng, &[1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 5, 6, 7, 10]) }
}

pub fn style(rng: &mut Rng) -> Style {
    use Style::*;
    pick(
        rng,
        &[
            BlueGreen, BlueGreen, Basic, Basic, Hosts, Hosts, Hosts, Hosts, Hosts, Subsets,
            Subsets, PingPong,
        ],
    )
}

pub fn spec(rng: &mut Rng) -> RolloutSpec {
    let style = style(rng);
    let mut spec = RolloutSpec {
        min_ready_seconds: maybe(rng, 15, &[1, 5, 10]).unwrap_or(0),
        revision_history_limit: maybe(rng, 30, &[0, 1, 2]),
        rollback_window: maybe(rng, 25, &[0, 1, 2, 3])
            .map(|revisions| RollbackWindow { revisions }),
        paused: chance(rng, 2),
        progress_deadline_seconds: maybe(rng, 50, &[15, 30, 60, 120]),
        progress_deadline_abort: chance(rng, 30),
        ..plain(replicas(rng).cast_signed(), Strategy::default())
    };
    spec.strategy = strategy(rng, style, &spec);
    if chance(rng, 3) {
        spec.replicas = None;
    }
    if chance(rng, 12) {
        let kind =
            pick(rng, &[Kind::Deployment, Kind::Deployment, Kind::Deployment, Kind::PodTemplate]);
        let reference = WorkloadRef {
            api_version: kind.api_version().into(),
            kind: kind.name().into(),
            name: NAME.into(),
            scale_down: pick(rng, &["", "never", "onsuccess", "progressively"]).into(),
        };
        spec.workload_ref = Some(reference.into());
        spec.template = PodTemplate::default();
        spec.selector.take_if(|_| kind == Kind::Deployment && rng.bool());
    }
    spec
}

/// One that is valid with the rest of `spec`.
pub fn strategy(rng: &mut Rng, style: Style, spec: &RolloutSpec) -> Strategy {
    if style != Style::BlueGreen {
        return Strategy { blue_green: None, canary: Some(canary(rng, style)) };
    }
    let history = spec.revision_history_limit.unwrap_or(10);
    let [preview_metadata, active_metadata] = role_metadata(rng);
    let blue_green = BlueGreenStrategy {
        active_service: NAME.into(),
        preview_service: pick(rng, &["", "web-next", "web-next"]).into(),
        preview_replica_count: maybe(rng, 40, &[0, 1, 1, 1, 2, 5]),
        auto_promotion_enabled: maybe(rng, 60, &[false, false, false, true]),
        auto_promotion_seconds: maybe(rng, 30, &[1, 20, 90]).unwrap_or(0),
        max_unavailable: allowance(rng),
        scale_down_delay_seconds: delay(rng),
        scale_down_delay_revision_limit: maybe(rng, 25, &[0, 1, 2]).map(|it| history.min(it)),
        abort_scale_down_delay_seconds: delay(rng),
        preview_metadata,
        active_metadata,
        anti_affinity: anti_affinity(rng),
        ..BlueGreenStrategy::default()
    };
    Strategy { blue_green: Some(blue_green.into()), canary: None }
}

fn canary(rng: &mut Rng, style: Style) -> CanaryStrategy {
    let [canary_metadata, stable_metadata] = role_metadata(rng);
    let thresholds = [("Percent", 50), ("Percent", 90), ("Pods", 1), ("Pods", 3)];
    let mut canary = CanaryStrategy {
        max_surge: allowance(rng),
        max_unavailable: allowance(rng),
        canary_metadata,
        stable_metadata,
        anti_affinity: anti_affinity(rng),
        replica_progress_threshold: maybe(rng, 12, &thresholds)
            .map(|(unit, value)| ProgressThreshold { r#type: unit.into(), value }),
        ..CanaryStrategy::default()
    };
    if canary.max_surge == Some(IntOrString::Int(0)) && canary.max_surge == canary.max_unavailable {
        canary.max_unavailable = None;
    }
    if style == Style::Hosts || (style != Style::PingPong && chance(rng, 30)) {
        (canary.stable_service, canary.canary_service) = (NAME.into(), "web-next".into());
    }
    if style == Style::PingPong || (style == Style::Basic && chance(rng, 5)) {
        canary.ping_pong =
            Some(PingPong { ping_service: "ping".into(), pong_service: "pong".into() });
    }
    if style != Style::Basic {
        routers::add(rng, &mut canary, style);
        canary.dynamic_stable_scale = chance(rng, 40);
        canary.scale_down_delay_seconds = delay(rng).filter(|_| !canary.dynamic_stable_scale);
        canary.scale_down_delay_revision_limit = maybe(rng, 20, &[0, 1, 2]);
        canary.abort_scale_down_delay_seconds = delay(rng);
        canary.min_pods_per_replica_set = maybe(rng, 20, &[0, 1, 2, 3]);
    }
    canary.steps = steps(rng, &canary);
    canary
}

/// A percentage in the units of a canary's weights.
pub fn weight(canary: &CanaryStrategy, percent: i32) -> i32 {
    (canary.max_weight() * percent.unsigned_abs()).div_ceil(100).cast_signed()
}

/// Ones that fit the rest of `canary`.
pub fn steps(rng: &mut Rng, canary: &CanaryStrategy) -> Vec<Step> {
    let (mut percent, mut steps, routed) = (0, Vec::new(), canary.traffic_routing.is_some());
    for _ in 0..rng.usize(..=MAX_STEPS) {
        if let Some(step) = chance(rng, 40).then(|| routers::route_step(rng, canary)).flatten() {
            steps.push(step);
            continue;
        }
        let mut step = Step::default();
        match rng.u8(..10) {
            0..4 => {
                percent = (percent + pick(rng, &[1, 5, 10, 20, 25, 33, 40, 50, 67])).min(100);
                step.set_weight = Some(weight(canary, percent));
            }
            4 => step.set_weight = Some(weight(canary, pick(rng, &[0, 10, 50, 90, 99, 100]))),
            6 if chance(rng, 25) => {
                let then =
                    pick(rng, &["Successful", "Successful", "Successful", "Failed", "Error"]);
                let config = Some(json!({"calls": rng.u8(..3), "then": then}));
                step.plugin =
                    Some(PluginStep { name: crate::model::MODEL_PLUGIN.into(), config }.into());
            }
            5 if routed => step.set_canary_scale = Some(canary_scale(rng, canary)),
            _ => {
                let durations =
                    [IntOrString::Int(0), IntOrString::Int(10), IntOrString::String("1m".into())];
                step.pause = Some(Pause { duration: maybe(rng, 55, &durations) });
                step.set_canary_scale =
                    (routed && chance(rng, 5)).then(|| canary_scale(rng, canary));
            }
        }
        steps.push(step);
    }
    steps
}

fn canary_scale(rng: &mut Rng, canary: &CanaryStrategy) -> CanaryScale {
    let none = CanaryScale::default();
    match rng.u8(..5) {
        0 | 1 => CanaryScale { replicas: Some(rng.i32(0..5)), ..none },
        2 | 3 => CanaryScale { weight: Some(weight(canary, pick(rng, &[0, 10, 45, 100]))), ..none },
        _ => CanaryScale { match_traffic_weight: true, ..none },
    }
}

fn allowance(rng: &mut Rng) -> Option<IntOrString> {
    let (count, share) = (IntOrString::Int, |text: &str| IntOrString::String(text.into()));
    maybe(
        rng,
        55,
        &[count(0), count(0), count(1), count(2), share("10%"), share("50%"), share("100%")],
    )
}

fn delay(rng: &mut Rng) -> Option<i32> {
    maybe(rng, 50, &[0, 1, 10, 60, 300])
}

fn role_metadata(rng: &mut Rng) -> [Option<PodMetadata>; 2] {
    let wanted = chance(rng, 10);
    ["new", "stable"].map(|role| {
        let entry = |key: &str| StrMap::from([(key.into(), role.into())]);
        (wanted && chance(rng, 80)).then(|| PodMetadata {
            labels: entry("role"),
            annotations: if rng.bool() { entry("example.com/role") } else { StrMap::new() },
        })
    })
}

fn anti_affinity(rng: &mut Rng) -> Option<AntiAffinity> {
    let required = maybe(rng, 8, &[false, true])?;
    Some(AntiAffinity {
        required_during_scheduling_ignored_during_execution: required
            .then_some(RequiredAntiAffinity {}),
        preferred_during_scheduling_ignored_during_execution: (!required)
            .then_some(PreferredAntiAffinity { weight: 50 }),
    })
}
