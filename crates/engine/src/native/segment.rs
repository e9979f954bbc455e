//! Finds the runs of operations that can be done for a few lanes at a time with the same result.

use std::ops::Range;

use ptxlab_ir::{Order, Prim};
use ptxlab_ptx::Space;

use crate::AccessKind;
use crate::code::{MemoryOp, Program, Role};
use crate::run::Strip;
use crate::run::access::Layout;

/// Bounds the work of allocating registers, and the size of a stack frame.
const MAX_OPS: usize = 400;

pub struct Segment {
    pub pcs: Range<usize>,
    /// For each operation that accesses memory, how its lanes lie.
    pub layouts: Vec<Option<Layout>>,
}

/// What an emitter can do.
pub trait Abilities {
    fn has_primitive(&self, prim: Prim) -> bool;
    fn has_access(&self, op: &MemoryOp, layout: Layout) -> bool;
}

/// Whether a lane could notice `later` being done for it before `earlier` is done for the next vector.
///
/// That takes a race, but code for shared memory often relies on the lanes of a warp being in step.
fn must_wait(earlier: &MemoryOp, later: &MemoryOp) -> bool {
    let spaces = [earlier.access.space, later.access.space];
    let may_meet = spaces[0] == spaces[1] || spaces.contains(&None);
    let same_place = earlier.address.operands()[1..] == later.address.operands()[1..] && earlier.access == later.access;
    match (earlier.kind, later.kind) {
        (AccessKind::Read, AccessKind::Read) => false,
        (_, AccessKind::Read) => may_meet,
        _ => may_meet && !same_place && spaces != [Some(Space::Global); 2],
    }
}

/// `strip` shows the address patterns.
pub fn find(program: &Program, strip: &Strip, abilities: &impl Abilities) -> Vec<Segment> {
    let mut segments = Vec::new();
    let mut accesses: Vec<&MemoryOp> = Vec::new();
    let mut layouts = Vec::new();
    let mut work = 0;
    for (pc, (op, note)) in program.ops.iter().zip(&program.notes).enumerate().skip(program.labels[0].pc as usize) {
        let access = (note.role == Role::Memory).then(|| &program.memory_ops[op.detail as usize]);
        let plain = access.filter(|access| access.shortcut.is_some() && access.access.order == Order::Weak);
        let layout =
            plain.and_then(|access| strip.layout_of(access).filter(|&layout| abilities.has_access(access, layout)));
        let fits = match note.role {
            Role::Primitive => op.result.is_scalar() || abilities.has_primitive(op.prim),
            Role::Copy | Role::ForgetPlan => true,
            Role::Memory => layout.is_some(),
            Role::Other => false,
        };
        let waits = access.is_some_and(|later| accesses.iter().any(|earlier| must_wait(earlier, later)));
        if !fits || waits || note.starts_block || layouts.len() == MAX_OPS {
            // One operation is as fast in the interpreter.
            if work > 1 {
                segments.push(Segment { pcs: pc - layouts.len()..pc, layouts: layouts.clone() });
            }
            work = 0;
            layouts.clear();
            accesses.clear();
        }
        if fits {
            work += usize::from(note.role != Role::ForgetPlan);
            layouts.push(layout);
            accesses.extend(access);
        }
    }
    segments
}
