//! Decides from Events and logs whether an object loops.

use std::time::Duration;

use serde_json::Value;

use super::logs::LoggedDiff;
use crate::kubernetes::json::{text, time, whole_number};
use crate::kubernetes::object::{Object, Reference, controller_of};
use crate::model::{Controller, IncidentKind, Time};

/// These field selectors cover every reason that [`Series::of_reason`] knows.
pub(in crate::kubernetes) const EVENT_SELECTORS: [&str; 4] = [
    "reason=UpdatedExternalResource",
    "reason=CreatedExternalResource",
    "reason=Updating",
    "type=Warning",
];

/// Some controllers apply one edit in several updates.
const MIN_WRITES: u64 = 5;
/// This many failures, identical diffs, or writes that no edit explains, make a loop.
const MIN_REPEATS: u64 = 3;
/// A new object gets a few passes in quick succession.
const MIN_READS: u64 = 8;
/// Edits that go on coming faster than this are themselves a loop.
const FASTEST_EDITS: Duration = Duration::from_mins(5);
/// After 25 Events for one object, client-go writes only one every five minutes. Some of the 25
/// may have had reasons that are not read here.
const SPAM_FILTER_BURST: u64 = 15;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verb {
    Create,
    Update,
    Delete,
    Observe,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Source {
    Events,
    /// A provider's debug log has a line for each Event and each pass.
    LoggedEvents,
    LoggedDiffs,
    Condition,
}

/// Attempts of one kind on one object.
#[derive(Clone, Debug)]
pub(in crate::kubernetes) struct Series {
    pub subject: Reference,
    pub(super) source: Source,
    pub(super) verb: Verb,
    pub(super) failed: bool,
    pub(super) count: u64,
    pub(super) first: Time,
    pub(super) last: Time,
    /// When the cluster was read, or when the file ends.
    pub(super) as_of: Time,
    /// This may hold secrets, so it is searched and never shown.
    pub(super) message: String,
    pub(super) diff: Option<LoggedDiff>,
    /// How long the controller meant to wait after a pass that found nothing to do.
    pub(super) poll_interval: Duration,
}

impl Verb {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Update => "update",
            Self::Delete => "delete",
            Self::Observe => "read",
        }
    }
}

impl Series {
    pub(super) fn new(subject: Reference, source: Source, verb: Verb, at: Time) -> Self {
        let (failed, message, diff, poll_interval) = Default::default();
        let (count, first, last, as_of) = (1, at, at, at);
        Self {
            subject,
            source,
            verb,
            failed,
            count,
            first,
            last,
            as_of,
            message,
            diff,
            poll_interval,
        }
    }

    pub(super) fn of_reason(subject: Reference, reason: &str, at: Time) -> Option<Self> {
        let (verb, failed) = match (controller_of(&subject.id.group), reason) {
            (_, "UpdatedExternalResource") => (Verb::Update, false),
            (_, "CreatedExternalResource") => (Verb::Create, false),
            (_, "CannotUpdateExternalResource") => (Verb::Update, true),
            (_, "CannotCreateExternalResource") => (Verb::Create, true),
            (_, "CannotDeleteExternalResource") => (Verb::Delete, true),
            (_, "CannotObserveExternalResource") => (Verb::Observe, true),
            (Controller::ConfigConnector, "Updating") => (Verb::Update, false),
            (Controller::ConfigConnector, "UpdateFailed") => (Verb::Update, true),
            (Controller::ConfigConnector, "DeleteFailed") => (Verb::Delete, true),
            _ => return None,
        };
        Some(Self { failed, ..Self::new(subject, Source::Events, verb, at) })
    }

    /// Reads an Event of `v1` or of `events.k8s.io/v1`.
    pub fn of_event(event: &Value) -> Option<Self> {
        let subject = Reference::parse(event.get("involvedObject").or(event.get("regarding"))?)?;
        let (first, last) = event_times(event);
        let counts = [&event["series"]["count"], &event["count"], &event["deprecatedCount"]];
        let message = text(event, "/message").or_else(|| text(event, "/note"));
        Some(Self {
            count: counts.iter().find_map(|count| whole_number(count)).unwrap_or(1),
            first,
            message: message.unwrap_or_default().into(),
            ..Self::of_reason(subject, event["reason"].as_str()?, last)?
        })
    }

    /// Finds a failing write in an object's conditions, for which there may be no Event.
    pub(super) fn of_condition(object: &Object) -> Option<Self> {
        let message = object.failure()?;
        let says = |verb: &Verb| {
            let start = message.trim_start_matches("async ").to_ascii_lowercase();
            ["failed", "call failed"]
                .iter()
                .any(|it| start.starts_with(&format!("{} {it}", verb.as_str())))
        };
        let verb = [Verb::Create, Verb::Update, Verb::Delete].into_iter().find(says);
        let verb = verb.or((object.controller() == Controller::Ack).then_some(Verb::Update))?;
        let changes = object.conditions().filter_map(|it| time(&it["lastTransitionTime"]));
        let since = changes.max().unwrap_or_default();
        let series = Self::new(object.reference.clone(), Source::Condition, verb, since);
        Some(Self { failed: true, count: 0, message: message.into(), ..series })
    }

    pub fn read_at(self, as_of: Time) -> Self {
        Self { as_of, ..self }
    }

    pub(super) fn add(&mut self, other: &Self) {
        self.count = self.count.saturating_add(other.count);
        self.first = self.first.min(other.first);
        self.as_of = self.as_of.max(other.as_of);
        if other.last >= self.last {
            self.last = other.last;
            self.message.clone_from(&other.message);
        }
    }

    pub(super) fn period(&self) -> Duration {
        self.last.since(self.first).div_f64(self.count.max(2) as f64 - 1.0)
    }

    pub(super) fn kind(&self) -> IncidentKind {
        match self.verb {
            _ if self.failed => IncidentKind::FailingLoop,
            Verb::Create => IncidentKind::VersionLoop,
            Verb::Observe => IncidentKind::Storm,
            _ => IncidentKind::NoopLoop,
        }
    }
}

/// Returns when an Event first and last happened.
pub(super) fn event_times(event: &Value) -> (Time, Time) {
    const TIMES: [&str; 6] = [
        "/firstTimestamp",
        "/lastTimestamp",
        "/deprecatedFirstTimestamp",
        "/deprecatedLastTimestamp",
        "/eventTime",
        "/series/lastObservedTime",
    ];
    let times = || TIMES.iter().filter_map(|pointer| time(event.pointer(pointer)?));
    times().min().zip(times().max()).unwrap_or_default()
}

/// All that Events and logs say of one object.
#[derive(Clone, Debug, Default)]
pub(in crate::kubernetes) struct Activity(pub Vec<Series>);

impl Activity {
    /// Says whether the object is worth reading.
    pub fn is_repetitive(&self) -> bool {
        self.0.iter().map(|series| series.count).fold(0, u64::saturating_add) >= MIN_REPEATS
    }

    /// Some log lines give neither the version nor the kind's own spelling.
    pub fn best_reference(&self) -> Option<&Reference> {
        let references = self.0.iter().map(|series| &series.subject);
        references.max_by_key(|it| (!it.version.is_empty(), it.kind != it.id.kind))
    }

    /// Returns the attempts that make the object a loop, if it is one.
    pub(super) fn find_loop(&self, object: &Object) -> Option<Series> {
        if object.is_paused() {
            return None;
        }
        let mut totals = self.totals(object);
        let all_events = totals.iter().map(|it| it.count).fold(0, u64::saturating_add);
        let is_recent = |series: &Series| {
            let is_filtered = series.source == Source::Events && all_events > SPAM_FILTER_BURST;
            let slack = Duration::from_mins(if is_filtered { 6 } else { 1 });
            series.as_of.since(series.last) <= series.period().saturating_mul(3) + slack
        };
        let has_writes = self.0.iter().any(|series| series.verb != Verb::Observe);
        let has_failure_events = totals.iter().any(|series| series.failed);
        let condition = Series::of_condition(object).filter(|_| !has_failure_events);
        totals.retain(|series| match (series.failed, series.verb) {
            (true, _) if object.conditions().next().is_some() => {
                series.count >= MIN_REPEATS && object.failure().is_some()
            }
            (true, _) => series.count >= MIN_REPEATS && is_recent(series),
            // Each write is followed by a few quick passes.
            (_, Verb::Observe) if has_writes => false,
            (_, Verb::Observe) => {
                series.count >= MIN_READS
                    && series.period() * 10 < series.poll_interval
                    && is_recent(series)
            }
            (_, Verb::Create) => series.count >= MIN_WRITES && is_recent(series),
            _ => object.allows("Update") && is_recent(series) && outnumbers_edits(series, object),
        });
        // Upjet also reports the start of a write that then fails, so failures come first.
        let found =
            totals.into_iter().max_by_key(|it| (it.failed, it.verb != Verb::Observe, it.count));
        let mut found = match (found, condition) {
            (Some(found), Some(condition)) => {
                Series { failed: true, message: condition.message, ..found }
            }
            (found, condition) => found.or(condition)?,
        };
        // Config Connector calls every write an update.
        if object.controller() == Controller::ConfigConnector
            && found.message.to_ascii_lowercase().contains("error creating")
        {
            found.verb = Verb::Create;
        }
        Some(found)
    }

    /// Adds up the Events of each kind. A restart of the controller begins a new Event.
    fn totals(&self, object: &Object) -> Vec<Series> {
        let mut totals = Vec::<Series>::new();
        for series in self.of(object) {
            let is_same = |total: &&mut Series| {
                (total.source, total.verb, total.failed)
                    == (series.source, series.verb, series.failed)
            };
            match totals.iter_mut().find(is_same) {
                Some(total) if series.source != Source::LoggedDiffs => total.add(series),
                _ => totals.push(series.clone()),
            }
        }
        totals
    }

    /// Leaves out what happened to an earlier object of the same name, and what was logged before
    /// the last edit.
    fn of(&self, object: &Object) -> impl Iterator<Item = &Series> {
        let uid = object.reference.uid.as_ref().filter(|_| object.is_read());
        let last_edit = object.last_edit();
        self.0.iter().filter(move |it| {
            let is_current = it.source == Source::Events
                || it.last == Time::default()
                || last_edit < Some(it.last);
            is_current && it.subject.uid.as_ref().zip(uid).is_none_or(|(a, b)| a == b)
        })
    }

    /// Returns the diff that was logged last, and of several at once the most repeated.
    pub(super) fn latest_diff(&self, object: &Object) -> Option<&LoggedDiff> {
        let diffs = self.of(object).filter(|series| series.diff.is_some());
        diffs.max_by_key(|series| (series.last, series.count))?.diff.as_ref()
    }
}

fn outnumbers_edits(series: &Series, object: &Object) -> bool {
    if series.diff.as_ref().is_some_and(LoggedDiff::has_values) {
        return series.count >= MIN_REPEATS;
    }

    let plausible = 3 + series.last.since(series.first).as_secs() / FASTEST_EDITS.as_secs();
    let edits = match object.last_edit() {
        Some(edited) if edited <= series.first => 1,
        _ => {
            object.generation().map_or(3, |generation| plausible.min(generation.saturating_sub(1)))
        }
    };
    series.count >= MIN_WRITES.max(edits + MIN_REPEATS)
}
