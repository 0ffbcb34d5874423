//! The API's shapes, filters and refusals.

use std::sync::atomic::Ordering;

use noopgate::model::{Finding, Verdict};
use serde_json::json;

use crate::desk::*;

#[tokio::test(start_paused = true)]
async fn an_incident_is_flat_with_times_in_rfc_3339() {
    let desk = Desk::new().await;
    assert_eq!(desk.get("/api/v1/incidents").await.json(), json!({"incidents": []}));
    desk.call(&finding("web"), Verdict::Suppressed);

    let listed = desk.get("/api/v1/incidents").await.json();
    let shown = desk.get("/api/v1/incidents/web").await.json();
    for incident in [&listed["incidents"][0], &shown] {
        assert_eq!(incident["kind"], "noop_loop");
        assert_eq!(incident["resource"], finding("web").resource);
        assert_eq!(incident["client"], "provider-gcp");
        assert_eq!(incident["cause"]["field"], "config.oauthScopes");
        assert_eq!(incident["since"], "2027-01-01T00:00:00Z");
        assert_eq!(incident["calls"]["suppressed"], 1);
    }
    assert_eq!(shown["answers"][0]["fingerprint"], "070707070707");
}

#[tokio::test(start_paused = true)]
async fn the_list_is_ordered_by_harm_and_can_be_filtered() {
    let desk = Desk::new().await;
    desk.call(&finding("tamed"), Verdict::Suppressed);
    (0..50).for_each(|_| desk.call(&finding("wild"), Verdict::Forwarded));
    desk.reporter.open(Finding { client: "Gardener".into(), ..hold("held") });
    desk.reporter.open(hold("done"));
    desk.reporter.resolve(&id("done"));

    for (query, ids) in [
        ("", &["held", "wild", "tamed"][..]),
        ("limit=1", &["held"]),
        ("status=resolved", &["done"]),
        ("status=all&kind=held_change", &["held", "done"]),
        ("client=Gardener", &["held"]),
        ("q=OAUTH+garden", &["held"]),
        ("about=tame", &["tamed"]),
        ("about=/clusters/c/nodePools/wild", &["wild"]),
        ("about=wild-owner", &["wild"]),
        ("about=ild", &[]),
    ] {
        assert_eq!(desk.listed(query).await, ids, "{query}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_silence_is_signed_sinks_its_incident_and_can_be_lifted() {
    let desk = Desk::new().await;
    desk.reporter.open(hold("held"));
    desk.reporter.open(finding("web"));
    let body = r#"{"for": "2h", "reason": "known"}"#;
    let silenced = desk.ask("POST /api/v1/incidents/held/silence", &[APPROVER], body).await.json();

    let silence = json!({"until": "2027-01-01T02:00:00Z", "by": "oncall", "reason": "known"});
    assert_eq!(silenced["silence"], silence);
    assert_eq!(silenced["timeline"][1]["text"], "Silenced by oncall: known");
    assert_eq!(desk.listed("").await, ["web", "held"]);
    assert_eq!(desk.status("DELETE /api/v1/incidents/held/silence", &[APPROVER]).await, 200);
    assert_eq!(desk.listed("").await, ["held", "web"]);
}

#[tokio::test(start_paused = true)]
async fn a_bad_request_gets_a_json_error_that_names_the_cause() {
    let desk = Desk::new().await;
    desk.reporter.open(finding("web"));
    let silence = "POST /api/v1/incidents/web/silence";
    for (line, body, status, cause) in [
        ("GET /api/v1/incidents/gone", "", 404, "no incident gone"),
        ("POST /api/v1/incidents/gone/silence", "", 404, "no incident gone"),
        ("GET /api/v2", "", 404, "no such path"),
        ("GET /api/v1/incidents?kind=loop", "", 400, "noop_loop"),
        (silence, r#"{"for": 60}"#, 400, "needs a unit"),
        (silence, r#"{"until": "1h"}"#, 400, "unknown field `until`"),
        (silence, &" ".repeat(100_000), 413, "length limit"),
    ] {
        let reply = desk.ask(line, &[APPROVER], body).await;
        assert_eq!(reply.status, status, "{line}");
        assert!(reply.json()["error"].as_str().unwrap().contains(cause), "{}", reply.text());
    }
}

#[tokio::test(start_paused = true)]
async fn a_draining_process_is_alive_but_not_ready() {
    let desk = Desk::new().await;
    assert_eq!(desk.status("GET /readyz", &[]).await, 200);
    desk.ready.store(false, Ordering::Relaxed);
    assert_eq!(desk.status("GET /readyz", &[]).await, 503);
    assert_eq!(desk.status("GET /healthz", &[]).await, 200);
}
