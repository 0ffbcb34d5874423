use noopgate::model::IncidentKind;
use serde_json::{Value, json};

use crate::support::*;

const LISTED: &str = "hosts: {intercept: [api.acme.test]}";

fn call(method: &str, path: &str, body: impl ToString, answer: impl ToString) -> Pair {
    (request(&format!("{method} https://api.acme.test{path}"), body), ok(answer))
}

#[tokio::test(start_paused = true)]
async fn a_listed_host_needs_no_entry() {
    let rig = Rig::new(LISTED).await;
    let state = |at: u32| json!({"id": 7, "size": 3, "updated_at": at});
    let mut replies = Vec::new();
    for pass in 0..5 {
        let read = call("GET", "/v1/pools/7", "", state(pass));
        let write = call("PUT", "/v1/pools/7", json!({"size": 3}), state(pass + 1));
        replies.extend(rig.repeat(1, &read, &write).await);
    }
    assert_eq!((replies[4].verdict(), replies[4].json()), ("suppressed", state(4)));
}

#[tokio::test(start_paused = true)]
async fn what_convention_cannot_vouch_for_is_forwarded() {
    let same =
        |path: &str, body: Value| (call("GET", path, "", &body), call("PUT", path, &body, &body));
    let (read, write) = same("/v1/pools/7", json!({"size": 3}));
    let cases = [
        same("/v1/leases/leader", json!({"holder": "a"})),
        same("/v1/agents/7/heart-beat", json!({"up": true})),
        same("/v1/users/7", json!({"db_password": "hunter2"})),
        same("/v1/apps/7", json!({"image": "web:latest"})),
        same("/v1/apps/7", json!({"image": "web:stable"})),
        same("/v1/apps/7", json!({"source": {"branch": "main"}})),
        same("/v1/grants/7", json!({"expires_in": 60})),
        (read.clone(), (with_header(write.0.clone(), "x-api-key", "tenant"), write.1.clone())),
        same("/v1/apps/7", json!({"spec": {"force": true}})),
        (read.clone(), call("PUT", "/v1/pools/7?restart=1", json!({"size": 3}), "{}")),
        (read.clone(), (with_header(write.0.clone(), "x-tenant", "other"), write.1.clone())),
        (read.clone(), call("POST", "/v1/pools/7", json!({"size": 3}), "{}")),
        (read.clone(), call("PUT", "/v1/pools/7", json!({"size": 3, "updated_at": 99}), "{}")),
        (read.clone(), call("PUT", "/v1/pools/7", r#"{"size": 4, "size": 3}"#, "{}")),
        (read, (write.0, answer(202, json!({"job": 1})))),
    ];
    for (read, write) in cases {
        let rig = Rig::new(&format!("{LISTED}\nloops: {{ignored: suppress}}")).await;
        assert_eq!(
            verdicts(&rig.repeat(6, &read, &write).await),
            ["forwarded"; 6],
            "{:?}",
            write.0
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_key_in_the_query_is_the_credential_and_a_tracers_header_is_noise() {
    let rig = Rig::new(LISTED).await;
    let signed = |method, key: &str| {
        let size = json!({"size": 3});
        let (mut request, answer) = call(method, &format!("/pools/7?api_key={key}"), &size, &size);
        request.headers_mut().remove("authorization");
        let request = if method == "GET" { request.map(|_| Default::default()) } else { request };
        (with_header(request, "x-b3-spanid", method), answer)
    };
    let read = signed("GET", "hunter2");
    assert_eq!(rig.repeat(4, &read, &signed("PUT", "hunter2")).await[3].verdict(), "suppressed");
    assert!(!format!("{:?}", rig.finding(IncidentKind::NoopLoop)).contains("hunter2"));
    assert_eq!(rig.repeat(1, &read, &signed("PUT", "other")).await[0].verdict(), "forwarded");
}

#[tokio::test(start_paused = true)]
async fn a_later_read_of_the_collection_ends_freshness() {
    let rig = Rig::new(LISTED).await;
    let (read, write) = (
        call("GET", "/pools/7", "", r#"{"size":3}"#),
        call("PUT", "/pools/7", r#"{"size":3}"#, "{}"),
    );
    assert_eq!(rig.repeat(4, &read, &write).await[3].verdict(), "suppressed");

    rig.exchange(read.0, read.1).await;
    let drifted = call("GET", "/pools", "", json!([{"id": 7, "size": 1}]));
    assert_eq!(rig.repeat(1, &drifted, &write).await[0].verdict(), "forwarded");
}

/// The policy of the walk-through.
fn documented_policy() -> &'static str {
    let page = include_str!("../../docs/catalog.md");
    let mut blocks = page.split("```").filter_map(|block| block.strip_prefix("yaml\n"));
    blocks.find(|block| block.contains("service: acme/dns")).unwrap()
}

#[tokio::test(start_paused = true)]
async fn the_documented_entry_suppresses_a_loop_that_reads_by_list() {
    let rig = Rig::new(documented_policy()).await;
    let record = json!({"name": "www", "type": "CNAME", "target": "web.acme.test.", "ttl": 300,
        "regions": ["eu", "us"], "state": "live", "serial": 9});
    let url = "https://dns.acme.internal/v1/zones/acme/records";
    let list = (request(&format!("GET {url}"), ""), ok(json!({"records": [record]})));
    let put = |target: &str| {
        let body =
            json!({"name": "www", "type": "cname", "target": target, "regions": ["us", "eu"]});
        (request(&format!("PUT {url}/www"), body), ok(json!({"record": record})))
    };
    let replies = rig.repeat(4, &list, &put("web.acme.test")).await;

    assert_eq!(
        (replies[3].verdict(), replies[3].json()),
        ("suppressed", json!({"record": record}))
    );
    let finding = rig.finding(IncidentKind::NoopLoop);
    for field in ["type", "target", "regions", "ttl"] {
        assert!(suspects(&finding).contains(&field), "{field} in {:?}", suspects(&finding));
    }
    assert_eq!(rig.repeat(1, &list, &put("api.acme.test")).await[0].verdict(), "forwarded");
}

#[tokio::test(start_paused = true)]
async fn a_changed_entry_drops_its_proofs() {
    let policy = |rule: &str| {
        format!(
            "catalog: [{{service: acme/api, hosts: [api.acme.test], resources: {{any: {{fields: {{size: {rule}}}}}}}}}]"
        )
    };
    let rig = Rig::new(&policy("{}")).await;
    let (read, write) = (
        call("GET", "/pools/7", "", r#"{"size":3}"#),
        call("PUT", "/pools/7", r#"{"size":3}"#, "{}"),
    );
    assert_eq!(rig.repeat(4, &read, &write).await[3].verdict(), "suppressed");

    rig.gate
        .set_policy(noopgate::policy::Policy::parse(&policy("{same: [text]}")).unwrap())
        .unwrap();
    assert_eq!(verdicts(&rig.repeat(2, &read, &write).await), ["forwarded"; 2]);
}

#[tokio::test(start_paused = true)]
async fn a_record_that_is_deleted_and_made_anew_each_minute_is_flagged_and_never_delayed() {
    let rig = Rig::new(
        "hosts: {intercept: [api.cloudflare.com]}\nloops: {ignored: suppress, unproven: throttle}",
    )
    .await;
    let url = "https://api.cloudflare.com/client/v4/zones/Z/dns_records";
    let record = |ttl: u32| json!({"type": "A", "name": "a.example.com", "content": "192.0.2.1", "ttl": ttl, "proxied": true});
    for id in 0..30 {
        let mut listed = record(1);
        listed["id"] = json!(format!("id{id}"));
        let began = tokio::time::Instant::now();
        let replies = [
            rig.exchange(request(&format!("GET {url}"), ""), ok(json!({"result": [listed]}))).await,
            rig.exchange(
                request(&format!("DELETE {url}/id{id}"), ""),
                ok(json!({"success": true})),
            )
            .await,
            rig.exchange(
                request(&format!("POST {url}"), record(120)),
                ok(json!({"success": true})),
            )
            .await,
        ];
        assert_eq!(verdicts(&replies), ["forwarded"; 3]);
        assert!(began.elapsed().is_zero());
        wait(60).await;
    }
    let finding = rig.finding(IncidentKind::Fight);
    assert!(
        finding.cause.summary.contains("a.example.com") && suspects(&finding).contains(&"ttl"),
        "{finding:#?}"
    );
}
