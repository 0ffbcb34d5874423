//! The report's teams, its bounds, and its text in a spreadsheet.

use std::collections::BTreeMap;

use noopgate::model::{Call, Clock, Finding, Owner, Verdict};
use noopgate::policy::Policy;
use noopgate::report::MAX_HISTORY_BYTES;
use noopgate::store::Store;

use crate::desk::*;
use crate::pools::*;
use crate::support::{START, wait};

fn rows<const N: usize>(rows: [(&str, u64); N]) -> BTreeMap<String, u64> {
    rows.into_iter().map(|(key, figure)| (key.into(), figure)).collect()
}

#[tokio::test(start_paused = true)]
async fn a_team_comes_from_the_policys_tags_or_else_from_the_owners_namespace() {
    let (desk, pools) = (Desk::new().await, Pools::new());
    let loop_on = async |pool: &str| {
        for _ in 0..3 {
            pools.pass(&desk, "controller", pool, PROVABLE).await;
            wait(10).await;
        }
    };
    loop_on("a.Team.red").await;
    loop_on("b.squad.green").await;
    let composite = Owner { namespace: Some("shop".into()), ..owner("claim") };
    let owner = Owner { composite: Some(composite.into()), ..owner("pool") };
    desk.call(&Finding { owner: Some(owner), ..finding("c") }, Verdict::Suppressed);
    assert_eq!(
        desk.reported("by=team", "calls").await,
        rows([("red", 6), ("(no team)", 6), ("shop", 1)])
    );

    desk.rig.gate.set_policy(Policy::parse("teams: { tags: [squad] }").unwrap()).unwrap();
    loop_on("b.squad.green").await;
    wait(5).await;
    assert_eq!(
        desk.reported("by=team", "calls").await,
        rows([("red", 6), ("green", 12), ("shop", 1)])
    );
    assert_eq!(desk.listed("team=green").await.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn one_resources_last_hour_is_told_apart_from_its_whole_incident() {
    let desk = Desk::new().await;
    for _ in 0..66 {
        wait(60).await;
        desk.call(&finding("web"), Verdict::Suppressed);
        desk.call(&finding("other"), Verdict::Suppressed);
    }
    let report = desk.get("/api/v1/report?by=resource&since=1h&q=nodePools/web").await.json();
    assert_eq!(
        (&report["rows"][0]["spared"], &report["total"]["spared"]),
        (&60.into(), &60.into())
    );
    assert_eq!(
        desk.get("/api/v1/incidents/web/calls?window=1h").await.json()["total"]["spared"],
        60
    );
    assert_eq!(desk.get("/api/v1/incidents/web").await.json()["spared"], 66);
}

#[tokio::test(start_paused = true)]
async fn counts_are_kept_for_a_week() {
    let desk = Desk::new().await;
    desk.stop_upkeep();
    desk.call(&finding("web"), Verdict::Suppressed);
    desk.reporter.flush().await;
    wait(165 * 3600).await;
    assert_eq!(desk.reported("", "spared").await, rows([("provider-gcp", 1)]));
    wait(4 * 3600).await;
    assert_eq!(desk.reported("", "spared").await, rows([]));
}

#[tokio::test(start_paused = true)]
async fn endless_clients_share_a_row_and_every_call_still_counts() {
    let desk = Desk::new().await;
    (0..3000).for_each(|n| desk.finish(&call(&format!("10.0.{n}")), Verdict::Forwarded, None));
    desk.reporter.flush().await;
    let calls = desk.reported("by=client", "calls").await;
    assert_eq!((calls.len(), calls["(other)"], calls.values().sum()), (2001, 1000, 3000));
}

#[tokio::test(start_paused = true)]
async fn past_its_size_the_history_drops_the_quietest_resources_and_keeps_its_totals() {
    let clock = Clock::starting_at(START);
    let store = Store::in_memory(clock.clone());
    let desk = Desk::on(clock, store, true).await;
    let long_name = "x".repeat(1900);
    let resources = MAX_HISTORY_BYTES / long_name.len();
    for n in 0..resources {
        let storm = hold(&format!("storm-{}", n / 100));
        let resource = Some(format!("{n}-{long_name}").as_str().into());
        desk.reporter.record(&storm.id, Verdict::Held, || storm.clone());
        desk.finish(&Call { resource, ..call("stormy") }, Verdict::Forwarded, Some(&storm.id));
    }
    (0..2).for_each(|_| desk.call(&finding("web"), Verdict::Suppressed));
    wait(301).await;

    let kept = desk
        .reporter
        .report(&serde_json::from_str(r#"{"by": "resource"}"#).unwrap())
        .await
        .unwrap();
    assert!(
        kept.rows[0].key.ends_with("/web") && (resources / 2..resources).contains(&kept.rows.len())
    );
    assert_eq!(kept.rows.iter().map(|row| row.totals.calls).sum::<u64>(), resources as u64 + 2);
}

#[tokio::test(start_paused = true)]
async fn a_name_that_looks_like_a_formula_stays_text_in_a_spreadsheet() {
    let desk = Desk::new().await;
    for client in ["=1+1", " @SUM(A1)", "a,\"b\"\r\n-1"] {
        desk.finish(&call(client), Verdict::Forwarded, None);
    }
    let csv = desk.get("/report.csv").await;
    let keys: Vec<_> = csv
        .text()
        .lines()
        .skip(1)
        .map(|line| line.strip_suffix(",1,0,0,0,0,0,1,0,0,0,0").unwrap())
        .collect();
    assert_eq!(keys, [r#""' @SUM(A1)""#, r#""'=1+1""#, r#""a,""b""\r\n-1""#]);
}

#[tokio::test(start_paused = true)]
async fn coverage_groups_the_loops_by_remedy_and_counts_tunnels() {
    let (desk, pools) = (Desk::new().await, Pools::new());
    for _ in 0..6 {
        for (pool, body) in [("a", PROVABLE), ("b", PROVABLE), ("c", UNPROVABLE)] {
            pools.pass(&desk, "controller", pool, body).await;
        }
        wait(10).await;
    }
    (0..300).for_each(|n| desk.reporter.count_tunnel(&format!("{n}.example")));
    let coverage = desk.reporter.coverage();
    let groups: Vec<_> =
        coverage.loops.iter().map(|it| (it.loops, it.calls, it.unmet.as_deref())).collect();
    assert_eq!(groups, [(2, 12, None), (1, 6, Some("declarative"))]);
    assert_eq!((coverage.tunnelled, coverage.tunnelled_hosts.len()), (300, 201));
}
