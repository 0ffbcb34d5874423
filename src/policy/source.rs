//! One YAML file, with the line of each of its keys.

use std::fmt;

use anyhow::anyhow;
use serde::de::{DeserializeOwned, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_saphyr::{Location, RenderOptions, SnippetMode, Spanned, UserMessageFormatter};

use super::mistake::{Mistake, quoted};

/// One document of a file.
pub(super) struct Source {
    pub file: String,
    pub value: Value,
    positions: Positions,
}

impl Source {
    /// The documents that are not empty.
    pub fn documents(file: &str, bytes: &[u8]) -> anyhow::Result<Vec<Source>> {
        let syntax_error = |error: serde_saphyr::Error| {
            // The lines around a mistake may hold secrets.
            let mut options = RenderOptions::new(&UserMessageFormatter);
            options.snippets = SnippetMode::Off;
            let mut message = error.without_snippet().render_with_options(options);
            // Text that is copied from a web page often has these, and no editor shows them.
            let text = String::from_utf8_lossy(bytes);
            if let Some(line) = text.lines().position(|line| line.contains('\u{a0}')) {
                message += &format!(". Line {} has a no-break space in place of a space", line + 1);
            }
            located(file, error.location(), &format!("not valid YAML: {message}"))
        };
        let values = parse::<Value>(bytes).map_err(syntax_error)?;
        let all_positions = parse::<Spanned<Positions>>(bytes).map_err(syntax_error)?;
        let source = |(value, positions): (Value, Spanned<Positions>)| Source {
            file: file.to_owned(),
            value,
            positions: Positions { at: Some(positions.referenced), ..positions.value },
        };
        Ok(values.into_iter().zip(all_positions).map(source).collect())
    }

    /// How many steps of the path this document has.
    pub fn depth_of(&self, path: &[String]) -> usize {
        self.positions.follow(path).1
    }

    /// The mistake with its file, its line and its path.
    pub fn error_at(&self, mistake: &Mistake) -> anyhow::Error {
        let (node, _) = self.positions.follow(&mistake.path);
        let named = quoted(&mistake.message).next().and_then(|word| node.find(word));
        let mut place = String::new();
        for step in &mistake.path {
            match step.parse::<u16>() {
                Ok(index) => place += &format!("[{index}]"),
                Err(_) if place.is_empty() => place += step,
                Err(_) => place += &format!(".{step}"),
            }
        }
        let separator = if place.is_empty() { "" } else { ": " };
        let message = format!("{place}{separator}{}", mistake.message);
        located(&self.file, named.unwrap_or(node).at, &message)
    }
}

fn located(file: &str, at: Option<Location>, message: &str) -> anyhow::Error {
    let message = message.replace(char::is_control, " ");
    match at {
        Some(at) => anyhow!("{file}, line {}: {message}", at.line()),
        None => anyhow!("{file}: {message}"),
    }
}

fn parse<T: DeserializeOwned>(mut bytes: &[u8]) -> Result<Vec<T>, serde_saphyr::Error> {
    // `off` stays a word, and an account number keeps its leading zero.
    let options = serde_saphyr::options! {
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        budget: serde_saphyr::budget! { enforce_alias_anchor_ratio: false },
    };
    serde_saphyr::read_with_options(&mut bytes, options).collect()
}

/// A key, a list item or a whole document.
#[derive(Default)]
struct Positions {
    at: Option<Location>,
    /// Its key, or its position in its list.
    step: String,
    text: Option<String>,
    children: Vec<Positions>,
}

impl Positions {
    /// The deepest node on the path, and its depth.
    fn follow(&self, path: &[String]) -> (&Positions, usize) {
        let next = |step: &String| self.children.iter().find(|child| child.step == *step);
        match path.first().and_then(next) {
            None => (self, 0),
            Some(child) => {
                let (node, depth) = child.follow(&path[1..]);
                (node, depth + 1)
            }
        }
    }

    /// The first key or value that is this word.
    fn find(&self, word: &str) -> Option<&Positions> {
        if self.step == word || self.text.as_deref() == Some(word) {
            return Some(self);
        }
        self.children.iter().find_map(|child| child.find(word))
    }
}

impl<'de> Deserialize<'de> for Positions {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Positions::default())
    }
}

impl<'de> Visitor<'de> for Positions {
    type Value = Positions;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("YAML")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Positions, A::Error> {
        while let Some((key, child)) = map.next_entry::<Spanned<String>, Positions>()? {
            self.children.push(Positions { at: Some(key.referenced), step: key.value, ..child });
        }
        Ok(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Positions, A::Error> {
        while let Some(item) = items.next_element::<Spanned<Positions>>()? {
            let step = self.children.len().to_string();
            self.children.push(Positions { at: Some(item.referenced), step, ..item.value });
        }
        Ok(self)
    }

    fn visit_str<E>(self, text: &str) -> Result<Positions, E> {
        Ok(Positions { text: Some(text.to_owned()), ..self })
    }

    fn visit_bool<E>(self, _: bool) -> Result<Positions, E> {
        Ok(self)
    }

    fn visit_i64<E>(self, _: i64) -> Result<Positions, E> {
        Ok(self)
    }

    fn visit_u64<E>(self, _: u64) -> Result<Positions, E> {
        Ok(self)
    }

    fn visit_f64<E>(self, _: f64) -> Result<Positions, E> {
        Ok(self)
    }

    fn visit_unit<E>(self) -> Result<Positions, E> {
        Ok(self)
    }
}
