//! The sweep over all budgets: how full the quotas are, and each replica's share.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use parking_lot::Mutex;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::DescriptorEncoder;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use serde::Serialize;
use smol_str::{SmolStr, ToSmolStr};

use super::table::{Budget, Table};
use crate::budgets::rules::{Demands, Rule, Usage, share};
use crate::context::Services;
use crate::model::{Call, Time};
use crate::report::encode_family;
use crate::store::Store;

const LISTED: usize = 20;
const DEMAND_TOPIC: &str = "budget_demand";

/// One key of one quota, as this replica uses it.
#[derive(Clone, Debug, Serialize)]
pub struct QuotaUse {
    pub quota: SmolStr,
    pub provider: SmolStr,
    /// The account, the region or whatever else the cloud keys the quota by.
    pub scope: String,
    pub calls_per_second: f64,
    pub limit_per_second: f64,
    /// From 0 to 1, by the rate of calls or by the cloud's own report.
    pub used: f64,
    /// The cloud has throttled or warned, and calls are being held back.
    pub slowed: bool,
    pub waiting: usize,
}

pub(super) struct Label {
    quota: SmolStr,
    provider: SmolStr,
    scope: String,
}

impl Label {
    pub fn new(rule: Rule<'_>, call: &Call) -> Self {
        Self { quota: rule.to_smolstr(), provider: call.provider.clone(), scope: rule.scope(call) }
    }
}

/// The used part of each quota's fullest key, by provider and quota.
type UsedByQuota = BTreeMap<(SmolStr, SmolStr), f64>;

#[derive(Debug, Default)]
struct UsedRatios(Mutex<UsedByQuota>);

impl Collector for UsedRatios {
    fn encode(&self, mut encoder: DescriptorEncoder<'_>) -> fmt::Result {
        let worst = self.0.lock();
        let known = worst.iter().map(|((provider, quota), used)| (&**provider, &**quota, *used));
        // One series is always there, so that an alert can tell calm from a missing metric.
        let series = [("", "", 0.0)].into_iter().chain(known).map(|(provider, quota, used)| {
            ([("provider", provider), ("quota", quota)], ConstGauge::new(used))
        });
        let help = "The used part of each quota, for its fullest key";
        encode_family(&mut encoder, "quota_used_ratio", help, series)
    }
}

pub(super) struct UsageReport {
    store: Store,
    swept_at: Mutex<Time>,
    fullest: Mutex<Vec<QuotaUse>>,
    worst: Arc<UsedRatios>,
    slowed: Gauge,
    throttles: Family<[(&'static str, String); 1], Counter>,
}

/// What one sweep finds.
#[derive(Default)]
struct SweepResult {
    fullest: Vec<QuotaUse>,
    worst: UsedByQuota,
    slowed: i64,
    demands: Vec<(u64, f32)>,
}

impl UsageReport {
    pub fn new(services: &Services) -> Self {
        let usage = Self {
            store: services.store.clone(),
            swept_at: services.clock.now().into(),
            fullest: Mutex::default(),
            worst: Arc::default(),
            slowed: Gauge::default(),
            throttles: Family::default(),
        };
        let metrics = services.reporter.metrics();
        metrics.register_collector(usage.worst.clone());
        let help = "Budgets slowed because the cloud throttled or warned";
        metrics.register("slowed_budgets", help, usage.slowed.clone());
        let help = "Calls that the cloud itself throttled";
        metrics.register("cloud_throttles", help, usage.throttles.clone());
        usage
    }

    pub fn count_throttle(&self, call: &Call) {
        self.throttles.get_or_create(&[("provider", call.provider.to_string())]).inc();
    }

    pub fn fullest(&self) -> Vec<QuotaUse> {
        self.fullest.lock().clone()
    }

    pub fn sweep(&self, table: &Table, now: Time) {
        let elapsed = now.since(std::mem::replace(&mut self.swept_at.lock(), now));
        let peers = self.store.peer_notes::<Demands>(DEMAND_TOPIC);
        table.replicas.store(peers.len() + 1, Ordering::Relaxed);
        let mut found = SweepResult::default();
        table.retain(|key, entry| {
            let budget = &mut entry.budget;
            let Some(usage) = budget.sweep(elapsed, now) else { return false };
            found.slowed += i64::from(budget.is_slowed(now));
            if let Some(label) = &entry.label {
                found.note_quota(label, budget, usage, now);
            }
            if let Some(whole) = budget.kind.nominal() {
                let demand = (usage.demand / whole.per_second as f32).min(1.0);
                budget.share = share(demand, peers.iter().map(|peer| peer.of(key)));
                found.demands.push((key, demand));
            }
            true
        });
        self.store.publish(DEMAND_TOPIC, &Demands::new(found.demands));
        self.slowed.set(found.slowed);
        *self.fullest.lock() = found.fullest;
        *self.worst.0.lock() = found.worst;
    }
}

impl SweepResult {
    fn note_quota(&mut self, label: &Label, budget: &Budget, usage: Usage, now: Time) {
        let Some(whole) = budget.kind.nominal() else { return };
        let (calls_per_second, limit_per_second) =
            (usage.sent.into(), whole.per_second * budget.share);
        let used = f64::max(calls_per_second / limit_per_second, usage.reported.into()).min(1.0);
        let worst = self.worst.entry((label.provider.clone(), label.quota.clone())).or_default();
        *worst = worst.max(used);

        let rank = self.fullest.partition_point(|fuller| fuller.used >= used);
        if rank < LISTED {
            let quota = QuotaUse {
                quota: label.quota.clone(),
                provider: label.provider.clone(),
                scope: label.scope.clone(),
                calls_per_second,
                limit_per_second,
                used,
                slowed: budget.is_slowed(now),
                waiting: budget.waiting(),
            };
            self.fullest.insert(rank, quota);
            self.fullest.truncate(LISTED);
        }
    }
}
