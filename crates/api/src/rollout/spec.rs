use crate::{Kind, LabelSelector, PodTemplate, Str, Strategy, Time, record::record};

record! {
    /// The pods to run, and how to move from one revision of them to the next.
    pub struct RolloutSpec {
        /// How many pods to run. Default: 1.
        pub replicas: Option<i32>,
        /// Selects the pods; must match the template's labels. Optional with workloadRef.
        #[schemars(extend("x-kubernetes-validations" = [
            {"rule": "self == oldSelf", "message": ".spec.selector is immutable"}
        ]))]
        pub selector: Option<LabelSelector>,
        /// The pods to run. Changing it starts an update.
        pub template: PodTemplate = via "PodTemplate::unread",
        /// Takes the pod template from another object instead.
        pub workload_ref: Option<Box<WorkloadRef>>,
        /// How long a pod must stay ready to count as available. Default: 0.
        pub min_ready_seconds: i32,
        /// How many old ReplicaSets to keep. Default: 10.
        pub revision_history_limit: Option<i32>,
        /// Lets a return to a recent revision skip steps, pauses and analysis.
        pub rollback_window: Option<RollbackWindow>,
        /// Holds an update where it is.
        pub paused: bool,
        /// How long an update may go without progress before it is Degraded. Default: 600.
        pub progress_deadline_seconds: Option<i32>,
        /// Aborts an update that passes its progress deadline.
        pub progress_deadline_abort: bool,
        /// Once this time has come, pods created before it are replaced.
        pub restart_at: Option<Time>,
        /// How many finished AnalysisRuns and Experiments to keep.
        pub analysis: Option<RunHistory>,
        /// Exactly one of blueGreen and canary.
        pub strategy: Strategy,
    }

    pub struct WorkloadRef {
        /// apps/v1, or v1 for a PodTemplate.
        pub api_version: Str,
        /// Deployment, ReplicaSet or PodTemplate.
        pub kind: Str,
        pub name: Str,
        /// When to scale a Deployment down: never (the default), onsuccess or progressively.
        pub scale_down: Str,
    }

    pub struct RollbackWindow {
        /// How many revisions before the stable one count as recent.
        pub revisions: i32,
    }

    pub struct RunHistory {
        /// Default: 5.
        pub successful_run_history_limit: Option<i32>,
        /// Counts Failed, Error and Inconclusive ones. Default: 5.
        pub unsuccessful_run_history_limit: Option<i32>,
    }
}

impl WorkloadRef {
    /// `None` if it names a kind that holds no pod template that we can read.
    pub fn kind(&self) -> Option<Kind> {
        let group = self.api_version.split_once('/').map_or("", |(group, _)| group);
        match (group, self.kind.as_str()) {
            ("apps", "Deployment") => Some(Kind::Deployment),
            ("apps", "ReplicaSet") => Some(Kind::ReplicaSet),
            ("", "PodTemplate") => Some(Kind::PodTemplate),
            _ => None,
        }
    }
}
