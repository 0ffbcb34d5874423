//! Who may read, and who may change.

use noopgate::admin::Tokens;
use noopgate::model::Clock;
use noopgate::store::Store;

use crate::desk::*;
use crate::support::{Reply, START, wait};

const SILENCE: &str = "POST /api/v1/incidents/web/silence";
const READS: [&str; 11] = [
    "GET /report",
    "GET /report.csv",
    "GET /in-force",
    "GET /api/v1/report",
    "GET /api/v1/incidents/web/calls",
    "GET /",
    "GET /incidents",
    "GET /incidents/web",
    "GET /calls",
    "GET /api/v1/incidents",
    "GET /api/v1/incidents/web",
];

async fn desk(on_loopback: bool) -> Desk {
    let desk = Desk::listening(on_loopback).await;
    desk.reporter.open(finding("web"));
    desk
}

async fn sign_in(desk: &Desk, form: &str) -> Reply {
    desk.ask("POST /login", &[("content-type", "application/x-www-form-urlencoded")], form).await
}

async fn session(desk: &Desk) -> String {
    let reply = sign_in(desk, "token=approving-token").await;
    reply.headers["set-cookie"].to_str().unwrap().split(';').next().unwrap().into()
}

#[tokio::test(start_paused = true)]
async fn off_loopback_only_health_and_metrics_are_open() {
    let desk = desk(false).await;
    for line in ["GET /healthz", "GET /readyz", "GET /metrics"] {
        assert_eq!(desk.status(line, &[]).await, 200, "{line}");
    }
    for line in READS {
        let refused = desk.ask(line, &[], "").await;
        assert_eq!(refused.status, 401, "{line}");
        assert!(!refused.text().contains("nodePools"));
        assert_eq!(desk.status(line, &[READER]).await, 200, "{line}");
    }
}

#[tokio::test(start_paused = true)]
async fn on_loopback_reading_is_open_only_under_a_loopback_name() {
    let desk = desk(true).await;
    for line in READS {
        for host in ["127.0.0.1:9128", "LOCALHOST:1", "[::1]:9128"] {
            assert_eq!(desk.status(line, &[("host", host)]).await, 200, "{line} {host}");
        }
        for host in ["rebound.example:9128", "127.0.0.1.example", "localhost.example", ""] {
            assert_eq!(desk.status(line, &[("host", host)]).await, 401, "{line} {host}");
        }
        assert_eq!(desk.status(line, &[("host", "ingress.example"), READER]).await, 200);
    }
}

#[tokio::test(start_paused = true)]
async fn every_change_needs_an_approving_token() {
    let desk = desk(true).await;
    let others =
        ["POST /api/v1/incidents/web/approve", "POST /api/v1/throttles", "DELETE /api/v1/x"];
    for line in others.into_iter().chain([SILENCE]) {
        assert_eq!(desk.status(line, &[]).await, 401, "{line}");
        assert_eq!(desk.status(line, &[("authorization", "Bearer guess")]).await, 401, "{line}");
        assert_eq!(desk.status(line, &[READER]).await, 403, "{line}");
    }
    assert_eq!(desk.status(SILENCE, &[APPROVER]).await, 200);
}

#[tokio::test(start_paused = true)]
async fn a_session_makes_changes_only_from_the_dashboard_itself() {
    let desk = desk(true).await;
    let cookie = session(&desk).await;
    assert!(!cookie.contains("approving-token"));
    for (from, status) in [
        (("sec-fetch-site", "cross-site"), 403),
        (("sec-fetch-site", "same-site"), 403),
        (("origin", "http://127.0.0.1:8080"), 403),
        (("origin", "null"), 403),
        (("sec-fetch-site", "same-origin"), 200),
        (("origin", "http://127.0.0.1:9128"), 200),
    ] {
        assert_eq!(desk.status(SILENCE, &[("cookie", &cookie), from]).await, status, "{from:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_session_ends_after_twelve_hours_or_with_its_token() {
    let desk = desk(false).await;
    let old = session(&desk).await;
    wait(12 * 3600 - 1).await;
    assert_eq!(desk.status("GET /", &[("cookie", &old)]).await, 200);
    wait(2).await;
    assert_eq!(desk.status("GET /", &[("cookie", &old)]).await, 401);

    let new = session(&desk).await;
    desk.tokens.store(Tokens::parse("rotated").unwrap().into());
    assert_eq!(desk.status("GET /", &[("cookie", &new)]).await, 401);
    assert_eq!(desk.status("GET /", &[APPROVER]).await, 401);
}

#[tokio::test(start_paused = true)]
async fn signing_in_needs_a_known_token_and_leads_nowhere_else() {
    let desk = desk(false).await;
    let refused = sign_in(&desk, "token=guess").await;
    assert_eq!((refused.status.as_u16(), refused.headers.get("set-cookie")), (401, None));
    for (next, location) in [
        ("/incidents/web", "/incidents/web"),
        ("//other.example", "/"),
        ("/%5Cother.example", "/"),
        ("/%09/other.example", "/"),
        ("https://other.example", "/"),
    ] {
        let reply = sign_in(&desk, &format!("token=reading-token&next={next}")).await;
        assert_eq!(reply.headers["location"], location, "{next}");
    }
}

#[tokio::test(start_paused = true)]
async fn signing_out_ends_that_cookie_in_any_spelling_and_on_every_replica() {
    let clock = Clock::starting_at(START);
    let store = Store::in_memory(clock.clone());
    let desk = Desk::on(clock.clone(), store.clone(), false).await;
    let (ended, other) = (session(&desk).await, session(&desk).await);
    assert_eq!(desk.status("POST /logout", &[("cookie", &ended)]).await, 303);

    let replica = Desk::on(clock, store, false).await;
    for desk in [&desk, &replica] {
        for cookie in [&ended, &ended.replace('=', "=0")] {
            assert_eq!(desk.status("GET /", &[("cookie", cookie)]).await, 401);
        }
        assert_eq!(desk.status("GET /", &[("cookie", &other)]).await, 200);
    }
}
