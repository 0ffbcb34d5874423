//! Replacements that are too small, approvals and deletes, while replicas and Valkey fail.

use std::time::Duration;

use fastrand::Rng;
use noopgate::guards::rules::{self, Attribution, Directive};
use noopgate::guards::{DirectiveKind, InForce};
use noopgate::model::{IncidentId, Time};
use noopgate::store::Merger;

use crate::cloud::{Cluster, Pool};
use crate::oracle::{Event, Heard, Oracle, Tally, UNSAFE};
use crate::replicas::Replicas;
use crate::support::{Pair, Reply, answer, wait};
use crate::valkey::Data;

/// The window is short, so that holds outlast it.
const POLICY: &str = "guards: { replacement: { window: 90s } }";
/// The replicas' clocks differ by less than the second that is left off.
const WINDOW: Duration = Duration::from_secs(89);
const STEPS: usize = 250;
const OLD_NODES: u64 = 10;

/// The replacement of the pool `old` by the pool `new`.
struct Replacement {
    cloud: Cluster,
    /// The size that the running operation leads to.
    growing_to: Option<u64>,
    incident: Option<IncidentId>,
}

struct World<'t> {
    /// Replicas restart even while they are out of touch, and partitions last for any time. Both
    /// can destroy evidence, which no other fault may.
    is_harsh: bool,
    whole_at: Time,
    dice: Rng,
    replicas: Replicas,
    oracle: Oracle,
    snapshot: (Data, Heard),
    started: usize,
    tally: &'t mut Tally,
    violations: Vec<String>,
}

/// Gives the violations.
pub async fn run(
    seed: u64,
    count: usize,
    mergers: &'static [Merger],
    tally: &mut Tally,
) -> Vec<String> {
    let (replicas, oracle) =
        (Replicas::start(count, POLICY, mergers).await, Oracle::new(count, WINDOW));
    let (dice, (snapshot, started, violations)) = (Rng::with_seed(seed), Default::default());
    let (is_harsh, whole_at) = (seed.is_multiple_of(2), replicas.clock.now());
    let mut world =
        World { is_harsh, whole_at, dice, replicas, oracle, snapshot, started, tally, violations };
    let mut running = [world.begin().await, world.begin().await];
    for _ in 0..STEPS {
        let (replica, it) = (world.dice.usize(..count), &mut running[world.dice.usize(..2)]);
        match world.dice.u32(..100) {
            0..14 => world.read(replica, it).await,
            14..28 => world.resize_or_finish(replica, it).await,
            28..64 => world.delete(replica, it).await,
            64..73 => world.approve(replica, it).await,
            73..82 => world.revoke(replica, it).await,
            _ => world.fault(replica).await,
        }
        if !it.cloud.pools.contains_key("old") {
            *it = world.begin().await;
        }
        world.settle(1).await;
    }
    world.recover(running).await;
    world.violations
}

impl World<'_> {
    fn now(&self) -> Time {
        self.replicas.clock.now()
    }

    fn note(&mut self, replica: usize, it: &Replacement, event: Event) {
        self.oracle.note(replica, &it.cloud.name, self.now(), event);
    }

    async fn call(&self, replica: usize, (request, answer): Pair) -> Reply {
        self.replicas.get(replica).exchange(request, answer).await
    }

    async fn settle(&mut self, seconds: u64) {
        wait(seconds).await;
        let connected = (0..self.replicas.count()).filter(|it| self.replicas.valkey.reaches(*it));
        let connected = Vec::from_iter(connected);
        self.oracle.exchange(&connected);
        if connected.len() == self.replicas.count() {
            self.whole_at = self.now();
        }
    }

    async fn begin(&mut self) -> Replacement {
        self.started += 1;
        let (cloud, nodes) = (Cluster::new(format!("c{}", self.started)), self.size());
        let mut it = Replacement { cloud, growing_to: Some(nodes), incident: None };
        let replica = self.dice.usize(..self.replicas.count());
        it.cloud.pools.insert("old".into(), Pool::running(OLD_NODES));
        self.call(replica, it.cloud.get("old")).await;
        self.note(replica, &it, Event::Created);
        self.call(replica, it.cloud.create("new", Pool::running(nodes))).await;
        it
    }

    fn size(&mut self) -> u64 {
        [1, 2, 5, 7, OLD_NODES][self.dice.usize(..5)]
    }

    async fn read(&mut self, replica: usize, it: &Replacement) {
        let read = if self.dice.bool() { it.cloud.list() } else { it.cloud.get("new") };
        self.call(replica, read).await;
        self.note(replica, it, if it.is_safe() { Event::LooksEnough } else { Event::LooksShort });
    }

    /// A cluster runs one operation at a time. One in three fails, and one in three is not polled.
    async fn resize_or_finish(&mut self, replica: usize, it: &mut Replacement) {
        let Some(nodes) = it.growing_to.take() else {
            let nodes = self.size();
            (it.growing_to, it.cloud.pool("new").status) = (Some(nodes), "RECONCILING");
            self.call(replica, it.cloud.resize("new", nodes)).await;
            if nodes < OLD_NODES {
                self.note(replica, it, Event::LooksShort);
            }
            return;
        };
        let (succeeded, pool) = (self.dice.u32(..3) > 0, it.cloud.pool("new"));
        pool.status = if succeeded || pool.status == "RECONCILING" { "RUNNING" } else { "ERROR" };
        pool.nodes = if succeeded { nodes } else { pool.nodes };
        if self.dice.u32(..3) > 0 {
            self.call(replica, it.cloud.poll(succeeded)).await;
            if succeeded && it.is_safe() {
                self.note(replica, it, Event::LooksEnough);
            }
        }
    }

    async fn delete(&mut self, replica: usize, it: &mut Replacement) {
        let (request, accepted) = it.cloud.delete("old");
        let (is_accepted, began) = (self.dice.u32(..4) > 0, self.now());
        let reply = self
            .call(replica, (request, if is_accepted { accepted } else { answer(400, "{}") }))
            .await;
        match reply.verdict() {
            "forwarded" => {}
            "held" => {
                it.incident =
                    Some(IncidentId(reply.headers["x-noopgate-incident"].to_str().unwrap().into()));
                self.tally.held += 1;
                return self.note(replica, it, Event::Held);
            }
            _ => return self.tally.asked_to_wait += 1,
        }
        let name = &it.cloud.name;
        let unknowable = self.tally.unknowable;
        self.violations.extend(self.oracle.judge_pass(
            replica,
            name,
            began,
            it.is_safe(),
            self.tally,
        ));
        if self.tally.unknowable > unknowable && !self.is_harsh {
            self.violations
                .push(format!("{UNSAFE} replica {replica} in {name}, though another knew"));
        }
        if is_accepted {
            for (id, _) in self.oracle.approvals(replica, name, began).into_iter().filter(|it| it.1)
            {
                self.note(replica, it, Event::Ended { id });
            }
            // Most deletes fail, so that there is something left to approve twice.
            let succeeded = self.dice.u32(..3) == 0;
            self.call(replica, it.cloud.poll(succeeded)).await;
            it.cloud.pools.retain(|name, _| name != "old" || !succeeded);
        }
    }

    fn attribution(&self, replica: usize) -> Attribution {
        let at = self.replicas.get(replica).gate.services.clock.now();
        Attribution { by: "ops".into(), reason: None, at }
    }

    async fn approve(&mut self, replica: usize, it: &Replacement) {
        let (given, lasts) =
            (self.attribution(replica), Duration::from_secs(self.dice.u64(5..120)));
        let (guards, once) = (&self.replicas.get(replica).gate.guards, self.dice.bool());
        let approved = match it.incident.as_ref().filter(|_| once) {
            Some(incident) => guards.approve(incident, given, lasts).await,
            None => {
                let (cluster, until) = (it.cloud.name.clone(), given.at + lasts);
                guards
                    .give(
                        DirectiveKind::Approval,
                        Directive { cluster, until, given, ..Directive::default() },
                    )
                    .await
            }
        };
        if let Ok(InForce { id, directive, incident, .. }) = approved {
            self.note(
                replica,
                it,
                Event::Approved { id, until: directive.until, once: incident.is_some() },
            );
        }
    }

    async fn revoke(&mut self, replica: usize, it: &Replacement) {
        let guards = &self.replicas.get(replica).gate.guards;
        guards
            .end(|one| one.directive.cluster == it.cloud.name, self.attribution(replica))
            .await
            .unwrap();
        for (id, _) in self.oracle.approvals(replica, &it.cloud.name, self.now()) {
            self.note(replica, it, Event::Ended { id });
        }
    }

    async fn fault(&mut self, replica: usize) {
        let valkey = self.replicas.valkey.clone();
        let apart_for = self.now().since(self.whole_at);
        let is_whole = apart_for < Duration::from_millis(500);
        let must_heal = !self.is_harsh && apart_for > Duration::from_secs(120);
        match if must_heal { 4 } else { self.dice.u32(..16) } {
            0..4 if is_whole => valkey.change(|server| _ = server.cut_off.insert(replica)),
            0..7 => valkey.change(|server| (server.is_up, server.cut_off) = (true, [].into())),
            7 => valkey.change(|server| server.is_up = false),
            8 | 9 => self.snapshot = (valkey.0.lock().data.clone(), self.oracle.stored.clone()),
            10 | 11 => {
                let (data, stored) =
                    if self.dice.bool() { self.snapshot.clone() } else { Default::default() };
                valkey.change(|server| server.is_up = false);
                valkey.change(|server| (server.is_up, server.data) = (true, data));
                self.oracle.stored = stored;
            }
            12 => {
                valkey.change(|server| server.data = Data::default());
                self.oracle.stored.clear();
            }
            13 | 14 if is_whole || self.is_harsh => {
                if self.dice.bool() {
                    self.replicas.get(replica).gate.services.store.close().await;
                }
                self.replicas.restart(replica).await;
                (self.oracle.heard[replica], self.oracle.loaded[replica]) = Default::default();
            }
            _ => self.replicas.get(replica).gate.services.store.evict_all(),
        }
        self.settle(3).await;
    }

    /// Once all can talk, they agree and fall silent, and a replacement that is big enough passes.
    async fn recover(&mut self, running: [Replacement; 2]) {
        self.replicas.valkey.change(|server| (server.is_up, server.cut_off) = (true, [].into()));
        self.settle(10).await;
        // A snapshot can list a replica that has since died, which takes five minutes to tell.
        for _ in 0..30 {
            if self.replicas.get(1).gate.services.store.is_partitioned() {
                self.settle(10).await;
            }
        }
        let saves = self.replicas.valkey.0.lock().durable_saves;
        self.settle(5).await;
        let mut views = Vec::new();
        for replica in 0..self.replicas.count() {
            let store = &self.replicas.get(replica).gate.services.store;
            views.push(store.list::<rules::Cluster>("").await.unwrap());
        }
        if views.iter().any(|view| *view != views[0])
            || saves != self.replicas.valkey.0.lock().durable_saves
        {
            self.violations.push("the replicas did not come to agree".into());
        }
        for mut it in running {
            self.call(0, it.cloud.resize("new", OLD_NODES)).await;
            *it.cloud.pool("new") = Pool::running(OLD_NODES);
            self.call(0, it.cloud.poll(true)).await;
            self.call(0, it.cloud.list()).await;
            let reply = self.call(1, it.cloud.delete("old")).await;
            if reply.verdict() != "forwarded" {
                self.violations.push(format!("a safe delete was refused: {}", reply.text()));
            }
        }
    }
}

impl Replacement {
    fn is_safe(&self) -> bool {
        let new = &self.cloud.pools["new"];
        new.status == "RUNNING" && new.nodes * 10 >= OLD_NODES * 8
    }
}
