//! Approvals, freezes and the approvals of one run.

use std::time::Duration;

use noopgate::guards::rules::{Attribution, Directive, Guard, RunApproval};
use noopgate::guards::{DirectiveError, DirectiveKind};
use noopgate::model::IncidentKind::HeldChange;

use crate::clouds::Machines::Hetzner;
use crate::clouds::Pools::Gke;
use crate::clouds::{ALL_POOLS, Pool, Status, node, running};
use crate::support::{Rig, answer, wait};
use crate::{PROTECT, assert_forwarded, assert_held};

const HOUR: Duration = Duration::from_hours(1);

pub fn attribution(rig: &Rig, reason: &str) -> Attribution {
    Attribution { by: "ops".into(), reason: Some(reason.into()), at: rig.gate.services.clock.now() }
}

pub fn for_an_hour(rig: &Rig, cluster: &str, reason: &str) -> Directive {
    let given = attribution(rig, reason);
    Directive {
        cluster: cluster.into(),
        client: None,
        resource: None,
        guard: None,
        until: given.at + HOUR,
        given,
    }
}

pub async fn give(rig: &Rig, kind: DirectiveKind, cluster: &str, reason: &str) {
    rig.gate.guards.give(kind, for_an_hour(rig, cluster, reason)).await.unwrap();
}

pub async fn approve_the_hold(rig: &Rig) {
    let id = rig.finding(HeldChange).id;
    rig.gate.guards.approve(&id, attribution(rig, "checked"), HOUR).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn an_approval_lets_one_change_through_once_and_outlasts_a_rejection() {
    let rig = Rig::new(PROTECT).await;
    Gke.read(&rig, "web", running(3)).await;
    assert_held(&Gke.scale(&rig, "web", 0).await, "to zero");
    let id = rig.finding(HeldChange).id;
    approve_the_hold(&rig).await;

    assert_held(&Gke.upgrade(&rig, "web", 30).await, "downgrade");
    let scale = Gke.request("POST", "/web:setSize", "{}");
    assert_forwarded(&rig.exchange(scale, answer(400, "{}")).await);
    assert_forwarded(&Gke.scale(&rig, "web", 0).await);
    let spent = rig.gate.guards.approve(&id, attribution(&rig, ""), HOUR).await;
    assert!(matches!(spent, Err(DirectiveError::NotHeld)));

    Gke.read(&rig, "web", running(4)).await;
    assert_held(&Gke.scale(&rig, "web", 0).await, "to zero");
    let timeline = format!("{:?}", rig.gate.services.reporter.incident(&id).unwrap().timeline);
    assert!(timeline.contains("ops") && timeline.contains("checked"), "{timeline}");
}

#[tokio::test(start_paused = true)]
async fn an_approval_that_is_not_used_lapses_and_the_hold_stays() {
    let rig = Gke.replacing("", running(1)).await;
    Gke.delete(&rig, "old").await;
    approve_the_hold(&rig).await;
    give(&rig, DirectiveKind::Approval, "prod", "").await;
    Gke.read(&rig, "new", running(1)).await;
    wait(7200).await;
    assert_held(&Gke.delete(&rig, "old").await, "replacement");
    rig.finding(HeldChange);
}

#[tokio::test(start_paused = true)]
async fn a_cluster_can_be_approved_in_advance_for_a_time() {
    let rig = Hetzner.running(PROTECT, 6).await;
    give(&rig, DirectiveKind::Approval, "staging", "").await;
    Hetzner.delete(&rig, node(1)).await;
    assert_held(&Hetzner.delete(&rig, node(2)).await, "machine_deletes");
    give(&rig, DirectiveKind::Approval, "prod", "").await;
    wait(3599).await;
    for number in 2..=4 {
        assert_forwarded(&Hetzner.delete(&rig, node(number)).await);
    }
    wait(2).await;
    assert_held(&Hetzner.delete(&rig, node(5)).await, "machine_deletes");
}

#[tokio::test(start_paused = true)]
async fn a_runs_approval_covers_only_its_guard_and_its_resource() {
    let rig = Gke.replacing(PROTECT, running(1)).await;
    let allow = |text: &str| rig.gate.guards.allow(text.parse().unwrap());
    allow("replacement:new");
    assert_held(&Gke.delete(&rig, "old").await, "Guard replacement");
    allow("replacement:o*");
    let reply = Gke.delete(&rig, "old").await;
    assert_held(&reply, "Guard undrained_delete");
    assert!(!reply.text().contains("Guard replacement"));
    allow("undrained_delete:clusters/prod/nodePools/old");
    assert_forwarded(&Gke.delete(&rig, "old").await);

    assert!("replacment:old".parse::<RunApproval>().unwrap_err().contains("there are replacement"));
    assert!("replacement".parse::<RunApproval>().is_err());
}

#[tokio::test(start_paused = true)]
async fn a_freeze_holds_rollouts_and_pool_deletes_until_it_ends() {
    for cloud in ALL_POOLS {
        let rig = cloud.replacing("", Pool { status: Status::Starting, ..running(10) }).await;
        give(&rig, DirectiveKind::Freeze, "pro*", "Rancher upgrade").await;
        assert_forwarded(&cloud.delete(&rig, "new").await);
        assert_held(&cloud.upgrade(&rig, "old", 34).await, "(Rancher upgrade)");
        assert_held(&cloud.delete(&rig, "old").await, "frozen until 2027-01-01T01:00:00Z");
        assert_forwarded(&cloud.scale(&rig, "old", 12).await);
        wait(3601).await;
        assert_forwarded(&cloud.upgrade(&rig, "old", 34).await);
    }
}

#[tokio::test(start_paused = true)]
async fn a_freeze_outranks_earlier_approvals_and_yields_to_later_ones() {
    let rig = Rig::new("").await;
    Gke.read(&rig, "a", running(3)).await;
    rig.gate.guards.allow("*:*".parse().unwrap());
    give(&rig, DirectiveKind::Approval, "prod", "").await;
    give(&rig, DirectiveKind::Freeze, "prod", "the image does not exist yet").await;
    let reply = Gke.upgrade(&rig, "a", 34).await;
    assert_held(&reply, "frozen");
    assert!(!reply.text().contains("does not exist"));
    assert!(rig.finding(HeldChange).cause.summary.contains("does not exist"));

    let thaw = Directive { guard: Some(Guard::Freeze), ..for_an_hour(&rig, "prod", "") };
    rig.gate.guards.give(DirectiveKind::Approval, thaw).await.unwrap();
    assert_forwarded(&Gke.upgrade(&rig, "a", 34).await);
}

#[tokio::test(start_paused = true)]
async fn an_approval_by_id_is_given_once_listed_and_revoked() {
    let rig = Gke.replacing("", running(1)).await;
    Gke.delete(&rig, "old").await;
    let (guards, id) = (&rig.gate.guards, rig.finding(HeldChange).id);
    let first = guards.approve(&id, attribution(&rig, "first"), HOUR).await.unwrap();
    let second = guards.approve(&id, attribution(&rig, "second"), 2 * HOUR).await.unwrap();
    assert_eq!(second.directive, first.directive);
    let timeline = format!("{:?}", rig.gate.services.reporter.incident(&id).unwrap().timeline);
    assert_eq!(timeline.matches("Approved").count(), 1, "{timeline}");

    give(&rig, DirectiveKind::Freeze, "staging", "").await;
    let listed: Vec<_> = guards.all_in_force().await.into_iter().map(|it| it.incident).collect();
    assert_eq!(listed, [Some(id.clone()), None]);
    assert_eq!(guards.end(|it| it.id == first.id, attribution(&rig, "")).await.unwrap().len(), 1);
    assert!(guards.hold(&id).await.unwrap().approval.is_none());
    assert_eq!((rig.finding(HeldChange).id, guards.all_in_force().await.len()), (id, 1));
    assert_held(&Gke.delete(&rig, "old").await, "replacement");

    approve_the_hold(&rig).await;
    assert_forwarded(&Gke.delete(&rig, "old").await);
}
