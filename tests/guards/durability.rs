//! Holds, approvals and freezes outlive the process and the records of reads.

use std::path::Path;

use noopgate::guards::DirectiveKind;
use noopgate::guards::rules::Cluster;
use noopgate::model::Clock;
use noopgate::model::IncidentKind::HeldChange;
use noopgate::store::Store;
use tokio_util::sync::CancellationToken;

use crate::clouds::Machines::Hetzner;
use crate::clouds::Pools::Gke;
use crate::clouds::{ALL_MACHINES, GKE, node, running};
use crate::directives::{approve_the_hold, give};
use crate::support::{Rig, START, answer, ok, request, wait};
use crate::{PROTECT, assert_forwarded, assert_held};

/// Dropping it is a crash.
async fn start(folder: &Path, clock: &Clock) -> Rig {
    let store = Store::open(&folder.join("state.db"), clock.clone()).await.unwrap();
    Rig::on_store("", clock.clone(), store).await
}

#[tokio::test]
async fn a_hold_its_approval_and_a_freeze_each_survive_a_crash() {
    let (folder, clock) = (tempfile::tempdir().unwrap(), Clock::starting_at(START));
    let rig = start(folder.path(), &clock).await;
    Gke.read(&rig, "old", running(10)).await;
    Gke.create(&rig, "new", running(1)).await;
    let first = Gke.delete(&rig, "old").await;
    assert_held(&first, "replacement");
    drop(rig);

    let rig = start(folder.path(), &clock).await;
    assert_eq!(Gke.delete(&rig, "old").await.text(), first.text());
    give(&rig, DirectiveKind::Freeze, "prod", "").await;
    approve_the_hold(&rig).await;
    drop(rig);

    let rig = start(folder.path(), &clock).await;
    assert_forwarded(&Gke.delete(&rig, "old").await);
    assert_held(&Gke.upgrade(&rig, "new", 34).await, "frozen");
}

#[tokio::test(start_paused = true)]
async fn a_read_that_shows_nothing_new_leaves_the_durable_records_as_they_are() {
    let rig = Rig::new("").await;
    let records = async || rig.gate.services.store.list::<Cluster>("").await.unwrap();
    Gke.miss(&rig, "mistyped").await;
    rig.exchange(Gke.creation("refused"), answer(400, "{}")).await;
    assert_eq!(records().await, []);

    Gke.read(&rig, "web", running(3)).await;
    let first = records().await;
    wait(24 * 3600).await;
    Gke.read(&rig, "web", running(3)).await;
    assert_eq!((first.len(), &first), (1, &records().await));
}

#[tokio::test(start_paused = true)]
async fn a_held_machine_delete_stays_held_when_the_machine_is_forgotten() {
    for cloud in ALL_MACHINES {
        let rig = cloud.running(PROTECT, 2).await;
        cloud.delete(&rig, node(1)).await;
        cloud.delete(&rig, node(2)).await;
        rig.gate.services.store.evict_all();
        assert_held(&cloud.delete(&rig, node(2)).await, "at most 1");
    }
}

#[tokio::test(start_paused = true)]
async fn a_lost_incident_is_opened_again_and_ends_when_the_budget_refills() {
    let cloud = Hetzner;
    let before = cloud.running(PROTECT, 2).await;
    cloud.delete(&before, node(1)).await;
    cloud.delete(&before, node(2)).await;

    let services = &before.gate.services;
    let rig = Rig::on_store(PROTECT, services.clock.clone(), services.store.clone()).await;
    assert_eq!(rig.findings(HeldChange), []);
    let gate = rig.gate.clone();
    tokio::spawn(async move { gate.run(CancellationToken::new()).await });
    wait(2).await;
    assert_eq!(rig.finding(HeldChange).id, before.finding(HeldChange).id);
    wait(600).await;
    assert_eq!(rig.findings(HeldChange), []);
}

#[tokio::test(start_paused = true)]
async fn reads_of_very_many_clusters_take_bounded_room_and_a_later_one_is_still_guarded() {
    let rig = Rig::new("storms: { rate: 1000000/s }").await;
    for number in 0..1100 {
        let read = request(&format!("GET {GKE}-{number}/nodePools/web"), "");
        rig.exchange(read, ok(r#"{"status": "RUNNING"}"#)).await;
    }
    Gke.read(&rig, "old", running(10)).await;
    assert_eq!(rig.gate.services.store.count::<Cluster>(), 1000);

    Gke.create(&rig, "new", running(1)).await;
    rig.gate.services.store.evict_all();
    assert_held(&Gke.delete(&rig, "old").await, "of its capacity");
}

#[tokio::test(start_paused = true)]
async fn a_cluster_that_is_gone_leaves_no_record() {
    let rig = Rig::new("").await;
    Gke.read(&rig, "web", running(3)).await;
    let gone = answer(404, r#"{"error": {"code": 404, "status": "NOT_FOUND"}}"#);
    rig.exchange(request(&format!("GET {GKE}"), ""), gone).await;
    assert_eq!(rig.gate.services.store.list::<Cluster>("").await.unwrap(), []);
}

#[tokio::test]
async fn an_approvals_incident_is_on_disk_when_the_approval_is_answered() {
    let (folder, clock) = (tempfile::tempdir().unwrap(), Clock::starting_at(START));
    let rig = start(folder.path(), &clock).await;
    Gke.read(&rig, "old", running(10)).await;
    Gke.create(&rig, "new", running(1)).await;
    Gke.delete(&rig, "old").await;
    let id = rig.finding(HeldChange).id;
    approve_the_hold(&rig).await;
    drop(rig);

    let rig = start(folder.path(), &clock).await;
    let incident = rig.gate.services.reporter.incident(&id).unwrap();
    assert!(!incident.is_open() && format!("{:?}", incident.timeline).contains("Approved by ops"));
    assert_eq!(rig.gate.guards.all_in_force().await[0].incident, Some(id));
}
