//! AVX2 with FMA. Its masked stores are slow on AMD's cores, so memory is accessed the portable way.

use std::arch::x86_64::*;

use bytemuck::{Pod, cast};
use ptxlab_ir::Prim;

use super::{Isa, Vector, with_features};
use crate::code::Op;
use crate::run::{Context, Handler, Run, Strip};

with_features!(Avx2: "avx2" "fma" "f16c" "bmi1" "bmi2" "lzcnt" "popcnt");

impl Avx2 {
    /// Takes 32-bit pieces from `set` where `mask` has the bit that `shifts` moves to the top.
    #[inline(always)]
    fn blend(self, mask: u16, shifts: [i32; 8], set: __m256, clear: __m256) -> __m256 {
        // SAFETY: `self` proves the features.
        unsafe { _mm256_blendv_ps(clear, set, cast(_mm256_sllv_epi32(_mm256_set1_epi32(mask.into()), cast(shifts)))) }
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
            let low = self.blend(mask, [31, 30, 29, 28, 27, 26, 25, 24], set[0], clear[0]);
            return cast([low, self.blend(mask, [23, 22, 21, 20, 19, 18, 17, 16], set[1], clear[1])]);
        }
        let (set, clear): ([__m256; 4], [__m256; 4]) = (cast(set), cast(clear));
        cast([
            self.blend(mask, [31, 31, 30, 30, 29, 29, 28, 28], set[0], clear[0]),
            self.blend(mask, [27, 27, 26, 26, 25, 25, 24, 24], set[1], clear[1]),
            self.blend(mask, [23, 23, 22, 22, 21, 21, 20, 20], set[2], clear[2]),
            self.blend(mask, [19, 19, 18, 18, 17, 17, 16, 16], set[3], clear[3]),
        ])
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
