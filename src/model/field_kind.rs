//! Tells a resource's settings from its outputs, and from what merely counts its writes.

use serde_json::Value;

use super::{Ignored, Place};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldKind {
    /// A write can set it.
    Setting,
    /// The catalog says that no write can set it. The catalog may be wrong, so a write that carries
    /// it is the same write only with the same value, and has to agree with the latest read.
    Output,
    /// The resource's own update time, concurrency token or generation. It may move with each
    /// write, and a client may echo it. An echo has to agree with the latest read.
    VersionMarker,
}

/// A smaller number is a count, and a larger one may be seconds since 1970.
const SMALLEST_EPOCH_TIME: f64 = 1e9;

impl Place<'_> {
    /// The kind of the member here, which has this name and this value.
    pub fn kind(self, name: &str, value: &Value) -> FieldKind {
        let mark = self.ignored();
        let is_marker = match mark {
            Some(Ignored::Token) => true,
            _ if value.is_object() || value.is_array() => false,
            None if self.is_verbatim() => false,
            Some(Ignored::Bookkeeping) if is_count(value) || ends_in(name, "token") => true,
            _ if name == "generation" => mark.is_some() || self.is_top_level(),
            _ => {
                is_version_name(name)
                    || (self.describes_the_resource()
                        && (mark.is_some() || is_time(value))
                        && is_update_time_name(name))
            }
        };
        match mark {
            _ if is_marker => FieldKind::VersionMarker,
            Some(_) => FieldKind::Output,
            None => FieldKind::Setting,
        }
    }
}

/// The words of a name in camel case or with separators. Their case is left as it is.
pub fn words(name: &str) -> impl Iterator<Item = &str> {
    let same_word = |a: &u8, b: &u8| {
        a.is_ascii_alphanumeric() == b.is_ascii_alphanumeric()
            && !(a.is_ascii_lowercase() && b.is_ascii_uppercase())
    };
    let pieces = name.as_bytes().chunk_by(same_word).filter(|it| it[0].is_ascii_alphanumeric());
    pieces.filter_map(|piece| std::str::from_utf8(piece).ok())
}

/// Whether a word is in a list of words with spaces between them, whatever its case.
pub fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed.eq_ignore_ascii_case(word))
}

/// Whether a name ends in this text, whatever its case.
pub fn ends_in(name: &str, ending: &str) -> bool {
    let start = name.len().checked_sub(ending.len());
    start.is_some_and(|at| name.as_bytes()[at..].eq_ignore_ascii_case(ending.as_bytes()))
}

fn is_version_name(name: &str) -> bool {
    matches!(name, "etag" | "eTag" | "ETag" | "Etag" | "_etag" | "@odata.etag")
        || matches!(name, "observedGeneration" | "metageneration")
        || matches!(name, "resourceVersion" | "resource_version" | "lockVersion" | "lock_version")
}

/// True for `lastModifiedAt`, but not for `stateUpdateTime`, which is the time of something else.
pub fn is_update_time_name(name: &str) -> bool {
    const CHANGE: &str = "update updated modified modify modification changed edited mutate";
    const TIME: &str = "last at on time timestamp date datetime utc ts";
    let own = name.rsplit_once("Configuration").map_or(name, |(_, rest)| rest);
    words(own).any(|word| is_among(word, CHANGE))
        && words(own).all(|word| is_among(word, CHANGE) || is_among(word, TIME))
}

fn is_count(value: &Value) -> bool {
    let number = value.as_u64().or_else(|| value.as_str()?.parse().ok());
    number.is_some_and(|number| (number as f64) < SMALLEST_EPOCH_TIME)
}

fn is_time(value: &Value) -> bool {
    match value.as_str().map(str::as_bytes) {
        Some([b'0'..=b'9', _, _, _, b'-', _, _, b'-', ..] | [.., b' ', b'G', b'M', b'T']) => true,
        Some(text) => text.len() >= 10 && text.iter().all(u8::is_ascii_digit),
        None => value.as_f64().is_some_and(|number| number >= SMALLEST_EPOCH_TIME),
    }
}
