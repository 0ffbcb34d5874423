//! Times the dashboard's pages with 10,000 incidents: `cargo xtask bench pages`.

#[allow(dead_code)]
#[path = "../tests/admin/desk.rs"]
mod desk;
#[path = "../tests/support/mod.rs"]
mod support;

use std::time::Instant;

use noopgate::model::Verdict;
use noopgate::report::MAX_ANSWERS;

#[tokio::main(flavor = "current_thread", start_paused = true)]
async fn main() {
    let desk = desk::Desk::new().await;
    for n in 0..10_000 {
        let finding = desk::finding(&format!("pool-{n}"));
        (0..MAX_ANSWERS).for_each(|_| desk.call(&finding, Verdict::Suppressed));
    }
    let lists =
        ["/", "/incidents?page=999", "/incidents?q=pool-1234", "/calls", "/calls?q=pool-77"];
    for path in lists.into_iter().chain(["/incidents/pool-1234", "/metrics"]) {
        let mut times = Vec::new();
        for _ in 0..5 {
            let began = Instant::now();
            desk.get(path).await;
            times.push(began.elapsed());
        }
        times.sort();
        println!("{path:24} median {:.1?}, least {:.1?}", times[2], times[0]);
    }
}
