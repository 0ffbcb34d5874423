//! What loops, guards and budgets each say about a call. The gate carries it out.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{IncidentId, Kind, TraceRef};

#[derive(Clone, Debug, PartialEq)]
pub struct Decision {
    pub action: Action,
    pub reason: Reason,
    /// How long the answer is held back, whether it is the cloud's or a made-up one.
    pub delay: Duration,
    pub incident: Option<IncidentId>,
    pub savings: Savings,
}

/// Estimates of the cloud calls that noopgate spares without answering them.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Savings {
    /// The calls that the loop would have sent while its previous answer was held back.
    pub by_slowing: f32,
    /// The writes among those.
    pub writes_by_slowing: f32,
    /// In `observe` mode: this call's share of all that `enforce` would have spared.
    pub would_spare: f32,
}

impl Decision {
    pub fn new(action: Action, reason: Reason) -> Self {
        Self { action, reason, delay: Duration::ZERO, incident: None, savings: Savings::default() }
    }

    pub fn forward(reason: Reason) -> Self {
        Self::new(Action::Forward, reason)
    }

    pub fn in_incident(self, incident: IncidentId) -> Self {
        Self { incident: Some(incident), ..self }
    }

    pub fn forward_instead(&mut self, reason: Reason) {
        (self.action, self.reason) = (Action::Forward, reason);
    }

    pub fn forwards(&self) -> bool {
        self.action == Action::Forward
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Forward,
    /// Answer with a made-up success.
    Suppress {
        /// The spans of the forwarded writes that prove it.
        proved_by: Vec<TraceRef>,
    },
    /// Answer with the cloud's last error.
    Replay {
        /// The cloud has just let this call's credential read the resource.
        credential_accepted: bool,
    },
    /// Answer with an error that the SDK retries.
    Throttle {
        retry_after: Duration,
        message: String,
    },
    /// Answer with an error that the SDK does not retry.
    Hold {
        message: String,
    },
}

impl Action {
    pub fn proved_by(&self) -> &[TraceRef] {
        if let Self::Suppress { proved_by } = self { proved_by } else { &[] }
    }

    pub fn verdict(&self) -> Verdict {
        match self {
            Self::Forward => Verdict::Forwarded,
            Self::Suppress { .. } => Verdict::Suppressed,
            Self::Replay { .. } => Verdict::Replayed,
            Self::Throttle { .. } => Verdict::Throttled,
            Self::Hold { .. } => Verdict::Held,
        }
    }
}

/// The name under which an [`Action`] is counted and shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Forwarded,
    Suppressed,
    Throttled,
    Replayed,
    Held,
}

impl Verdict {
    pub fn as_str(self) -> &'static str {
        match self {
            Verdict::Forwarded => "forwarded",
            Verdict::Suppressed => "suppressed",
            Verdict::Throttled => "throttled",
            Verdict::Replayed => "replayed",
            Verdict::Held => "held",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reason {
    /// The call changes no resource that noopgate follows.
    NotAWrite(Kind),
    Bypass,
    /// In `enforce` mode the call would not have been forwarded.
    Observe,
    /// The write has not been seen before.
    New,
    NotDeclarative,
    NotSatisfied,
    Unconfirmed,
    NoFreshRead,
    /// Another write may have changed the same fields.
    Owed,
    /// A proven write is forwarded to test its proof.
    Probe,
    /// The cloud rejected the write last time.
    Failing,
    NewRevision,
    /// Another member of the batch has to be forwarded.
    Batch,
    /// There is no real answer to shape a made-up one by.
    NoModelAnswer,
    /// The proof ended between the assessment and the answer.
    Lapsed,
    StoreUnavailable,
    Proven,
    /// The call polls an operation that noopgate made up.
    MadeUpOperation,
    FailingLoop,
    Repeated,
    Guard,
    Budget,
    /// The cloud did not answer, and may have carried out the call.
    NoAnswer,
    NotSent,
}

impl Reason {
    /// The name in spans, logs and the admin API.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::NotAWrite(kind) => kind.as_str(),
            Self::Bypass => "bypass",
            Self::Observe => "observe",
            Self::New => "new",
            Self::NotDeclarative => "not_declarative",
            Self::NotSatisfied => "not_satisfied",
            Self::Unconfirmed => "unconfirmed",
            Self::NoFreshRead => "no_fresh_read",
            Self::Owed => "owed",
            Self::Probe => "probe",
            Self::Failing => "failing",
            Self::NewRevision => "new_revision",
            Self::Batch => "batch",
            Self::NoModelAnswer | Self::NoAnswer => "no_answer",
            Self::Lapsed => "lapsed",
            Self::StoreUnavailable => "store_unavailable",
            Self::Proven => "proven",
            Self::MadeUpOperation => "made_up_operation",
            Self::FailingLoop => "failing_loop",
            Self::Repeated => "repeated",
            Self::Guard => "guard",
            Self::Budget => "budget",
            Self::NotSent => "not_sent",
        }
    }
}
