//! What the rules tell people. Nothing here may hold a value that is not known to be safe.

use std::fmt;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use super::{Controller, Equivalence, Key, Time};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum IncidentKind {
    NoopLoop,
    FailingLoop,
    VersionLoop,
    Fight,
    Storm,
    HeldChange,
    RiskyChange,
    StalledRepair,
}

impl IncidentKind {
    pub const ALL: [Self; 8] = [
        Self::NoopLoop,
        Self::FailingLoop,
        Self::VersionLoop,
        Self::Fight,
        Self::Storm,
        Self::HeldChange,
        Self::RiskyChange,
        Self::StalledRepair,
    ];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::NoopLoop => "noop_loop",
            Self::FailingLoop => "failing_loop",
            Self::VersionLoop => "version_loop",
            Self::Fight => "fight",
            Self::Storm => "storm",
            Self::HeldChange => "held_change",
            Self::RiskyChange => "risky_change",
            Self::StalledRepair => "stalled_repair",
        }
    }
}

/// Follows from what the incident is about, so every replica and every restart agrees on it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct IncidentId(pub SmolStr);

impl IncidentId {
    pub fn new(key: &Key, kind: IncidentKind, subject: &[&[u8]]) -> Self {
        let parts = [&[kind.as_str().as_bytes()], subject].concat();
        IncidentId(key.digest_parts(&parts).short())
    }
}

impl fmt::Display for IncidentId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A rule's latest description of an incident. The reporter adds the counts and the life cycle.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub id: IncidentId,
    pub kind: IncidentKind,
    pub resource: String,
    /// The resource's own name, which need not be the end of its id. Empty if it is not known.
    #[serde(default)]
    pub name: String,
    pub client: SmolStr,
    #[serde(default)]
    pub controller: Controller,
    pub provider: SmolStr,
    pub service: SmolStr,
    pub operation: SmolStr,
    /// When the behaviour began, which may be before it was recognised.
    pub since: Time,
    /// One sentence: what noopgate does about it or, in `observe` mode, would do.
    pub action: String,
    pub cause: Cause,
    pub evidence: Vec<Evidence>,
    pub fixes: Vec<Fix>,
    pub owner: Option<Owner>,
    /// The incident resolves by itself after this long without a call. `None`: only its rule ends it.
    pub resolves_after: Option<Duration>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cause {
    /// Set only where the evidence singles it out: the first suspect's field, or the map, list or
    /// document that holds the first few.
    pub field: Option<String>,
    pub summary: String,
    /// Likeliest first.
    pub suspects: Vec<Suspect>,
    pub error_code: Option<SmolStr>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Suspect {
    /// As a read names it.
    pub field: String,
    /// As the request names it, if that differs.
    pub sent_as: Option<String>,
    /// Each side is JSON, a keyed digest, [`Suspect::NOT_RECORDED`], or `None` where the field is
    /// absent. Within JSON, a string may stand for a digest too.
    pub sent: Option<String>,
    pub read: Option<String>,
    pub relation: Relation,
    pub equivalence: Option<Equivalence>,
    pub origin: Origin,
}

impl Suspect {
    /// Stands for a value that noopgate did not see or did not keep.
    pub const NOT_RECORDED: &str = "not recorded";
}

/// How a sent value stands to the one that was read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Relation {
    /// Spelled differently, with the same meaning.
    Equivalent,
    Differs,
    OnlySent,
    OnlyRead,
    /// Sent and read alike.
    Same,
    /// It changes from one pass to the next.
    Moves,
    /// No read that was recorded can show it.
    Unverifiable,
}

/// Where a suspect's sent value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Update,
    Create,
    /// The field is a manifest's path. The spec has the sent value, and the status the read one.
    Manifest,
}

/// One condition behind a verdict.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    pub condition: SmolStr,
    pub holds: bool,
    pub detail: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Fix {
    pub advice: String,
    /// Lines to copy into a manifest, a policy or a shell.
    pub snippet: Option<String>,
    /// A JSON merge patch of the owner, which was checked against that object.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub patch: Option<serde_json::Value>,
}

impl Fix {
    pub fn new(advice: impl Into<String>, snippet: Option<String>) -> Self {
        Self { advice: advice.into(), snippet, patch: None }
    }
}

/// The Kubernetes object behind a cloud resource.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Owner {
    pub kind: String,
    pub name: String,
    pub namespace: Option<String>,
    /// The object that composed this one.
    pub composite: Option<Box<Owner>>,
}
