//! Parses CBOR into the tree of its JSON form. Bytes become base64, and a time its seconds.

use std::mem::discriminant;

use base64::prelude::{BASE64_STANDARD, Engine};
use ciborium_ll::{Decoder, Header, simple};
use serde_json::{Map, Number, Value};

use super::DecodeError::{Ambiguous, Malformed, TooDeep};
use super::{DEEPEST, Result, ValueBudget};

const EPOCH_TIME: u64 = 1;

/// An empty body is an empty object. A value that JSON cannot hold is an error.
pub fn parse(bytes: &[u8]) -> Result<Value> {
    if bytes.is_empty() {
        return Ok(Map::new().into());
    }
    let mut parser = Parser { rest: bytes, budget: ValueBudget::new() };
    let header = parser.header()?;
    let value = parser.value(header, 0)?;
    Malformed.unless(parser.rest.is_empty()).map(|()| value)
}

pub fn encode(value: &Value) -> Vec<u8> {
    let mut bytes = Vec::new();
    // Writing a tree to a vector cannot fail.
    let _ = ciborium::into_writer(value, &mut bytes);
    bytes
}

struct Parser<'a> {
    rest: &'a [u8],
    budget: ValueBudget,
}

impl Parser<'_> {
    fn header(&mut self) -> Result<Header> {
        Decoder::from(&mut self.rest).pull().or(Err(Malformed))
    }

    /// The header of a collection's next entry. With no count `left`, a break ends the collection.
    fn next_entry(&mut self, left: &mut Option<usize>) -> Result<Option<Header>> {
        match left {
            Some(0) => Ok(None),
            Some(left) => {
                *left -= 1;
                self.header().map(Some)
            }
            None => self.header().map(|header| Some(header).filter(|it| *it != Header::Break)),
        }
    }

    fn value(&mut self, header: Header, depth: usize) -> Result<Value> {
        self.budget.take(1)?;
        Ok(match header {
            Header::Simple(simple::NULL | simple::UNDEFINED) => Value::Null,
            Header::Simple(flag @ (simple::FALSE | simple::TRUE)) => (flag == simple::TRUE).into(),
            Header::Positive(number) => number.into(),
            Header::Negative(number) => (!i64::try_from(number).or(Err(Ambiguous))?).into(),
            Header::Float(number) => Number::from_f64(number).ok_or(Ambiguous)?.into(),
            Header::Text(_) => self.text(header)?.into(),
            Header::Bytes(_) => BASE64_STANDARD.encode(self.string(header)?).into(),
            Header::Break => return Err(Malformed),
            _ if depth >= DEEPEST => return Err(TooDeep),
            Header::Tag(EPOCH_TIME) => self.header().and_then(|it| self.value(it, depth + 1))?,
            Header::Array(mut left) => {
                let mut items = Vec::new();
                while let Some(item) = self.next_entry(&mut left)? {
                    items.push(self.value(item, depth + 1)?);
                }
                items.into()
            }
            Header::Map(mut left) => {
                let mut members = Map::new();
                while let Some(key) = self.next_entry(&mut left)? {
                    // Keys count too.
                    self.budget.take(1)?;
                    let (key, header) = (self.text(key)?, self.header()?);
                    let value = self.value(header, depth + 1)?;
                    Ambiguous.unless(members.insert(key, value).is_none())?;
                }
                members.into()
            }
            Header::Tag(_) | Header::Simple(_) => return Err(Ambiguous),
        })
    }

    fn text(&mut self, header: Header) -> Result<String> {
        Ambiguous.unless(matches!(header, Header::Text(_)))?;
        String::from_utf8(self.string(header)?).or(Err(Malformed))
    }

    /// The content of a text or a byte string, which may come in chunks of its own kind.
    fn string(&mut self, header: Header) -> Result<Vec<u8>> {
        if let Header::Text(Some(length)) | Header::Bytes(Some(length)) = header {
            return Ok(self.rest.split_off(..length).ok_or(Malformed)?.into());
        }
        let mut whole = Vec::new();
        while let Some(chunk) = self.next_entry(&mut None)? {
            Malformed.unless(discriminant(&chunk) == discriminant(&header) && chunk != header)?;
            whole.extend(self.string(chunk)?);
        }
        Ok(whole)
    }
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
    fn a_string_may_come_in_chunks() {
        let bytes = b"\x9f\x7f\x61a\x62bc\xff\x5f\x41h\x41i\xff\xff";
        assert_eq!(parse(bytes), Ok(json!(["abc", "aGk="])));
        for broken in [&b"\x7f\x41a\xff"[..], b"\x7f\x7f\xff\xff", b"\x7f\x61a", b"\x81\xff"] {
            assert_eq!(parse(broken), Err(Malformed));
        }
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
