//! Loads from an array with an index that is used once, and so is not worth a plan.
//!
//! Such indices often still rise slowly over the lanes, as when coordinates are clamped, wrapped or halved.
#![allow(unsafe_code)]

use std::marker::PhantomData;

use ptxlab_ptx::Space;

use super::locate::address;
use super::shortcut::go_the_long_way;
use super::transfer::{Element, widen};
use crate::code::{MemoryOp, Op};
use crate::memory::{Region, Window};
use crate::run::registers::{Registers, Row, merge};
use crate::run::{Context, Handler, Strip};
use crate::simd::{Isa, Vector, WIDTH, ones, prefetch, vector};

/// The elements that one permute picks from.
const REACH: u32 = 2 * WIDTH as u32;

/// The operation's index has 32 bits and is widened, and its scale is the size of `T`.
pub struct Load<T>(PhantomData<T>);

impl<T: Element> Handler for Load<T> {
    #[inline(always)]
    fn run<I: Isa>(isa: I, strip: &mut Strip, op: &Op, pc: usize, context: &Context) -> usize {
        match load::<I, T>(isa, strip, &context.program.memory_ops[op.detail as usize], op.detail) {
            Some(()) => pc + 1,
            None => go_the_long_way(strip, op, pc, context),
        }
    }
}

/// The elements of `region` around that of `index` which an index can reach without wrapping, and the first one's index.
#[inline(always)]
fn array_around<'r, T>(
    region: &'r Region,
    registers: &Registers,
    op: &MemoryOp,
    index: u32,
) -> Option<(Window<'r>, u32)> {
    let size = size_of::<T>() as u64;
    let at = address(registers, op, index.into(), 0).filter(|&at| region.holds(at) && at.is_multiple_of(size))?;
    let shift = op.sign_shift();
    let sum =
        (registers.scalar(op.address.bias) as u32).wrapping_add(op.access.index_offset).wrapping_add(index) ^ shift;
    let before = ((at - region.start()) / size).min(sum.into());
    let from_here = ((region.start() + region.size() - at) / size).min((!sum).into());
    Some((region.window(at - before * size, (before + from_here) * size)?, index.wrapping_sub(before as u32)))
}

/// Changes nothing, unless it succeeds.
#[inline(always)]
fn load<I: Isa, T: Element>(isa: I, strip: &Strip, op: &MemoryOp, number: u32) -> Option<()> {
    let (registers, region) = (&strip.registers, &strip.memory.sites[op.site as usize]);
    let lanes = if op.guarded { strip.active.mask & registers.mask(op.address.guard) } else { strip.active.mask };
    let (indices, results): (&Row<u32>, &Row<T::Lane>) =
        (registers.row(op.address.index), registers.row(op.results[0]));
    let (vectors, one_index) = (lanes.vectors(), registers.lanes::<u32>(op.address.index));
    let first_lane = lanes.first()?;
    let first_index = one_index[first_lane].get();
    let from = |number: usize, origin: u32| vector(|lane| indices[number].get()[lane].wrapping_sub(origin));
    let all_below = |mask: u16, values: Vector<u32>, limit: u32| {
        isa.mask_of(vector(|lane| u32::from(values[lane] >= limit).wrapping_neg())) & mask == 0
    };
    if !all_below(lanes.vector(first_lane / WIDTH), from(first_lane / WIDTH, first_index), REACH) {
        return None;
    }

    let (window, origin) = array_around::<T>(region, registers, op, first_index)?;
    let (array, length) = (window.start().cast::<T>(), (window.size() / size_of::<T>()) as u32);
    let mut highest = [0; WIDTH];
    for number in ones(vectors) {
        let places = isa.select(lanes.vector(number), from(number, origin), [0; WIDTH]);
        highest = vector(|lane| highest[lane].max(places[lane]));
    }
    if !all_below(u16::MAX, highest, length) {
        return None;
    }

    let position = array.wrapping_add(first_index.wrapping_sub(origin) as usize).addr();
    let step =
        if region.space() == Space::Global { strip.histories[number as usize].advance(position as u64) } else { 0 };
    for number in ones(vectors) {
        let mask = lanes.vector(number);
        let leader = one_index[number * WIDTH + mask.trailing_zeros() as usize % WIDTH].get();
        let (start, places) = (leader.wrapping_sub(origin), from(number, leader));
        let near = array.wrapping_add(start as usize).cast::<Vector<T>>();
        prefetch(near.cast::<u8>().wrapping_offset(step));
        let has_room = length - start >= REACH;
        if has_room && all_below(mask, vector(|lane| places[lane] ^ lane as u32), 1) {
            // SAFETY: the array has `REACH` elements from `start`.
            merge(isa, &results[number], mask, widen(unsafe { near.read() }));
        } else if has_room && all_below(mask, places, REACH) {
            // SAFETY: as above.
            let table = unsafe { [widen(near.read()), widen(near.add(1).read())] };
            merge(isa, &results[number], mask, isa.permute(table, places));
        } else {
            for lane in ones(mask).map(|lane| number * WIDTH + lane) {
                // SAFETY: the place of each running lane is below `length`.
                let element = unsafe { array.add(one_index[lane].get().wrapping_sub(origin) as usize).read() };
                registers.lanes(op.results[0])[lane].set(element.widen());
            }
        }
    }
    Some(())
}
