//! Every budget by its key, and the waiting for them.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI64, AtomicU64, AtomicUsize};
use std::time::Duration;

use dashmap::DashMap;
use foldhash::fast::FixedState;
use parking_lot::Mutex;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use tokio::sync::oneshot;

use super::spec::{BudgetSpec, Origin};
use super::usage::Label;
use crate::budgets::rules::{self, BudgetKind, FairShare, Flow, Ticket, Turn, hash};
use crate::context::{Context, Services};
use crate::model::{Clock, Kind, Time};
use crate::policy::Mode;

const MOST_KEYS: i64 = 200_000;

/// A queue looks at its budget at least this often, since its rate may have changed.
const RECHECK_EVERY: Duration = Duration::from_secs(1);

pub(super) type Budget = rules::Budget<oneshot::Sender<()>>;

pub(super) struct Entry {
    pub budget: Budget,
    /// Only a known quota has one.
    pub label: Option<Box<Label>>,
}

pub(super) struct Table {
    clock: Clock,
    entries: DashMap<u64, Box<Entry>, FixedState>,
    keys: Gauge<i64, AtomicI64>,
    subjects: AtomicUsize,
    /// A new budget starts with an equal share.
    pub replicas: AtomicUsize,
    /// The places of waiting calls, over all budgets.
    capacity: Mutex<FairShare<Flow, 8>>,
    tickets: AtomicU64,
    queued: Gauge,
    waits: Histogram,
}

impl Table {
    pub fn new(services: &Services) -> Arc<Self> {
        let table = Self {
            clock: services.clock.clone(),
            entries: DashMap::default(),
            keys: Gauge::default(),
            subjects: AtomicUsize::new(0),
            replicas: AtomicUsize::new(1),
            capacity: Mutex::default(),
            tickets: AtomicU64::new(0),
            queued: Gauge::default(),
            waits: Histogram::new(exponential_buckets(0.01, 4.0, 7)),
        };
        let metrics = services.reporter.metrics();
        metrics.register("budget_keys", "Budgets in memory", table.keys.clone());
        metrics.register("queued_calls", "Calls that wait for a budget", table.queued.clone());
        metrics.register("queue_wait_seconds", "Waits for a budget", table.waits.clone());
        Arc::new(table)
    }

    /// Spares every call a look-up while the cloud throttles nothing.
    pub fn has_subjects(&self) -> bool {
        self.subjects.load(Relaxed) > 0
    }

    pub fn has(&self, spec: &BudgetSpec<'_>) -> bool {
        self.entries.contains_key(&spec.key)
    }

    /// Visits the budget, which is made if need be, and returns its key.
    pub fn with<T>(
        &self,
        cx: &Context<'_>,
        spec: &BudgetSpec<'_>,
        visit: impl FnOnce(&mut Budget) -> T,
    ) -> (u64, T) {
        let mut entry = self.entries.get_mut(&spec.key).unwrap_or_else(|| {
            let key = if self.keys.get() < MOST_KEYS { spec.key } else { spec.overflow_key(cx) };
            self.entries.entry(key).or_insert_with(|| self.new_entry(cx, spec))
        });
        entry.budget.kind = spec.kind;
        (*entry.key(), visit(&mut entry.budget))
    }

    fn new_entry(&self, cx: &Context<'_>, spec: &BudgetSpec<'_>) -> Box<Entry> {
        self.keys.inc();
        self.subjects.fetch_add(usize::from(spec.kind == BudgetKind::Subject), Relaxed);
        let label = match spec.origin {
            Origin::Quota(Some(rule)) => Some(Box::new(Label::new(rule, cx.call))),
            _ => None,
        };
        Box::new(Entry { budget: Budget::new(spec.kind, self.replicas.load(Relaxed)), label })
    }

    /// Takes a token, waiting until `max_wait` after the call `arrived`, and keeps `now` current.
    /// The error is when the budget expected its next token.
    pub async fn acquire(
        self: &Arc<Self>,
        cx: &Context<'_>,
        spec: &BudgetSpec<'_>,
        arrived: Time,
        now: &mut Time,
    ) -> Result<(), Time> {
        let (_, taken) = self.with(cx, spec, |budget| match (cx.call.kind, cx.mode) {
            (Kind::Poll, _) => {
                budget.charge(*now);
                Ok(())
            }
            (_, Mode::Enforce) => budget.admit(*now),
            _ => budget.simulate(spec.max_wait, *now).then_some(()).ok_or(*now),
        });
        let Err(next_token) = taken else { return Ok(()) };
        let max_wait = (arrived + spec.max_wait).since(*now);
        if cx.mode != Mode::Enforce || max_wait.is_zero() {
            return Err(next_token);
        }
        // Boxed, so that the calls which never wait do not carry a timer around.
        let granted = Box::pin(self.wait(cx, spec, max_wait)).await;
        let began = std::mem::replace(now, self.clock.now());
        self.waits.observe(now.since(began).as_secs_f64());
        granted.then_some(()).ok_or(next_token)
    }

    async fn wait(
        self: &Arc<Self>,
        cx: &Context<'_>,
        spec: &BudgetSpec<'_>,
        max_wait: Duration,
    ) -> bool {
        let flow = Flow { client: hash(&cx.call.client.name), writes: cx.call.kind.is_write() };
        let (sender, granted) = oneshot::channel();
        // The number is drawn under the budget's lock, so that numbers rise along its queue.
        let (key, queued) = self.with(cx, spec, |budget| {
            let mut capacity = self.capacity.lock();
            capacity.has_room(&flow, cx.policy.queue.max_calls).then(|| capacity.take(flow, 1))?;
            let ticket = Ticket { flow, number: self.tickets.fetch_add(1, Relaxed) };
            Some((ticket, budget.enqueue(ticket, sender)))
        });
        let Some((ticket, starts_queue)) = queued else { return false };
        self.queued.inc();
        let _slot = QueueSlot { table: self, key, ticket };
        if starts_queue {
            tokio::spawn(Arc::clone(self).serve(key));
        }
        matches!(tokio::time::timeout(max_wait, granted).await, Ok(Ok(())))
    }

    /// Hands out one budget's tokens until its queue closes.
    async fn serve(self: Arc<Self>, key: u64) {
        loop {
            let now = self.clock.now();
            match self.entries.get_mut(&key).map(|mut it| it.budget.next_turn(now, RECHECK_EVERY)) {
                // The call may have given up this very moment.
                Some(Turn::Go(waiter)) => waiter.send(()).unwrap_or_default(),
                Some(Turn::NotBefore(then)) => {
                    tokio::time::sleep(then.since(now).min(RECHECK_EVERY)).await;
                }
                Some(Turn::Closed) | None => return,
            }
        }
    }

    /// Keeps the entries for which `keep` is true.
    pub fn retain(&self, mut keep: impl FnMut(u64, &mut Entry) -> bool) {
        self.entries.retain(|key, entry| {
            let kept = keep(*key, entry);
            if !kept {
                self.keys.dec();
                self.subjects
                    .fetch_sub(usize::from(entry.budget.kind == BudgetKind::Subject), Relaxed);
            }
            kept
        });
        if self.entries.capacity() / 8 > self.entries.len() {
            self.entries.shrink_to_fit();
        }
    }
}

/// A waiting call's place, given up however the wait ends.
struct QueueSlot<'a> {
    table: &'a Table,
    key: u64,
    ticket: Ticket,
}

impl Drop for QueueSlot<'_> {
    fn drop(&mut self) {
        if let Some(mut entry) = self.table.entries.get_mut(&self.key) {
            entry.budget.withdraw(self.ticket);
        }
        self.table.capacity.lock().release(&self.ticket.flow, 1);
        self.table.queued.dec();
    }
}
