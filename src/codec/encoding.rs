//! Content encodings.

use std::io::Read;

use bytes::Bytes;
use flate2::read::{MultiGzDecoder, ZlibDecoder};

use super::LARGEST_BODY;

/// The body without its `Content-Encoding`. `None` if that is unknown or damaged, or if the result
/// is over [`LARGEST_BODY`].
pub fn inflate(encoding: Option<&[u8]>, body: &Bytes) -> Option<Bytes> {
    let decoder: &mut dyn Read = match encoding.map(<[u8]>::to_ascii_lowercase).as_deref() {
        None | Some(b"identity") => return Some(body.clone()),
        Some(b"gzip" | b"x-gzip") => &mut MultiGzDecoder::new(&body[..]),
        Some(b"deflate") => &mut ZlibDecoder::new(&body[..]),
        Some(_) => return None,
    };
    let mut inflated = Vec::new();
    decoder.take(LARGEST_BODY as u64 + 1).read_to_end(&mut inflated).ok()?;
    (inflated.len() <= LARGEST_BODY).then(|| inflated.into())
}
