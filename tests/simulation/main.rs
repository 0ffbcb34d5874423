//! Seeded runs of the real gate against a model cloud, judged by an oracle.
//!
//! `NOOPGATE_SIMULATION_WRITES` is the number of writes in all, and `NOOPGATE_SIMULATION_SEED`
//! picks the worlds.

#[path = "../support/mod.rs"]
mod support;
#[path = "../support/model_valkey.rs"]
mod valkey;

mod cloud;
mod oracle;
mod scenarios;
mod world;

use noopgate::loops::rules::Condition;
use oracle::Tally;
use scenarios::Scenario;
use world::Plan;

const DEFAULT_WRITES: u64 = 12_000;
const WRITES_PER_WORLD: u64 = 2000;
/// Passes between disturbances. Rough worlds hunt for wrong answers; calm ones show the savings.
const ROUGH: u64 = 16;
const CALM: u64 = 180;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().expect("a whole number"))
}

async fn simulate(scenario: &Scenario, writes: u64, calm: u64, waived: Option<Condition>) -> Tally {
    let mut seeds = fastrand::Rng::with_seed(setting("NOOPGATE_SIMULATION_SEED", 1) ^ calm);
    let mut total = Tally::default();
    while total.writes < writes {
        let writes = (writes - total.writes).min(WRITES_PER_WORLD);
        total += world::run(scenario, &Plan { seed: seeds.u64(..), writes, calm, waived }).await;
    }
    total
}

async fn check(name: &str, scenario: Scenario, scenarios: usize) {
    let writes = setting("NOOPGATE_SIMULATION_WRITES", DEFAULT_WRITES).div_ceil(scenarios as u64);
    let calm_writes = (writes / 4).max(300);
    let calm = simulate(&scenario, calm_writes, CALM, None).await;
    let mut all = simulate(&scenario, writes.saturating_sub(calm_writes), ROUGH, None).await;
    all += calm;
    let share = calm.share_spared();
    println!("{name}: {all:?}; {:.1}% of repeats suppressed in calm worlds", 100.0 * share);
    assert_eq!(all.wrong, 0, "{all:?}");
    assert!(scenario.slow || all.slow_rival == 0, "{all:?}");
    assert!(!scenario.provable || share >= 0.9, "{calm:?}");
}

macro_rules! scenarios {
    ($($name:ident),* $(,)?) => {
        mod no_suppression_is_wrong_with {
            const COUNT: usize = [$(stringify!($name)),*].len();
            $(
                #[tokio::test(start_paused = true)]
                async fn $name() {
                    super::check(stringify!($name), crate::scenarios::$name(), COUNT).await;
                }
            )*
        }
    };
}

scenarios![
    async_operations,
    lagging_reads,
    lost_answers,
    rejected_repairs,
    overtaking_writes,
    drift_from_outside,
    outside_reverter,
    two_writers,
    aliases,
    parent_writes,
    remove_and_add_pairs,
    filtered_lists,
    hot_loops,
    crashes,
    eviction,
    ignored_writes,
    ignored_writes_that_are_echoed,
    a_reverter_faster_than_any_read,
    failed_children,
    a_writable_field_marked_as_output,
    an_ordered_list_marked_as_a_set,
    two_replicas,
    packed_records,
    rivals_slower_than_linger,
    all_at_once,
];

async fn assert_needed(condition: Condition, scenario: Scenario) {
    let tally = simulate(&scenario, 150, ROUGH, Some(condition)).await;
    println!("without {}: {tally:?}", condition.as_str());
    assert!(tally.wrong > 0, "{tally:?}");
}

#[tokio::test(start_paused = true)]
async fn without_satisfied_a_reverted_write_is_swallowed() {
    assert_needed(Condition::Satisfied, scenarios::outside_reverter()).await;
}

#[tokio::test(start_paused = true)]
async fn without_fresh_a_repair_after_a_filtered_list_is_swallowed() {
    assert_needed(Condition::Fresh, scenarios::filtered_lists()).await;
}

#[tokio::test(start_paused = true)]
async fn without_not_owed_the_second_half_of_a_pair_is_swallowed() {
    assert_needed(Condition::NotOwed, scenarios::remove_and_add_pairs()).await;
}
