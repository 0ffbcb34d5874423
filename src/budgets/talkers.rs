//! Who calls what most often.

use foldhash::HashMap;
use serde::Serialize;
use smol_str::SmolStr;

use crate::budgets::rules::{HeavyHitters, Streak, Surge, hash};
use crate::model::{Call, Kind, ResourceId, Time, Verdict};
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
    /// All that the client sends.
    pub calls_per_minute: f64,
    /// Those of them that noopgate answered itself.
    pub spared_per_minute: f64,
    /// The verdict of the latest call that was not forwarded.
    pub spared_as: Option<Verdict>,
}

struct Entry {
    talker: Talker,
    streak: Streak,
    /// It fades as the count of all calls does.
    spared: f64,
}

impl Entry {
    fn new(call: &Call, resource: Option<&ResourceId>) -> Self {
        let talker = Talker {
            client: call.client.name.clone(),
            provider: call.provider.clone(),
            service: call.service.clone(),
            operation: call.operation.clone(),
            resource: resource.cloned(),
            ..Talker::default()
        };
        Self { talker, streak: Streak::default(), spared: 0.0 }
    }
}

pub(super) struct Talkers {
    operations: HeavyHitters<Entry>,
    resources: HeavyHitters<Entry>,
}

impl Default for Talkers {
    fn default() -> Self {
        Self { operations: HeavyHitters::new(2048), resources: HeavyHitters::new(4096) }
    }
}

impl Talkers {
    /// The tables that count a call, each with the call's key and resource there.
    fn places<'a>(
        &'a self,
        call: &'a Call,
    ) -> impl Iterator<Item = (&'a HeavyHitters<Entry>, u64, Option<&'a ResourceId>)> {
        let key = hash((&call.client.name, &call.provider, &call.service, &call.operation));
        let of_resource =
            call.resource.as_ref().map(|id| (&self.resources, hash((key, id)), Some(id)));
        std::iter::once((&self.operations, key, None)).chain(of_resource)
    }

    /// Counts a call on its way to the cloud. `Some` if it is part of a slow, steady loop.
    pub fn count(&self, call: &Call, steady: &SteadyPolicy, now: Time) -> Option<Surge> {
        let mut surge = None;
        for (table, key, resource) in self.places(call) {
            // Other calls that name no resource may each be about a different one.
            let may_loop = resource.map_or(call.kind == Kind::Token, |_| call.kind != Kind::Poll);
            let visit = |entry: &mut Entry| {
                may_loop.then(|| entry.streak.count(steady.rate.per_second(), steady.after, now))?
            };
            surge = table.count(key, now, || Entry::new(call, resource), visit).flatten().or(surge);
        }
        surge
    }

    pub fn spared(&self, call: &Call, verdict: Verdict, is_counted: bool, now: Time) {
        let mark = |entry: &mut Entry| {
            entry.spared += 1.0;
            entry.talker.spared_as = Some(verdict);
        };
        for (table, key, resource) in self.places(call) {
            match is_counted {
                true => table.edit(key, mark),
                false => _ = table.count(key, now, || Entry::new(call, resource), mark),
            }
        }
    }

    pub fn sweep(&self, now: Time) {
        for table in [&self.operations, &self.resources] {
            table.sweep_with(now, |entry, kept| entry.spared *= kept);
        }
    }

    pub fn top(&self, now: Time) -> TopTalkers {
        self.top_among(now, |_| true)
    }

    pub fn top_among(&self, now: Time, wanted: impl Fn(&Talker) -> bool) -> TopTalkers {
        let all_of = |table: &HeavyHitters<Entry>| {
            let mut talkers = Vec::new();
            table.each(now, |entry, calls, seconds| {
                if wanted(&entry.talker) {
                    talkers.push(Talker {
                        calls_per_minute: calls / seconds * 60.0,
                        spared_per_minute: entry.spared.min(calls) / seconds * 60.0,
                        ..entry.talker.clone()
                    });
                }
            });
            talkers
        };
        let operations = all_of(&self.operations);
        let mut clients = HashMap::<_, Talker>::default();
        for part in &operations {
            let new = || Talker { client: part.client.clone(), ..Talker::default() };
            let whole = clients.entry(&part.client).or_insert_with(new);
            if part.spared_per_minute > whole.spared_per_minute {
                whole.spared_as = part.spared_as;
            }
            whole.calls_per_minute += part.calls_per_minute;
            whole.spared_per_minute += part.spared_per_minute;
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
