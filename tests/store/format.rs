//! A file of format 1, as a real gate left it, must stay readable.
//!
//! To write it again before the format is released:
//! `NOOPGATE_WRITE_FIXTURE=1 cargo test --test store format`.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::time::Duration;

use noopgate::budgets::Throttle;
use noopgate::guards::DirectiveKind;
use noopgate::guards::rules::{Attribution, Cluster, Directive};
use noopgate::model::{Clock, IncidentKind, Time};
use noopgate::store::{FILE_NAME, Store};
use serde_json::json;
use tempfile::TempDir;

use crate::support::{Pair, Rig, START, ok, request};
use crate::valkey::Valkey;

const FIXTURE: &str = "tests/store/format-1";
const FILES: [&str; 2] = [FILE_NAME, "state.db.clean"];

const CLUSTER: &str = "https://container.googleapis.com/v1/projects/p/locations/z-a/clusters/c";
const ZONE: &str = "https://compute.googleapis.com/compute/v1/projects/p/zones/z-a";
const DAY: Duration = Duration::from_hours(24);

async fn open(folder: &Path, at: Time) -> Rig {
    let clock = Clock::starting_at(at);
    let store = Store::open(&folder.join(FILE_NAME), clock.clone()).await.unwrap();
    Rig::on_store("", clock, store).await
}

async fn close(rig: Rig) {
    rig.gate.services.reporter.flush().await;
    rig.gate.services.store.close().await;
}

fn pool_loop() -> (Pair, Pair) {
    let pool = json!({
        "name": "web", "status": "RUNNING", "version": "1.33.5-gke.100", "initialNodeCount": 3,
        "locations": ["z-a"], "config": { "machineType": "e2-small", "imageType": "COS_CONTAINERD" },
    });
    let update = json!({ "imageType": "cos_containerd" });
    let done = json!({ "name": "operation-1", "status": "DONE" });
    (
        (request(&format!("GET {CLUSTER}/nodePools"), ""), ok(json!({ "nodePools": [pool] }))),
        (request(&format!("PUT {CLUSTER}/nodePools/web"), update), ok(done)),
    )
}

async fn read_machines(rig: &Rig) {
    let machine = json!({ "name": "vm", "status": "RUNNING", "labels": { "cluster": "c" } });
    rig.exchange(request(&format!("GET {ZONE}/instances/vm"), ""), ok(machine)).await;
    let group = json!({ "name": "grp", "targetSize": 3 });
    rig.exchange(request(&format!("GET {ZONE}/instanceGroupManagers/grp"), ""), ok(group)).await;
}

async fn delete_pool(rig: &Rig) -> String {
    let delete = request(&format!("DELETE {CLUSTER}/nodePools/web"), "");
    rig.exchange(delete, ok("{}")).await.verdict().into()
}

/// Leaves records in every table that a single process has.
async fn live_a_little(folder: &Path) {
    let rig = open(folder, START).await;
    let (gate, (read, write)) = (&rig.gate, pool_loop());
    read_machines(&rig).await;
    rig.repeat(8, &read, &write).await;
    let id = rig.finding(IncidentKind::NoopLoop).id;
    gate.services.reporter.silence(&id, DAY, "admin", Some("known".into())).await.unwrap();

    let (until, by) = (START + DAY, "admin".to_owned());
    let throttle = Throttle { until, by: by.clone(), ..Throttle::default() };
    gate.services
        .store
        .update("noisy", |kept: &mut Throttle| kept.clone_from(&throttle))
        .await
        .unwrap();
    let given = Attribution { by, reason: Some("upgrade".into()), at: gate.services.clock.now() };
    let freeze = Directive { cluster: "c".into(), until, given, ..Directive::default() };
    gate.guards.give(DirectiveKind::Freeze, freeze).await.unwrap();
    assert_eq!(delete_pool(&rig).await, "held");
    close(rig).await;
}

/// Each record's table and id.
fn records(folder: &Path) -> Vec<(String, String)> {
    let database = rusqlite::Connection::open(folder.join(FILE_NAME)).unwrap();
    let mut select = database.prepare("SELECT kind, id FROM records").unwrap();
    select.query_map([], |row| row.try_into()).unwrap().map(Result::unwrap).collect()
}

fn tables(folder: &Path) -> BTreeSet<String> {
    records(folder).into_iter().map(|(table, _)| table).collect()
}

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for name in FILES {
        fs::copy(from.join(name), to.join(name)).unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn every_record_in_a_file_of_format_1_is_still_read() {
    let (today, old) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    live_a_little(today.path()).await;
    if std::env::var_os("NOOPGATE_WRITE_FIXTURE").is_some() {
        copy(today.path(), FIXTURE.as_ref());
    }
    copy(FIXTURE.as_ref(), old.path());
    let saved = records(old.path());
    let retired: Vec<_> = (&tables(old.path()) - &tables(today.path())).into_iter().collect();
    assert_eq!(retired, ["traffic"]);
    assert_eq!(tables(old.path()).len(), 12, "{saved:#?}");

    let rig = open(old.path(), START + Duration::from_secs(600)).await;
    let (shared, (read, write)) = (&rig.gate.services, pool_loop());
    assert_eq!(rig.findings(IncidentKind::NoopLoop).len(), 1);
    let [_, hour, _, week] = shared.reporter.plots().await;
    assert_eq!((hour.total.calls, week.total.calls, week.total.by_verdict.held), (19, 19, 1));
    // A change to the catalog may change digests, so the loop may have to be proven again.
    assert_eq!(rig.repeat(8, &read, &write).await[7].verdict(), "suppressed");
    assert_eq!(delete_pool(&rig).await, "held");
    assert_eq!(shared.store.list::<Throttle>("").await.unwrap()[0].1.by, "admin");
    read_machines(&rig).await;
    shared.reporter.flush().await;

    // Every record has now been used, and one that did not decode would count as forgotten.
    let lost: Vec<_> =
        saved.iter().filter(|(_, id)| shared.store.forgotten_at(id) > Time(0)).collect();
    assert!(lost.is_empty() && shared.store.health().set_aside.is_none(), "{lost:?}");
}

/// A row of format 1 is a hash of its version and of its header and value in CBOR.
fn copy_to_valkey(folder: &Path, valkey: &Valkey) {
    let database = rusqlite::Connection::open(folder.join(FILE_NAME)).unwrap();
    let mut select =
        database.prepare("SELECT kind, id, durable, expires_at, value FROM records").unwrap();
    let mut client = redis::Client::open(valkey.url("valkey")).unwrap();
    for row in select.query_map([], |row| row.try_into()).unwrap() {
        let (table, id, durable, expires_at, value): (String, String, bool, i64, Vec<u8>) =
            row.unwrap();
        let mut bytes = Vec::new();
        ciborium::into_writer(&(&table, &id, durable, 1, expires_at.cast_unsigned()), &mut bytes)
            .unwrap();
        bytes.extend(value);
        let mut save = redis::cmd("HSET");
        save.arg(format!("noopgate:record:{table}:{id}"))
            .arg("version")
            .arg(1)
            .arg("row")
            .arg(bytes);
        save.exec(&mut client).unwrap();
    }
    valkey.ask::<()>(&["HSET", "noopgate:meta", "format", "1"]);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Valkey: cargo xtask lab"]
async fn every_record_in_a_valkey_of_format_1_is_still_read() {
    let (valkey, old) = (Valkey::start(), TempDir::new().unwrap());
    copy(FIXTURE.as_ref(), old.path());
    copy_to_valkey(old.path(), &valkey);
    let clock = Clock::starting_at(START + Duration::from_secs(600));
    let store = valkey.connect("valkey", &[], clock.clone()).await.unwrap();
    assert_eq!(store.health().records, records(old.path()).len());

    let rig = Rig::on_store("", clock, store.clone()).await;
    let [held] = &store.list::<Cluster>("").await.unwrap()[..] else { panic!("one cluster") };
    let id = held.1.holds.keys().next().unwrap();
    assert_eq!(rig.gate.guards.hold(id).await.unwrap().freezes.len(), 1);
    assert_eq!(delete_pool(&rig).await, "held");
    assert_eq!(rig.finding(IncidentKind::HeldChange).id, *id);
    read_machines(&rig).await;
    assert!(records(old.path()).iter().all(|(_, id)| store.forgotten_at(id) == Time(0)));
}
