//! Clients that call at a fixed rate, and a cloud that enforces a quota.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::{Request, Response};
use parking_lot::Mutex;
use serde_json::json;
use tokio::task::JoinSet;
use tokio::time::{Instant, interval, sleep};
use tokio_util::sync::CancellationToken;

use crate::support::{Cloud, Rig, answer, ok, request};

/// Each way.
const LATENCY: Duration = Duration::from_millis(15);

/// A gate whose timers run.
pub async fn gate(policy: &str) -> Arc<Rig> {
    started(Rig::new(policy).await)
}

pub fn started(rig: Rig) -> Arc<Rig> {
    let (gate, reporting) = (rig.gate.clone(), rig.gate.clone());
    tokio::spawn(async move { gate.run(CancellationToken::new()).await });
    tokio::spawn(async move {
        reporting.services.reporter.run(|| reporting.policy(), CancellationToken::new()).await;
    });
    Arc::new(rig)
}

pub fn arm(method: &str, path: &str) -> Request<Bytes> {
    let group = "https://management.azure.com/subscriptions/s/resourceGroups/rg/providers";
    let body = if method == "GET" { "" } else { "{}" };
    request(&format!("{method} {group}/{path}?api-version=2024-07-01"), body)
}

pub fn read_disk(number: usize) -> Request<Bytes> {
    arm("GET", &format!("Microsoft.Compute/disks/d{number}"))
}

pub fn list_machines(_: usize) -> Request<Bytes> {
    arm("GET", "Microsoft.Compute/virtualMachines")
}

pub fn throttle_answer() -> Response<Bytes> {
    answer(429, json!({"error": {"code": "TooManyRequests", "message": "Slow down."}}))
}

pub fn generous() -> Cloud {
    Cloud::new(|_| ok("{}"))
}

/// A token bucket, as Azure and EC2 document theirs.
#[derive(Clone)]
pub struct Quota(pub Arc<Mutex<Bucket>>);

pub struct Bucket {
    pub per_second: f64,
    pub burst: f64,
    tokens: f64,
    filled: Instant,
    pub accepted: usize,
    pub throttled: usize,
}

impl Quota {
    pub fn new(per_second: f64, burst: f64) -> Self {
        let filled = Instant::now();
        let bucket = Bucket { per_second, burst, tokens: burst, filled, accepted: 0, throttled: 0 };
        Quota(Arc::new(bucket.into()))
    }

    /// The tokens that are left, or `None` for a throttle.
    pub fn take(&self) -> Option<f64> {
        let bucket = &mut *self.0.lock();
        let elapsed = std::mem::replace(&mut bucket.filled, Instant::now()).elapsed();
        bucket.tokens = bucket.burst.min(bucket.tokens + elapsed.as_secs_f64() * bucket.per_second);
        if bucket.tokens < 1.0 {
            bucket.throttled += 1;
            return None;
        }
        bucket.accepted += 1;
        bucket.tokens -= 1.0;
        Some(bucket.tokens)
    }

    /// `header` is where it reports the tokens that are left.
    pub fn cloud(&self, header: Option<&'static str>) -> Cloud {
        let quota = self.clone();
        Cloud::slow(move |_| {
            let quota = quota.clone();
            async move {
                sleep(LATENCY).await;
                let left = quota.take();
                let mut response = left.map_or_else(throttle_answer, |_| ok("{}"));
                if let Some(header) = header {
                    response.headers_mut().insert(header, (left.unwrap_or(0.0) as u64).into());
                }
                sleep(LATENCY).await;
                Ok(response)
            }
        })
    }

    /// Accepted and throttled calls since the last look.
    pub fn counts(&self) -> (usize, usize) {
        let bucket = &mut *self.0.lock();
        (std::mem::take(&mut bucket.accepted), std::mem::take(&mut bucket.throttled))
    }
}

/// What one client saw. It never retries.
#[derive(Debug, Default)]
pub struct Seen {
    pub succeeded: usize,
    pub failed: usize,
    pub slowest: Duration,
}

/// Starts calls at a fixed rate whatever becomes of them, and waits for the last.
pub async fn paced<F>(per_second: f64, seconds: u64, call: impl Fn(usize) -> F) -> Seen
where
    F: Future<Output = bool> + Send + 'static,
{
    let mut ticks = interval(Duration::from_secs_f64(1.0 / per_second));
    let mut calls = JoinSet::new();
    for number in 0..(per_second * seconds as f64) as usize {
        ticks.tick().await;
        let (began, call) = (Instant::now(), call(number));
        calls.spawn(async move { (call.await, began.elapsed()) });
    }
    let mut seen = Seen::default();
    for (succeeded, took) in calls.join_all().await {
        *if succeeded { &mut seen.succeeded } else { &mut seen.failed } += 1;
        seen.slowest = seen.slowest.max(took);
    }
    seen
}

#[derive(Clone, Copy)]
pub struct Caller {
    pub name: &'static str,
    pub per_second: f64,
    pub request: fn(usize) -> Request<Bytes>,
}

impl Caller {
    pub async fn run(self, rig: &Arc<Rig>, cloud: &Cloud, seconds: u64) -> Seen {
        let call = |number| {
            let (rig, cloud) = (rig.clone(), cloud.clone());
            async move { rig.send(self.name, (self.request)(number), &cloud).await.status == 200 }
        };
        paced(self.per_second, seconds, call).await
    }
}
