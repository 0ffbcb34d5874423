//! Tells each target once that an incident opened, and once that it resolved.
//!
//! There is no queue. An incident records what each target last heard, and whatever differs from
//! its state is due. So retries outlive a restart, and take no room of their own.

mod lease;
mod message;
mod post;
mod target_state;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use smol_str::SmolStr;
use tokio_util::sync::CancellationToken;

use self::lease::Lease;
use self::message::{ALERT_RENEWAL, Notice};
pub use self::post::NotificationRoute;
use self::target_state::TargetState;
use super::incident::Notified;
use super::upkeep::{TICK, log_failure, pause};
use super::{Incident, Metrics, Reporter};
use crate::model::Time;
use crate::policy::notify::{Address, Format, Subject, Target};
use crate::policy::{NotifyPolicy, Policy};

/// No request starts later than this in a round, so a round ends well within the lease.
const ROUND: Duration = Duration::from_secs(5);
const LAST_ROUND: Duration = Duration::from_secs(3);
/// An incident that resolved this long ago without being told is not worth telling.
const STALE: Duration = Duration::from_hours(24);

pub struct Notifier<'a> {
    reporter: &'a Reporter,
    lease: Lease,
}

/// Counts notifications by the kind of target and by outcome.
pub struct Outcomes(Family<[(&'static str, &'static str); 2], Counter>);

impl Outcomes {
    pub fn register(metrics: &Metrics) -> Self {
        let outcomes = Self(Family::default());
        for format in Format::ALL {
            ["sent", "failed", "refused"].into_iter().for_each(|it| outcomes.count(format, it, 0));
        }
        let help = "Notifications sent, failed and to be tried again, or refused for good";
        metrics.register("notifications", help, outcomes.0.clone());
        outcomes
    }

    fn count(&self, format: Format, outcome: &'static str, notices: usize) {
        let labels = [("target", format.as_str()), ("outcome", outcome)];
        self.0.get_or_create(&labels).inc_by(notices as u64);
    }
}

impl<'a> Notifier<'a> {
    pub fn new(reporter: &'a Reporter) -> Self {
        Self { reporter, lease: Lease::new() }
    }

    pub async fn run(mut self, policy: impl Fn() -> Arc<Policy>, shutdown: &CancellationToken) {
        let mut states = HashMap::new();
        loop {
            self.round(&policy().notify, &mut states).await;
            if !pause(TICK, shutdown).await {
                break;
            }
        }
        // A short `noopgate run` may end before its first incident is told.
        _ = tokio::time::timeout(LAST_ROUND, self.round(&policy().notify, &mut states)).await;
        let Reporter { table, store, .. } = self.reporter;
        log_failure(table.save(store).await);
        self.lease.release(store).await;
    }

    async fn round(&mut self, policy: &NotifyPolicy, states: &mut HashMap<SmolStr, TargetState>) {
        let Reporter { clock, store, .. } = self.reporter;
        let targets: HashMap<_, _> = policy.targets.iter().map(|it| (name_of(it), it)).collect();
        states.retain(|name, _| targets.contains_key(name));
        for name in targets.keys() {
            if !states.contains_key(name) {
                states.insert(name.clone(), TargetState::open(name, store, clock.now()).await);
            }
        }
        if !targets.is_empty() && self.lease.is_ours(store, clock.now()).await {
            let ready = states.iter_mut().filter(|(_, state)| state.next_try <= clock.now());
            join_all(ready.map(|(name, state)| self.serve(policy, targets[name], name, state)))
                .await;
        }
    }

    async fn serve(
        &self,
        policy: &NotifyPolicy,
        target: &Target,
        name: &SmolStr,
        state: &mut TargetState,
    ) {
        let Reporter { table, clock, .. } = self.reporter;
        let began = clock.now();
        let renews = target.format == Format::Alertmanager && state.next_renewal <= began;
        let due = self.due(target, name, state.known_since.max(began - STALE), renews);
        for batch in due.chunks(message::batch_size(target.format)) {
            let notices: Vec<_> = batch.iter().map(|due| self.notice(policy, due)).collect();
            let body = message::body(target.format, &notices, clock.now());
            let outcome = post::send(target, &body, self.reporter.notification_route.get()).await;
            if !self.record_outcome(target.format, state, outcome, batch.len()) {
                return;
            }
            for (incident, is_open) in batch {
                let notified = Notified { at: began, is_open: *is_open };
                table.edit(
                    &incident.finding.id,
                    |_| true,
                    |it| _ = it.notified.insert(name.clone(), notified),
                );
            }
            // Slack takes one message a second.
            if target.format == Format::Slack || clock.now().since(began) > ROUND {
                return;
            }
        }
        if renews {
            state.next_renewal = began + ALERT_RENEWAL;
        }
    }

    /// The incidents that a target must hear of, each with whether to say that it is open.
    fn due(&self, target: &Target, name: &str, known_since: Time, renews: bool) -> Vec<Due> {
        let Reporter { table, clock, silences, .. } = self.reporter;
        let now = clock.now();
        let news = |incident: &Incident| {
            let notified = incident.notified.get(name).copied().unwrap_or_default();
            let is_wanted =
                || wants(target, incident) && silences.of(&incident.finding.id, now).is_none();
            match (incident.resolved_at, notified.is_open) {
                (Some(_), true) => Some(false),
                (None, true) => (renews && is_wanted()).then_some(true),
                (None, false) => is_wanted().then_some(true),
                // It came and went between two rounds, or while the target was down.
                (Some(at), false) => {
                    (at > notified.at.max(known_since) && is_wanted()).then_some(true)
                }
            }
        };
        let mut due: Vec<_> = table
            .all()
            .into_iter()
            .filter_map(|it| news(&it).map(|is_open| (it, is_open)))
            .collect();
        due.sort_by_cached_key(|(incident, _)| incident.rank());
        due
    }

    fn notice(&self, policy: &NotifyPolicy, (incident, is_open): &Due) -> Notice {
        let url = policy.incident_link(&incident.finding.id);
        Notice { is_open: *is_open, incident: self.reporter.brief_view(incident), url }
    }

    /// False if the notices must be tried again.
    fn record_outcome(
        &self,
        format: Format,
        state: &mut TargetState,
        outcome: post::Outcome,
        notices: usize,
    ) -> bool {
        let to = format.as_str();
        let count = |outcome| self.reporter.notifications.count(format, outcome, notices);
        match outcome {
            post::Outcome::Sent => count("sent"),
            post::Outcome::Refused(status) => {
                tracing::warn!(to, %status, "a notification was refused, and is dropped");
                count("refused");
            }
            post::Outcome::Failed { cause, retry_after } => {
                if state.failures == 0 {
                    tracing::warn!(to, cause, "cannot notify; retrying");
                }
                count("failed");
                state.back_off(retry_after, self.reporter.clock.now());
                return false;
            }
        }
        state.failures = 0;
        true
    }
}

type Due = (Arc<Incident>, bool);

fn wants(target: &Target, incident: &Incident) -> bool {
    let subject = Subject {
        finding: &incident.finding,
        team: incident.team(),
        namespace: incident.namespace(),
        clients: incident.clients().collect(),
        resources: incident.resources().collect(),
    };
    target.wants(&subject)
}

/// The same on every replica and across reloads, and gives away no URL.
fn name_of(target: &Target) -> SmolStr {
    let address = match &target.address {
        Address::Url(url) => url.0.to_string(),
        Address::File(path) => path.display().to_string(),
    };
    blake3::hash(format!("{address} {:?}{}", target.kinds, target.matcher).as_bytes()).to_hex()[..8]
        .into()
}
