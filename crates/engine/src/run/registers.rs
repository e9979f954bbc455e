//! The register file of a strip.
//!
//! A strip only runs the program whose allocator sized its file, so every `Reg` is in range. Debug builds check that.
#![allow(unsafe_code)]

use std::cell::Cell;

use bytemuck::{Pod, Zeroable};
use ptxlab_ir::primitive::Lane;

use super::mask::{Active, LANES, Mask, VECTORS, VECTORS_PER_WORD};
use crate::code::{Bank, Reg, RegisterCounts};
use crate::simd::{Isa, Vector, WIDTH, ones};

/// A cache line.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Line(pub Vector<u32>);

/// A value for each lane. Cells let one operation read and write the same row.
pub type Row<T> = [Cell<Vector<T>>; VECTORS];

/// Lets the last row be seen at either width.
const SPARE_LINES: u32 = (LANES * 8 / size_of::<Line>()) as u32;

pub struct Registers {
    pub scalars: Box<[u64]>,
    pub masks: Box<[Mask]>,
    lines: Box<[Cell<Line>]>,
}

impl Registers {
    pub fn new(counts: RegisterCounts) -> Self {
        Self {
            scalars: vec![0; counts.scalars as usize].into(),
            masks: vec![Mask::NONE; counts.masks as usize].into(),
            lines: vec![Cell::new(Line::zeroed()); (counts.lines + SPARE_LINES) as usize].into(),
        }
    }

    /// `LANES` values of `T` from the register's first line on, as cells of type `C`.
    #[inline(always)]
    fn cells<T: Pod, C>(&self, register: Reg) -> &C {
        const { assert!(size_of::<C>() == LANES * size_of::<T>() && align_of::<C>() <= align_of::<Line>()) };
        debug_assert!(
            matches!(register.bank, Bank::Words | Bank::Longs)
                && register.index + SPARE_LINES <= self.lines.len() as u32
        );
        // SAFETY: the register is in range. Both callers ask for cells of `T`, for which any bytes do; the lines are cells
        // too, and aligned at least as well.
        unsafe { &*self.lines.as_ptr().add(register.index as usize).cast() }
    }

    #[inline(always)]
    pub fn row<T: Pod>(&self, register: Reg) -> &Row<T> {
        self.cells::<T, _>(register)
    }

    #[inline(always)]
    pub fn lanes<T: Pod>(&self, register: Reg) -> &[Cell<T>; LANES] {
        self.cells::<T, _>(register)
    }

    #[inline(always)]
    pub fn scalar(&self, register: Reg) -> u64 {
        debug_assert!(register.is_scalar() && (register.index as usize) < self.scalars.len());
        // SAFETY: the register is in range.
        unsafe { *self.scalars.get_unchecked(register.index as usize) }
    }

    /// A predicate, varying or not.
    #[inline(always)]
    pub fn mask(&self, register: Reg) -> Mask {
        if register.is_scalar() { Mask::splat(self.scalar(register) != 0) } else { self.masks[register.index as usize] }
    }

    /// Sets the lanes of `active`, and perhaps others where that does no harm.
    #[inline(always)]
    pub fn set_mask(&mut self, register: Reg, value: Mask, active: &Active) {
        let mask = &mut self.masks[register.index as usize];
        *mask = if register.kept & active.others_wait { value & active.mask | *mask & !active.mask } else { value };
    }

    /// A number, varying or not. The caller knows which, or says so at compile time.
    #[inline(always)]
    pub fn source<T: Lane>(&self, register: Reg, is_scalar: bool) -> Source<'_, T> {
        if size_of::<T>() == 0 {
            Source::Same(T::zeroed())
        } else if is_scalar {
            Source::Same(T::from_bits(self.scalar(register)))
        } else {
            Source::Row(self.row(register))
        }
    }

    /// The bits of any register for one lane.
    #[inline(always)]
    pub fn get(&self, register: Reg, lane: usize) -> u64 {
        match register.bank {
            Bank::Scalar => self.scalar(register),
            Bank::Mask => self.masks[register.index as usize].contains(lane).into(),
            Bank::Words => self.lanes::<u32>(register)[lane].get().into(),
            Bank::Longs => self.lanes::<u64>(register)[lane].get(),
        }
    }

    #[inline(always)]
    pub fn set(&mut self, register: Reg, lane: usize, bits: u64) {
        match register.bank {
            Bank::Scalar => self.scalars[register.index as usize] = bits,
            Bank::Mask => {
                let word = &mut self.masks[register.index as usize].0[lane / 64];
                *word = *word & !(1 << (lane % 64)) | (bits & 1) << (lane % 64);
            }
            Bank::Words => self.lanes::<u32>(register)[lane].set(bits as u32),
            Bank::Longs => self.lanes::<u64>(register)[lane].set(bits),
        }
    }

    pub fn lines_ptr(&self) -> *mut u8 {
        self.lines.as_ptr().cast_mut().cast()
    }

    /// Feeds everything to `hasher`.
    pub fn hash(&mut self, hasher: &mut impl std::hash::Hasher) {
        hasher.write(bytemuck::cast_slice(&self.scalars));
        hasher.write(bytemuck::cast_slice(&self.masks));
        self.lines.iter_mut().for_each(|line| hasher.write(bytemuck::bytes_of(line.get_mut())));
    }
}

/// An operand.
#[derive(Clone, Copy)]
pub enum Source<'r, T> {
    Row(&'r Row<T>),
    Same(T),
}

impl<T: Pod> Source<'_, T> {
    #[inline(always)]
    pub fn vector(self, vector: usize) -> Vector<T> {
        match self {
            Self::Row(row) => row[vector % VECTORS].get(),
            Self::Same(value) => [value; WIDTH],
        }
    }

    #[inline(always)]
    pub fn all(self) -> [Vector<T>; VECTORS] {
        let mut all = [[T::zeroed(); WIDTH]; VECTORS];
        for vector in 0..VECTORS {
            all[vector] = self.vector(vector);
        }
        all
    }

    #[inline(always)]
    pub fn lane(self, lane: usize) -> T {
        match self {
            Self::Row(row) => row[lane / WIDTH % VECTORS].as_array_of_cells()[lane % WIDTH].get(),
            Self::Same(value) => value,
        }
    }
}

/// Writes the lanes of `mask`, and keeps the others.
#[inline(always)]
pub fn merge<I: Isa, T: Pod>(isa: I, cell: &Cell<Vector<T>>, mask: u16, value: Vector<T>) {
    cell.set(isa.select(mask, value, cell.get()));
}

/// Sets the active lanes of a row to `value` of each vector's number, by the fastest loop. `value` must be cheap to
/// copy and inlined, and must not mind being computed for other lanes.
#[inline(always)]
pub fn fill<I: Isa, T: Pod>(isa: I, active: &Active, kept: bool, row: &Row<T>, value: impl Fn(usize) -> Vector<T>) {
    let words = active.unmasked_words(kept);
    if words == 0 {
        return fill_masked(isa, active, row, value);
    }
    for word in 0..words {
        for vector in VECTORS_PER_WORD * word..VECTORS_PER_WORD * (word + 1) {
            row[vector].set(value(vector));
        }
    }
}

/// Like `fill`, with one copy of `value` and no work for idle vectors.
#[inline(always)]
pub fn fill_masked<I: Isa, T: Pod>(isa: I, active: &Active, row: &Row<T>, value: impl Fn(usize) -> Vector<T>) {
    for vector in ones(active.vectors) {
        merge(isa, &row[vector], active.mask.vector(vector), value(vector));
    }
}
