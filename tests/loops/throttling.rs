//! Repeats that no read can prove to change nothing.

use noopgate::model::IncidentKind;
use serde_json::{Value, json};

use crate::gke::*;
use crate::support::*;

const OPTED_IN: &str =
    "loops: { unproven: throttle, backoff: { after: 290s }, pace: { max_delay: 0s } }";

async fn blindly(world: &World, body: &Value, passes: usize) -> Vec<String> {
    let mut verdicts = Vec::new();
    for _ in 0..passes {
        verdicts.push(world.put(body).await.verdict().into());
        wait(25).await;
    }
    verdicts
}

/// One in which the blind [`update`] has just had a real try.
async fn throttled() -> World {
    let world = World::new(OPTED_IN).await;
    assert_eq!(blindly(&world, &update(), 13).await, [F; 13]);
    world
}

#[tokio::test(start_paused = true)]
async fn a_blind_loop_is_forwarded_by_default() {
    let world = World::new("").await;
    assert_eq!(blindly(&world, &update(), 40).await, [F; 40]);
    let finding = world.rig.finding(IncidentKind::NoopLoop);
    assert!(finding.cause.summary.contains("same body as last time"));
}

#[tokio::test(start_paused = true)]
async fn opted_in_it_gets_the_clouds_throttle_between_real_tries() {
    let world = throttled().await;
    let reply = world.put(&update()).await;
    assert_eq!((reply.verdict(), reply.status.as_u16()), ("throttled", 429));
    let verdicts = blindly(&world, &update(), 100).await;
    assert!((10..20).contains(&count(&verdicts, F)), "{verdicts:?}");
    assert_eq!(count(&verdicts, S), 0);
    assert!(world.rig.finding(IncidentKind::NoopLoop).action.contains("throttle"));
}

#[tokio::test(start_paused = true)]
async fn another_value_passes_at_once_and_so_does_the_way_back() {
    let world = throttled().await;
    assert_eq!(world.put(&json!({"imageType": "ubuntu"})).await.verdict(), F);
    assert_eq!(world.put(&update()).await.verdict(), F);
}

#[tokio::test(start_paused = true)]
async fn drift_that_anybody_has_read_is_repaired_at_once() {
    let world = throttled().await;
    world.gke().pool["config"]["imageType"] = json!("UBUNTU");
    world.call("other", "GET", POOL, "").await;
    assert_eq!(world.put(&update()).await.verdict(), F);
}

#[tokio::test(start_paused = true)]
async fn an_ignored_write_or_an_action_is_not_throttled() {
    let world = World::new(OPTED_IN).await;
    world.gke().drops_labels = true;
    assert_eq!(world.passes(30, &labels(json!({"team": "a"}))).await, [F; 30]);
    for _ in 0..30 {
        assert_eq!(
            world.call("one", "POST", "/clusters/d:startIpRotation", "{}").await.verdict(),
            F
        );
        wait(25).await;
    }
}
