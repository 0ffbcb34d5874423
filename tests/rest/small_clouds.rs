use noopgate::model::IncidentKind;
use serde_json::json;

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn a_hetzner_label_loop_is_answered_with_the_server() {
    let rig = Rig::new("").await;
    let server = json!({"id": 42, "name": "web", "labels": {"team": "a"}});
    let list = (
        request("GET https://api.hetzner.cloud/v1/servers?page=1&per_page=50", ""),
        ok(json!({"servers": [server], "meta": {"pagination": {"next_page": null}}})),
    );
    let put = |labels| {
        (
            request("PUT https://api.hetzner.cloud/v1/servers/42", json!({"labels": labels})),
            ok(json!({"server": server})),
        )
    };
    let replies = rig.repeat(4, &list, &put(json!({"team": "a"}))).await;

    assert_eq!(
        (replies[3].verdict(), replies[3].json()),
        ("suppressed", json!({"server": server}))
    );
    assert_eq!(rig.repeat(1, &list, &put(json!({}))).await[0].verdict(), "forwarded");
}

#[tokio::test(start_paused = true)]
async fn a_list_with_more_pages_to_come_licenses_nothing() {
    let rig = Rig::new("").await;
    let server = json!({"id": 42, "status": "running", "labels": {"team": "a"}});
    let list = (
        request("GET https://api.hetzner.cloud/v1/servers", ""),
        ok(json!({"servers": [server], "meta": {"pagination": {"next_page": 2}}})),
    );
    let put = (
        request("PUT https://api.hetzner.cloud/v1/servers/42", json!({"labels": {"team": "a"}})),
        ok(json!({"server": server})),
    );
    assert_eq!(verdicts(&rig.repeat(6, &list, &put).await), ["forwarded"; 6]);
}

#[tokio::test(start_paused = true)]
async fn a_digitalocean_firewall_in_another_order_is_suppressed_and_named() {
    let rig = Rig::new("").await;
    let url = "https://api.digitalocean.com/v2/firewalls/bb4b2611";
    let state = json!({"firewall": {"id": "bb4b2611", "name": "web", "status": "succeeded",
        "droplet_ids": [1, 2], "tags": [], "pending_changes": []}});
    let read = (request(&format!("GET {url}"), ""), ok(&state));
    let write =
        (request(&format!("PUT {url}"), json!({"name": "web", "droplet_ids": [2, 1]})), ok(&state));
    let replies = rig.repeat(4, &read, &write).await;

    assert_eq!((replies[3].verdict(), replies[3].json()), ("suppressed", state));
    assert_eq!(rig.finding(IncidentKind::NoopLoop).cause.field.unwrap(), "droplet_ids");
}

#[tokio::test(start_paused = true)]
async fn each_cloud_is_throttled_in_its_own_words() {
    let cases = [
        ("https://api.digitalocean.com/v2/droplets", "/id", "too_many_requests"),
        ("https://api.hetzner.cloud/v1/servers", "/error/code", "rate_limit_exceeded"),
        (
            "https://management.azure.com/subscriptions/s/providers/Microsoft.Compute/disks",
            "/error/code",
            "TooManyRequests",
        ),
    ];
    for (url, pointer, code) in cases {
        let rig =
            Rig::new("limits: [{match: {kind: read}, rate: 1/m, burst: 1, max_wait: 0s}]").await;
        let list = || rig.exchange(request(&format!("GET {url}"), ""), ok("{}"));
        assert_eq!(list().await.verdict(), "forwarded");
        let refused = list().await;
        assert_eq!(
            (refused.status.as_u16(), refused.json().pointer(pointer)),
            (429, Some(&json!(code)))
        );
        assert_eq!(refused.headers["content-type"], "application/json");
    }
}
