//! Prints the memory that budgets take: `cargo xtask bench budget_memory`.

#[path = "../tests/limits/one_key_each.rs"]
mod one_key_each;
#[path = "../tests/support/mod.rs"]
mod support;

use std::sync::Arc;

use one_key_each::{POLICY, is_admitted};
use support::{Rig, wait};
use tokio::task::JoinSet;

fn resident_mib() -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
    line.trim_end_matches("kB").trim().parse::<f64>().unwrap() / 1024.0
}

#[tokio::main(flavor = "current_thread", start_paused = true)]
async fn main() {
    let rig = Arc::new(Rig::new(POLICY).await);
    let before = resident_mib();
    for number in 0..100_000 {
        is_admitted(rig.clone(), number).await;
    }
    println!("100,000 keys: {:.1} MiB", resident_mib() - before);

    // In the worst case each call waits in a queue of its own.
    let _waiting: JoinSet<_> = (0..10_000).map(|number| is_admitted(rig.clone(), number)).collect();
    wait(1).await;
    println!("with 10,000 waiting calls: {:.1} MiB", resident_mib() - before);
}
