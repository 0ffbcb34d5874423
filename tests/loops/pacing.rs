//! Models of how controllers requeue, each run with noopgate enforcing and with it only observing.

use std::time::Duration;

use noopgate::model::IncidentKind;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout};

use crate::gke::*;
use crate::support::*;

/// Waits for its poll timer, and backs off from 1 to 60 seconds on errors.
async fn crossplane(world: &World) {
    crossplane_sending(world, &update()).await
}

async fn crossplane_sending(world: &World, body: &Value) {
    let mut backoff = 1;
    loop {
        world.renew_token();
        let mut failed = false;
        if world.get(POOL).await.json()["status"] == "RUNNING" {
            world.get(POOL).await;
            failed = !world.put(body).await.status.is_success();
        }
        wait(if failed { backoff } else { 60 }).await;
        backoff = if failed { (2 * backoff).min(60) } else { 1 };
    }
}

/// Polls each operation, and requeues at once.
async fn upjet(world: &World) {
    loop {
        world.get(LIST).await;
        world.get(POOL).await;
        world.await_operation(&world.put(&update()).await).await;
        world.get(POOL).await;
    }
}

/// Requeues at once, and waits 30 seconds only while the cloud shows an update under way.
async fn rancher(world: &World) {
    loop {
        match world.get(CLUSTER).await.json()["nodePools"][0]["status"] == "RUNNING" {
            true => drop(world.put(&update()).await),
            false => wait(30).await,
        }
    }
}

/// The calls and the writes that reach the cloud in half an hour.
async fn load(mode: &str, habit: impl AsyncFn(&World), arrange: impl Fn(&mut Gke)) -> [usize; 2] {
    let world = World::new(&format!("{{ mode: {mode}, loops: {{ unproven: throttle }} }}")).await;
    world.gke().latency = Duration::from_millis(300);
    arrange(&mut world.gke());
    timeout(Duration::from_secs(1800), habit(&world)).await.unwrap_err();
    let gke = world.gke();
    [gke.calls, gke.writes]
}

async fn assert_no_more_load(name: &str, habit: impl AsyncFn(&World), operations: &[u64]) {
    for &seconds in operations {
        let arrange = |gke: &mut Gke| gke.busy_for = Duration::from_secs(seconds);
        let (with, without) =
            (load("enforce", &habit, arrange).await, load("observe", &habit, arrange).await);
        println!("{name}, operations of {seconds} s: [calls, writes] {with:?}, not {without:?}");
        assert!(with[0] <= without[0] && with[1] <= without[1]);
    }
}

#[tokio::test(start_paused = true)]
async fn crossplane_never_sends_the_cloud_more() {
    assert_no_more_load("crossplane", crossplane, &[3, 20, 45, 100]).await;
}

/// It skips its second read while the pool is busy, which the pool no longer is.
#[tokio::test(start_paused = true)]
async fn crossplane_stays_suppressed_on_its_timer_when_updates_outlast_two_polls() {
    let arrange = |gke: &mut Gke| gke.busy_for = Duration::from_secs(240);
    let [calls, writes] = load("enforce", crossplane, arrange).await;
    assert_eq!(writes, 3);
    assert!(calls - writes <= 2 * 30);
}

#[tokio::test(start_paused = true)]
async fn upjet_never_sends_the_cloud_more() {
    assert_no_more_load("upjet", upjet, &[3, 20, 45, 240]).await;
}

#[tokio::test(start_paused = true)]
async fn rancher_never_sends_the_cloud_more() {
    assert_no_more_load("rancher", rancher, &[3, 20, 45, 240]).await;
}

#[tokio::test(start_paused = true)]
async fn a_replayed_error_speeds_up_no_retry() {
    let arrange = |gke: &mut Gke| gke.write_error = Some((400, "INVALID_ARGUMENT", "No."));
    let loads = [
        [load("enforce", crossplane, arrange).await, load("observe", crossplane, arrange).await],
        [load("enforce", rancher, arrange).await, load("observe", rancher, arrange).await],
    ];
    for [with, without] in loads {
        assert!(with[0] < without[0] && with[1] < without[1], "{with:?}, not {without:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_throttle_that_only_brings_on_more_reads_is_given_up() {
    let alias = json!({"nodeVersion": "latest"});
    let habit = async |world: &World| crossplane_sending(world, &alias).await;
    let (with, without) =
        (load("enforce", habit, |_| {}).await, load("observe", habit, |_| {}).await);
    assert!(with[0] <= without[0], "{with:?}, not {without:?}");
}

#[tokio::test(start_paused = true)]
async fn a_loop_that_outruns_the_longest_delay_is_forwarded_and_says_so() {
    let world = World::new("").await;
    world.gke().latency = Duration::from_millis(300);
    world.gke().busy_for = Duration::from_secs(100);
    timeout(Duration::from_secs(900), rancher(&world)).await.unwrap_err();
    let action = world.rig.finding(IncidentKind::NoopLoop).action;
    assert!(action.starts_with("Every call is forwarded: even when paced"), "{action}");
    assert!(world.gke().writes >= 7);
}

/// In whole milliseconds of the fake clock.
async fn delays(world: &World, rest: Duration, passes: usize) -> Vec<u128> {
    let mut delays = Vec::new();
    for _ in 0..passes {
        let began = Instant::now();
        assert_eq!(world.pass(&update()).await, S);
        delays.push(began.elapsed().as_millis());
        sleep(rest).await;
    }
    delays
}

#[tokio::test(start_paused = true)]
async fn a_slow_loop_is_not_kept_waiting_even_if_it_was_slower_before() {
    let world = World::proven("").await;
    assert_eq!(delays(&world, Duration::from_secs(12), 5).await, [0; 5]);
}

#[tokio::test(start_paused = true)]
async fn the_delay_starts_small_for_runs_by_hand_and_ends_with_the_haste() {
    let world = World::proven("").await;
    assert_eq!(delays(&world, Duration::from_secs(4), 3).await, [0, 250, 1000]);
    wait(60).await;
    assert_eq!(delays(&world, Duration::ZERO, 1).await, [0]);
}

#[tokio::test(start_paused = true)]
async fn a_client_seen_to_poll_gets_an_operation_as_long_as_the_real_one() {
    let world = World::new("").await;
    world.gke().busy_for = Duration::from_secs(120);
    for _ in 0..4 {
        world.get(POOL).await;
        world.await_operation(&world.put(&update()).await).await;
    }
    let calls = world.gke().calls;

    world.get(POOL).await;
    let (began, reply) = (Instant::now(), world.put(&update()).await);
    assert_eq!((reply.verdict(), &reply.json()["status"]), (S, &"RUNNING".into()));
    world.await_operation(&reply).await;
    assert!(began.elapsed() > Duration::from_secs(100));
    assert_eq!(world.gke().calls, calls + 1);
}
