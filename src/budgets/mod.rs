//! Keeps calls inside their budgets, and notices storms.

pub mod rules;

mod account;
mod draw;
mod storms;
mod table;
mod talkers;
mod throttles;
mod usage;

use std::sync::Arc;
use std::time::Duration;

use self::draw::{Draw, subject_of};
use self::storms::Storms;
use self::table::Table;
pub use self::talkers::{Talker, TopTalkers};
pub use self::throttles::Throttle;
pub use self::usage::QuotaUse;
use self::usage::Survey;
use crate::budgets::rules::{CloudThrottle, hash};
use crate::context::{Context, Services};
use crate::model::{Action, Client, Clock, Decision, IncidentId, QuotaHint, Reason, Time};
use crate::policy::{EnforceQuotas, Mode, Policy};

/// Azure's SDKs give up when told to wait longer.
const LONGEST_RETRY_AFTER: u64 = 60;

pub struct Budgets {
    clock: Clock,
    table: Arc<Table>,
    storms: Storms,
    survey: Survey,
}

impl Budgets {
    pub fn new(services: &Services) -> Self {
        Self {
            clock: services.clock.clone(),
            table: Table::new(services),
            storms: Storms::default(),
            survey: Survey::new(services),
        }
    }

    /// Returns once each of the call's budgets has given it a token, or one has not in time.
    pub async fn admit(&self, cx: &Context<'_>) -> Result<(), Decision> {
        let arrived = self.clock.now();
        let quota = Draw::quota(cx);
        let sign = self.storms.watch(cx, &quota, arrived);
        let throttle = Throttle::rate_for(&cx.services.store, &cx.call.client).await;
        let subject = self.table.has_subjects().then(|| Draw::subject(cx));
        // Narrowest first, so that a call which waits holds no token that others could use.
        let draws = [
            throttle.map(|rate| Draw::throttle(cx, rate)),
            subject.filter(|subject| self.table.has(subject)),
            Draw::limit(cx),
            Some(quota),
        ];
        let mut now = arrived;
        for draw in draws.iter().flatten() {
            let Err(next_token) = self.table.draw(cx, draw, arrived, &mut now).await else {
                continue;
            };
            let incident = self.storms.refused(cx, draw, now);
            return match cx.mode {
                Mode::Enforce => Err(throttle_until(incident, next_token, now)),
                Mode::Observe | Mode::Bypass => Ok(()),
            };
        }
        if let Some(sign) = sign {
            self.storms.forwarded(cx, &sign, now);
        }
        Ok(())
    }

    /// Learns from the cloud's answer to a forwarded call.
    pub fn answered(&self, cx: &Context<'_>, throttled: bool, hint: Option<QuotaHint>) {
        if !throttled && hint.is_none() {
            return;
        }
        let (now, hint) = (self.clock.now(), hint.unwrap_or_default());
        let refusal = CloudThrottle {
            client: hash(&cx.call.client.name),
            subject: subject_of(cx.call),
            retry_after: hint.retry_after,
        };
        let (_, latest_rate) = self.table.with(cx, &Draw::quota(cx), |quota| {
            quota.reported(hint, now);
            if throttled {
                quota.throttled(refusal, quota.latest_rate(), now);
            }
            quota.latest_rate()
        });
        if !throttled {
            return;
        }
        self.survey.count_throttle(cx.call);
        // The limit that was hit may be this resource's own, which should slow nothing else.
        if cx.policy.quotas.enforce != EnforceQuotas::Never {
            self.table.with(cx, &Draw::subject(cx), |it| it.throttled(refusal, latest_rate, now));
        }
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
        self.survey.sweep(&self.table, now);
    }

    pub fn top_talkers(&self) -> TopTalkers {
        self.storms.talkers.top(self.clock.now())
    }

    /// Whether the client is among the recent talkers.
    pub fn has_heard_from(&self, client: &str) -> bool {
        !self
            .storms
            .talkers
            .top_among(self.clock.now(), |it| it.client == client)
            .clients
            .is_empty()
    }

    /// The fullest quotas at the latest sweep.
    pub fn quota_use(&self) -> Vec<QuotaUse> {
        self.survey.fullest()
    }
}

fn throttle_until(incident: IncidentId, next_token: Time, now: Time) -> Decision {
    let seconds = next_token.since(now).as_secs_f64().ceil() as u64;
    let retry_after = Duration::from_secs(seconds.clamp(1, LONGEST_RETRY_AFTER));
    // Controllers act on words in a message, so it holds no text of a user's.
    let message = format!(
        "Rate exceeded: noopgate has no budget left for this call. Try again later, or see \
         `noopgate explain {incident}`."
    );
    Decision::new(Action::Throttle { retry_after, message }, Reason::Budget).in_incident(incident)
}
