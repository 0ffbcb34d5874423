//! The guards on a client as a whole: `mass_deletes`, and what a frozen client's write would change.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::{Breach, Change, ClusterRef, Guard, Proposal, Subject};
use crate::model::{Assignment, Call, Digest, Intent, Kind, Node, Time};
use crate::policy::duration;
use crate::policy::guards::DeleteBudget;

/// A description of a write names at most this many fields.
const MOST_FIELDS: usize = 20;

/// One client's latest deletes, oldest first: a hash of each resource's id, and when it went.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RecentDeletes {
    deletes: Vec<(u64, Time)>,
    pub expires: Time,
}

impl RecentDeletes {
    pub fn weight(&self) -> usize {
        size_of::<Self>() + size_of_val(&self.deletes[..])
    }

    /// Whether these deletes would go past the budget. A repeat costs nothing.
    pub fn is_exceeded_by(&self, subjects: &[Subject], budget: &DeleteBudget, now: Time) -> bool {
        let recent = || self.deletes.iter().filter(|(_, at)| now.since(*at) < budget.per);
        let is_new = |new: &u64| recent().all(|(id, _)| id != new);
        let asked = subjects.iter().map(key).filter(is_new).count();
        asked > 0 && recent().count() + asked > budget.max
    }

    pub fn add(&mut self, subjects: &[Subject], budget: &DeleteBudget, now: Time) {
        self.deletes.retain(|(_, at)| now.since(*at) < budget.per);
        for new in subjects.iter().map(key) {
            if self.deletes.iter().all(|(id, _)| *id != new) {
                self.deletes.push((new, now));
            }
        }
        // Twice the budget is kept, so that deletes that are taken back leave the count right.
        self.deletes.drain(..self.deletes.len().saturating_sub(budget.max.saturating_mul(2)));
        self.expires = now + budget.per;
    }

    pub fn take_back(&mut self, added_at: Time) {
        self.deletes.retain(|(_, at)| *at != added_at);
    }
}

fn key(subject: &Subject) -> u64 {
    xxh3_64(subject.id.as_bytes())
}

pub(super) fn too_many_deletes(budget: &DeleteBudget) -> Breach {
    let (max, per) = (budget.max, duration::format(budget.per));
    let reason = format!("one client may delete at most {max} resources within {per}");
    Breach::new(Guard::MassDeletes, reason, "Check that they are meant to go, or stop the client")
}

impl Proposal {
    pub fn about_client(call: &Call, change: Change, subjects: Vec<Subject>) -> Self {
        let name = call.client.name.clone();
        let cluster = ClusterRef { id: format!("clients/{name}"), name };
        Self {
            cluster,
            subjects,
            change,
            fingerprint: Digest::ABSENT,
            sender: call.into(),
            owner: None,
        }
    }
}

impl Subject {
    /// Its name is the operation and what that sets. Only values that are safe to show are given.
    pub fn describing(call: &Call, intent: &Intent) -> Self {
        let mut fields = Vec::new();
        for Assignment { field, value, .. } in &intent.sets {
            describe(field.to_string(), value, &mut fields);
        }
        let mentions = intent.mentions.iter().filter(|_| call.kind != Kind::Delete);
        fields.extend(mentions.map(ToString::to_string));
        let more = if fields.len() > MOST_FIELDS { ", and more" } else { "" };
        fields.truncate(MOST_FIELDS);
        let name = match fields.is_empty() {
            true => call.operation.clone(),
            false => format!("{}: {}{more}", call.operation, fields.join(", ")).into(),
        };
        Self { id: intent.target.id.to_string(), name }
    }
}

fn describe(path: String, value: &Node, fields: &mut Vec<String>) {
    match &value.shown {
        _ if fields.len() > MOST_FIELDS => {}
        Some(shown) => fields.push(format!("{path} = {shown}")),
        None if value.children.is_empty() => fields.push(path),
        None => {
            for (name, child) in &value.children {
                let dot = if path.is_empty() || name.starts_with('[') { "" } else { "." };
                describe(format!("{path}{dot}{name}"), child, fields);
            }
        }
    }
}
