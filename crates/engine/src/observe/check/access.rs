//! Runs a load, store or atomic under the checker.
//!
//! A write is recorded and tells what it releases before it happens, and a read after. So a thread on another core that
//! sees the value sees the rest too.

use std::sync::atomic::Ordering::{Acquire, Release};

use ptxlab_ir::Order;

use super::block::BlockCheck;
use super::order::is_wide;
use super::probes::has_any;
use super::target::{Parts, Target};
use crate::AccessKind;
use crate::code::{MemoryOp, Op};
use crate::observe::{Addresses, BlockObserver, Seat, Site};
use crate::run::{Context, Handler, Mask, Strip};
use crate::simd::Isa;

/// One execution of an access.
pub struct Attempt<'a> {
    pub number: u32,
    pub site: &'a Site,
    pub op: &'a MemoryOp,
    pub addresses: &'a Addresses,
    pub lanes: Mask,
    pub strip: usize,
    pub first_thread: usize,
    /// Whether any of its data is unset.
    pub gives_unset: bool,
    pub context: &'a Context<'a>,
}

/// What a message calls the operation.
pub fn action(op: &MemoryOp) -> &'static str {
    match (op.kind, op.access.order) {
        (AccessKind::Atomic, _) if is_wide(op.access.scope) => "atomic update",
        (AccessKind::Atomic, _) => "block-scoped atomic update",
        (AccessKind::Read, Order::Weak) => "read",
        (AccessKind::Read, Order::Volatile) => "volatile read",
        (AccessKind::Read, _) if is_wide(op.access.scope) => "atomic read",
        (AccessKind::Read, _) => "block-scoped atomic read",
        (AccessKind::Write, Order::Weak) => "write",
        (AccessKind::Write, Order::Volatile) => "volatile write",
        (AccessKind::Write, _) if is_wide(op.access.scope) => "atomic write",
        (AccessKind::Write, _) => "block-scoped atomic write",
    }
}

impl Attempt<'_> {
    #[inline(always)]
    pub fn size(&self) -> u64 {
        self.op.access.size().into()
    }

    pub fn action(&self) -> &'static str {
        action(self.op)
    }
}

pub struct Access;

impl Handler for Access {
    #[inline(always)]
    fn run<I: Isa>(isa: I, strip: &mut Strip, op: &Op, pc: usize, context: &Context) -> usize {
        let (number, site) = (op.detail, &context.program.probes.all[op.detail as usize]);
        let (access, seat) = (site.access(), Seat::of(strip));
        let op = &context.program.memory_ops[access.memory_op];
        let lanes = strip.running() & strip.registers().mask(op.address.guard);
        if lanes.is_empty() {
            return pc + 1;
        }
        let (BlockObserver::Check(check), addresses) = &mut *seat.block.borrow_mut() else { unreachable!("a check") };
        addresses.compute(isa, strip.registers(), op, lanes);
        let mut gives_unset = false;
        if op.kind != AccessKind::Read {
            for &shadow in &access.data_shadows {
                gives_unset |= has_any(isa, strip.registers(), shadow, lanes);
            }
        }
        for &shadow in &access.result_shadows[..op.access.count.into()] {
            strip.clear(isa, shadow);
        }
        let (strip_number, first_thread) = (seat.number, seat.first_thread());
        let attempt =
            Attempt { number, site, op, addresses, lanes, strip: strip_number, first_thread, gives_unset, context };

        let mut parts = Parts::new();
        let stray = check.sort(&attempt, lanes, &mut parts);
        if stray.is_empty() && matches!(parts[..], [(Target::ReadOnly, _)]) {
            return strip.run_in_place(&access.op, pc, context);
        }
        let is_strong = op.access.order != Order::Weak;
        if op.kind != AccessKind::Read {
            check.visit(&attempt, &parts, strip);
            if is_strong {
                check.release(&attempt, lanes & !stray);
            }
        }
        let next = if stray.is_empty() {
            strip.run_in_place(&access.op, pc, context)
        } else {
            check.run_with_strays(&attempt, stray, strip, pc)
        };
        // An update whose result is not used waits for nothing.
        if is_strong && (op.kind == AccessKind::Read || !op.results[0].is_scalar()) {
            check.acquire(&attempt, lanes & !stray);
        }
        if op.kind == AccessKind::Read {
            check.visit(&attempt, &parts, strip);
        }
        next
    }
}

impl BlockCheck {
    fn release(&mut self, attempt: &Attempt, lanes: Mask) {
        let (access, launch) = (attempt.op.access, &self.log.launch);
        if !self.order.has_released() && !matches!(access.order, Order::Release | Order::AcquireRelease) {
            return;
        }
        for lane in lanes {
            let address = attempt.addresses.get(lane);
            let told = self.order.write_flag(attempt.first_thread + lane, address, access.order, access.scope);
            if !told.is_empty() && address < ptxlab_ir::address_space::SHARED {
                launch.flags.lock().unwrap().entry(address).or_default().join(&told);
                launch.has_flags.store(true, Release);
            }
        }
    }

    fn acquire(&mut self, attempt: &Attempt, lanes: Mask) {
        let (access, launch) = (attempt.op.access, &self.log.launch);
        let far = (is_wide(access.scope) && launch.has_flags.load(Acquire)).then(|| launch.flags.lock().unwrap());
        if far.is_none() && !self.order.has_flags() {
            return;
        }
        for lane in lanes {
            let address = attempt.addresses.get(lane);
            let told = far.as_ref().and_then(|far| far.get(&address));
            self.order.read_flag(attempt.first_thread + lane, address, access.order, told);
        }
    }

    /// Stray lanes do what they would unchecked. If that is to fault, they read zero and the fault waits for the end.
    #[cold]
    fn run_with_strays(&self, attempt: &Attempt, stray: Mask, strip: &mut Strip, pc: usize) -> usize {
        let (op, good) = (&attempt.site.access().op, attempt.lanes & !stray);
        if !good.is_empty()
            && let Err(fault) = strip.run_for(good, op, pc, attempt.context)
        {
            return strip.fail(fault);
        }
        for lane in stray {
            let Err(fault) = strip.run_for(Mask::single(lane), op, pc, attempt.context) else { continue };
            attempt.op.results.iter().for_each(|&result| strip.set_lane(result, lane, 0));
            if let Some(fault) = self.log.launch.defer((self.index, attempt.strip, fault), stray.count()) {
                return strip.fail(fault);
            }
        }
        pc + 1
    }
}
