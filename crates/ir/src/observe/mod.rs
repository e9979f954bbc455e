//! Instruments a kernel for the engine's observers. A kernel that nobody observes has none of this.
//!
//! For [`Observing::Check`] each value that may be unset gets a *shadow*: see [`crate::primitive::unset`]. A load or an
//! atomic gives the shadows of its elements after the elements, and a store or an atomic takes them after its data.

mod polls;
mod shadow;
mod stores;
mod transfer;

use ptxlab_ptx as ptx;
use rustc_hash::FxHashSet;

pub use self::stores::StoreBase;
use crate::{Collective, Ending, Function, Op, Order, Origin, Scope, Value};

/// What a kernel is compiled to tell.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Observing {
    /// Nothing.
    #[default]
    No,
    /// All that the search for memory errors and races needs. Its variables are set apart, so that an overrun misses them.
    Check,
    /// The instructions that it executes.
    Profile,
}

/// Tells an observer what the running threads do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Probe {
    /// They start.
    Start,
    /// They execute this many PTX instructions, whose origins are consecutive.
    Executed(u32),
    /// They branch on the operand.
    Branch,
    /// They get a local variable. Operands: its local address and size.
    Declare,
    /// They use a value. Operands: a guard and the value's shadow.
    Use(Usage),
    /// They call a warp instruction. Operand: the mask.
    Members(Collective),
    /// They have passed `bar.warp.sync`. Operand: the mask.
    WarpSynced,
    /// Gives the shadow of a shuffle's result. Operands: the mask, the source lane, and that lane's shadow with all its
    /// bits flipped, which is zero if the lane took no part.
    Shuffled,
    /// They come to a barrier. Operands: its number and thread count.
    Arrive,
    /// They have waited at a barrier. Operands as for `Arrive`.
    Depart,
    /// They pass a fence.
    Fence(Order, Scope),
}

/// A use that needs a value to be set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Usage {
    /// It decides what a thread does next.
    Branch,
    /// It decides an address.
    Address,
    /// It is the mask of a warp instruction, or names a barrier.
    Synchronisation,
}

/// A variable in shared memory.
#[derive(Clone, Debug)]
pub struct SharedVariable {
    /// Its name, as mangled.
    pub name: String,
    /// Its shared address.
    pub address: u32,
    /// Its bytes.
    pub size: u32,
    declared_at: ptx::Span,
}

/// What observers need to know of a kernel.
#[derive(Debug, Default)]
pub struct Observed {
    /// What it was compiled for.
    pub observing: Observing,
    /// In the order of their addresses.
    pub shared_variables: Vec<SharedVariable>,
    /// The volatile loads that a loop waits on.
    pub polling_loads: FxHashSet<Origin>,
    /// The pointers that all its stores to global memory go through, unless that cannot be told.
    pub store_bases: Option<Vec<StoreBase>>,
}

/// The unused bytes around each local variable of a checked kernel.
pub const LOCAL_GAP: u32 = 128;
/// The same between shared or constant variables. After a larger shared variable the gap is as large as it is.
pub(crate) const GAP: u32 = 2048;

impl Observed {
    pub(crate) fn new(observing: Observing) -> Self {
        Self { observing, store_bases: Some(Vec::new()), ..Self::default() }
    }

    /// The first shared address that is far enough from all variables.
    pub(crate) fn shared_end(&self) -> u32 {
        let after = |last: &SharedVariable| last.address + last.size + last.size.max(GAP);
        self.shared_variables.last().map_or(crate::address_space::RESERVED_SHARED + GAP, after)
    }

    pub(crate) fn place_shared(&mut self, variable: &ptx::Variable) -> u32 {
        if let Some(placed) = self.shared_variables.iter().find(|placed| placed.declared_at == variable.span) {
            return placed.address;
        }
        let (address, size) = (self.shared_end().next_multiple_of(variable.align.max(16)), variable.size() as u32);
        self.shared_variables.push(SharedVariable {
            name: variable.name.clone(),
            address,
            size,
            declared_at: variable.span,
        });
        address
    }

    /// Runs before the passes.
    pub(crate) fn instrument(&mut self, function: &mut Function, is_kernel: bool, options: crate::Options) {
        match self.observing {
            Observing::No => {}
            Observing::Profile => count(function),
            Observing::Check => {
                crate::pass::remove_trivial_params(function);
                self.store_bases = self.store_bases.take().and_then(|bases| stores::bases(function, bases));
                shadow::insert(function, options);
                mark_synchronisation(function);
                if is_kernel {
                    let start = function.new_inst(Op::Probe(Probe::Start), &[], &[], Origin::default());
                    function.blocks[function.order[0]].insts.insert(0, start);
                }
            }
        }
    }

    /// Runs after the passes.
    pub(crate) fn analyse(&mut self, function: &Function) {
        if self.observing == Observing::Check {
            self.polling_loads.extend(polls::loads(function));
        }
    }
}

/// Joins the probes that lowering left for each instruction into one for each block, and adds those of branches.
fn count(function: &mut Function) {
    for block in function.order.clone() {
        let mut insts = std::mem::take(&mut function.blocks[block].insts);
        let mut first = None;
        insts.retain(|&inst| {
            let (op, origin) = (function.insts[inst].op, function.insts[inst].origin);
            if let (Op::Probe(Probe::Executed(_)), Some(first)) = (op, first) {
                let run: &mut crate::InstData = &mut function.insts[first];
                if let Op::Probe(Probe::Executed(count)) = &mut run.op
                    && run.origin.as_u32() + *count == origin.as_u32()
                {
                    *count += 1;
                    return false;
                }
            }
            match op {
                Op::Probe(Probe::Executed(_)) => first = Some(inst),
                // Threads may come out of it in other groups.
                _ if op.suspends() => first = None,
                _ => {}
            }
            true
        });
        let (ending, origin) = (function.blocks[block].ending, function.blocks[block].origin);
        if let Ending::Branch(selector) | Ending::Switch(selector) = ending {
            insts.push(function.new_inst(Op::Probe(Probe::Branch), &[selector], &[], origin));
        }
        function.blocks[block].insts = insts;
    }
}

fn mark_synchronisation(function: &mut Function) {
    for block in function.order.clone() {
        let mut insts = Vec::new();
        for inst in std::mem::take(&mut function.blocks[block].insts) {
            let crate::InstData { op, args, origin, .. } = function.insts[inst].clone();
            let (before, after, args): (_, _, &[Value]) = match op {
                Op::Barrier(crate::Barrier::Arrive) => (Some(Probe::Arrive), None, &args[..2]),
                Op::Barrier(_) => (Some(Probe::Arrive), Some(Probe::Depart), &args[..2]),
                Op::Collective(Collective::Sync) => {
                    (Some(Probe::Members(Collective::Sync)), Some(Probe::WarpSynced), &args[..1])
                }
                Op::Fence(order, scope) => (Some(Probe::Fence(order, scope)), None, &[]),
                _ => (None, None, &[]),
            };
            let mut probe = |probe| function.new_inst(Op::Probe(probe), args, &[], origin);
            insts.extend(before.map(&mut probe).into_iter().chain([inst]).chain(after.map(&mut probe)));
        }
        function.blocks[block].insts = insts;
    }
}
