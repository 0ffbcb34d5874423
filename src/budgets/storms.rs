//! Decides when a client's traffic is a `storm` incident, and keeps the incident current.

use std::time::Duration;

use super::explain::storm;
use super::spec::BudgetSpec;
use super::talkers::{Talker, Talkers};
use crate::budgets::rules::{HeavyHitters, Rule, Streak, Surge, hash};
use crate::context::{Context, Services};
use crate::model::{Client, Finding, IncidentId, IncidentKind, Time, Verdict};
use crate::policy::{Mode, StormPolicy};

const REFRESH: Duration = Duration::from_secs(10);
/// A report is replaced by one of a less severe signal only after this long.
const MILDER_AFTER: Duration = Duration::from_mins(1);

/// Why a call counts as part of a storm.
pub(super) enum StormSignal<'a> {
    Steady(Surge),
    /// Over the policy's part of this quota, or over its rate where there is no quota.
    Fast(Surge, Option<Rule<'a>>),
    Refused(BudgetSpec<'a>),
}

impl StormSignal<'_> {
    pub fn severity(&self) -> u8 {
        match self {
            StormSignal::Steady(_) => 0,
            StormSignal::Fast(..) => 1,
            StormSignal::Refused(_) => 2,
        }
    }
}

pub(super) struct Storms {
    pub talkers: Talkers,
    /// By client and quota.
    by_quota: HeavyHitters<Streak>,
    /// By client and host: a fast streak and a steady one.
    connections: HeavyHitters<[Streak; 2]>,
    reports: HeavyHitters<LastReport>,
}

/// When an incident was last reported, and how severe its signal was.
#[derive(Default)]
struct LastReport {
    written: Time,
    severity: u8,
}

impl Default for Storms {
    fn default() -> Self {
        Self {
            talkers: Talkers::default(),
            by_quota: HeavyHitters::new(4096),
            connections: HeavyHitters::new(1024),
            reports: HeavyHitters::new(1024),
        }
    }
}

impl Storms {
    /// Counts a call as it arrives. `Some` if it is part of a storm.
    pub fn watch<'a>(
        &self,
        cx: &Context<'a>,
        quota: &BudgetSpec<'a>,
        now: Time,
    ) -> Option<StormSignal<'a>> {
        let (policy, rule) = (&cx.policy.storms, quota.origin.rule());
        let steady = self.talkers.count(cx.call, &policy.steady, now);
        let client = &cx.call.client.name;
        let (key, threshold) = match rule {
            Some(rule) => (quota.key, policy.quota_share.of(rule.limit.rate.per_second())),
            None => (hash(&cx.call.provider), policy.rate.per_second()),
        };
        let count = |streak: &mut Streak| streak.count(threshold, policy.after, now);
        let fast = self.by_quota.count(hash((client, key)), now, Streak::default, count).flatten();
        fast.map(|surge| StormSignal::Fast(surge, rule)).or(steady.map(StormSignal::Steady))
    }

    pub fn forwarded(&self, cx: &Context<'_>, signal: &StormSignal<'_>, now: Time) {
        self.report_call(cx, signal, Verdict::Forwarded, now);
    }

    pub fn refused(&self, cx: &Context<'_>, spec: &BudgetSpec<'_>, now: Time) -> IncidentId {
        let verdict =
            if cx.mode == Mode::Enforce { Verdict::Throttled } else { Verdict::Forwarded };
        let id = self.report_call(cx, &StormSignal::Refused(*spec), verdict, now);
        if cx.mode == Mode::Observe {
            cx.services.reporter.would_throttle(&id, cx.call);
        }
        id
    }

    pub fn connected(
        &self,
        services: &Services,
        policy: &StormPolicy,
        client: &Client,
        host: &str,
        now: Time,
    ) {
        let count = |[fast, steady]: &mut [Streak; 2]| {
            let fast = fast.count(policy.token_rate.per_second(), policy.after, now);
            fast.or(steady.count(policy.steady.rate.per_second(), policy.steady.after, now))
        };
        let key = hash((&client.name, host));
        if let Some(surge) = self.connections.count(key, now, Default::default, count).flatten() {
            let id = incident_id(services, [&client.name, "", host]);
            let finding = || storm::of_connections(id.clone(), client, host, surge);
            self.report(services, &id, 0, Verdict::Forwarded, now, finding);
        }
    }

    /// One incident covers all that a client does to one service.
    fn report_call(
        &self,
        cx: &Context<'_>,
        signal: &StormSignal<'_>,
        verdict: Verdict,
        now: Time,
    ) -> IncidentId {
        let call = cx.call;
        let subject = [&*call.client.name, &call.provider, &call.service];
        let id = incident_id(cx.services, subject);
        self.report(cx.services, &id, signal.severity(), verdict, now, || {
            let is_part = |it: &Talker| [&*it.client, &it.provider, &it.service] == subject;
            storm::of_calls(id.clone(), cx, signal, &self.talkers.top_among(now, is_part), now)
        });
        cx.services.reporter.attribute(&id, call);
        id
    }

    fn report(
        &self,
        services: &Services,
        id: &IncidentId,
        severity: u8,
        verdict: Verdict,
        now: Time,
        finding: impl Fn() -> Finding,
    ) {
        let is_stale = |last: &mut LastReport| {
            let lasts = if severity < last.severity { MILDER_AFTER } else { REFRESH };
            let is_stale = severity > last.severity || now >= last.written + lasts;
            if is_stale {
                *last = LastReport { written: now, severity };
            }
            is_stale
        };
        if self.reports.count(hash(id), now, LastReport::default, is_stale) == Some(true) {
            services.reporter.open(finding());
        }
        services.reporter.record(id, verdict, finding);
    }

    pub fn sweep(&self, now: Time) {
        self.talkers.sweep(now);
        self.by_quota.sweep(now);
        self.connections.sweep(now);
        self.reports.sweep(now);
    }
}

fn incident_id(services: &Services, subject: [&str; 3]) -> IncidentId {
    IncidentId::new(&services.key, IncidentKind::Storm, &subject.map(str::as_bytes))
}
