use noopgate::model::IncidentKind;
use serde_json::{Value, json};

use crate::support::*;

const GROUP: &str = "https://management.azure.com/subscriptions/SUB/resourceGroups/rg/providers";

fn url(path: &str) -> String {
    format!("{GROUP}/{path}?api-version=2024-05-01")
}

fn get(path: &str, state: &Value) -> Pair {
    (request(&format!("GET {}", url(path)), ""), ok(state))
}

fn put(path: &str, body: &Value) -> Pair {
    (request(&format!("PUT {}", url(path)), body), ok(body))
}

const BALANCER: &str = "Microsoft.Network/loadBalancers/lb";

fn rule(properties: Value) -> Value {
    json!({"properties": {"loadBalancingRules": [{"name": "r", "properties": properties}]}})
}

#[tokio::test(start_paused = true)]
async fn a_default_that_azure_fills_in_is_suppressed_and_named() {
    let rig = Rig::new("").await;
    let mut state = rule(json!({"frontendPort": 80, "idleTimeoutInMinutes": 4}));
    state["etag"] = json!("W/\"2\"");
    let read = get(BALANCER, &state);
    let replies = rig.repeat(5, &read, &put(BALANCER, &rule(json!({"frontendPort": 80})))).await;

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
