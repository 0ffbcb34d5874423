//! The pages' content and size. `tests/lab/test_dashboard.py` uses them in a browser.

use noopgate::model::{Cause, Finding, Fix, Verdict};
use noopgate::report::MAX_ANSWERS;

use crate::desk::*;

#[tokio::test(start_paused = true)]
async fn markup_in_any_text_stays_text() {
    let markup = r#""><marquee>`<marquee>`"#;
    let mut marked = Finding { client: markup.into(), action: markup.into(), ..hold(markup) };
    marked.id = id("marked");
    marked.fixes = vec![Fix::new(markup, Some(markup.into()))];
    marked.cause = Cause { summary: markup.into(), field: Some(markup.into()), ..marked.cause };
    marked.cause.suspects[0].sent = Some(markup.into());
    let desk = Desk::new().await;
    desk.call(&marked, Verdict::Held);

    let echo = "%22%3E%3Cmarquee%3E";
    let echoing = ["/calls?q=", "/incidents?kind=", "/incidents/", "/login?next="];
    let paths = ["/", "/incidents", "/incidents/marked", "/calls"].map(String::from);
    for path in paths.into_iter().chain(echoing.map(|path| format!("{path}{echo}"))) {
        let page = desk.get(&path).await;
        assert!(page.text().contains("marquee") && !page.text().contains("<marquee"), "{path}");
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
    let desk = Desk::new().await;
    desk.reporter.open(hold("old"));
    desk.reporter.open(finding("web"));
    for (name, token, buttons) in [("old", APPROVER, 2), ("web", APPROVER, 1), ("old", READER, 0)] {
        let page = desk.ask(&format!("GET /incidents/{name}"), &[token], "").await;
        assert_eq!(page.text().matches("data-api=").count(), buttons, "{name} {token:?}");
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
        ("/calls?q=pool-77", "pool-7799"),
        ("/metrics", "} 10000\n"),
    ] {
        let page = desk.get(path).await;
        assert!(page.text().contains(expected) && page.body.len() < 100_000, "{path}");
    }
}
