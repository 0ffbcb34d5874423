//! A user's budgets, and the queue.

use std::time::Duration;

use futures_util::future::join_all;
use noopgate::model::IncidentKind;
use noopgate::policy::Policy;
use tokio::time::timeout;

use crate::support::{ok, request, verdicts, wait};
use crate::world::{Caller, arm, gate, generous, list_machines, read_disk};

const ONE_A_MINUTE: &str = "limits: [{ rate: 1/m, max_wait: 0s }]";
const STORM: Caller = Caller { name: "storm", per_second: 200.0, request: read_disk };

#[tokio::test(start_paused = true)]
async fn a_call_waits_up_to_max_wait_and_a_refused_list_is_an_error() {
    let rig = gate("limits: [{ rate: 1/s, burst: 2, max_wait: 2500ms }]").await;
    let list = || rig.exchange(list_machines(0), ok(r#"{"value": [{"name": "vm"}]}"#));
    let replies = join_all((0..5).map(|_| list())).await;
    assert_eq!(verdicts(&replies), [["forwarded"; 4].as_slice(), &["throttled"]].concat());

    let refused = &replies[4];
    assert_eq!(refused.status, 429);
    assert_eq!(refused.headers["retry-after"], "1");
    assert!(refused.json().get("value").is_none());
    let incident = rig.finding(IncidentKind::Storm);
    assert_eq!(refused.headers["x-noopgate-incident"], incident.id.0.as_str());
    assert!(incident.cause.summary.contains("the budget limits[0] (1/s)"), "{incident:?}");
}

#[tokio::test(start_paused = true)]
async fn the_first_match_applies_and_each_key_has_its_own_budget() {
    let rig = gate(
        "
queue: { max_wait: 0s }
limits:
  - { match: { client: vip }, rate: 100/s }
  - { match: { kind: read }, per: [client, resource], rate: 1/m }",
    )
    .await;
    let mut replies = Vec::new();
    for (client, disk) in [("a", 1), ("a", 2), ("b", 1), ("vip", 1), ("vip", 1), ("a", 1)] {
        replies.push(rig.exchange_as(client, read_disk(disk), ok("{}")).await);
    }
    assert_eq!(verdicts(&replies), [["forwarded"; 5].as_slice(), &["throttled"]].concat());
}

#[tokio::test(start_paused = true)]
async fn a_write_and_a_quiet_client_pass_a_storm_of_reads() {
    let (rig, cloud) = (gate("limits: [{ rate: 10/s }]").await, generous());
    let request = |number| arm("PUT", &format!("Microsoft.Compute/disks/new{number}"));
    let writer = Caller { name: "storm", per_second: 0.5, request };
    let quiet = Caller { name: "quiet", per_second: 1.0, request: read_disk };
    let (storm, writer, quiet) = tokio::join!(
        STORM.run(&rig, &cloud, 20),
        writer.run(&rig, &cloud, 20),
        quiet.run(&rig, &cloud, 20)
    );
    assert_eq!((writer.failed, quiet.failed), (0, 0));
    assert!(
        writer.slowest.max(quiet.slowest) <= Duration::from_millis(310),
        "{writer:?} {quiet:?}"
    );
    let sent = storm.succeeded + writer.succeeded + quiet.succeeded;
    assert!(sent.abs_diff(10 + 10 * 25) <= 2, "{sent}");
}

#[tokio::test(start_paused = true)]
async fn storms_of_different_sizes_get_equal_parts() {
    let (rig, cloud) = (gate("limits: [{ rate: 20/s, burst: 1 }]").await, generous());
    let small = Caller { name: "small", per_second: 20.0, ..STORM };
    let (big, small) = tokio::join!(STORM.run(&rig, &cloud, 10), small.run(&rig, &cloud, 10));
    assert!(big.succeeded.abs_diff(small.succeeded) <= 3, "{big:?} {small:?}");
}

#[tokio::test(start_paused = true)]
async fn a_storm_cannot_take_the_last_places_in_the_queue() {
    let rig = gate("{ limits: [{ rate: 5/s }], queue: { max_calls: 20 } }").await;
    let (quiet, cloud) = (Caller { name: "quiet", per_second: 1.0, ..STORM }, generous());
    let queued = async {
        wait(3).await;
        rig.gate.services.reporter.metrics().encode()
    };
    let (_, quiet, metrics) =
        tokio::join!(STORM.run(&rig, &cloud, 10), quiet.run(&rig, &cloud, 10), queued);
    assert_eq!(quiet.failed, 0);
    let queued = metrics.lines().find_map(|line| line.strip_prefix("noopgate_queued_calls "));
    assert!((15..=20).contains(&queued.unwrap().parse::<u32>().unwrap()), "{queued:?}");
}

#[tokio::test(start_paused = true)]
async fn a_client_that_gives_up_spends_nothing() {
    let rig = gate("limits: [{ rate: 1/4s }]").await;
    rig.exchange(read_disk(0), ok("{}")).await;
    let impatient = timeout(Duration::from_secs(1), rig.exchange(read_disk(0), ok("{}")));
    assert!(impatient.await.is_err());
    assert_eq!(rig.exchange(read_disk(0), ok("{}")).await.verdict(), "forwarded");
}

#[tokio::test(start_paused = true)]
async fn polls_are_counted_and_never_refused_and_starve_nothing() {
    let poll = |_| {
        let operation = "v1/projects/p/locations/l/operations/operation-1";
        request(&format!("GET https://container.googleapis.com/{operation}"), "")
    };
    let rig = gate(ONE_A_MINUTE).await;
    for number in 0..5 {
        assert_eq!(rig.exchange(poll(number), ok("{}")).await.verdict(), "forwarded");
    }
    assert_eq!(rig.exchange(read_disk(0), ok("{}")).await.verdict(), "throttled");

    let (rig, cloud) = (gate("limits: [{ rate: 10/s }]").await, generous());
    let (poller, quiet) = (Caller { request: poll, ..STORM }, Caller { per_second: 2.0, ..STORM });
    let (poller, quiet) = tokio::join!(poller.run(&rig, &cloud, 10), quiet.run(&rig, &cloud, 10));
    assert_eq!((poller.failed, poller.slowest, quiet.failed), (0, Duration::ZERO, 0));
}

#[tokio::test(start_paused = true)]
async fn observed_calls_pass_at_once_are_reported_and_spend_nothing_of_the_others() {
    let policy = "
limits: [{ rate: 10/s }]
overrides: [{ match: { client: storm }, mode: observe }]";
    let (rig, cloud) = (gate(policy).await, generous());
    let quiet = Caller { name: "quiet", per_second: 9.0, ..STORM };
    let (storm, quiet) = tokio::join!(STORM.run(&rig, &cloud, 5), quiet.run(&rig, &cloud, 5));
    assert_eq!((storm.failed, storm.slowest.max(quiet.slowest)), (0, Duration::ZERO));
    assert!(rig.finding(IncidentKind::Storm).action.starts_with("Calls would wait"));
}

#[tokio::test(start_paused = true)]
async fn a_reload_changes_the_rate_without_refilling_the_bucket() {
    let rig = gate(ONE_A_MINUTE).await;
    let read = || rig.exchange(read_disk(0), ok("{}"));
    read().await;
    rig.gate.set_policy(Policy::parse("limits: [{ rate: 1/s, max_wait: 0s }]").unwrap()).unwrap();
    assert_eq!(read().await.verdict(), "throttled");
    wait(2).await;
    assert_eq!(read().await.verdict(), "forwarded");
}
