//! Gives each value a register, reusing them so that the register file stays in the first-level cache.
//!
//! A register that is dead for the running lanes may be live for waiting ones. Threads wait only between blocks, so
//! values that live within one block get registers of their own, which can be overwritten whole. The others get *kept*
//! registers, which are written under a mask and reused only at the same width.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use cranelift_entity::SecondaryMap;
use ptxlab_ir::{Function, Type, Value};
use rustc_hash::FxHashMap;

use super::liveness::Liveness;
use super::{Bank, Reg, RegisterCounts};
use crate::run::LANES;

pub fn bank_of(function: &Function, value: Value) -> Bank {
    match function.ty(value) {
        _ if !function.shapes[value].is_varying() => Bank::Scalar,
        Type::Pred => Bank::Mask,
        Type::B32 => Bank::Words,
        Type::B64 => Bank::Longs,
    }
}

/// The functions of a kernel share their registers, since a call saves what is live.
pub struct Allocator {
    pub counts: RegisterCounts,
    reusable: FxHashMap<(Bank, bool), Vec<Reg>>,
}

impl Allocator {
    pub fn new() -> Self {
        Self { counts: RegisterCounts { scalars: 1, ..Default::default() }, reusable: FxHashMap::default() }
    }

    /// A register that nothing else uses.
    pub fn fresh(&mut self, bank: Bank, kept: bool) -> Reg {
        let (count, size) = match bank {
            Bank::Scalar => (&mut self.counts.scalars, 1),
            Bank::Mask => (&mut self.counts.masks, 1),
            Bank::Words => (&mut self.counts.lines, LANES as u32 * 4 / 64),
            Bank::Longs => (&mut self.counts.lines, LANES as u32 * 8 / 64),
        };
        *count += size;
        Reg { index: *count - size, bank, kept }
    }

    /// Fills in `registers` for the values that `liveness` knows.
    pub fn assign(&mut self, function: &Function, liveness: &mut Liveness, registers: &mut SecondaryMap<Value, Reg>) {
        let mut leaders = coalesce(function, liveness);
        let mut classes: Vec<_> =
            liveness.ranges.iter().filter_map(|(value, ranges)| Some((ranges.hull()?, value))).collect();
        classes.sort_unstable();

        let mut free = self.reusable.clone();
        let mut in_use = BinaryHeap::new();
        for ((start, end), value) in classes {
            while let Some(&Reverse((_, expired))) = in_use.peek().filter(|&&Reverse((end, _))| end < start) {
                in_use.pop();
                let register: Reg = registers[expired];
                free.entry((register.bank, register.kept)).or_default().push(register);
            }
            let bank = bank_of(function, value);
            let kept = liveness.crosses_blocks[value] && bank != Bank::Scalar;
            registers[value] = free.get_mut(&(bank, kept)).and_then(Vec::pop).unwrap_or_else(|| {
                let register = self.fresh(bank, kept);
                self.reusable.entry((bank, kept)).or_default().push(register);
                register
            });
            in_use.push(Reverse((end, value)));
        }
        for value in function.values() {
            registers[value] = registers[leader(&mut leaders, value)];
        }
    }
}

type Leaders = SecondaryMap<Value, Option<Value>>;

fn leader(leaders: &mut Leaders, mut value: Value) -> Value {
    while let Some(next) = leaders[value] {
        leaders[value] = leaders[next].or(Some(next));
        value = next;
    }
    value
}

/// Lets a block parameter share a register with its arguments where they are never live together, so that the edge
/// needs no move. The leader of each class takes over the ranges of the others.
fn coalesce(function: &Function, liveness: &mut Liveness) -> Leaders {
    let mut leaders = Leaders::new();
    // Later edges first, which favours those that close loops over those that enter them.
    for edge in function.order.iter().rev().flat_map(|&block| &function.blocks[block].edges) {
        for (&param, &arg) in function.blocks[edge.target].params.iter().zip(&edge.args) {
            let (param, arg) = (leader(&mut leaders, param), leader(&mut leaders, arg));
            let ranges = &mut liveness.ranges;
            let alike = ranges[arg].hull().is_some() && bank_of(function, param) == bank_of(function, arg);
            if alike && !ranges[param].overlaps(&ranges[arg]) {
                let absorbed = std::mem::take(&mut ranges[arg]);
                ranges[param].absorb(absorbed);
                leaders[arg] = Some(param);
            }
        }
    }
    leaders
}
