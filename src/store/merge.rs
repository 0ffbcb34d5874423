//! Makes one record of two copies that were changed apart.

use super::record::{AnyRecord, NEVER, Record};
use crate::model::Time;

/// A durable record with several parts, of which no replica may lose another's.
pub trait Merge: Record + PartialEq {
    /// Takes in the store's copy. If that came of this one by updates alone, the result equals it.
    fn merge(&mut self, stored: &Self);
}

/// How the rows of one table are merged. Those of other tables are replaced by the later one.
#[derive(Clone, Copy)]
pub struct Merger {
    pub(super) table: &'static str,
    /// It takes our encoding and the store's. `None` if either does not decode.
    pub(super) merge: fn(&[u8], &[u8]) -> Option<Merged>,
}

pub(super) enum Merged {
    SameAsStored,
    SameAsOurs,
    New { value: Vec<u8>, expires_at: Time },
}

impl Merger {
    pub const fn of<R: Merge>() -> Self {
        Self { table: R::TABLE, merge: merge::<R> }
    }
}

fn merge<R: Merge>(ours: &[u8], stored: &[u8]) -> Option<Merged> {
    let decode = |bytes| ciborium::from_reader::<R, &[u8]>(bytes).ok();
    let (ours, stored) = (decode(ours)?, decode(stored)?);
    let mut merged = ours.clone();
    merged.merge(&stored);
    Some(if merged == stored {
        Merged::SameAsStored
    } else if merged == ours {
        Merged::SameAsOurs
    } else {
        Merged::New {
            value: merged.encode().ok()?,
            expires_at: merged.expires_at().unwrap_or(NEVER),
        }
    })
}
