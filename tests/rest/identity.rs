//! Which requests count as one write, and what a wrong catalog entry can cost.

use bytes::Bytes;
use http::Request;
use noopgate::catalog::Catalog;
use noopgate::dialect::{self, Decoded, Incoming};
use noopgate::model::{Intent, Key};
use serde_json::{Value, json};

use crate::azure::{CLUSTER, get, put};
use crate::support::*;

const THING: &str = "https://api.acme.test/things/t";

fn with_fields(fields: Value) -> String {
    let resources = json!({"any": {"fields": fields}});
    json!({"catalog": [{"service": "acme/api", "hosts": ["api.acme.test"], "resources": resources}]})
        .to_string()
}

fn read(state: &Value) -> Pair {
    (request(&format!("GET {THING}"), ""), ok(state))
}

fn write(body: &Value) -> Pair {
    (request(&format!("PUT {THING}"), body), answer(204, ""))
}

async fn proven(policy: &str, read: &Pair, write: &Pair) -> Rig {
    let rig = Rig::new(policy).await;
    assert_eq!(rig.repeat(5, read, write).await[4].verdict(), "suppressed", "{:?}", write.0);
    rig
}

async fn next(rig: &Rig, read: &Pair, write: &Pair) -> String {
    rig.repeat(1, read, write).await[0].verdict().into()
}

fn intent(request: Request<Bytes>) -> Intent {
    let catalog = Catalog::new(&[]).unwrap();
    let (head, body) = request.into_parts();
    let host = head.uri.authority().unwrap().as_str();
    let incoming = Incoming { host, head: &head, body: Some(&body) };
    let (dialect, _) = dialect::of_host(incoming.host_name(), &catalog);
    let decoded = Decoded::new(dialect, &incoming, &catalog, &Key::derive(b"key"));
    decoded.write().unwrap().intents[0].clone()
}

#[tokio::test(start_paused = true)]
async fn a_wrong_mark_loses_neither_a_change_nor_a_repair() {
    let rules =
        |modes: [&str; 2]| json!({"size": 1, "rules": modes.map(|mode| json!({"mode": mode}))});
    let (usual, swapped) = (rules(["allow", "deny"]), rules(["deny", "allow"]));
    for fields in [
        json!({"rules.mode": {"ignore": "output"}}),
        json!({"rules.mode": {"ignore": "bookkeeping"}}),
        json!({"rules.mode": {"ignore": "token"}}),
        json!({"rules": {"ignore": "output"}}),
        json!({"rules": {"same": ["set"], "keep_order": true}}),
    ] {
        for (state, body) in [(&usual, &swapped), (&swapped, &usual)] {
            let rig = proven(&with_fields(fields.clone()), &read(&usual), &write(&usual)).await;
            assert_eq!(
                next(&rig, &read(state), &write(body)).await,
                "forwarded",
                "{fields} {body}"
            );
        }
    }
}

#[tokio::test(start_paused = true)]
async fn an_echo_of_a_moving_etag_or_update_time_is_a_repeat() {
    for name in ["etag", "resourceVersion", "lastModifiedUtc", "changed_on"] {
        let rig = Rig::new(&with_fields(json!({}))).await;
        let mut verdict = String::new();
        for pass in 0..5 {
            let state = json!({"size": 1, "meta": {name: format!("2027-01-01T00:00:0{pass}Z")}});
            let (put, done) = write(&state);
            let put = with_header(put, "x-acme-request-id", &pass.to_string());
            verdict = next(&rig, &read(&state), &(put, done)).await;
        }
        assert_eq!(verdict, "suppressed", "{name}");
    }
}

#[test]
fn another_port_account_or_header_is_another_write() {
    let to = |url: &str| request(&format!("PUT {url}"), r#"{"name": "web"}"#);
    let server = || to("https://api.hetzner.cloud/v1/servers/1");
    let arm = || put(CLUSTER, &json!({"location": "eastus"})).0;
    for (one, other) in [
        (to(THING), to("https://api.acme.test:8443/things/t")),
        (server(), to("https://api.hetzner.cloud:8443/v1/servers/1")),
        (server(), with_header(server(), "authorization", "Bearer other")),
        (arm(), with_header(arm(), "aks-feature", "on")),
    ] {
        assert_ne!(intent(one).fingerprint, intent(other.clone()).fingerprint, "{other:?}");
    }
    for noise in ["authorization", "x-ms-client-request-id", "x-server-timeout", "traceparent"] {
        let noisy = with_header(arm(), noise, "1");
        assert_eq!(intent(arm()).fingerprint, intent(noisy).fingerprint, "{noise}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_read_licenses_only_a_write_with_the_same_unknown_headers() {
    let state = json!({"size": 1});
    let in_version = |(request, answer): Pair, version| {
        let request = with_header(request, "accept", "application/vnd.acme+json");
        (with_header(request, "x-acme-api-version", version), answer)
    };
    let (policy, write) = (with_fields(json!({})), in_version(write(&state), "2"));
    proven(&policy, &in_version(read(&state), "2"), &write).await;
    let replies = Rig::new(&policy).await.repeat(6, &in_version(read(&state), "1"), &write).await;
    assert_eq!(verdicts(&replies), ["forwarded"; 6]);
}

#[tokio::test(start_paused = true)]
async fn a_failure_at_any_depth_lets_the_repair_through() {
    let policy = with_fields(json!({"status": {"ignore": "output"}}));
    let with = |status: Value| read(&json!({"size": 1, "status": status}));
    let write = write(&json!({"size": 1}));
    for (status, verdict) in [
        (json!({"pools": [{"provisioningState": "Failed"}]}), "forwarded"),
        (json!({"terminal": {"state": "CONDITION_FAILED"}}), "forwarded"),
        (json!({"conditions": [{"type": "Ready", "status": "False"}]}), "forwarded"),
        (json!({"nodes": [{"phase": "Upgrading"}]}), "forwarded"),
        (json!({"conditions": [{"type": "DiskPressure", "status": "False"}]}), "suppressed"),
    ] {
        let rig = proven(&policy, &with(json!({})), &write).await;
        assert_eq!(next(&rig, &with(status.clone()), &write).await, verdict, "{status}");
    }
}

#[tokio::test(start_paused = true)]
async fn false_is_not_a_switch_left_out() {
    let subnet = "Microsoft.Network/virtualNetworks/v/subnets/s";
    let state = get(subnet, &json!({"properties": {"addressPrefix": "10.0.0.0/24"}}));
    let body =
        json!({"properties": {"addressPrefix": "10.0.0.0/24", "defaultOutboundAccess": false}});
    let replies = Rig::new("").await.repeat(6, &state, &put(subnet, &body)).await;
    assert_eq!(verdicts(&replies), ["forwarded"; 6]);
}

#[tokio::test(start_paused = true)]
async fn json_in_a_string_that_parsers_could_confuse_is_compared_as_text() {
    let policy = with_fields(json!({"text": {"same": ["json"]}}));
    for texts in [
        [r#"{"n":123456789012345678901}"#, r#"{"n":123456789012345678902}"#],
        [r#"{"n":0.100000000000000001}"#, r#"{"n":0.100000000000000002}"#],
        [r#"{"a":1,"a":3}"#, r#"{"a":2,"a":3}"#],
    ] {
        let [same, changed] = texts.map(|text| json!({"text": text}));
        let rig = proven(&policy, &read(&same), &write(&same)).await;
        assert_eq!(next(&rig, &read(&same), &write(&changed)).await, "forwarded", "{changed}");
    }
}

#[test]
fn json_in_strings_shares_one_limit_on_values() {
    let definition = format!("[{}0]", "0,".repeat(200_000));
    let body = json!({"stateMachineArn": "m", "definition": definition});
    let update = request("POST https://states.us-east-1.amazonaws.com/", body);
    let update = intent(with_header(update, "x-amz-target", "States.UpdateStateMachine"));
    assert!(update.sets[0].value.children.is_empty());
}

#[test]
fn leases_heartbeats_and_data_calls_renew() {
    for (line, body, renews) in [
        ("PUT /services/web", json!({"address": "a", "ttl": 30}), true),
        ("PATCH /services/web", json!({"spec": {"leaseSeconds": 30}}), true),
        ("PUT /services/web?ttl=30", json!({"address": "a"}), true),
        ("PUT /agents/7/heart-beat", json!({"up": true}), true),
        ("POST /sessions/7/renew", json!({}), true),
        ("POST /v1/events", json!({"up": true}), true),
        ("PUT /records/web", json!({"type": "session", "ttl": 30}), true),
        ("PUT /sites/web", json!({"cache_ttl": 30}), false),
        ("PUT /domains/a.test/records/CNAME/www", json!([{"data": "b.test", "ttl": 600}]), false),
        ("PATCH /zones/7/entries/8", json!({"type": "TXT", "content": "a", "ttl": 1}), false),
        ("PATCH /zones/7", json!({"rrsets": [{"type": "A", "name": "a", "ttl": 60}]}), false),
        ("POST /agents/7/restart", json!({}), false),
        ("PUT /apps/7", json!({"force": true}), false),
    ] {
        let found = intent(request(&line.replace(" /", " https://api.acme.test/"), body));
        assert_eq!(found.renews, renews, "{line}");
        assert!(found.obstacle.is_some() || !renews, "{line}");
    }
    let call = request("POST https://states.us-east-1.amazonaws.com/", "{}");
    assert!(intent(with_header(call, "x-amz-target", "States.RenewLeaseOfTheFuture")).renews);
}

#[test]
fn an_id_that_is_a_secret_is_a_digest() {
    for url in [
        "apigee.googleapis.com/v1/organizations/o/developers/d/apps/a/keys/hunter2",
        "api.acme.test/v1/api_keys/hunter2-hunter2-hunter2",
        "api.acme.test/hooks/B0/Xq7hunter2Zp93KdLm",
    ] {
        let target = format!("{:?}", intent(request(&format!("PUT https://{url}"), "{}")).target);
        assert!(target.contains("digest:") && !target.contains("hunter2"), "{target}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_service_is_intercepted_by_its_name() {
    let hosts = "hosts: {intercept: [github, aws/s3, 'kms.*'], tunnel: [aws/kms]}";
    let (listed, by_default) = (Rig::new(hosts).await, Rig::new("").await);
    let client = noopgate::model::Client { name: "any".into(), signed_in: false };
    for (host, is_intercepted) in [
        ("api.github.com", true),
        ("assets.s3.eu-west-1.amazonaws.com", true),
        ("github.com", false),
        ("kms.us-east-1.amazonaws.com", false),
        ("api.cloudflare.com", false),
    ] {
        assert_eq!(listed.gate.intercepts(&client, host), is_intercepted, "{host}");
        assert!(!by_default.gate.intercepts(&client, host), "{host}");
    }
}
