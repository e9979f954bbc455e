//! Loads, stores and atomics.
//!
//! An access has a uniform base and an index for each lane. A [`Plan`] says how the indices lie, so that one bounds
//! check covers all lanes and most vectors move in one piece. Where that check fails, the lanes go one by one, each
//! checked by itself.

mod atomic;
mod direct;
mod history;
mod local;
mod locate;
mod plan;
mod reader;
mod shortcut;
mod transfer;
mod view;

use std::marker::PhantomData;
use std::sync::atomic::{Ordering, fence};

use ptxlab_ptx::Space;

pub use self::history::History;
use self::locate::{Found, Place};
use self::plan::Plan;
pub use self::reader::Reader;
pub use self::shortcut::Shortcut;
use self::transfer::{Element, Load, Store};
pub use self::view::MemoryView;
use super::mask::Active;
use super::registers::Registers;
use super::{Context, Handler, Run, Step, Strip};
use crate::AccessKind;
use crate::code::{MemoryOp, Op};
use crate::memory::Window;
use crate::simd::Isa;

/// The handler that tries the operation's shortcut first. It takes the base, bias and scale as operands.
pub fn quick_handler<I: Isa>(isa: I, op: &MemoryOp) -> Run {
    fn sized<I: Isa, T: Element>(isa: I, kind: AccessKind) -> Run {
        if kind == AccessKind::Read { isa.compile::<shortcut::Load<T>>() } else { isa.compile::<shortcut::Store<T>>() }
    }
    match op.access.element_size {
        1 => sized::<I, u8>(isa, op.kind),
        2 => sized::<I, u16>(isa, op.kind),
        4 => sized::<I, u32>(isa, op.kind),
        _ => sized::<I, u64>(isa, op.kind),
    }
}

/// The handler that tries to do without a plan first.
pub fn direct_handler<I: Isa>(isa: I, op: &MemoryOp) -> Run {
    match op.access.element_size {
        1 => isa.compile::<direct::Load<u8>>(),
        2 => isa.compile::<direct::Load<u16>>(),
        4 => isa.compile::<direct::Load<u32>>(),
        _ => isa.compile::<direct::Load<u64>>(),
    }
}

/// The handler that does the operation in full.
pub fn handler<I: Isa>(isa: I, op: &MemoryOp) -> Run {
    if op.takes_turns() {
        return atomic::handler(isa, op);
    }
    match (op.access.element_size, op.access.count) {
        (1, _) => sized::<I, u8, 1>(isa, op),
        (2, _) => sized::<I, u16, 1>(isa, op),
        (4, 1) => sized::<I, u32, 1>(isa, op),
        (4, 2) => sized::<I, u32, 2>(isa, op),
        (4, _) => sized::<I, u32, 4>(isa, op),
        (_, 1) => sized::<I, u64, 1>(isa, op),
        _ => sized::<I, u64, 2>(isa, op),
    }
}

fn sized<I: Isa, T: Element, const N: usize>(isa: I, op: &MemoryOp) -> Run {
    match op.kind {
        AccessKind::Read if op.results[0].is_scalar() => isa.compile::<shortcut::UniformLoad<T, N>>(),
        AccessKind::Read => isa.compile::<Access<Load<T, N>>>(),
        _ => isa.compile::<Access<Store<T, N>>>(),
    }
}

/// Lanes whose addresses have been checked: each is at its offset in `plan`.
struct Checked<'a> {
    lanes: &'a Active,
    plan: &'a Plan,
    registers: &'a Registers,
    op: &'a MemoryOp,
}

/// What an access does with checked addresses.
trait Mover {
    /// The offsets count from the start of `window`. Says whether it may have changed memory.
    fn in_window<I: Isa>(isa: I, checked: Checked, window: Window, space: Space) -> bool;

    /// The offsets count from `first`, in each lane's own local memory.
    fn in_local<I: Isa>(isa: I, checked: Checked, local: &mut local::Local, first: u32);
}

struct Access<M>(PhantomData<M>);

impl<M: Mover> Handler for Access<M> {
    #[inline(always)]
    fn run<I: Isa>(isa: I, strip: &mut Strip, op: &Op, pc: usize, context: &Context) -> usize {
        let (number, op) = (op.detail, &context.program.memory_ops[op.detail as usize]);
        let guarded;
        let lanes = if op.guarded {
            guarded = Active::new(strip.active.mask & strip.registers.mask(op.address.guard), true);
            &guarded
        } else {
            &strip.active
        };
        if lanes.vectors == 0 {
            return pc + 1;
        }
        if strip.memory.plan_is_stale(op) {
            strip.memory.build_plan(isa, op.plan, &strip.registers, op, &lanes.mask);
        }
        let history = &strip.histories[number as usize];
        let Some(found) = strip.memory.find_by(op.plan, &strip.registers, op, &lanes.mask) else {
            let lanes = *lanes;
            return isa.outlined(
                #[inline(always)]
                move || with_care::<I, M>(isa, strip, op, lanes, pc, context),
            );
        };
        if let Place::Window(window, Space::Global) = found.place {
            history.look_ahead(window, found.plan);
        }
        strip.changed_world |= carry_out::<I, M>(isa, found, lanes, &strip.registers, op);
        strip.memory.leave_shortcut(&strip.registers, op, op.plan);
        pc + 1
    }
}

/// Says whether global memory may have changed.
#[inline(always)]
fn carry_out<I: Isa, M: Mover>(
    isa: I,
    Found { place, plan }: Found,
    lanes: &Active,
    registers: &Registers,
    op: &MemoryOp,
) -> bool {
    let checked = Checked { lanes, plan, registers, op };
    isa.outlined(
        #[inline(always)]
        move || match place {
            Place::Window(window, space) => M::in_window(isa, checked, window, space) & (space == Space::Global),
            Place::Local(local, first) => {
                M::in_local(isa, checked, local, first);
                false
            }
        },
    )
}

/// Brings the plan and the region up to date, and failing that goes lane by lane.
#[inline(always)]
fn with_care<I: Isa, M: Mover>(
    isa: I,
    strip: &mut Strip,
    op: &MemoryOp,
    lanes: Active,
    pc: usize,
    context: &Context,
) -> usize {
    if let Some(plan) = strip.memory.prepare(isa, &strip.registers, op, &lanes.mask, &strip.launched.mask, context) {
        let found = strip.memory.find_by(plan, &strip.registers, op, &lanes.mask).expect("it was prepared");
        strip.changed_world |= carry_out::<I, M>(isa, found, &lanes, &strip.registers, op);
        strip.memory.leave_shortcut(&strip.registers, op, plan);
        return pc + 1;
    }
    for lane in lanes.mask {
        match strip.memory.find_one(&strip.registers, op, lane, context) {
            Ok(found) => {
                strip.changed_world |= carry_out::<I, M>(isa, found, &Active::single(lane), &strip.registers, op)
            }
            Err(kind) => return strip.fault(*kind, pc, Some(lane)),
        }
    }
    pc + 1
}

/// Finds the shortcut of a uniform load, so that it can be run again.
#[cold]
fn prepare_uniform(strip: &mut Strip, op: &MemoryOp, pc: usize, context: &Context) -> usize {
    let Some(lane) = (strip.active.mask & strip.registers.mask(op.address.guard)).first() else { return pc + 1 };
    if let Err(kind) = strip.memory.find_one(&strip.registers, op, lane, context) {
        return strip.fault(*kind, pc, Some(lane));
    }
    strip.memory.leave_shortcut(&strip.registers, op, op.plan);
    pc
}

/// How the lanes of each vector of an access lie.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    Contiguous,
    /// All at one element.
    Same,
}

impl Strip {
    /// The layout that `op`, which can have a shortcut, has for the whole launch.
    pub fn layout_of(&self, op: &MemoryOp) -> Option<Layout> {
        if op.address.index.is_scalar() {
            return Some(Layout::Same);
        }
        let mut plan = Plan::uniform(super::Mask::NONE);
        plan.build_for(crate::simd::Baseline::<false>, &self.registers, op, self.launched.mask);
        let layout = if plan.same == 0 { Layout::Contiguous } else { Layout::Same };
        (op.fixed_scale && !plan.scattered && plan.is_simple && op.access.space != Some(Space::Local)).then_some(layout)
    }

    pub fn forget_plan(&mut self, plan: u32) {
        self.memory.forget_plan(plan);
    }
}

/// Follows each change to an index that has a plan.
pub struct ForgetPlan;

impl Step for ForgetPlan {
    #[inline(always)]
    fn step<I: Isa>(_: I, strip: &mut Strip, op: &Op) {
        strip.memory.forget_plan(op.detail);
    }
}

/// `detail` is 1 for a sequentially consistent one.
pub struct Fence;

impl Step for Fence {
    #[inline(always)]
    fn step<I: Isa>(_: I, _: &mut Strip, op: &Op) {
        if op.detail == 1 { fence(Ordering::SeqCst) } else { fence(Ordering::AcqRel) }
    }
}
