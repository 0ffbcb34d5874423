//! Text files as editors save them.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

/// Drops a byte order mark, and turns the UTF-16 that one announces into UTF-8.
pub fn as_utf8(input: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input)
}

pub fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    as_utf8(File::open(path)?).read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub fn read_text(path: &Path) -> io::Result<String> {
    io::read_to_string(as_utf8(File::open(path)?))
}
