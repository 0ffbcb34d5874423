//! Keyed digests: what noopgate keeps in place of a value.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use smol_str::SmolStr;

/// 128 bits of keyed BLAKE3.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest(pub [u8; 16]);

impl Digest {
    /// Stands for "no value".
    pub const ABSENT: Digest = Digest([0; 16]);

    /// Twelve hex digits: enough for people to tell two values apart.
    pub fn short(&self) -> SmolStr {
        let digits = self.0[..6].iter().flat_map(|byte| [byte >> 4, byte & 15]);
        digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect()
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", u128::from_be_bytes(self.0))
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.short())
    }
}

impl Serialize for Digest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.collect_str(self)
        } else {
            serializer.serialize_u128(u128::from_be_bytes(self.0))
        }
    }
}

impl<'de> Deserialize<'de> for Digest {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let number = if deserializer.is_human_readable() {
            u128::from_str_radix(&String::deserialize(deserializer)?, 16)
                .map_err(serde::de::Error::custom)?
        } else {
            u128::deserialize(deserializer)?
        };
        Ok(Digest(number.to_be_bytes()))
    }
}

/// The secret behind every digest. Without it, a digest cannot be tested against guesses.
#[derive(Clone)]
pub struct Key([u8; 32]);

impl Key {
    /// Derives the key from secret bytes of any length, such as a key file's.
    pub fn derive(secret: &[u8]) -> Self {
        Key(blake3::derive_key("noopgate fingerprint key", secret))
    }

    pub fn digest(&self, bytes: &[u8]) -> Digest {
        truncate(blake3::keyed_hash(&self.0, bytes))
    }

    /// One digest of several parts. Moving a byte from one part to the next changes it.
    pub fn digest_parts(&self, parts: &[&[u8]]) -> Digest {
        let mut hasher = blake3::Hasher::new_keyed(&self.0);
        for part in parts {
            hasher.update(&(part.len() as u64).to_le_bytes()).update(part);
        }
        truncate(hasher.finalize())
    }
}

fn truncate(hash: blake3::Hash) -> Digest {
    Digest(std::array::from_fn(|index| hash.as_bytes()[index]))
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Key(..)")
    }
}
