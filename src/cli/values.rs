//! The library's types as the values of flags.

use clap::ValueEnum;
use clap::builder::PossibleValue;

use crate::model::IncidentKind;

impl ValueEnum for IncidentKind {
    fn value_variants<'a>() -> &'a [Self] {
        &Self::ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(self.as_str().into())
    }
}
