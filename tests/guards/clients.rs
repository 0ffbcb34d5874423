//! `mass_deletes`, and the freeze of a client.

use noopgate::guards::DirectiveKind;
use noopgate::guards::rules::Directive;
use noopgate::model::IncidentKind::{HeldChange, RiskyChange};

use crate::clouds::Pools::Gke;
use crate::clouds::{ALL_MACHINES, Machine, node, query, running, xml};
use crate::directives::{approve_the_hold, attribution, for_an_hour};
use crate::protected::database;
use crate::support::{Reply, Rig, answer, wait};
use crate::{assert_forwarded, assert_held};

async fn delete(rig: &Rig, client: &str, number: u32) -> Reply {
    rig.exchange_as(client, database(&format!("db-{number}")), xml("<R/>")).await
}

#[tokio::test(start_paused = true)]
async fn the_fifty_first_delete_of_one_client_is_flagged_in_one_incident() {
    let rig = Rig::new("protect: [ci]").await;
    for number in (0..50).chain(0..50) {
        delete(&rig, "ci", number).await;
        delete(&rig, "another", number).await;
    }
    assert_eq!(rig.findings(RiskyChange), []);
    for number in 50..60 {
        assert_forwarded(&delete(&rig, "ci", number).await);
    }
    assert_eq!(rig.finding(RiskyChange).client, "ci");
    let flags = r#"noopgate_guard_objections_total{guard="mass_deletes",action="flagged"} 10"#;
    assert!(rig.gate.services.reporter.metrics().encode().contains(flags));
}

#[tokio::test(start_paused = true)]
async fn held_deletes_go_on_when_the_budget_refills_or_for_as_long_as_they_are_approved() {
    let rig = Rig::new("guards: { mass_deletes: { action: hold, max: 2 } }").await;
    rig.exchange_as("ci", database("refused"), answer(403, "<R/>")).await;
    for first in [0, 2] {
        wait(601).await;
        for number in [first, first + 1] {
            assert_forwarded(&delete(&rig, "ci", number).await);
        }
        assert_held(&delete(&rig, "ci", first + 2).await, "at most 2 resources within 10m");
    }
    approve_the_hold(&rig).await;
    for number in 4..9 {
        assert_forwarded(&delete(&rig, "ci", number).await);
    }
}

#[tokio::test(start_paused = true)]
async fn only_machines_that_belong_to_no_cluster_count() {
    for cloud in ALL_MACHINES {
        let policy = "guards: { mass_deletes: { action: hold, max: 1 } }";
        let rig = cloud.running(policy, 3).await;
        for number in 1..=5 {
            assert_forwarded(&cloud.delete(&rig, node(number)).await);
        }
        let alone = [6, 7].map(|number| Machine { cluster: None, ..node(number) });
        cloud.list(&rig, alone).await;
        assert_forwarded(&cloud.delete(&rig, alone[0]).await);
        assert_held(&cloud.delete(&rig, alone[1]).await, "mass_deletes");
    }
}

#[tokio::test(start_paused = true)]
async fn a_frozen_clients_writes_are_all_held_and_listed_without_their_secrets() {
    let rig = Rig::new("").await;
    let freeze =
        Directive { client: Some("controller".into()), ..for_an_hour(&rig, "", "upgrade") };
    rig.gate.guards.give(DirectiveKind::Freeze, freeze).await.unwrap();
    let modify = "Action=ModifyDBInstance&Version=2014-10-31&DBInstanceIdentifier=orders\
                  &BackupRetentionPeriod=1&MasterUserPassword=s3cret";
    for _ in 0..2 {
        assert_held(&rig.exchange(query("rds", modify), xml("<R/>")).await, "client is frozen");
        assert_held(&Gke.upgrade(&rig, "web", 34).await, "(upgrade)");
        assert_held(&delete(&rig, "controller", 1).await, "client is frozen");
    }
    assert_forwarded(&delete(&rig, "another", 2).await);
    let read = Gke.request("GET", "/web", "");
    assert_forwarded(&rig.exchange(read, answer(200, Gke.body("web", running(3)))).await);

    let evidence = rig.finding(HeldChange).evidence;
    let listed: Vec<_> =
        evidence.iter().filter(|it| it.condition == "resource").map(|it| &it.detail).collect();
    let [modified, upgraded, deleted] = listed[..] else { panic!("{listed:#?}") };
    assert!(
        modified.contains("BackupRetentionPeriod = ") && !modified.contains("s3cret"),
        "{modified}"
    );
    assert!(upgraded.contains("version = \"1.34.1-gke.100\""), "{upgraded}");
    assert!(deleted.ends_with("db-instance/db-1 (DeleteDBInstance)"), "{deleted}");

    rig.gate.guards.end(|_| true, attribution(&rig, "")).await.unwrap();
    assert_forwarded(&Gke.upgrade(&rig, "web", 34).await);
}
