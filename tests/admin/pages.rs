//! The pages' content and size. `tests/lab/test_dashboard.py` uses them in a browser.

use std::time::Duration;

use noopgate::model::{Cause, Finding, Fix, Verdict};
use noopgate::report::MAX_ANSWERS;
use serde_json::json;

use crate::desk::*;
use crate::pools::Pools;

#[tokio::test(start_paused = true)]
async fn markup_in_any_text_stays_text() {
    let markup = "\"><marquee>`<marquee>`\u{202e}";
    let mut marked = Finding { client: markup.into(), action: markup.into(), ..hold(markup) };
    marked.id = id("marked");
    marked.fixes = vec![Fix::new(markup, Some(markup.into()))];
    marked.cause = Cause { summary: markup.into(), field: Some(markup.into()), ..marked.cause };
    marked.cause.suspects[0].sent = Some(markup.into());
    marked.fixes[0].patch = Some(json!({ markup: markup }));
    let desk = Desk::new().await;
    desk.call(&marked, Verdict::Held);
    let (silence, throttle) = (json!({"reason": markup}), json!({"client": markup}));
    desk.ask("POST /api/v1/incidents/marked/silence", &[APPROVER], &silence.to_string()).await;
    desk.ask("POST /api/v1/throttles", &[APPROVER], &throttle.to_string()).await;

    let echo = "%22%3E%3Cmarquee%3E";
    let echoing = [
        "/report?q=",
        "/calls?client=",
        "/incidents?team=",
        "/calls?q=",
        "/incidents?kind=",
        "/incidents/",
        "/login?next=",
    ];
    let paths = [
        "/",
        "/incidents",
        "/incidents/marked",
        "/calls",
        "/report",
        "/report?by=resource",
        "/in-force",
    ]
    .map(String::from);
    for path in paths.into_iter().chain(echoing.map(|path| format!("{path}{echo}"))) {
        let page = desk.get(&path).await;
        assert!(page.text().contains("marquee") && !page.text().contains("<marquee"), "{path}");
        assert!(!page.text().contains('\u{202e}'), "{path}");
        let policy = page.headers["content-security-policy"].to_str().unwrap();
        assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"));
    }
}

#[tokio::test(start_paused = true)]
async fn calls_are_searched_by_word_and_verdict() {
    let desk = Desk::new().await;
    desk.call(&finding("web"), Verdict::Forwarded);
    desk.call(&finding("web"), Verdict::Suppressed);
    desk.call(&hold("batch"), Verdict::Held);
    for (query, rows) in [("", 2), ("q=WEB&verdict=", 1), ("q=web+batch", 0), ("verdict=held", 1)] {
        let page = desk.get(&format!("/calls?{query}")).await;
        assert_eq!(page.text().matches("070707070707").count(), rows, "{query}");
    }
}

#[tokio::test(start_paused = true)]
async fn only_an_approving_token_is_offered_the_buttons() {
    let desk = Desk::with_policy("protect: [c]").await;
    let held = hold_a_delete(&desk).await;
    desk.reporter.open(finding("web"));
    for (name, token, buttons) in [(&*held, APPROVER, 2), ("web", APPROVER, 1), (&held, READER, 0)]
    {
        let page = desk.ask(&format!("GET /incidents/{name}"), &[token], "").await;
        assert_eq!(page.text().matches("data-api=").count(), buttons, "{name} {token:?}");
    }
}

/// Gives the incident's id.
async fn hold_a_delete(desk: &Desk) -> String {
    let pools = Pools::new();
    pools.call(desk, "controller", "GET", "web", "").await;
    pools.call(desk, "controller", "DELETE", "web", "").await;
    desk.listed("kind=held_change").await.remove(0)
}

#[tokio::test(start_paused = true)]
async fn a_change_that_observe_mode_let_through_names_its_guard_and_cannot_be_approved() {
    let desk = Desk::with_policy("protect: [c]\nmode: observe").await;
    let page = desk.words_of(&format!("/incidents/{}", hold_a_delete(&desk).await)).await;
    assert!(page.contains("Guard: undrained_delete"), "{page}");
    assert!(!page.contains("cloud's error") && !page.contains("Approve"), "{page}");
}

#[tokio::test(start_paused = true)]
async fn each_decision_in_force_is_listed_and_its_button_ends_it() {
    let desk = Desk::with_policy("protect: [c]").await;
    let held = hold_a_delete(&desk).await;
    let (approve, silence) =
        (format!("incidents/{held}/approve"), format!("incidents/{held}/silence"));
    for (path, mut body) in [
        ("freezes", json!({"cluster": "c", "for": "1h"})),
        (&approve, json!({})),
        ("approvals", json!({"cluster": "staging-*", "for": "1h"})),
        ("throttles", json!({"client": "a/b c"})),
        (&silence, json!({})),
    ] {
        for (reason, status) in [(" ", 400), ("planned work", 200)] {
            body["reason"] = reason.into();
            let reply =
                desk.ask(&format!("POST /api/v1/{path}"), &[APPROVER], &body.to_string()).await;
            assert_eq!(reply.status, status, "{path}");
        }
    }
    let page = desk.words_of(&format!("/incidents/{held}")).await;
    assert!(page.contains("A freeze is on for cluster c"), "{page}");
    assert!(page.contains("The change goes through if it is tried before"), "{page}");

    assert_eq!(desk.words_of("/in-force").await.matches("oncall planned work").count(), 5);
    let page = desk.ask("GET /in-force", &[APPROVER], "").await;
    for rest in page.text().split("data-api=\"").skip(1) {
        let path = rest.split('"').next().unwrap();
        assert_eq!(desk.status(&format!("DELETE {path}"), &[APPROVER]).await, 200, "{path}");
    }
    assert_eq!(desk.words_of("/in-force").await.matches("None.").count(), 4);
}

#[tokio::test(start_paused = true)]
async fn a_silence_that_outlasts_its_incident_is_listed_and_can_be_lifted() {
    let desk = Desk::new().await;
    desk.reporter.silence(&id("gone"), Duration::from_hours(1), "oncall", None).await.unwrap();
    assert!(desk.words_of("/in-force").await.contains("incident gone oncall"));
    for status in [204, 404] {
        assert_eq!(desk.status("DELETE /api/v1/incidents/gone/silence", &[APPROVER]).await, status);
    }
}

#[tokio::test(start_paused = true)]
async fn a_suspect_is_not_shown_as_the_cause() {
    let desk = Desk::new().await;
    let mut unknown = finding("web");
    unknown.cause.field = None;
    desk.call(&unknown, Verdict::Forwarded);
    for path in ["/", "/incidents", "/incidents/web"] {
        let page = desk.words_of(path).await;
        assert!(page.contains("Cause unknown") && !page.contains("Likely cause"), "{page}");
        assert_eq!(page.contains("config.oauthScopes"), path == "/incidents/web");
    }
}

#[tokio::test(start_paused = true)]
async fn until_calls_arrive_each_page_gives_this_servers_set_up() {
    let desk = Desk::new().await;
    let setup = "x@127.0.0.1:4000 export SSL_CERT_FILE=&#39;/my state/ca/bundle.crt&#39;";
    let pages = ["/", "/incidents", "/calls", "/report", "/in-force", "/nowhere"];
    for path in pages {
        let page = desk.words_of(path).await;
        assert!(page.contains("No calls yet") && page.contains(setup), "{page}");
    }

    desk.finish(&call("trusting"), Verdict::Forwarded, None);
    desk.reporter.note_distrust(&"wary".into());
    for path in pages {
        let page = desk.words_of(path).await;
        assert!(page.contains("broken off by wary") && page.contains(setup), "{page}");
    }

    desk.finish(&call("wary"), Verdict::Forwarded, None);
    assert!(!desk.words_of("/").await.contains(setup));
}

#[tokio::test(start_paused = true)]
async fn an_unknown_path_is_a_page_except_in_the_api() {
    let desk = Desk::new().await;
    for (path, format) in [("/incidents/a/b", "text/html"), ("/api/v1/nothing", "application/json")]
    {
        let reply = desk.get(path).await;
        assert_eq!(reply.status, 404);
        assert!(reply.headers["content-type"].to_str().unwrap().starts_with(format));
    }
}

#[tokio::test(start_paused = true)]
async fn ten_thousand_incidents_make_no_page_large() {
    let desk = Desk::new().await;
    for n in 0..10_000 {
        let finding = finding(&format!("pool-{n}"));
        (0..MAX_ANSWERS).for_each(|_| desk.call(&finding, Verdict::Suppressed));
    }
    for (path, expected) in [
        ("/", "10,000 open incidents"),
        ("/incidents?page=999", "page 200 of 200"),
        ("/incidents?q=pool-1234", "1 incident"),
        ("/incidents/pool-1234", "Likely cause"),
        ("/calls", "pool-9999"),
        ("/calls?page=9999", "200,000 calls, page 4000 of 4000"),
        ("/report?by=resource", "10,000 rows"),
        ("/calls?q=pool-77", "pool-7799"),
        ("/metrics", "} 10000\n"),
    ] {
        let page = desk.get(path).await;
        assert!(page.text().contains(expected) && page.body.len() < 100_000, "{path}");
    }
}
