//! The named barriers of a block. As on the hardware they count warps: one arrives when all its live threads have.

use ptxlab_ir as ir;

use super::control::take_alike;
use super::groups::Group;
use super::mask::{Mask, WARP, WARPS};
use super::registers::fill_masked;
use super::{Context, Handler, STOP, Strip};
use crate::FaultKind;
use crate::code::{Op, Reg};
use crate::simd::{Baseline, Isa, WIDTH, ones};

const BARRIERS: usize = 16;

/// Lanes that wait at a barrier.
pub struct Arrival {
    pub group: Group,
    pub pc: usize,
    pub number: u32,
    kind: ir::Barrier,
    /// The threads that the barrier waits for, or 0 for all.
    expected: u32,
    /// The lanes whose predicate holds.
    votes: Mask,
    result: Reg,
    /// The lanes whose warps the barrier has counted.
    counted: Mask,
}

pub struct Barrier;

impl Handler for Barrier {
    #[inline(always)]
    fn run<I: Isa>(isa: I, strip: &mut Strip, op: &Op, pc: usize, context: &Context) -> usize {
        let [number, expected, predicate] = op.args;
        let is_plain =
            number.is_scalar() && strip.registers.scalar(number) < BARRIERS as u64 && expected == Reg::default();
        if !is_plain || strip.active.others_wait || !strip.alone && !op.result.is_scalar() {
            return isa.outlined(
                #[inline(always)]
                || strip.arrive_at_barrier(isa, op, pc, context).unwrap_or_else(|| strip.next_group(context)),
            );
        }
        if !strip.alone {
            strip.held = Some((strip.registers.scalar(number) as u32, pc));
            return STOP;
        }
        if !op.result.is_scalar() {
            let count = (strip.registers.mask(predicate) & strip.active.mask).count();
            fill_masked(isa, &strip.active, strip.registers.row(op.result), |_| [count; WIDTH]);
        }
        pc + 1
    }
}

impl Strip {
    /// Sets the running lanes aside. Gives a `pc` only if they fault.
    #[inline(always)]
    fn arrive_at_barrier<I: Isa>(&mut self, isa: I, op: &Op, pc: usize, context: &Context) -> Option<usize> {
        let suspension = &context.program.suspensions[op.detail as usize];
        let ir::Op::Barrier(kind) = suspension.op else { unreachable!("a barrier") };
        let mut rest = self.active.mask;
        while let Some((number, lanes)) = take_alike(isa, &self.registers, op.args[0], &mut rest) {
            let expected = self.registers.get(op.args[1], lanes.first().unwrap_or(0)) as u32;
            if number >= BARRIERS as u64 || !expected.is_multiple_of(WARP as u32) {
                let why = "a barrier's number must be below 16, and its thread count a multiple of 32";
                return Some(self.fault(FaultKind::IllegalInstruction(why), pc, lanes.first()));
            }
            let (group, votes) = (
                Group { lanes, ..self.running_at(suspension.label, context) },
                self.registers.mask(op.args[2]) & lanes,
            );
            self.arrivals.push(Arrival {
                group,
                pc,
                number: number as u32,
                kind,
                expected,
                votes,
                result: op.result,
                counted: Mask::NONE,
            });
        }
        None
    }

    /// Makes ready the lanes that `choose` picks from each arrival. Says whether there were any.
    fn release(&mut self, votes: u32, choose: impl Fn(&Arrival) -> Mask) -> bool {
        let mut any = false;
        self.arrivals.retain_mut(|arrival| {
            let lanes = choose(arrival) & arrival.group.lanes;
            if !lanes.is_empty() {
                if arrival.kind == ir::Barrier::Count {
                    lanes.into_iter().for_each(|lane| self.registers.set(arrival.result, lane, votes.into()));
                }
                self.ready.add(arrival.group.split_off(lanes));
                any = true;
            }
            !arrival.group.lanes.is_empty()
        });
        any
    }

    /// The lanes at barrier `number` that it has not counted.
    fn uncounted(&self, number: u32) -> Mask {
        let arrivals = self.arrivals.iter().filter(|arrival| arrival.number == number);
        arrivals.fold(Mask::NONE, |all, arrival| all | arrival.group.lanes & !arrival.counted)
    }
}

/// A barrier's count since it last opened.
#[derive(Clone, Copy, Default, Hash)]
struct Phase {
    threads: u32,
    expected: u32,
    votes: u32,
    /// A bit for each warp of the block that has come.
    warps: u32,
}

#[derive(Default, Hash)]
pub struct Barriers {
    phases: [Phase; BARRIERS],
    /// A bit for each barrier that has counted a warp.
    begun: u16,
}

/// A bit for each warp of the block that has a lane in its strip's `lanes`.
fn warps(strips: &[Strip], lanes: impl Fn(&Strip) -> Mask) -> u32 {
    let warps = strips.iter().map(lanes).flat_map(|lanes| (0..WARPS).map(move |warp| lanes.warp(warp) != 0));
    warps.zip(0..).fold(0, |set, (present, warp)| set | u32::from(present) << warp)
}

impl Barriers {
    pub fn reset(&mut self) {
        if self.begun != 0 {
            *self = Self::default();
        }
    }

    /// Counts the warps that have come, and lets go of those that may go on. Says whether there were any.
    pub fn settle(&mut self, strips: &mut [Strip], context: &Context) -> bool {
        // Mostly each strip has come as one group, and can go on as it is.
        let mut held = strips.iter().filter(|strip| !strip.live.is_empty()).map(|strip| strip.held.map(|held| held.0));
        if let Some(first @ Some(_)) = held.next()
            && held.all(|number| number == first)
        {
            strips.iter_mut().for_each(|strip| strip.pc = strip.held.take().map_or(STOP, |(_, pc)| pc + 1));
            return true;
        }
        for strip in &mut *strips {
            if let Some((_, pc)) = strip.held.take() {
                strip.arrive_at_barrier(Baseline::<false>, &context.program.ops[pc], pc, context);
            }
        }
        let numbers = strips
            .iter()
            .flat_map(|strip| &strip.arrivals)
            .fold(self.begun, |numbers, arrival| numbers | 1 << arrival.number);
        ones(numbers).fold(false, |any, number| self.settle_one(strips, number as u32) | any)
    }

    fn settle_one(&mut self, strips: &mut [Strip], number: u32) -> bool {
        let mut any = false;
        for index in 0..strips.len() {
            let (uncounted, live) = (strips[index].uncounted(number), strips[index].live);
            for warp in (0..WARPS).filter(|&warp| uncounted.warp(warp) != 0 && uncounted.warp(warp) == live.warp(warp))
            {
                let (phase, lanes) = (&mut self.phases[number as usize], Mask::of_warp(warp, u32::MAX));
                for arrival in
                    strips[index].arrivals.iter_mut().filter(|arrival| !(arrival.group.lanes & lanes).is_empty())
                {
                    arrival.counted = arrival.counted | lanes;
                    phase.votes += (arrival.votes & lanes).count();
                    phase.expected = arrival.expected;
                }
                phase.threads += WARP as u32;
                phase.warps |= 1 << (index * WARPS + warp);
                self.begun |= 1 << number;
                if phase.expected != 0 && phase.threads >= phase.expected {
                    any |= self.open(strips, number);
                }
            }
        }
        // A barrier that waits only for warps that have exited opens.
        let (phase, live) = (self.phases[number as usize], warps(strips, |strip| strip.live));
        let exited = warps(strips, |strip| strip.launched.mask) & !live & !phase.warps;
        if phase.threads > 0
            && live & !phase.warps == 0
            && phase.threads + exited.count_ones() * WARP as u32 >= phase.expected
        {
            any |= self.open(strips, number);
        }
        let passing =
            |arrival: &Arrival| if arrival.kind == ir::Barrier::Arrive { arrival.counted } else { Mask::NONE };
        strips.iter_mut().fold(any, |any, strip| strip.release(0, passing) | any)
    }

    fn open(&mut self, strips: &mut [Strip], number: u32) -> bool {
        let Phase { votes, .. } = std::mem::take(&mut self.phases[number as usize]);
        self.begun &= !(1 << number);
        let waiting = |arrival: &Arrival| if arrival.number == number { arrival.counted } else { Mask::NONE };
        strips.iter_mut().fold(false, |any, strip| strip.release(votes, waiting) | any)
    }
}
