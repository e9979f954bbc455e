//! The commonest accesses in few instructions.
//!
//! Once an access with a fixed pattern has been checked in full, all that can change is its base and bias. If each of its
//! vectors is contiguous, or each is one element, a shortcut keeps the ranges in which those two are known to be good.
#![allow(unsafe_code)]

use std::marker::PhantomData;

use ptxlab_ir::Widen;
use ptxlab_ptx::Space;

use super::History;
use super::plan::Plan;
use super::transfer::{Element, narrow, widen};
use crate::code::{MemoryOp, Op, Reg};
use crate::memory::Region;
use crate::run::mask::{Active, Mask, VECTORS, VECTORS_PER_WORD};
use crate::run::registers::{Registers, merge};
use crate::run::{Context, Handler, Strip};
use crate::simd::{Isa, Vector, WIDTH, ones, prefetch};

/// What memory safety rests on: if `bias + bias_addend <= bias_limit`, and `offset` as computed below is at most
/// `limit` and aligned, then the plan's lanes access the region from `host + offset` on, as `starts` says.
#[repr(C, align(64))]
pub struct Shortcut {
    pub lanes: Mask,
    pub scale: u64,
    pub addend: u64,
    pub limit: u64,
    pub bias_addend: u32,
    pub bias_limit: u32,
    /// Where each vector is. One that the plan lacks repeats another's.
    pub starts: [i32; VECTORS],
    pub host: *mut u8,
    pub history: History,
    guard: Option<Reg>,
    /// Whether each vector is contiguous, rather than one element.
    pub contiguous: bool,
    /// The leading words of lanes that can be accessed without a mask.
    whole_words: u8,
    global: bool,
    _region: Region,
}

impl Shortcut {
    /// `plan` is a simple one that `op` has just used in `region`, with this scale.
    pub(super) fn new(op: &MemoryOp, plan: &Plan, scale: u64, region: &Region) -> Option<Self> {
        let vectors = plan.lanes.vectors();
        let contiguous = vectors & !plan.contiguous == 0;
        let shift = op.sign_shift();
        let (bias_addend, bias_limit, index) = match op.access.widen {
            Widen::No => (0, 0, plan.lowest as u64),
            _ => (
                op.access.index_offset.wrapping_add(plan.lowest as u32) ^ shift,
                !plan.range,
                u64::from(shift).wrapping_neg(),
            ),
        };
        Some(Self {
            lanes: plan.lanes,
            scale,
            addend: op.access.offset.wrapping_add(scale.wrapping_mul(index)).wrapping_sub(region.start()),
            limit: region.size().checked_sub(u64::from(plan.span) + u64::from(op.access.size()))?,
            bias_addend,
            bias_limit,
            starts: std::array::from_fn(|index| {
                plan.starts[if vectors >> index & 1 != 0 { index } else { vectors.trailing_zeros() as usize }]
            }),
            host: region.window(region.start(), 0)?.start(),
            history: History::default(),
            guard: op.guarded.then_some(op.address.guard),
            contiguous,
            whole_words: ((if contiguous { plan.whole } else { vectors }).trailing_ones() as usize / VECTORS_PER_WORD)
                as u8,
            global: region.space() == Space::Global,
            _region: region.clone(),
        })
    }

    /// Where in the region the vectors' offsets count from, if that is good. `op` has the base, the bias and the scale.
    #[inline(always)]
    fn offset<T>(&self, registers: &Registers, op: &Op) -> Option<u64> {
        let [base, bias, scale] =
            [registers.scalar(op.args[0]), registers.scalar(op.args[1]), registers.scalar(op.args[2])];
        let sum = (bias as u32).wrapping_add(self.bias_addend);
        let offset = base.wrapping_add(self.addend).wrapping_add(scale.wrapping_mul(sum.into()));
        (sum <= self.bias_limit
            && scale == self.scale
            && offset <= self.limit
            && offset.is_multiple_of(size_of::<T>() as u64))
        .then_some(offset)
    }

    /// The same as a pointer, and how far ahead to prefetch, if the shortcut holds for the running lanes.
    #[inline(always)]
    fn start<T>(&self, registers: &Registers, active: &Active, op: &Op) -> Option<(*mut u8, isize)> {
        let offset = self.offset::<T>(registers, op)?;
        if !self.lanes.covers(active.mask) || self.guard.is_some_and(|guard| !registers.mask(guard).covers(active.mask))
        {
            return None;
        }
        let step = self.history.advance(offset);
        Some((self.host.wrapping_add(offset as usize), if self.global { step } else { 0 }))
    }

    #[inline(always)]
    fn vector<T>(&self, start: *mut u8, index: usize) -> *mut T {
        start.wrapping_offset(self.starts[index % VECTORS] as isize).cast()
    }

    /// Asks for what the access will touch if it goes on in the same steps.
    #[inline(always)]
    fn look_ahead<T>(&self, start: *mut u8, step: isize, words: usize) {
        if step != 0 {
            let ahead = start.wrapping_offset(step);
            for word in 0..words {
                for index in VECTORS_PER_WORD * word..VECTORS_PER_WORD * (word + 1) {
                    prefetch(self.vector::<u8>(ahead, index));
                    if size_of::<T>() == 8 {
                        prefetch(self.vector::<u8>(ahead, index).wrapping_add(64));
                    }
                }
            }
        }
    }
}

/// Runs the operation in full, which may leave a shortcut for the next time.
#[inline(always)]
pub(super) fn go_the_long_way(strip: &mut Strip, op: &Op, pc: usize, context: &Context) -> usize {
    (context.program.memory_ops[op.detail as usize].run)(strip, op, pc, context)
}

pub struct Load<T>(PhantomData<T>);

impl<T: Element> Handler for Load<T> {
    #[inline(always)]
    fn run<I: Isa>(isa: I, strip: &mut Strip, op: &Op, pc: usize, context: &Context) -> usize {
        let (registers, active) = (&strip.registers, &strip.active);
        let Some(shortcut) = &strip.memory.shortcuts[op.detail as usize] else {
            return go_the_long_way(strip, op, pc, context);
        };
        let Some((start, step)) = shortcut.start::<T>(registers, active, op) else {
            return go_the_long_way(strip, op, pc, context);
        };
        let (row, words) = (registers.row(op.result), active.unmasked_words(op.result.kept));
        let one = |index| {
            // SAFETY: each vector that is read has a lane of the plan, and here they are all at its start.
            [unsafe { shortcut.vector::<T>(start, index).read() }.widen(); WIDTH]
        };
        if words == 0 || words > shortcut.whole_words.into() {
            for index in ones(active.vectors) {
                let values = if shortcut.contiguous {
                    // SAFETY: the plan has these lanes, in a row.
                    widen(unsafe { isa.load(shortcut.lanes.vector(index), shortcut.vector::<T>(start, index)) })
                } else {
                    one(index)
                };
                merge(isa, &row[index], active.mask.vector(index), values);
            }
        } else if shortcut.contiguous {
            for word in 0..words {
                for index in VECTORS_PER_WORD * word..VECTORS_PER_WORD * (word + 1) {
                    // SAFETY: the plan has all lanes of the vector, in a row.
                    row[index].set(widen(unsafe { shortcut.vector::<Vector<T>>(start, index).read() }));
                }
            }
            shortcut.look_ahead::<T>(start, step, words);
        } else {
            for word in 0..words {
                (VECTORS_PER_WORD * word..VECTORS_PER_WORD * (word + 1)).for_each(|index| row[index].set(one(index)));
            }
        }
        pc + 1
    }
}

/// A load whose result is the same for all lanes.
pub struct UniformLoad<T, const N: usize>(PhantomData<T>);

impl<T: Element, const N: usize> Handler for UniformLoad<T, N> {
    #[inline(always)]
    fn run<I: Isa>(_: I, strip: &mut Strip, op: &Op, pc: usize, context: &Context) -> usize {
        let shortcut = strip.memory.shortcuts[op.detail as usize].as_deref();
        let start = shortcut.and_then(|shortcut| {
            Some(shortcut.host.wrapping_add(shortcut.offset::<[T; N]>(&strip.registers, op)? as usize))
        });
        let access = &context.program.memory_ops[op.detail as usize];
        let Some(start) = start else { return super::prepare_uniform(strip, access, pc, context) };
        // SAFETY: the plan's one element is there.
        for (element, result) in unsafe { start.cast::<[T; N]>().read() }.into_iter().zip(access.results) {
            strip.registers.scalars[result.index as usize] = element.into();
        }
        pc + 1
    }
}

/// The value is the operation's `result`.
pub struct Store<T>(PhantomData<T>);

impl<T: Element> Handler for Store<T> {
    #[inline(always)]
    fn run<I: Isa>(isa: I, strip: &mut Strip, op: &Op, pc: usize, context: &Context) -> usize {
        let (registers, active) = (&strip.registers, &strip.active);
        let shortcut = strip.memory.shortcuts[op.detail as usize].as_ref().filter(|shortcut| shortcut.contiguous);
        let Some(shortcut) = shortcut else { return go_the_long_way(strip, op, pc, context) };
        let Some((start, step)) = shortcut.start::<T>(registers, active, op) else {
            return go_the_long_way(strip, op, pc, context);
        };
        let source = registers.source::<T::Lane>(op.result, op.result.is_scalar());
        for index in ones(active.vectors) {
            // SAFETY: the plan has these lanes, in a row.
            unsafe {
                isa.store(active.mask.vector(index), shortcut.vector::<T>(start, index), narrow(source.vector(index)))
            };
        }
        shortcut.look_ahead::<T>(start, step, shortcut.whole_words.into());
        strip.changed_world |= shortcut.global;
        pc + 1
    }
}
