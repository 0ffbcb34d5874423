//! A change to one cluster, in terms that the proxy, the webhook and `check` share.

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use super::{Description, Drain, Edit};
use crate::model::{Call, Controller, Digest, IncidentId, IncidentKind, Key, Owner, ResourceId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Proposal {
    pub cluster: ClusterRef,
    /// What is changed. Never empty.
    pub subjects: Vec<Subject>,
    pub change: Change,
    /// Of the request. A retry has the same one.
    pub fingerprint: Digest,
    pub sender: Sender,
    pub owner: Option<Owner>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ClusterRef {
    pub id: String,
    /// What `protect`, `approve` and `freeze` match.
    pub name: SmolStr,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Subject {
    pub id: String,
    pub name: SmolStr,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sender {
    pub client: SmolStr,
    pub controller: Controller,
    pub provider: SmolStr,
    pub service: SmolStr,
    pub operation: SmolStr,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    CreatePool {
        /// The same call also updates, and no read has shown that the pool is not there yet.
        may_update: bool,
    },
    UpdatePool {
        wanted: Description,
        rolls: bool,
    },
    /// An update whose body could not be decoded.
    UnreadableUpdate,
    DeletePool {
        /// As the request asks. The pool's own setting otherwise.
        drain: Option<Drain>,
        /// How to make this cloud respect PodDisruptionBudgets.
        drain_advice: Option<SmolStr>,
    },
    /// Each subject is a machine that may be serving.
    DeleteMachines,
    /// Of machines that no read has shown, or that the request does not name legibly.
    DeleteUnknown,
    Edit(Edit),
}

impl Proposal {
    /// The pool, for a change to one.
    pub fn subject(&self) -> &Subject {
        &self.subjects[0]
    }

    /// The same for each retry of the change, on every replica.
    pub fn incident(&self, key: &Key, kind: IncidentKind) -> IncidentId {
        // A delete is one change however it is worded; each distinct update is its own.
        let variant = match self.change {
            Change::DeletePool { .. } | Change::DeleteMachines => Digest::ABSENT,
            _ if kind == IncidentKind::RiskyChange => Digest([1; 16]),
            _ => self.fingerprint,
        };
        let mut parts = vec![self.cluster.id.as_bytes(), &variant.0];
        // A wave of flagged machine deletes is one incident, not one for each machine.
        let wave = matches!(self.change, Change::DeleteMachines | Change::DeleteUnknown);
        if !(wave && kind == IncidentKind::RiskyChange) {
            parts.extend(self.subjects.iter().map(|subject| subject.id.as_bytes()));
        }
        // The id goes into the refusal, where a stray status code would be misread.
        loop {
            let id = IncidentId::new(key, kind, &parts);
            if !super::safe_text::is_misread(&id.0) {
                return id;
            }
            parts.push(b"");
        }
    }
}

impl From<&Call> for Sender {
    fn from(call: &Call) -> Self {
        Self {
            client: call.client.name.clone(),
            controller: call.controller,
            provider: call.provider.clone(),
            service: call.service.clone(),
            operation: call.operation.clone(),
        }
    }
}

impl From<&ResourceId> for Subject {
    fn from(id: &ResourceId) -> Self {
        Self { id: id.to_string(), name: id.name().into() }
    }
}

impl From<&ResourceId> for ClusterRef {
    fn from(id: &ResourceId) -> Self {
        Self { id: id.to_string(), name: id.name().into() }
    }
}
