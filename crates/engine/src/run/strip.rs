//! The state of a strip. It is plain data, so a block can be set aside and taken up again.

use std::hash::Hasher;

use ptxlab_ir::Polling;

use super::access::{History, MemoryView};
use super::barrier::Arrival;
use super::calls::Frames;
use super::groups::{Group, Ready};
use super::mask::{Active, Mask};
use super::registers::Registers;
use super::warp::Gathering;
use super::{Context, STOP};
use crate::code::Input;
use crate::memory::Region;
use crate::{FaultKind, Waiting};

/// The rounds of loops, and the calls, after which a strip reports back so that its launch can be stopped.
const ROUNDS_PER_TICK: u32 = 128;
/// What a strip may spend on going round loops before the looping lanes let others run.
const FUEL: u32 = 1 << 22;

/// Why a strip stopped running.
pub enum Outcome {
    /// All its threads have ended or are waiting.
    Idle,
    /// It can go on at once.
    Tick,
    /// A lane faulted.
    Fault(Box<(FaultKind, Position)>),
}

/// Where some lanes are.
#[derive(Clone, Copy)]
pub struct Position {
    pub pc: usize,
    pub lanes: Mask,
    pub waiting: Waiting,
}

/// What native code works on.
#[cfg(target_arch = "x86_64")]
pub struct RawStrip {
    pub scalars: *mut u8,
    pub lines: *mut u8,
    pub masks: *mut u8,
    pub shortcuts: *const u8,
    pub active: *const u8,
}

pub struct Strip {
    pub(super) registers: Registers,
    /// The running group.
    pub(super) active: Active,
    /// The lanes that have a thread.
    pub(super) launched: Active,
    /// Those that have not exited.
    pub(super) live: Mask,
    /// Where the running group goes on, between calls of `run`.
    pub(super) pc: usize,
    pub(super) outcome: Outcome,
    pub(super) ticks: u32,
    pub(super) fuel: u32,
    pub(super) ready: Ready,
    /// Groups that ran out of fuel, in a loop of this kind.
    pub(super) sleeping: Vec<(Group, Polling)>,
    pub(super) gathering: Gathering,
    pub(super) arrivals: Vec<Arrival>,
    /// The number and `pc` of a barrier for the whole block at which all live lanes stand, still as the running group.
    pub(super) held: Option<(u32, usize)>,
    pub(super) frames: Frames,
    pub(super) memory: MemoryView,
    /// By memory operation.
    pub(super) histories: Box<[History]>,
    /// Whether it is the whole block.
    pub(super) alone: bool,
    /// Whether it may have changed global memory or read the clock since this was last cleared.
    pub changed_world: bool,
    /// Its place in the block's observer, if there is one.
    pub seat: Option<crate::observe::Seat>,
}

impl Strip {
    /// Runs the launch's prologue. `input` gives an input's value for a lane.
    pub fn new(
        context: &Context,
        lanes: Mask,
        alone: bool,
        shared: Region,
        input: impl Fn(Input, usize) -> u64,
    ) -> Self {
        let program = context.program;
        let mut registers = Registers::new(program.registers);
        program.constants.iter().for_each(|&(register, bits)| registers.set(register, 0, bits));
        for &(register, what) in &program.inputs {
            let lanes = if register.is_scalar() { Mask::single(0) } else { lanes };
            lanes.into_iter().for_each(|lane| registers.set(register, lane, input(what, lane)));
        }
        let launched = Active::new(lanes, false);
        let mut strip = Self {
            registers,
            active: launched,
            launched,
            live: Mask::NONE,
            pc: 0,
            outcome: Outcome::Idle,
            ticks: ROUNDS_PER_TICK,
            fuel: FUEL,
            ready: Ready::default(),
            sleeping: Vec::new(),
            gathering: Gathering::default(),
            arrivals: Vec::new(),
            held: None,
            frames: Frames::default(),
            histories: vec![History::default(); program.memory_ops.len()].into(),
            memory: MemoryView::new(program, shared),
            alone,
            changed_world: false,
            seat: None,
        };
        strip.run(context);
        strip
    }

    /// Starts the threads of `lanes` for another block. Those of the last have all ended.
    pub fn start(&mut self, context: &Context, block: [u32; 3], lanes: Mask) {
        for axis in 0..3 {
            self.registers.scalars[context.program.block_index[axis].index as usize] = block[axis].into();
        }
        self.live = lanes & self.launched.mask;
        self.activate(self.live);
        (self.pc, self.fuel) = (context.program.entry as usize, FUEL);
        self.frames.clear();
    }

    pub fn run(&mut self, context: &Context) -> Outcome {
        let mut pc = std::mem::replace(&mut self.pc, STOP);
        if pc == STOP {
            pc = self.next_group(context);
        }
        let ops = context.native.get().and_then(Option::as_ref).map_or(&context.program.ops[..], |native| &native.ops);
        while let Some(op) = ops.get(pc) {
            pc = (op.run)(self, op, pc, context);
        }
        std::mem::replace(&mut self.outcome, Outcome::Idle)
    }

    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    pub fn raw(&mut self) -> RawStrip {
        RawStrip {
            scalars: self.registers.scalars.as_mut_ptr().cast(),
            lines: self.registers.lines_ptr(),
            masks: self.registers.masks.as_mut_ptr().cast(),
            shortcuts: self.memory.shortcuts.as_mut_ptr().cast(),
            active: (&raw const self.active.mask).cast(),
        }
    }

    pub fn live(&self) -> Mask {
        self.live
    }

    #[cold]
    pub(super) fn fault(&mut self, kind: FaultKind, pc: usize, lane: Option<usize>) -> usize {
        let lanes = Mask::single(lane.or(self.active.mask.first()).unwrap_or(0));
        self.outcome = Outcome::Fault(Box::new((kind, Position { pc, lanes, waiting: Waiting::No })));
        STOP
    }

    /// Counts a round or a call, after which the running group goes on at `pc`.
    #[inline(always)]
    pub(super) fn tick(&mut self, pc: usize) -> usize {
        self.ticks -= 1;
        if self.ticks > 0 {
            return pc;
        }
        (self.ticks, self.pc, self.outcome) = (ROUNDS_PER_TICK, pc, Outcome::Tick);
        STOP
    }

    /// Pays for a round of a loop, if there is enough left.
    #[inline(always)]
    pub(super) fn fuel_lasts(&mut self, polling: Polling) -> bool {
        let cost = match polling {
            Polling::Never => 1,
            Polling::Maybe => FUEL >> 10,
            Polling::Likely => FUEL >> 4,
        };
        let left = self.fuel.checked_sub(cost);
        self.fuel = left.unwrap_or(0);
        left.is_some()
    }

    /// Keeps `group` from running until all others have had their turn.
    #[cold]
    pub(super) fn put_to_sleep(&mut self, group: Group, polling: Polling) {
        self.sleeping.push((group, polling));
        self.fuel = FUEL;
    }

    /// Makes the sleeping groups ready. Gives the least polling kind of loop among them, if there were any.
    pub fn wake(&mut self) -> Option<Polling> {
        let least = self.sleeping.iter().map(|sleeper| sleeper.1).min();
        self.sleeping.drain(..).for_each(|(group, _)| self.ready.add(group));
        least
    }

    /// Where the live threads are, between calls of `run`. `runnable` is what to say of those that wait for nobody.
    pub fn positions(&self, context: &Context, runnable: Waiting) -> Vec<Position> {
        let at_label =
            |group: &Group| (context.program.labels[group.label as usize].pc as usize, group.lanes, runnable);
        let held = self.held.map(|(number, pc)| (pc, self.active.mask, Waiting::Barrier(number)));
        let running = (self.pc != STOP).then_some((self.pc, self.active.mask, runnable)).or(held);
        let groups = self.ready.groups().iter().chain(self.sleeping.iter().map(|sleeper| &sleeper.0)).map(at_label);
        let in_warp = self.gathering.waiters().map(|(pc, group)| (pc, group.lanes, Waiting::Warp));
        let at_barrier =
            self.arrivals.iter().map(|arrival| (arrival.pc, arrival.group.lanes, Waiting::Barrier(arrival.number)));
        running
            .into_iter()
            .chain(groups)
            .chain(in_warp)
            .chain(at_barrier)
            .map(|(pc, lanes, waiting)| Position { pc, lanes, waiting })
            .collect()
    }

    /// Feeds all that decides what the threads do next to `hasher`, but for global and shared memory.
    pub fn hash(&mut self, context: &Context, hasher: &mut impl Hasher) {
        self.registers.hash(hasher);
        self.memory.hash(hasher);
        self.frames.hash(hasher);
        for position in self.positions(context, Waiting::No) {
            hasher.write_usize(position.pc);
            hasher.write(bytemuck::bytes_of(&position.lanes));
        }
        let waiting =
            self.gathering.waiters().map(|waiter| waiter.1).chain(self.arrivals.iter().map(|arrival| &arrival.group));
        self.ready.groups().iter().chain(waiting).for_each(|group| hasher.write(bytemuck::cast_slice(&group.scalars)));
    }
}
