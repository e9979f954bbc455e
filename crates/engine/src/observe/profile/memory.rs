//! Counts the sectors and bank conflicts of accesses, as an H100's first-level cache has them.

use ptxlab_ir::address_space::space_of;
use ptxlab_ptx::Space;
use rustc_hash::FxHashMap;

use super::{Events, warps_of};
use crate::AccessKind;
use crate::code::{MemoryOp, Op};
use crate::observe::{Addresses, BlockObserver, Seat};
use crate::run::{Context, Handler, LANES, Mask, Strip, WARP};
use crate::simd::{Isa, WIDTH, vector};

const SECTOR: u64 = 32;
const BANKS: usize = 32;
/// The bytes that one pass over the banks serves. Moving all addresses by a multiple of this changes no count.
const ROW: u64 = 4 * BANKS as u64;
const MAX_REMEMBERED: usize = 1 << 14;

/// What decides the counts of an index that never changes: the lanes, the scale, and the first lane's space and place
/// in a row.
type Situation = ([u64; 4], u64, u64);

/// Counts that were worked out before, by a site's place among those of all strips.
pub struct Memo {
    latest: Vec<(Situation, Events)>,
    all: FxHashMap<(usize, Situation), Events>,
}

impl Memo {
    pub fn new(places: usize) -> Self {
        Self { latest: vec![Default::default(); places], all: FxHashMap::default() }
    }
}

pub struct Access;

impl Handler for Access {
    #[inline(always)]
    fn run<I: Isa>(isa: I, strip: &mut Strip, op: &Op, pc: usize, context: &Context) -> usize {
        let (number, access) = (op.detail as usize, context.program.probes.all[op.detail as usize].access());
        let (op, registers) = (&context.program.memory_ops[access.memory_op], strip.registers());
        let lanes = if op.guarded { strip.running() & registers.mask(op.address.guard) } else { strip.running() };
        if let (Some(first), Some(Seat { block, number: strip_number })) = (lanes.first(), &strip.seat) {
            let (BlockObserver::Profile(profile), addresses) = &mut *block.borrow_mut() else {
                unreachable!("a profile")
            };
            let place = strip_number * profile.events.len() + number;
            let (events, memo) = (&mut profile.events[number], &mut profile.memo);
            if op.kind == AccessKind::Atomic {
                events.threads += u64::from(lanes.count());
            } else if op.address.index.is_scalar() && op.access.space == Some(Space::Global) {
                let warps = warps_of(lanes);
                (events.sectors, events.sectors_needed) = (events.sectors + warps, events.sectors_needed + warps);
            } else if access.is_pattern || op.address.index.is_scalar() {
                let address = Addresses::of_lane(registers, op, first);
                let space = op.access.space.unwrap_or_else(|| space_of(address));
                let situation = (lanes.0, registers.scalar(op.address.scale), space as u64 * ROW + address % ROW);
                if memo.latest[place].0 != situation {
                    if memo.all.len() >= MAX_REMEMBERED {
                        memo.all.clear();
                    }
                    let known = memo.all.get(&(place, situation)).copied();
                    let found = known.unwrap_or_else(|| count(isa, addresses, strip, op, lanes));
                    if known.is_none() {
                        memo.all.insert((place, situation), found);
                    }
                    memo.latest[place] = (situation, found);
                }
                events.add(&memo.latest[place].1);
            } else {
                events.add(&count(isa, addresses, strip, op, lanes));
            }
        }
        strip.run_in_place(&access.op, pc, context)
    }
}

#[inline(always)]
fn count<I: Isa>(isa: I, addresses: &mut Addresses, strip: &Strip, op: &MemoryOp, lanes: Mask) -> Events {
    isa.outlined(
        #[inline(always)]
        || {
            addresses.compute(isa, strip.registers(), op, lanes);
            let (mut events, size) = (Events::default(), u64::from(op.access.size()));
            for warp in (0..LANES / WARP).filter(|&warp| lanes.warp(warp) != 0) {
                let (addresses, lanes) = (addresses.of_warp(warp), lanes.warp(warp));
                let in_space = |space: Space| match op.access.space {
                    Some(only) => {
                        if only == space {
                            lanes
                        } else {
                            0
                        }
                    }
                    None => lanes & lanes_where(isa, |lane| space_of(addresses[lane]) == space),
                };
                let (global, shared) = (in_space(Space::Global), in_space(Space::Shared));
                if global != 0 {
                    let sectors = firsts(isa, &addresses, SECTOR, global);
                    let places = if sectors == global { global } else { firsts(isa, &addresses, size, global) };
                    events.sectors += u64::from(sectors.count_ones());
                    events.sectors_needed += (u64::from(places.count_ones()) * size).div_ceil(SECTOR);
                }
                if shared != 0 {
                    events.conflicts += conflicts(isa, &addresses, size, shared, op.kind);
                }
                events.local_bytes += u64::from(in_space(Space::Local).count_ones()) * size;
            }
            events
        },
    )
}

#[inline(always)]
fn lanes_where<I: Isa>(isa: I, holds: impl Fn(usize) -> bool) -> u32 {
    let low = isa.mask_of(vector(|lane| u32::from(holds(lane)).wrapping_neg()));
    let high = isa.mask_of(vector(|lane| u32::from(holds(WIDTH + lane)).wrapping_neg()));
    u32::from(low) | u32::from(high) << WIDTH
}

/// Those of `lanes` that are the first to touch their piece of `size` bytes.
#[inline(always)]
fn firsts<I: Isa>(isa: I, addresses: &[u64; WARP], size: u64, lanes: u32) -> u32 {
    let (mut pieces, mut before) = ([0; WARP], [0; WARP]);
    for lane in 0..WARP {
        pieces[lane] = addresses[lane] & size.wrapping_neg();
    }
    before[1..].copy_from_slice(&pieces[..WARP - 1]);
    // Mostly the lanes are neighbours, and their addresses rise.
    let followers = lanes & lanes << 1;
    if (lanes ^ followers).is_power_of_two() && followers & lanes_where(isa, |lane| pieces[lane] < before[lane]) == 0 {
        return lanes & !(followers & lanes_where(isa, |lane| pieces[lane] == before[lane]));
    }
    let (mut repeats, mut rest) = (0, lanes);
    while rest != 0 {
        let piece = pieces[rest.trailing_zeros() as usize % WARP];
        rest &= rest - 1;
        repeats |= rest & lanes_where(isa, |lane| pieces[lane] == piece);
    }
    lanes & !repeats
}

/// The passes over the banks beyond one for each group of lanes.
///
/// A group is as many lanes as fill a row: 32, or 16 or 8 for accesses of 8 or 16 bytes. A load takes twice as many if
/// all lanes read in pairs, with their neighbours or else with the lanes after those.
#[inline(always)]
fn conflicts<I: Isa>(isa: I, addresses: &[u64; WARP], size: u64, lanes: u32, kind: AccessKind) -> u64 {
    let row = addresses[lanes.trailing_zeros() as usize % WARP] / ROW;
    if lanes & lanes_where(isa, |lane| addresses[lane] / ROW != row) == 0 {
        return 0;
    }
    let size = size.max(4);
    let is_paired = |step: usize| {
        lanes & lanes_where(isa, |lane| lanes >> (lane ^ step) & 1 != 0 && addresses[lane] != addresses[lane ^ step])
            == 0
    };
    let is_doubled = size > 4 && kind == AccessKind::Read && (is_paired(1) || is_paired(2));
    let group = ((ROW / size) as usize) << usize::from(is_doubled);
    let mut conflicts = 0;
    for start in (0..WARP).step_by(group) {
        let members = lanes & u32::MAX >> (WARP - group) << start;
        let (mut depths, mut rest) =
            ([0u8; BANKS], if members == 0 { 0 } else { firsts(isa, addresses, size, members) });
        while rest != 0 {
            depths[(addresses[rest.trailing_zeros() as usize % WARP] / 4) as usize % BANKS] += 1;
            rest &= rest - 1;
        }
        conflicts += u64::from(depths.into_iter().fold(1, u8::max)) - 1;
    }
    conflicts
}
