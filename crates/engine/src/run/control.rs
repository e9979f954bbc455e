//! Jumps, branches and exits.

use super::mask::{Active, Mask};
use super::registers::Registers;
use super::{Context, Handler, STOP, Strip, moves};
use crate::FaultKind;
use crate::code::{Bank, Edge, Op, Reg};
use crate::simd::{Isa, ones, vector};

impl Strip {
    /// Takes the running group along `edge`.
    #[inline(always)]
    fn follow<I: Isa>(&mut self, isa: I, edge: &Edge, context: &Context) -> usize {
        if !edge.moves.is_empty() {
            moves::apply(isa, &mut self.registers, &self.active, &edge.moves);
        }
        for &(to, from) in &edge.scalar_moves {
            self.registers.scalars[to as usize] = self.registers.scalars[from as usize];
        }
        match edge.repeats {
            None if self.is_earliest(edge.label) => edge.pc as usize,
            Some(polling) if self.is_earliest(edge.label) && self.fuel_lasts(polling) => self.tick(edge.pc as usize),
            _ => self.arrive(isa, edge, context),
        }
    }

    /// The rest of `follow`, where the running group ends, meets others or has to give way.
    #[inline(always)]
    fn arrive<I: Isa>(&mut self, isa: I, edge: &Edge, context: &Context) -> usize {
        isa.outlined(
            #[inline(always)]
            || match edge.repeats {
                None if edge.label == Edge::EXIT => self.exit(context),
                None => self.meet(edge.label, context),
                Some(_) => {
                    self.park(self.active.mask, edge, &context.program.labels[edge.label as usize].scalars);
                    let pc = self.next_group(context);
                    self.tick(pc)
                }
            },
        )
    }

    #[inline(always)]
    fn park(&mut self, lanes: Mask, edge: &Edge, carried: &[u32]) {
        match edge.repeats {
            Some(polling) if !self.fuel_lasts(polling) => {
                self.put_to_sleep(self.capture(edge.label, lanes, carried), polling)
            }
            _ => self.set_aside(edge.label, lanes, carried),
        }
    }

    /// Sends some of the running lanes along `edge`, to wait there.
    #[inline(always)]
    fn send_off<I: Isa>(&mut self, isa: I, lanes: Mask, edge: &Edge) {
        if edge.label == Edge::EXIT {
            return self.retire(lanes);
        }
        if !edge.moves.is_empty() {
            moves::apply(isa, &mut self.registers, &Active::new(lanes, true), &edge.moves);
        }
        self.park(lanes, edge, &edge.carried);
    }

    #[inline(always)]
    fn retire(&mut self, lanes: Mask) {
        self.live = self.live & !lanes;
        if !self.gathering.is_empty() {
            self.finish_collectives();
        }
    }

    #[inline(always)]
    fn exit(&mut self, context: &Context) -> usize {
        self.retire(self.active.mask);
        self.next_group(context)
    }
}

/// Takes the first of `lanes` out of the set, with all that have the same value in `register`.
#[inline(always)]
pub fn take_alike<I: Isa>(isa: I, registers: &Registers, register: Reg, lanes: &mut Mask) -> Option<(u64, Mask)> {
    let value = registers.get(register, lanes.first()?);
    let mut alike = *lanes;
    for index in ones(if register.is_scalar() { 0 } else { lanes.vectors() }) {
        let equal = if register.bank == Bank::Words {
            let words = registers.row::<u32>(register)[index].get();
            vector(|lane| u32::from(words[lane] == value as u32).wrapping_neg())
        } else {
            let longs = registers.row::<u64>(register)[index].get();
            vector(|lane| u32::from(longs[lane] == value).wrapping_neg())
        };
        alike.set_vector(index, lanes.vector(index) & isa.mask_of(equal));
    }
    *lanes = *lanes ^ alike;
    Some((value, alike))
}

pub struct Jump;

impl Handler for Jump {
    #[inline(always)]
    fn run<I: Isa>(isa: I, strip: &mut Strip, op: &Op, _: usize, context: &Context) -> usize {
        strip.follow(isa, &context.program.edges[op.detail as usize], context)
    }
}

pub struct UniformBranch;

impl Handler for UniformBranch {
    #[inline(always)]
    fn run<I: Isa>(isa: I, strip: &mut Strip, op: &Op, _: usize, context: &Context) -> usize {
        let edge = op.detail as usize + usize::from(strip.registers.scalar(op.args[0]) == 0);
        strip.follow(isa, &context.program.edges[edge], context)
    }
}

pub struct Branch;

impl Handler for Branch {
    #[inline(always)]
    fn run<I: Isa>(isa: I, strip: &mut Strip, op: &Op, _: usize, context: &Context) -> usize {
        let [if_true, if_false] = &context.program.edges[op.detail as usize..][..2] else { unreachable!() };
        let taken = strip.active.mask & strip.registers.masks[op.args[0].index as usize];
        let not_taken = strip.active.mask ^ taken;
        let edge = if taken.is_empty() {
            if_false
        } else if not_taken.is_empty() {
            if_true
        } else {
            let (near, far) = ((if_true, taken), (if_false, not_taken));
            let (near, far) = if if_true.label <= if_false.label { (near, far) } else { (far, near) };
            strip.send_off(isa, far.1, far.0);
            strip.activate(near.1);
            near.0
        };
        strip.follow(isa, edge, context)
    }
}

pub struct Switch;

impl Handler for Switch {
    #[inline(always)]
    fn run<I: Isa>(isa: I, strip: &mut Strip, op: &Op, pc: usize, context: &Context) -> usize {
        let edges = &context.program.switches[op.detail as usize];
        let edges = &context.program.edges[edges.start as usize..edges.end as usize];
        let mut rest = strip.active.mask;
        while let Some((index, lanes)) = take_alike(isa, &strip.registers, op.args[0], &mut rest) {
            match edges.get(index as usize) {
                Some(edge) => strip.send_off(isa, lanes, edge),
                None => return strip.fault(FaultKind::InvalidTarget, pc, lanes.first()),
            }
        }
        let pc = strip.next_group(context);
        strip.tick(pc)
    }
}

pub struct Exit;

impl Handler for Exit {
    #[inline(always)]
    fn run<I: Isa>(_: I, strip: &mut Strip, _: &Op, _: usize, context: &Context) -> usize {
        strip.exit(context)
    }
}

/// `detail` is 1 for a stack overflow.
pub struct Trap;

impl Handler for Trap {
    #[inline(always)]
    fn run<I: Isa>(_: I, strip: &mut Strip, op: &Op, pc: usize, _: &Context) -> usize {
        strip.fault(if op.detail == 1 { FaultKind::StackOverflow } else { FaultKind::Trap }, pc, None)
    }
}

/// Ends the launch's prologue.
pub struct Halt;

impl Handler for Halt {
    #[inline(always)]
    fn run<I: Isa>(_: I, _: &mut Strip, _: &Op, _: usize, _: &Context) -> usize {
        STOP
    }
}
