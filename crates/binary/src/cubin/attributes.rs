//! The records of `.nv.info` sections, which hold what the driver must know about each function.

use crate::{Error, Result, u16_at, u32_at};

/// What a record is about. Unknown numbers are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tag(pub u8);

#[allow(missing_docs, reason = "these follow the EIATTR names that cuobjdump prints")]
impl Tag {
    pub const MAX_THREADS: Self = Self(0x05);
    pub const PARAM_BANK: Self = Self(0x0a);
    pub const EXTERNS: Self = Self(0x0f);
    pub const REQUIRED_THREADS: Self = Self(0x10);
    pub const FRAME_SIZE: Self = Self(0x11);
    pub const STACK_SIZE: Self = Self(0x12);
    pub const PARAM: Self = Self(0x17);
    pub const MAX_REGISTERS: Self = Self(0x1b);
    pub const REGISTERS: Self = Self(0x2f);
    pub const TOOLKIT_VERSION: Self = Self(0x37);
    pub const CLUSTER_SIZE: Self = Self(0x3d);
    pub const MAX_CLUSTER_RANK: Self = Self(0x3f);
    pub const LARGE_PARAM: Self = Self(0x45);
    pub const BARRIERS: Self = Self(0x4c);
    pub const ANNOTATIONS: Self = Self(0x55);
}

/// One record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Attribute<'a> {
    /// What it is about.
    pub tag: Tag,
    /// Its value: two bytes, or a list of 32-bit words.
    pub data: &'a [u8],
}

impl<'a> Attribute<'a> {
    /// The format whose 16-bit value is the length of the data after it.
    const SIZED: u8 = 4;

    pub(super) fn parse_all(section: &'a [u8]) -> Result<Vec<Self>> {
        let mut attributes = Vec::new();
        let mut offset = 0;
        while offset < section.len() {
            let truncated = || Error::new(format!("the record at +{offset:#x} is truncated"));
            let value = u16_at(section, offset + 2).ok_or_else(truncated)?;
            let range = match section[offset] {
                Self::SIZED => offset + 4..offset + 4 + usize::from(value),
                _ => offset + 2..offset + 4,
            };
            let data = section.get(range.clone()).ok_or_else(truncated)?;
            attributes.push(Self { tag: Tag(section[offset + 1]), data });
            offset = range.end;
        }
        Ok(attributes)
    }

    /// The value of a record that holds one small number.
    pub fn number(&self) -> Option<u32> {
        u16_at(self.data, 0).map(u32::from)
    }

    /// The 32-bit words of a longer record.
    pub fn words(&self) -> impl Iterator<Item = u32> + use<'a> {
        self.data.as_chunks().0.iter().copied().map(u32::from_le_bytes)
    }

    /// The x, y and z of a block or cluster size.
    pub fn dimensions(&self) -> Option<[u32; 3]> {
        Some([u32_at(self.data, 0)?, u32_at(self.data, 4)?, u32_at(self.data, 8)?])
    }

    /// The offset and size of the kernel parameter that the record describes, if it describes one.
    pub fn parameter(&self) -> Option<(u32, u32)> {
        let size = match self.tag {
            Tag::PARAM => u32_at(self.data, 8)? >> 18,
            Tag::LARGE_PARAM => u16_at(self.data, 8)?.into(),
            _ => return None,
        };
        Some((u16_at(self.data, 6)?.into(), size))
    }
}
