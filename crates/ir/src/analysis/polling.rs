//! Finds the loops that may be waiting for another thread, which must let others run.

use cranelift_entity::EntitySet;
use ptxlab_ptx::Space;

use crate::{Function, InstData, Op, Order, Value};

/// Whether a loop waits for another thread.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Polling {
    /// It reads nothing that others may be writing.
    #[default]
    Never,
    /// It reads such memory, but no branch in it visibly depends on that.
    Maybe,
    /// A branch in it depends on such a read.
    Likely,
}

/// Whether the instruction is meant to see what others write meanwhile, or calls something that may.
fn observes(inst: &InstData) -> bool {
    match inst.op {
        Op::Load(access) => access.order != Order::Weak,
        Op::Atomic(..) => !inst.results.is_empty(),
        Op::Fence(..) | Op::Call => true,
        _ => false,
    }
}

/// Sets `polling` on each block that has an edge backwards.
pub fn mark(function: &mut Function) {
    if !function.body().any(observes) {
        return;
    }
    let tainted = tainted(function);
    let positions = function.positions();
    // The positions of the latest block that observes, and of the latest that branches on what was observed.
    let (mut observer, mut decider) = (None, None);
    for position in 0..function.order.len() {
        let data = &mut function.blocks[function.order[position]];
        if data.insts.iter().any(|&inst| observes(&function.insts[inst])) {
            observer = Some(position);
        }
        if data.ending.selector().is_some_and(|selector| tainted.contains(selector)) {
            decider = Some(position);
        }
        let start = data.edges.iter().map(|edge| positions[edge.target]).min().filter(|&start| start <= position);
        if start.is_some() && observer >= start {
            data.polling = if decider >= start { Polling::Likely } else { Polling::Maybe };
        }
    }
}

/// The values that depend on an observing read. Two sweeps carry that once around each loop.
fn tainted(function: &Function) -> EntitySet<Value> {
    let mut tainted = EntitySet::new();
    for &block in function.order.iter().chain(&function.order) {
        let data = &function.blocks[block];
        for inst in data.insts.iter().map(|&inst| &function.insts[inst]) {
            // Debug builds keep their variables in local memory.
            let maybe_local = matches!(inst.op, Op::Load(access) if access.space == Some(Space::Local));
            if observes(inst) || maybe_local || inst.args.iter().any(|&arg| tainted.contains(arg)) {
                tainted.extend(inst.results.iter().copied());
            }
        }
        for edge in &data.edges {
            for (&param, &arg) in function.blocks[edge.target].params.iter().zip(&edge.args) {
                if tainted.contains(arg) {
                    tainted.insert(param);
                }
            }
        }
    }
    tainted
}
