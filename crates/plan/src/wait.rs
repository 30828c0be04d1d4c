use std::fmt;

use evenkeel_api::{Invalid, Key, Str, Time};

use crate::Failure;

/// A reason why a Rollout is not yet done. A `revision` is a pod template hash.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Wait {
    /// The spec has to be corrected, or a missing object created.
    InvalidSpec(Invalid),
    /// `spec.paused` is set.
    Unpause,
    /// A pause that only a promote ends.
    Promotion,
    /// A pause that ends by itself.
    Pause {
        until: Time,
    },
    /// The update was aborted, and stays so until a retry, a full promotion or a new template.
    Retry,
    /// Pods have been asked for and are not yet available.
    Pods {
        revision: Str,
        available: u32,
        wanted: u32,
    },
    /// `maxSurge`, `maxUnavailable` or its traffic keeps a revision from the size it should have.
    Resize {
        revision: Str,
        size: u32,
        wanted: u32,
    },
    /// Kubernetes has yet to carry out a ReplicaSet's last change, or to count its pods.
    ReplicaSet {
        revision: Str,
    },
    /// A Service or subset does not yet select the revision it should.
    Selector {
        name: Str,
        wanted: Str,
    },
    /// A route does not yet give the canary the weight it should.
    Weight {
        route: Str,
        current: u32,
        wanted: u32,
    },
    /// A revision without traffic keeps its pods for a while.
    ScaleDownDelay {
        revision: Str,
        until: Time,
    },
    /// `restartAt` lies in the future.
    RestartTime {
        at: Time,
    },
    /// Pods from before `restartAt` are left, and evicting more would cost too much capacity.
    Restart {
        remaining: u32,
    },
    /// The stable ReplicaSet was deleted in mid-update.
    StableMissing {
        revision: Str,
    },
    FailedWrite(Failure),
    /// An AnalysisRun has yet to end.
    Analysis {
        run: Str,
    },
    /// An Experiment has yet to end.
    Experiment {
        name: Str,
    },
    /// An AnalysisRun or Experiment was inconclusive. A promote runs it afresh.
    Inconclusive {
        name: Str,
    },
    /// An AnalysisRun or Experiment cannot be made, as when a field that it needs has no value.
    Trial(Invalid),
    /// An Experiment's Service does not yet have the weight it should.
    ExperimentWeight {
        service: Str,
        current: u32,
        wanted: u32,
    },
    /// A router's object has header or mirror routes to change, or traffic that the spec does not
    /// account for.
    Route {
        route: Str,
    },
    /// A gateway or load balancer has yet to show that it has taken a change.
    Confirmation {
        route: Str,
        why: String,
    },
    /// A step's plugin has yet to succeed, or to be told that the attempt is over.
    Plugin {
        name: Str,
        why: String,
        /// When it is next called, if that is still to come.
        due: Option<Time>,
    },
    /// Pods whose traffic has left are kept for proxies that lag.
    Drain {
        revision: Str,
        until: Time,
    },
    /// A restart evicts no pod until one more is available.
    Spare {
        revision: Str,
    },
    /// The update gets no more traffic until a release window opens.
    Window {
        opens: Time,
    },
    /// A revision's copy of a ConfigMap or Secret is missing, or has other contents.
    Copy {
        revision: Str,
        copy: Key,
        /// Whether its source has changed, so that it cannot be made again.
        is_lost: bool,
    },
}

impl Wait {
    /// Every value of [`Self::reason`].
    pub const REASONS: [&'static str; 27] = [
        "InvalidSpec",
        "Unpause",
        "Promotion",
        "Pause",
        "Retry",
        "Pods",
        "Resize",
        "ReplicaSet",
        "Selector",
        "Weight",
        "ScaleDownDelay",
        "RestartTime",
        "Restart",
        "StableMissing",
        "FailedWrite",
        "Analysis",
        "Experiment",
        "Inconclusive",
        "Trial",
        "ExperimentWeight",
        "Route",
        "Confirmation",
        "Plugin",
        "Drain",
        "Spare",
        "Window",
        "Copy",
    ];

    /// Its kind in one word, for programs.
    pub fn reason(&self) -> &'static str {
        match self {
            Self::InvalidSpec(_) => "InvalidSpec",
            Self::Unpause => "Unpause",
            Self::Promotion => "Promotion",
            Self::Pause { .. } => "Pause",
            Self::Retry => "Retry",
            Self::Pods { .. } => "Pods",
            Self::Resize { .. } => "Resize",
            Self::ReplicaSet { .. } => "ReplicaSet",
            Self::Selector { .. } => "Selector",
            Self::Weight { .. } => "Weight",
            Self::ScaleDownDelay { .. } => "ScaleDownDelay",
            Self::RestartTime { .. } => "RestartTime",
            Self::Restart { .. } => "Restart",
            Self::StableMissing { .. } => "StableMissing",
            Self::FailedWrite(_) => "FailedWrite",
            Self::Analysis { .. } => "Analysis",
            Self::Experiment { .. } => "Experiment",
            Self::Inconclusive { .. } => "Inconclusive",
            Self::Trial(_) => "Trial",
            Self::ExperimentWeight { .. } => "ExperimentWeight",
            Self::Route { .. } => "Route",
            Self::Confirmation { .. } => "Confirmation",
            Self::Plugin { .. } => "Plugin",
            Self::Drain { .. } => "Drain",
            Self::Spare { .. } => "Spare",
            Self::Window { .. } => "Window",
            Self::Copy { .. } => "Copy",
        }
    }

    /// Whether pods, traffic or a plugin are not where they should be, which the progress deadline limits.
    pub(crate) fn is_work(&self) -> bool {
        use Wait::*;
        matches!(
            self,
            Pods { .. }
                | Resize { .. }
                | Selector { .. }
                | Weight { .. }
                | ExperimentWeight { .. }
                | Route { .. }
                | Confirmation { .. }
                | Plugin { .. }
                | Spare { .. }
        )
    }

    pub(crate) fn is_for_restart(&self) -> bool {
        matches!(self, Self::RestartTime { .. } | Self::Restart { .. } | Self::Spare { .. })
    }
}

impl fmt::Display for Wait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::InvalidSpec(invalid) => write!(f, "the spec is invalid: {invalid}"),
            Self::Unpause => f.write_str("paused by hand until a promote"),
            Self::Promotion => f.write_str("paused until a promote"),
            Self::Pause { until } => write!(f, "paused until {until}"),
            Self::Retry => f.write_str("aborted until a retry or a new template"),
            Self::Pods { revision, available, wanted } => {
                write!(f, "revision {revision} has {available} of {wanted} pods available")
            }
            Self::Resize { revision, size, wanted } => {
                write!(f, "revision {revision} has yet to go from {size} to {wanted} pods")
            }
            Self::ReplicaSet { revision } => {
                write!(f, "Kubernetes has yet to carry out the last change to revision {revision}")
            }
            Self::Selector { name, wanted } => {
                write!(f, "{name:?} has yet to select revision {wanted}")
            }
            Self::Weight { route, current, wanted } if current == wanted => {
                write!(
                    f,
                    "the weights in {route:?} have yet to add up, with the canary's at {wanted}"
                )
            }
            Self::Weight { route, current, wanted } => {
                write!(
                    f,
                    "the canary's weight in {route:?} has yet to go from {current} to {wanted}"
                )
            }
            Self::ScaleDownDelay { revision, until } => {
                write!(f, "revision {revision} keeps its pods until {until}")
            }
            Self::RestartTime { at } => write!(f, "a restart is due at {at}"),
            Self::Restart { remaining } => write!(f, "pods left to restart: {remaining}"),
            Self::StableMissing { revision } => write!(
                f,
                "the ReplicaSet of stable revision {revision} was deleted: apply its template \
                 again, or promote fully"
            ),
            Self::FailedWrite(Failure { object, cause }) => {
                write!(f, "a write to {object} failed: {cause}")
            }
            Self::Analysis { run } => write!(f, "AnalysisRun {run:?} has yet to end"),
            Self::Experiment { name } => write!(f, "Experiment {name:?} has yet to end"),
            Self::Inconclusive { name } => {
                write!(f, "{name:?} was inconclusive: paused until a promote or an abort")
            }
            Self::Trial(invalid) => write!(f, "cannot start {}: {}", invalid.path, invalid.detail),
            Self::ExperimentWeight { service, current, wanted } if current == wanted => {
                write!(f, "the weight of {service:?} has yet to be {wanted} in every route")
            }
            Self::ExperimentWeight { service, current, wanted } => {
                write!(f, "the weight of {service:?} has yet to go from {current} to {wanted}")
            }
            Self::Route { route } => {
                write!(f, "the routes in {route:?} have yet to be as the spec asks")
            }
            Self::Confirmation { route, why } => write!(f, "{route:?} is not confirmed: {why}"),
            Self::Plugin { name, why, .. } => write!(f, "step plugin {name:?} {why}"),
            Self::Drain { revision, until } => {
                write!(f, "revision {revision} is draining until {until}")
            }
            Self::Spare { revision } => {
                write!(f, "revision {revision} has yet to get the spare pod for its restart")
            }
            Self::Window { opens } => write!(f, "the release window is closed until {opens}"),
            Self::Copy { revision, copy, is_lost: true } => write!(
                f,
                "{copy} of revision {revision} is gone and its source has changed: its pods \
                 cannot restart"
            ),
            Self::Copy { revision, copy, .. } => {
                write!(f, "{copy} of revision {revision} is not yet a copy of its source")
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_weight_that_is_right_is_not_said_to_be_on_its_way() {
        let said = |current| {
            [
                Wait::Weight { route: "web".into(), current, wanted: 20 },
                Wait::ExperimentWeight { service: "web".into(), current, wanted: 20 },
            ]
            .map(|wait| wait.to_string())
        };
        assert!(said(0).iter().all(|it| it.ends_with("from 0 to 20")));
        assert!(said(20).iter().all(|it| it.contains("20") && !it.contains("from")));
    }
}
