//! Splits a log into its records, in bounded memory, whatever wraps them.

use std::io::{self, BufRead, BufReader, Read};

use parking_lot::Mutex;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::record::Record;
use crate::codec::value_length;
use crate::model::as_utf8;

const CHUNK: usize = 1 << 20;
const LARGEST_RECORD: usize = 16 << 20;

/// The members under which exports and APIs list their records.
const LISTS: [&str; 5] = ["Records", "Events", "entries", "records", "value"];
const BESIDE_LISTS: [&str; 4] = ["NextToken", "ResponseMetadata", "nextLink", "nextPageToken"];

/// It is given `None` for a value that is no record.
type Visit<'v> = &'v mut dyn FnMut(Option<&Record<'_>>);

/// Faults are ordered by where they lie in the text.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Fault {
    offset: usize,
    message: String,
}

type Result<T> = std::result::Result<T, Fault>;

/// Visits every record that can be read. Returns each thread's state, and the log's first fault.
pub(super) fn read<S: Default + Send>(
    log: impl Read + Send,
    threads: usize,
    visit: impl Fn(&mut S, Option<&Record<'_>>) + Sync,
) -> (Vec<S>, Option<String>) {
    let mut log = BufReader::with_capacity(64 << 10, log);
    // A browser that downloads a `.json.gz` may inflate it and keep the name.
    let inflated: Box<dyn Read + Send> = match log.fill_buf() {
        Ok([0x1f, 0x8b, ..]) => Box::new(flate2::bufread::MultiGzDecoder::new(log)),
        Ok(_) => Box::new(log),
        Err(error) => return (Vec::new(), Some(error.to_string())),
    };
    let shared = Mutex::new(Reader::new(as_utf8(inflated), Vec::new(), 0));
    let read_chunks = || {
        let (mut state, mut first_fault) = (S::default(), None);
        for chunk in std::iter::from_fn(|| shared.lock().take_chunk()) {
            let fault = chunk.read_all(&mut |record| visit(&mut state, record));
            first_fault = first_fault.or(fault);
        }
        (state, first_fault)
    };
    let mut results: Vec<_> = std::thread::scope(|scope| {
        let threads = if threads > 1 { threads } else { 0 };
        let workers: Vec<_> = (0..threads).map(|_| scope.spawn(read_chunks)).collect();
        let results = workers.into_iter().map(|worker| worker.join());
        results.map(|it| it.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
    });
    let mut state = S::default();
    let fault = shared.into_inner().read_all(&mut |record| visit(&mut state, record));
    results.push((state, fault));
    let (states, faults): (Vec<_>, Vec<_>) = results.into_iter().unzip();
    (states, faults.into_iter().flatten().min().map(|fault| fault.message))
}

struct Reader<R> {
    source: R,
    /// Why the source could not be read to its end.
    source_error: Option<io::Error>,
    buffer: Vec<u8>,
    at: usize,
    /// Where the buffer starts in the text.
    offset: usize,
}

impl<R: Read> Reader<R> {
    fn new(source: R, buffer: Vec<u8>, offset: usize) -> Self {
        Self { source, source_error: None, buffer, at: 0, offset }
    }

    /// Takes off the next whole records, for another thread to read.
    fn take_chunk(&mut self) -> Option<Reader<io::Empty>> {
        if self.buffer.len() < CHUNK {
            self.refill().ok()?;
        }
        self.take_lines().or_else(|| self.take_items())
    }

    /// In JSON, a line that ends in `}` is followed by one that starts with `{` only between two
    /// documents.
    fn take_lines(&mut self) -> Option<Reader<io::Empty>> {
        let mut breaks = memchr::memmem::rfind_iter(&self.buffer, b"\n{");
        let end = breaks.find(|&at| self.buffer[..at].trim_ascii_end().ends_with(b"}"))? + 1;
        Some(self.split_at(end, 0, b""))
    }

    /// Splits the list that starts the buffer, so that each side is a list of the same form.
    fn take_items(&mut self) -> Option<Reader<io::Empty>> {
        let start = memchr::memchr(b'[', &self.buffer[..self.buffer.len().min(256)])? + 1;
        let mut opening = self.buffer[..start].to_vec();
        opening.retain(|byte| !byte.is_ascii_whitespace());
        let is_wrapped = LISTS.iter().any(|name| opening == format!("{{\"{name}\":[").as_bytes());
        let closing: &[u8] = if is_wrapped { b"]}" } else { (opening == b"[").then_some(b"]")? };
        let after_item = |&at: &usize| {
            let item = self.buffer[at..].trim_ascii_start();
            let rest = item[value_length(item).ok()?..].trim_ascii_start().strip_prefix(b",")?;
            Some(self.buffer.len() - rest.len())
        };
        let end = std::iter::successors(after_item(&start), after_item).last()?;
        Some(self.split_at(end, start, closing))
    }

    /// Takes off all before `end`, and closes it. The first `kept` bytes stay here as well.
    fn split_at(&mut self, end: usize, kept: usize, closing: &[u8]) -> Reader<io::Empty> {
        let rest = [&self.buffer[..kept], &self.buffer[end..]].concat();
        let mut chunk = std::mem::replace(&mut self.buffer, rest);
        chunk.splice(end.., closing.iter().copied());
        let chunk = Reader::new(io::empty(), chunk, self.offset);
        self.offset += end - kept;
        chunk
    }

    /// Visits every record that can be read, and gives the first fault.
    fn read_all(mut self, visit: Visit<'_>) -> Option<Fault> {
        let mut first_fault = None;
        loop {
            let step = match self.peek() {
                Ok(Some(b'[')) => self.entries(b']', |this| this.wrapper_or_record(visit)),
                Ok(Some(_)) => self.wrapper_or_record(visit),
                Ok(None) => return first_fault.or(self.source_fault()),
                Err(fault) => return first_fault.or(Some(fault)),
            };
            if let Err(fault) = step {
                first_fault = first_fault.or(Some(fault));
                if !self.skip_to_next_line_of_json() {
                    return first_fault;
                }
            }
        }
    }

    fn fault(&self, describe: impl FnOnce(usize) -> String) -> Fault {
        let offset = self.offset + self.at;
        Fault { offset, message: describe(offset) }
    }

    fn source_fault(&self) -> Option<Fault> {
        self.source_error.as_ref().map(|error| self.fault(|_| error.to_string()))
    }

    fn cut_short(&self) -> Fault {
        let cut = || self.fault(|at| format!("it is cut short after byte {at}"));
        self.source_fault().unwrap_or_else(cut)
    }

    /// Keeps what is unread and adds more. Returns false if there is no more.
    fn refill(&mut self) -> Result<bool> {
        self.buffer.drain(..self.at);
        self.offset += std::mem::take(&mut self.at);
        let unread = self.buffer.len();
        if unread > LARGEST_RECORD {
            let limit = LARGEST_RECORD >> 20;
            return Err(self.fault(|at| format!("the record at byte {at} is over {limit} MiB")));
        }
        if self.source_error.is_none() {
            let mut next = self.source.by_ref().take(unread.max(CHUNK) as u64);
            self.source_error = next.read_to_end(&mut self.buffer).err();
        }
        Ok(self.buffer.len() > unread)
    }

    fn refill_within_value(&mut self) -> Result<()> {
        if self.refill()? { Ok(()) } else { Err(self.cut_short()) }
    }

    fn peek(&mut self) -> Result<Option<u8>> {
        loop {
            self.at = self.buffer.len() - self.buffer[self.at..].trim_ascii_start().len();
            // This much is enough to see an object's first key.
            if self.buffer.len() - self.at > 256 || !self.refill()? {
                return Ok(self.buffer.get(self.at).copied());
            }
        }
    }

    fn is_wrapper(&self) -> bool {
        let inside = self.buffer[self.at..].strip_prefix(b"{").unwrap_or_default();
        let key = inside.trim_ascii_start().strip_prefix(b"\"").unwrap_or_default();
        let starts = |name: &&str| {
            key.strip_prefix(name.as_bytes()).is_some_and(|rest| rest.starts_with(b"\""))
        };
        LISTS.iter().chain(&BESIDE_LISTS).any(starts)
    }

    /// Reads the entries of the list or object that starts here.
    fn entries(&mut self, close: u8, mut entry: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.at += 1;
        loop {
            match self.peek()?.ok_or_else(|| self.cut_short())? {
                b',' => self.at += 1,
                mark if mark == close => break,
                _ => entry(self)?,
            }
        }
        self.at += 1;
        Ok(())
    }

    fn wrapper_or_record(&mut self, visit: Visit<'_>) -> Result<()> {
        if !self.is_wrapper() {
            return self.record(visit);
        }
        self.entries(b'}', |this| {
            let key: String = this.value()?;
            if this.peek()? == Some(b':') {
                this.at += 1;
            }
            match this.peek()? {
                Some(b'[') if LISTS.contains(&key.as_str()) => {
                    this.entries(b']', |this| this.record(visit))
                }
                _ => this.value::<IgnoredAny>().map(drop),
            }
        })
    }

    fn record(&mut self, visit: Visit<'_>) -> Result<()> {
        loop {
            let text = &self.buffer[self.at..];
            let mut records = serde_json::Deserializer::from_slice(text).into_iter::<Record<'_>>();
            match records.next() {
                Some(Ok(record)) if text.starts_with(b"{") => {
                    self.at += records.byte_offset();
                    visit(Some(&record));
                    return Ok(());
                }
                Some(Err(error)) if error.is_eof() => self.refill_within_value()?,
                _ => return self.value::<IgnoredAny>().map(|_| visit(None)),
            }
        }
    }

    fn value<T: DeserializeOwned>(&mut self) -> Result<T> {
        loop {
            let mut values =
                serde_json::Deserializer::from_slice(&self.buffer[self.at..]).into_iter();
            match values.next() {
                Some(Ok(value)) => {
                    self.at += values.byte_offset();
                    return Ok(value);
                }
                Some(Err(error)) if !error.is_eof() => {
                    return Err(self.fault(|at| format!("what starts at byte {at} is not JSON")));
                }
                _ => self.refill_within_value()?,
            }
        }
    }

    /// In a log of one record a line, a damaged line costs only itself.
    fn skip_to_next_line_of_json(&mut self) -> bool {
        loop {
            if let Some(found) = memchr::memmem::find(&self.buffer[self.at..], b"\n{") {
                self.at += found + 1;
                return true;
            }
            self.at = self.buffer.len().saturating_sub(1).max(self.at);
            if self.refill() != Ok(true) {
                return false;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// How many records there are, how many of them the last reader got, and the first fault.
    fn count(log: &str, threads: usize) -> (usize, usize, Option<String>) {
        let (counts, fault) = read(log.as_bytes(), threads, |count: &mut usize, record| {
            *count += usize::from(record.is_some());
        });
        (counts.iter().sum(), counts[counts.len() - 1], fault)
    }

    #[test]
    fn threads_share_a_large_log_of_any_form_and_find_the_same() {
        let record =
            json!({"eventName": "a", "requestParameters": {"b": [{"c": "},{]\"".repeat(99)}]}});
        let records = vec![record; 5000];
        let lines: String = records.iter().map(|record| format!("{record}\n")).collect();
        let wrapped = json!({"Records": records, "nextLink": "n"});
        for log in
            [lines, format!("{:#}", json!(records)), wrapped.to_string(), format!("{wrapped:#}")]
        {
            let (all, last, fault) = count(&log, 3);
            assert_eq!((all, fault), (records.len(), None));
            assert!(last < all / 2, "{last} were left to one thread");

            let cut_short = &log[..log.len() - 3000];
            let ((alone, _, expected), (all, _, fault)) =
                (count(cut_short, 1), count(cut_short, 3));
            assert!(expected.is_some());
            assert_eq!((all, fault), (alone, expected));
        }
    }
}
