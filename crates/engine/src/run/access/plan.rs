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
    /// For each lane, the bytes from the lowest address.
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
        let any = indices[vectors.trailing_zeros() as usize % VECTORS].as_array_of_cells()
            [lanes.first().unwrap_or(0) % WIDTH]
            .get();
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

        let mut bits = [0; WIDTH];
        for index in ones(vectors) {
            let values = indices[index].get();
            let offsets =
                vector(|lane| (values[lane].into_bits() as u32).wrapping_sub(lowest as u32).wrapping_mul(scale as u32));
            self.offsets.0[index] = isa.select(lanes.vector(index), offsets, [0; WIDTH]);
            bits = vector(|lane| bits[lane] | self.offsets.0[index][lane]);
        }
        self.offset_bits = bits.into_iter().fold(0, |all, bits| all | bits);
        (self.contiguous, self.whole, self.same, self.windowed, self.invertible, self.is_simple) =
            (0, 0, 0, 0, 0, false);
        // Atomics go lane by lane, however they lie.
        if op.kind != AccessKind::Atomic {
            self.classify(isa, vectors, op);
        }
    }

    #[inline(always)]
    fn classify<I: Isa>(&mut self, isa: I, vectors: u16, op: &MemoryOp) {
        let (size, size_shift) = (op.access.size(), op.access.size().trailing_zeros());
        let steps = vector(|lane| (lane as u32) << size_shift);
        let (mut contiguous, mut partial, mut same, mut windowed) = (0, 0, 0, 0);
        for index in ones(vectors) {
            let (mask, offsets) = (self.lanes.vector(index), self.offsets.0[index]);
            let all_are = |values: Vector<u32>, one: u32| {
                isa.mask_of(vector(|lane| u32::from(values[lane] != one).wrapping_neg())) & mask == 0
            };
            let first_lane = mask.trailing_zeros() % WIDTH as u32;
            let first = self.offsets.0[index][first_lane as usize];
            let start = first.wrapping_sub(first_lane << size_shift);
            // Vectors of several elements have a class of their own only when they are whole.
            if all_are(vector(|lane| offsets[lane].wrapping_sub(steps[lane])), start)
                && (op.access.count == 1 || mask == u16::MAX)
            {
                self.starts[index] = start as i32;
                contiguous |= 1 << index;
                partial |= u16::from(mask != u16::MAX) << index;
            } else if all_are(offsets, first) {
                self.starts[index] = first as i32;
                same |= 1 << index;
            } else {
                let offsets = isa.select(mask, offsets, [first; WIDTH]);
                let (low, high) = (offsets.into_iter().fold(u32::MAX, u32::min), offsets.into_iter().fold(0, u32::max));
                let length = (high - low + size) >> op.access.element_size.trailing_zeros();
                if length <= MAX_WINDOW {
                    (self.starts[index], self.lengths[index]) = (low as i32, length as u8);
                    windowed |= 1 << index;
                } else if self.changes {
                    // A plan that is used once or twice is not worth a long search.
                    break;
                }
            }
        }
        (self.contiguous, self.whole, self.same, self.windowed) = (contiguous, contiguous & !partial, same, windowed);
        self.is_simple = contiguous == vectors || same == vectors;
        if op.access.count > 1 {
            // They are loaded like any other window.
            ones(contiguous).for_each(|index| self.lengths[index] = op.access.count * WIDTH as u8);
            self.windowed |= contiguous;
        }
        if !self.changes {
            self.invert(windowed, op);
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
