use noopgate::model::IncidentKind;
use serde_json::{Value, json};

use crate::support::*;

const GROUP: &str = "https://management.azure.com/subscriptions/SUB/resourceGroups/rg/providers";

fn url(path: &str) -> String {
    format!("{GROUP}/{path}?api-version=2024-05-01")
}

pub fn get(path: &str, state: &Value) -> Pair {
    (request(&format!("GET {}", url(path)), ""), ok(state))
}

pub fn put(path: &str, body: &Value) -> Pair {
    (request(&format!("PUT {}", url(path)), body), ok(body))
}

pub const BALANCER: &str = "Microsoft.Network/loadBalancers/lb";

fn rule(properties: Value) -> Value {
    json!({"properties": {"loadBalancingRules": [{"name": "r", "properties": properties}]}})
}

#[tokio::test(start_paused = true)]
async fn a_default_that_azure_fills_in_is_suppressed_and_named() {
    let rig = Rig::new("").await;
    let mut state = rule(json!({"frontendPort": 80, "idleTimeoutInMinutes": 4}));
    state["etag"] = json!("W/\"2\"");
    let read = get(BALANCER, &state);
    let write = (put(BALANCER, &rule(json!({"frontendPort": 80}))).0, ok(&state));
    let replies = rig.repeat(5, &read, &write).await;

    assert_eq!(
        verdicts(&replies),
        ["forwarded", "forwarded", "forwarded", "suppressed", "suppressed"]
    );
    assert_eq!((replies[4].status.as_u16(), replies[4].json()), (200, state));
    assert_eq!(
        rig.finding(IncidentKind::NoopLoop).cause.field.unwrap(),
        "properties.loadBalancingRules[r].properties.idleTimeoutInMinutes"
    );
    let changed = put(BALANCER, &rule(json!({"frontendPort": 80, "idleTimeoutInMinutes": 5})));
    assert_eq!(verdicts(&rig.repeat(1, &read, &changed).await), ["forwarded"]);
}

#[tokio::test(start_paused = true)]
async fn an_id_in_other_capitals_is_suppressed_but_a_tag_in_other_capitals_is_a_change() {
    let rig = Rig::new("").await;
    let body = |group: &str, team: &str| {
        let mut body = rule(
            json!({"probe": {"id": format!("/subscriptions/s/resourceGroups/{group}/probes/p")}}),
        );
        body["tags"] = json!({"id": team});
        body
    };
    let read = get("microsoft.network/LOADBALANCERS/LB", &body("RG", "web"));
    let replies = rig.repeat(4, &read, &put(BALANCER, &body("rg", "web"))).await;

    assert_eq!(replies[3].verdict(), "suppressed");
    assert_eq!(
        rig.finding(IncidentKind::NoopLoop).cause.field.unwrap(),
        "properties.loadBalancingRules[r].properties.probe.id"
    );
    let replies = rig.repeat(8, &read, &put(BALANCER, &body("rg", "Web"))).await;
    assert_eq!(verdicts(&replies), ["forwarded"; 8]);
}

pub const CLUSTER: &str = "Microsoft.ContainerService/managedClusters/c";

fn cluster(extra: Value) -> Value {
    let mut cluster = json!({"location": "eastus", "properties": {"dnsPrefix": "c"}});
    noopgate::catalog::overlay(&mut cluster["properties"], extra);
    cluster
}

/// A pass in which the write is accepted, and its operation is polled to its end.
async fn polled_pass(rig: &Rig, read: &Pair, body: &Value) -> Reply {
    const STATUS: &str = "https://management.azure.com/subscriptions/SUB/providers/Microsoft.ContainerService/\
        locations/eastus/operations/op-1?api-version=2017-08-31";
    rig.exchange(read.0.clone(), read.1.clone()).await;
    let (write, mut accepted) = put(CLUSTER, body);
    accepted.headers_mut().insert("azure-asyncoperation", STATUS.parse().unwrap());
    let reply = rig.exchange(write, accepted).await;
    if reply.verdict() == "forwarded" {
        rig.exchange(request(&format!("GET {STATUS}"), ""), ok(json!({"status": "Succeeded"})))
            .await;
    }
    wait(30).await;
    reply
}

#[tokio::test(start_paused = true)]
async fn a_list_that_aks_keeps_is_flagged_and_is_suppressed_only_on_request() {
    let kept = json!({"provisioningState": "Succeeded", "apiServerAccessProfile": {"authorizedIPRanges": ["192.0.2.1/32"]}});
    let read = get(CLUSTER, &cluster(kept));
    for (policy, verdict) in [("", "forwarded"), ("loops: {ignored: suppress}", "suppressed")] {
        let rig = Rig::new(policy).await;
        for _ in 0..4 {
            polled_pass(&rig, &read, &cluster(json!({}))).await;
        }
        let reply = polled_pass(&rig, &read, &cluster(json!({}))).await;
        assert_eq!(reply.verdict(), verdict);
        assert_eq!(reply.headers.contains_key("azure-asyncoperation"), verdict == "forwarded");
        let field = rig.finding(IncidentKind::NoopLoop).cause.field.unwrap();
        assert_eq!(field, "properties.apiServerAccessProfile.authorizedIPRanges");

        let emptied = cluster(json!({"apiServerAccessProfile": {"authorizedIPRanges": []}}));
        assert_eq!(polled_pass(&rig, &read, &emptied).await.verdict(), "forwarded");
    }
}

#[tokio::test(start_paused = true)]
async fn identical_writes_with_an_effect_are_never_suppressed() {
    let same = |path: &str, body: Value| (get(path, &body), put(path, &body));
    let image = |reference: Value| json!({"properties": {"virtualMachineProfile": {"storageProfile": {"imageReference": reference}}}});
    let pool = format!("{CLUSTER}/agentPools/p");
    let cases = [
        (
            get(CLUSTER, &cluster(json!({"provisioningState": "Failed"}))),
            put(CLUSTER, &cluster(json!({}))),
        ),
        (
            get(&pool, &json!({})),
            (
                request(&format!("POST {}", url(&format!("{pool}/upgradeNodeImageVersion"))), ""),
                ok(""),
            ),
        ),
        same(CLUSTER, cluster(json!({"servicePrincipalProfile": {"secret": "hunter2"}}))),
        same("Microsoft.Compute/virtualMachineScaleSets/s", image(json!({"version": "latest"}))),
        same(
            "Microsoft.Compute/virtualMachineScaleSets/s",
            image(json!({"id": "/galleries/g/images/i"})),
        ),
        same(
            "Microsoft.App/containerApps/a",
            json!({"properties": {"template": {"containers": [{"image": "shop:v1"}]}}}),
        ),
        same("Microsoft.Resources/deployments/d", json!({"properties": {"mode": "Incremental"}})),
        same(
            "Microsoft.Compute/virtualMachines/vm/runCommands/r",
            json!({"properties": {"source": {"script": "reboot"}}}),
        ),
    ];
    for (read, write) in cases {
        let rig = Rig::new("loops: {ignored: suppress}").await;
        assert_eq!(
            verdicts(&rig.repeat(8, &read, &write).await),
            ["forwarded"; 8],
            "{:?}",
            write.0
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_type_that_the_catalog_does_not_name_is_suppressed_by_convention() {
    let rig = Rig::new("").await;
    let body = json!({"location": "East US", "properties": {"retentionDays": 30}});
    let item = json!({"id": "/x", "name": "Two", "location": "eastus", "tags": {}, "etag": "1",
        "properties": {"retentionDays": 30, "provisioningState": "Succeeded"}});
    let list =
        get("Microsoft.Example/widgets/one/parts", &json!({"value": [{"name": "other"}, item]}));
    let write = put("Microsoft.Example/widgets/one/parts/two", &body);
    assert_eq!(rig.repeat(4, &list, &write).await[3].verdict(), "suppressed");

    let stale = (with_header(write.0.clone(), "if-match", "0"), answer(412, "{}"));
    assert_eq!(rig.repeat(1, &list, &stale).await[0].verdict(), "forwarded");
}

const STORAGE: &str = "Microsoft.Storage/storageAccounts/sa";

fn storage(sku: &str) -> Value {
    json!({"location": "eastus", "kind": "StorageV2", "sku": {"name": sku}})
}

#[tokio::test(start_paused = true)]
async fn a_blind_write_is_flagged_and_is_throttled_only_on_request() {
    for (policy, throttles) in [("", false), ("loops: {unproven: throttle}", true)] {
        let rig = Rig::new(policy).await;
        let (write, accepted) = put(STORAGE, &storage("Standard_LRS"));
        let mut replies = Vec::new();
        for _ in 0..60 {
            replies.push(rig.exchange(write.clone(), accepted.clone()).await);
            wait(20).await;
        }
        assert!(rig.finding(IncidentKind::NoopLoop).resource.ends_with("storageaccounts/sa"));
        assert!(!verdicts(&replies).contains(&"suppressed"));
        let throttled = replies.iter().find(|reply| reply.verdict() == "throttled");
        assert_eq!(throttled.is_some(), throttles);
        if let Some(reply) = throttled {
            assert_eq!(
                (reply.status.as_u16(), &reply.json()["error"]["code"]),
                (429, &json!("TooManyRequests"))
            );
            assert!(reply.headers["retry-after"].to_str().unwrap().parse::<u64>().unwrap() <= 60);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_create_that_can_never_succeed_gets_its_own_error_between_real_tries() {
    let rig = Rig::new("loops: {unproven: throttle}").await;
    let error =
        json!({"error": {"code": "AccountNameInvalid", "message": "sa is not a valid name"}});
    let read =
        (get(STORAGE, &json!({})).0, answer(404, json!({"error": {"code": "ResourceNotFound"}})));
    let write = (put(STORAGE, &storage("Standard_LRS")).0, answer(400, &error));
    let replies = rig.repeat(40, &read, &write).await;

    let late = verdicts(&replies[20..]);
    assert!(late.contains(&"replayed") && late.contains(&"forwarded"), "{late:?}");
    assert!(replies.iter().all(|reply| reply.status == 400 && reply.json() == error));
    assert_eq!(
        rig.finding(IncidentKind::FailingLoop).cause.error_code.unwrap(),
        "AccountNameInvalid"
    );
    assert_eq!(
        rig.repeat(1, &read, &put(STORAGE, &storage("Standard_GRS"))).await[0].verdict(),
        "forwarded"
    );
}
