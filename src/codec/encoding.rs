//! Content encodings.

use std::io::Read;

use bytes::Bytes;
use flate2::read::{MultiGzDecoder, ZlibDecoder};

use super::{DecodeError, LARGEST_BODY, Result};

/// The body without its `Content-Encoding`.
pub fn inflate(encoding: Option<&[u8]>, body: &Bytes) -> Result<Bytes> {
    let decoder: &mut dyn Read = match encoding.map(<[u8]>::to_ascii_lowercase).as_deref() {
        None | Some(b"identity") => return Ok(body.clone()),
        Some(b"gzip" | b"x-gzip") => &mut MultiGzDecoder::new(&body[..]),
        Some(b"deflate") => &mut ZlibDecoder::new(&body[..]),
        Some(_) => return Err(DecodeError::UnknownEncoding),
    };
    let mut inflated = Vec::new();
    let length = decoder.take(LARGEST_BODY as u64 + 1).read_to_end(&mut inflated);
    DecodeError::TooLarge.unless(length.or(Err(DecodeError::Malformed))? <= LARGEST_BODY)?;
    Ok(inflated.into())
}
