//! Loops from public bug reports, each as whole reconcile passes under the default policy.
//!
//! The calls are rebuilt from the reports and the controllers' source, with made-up names. The
//! field at fault is model-labelled.

mod amazon;
mod others;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use noopgate::model::IncidentKind;
use tokio::time::{Instant, sleep_until};

use crate::support::{Cloud, Pair, Rig, with_header};

const HOSTS: &str = "hosts: { intercept: ['*.amazonaws.com', '*.acme.test'] }";
/// The default policy slows a loop once it has run for five minutes.
const WARM_UP: Duration = Duration::from_secs(330);
const MEASURED: Duration = Duration::from_secs(600);

/// What the incident has to say.
enum Expected {
    Named(&'static str),
    /// The cause is unknown, and this field is among the first five suspects.
    Suspected(&'static str),
    /// No field is at fault.
    NoField,
}

#[derive(Clone, Copy)]
struct Pass {
    number: usize,
    /// The user has edited the manifest.
    is_changed: bool,
}

impl Pass {
    fn pick<T>(self, usual: T, changed: T) -> T {
        if self.is_changed { changed } else { usual }
    }
}

struct Controller {
    rig: Rig,
    agent: &'static str,
    cloud_calls: Arc<AtomicU64>,
}

impl Controller {
    /// Gives the calls that reached the cloud.
    async fn run(&self, calls: Vec<Pair>) -> u64 {
        let before = self.cloud_calls.load(Ordering::Relaxed);
        for (request, answer) in calls {
            let (counter, status) = (self.cloud_calls.clone(), answer.status());
            let cloud = Cloud::new(move |_| {
                counter.fetch_add(1, Ordering::Relaxed);
                answer.clone()
            });
            let request = with_header(request, "user-agent", self.agent);
            let reply = self.rig.send("controller", request, &cloud).await;
            assert!(["forwarded", "suppressed"].contains(&reply.verdict()), "{reply:?}");
            assert_eq!(reply.status, status);
        }
        self.cloud_calls.load(Ordering::Relaxed) - before
    }
}

/// Runs a pass a second. The loop has to lose 90% of all its calls and be diagnosed as expected,
/// and a pass with a real change must reach the cloud whole and without delay.
async fn check(
    agent: &'static str,
    kind: IncidentKind,
    expected: Expected,
    calls: impl Fn(Pass) -> Vec<Pair>,
) {
    let controller = Controller { rig: Rig::new(HOSTS).await, agent, cloud_calls: Arc::default() };
    let began = Instant::now();
    let (mut pass, mut measured) = (Pass { number: 0, is_changed: false }, 0);
    while began.elapsed() < WARM_UP + MEASURED {
        let start = Instant::now();
        let reached = controller.run(calls(pass)).await;
        measured += if start >= began + WARM_UP { reached } else { 0 };
        pass.number += 1;
        sleep_until(start + Duration::from_secs(1)).await;
    }
    let unhindered = calls(pass).len() as u64 * MEASURED.as_secs();
    assert!(measured * 10 <= unhindered, "{measured} of {unhindered} calls reached the cloud");

    let findings = controller.rig.findings(kind);
    let is_right = |field: &str| match expected {
        Expected::Named(right) | Expected::Suspected(right) => field.starts_with(right),
        Expected::NoField => false,
    };
    let is_diagnosed = findings.iter().any(|finding| match expected {
        Expected::Named(_) => finding.cause.field.as_deref().is_some_and(is_right),
        Expected::Suspected(_) => {
            finding.cause.suspects.iter().take(5).any(|it| is_right(&it.field))
        }
        Expected::NoField => true,
    });
    assert!(is_diagnosed, "{findings:#?}");
    for incident in controller.rig.gate.services.reporter.incidents() {
        let cause = &incident.finding.cause;
        assert!(cause.field.as_deref().is_none_or(is_right), "{cause:#?}");
    }

    let (changed, start) = (calls(Pass { is_changed: true, ..pass }), Instant::now());
    let count = changed.len() as u64;
    assert_eq!(controller.run(changed).await, count);
    assert_eq!(start.elapsed(), Duration::ZERO);
}
