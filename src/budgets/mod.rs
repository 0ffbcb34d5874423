//! Keeps calls inside their budgets, and notices storms.

pub mod rules;

mod explain;
mod spec;
mod storms;
mod table;
mod talkers;
mod throttles;
mod usage;

use std::sync::Arc;
use std::time::Duration;

use self::spec::{BudgetSpec, subject_of};
use self::storms::Storms;
use self::table::Table;
pub use self::talkers::{Talker, TopTalkers};
pub use self::throttles::Throttle;
pub use self::usage::QuotaUse;
use self::usage::UsageReport;
use crate::budgets::rules::{CloudThrottle, hash};
use crate::context::{Context, Services};
use crate::model::{Action, Call, Client, Clock, Decision, IncidentId, QuotaHint, Reason, Time};
use crate::policy::{EnforceQuotas, Mode, Policy};

/// Azure's SDKs give up when told to wait longer.
const LONGEST_RETRY_AFTER: u64 = 60;

pub struct Budgets {
    clock: Clock,
    table: Arc<Table>,
    storms: Storms,
    usage: UsageReport,
}

impl Budgets {
    pub fn new(services: &Services) -> Self {
        Self {
            clock: services.clock.clone(),
            table: Table::new(services),
            storms: Storms::default(),
            usage: UsageReport::new(services),
        }
    }

    /// Returns once each of the call's budgets has given it a token, or one has not in time.
    pub async fn admit(&self, cx: &Context<'_>) -> Result<(), Decision> {
        let arrived = self.clock.now();
        let quota = BudgetSpec::quota(cx);
        let signal = self.storms.watch(cx, &quota, arrived);
        let throttle = Throttle::rate_for(&cx.services.store, &cx.call.client).await;
        let subject = self.table.has_subjects().then(|| BudgetSpec::subject(cx));
        // Narrowest first, so that a call which waits holds no token that others could use.
        let specs = [
            throttle.map(|rate| BudgetSpec::throttle(cx, rate)),
            subject.filter(|subject| self.table.has(subject)),
            BudgetSpec::limit(cx),
            Some(quota),
        ];
        let mut now = arrived;
        for spec in specs.iter().flatten() {
            let Err(next_token) = self.table.acquire(cx, spec, arrived, &mut now).await else {
                continue;
            };
            let incident = self.storms.refused(cx, spec, now);
            return match cx.mode {
                Mode::Enforce => Err(throttle_until(incident, next_token, now)),
                Mode::Observe | Mode::Bypass => Ok(()),
            };
        }
        if let Some(signal) = signal {
            self.storms.forwarded(cx, &signal, now);
        }
        Ok(())
    }

    /// Learns from the cloud's answer to a forwarded call.
    pub fn answered(&self, cx: &Context<'_>, throttled: bool, hint: Option<QuotaHint>) {
        if !throttled && hint.is_none() {
            return;
        }
        let (now, hint) = (self.clock.now(), hint.unwrap_or_default());
        let throttle = CloudThrottle {
            client: hash(&cx.call.client.name),
            subject: subject_of(cx.call),
            retry_after: hint.retry_after,
        };
        let (_, latest_rate) = self.table.with(cx, &BudgetSpec::quota(cx), |quota| {
            quota.reported(hint, now);
            if throttled && !quota.has_calls_left(hint) {
                quota.throttled(throttle, quota.latest_rate(), now);
            }
            quota.latest_rate()
        });
        if !throttled {
            return;
        }
        self.usage.count_throttle(cx.call);
        // The limit that was hit may be this resource's own, which should slow nothing else.
        if cx.policy.quotas.enforce != EnforceQuotas::Never {
            self.table
                .with(cx, &BudgetSpec::subject(cx), |it| it.throttled(throttle, latest_rate, now));
        }
    }

    /// Counts a call that noopgate answered itself among the top talkers.
    pub fn spared(&self, call: &Call, decision: &Decision) {
        // `admit` has counted the calls that it refused.
        let is_counted = decision.reason == Reason::Budget;
        self.storms.talkers.spared(call, decision.action.verdict(), is_counted, self.clock.now());
    }

    /// Counts a connection to a token host, whose calls are not read.
    pub fn token_connection(
        &self,
        services: &Services,
        policy: &Policy,
        client: &Client,
        host: &str,
    ) {
        self.storms.connected(services, &policy.storms, client, host, self.clock.now());
    }

    /// Drops idle keys, renews the figures and splits each budget anew between the replicas.
    pub fn sweep(&self) {
        let now = self.clock.now();
        self.storms.sweep(now);
        self.usage.sweep(&self.table, now);
    }

    pub fn top_talkers(&self) -> TopTalkers {
        self.storms.talkers.top(self.clock.now())
    }

    /// Whether the client is among the recent talkers.
    pub fn has_heard_from(&self, client: &str) -> bool {
        let heard = self.storms.talkers.top_among(self.clock.now(), |it| it.client == client);
        !heard.clients.is_empty()
    }

    /// The fullest quotas at the latest sweep.
    pub fn quota_use(&self) -> Vec<QuotaUse> {
        self.usage.fullest()
    }
}

fn throttle_until(incident: IncidentId, next_token: Time, now: Time) -> Decision {
    let seconds = next_token.since(now).as_secs_f64().ceil() as u64;
    let retry_after = Duration::from_secs(seconds.clamp(1, LONGEST_RETRY_AFTER));
    let message = explain::throttle_message(&incident);
    Decision::new(Action::Throttle { retry_after, message }, Reason::Budget).in_incident(incident)
}
