//! Every figure, against a count of what the clients sent and got on a seeded random day.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use noopgate::model::{Clock, Time};
use noopgate::report::words::number;
use noopgate::store::Store;

use crate::desk::*;
use crate::pools::*;
use crate::support::{Rig, START, wait};

const VERDICTS: [&str; 5] = ["forwarded", "suppressed", "throttled", "replayed", "held"];
const POLICY: &str = "
guards: { undrained_delete: { action: hold }, rollouts: { max: 100 } }
loops: { backoff: { after: 1m } }
limits: [{ match: { client: stormy }, rate: 1/h, burst: 1, max_wait: 0s }]
";

/// A client, its pool, and the method and body with which it follows each read.
const HABITS: [(&str, &str, &str, &str); 9] = [
    ("team-a", "web.team.red", "PUT", PROVABLE),
    ("team-ab", "web.team.red", "PUT", PROVABLE),
    ("team-a", "api.owner.blue", "PUT", UNPROVABLE),
    ("team-ab", "jobs.team.blue", "PUT", REJECTED),
    ("team-b", "plain", "PUT", PROVABLE),
    ("cleaner", "old.team.red", "DELETE", ""),
    ("stormy", "first", "GET", ""),
    ("stormy", "second", "GET", ""),
    ("healthy", "quiet", "GET", ""),
];

struct Sent {
    at: Time,
    client: &'static str,
    pool: &'static str,
    is_write: bool,
    verdict: String,
    was_delayed: bool,
}

impl Sent {
    fn key(&self, by: &str) -> String {
        match by {
            "client" => self.client.into(),
            "service" => "gcp/container".into(),
            _ if self.pool == "quiet" => "(other)".into(),
            "resource" => pool_id(self.pool),
            _ => self.pool.split('.').nth(2).unwrap_or("(no team)").into(),
        }
    }

    fn counts_as(&self, figure: &str) -> bool {
        match figure {
            "calls" => true,
            "spared" => self.verdict != "forwarded",
            "delayed" => self.was_delayed,
            verdict => self.verdict == verdict,
        }
    }
}

fn count<'a>(calls: impl IntoIterator<Item = &'a Sent>, figure: &str) -> u64 {
    calls.into_iter().filter(|call| call.counts_as(figure)).count() as u64
}

#[tokio::test(start_paused = true)]
async fn every_figure_equals_a_count_of_the_calls_that_were_sent() {
    let (mut random, clock) = (fastrand::Rng::with_seed(17), Clock::starting_at(START));
    let (store, pools) = (Store::in_memory(clock.clone()), Pools::new());
    let start =
        async || Desk::behind(Rig::on_store(POLICY, clock.clone(), store.clone()).await, true);
    let (mut desk, mut sent, mut restarts) = (start().await, Vec::new(), vec![0]);

    while clock.now().since(START) < Duration::from_hours(25) {
        wait(1 << random.u32(..12)).await;
        if random.u8(..12) == 0 {
            check_metrics(&desk, &sent[restarts[restarts.len() - 1]..]).await;
            desk.reporter.flush().await;
            desk = start().await;
            restarts.push(sent.len());
        }
        let (client, pool, method, body) = HABITS[random.usize(..HABITS.len())];
        for _ in 0..random.u8(5..15) {
            for (method, body) in [("GET", ""), (method, body)] {
                let at = clock.now();
                let reply = pools.call(&desk, client, method, pool, body).await;
                let was_delayed = reply.headers.contains_key("x-noopgate-delay");
                let (is_write, verdict) = (method != "GET", reply.verdict().into());
                sent.push(Sent { at, client, pool, is_write, verdict, was_delayed });
            }
            wait(random.u64(5..12)).await;
        }
    }

    assert!(restarts.len() > 5 && count(&sent, "forwarded") == pools.calls());
    assert!(["suppressed", "throttled", "held", "delayed"].iter().all(|it| count(&sent, it) > 20));
    check_metrics(&desk, &sent[restarts[restarts.len() - 1]..]).await;
    for since in ["5m", "17m", "1h", "5h", "24h", "7d"] {
        check_reports(&desk, &sent, since).await;
    }
    check_incidents(&desk, &sent).await;
}

/// They count from the start of the process.
async fn check_metrics(desk: &Desk, sent: &[Sent]) {
    for (client, ..) in HABITS {
        let (name, own) = (
            format!("noopgate_calls_total{{client=\"{client}\""),
            sent.iter().filter(|it| it.client == client),
        );
        for verdict in VERDICTS {
            assert_eq!(desk.metric(&name, verdict).await, count(own.clone(), verdict));
        }
    }
    assert_eq!(desk.metric("noopgate_delayed_answers_total", "").await, count(sent, "delayed"));
}

fn totals_in_words<'a>(calls: impl Iterator<Item = &'a Sent> + Clone) -> String {
    let total = |verdict: &str| format!("{verdict} {}", number(count(calls.clone(), verdict)));
    VERDICTS.map(total).join(" ")
}

async fn check_reports(desk: &Desk, sent: &[Sent], since: &str) {
    let report = desk.get(&format!("/api/v1/report?since={since}")).await.json();
    let time = |value: &serde_json::Value| value.as_str().unwrap().parse::<Timestamp>().unwrap();
    let between = |from, to| sent.iter().filter(move |it| (from..to).contains(&it.at.timestamp()));
    let period = between(time(&report["from"]), Timestamp::MAX);
    let step = Duration::from_secs(report["step_seconds"].as_u64().unwrap());
    for bar in report["steps"].as_array().unwrap() {
        assert_eq!(
            bar["calls"],
            count(between(time(&bar["at"]), time(&bar["at"]) + step), "calls")
        );
    }
    if ["5m", "1h", "24h", "7d"].contains(&since) {
        let page = desk.words_of(&format!("/?window={since}")).await.to_lowercase();
        assert!(page.contains(&totals_in_words(period.clone())), "{page}");
    }

    for by in ["client", "service", "resource", "team"] {
        let query = format!("since={since}&by={by}");
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        period.clone().for_each(|call| groups.entry(call.key(by)).or_default().push(call));
        for figure in ["calls", "spared", "delayed"].into_iter().chain(VERDICTS) {
            let counted =
                groups.iter().map(|(key, calls)| (key.clone(), count(calls.clone(), figure)));
            assert_eq!(desk.reported(&query, figure).await, counted.collect(), "{query} {figure}");
        }
        let (page, incidents) = (
            desk.words_of(&format!("/report?{query}")).await,
            desk.reported(&query, "incidents").await,
        );
        assert!(page.to_lowercase().contains(&totals_in_words(period.clone())), "{page}");
        for (key, calls) in groups {
            let [all, spared] = ["calls", "spared"].map(|it| number(count(calls.clone(), it)));
            assert!(page.contains(&format!("{key} {} {all} {spared} ", incidents[&key])), "{page}");
        }
    }
}

async fn check_incidents(desk: &Desk, sent: &[Sent]) {
    let (list, ids) =
        (desk.words_of("/incidents?status=all").await, desk.listed("status=all").await);
    let mut reopenings = 0;
    for id in &ids {
        let view = desk.reporter.view(&desk.reporter.incident(&crate::desk::id(id)).unwrap());
        let own = sent.iter().filter(|it| match view.kind.as_str() {
            "storm" => it.client == view.client && it.verdict == "throttled",
            _ => it.client == view.client && pool_id(it.pool) == view.resource && it.is_write,
        });
        let [calls, spared, delayed] =
            ["calls", "spared", "delayed"].map(|it| count(own.clone(), it));
        let about = format!("{:?} of {} on {}", view.kind, view.client, view.resource);
        assert_eq!(
            (view.calls.total(), view.spared, view.delayed),
            (calls, spared, delayed),
            "{about}"
        );
        assert!(list.contains(&format!("{} of {}", number(spared), number(calls))), "{about}");
        let page = desk.words_of(&format!("/incidents/{id}?window=7d")).await.to_lowercase();
        assert!(page.contains(&totals_in_words(own)), "{about}: {page}");
        reopenings += view.times_reopened;
    }
    assert!(ids.len() == 7 && reopenings > 20, "{list}");
}
