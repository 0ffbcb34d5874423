//! Holds and approvals on replicas that share a real Valkey.

use noopgate::guards::DirectiveKind;
use noopgate::model::IncidentKind::HeldChange;
use noopgate::model::{Clock, Key};
use noopgate::store::{FILE_NAME, Store};
use serde_json::json;
use tempfile::TempDir;

use crate::clouds::Machines::Ec2;
use crate::clouds::Pools::Gke;
use crate::clouds::{COMPUTE, node, running};
use crate::directives::{approve_the_hold, attribution, give};
use crate::support::{Rig, ok, services};
use crate::valkey::{Valkey, eventually};
use crate::{PROTECT, assert_forwarded, assert_held};

async fn replica(valkey: &Valkey, socket: &str, policy: &str) -> Rig {
    let clock = Clock::system();
    let store = valkey.connect(socket, &[], clock.clone()).await.unwrap();
    Rig::on_store(policy, clock, store).await
}

async fn hold_a_delete(rig: &Rig) {
    Gke.read(rig, "old", running(10)).await;
    Gke.create(rig, "new", running(1)).await;
    assert_held(&Gke.delete(rig, "old").await, "replacement");
}

async fn until_all_can_talk(rigs: &[&Rig]) {
    let can_talk = |rig: &&Rig| {
        let store = &rig.gate.services.store;
        !store.health().in_doubt && !store.is_partitioned()
    };
    eventually("the replicas can talk", || rigs.iter().all(can_talk)).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Valkey: cargo xtask lab"]
async fn a_hold_in_a_large_cluster_is_shared() {
    let valkey = Valkey::start();
    let (first, second) =
        (replica(&valkey, "valkey", "").await, replica(&valkey, "valkey", "").await);
    let pool = |number| {
        let mut pool = Gke.body(&format!("workers-{number}"), running(3));
        let group = |zone| {
            format!("{COMPUTE}/r-{zone}/instanceGroupManagers/gke-prod-workers-{number}-grp")
        };
        pool["instanceGroupUrls"] = json!(["a", "b", "c"].map(group));
        pool
    };
    let pools: Vec<_> = (0..50).map(pool).collect();
    first.exchange(Gke.request("GET", "", ""), ok(json!({"nodePools": pools}))).await;
    hold_a_delete(&first).await;
    assert_held(&Gke.delete(&second, "old").await, "replacement");
    assert!(!first.gate.services.store.health().in_doubt);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Valkey: cargo xtask lab"]
async fn a_read_on_another_replica_erases_no_hold_and_no_freeze() {
    let valkey = Valkey::start();
    let wire = valkey.wire("wire");
    let (cut_off, sound) =
        (replica(&valkey, "wire", "").await, replica(&valkey, "valkey", "").await);
    drop(wire);
    eventually("it is cut off", || !cut_off.gate.services.store.health().available).await;
    hold_a_delete(&cut_off).await;
    give(&cut_off, DirectiveKind::Freeze, "staging", "").await;
    Gke.read(&sound, "other", running(3)).await;
    give(&sound, DirectiveKind::Freeze, "test", "").await;
    assert_eq!(Gke.delete(&sound, "old").await.verdict(), "throttled");

    let _wire = valkey.wire("wire");
    until_all_can_talk(&[&cut_off, &sound]).await;
    for rig in [&sound, &cut_off] {
        assert_held(&Gke.delete(rig, "old").await, "replacement");
        assert_eq!(rig.gate.guards.all_in_force().await.len(), 2);
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Valkey: cargo xtask lab"]
async fn a_snapshot_brings_back_no_approval_that_was_revoked() {
    let mut valkey = Valkey::start();
    let rig = replica(&valkey, "valkey", "").await;
    hold_a_delete(&rig).await;
    approve_the_hold(&rig).await;
    give(&rig, DirectiveKind::Approval, "prod", "").await;
    valkey.ask::<()>(&["SAVE"]);
    assert_eq!(rig.gate.guards.end(|_| true, attribution(&rig, "")).await.unwrap().len(), 2);
    valkey.kill();
    eventually("the loss is noticed", || !rig.gate.services.store.health().available).await;
    valkey.restart();
    until_all_can_talk(&[&rig]).await;

    for rig in [&rig, &replica(&valkey, "valkey", "").await] {
        assert!(rig.gate.guards.all_in_force().await.is_empty());
        assert_held(&Gke.delete(rig, "old").await, "replacement");
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Valkey: cargo xtask lab"]
async fn a_replica_that_has_not_loaded_the_holds_makes_deletes_wait_and_serves_all_else() {
    let valkey = Valkey::start();
    let first = replica(&valkey, "valkey", "").await;
    hold_a_delete(&first).await;
    let early = replica(&valkey, "wire", "").await;
    let reply = Gke.delete(&early, "old").await;
    assert_eq!((reply.verdict(), reply.status.as_u16()), ("throttled", 429));
    assert_forwarded(&Gke.scale(&early, "other", 5).await);

    let _wire = valkey.wire("wire");
    until_all_can_talk(&[&early]).await;
    assert_held(&Gke.delete(&early, "old").await, "replacement");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Valkey: cargo xtask lab"]
async fn a_replica_with_no_others_goes_on_deleting_without_valkey() {
    let mut valkey = Valkey::start();
    let rig = replica(&valkey, "valkey", "").await;
    hold_a_delete(&rig).await;
    valkey.kill();
    Gke.read(&rig, "new", running(10)).await;
    assert_forwarded(&Gke.delete(&rig, "old").await);
    valkey.restart();
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Valkey: cargo xtask lab"]
async fn machines_are_guarded_while_valkey_is_full() {
    let valkey = Valkey::start();
    let rig = replica(&valkey, "valkey", PROTECT).await;
    valkey.ask::<()>(&["CONFIG", "SET", "maxmemory", "1"]);
    Ec2.list(&rig, [node(1), node(2)]).await;
    assert_forwarded(&Ec2.delete(&rig, node(1)).await);
    assert_held(&Ec2.delete(&rig, node(2)).await, "at most 1");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Valkey: cargo xtask lab"]
async fn an_unchanged_list_of_machines_writes_none_of_them_again() {
    let valkey = Valkey::start();
    let rig = replica(&valkey, "valkey", "").await;
    Ec2.list(&rig, (1..=3000).map(node)).await;
    valkey.ask::<()>(&["CONFIG", "RESETSTAT"]);
    Ec2.list(&rig, (1..=3000).map(node)).await;
    let statistics: String = valkey.ask(&["INFO", "commandstats"]);
    let saved =
        statistics.split("cmdstat_publish:calls=").nth(1).and_then(|it| it.split(',').next());
    assert!(saved.map_or(0, |calls| calls.parse().unwrap()) < 5, "{statistics}");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Valkey: cargo xtask lab"]
async fn holds_move_from_the_journal_to_a_store_once_even_under_another_key() {
    let (valkey, folder, clock) = (Valkey::start(), TempDir::new().unwrap(), Clock::system());
    let journal = Store::open(&folder.path().join(FILE_NAME), clock.clone()).await.unwrap();
    let mut services = services(clock.clone(), journal.clone()).await;
    services.key = Key::derive(b"the key of one process");
    let alone = Rig { gate: noopgate::gate::Gate::new(services, Default::default()).unwrap() };
    hold_a_delete(&alone).await;
    give(&alone, DirectiveKind::Freeze, "staging", "").await;
    journal.close().await;

    valkey.replica_in(&folder).await.close().await;
    let other = replica(&valkey, "valkey", "guards: { replacement: { window: 1ms } }").await;
    assert_eq!(other.gate.guards.all_in_force().await.len(), 1);
    assert_held(&Gke.delete(&other, "old").await, "replacement");
    assert_eq!(other.finding(HeldChange).id, alone.finding(HeldChange).id);

    drop(other);
    valkey.ask::<()>(&["FLUSHALL"]);
    assert_eq!(valkey.replica_in(&folder).await.health().records, 0);
}
