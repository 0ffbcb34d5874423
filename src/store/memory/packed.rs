//! A record's encoding, compressed against a sample of other records from its table.
//!
//! Records of one type share their field names, and most of their paths and values.

use std::sync::Arc;

use lz4_flex::block::{compress_prepend_size_with_dict, decompress_size_prepended_with_dict};

/// LZ4 reads the whole sample for each record that it compresses.
const SAMPLE_BYTES: usize = 4096;
/// Records drift away from a sample, as their times do.
const USES_OF_A_SAMPLE: usize = 4096;

#[derive(Default)]
struct Sample(Vec<u8>);

#[derive(Default)]
pub(super) struct Encoded {
    bytes: Box<[u8]>,
    /// `None` if the bytes are not compressed.
    sample: Option<Arc<Sample>>,
}

impl From<Vec<u8>> for Encoded {
    fn from(plain: Vec<u8>) -> Self {
        Self { bytes: plain.into(), sample: None }
    }
}

impl Encoded {
    pub fn is_packed(&self) -> bool {
        self.sample.is_some()
    }

    pub fn weight(&self) -> usize {
        self.bytes.len()
    }

    pub fn plain(&self) -> Option<Vec<u8>> {
        match &self.sample {
            Some(sample) => decompress_size_prepended_with_dict(&self.bytes, &sample.0).ok(),
            None => Some(self.bytes.to_vec()),
        }
    }
}

/// Packs the records of one table.
#[derive(Default)]
pub(super) struct Packer {
    current: Arc<Sample>,
    uses_left: usize,
    next: Vec<u8>,
    /// Earlier samples, which live on for as long as a record needs them.
    retired: Vec<Arc<Sample>>,
}

impl Packer {
    pub fn pack(&mut self, plain: &[u8]) -> Encoded {
        match self.uses_left.checked_sub(1) {
            Some(left) => self.uses_left = left,
            None => self.sample(plain),
        }
        let packed = compress_prepend_size_with_dict(plain, &self.current.0);
        // A copy, since an allocator may shrink a block without moving it.
        Encoded { bytes: packed.as_slice().into(), sample: Some(Arc::clone(&self.current)) }
    }

    /// The bytes of the samples that are in use.
    pub fn weight(&self) -> usize {
        self.retired.len() * SAMPLE_BYTES
    }

    fn sample(&mut self, plain: &[u8]) {
        self.next.extend(plain.iter().take(SAMPLE_BYTES - self.next.len()));
        if self.next.len() == SAMPLE_BYTES {
            let fresh = Arc::new(Sample(self.next.drain(..).collect()));
            self.retired.push(std::mem::replace(&mut self.current, fresh));
            self.retired.retain(|sample| Arc::strong_count(sample) > 1);
            self.uses_left = USES_OF_A_SAMPLE;
        }
    }
}
