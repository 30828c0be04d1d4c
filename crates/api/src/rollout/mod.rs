//! The Rollout resource. Its large optional parts are boxed, since a cache holds thousands without.

mod analysis;
mod phase;
mod routing;
mod spec;
mod status;
mod step;
mod step_hash;
mod strategy;

use std::sync::Arc;

pub use self::{analysis::*, routing::*, spec::*, status::*, step::*, strategy::*};
use crate::{Meta, record::record};

record! {
    /// A workload that is updated by a canary or blue-green strategy.
    pub struct Rollout {
        pub metadata: Meta = always,
        // Shared, so that a copy with another status is cheap.
        pub spec: Arc<RolloutSpec> = required,
        pub status: RolloutStatus = always,
    }
}
