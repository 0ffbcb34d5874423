//! What controllers do in each scenario, and what disturbs them. Spans are in milliseconds.

use std::ops::Range;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::cloud::{Field, VERSION, Weather};
use Step::{Crash, Drift, Evict, Pause, Read, Release, Rival, Write};

pub enum Step {
    /// Of a path below the cluster's.
    Read(&'static str),
    Write(&'static str, Value),
    /// Another client's write.
    Rival(&'static str, Value),
    Drift(Field, Value),
    /// `latest` moves.
    Release,
    Pause(Range<u64>),
    Evict,
    Crash,
}

pub struct Scenario {
    pub weather: Weather,
    pub policy: &'static str,
    pub controllers: usize,
    pub period: Range<u64>,
    pub polls: bool,
    pub pass: fn(&mut Rng) -> Vec<Step>,
    /// Now and then, in place of a pass.
    pub disturbance: fn(&mut Rng) -> Vec<Step>,
    pub crashes: bool,
    pub provable: bool,
    /// A write and the lag of reads may together take longer than `linger`.
    pub slow: bool,
}

const POOL: &str = "/nodePools/web";
const LIST: &str = "/nodePools";
const FILTERED: &str = "/nodePools?filter=labels";
const UPDATE: &str = "PUT /nodePools/web";

fn wanted() -> Step {
    let body = json!({
        "nodeVersion": VERSION,
        "imageType": "cos_containerd",
        "locations": ["b", "a"],
        "labels": {"labels": {"team": "shop"}},
    });
    Write(UPDATE, body)
}

/// A request that undoes part of what is wanted.
fn contrary(rng: &mut Rng) -> Value {
    let bodies = [
        json!({"imageType": "UBUNTU_CONTAINERD"}),
        json!({"locations": ["a"]}),
        json!({"labels": {"labels": {}}}),
        json!({"nodeVersion": "1.29.1-gke.1"}),
    ];
    rng.choice(bodies).unwrap()
}

fn drift(rng: &mut Rng) -> Step {
    let changes = [(Field::Image, json!("UBUNTU_CONTAINERD")), (Field::Labels, json!({}))];
    let (field, value) = rng.choice(changes).unwrap();
    Drift(field, value)
}

fn rival_write(rng: &mut Rng) -> Vec<Step> {
    let rival = Rival(UPDATE, contrary(rng));
    match rng.bool() {
        true => vec![rival, Pause(0..3000), Read(POOL), wanted()],
        false => vec![Read(POOL), rival, wanted()],
    }
}

/// The drift may come before the read, after it, or with no read worth the name.
fn outside_drift(rng: &mut Rng) -> Vec<Step> {
    match rng.u8(0..5) {
        0 => vec![drift(rng), Read(POOL), wanted()],
        1 => vec![Read(POOL), drift(rng), wanted()],
        2 => vec![Read(POOL), wanted(), drift(rng), wanted()],
        3 => vec![Read(POOL), drift(rng), Pause(61_000..90_000), wanted()],
        _ => vec![drift(rng), wanted()],
    }
}

fn parent_write(rng: &mut Rng) -> Vec<Step> {
    let image = "UBUNTU_CONTAINERD";
    let rivals = [
        Rival("PUT", json!({"update": {"desiredLocations": ["c"]}})),
        Rival("PUT", json!({"update": {"desiredImageType": image}})),
        Rival("PUT", json!({"update": {"desiredNodePoolId": "web", "desiredImageType": image}})),
        Rival("POST :setLocations", json!({"locations": ["c"]})),
        Rival("POST :notInTheCatalog", json!({"imageType": image})),
    ];
    vec![rng.choice(rivals).unwrap(), Read(POOL), wanted()]
}

fn anything(rng: &mut Rng) -> Vec<Step> {
    let kinds = [rival_write, outside_drift, parent_write];
    rng.choice(kinds).unwrap()(rng)
}

fn any_read(rng: &mut Rng) -> Step {
    Read(rng.choice([POOL, LIST, ""]).unwrap())
}

fn quick() -> Weather {
    Weather { latency: 50..300, landing: 0..50, ..Weather::default() }
}

fn lagging() -> Weather {
    Weather { lag: 0..25_000, ..quick() }
}

fn plain(weather: Weather) -> Scenario {
    Scenario {
        weather,
        policy: "",
        controllers: 1,
        period: 20_000..35_000,
        polls: false,
        pass: |_| vec![Read(POOL), wanted()],
        disturbance: rival_write,
        crashes: false,
        provable: true,
        slow: false,
    }
}

pub fn async_operations() -> Scenario {
    let weather = Weather { operations: true, landing: 2000..20_000, ..quick() };
    Scenario { polls: true, ..plain(weather) }
}

pub fn lagging_reads() -> Scenario {
    Scenario { pass: |rng| vec![any_read(rng), wanted()], ..plain(lagging()) }
}

pub fn lost_answers() -> Scenario {
    plain(Weather { lost: 0.15, landing: 0..25_000, ..lagging() })
}

pub fn rejected_repairs() -> Scenario {
    let weather = Weather { rejected: 0.12, operations: true, landing: 0..4000, ..lagging() };
    Scenario { polls: true, ..plain(weather) }
}

pub fn overtaking_writes() -> Scenario {
    Scenario { period: 8000..20_000, ..plain(Weather { landing: 0..55_000, ..quick() }) }
}

pub fn drift_from_outside() -> Scenario {
    Scenario { disturbance: outside_drift, ..plain(Weather { unreadable: 0.01, ..quick() }) }
}

pub fn outside_reverter() -> Scenario {
    let weather = Weather { reverter: Some(100..15_000), ..quick() };
    Scenario { provable: false, ..plain(weather) }
}

pub fn two_writers() -> Scenario {
    Scenario { controllers: 2, ..plain(Weather { landing: 0..5000, ..lagging() }) }
}

pub fn aliases() -> Scenario {
    fn pass(_: &mut Rng) -> Vec<Step> {
        vec![Read(POOL), Write(UPDATE, json!({"nodeVersion": "latest"}))]
    }
    Scenario { pass, disturbance: |_| vec![Release], provable: false, ..plain(quick()) }
}

pub fn parent_writes() -> Scenario {
    Scenario { disturbance: parent_write, ..plain(Weather { landing: 0..25_000, ..lagging() }) }
}

pub fn remove_and_add_pairs() -> Scenario {
    fn pair(_: &mut Rng) -> Vec<Step> {
        vec![Read(POOL), Write(UPDATE, json!({"labels": {"labels": {}}})), Read(POOL), wanted()]
    }
    Scenario { disturbance: pair, ..plain(lagging()) }
}

pub fn filtered_lists() -> Scenario {
    Scenario {
        pass: |_| vec![Read(FILTERED), Read(POOL), wanted()],
        disturbance: |_| {
            vec![Read(POOL), Drift(Field::Labels, json!({})), Read(FILTERED), wanted()]
        },
        ..plain(quick())
    }
}

pub fn hot_loops() -> Scenario {
    let weather = Weather { latency: 400..700, landing: 0..500, lag: 0..500, ..quick() };
    Scenario { period: 0..20, disturbance: outside_drift, ..plain(weather) }
}

pub fn crashes() -> Scenario {
    fn crash(rng: &mut Rng) -> Vec<Step> {
        vec![Rival(UPDATE, contrary(rng)), Pause(0..1000), Crash]
    }
    let weather = Weather { landing: 0..25_000, ..lagging() };
    Scenario { disturbance: crash, crashes: true, period: 8000..20_000, ..plain(weather) }
}

pub fn eviction() -> Scenario {
    let weather = Weather { landing: 0..55_000, ..quick() };
    Scenario {
        disturbance: |rng| vec![Rival(UPDATE, contrary(rng)), Evict],
        period: 8000..20_000,
        ..plain(weather)
    }
}

pub fn ignored_writes() -> Scenario {
    let weather = Weather { ignores_labels: true, ..lagging() };
    Scenario { policy: "loops: { ignored: suppress }", period: 8000..20_000, ..plain(weather) }
}

pub fn rivals_slower_than_linger() -> Scenario {
    let weather = Weather { landing: 0..200_000, ..lagging() };
    Scenario { slow: true, provable: false, ..plain(weather) }
}

pub fn all_at_once() -> Scenario {
    let weather =
        Weather { landing: 0..25_000, lost: 0.1, rejected: 0.1, unreadable: 0.05, ..lagging() };
    Scenario {
        controllers: 2,
        pass: |rng| vec![any_read(rng), any_read(rng), wanted()],
        disturbance: anything,
        period: 2000..40_000,
        provable: false,
        ..plain(weather)
    }
}
