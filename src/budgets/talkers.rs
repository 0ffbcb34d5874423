//! Who calls what most often.

use foldhash::HashMap;
use serde::Serialize;
use smol_str::SmolStr;

use crate::budgets::rules::{HeavyHitters, Streak, Surge, hash};
use crate::model::{Call, Kind, ResourceId, Time};
use crate::policy::SteadyPolicy;

const LISTED: usize = 20;

/// Each list has the busiest first.
#[derive(Clone, Debug, Serialize)]
pub struct TopTalkers {
    pub clients: Vec<Talker>,
    pub operations: Vec<Talker>,
    pub resources: Vec<Talker>,
}

/// A client; with an operation, its calls of that; with a resource too, those on that resource.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Talker {
    pub client: SmolStr,
    pub provider: SmolStr,
    pub service: SmolStr,
    pub operation: SmolStr,
    pub resource: Option<ResourceId>,
    pub calls_per_minute: f64,
}

impl Talker {
    fn of(call: &Call, resource: Option<&ResourceId>) -> Self {
        Self {
            client: call.client.name.clone(),
            provider: call.provider.clone(),
            service: call.service.clone(),
            operation: call.operation.clone(),
            resource: resource.cloned(),
            calls_per_minute: 0.0,
        }
    }
}

pub(super) struct Talkers {
    operations: HeavyHitters<(Talker, Streak)>,
    resources: HeavyHitters<(Talker, Streak)>,
}

impl Default for Talkers {
    fn default() -> Self {
        Self { operations: HeavyHitters::new(2048), resources: HeavyHitters::new(4096) }
    }
}

impl Talkers {
    /// Counts a call. `Some` if it is part of a slow, steady loop.
    pub fn count(&self, call: &Call, steady: &SteadyPolicy, now: Time) -> Option<Surge> {
        let counts = |counts: &HeavyHitters<_>, key, resource, may_loop: bool| {
            let new = || (Talker::of(call, resource), Streak::default());
            let visit = |(_, streak): &mut (_, Streak)| {
                may_loop.then(|| streak.count(steady.rate.per_second(), steady.after, now))?
            };
            counts.count(key, now, new, visit)?
        };
        // Other calls that name no resource may each be about a different one.
        let key = hash((&call.client.name, &call.provider, &call.service, &call.operation));
        let of_tokens = counts(&self.operations, key, None, call.kind == Kind::Token);
        let of_resource = call.resource.as_ref().and_then(|id| {
            counts(&self.resources, hash((key, id)), Some(id), call.kind != Kind::Poll)
        });
        of_resource.or(of_tokens)
    }

    pub fn sweep(&self, now: Time) {
        self.operations.sweep(now);
        self.resources.sweep(now);
    }

    pub fn top(&self, now: Time) -> TopTalkers {
        self.top_among(now, |_| true)
    }

    pub fn top_among(&self, now: Time, wanted: impl Fn(&Talker) -> bool) -> TopTalkers {
        let all_of = |counts: &HeavyHitters<(Talker, Streak)>| {
            let mut talkers = Vec::new();
            counts.each(now, |(talker, _), per_second| {
                if wanted(talker) {
                    talkers.push(Talker { calls_per_minute: per_second * 60.0, ..talker.clone() });
                }
            });
            talkers
        };
        let operations = all_of(&self.operations);
        let mut clients = HashMap::<_, Talker>::default();
        for Talker { client, calls_per_minute, .. } in &operations {
            let new = || Talker { client: client.clone(), ..Talker::default() };
            clients.entry(client).or_insert_with(new).calls_per_minute += calls_per_minute;
        }
        TopTalkers {
            clients: busiest(clients.into_values().collect()),
            operations: busiest(operations),
            resources: busiest(all_of(&self.resources)),
        }
    }
}

fn busiest(mut talkers: Vec<Talker>) -> Vec<Talker> {
    talkers.sort_by(|a, b| b.calls_per_minute.total_cmp(&a.calls_per_minute));
    talkers.truncate(LISTED);
    talkers
}
