//! An incident's life, its bounds, and what outlives a process.

use std::time::Duration;

use noopgate::model::{Cause, Clock, Controller, Finding, Verdict};
use noopgate::report::{
    Filter, MAX_ANSWERS, MAX_INCIDENTS, ObjectDiagnosis, Reporter, Status, Window,
};
use noopgate::store::Store;

use crate::desk::*;
use crate::pools::*;
use crate::support::{START, wait};

#[tokio::test(start_paused = true)]
async fn an_incident_resolves_when_quiet_and_reopens_with_its_counts_and_its_start() {
    let desk = Desk::new().await;
    assert!(!desk.reporter.count(&id("web"), Verdict::Forwarded));
    for verdict in [Verdict::Forwarded, Verdict::Suppressed, Verdict::Suppressed] {
        desk.call(&finding("web"), verdict);
        wait(QUIET - 5).await;
    }
    assert_eq!(desk.reporter.incidents()[0].calls.spared(), 2);

    wait(10).await;
    assert!(desk.reporter.incidents().is_empty());
    desk.call(
        &Finding { since: START + Duration::from_secs(1795), ..finding("web") },
        Verdict::Forwarded,
    );
    let reopened = &desk.reporter.incidents()[0];
    assert_eq!(
        (reopened.times_reopened, reopened.calls.total(), reopened.finding.since),
        (1, 4, START)
    );
    assert_eq!(desk.metric("noopgate_incident_age_seconds", "").await, 0);
    let timeline: Vec<_> = reopened.timeline.iter().map(|event| event.text.as_str()).collect();
    assert_eq!(
        timeline[1..],
        ["Resolved. Calls so far: 3, of which spared: 2.", "Reopened. Repeats are suppressed."]
    );
}

#[tokio::test(start_paused = true)]
async fn a_resolved_incident_is_kept_for_a_week_and_a_hold_for_ever() {
    let clock = Clock::starting_at(START);
    let store = Store::in_memory(clock.clone());
    let reporter = Reporter::new(clock.clone(), store.clone()).await;
    reporter.open(finding("web"));
    reporter.open(hold("old"));
    reporter.flush().await;

    for (days, is_kept) in [(7, true), (1, false)] {
        wait(days * 86_400).await;
        let later = Reporter::new(clock.clone(), store.clone()).await;
        assert_eq!(later.incident(&id("web")).map(|it| it.is_open()), is_kept.then_some(false));
        assert_eq!(later.incidents().len(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_later_finding_keeps_the_start_and_the_owner_that_the_cluster_gave() {
    let desk = Desk::new().await;
    desk.reporter.open(finding("web"));
    desk.reporter.set_owner(&id("web"), owner("from-the-cluster"), Controller::Ack, None);
    desk.reporter.open(Finding { since: START + Duration::from_secs(60), ..finding("web") });

    let Finding { since, owner: kept, .. } = desk.reporter.incidents()[0].finding.clone();
    assert_eq!((since, kept), (START, Some(owner("from-the-cluster"))));
}

#[tokio::test(start_paused = true)]
async fn a_later_finding_keeps_what_the_object_showed() {
    let desk = Desk::new().await;
    desk.reporter.open(finding("web"));
    let cause = Cause { field: Some("spec.forProvider.tier".into()), ..Cause::default() };
    let shown = ObjectDiagnosis { cause: cause.clone(), evidence: Vec::new(), fixes: Vec::new() };
    desk.reporter.set_owner(&id("web"), owner("web"), Controller::Ack, Some(shown));
    desk.reporter.open(Finding { controller: Controller::Unknown, ..finding("web") });

    let view = &desk.reporter.views()[0];
    assert_eq!((&view.cause, view.controller), (&cause, Controller::Ack));
}

#[tokio::test(start_paused = true)]
async fn one_incident_stays_small_whatever_happens_to_it() {
    let desk = Desk::new().await;
    for round in 0..100 {
        let action = format!("{round}{}", "é".repeat(100_000));
        desk.reporter.open(Finding { action, ..finding("web") });
        desk.call(&finding("web"), Verdict::Suppressed);
    }
    let incident = &desk.reporter.incidents()[0];
    assert_eq!((incident.answers.len(), incident.calls.suppressed), (MAX_ANSWERS, 100));
    assert!(incident.timeline[0].text.starts_with("Opened. 0"));
    assert!(desk.get("/api/v1/incidents/web").await.body.len() < 100_000);
}

#[tokio::test(start_paused = true)]
async fn a_flood_of_incidents_pushes_out_the_resolved_ones_first_and_no_hold() {
    let clock = Clock::starting_at(START);
    let store = Store::in_memory(clock.clone());
    let reporter = Reporter::new(clock.clone(), store.clone()).await;
    reporter.open(hold("held"));
    reporter.open(hold("done"));
    reporter.resolve(&id("done"));
    for n in 0..MAX_INCIDENTS + 2000 {
        reporter.open(finding(&n.to_string()));
        if n % 3000 == 0 {
            reporter.flush().await;
        }
    }
    reporter.flush().await;

    let kept = reporter.find(&Filter { status: Status::All, ..Filter::default() });
    assert!(kept.len() <= MAX_INCIDENTS);
    assert_eq!(Reporter::new(clock, store).await.incidents().len(), kept.len());
    assert_eq!(kept[0].finding.id, id("held"));
    assert!(reporter.incident(&id("done")).is_none());
    let dropped =
        format!("noopgate_dropped_incidents_total {}\n", MAX_INCIDENTS + 2001 - kept.len());
    assert!(reporter.metrics().encode().contains(&dropped));
}

#[tokio::test]
async fn incidents_silences_and_history_outlive_a_restart() {
    let (folder, clock) = (tempfile::tempdir().unwrap(), Clock::system());
    let file = folder.path().join("state.db");
    for run in 1..=2 {
        let store = Store::open(&file, clock.clone()).await.unwrap();
        let desk = Desk::on(clock.clone(), store.clone(), true).await;
        desk.call(&finding("web"), Verdict::Suppressed);
        if run == 1 {
            assert_eq!(desk.status("POST /api/v1/incidents/web/silence", &[APPROVER]).await, 200);
        }

        let view = &desk.reporter.views()[0];
        assert_eq!((view.spared, view.answers.len() as u64), (run, run));
        assert_eq!(view.silence.as_ref().unwrap().by, "oncall");
        assert_eq!(desk.reporter.plots().await[Window::Hour as usize].total.calls, run);
        desk.reporter.flush().await;
        store.close().await;
    }
}

#[tokio::test(start_paused = true)]
async fn two_writers_to_one_store_lose_none_of_each_others_calls() {
    let clock = Clock::starting_at(START);
    let store = Store::in_memory(clock.clone());
    let first = Desk::on(clock.clone(), store.clone(), true).await;
    let second = Desk::on(clock.clone(), store.clone(), true).await;
    for _ in 0..5 {
        first.call(&finding("web"), Verdict::Suppressed);
        second.call(&finding("web"), Verdict::Forwarded);
        second.call(&finding("web"), Verdict::Suppressed);
        wait(6).await;
    }

    let third = Reporter::new(clock, store).await;
    let view = &third.views()[0];
    assert_eq!((view.calls.forwarded, view.calls.suppressed), (5, 10));
    assert_eq!((view.timeline.len(), view.answers.len()), (1, 10));
    assert_eq!(third.plots().await[0].total.calls, 15);
    assert_eq!(third.plots_of(&id("web")).await[0].total.calls, 15);
}

#[tokio::test(start_paused = true)]
async fn the_plot_puts_calls_in_their_step_and_widens_to_show_them() {
    let desk = Desk::new().await;
    desk.finish(&call("a"), Verdict::Held, None);
    assert!(desk.words_of("/").await.contains("Calls in the last 5m"));

    wait(10 * 60).await;
    assert!(desk.words_of("/").await.contains("Calls in the last 1h"));
    let [minutes, hour, ..] = desk.reporter.plots().await;
    let step = &hour.steps[49];
    assert_eq!(
        (minutes.total.calls, step.at, step.totals.by_verdict.held),
        (0, START.timestamp(), 1)
    );
}

#[tokio::test(start_paused = true)]
async fn a_loops_write_that_a_throttle_refuses_is_not_counted_as_forwarded() {
    let (desk, pools) = (Desk::new().await, Pools::new());
    for pass in 0..10 {
        if pass == 5 {
            let throttle = r#"{"client": "controller", "rate": "1/h"}"#;
            desk.ask("POST /api/v1/throttles", &[APPROVER], throttle).await;
        }
        pools.pass(&desk, "controller", "web", UNPROVABLE).await;
        wait(10).await;
    }
    let calls =
        desk.get("/api/v1/incidents?kind=noop_loop").await.json()["incidents"][0]["calls"].take();
    assert_eq!((&calls["forwarded"], &calls["throttled"]), (&5.into(), &5.into()));
}
