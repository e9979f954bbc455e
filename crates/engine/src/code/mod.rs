//! A kernel as the interpreter runs it: a list of operations on registers, each with the function that executes it.

mod allocate;
mod edges;
mod emit;
mod liveness;
mod memory_ops;
mod probes;

use std::ops::Range;

use ptxlab_ir::{self as ir, Origin, Polling, Prim, Special};
use ptxlab_ptx::Space;

pub use self::emit::emit;
use crate::AccessKind;
use crate::run::Run;
use crate::run::service::ServiceOp;

/// Which array a register is in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Bank {
    /// One value for all running lanes.
    #[default]
    Scalar,
    /// A bit for each lane.
    Mask,
    /// 32 bits for each lane.
    Words,
    /// 64 bits for each lane.
    Longs,
}

/// A register. Scalar 0, the default, always holds zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Reg {
    /// The number of the scalar or mask, or of the row's first line.
    pub index: u32,
    pub bank: Bank,
    /// Whether lanes that are not running may have a value in it, which a write must then leave alone.
    pub kept: bool,
}

impl Reg {
    pub fn is_scalar(self) -> bool {
        self.bank == Bank::Scalar
    }
}

/// How many registers a strip has.
#[derive(Clone, Copy, Default)]
pub struct RegisterCounts {
    pub scalars: u32,
    pub masks: u32,
    /// Rows of words and longs are made of lines of 64 bytes.
    pub lines: u32,
}

#[derive(Clone, Copy)]
pub struct Op {
    pub run: Run,
    pub result: Reg,
    pub args: [Reg; 3],
    /// The primitive, for operations that have one.
    pub prim: Prim,
    /// An index into the table that the operation uses, or a small number of its own.
    pub detail: u32,
}

/// What native code needs to know of an operation.
#[derive(Clone, Copy, Default)]
pub struct Note {
    pub role: Role,
    pub starts_block: bool,
    /// The last operation that reads its results, or the largest number if they outlive the block.
    pub read_until: u32,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Role {
    Primitive,
    Copy,
    Memory,
    ForgetPlan,
    /// Only its handler knows what it does.
    #[default]
    Other,
}

/// A place where threads can wait: the start of a basic block. Labels are numbered in the order of priority.
#[derive(Default)]
pub struct Label {
    pub pc: u32,
    /// The scalars that a group must take along when it waits here.
    pub scalars: Box<[u32]>,
}

#[derive(Clone, Copy)]
pub struct Move {
    pub to: Reg,
    pub from: Reg,
}

pub struct Edge {
    /// The label that it leads to, or `EXIT`.
    pub label: u32,
    pub pc: u32,
    /// If it leads backwards, the kind of loop.
    pub repeats: Option<Polling>,
    /// The moves into the target's varying parameters, then those into its scalar ones, in a safe order.
    pub moves: Box<[Move]>,
    pub scalar_moves: Box<[(u32, u32)]>,
    /// Where each of the label's scalars is before `scalar_moves`.
    pub carried: Box<[u32]>,
}

impl Edge {
    /// Stands for a block that only ends the thread.
    pub const EXIT: u32 = u32::MAX;
}

pub struct MemoryOp {
    /// Does it in full.
    pub run: Run,
    /// Its own number, if it can have a shortcut.
    pub shortcut: Option<u32>,
    pub kind: AccessKind,
    pub access: ir::Access,
    pub address: ir::Address<Reg>,
    /// Whether the scale holds for the whole launch.
    pub fixed_scale: bool,
    /// Whether the guard can be false.
    pub guarded: bool,
    /// Which of a strip's recently used regions to try first.
    pub site: u32,
    /// Which of a strip's plans describes the index, if that is varying.
    pub plan: u32,
    /// For an index that never changes, a plan for just the lanes that get here, in case the others' addresses are bad.
    pub own_plan: Option<u32>,
    pub results: [Reg; 4],
    pub data: [Reg; 4],
    pub update: Option<ir::Update>,
}

impl MemoryOp {
    pub fn may_be_global(&self) -> bool {
        matches!(self.access.space, None | Some(ptxlab_ptx::Space::Global))
    }

    pub fn may_write_global(&self) -> bool {
        self.kind != AccessKind::Read && self.may_be_global()
    }

    /// What to move the index's sum up by, so that a signed one wraps where an unsigned one does.
    pub fn sign_shift(&self) -> u32 {
        if self.access.widen == ir::Widen::Signed { 1 << 31 } else { 0 }
    }

    /// Whether each lane's access is one indivisible step.
    pub fn takes_turns(&self) -> bool {
        self.kind == AccessKind::Atomic || self.access.is_indivisible()
    }

    /// Whether an address in `space` is one that it can use.
    pub fn may_go_to(&self, space: Space) -> bool {
        match (self.access.space, space) {
            (None, Space::Local) => self.kind != AccessKind::Atomic,
            // Constants and parameters have global addresses too.
            (None | Some(Space::Global), Space::Const | Space::Param) => self.kind == AccessKind::Read,
            (named, _) => named.is_none_or(|named| named == space),
        }
    }
}

/// A call, barrier or warp instruction.
pub struct Suspension {
    pub op: ir::Op,
    /// Where threads go on.
    pub label: u32,
    /// For a call, the varying registers that it must save.
    pub saved: Box<[Reg]>,
}

/// A value that the launch provides.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Input {
    Special(Special),
    Param { offset: u32, size: u32 },
}

#[derive(Default)]
pub struct Program {
    /// The launch's prologue starts at 0.
    pub ops: Vec<Op>,
    pub origins: Vec<Origin>,
    pub notes: Vec<Note>,
    pub native: crate::native::Cache,
    pub labels: Vec<Label>,
    /// Where a block of threads starts.
    pub entry: u32,
    /// The address and first label of each function that can be called.
    pub callees: Vec<(u64, u32)>,
    pub edges: Vec<Edge>,
    /// The edges of each indexed branch.
    pub switches: Vec<Range<u32>>,
    pub memory_ops: Vec<MemoryOp>,
    pub suspensions: Vec<Suspension>,
    /// Empty unless the device is observed.
    pub probes: crate::observe::Sites,
    pub services: Vec<ServiceOp>,
    pub registers: RegisterCounts,
    pub constants: Vec<(Reg, u64)>,
    pub inputs: Vec<(Reg, Input)>,
    /// The scalars of `%ctaid`.
    pub block_index: [Reg; 3],
    /// In each lane, the number of the call that it is in.
    pub frame: Reg,
    pub sites: u32,
    pub plans: u32,
    /// Whether a loop may wait for another block.
    pub polls: bool,
    /// Whether it matters which threads share a warp.
    pub uses_warps: bool,
    /// What the IR says of the kernel, without its functions.
    pub facts: ir::Kernel,
}
