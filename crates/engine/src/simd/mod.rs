//! What differs between hosts.
//!
//! Arithmetic is not here: the compiler vectorises each primitive's one definition over arrays of 16 lanes, once for
//! each [`Isa`]. An `Isa` adds the few things that a compiler does not find, which are masks and permutations.
#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod float_mode;
mod level;

use bytemuck::Pod;
use ptxlab_ir::Prim;
use ptxlab_ir::primitive::Rounding;

pub use self::float_mode::DefaultFloatMode;
pub use self::level::{SimdError, SimdLevel, WithIsa};
use crate::run::{Handler, Run};

/// The lanes that one step of a loop works on, whatever the host's registers hold.
pub const WIDTH: usize = 16;
pub type Vector<T> = [T; WIDTH];

/// Builds a vector lane by lane. Unlike `array::from_fn` it is always inlined, so it gets its caller's instructions.
#[inline(always)]
pub fn vector<T: Pod>(mut lane: impl FnMut(usize) -> T) -> Vector<T> {
    let mut result = [T::zeroed(); WIDTH];

    for index in 0..WIDTH {
        result[index] = lane(index);
    }
    result
}

/// Gives a closure a place where it can carry `#[inline(always)]`.
#[inline(always)]
pub fn inlined<T, F: Fn(usize) -> Vector<T>>(closure: F) -> F {
    closure
}

/// A set of vector instructions. A value of the type proves that the host has them.
///
/// Bit `i` of a mask stands for lane `i`. Lanes in registers have 4 or 8 bytes; in memory also 1 or 2.
pub trait Isa: Copy + 'static {
    /// Whether arithmetic works on vectors, rather than lane by lane.
    const VECTORISES: bool = true;

    /// Whether `store` is fast for any mask.
    const STORES_UNDER_MASK: bool = false;

    /// Whether it has `fma_rounded`.
    const ROUNDS_IN_BULK: bool = false;

    /// `H`, compiled for these instructions.
    fn compile<H: Handler>(self) -> Run;

    /// Runs `work`, which must be inlined, as a function of its own with these instructions.
    fn outlined<R>(self, work: impl FnOnce() -> R) -> R;

    /// A primitive on words, if the host has instructions for it that the compiler does not find.
    #[inline(always)]
    fn by_hand(self, _prim: Prim, _operands: [Vector<u32>; 3]) -> Option<Vector<u32>> {
        None
    }

    /// Adds `a * b` to `c`, rounding up, down or to zero.
    fn fma_rounded(self, _mode: Rounding, _a: &[Vector<f32>], _b: &[Vector<f32>], _c: &mut [Vector<f32>]) {
        unreachable!("see ROUNDS_IN_BULK");
    }

    /// The lanes that are all ones. The others are zero.
    #[inline(always)]
    fn mask_of(self, truths: Vector<u32>) -> u16 {
        let bits = vector(|lane| truths[lane] & 1 << lane);
        bits.iter().fold(0, |mask, bit| mask | bit) as u16
    }

    #[inline(always)]
    fn select<T: Pod>(self, mask: u16, set: Vector<T>, clear: Vector<T>) -> Vector<T> {
        vector(|lane| if u32::from(mask) & 1 << lane != 0 { set[lane] } else { clear[lane] })
    }

    /// For each lane, the element of `table` at its index modulo 32.
    #[inline(always)]
    fn permute<T: Pod>(self, table: [Vector<T>; 2], indices: Vector<u32>) -> Vector<T> {
        vector(|lane| table.as_flattened()[indices[lane] as usize % (2 * WIDTH)])
    }

    /// Reads the lanes of `mask`. The others are zero.
    ///
    /// # Safety
    /// For each lane of `mask`, `from.wrapping_add(lane)` is aligned and can be read.
    #[inline(always)]
    unsafe fn load<T: Pod>(self, mask: u16, from: *const T) -> Vector<T> {
        // SAFETY: the caller's promise.
        unsafe { load_lanes(mask, from) }
    }

    /// Writes the lanes of `mask`, and touches nothing else.
    ///
    /// # Safety
    /// For each lane of `mask`, `to.wrapping_add(lane)` is aligned and can be written.
    #[inline(always)]
    unsafe fn store<T: Pod>(self, mask: u16, to: *mut T, values: Vector<T>) {
        // SAFETY: the caller's promise.
        unsafe { store_lanes(mask, to, values) }
    }
}

/// [`Isa::load`] without masked instructions.
#[inline(always)]
unsafe fn load_lanes<T: Pod>(mask: u16, from: *const T) -> Vector<T> {
    if mask == u16::MAX {
        // SAFETY: every lane can be read.
        return unsafe { from.cast::<Vector<T>>().read() };
    }
    let mut values = [T::zeroed(); WIDTH];
    for lane in ones(mask) {
        // SAFETY: this lane can be read.
        values[lane] = unsafe { from.wrapping_add(lane).read() };
    }
    values
}

/// [`Isa::store`] without masked instructions.
#[inline(always)]
unsafe fn store_lanes<T: Pod>(mask: u16, to: *mut T, values: Vector<T>) {
    if mask == u16::MAX {
        // SAFETY: every lane can be written.
        return unsafe { to.cast::<Vector<T>>().write(values) };
    }
    for lane in ones(mask) {
        // SAFETY: this lane can be written.
        unsafe { to.wrapping_add(lane).write(values[lane]) };
    }
}

/// The lanes that are not zero.
#[inline(always)]
pub fn nonzero(values: Vector<u16>) -> u16 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: SSE2 is in the baseline.
    unsafe {
        use std::arch::x86_64::{__m128i, _mm_cmpeq_epi16, _mm_movemask_epi8, _mm_packs_epi16, _mm_setzero_si128};
        let ([low, high], zero): ([__m128i; 2], _) = (bytemuck::cast(values), _mm_setzero_si128());
        !_mm_movemask_epi8(_mm_packs_epi16(_mm_cmpeq_epi16(low, zero), _mm_cmpeq_epi16(high, zero))) as u16
    }
    #[cfg(not(target_arch = "x86_64"))]
    Baseline::<true>.mask_of(vector(|lane| u32::from(values[lane] != 0).wrapping_neg()))
}

/// Hints that the line at `address` will be needed. Any address will do.
#[inline(always)]
pub fn prefetch(_address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch does not fault, and SSE is in the baseline.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address.cast())
    };
}

/// The positions of the set bits, lowest first.
#[inline(always)]
pub fn ones(mask: u16) -> Ones {
    Ones(mask.into())
}

pub struct Ones(u32);

impl Iterator for Ones {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        if self.0 == 0 {
            return None;
        }
        let position = self.0.trailing_zeros() as usize % WIDTH;
        self.0 &= self.0 - 1;
        Some(position)
    }
}

/// The instructions that every host of the target has, which on AArch64 include NEON.
#[derive(Clone, Copy)]
pub struct Baseline<const VECTORISES: bool>;

impl<const VECTORISES: bool> Isa for Baseline<VECTORISES> {
    const VECTORISES: bool = VECTORISES;

    fn compile<H: Handler>(self) -> Run {
        |strip, op, pc, context| H::run(Self, strip, op, pc, context)
    }

    #[inline(never)]
    fn outlined<R>(self, work: impl FnOnce() -> R) -> R {
        work()
    }
}

/// Implements what an `Isa` has in common with the others that need target features.
#[cfg(target_arch = "x86_64")]
macro_rules! with_features {
    ($name:ident: $($feature:tt)*) => {
        #[derive(Clone, Copy)]
        pub struct $name(());

        impl $name {
            pub fn detect() -> Option<Self> {
                ($(is_x86_feature_detected!($feature))&&*).then_some(Self(()))
            }

            fn entry<H: Handler>(self) -> Run {
                $(#[target_feature(enable = $feature)])*
                fn run<H: Handler>(strip: &mut Strip, op: &Op, pc: usize, context: &Context) -> usize {
                    H::run($name(()), strip, op, pc, context)
                }
                let run: unsafe fn(&mut Strip, &Op, usize, &Context) -> usize = run::<H>;
                // SAFETY: all that a call needs is the features, and `self` proves those.
                unsafe { std::mem::transmute(run) }
            }

            #[inline(always)]
            fn call<R>(self, work: impl FnOnce() -> R) -> R {
                #[inline(never)]
                $(#[target_feature(enable = $feature)])*
                fn call<R>(work: impl FnOnce() -> R) -> R {
                    work()
                }
                // SAFETY: `self` proves the features.
                unsafe { call(work) }
            }
        }
    };
}
#[cfg(target_arch = "x86_64")]
use with_features;
