//! Splits a log into its records, in bounded memory, whatever wraps them.

use std::io::Read;

use anyhow::{Context, bail};
use serde::de::{DeserializeOwned, IgnoredAny};

use super::record::Record;

const CHUNK: usize = 1 << 20;
const LARGEST_RECORD: usize = 16 << 20;

/// The members under which exports and APIs list their records.
const LISTS: [&str; 5] = ["Records", "Events", "entries", "records", "value"];
const BESIDE_LISTS: [&str; 4] = ["NextToken", "ResponseMetadata", "nextLink", "nextPageToken"];

pub(super) struct Records<'v, R> {
    source: R,
    buffer: Vec<u8>,
    at: usize,
    /// Of the buffer's start, in the text.
    offset: usize,
    /// `None` stands for a value that is no record.
    visit: &'v mut dyn FnMut(Option<&Record<'_>>),
}

impl<'v, R: Read> Records<'v, R> {
    pub fn new(source: R, visit: &'v mut dyn FnMut(Option<&Record<'_>>)) -> Self {
        Self { source, buffer: Vec::new(), at: 0, offset: 0, visit }
    }

    /// Visits every record that can be read, and gives the first damage met.
    pub fn read_all(mut self) -> anyhow::Result<()> {
        let mut outcome = Ok(());
        loop {
            let step = match self.peek() {
                Ok(None) => return outcome,
                Ok(Some(b'[')) => self.list(),
                Ok(Some(b'{')) if self.is_wrapper() => self.wrapper(),
                Ok(Some(_)) => self.record(),
                Err(unreadable) => return outcome.and(Err(unreadable)),
            };
            if let Err(damage) = step {
                outcome = outcome.and(Err(damage));
                if self.skip_to_next_line_of_json().is_err() {
                    return outcome;
                }
            }
        }
    }

    /// Keeps what is unread and adds more. False at the end.
    fn refill(&mut self) -> anyhow::Result<bool> {
        self.buffer.drain(..self.at);
        self.offset += std::mem::take(&mut self.at);
        if self.buffer.len() > LARGEST_RECORD {
            bail!("the record at byte {} is over {} MiB", self.offset, LARGEST_RECORD >> 20);
        }
        let (held, wanted) = (self.buffer.len(), self.buffer.len().max(CHUNK));
        match self.source.by_ref().take(wanted as u64).read_to_end(&mut self.buffer) {
            // What came before the fault is used first, and the next read meets it again.
            Err(_) if self.buffer.len() > held => Ok(true),
            read => Ok(read? > 0),
        }
    }

    fn peek(&mut self) -> anyhow::Result<Option<u8>> {
        loop {
            self.at = self.buffer.len() - self.buffer[self.at..].trim_ascii_start().len();
            // Enough to see an object's first key.
            if self.buffer.len() - self.at > 256 || !self.refill()? {
                return Ok(self.buffer.get(self.at).copied());
            }
        }
    }

    fn is_wrapper(&self) -> bool {
        let key =
            self.buffer[self.at + 1..].trim_ascii_start().strip_prefix(b"\"").unwrap_or_default();
        let starts = |name: &&str| {
            key.strip_prefix(name.as_bytes()).is_some_and(|rest| rest.starts_with(b"\""))
        };
        LISTS.iter().chain(&BESIDE_LISTS).any(starts)
    }

    /// Reads the entries of the list or object that starts here.
    fn entries(
        &mut self,
        close: u8,
        entry: fn(&mut Self) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        self.at += 1;
        loop {
            match self.peek()?.with_context(|| self.cut_short())? {
                b',' => self.at += 1,
                mark if mark == close => break,
                _ => entry(self)?,
            }
        }
        self.at += 1;
        Ok(())
    }

    fn list(&mut self) -> anyhow::Result<()> {
        self.entries(b']', |this| if this.is_wrapper() { this.wrapper() } else { this.record() })
    }

    fn wrapper(&mut self) -> anyhow::Result<()> {
        self.entries(b'}', |this| {
            let key: String = this.value()?;
            if this.peek()? == Some(b':') {
                this.at += 1;
            }
            match this.peek()? {
                Some(b'[') if LISTS.contains(&key.as_str()) => this.entries(b']', Self::record),
                _ => this.value::<IgnoredAny>().map(drop),
            }
        })
    }

    fn record(&mut self) -> anyhow::Result<()> {
        loop {
            let text = &self.buffer[self.at..];
            let mut records = serde_json::Deserializer::from_slice(text).into_iter::<Record<'_>>();
            match records.next() {
                Some(Ok(record)) if text.starts_with(b"{") => {
                    self.at += records.byte_offset();
                    (self.visit)(Some(&record));
                    return Ok(());
                }
                Some(Err(error)) if error.is_eof() => {
                    anyhow::ensure!(self.refill()?, self.cut_short());
                }
                _ => return self.value::<IgnoredAny>().map(|_| (self.visit)(None)),
            }
        }
    }

    fn value<T: DeserializeOwned>(&mut self) -> anyhow::Result<T> {
        loop {
            let mut values =
                serde_json::Deserializer::from_slice(&self.buffer[self.at..]).into_iter();
            match values.next() {
                Some(Ok(value)) => {
                    self.at += values.byte_offset();
                    return Ok(value);
                }
                Some(Err(error)) if !error.is_eof() => {
                    bail!("what starts at byte {} is not JSON", self.offset + self.at)
                }
                _ => anyhow::ensure!(self.refill()?, self.cut_short()),
            }
        }
    }

    fn cut_short(&self) -> String {
        format!("it is cut short after byte {}", self.offset + self.at)
    }

    /// In a log of one record a line, a damaged line costs only itself.
    fn skip_to_next_line_of_json(&mut self) -> anyhow::Result<()> {
        loop {
            if let Some(found) = memchr::memmem::find(&self.buffer[self.at..], b"\n{") {
                self.at += found + 1;
                return Ok(());
            }
            self.at = self.buffer.len().saturating_sub(1).max(self.at);
            anyhow::ensure!(self.refill()?, "nothing follows");
        }
    }
}
