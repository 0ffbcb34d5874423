//! GitHub, Cloudflare, Keycloak and Grafana, and APIs that only look like them.

use noopgate::model::IncidentKind;
use serde_json::{Value, json};

use crate::support::*;

const LISTED: &str =
    "hosts: {intercept: [github, cloudflare, grafana, sso.acme.test, api.acme.test]}";

/// The verdict on the last write of a loop. `state` and `answer` are given the number of the pass.
async fn run(
    rig: &Rig,
    write: &str,
    body: &Value,
    state: impl Fn(u32) -> Value,
    answer: impl Fn(u32) -> Value,
) -> String {
    let url = write.split_once(' ').unwrap().1;
    let (mut writes, mut verdict) = (0, String::new());
    for _ in 0..6 {
        let read = (request(&format!("GET {url}"), ""), ok(state(writes)));
        let replies = rig.repeat(1, &read, &(request(write, body), ok(answer(writes + 1)))).await;
        verdict = replies[0].verdict().into();
        writes += u32::from(verdict == "forwarded");
    }
    verdict
}

fn time(writes: u32) -> String {
    format!("2027-01-01T00:00:{writes:02}Z")
}

#[tokio::test(start_paused = true)]
async fn a_dot_ends_a_host_name_but_is_a_part_of_a_text() {
    for (kind, verdict) in [("CNAME", "suppressed"), ("TXT", "forwarded")] {
        let state = |writes| {
            let record = json!({
                "id": "1", "name": "a.example.com", "type": kind, "content": "b.example.com", "ttl": 1,
                "proxied": false, "proxiable": true, "settings": {}, "meta": {}, "tags": [], "comment": null,
                "created_on": time(0), "modified_on": time(writes),
            });
            json!({"result": record, "success": true, "errors": [], "messages": []})
        };
        let body = json!({"name": "a.example.com", "type": kind, "content": "b.example.com."});
        let write = "PUT https://api.cloudflare.com/client/v4/zones/z/dns_records/1";
        let rig = Rig::new(LISTED).await;
        assert_eq!(run(&rig, write, &body, state, |_| json!({"success": true})).await, verdict);
        assert!(suspects(&rig.finding(IncidentKind::NoopLoop)).contains(&"content"));
    }
}

#[tokio::test(start_paused = true)]
async fn an_envelope_and_an_update_time_hide_no_loop_on_a_listed_host() {
    let sent = json!({"size": 3});
    for (name, body) in [("result", &sent), ("data", &sent), ("policy", &json!({"policy": sent}))] {
        let state = |writes| json!({name: {"id": 1, "size": 3, "modified_on": time(writes)}, "success": true});
        let write = "PUT https://api.acme.test/policies/1";
        let verdict = run(&Rig::new(LISTED).await, write, body, state, state).await;
        assert_eq!(verdict, "suppressed", "{name}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_repository_that_is_not_modified_counts_as_read() {
    let (url, rig) = ("https://api.github.com/repos/Shop/tools", Rig::new(LISTED).await);
    let state = json!({"name": "tools", "homepage": null, "private": true, "stargazers_count": 1});
    let body = json!({"name": "tools", "homepage": "", "private": true, "auto_init": false});
    let write = (request(&format!("PATCH {url}"), body), ok(&state));
    let read = |status, body: &str, etag: &str| {
        let mut answer = answer(status, body);
        answer.headers_mut().insert("etag", etag.parse().unwrap());
        (with_header(request(&format!("GET {url}"), ""), "if-none-match", etag), answer)
    };
    rig.repeat(2, &read(200, &state.to_string(), "\"1\""), &write).await;
    assert_eq!(rig.repeat(3, &read(304, "", "\"1\""), &write).await[2].verdict(), "suppressed");
    assert_eq!(rig.repeat(1, &read(304, "", "\"2\""), &write).await[0].verdict(), "forwarded");
}

#[tokio::test(start_paused = true)]
async fn a_keycloak_client_is_known_by_its_path_on_any_host() {
    let client = |uris: [&str; 2]| json!({"clientId": "web", "redirectUris": uris, "attributes": {"access.token.lifespan": "60"}});
    let write = "PUT https://sso.acme.test/admin/realms/shop/clients/1";
    let rig = Rig::new(LISTED).await;
    let verdict =
        run(&rig, write, &client(["b", "a"]), |_| client(["a", "b"]), |_| json!({})).await;
    assert_eq!(verdict, "suppressed");
    assert!(suspects(&rig.finding(IncidentKind::NoopLoop)).contains(&"redirectUris"));
}

#[tokio::test(start_paused = true)]
async fn a_grafana_folder_counts_its_versions_and_a_data_source_hides_its_password() {
    let folder =
        |writes| json!({"uid": "f", "title": "Shop", "version": writes, "updated": time(writes)});
    let (rig, body) = (Rig::new(LISTED).await, json!({"title": "Shop", "overwrite": true}));
    let write = "PUT https://shop.grafana.net/api/folders/f";
    assert_eq!(run(&rig, write, &body, folder, folder).await, "suppressed");

    let source = |_| json!({"name": "db", "secureJsonFields": {"password": true}});
    let body = json!({"name": "db", "secureJsonData": {"password": "hunter2"}});
    let write = "PUT https://shop.grafana.net/api/datasources/uid/d";
    assert_eq!(run(&rig, write, &body, source, source).await, "forwarded");
}
