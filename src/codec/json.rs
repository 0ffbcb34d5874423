//! Parses JSON, and refuses what two parsers could read differently.

use std::cell::Cell;
use std::fmt;

use serde::de::{DeserializeSeed, Error, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use super::{DEEPEST, DecodeError, Result, ValueBudget};

/// A repeated key is an error, because the cloud may take either of its values.
pub fn parse(bytes: &[u8]) -> Result<Value> {
    parse_within(bytes, &ValueBudget::new())
}

pub fn parse_within(bytes: &[u8], budget: &ValueBudget) -> Result<Value> {
    let error = &Cell::new(DecodeError::Malformed);
    let mut deserializer = serde_json::Deserializer::from_slice(bytes);
    let value = Strict { depth: 0, budget, error }.deserialize(&mut deserializer);
    value.and_then(|value| deserializer.end().map(|()| value)).map_err(|_| error.get())
}

/// As [`parse`], but an empty body is an empty object.
pub fn parse_body(bytes: &[u8]) -> Result<Value> {
    if bytes.trim_ascii().is_empty() { Ok(Map::new().into()) } else { parse(bytes) }
}

#[derive(Clone, Copy)]
struct Strict<'a> {
    depth: usize,
    budget: &'a ValueBudget,
    /// serde's errors carry only text, so the reason is left here.
    error: &'a Cell<DecodeError>,
}

impl Strict<'_> {
    fn fail<E: Error>(self, error: DecodeError) -> E {
        self.error.set(error);
        E::custom(error)
    }

    fn deeper<E: Error>(self) -> Result<Self, E> {
        let inner = (self.depth < DEEPEST).then_some(Strict { depth: self.depth + 1, ..self });
        inner.ok_or_else(|| self.fail(DecodeError::TooDeep))
    }
}

impl<'de> DeserializeSeed<'de> for Strict<'_> {
    type Value = Value;

    fn deserialize<D: serde::Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        self.budget.take(1).map_err(|error| self.fail::<D::Error>(error))?;
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Strict<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<Value, E> {
        // Whole numbers this large arrive rounded, so two of them could look alike.
        let rounded = (i64::MAX as f64..1e40).contains(&value.abs());
        if rounded { Err(self.fail(DecodeError::Ambiguous)) } else { Ok(value.into()) }
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let inner = self.deeper()?;
        std::iter::from_fn(|| items.next_element_seed(inner).transpose()).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Value, A::Error> {
        let inner = self.deeper()?;
        let mut map = Map::new();
        while let Some(key) = members.next_key::<String>()? {
            if map.insert(key, members.next_value_seed(inner)?).is_some() {
                return Err(self.fail(DecodeError::Ambiguous));
            }
        }
        Ok(map.into())
    }
}
