//! A guard's objection to a change.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::policy::GuardPolicy;
use crate::policy::guards::GuardAction;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Guard {
    Replacement,
    UndrainedDelete,
    MachineDeletes,
    Rollouts,
    Admission,
    ProtectedDelete,
    MassDeletes,
    Freeze,
}

impl Guard {
    pub const ALL: [Self; 8] = [
        Self::Replacement,
        Self::UndrainedDelete,
        Self::MachineDeletes,
        Self::Rollouts,
        Self::Admission,
        Self::ProtectedDelete,
        Self::MassDeletes,
        Self::Freeze,
    ];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Replacement => "replacement",
            Self::UndrainedDelete => "undrained_delete",
            Self::MachineDeletes => "machine_deletes",
            Self::Rollouts => "rollouts",
            Self::Admission => "admission",
            Self::ProtectedDelete => "protected_delete",
            Self::MassDeletes => "mass_deletes",
            Self::Freeze => "freeze",
        }
    }

    fn action(self, policy: &GuardPolicy) -> GuardAction {
        match self {
            Self::Replacement => policy.replacement.action,
            Self::UndrainedDelete => policy.undrained_delete.action,
            Self::MachineDeletes => policy.machine_deletes.action,
            Self::Rollouts => policy.rollouts.action,
            Self::Admission => policy.admission.action,
            Self::ProtectedDelete => policy.protected_delete.action,
            Self::MassDeletes => policy.mass_deletes.action,
            Self::Freeze => GuardAction::Hold,
        }
    }
}

impl fmt::Display for Guard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// `reason` and `advice` reach the controller. They contain no figure that moves, since a controller
/// copies the text into a status, and each change of that starts another reconcile.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Breach {
    pub guard: Guard,
    pub reason: String,
    #[serde(rename = "way_out")]
    pub advice: String,
    /// The figures, for the incident.
    pub detail: String,
    /// It rests on missing evidence.
    pub unsure: bool,
    /// Set once the breach is weighed: it refuses the change, and does not only flag it.
    pub holds: bool,
}

impl Breach {
    pub(super) fn new(guard: Guard, reason: impl Into<String>, advice: impl Into<String>) -> Self {
        let (reason, advice) = (reason.into(), advice.into());
        Self { guard, reason, advice, detail: String::new(), unsure: false, holds: false }
    }

    pub(super) fn with_detail(self, detail: String) -> Self {
        Self { detail, ..self }
    }

    pub(super) fn unsure(self) -> Self {
        Self { unsure: true, ..self }
    }

    pub fn awaits_capacity(&self) -> bool {
        self.holds && self.guard == Guard::Replacement
    }

    /// `None` if its guard is off.
    pub(super) fn weighed(self, policy: &GuardPolicy, protected: bool) -> Option<Self> {
        let holds = match self.guard.action(policy) {
            GuardAction::Off => return None,
            // `protect` is what raises the one, and says nothing of the other.
            GuardAction::Flag
                if matches!(self.guard, Guard::ProtectedDelete | Guard::MassDeletes) =>
            {
                false
            }
            GuardAction::Flag => protected,
            GuardAction::Hold => protected || !self.unsure,
        };
        Some(Self { holds, ..self })
    }
}
