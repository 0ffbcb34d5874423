//! Many resources that do not loop.

use serde_json::json;

use crate::gke::F;
use crate::support::*;

const ACCOUNTS: &str = "https://management.azure.com/subscriptions/s/resourceGroups/g/providers/Microsoft.Storage/storageAccounts";
/// The store's default cap, shared by 40,000 resources.
const BYTES_PER_RESOURCE: usize = (48 << 20) / 40_000;

#[tokio::test(start_paused = true)]
async fn a_healthy_controller_reconciles_5000_resources_with_no_incident_in_little_memory() {
    let resources = std::env::var("NOOPGATE_TEST_RESOURCES").map_or(5000, |n| n.parse().unwrap());
    let rig = Rig::new("storms: { rate: 1000000/s }").await;
    let url = |number| format!("{ACCOUNTS}/account{number}?api-version=2024-01-01");
    let account = |sku| json!({"location": "eastus", "sku": {"name": sku}});
    let read = async |number, sku| {
        rig.exchange(request(&format!("GET {}", url(number)), ""), ok(account(sku))).await;
    };
    for number in 0..resources {
        read(number, "old").await;
        let write = request(&format!("PUT {}", url(number)), account("new"));
        assert_eq!(rig.exchange(write, ok(account("new"))).await.verdict(), F);
    }
    wait(60).await;
    for number in 0..resources {
        read(number, "new").await;
    }
    let incidents = rig.gate.shared.reporter.incidents();
    assert!(incidents.is_empty(), "{:?}", incidents[0]);
    let health = rig.gate.shared.store.health();
    let each = health.bytes / resources;
    println!("{each} bytes for each watched resource");
    assert!(each < BYTES_PER_RESOURCE);
    assert_eq!(health.evictions, 0);
}
