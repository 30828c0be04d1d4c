use crate::{
    BackgroundAnalysis, IntOrString, RolloutAnalysis, Step, Str, StrMap, TrafficRouting,
    record::record,
};

record! {
    pub struct Strategy {
        /// Brings up the new revision beside the old one, then switches all traffic at once.
        pub blue_green: Option<Box<BlueGreenStrategy>>,
        /// Moves pods and traffic to the new revision in steps.
        pub canary: Option<CanaryStrategy>,
    }

    pub struct BlueGreenStrategy {
        /// The Service that is switched to the new revision at promotion.
        pub active_service: Str = required,
        /// A Service that selects the new revision from the start.
        pub preview_service: Str,
        /// The new revision's size until it is approved. Default: replicas.
        pub preview_replica_count: Option<i32>,
        /// If false, the switch waits for a promote. Default: true.
        pub auto_promotion_enabled: Option<bool>,
        /// How long to pause before an automatic switch.
        pub auto_promotion_seconds: i32,
        /// How many pods a restart may take down at once. Default: 25%.
        pub max_unavailable: Option<IntOrString>,
        /// How long the previous revision keeps its pods after the switch. Default: 30.
        pub scale_down_delay_seconds: Option<i32>,
        /// How many old revisions may be waiting out that delay at once. Default: no limit.
        pub scale_down_delay_revision_limit: Option<i32>,
        /// How long an aborted revision keeps its pods; 0 is for ever. Default: 30.
        pub abort_scale_down_delay_seconds: Option<i32>,
        /// Must succeed before the switch.
        pub pre_promotion_analysis: Option<Box<RolloutAnalysis>>,
        /// Must succeed after the switch for the revision to become stable.
        pub post_promotion_analysis: Option<Box<RolloutAnalysis>>,
        /// Put on the new revision's pods while they are the preview.
        pub preview_metadata: Option<PodMetadata>,
        /// Put on pods while they are active.
        pub active_metadata: Option<PodMetadata>,
        pub anti_affinity: Option<AntiAffinity>,
    }

    pub struct CanaryStrategy {
        /// Taken in order on each update. With none, the update goes straight to full size.
        pub steps: Vec<Step>,
        /// A Service that selects only the new revision.
        pub canary_service: Str,
        /// A Service that selects only the stable revision.
        pub stable_service: Str,
        /// How many pods may run beyond replicas, without trafficRouting. Default: 25%.
        pub max_surge: Option<IntOrString>,
        /// How many of replicas may be unavailable. Default: 25%.
        pub max_unavailable: Option<IntOrString>,
        /// Splits traffic with a mesh or an ingress, instead of by the number of pods.
        pub traffic_routing: Option<Box<TrafficRouting>>,
        /// Runs alongside the steps, and aborts the update if it fails.
        pub analysis: Option<Box<BackgroundAnalysis>>,
        /// Put on pods while they are the canary.
        pub canary_metadata: Option<PodMetadata>,
        /// Put on pods while they are stable.
        pub stable_metadata: Option<PodMetadata>,
        pub anti_affinity: Option<AntiAffinity>,
        /// With trafficRouting: how long the previous revision keeps its pods. Default: 30.
        pub scale_down_delay_seconds: Option<i32>,
        /// How many old revisions may be waiting out that delay at once. Default: no limit.
        pub scale_down_delay_revision_limit: Option<i32>,
        /// With trafficRouting: how long an aborted revision keeps its pods; 0 is for ever.
        /// Default: 30.
        pub abort_scale_down_delay_seconds: Option<i32>,
        /// With trafficRouting: shrinks the stable revision as traffic leaves it.
        pub dynamic_stable_scale: bool,
        /// With trafficRouting: the fewest pods for a revision that has any.
        pub min_pods_per_replica_set: Option<i32>,
        /// Lets an update go on before all of the new pods are available.
        pub replica_progress_threshold: Option<ProgressThreshold>,
        /// Two Services that take turns at being stable, so no selector changes under traffic.
        pub ping_pong: Option<PingPong>,
    }

    pub struct PodMetadata {
        pub labels: StrMap,
        pub annotations: StrMap,
    }

    /// Keeps new pods off the nodes of stable ones. Set exactly one field.
    pub struct AntiAffinity {
        pub preferred_during_scheduling_ignored_during_execution: Option<PreferredAntiAffinity>,
        pub required_during_scheduling_ignored_during_execution: Option<RequiredAntiAffinity>,
    }

    pub struct PreferredAntiAffinity {
        /// From 1 to 100.
        pub weight: i32 = required,
    }

    pub struct RequiredAntiAffinity {}

    pub struct PingPong {
        pub ping_service: Str = required,
        pub pong_service: Str = required,
    }

    pub struct ProgressThreshold {
        /// Percent or Pods.
        pub r#type: Str = required,
        /// The share or the number of new pods that must be available.
        pub value: i32 = required,
    }
}

impl CanaryStrategy {
    /// The weight that stands for all traffic. Never 0, so it is safe to divide by.
    pub fn max_weight(&self) -> u32 {
        // Only these routers take another.
        let routing = self.traffic_routing.as_deref();
        let routing = routing.filter(|it| it.nginx.is_some() || !it.plugins.is_empty());
        let set = routing.and_then(|routing| routing.max_traffic_weight);
        set.filter(|&weight| weight > 0).map_or(100, i32::unsigned_abs)
    }
}

impl AntiAffinity {
    /// `None` if the rule is required rather than preferred.
    pub fn preferred_weight(&self) -> Option<i32> {
        self.preferred_during_scheduling_ignored_during_execution.as_ref().map(|rule| rule.weight)
    }
}
