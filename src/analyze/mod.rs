//! Finds repeated writes in CloudTrail, Google audit logs and Azure activity logs.

mod azure;
mod cloudtrail;
mod google;
mod judge;
mod ranking;
mod record;
mod records;
mod tally;

use std::io::{BufRead, BufReader, Read};
use std::path::PathBuf;

use parking_lot::Mutex;
use serde::Serialize;

use self::judge::Judge;
pub use self::ranking::Repeat;
use self::record::{Record, source, text};
use self::records::Records;
use self::tally::Tally;
use crate::catalog::Catalog;

#[derive(Debug, Default, Serialize)]
pub struct Analysis {
    pub files: usize,
    pub records: u64,
    pub writes: u64,
    /// Records of writes that were in the input twice, and are counted once.
    pub duplicates: u64,
    /// The calls of all suspected loops, less the first of each.
    pub repeated_writes: u64,
    pub suppressible_writes: u64,
    /// There were too many distinct writes to remember, so a rare repeat may be undercounted.
    pub approximate: bool,
    pub damaged: Vec<Damage>,
    pub suspected_loops: Vec<Repeat>,
}

#[derive(Debug, Serialize)]
pub struct Damage {
    pub file: PathBuf,
    pub problem: String,
}

/// Takes logs from any number of threads.
pub struct Analyzer {
    judge: Judge,
    tally: Mutex<Tally>,
    analysis: Mutex<Analysis>,
}

impl Analyzer {
    pub fn new(catalog: Catalog) -> Self {
        Self { judge: Judge::new(catalog), tally: Mutex::default(), analysis: Mutex::default() }
    }

    /// Counts all that can be read of one log, and notes what is wrong with it.
    pub fn add(&self, file: PathBuf, log: std::io::Result<impl Read>) {
        let (mut known, mut unknown) = (0, 0);
        let mut visit =
            |record: Option<&Record<'_>>| match record.is_some_and(|record| self.count(record)) {
                true => known += 1,
                false => unknown += 1,
            };
        let read = log.map_err(Into::into).and_then(|log| read(log, &mut visit));
        let problem = match read {
            Err(problem) if known > 0 => Some(format!("{problem:#}; {known} of its records count")),
            Err(problem) => Some(format!("{problem:#}")),
            Ok(()) if known == 0 && unknown > 0 => {
                Some("it holds no CloudTrail, Google audit or Azure activity records".into())
            }
            Ok(()) => None,
        };
        let mut analysis = self.analysis.lock();
        analysis.files += 1;
        analysis.records += known;
        analysis.damaged.extend(problem.map(|problem| Damage { file, problem }));
    }

    /// False if the record is of no known log.
    fn count(&self, record: &Record<'_>) -> bool {
        let event = if record.looked_up.is_some() {
            return serde_json::from_str::<Record<'_>>(&text(record.looked_up))
                .is_ok_and(|inner| self.count(&inner));
        } else if record.event_source.is_some() {
            cloudtrail::write(&self.judge, record)
        } else if let Some(payload) = &record.proto_payload {
            google::write(&self.judge, record, payload)
        } else if record.operation_name.is_some() {
            azure::write(&self.judge, record)
        } else {
            return false;
        };
        if let Some(event) = event {
            let time = text(record.event_time).parse().map_or(0, jiff::Timestamp::as_second);
            let identity = record
                .event_id
                .map(|id| tally::hash(&[id.get(), source(record.event_time)]) as u64);
            self.tally.lock().add(event, time, identity);
        }
        true
    }

    /// A write is a suspected loop from `fewest_calls` on.
    pub fn finish(self, fewest_calls: u64) -> Analysis {
        let Tally { groups, writes, duplicates, approximate, .. } = self.tally.into_inner();
        let suspected_loops = ranking::rank(groups.into_values().collect(), fewest_calls);
        let repeats = |wanted: fn(&&Repeat) -> bool| {
            suspected_loops.iter().filter(wanted).map(|one| one.calls - 1).sum::<u64>()
        };
        let (repeated_writes, suppressible_writes) =
            (repeats(|_| true), repeats(|one| one.suppressible));
        let mut analysis = self.analysis.into_inner();
        analysis.damaged.sort_by(|a, b| a.file.cmp(&b.file));
        let writes = writes.max(repeated_writes + suspected_loops.len() as u64);
        Analysis {
            writes,
            duplicates,
            repeated_writes,
            suppressible_writes,
            approximate,
            suspected_loops,
            ..analysis
        }
    }
}

fn read(log: impl Read, visit: &mut dyn FnMut(Option<&Record<'_>>)) -> anyhow::Result<()> {
    let mut log = BufReader::with_capacity(64 << 10, log);
    // A browser that downloads a `.json.gz` may inflate it and keep the name.
    let plain: &mut dyn Read = match log.fill_buf()?.starts_with(&[0x1f, 0x8b]) {
        true => &mut flate2::bufread::MultiGzDecoder::new(log),
        false => &mut log,
    };
    let text = encoding_rs_io::DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(plain);
    Records::new(text, visit).read_all()
}
