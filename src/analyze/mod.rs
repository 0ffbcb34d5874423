//! Finds repeated writes in CloudTrail, Google audit logs and Azure activity logs.

mod azure;
mod cloudtrail;
mod decoder;
mod google;
mod pairing;
mod ranking;
mod reader;
mod record;
mod tally;

use std::io::{self, Read};
use std::path::PathBuf;

use parking_lot::Mutex;
use serde::Serialize;

use self::decoder::Decoder;
pub use self::ranking::{Remedy, Repeat, SuspectedLoop};
use self::record::{Record, text};
use self::tally::Tally;
use crate::catalog::Catalog;

#[derive(Debug, Default, Serialize)]
pub struct Analysis {
    pub files: usize,
    pub records: u64,
    pub writes: u64,
    /// Records of writes that were in the input twice, and are counted once.
    pub duplicates: u64,
    /// Writes whose request the log leaves out or masks, so that they cannot be compared.
    pub unknown_writes: u64,
    /// The calls of all suspected loops, less the first of each.
    pub repeated_writes: u64,
    pub suppressible_writes: u64,
    /// There were too many distinct writes to remember, so a rare repeat may be undercounted.
    pub approximate: bool,
    #[serde(rename = "damaged")]
    pub problems: Vec<FileProblem>,
    pub suspected_loops: Vec<SuspectedLoop>,
    /// One operation that came to one resource again and again, with requests that are unknown.
    pub unknown_repeats: Vec<Repeat>,
}

#[derive(Debug, Serialize)]
pub struct FileProblem {
    pub file: PathBuf,
    pub problem: String,
}

/// Takes logs from any number of threads.
pub struct Analyzer {
    decoder: Decoder,
    tally: Mutex<Tally>,
    analysis: Mutex<Analysis>,
}

/// What one thread found in one file.
#[derive(Default)]
struct RecordCounts {
    known: u64,
    foreign: u64,
    /// The first time of a write that could not be read.
    bad_time: Option<String>,
}

impl Analyzer {
    pub fn new(catalog: Catalog) -> Self {
        Self { decoder: Decoder::new(catalog), tally: Mutex::default(), analysis: Mutex::default() }
    }

    /// Counts all that can be read of one log, and notes what is wrong with it.
    pub fn add(&self, file: PathBuf, log: io::Result<impl Read + Send>, threads: usize) {
        let count = |counts: &mut RecordCounts, record: Option<&Record<'_>>| match record {
            Some(record) => self.count(record, counts),
            None => counts.foreign += 1,
        };
        let (counts, fault) = match log {
            Ok(log) => reader::read(log, threads, count),
            Err(error) => (Vec::new(), Some(error.to_string())),
        };
        let known: u64 = counts.iter().map(|counts| counts.known).sum();
        let bad_time = counts.iter().find_map(|counts| counts.bad_time.as_ref());
        let problem = match (fault, bad_time) {
            (Some(fault), _) if known > 0 => Some(format!("{fault}; {known} of its records count")),
            (Some(fault), _) => Some(fault),
            (None, Some(time)) if time.is_empty() => {
                Some("writes without a time are left out".into())
            }
            (None, Some(time)) => Some(format!(
                "writes with a time such as \"{time}\" are left out; \
                 a time must look like 2027-01-31T09:00:00Z"
            )),
            (None, None) => (known == 0 && counts.iter().any(|counts| counts.foreign > 0))
                .then(|| "it holds no CloudTrail, Google audit or Azure activity records".into()),
        };
        let mut analysis = self.analysis.lock();
        analysis.files += 1;
        analysis.records += known;
        analysis.problems.extend(problem.map(|problem| FileProblem { file, problem }));
    }

    fn count(&self, record: &Record<'_>, counts: &mut RecordCounts) {
        let call = if record.looked_up.is_some() {
            return match serde_json::from_str(&text(record.looked_up)) {
                Ok(inner) => self.count(&inner, counts),
                Err(_) => counts.foreign += 1,
            };
        } else if record.event_source.is_some() {
            cloudtrail::call(&self.decoder, record)
        } else if let Some(payload) = &record.proto_payload {
            google::call(&self.decoder, record, payload)
        } else if record.operation_name.is_some() {
            azure::call(&self.decoder, record)
        } else {
            return counts.foreign += 1;
        };
        counts.known += 1;
        let Some(call) = call else { return };
        match record.time() {
            Ok(time) => self.tally.lock().add(call, time, record.id()),
            Err(time) => drop(counts.bad_time.get_or_insert(time)),
        }
    }

    /// A write is a suspected loop once it was sent `min_calls` times.
    pub fn finish(self, min_calls: u64) -> Analysis {
        let mut tally = self.tally.into_inner();
        tally.finish();
        let Tally { groups, writes, unknown_writes, duplicates, approximate, .. } = tally;
        let groups = groups.into_values().filter(|group| group.calls >= min_calls).collect();
        let (suspected_loops, unknown_repeats) = ranking::rank(groups);
        let repeats = |one: &SuspectedLoop| one.repeat.calls - 1;
        let suppressible = suspected_loops.iter().filter(|one| one.suppressible);
        let mut analysis = self.analysis.into_inner();
        analysis.problems.sort_by(|a, b| a.file.cmp(&b.file));
        Analysis {
            writes,
            duplicates,
            unknown_writes,
            repeated_writes: suspected_loops.iter().map(repeats).sum(),
            suppressible_writes: suppressible.map(repeats).sum(),
            approximate,
            suspected_loops,
            unknown_repeats,
            ..analysis
        }
    }
}

fn hash(parts: &[&str]) -> u128 {
    let fold = |seed: u128, part: &&str| {
        xxhash_rust::xxh3::xxh3_128_with_seed(part.as_bytes(), seed as u64) ^ seed.rotate_left(1)
    };
    parts.iter().fold(0, fold)
}
