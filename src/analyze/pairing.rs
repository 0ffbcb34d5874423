//! Joins the record of a call's start, which has its request, to that of its end, which has its
//! result. The two may come in any order, and from different files.

use jiff::Timestamp;

use super::tally::LoggedCall;

/// A call's records are joined if fewer than half as many others come between them.
const MOST_WAITING: usize = 200_000;

/// Which part of a call a record tells of. The number is shared by the records of one call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    Whole,
    Start(u64),
    End(u64),
}

struct Waiting {
    call_id: u64,
    time: Timestamp,
    is_end: bool,
    /// It is in the older half of the waiting records.
    is_old: bool,
    call: LoggedCall,
}

#[derive(Default)]
pub(super) struct Pairing {
    waiting: Vec<Waiting>,
}

impl Pairing {
    pub fn add(&mut self, call: LoggedCall, time: Timestamp, call_id: u64) {
        let is_end = call.phase == Phase::End(call_id);
        let is_old = self.waiting.len() < MOST_WAITING / 2;
        self.waiting.push(Waiting { call_id, time, is_end, is_old, call });
    }

    pub fn is_full(&self) -> bool {
        self.waiting.len() >= MOST_WAITING
    }

    /// Takes out the calls that have waited longest or, at the end of the input, all of them.
    pub fn take_calls(&mut self, is_input_over: bool) -> Vec<(LoggedCall, Timestamp)> {
        let mut records = std::mem::take(&mut self.waiting);
        records.sort_unstable_by_key(|record| (record.call_id, record.time, record.is_end));
        let mut records = records.into_iter().peekable();
        let mut calls = Vec::new();
        while let Some(mut first) = records.next() {
            // Terraform gives all its Azure calls one id, so an end belongs to the latest start.
            let (call_id, is_start) = (first.call_id, !first.is_end);
            let is_its_end = |next: &Waiting| is_start && next.is_end && next.call_id == call_id;
            let ends: Vec<_> = std::iter::from_fn(|| records.next_if(is_its_end)).collect();
            if is_input_over || first.is_old || ends.iter().any(|end| end.is_old) {
                let error = ends.into_iter().find_map(|end| end.call.error);
                first.call.error = first.call.error.or(error);
                calls.push((first.call, first.time));
            } else {
                let kept = std::iter::once(first).chain(ends);
                self.waiting.extend(kept.map(|record| Waiting { is_old: true, ..record }));
            }
        }
        calls
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::analyze::decoder::Decoder;
    use crate::catalog::Catalog;

    #[test]
    fn no_call_is_split_when_the_waiting_records_are_taken() {
        let decoder = Decoder::new(Catalog::new(&[]).unwrap());
        let write =
            Arc::new(decoder.as_logged("gcp", "", "", Vec::new(), &serde_json::Value::Null));
        let (mut pairing, mut calls) = (Pairing::default(), Vec::new());
        let all = MOST_WAITING as u64;
        // Each end comes 1,000 records after its start.
        let phases = (0..all + 500).flat_map(|id| {
            let start = (id < all).then_some((id, Phase::Start(id)));
            start.into_iter().chain(id.checked_sub(500).map(|id| (id, Phase::End(id))))
        });
        for (id, phase) in phases {
            let error = (phase == Phase::End(id)).then(|| "Conflict".into());
            let call = LoggedCall { write: write.clone(), principal: "".into(), error, phase };
            pairing.add(call, Timestamp::UNIX_EPOCH, id);
            if pairing.is_full() {
                calls.extend(pairing.take_calls(false));
            }
        }
        assert!(!calls.is_empty());
        calls.extend(pairing.take_calls(true));
        assert_eq!(calls.len(), MOST_WAITING);
        assert!(calls.iter().all(|(call, _)| call.error.is_some()));
    }
}
