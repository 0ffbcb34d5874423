//! A mistake in a policy, worded for the person who wrote it.

use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_path_to_error::Segment;

#[derive(Debug)]
pub(super) struct Mistake {
    /// The keys and list positions that lead to it.
    pub path: Vec<String>,
    pub message: String,
}

impl Mistake {
    pub fn new(dotted_path: &str, message: impl Into<String>) -> Self {
        Self { path: dotted_path.split('.').map(String::from).collect(), message: message.into() }
    }

    pub fn under(mut self, dotted_path: &str) -> Self {
        self.path.splice(..0, dotted_path.split('.').map(String::from));
        self
    }
}

pub(super) fn require(is_true: bool, dotted_path: &str, message: &str) -> Result<(), Mistake> {
    if is_true { Ok(()) } else { Err(Mistake::new(dotted_path, message)) }
}

/// Deserializes, keeping the path to whatever is wrong.
pub(super) fn read<T: DeserializeOwned>(value: &Value) -> Result<T, Mistake> {
    serde_path_to_error::deserialize(value).map_err(|error| {
        let step = |segment: &Segment| match segment {
            Segment::Seq { index } => Some(index.to_string()),
            Segment::Map { key } => Some(key.clone()),
            Segment::Enum { .. } | Segment::Unknown => None,
        };
        let path = error.path().iter().filter_map(step).collect();
        Mistake { path, message: reword(&error.inner().to_string()) }
    })
}

/// Turns one of serde's complaints from Rust's terms into YAML's, and adds a suggestion.
pub(super) fn reword(message: &str) -> String {
    for (serde_words, noun) in [("unknown field", "key"), ("unknown variant", "value")] {
        if message.starts_with(serde_words) {
            let mut words = quoted(message);
            let word = words.next().unwrap_or_default();
            return unknown(noun, word, &words.collect::<Vec<_>>());
        }
    }
    if let Some(key) = message.strip_prefix("missing field ") {
        return format!("{key} is missing");
    }
    // What was found is left out: it may be a password in the wrong place.
    match message.rsplit_once(", expected ").filter(|_| message.starts_with("invalid ")) {
        Some((_, expected)) => format!("expected {}", in_yaml_terms(expected)),
        None => message.to_owned(),
    }
}

fn in_yaml_terms(expected: &str) -> &str {
    match expected {
        "a sequence" => "a list, as in [a, b]",
        "a boolean" => "true or false",
        "a string" => "text; put it in quotes",
        "string or map" | "map with a single key" => "a single word",
        "u8" | "u16" | "u32" | "u64" | "usize" => "a whole number, zero or more",
        _ if expected.starts_with("struct ") => "keys with values",
        _ => expected,
    }
}

/// The words between backticks.
pub(super) fn quoted(message: &str) -> impl Iterator<Item = &str> {
    message.split('`').skip(1).step_by(2)
}

pub(super) fn unknown(noun: &str, word: &str, known: &[&str]) -> String {
    let advice = match closest(word, known) {
        Some(known) => format!("did you mean `{known}`?"),
        None if known.is_empty() => "there are none here".to_owned(),
        None => format!("expected one of `{}`", known.join("`, `")),
    };
    format!("unknown {noun} `{word}`; {advice}")
}

pub(super) fn closest<'a>(word: &str, known: &[&'a str]) -> Option<&'a str> {
    let word = word.to_lowercase();
    let scored =
        known.iter().map(|known| (strsim::jaro_winkler(&word, &known.to_lowercase()), *known));
    scored.filter(|(score, _)| *score > 0.8).max_by(|a, b| a.0.total_cmp(&b.0)).map(|best| best.1)
}
