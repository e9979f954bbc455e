//! Copies between registers, and the clock.

use std::sync::LazyLock;
use std::time::{Instant, SystemTime};

use ptxlab_ir::primitive::Lane;

use super::mask::Active;
use super::registers::{Registers, Source, fill};
use super::{Step, Strip};
use crate::code::{Bank, Move, Op};
use crate::simd::{Isa, WIDTH};

/// Makes moves into varying registers.
#[inline(always)]
pub fn apply<I: Isa>(isa: I, registers: &mut Registers, active: &Active, moves: &[Move]) {
    isa.outlined(
        #[inline(always)]
        || {
            for &step in moves {
                match step.to.bank {
                    Bank::Words => copy_row::<I, u32>(isa, registers, active, step),
                    Bank::Longs => copy_row::<I, u64>(isa, registers, active, step),
                    _ => registers.set_mask(step.to, registers.mask(step.from), active),
                }
            }
        },
    );
}

#[inline(always)]
fn copy_row<I: Isa, T: Lane>(isa: I, registers: &Registers, active: &Active, Move { to, from }: Move) {
    let row = registers.row::<T>(to);
    match registers.source(from, from.is_scalar()) {
        Source::Same(value) => fill(isa, active, to.kept, row, |_| [value; WIDTH]),
        source @ Source::Row(_) => fill(isa, active, to.kept, row, |vector| source.vector(vector)),
    }
}

pub struct Copy;

impl Step for Copy {
    #[inline(always)]
    fn step<I: Isa>(isa: I, strip: &mut Strip, op: &Op) {
        apply(isa, &mut strip.registers, &strip.active, &[Move { to: op.result, from: op.args[0] }]);
    }
}

/// Nanoseconds since 1970, which never go backwards.
pub struct Clock;

impl Step for Clock {
    #[inline(always)]
    fn step<I: Isa>(_: I, strip: &mut Strip, op: &Op) {
        static START: LazyLock<(Instant, std::time::Duration)> =
            LazyLock::new(|| (Instant::now(), SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()));
        strip.registers.set(op.result, 0, (START.1 + START.0.elapsed()).as_nanos() as u64);
        // A loop that waits for the time to pass is not stuck.
        strip.changed_world = true;
    }
}
