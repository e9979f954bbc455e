//! The generic address of each lane of an access.

use ptxlab_ir::Widen;

use crate::code::MemoryOp;
use crate::run::{LANES, Mask, Registers, WARP};
use crate::simd::{Isa, Vector, WIDTH, ones, vector};

#[repr(align(64))]
pub struct Addresses {
    /// In a vector that has any lane, the others hold some lane's address too.
    by_lane: [Vector<u64>; LANES / WIDTH],
    pub lowest: u64,
    pub highest: u64,
    /// The bits that any of them has.
    pub bits: u64,
}

impl Default for Addresses {
    fn default() -> Self {
        Self { by_lane: [[0; WIDTH]; LANES / WIDTH], lowest: 0, highest: 0, bits: 0 }
    }
}

/// The uniform parts of an address.
#[derive(Clone, Copy)]
struct Formula {
    base: u64,
    scale: u64,
    bias: u32,
}

impl Formula {
    #[inline(always)]
    fn of(registers: &Registers, op: &MemoryOp) -> Self {
        Self {
            base: registers.scalar(op.address.base).wrapping_add(op.access.offset),
            scale: registers.scalar(op.address.scale),
            bias: (registers.scalar(op.address.bias) as u32).wrapping_add(op.access.index_offset),
        }
    }

    #[inline(always)]
    fn apply(self, widen: Widen, index: u64) -> u64 {
        let index = match widen {
            Widen::No => index,
            Widen::Unsigned => self.bias.wrapping_add(index as u32).into(),
            Widen::Signed => self.bias.wrapping_add(index as u32) as i32 as u64,
        };
        self.base.wrapping_add(self.scale.wrapping_mul(index))
    }
}

impl Addresses {
    #[inline(always)]
    pub fn of_lane(registers: &Registers, op: &MemoryOp, lane: usize) -> u64 {
        Formula::of(registers, op).apply(op.access.widen, registers.get(op.address.index, lane))
    }

    /// There is at least one lane.
    #[inline(always)]
    pub fn compute<I: Isa>(&mut self, isa: I, registers: &Registers, op: &MemoryOp, lanes: Mask) {
        let any = Self::of_lane(registers, op, lanes.first().unwrap_or(0));
        (self.lowest, self.highest, self.bits) = (any, any, any);
        if op.address.index.is_scalar() {
            return;
        }
        let (formula, index) = (Formula::of(registers, op), op.address.index);
        let (mut lows, mut highs, mut bits) = ([any; WIDTH], [any; WIDTH], [any; WIDTH]);
        for number in ones(lanes.vectors()) {
            let all = if op.access.widen == Widen::No {
                let indices = registers.row::<u64>(index)[number].get();
                vector(|lane| formula.apply(Widen::No, indices[lane]))
            } else {
                let indices = registers.row::<u32>(index)[number].get();
                if op.access.widen == Widen::Signed {
                    vector(|lane| formula.apply(Widen::Signed, indices[lane].into()))
                } else {
                    vector(|lane| formula.apply(Widen::Unsigned, indices[lane].into()))
                }
            };
            let own = isa.select(lanes.vector(number), all, [any; WIDTH]);
            self.by_lane[number] = own;
            (lows, highs) = (vector(|lane| lows[lane].min(own[lane])), vector(|lane| highs[lane].max(own[lane])));
            bits = vector(|lane| bits[lane] | own[lane]);
        }
        self.lowest = lows.into_iter().fold(any, u64::min);
        self.highest = highs.into_iter().fold(any, u64::max);
        self.bits = bits.into_iter().fold(0, |all, bits| all | bits);
    }

    #[inline(always)]
    pub fn get(&self, lane: usize) -> u64 {
        if self.lowest == self.highest { self.lowest } else { self.by_lane.as_flattened()[lane % LANES] }
    }

    /// Those of lanes that are not in the access mean nothing.
    #[inline(always)]
    pub fn of_warp(&self, warp: usize) -> [u64; WARP] {
        if self.lowest == self.highest {
            return [self.lowest; WARP];
        }
        self.by_lane.as_flattened().as_chunks().0[warp]
    }
}
