//! Searches a controller's error for fields and codes. The text may hold secrets, so nothing else
//! is taken from it.

use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::Value;
use smol_str::SmolStr;

use super::logs::{Change, GO_STRING, regex, unquote};
use crate::kubernetes::names::singular_words;

/// Errors with these words are about the caller or the moment, and not about a field.
const UNRELATED: [&str; 14] = [
    "denied",
    "forbidden",
    "unauthorized",
    "not authorized",
    "permission",
    "credentials",
    "throttl",
    "rate limit",
    "rate exceeded",
    "quota",
    "timeout while",
    "deadline exceeded",
    "in progress",
    "noopgate",
];
/// Errors with these words say that the request itself is wrong.
const INVALID: [&str; 6] =
    ["invalid", "validation", "malformed", "error 400", "statuscode: 400", "bad request"];

/// Returns the fields that the controller refuses to change, because that needs a replacement.
pub(super) fn refused_changes(message: &str) -> Vec<Change> {
    static UPJET_SDK: LazyLock<Regex> = LazyLock::new(|| {
        regex(&format!(
            r#"cannot change the value of the argument "([\w.#%/-]+)"(?: from ({GO_STRING}) to ({GO_STRING}))?"#
        ))
    });
    static UPJET_FRAMEWORK: LazyLock<Regex> = LazyLock::new(|| regex(r#"(?:\.?\w+\([^()]*\))+"#));
    static FRAMEWORK_STEP: LazyLock<Regex> =
        LazyLock::new(|| regex(r#"AttributeName\("(\w+)"\)|ElementKeyInt\((\d+)\)"#));
    static CONFIG_CONNECTOR: LazyLock<Regex> = LazyLock::new(|| regex(r"Field Name: ([\w.#%]+),"));

    if let Some(found) = UPJET_SDK.captures(message) {
        let value = |group| {
            let text = unquote(found.get(group)?.as_str());
            Some(if text.is_empty() { Value::Null } else { text.into() })
        };
        let (observed, desired) = (value(2), value(3));
        let is_sensitive = desired.is_none();
        return vec![Change { desired, observed, is_sensitive, ..Change::named(&found[1]) }];
    }
    if let Some((_, paths)) = message.split_once("require resource replacement: ") {
        let change = |path: regex_lite::Match<'_>| {
            let steps = FRAMEWORK_STEP.captures_iter(path.as_str());
            let steps = steps.filter_map(|it| Some(it.get(1).or(it.get(2))?.as_str().into()));
            Change { steps: steps.collect(), ..Change::default() }
        };
        return UPJET_FRAMEWORK
            .find_iter(paths)
            .map(change)
            .filter(|it| !it.steps.is_empty())
            .collect();
    }
    let Some((_, list)) = message.split_once("immutable field(s): [") else { return Vec::new() };
    if list.split(']').next().is_some_and(|it| it.contains(':')) {
        return CONFIG_CONNECTOR
            .captures_iter(list)
            .map(|found| Change::named(&found[1]))
            .collect();
    }
    // Older releases list bare names.
    let names = list.split(']').next().unwrap_or_default().split([' ', ',']);
    let is_path = |name: &&str| {
        name.starts_with(char::is_alphabetic)
            && name.bytes().all(|it| it.is_ascii_alphanumeric() || b"._".contains(&it))
    };
    names.filter(is_path).map(Change::named).collect()
}

/// Returns the cloud's name for the error or, failing that, its HTTP status.
pub(super) fn error_code(message: &str) -> Option<SmolStr> {
    static CODES: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        [
            r#"(?:api error |Code="|ERROR CODE: |rpc error: code = )([A-Z][a-z][A-Za-z.]{2,60})\b"#,
            r"\b((?:[A-Z]+[a-z]+){1,8}(?:Exception|Fault)):",
            r"(?:Error |StatusCode[:=] ?|[Ss]tatus code:? |[Ss]tatus |RESPONSE |: )([45]\d\d)\b",
        ]
        .map(regex)
    });
    CODES.iter().find_map(|code| Some(code.captures(message)?[1].into()))
}

pub(super) fn may_be_about_a_field(message: &str) -> bool {
    let message = message.to_ascii_lowercase();
    !UNRELATED.iter().any(|words| message.contains(words))
}

pub(super) fn says_invalid(message: &str) -> bool {
    let message = message.to_ascii_lowercase();
    INVALID.iter().any(|words| message.contains(words))
}

/// The part of an error that the cloud wrote.
pub(super) struct Mentions {
    words: Vec<String>,
    identifiers: Vec<Vec<String>>,
}

impl Mentions {
    pub fn new(message: &str) -> Self {
        // What comes before the status names the resource's type and the operation, not a field.
        let marks = ["StatusCode: ", "googleapi: ", "unexpected status ", "rpc error: "];
        let start = marks.iter().filter_map(|mark| message.find(mark)).min().unwrap_or(0);
        let message = &message[start..];
        let identifiers = message.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        Self {
            words: singular_words(message),
            identifiers: identifiers.map(singular_words).collect(),
        }
    }

    /// Says whether the error has the name as one identifier of several words, such as `disk_size`.
    pub fn has_identifier(&self, name: &str) -> bool {
        let name = singular_words(name);
        name.len() > 1 && self.identifiers.contains(&name)
    }

    /// Says whether the error has the name's words in a row, in any spelling.
    pub fn has_words(&self, name: &str) -> bool {
        let name = singular_words(name);
        !name.is_empty() && self.words.windows(name.len()).any(|words| words == name)
    }
}
