//! What observers may do with a strip.

use super::mask::Active;
use super::registers::fill;
use super::{Context, Mask, Outcome, Position, Registers, STOP, Strip};
use crate::FaultKind;
use crate::code::{Op, Reg};
use crate::simd::{Isa, WIDTH};

impl Strip {
    #[inline(always)]
    pub fn running(&self) -> Mask {
        self.active.mask
    }

    #[inline(always)]
    pub fn registers(&self) -> &Registers {
        &self.registers
    }

    #[inline(always)]
    pub fn set_lane(&mut self, register: Reg, lane: usize, bits: u64) {
        self.registers.set(register, lane, bits);
    }

    /// Sets a scalar or a row of words to zero for the running lanes.
    #[inline(always)]
    pub fn clear<I: Isa>(&mut self, isa: I, register: Reg) {
        if register.is_scalar() {
            self.registers.set(register, 0, 0);
        } else {
            fill(isa, &self.active, register.kept, self.registers.row::<u32>(register), |_| [0; WIDTH]);
        }
    }

    /// Runs a memory operation that stands for the one at `pc`. Gives the next `pc`.
    #[inline(always)]
    pub fn run_in_place(&mut self, op: &Op, pc: usize, context: &Context) -> usize {
        loop {
            let next = (op.run)(self, op, pc, context);
            if next != pc {
                return next;
            }
        }
    }

    /// The same for only some of the running lanes.
    pub fn run_for(
        &mut self,
        lanes: Mask,
        op: &Op,
        pc: usize,
        context: &Context,
    ) -> Result<(), Box<(FaultKind, Position)>> {
        let all = std::mem::replace(&mut self.active, Active::new(lanes, true));
        self.run_in_place(op, pc, context);
        self.active = all;
        match std::mem::replace(&mut self.outcome, Outcome::Idle) {
            Outcome::Fault(fault) => Err(fault),
            _ => Ok(()),
        }
    }

    /// Ends the launch with what `run_for` gave.
    pub fn fail(&mut self, fault: Box<(FaultKind, Position)>) -> usize {
        self.outcome = Outcome::Fault(fault);
        STOP
    }
}
