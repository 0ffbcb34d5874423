//! Controllers, the real gate and the model cloud, run together on a fake clock.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use futures_util::future::join_all;
use noopgate::gate::Fault;
use noopgate::loops::rules::Condition;
use noopgate::model::{Clock, Time};
use noopgate::store::{Record, Settings, Store};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use crate::cloud::{CLUSTER, Cloud, span};
use crate::oracle::{Seen, Tally, Write};
use crate::scenarios::{Scenario, Step, Storage};
use crate::support::{self, Reply, Rig, START, answer, request, with_header};
use crate::valkey::Valkey;

pub struct Plan {
    pub seed: u64,
    pub writes: u64,
    /// A controller is disturbed about once in this many passes.
    pub calm: u64,
    pub waived: Option<Condition>,
}

/// One life of the gate.
struct World<'a> {
    scenario: &'a Scenario,
    plan: &'a Plan,
    replicas: Vec<Rig>,
    upstream: support::Cloud,
    cloud: &'a Mutex<Cloud>,
    rng: &'a RefCell<Rng>,
    tally: &'a Cell<Tally>,
    ended: CancellationToken,
}

struct Controller {
    name: String,
    token: u64,
    seen: Option<Seen>,
    /// The bodies that it has sent since that read.
    sent: Vec<Value>,
}

/// It takes a quarter of a small store until it is packed.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Filler {}

impl Record for Filler {
    const TABLE: &'static str = "fillers";
    const DURABLE: bool = false;

    fn weight(&self) -> usize {
        256 << 10
    }

    fn expires_at(&self) -> Option<Time> {
        None
    }
}

pub async fn run(scenario: &Scenario, plan: &Plan) -> Tally {
    let cloud = Arc::new(Mutex::new(Cloud::new(plan.seed, scenario.behaviour.clone())));
    let (rng, tally) = (RefCell::new(Rng::with_seed(!plan.seed)), Cell::new(Tally::default()));
    let (clock, folder) = (Clock::starting_at(START), tempfile::tempdir().unwrap());
    let valkey = Valkey::new(clock.clone());
    while tally.get().writes < plan.writes {
        let stores = match scenario.storage {
            Storage::Memory => vec![Store::in_memory(clock.clone())],
            Storage::File => {
                vec![Store::open(&folder.path().join("state"), clock.clone()).await.unwrap()]
            }
            Storage::Small => {
                let settings = Settings { memory_mib: 1, ..Settings::default() };
                vec![Store::connect(settings, folder.path(), clock.clone()).await.unwrap()]
            }
            Storage::Shared => {
                let join = async |index: usize| {
                    let state_dir = folder.path().join(index.to_string());
                    std::fs::create_dir_all(&state_dir).unwrap();
                    Store::connect(valkey.settings(index), &state_dir, clock.clone()).await.unwrap()
                };
                vec![join(0).await, join(1).await]
            }
        };
        let start = |store| Rig::on_store(&scenario.policy, clock.clone(), store);
        let replicas = join_all(stores.into_iter().map(start)).await;
        plan.waived.into_iter().for_each(|condition| replicas[0].gate.loops.waive(condition));
        let ended = CancellationToken::new();
        let upstream = upstream(cloud.clone(), ended.clone());
        let world = World {
            scenario,
            plan,
            replicas,
            upstream,
            cloud: &cloud,
            rng: &rng,
            tally: &tally,
            ended,
        };
        let controllers = (0..scenario.controllers).map(|number| world.control(number));
        world.ended.run_until_cancelled(join_all(controllers)).await;
        join_all(world.replicas.iter().map(|replica| replica.gate.drain())).await;
    }
    valkey.change(|server| server.is_up = false);
    tally.get()
}

/// Answers in flight are cut off when the gate's life ends.
fn upstream(cloud: Arc<Mutex<Cloud>>, ended: CancellationToken) -> support::Cloud {
    support::Cloud::slow(move |request| {
        let body = serde_json::from_slice(request.body()).unwrap_or_default();
        let target = request.uri().path_and_query().unwrap().as_str();
        let (reply, latency) = cloud.lock().serve(request.method().as_str(), target, &body);
        let ended = ended.clone();
        async move {
            let reply = ended.run_until_cancelled(sleep(latency)).await.and(reply);
            let lost = || Fault { reached_cloud: true, timed_out: false, cause: "reset".into() };
            reply.map(|(status, body)| answer(status, body)).ok_or_else(lost)
        }
    })
}

impl World<'_> {
    async fn control(&self, number: usize) {
        let name = format!("controller-{number}");
        let mut controller = Controller { name, token: 0, seen: None, sent: Vec::new() };
        let mut undisturbed = self.calm_spell();
        loop {
            controller.token += 1;
            let steps = match undisturbed.checked_sub(1) {
                Some(left) => {
                    undisturbed = left;
                    (self.scenario.pass)(&mut self.rng.borrow_mut())
                }
                None => {
                    undisturbed = self.calm_spell();
                    (self.scenario.disturbance)(&mut self.rng.borrow_mut())
                }
            };
            for step in steps {
                self.take(&mut controller, step).await;
            }
            self.pause(&self.scenario.period).await;
        }
    }

    fn calm_spell(&self) -> u64 {
        self.rng.borrow_mut().u64(self.plan.calm / 2..self.plan.calm * 3 / 2)
    }

    async fn take(&self, controller: &mut Controller, step: Step) {
        match step {
            Step::Read(below) => {
                let began = Instant::now();
                let reply = self.call(controller, &format!("GET {CLUSTER}{below}"), "").await;
                controller.seen =
                    self.cloud.lock().shown_in(&reply.json()).map(|values| Seen { began, values });
                controller.sent.clear();
            }
            Step::Write(line, body) => self.write(controller, line, body).await,
            Step::Rival(line, body) => {
                let mut rival =
                    Controller { name: "rival".into(), token: 0, seen: None, sent: Vec::new() };
                self.send(&mut rival, line, body).await;
            }
            Step::Drift(field, value) => self.cloud.lock().drift(field, value),
            Step::Release => self.cloud.lock().release_a_version(),
            Step::Pause(range) => self.pause(&range).await,
            Step::Evict => self.replicas[0].gate.services.store.evict_all(),
            Step::Pack => {
                let store = &self.replicas[0].gate.services.store;
                for id in 0..8 {
                    store.update(&id.to_string(), |_: &mut Filler| ()).await.unwrap();
                }
                assert_eq!(store.health().evictions, 0);
            }
            Step::Crash => {
                self.ended.cancel();
                std::future::pending().await
            }
        }
    }

    async fn write(&self, controller: &mut Controller, line: &str, body: Value) {
        let mut reply = self.send(controller, line, body).await;
        while self.scenario.polls && reply.json()["status"] == "RUNNING" {
            sleep(Duration::from_secs(4)).await;
            let (location, _) = CLUSTER.split_once("/clusters").unwrap();
            let name = reply.json()["name"].as_str().unwrap().to_owned();
            reply = self.call(controller, &format!("GET {location}/operations/{name}"), "").await;
        }
    }

    async fn send(&self, controller: &mut Controller, line: &str, body: Value) -> Reply {
        let (method, below) = line.split_once(' ').unwrap_or((line, ""));
        let sent = Instant::now();
        let (effect, pool) = {
            let mut cloud = self.cloud.lock();
            (cloud.effect(&body), cloud.eventual())
        };
        let reply = self.call(controller, &format!("{method} {CLUSTER}{below}"), &body).await;

        let seen = controller.seen.as_ref().filter(|_| !controller.sent.contains(&body));
        let mut tally = self.tally.get();
        tally.judge(Write { effect: &effect, seen, sent }, &pool, reply.verdict() == "suppressed");
        self.tally.set(tally);
        controller.sent.push(body);
        if tally.writes >= self.plan.writes {
            self.ended.cancel();
        }
        reply
    }

    async fn call(&self, controller: &Controller, line: &str, body: impl ToString) -> Reply {
        let in_house = self.scenario.behaviour.in_house;
        let host = if in_house { "api.acme.test" } else { "container.googleapis.com" };
        let request = request(&line.replacen(' ', &format!(" https://{host}"), 1), body);
        let token = format!("Bearer {}-{}", controller.name, controller.token);
        let request = with_header(request, "authorization", &token);
        let replica = self.rng.borrow_mut().usize(..self.replicas.len());
        self.replicas[replica].send(&controller.name, request, &self.upstream).await
    }

    async fn pause(&self, range: &Range<u64>) {
        let pause = span(&mut self.rng.borrow_mut(), range);
        sleep(pause).await;
    }
}
