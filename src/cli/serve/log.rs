//! The log: one JSON object a line on stderr. A thread of its own writes it, so that a reader that
//! stalls costs log lines and never a call.

use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use prometheus_client::metrics::counter::Counter;
use tracing_subscriber::EnvFilter;

use crate::report::Metrics;

/// Lines are dropped while this much is waiting to be written.
const QUEUE_BYTES: usize = 4 << 20;
const FLUSH_TIMEOUT: Duration = Duration::from_secs(2);

/// Dropping it waits briefly for the last lines to be written.
pub struct Log(Arc<Queue>);

#[derive(Default)]
struct Queue {
    pending: Mutex<Pending>,
    changed: Condvar,
    dropped: Counter,
}

#[derive(Default)]
struct Pending {
    lines: Vec<u8>,
    is_writing: bool,
}

impl Log {
    /// `NOOPGATE_LOG` replaces `level`, and takes `RUST_LOG`'s syntax.
    pub fn start(level: &str) -> anyhow::Result<Self> {
        let wanted = std::env::var("NOOPGATE_LOG").ok().filter(|wanted| !wanted.is_empty());
        let mut filter = EnvFilter::try_new(wanted.as_deref().unwrap_or(level))
            .map_err(|error| anyhow::anyhow!("NOOPGATE_LOG: {error}"))?;
        // Below this level these crates print frames, and so credentials.
        for directive in ["h2=warn", "hyper=warn"] {
            filter = filter.add_directive(directive.parse()?);
        }
        let queue = Arc::<Queue>::default();
        tracing_subscriber::fmt()
            .json()
            .flatten_event(true)
            .with_env_filter(filter)
            .with_writer(Arc::clone(&queue))
            .try_init()
            .map_err(anyhow::Error::from_boxed)?;
        // The default hook writes to stderr from the thread that panicked.
        std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
        let writer = Arc::clone(&queue);
        std::thread::Builder::new().name("log".into()).spawn(move || writer.write_to_stderr())?;
        Ok(Self(queue))
    }

    pub fn register(&self, metrics: &Metrics) {
        let help = "Log lines that were dropped because nothing was reading them";
        metrics.register("dropped_log_lines", help, self.0.dropped.clone());
    }

    pub fn flush(&self) {
        let is_busy = |pending: &mut Pending| pending.is_writing || !pending.lines.is_empty();
        self.0.changed.wait_while_for(&mut self.0.pending.lock(), is_busy, FLUSH_TIMEOUT);
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        self.flush();
    }
}

impl Queue {
    fn write_to_stderr(&self) {
        let mut reported = 0;
        loop {
            let lines = self.next_lines();
            // A closed or full stderr leaves nowhere to report that it is.
            io::stderr().write_all(&lines).ok();
            let dropped = self.dropped.get();
            if dropped > std::mem::replace(&mut reported, dropped) {
                tracing::warn!(dropped, "log lines were dropped because nothing was reading them");
            }
        }
    }

    fn next_lines(&self) -> Vec<u8> {
        let mut pending = self.pending.lock();
        pending.is_writing = false;
        self.changed.notify_all();
        self.changed.wait_while(&mut pending, |pending| pending.lines.is_empty());
        pending.is_writing = true;
        std::mem::take(&mut pending.lines)
    }
}

/// The subscriber writes each line in one call.
impl Write for &Queue {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let mut pending = self.pending.lock();
        if pending.lines.len() < QUEUE_BYTES {
            pending.lines.extend_from_slice(line);
            self.changed.notify_all();
        } else {
            self.dropped.inc();
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
