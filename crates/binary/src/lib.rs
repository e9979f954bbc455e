//! Finds CUDA device code in files and reads it: container, then fatbin, then cubin or PTX. It never prints.
//!
//! NVIDIA specifies none of these formats. The layouts here were observed in the output of CUDA 11 to 13.

mod architecture;
#[cfg(feature = "containers")]
pub mod container;
pub mod cubin;
mod error;
pub mod fatbin;
mod lines;
pub mod occupancy;
pub mod runnable;
pub mod sass;

pub use architecture::{Architecture, CodeKind};
pub use error::{Error, Result};

/// The `N` bytes at `offset`, if all of them are there.
fn array_at<const N: usize>(bytes: &[u8], offset: usize) -> Option<[u8; N]> {
    bytes.get(offset..)?.first_chunk().copied()
}

fn u16_at(bytes: &[u8], offset: usize) -> Option<u16> {
    array_at(bytes, offset).map(u16::from_le_bytes)
}

fn u32_at(bytes: &[u8], offset: usize) -> Option<u32> {
    array_at(bytes, offset).map(u32::from_le_bytes)
}

#[inline]
fn u64_at(bytes: &[u8], offset: usize) -> Option<u64> {
    array_at(bytes, offset).map(u64::from_le_bytes)
}

/// The `length` bytes at `offset`, if all of them are there.
fn slice_at(bytes: &[u8], offset: u64, length: u64) -> Option<&[u8]> {
    bytes.get(usize::try_from(offset).ok()?..)?.get(..usize::try_from(length).ok()?)
}
