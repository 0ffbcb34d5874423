//! What a `noop_loop` blames on a GKE node pool.

use noopgate::model::{Equivalence, Finding, IncidentKind, Relation};
use serde_json::{Value, json};

use crate::gke::*;
use crate::support::*;

/// `before` changes the pool before each pass.
async fn diagnose(world: &World, body: Value, before: impl Fn(&mut Value, usize)) -> Finding {
    for pass in 0..6 {
        before(&mut world.gke().pool, pass);
        world.passes(1, &body).await;
    }
    world.rig.finding(IncidentKind::NoopLoop)
}

#[tokio::test(start_paused = true)]
async fn an_order_that_changes_from_read_to_read_is_suppressed_and_named() {
    let world = World::new("").await;
    let orders = [json!(["l-a", "l-b"]), json!(["l-b", "l-a"])];
    let shuffle = |pool: &mut Value, pass: usize| pool["locations"] = orders[pass % 2].clone();
    let finding = diagnose(&world, json!({"locations": orders[0]}), shuffle).await;
    assert_eq!(finding.cause.field.unwrap(), "locations");
    assert_eq!(finding.cause.suspects[0].equivalence, Some(Equivalence::Set));
    assert_eq!(world.gke().writes, 2);
}

#[tokio::test(start_paused = true)]
async fn a_list_in_changing_order_is_named_even_if_no_request_carried_it() {
    let world = World::new("").await;
    let orders = [json!(["a", "b"]), json!(["b", "a"])];
    let shuffle = |pool: &mut Value, pass: usize| pool["config"]["tags"] = orders[pass % 2].clone();
    assert_eq!(diagnose(&world, update(), shuffle).await.cause.field.unwrap(), "config.tags");
}

#[tokio::test(start_paused = true)]
async fn a_label_that_the_cloud_adds_is_named_by_its_key() {
    let world = World::new("").await;
    let add = |pool: &mut Value, _| pool["config"]["labels"] = json!({"team": "a", "goog-x": "y"});
    let finding = diagnose(&world, labels(json!({"team": "a"})), add).await;
    assert_eq!(finding.cause.field.unwrap(), r#"config.labels["goog-x"]"#);
    assert_eq!(finding.cause.suspects[0].relation, Relation::OnlyRead);
}

#[tokio::test(start_paused = true)]
async fn with_no_difference_the_cause_is_unknown_and_bookkeeping_comes_last() {
    let world = World::new("").await;
    let renew = |pool: &mut Value, pass: usize| pool["etag"] = json!(format!("e{pass}"));
    let finding = diagnose(&world, json!({"imageType": "COS_CONTAINERD"}), renew).await;
    assert!(finding.cause.summary.contains("write equals current state"));
    assert_eq!(finding.cause.field, None);
    assert_eq!(
        suspects(&finding),
        ["config.imageType", "imageType", "locations", "version", "etag"]
    );
}

#[tokio::test(start_paused = true)]
async fn a_counter_that_the_catalog_does_not_know_prevents_the_proof_and_is_a_suspect() {
    let world = World::new("").await;
    let count = |pool: &mut Value, pass: usize| pool["config"]["rollouts"] = json!(pass + 1);
    let finding = diagnose(&world, json!({"imageType": "COS_CONTAINERD"}), count).await;
    assert_eq!(world.gke().writes, 6);
    assert_eq!(finding.cause.field, None);
    let counter = finding.cause.suspects.iter().find(|it| it.field == "config.rollouts");
    assert_eq!(counter.unwrap().relation, Relation::Moves);
}

#[tokio::test(start_paused = true)]
async fn a_value_not_known_to_be_safe_is_shown_as_a_digest() {
    let world = World::new("").await;
    let body = json!({"linuxNodeConfig": {"hugepages": {"note": "hunter2"}}});
    let finding = diagnose(&world, body, |_, _| {}).await;
    assert!(finding.cause.suspects[0].sent.as_ref().unwrap().starts_with("digest:"));
    assert!(!format!("{finding:?}").contains("hunter2"));
}
