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

struct Member<'d> {
    name: &'d str,
    words: Vec<String>,
    /// In lowercase.
    description: String,
    /// Of the member, or of its items.
    shape: &'d Schema,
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
            show: never.is_none() && member.is_safe_to_show(),
            same: member.equivalences(schema.items.is_some(), document.name == "compute"),
            link: (name == "network" && member.is_text())
                .then_some("projects/{project}/global/networks"),
            verbatim: is_map || shape.kind == "any",
            default: (is_map && schema.items.is_none()).then(|| serde_json::json!({})),
        }
    })
}

impl Member<'_> {
    fn says(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.description.contains(phrase))
    }

    fn is_named(&self, words: &[&str]) -> bool {
        self.words.iter().any(|word| words.contains(&word.as_str()))
    }

    fn ends_in(&self, words: &[&str]) -> bool {
        self.words.last().is_some_and(|word| words.contains(&word.as_str()))
    }

    fn is_text(&self) -> bool {
        let shape = self.shape;
        shape.kind == "string" && shape.choices.is_empty() && ["", "byte"].contains(&&*shape.format)
    }

    fn is_message(&self) -> bool {
        self.shape.kind == "object"
    }

    fn ignored(&self, read_only: bool) -> Option<&'static str> {
        let is_fingerprint = self.ends_in(&["fingerprint"])
            && self.says(&["optimistic", "up-to-date", "concurren", "conflict"]);
        if self.is_text() && (self.name == "etag" || is_fingerprint) {
            return Some("token");
        }
        let is_type_name = self.name == "kind" && self.says(&["always", "fixed string"]);
        let is_output = read_only
            || is_type_name
            || ["output only.", "[output only]"]
                .iter()
                .any(|mark| self.description.starts_with(mark));
        // Compute marks some fields that a patch can set.
        let is_settable =
            self.says(&["can be set", "can be modified", "can be updated", "can be changed"]);
        let is_renewed = self.is_named(&["update", "updated", "modified", "modify"])
            && self.ends_in(&["time", "timestamp", "at", "updated"]);
        match (is_output && !is_settable, is_renewed || self.name == "generation") {
            (true, true) => Some("bookkeeping"),
            (true, false) => Some("output"),
            (false, _) if self.name == "updateTime" => Some("bookkeeping"),
            (false, _) => None,
        }
    }

    fn hazard(&self) -> Option<&'static str> {
        let checks = [
            ("secret", self.is_secret()),
            ("write_only", self.is_write_only()),
            ("force", self.is_force()),
            ("pointer", self.is_pointer()),
            ("alias", self.is_alias()),
            ("side_effect", self.is_lease()),
        ];
        checks.into_iter().find_map(|(hazard, applies)| applies.then_some(hazard))
    }

    fn is_secret(&self) -> bool {
        let is_key = self.ends_in(&["key", "keys"])
            && self.is_named(&[
                "private",
                "raw",
                "api",
                "access",
                "encrypted",
                "shared",
                "client",
                "auth",
                "service",
            ]);
        let is_named = self.is_named(&[
            "password",
            "passphrase",
            "passwd",
            "secret",
            "token",
            "credential",
            "credentials",
            "pin",
        ]);
        let is_reference =
            self.ends_in(&["id", "name", "uri", "url", "endpoint", "version", "type"]);
        self.is_text() && (is_key || (is_named && !is_reference))
    }

    fn is_write_only(&self) -> bool {
        self.says(&[
            "input only",
            "input-only",
            "write-only",
            "write only",
            "never returned",
            "not returned",
            "not be returned",
            "never be returned",
            "never populated",
            "not populated in",
            "obfuscated",
            "only used in update",
            "is not stored",
            "not persisted",
            "will be redacted",
            "is redacted",
        ])
    }

    fn is_force(&self) -> bool {
        const VERBS: [&str; 9] = [
            "force",
            "restart",
            "rotate",
            "regenerate",
            "reset",
            "redeploy",
            "recreate",
            "refresh",
            "rebuild",
        ];
        let is_flag = self.shape.kind == "boolean";
        (is_flag && VERBS.contains(&&*self.words[0])) || self.is_named(&["nonce"])
    }

    fn is_pointer(&self) -> bool {
        let names_content = self.ends_in(&["image", "images", "branch", "ref", "commitish"])
            || (self.is_named(&[
                "image", "source", "script", "archive", "file", "jar", "template", "artifact",
                "content", "schema", "spec", "package",
            ]) && self.ends_in(&["uri", "uris", "url", "urls", "path", "family", "tag"]))
            || (self.is_named(&["secret"]) && self.ends_in(&["version", "name", "id", "uri"]));
        let is_source =
            self.is_named(&["storage", "repo", "git", "gcs"]) && self.ends_in(&["source"]);
        let is_output =
            self.is_named(&["output", "destination", "bucket", "prefix", "log", "logs"]);
        let points = self.says(&[
            "gs://",
            "cloud storage uri",
            "cloud storage object",
            "container image",
            "docker image",
            "secrets/",
        ]);
        (self.is_text() && (names_content || (points && !is_output)))
            || (self.is_message() && is_source)
    }

    fn is_alias(&self) -> bool {
        self.is_text()
            && self.ends_in(&["version", "revision", "channel", "runtime"])
            && self.says(&["latest", "alias", "most recent", "newest"])
    }

    /// A time that counts from the write, so that each write moves it.
    fn is_lease(&self) -> bool {
        let is_span = self.shape.format == "google-duration";
        (self.is_named(&["lease", "heartbeat"]) && !self.is_message())
            || (is_span && self.says(&["from now", "from the time of the request", "now + "]))
    }

    fn is_safe_to_show(&self) -> bool {
        let is_labels = ["labels", "userLabels", "resourceLabels"].contains(&self.name)
            && self
                .shape
                .additional_properties
                .as_ref()
                .is_some_and(|value| value.kind == "string");
        is_labels
            || !self.shape.choices.is_empty()
            || ["boolean", "integer", "number"].contains(&&*self.shape.kind)
            || ["int64", "uint64", "google-duration"].contains(&&*self.shape.format)
            || (self.is_text() && self.is_network())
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
