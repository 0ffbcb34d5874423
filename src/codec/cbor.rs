//! CBOR to the tree that the same message gives in JSON: bytes as base64, a time as its seconds.

use base64::prelude::{BASE64_STANDARD, Engine};
use ciborium::Value as Cbor;
use ciborium_ll::{Decoder, Header};
use serde_json::{Map, Number, Value};

use super::{DEEPEST, MOST_VALUES, ValueBudget};

const EPOCH_TIME: u64 = 1;

/// An empty body is an empty object. `None` for broken CBOR, trailing bytes, a tree past the
/// limits, a repeated key, or a value that JSON cannot hold.
pub fn parse(mut bytes: &[u8]) -> Option<Value> {
    if bytes.is_empty() {
        return Some(Map::new().into());
    }
    if bytes.len() > MOST_VALUES {
        count(bytes, &ValueBudget::new())?;
    }
    let cbor = ciborium::de::from_reader_with_recursion_limit(&mut bytes, DEEPEST).ok()?;
    bytes.is_empty().then(|| tree(cbor))?
}

pub fn encode(value: &Value) -> Vec<u8> {
    let mut bytes = Vec::new();
    // Writing a tree to a vector cannot fail.
    let _ = ciborium::into_writer(value, &mut bytes);
    bytes
}

/// Keys count too.
fn count(mut bytes: &[u8], budget: &ValueBudget) -> Option<()> {
    while !bytes.is_empty() {
        budget.take(1)?;
        let header = Decoder::from(&mut bytes).pull().ok()?;
        if let Header::Bytes(Some(length)) | Header::Text(Some(length)) = header {
            bytes = bytes.get(length..)?;
        }
    }
    Some(())
}

fn tree(cbor: Cbor) -> Option<Value> {
    Some(match cbor {
        Cbor::Null => Value::Null,
        Cbor::Bool(flag) => flag.into(),
        Cbor::Integer(number) => Number::from_i128(number.into())?.into(),
        Cbor::Float(number) => Number::from_f64(number)?.into(),
        Cbor::Text(text) => text.into(),
        Cbor::Bytes(bytes) => BASE64_STANDARD.encode(bytes).into(),
        Cbor::Tag(EPOCH_TIME, seconds) => tree(*seconds)?,
        Cbor::Array(items) => items.into_iter().map(tree).collect::<Option<_>>()?,
        Cbor::Map(entries) => {
            let mut members = Map::new();
            for (key, value) in entries {
                if members.insert(key.into_text().ok()?, tree(value)?).is_some() {
                    return None;
                }
            }
            members.into()
        }
        _ => return None,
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
        assert_eq!(parse(bytes), Some(json!({"b": "aGk=", "t": 100, "f": 1.5})));
        let value = json!({"a": [1, -2, null, true, "x"]});
        assert_eq!(parse(&encode(&value)), Some(value));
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
            assert_eq!(parse(bytes), None, "{case}");
        }
    }
}
