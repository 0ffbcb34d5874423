//! provider-gcp's node pool loop: GET, GET, PUT, 3,000 times a day.

use std::time::Duration;

use noopgate::model::{Equivalence, IncidentKind, Origin};
use serde_json::json;
use tokio::time::sleep;

use crate::gke::*;
use crate::support::suspects;

async fn created(policy: &str, busy_for: u64) -> World {
    let world = World::new(policy).await;
    world.gke().busy_for = Duration::from_secs(busy_for);
    let config = json!({"imageType": "cos_containerd", "oauthScopes": ["monitoring", "logging"]});
    let create = json!({"nodePool": {"name": "web", "config": config}});
    world.call("controller", "POST", LIST, &create.to_string()).await;
    world
}

async fn reconcile(world: &World, passes: usize) -> Vec<String> {
    let mut verdicts = Vec::new();
    for _ in 0..passes {
        world.renew_token();
        if world.get(POOL).await.json()["status"] == "RUNNING" {
            world.get(POOL).await;
            verdicts.push(world.put(&update()).await.verdict().into());
        }
        sleep(Duration::from_millis(28_800)).await;
    }
    verdicts
}

#[tokio::test(start_paused = true)]
async fn two_updates_prove_it_and_seven_probes_follow_in_a_day() {
    let world = created("", 70).await;
    let verdicts = reconcile(&world, 3000).await;
    assert_eq!(verdicts[..3], [F, F, S]);
    assert_eq!(count(&verdicts, F), 9);
    assert_eq!(world.gke().writes, 1 + 9);
}

#[tokio::test(start_paused = true)]
async fn the_incident_names_the_scopes_that_only_the_create_carried() {
    let world = created("", 0).await;
    assert_eq!(reconcile(&world, 3).await, [F, F, S]);

    let finding = world.rig.finding(IncidentKind::NoopLoop);
    assert_eq!(
        suspects(&finding)[..4],
        ["config.oauthScopes", "nodePool.config.oauthScopes", "config.imageType", "imageType"]
    );
    assert_eq!(finding.cause.field.unwrap(), "config.oauthScopes");
    let calls = world.rig.gate.services.reporter.incident(&finding.id).unwrap().calls;
    assert_eq!((calls.forwarded, calls.suppressed), (2, 1));
    let suspect = &finding.cause.suspects[0];
    assert_eq!((suspect.origin, suspect.equivalence), (Origin::Create, Some(Equivalence::Set)));
    assert_eq!(suspect.sent.as_deref(), Some(r#"["monitoring","logging"]"#));
    assert_eq!(finding.evidence.iter().filter(|condition| condition.holds).count(), 6);
    assert!(finding.fixes[0].advice.ends_with(r#"returns it: ["logging","monitoring"]."#));
}

#[tokio::test(start_paused = true)]
async fn observe_mode_forwards_all_and_says_what_it_would_do() {
    let world = created("mode: observe", 0).await;
    assert_eq!(reconcile(&world, 6).await, [F; 6]);
    let action = world.rig.finding(IncidentKind::NoopLoop).action;
    assert!(action.contains("would answer repeats with a success"), "{action}");
}
