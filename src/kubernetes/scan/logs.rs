//! Reads the diffs that controllers log, in zap's console format or its JSON format.

use std::collections::{HashMap, HashSet};
use std::io::{self, BufRead, BufReader, Read};
use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::Value;
use smol_str::SmolStr;

use super::activity::{Series, Source, Verb};
use crate::codec::DEEPEST;
use crate::kubernetes::json::{items, text, time};
use crate::kubernetes::object::{ACK_GROUPS, ObjectId, Reference};
use crate::model::{Time, as_utf8};

/// A line is parsed only if it holds one of these.
const MARKS: [&str; 7] = [
    UP_TO_DATE,
    "instanceDiff",
    "desired resource state has changed",
    "changedFields",
    "differs from desired state",
    "ExternalResource\"",
    NOT_UPDATING,
];
const UP_TO_DATE: &str = "External resource is up to date";
/// Upjet logs its diff even where the management policies forbid the update.
const NOT_UPDATING: &str = "Skipping update due to managementPolicies";
/// Only an object's latest few distinct diffs are kept, so that memory does not grow with the log.
const DIFFS_KEPT: usize = 4;

/// A diff as it was logged. It is taken apart only if its object loops.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum LoggedDiff {
    /// Upjet's `instanceDiff`, in Go's syntax.
    Upjet(String),
    Ack(Value),
    /// Config Connector gives names without values, and so do some of Crossplane's providers.
    Names(Vec<SmolStr>),
}

/// One field that a controller says differs.
#[derive(Clone, Debug, Default)]
pub(super) struct Change {
    /// The path, in the controller's spelling.
    pub steps: Vec<SmolStr>,
    pub desired: Option<Value>,
    pub observed: Option<Value>,
    pub is_sensitive: bool,
    /// Terraform will know the new value only after the update.
    pub is_computed: bool,
    /// Terraform lists every member of a set's item, even those that stay as they are.
    pub is_unchanged: bool,
}

#[derive(Default)]
pub struct Logs {
    series: HashMap<ObjectId, Vec<Series>>,
    not_updating: HashSet<SmolStr>,
    /// These lines seem to hold a diff, but are cut short or garbled.
    pub unreadable_lines: u64,
}

impl Logs {
    pub fn read(&mut self, log: impl Read) -> io::Result<()> {
        let marks = MARKS.map(memchr::memmem::Finder::new);
        let (mut end, mut last_line) = (Time::default(), Vec::new());
        for lines in BufReader::new(as_utf8(log)).split(b'\n') {
            for line in lines?.split(|byte| *byte == b'\r').filter(|it| !it.trim_ascii().is_empty())
            {
                if marks.iter().any(|mark| mark.find(line).is_some()) {
                    let line = Line::parse(line, end);
                    end = line.time;
                    self.unreadable_lines += u64::from(line.fields.is_null());
                    self.take(&line);
                }
                line.clone_into(&mut last_line);
            }
        }
        end = Line::parse(&last_line, end).time;
        let unfinished =
            self.series.values_mut().flatten().filter(|it| it.as_of == Time::default());
        unfinished.for_each(|series| series.as_of = end);
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.series.is_empty()
    }

    pub(super) fn series(&self) -> impl Iterator<Item = Series> {
        let is_update = |series: &&Series| {
            let is_skipped =
                series.subject.uid.as_ref().is_some_and(|it| self.not_updating.contains(it));
            !is_skipped && !series.diff.as_ref().is_some_and(LoggedDiff::is_creation)
        };
        self.series.values().flatten().filter(is_update).cloned()
    }

    fn take(&mut self, line: &Line) {
        if line.says(NOT_UPDATING) {
            return self.not_updating.extend(text(&line.fields, "/uid"));
        }
        let Some(new) = line.series() else { return };
        let new = Series { as_of: Time::default(), ..new };
        let known = self.series.entry(new.subject.id.clone()).or_default();
        let is_same = |it: &&mut Series| {
            (it.verb, it.failed, &it.diff, &it.subject.uid)
                == (new.verb, new.failed, &new.diff, &new.subject.uid)
        };
        if let Some(same) = known.iter_mut().find(is_same) {
            same.add(&new);
            same.as_of = Time::default();
            return;
        }
        let diffs = || known.iter().enumerate().filter(|(_, it)| it.diff.is_some());
        let oldest = diffs().min_by_key(|(_, it)| it.last).map(|(index, _)| index);
        if let Some(oldest) = oldest.filter(|_| diffs().count() >= DIFFS_KEPT) {
            known.remove(oldest);
        }
        known.push(new);
    }
}

struct Line {
    /// The console format has the time, the level and the message before the fields.
    head: String,
    fields: Value,
    time: Time,
}

impl Line {
    /// A line without a time gets that of the line before it.
    fn parse(line: &[u8], earlier: Time) -> Self {
        static COLOUR: LazyLock<Regex> = LazyLock::new(|| regex(r"\x1b\[[0-9;]*m"));
        let mut line = String::from_utf8_lossy(line);
        // Tools such as stern colour their output.
        if line.contains('\x1b') {
            line = COLOUR.replace_all(&line, "").into_owned().into();
        }
        let (head, fields) = line.split_at(line.find("{\"").unwrap_or(line.len()));
        let fields = serde_json::Deserializer::from_str(fields).into_iter::<Value>().next();
        let fields = fields.and_then(Result::ok).unwrap_or_default();
        let in_head = head.split_whitespace().map(|word| word.parse().unwrap_or(Value::from(word)));
        let mut times =
            ["ts", "timestamp", "time"].map(|it| fields[it].clone()).into_iter().chain(in_head);
        let in_seconds = |value: &Value| Some(Time((value.as_f64()? * 1e9) as u64));
        let time = times.find_map(|value| time(&value).or_else(|| in_seconds(&value)));
        Self { head: head.into(), time: time.unwrap_or(earlier), fields }
    }

    fn message(&self) -> &str {
        self.fields["msg"].as_str().or(self.fields["message"].as_str()).unwrap_or(&self.head)
    }

    fn says(&self, text: &str) -> bool {
        self.message().contains(text)
    }

    fn series(&self) -> Option<Series> {
        let fields = &self.fields;
        if let Some(subject) = Reference::parse(&fields["object"]) {
            let series = Series::of_reason(subject, fields["reason"].as_str()?, self.time)?;
            return Some(Series {
                source: Source::LoggedEvents,
                message: self.message().into(),
                ..series
            });
        }
        if self.says(UP_TO_DATE) {
            let poll_interval = time(&fields["requeue-after"])?.since(self.time);
            let series =
                Series::new(self.subject()?, Source::LoggedEvents, Verb::Observe, self.time);
            return Some(Series { poll_interval, ..series });
        }
        let diff = if let Some(diff) = fields["instanceDiff"].as_str() {
            LoggedDiff::Upjet(diff.into())
        } else if fields["changedFields"].is_array() {
            LoggedDiff::Names(
                items(fields, "/changedFields").filter_map(|it| text(it, "")).collect(),
            )
        } else if let Some(diff) = fields["diff"].as_str() {
            LoggedDiff::Names(names_in_text(diff))
        } else {
            let is_update = fields["diff"].is_array() && fields["skipped"] != true;
            LoggedDiff::Ack(is_update.then(|| fields["diff"].clone())?)
        };
        let series = Series::new(self.subject()?, Source::LoggedDiffs, Verb::Update, self.time);
        Some(Series { diff: Some(diff), ..series })
    }

    fn subject(&self) -> Option<Reference> {
        let field = |pointer| text(&self.fields, pointer);
        let (api_version, kind) = if let Some(gvk) = self.fields["gvk"].as_str() {
            let (api_version, kind) = gvk.split_once(", Kind=")?;
            (api_version.to_owned(), kind.into())
        } else if let Some(kind) = field("/controllerKind") {
            (format!("{}/", field("/controllerGroup")?), kind)
        } else if let Some(kind) = field("/kind") {
            // ACK does not log the service, which is the first part of the group.
            (format!("{ACK_GROUPS}/"), kind)
        } else {
            let controller = self.fields["controller"].as_str()?.strip_prefix("managed/")?;
            match controller.split_once(", kind=") {
                Some((api_version, kind)) => (api_version.to_owned(), kind.into()),
                None => controller
                    .split_once('.')
                    .map(|(kind, group)| (format!("{group}/"), kind.into()))?,
            }
        };
        let request = self.fields["request"].as_str().and_then(|it| it.split_once('/'));
        let name = field("/name").or(field("/request/name")).or(request.map(|it| it.1.into()))?;
        let namespace = field("/namespace").or(field("/request/namespace"));
        Some(Reference {
            uid: field("/uid"),
            ..Reference::new(&api_version, &kind, namespace, name)
        })
    }
}

/// Reads go-cmp's output, which classic providers log, or else a list of paths.
fn names_in_text(diff: &str) -> Vec<SmolStr> {
    let is_path = |text: &&str| {
        !text.is_empty() && text.bytes().all(|it| it.is_ascii_alphanumeric() || b"._".contains(&it))
    };
    if diff.split(", ").all(|part| is_path(&part)) {
        return diff.split(", ").map(SmolStr::new).collect();
    }
    let (mut open, mut names) = (Vec::<Option<&str>>::new(), Vec::new());
    let mut seen = HashSet::new();
    for line in diff.lines() {
        let content = line.trim_start_matches(['+', '-']).trim();
        let name = content.split_once(':').map(|(name, _)| name).filter(is_path);
        let path: Vec<_> = open.iter().take(DEEPEST).chain([&name]).flatten().copied().collect();
        let path = SmolStr::from(path.join("."));
        if line.starts_with(['+', '-']) && !path.is_empty() && seen.insert(path.clone()) {
            names.push(path);
        }
        if content.starts_with(['}', ')']) {
            open.pop();
        }
        if content.ends_with(['{', '(']) {
            open.push(name);
        }
    }
    names
}

impl LoggedDiff {
    pub fn has_values(&self) -> bool {
        !matches!(self, Self::Names(_))
    }

    /// Upjet also logs a diff for a resource that does not exist yet.
    fn is_creation(&self) -> bool {
        let Self::Upjet(diff) = self else { return false };
        let count = |text: &str| diff.matches(text).count();
        count("{Old:") >= 3
            && count("{Old:") == count("{Old:\"\"") + count("{Old:\"0\"")
            && count("NewComputed:true") > 0
            && self.changes().iter().any(|change| change.is_computed && change.steps.len() == 1)
    }

    pub fn changes(&self) -> Vec<Change> {
        match self {
            Self::Upjet(diff) => upjet_changes(diff),
            Self::Ack(diff) => items(diff, "").filter_map(ack_change).collect(),
            Self::Names(names) => names.iter().map(|name| Change::named(name)).collect(),
        }
    }
}

impl Change {
    pub fn named(path: &str) -> Self {
        let steps = path.split(['.', '[', ']']).filter(|step| !step.is_empty());
        let steps =
            steps.skip_while(|step| ["spec", "Spec", "forProvider", "ForProvider"].contains(step));
        Self { steps: steps.map(SmolStr::new).collect(), ..Self::default() }
    }
}

/// A string in Go's syntax, with its quotes.
pub(super) const GO_STRING: &str = r#""(?:[^"\\]|\\.)*""#;

pub(super) fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

pub(super) fn unquote(quoted: &str) -> String {
    serde_json::from_str(quoted).unwrap_or_else(|_| quoted.trim_matches('"').to_owned())
}

fn upjet_changes(diff: &str) -> Vec<Change> {
    static ATTRIBUTE: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = format!(
            r"({GO_STRING}):[*&]terraform\.ResourceAttrDiff\{{Old:({GO_STRING}), New:({GO_STRING}), NewComputed:(\w+), NewRemoved:(\w+), .*?RequiresNew:\w+, Sensitive:(\w+)"
        );
        regex(&pattern)
    });
    let change = |found: regex_lite::Captures<'_>| {
        let [path, old, new] = [1, 2, 3].map(|group| unquote(&found[group]));
        let [is_computed, is_removed, is_sensitive] =
            [4, 5, 6].map(|group| &found[group] == "true");
        let value = |text: String| Some(if text.is_empty() { Value::Null } else { text.into() });
        Change {
            is_computed,
            is_unchanged: old == new,
            desired: if is_removed { Some(Value::Null) } else { value(new) },
            observed: value(old),
            is_sensitive,
            ..Change::named(&path)
        }
    };
    ATTRIBUTE.captures_iter(diff).map(change).collect()
}

fn ack_change(difference: &Value) -> Option<Change> {
    let parts: Vec<_> = items(difference, "/Path/Parts").filter_map(Value::as_str).collect();
    (parts.first() == Some(&"Spec")).then(|| Change {
        desired: Some(difference["A"].clone()),
        observed: Some(difference["B"].clone()),
        ..Change::named(&parts.join("."))
    })
}
