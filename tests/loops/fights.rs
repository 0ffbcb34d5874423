//! Writes that keep being undone. Each is reported, and forwarded.

use noopgate::model::IncidentKind::{Fight, NoopLoop};
use serde_json::{Value, json};

use crate::gke::*;
use crate::support::*;

const EVERYTHING_ON: &str = "loops: { ignored: suppress, unproven: throttle }";

async fn take_turns(world: &World, turns: [(&str, Value); 2], rounds: usize) {
    for (client, body) in turns.iter().cycle().take(2 * rounds) {
        assert_eq!(world.call(client, "PUT", POOL, &body.to_string()).await.verdict(), F);
        wait(30).await;
    }
}

#[tokio::test(start_paused = true)]
async fn two_clients_share_one_incident_that_names_both_and_the_field() {
    let world = World::new(EVERYTHING_ON).await;
    let image = |name| json!({"imageType": name, "nodeVersion": VERSION});
    take_turns(&world, [("flux", image("cos")), ("argo", image("ubuntu"))], 20).await;

    let cause = world.rig.finding(Fight).cause;
    assert_eq!(cause.field.unwrap(), "config.imageType");
    assert!(cause.summary.contains("flux") && cause.summary.contains("argo"), "{}", cause.summary);
    assert!(world.rig.findings(NoopLoop).is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_client_that_removes_and_adds_in_turn_fights_itself() {
    let world = World::new(EVERYTHING_ON).await;
    let (remove, add) = (labels(json!({})), labels(json!({"team": "a"})));
    take_turns(&world, [("one", remove), ("one", add)], 30).await;
    let cause = world.rig.finding(Fight).cause;
    assert!(cause.field.unwrap().starts_with("config.labels"));
    assert!(cause.summary.ends_with("It fights itself."), "{}", cause.summary);
}

#[tokio::test(start_paused = true)]
async fn an_outside_actor_with_a_cycle_of_a_day_is_found_and_remembered() {
    let world = World::new(EVERYTHING_ON).await;
    for day in 0..3 {
        assert!(world.rig.findings(Fight).is_empty(), "on day {day}");
        world.gke().pool["version"] = json!("1.31.1-gke.1");
        assert_eq!(world.pass(&json!({"nodeVersion": VERSION})).await, F);
        for _ in 0..24 {
            wait(3600).await;
            world.get(CLUSTER).await;
        }
    }
    let finding = world.rig.finding(Fight);
    assert_eq!(suspects(&finding)[..2], ["version", "nodeVersion"]);
    assert!(finding.cause.summary.contains("does not cross the proxy"));
    assert!(finding.resolves_after.unwrap().as_secs() > 24 * 3600);
}

#[tokio::test(start_paused = true)]
async fn a_pool_that_is_deleted_and_created_in_turn_is_a_fight() {
    let world = World::new("guards: { undrained_delete: { action: flag } }").await;
    let create = json!({"nodePool": {"name": "web", "config": {"machineType": "e2-small"}}});
    for _ in 0..4 {
        assert_eq!(world.call("one", "DELETE", POOL, "").await.verdict(), F);
        assert_eq!(world.call("one", "POST", LIST, &create.to_string()).await.verdict(), F);
        wait(60).await;
    }
    let summary = world.rig.finding(Fight).cause.summary;
    assert!(summary.contains("remove and add"), "{summary}");
}

#[tokio::test(start_paused = true)]
async fn a_change_and_its_rollback_is_no_fight() {
    let world = World::new("").await;
    for image in ["cos", "ubuntu", "cos"] {
        world.pass(&json!({"imageType": image})).await;
        wait(600).await;
    }
    assert!(world.rig.findings(Fight).is_empty());
}

#[tokio::test(start_paused = true)]
async fn two_loops_on_different_fields_are_no_fight_and_both_are_suppressed() {
    let world = World::new("").await;
    let team = labels(json!({"team": "a"}));
    let mut last = Vec::new();
    for _ in 0..5 {
        last = vec![world.pass(&update()).await, world.put(&team).await.verdict().into()];
        wait(30).await;
    }
    assert_eq!(last, [S, S]);
    assert_eq!((world.rig.findings(NoopLoop).len(), world.rig.findings(Fight).len()), (2, 0));
}

#[tokio::test(start_paused = true)]
async fn a_test_job_that_makes_and_destroys_the_same_pool_is_no_fight_and_no_loop() {
    let create = json!({"nodePool": {"name": "web", "config": {"machineType": "e2-small"}}});
    for (lives, rests) in [(0, 1), (1, 1), (120, 15), (600, 3600)] {
        let world = World::new("guards: { replacement: { action: off } }").await;
        for _ in 0..if lives + rests < 10 { 400 } else { 20 } {
            let began = tokio::time::Instant::now();
            world.call("controller", "POST", LIST, &create.to_string()).await;
            world.pass(&labels(json!({"team": "a"}))).await;
            wait(lives).await;
            world.call("controller", "DELETE", POOL, "").await;
            assert_eq!(began.elapsed().as_secs(), lives);
            wait(rests).await;
            assert!(
                world.rig.findings(Fight).is_empty() && world.rig.findings(NoopLoop).is_empty()
            );
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_pool_that_another_client_keeps_deleting_is_a_fight_at_any_pace() {
    let world = World::new("").await;
    let create = json!({"nodePool": {"name": "web"}}).to_string();
    for _ in 0..4 {
        world.call("controller", "POST", LIST, &create).await;
        wait(600).await;
        world.call("janitor", "DELETE", POOL, "").await;
        wait(600).await;
    }
    assert!(world.rig.finding(Fight).cause.summary.contains("janitor"));
}
