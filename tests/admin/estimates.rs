//! The estimates, against what the cloud is really spared.

use std::time::Duration;

use noopgate::report::View;
use tokio::time::{Instant, sleep};

use crate::desk::*;
use crate::pools::*;

/// Runs a loop for an hour. Gives its incident, and the calls that reached the cloud.
async fn run(mode: &str, body: &str, rest: Duration, latency: Duration) -> (View, u64) {
    let desk = Desk::with_policy(&format!("mode: {mode}")).await;
    desk.stop_upkeep();
    let (pools, began) = (Pools::answering_after(latency), Instant::now());
    while began.elapsed() < Duration::from_hours(1) {
        pools.pass(&desk, "controller", "web", body).await;
        sleep(rest).await;
    }
    let loops = desk.reporter.views().into_iter().filter(|it| it.kind.as_str().ends_with("loop"));
    let [incident] = Vec::from_iter(loops).try_into().unwrap();
    for (figure, value) in
        [("would_spare", incident.would_spare), ("spared_by_slowing", incident.spared_by_slowing)]
    {
        assert_eq!(desk.metric(&format!("noopgate_{figure}_total"), "").await, value,);
        assert_eq!(desk.reported("by=client", figure).await["controller"], value);
        assert_eq!(desk.reported("by=resource", figure).await[&pool_id("web")], value);
    }
    (incident, pools.calls())
}

#[tokio::test(start_paused = true)]
async fn both_modes_estimate_what_enforcing_spares_within_a_tenth() {
    let mut misses = Vec::new();
    for body in [PROVABLE, UNPROVABLE, REJECTED] {
        for (rest_ms, latency_ms) in
            [(2000, 0), (1000, 700), (12_000, 100), (25_000, 100), (60_000, 100)]
        {
            let (rest, latency) =
                (Duration::from_millis(rest_ms), Duration::from_millis(latency_ms));
            let (observed, unchecked) = run("observe", body, rest, latency).await;
            let (enforced, left) = run("enforce", body, rest, latency).await;
            assert_eq!((observed.spared, observed.delayed, enforced.would_spare), (0, 0, 0));

            let calls_per_day = 86_400_000 / (rest_ms + 2 * latency_ms);
            assert!(
                observed.calls_per_day.unwrap().abs_diff(calls_per_day) <= 1 + calls_per_day / 100
            );
            for pace in [observed.calls_per_day, enforced.calls_per_day] {
                assert!(
                    pace.unwrap().abs_diff(calls_per_day) <= calls_per_day / 10,
                    "{pace:?} {body} {rest:?}"
                );
            }

            let real = unchecked - left;
            let estimates = [observed.would_spare, enforced.spared + enforced.spared_by_slowing];
            println!("{body}, {rest:?} apart: {real} spared, and estimates of {estimates:?}");
            // The hour's end may cut off one pass.
            if estimates.iter().any(|estimate| estimate.abs_diff(real) > (real / 10).max(2)) {
                misses.push((body, rest, real, estimates));
            }
        }
    }
    assert_eq!(misses, []);
}

#[tokio::test(start_paused = true)]
async fn another_clients_reads_are_no_part_of_a_loops_estimate() {
    let (desk, pools) = (Desk::with_policy("mode: observe").await, Pools::new());
    for _ in 0..300 {
        pools.pass(&desk, "looper", "web", UNPROVABLE).await;
        pools.call(&desk, "bystander", "GET", "web", "").await;
        sleep(Duration::from_secs(2)).await;
    }
    // The last 150 passes would have been slowed, and about one in eleven of them sent.
    let would_spare = desk.reported("by=client", "would_spare").await["looper"];
    assert!((260..=290).contains(&would_spare), "{would_spare}");
}

#[tokio::test(start_paused = true)]
async fn a_call_over_a_limit_would_be_spared_once() {
    let limit =
        "limits: [{ match: { client: '*' }, rate: 1/m, burst: 1, max_wait: 0s, per: [client] }]";
    let desk = Desk::with_policy(&format!("mode: observe\n{limit}")).await;
    let pools = Pools::new();
    for n in 0..10 {
        pools.call(&desk, "reader", "GET", &format!("pool-{n}"), "").await;
    }
    for _ in 0..1800 {
        pools.pass(&desk, "looper", "web", PROVABLE).await;
        sleep(Duration::from_secs(1)).await;
    }
    let would_spare = desk.reported("by=client", "would_spare").await;
    assert_eq!(would_spare["reader"], 9);
    assert!((3000..=3600).contains(&would_spare["looper"]), "{would_spare:?}");
}
