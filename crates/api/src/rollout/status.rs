use serde::{Deserialize, Deserializer};
use serde_json::Value;
use smol_str::ToSmolStr;

use crate::{Str, Time, record::record};

record! {
    /// What the controller has seen and decided, and the requests that clients have made of it.
    pub struct RolloutStatus {
        /// The metadata.generation that this status describes, as text.
        pub observed_generation: Str = via "text_or_number",
        /// The generation of the workloadRef's object that this status describes, as text.
        pub workload_observed_generation: Str = via "text_or_number",
        /// Healthy, Progressing, Paused or Degraded.
        pub phase: Str,
        /// The reason for the phase.
        pub message: Str,
        /// The hash of the newest revision.
        pub current_pod_hash: Str,
        /// The hash of the stable revision.
        #[serde(rename = "stableRS")]
        pub stable_rs: Str,
        /// A hash of the steps. When it changes, the update starts again.
        pub current_step_hash: Str,
        /// The step in progress, from 0; the number of steps once all are done.
        pub current_step_index: Option<i32>,
        /// Goes into the pod hash, to get past a ReplicaSet name that is taken.
        pub collision_count: Option<i32>,
        /// Set to go back to the stable revision; clear to retry.
        pub abort: bool,
        pub aborted_at: Option<Time>,
        /// Set to skip the remaining steps, pauses and analysis.
        pub promote_full: bool,
        /// Why the controller is waiting. Clear to resume.
        pub pause_conditions: Vec<PauseCondition>,
        /// Set along with a pause condition, so that its removal reads as a resume.
        pub controller_pause: bool,
        /// The spec.restartAt that was last carried out.
        pub restarted_at: Option<Time>,
        /// Pods of all revisions.
        pub replicas: u32,
        /// Pods of the newest revision.
        pub updated_replicas: u32,
        pub ready_replicas: u32,
        pub available_replicas: u32,
        /// The pods that an autoscaler should count.
        #[serde(rename = "HPAReplicas")]
        pub hpa_replicas: u32,
        /// Selects the pods that an autoscaler should measure.
        pub selector: Str,
        pub conditions: Vec<Condition>,
        pub blue_green: BlueGreenStatus = always,
        pub canary: CanaryStatus = always,
        pub alb: Option<Box<AlbStatus>>,
        pub albs: Vec<AlbStatus>,
        /// The timing of the latest attempt at an update.
        pub duration: Option<DurationStatus>,
    }

    pub struct PauseCondition {
        pub reason: Str = expected,
        pub start_time: Time = expected,
    }

    pub struct Condition {
        pub r#type: Str = expected,
        pub status: Str = expected,
        pub reason: Str = expected,
        pub message: Str = expected,
        pub last_update_time: Time = expected,
        pub last_transition_time: Time = expected,
    }

    pub struct BlueGreenStatus {
        /// The hash that the active Service selects.
        pub active_selector: Str,
        /// The hash that the preview Service selects.
        pub preview_selector: Str,
        /// The preview has been approved and may grow to full size.
        pub scale_up_preview_check_point: bool,
        pub pre_promotion_analysis_run_status: Option<Box<RunSummary>>,
        pub post_promotion_analysis_run_status: Option<Box<RunSummary>>,
    }

    pub struct CanaryStatus {
        /// What was last written to the routers.
        pub weights: Option<Box<TrafficWeights>>,
        /// Which Service is stable: ping, or else pong.
        pub stable_ping_pong: Str,
        pub current_step_analysis_run_status: Option<Box<RunSummary>>,
        pub current_background_analysis_run_status: Option<Box<RunSummary>>,
        pub current_experiment: Str,
        pub step_plugin_statuses: Vec<StepPluginStatus>,
    }

    pub struct RunSummary {
        pub name: Str = expected,
        pub status: Str = expected,
        pub message: Str,
    }

    pub struct TrafficWeights {
        pub canary: WeightDestination = expected,
        pub stable: WeightDestination = expected,
        /// An Experiment's shares.
        pub additional: Vec<WeightDestination>,
        /// Whether the router has confirmed them. Absent if it cannot be asked.
        pub verified: Option<bool>,
    }

    pub struct WeightDestination {
        pub weight: i32 = expected,
        pub service_name: Str,
        pub pod_template_hash: Str,
    }

    pub struct StepPluginStatus {
        pub index: i32 = expected,
        pub name: Str = expected,
        /// Run, Terminate or Abort.
        pub operation: Str = expected,
        pub phase: Str,
        pub message: Str,
        pub started_at: Option<Time>,
        pub updated_at: Option<Time>,
        pub finished_at: Option<Time>,
        pub backoff: Str,
        pub executions: i32,
        pub disabled: bool,
        /// The plugin's own state.
        pub status: Option<Value>,
    }

    pub struct AlbStatus {
        pub ingress: Str,
        pub load_balancer: Option<AwsResource>,
        pub canary_target_group: Option<AwsResource>,
        pub stable_target_group: Option<AwsResource>,
    }

    pub struct AwsResource {
        pub name: Str = expected,
        pub arn: Str = expected,
        pub full_name: Str,
    }

    pub struct DurationStatus {
        pub rollout_started_at: Option<Time>,
        /// When the present wait for a person began.
        pub manual_pause_started_at: Option<Time>,
        pub total_manual_pause_duration_seconds: Option<i64>,
        pub finished_at: Option<Time>,
        /// Promoted, FastPromoted, Aborted, RolledBack or FastRolledBack.
        pub completion_status: Str,
    }
}

impl RolloutStatus {
    /// The Services of Experiments that have, or are about to have, a share of traffic.
    pub fn guests(&self) -> impl Iterator<Item = &WeightDestination> {
        self.canary.weights.iter().flat_map(|weights| &weights.additional)
    }

    pub fn condition(&self, r#type: &str) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.r#type == r#type)
    }
}

fn text_or_number<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Str, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a string or an integer")]
    enum Generation {
        Text(Str),
        Number(i64),
    }

    Ok(match Option::deserialize(deserializer)? {
        Some(Generation::Text(text)) => text,
        Some(Generation::Number(number)) => number.to_smolstr(),
        None => Str::default(),
    })
}
