//! What controllers do in each scenario, and what disturbs them. Spans are in milliseconds.

use std::ops::Range;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::cloud::{Behaviour, Field, VERSION};
use Step::{Crash, Drift, Evict, Pack, Pause, Read, Release, Rival, Write};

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
    /// Other records fill the store, so that those of the pool are packed.
    Pack,
    Crash,
}

#[derive(Clone, Copy)]
pub enum Storage {
    Memory,
    File,
    /// A file, with a memory cap of 1 MiB.
    Small,
    /// Two replicas on a model of Valkey.
    Shared,
}

pub struct Scenario {
    pub behaviour: Behaviour,
    pub policy: String,
    /// Gates on one store. Each call goes to any of them.
    pub controllers: usize,
    pub period: Range<u64>,
    pub polls: bool,
    pub pass: fn(&mut Rng) -> Vec<Step>,
    /// Now and then, in place of a pass.
    pub disturbance: fn(&mut Rng) -> Vec<Step>,
    pub storage: Storage,
    pub provable: bool,
    /// A write and the lag of reads may together take longer than `linger`.
    pub slow: bool,
}

const POOL: &str = "/nodePools/web";
const LIST: &str = "/nodePools";
const FILTERED: &str = "/nodePools?filter=labels";
const UPDATE: &str = "PUT /nodePools/web";

/// The in-house API. `MISTAKE` stands for more rules on its fields.
const CATALOG: &str = r#"
catalog:
  - service: acme/pools
    hosts: [api.acme.test]
    resources:
      pool:
        id: "pools/{pool}"
        keep: true
        health: { at: status, settled: [RUNNING] }
        fields:
          status: { ignore: output }
          members: { ignore: output }
          locations: { same: [set] }
          config.imageType: { same: [case] MISTAKE }
    operations:
      get:
        kind: read
        routes: ["GET /v1/projects/shop/locations/europe-west3/clusters/main/nodePools/{pool}"]
        shows: [{ resource: pool }]
      update:
        kind: update
        routes: ["PUT /v1/projects/shop/locations/europe-west3/clusters/main/nodePools/{pool}"]
        resource: pool
        sets:
          nodeVersion: version
          imageType: config.imageType
          locations: locations
          labels.labels: config.labels
"#;

fn wanted() -> Step {
    wanted_with("locations", json!(["b", "a"]))
}

fn wanted_with(member: &str, value: Value) -> Step {
    let mut body = json!({
        "nodeVersion": VERSION,
        "imageType": "cos_containerd",
        "locations": ["b", "a"],
        "labels": {"labels": {"team": "shop"}},
    });
    body[member] = value;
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

fn quick() -> Behaviour {
    Behaviour { latency: 50..300, landing: 0..50, ..Behaviour::default() }
}

fn lagging() -> Behaviour {
    Behaviour { lag: 0..25_000, ..quick() }
}

fn plain(behaviour: Behaviour) -> Scenario {
    Scenario {
        behaviour,
        policy: String::new(),
        controllers: 1,
        period: 20_000..35_000,
        polls: false,
        pass: |_| vec![Read(POOL), wanted()],
        disturbance: rival_write,
        storage: Storage::Memory,
        provable: true,
        slow: false,
    }
}

pub fn async_operations() -> Scenario {
    let behaviour = Behaviour { operations: true, landing: 2000..20_000, ..quick() };
    Scenario { polls: true, ..plain(behaviour) }
}

pub fn lagging_reads() -> Scenario {
    Scenario { pass: |rng| vec![any_read(rng), wanted()], ..plain(lagging()) }
}

pub fn lost_answers() -> Scenario {
    plain(Behaviour { lost: 0.15, landing: 0..25_000, ..lagging() })
}

pub fn rejected_repairs() -> Scenario {
    let behaviour = Behaviour { rejected: 0.12, operations: true, landing: 0..4000, ..lagging() };
    Scenario { polls: true, ..plain(behaviour) }
}

pub fn overtaking_writes() -> Scenario {
    Scenario { period: 8000..20_000, ..plain(Behaviour { landing: 0..55_000, ..quick() }) }
}

pub fn drift_from_outside() -> Scenario {
    Scenario { disturbance: outside_drift, ..plain(Behaviour { unreadable: 0.01, ..quick() }) }
}

pub fn outside_reverter() -> Scenario {
    let behaviour = Behaviour { reverter: Some(100..15_000), ..quick() };
    Scenario { provable: false, ..plain(behaviour) }
}

pub fn two_writers() -> Scenario {
    Scenario { controllers: 2, ..plain(Behaviour { landing: 0..5000, ..lagging() }) }
}

pub fn aliases() -> Scenario {
    fn pass(_: &mut Rng) -> Vec<Step> {
        vec![Read(POOL), Write(UPDATE, json!({"nodeVersion": "latest"}))]
    }
    Scenario { pass, disturbance: |_| vec![Release], provable: false, ..plain(quick()) }
}

pub fn parent_writes() -> Scenario {
    Scenario { disturbance: parent_write, ..plain(Behaviour { landing: 0..25_000, ..lagging() }) }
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
    let behaviour = Behaviour { latency: 400..700, landing: 0..500, lag: 0..500, ..quick() };
    Scenario { period: 0..20, disturbance: outside_drift, ..plain(behaviour) }
}

pub fn crashes() -> Scenario {
    fn crash(rng: &mut Rng) -> Vec<Step> {
        vec![Rival(UPDATE, contrary(rng)), Pause(0..1000), Crash]
    }
    let behaviour = Behaviour { landing: 0..25_000, ..lagging() };
    Scenario {
        disturbance: crash,
        storage: Storage::File,
        period: 8000..20_000,
        ..plain(behaviour)
    }
}

pub fn eviction() -> Scenario {
    let behaviour = Behaviour { landing: 0..55_000, ..quick() };
    Scenario {
        disturbance: |rng| vec![Rival(UPDATE, contrary(rng)), Evict],
        period: 8000..20_000,
        ..plain(behaviour)
    }
}

pub fn ignored_writes() -> Scenario {
    let behaviour = Behaviour { ignores_labels: true, ..lagging() };
    Scenario {
        policy: "loops: { ignored: suppress }".into(),
        period: 8000..20_000,
        ..plain(behaviour)
    }
}

fn in_house(behaviour: Behaviour, mistake: &str) -> Scenario {
    let policy = CATALOG.replace("MISTAKE", mistake);
    Scenario { policy, ..plain(Behaviour { in_house: true, landing: 0..0, ..behaviour }) }
}

pub fn ignored_writes_that_are_echoed() -> Scenario {
    let behaviour = Behaviour { ignores_labels: true, ..quick() };
    Scenario { disturbance: outside_drift, period: 8000..20_000, ..in_house(behaviour, "") }
}

/// No read ever shows the labels, just as if they were ignored. Only the answer does.
pub fn a_reverter_faster_than_any_read() -> Scenario {
    Scenario { provable: false, ..in_house(Behaviour { reverter: Some(1..20), ..quick() }, "") }
}

pub fn failed_children() -> Scenario {
    Scenario {
        disturbance: |_| vec![Drift(Field::Member, json!("Failed")), Read(POOL), wanted()],
        ..in_house(quick(), "")
    }
}

/// The field drifts, a rival sets it, or the controller itself wants another value once.
fn change_of(rng: &mut Rng, field: Field, member: &str, value: Value) -> Vec<Step> {
    let Write(_, changed) = wanted_with(member, value.clone()) else { unreachable!() };
    match rng.u8(0..3) {
        0 => vec![Drift(field, value), Read(POOL), wanted()],
        1 => vec![Read(POOL), Rival(UPDATE, changed), wanted()],
        _ => vec![Read(POOL), Write(UPDATE, changed)],
    }
}

pub fn a_writable_field_marked_as_output() -> Scenario {
    Scenario {
        disturbance: |rng| change_of(rng, Field::Image, "imageType", json!("UBUNTU_CONTAINERD")),
        ..in_house(quick(), ", ignore: output")
    }
}

/// The list is marked as the catalog's generator marks sets.
pub fn an_ordered_list_marked_as_a_set() -> Scenario {
    let mistake = "{ nodePool: { fields: { locations: { same: [set], keep_order: true } } } }";
    Scenario {
        disturbance: |rng| change_of(rng, Field::Zones, "locations", json!(["a", "b"])),
        policy: format!("catalog: [{{ service: gcp/container, resources: {mistake} }}]"),
        ..plain(Behaviour { orders_zones: true, ..quick() })
    }
}

pub fn two_replicas() -> Scenario {
    let behaviour = Behaviour { operations: true, landing: 0..10_000, lost: 0.02, ..lagging() };
    Scenario {
        storage: Storage::Shared,
        controllers: 2,
        polls: true,
        disturbance: anything,
        ..plain(behaviour)
    }
}

pub fn packed_records() -> Scenario {
    fn pack_anywhere(rng: &mut Rng) -> Vec<Step> {
        let mut steps = anything(rng);
        steps.insert(rng.usize(..=steps.len()), Pack);
        steps
    }
    let behaviour = Behaviour { landing: 0..25_000, ..lagging() };
    Scenario { disturbance: pack_anywhere, storage: Storage::Small, ..plain(behaviour) }
}

pub fn rivals_slower_than_linger() -> Scenario {
    let behaviour = Behaviour { landing: 0..200_000, ..lagging() };
    Scenario { slow: true, provable: false, ..plain(behaviour) }
}

pub fn all_at_once() -> Scenario {
    let behaviour =
        Behaviour { landing: 0..25_000, lost: 0.1, rejected: 0.1, unreadable: 0.05, ..lagging() };
    Scenario {
        controllers: 2,
        pass: |rng| vec![any_read(rng), any_read(rng), wanted()],
        disturbance: anything,
        period: 2000..40_000,
        provable: false,
        ..plain(behaviour)
    }
}
