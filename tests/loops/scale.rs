//! Many resources.

use noopgate::model::Clock;
use noopgate::store::{Settings, Store};
use serde_json::json;
use tempfile::TempDir;

use crate::gke::{F, S, count};
use crate::support::*;

const ACCOUNTS: &str = "https://management.azure.com/subscriptions/s/resourceGroups/g/providers/Microsoft.Storage/storageAccounts";
const NO_STORMS: &str = "storms: { rate: 1000000/s }";

/// Its store has 1 MiB.
async fn small_rig(folder: &TempDir) -> Rig {
    let (clock, settings) =
        (Clock::starting_at(START), Settings { memory_mib: 1, ..Settings::default() });
    let store = Store::connect(settings, folder.path(), clock.clone()).await.unwrap();
    Rig::on_store(NO_STORMS, clock, store).await
}

async fn call(rig: &Rig, method: &str, number: usize, sku: &str) -> String {
    let line = format!("{method} {ACCOUNTS}/account{number}?api-version=2024-01-01");
    let account = json!({"location": "eastus", "sku": {"name": sku}});
    let body = if method == "GET" { String::new() } else { account.to_string() };
    rig.exchange(request(&line, body), ok(account)).await.verdict().into()
}

#[tokio::test(start_paused = true)]
async fn a_healthy_controller_reconciles_1250_resources_a_mebibyte_with_no_incident() {
    let folder = TempDir::new().unwrap();
    let rig = small_rig(&folder).await;
    for number in 0..1250 {
        call(&rig, "GET", number, "old").await;
        assert_eq!(call(&rig, "PUT", number, "new").await, F);
    }
    wait(60).await;
    for number in 0..1250 {
        call(&rig, "GET", number, "new").await;
    }
    let incidents = rig.gate.services.reporter.incidents();
    assert!(incidents.is_empty(), "{:?}", incidents[0]);
    assert_eq!(rig.gate.services.store.health().evictions, 0);
}

#[tokio::test(start_paused = true)]
async fn loops_that_are_packed_between_passes_are_proven_and_a_change_passes() {
    const LOOPS: usize = 800;
    let folder = TempDir::new().unwrap();
    let rig = small_rig(&folder).await;
    for (read, verdict) in [("a", F), ("a", F), ("a", F), ("a", S), ("drifted", F)] {
        let mut verdicts = Vec::new();
        for number in 0..LOOPS {
            call(&rig, "GET", number, read).await;
            verdicts.push(call(&rig, "PUT", number, "a").await);
        }
        // Now and then one is packed between its read and its write, and so forwarded.
        let least = if verdict == S { LOOPS * 98 / 100 } else { LOOPS };
        assert!(count(&verdicts, verdict) >= least, "{read}: {verdicts:?}");
        wait(30).await;
    }
}
