//! Holds answers back, for no longer than their clients can wait.

use std::time::{Duration, SystemTime};

use http::request::Parts;
use prometheus_client::metrics::counter::Counter;
use smol_str::SmolStr;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::model::BoundedCache;
use crate::report::Metrics;

const CLIENT_BYTES: u64 = 1 << 20;
/// A client also hangs up when it is restarted, so that must not shorten its waits for good.
const HANG_UP_COUNTS_FOR: Duration = Duration::from_hours(24);

pub(super) struct Delays {
    /// The longest wait of each client that has hung up during one, and until when that applies.
    limits: BoundedCache<SmolStr, (Duration, Instant)>,
    released: CancellationToken,
    delayed_answers: Counter,
    hang_ups: Counter,
}

/// A planned wait. It begins when the call is forwarded, so the cloud's own time is part of it.
#[derive(Clone, Copy)]
pub(super) struct Delay {
    until: Instant,
    began: Instant,
    /// The longest that this client could have been made to wait.
    limit: Duration,
}

impl Delay {
    pub fn left(&self) -> Duration {
        self.until.saturating_duration_since(Instant::now())
    }
}

impl Delays {
    pub fn new(metrics: &Metrics) -> Self {
        let (delayed_answers, hang_ups) = (Counter::default(), Counter::default());
        let help = "Answers that were held back to slow a loop";
        metrics.register("delayed_answers", help, delayed_answers.clone());
        let help = "Clients that hung up while their answer was held back";
        metrics.register("delay_hang_ups", help, hang_ups.clone());
        let (limits, released) = (BoundedCache::new(CLIENT_BYTES), CancellationToken::new());
        Self { limits, released, delayed_answers, hang_ups }
    }

    /// Shortens the `wanted` wait to what the client can bear.
    pub fn plan(&self, client: &SmolStr, head: &Parts, wanted: Duration, most: Duration) -> Delay {
        let began = Instant::now();
        let learnt = self.limits.get(client).filter(|(_, until)| began < *until);
        let limit = learnt.map_or(most, |(limit, _)| limit.min(most));
        let limit = stated_deadline(head).map_or(limit, |deadline| limit.min(deadline / 2));
        let wait = if self.released.is_cancelled() { Duration::ZERO } else { wanted.min(limit) };
        Delay { until: began + wait, began, limit }
    }

    /// Dropping the future counts as the client hanging up.
    pub async fn wait(&self, client: &SmolStr, delay: Delay) {
        self.delayed_answers.inc();
        let mut waiting = Waiting { delays: self, client, delay: Some(&delay) };
        self.released.run_until_cancelled(tokio::time::sleep_until(delay.until)).await;
        waiting.delay = None;
    }

    pub fn release_all(&self) {
        self.released.cancel();
    }
}

struct Waiting<'a> {
    delays: &'a Delays,
    client: &'a SmolStr,
    /// `None` once the wait is over.
    delay: Option<&'a Delay>,
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        let Some(Delay { began, limit, .. }) = self.delay else { return };
        self.delays.hang_ups.inc();
        // A restart cuts a wait at any moment, however early, so one hang-up has a bounded effect.
        let shorter = (began.elapsed() / 2).max(*limit / 8);
        let (limits, now) = (&self.delays.limits, Instant::now());
        let learnt = limits.get(self.client).filter(|(_, until)| now < *until);
        let limit = learnt.map_or(shorter, |(limit, _)| limit.min(shorter));
        limits.insert(self.client.clone(), (limit, now + HANG_UP_COUNTS_FOR), self.client.len());
    }
}

/// How long the request says that its client will wait.
fn stated_deadline(head: &Parts) -> Option<Duration> {
    let seconds = |text: &str| Duration::try_from_secs_f64(text.trim().parse().ok()?).ok();
    let stated = head.headers.iter().filter_map(|(name, value)| {
        let text = value.to_str().ok()?;
        match name.as_str() {
            "grpc-timeout" => grpc_timeout(text),
            "amz-sdk-request" => aws_ttl(text),
            name if name.ends_with("timeout-ms") => Some(seconds(text)? / 1000),
            // Such as Google's `x-server-timeout`, and `x-stainless-timeout` of generated SDKs.
            name if name.ends_with("timeout") => seconds(text),
            _ => None,
        }
    });
    stated.min()
}

fn grpc_timeout(text: &str) -> Option<Duration> {
    let (amount, unit) = text.split_at_checked(text.len().checked_sub(1)?)?;
    let unit = match unit {
        "H" => Duration::from_hours(1),
        "M" => Duration::from_mins(1),
        "S" => Duration::from_secs(1),
        "m" => Duration::from_millis(1),
        "u" => Duration::from_micros(1),
        "n" => Duration::from_nanos(1),
        _ => return None,
    };
    unit.checked_mul(amount.parse().ok()?)
}

/// AWS's SDKs state when they will give up: `ttl=20270102T120000Z; attempt=1`.
fn aws_ttl(text: &str) -> Option<Duration> {
    let ttl = text.split(';').find_map(|part| part.trim().strip_prefix("ttl="))?;
    let second = ttl.parse::<jiff::Timestamp>().ok()?.as_second().try_into().ok()?;
    let ttl = SystemTime::UNIX_EPOCH + Duration::from_secs(second);
    Some(ttl.duration_since(SystemTime::now()).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn deadline(name: &str, value: &str) -> Option<u128> {
        let (head, ()) =
            http::Request::builder().header(name, value).body(()).unwrap().into_parts();
        stated_deadline(&head).map(|deadline| deadline.as_millis())
    }

    #[test]
    fn each_way_to_state_a_deadline_is_read() {
        assert_eq!(deadline("grpc-timeout", "19999873u"), Some(19_999));
        assert_eq!(deadline("x-server-timeout", "7.5"), Some(7500));
        assert_eq!(deadline("x-envoy-expected-rq-timeout-ms", "1500"), Some(1500));
        assert_eq!(deadline("amz-sdk-request", "ttl=20200102T120000Z; attempt=2; max=3"), Some(0));
        for (name, value) in
            [("amz-sdk-request", "attempt=1"), ("grpc-timeout", ""), ("x-server-timeout", "-1")]
        {
            assert_eq!(deadline(name, value), None, "{value}");
        }
    }
}
