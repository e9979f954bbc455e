//! What the bits of a channel mean.

use std::sync::LazyLock;

use ptxlab_ir::primitive::{Rounding, SmallFloat};

use super::Sampler;

/// How a channel is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it")]
pub enum Channel {
    U8,
    U16,
    U32,
    S8,
    S16,
    S32,
    F16,
    F32,
}

impl Channel {
    /// Its width.
    #[inline(always)]
    pub fn bits(self) -> u32 {
        match self {
            Self::U8 | Self::S8 => 8,
            Self::U16 | Self::S16 | Self::F16 => 16,
            _ => 32,
        }
    }

    fn is_signed(self) -> bool {
        matches!(self, Self::S8 | Self::S16 | Self::S32)
    }
}

/// How a channel is read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reading {
    Integer(Channel),
    /// An integer as a share of the largest.
    Normalized(Channel),
    Srgb,
    Half,
    Single,
}

/// The linear value of each sRGB code. The H100's have 8 bits, and these codes are not rounded to the nearest.
static LINEAR_OF_SRGB: LazyLock<[f32; 256]> = LazyLock::new(|| {
    const ROUNDED_AWAY: [usize; 14] = [32, 33, 65, 66, 68, 70, 97, 184, 186, 249, 250, 251, 252, 253];
    std::array::from_fn(|code| {
        let encoded = code as f64 / 255.0;
        let exact = if encoded <= 0.04045 { encoded / 12.92 } else { ((encoded + 0.055) / 1.055).powf(2.4) };
        let step =
            (exact.log2().floor() - 7.0).max(-14.0).exp2() * if ROUNDED_AWAY.contains(&code) { 2.0 } else { 1.0 };
        ((exact / step).round() * step) as f32
    })
});

impl Reading {
    pub fn of(channel: Channel, sampler: &Sampler, index: usize) -> Self {
        match channel {
            Channel::F32 => Self::Single,
            Channel::F16 => Self::Half,
            _ if sampler.as_integer || channel.bits() == 32 => Self::Integer(channel),
            Channel::U8 if sampler.srgb && index < 3 => Self::Srgb,
            _ => Self::Normalized(channel),
        }
    }

    /// What a lookup of just this texel gives.
    #[inline(always)]
    pub fn value(self, stored: u32) -> u32 {
        match self {
            Self::Single => stored,
            Self::Half if stored & 0x7fff > 0x7c00 => stored >> 15 << 31 | 0x7f80_0000 | (stored & 0x3ff) << 13,
            Self::Half => SmallFloat::F16.decode(stored).to_bits(),
            Self::Srgb => LINEAR_OF_SRGB[stored as usize % 256].to_bits(),
            Self::Integer(channel) => integer(channel, stored) as u32,
            Self::Normalized(channel) => {
                (integer(channel, stored) as f32 / largest(channel) as f32).max(-1.0).to_bits()
            }
        }
    }

    /// What stands for a border colour among the stored texels.
    pub fn store(self, value: u32) -> u32 {
        match self {
            Self::Single => value,
            Self::Half => SmallFloat::F16.encode(Rounding::Zero, false, f32::from_bits(value)),
            Self::Integer(channel) => value & u32::MAX >> (32 - channel.bits()),
            Self::Srgb => LINEAR_OF_SRGB.partition_point(|&linear| linear < f32::from_bits(value)).min(255) as u32,
            Self::Normalized(channel) => {
                // It is cut to four bits more than the channel has, and then rounded.
                let (value, bits) = (f32::from_bits(value), channel.bits() + 4);
                let fixed =
                    (value.clamp(if channel.is_signed() { -1.0 } else { 0.0 }, 1.0) * (1 << bits) as f32) as i64;
                let magnitude = (fixed.abs() * largest(channel) + (1 << (bits - 1)) - 1) >> bits;
                Self::Integer(channel).store((magnitude * fixed.signum()) as u32)
            }
        }
    }
}

#[inline(always)]
pub fn integer(channel: Channel, stored: u32) -> i64 {
    let spare = 32 - channel.bits();
    if channel.is_signed() { ((stored << spare) as i32 >> spare).into() } else { stored.into() }
}

#[inline(always)]
fn largest(channel: Channel) -> i64 {
    (1 << (channel.bits() - u32::from(channel.is_signed()))) - 1
}
