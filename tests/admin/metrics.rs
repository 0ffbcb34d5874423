//! What `/metrics` shows, and that its labels are bounded.

use noopgate::model::{Call, Verdict};

use crate::desk::*;
use crate::support::wait;

async fn samples(desk: &Desk, name: &str) -> Vec<String> {
    let page = desk.get("/metrics").await;
    page.text().lines().filter(|line| line.starts_with(name)).map(String::from).collect()
}

#[tokio::test(start_paused = true)]
async fn a_call_is_counted_by_its_labels_with_the_client_escaped() {
    let desk = Desk::new().await;
    desk.finish(&call("a\"b\n"), Verdict::Suppressed, None);
    let labels = r#"client="a\"b\n",provider="gcp",service="container",kind="update""#;
    assert_eq!(
        samples(&desk, "noopgate_calls_total").await,
        [format!("noopgate_calls_total{{{labels},verdict=\"suppressed\"}} 1")]
    );
    assert_eq!(desk.get("/api/v1/coverage").await.json()["services"][0]["suppressed"], 1);
}

#[tokio::test(start_paused = true)]
async fn endless_clients_and_services_share_labels_and_every_call_still_counts() {
    let desk = Desk::new().await;
    for n in 0..20_000 {
        let call = Call { service: format!("s{n}").into(), ..call(&format!("c{n}")) };
        desk.finish(&call, Verdict::Forwarded, None);
    }
    let samples = samples(&desk, "noopgate_calls_total").await;
    let value = |line: &String| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap();
    assert_eq!((samples.len(), samples.iter().map(value).sum::<u64>()), (2001, 20_000));
}

#[tokio::test(start_paused = true)]
async fn clients_that_are_long_gone_give_up_their_labels() {
    let desk = Desk::new().await;
    (0..200).for_each(|n| desk.finish(&call(&format!("10.0.0.{n}")), Verdict::Forwarded, None));
    wait(2 * 3600 + 1).await;
    desk.finish(&call("newcomer"), Verdict::Forwarded, None);
    let samples = samples(&desk, "noopgate_calls_total").await;
    assert!(matches!(&samples[..], [only] if only.contains("newcomer")), "{samples:?}");
}

#[tokio::test(start_paused = true)]
async fn a_silence_keeps_an_incident_out_of_the_alerting_gauge_until_it_ends() {
    let desk = Desk::new().await;
    let gauge = r#"noopgate_open_incidents{kind="held_change""#;
    assert_eq!(samples(&desk, gauge).await, [format!(r#"{gauge},client=""}} 0"#)]);

    desk.reporter.open(hold("old"));
    desk.ask("POST /api/v1/incidents/old/silence", &[APPROVER], r#"{"for": "10m"}"#).await;
    for open in [0, 0, 1] {
        assert_eq!(
            samples(&desk, gauge).await[1],
            format!(r#"{gauge},client="provider-gcp"}} {open}"#)
        );
        wait(599).await;
    }
}
