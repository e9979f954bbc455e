//! AVX2 with FMA.

use std::arch::x86_64::*;

use bytemuck::{Pod, cast};
use ptxlab_ir::Prim;
use ptxlab_ir::primitive::Rounding;

use super::{Isa, Vector, WIDTH, with_features};
use crate::code::Op;
use crate::run::{Context, Handler, Run, Strip};

with_features!(Avx2: "avx2" "fma" "f16c" "bmi1" "bmi2" "lzcnt" "popcnt");

/// The registers of a vector of 4 or 8 bytes a lane.
#[inline(always)]
fn parts<T: Pod>(vector: &mut Vector<T>) -> &mut [[u32; 8]] {
    bytemuck::cast_slice_mut(vector)
}

impl Avx2 {
    /// For register `part` of a vector of `T`: words whose top bit is set where `mask` has their lane.
    #[inline(always)]
    fn spread<T>(self, mask: u16, part: usize) -> __m256i {
        let (lanes, first): ([i32; 8], _) = if size_of::<T>() == 4 {
            ([0, 1, 2, 3, 4, 5, 6, 7], 8 * part)
        } else {
            ([0, 0, 1, 1, 2, 2, 3, 3], 4 * part)
        };
        // SAFETY: `self` proves the features.
        unsafe {
            _mm256_sllv_epi32(
                _mm256_set1_epi32(mask.into()),
                _mm256_sub_epi32(_mm256_set1_epi32(31 - first as i32), cast(lanes)),
            )
        }
    }

    #[inline(always)]
    fn blend<T>(self, mask: u16, part: usize, set: &[__m256], clear: &[__m256]) -> __m256 {
        // SAFETY: `self` proves the features.
        unsafe { _mm256_blendv_ps(clear[part], set[part], cast(self.spread::<T>(mask, part))) }
    }

    #[inline(always)]
    fn eight_by_hand(self, prim: Prim, a: __m256i, b: __m256i) -> Option<__m256i> {
        // SAFETY: `self` proves the features.
        Some(unsafe {
            match prim {
                Prim::MulHighU32 => {
                    let odd = _mm256_mul_epu32(_mm256_srli_epi64::<32>(a), _mm256_srli_epi64::<32>(b));
                    _mm256_blend_epi32::<0x55>(odd, _mm256_srli_epi64::<32>(_mm256_mul_epu32(a, b)))
                }
                Prim::ToHalf => {
                    let halves = _mm256_cvtepu16_epi32(_mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(cast(a)));
                    _mm256_blendv_epi8(
                        halves,
                        _mm256_set1_epi32(0x7fff),
                        cast(_mm256_cmp_ps::<_CMP_UNORD_Q>(cast(a), cast(a))),
                    )
                }
                _ => return None,
            }
        })
    }

    #[inline(always)]
    fn permute_eight(self, [a, b, c, d]: [__m256; 4], indices: __m256i) -> __m256 {
        // SAFETY: `self` proves the features.
        unsafe {
            let (odd, upper) = (cast(_mm256_slli_epi32::<28>(indices)), cast(_mm256_slli_epi32::<27>(indices)));
            let first =
                _mm256_blendv_ps(_mm256_permutevar8x32_ps(a, indices), _mm256_permutevar8x32_ps(b, indices), odd);
            let second =
                _mm256_blendv_ps(_mm256_permutevar8x32_ps(c, indices), _mm256_permutevar8x32_ps(d, indices), odd);
            _mm256_blendv_ps(first, second, upper)
        }
    }
}

impl Isa for Avx2 {
    const STORES_UNDER_MASK: bool = true;
    const ROUNDS_IN_BULK: bool = true;

    fn compile<H: Handler>(self) -> Run {
        self.entry::<H>()
    }

    #[inline(always)]
    fn outlined<R>(self, work: impl FnOnce() -> R) -> R {
        self.call(work)
    }

    #[inline(always)]
    fn by_hand(self, prim: Prim, operands: [Vector<u32>; 3]) -> Option<Vector<u32>> {
        let [a, b, _]: [[__m256i; 2]; 3] = cast(operands);
        Some(cast([self.eight_by_hand(prim, a[0], b[0])?, self.eight_by_hand(prim, a[1], b[1])?]))
    }

    #[inline(always)]
    fn mask_of(self, truths: Vector<u32>) -> u16 {
        let [low, high]: [__m256; 2] = cast(truths);
        // SAFETY: `self` proves the features.
        unsafe { (_mm256_movemask_ps(low) | _mm256_movemask_ps(high) << 8) as u16 }
    }

    #[inline(always)]
    fn select<T: Pod>(self, mask: u16, set: Vector<T>, clear: Vector<T>) -> Vector<T> {
        if size_of::<T>() == 4 {
            let (set, clear): ([__m256; 2], [__m256; 2]) = (cast(set), cast(clear));
            return cast([self.blend::<T>(mask, 0, &set, &clear), self.blend::<T>(mask, 1, &set, &clear)]);
        }
        let (set, clear): ([__m256; 4], [__m256; 4]) = (cast(set), cast(clear));
        let low = [self.blend::<T>(mask, 0, &set, &clear), self.blend::<T>(mask, 1, &set, &clear)];
        cast([low, [self.blend::<T>(mask, 2, &set, &clear), self.blend::<T>(mask, 3, &set, &clear)]])
    }

    #[inline(always)]
    unsafe fn load<T: Pod>(self, mask: u16, from: *const T) -> Vector<T> {
        if size_of::<T>() < 4 {
            // SAFETY: the caller's promise.
            return unsafe { super::load_lanes(mask, from) };
        }
        let mut values = [T::zeroed(); WIDTH];
        for (part, values) in parts(&mut values).iter_mut().enumerate() {
            // SAFETY: `self` proves the features, and this touches the lanes of the mask only.
            *values = cast(unsafe {
                _mm256_maskload_epi32(from.cast::<i32>().wrapping_add(8 * part), self.spread::<T>(mask, part))
            });
        }
        values
    }

    #[inline(always)]
    unsafe fn store<T: Pod>(self, mask: u16, to: *mut T, mut values: Vector<T>) {
        // A masked store is slow on AMD's cores, though not as slow as a loop over lanes.
        if size_of::<T>() < 4 || mask == u16::MAX {
            // SAFETY: the caller's promise.
            return unsafe { super::store_lanes(mask, to, values) };
        }
        for (part, &mut values) in parts(&mut values).iter_mut().enumerate() {
            // SAFETY: `self` proves the features, and this touches the lanes of the mask only.
            unsafe {
                _mm256_maskstore_epi32(
                    to.cast::<i32>().wrapping_add(8 * part),
                    self.spread::<T>(mask, part),
                    cast(values),
                )
            };
        }
    }

    /// Only the control register can choose a rounding, and setting it is too slow to do for each vector.
    #[inline(always)]
    fn fma_rounded(self, mode: Rounding, a: &[Vector<f32>], b: &[Vector<f32>], c: &mut [Vector<f32>]) {
        let rounding = [Rounding::Down, Rounding::Up, Rounding::Zero]
            .iter()
            .position(|&known| known == mode)
            .expect("a directed mode");
        assert!(!c.is_empty() && a.len() == c.len() && b.len() == c.len());
        let modes: [u32; 2] = [0x1f80 | (rounding as u32 + 1) << 13, 0x1f80];
        // SAFETY: `self` proves the features, the slices are equally long, and the default mode is back at the end.
        unsafe {
            std::arch::asm!(
                "vldmxcsr [{modes}]",
                "2:",
                "vmovups ymm0, [{a} + {left} - 32]",
                "vmovups ymm1, [{c} + {left} - 32]",
                "vfmadd231ps ymm1, ymm0, [{b} + {left} - 32]",
                "vmovups [{c} + {left} - 32], ymm1",
                "sub {left}, 32",
                "jnz 2b",
                "vldmxcsr [{modes} + 4]",
                modes = in(reg) &modes,
                a = in(reg) a.as_ptr(),
                b = in(reg) b.as_ptr(),
                c = in(reg) c.as_mut_ptr(),
                left = inout(reg) size_of_val(c) => _,
                out("xmm0") _,
                out("xmm1") _,
                options(nostack),
            );
        }
    }

    #[inline(always)]
    fn permute<T: Pod>(self, table: [Vector<T>; 2], indices: Vector<u32>) -> Vector<T> {
        if size_of::<T>() != 4 {
            return super::Baseline::<true>.permute(table, indices);
        }
        let [low, high]: [__m256i; 2] = cast(indices);
        cast([self.permute_eight(cast(table), low), self.permute_eight(cast(table), high)])
    }
}
