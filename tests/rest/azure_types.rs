//! The types that the catalog names, with reads as full as Azure's.

use noopgate::model::IncidentKind;
use serde_json::{Value, json};

use crate::azure::{BALANCER, CLUSTER, get, put};
use crate::support::*;

/// A gate that has proven the loop.
async fn proven(read: &Pair, write: &Pair) -> Rig {
    let rig = Rig::new("").await;
    let replies = rig.repeat(5, read, write).await;
    let findings = rig.findings(IncidentKind::NoopLoop);
    assert_eq!(replies[4].verdict(), "suppressed", "{:?} {findings:#?}", write.0);
    rig
}

fn with(mut body: Value, more: Value) -> Value {
    noopgate::catalog::overlay(&mut body, more);
    body
}

fn aks(pool: Value) -> Value {
    let pool = with(json!({"name": "p", "count": 3, "vmSize": "Standard_D2s_v5"}), pool);
    let vault = json!({"enabled": true, "config": {"enableSecretRotation": "false"}});
    json!({"location": "eastus", "properties": {
        "agentPoolProfiles": [pool], "addonProfiles": {"azureKeyvaultSecretsProvider": vault},
    }})
}

#[tokio::test(start_paused = true)]
async fn a_cluster_equals_what_aks_fills_in_but_not_a_pool_that_is_stopped_or_rolled_back() {
    let pool = json!({
        "osType": "Linux", "osSKU": "Ubuntu", "type": "VirtualMachineScaleSets", "enableFIPS": false,
        "powerState": {"code": "Running"}, "nodeImageVersion": "AKSUbuntu-2", "eTag": "1",
        "upgradeSettings": {"maxSurge": "10%"}, "securityProfile": {"enableVTPM": false},
    });
    let filled = json!({"sku": {"name": "Base", "tier": "Free"}, "properties": {
        "provisioningState": "Succeeded", "nodeResourceGroup": "MC_rg_c_eastus", "securityProfile": {},
        "servicePrincipalProfile": {"clientId": "msi"}, "oidcIssuerProfile": {"enabled": false},
    }});
    let read = get(CLUSTER, &with(aks(pool), filled));
    for change in [json!({"powerState": {"code": "Stopped"}}), json!({"nodeImageVersion": "old"})] {
        let rig = proven(&read, &put(CLUSTER, &aks(json!({"nodeTaints": []})))).await;
        let changed = put(CLUSTER, &aks(with(change, json!({"nodeTaints": []}))));
        assert_eq!(rig.repeat(1, &read, &changed).await[0].verdict(), "forwarded");
    }
}

#[tokio::test(start_paused = true)]
async fn a_child_is_licensed_by_its_parents_read() {
    let cases = [
        (BALANCER, "backendAddressPools", json!({"backendIPConfigurations": [{"id": "/nic"}]})),
        (
            "Microsoft.Network/virtualNetworks/v",
            "subnets",
            json!({"purpose": "x", "delegations": []}),
        ),
        (
            "Microsoft.Network/networkSecurityGroups/g",
            "securityRules",
            json!({"sourcePortRanges": []}),
        ),
        ("Microsoft.Network/routeTables/t", "routes", json!({"hasBgpOverride": true})),
    ];
    for (parent, collection, filled) in cases {
        let sent = json!({"properties": {"description": "a"}});
        let child = with(sent.clone(), json!({"name": "one", "id": "/x", "properties": filled}));
        let read = get(parent, &json!({"properties": {collection: [child]}}));
        let path = format!("{parent}/{collection}/one");
        let rig = proven(&read, &put(&path, &sent)).await;
        let changed = put(&path, &json!({"properties": {"description": "b"}}));
        assert_eq!(rig.repeat(1, &read, &changed).await[0].verdict(), "forwarded");
    }
}

#[tokio::test(start_paused = true)]
async fn a_record_set_is_found_among_all_of_its_zones() {
    let zone = "Microsoft.Network/dnsZones/example.com";
    let records = |last: [u8; 2]| {
        let addresses = last.map(|last| json!({"ipv4Address": format!("192.0.2.{last}")}));
        json!({"properties": {"TTL": 60, "ARecords": addresses}})
    };
    let filled = json!({"name": "www", "type": "Microsoft.Network/dnszones/A",
        "properties": {"fqdn": "www.example.com.", "targetResource": {}}});
    let text = json!({"name": "www", "type": "Microsoft.Network/dnszones/TXT"});
    let read =
        get(&format!("{zone}/all"), &json!({"value": [with(records([1, 2]), filled), text]}));
    let rig = proven(&read, &put(&format!("{zone}/A/www"), &records([2, 1]))).await;
    assert_eq!(rig.finding(IncidentKind::NoopLoop).cause.field.unwrap(), "properties.ARecords");
}

#[tokio::test(start_paused = true)]
async fn a_deployment_may_have_changed_any_resource() {
    let body = json!({"location": "eastus"});
    let (read, write) = (get(BALANCER, &body), put(BALANCER, &body));
    let rig = proven(&read, &write).await;
    let (deployment, accepted) = put("Microsoft.Resources/deployments/d", &json!({}));
    rig.exchange_as("pipeline", deployment, accepted).await;
    assert_eq!(rig.repeat(1, &read, &write).await[0].verdict(), "forwarded");
}

#[tokio::test(start_paused = true)]
async fn a_secret_below_a_field_that_is_shown_is_neither_shown_nor_suppressed() {
    let image = json!({"storageProfile": {"osDisk": {"image": {"uri": "https://b/?sig=hunter2"}}}});
    for (path, properties) in [
        ("Microsoft.Compute/virtualMachineScaleSets/s", json!({"virtualMachineProfile": image})),
        (&format!("{CLUSTER}/agentPools/p"), json!({"adminPassword": "hunter2"})),
    ] {
        let rig = Rig::new("loops: {ignored: suppress}").await;
        let write = put(path, &json!({"properties": properties}));
        let replies = rig.repeat(8, &get(path, &json!({"properties": {}})), &write).await;
        assert_eq!(verdicts(&replies), ["forwarded"; 8]);
        assert!(!format!("{:?}", rig.finding(IncidentKind::NoopLoop)).contains("hunter2"));
    }
}
