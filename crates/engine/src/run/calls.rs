//! Calls that were not inlined.
//!
//! A call saves the live registers in a frame, which all its lanes share. In the callee they run with any other lanes
//! that are there, whatever their depth, and on return they are sorted by frame again.

use std::hash::Hasher;
use std::mem::take;

use bytemuck::Pod;

use super::control::take_alike;
use super::groups::Group;
use super::mask::{Active, Mask, VECTORS};
use super::registers::{Line, Registers, fill_masked};
use super::{Context, Handler, Strip};
use crate::FaultKind;
use crate::code::{Bank, Op, Reg};
use crate::simd::{Isa, Vector, WIDTH, ones};

/// What a strip's frames may hold. Only deep recursion in which every lane goes its own way comes near it.
const MAX_SAVED_LINES: usize = (1 << 30) / size_of::<Line>();

struct Frame {
    /// The lanes that have not returned yet, and where they go on.
    group: Group,
    suspension: u32,
    /// The vectors of each row that are saved.
    vectors: u16,
    masks: Vec<Mask>,
    lines: Vec<Line>,
}

#[derive(Default)]
pub struct Frames {
    frames: Vec<Frame>,
    /// The frames that all lanes have returned from. They keep their buffers.
    free: Vec<usize>,
    saved_lines: usize,
}

impl Frames {
    pub fn clear(&mut self) {
        if self.free.len() != self.frames.len() {
            *self = Self::default();
        }
    }

    pub fn hash(&self, hasher: &mut impl Hasher) {
        for frame in self.frames.iter().filter(|frame| !frame.group.lanes.is_empty()) {
            hasher.write(bytemuck::cast_slice(&frame.group.scalars));
            hasher.write(bytemuck::cast_slice(&frame.masks));
            hasher.write(bytemuck::cast_slice(&frame.lines));
        }
    }
}

impl Frame {
    #[inline(always)]
    fn save<T: Pod>(&mut self, registers: &Registers, register: Reg) {
        let start = self.lines.len();
        self.lines.resize(start + self.vectors.count_ones() as usize * size_of::<T>() / 4, Line([0; WIDTH]));
        let saved: &mut [Vector<T>] = bytemuck::cast_slice_mut(&mut self.lines[start..]);
        for (saved, vector) in saved.iter_mut().zip(ones(self.vectors)) {
            *saved = registers.row(register)[vector].get();
        }
    }

    /// Restores a row from the start of `lines`, and moves past it.
    #[inline(always)]
    fn restore<I: Isa, T: Pod>(
        &self,
        isa: I,
        registers: &Registers,
        register: Reg,
        lanes: &Active,
        lines: &mut &[Line],
    ) {
        let own = lines.split_off(..self.vectors.count_ones() as usize * size_of::<T>() / 4).expect("it was saved");
        let saved: &[Vector<T>] = bytemuck::cast_slice(own);
        let place = |vector: usize| (u32::from(self.vectors) & ((1 << (vector % VECTORS)) - 1)).count_ones() as usize;
        fill_masked(isa, lanes, registers.row(register), |vector| saved[place(vector)]);
    }
}

pub struct Call;

impl Handler for Call {
    #[inline(always)]
    fn run<I: Isa>(isa: I, strip: &mut Strip, op: &Op, pc: usize, context: &Context) -> usize {
        let program = context.program;
        let suspension = &program.suspensions[op.detail as usize];
        let mut rest = strip.active.mask;
        while let Some((address, lanes)) = take_alike(isa, &strip.registers, op.args[0], &mut rest) {
            let Some(&(_, label)) = program.callees.iter().find(|callee| callee.0 == address) else {
                let refused = program.facts.refused.iter().find(|refused| refused.0 == address);
                let kind = refused
                    .map_or(FaultKind::InvalidTarget, |refused| FaultKind::UnsupportedCall(refused.1.to_string()));
                return strip.fault(kind, pc, lanes.first());
            };
            strip.set_aside(label, lanes, &[]);
        }

        let group = strip.running_at(suspension.label, context);
        let Frames { frames, free, saved_lines } = &mut strip.frames;
        let number = free.pop().unwrap_or(frames.len());
        let (mut masks, mut lines) =
            frames.get_mut(number).map(|old| (take(&mut old.masks), take(&mut old.lines))).unwrap_or_default();
        masks.clear();
        lines.clear();
        let mut frame = Frame { group, suspension: op.detail, vectors: strip.active.vectors, masks, lines };
        for &register in &suspension.saved {
            match register.bank {
                Bank::Words => frame.save::<u32>(&strip.registers, register),
                Bank::Longs => frame.save::<u64>(&strip.registers, register),
                _ => frame.masks.push(strip.registers.mask(register)),
            }
        }
        *saved_lines += frame.lines.len();
        match frames.get_mut(number) {
            Some(old) => *old = frame,
            None => frames.push(frame),
        }
        if *saved_lines > MAX_SAVED_LINES {
            return strip.fault(FaultKind::StackOverflow, pc, None);
        }
        fill_masked(isa, &strip.active, strip.registers.row(program.frame), |_| [number as u32; WIDTH]);
        let pc = strip.next_group(context);
        strip.tick(pc)
    }
}

pub struct Return;

impl Handler for Return {
    #[inline(always)]
    fn run<I: Isa>(isa: I, strip: &mut Strip, _: &Op, _: usize, context: &Context) -> usize {
        let mut rest = strip.active.mask;
        while let Some((number, lanes)) = take_alike(isa, &strip.registers, context.program.frame, &mut rest) {
            let (frame, active) = (&mut strip.frames.frames[number as usize], Active::new(lanes, true));
            let (mut masks, mut lines) = (frame.masks.iter(), &frame.lines[..]);
            for &register in &context.program.suspensions[frame.suspension as usize].saved {
                match register.bank {
                    Bank::Words => frame.restore::<I, u32>(isa, &strip.registers, register, &active, &mut lines),
                    Bank::Longs => frame.restore::<I, u64>(isa, &strip.registers, register, &active, &mut lines),
                    _ => strip.registers.set_mask(register, *masks.next().expect("it was saved"), &active),
                }
            }
            strip.ready.add(frame.group.split_off(lanes));
            if frame.group.lanes.is_empty() {
                strip.frames.saved_lines -= frame.lines.len();
                strip.frames.free.push(number as usize);
            }
        }
        strip.memory.forget_changing_plans();
        strip.next_group(context)
    }
}
