//! Splits a long list into smaller documents as it arrives.
//!
//! Each part is a whole document of the list's own shape with some of the items, so it is decoded
//! like any short answer. What stands before the items is in the first part, and what follows them
//! is in the last.

mod json;
mod xml;

use std::io::{self, Write};

use bytes::{Buf, Bytes};
use flate2::write::{MultiGzDecoder, ZlibDecoder};
use smol_str::SmolStr;

use super::{DecodeError, LARGEST_BODY, Result};

/// Uncompressed input is taken this much at a time, so that a part is not much longer than asked.
const STEP_BYTES: usize = 32 << 10;

pub struct Splitter {
    /// Its output is the part that is being gathered.
    inflater: Inflater,
    /// Where the items lie. With no steps, the document is not split.
    items: Vec<SmolStr>,
    part_bytes: usize,
    /// It is chosen by the document's first byte.
    scanner: Option<Box<dyn Scanner>>,
}

trait Scanner: Send {
    /// Reads on in `text`, up to the first gap between two items that lies past `least` bytes.
    /// After it has found one, the next `text` starts with [`Cut::openers`].
    fn scan(&mut self, text: &[u8], least: usize) -> Option<Cut>;
}

struct Cut {
    end: usize,
    closers: Vec<u8>,
    /// Where the next item starts.
    resume: usize,
    openers: Vec<u8>,
}

impl Splitter {
    /// `encoding` is the body's `Content-Encoding`.
    pub fn new(encoding: Option<&[u8]>, items: &[SmolStr], part_bytes: usize) -> Result<Self> {
        let inflater = match encoding.map(<[u8]>::to_ascii_lowercase).as_deref() {
            None | Some(b"identity") => Inflater::Identity(Vec::new()),
            Some(b"gzip" | b"x-gzip") => Inflater::Gzip(MultiGzDecoder::new(Vec::new())),
            Some(b"deflate") => Inflater::Zlib(ZlibDecoder::new(Vec::new())),
            Some(_) => return Err(DecodeError::UnknownEncoding),
        };
        Ok(Self { inflater, items: items.to_vec(), part_bytes, scanner: None })
    }

    /// Takes from `input` until a part is complete. `None` means that all of it has been taken.
    pub fn next_part(&mut self, input: &mut Bytes) -> Result<Option<Bytes>> {
        loop {
            if let Some(part) = self.cut() {
                return Ok(Some(part));
            }
            DecodeError::TooLarge.unless(self.buffered() <= LARGEST_BODY)?;
            if input.is_empty() {
                return Ok(None);
            }
            let taken = self.inflater.write(input).or(Err(DecodeError::Malformed))?;
            DecodeError::Malformed.unless(taken > 0)?;
            input.advance(taken);
        }
    }

    /// The bytes of the part that is being gathered.
    pub fn buffered(&mut self) -> usize {
        self.inflater.output().len()
    }

    /// The last part, once all input has been given.
    pub fn finish(&mut self) -> Result<Bytes> {
        let finished = match &mut self.inflater {
            Inflater::Identity(_) => Ok(()),
            Inflater::Gzip(decoder) => decoder.try_finish(),
            Inflater::Zlib(decoder) => decoder.try_finish(),
        };
        finished.or(Err(DecodeError::Malformed))?;
        Ok(std::mem::take(self.inflater.output()).into())
    }

    fn cut(&mut self) -> Option<Bytes> {
        let text = self.inflater.output();
        if self.scanner.is_none() && !self.items.is_empty() {
            self.scanner = match text.first()? {
                b'<' => Some(Box::new(xml::Xml::new(self.items.clone()))),
                b'{' | b'[' => Some(Box::new(json::Json::new(self.items.len()))),
                first if first.is_ascii_whitespace() => {
                    *text = text.trim_ascii_start().to_vec();
                    return self.cut();
                }
                _ => None,
            };
        }
        let Cut { end, closers, resume, mut openers } =
            self.scanner.as_mut()?.scan(text, self.part_bytes)?;
        openers.extend_from_slice(&text[resume..]);
        let mut part = std::mem::replace(text, openers);
        part.truncate(end);
        part.extend(closers);
        Some(part.into())
    }
}

enum Inflater {
    Identity(Vec<u8>),
    Gzip(MultiGzDecoder<Vec<u8>>),
    Zlib(ZlibDecoder<Vec<u8>>),
}

impl Inflater {
    /// The decoders take no more at once than fills their buffer, however well it compresses.
    fn write(&mut self, input: &[u8]) -> io::Result<usize> {
        match self {
            Self::Identity(output) => output.write(&input[..input.len().min(STEP_BYTES)]),
            Self::Gzip(decoder) => decoder.write(input),
            Self::Zlib(decoder) => decoder.write(input),
        }
    }

    fn output(&mut self) -> &mut Vec<u8> {
        match self {
            Self::Identity(output) => output,
            Self::Gzip(decoder) => decoder.get_mut(),
            Self::Zlib(decoder) => decoder.get_mut(),
        }
    }
}

#[cfg(test)]
mod tests {
    use flate2::Compression;
    use flate2::write::GzEncoder;

    use super::*;
    use crate::model::FieldPath;

    fn split(encoding: &str, body: &[u8], path: &str, chunk: usize) -> Result<Vec<String>> {
        let path = FieldPath::from(path);
        let mut splitter = Splitter::new(Some(encoding.as_bytes()), path.steps(), 0)?;
        let mut parts = Vec::new();
        for mut input in body.chunks(chunk).map(Bytes::copy_from_slice) {
            while let Some(part) = splitter.next_part(&mut input)? {
                parts.push(part);
            }
        }
        parts.push(splitter.finish()?);
        Ok(parts.iter().map(|part| String::from_utf8_lossy(part).into()).collect())
    }

    fn gzip(text: &[u8]) -> Vec<u8> {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(text).unwrap();
        encoder.finish().unwrap()
    }

    /// The parts are the same wherever the input is broken up.
    fn assert_parts(text: &str, path: &str, expected: &[&str]) {
        for chunk in 1..=text.len() {
            assert_eq!(split("identity", text.as_bytes(), path, chunk).unwrap(), expected);
        }
    }

    #[test]
    fn json_is_split_between_items_and_never_within_one() {
        assert_parts(
            r#" {"it\"s":{"a":{"vms":[{"n":"},{\\","d":[1,2]},{"n":2}]},"b":{"vms":[{}]}},"next":"t"}"#,
            "items.*.vms",
            &[
                r#"{"it\"s":{"a":{"vms":[{"n":"},{\\","d":[1,2]}]}}}"#,
                r#"{"it\"s":{"a":{"vms":[{"n":2}]}}}"#,
                r#"{"it\"s":{"b":{"vms":[{}]}}}"#,
                r#"{"next":"t"}"#,
            ],
        );
    }

    #[test]
    fn xml_is_split_between_items_and_never_within_one() {
        let first = "<i k='>'><vms><i/><i/></vms><![CDATA[</i><i>]]><!-- </i><i> --></i>";
        assert_parts(
            &format!(
                "<?xml version='1.0'?><R x='y'><id/><set><i><vms>{first}\n<i>2</i></vms></i>\
                 <i><vms/></i></set><next/></R>"
            ),
            "set.vms",
            &[
                &format!(
                    "<?xml version='1.0'?><R x='y'><id/><set><i><vms>{first}\n</vms></i></set></R>"
                ),
                "<R><set><i><vms><i>2</i></vms></i></set></R>",
                "<R><set><i><vms/></i></set><next/></R>",
            ],
        );
    }

    #[test]
    fn a_compressed_list_keeps_every_item_and_a_damaged_one_is_an_error() {
        let items = Vec::from_iter((0..20_000).map(|n| format!(r#"{{"n":{n}}}"#)));
        let packed = gzip(format!(r#"{{"vms":[{}]}}"#, items.join(",")).as_bytes());
        let parts = split("gzip", &packed, "vms", 1000).unwrap();
        let found = parts.iter().map(|part| &part[r#"{"vms":["#.len()..part.len() - 2]);
        assert_eq!(Vec::from_iter(found).join(","), items.join(","));
        let cut_short = split("gzip", &packed[..packed.len() - 9], "vms", 1000);
        assert_eq!(cut_short, Err(DecodeError::Malformed));
    }

    #[test]
    fn one_item_may_not_be_larger_than_a_whole_body() {
        let start = gzip(br#"{"vms":[{"n":""#);
        let endless = [start, gzip(&vec![b'a'; 1 << 20]).repeat(1000)].concat();
        assert_eq!(split("gzip", &endless, "vms", usize::MAX), Err(DecodeError::TooLarge));
    }
}
