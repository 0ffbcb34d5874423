//! Keeps out of a refusal the words that a controller would misread.

/// Controllers search an error's text for these, and take it for "gone", "done" or "try again".
const MISREAD: [&str; 15] = [
    "notfound",
    "notbefound",
    "notexist",
    "doesntexist",
    "nosuch",
    "already",
    "inuse",
    "beingdeleted",
    "failedprecondition",
    "incompatibleoperation",
    "quota",
    "ratelimit",
    "404",
    "409",
    "410",
];

pub(super) fn is_misread(text: &str) -> bool {
    let squeezed: String = text.chars().filter(char::is_ascii_alphanumeric).collect();
    let squeezed = squeezed.to_ascii_lowercase();
    MISREAD.iter().any(|phrase| squeezed.contains(phrase))
}

/// A name as a refusal may carry it.
pub(super) fn quoted(name: &str) -> String {
    if is_misread(name) { "(named in the incident)".into() } else { format!("{name:?}") }
}

pub(super) fn listed<'n>(names: impl ExactSizeIterator<Item = &'n str>) -> String {
    let more = if names.len() > 3 { " and others" } else { "" };
    names.take(3).map(quoted).collect::<Vec<_>>().join(", ") + more
}
