//! Decides when a client's traffic is a `storm` incident, and keeps the incident current.

use std::time::Duration;

use super::account::{self, Sign};
use super::draw::Draw;
use super::talkers::{Talker, Talkers};
use crate::budgets::rules::{Streak, Tally, hash};
use crate::context::{Context, Services};
use crate::model::{Client, Finding, IncidentId, IncidentKind, Time, Verdict};
use crate::policy::{Mode, StormPolicy};

const REFRESH: Duration = Duration::from_secs(10);
/// An account gives way to that of a milder sign only after this long.
const MILDER_AFTER: Duration = Duration::from_mins(1);

pub(super) struct Storms {
    pub talkers: Talkers,
    /// By client and quota.
    takers: Tally<Streak>,
    /// By client and host: a fast streak and a steady one.
    connections: Tally<[Streak; 2]>,
    episodes: Tally<Episode>,
}

/// When an incident's account was last written, and of how grave a sign.
#[derive(Default)]
struct Episode {
    written: Time,
    gravity: u8,
}

impl Default for Storms {
    fn default() -> Self {
        Self {
            talkers: Talkers::default(),
            takers: Tally::new(4096),
            connections: Tally::new(1024),
            episodes: Tally::new(1024),
        }
    }
}

impl Storms {
    /// Counts a call as it arrives. `Some` if it is part of a storm.
    pub fn watch<'a>(&self, cx: &Context<'a>, quota: &Draw<'a>, now: Time) -> Option<Sign<'a>> {
        let (policy, rule) = (&cx.policy.storms, quota.origin.rule());
        let steady = self.talkers.count(cx.call, &policy.steady, now);
        let client = &cx.call.client.name;
        let (key, threshold) = match rule {
            Some(rule) => (quota.key, policy.quota_share.of(rule.limit.rate.per_second())),
            None => (hash(&cx.call.provider), policy.rate.per_second()),
        };
        let count = |streak: &mut Streak| streak.count(threshold, policy.after, now);
        let fast = self.takers.count(hash((client, key)), now, Streak::default, count).flatten();
        fast.map(|surge| Sign::Fast(surge, rule)).or(steady.map(Sign::Steady))
    }

    pub fn forwarded(&self, cx: &Context<'_>, sign: &Sign<'_>, now: Time) {
        self.report_call(cx, sign, Verdict::Forwarded, now);
    }

    pub fn refused(&self, cx: &Context<'_>, draw: &Draw<'_>, now: Time) -> IncidentId {
        let verdict =
            if cx.mode == Mode::Enforce { Verdict::Throttled } else { Verdict::Forwarded };
        self.report_call(cx, &Sign::Refused(*draw), verdict, now)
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
            let finding = || account::of_connections(id.clone(), client, host, surge);
            self.report(services, &id, 0, Verdict::Forwarded, now, finding);
        }
    }

    /// One incident covers all that a client does to one service.
    fn report_call(
        &self,
        cx: &Context<'_>,
        sign: &Sign<'_>,
        verdict: Verdict,
        now: Time,
    ) -> IncidentId {
        let call = cx.call;
        let subject = [&*call.client.name, &call.provider, &call.service];
        let id = incident_id(cx.services, subject);
        self.report(cx.services, &id, sign.gravity(), verdict, now, || {
            let is_part = |it: &Talker| [&*it.client, &it.provider, &it.service] == subject;
            account::of_calls(id.clone(), cx, sign, &self.talkers.top_among(now, is_part), now)
        });
        id
    }

    fn report(
        &self,
        services: &Services,
        id: &IncidentId,
        gravity: u8,
        verdict: Verdict,
        now: Time,
        finding: impl Fn() -> Finding,
    ) {
        let is_stale = |episode: &mut Episode| {
            let lasts = if gravity < episode.gravity { MILDER_AFTER } else { REFRESH };
            let is_stale = gravity > episode.gravity || now >= episode.written + lasts;
            if is_stale {
                *episode = Episode { written: now, gravity };
            }
            is_stale
        };
        if self.episodes.count(hash(id), now, Episode::default, is_stale) == Some(true) {
            services.reporter.open(finding());
        }
        services.reporter.record(id, verdict, finding);
    }

    pub fn sweep(&self, now: Time) {
        self.talkers.sweep(now);
        self.takers.sweep(now);
        self.connections.sweep(now);
        self.episodes.sweep(now);
    }
}

fn incident_id(services: &Services, subject: [&str; 3]) -> IncidentId {
    IncidentId::new(&services.key, IncidentKind::Storm, &subject.map(str::as_bytes))
}
