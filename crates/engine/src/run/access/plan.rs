//! How the addresses of an access lie relative to each other. It holds for as long as the index does not change.

use ptxlab_ir::primitive::Lane;

use crate::AccessKind;
use crate::code::{Bank, MemoryOp};
use crate::run::mask::{LANES, Mask, VECTORS};
use crate::run::registers::{Registers, Row};
use crate::simd::{Isa, Vector, WIDTH, ones, vector};

/// The most elements that a vector is picked out of with permutes.
pub const MAX_WINDOW: u32 = 4 * WIDTH as u32;

/// What memory safety rests on: for each lane of `lanes`, its offset is at most `span` and has no bit outside
/// `offset_bits`; and the classes of vectors below are true of those lanes.
#[derive(Clone)]
#[repr(C, align(64))]
pub struct Plan {
    /// The lanes that it describes. None, if it is stale.
    pub(super) lanes: Mask,
    /// The lowest index and the distance to the highest. 32-bit indices count as signed.
    pub(super) lowest: i64,
    pub(super) range: u32,
    /// The highest offset.
    pub(super) span: u32,
    pub(super) scale: u64,
    pub(super) offset_bits: u32,
    /// Whether the addresses are too far apart to have offsets. Nothing else holds then.
    pub(super) scattered: bool,
    /// The vectors whose lane `i` is at `starts` plus `i` accesses. Lane 0 may be missing, so that can be negative.
    pub(super) contiguous: u16,
    /// Those of them that have all their lanes.
    pub(super) whole: u16,
    /// The other vectors whose lanes are all at `starts`.
    pub(super) same: u16,
    /// The vectors, `same` ones apart, whose lanes access nothing but the `lengths` elements from `starts`, all of which
    /// lie within the span.
    pub(super) windowed: u16,
    /// The windowed vectors, contiguous ones apart, in which no two lanes overlap. They have `owners`.
    pub(super) invertible: u16,
    /// Whether all vectors are contiguous, or all are `same`.
    pub(super) is_simple: bool,
    pub(super) starts: [i32; VECTORS],
    pub(super) lengths: [u8; VECTORS],
    /// Whether the index can change while the launch runs.
    pub(super) changes: bool,
    /// For each lane, the bytes from the lowest address. In a vector that has any lane, the others repeat one.
    pub(super) offsets: Offsets,
    /// For each element of a vector's window: the lane that accesses it plus 16 times its place in the access, or `NOBODY`.
    pub(super) owners: Vec<[Vector<u8>; 4]>,
}

pub const NOBODY: u8 = u8::MAX;

#[derive(Clone)]
#[repr(C, align(64))]
pub struct Offsets(pub [Vector<u32>; VECTORS]);

/// An index as the plan reads it.
trait Index: Lane + Ord + Into<i64> {}
impl Index for i32 {}
impl Index for i64 {}

/// Every lane at offset 0.
pub static UNIFORM: Plan = Plan::uniform(Mask::ALL);

impl Plan {
    pub const fn uniform(lanes: Mask) -> Self {
        Self {
            lanes,
            lowest: 0,
            range: 0,
            span: 0,
            scale: 0,
            offset_bits: 0,
            scattered: false,
            contiguous: 0,
            whole: 0,
            same: u16::MAX,
            windowed: 0,
            invertible: 0,
            is_simple: true,
            owners: Vec::new(),
            starts: [0; VECTORS],
            lengths: [0; VECTORS],
            changes: false,
            offsets: Offsets([[0; WIDTH]; VECTORS]),
        }
    }

    #[inline(always)]
    pub fn offset(&self, lane: usize) -> usize {
        self.offsets.0.as_flattened()[lane % LANES] as usize
    }

    /// Describes `lanes`, of which there is at least one.
    #[inline(always)]
    pub fn build_for<I: Isa>(&mut self, isa: I, registers: &Registers, op: &MemoryOp, lanes: Mask) {
        let (index, scale) = (op.address.index, registers.scalar(op.address.scale));
        if index.bank == Bank::Words {
            self.build::<I, i32>(isa, registers.row(index), lanes, scale, op);
        } else {
            self.build::<I, i64>(isa, registers.row(index), lanes, scale, op);
        }
    }

    #[inline(always)]
    fn build<I: Isa, T: Index>(&mut self, isa: I, indices: &Row<T>, lanes: Mask, scale: u64, op: &MemoryOp) {
        let vectors = lanes.vectors();
        let index_of =
            |index: usize, lane: u32| indices[index % VECTORS].as_array_of_cells()[lane as usize % WIDTH].get();
        let first_of = |index: usize| index_of(index, lanes.vector(index).trailing_zeros());
        let any = first_of(vectors.trailing_zeros() as usize);
        let (mut lows, mut highs) = ([any; WIDTH], [any; WIDTH]);
        for index in ones(vectors) {
            let values = isa.select(lanes.vector(index), indices[index].get(), [any; WIDTH]);
            (lows, highs) = (vector(|lane| lows[lane].min(values[lane])), vector(|lane| highs[lane].max(values[lane])));
        }
        let lowest: i64 = lows.into_iter().fold(any, T::min).into();
        let range = lowest.abs_diff(highs.into_iter().fold(any, T::max).into());
        let span = range.saturating_mul(scale);
        (self.lanes, self.scale, self.lowest, self.range, self.span) =
            (lanes, scale, lowest, range as u32, span as u32);
        (self.scattered, self.changes) = (span.max(range) >= 1 << 31, op.own_plan.is_none());
        if self.scattered {
            return;
        }

        let size = op.access.size();
        let steps = vector(|lane| lane as u32 * size);
        let offset_of = |value: T| (value.into_bits() as u32).wrapping_sub(lowest as u32).wrapping_mul(scale as u32);
        let (mut bits, mut contiguous, mut same) = ([0; WIDTH], 0, 0);
        for index in ones(vectors) {
            let (mask, values, first) = (lanes.vector(index), indices[index].get(), offset_of(first_of(index)));
            let offsets = isa.select(mask, vector(|lane| offset_of(values[lane])), [first; WIDTH]);
            self.offsets.0[index] = offsets;
            bits = vector(|lane| bits[lane] | offsets[lane]);
            // Atomics go lane by lane, however they lie.
            if op.kind != AccessKind::Atomic {
                let start = first.wrapping_sub(mask.trailing_zeros() * size);
                let out_of_row = isa
                    .mask_of(vector(|lane| u32::from(offsets[lane] != start.wrapping_add(steps[lane])).wrapping_neg()));
                let in_a_row = out_of_row & mask == 0;
                contiguous |= u16::from(in_a_row) << index;
                same |= u16::from(isa.mask_of(vector(|lane| u32::from(offsets[lane] != first).wrapping_neg())) == 0)
                    << index;
                self.starts[index] = if in_a_row { start } else { first } as i32;
            }
        }
        self.offset_bits = bits.into_iter().fold(0, |all, bits| all | bits);
        (self.contiguous, self.whole, self.same) = (contiguous, !(!lanes).vectors() & contiguous, same & !contiguous);
        (self.windowed, self.invertible, self.is_simple) = (0, 0, contiguous == vectors || self.same == vectors);
        if op.access.count > 1 {
            // Vectors of several elements are loaded like any other window.
            (self.contiguous, self.windowed, self.lengths) =
                (self.whole, self.whole, [op.access.count * WIDTH as u8; VECTORS]);
        }
        if op.kind != AccessKind::Atomic {
            self.find_windows(vectors & !self.contiguous & !self.same, op);
        }
    }

    #[inline(always)]
    fn find_windows(&mut self, vectors: u16, op: &MemoryOp) {
        let element_shift = op.access.element_size.trailing_zeros();
        for index in ones(vectors) {
            let offsets = self.offsets.0[index];
            let (low, high) = (offsets.into_iter().fold(u32::MAX, u32::min), offsets.into_iter().fold(0, u32::max));
            let length = (high - low + op.access.size()) >> element_shift;
            if length <= MAX_WINDOW {
                (self.starts[index], self.lengths[index]) = (low as i32, length as u8);
                self.windowed |= 1 << index;
            } else if self.changes {
                // One that is used once or twice is not worth a long search.
                return;
            }
        }
        if !self.changes {
            self.invert(self.windowed & vectors, op);
        }
    }

    fn invert(&mut self, vectors: u16, op: &MemoryOp) {
        self.owners.clear();
        self.owners.resize(if vectors == 0 { 0 } else { VECTORS }, [[NOBODY; WIDTH]; 4]);
        for index in ones(vectors) {
            let (owners, mut overlap) = (self.owners[index].as_flattened_mut(), false);
            for lane in ones(self.lanes.vector(index)) {
                let place =
                    (self.offsets.0[index][lane] - self.starts[index] as u32) / u32::from(op.access.element_size);
                for (owner, element) in owners[place as usize..].iter_mut().zip(0..op.access.count) {
                    overlap |= std::mem::replace(owner, lane as u8 + element * WIDTH as u8) != NOBODY;
                }
            }
            self.invertible |= u16::from(!overlap) << index;
        }
    }
}
