//! How the addresses of an access lie relative to each other. It holds for as long as the index does not change.

use ptxlab_ir::Access;
use ptxlab_ir::primitive::Lane;

use crate::run::mask::{LANES, Mask, VECTORS};
use crate::run::registers::Row;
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
    pub(super) starts: [i32; VECTORS],
    pub(super) lengths: [u8; VECTORS],
    /// Whether the index can change while the launch runs.
    pub(super) changes: bool,
    /// For each lane, the bytes from the lowest address. In a vector that has any lane, the others repeat one.
    pub(super) offsets: Offsets,
}

#[derive(Clone)]
#[repr(C, align(64))]
pub struct Offsets(pub [Vector<u32>; VECTORS]);

/// An index as the plan reads it.
pub trait Index: Lane + Ord + Into<i64> {}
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
    pub fn build<I: Isa, T: Index>(&mut self, isa: I, indices: &Row<T>, lanes: Mask, scale: u64, access: &Access) {
        let vectors = lanes.vectors();
        let any = indices[vectors.trailing_zeros() as usize % VECTORS].get()[lanes.first().unwrap_or(0) % WIDTH];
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
        self.scattered = span.max(range) >= 1 << 31;
        if self.scattered {
            return;
        }

        let (size, element_shift) = (access.size(), access.element_size.trailing_zeros());
        let steps = vector(|lane| lane as u32 * size);
        let (mut bits, mut contiguous, mut whole, mut same, mut windowed) = ([0; WIDTH], 0, 0, 0, 0);
        for index in ones(vectors) {
            let (mask, cell) = (lanes.vector(index), &indices[index]);
            let offset_of =
                |value: T| (value.into_bits() as u32).wrapping_sub(lowest as u32).wrapping_mul(scale as u32);
            let (first_lane, last_lane) =
                (mask.trailing_zeros() as usize % WIDTH, (15 - mask.leading_zeros() as usize) % WIDTH);
            let [first, last] = [first_lane, last_lane].map(|lane| offset_of(cell.as_array_of_cells()[lane].get()));
            let values = cell.get();
            let offsets = isa.select(mask, vector(|lane| offset_of(values[lane])), [first; WIDTH]);
            self.offsets.0[index] = offsets;
            bits = vector(|lane| bits[lane] | offsets[lane]);
            if first.abs_diff(last) >> element_shift >= MAX_WINDOW {
                continue;
            }
            let differs = |expected: Vector<u32>| {
                isa.mask_of(vector(|lane| u32::from(offsets[lane] != expected[lane]).wrapping_neg())) & mask != 0
            };
            let start = first.wrapping_sub(first_lane as u32 * size);
            let in_a_row = !differs(vector(|lane| start.wrapping_add(steps[lane])));
            if in_a_row && (access.count == 1 || mask == u16::MAX) {
                self.starts[index] = start as i32;
                contiguous |= 1 << index;
                whole |= u16::from(mask == u16::MAX) << index;
                // Vectors of several elements are loaded like any other window.
                self.lengths[index] = access.count * WIDTH as u8;
                windowed |= u16::from(access.count > 1) << index;
            } else if !differs([first; WIDTH]) {
                self.starts[index] = first as i32;
                same |= 1 << index;
            } else {
                let (low, high) =
                    (offsets.into_iter().fold(first, u32::min), offsets.into_iter().fold(first, u32::max));
                let length = (high - low + size) >> element_shift;
                (self.starts[index], self.lengths[index]) = (low as i32, length as u8);
                windowed |= u16::from(length <= MAX_WINDOW) << index;
            }
        }
        self.offset_bits = bits.into_iter().fold(0, |all, bits| all | bits);
        (self.contiguous, self.whole, self.same, self.windowed) = (contiguous, whole, same, windowed);
    }
}
