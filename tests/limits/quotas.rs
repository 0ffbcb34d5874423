//! The clouds' own quotas: slowing down and recovering.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use noopgate::model::IncidentKind;
use serde_json::json;
use tokio::time::Instant;

use crate::support::{Cloud, answer, ok, request, wait};
use crate::world::{
    Caller, Quota, arm, gate, generous, list_machines, paced, read_disk, throttle_answer,
};

/// Resource Manager's reads, as published.
const RATE: f64 = 25.0;
const BURST: f64 = 250.0;

const QUIET: Caller = Caller { name: "quiet", per_second: 1.03, request: read_disk };

fn storm(per_second: f64) -> Caller {
    Caller { name: "storm", per_second, request: list_machines }
}

#[derive(Debug)]
struct Figures {
    quiet_failures: usize,
    cloud_throttles: usize,
    quota_used: f64,
}

/// One client at 50 times the quota and a quiet one; with no policy, without noopgate.
async fn contest(policy: Option<&str>, quota: Quota) -> Figures {
    let seconds = std::env::var("STORM_SECONDS").map_or(45, |text| text.parse().unwrap());
    let rate = quota.0.lock().per_second;
    let both = async {
        let Some(policy) = policy else {
            let direct = |_| std::future::ready(quota.take().is_some());
            let quiet = paced(QUIET.per_second, seconds, direct);
            return tokio::join!(paced(rate * 50.0, seconds, direct), quiet).1;
        };
        let (rig, cloud) = (gate(policy).await, quota.cloud(None));
        let storm = storm(rate * 50.0).run(&rig, &cloud, seconds);
        tokio::join!(storm, QUIET.run(&rig, &cloud, seconds)).1
    };
    let accepted_in_time = async {
        wait(seconds).await;
        quota.0.lock().accepted
    };
    let (quiet, accepted) = tokio::join!(both, accepted_in_time);
    let figures = Figures {
        quiet_failures: quiet.failed,
        cloud_throttles: quota.counts().1,
        quota_used: accepted as f64 / (quota.0.lock().burst + rate * seconds as f64),
    };
    println!("{policy:?}, {rate}/s, {seconds} s: {figures:?}");
    figures
}

async fn assert_tamed(policy: &str, rate: f64) -> Figures {
    let without = contest(None, Quota::new(rate, rate * 10.0)).await;
    let with = contest(Some(policy), Quota::new(rate, rate * 10.0)).await;
    assert!(without.quiet_failures > 30);
    assert!(with.cloud_throttles * 100 <= without.cloud_throttles);
    assert!(with.quota_used >= 0.9);
    with
}

#[tokio::test(start_paused = true)]
async fn by_default_a_storm_costs_a_quiet_client_nothing_and_the_cloud_few_throttles() {
    assert_eq!(assert_tamed("extends: default", RATE).await.quiet_failures, 0);
}

#[tokio::test(start_paused = true)]
async fn under_production_the_cloud_never_has_to_throttle() {
    let figures = assert_tamed("extends: production", RATE).await;
    assert_eq!((figures.quiet_failures, figures.cloud_throttles), (0, 0));
}

#[tokio::test(start_paused = true)]
async fn a_quota_that_is_lower_than_published_is_learnt() {
    // While it is being learnt, a throttle can hit anyone.
    assert!(assert_tamed("extends: default", 10.0).await.quiet_failures <= 3);
}

#[tokio::test(start_paused = true)]
async fn a_warning_that_the_quota_is_nearly_spent_forestalls_every_throttle() {
    let (rig, quota) = (gate("").await, Quota::new(RATE, BURST));
    let cloud = quota.cloud(Some("x-ms-ratelimit-remaining-subscription-reads"));
    storm(100.0).run(&rig, &cloud, 90).await;
    let (accepted, throttled) = quota.counts();
    assert_eq!(throttled, 0);
    assert!(accepted as f64 > 0.9 * (BURST + RATE * 90.0), "{accepted}");
}

#[tokio::test(start_paused = true)]
async fn an_unpublished_quota_is_learnt() {
    let (rig, quota) = (gate("").await, Quota::new(8.0, 20.0));
    let request = |number| {
        request(&format!("GET https://pubsub.googleapis.com/v1/projects/p/topics/t{number}"), "")
    };
    let (storm, cloud) = (Caller { name: "storm", per_second: 100.0, request }, quota.cloud(None));
    let quiet = Caller { name: "quiet", per_second: 1.03, request };
    tokio::join!(storm.run(&rig, &cloud, 90), quiet.run(&rig, &cloud, 90));
    let (accepted, throttled) = quota.counts();
    assert!(throttled < 80 && accepted > 8 * 90 * 9 / 10, "{accepted} and {throttled}");
}

#[tokio::test(start_paused = true)]
async fn a_quota_that_is_counted_by_the_minute_is_kept_and_used() {
    let (rig, began) = (gate("").await, Instant::now());
    let (mut by_minute, throttled) = ([0; 6], Arc::new(AtomicUsize::new(0)));
    let count = throttled.clone();
    let cloud = Cloud::new(move |_| {
        let calls = &mut by_minute[began.elapsed().as_secs() as usize / 60];
        *calls += 1;
        if *calls <= 1500 {
            return ok("{}");
        }
        count.fetch_add(1, Relaxed);
        let errors = [json!({"domain": "usageLimits", "reason": "rateLimitExceeded"})];
        answer(403, json!({"error": {"code": 403, "message": "Quota exceeded", "errors": errors}}))
    });
    let request = |number| {
        let networks = "https://compute.googleapis.com/compute/v1/projects/p/global/networks";
        request(&format!("GET {networks}/n{number}"), "")
    };
    let seen = Caller { name: "storm", per_second: 75.0, request }.run(&rig, &cloud, 295).await;
    let throttled = throttled.load(Relaxed);
    println!("by the minute: {} accepted of 7500, {throttled} throttled", seen.succeeded);
    let without_noopgate = 75 * 295 - 7500;
    assert!(seen.succeeded >= 7500 * 9 / 10 && throttled * 50 < without_noopgate);
}

#[tokio::test(start_paused = true)]
async fn a_raised_quota_is_not_enforced_and_is_found_again_after_a_throttle() {
    let (rig, quota) = (gate("").await, Quota::new(100.0, BURST));
    let cloud = quota.cloud(None);
    let seen = storm(90.0).run(&rig, &cloud, 20).await;
    assert_eq!((seen.failed, seen.slowest < Duration::from_millis(50)), (0, true));

    let heavy = Caller { name: "storm", per_second: 150.0, request: read_disk };
    let last_minute = async {
        wait(120).await;
        quota.counts();
    };
    tokio::join!(heavy.run(&rig, &cloud, 180), last_minute);
    let (accepted, throttled) = quota.counts();
    assert!(accepted > 100 * 60 * 8 / 10 && throttled < 60, "{accepted} and {throttled}");
}

#[tokio::test(start_paused = true)]
async fn the_slowing_ends_a_minute_after_the_last_throttle() {
    let rig = gate("").await;
    let mut spent = throttle_answer();
    spent.headers_mut().insert("x-ms-ratelimit-remaining-subscription-reads", 0.into());
    rig.exchange(list_machines(0), spent).await;
    assert!(storm(100.0).run(&rig, &generous(), 10).await.failed > 0);
    assert!(rig.gate.budgets.quota_use()[0].slowed);
    wait(46).await;
    assert_eq!(storm(500.0).run(&rig, &generous(), 2).await.slowest, Duration::ZERO);
}

#[tokio::test(start_paused = true)]
async fn a_resource_with_a_limit_of_its_own_slows_no_other() {
    let (rig, quota) = (gate("").await, Quota::new(0.1, 1.0));
    let (strict, others) = (quota.cloud(None), generous());
    let busy = Caller { name: "storm", per_second: 15.0, request: read_disk };
    let (_, seen) = tokio::join!(storm(20.0).run(&rig, &strict, 60), busy.run(&rig, &others, 60));
    assert_eq!(seen.failed, 0);
    assert!(quota.counts().1 < 150);
}

#[tokio::test(start_paused = true)]
async fn busy_resources_cost_the_rest_of_their_subscription_nothing() {
    let write = |number| arm("PUT", &format!("Microsoft.Network/networkInterfaces/n{number}"));
    let burst = Caller { name: "other", per_second: 150.0, request: write };
    // Several busy ones can be told from a spent quota only by what the cloud says is left.
    for (busy, left) in [(1, None), (1, Some(199)), (8, Some(150))] {
        for policy in ["extends: default", "extends: production"] {
            let (rig, mut refusal) = (gate(policy).await, throttle_answer());
            if let Some(left) = left {
                let name = "x-ms-ratelimit-remaining-subscription-writes";
                refusal.headers_mut().insert(name, u64::into(left));
            }
            for number in 0..busy {
                rig.exchange(write(1000 + number), refusal.clone()).await;
            }
            let seen = burst.run(&rig, &generous(), 1).await;
            assert_eq!((seen.failed, seen.slowest), (0, Duration::ZERO), "{busy} under {policy}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_client_that_ignores_retry_after_is_made_to_keep_it() {
    let rig = gate("").await;
    let mut refusal = throttle_answer();
    refusal.headers_mut().insert("retry-after", 30.into());
    let write = || arm("POST", "Microsoft.Compute/virtualMachines/vm/restart");
    for _ in 0..2 {
        assert_eq!(rig.exchange(write(), refusal.clone()).await.verdict(), "forwarded");
    }
    assert_eq!(rig.exchange(write(), ok("{}")).await.verdict(), "throttled");
    wait(26).await;
    assert_eq!(rig.exchange(write(), ok("{}")).await.verdict(), "forwarded");
}

#[tokio::test(start_paused = true)]
async fn quotas_can_be_left_to_the_cloud_or_stated_for_an_account() {
    let rig = gate("quotas: { enforce: never }").await;
    let refusing = Cloud::new(|_| throttle_answer());
    assert_eq!(storm(50.0).run(&rig, &refusing, 3).await.slowest, Duration::ZERO);
    assert_eq!(rig.findings(IncidentKind::Storm), []);

    let custom = "quotas: { enforce: always, custom: [{ match: { account: s }, rate: 200/s }] }";
    let seen = storm(150.0).run(&gate(custom).await, &generous(), 10).await;
    assert_eq!((seen.failed, seen.slowest), (0, Duration::ZERO));
}

#[tokio::test(start_paused = true)]
async fn quota_use_is_listed_and_exported() {
    let rig = gate("").await;
    storm(20.0).run(&rig, &generous(), 120).await;
    let listed = &rig.gate.budgets.quota_use()[0];
    assert_eq!((listed.quota.as_str(), listed.scope.as_str()), ("Resource Manager reads", "s"));
    assert!((listed.used - 0.8).abs() < 0.02, "{listed:?}");
    let series =
        r#"noopgate_quota_used_ratio{provider="azure",quota="Resource Manager reads"} 0.7"#;
    assert!(rig.gate.services.reporter.metrics().encode().contains(series));
}
