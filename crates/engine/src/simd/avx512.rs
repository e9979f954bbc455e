//! AVX-512, as Skylake and Zen 4 have it.

use std::arch::x86_64::*;

use bytemuck::{Pod, cast};
use ptxlab_ir::Prim;
use ptxlab_ir::primitive::Rounding;

use super::{Isa, Vector, with_features};
use crate::code::Op;
use crate::run::{Context, Handler, Run, Strip};

with_features!(Avx512: "avx512f" "avx512bw" "avx512cd" "avx512dq" "avx512vl" "fma" "f16c" "bmi1" "bmi2" "lzcnt" "popcnt");

type Two = [__m512i; 2];

impl Isa for Avx512 {
    const STORES_UNDER_MASK: bool = true;

    fn compile<H: Handler>(self) -> Run {
        self.entry::<H>()
    }

    #[inline(always)]
    fn outlined<R>(self, work: impl FnOnce() -> R) -> R {
        self.call(work)
    }

    #[inline(always)]
    fn by_hand(self, prim: Prim, operands: [Vector<u32>; 3]) -> Option<Vector<u32>> {
        const QUIET: i32 = _MM_FROUND_NO_EXC;
        let ([a, b, _], [x, y, z]): ([__m512i; 3], [__m512; 3]) = (cast(operands), cast(operands));
        // SAFETY: `self` proves the features.
        Some(unsafe {
            match prim {
                Prim::MulHighU32 => {
                    let odd = _mm512_mul_epu32(_mm512_srli_epi64::<32>(a), _mm512_srli_epi64::<32>(b));
                    cast(_mm512_mask_shuffle_epi32::<0xf5>(odd, 0x5555, _mm512_mul_epu32(a, b)))
                }
                Prim::FmaRounded32(Rounding::Zero) => {
                    cast(_mm512_fmadd_round_ps::<{ _MM_FROUND_TO_ZERO | QUIET }>(x, y, z))
                }
                Prim::FmaRounded32(Rounding::Down) => {
                    cast(_mm512_fmadd_round_ps::<{ _MM_FROUND_TO_NEG_INF | QUIET }>(x, y, z))
                }
                Prim::FmaRounded32(Rounding::Up) => {
                    cast(_mm512_fmadd_round_ps::<{ _MM_FROUND_TO_POS_INF | QUIET }>(x, y, z))
                }
                Prim::FromHalf => cast(_mm512_cvtph_ps(_mm512_cvtepi32_epi16(a))),
                Prim::ToHalf => {
                    let halves = _mm512_cvtepu16_epi32(_mm512_cvtps_ph::<{ _MM_FROUND_TO_NEAREST_INT | QUIET }>(x));
                    self.select(_mm512_cmp_ps_mask::<_CMP_UNORD_Q>(x, x), [0x7fff; 16], cast(halves))
                }
                _ => return None,
            }
        })
    }

    #[inline(always)]
    fn mask_of(self, truths: Vector<u32>) -> u16 {
        // SAFETY: `self` proves the features.
        unsafe { _mm512_movepi32_mask(cast(truths)) }
    }

    #[inline(always)]
    fn select<T: Pod>(self, mask: u16, set: Vector<T>, clear: Vector<T>) -> Vector<T> {
        // SAFETY: `self` proves the features.
        unsafe {
            if size_of::<T>() == 4 {
                return cast(_mm512_mask_blend_epi32(mask, cast(clear), cast(set)));
            }
            let (set, clear): (Two, Two) = (cast(set), cast(clear));
            cast([
                _mm512_mask_blend_epi64(mask as u8, clear[0], set[0]),
                _mm512_mask_blend_epi64((mask >> 8) as u8, clear[1], set[1]),
            ])
        }
    }

    #[inline(always)]
    fn permute<T: Pod>(self, table: [Vector<T>; 2], indices: Vector<u32>) -> Vector<T> {
        // SAFETY: `self` proves the features.
        unsafe {
            if size_of::<T>() == 4 {
                return cast(_mm512_permutex2var_epi32(cast(table[0]), cast(indices), cast(table[1])));
            }
            let [a, b, c, d]: [__m512i; 4] = cast(table);
            let [low, high]: [__m256i; 2] = cast(indices);
            let (low, high) = (_mm512_cvtepu32_epi64(low), _mm512_cvtepu32_epi64(high));
            let first = [_mm512_permutex2var_epi64(a, low, b), _mm512_permutex2var_epi64(a, high, b)];
            let second = [_mm512_permutex2var_epi64(c, low, d), _mm512_permutex2var_epi64(c, high, d)];
            self.select(_mm512_test_epi32_mask(cast(indices), _mm512_set1_epi32(16)), cast(second), cast(first))
        }
    }

    #[inline(always)]
    unsafe fn load<T: Pod>(self, mask: u16, from: *const T) -> Vector<T> {
        // SAFETY: `self` proves the features, and these touch the lanes of the mask only.
        unsafe {
            match size_of::<T>() {
                1 => cast(_mm_maskz_loadu_epi8(mask, from.cast())),
                2 => cast(_mm256_maskz_loadu_epi16(mask, from.cast())),
                4 => cast(_mm512_maskz_loadu_epi32(mask, from.cast())),
                _ => cast([
                    _mm512_maskz_loadu_epi64(mask as u8, from.cast()),
                    _mm512_maskz_loadu_epi64((mask >> 8) as u8, from.wrapping_add(8).cast()),
                ]),
            }
        }
    }

    #[inline(always)]
    unsafe fn store<T: Pod>(self, mask: u16, to: *mut T, values: Vector<T>) {
        // SAFETY: `self` proves the features, and these touch the lanes of the mask only.
        unsafe {
            match size_of::<T>() {
                1 => _mm_mask_storeu_epi8(to.cast(), mask, cast(values)),
                2 => _mm256_mask_storeu_epi16(to.cast(), mask, cast(values)),
                4 => _mm512_mask_storeu_epi32(to.cast(), mask, cast(values)),
                _ => {
                    let [low, high]: Two = cast(values);
                    _mm512_mask_storeu_epi64(to.cast(), mask as u8, low);
                    _mm512_mask_storeu_epi64(to.wrapping_add(8).cast(), (mask >> 8) as u8, high);
                }
            }
        }
    }
}
