//! A day of ordinary work by several teams, under the default policy.

use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;
use noopgate::guards::MERGERS;
use noopgate::model::IncidentKind;
use serde_json::json;

use crate::cloud::{Cluster, Pool};
use crate::replicas::Replicas;
use crate::support::{Pair, wait};

const MINUTES: u64 = 24 * 60;

enum Step {
    /// The pool was there before noopgate looked.
    Find(Pool),
    Create(Pool),
    /// Its create ends with this status.
    ComeUp(&'static str),
    Resize(u64),
    Upgrade,
    Delete,
    /// Its delete has ended.
    Vanish,
    DeleteCluster,
}

/// The steps by minute, each with its client, cluster and pool.
#[derive(Default)]
struct Day(BTreeMap<u64, Vec<(&'static str, String, String, Step)>>);

/// One client's work on one cluster. Each step follows the one before by a few minutes.
struct Team<'d> {
    day: &'d mut Day,
    dice: &'d mut Rng,
    client: &'static str,
    cluster: String,
    minute: u64,
}

impl Team<'_> {
    fn then(&mut self, pool: &str, steps: impl IntoIterator<Item = Step>) {
        for step in steps {
            let entry = (self.client, self.cluster.clone(), pool.into(), step);
            self.day.0.entry(self.minute).or_default().push(entry);
            self.minute += self.dice.u64(1..6);
        }
    }

    fn rest(&mut self, most: u64) -> bool {
        self.minute += self.dice.u64(..most);
        self.minute < MINUTES
    }

    /// Replaces its pool again and again. Now and then the new one fails, and is removed.
    fn replace(&mut self, name: &str, nodes: u64) {
        let mut current = format!("{name}-0");
        self.then(&current, [Step::Find(Pool::running(nodes))]);
        for version in 1.. {
            let (next, create) = (format!("{name}-{version}"), Step::Create(Pool::running(nodes)));
            if !self.rest(240) {
                return;
            } else if self.dice.u32(..5) == 0 {
                self.then(&next, [create, Step::ComeUp("ERROR"), Step::Delete, Step::Vanish]);
            } else {
                self.then(&next, [create, Step::ComeUp("RUNNING")]);
                self.then(&std::mem::replace(&mut current, next), [Step::Delete, Step::Vanish]);
            }
        }
    }

    fn scale_and_upgrade(&mut self, name: &str) {
        self.then(name, [Step::Find(Pool::running(5))]);
        while self.rest(60) {
            let step = if self.dice.u32(..4) == 0 {
                Step::Upgrade
            } else {
                Step::Resize(self.dice.u64(..40))
            };
            self.then(name, [step]);
        }
    }

    /// Adds a pool for a job, and removes it afterwards.
    fn run_jobs(&mut self, name: &str, taint: Option<&'static str>) {
        while self.rest(180) {
            let pool = Pool { taint, ..Pool::running(self.dice.u64(1..30)) };
            self.then(name, [Step::Create(pool), Step::ComeUp("RUNNING")]);
            self.rest(120);
            self.then(name, [Step::Delete, Step::Vanish]);
        }
    }

    /// Makes a cluster of the same name for each test. Its pools go first, or with it.
    fn run_tests(&mut self) {
        while self.rest(90) {
            let mut pools = [("system", 2), ("main", 6), ("spot", 1)];
            for (name, nodes) in pools {
                self.then(name, [Step::Create(Pool::running(nodes)), Step::ComeUp("RUNNING")]);
            }
            self.rest(40);
            self.dice.shuffle(&mut pools);
            for (name, _) in &pools[..self.dice.usize(..=3)] {
                self.then(name, [Step::Delete, Step::Vanish]);
            }
            self.then("", [Step::DeleteCluster]);
        }
    }

    fn retire(&mut self) {
        let pools = [("web", 12), ("api", 4), ("cache", 1)];
        pools.iter().for_each(|(name, nodes)| self.then(name, [Step::Find(Pool::running(*nodes))]));
        self.rest(MINUTES / 2);
        pools.iter().for_each(|(name, _)| self.then(name, [Step::Delete, Step::Vanish]));
        self.then("", [Step::DeleteCluster]);
    }
}

fn plan(dice: &mut Rng) -> Day {
    type Work = fn(&mut Team<'_>);
    // Crossplane is one client for all of its teams.
    let teams: [(&str, &str, Work); 10] = [
        ("team-web", "shared", |team| team.replace("web", 12)),
        ("team-api", "shared", |team| team.replace("api", 3)),
        ("team-batch", "shared", |team| team.scale_and_upgrade("batch")),
        ("team-data", "shared", |team| team.run_jobs("backfill", None)),
        ("crossplane", "platform", |team| team.replace("ingress", 6)),
        ("crossplane", "platform", |team| team.replace("monitoring", 2)),
        ("crossplane", "platform", |team| team.run_jobs("training", Some("gpu"))),
        ("ci", "ci-a", |team| team.run_tests()),
        ("ci", "ci-b", |team| team.run_tests()),
        ("ops", "legacy", |team| team.retire()),
    ];
    let mut day = Day::default();
    for (client, cluster, work) in teams {
        work(&mut Team { day: &mut day, dice, client, cluster: cluster.into(), minute: 0 });
    }
    day
}

/// The calls that a step makes, in order.
fn calls(cluster: &mut Cluster, name: &str, step: Step) -> Vec<Pair> {
    let mut calls = Vec::new();
    match step {
        Step::Find(pool) => drop(cluster.pools.insert(name.into(), pool)),
        Step::Create(pool) => calls.push(cluster.create(name, pool)),
        Step::ComeUp(status) => cluster.pool(name).status = status,
        Step::Resize(nodes) => {
            calls.extend([cluster.resize(name, nodes), cluster.poll(true)]);
            cluster.pool(name).nodes = nodes;
        }
        Step::Upgrade => {
            cluster.pool(name).minor += 1;
            let version = json!({"nodeVersion": cluster.pool(name).body(name)["version"]});
            calls.extend([
                cluster.write("PUT", &format!("/nodePools/{name}"), version),
                cluster.poll(true),
            ]);
        }
        Step::Delete => {
            calls.extend([cluster.get(name), cluster.delete(name)]);
            cluster.pool(name).status = "STOPPING";
        }
        Step::Vanish => drop(cluster.pools.remove(name)),
        Step::DeleteCluster => {
            cluster.pools.clear();
            return vec![cluster.write("DELETE", "", json!({}))];
        }
    }
    calls.push(cluster.get(name));
    calls
}

/// Gives the number of writes, all of which reached the cloud.
pub async fn run(seed: u64, count: usize) -> usize {
    let (mut dice, replicas) = (Rng::with_seed(seed), Replicas::start(count, "", MERGERS).await);
    let (mut clusters, mut writes, mut previous) = (BTreeMap::new(), 0, 0);
    for (minute, steps) in plan(&mut dice).0 {
        // The clock jumps, since a day of lease renewals would take long. Each jump ends the leases.
        tokio::time::advance(
            Duration::from_secs(60 * (minute - previous)).saturating_sub(Duration::from_secs(1)),
        )
        .await;
        wait(1).await;
        previous = minute;
        for (client, name, pool, step) in steps {
            let cluster = clusters.entry(name.clone()).or_insert_with(|| Cluster::new(name));
            for (request, answer) in calls(cluster, &pool, step) {
                writes += usize::from(request.method() != "GET");
                let reply =
                    replicas.get(dice.usize(..count)).exchange_as(client, request, answer).await;
                assert_eq!(reply.verdict(), "forwarded", "seed {seed}, {pool}: {}", reply.text());
            }
        }
    }
    assert!((0..count).all(|it| replicas.get(it).findings(IncidentKind::HeldChange).is_empty()));
    writes
}
