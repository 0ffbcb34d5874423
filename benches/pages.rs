//! Times the dashboard's pages and the report: `cargo xtask bench pages`.
//!
//! There are 10,000 incidents of 50 clients, and each has had a call in every second step of a week.
//! A number as the argument takes the place of 10,000.

#[allow(dead_code)]
#[path = "../tests/admin/desk.rs"]
mod desk;
#[path = "../tests/support/mod.rs"]
mod support;

use std::time::{Duration, Instant};

use noopgate::model::{Call, Clock, Finding, Verdict};
use noopgate::report::Window;
use noopgate::store::Store;

const PATHS: [&str; 14] = [
    "/",
    "/incidents?page=999",
    "/incidents?q=pool-1234",
    "/incidents/pool-123",
    "/calls",
    "/calls?q=pool-77",
    "/calls?page=2000",
    "/in-force",
    "/report",
    "/report?by=team",
    "/report?by=resource",
    "/report?by=resource&since=1h&q=pool-77",
    "/api/v1/report?by=resource",
    "/metrics",
];

/// How long before the end each round of calls comes, oldest first.
fn ages() -> Vec<Duration> {
    let steps = |window: Window| (0..).map(move |nth| 2 * nth * window.step());
    let within = |window: Window| steps(window).take_while(move |age| *age < window.length());
    let mut ages: Vec<_> = Window::ALL.into_iter().flat_map(within).collect();
    ages.sort_by(|a, b| b.cmp(a));
    ages.dedup();
    ages
}

#[tokio::main(flavor = "current_thread", start_paused = true)]
async fn main() {
    let clock = Clock::starting_at(support::START);
    let store = Store::in_memory(clock.clone());
    let desk = desk::Desk::on(clock.clone(), store.clone(), true).await;
    desk.stop_upkeep();
    let incidents = std::env::args().find_map(|word| word.parse().ok()).unwrap_or(10_000);
    let findings = (0..incidents).map(|n| Finding {
        client: format!("provider-{}", n % 50).into(),
        ..desk::finding(&format!("pool-{n}"))
    });
    let findings: Vec<_> = findings.collect();
    let end = tokio::time::Instant::now() + Window::Week.length();
    for age in ages() {
        tokio::time::sleep_until(end - age).await;
        clock.now();
        findings.iter().for_each(|finding| desk.call(finding, Verdict::Suppressed));
    }
    desk.reporter.flush().await;
    println!("{} MiB in the store", store.health().bytes >> 20);

    for path in PATHS {
        let mut times = Vec::new();
        for _ in 0..5 {
            let began = Instant::now();
            assert_eq!(desk.get(path).await.status, 200);
            times.push(began.elapsed());
        }
        times.sort();
        println!("{path:40} median {:.1?}, least {:.1?}", times[2], times[0]);
    }

    let healthy = |n| Call {
        resource: Some(format!("gcp/compute/machines/{n}").as_str().into()),
        ..desk::call("reader")
    };
    let calls: Vec<_> = (0..100_000).map(healthy).collect();
    let began = Instant::now();
    calls.iter().for_each(|call| desk.finish(call, Verdict::Forwarded, None));
    println!("Counting an ordinary call: {:.0?}", began.elapsed() / calls.len() as u32);
}
