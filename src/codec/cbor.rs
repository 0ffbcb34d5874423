//! Parses CBOR into the tree of its JSON form. Bytes become base64, and a time its seconds.

use base64::prelude::{BASE64_STANDARD, Engine};
use ciborium::Value as Cbor;
use ciborium_ll::{Decoder, Header};
use serde_json::{Map, Number, Value};

use super::DecodeError::{Ambiguous, Malformed, TooDeep};
use super::{DEEPEST, MOST_VALUES, Result, ValueBudget};

const EPOCH_TIME: u64 = 1;

/// An empty body is an empty object. A value that JSON cannot hold is an error.
pub fn parse(mut bytes: &[u8]) -> Result<Value> {
    if bytes.is_empty() {
        return Ok(Map::new().into());
    }
    // Each value takes at least one byte, so a shorter body is within the limit.
    if bytes.len() > MOST_VALUES {
        count_values(bytes, &ValueBudget::new())?;
    }
    match ciborium::de::from_reader_with_recursion_limit(&mut bytes, DEEPEST) {
        Ok(cbor) if bytes.is_empty() => tree(cbor),
        Err(ciborium::de::Error::RecursionLimitExceeded) => Err(TooDeep),
        _ => Err(Malformed),
    }
}

pub fn encode(value: &Value) -> Vec<u8> {
    let mut bytes = Vec::new();
    // Writing a tree to a vector cannot fail.
    let _ = ciborium::into_writer(value, &mut bytes);
    bytes
}

/// Keys count too.
fn count_values(mut bytes: &[u8], budget: &ValueBudget) -> Result<()> {
    while !bytes.is_empty() {
        budget.take(1)?;
        let header = Decoder::from(&mut bytes).pull().or(Err(Malformed))?;
        if let Header::Bytes(Some(length)) | Header::Text(Some(length)) = header {
            bytes = bytes.get(length..).ok_or(Malformed)?;
        }
    }
    Ok(())
}

fn tree(cbor: Cbor) -> Result<Value> {
    Ok(match cbor {
        Cbor::Null => Value::Null,
        Cbor::Bool(flag) => flag.into(),
        Cbor::Integer(number) => Number::from_i128(number.into()).ok_or(Ambiguous)?.into(),
        Cbor::Float(number) => Number::from_f64(number).ok_or(Ambiguous)?.into(),
        Cbor::Text(text) => text.into(),
        Cbor::Bytes(bytes) => BASE64_STANDARD.encode(bytes).into(),
        Cbor::Tag(EPOCH_TIME, seconds) => tree(*seconds)?,
        Cbor::Array(items) => items.into_iter().map(tree).collect::<Result<_>>()?,
        Cbor::Map(entries) => {
            let mut members = Map::new();
            for (key, value) in entries {
                let key = key.into_text().or(Err(Ambiguous))?;
                Ambiguous.unless(members.insert(key, tree(value)?).is_none())?;
            }
            members.into()
        }
        _ => return Err(Ambiguous),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_message_reads_as_its_json_does() {
        // An open-ended map of bytes, a time and a half-precision float.
        let bytes = b"\xbf\x61b\x42hi\x61t\xc1\x18\x64\x61f\xf9\x3e\x00\xff";
        assert_eq!(parse(bytes), Ok(json!({"b": "aGk=", "t": 100, "f": 1.5})));
        let value = json!({"a": [1, -2, null, true, "x"]});
        assert_eq!(parse(&encode(&value)), Ok(value));
    }

    #[test]
    fn what_two_parsers_could_read_differently_is_refused() {
        let deep = [vec![0x81; DEEPEST + 1], vec![0]].concat();
        let cases: [(&str, &[u8]); 7] = [
            ("a repeated key", b"\xa2\x61a\x01\x61a\x02"),
            ("a number as a key", b"\xa1\x01\x02"),
            ("trailing bytes", b"\xa0\x00"),
            ("not a number", b"\xf9\x7e\x00"),
            ("an unknown tag", b"\xd8\x20\x61a"),
            ("a length far past the end", b"\x9b\x7f\xff\xff\xff\xff\xff\xff\xff"),
            ("too deep", &deep),
        ];
        for (case, bytes) in cases {
            assert_eq!(parse(bytes).ok(), None, "{case}");
        }
    }
}
