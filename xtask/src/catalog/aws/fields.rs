//! The rules of a resource's fields, and its health.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};

use super::cloudformation::Marks;
use super::hazards::{self, Mark};
use super::model::{Field, join};
use super::names::{akin, kebab};
use super::reads::Read;
use super::{caution, keys, pattern, tags, values};

/// Below this depth only hazards are listed, and by name alone: some shapes are vast.
pub const DEEPEST_PATH: usize = 4;

#[derive(Default)]
pub struct Rules {
    by_path: BTreeMap<String, Map<String, Value>>,
    /// The paths that some write sets.
    written: BTreeSet<String>,
    /// Pairs of shapes that were walked below [`DEEPEST_PATH`].
    walked: BTreeSet<(String, String)>,
}

/// What the rules of one API draw on.
pub struct Sources<'a> {
    pub marks: &'a Marks,
    /// The lowercase name of each member that is in some write's request.
    pub writable: BTreeSet<String>,
}

impl Sources<'_> {
    /// A write may set `SecurityGroups` as `InputSecurityGroups`, or in another case.
    pub fn may_write(&self, field: &Field<'_>) -> bool {
        let (name, is_list) = (field.name.to_lowercase(), field.is("list"));
        self.writable.contains(&name)
            || (is_list && self.writable.iter().any(|sent| sent.ends_with(&name)))
    }
}

/// A field as a write sends it and as a read shows it.
#[derive(Clone, Copy)]
pub struct Both<'a> {
    pub sent: Field<'a>,
    pub read: Field<'a>,
}

impl Rules {
    pub fn set(&mut self, path: &str, key: &str, value: impl Into<Value>) {
        self.by_path.entry(path.into()).or_default().insert(key.into(), value.into());
    }

    pub fn has(&self, path: &str, key: &str) -> bool {
        self.by_path.get(path).is_some_and(|rule| rule.contains_key(key))
    }

    pub fn is_written(&self, path: &str) -> bool {
        self.written.contains(path)
    }

    fn add_same(&mut self, path: &str, equivalence: &str) {
        let same = self.by_path.entry(path.into()).or_default().entry("same").or_insert(json!([]));
        if let Some(all) =
            same.as_array_mut().filter(|all| all.iter().all(|one| one != equivalence))
        {
            all.push(equivalence.into());
        }
    }

    /// Notes that a write replaces the field at `path`.
    pub fn add_written(&mut self, sources: &Sources<'_>, path: &str, both: Both<'_>) {
        self.written.insert(path.into());
        if both.sent.is_free_text() {
            self.add_same(path, "zero");
        }
        if !both.sent.in_body() && !both.sent.is("string") {
            self.add_same(path, "text");
        }
        self.walk(sources, path, both, 1, false);
    }

    fn mark(&mut self, path: &str, mark: Mark) {
        match mark {
            Mark::Never(hazard) => self.set(path, "never", hazard),
            Mark::OnlyIf(fixed) => self.set(path, "only_if", fixed),
        }
    }

    fn walk(
        &mut self,
        sources: &Sources<'_>,
        path: &str,
        both: Both<'_>,
        depth: usize,
        in_list: bool,
    ) {
        if let Some(mark) = caution::of_setting(&both.sent) {
            self.mark(path, mark);
        }
        if values::is_sensitive(&both.sent) {
            self.set(path, "hide", true);
        }
        if depth <= DEEPEST_PATH {
            self.describe(sources, path, both.sent);
        }
        let in_list = in_list || both.sent.is("list");
        let (mut sent, mut read, mut path) = (both.sent.item(), both.read.item(), path.to_owned());
        if let (Some(sent_value), Some(read_value)) = (sent.inner(), read.inner()) {
            (sent, read, path) = (sent_value.item(), read_value.item(), join(&path, "*"));
        }
        let shapes = (sent.member.shape.clone(), read.member.shape.clone());
        if depth >= DEEPEST_PATH && !self.walked.insert(shapes) {
            return;
        }
        let below = |name: &str| join(if depth < DEEPEST_PATH { &path } else { "**" }, name);
        let mut unsent = read.members();
        for sent in sent.members() {
            let name = sent.request_name(in_list);
            match unsent.iter().position(|read| read.answer_name() == name) {
                Some(at) => {
                    let both = Both { sent, read: unsent.remove(at) };
                    self.walk(sources, &below(&name), both, depth + 1, in_list);
                }
                None => {
                    let mark =
                        hazards::of_field(&sent).filter(|mark| matches!(mark, Mark::Never(_)));
                    self.mark(&below(&name), mark.unwrap_or(Mark::Never("write_only")));
                }
            }
        }
        for output in unsent.iter().filter(|field| !sources.may_write(field)) {
            if depth < DEEPEST_PATH && !tells_of_work(output) {
                self.set(&below(&output.answer_name()), "ignore", "output");
            }
        }
    }

    fn describe(&mut self, sources: &Sources<'_>, path: &str, sent: Field<'_>) {
        let (item, words) = (sent.item(), kebab(sent.name));
        if sent.is("map") {
            self.set(path, "default", json!({}));
        } else if sent.is("list") {
            self.add_same(path, "zero");
        }
        if sent.is("map") || item.shape.document {
            // Its values may be structures, whose hazards still count by their paths.
            self.set(path, "verbatim", sent.inner().is_none_or(|value| value.item().is_scalar()));
        }
        if sent.api.speaks_xml() && (item.is("double") || item.is("float")) {
            ["text", "quantity"].iter().for_each(|equivalence| self.add_same(path, equivalence));
        }
        if sent.is("list") && is_set(sources.marks, &sent) {
            self.add_same(path, "set");
        }
        if sent.is_free_text() {
            let documentation = &sent.member.documentation;
            if pattern!("(^|-)polic(y|ies)(-(document|text|content|json))?$").is_match(&words) {
                self.add_same(
                    path,
                    if words.contains("lifecycle") { "json" } else { "iam_policy" },
                );
            } else if sent.member.jsonvalue
                || (documentation.contains("JSON")
                    && pattern!("(definition|pattern|document|json|body|configuration)$")
                        .is_match(&words))
            {
                self.add_same(path, "json");
            }
        }
    }

    /// The resource's entry, but for its id and keys.
    pub fn finish(mut self, sources: &Sources<'_>, read: &Read<'_>) -> Value {
        let mut tags = None;
        let unwritten: Vec<_> = read
            .state
            .iter()
            .filter(|field| {
                let name = field.answer_name();
                self.written.iter().all(|path| path.split('.').next() != Some(&name))
            })
            .collect();
        let replaced = self.written.contains("");
        let own_keys = json!(read.own_keys());
        for field in &unwritten {
            let (name, words) = (field.answer_name(), kebab(field.name));
            let renewed = pattern!(
                "(modif|updat|chang|edit).*-(time|timestamp|date|at|on)$|(^|last-)(modified|updated)$"
            );
            // A key is in the resource's id, so it can neither change nor cause a loop.
            let is_key = own_keys.as_object().into_iter().flatten().any(|(_, path)| *path == name);
            let is_fixed = !tells_of_work(field)
                && (sources.marks.is_read_only(&read.noun, field.name) || field.is("timestamp"))
                && !sources.may_write(field);
            let is_output = !replaced && (is_key || is_fixed);
            if hazards::is_concurrency_token(field) {
                self.set(&name, "ignore", "token");
            } else if keys::is_noise(field) || (field.is_scalar() && renewed.is_match(&words)) {
                self.set(&name, "ignore", "bookkeeping");
            } else if tags::describe(field, &name, &mut self) {
                tags = Some(name);
            } else if is_output {
                self.set(&name, "ignore", "output");
            }
        }
        values::mark(&mut self, sources, read);
        json!({"fields": self.by_path, "health": health(&read.noun, &unwritten), "tags": tags})
    }

    pub fn into_value(self) -> Value {
        json!(self.by_path)
    }
}

/// If it moves, the write did something, so it stays in the digest.
fn tells_of_work(field: &Field<'_>) -> bool {
    pattern!("(?i)version|revision|generation|deploy|pending|expir|next|start").is_match(field.name)
}

/// A wrong guess here would swallow a real reordering, so any word of order rules it out.
fn is_set(marks: &Marks, list: &Field<'_>) -> bool {
    let ordered =
        pattern!(r"(?i)\border|priorit|preference|preferred|sequence|preceden|\bfirst\b|primary");
    let of_members = pattern!(
        "(?i)(subnets?|securitygroups?|zones|cidrs|cidrblocks|accounts?|regions)(ids?)?(list)?$"
    );
    let positional = pattern!(
        "(?i)command|arg|entrypoint|layer|column|path|server|dns|step|stage|coordinate|partition|matching",
        "|search|option|template|field|number|string|page|model|profile|^(nodes|values|actions)$"
    );
    list.item().is_scalar()
        && !ordered.is_match(&list.member.documentation)
        && !positional.is_match(list.name)
        && (marks.is_unordered(list.name) || of_members.is_match(list.name))
}

fn health(noun: &str, unwritten: &[&Field<'_>]) -> Value {
    let is_status = |field: &&&Field<'_>| {
        let words = kebab(field.name);
        let subject =
            ["status", "state", "lifecycle"].iter().find_map(|word| words.strip_suffix(word));
        let is_own = |subject: &str| {
            !words.ends_with("lifecycle") && akin(subject.trim_end_matches('-'), noun)
        };
        field.is("string") && subject.is_some_and(|subject| subject.is_empty() || is_own(subject))
    };
    let is_pending = |field: &&&Field<'_>| field.name.to_lowercase().starts_with("pending");
    let pending: Vec<_> =
        unwritten.iter().filter(is_pending).map(|field| field.answer_name()).collect();
    let Some(status) =
        unwritten.iter().filter(is_status).min_by_key(|f| f.name.to_lowercase().ends_with("state"))
    else {
        return json!({"pending": pending});
    };
    let usual = [
        "active",
        "available",
        "enabled",
        "disabled",
        "ready",
        "running",
        "stopped",
        "deployed",
        "failed",
    ];
    let choices: Vec<&str> = match &status.shape.choices[..] {
        [] => usual.into(),
        choices => choices.iter().map(String::as_str).collect(),
    };
    let failure = pattern!(
        "(?i)fail|error|unhealthy|impaired|degraded|invalid|rollback|rolled|unsuccessful|inaccessible"
    );
    let busy = pattern!(
        "(?i)ing($|[_-])|pending|progress|delet|terminated|requested|queued|scheduled|maintenance"
    );
    let (failed, rest): (Vec<&str>, Vec<&str>) =
        choices.into_iter().partition(|c| failure.is_match(c));
    let settled: Vec<_> = rest
        .into_iter()
        .filter(|c| c.eq_ignore_ascii_case("running") || !busy.is_match(c))
        .collect();
    json!({"at": status.answer_name(), "settled": settled, "failed": failed, "optional": true, "pending": pending})
}
