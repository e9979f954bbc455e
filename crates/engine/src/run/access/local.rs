//! Local memory, interleaved by lane: the same word of all threads makes one row, so a uniform address is a copy.

use std::hash::Hasher;

use ptxlab_ir::primitive::Lane;

use super::Checked;
use super::transfer::Element;
use crate::run::mask::{LANES, VECTORS};
use crate::run::registers::{Line, merge};
use crate::simd::{Isa, WIDTH, ones, vector};

/// It grows as it is used, since most threads use little of their stack.
#[derive(Default)]
pub struct Local {
    lines: Vec<Line>,
}

/// The line of the word at `address`, for a vector.
#[inline(always)]
fn line(address: usize, vector: usize) -> usize {
    address / 4 * VECTORS + vector
}

/// An element of a lane, extended with zeros. It has at most 8 bytes and is aligned.
#[inline(always)]
fn read(words: &[u32], address: usize, lane: usize, size: usize) -> u64 {
    let place = address / 4 * LANES + lane;
    match size {
        8 => u64::from(words[place]) | u64::from(words[place + LANES]) << 32,
        4 => words[place].into(),
        _ => (words[place] >> (address % 4 * 8) & ((1 << (8 * size)) - 1)).into(),
    }
}

#[inline(always)]
fn write(words: &mut [u32], address: usize, lane: usize, size: usize, bits: u64) {
    let place = address / 4 * LANES + lane;
    if size < 4 {
        let (written, shift) = ((1 << (8 * size)) - 1, address % 4 * 8);
        words[place] = words[place] & !(written << shift) | (bits as u32 & written) << shift;
        return;
    }
    words[place] = bits as u32;
    if size == 8 {
        words[place + LANES] = (bits >> 32) as u32;
    }
}

impl Local {
    /// The bytes that each thread has so far.
    #[inline(always)]
    pub fn size(&self) -> usize {
        self.lines.len() / VECTORS * 4
    }

    pub fn grow(&mut self, size: usize) {
        if size > self.size() {
            self.lines.resize(size.div_ceil(4) * VECTORS, Line([0; WIDTH]));
        }
    }

    pub fn hash(&self, hasher: &mut impl Hasher) {
        hasher.write(bytemuck::cast_slice(&self.lines));
    }

    pub fn read(&self, address: usize, lane: usize, size: usize) -> u64 {
        read(bytemuck::cast_slice(&self.lines), address, lane, size)
    }

    pub fn write(&mut self, address: usize, lane: usize, size: usize, bits: u64) {
        write(bytemuck::cast_slice_mut(&mut self.lines), address, lane, size, bits);
    }

    #[inline(always)]
    pub(super) fn load<I: Isa, T: Element, const N: usize>(&self, isa: I, checked: Checked, first: u32) {
        let (Checked { lanes, plan, registers, op }, size) = (checked, size_of::<T>());
        for (element, &result) in op.results[..N].iter().enumerate() {
            let (first, row) = (first as usize + element * size, registers.row::<T::Lane>(result));
            for index in ones(lanes.vectors & plan.same) {
                let address = first + plan.starts[index] as usize;
                let (low, high) = (self.lines[line(address, index)].0, self.lines[line(address + size - 1, index)].0);
                let shift = if size < 4 { address % 4 * 8 } else { 0 };
                let element = |lane: usize| {
                    T::narrow(Lane::from_bits(u64::from(low[lane] >> shift) | u64::from(high[lane]) << 32))
                };
                merge(isa, &row[index], lanes.mask.vector(index), vector(|lane| element(lane).widen()));
            }
            let (results, words) = (registers.lanes::<T::Lane>(result), bytemuck::cast_slice(&self.lines));
            lanes.each_lane_of(
                !plan.same,
                #[inline(always)]
                |lane| results[lane].set(Lane::from_bits(read(words, first + plan.offset(lane), lane, size))),
            );
        }
    }

    #[inline(always)]
    pub(super) fn store<I: Isa, T: Element, const N: usize>(&mut self, isa: I, checked: Checked, first: u32) {
        let (Checked { lanes, plan, registers, op }, size) = (checked, size_of::<T>());
        for (element, &data) in op.data[..N].iter().enumerate() {
            let (first, source) =
                (first as usize + element * size, registers.source::<T::Lane>(data, data.is_scalar()));
            for index in ones(lanes.vectors & plan.same) {
                let (address, values) = (first + plan.starts[index] as usize, source.vector(index));
                let shift = if size < 4 { address % 4 * 8 } else { 0 };
                let written = (u32::MAX >> (32 - 8 * size.min(4))) << shift;
                for half in 0..size.div_ceil(4) {
                    let Line(old) = &mut self.lines[line(address + 4 * half, index)];
                    let new = vector(|lane| {
                        old[lane] & !written | ((values[lane].into_bits() >> (32 * half)) as u32) << shift & written
                    });
                    *old = isa.select(lanes.mask.vector(index), new, *old);
                }
            }
            let words = bytemuck::cast_slice_mut(&mut self.lines);
            lanes.each_lane_of(
                !plan.same,
                #[inline(always)]
                |lane| write(words, first + plan.offset(lane), lane, size, source.lane(lane).into_bits()),
            );
        }
    }
}
