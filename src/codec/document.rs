//! An answer of which only the parts that are needed get parsed.

use std::borrow::Cow;

use serde::de::{Deserialize, IgnoredAny};
use serde_json::Value;
use smol_str::SmolStr;

use super::DecodeError::{Malformed, UnexpectedShape};
use super::xml::{self, Collections};
use super::{Result, json, skim};

pub enum Document<'a> {
    /// Left as text, since most items of a list are never needed.
    Json(&'a [u8]),
    Tree(Value),
    /// The items of a list in `tree` may be [skimmed](super::Skim), with the rest of them in `text`.
    Xml {
        tree: Value,
        text: &'a [u8],
        collections: Collections<'a>,
        /// Does to a skimmed item what has been done to the rest of `tree`.
        reshape: Box<dyn Fn(Value) -> Option<Value> + 'a>,
    },
}

impl Document<'_> {
    pub fn root(&self) -> Part<'_> {
        match self {
            Document::Json(text) => Part::Json(text.trim_ascii_start()),
            Document::Tree(tree) | Document::Xml { tree, .. } => Part::Tree(tree),
        }
    }

    /// All of an item.
    pub fn item<'a>(&'a self, item: Part<'a>) -> Result<Cow<'a, Value>> {
        let (Document::Xml { collections, reshape, .. }, Some(text)) = (self, self.skimmed(item))
        else {
            return item.parse();
        };
        reshape(xml::parse(text, *collections)?.into()).map(Cow::Owned).ok_or(UnexpectedShape)
    }

    /// Bytes that only items with the same content share: its XML if it was skimmed, or else JSON.
    pub fn bytes_of<'a>(&'a self, item: Part<'a>) -> Result<Cow<'a, [u8]>> {
        self.skimmed(item).map_or_else(|| item.to_json(), |text| Ok(text.into()))
    }

    fn skimmed(&self, item: Part<'_>) -> Option<&[u8]> {
        let (Document::Xml { text, .. }, Part::Tree(item)) = (self, item) else {
            return None;
        };
        text.get(skim::span(item)?)
    }
}

/// One value of a document.
#[derive(Clone, Copy)]
pub enum Part<'a> {
    /// Starts at the value and may run on past its end, which spares a scan to find that end.
    Json(&'a [u8]),
    /// Exactly one item of a list.
    Item(&'a [u8]),
    Tree(&'a Value),
}

impl<'a> Part<'a> {
    pub const NULL: Part<'static> = Part::Tree(&Value::Null);

    /// The value at a path of member names, or [`Part::NULL`].
    pub fn at(self, steps: &[SmolStr]) -> Result<Part<'a>> {
        steps.iter().try_fold(self, |part, step| part.member(step))
    }

    fn member(self, name: &str) -> Result<Part<'a>> {
        let text = match self {
            Part::Tree(value) => return Ok(value.get(name).map_or(Part::NULL, Part::Tree)),
            Part::Json(text) | Part::Item(text) if text.starts_with(b"{") => text,
            Part::Json(text) | Part::Item(text) => return value_length(text).map(|_| Part::NULL),
        };
        let mut members = Entries { rest: text, close: b'}' };
        while members.advance()? {
            if members.key()? == name {
                return Ok(Part::Json(members.rest));
            }
            members.value()?;
        }
        Ok(Part::NULL)
    }

    /// Visits each value at the path, which passes through lists; `*` is each member of a map.
    pub fn each(
        self,
        steps: &[SmolStr],
        visit: &mut dyn FnMut(Part<'a>) -> Result<()>,
    ) -> Result<()> {
        match (self.first_byte(), steps) {
            (b'n', _) => Ok(()),
            (b'[', _) => self.children(&mut |item| match item.first_byte() {
                b'[' => Err(UnexpectedShape),
                _ => item.each(steps, visit),
            }),
            (_, []) => visit(self),
            (_, [any, rest @ ..]) if any == "*" => self.children(&mut |one| one.each(rest, visit)),
            (_, [name, rest @ ..]) => self.member(name)?.each(rest, visit),
        }
    }

    fn children(self, visit: &mut dyn FnMut(Part<'a>) -> Result<()>) -> Result<()> {
        let mut entries = match (self, self.first_byte()) {
            (Part::Tree(Value::Array(items)), _) => {
                return items.iter().map(Part::Tree).try_for_each(visit);
            }
            (Part::Tree(Value::Object(map)), _) => {
                return map.values().map(Part::Tree).try_for_each(visit);
            }
            (Part::Json(rest) | Part::Item(rest), b'[') => Entries { rest, close: b']' },
            (Part::Json(rest) | Part::Item(rest), b'{') => Entries { rest, close: b'}' },
            _ => return Err(Malformed),
        };
        while entries.advance()? {
            if entries.close == b'}' {
                entries.key()?;
            }
            visit(Part::Item(entries.value()?))?;
        }
        Ok(())
    }

    /// False only if no member of this name lies anywhere within. Much faster than a look-up.
    pub fn may_hold(self, name: &str) -> bool {
        match self {
            Part::Json(text) | Part::Item(text) => {
                memchr::memmem::find(text, name.as_bytes()).is_some()
            }
            Part::Tree(_) => true,
        }
    }

    pub fn parse(self) -> Result<Cow<'a, Value>> {
        match self {
            Part::Json(_) | Part::Item(_) => json::parse(&self.to_json()?).map(Cow::Owned),
            Part::Tree(value) => Ok(Cow::Borrowed(value)),
        }
    }

    fn to_json(self) -> Result<Cow<'a, [u8]>> {
        match self {
            Part::Json(text) => Ok(Cow::Borrowed(&text[..value_length(text)?])),
            Part::Item(text) => Ok(Cow::Borrowed(text)),
            Part::Tree(value) => serde_json::to_vec(value).map(Cow::Owned).or(Err(Malformed)),
        }
    }

    fn first_byte(self) -> u8 {
        match self {
            Part::Json(text) | Part::Item(text) => text.first().copied().unwrap_or_default(),
            Part::Tree(Value::Null) => b'n',
            Part::Tree(Value::Array(_)) => b'[',
            Part::Tree(_) => b'{',
        }
    }
}

/// Steps over the punctuation of one object or list. serde_json reads the keys and values.
struct Entries<'a> {
    /// Starts at the opening bracket, or after the last value.
    rest: &'a [u8],
    close: u8,
}

impl<'a> Entries<'a> {
    /// Whether another entry follows.
    fn advance(&mut self) -> Result<bool> {
        let (&mark, rest) = self.rest.trim_ascii_start().split_first().ok_or(Malformed)?;
        self.rest = rest.trim_ascii_start();
        match mark {
            b',' => Ok(true),
            b'{' | b'[' => Ok(self.rest.first() != Some(&self.close)),
            _ => (mark == self.close).then_some(false).ok_or(Malformed),
        }
    }

    fn key(&mut self) -> Result<SmolStr> {
        let (key, length) = first_value(self.rest)?;
        let rest = self.rest[length..].trim_ascii_start().strip_prefix(b":");
        self.rest = rest.ok_or(Malformed)?.trim_ascii_start();
        Ok(key)
    }

    fn value(&mut self) -> Result<&'a [u8]> {
        let (value, rest) = self.rest.split_at(value_length(self.rest)?);
        self.rest = rest.trim_ascii_start();
        matches!(self.rest.first(), Some(b',' | b'}' | b']')).then_some(value).ok_or(Malformed)
    }
}

/// The length of the JSON value that starts the text.
///
/// An object or a list is measured by its own kind of bracket alone, several times as fast as a
/// parser would. What is wrong within it shows when somebody parses it.
pub fn value_length(text: &[u8]) -> Result<usize> {
    let (open, close) = match text.first().ok_or(Malformed)? {
        b'{' => (b'{', b'}'),
        b'[' => (b'[', b']'),
        _ => return first_value::<IgnoredAny>(text).map(|(_, length)| length),
    };
    let (mut at, mut depth, mut in_string) = (0, 0usize, false);
    loop {
        let rest = text.get(at..).ok_or(Malformed)?;
        let found = memchr::memchr3(open, close, b'\\', rest).ok_or(Malformed)?;
        in_string ^= rest[..found].iter().fold(false, |odd, &byte| odd ^ (byte == b'"'));
        at += found + 1;
        match rest[found] {
            b'\\' => at += 1,
            _ if in_string => {}
            bracket if bracket == open => depth += 1,
            _ if depth == 1 => return Ok(at),
            _ => depth -= 1,
        }
    }
}

fn first_value<'a, T: Deserialize<'a>>(text: &'a [u8]) -> Result<(T, usize)> {
    let mut values = serde_json::Deserializer::from_slice(text).into_iter();
    let value = values.next().and_then(Result::ok).ok_or(Malformed)?;
    Ok((value, values.byte_offset()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::FieldPath;

    fn items(document: &Document<'_>, path: &str) -> Option<String> {
        let mut found = Vec::new();
        let mut collect = |part: Part<'_>| part.parse().map(|value| found.push(value.to_string()));
        document.root().each(FieldPath::from(path).steps(), &mut collect).ok()?;
        Some(found.join(" "))
    }

    #[test]
    fn text_and_tree_give_the_same_items() {
        let text = br#" {"x": {"y": "]}\"{\\"}, "it\u0065ms": {"a": {"vms": [1, {"b": 2}]}, "b": {}, "c": {"vms": [ ]},
            "d": {"vms": [3]}}, "y": 1}"#;
        for document in [Document::Json(text), Document::Tree(json::parse(text).unwrap())] {
            assert_eq!(items(&document, "items.*.vms").unwrap(), r#"1 {"b":2} 3"#);
            assert_eq!(items(&document, "missing.vms").unwrap(), "");
        }
    }

    #[test]
    fn a_broken_list_is_not_a_short_one() {
        for text in [r#"{"a": [1, 2"#, r#"{"a": [1 2]}"#, r#"{"a": [1,]}"#, r#"{"b": 1"#, "", "<a>"]
        {
            assert_eq!(items(&Document::Json(text.as_bytes()), "a"), None, "{text}");
        }
    }
}
