//! Buffers made from a pattern.

use anyhow::{Context, Result, bail, ensure};
use rand_pcg::Pcg64Mcg;
use rand_pcg::rand_core::{Rng, SeedableRng};

use super::array::Array;
use super::number::{Number, Type};
use super::syntax::Pattern;

/// Fills an array of zeros. `default_seed` differs between the buffers of one launch.
pub fn generate(array: &Array, ty: &Type, pattern: &Pattern<'_>, default_seed: u64) -> Result<()> {
    match *pattern {
        Pattern::Zeros => Ok(()),
        Pattern::Fill(value) => {
            let mut bits = [0; 8];
            let value = ty.parse(value)?;
            bits[..ty.size].copy_from_slice(&value);
            store(array, || u64::from_le_bytes(bits))
        }
        Pattern::Range { start, step } => range(array, ty, start.unwrap_or("0"), step.unwrap_or("1")),
        Pattern::Random { seed, low, high } => {
            let seed = seed.map_or(Ok(default_seed), str::parse).context("the seed is not a whole number")?;
            let random = Pcg64Mcg::seed_from_u64(seed);
            let [low, high] = [low, high].map(|bound| bound.map(|text| ty.parse_unbounded(text)).transpose());
            let (default_low, default_high) = match ty.bounds() {
                Some((least, most)) => (Number::Integer(least), Number::Integer(most + 1)),
                None => (ty.parse_unbounded("0")?, ty.parse_unbounded("1")?),
            };
            uniform(array, ty, random, low?.unwrap_or(default_low), high?.unwrap_or(default_high))
        }
    }
}

/// Stores the low bytes of each value that `next` gives.
fn store(array: &Array, mut next: impl FnMut() -> u64) -> Result<()> {
    fn fill<const SIZE: usize>(chunk: &mut [u8], mut next: impl FnMut() -> u64) {
        for element in chunk.as_chunks_mut::<SIZE>().0 {
            element.copy_from_slice(&next().to_le_bytes()[..SIZE]);
        }
    }
    array.write_chunks(|chunk| {
        match array.element.size() {
            1 => fill::<1>(chunk, &mut next),
            2 => fill::<2>(chunk, &mut next),
            4 => fill::<4>(chunk, &mut next),
            _ => fill::<8>(chunk, &mut next),
        }
        Ok(())
    })
}

fn range(array: &Array, ty: &Type, start: &str, step: &str) -> Result<()> {
    let (start, step) = (ty.parse_unbounded(start)?, ty.parse_unbounded(step)?);
    let at = |index: usize| match (start, step) {
        (Number::Integer(start), Number::Integer(step)) => {
            Number::Integer(start.saturating_add(step.saturating_mul(index as i128)))
        }
        (Number::Float(start), Number::Float(step)) => Number::Float(start + step * index as f64),
        _ => unreachable!("both have the array's type"),
    };
    ty.check(start)?;
    ty.check(at(array.len().saturating_sub(1))).context("the range goes too far")?;
    let mut index = 0;
    store(array, || {
        index += 1;
        ty.encode(at(index - 1))
    })
}

/// From `low` up to but not including `high`.
fn uniform(array: &Array, ty: &Type, mut random: Pcg64Mcg, low: Number, high: Number) -> Result<()> {
    ensure!(low < high, "low must be below high");
    ty.check(low)?;
    match (low, high) {
        (Number::Integer(low), Number::Integer(high)) => {
            ty.check(Number::Integer(high - 1))?;
            let span = (high - low) as u128;
            store(array, || (low as u64).wrapping_add(((u128::from(random.next_u64()) * span) >> 64) as u64))
        }
        (Number::Float(low), Number::Float(high)) if (high - low).is_finite() => {
            ty.check(Number::Float(high))?;
            let round = |value| ty.encode(Number::Float(value));
            let inside = |bits| (low..high).contains(&ty.decode_float(bits));
            ensure!(inside(round(low.midpoint(high))), "low and high are too close together for {ty}");
            store(array, || {
                // Rounding can land outside the bounds; the midpoint is inside, so few draws do.
                let mut draw = || round(low + (high - low) * ((random.next_u64() >> 11) as f64 / (1u64 << 53) as f64));
                std::iter::repeat_with(&mut draw)
                    .take(64)
                    .find(|&bits| inside(bits))
                    .unwrap_or(round(low.midpoint(high)))
            })
        }
        _ => bail!("low and high must be finite"),
    }
}
