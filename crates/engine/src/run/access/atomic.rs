//! Atomics, and the vector loads and stores that others must see whole. Lanes take their turns in order.

use std::marker::PhantomData;

use ptxlab_ir::primitive::{Lane, Primitive, definition};
use ptxlab_ir::{Prim, Update};
use ptxlab_ptx::Space;

use super::local::Local;
use super::{Access, Checked, Mover, transfer};
use crate::code::{Bank, MemoryOp, Reg};
use crate::memory::{AtomicCell, Window};
use crate::run::registers::Registers;
use crate::run::registers::Source;
use crate::run::{LANES, Run};
use crate::simd::{Isa, prefetch};

pub fn handler<I: Isa>(isa: I, op: &MemoryOp) -> Run {
    use definition::{Add32, Add64, FAdd32, FAdd64, FAddFlushed};
    match (op.update, op.access.size()) {
        (Some(Update::Apply(Prim::Add32)), _) => isa.compile::<Access<Common<u32, Add32, Add32>>>(),
        (Some(Update::Apply(Prim::Add64)), _) => isa.compile::<Access<Common<u64, Add64, Add64>>>(),
        (Some(Update::Apply(Prim::FAdd32)), _) => isa.compile::<Access<Common<u32, FAdd32, FAddFlushed>>>(),
        (Some(Update::Apply(Prim::FAdd64)), _) => isa.compile::<Access<Common<u64, FAdd64, FAdd64>>>(),
        (_, 2) => isa.compile::<Access<General<u16>>>(),
        (_, 4) => isa.compile::<Access<General<u32>>>(),
        (_, 8) => isa.compile::<Access<General<u64>>>(),
        _ => isa.compile::<Access<General<u128>>>(),
    }
}

/// Gives each lane its turn: `turn` takes the lane and the old value, and gives the new one. It may be repeated.
#[inline(always)]
fn take_turns<C: AtomicCell>(checked: &Checked, window: Window, space: Space, turn: impl Fn(usize, C) -> C) -> bool {
    let Checked { lanes, plan, .. } = checked;
    // Only global memory is shared between host threads.
    if space != Space::Global {
        transfer::update_each(checked, window, turn);
        return true;
    }
    // An atomic update stalls until its line is there, so all are asked for first.
    let (mut order, mut count) = ([0u8; LANES], 0);
    lanes.each_lane_of(u16::MAX, |lane| {
        prefetch(window.start().wrapping_add(plan.offset(lane)));
        order[count % LANES] = lane as u8;
        count += 1;
    });
    // Neighbours with the same address share one atomic update.
    let offset = |lane: u8| plan.offset(lane.into());
    let mut changed = false;
    for run in order[..count].chunk_by(|&a, &b| offset(a) == offset(b)) {
        changed |=
            C::update(window, offset(run[0]), |old| run.iter().fold(old, |value, &lane| turn(lane.into(), value)));
    }
    changed
}

/// An update by the primitive `Shared` in shared memory and by `Global` elsewhere.
struct Common<C, Shared, Global>(PhantomData<(C, Shared, Global)>);

#[inline(always)]
fn apply<C: AtomicCell + Lane, P: Primitive<Mode = (), C = ()>>(
    checked: &Checked,
    window: Window,
    space: Space,
) -> bool {
    let Checked { registers, op, .. } = checked;
    let operands = registers.source::<P::B>(op.data[0], op.data[0].is_scalar());
    let results = (!op.results[0].is_scalar()).then(|| registers.lanes::<C>(op.results[0]));
    let combine =
        |old: C, operand| C::from_bits(P::apply((), Lane::from_bits(old.into_bits()), operand, ()).into_bits());
    // Counting is common enough for a loop of its own.
    if let (None, Source::Same(operand), Space::Shared) = (results, operands, space) {
        return take_turns(checked, window, space, |_, old: C| combine(old, operand));
    }
    take_turns(checked, window, space, |lane, old: C| {
        results.inspect(|results| results[lane].set(old));
        combine(old, operands.lane(lane))
    })
}

impl<C: AtomicCell + Lane, Shared: Primitive<Mode = (), C = ()>, Global: Primitive<Mode = (), C = ()>> Mover
    for Common<C, Shared, Global>
{
    #[inline(always)]
    fn in_window<I: Isa>(_: I, checked: Checked, window: Window, space: Space) -> bool {
        if space == Space::Global {
            apply::<C, Global>(&checked, window, Space::Global)
        } else {
            apply::<C, Shared>(&checked, window, Space::Shared)
        }
    }

    fn in_local<I: Isa>(_: I, _: Checked, _: &mut Local, _: u32) {
        unreachable!("atomics are kept from local memory");
    }
}

/// Any update of a cell that holds all elements. Without an update it is a load.
struct General<C>(PhantomData<C>);

fn joined(registers: &Registers, op: &MemoryOp, elements: &[Reg], lane: usize) -> u128 {
    let bits = 8 * u32::from(op.access.element_size);
    let parts = elements[..op.access.count.into()].iter().rev();
    parts.fold(0, |whole, &part| whole << bits | u128::from(registers.get(part, lane) & u64::MAX >> (64 - bits)))
}

fn give(registers: &Registers, result: Reg, lane: usize, bits: u64) {
    match result.bank {
        Bank::Words => registers.lanes::<u32>(result)[lane].set(bits as u32),
        Bank::Longs => registers.lanes::<u64>(result)[lane].set(bits),
        Bank::Scalar | Bank::Mask => {}
    }
}

fn turn(registers: &Registers, op: &MemoryOp, lane: usize, old: u128) -> u128 {
    let count = usize::from(op.access.count);
    for (&result, element) in op.results[..count].iter().zip(0..) {
        give(registers, result, lane, (old >> (element * 8 * op.access.element_size)) as u64);
    }
    let Some(update) = op.update else { return old };
    let operand = joined(registers, op, &op.data, lane);
    match update {
        Update::Apply(prim) => prim.eval([old as u64, operand as u64, 0]).into(),
        Update::Exchange => operand,
        Update::CompareExchange if old == operand => joined(registers, op, &op.data[count..], lane),
        Update::CompareExchange => old,
    }
}

impl<C: AtomicCell + Into<u128>> Mover for General<C> {
    #[inline(always)]
    fn in_window<I: Isa>(_: I, checked: Checked, window: Window, space: Space) -> bool {
        take_turns(&checked, window, space, |lane, old: C| {
            bytemuck::pod_read_unaligned(
                &turn(checked.registers, checked.op, lane, old.into()).to_le_bytes()[..size_of::<C>()],
            )
        })
    }

    fn in_local<I: Isa>(_: I, Checked { lanes, plan, registers, op }: Checked, local: &mut Local, first: u32) {
        let size = usize::from(op.access.element_size);
        for lane in lanes.mask {
            for element in 0..usize::from(op.access.count) {
                let address = first as usize + plan.offset(lane) + element * size;
                match op.update {
                    None => give(registers, op.results[element], lane, local.read(address, lane, size)),
                    Some(_) => local.write(address, lane, size, registers.get(op.data[element], lane)),
                }
            }
        }
    }
}
