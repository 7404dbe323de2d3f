//! Ids that come from content.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use sha2::{Digest, Sha256};

/// The first `BYTES` bytes of a SHA-256, written in lower-case hex.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id<const BYTES: usize>(pub [u8; BYTES]);

/// The SHA-256 of a tool's canonical text. It is kept whole because a server chooses what is hashed.
pub type ToolId = Id<32>;

/// The SHA-256 of a reading's tool ids and instructions.
pub type ToolsetId = Id<32>;

/// Text that is not an id.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("an id is {0} hexadecimal digits")]
pub struct InvalidId(usize);

impl<const BYTES: usize> Id<BYTES> {
    /// The id of these bytes.
    pub fn of(content: impl AsRef<[u8]>) -> Self {
        Self::finish(Sha256::new_with_prefix(content))
    }

    /// The id of several parts, each hashed after its length as eight big-endian bytes so that borders count.
    pub fn of_parts(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        let mut hasher = Sha256::new();
        for part in parts {
            hasher.update((part.as_ref().len() as u64).to_be_bytes());
            hasher.update(part);
        }
        Self::finish(hasher)
    }

    /// What it displays as, made several times faster.
    pub fn to_hex(self) -> String {
        const_hex::encode(self.0)
    }

    fn finish(hasher: Sha256) -> Self {
        let digest = hasher.finalize();
        Self(std::array::from_fn(|index| digest[index]))
    }
}

impl<const BYTES: usize> AsRef<[u8]> for Id<BYTES> {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl<const BYTES: usize> fmt::Display for Id<BYTES> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(const_hex::Buffer::<BYTES>::new().format(&self.0))
    }
}

impl<const BYTES: usize> fmt::Debug for Id<BYTES> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl<const BYTES: usize> FromStr for Id<BYTES> {
    type Err = InvalidId;

    fn from_str(text: &str) -> Result<Self, InvalidId> {
        let mut bytes = [0; BYTES];
        // The decoder skips a leading `0x`, which would give each id a second spelling.
        let is_id = text.len() == BYTES * 2 && const_hex::decode_to_slice(text, &mut bytes).is_ok();
        is_id.then_some(Self(bytes)).ok_or(InvalidId(BYTES * 2))
    }
}

impl<const BYTES: usize> Serialize for Id<BYTES> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de, const BYTES: usize> Deserialize<'de> for Id<BYTES> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}
