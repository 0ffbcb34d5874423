//! Writes that the cloud accepts and never applies.

use std::time::Duration;

use noopgate::model::{IncidentKind, Relation};
use noopgate::policy::Policy;
use serde_json::{Value, json};

use crate::gke::*;
use crate::support::*;

const OPTED_IN: &str = "loops: { ignored: suppress }";

fn team() -> Value {
    labels(json!({"team": "a"}))
}

async fn dropping_labels(policy: &str) -> World {
    let world = World::new(policy).await;
    world.gke().drops_labels = true;
    world
}

async fn polling_passes(world: &World, passes: usize) -> Vec<String> {
    let mut verdicts = Vec::new();
    for _ in 0..passes {
        world.get(POOL).await;
        let reply = world.put(&team()).await;
        world.await_operation(&reply).await;
        verdicts.push(reply.verdict().into());
        wait(25).await;
    }
    verdicts
}

#[tokio::test(start_paused = true)]
async fn it_is_only_flagged_until_the_offered_lines_are_added() {
    let world = dropping_labels("").await;
    assert_eq!(world.passes(5, &team()).await, [F; 5]);
    let finding = world.rig.finding(IncidentKind::NoopLoop);
    assert_eq!(finding.cause.field.unwrap(), "config.labels");
    assert_eq!(finding.cause.suspects[0].relation, Relation::OnlySent);

    let mut snippets = finding.fixes.iter().filter_map(|fix| fix.snippet.as_deref());
    let lines = snippets.find(|lines| lines.contains("ignored: suppress")).unwrap();
    world.rig.gate.set_policy(Policy::parse(lines).unwrap()).unwrap();
    assert_eq!(world.pass(&team()).await, S);
    assert_eq!(world.pass(&labels(json!({"team": "b"}))).await, F);
}

#[tokio::test(start_paused = true)]
async fn its_operation_must_be_seen_to_succeed() {
    let world = dropping_labels(OPTED_IN).await;
    world.gke().busy_for = Duration::from_secs(3);
    assert_eq!(world.passes(5, &team()).await, [F; 5]);
    world.gke().operations_fail = true;
    assert_eq!(polling_passes(&world, 5).await, [F; 5]);
    world.gke().operations_fail = false;
    assert_eq!(polling_passes(&world, 3).await, [F, F, S]);
}

#[tokio::test(start_paused = true)]
async fn one_that_a_read_has_shown_to_hold_is_never_taken_for_ignored() {
    let world = World::new(OPTED_IN).await;
    world.passes(2, &team()).await;
    world.gke().drops_labels = true;
    world.gke().pool["config"]["labels"] = json!({});
    assert_eq!(world.passes(10, &team()).await, [F; 10]);
}

#[tokio::test(start_paused = true)]
async fn one_that_a_rival_undoes_between_reads_is_never_taken_for_ignored() {
    let world = World::new(OPTED_IN).await;
    for _ in 0..8 {
        assert_eq!(world.pass(&team()).await, F);
        world.call("other", "PUT", POOL, &labels(json!({})).to_string()).await;
        wait(90).await;
    }
}

#[tokio::test(start_paused = true)]
async fn repairs_of_its_other_fields_do_not_bar_it() {
    let world = dropping_labels(OPTED_IN).await;
    let body = json!({"labels": {"labels": {"team": "a"}}, "imageType": "COS_CONTAINERD"});
    for _ in 0..4 {
        world.gke().pool["config"]["imageType"] = json!("UBUNTU");
        assert_eq!(world.passes(4, &body).await, [F, F, F, S]);
    }
}

#[tokio::test(start_paused = true)]
async fn one_whose_part_keeps_being_reverted_is_a_fight_though_it_never_holds_whole() {
    let world = dropping_labels(OPTED_IN).await;
    for _ in 0..4 {
        world.gke().pool["config"]["labels"] = json!({"goog": "x"});
        world.passes(1, &team()).await;
        world.gke().pool["config"]["labels"] = json!({"goog": "x", "team": "a"});
        world.get(POOL).await;
    }
    world.rig.finding(IncidentKind::Fight);
    world.gke().pool["config"]["labels"] = json!({"goog": "x"});
    assert_eq!(world.passes(6, &team()).await, [F; 6]);
}

#[tokio::test(start_paused = true)]
async fn its_probes_are_at_most_an_hour_apart() {
    let world = dropping_labels(OPTED_IN).await;
    let mut forwarded_at = Vec::new();
    for minute in (0..300).step_by(5) {
        if world.pass(&team()).await == F {
            forwarded_at.push(minute);
        }
        wait(301).await;
    }
    assert_eq!(forwarded_at, [0, 5, 20, 50, 110, 170, 230, 290]);
}
