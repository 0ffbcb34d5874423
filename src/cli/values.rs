//! The library's types as the values of flags.

use clap::ValueEnum;
use clap::builder::PossibleValue;

use crate::guards::rules::Guard;
use crate::model::IncidentKind;
use crate::policy::Mode;

impl ValueEnum for IncidentKind {
    fn value_variants<'a>() -> &'a [Self] {
        &Self::ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(self.as_str().into())
    }
}

impl ValueEnum for Mode {
    fn value_variants<'a>() -> &'a [Self] {
        &[Self::Enforce, Self::Observe, Self::Bypass]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(self.as_str()).help(match self {
            Self::Enforce => "Suppress, throttle and hold",
            Self::Observe => "Forward everything at once, and report what would have been done",
            Self::Bypass => "Tunnel everything unread",
        }))
    }
}

impl ValueEnum for Guard {
    fn value_variants<'a>() -> &'a [Self] {
        &Self::ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(self.as_str().into())
    }
}
