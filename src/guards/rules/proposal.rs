//! A change to one cluster, in terms that the proxy, the webhook and `check` share.

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use super::Edit;
use crate::model::{
    Call, Controller, Description, Digest, Drain, IncidentId, IncidentKind, Key, Owner, ResourceId,
};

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
    /// Of a whole cluster, or of something that keeps data.
    CreateResource,
    DeleteResource,
    /// The client is past its budget for deletes.
    MassDelete,
    /// Any write of a client that is frozen. Each subject's name says what it would change.
    FrozenWrite,
    Edit(Edit),
}

impl Change {
    /// Its record is the client's, and one hold stands for all such changes.
    pub fn is_about_client(&self) -> bool {
        matches!(self, Self::MassDelete | Self::FrozenWrite)
    }

    /// Whether the end of its operation says something that the next read may not.
    pub fn follows_operation(&self) -> bool {
        match self {
            Self::UpdatePool { wanted, .. } => wanted.nodes.or(wanted.nodes_per_zone).is_some(),
            other => matches!(other, Self::DeletePool { .. } | Self::DeleteResource),
        }
    }

    pub fn is_delete(&self) -> bool {
        use Change::*;
        matches!(
            self,
            DeletePool { .. } | DeleteMachines | DeleteUnknown | DeleteResource | MassDelete
        )
    }
}

impl Proposal {
    /// The pool, for a change to one.
    pub fn subject(&self) -> &Subject {
        &self.subjects[0]
    }

    /// The key of that pool in its cluster's record.
    pub fn pool(&self) -> &str {
        self.subject().id.rsplit('/').next().unwrap_or_default()
    }

    /// The same for each retry of the change, on every replica.
    pub fn incident(&self, key: &Key, kind: IncidentKind) -> IncidentId {
        // A delete is one change however it is worded; each distinct update is its own.
        let variant = match self.change {
            Change::DeletePool { .. } | Change::DeleteMachines | Change::DeleteResource => {
                Digest::ABSENT
            }
            Change::MassDelete => Digest([2; 16]),
            Change::FrozenWrite => Digest([3; 16]),
            _ if kind == IncidentKind::RiskyChange => Digest([1; 16]),
            _ => self.fingerprint,
        };
        let mut parts = vec![self.cluster.id.as_bytes(), &variant.0];
        // A wave of flagged machine deletes is one incident, not one for each machine.
        let wave = matches!(self.change, Change::DeleteMachines | Change::DeleteUnknown);
        let is_one_for_all =
            self.change.is_about_client() || (wave && kind == IncidentKind::RiskyChange);
        if !is_one_for_all {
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
