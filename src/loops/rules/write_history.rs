//! The history of one fingerprint on one resource.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use super::activity::Activity;
use super::failure::Failure;
use super::fight::{Fight, Trend};
use super::pace::Pace;
use super::resource_history::weight_of;
use super::{Attempt, push_bounded};
use crate::model::{
    Assignment, Digest, Equivalence, FieldPath, Intent, Kind, Node, Reach, State, Time, TraceRef,
};
use crate::policy::LoopPolicy;

/// Comparing two writes field by field is quadratic. One with more counts as setting everything.
pub(super) const MOST_FIELDS: usize = 256;
const MOST_PACED_CLIENTS: usize = 8;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct WriteHistory {
    pub fingerprint: Digest,
    pub operation: SmolStr,
    /// Who sent it last.
    pub client: SmolStr,
    pub kind: Kind,
    /// It may change fields that it does not set, and with `spreads` those of relatives too.
    pub wide: bool,
    pub spreads: bool,
    /// A create of a resource that no read had shown: there is no older state for a read to lag to.
    #[serde(rename = "founding")]
    pub creates_resource: bool,
    pub revises: bool,
    pub fields: Vec<Field>,
    /// Stands for the tokens and output values that it carried last. Zero if it carried none.
    pub tokens: u64,
    /// The whole values, once the write has come again.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub sets: Arc<[Assignment]>,
    sets_weight: usize,
    /// It has come again, but `sets` was dropped for lack of memory or is kept apart.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    shed: bool,
    pub activity: Activity,
    pub used_at: Time,
    /// When it was last forwarded.
    pub sent_at: Time,
    /// When the latest that the cloud accepted was forwarded.
    pub accepted_at: Time,
    /// When the cloud answered that one.
    pub answered_at: Time,
    /// Those that a read may confirm, oldest first.
    pub acceptances: Vec<Acceptance>,
    /// Acceptances in a row that were not seen to change anything, and when they began.
    pub repeats: u32,
    pub since: Time,
    pub probes: u8,
    /// The next to be forwarded is a probe.
    pub probing: bool,
    pub trend: Trend,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(rename = "contest")]
    pub fight: Option<Box<Fight>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<Box<Failure>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub paces: Vec<Pace>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Field {
    pub path: FieldPath,
    pub meaning: Digest,
    /// The value's exact spelling, if it holds a set whose order may matter after all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    order: Option<Digest>,
    /// Some read has shown it with this value.
    pub seen: bool,
    /// The latest did.
    #[serde(rename = "holds")]
    pub matches: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Acceptance {
    pub sent: Time,
    pub answered: Time,
    /// When its work was seen to have succeeded.
    pub finished: Option<Time>,
    /// The [`WriteHistory::values_in`] of the settled state that the cloud's own answer showed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub echo: Option<Digest>,
    pub trace: Option<TraceRef>,
}

impl WriteHistory {
    pub fn new(attempt: &Attempt<'_>, creates_resource: bool) -> Self {
        let Attempt { call, intent, now, .. } = *attempt;
        let field = |set: &Assignment| Field {
            path: set.field.clone(),
            meaning: set.value.meaning,
            order: has_order(&set.value).then_some(set.value.spelling),
            seen: false,
            matches: false,
        };
        Self {
            fingerprint: intent.fingerprint,
            operation: call.operation.clone(),
            kind: call.kind,
            wide: reach(intent) != Reach::Fields,
            spreads: intent.reach == Reach::Everything,
            creates_resource,
            revises: intent.revision.is_some(),
            fields: intent.sets.iter().take(MOST_FIELDS).map(field).collect(),
            tokens: tokens_of(intent),
            since: now,
            ..Self::default()
        }
    }

    /// The write has come again, so what it sets is worth keeping whole.
    pub fn recur(&mut self, attempt: &Attempt<'_>) {
        (self.used_at, self.tokens) = (attempt.now, tokens_of(attempt.intent));
        self.creates_resource = false;
        if self.sets.is_empty() {
            self.sets = attempt.intent.sets[..].into();
            self.sets_weight = weight_of(&self.sets);
        }
    }

    pub fn has_recurred(&self) -> bool {
        self.shed || !self.sets.is_empty()
    }

    pub fn shed(&mut self) -> bool {
        let had_any = !std::mem::take(&mut self.sets).is_empty();
        self.sets_weight = 0;
        self.shed |= had_any;
        had_any
    }

    pub fn has_created_resource(&self) -> bool {
        self.creates_resource && self.accepted_at > Time::default()
    }

    /// Whether it may leave a field of `intent` with another value.
    pub fn rivals(&self, intent: &Intent) -> bool {
        let differs = |field: &Field, set: &Assignment| {
            let is_same = |its: &Node| {
                its.meaning == field.meaning && field.order.is_none_or(|it| it == its.spelling)
            };
            field.path.overlaps(&set.field) && !field.value_in(set).is_some_and(is_same)
        };
        // A value that the catalog calls output may be a setting after all.
        let shares_outputs = self.tokens != 0
            && !intent.tokens.is_empty()
            && self.any_pair(intent, |field, set| field.path.overlaps(&set.field));
        self.wide
            || reach(intent) != Reach::Fields
            || shares_outputs
            || self.any_pair(intent, differs)
    }

    /// Whether it is known to give a field of `intent` another value.
    pub fn contradicts(&self, intent: &Intent) -> bool {
        let differs = |field: &Field, set: &_| {
            field.value_in(set).is_some_and(|its| its.meaning != field.meaning)
        };
        self.any_pair(intent, differs)
    }

    fn any_pair(&self, intent: &Intent, test: impl Fn(&Field, &Assignment) -> bool) -> bool {
        self.fields
            .iter()
            .any(|field| intent.sets.iter().take(MOST_FIELDS).any(|set| test(field, set)))
    }

    /// Whether the two differ at most in their values.
    pub fn is_like(&self, other: &WriteHistory) -> bool {
        self.operation == other.operation
            && self.fields.iter().map(|ours| &ours.path).eq(other.fields.iter().map(|f| &f.path))
    }

    pub fn accept(&mut self, acceptance: Acceptance, policy: &LoopPolicy) {
        self.accepted_at = self.accepted_at.max(acceptance.sent);
        self.answered_at = acceptance.answered;
        if self.repeats == 0 {
            self.since = acceptance.sent;
        }
        self.repeats = self.repeats.saturating_add(1);
        // A hot loop must not push out those that are still waiting for `settle` to pass.
        let needed = policy.confirmations as usize;
        let waiting =
            |earlier: &&Acceptance| earlier.answered + policy.settle > acceptance.answered;
        if self.acceptances.iter().filter(waiting).count() < needed {
            push_bounded(&mut self.acceptances, 3 * needed, acceptance, |earlier| earlier.answered);
        }
    }

    pub fn drop_proof(&mut self) {
        self.acceptances.clear();
        (self.probes, self.probing) = (0, false);
    }

    /// The resource is a new one of the same name, so the write is no repeat.
    pub fn forget_repeats(&mut self) {
        (self.repeats, self.trend, self.fight) = (0, Trend::default(), None);
        self.paces.clear();
        self.drop_proof();
    }

    /// Stands for the values that a state has in the fields that this write sets.
    pub fn values_in(&self, state: &State) -> Digest {
        let meanings = self.fields.iter().map(|field| state.tree.at(field.path.steps()).meaning);
        let mix =
            |all: u128, one: Digest| all.rotate_left(1).wrapping_add(u128::from_le_bytes(one.0));
        Digest(meanings.fold(0, mix).to_le_bytes())
    }

    pub fn pace(&mut self, client: &SmolStr, now: Time) -> &mut Pace {
        let known = self.paces.iter().position(|pace| pace.client == *client);
        let index = known.unwrap_or_else(|| {
            let began = if self.client == *client { self.used_at } else { now };
            let pace = Pace::starting(client, began);
            push_bounded(&mut self.paces, MOST_PACED_CLIENTS, pace, |pace| pace.arrived_at);
            self.paces.len() - 1
        });
        &mut self.paces[index]
    }

    pub fn weight(&self) -> usize {
        let paths = self.fields.iter().map(|field| size_of_val(field.path.steps()));
        size_of::<Self>()
            + size_of_val(&self.fields[..])
            + paths.sum::<usize>()
            + self.sets_weight
            + size_of_val(&self.acceptances[..])
            + size_of_val(&self.paces[..])
            + self.fight.as_deref().map_or(0, size_of_val)
            + self.failure.as_deref().map_or(0, size_of_val)
    }
}

impl Field {
    /// What `set` makes of this field, if it sets the whole of it.
    fn value_in<'a>(&self, set: &'a Assignment) -> Option<&'a Node> {
        Some(set.value.at(self.path.below(&set.field)?))
    }
}

fn reach(intent: &Intent) -> Reach {
    if intent.sets.len() > MOST_FIELDS { intent.reach.max(Reach::Target) } else { intent.reach }
}

pub(super) fn tokens_of(intent: &Intent) -> u64 {
    intent.tokens.iter().fold(0, |all, one| all.wrapping_add(u128::from_le_bytes(one.0) as u64))
}

/// Whether the value holds a set that could be written in another order.
fn has_order(node: &Node) -> bool {
    (node.respelled == Some(Equivalence::Set) && node.children.len() > 1)
        || node.children.iter().any(|(_, child)| has_order(child))
}
