//! What one member's name, type and description say about it. In doubt, a write is forwarded.

use std::collections::BTreeSet;

use serde::Serialize;

use super::discovery::{Document, Schema};

/// A rule of the catalog.
#[derive(Clone, Default, PartialEq, Serialize)]
pub struct Mark {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ignore: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub never: Option<&'static str>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub show: bool,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub same: BTreeSet<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub link: Option<&'static str>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub verbatim: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default: Option<serde_json::Value>,
}

impl Mark {
    /// Keeps what is safe under both of two versions' marks.
    pub fn reconcile(&mut self, other: &Mark) {
        self.ignore = self.ignore.filter(|_| self.ignore == other.ignore);
        self.never = self.never.or(other.never);
        self.show &= other.show;
        self.verbatim |= other.verbatim;
        self.same.retain(|equivalence| other.same.contains(equivalence));
    }
}

/// The lowercase words of a camel-case name.
pub fn words(name: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    for letter in name.chars() {
        if letter.is_ascii_uppercase() && words.last().is_some_and(|word| !word.is_empty()) {
            words.push(String::new());
        }
        words.iter_mut().last().into_iter().for_each(|word| word.push(letter.to_ascii_lowercase()));
    }
    words
}

pub struct Member<'d> {
    name: &'d str,
    pub words: Vec<String>,
    /// In lowercase.
    description: String,
    /// Of the member, or of its items.
    pub shape: &'d Schema,
}

pub fn mark<'d>(document: &'d Document, name: &str, schema: &'d Schema) -> &'d Mark {
    schema.mark.get_or_init(|| {
        let description = schema.description.split_whitespace().collect::<Vec<_>>().join(" ");
        let (description, shape) = (description.to_lowercase(), document.item(schema));
        let member = Member { name, words: words(name), description, shape };
        if let Some(ignore) = member.ignored(schema.read_only) {
            return Mark { ignore: Some(ignore), ..Mark::default() };
        }
        let never = member.hazard();
        let is_map = shape.additional_properties.is_some();
        Mark {
            ignore: None,
            never,
            show: never.is_none_or(|it| it == "alias" || it == "pointer")
                && member.needs_show_rule(),
            same: member.equivalences(schema.items.is_some(), document.name == "compute"),
            link: (name == "network" && member.is_text())
                .then_some("projects/{project}/global/networks"),
            verbatim: is_map || shape.kind == "any",
            default: (is_map && schema.items.is_none()).then(|| serde_json::json!({})),
        }
    })
}

impl Member<'_> {
    pub fn says(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.description.contains(phrase))
    }

    pub fn is_named(&self, words: &[&str]) -> bool {
        self.words.iter().any(|word| words.contains(&word.as_str()))
    }

    pub fn ends_in(&self, words: &[&str]) -> bool {
        self.words.last().is_some_and(|word| words.contains(&word.as_str()))
    }

    pub fn is_text(&self) -> bool {
        let shape = self.shape;
        shape.kind == "string" && shape.choices.is_empty() && ["", "byte"].contains(&&*shape.format)
    }

    pub fn is_message(&self) -> bool {
        self.shape.kind == "object"
    }

    fn ignored(&self, read_only: bool) -> Option<&'static str> {
        let is_fingerprint = self.ends_in(&["fingerprint"])
            && (self.shape.format == "byte"
                || self.says(&["optimistic", "up-to-date", "concurren"]));
        if self.is_text() && (self.name == "etag" || is_fingerprint) {
            return Some("token");
        }
        // The older documents leave these unmarked.
        const RENEWED: [&str; 7] = [
            "updateTime",
            "updated",
            "lastModifiedAt",
            "lastModifiedTime",
            "metageneration",
            "mutationRecord",
            "mutationRecords",
        ];
        let is_renewed = self.name == "generation"
            || (self.is_named(&["update", "updated", "modified", "modify"])
                && self.ends_in(&["time", "timestamp", "at"]));
        let is_output = self.is_output(read_only);
        let is_given =
            !is_output && self.says(&["optional.", "required.", " source", "provided by"]);
        if (is_output && is_renewed) || (RENEWED.contains(&self.name) && !is_given) {
            return Some("bookkeeping");
        }
        is_output.then_some("output")
    }

    fn is_output(&self, read_only: bool) -> bool {
        const MARKS: [&str; 3] = ["output only.", "[output only]", "a read-only record"];
        let is_marked = read_only
            || MARKS.iter().any(|mark| self.description.starts_with(mark))
            || self.description.ends_with("@outputonly")
            || self.description.ends_with(". read-only.")
            || (self.name == "kind" && self.says(&["always", "fixed string"]))
            || self.name == "timeCreated";
        // Compute marks some fields that a patch can set.
        is_marked
            && !self.says(&["can be set", "can be modified", "can be updated", "can be changed"])
    }

    /// Booleans and numbers need no rule, unless they travel as text.
    fn needs_show_rule(&self) -> bool {
        !self.shape.choices.is_empty()
            || ["int64", "uint64", "google-duration"].contains(&&*self.shape.format)
            || (self.is_text() && self.shape.format.is_empty() && self.is_identifier())
    }

    /// Whether it is a name, an id, a network address or a link to a resource. Any other URL may
    /// hold a token.
    fn is_identifier(&self) -> bool {
        const ENDINGS: [&str; 17] = [
            "name",
            "id",
            "ip",
            "cidr",
            "range",
            "zone",
            "region",
            "location",
            "version",
            "type",
            "tier",
            "network",
            "subnetwork",
            "image",
            "protocol",
            "port",
            "domain",
        ];
        const PRIVATE: [&str; 14] = [
            "display", "friendly", "email", "phone", "contact", "first", "last", "given", "family",
            "full", "external", "session", "license", "password",
        ];
        let last = self.words.last().map_or("", |word| word.strip_suffix('s').unwrap_or(word));
        let is_address = self.is_named(&["ip", "ipv4", "ipv6"]) && last.starts_with("addres");
        let is_link =
            self.says(&["projects/", "self-link", "selflink", "partial url", "valid url"])
                && !self.is_named(&[
                    "uri",
                    "url",
                    "path",
                    "endpoint",
                    "description",
                    "filter",
                    "query",
                ])
                && !self.says(&["expression", "json", "filter"]);
        (ENDINGS.contains(&last) || is_address || is_link) && !self.is_named(&PRIVATE)
    }

    fn is_network(&self) -> bool {
        ["network", "subnetwork"].contains(&self.name)
    }

    fn equivalences(&self, is_list: bool, is_compute: bool) -> BTreeSet<&'static str> {
        let is_link = self.is_network() || (is_compute && self.says(&["url", "link"]));
        let is_unordered = self.says(&[
            "unordered",
            "order does not matter",
            "order is not significant",
            "order doesn't matter",
        ]);
        let candidates = [
            ("case", !self.shape.choices.is_empty()),
            ("text", ["int64", "uint64"].contains(&&*self.shape.format)),
            ("duration", self.shape.format == "google-duration"),
            ("self_link", self.is_text() && is_link),
            ("set", is_list && is_unordered),
        ];
        candidates.into_iter().filter_map(|(name, applies)| applies.then_some(name)).collect()
    }
}
