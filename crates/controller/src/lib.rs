//! The Kubernetes controller of evenkeel: watches, a work queue and requests around
//! [`evenkeel_engine`], which makes every decision. It needs no right beyond the stock role of
//! Argo Rollouts.

mod client;
mod decode;
mod dispatch;
mod echo;
mod endpoints;
mod error;
mod events;
mod jitter;
mod lease;
mod leftovers;
mod load;
mod metrics;
mod notifications;
mod piecemeal;
mod plugins;
mod primary;
mod probes;
mod queue;
mod reader;
mod record;
mod requests;
mod round;
mod server;
mod shared;
mod source;
mod survey;
mod terms;
#[cfg(test)]
mod tests;
mod throttle;
mod verify;
mod wakeups;
mod watch;
mod watches;

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

pub use client::{client, prompt_client};
pub use endpoints::Endpoints;
pub use error::Error;
use evenkeel_api::Kind;
pub use lease::{Election, Tenure};
pub use reader::{Reader, Unread};
pub use record::Record;
pub use server::{COMPONENT, subject_of};
pub use throttle::RateLimit;
pub use verify::Verification;
pub use wakeups::batch_wakeups;

/// What a controller looks after, and where its analysis finds what it needs.
#[derive(Clone, Default)]
pub struct Options {
    /// Only those labelled with this id; without one, only those with no such label.
    pub instance_id: Option<String>,
    /// Only those of this namespace; without one, those of all.
    pub namespace: Option<String>,
    /// Where the Lease, the ConfigMaps, and the Secrets of metric providers and notifications are.
    pub home_namespace: String,
    /// Where the programs of plugins are kept.
    pub plugin_dir: PathBuf,
    /// Where Jobs run, if not beside their AnalysisRun.
    pub job_namespace: Option<String>,
    pub job_cluster: Option<kube::Client>,
    /// For a router's kind, the API versions to try instead of [`Kind::api_versions`].
    pub api_versions: BTreeMap<Kind, Vec<String>>,
    /// With it, releases wait for AWS's load balancers.
    pub verification: Option<Verification>,
    /// The environment, as metric providers and notification services are to see it.
    pub env: BTreeMap<String, String>,
    /// Without one, it works at once, beside whatever else is running.
    pub election: Option<Election>,
    pub endpoints: Option<Endpoints>,
    pub rate_limit: Option<RateLimit>,
    /// Whether a namespace may have notifications of its own.
    pub self_service: bool,
    /// Whether it leaves Rollouts and Experiments alone.
    pub only_analysis: bool,
    /// How often a traffic plugin is told again what it has been told, since it cannot be watched.
    pub resync: Option<Duration>,
}

impl Options {
    /// The kinds without which nothing can be planned, that of the subjects first.
    fn core_kinds(&self) -> &'static [Kind] {
        match self.only_analysis {
            true => &[Kind::AnalysisRun],
            false => &[Kind::Rollout, Kind::ReplicaSet, Kind::Service],
        }
    }
}

/// Runs until `shutdown`, then finishes the writes in flight, sends the remaining events and
/// releases the Lease. Make the client with [`client`].
///
/// # Errors
///
/// If Rollouts, ReplicaSets or Services cannot be watched at the start, or the Lease is
/// forbidden. Later failures are retried.
pub async fn run(
    client: kube::Client,
    mut options: Options,
    shutdown: impl Future<Output = ()>,
) -> Result<(), Error> {
    options.instance_id.take_if(|id| id.is_empty());
    options.namespace.take_if(|namespace| namespace.is_empty());
    terms::run(client, options, shutdown).await
}
