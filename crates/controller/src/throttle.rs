//! A limit on the rate of requests or wake-ups.

use std::{sync::Mutex, time::Duration};

use tokio::time::{Instant, sleep_until};

use crate::shared::lock;

#[derive(Clone, Copy, Debug)]
pub struct RateLimit {
    /// Between two, in the long run.
    pub interval: Duration,
    /// How many may go at once after a quiet spell.
    pub burst: u32,
}

pub struct Throttle {
    limit: RateLimit,
    /// When the requests so far would all have gone, without any burst.
    busy_until: Mutex<Instant>,
}

impl Throttle {
    pub fn new(limit: RateLimit) -> Self {
        Self { limit, busy_until: Mutex::new(Instant::now()) }
    }

    pub async fn turn(&self) {
        sleep_until(self.book(Instant::now())).await;
    }

    /// Takes a turn, for a caller that waits by itself.
    pub fn delay(&self) -> Duration {
        let now = Instant::now();
        self.book(now) - now
    }

    fn book(&self, now: Instant) -> Instant {
        let RateLimit { interval, burst } = self.limit;
        let mut busy_until = lock(&self.busy_until);
        *busy_until = now.max(*busy_until) + interval;
        now + (*busy_until - now).saturating_sub(interval.saturating_mul(burst.max(1)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_goes_at_once_and_the_rest_at_the_rate() {
        let throttle = Throttle::new(RateLimit { interval: Duration::from_millis(100), burst: 2 });
        let began = Instant::now();
        let turns = [0, 0, 0, 0, 1000, 1000, 1000].map(|millis| {
            (throttle.book(began + Duration::from_millis(millis)) - began).as_millis()
        });
        assert_eq!(turns, [0, 0, 100, 200, 1000, 1000, 1100]);
    }

    #[test]
    fn a_caller_that_waits_by_itself_takes_its_turn_too() {
        let hour = Duration::from_secs(3600);
        let throttle = Throttle::new(RateLimit { interval: hour, burst: 1 });
        assert_eq!(throttle.delay(), Duration::ZERO);
        assert!((hour / 2..=hour).contains(&throttle.delay()));
    }
}
