//! What the catalog, or else a field's name, says about whether it can be a loop's cause.

use crate::model::{FieldPath, Hazard, Shape, is_sensitive_name};

const TIME_WORDS: [&str; 5] = ["time", "timestamp", "date", "at", "on"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum FieldRole {
    Setting,
    /// An entry of a map or a list whose keys are the user's.
    UserEntry,
    /// A secret, or another value that no read shows as it was sent.
    WriteOnly,
    /// No write can set it.
    ReadOnly,
    /// Its name suggests that the cloud assigns it, but a write may be able to set it.
    LikelyOutput,
    /// An etag, an update time or a flag that forces work.
    Incidental,
}

impl FieldRole {
    pub fn of(shape: &Shape, path: &FieldPath) -> Self {
        let places = || shape.along(path).chain([shape.at(path)]);
        let name = member_name(path);
        let words = words(name);
        let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        match places().find_map(|place| place.rules().find_map(|rule| rule.never)) {
            Some(Hazard::Secret | Hazard::WriteOnly) => Self::WriteOnly,
            Some(Hazard::Force) => Self::Incidental,
            _ if name.starts_with(['@', '$']) || name.eq_ignore_ascii_case("etag") => {
                Self::Incidental
            }
            _ if !is_plain || shape.along(path).any(|place| place.any(|rule| rule.verbatim)) => {
                Self::UserEntry
            }
            _ if is_bookkeeping(&words) => Self::Incidental,
            _ if places().any(|place| place.any(|rule| rule.read_only)) => Self::ReadOnly,
            _ if is_sensitive_name(name) => Self::WriteOnly,
            _ if looks_like_output(&words) => Self::LikelyOutput,
            _ => Self::Setting,
        }
    }
}

/// The last step that is not a list's item.
pub(super) fn member_name(path: &FieldPath) -> &str {
    path.steps().iter().rfind(|step| !step.starts_with('[')).map_or("", |step| step.as_str())
}

fn is_bookkeeping(words: &[String]) -> bool {
    let has = |any: &[&str]| words.iter().any(|word| any.contains(&word.as_str()));
    let last = words.last().map_or("", String::as_str);
    let event = ["created", "creation", "create", "updated", "update", "modified", "last"];
    ["etag", "fingerprint", "generation", "modified", "updated", "created"].contains(&last)
        || has(&event) && (TIME_WORDS.contains(&last) || last == "by")
        || words == ["resource", "version"]
}

fn looks_like_output(words: &[String]) -> bool {
    let endings =
        ["status", "state", "link", "url", "uid", "uuid", "guid", "sha256", "hash", "revision"];
    let last = words.last().map_or("", String::as_str);
    endings.contains(&last)
        || TIME_WORDS.contains(&last)
        || words.len() == 1 && ["id", "arn", "kind", "name", "self", "links"].contains(&last)
}

/// `desiredSize`, `desired_size` and "Desired size" all give the same.
pub(super) fn words(text: &str) -> Vec<String> {
    let letters: Vec<char> = text.chars().collect();
    let mut spaced = String::new();
    for (index, &letter) in letters.iter().enumerate() {
        let after_lower = index > 0 && letters[index - 1].is_ascii_lowercase();
        let before_lower = letters.get(index + 1).is_some_and(char::is_ascii_lowercase);
        if letter.is_ascii_uppercase() && (after_lower || before_lower) {
            spaced.push(' ');
        }
        spaced.push(if letter.is_ascii_alphanumeric() { letter.to_ascii_lowercase() } else { ' ' });
    }
    spaced.split_whitespace().map(String::from).collect()
}
