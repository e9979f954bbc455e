//! A fatbin holds the device code of one translation unit, with an entry for each architecture.

use crate::{Architecture, CodeKind, Error, Result, slice_at, u16_at, u32_at, u64_at};

/// The first bytes of a fatbin.
pub const MAGIC: [u8; 4] = 0xBA55_ED50_u32.to_le_bytes();
/// How many bytes [`Fatbin::size_from_header`] needs.
pub const HEADER_BYTES: usize = 16;
/// The largest entry that is unpacked.
pub const MAX_UNPACKED_BYTES: u64 = 1 << 30;

const ENTRY_HEADER_BYTES: u32 = 64;
/// One byte of an LZ4 block adds at most this many to the output.
const LZ4_MAX_RATIO: u64 = 255;
/// zstd has no such bound. Code packs about 15 to 1, and only arrays of zeros go far beyond that.
const ZSTD_MAX_RATIO: u64 = 1000;
/// What any zstd entry may unpack to.
const ZSTD_FREE_BYTES: u64 = 256 << 20;

const FLAG_LZ4: u64 = 0x2000;
const FLAG_ZSTD: u64 = 0x8000;
const FLAG_ARCHITECTURE_SPECIFIC: u64 = 0x10_0000;
const FLAG_FAMILY_SPECIFIC: u64 = 0x20_0000;

/// A fatbin whose entries are still packed.
#[derive(Clone, Debug)]
pub struct Fatbin<'a> {
    /// The bytes it takes, with its header.
    pub size: usize,
    /// Its entries in order.
    pub entries: Vec<Entry<'a>>,
}

impl<'a> Fatbin<'a> {
    /// The size of the fatbin that starts with `header`, for callers that have only its address.
    pub fn size_from_header(header: &[u8]) -> Result<u64> {
        let (Some(version), Some(header_size), Some(size)) = (u16_at(header, 4), u16_at(header, 6), u64_at(header, 8))
        else {
            return Err(Error::new("the header is truncated"));
        };
        if !header.starts_with(&MAGIC) {
            return Err(Error::new("the fatbin magic number is missing"));
        }
        if version != 1 || usize::from(header_size) != HEADER_BYTES {
            return Err(Error::new(format!("unknown version {version} with a header of {header_size} bytes")));
        }
        Ok(size.saturating_add(HEADER_BYTES as u64))
    }

    /// Reads the fatbin at the start of `bytes`, which may go on after it.
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let size = Self::size_from_header(bytes)?;
        let bytes = slice_at(bytes, 0, size)
            .ok_or_else(|| Error::new(format!("truncated: it claims {size} bytes and {} are left", bytes.len())))?;
        let mut entries = Vec::new();
        let mut offset = HEADER_BYTES;
        while offset < bytes.len() {
            let entry = Entry::parse(&bytes[offset..]).ok_or_else(|| {
                Error::new(format!("entry {} at +{offset:#x}: its sizes do not fit the fatbin", entries.len() + 1))
            })?;
            offset += entry.stored_bytes;
            entries.push(entry);
        }
        Ok(Self { size: bytes.len(), entries })
    }
}

/// How an entry is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    /// As it is.
    None,
    /// One raw LZ4 block.
    Lz4,
    /// One zstd frame.
    Zstd,
    /// Packed in a way that we cannot undo, as LTO IR is.
    Unknown,
}

/// One cubin, PTX module or other image.
#[derive(Clone, Debug)]
pub struct Entry<'a> {
    /// What it is and what it was compiled for.
    pub architecture: Architecture,
    /// How `payload` is packed.
    pub compression: Compression,
    /// The bytes as they are stored.
    pub payload: &'a [u8],
    /// The room it takes, with its header and padding.
    pub stored_bytes: usize,
    /// The size that it claims to have when unpacked.
    pub unpacked_bytes: u64,
}

impl<'a> Entry<'a> {
    /// An entry for a cubin or PTX module that stands outside any fatbin.
    pub fn bare(architecture: Architecture, payload: &'a [u8]) -> Self {
        let size = payload.len();
        Self { architecture, compression: Compression::None, payload, stored_bytes: size, unpacked_bytes: size as u64 }
    }

    fn parse(bytes: &'a [u8]) -> Option<Self> {
        let header_size = u32_at(bytes, 4).filter(|&size| size >= ENTRY_HEADER_BYTES)?;
        let padded = slice_at(bytes, header_size.into(), u64_at(bytes, 8)?)?;
        let (packed_size, flags) = (u32_at(bytes, 16)?, u64_at(bytes, 40)?);
        let kind = match u16_at(bytes, 0)? {
            1 => CodeKind::Ptx,
            2 => CodeKind::Cubin,
            8 => CodeKind::LtoIr,
            other => CodeKind::Other(other),
        };
        let suffix = [(FLAG_ARCHITECTURE_SPECIFIC, 'a'), (FLAG_FAMILY_SPECIFIC, 'f')]
            .into_iter()
            .find_map(|(flag, suffix)| (flags & flag != 0).then_some(suffix));
        let compression = match flags & (FLAG_LZ4 | FLAG_ZSTD) {
            0 if packed_size == 0 => Compression::None,
            FLAG_LZ4 if kind != CodeKind::LtoIr => Compression::Lz4,
            FLAG_ZSTD if kind != CodeKind::LtoIr => Compression::Zstd,
            _ => Compression::Unknown,
        };
        let (payload, unpacked_bytes) = match compression {
            Compression::None | Compression::Unknown => (padded, padded.len() as u64),
            Compression::Lz4 | Compression::Zstd => (slice_at(padded, 0, packed_size.into())?, u64_at(bytes, 56)?),
        };
        Some(Self {
            architecture: Architecture { kind, sm: u32_at(bytes, 28)?, suffix },
            compression,
            payload,
            stored_bytes: header_size as usize + padded.len(),
            unpacked_bytes,
        })
    }

    /// The image itself; PTX comes without the zero bytes that pad it.
    ///
    /// A packed entry is unpacked into `buffer`. Reusing one for many entries saves most of the page faults.
    pub fn unpack<'b>(&'b self, buffer: &'b mut Vec<u8>) -> Result<&'b [u8]> {
        let image = match self.compression {
            Compression::None => self.payload,
            Compression::Unknown => return Err(Error::new("it is compressed in an unknown way")),
            Compression::Lz4 | Compression::Zstd => self.decompress(buffer)?,
        };
        let padding = match self.architecture.kind {
            CodeKind::Ptx => image.iter().rev().take_while(|&&byte| byte == 0).count(),
            _ => 0,
        };
        Ok(&image[..image.len() - padding])
    }

    fn decompress<'b>(&self, buffer: &'b mut Vec<u8>) -> Result<&'b [u8]> {
        let (packed, claimed) = (self.payload.len() as u64, self.unpacked_bytes);
        let is_lz4 = self.compression == Compression::Lz4;
        let plausible = if is_lz4 { packed * LZ4_MAX_RATIO } else { packed * ZSTD_MAX_RATIO + ZSTD_FREE_BYTES };
        let limit = plausible.min(MAX_UNPACKED_BYTES);
        if claimed > limit {
            return Err(Error::new(format!("{packed} bytes claim to unpack to {claimed}, over the limit of {limit}")));
        }
        let size = claimed as usize;
        if buffer.len() < size {
            // Fresh zeroed pages cost nothing until they are written, so a false claim takes no memory.
            *buffer = vec![0; size];
        }
        let image = &mut buffer[..size];
        let written = if is_lz4 {
            lz4_flex::block::decompress_into(self.payload, image).map_err(|e| Error::new(e).within("corrupt LZ4 data"))
        } else {
            zstd::bulk::decompress_to_buffer(self.payload, image).map_err(|e| Error::new(e).within("corrupt zstd data"))
        }?;
        if written != size {
            return Err(Error::new(format!("it claims to unpack to {size} bytes but gives {written}")));
        }
        Ok(image)
    }
}
