//! Native code for AVX-512 and AVX2.
//!
//! A segment's function has a *prelude*, which does its scalar operations and checks its accesses, and two loops over
//! the vectors: one for when they are whole, and one that works under a mask.

mod allocate;
mod assembler;
mod body;
mod compare;
mod executable;
mod function;
mod machine;
mod prelude;
mod primitives;

use ptxlab_ir::Prim;

use self::assembler::Assembler;
use self::executable::Executable;
use self::machine::{Builder, Frame, Target};
use super::segment::{self, Abilities};
use crate::code::{MemoryOp, Op, Program, Role};
use crate::run::access::Layout;
use crate::run::{Context, Strip};
use crate::{AccessKind, SimdLevel};

struct Effects {
    end: usize,
    /// The plans whose indices it changes.
    stale_plans: Box<[u32]>,
    writes_memory: bool,
}

pub struct Native {
    /// The program's operations, in which the first of each segment now runs all of it.
    pub ops: Vec<Op>,
    segments: Vec<Effects>,
    code: Executable,
}

impl Abilities for Target {
    fn has_primitive(&self, prim: Prim) -> bool {
        let mut frame = Frame::default();
        let mut builder = Builder::new(*self, &mut frame);
        let args: Vec<_> = prim.signature().0.into_iter().flatten().map(|ty| builder.undefined(ty)).collect();
        builder.primitive(prim, &args).is_some()
    }

    fn has_access(&self, op: &MemoryOp, layout: Layout) -> bool {
        let is_narrow = op.access.element_size < 4;
        match layout {
            Layout::Contiguous => !is_narrow || *self == Target::Avx512,
            Layout::Same => op.kind == AccessKind::Read && (!is_narrow || op.results[0].is_scalar()),
        }
    }
}

impl Native {
    /// Gives nothing if the level has no native code, or the system allows none.
    pub fn compile(program: &Program, simd: SimdLevel, strip: &Strip) -> Option<Self> {
        let target = match simd {
            SimdLevel::Avx512 => Target::Avx512,
            SimdLevel::Avx2 => Target::Avx2,
            _ => return None,
        };
        let (mut assembler, mut ops) = (Assembler::new(), program.ops.clone());
        let (mut segments, mut entries) = (Vec::new(), Vec::new());
        for segment in segment::find(program, strip, &target) {
            let with_role = |role| {
                segment.pcs.clone().filter(move |&pc| program.notes[pc].role == role).map(|pc| program.ops[pc].detail)
            };
            (ops[segment.pcs.start].run, ops[segment.pcs.start].detail) = (run_segment, segments.len() as u32);
            entries.push(function::emit(&mut assembler, target, program, &segment));
            segments.push(Effects {
                end: segment.pcs.end,
                stale_plans: with_role(Role::ForgetPlan).collect(),
                writes_memory: with_role(Role::Memory)
                    .any(|number| program.memory_ops[number as usize].may_write_global()),
            });
        }
        let (code, entries) = assembler.finish(&entries);
        Some(Self { ops, segments, code: Executable::new(&code, &entries).ok()? })
    }
}

fn run_segment(strip: &mut Strip, op: &Op, pc: usize, context: &Context) -> usize {
    let native = context.native.get().and_then(Option::as_ref).expect("these are its operations");
    let segment = &native.segments[op.detail as usize];
    if !native.code.run(op.detail as usize, strip) {
        let op = &context.program.ops[pc];
        return (op.run)(strip, op, pc, context);
    }
    segment.stale_plans.iter().for_each(|&plan| strip.forget_plan(plan));
    strip.changed_world |= segment.writes_memory;
    segment.end
}
