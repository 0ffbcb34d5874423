//! Seeded runs of real replicas against a model cloud and a model Valkey, judged by an oracle.
//!
//! `NOOPGATE_SIMULATION_WORLDS` is the number of worlds of each size, and
//! `NOOPGATE_SIMULATION_SEED` picks them.

#[path = "../support/mod.rs"]
mod support;
#[path = "../support/model_valkey.rs"]
mod valkey;

mod cloud;
mod faults;
mod healthy;
mod oracle;
mod replicas;

use noopgate::guards::MERGERS;
use oracle::Tally;

const DEFAULT_WORLDS: u64 = 4;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().expect("a whole number"))
}

fn seeds() -> impl Iterator<Item = u64> {
    let first = setting("NOOPGATE_SIMULATION_SEED", 1);
    first..first + setting("NOOPGATE_SIMULATION_WORLDS", DEFAULT_WORLDS)
}

async fn check(replicas: usize) {
    let mut tally = Tally::default();
    for seed in seeds() {
        let violations = faults::run(seed, replicas, MERGERS, &mut tally).await;
        assert!(violations.is_empty(), "seed {seed}: {}", violations.join("\n"));
    }
    println!("{replicas} replicas: {tally:?}");
    assert!(tally.held > 0 && tally.safe > 0 && tally.approved > 0, "{tally:?}");
}

#[tokio::test(start_paused = true)]
async fn no_unsafe_delete_passes_two_replicas_without_an_approval_in_force() {
    check(2).await;
}

#[tokio::test(start_paused = true)]
async fn no_unsafe_delete_passes_three_replicas_without_an_approval_in_force() {
    check(3).await;
}

#[tokio::test(start_paused = true)]
async fn the_oracle_objects_if_records_are_replaced_whole() {
    for seed in 1..=20 {
        let violations = faults::run(seed, 2, &[], &mut Tally::default()).await;
        if let Some(found) = violations.iter().find(|it| it.starts_with(oracle::UNSAFE)) {
            return println!("seed {seed}: {found}");
        }
    }
    panic!("no world showed the difference");
}

#[tokio::test(start_paused = true)]
async fn a_day_of_healthy_work_has_no_hold() {
    for (seed, replicas) in seeds().step_by(3).zip([2, 3].into_iter().cycle()) {
        println!("seed {seed}: {} writes", healthy::run(seed, replicas).await);
    }
}
