use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A 128-bit XXH3 hash, written as 32 hexadecimal digits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Digest([u8; 16]);

impl Digest {
    pub(crate) fn of(bytes: &[u8]) -> Self {
        Self(xxhash_rust::xxh3::xxh3_128(bytes).to_be_bytes())
    }

    pub(super) fn of_all(digests: impl IntoIterator<Item = Self>) -> Self {
        Self::of(digests.into_iter().map(|digest| digest.0).collect::<Vec<_>>().as_flattened())
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", u128::from_be_bytes(self.0))
    }
}

impl Serialize for Digest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Digest {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        let value = u128::from_str_radix(&text, 16).ok().filter(|_| text.len() == 32);
        let value = value.ok_or_else(|| serde::de::Error::custom("a fingerprint must have 32 hexadecimal digits"))?;
        Ok(Self(value.to_be_bytes()))
    }
}

/// Values on their way into a digest, written so that different sequences give different bytes.
pub(super) struct Transcript(Vec<u8>);

impl Default for Transcript {
    /// With room for a typical function, which saves growing it several times.
    fn default() -> Self {
        Self(Vec::with_capacity(1000))
    }
}

impl Transcript {
    pub fn numbers<const N: usize>(&mut self, numbers: [u64; N]) -> &mut Self {
        self.0.extend_from_slice(numbers.map(u64::to_le_bytes).as_flattened());
        self
    }

    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.numbers([bytes.len() as u64]).0.extend_from_slice(bytes);
        self
    }

    pub fn digest(&mut self, digest: Digest) -> &mut Self {
        self.0.extend_from_slice(&digest.0);
        self
    }

    pub fn finish(&self) -> Digest {
        Digest::of(&self.0)
    }
}
