//! A limit on how often the controller's thread wakes.
//!
//! Under load it would wake for each reply and watch event, and find the processor's caches cold
//! every time. Taking several at once saves a sixth of its CPU.

use std::{thread, time::Duration};

use crate::{RateLimit, throttle::Throttle};

/// One Rollout's step takes a few dozen, so a controller that is not busy never waits.
const LIMIT: RateLimit = RateLimit { interval: Duration::from_millis(10), burst: 100 };

/// For the runtime to call whenever it has run out of work.
pub fn batch_wakeups() -> impl Fn() + Send + Sync {
    let throttle = Throttle::new(LIMIT);
    move || thread::sleep(throttle.delay())
}
