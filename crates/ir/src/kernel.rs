//! A compiled kernel, and where its instructions came from.

use cranelift_entity::{PrimaryMap, entity_impl};
use ptxlab_ptx as ptx;

use crate::Function;

/// What a kernel is compiled for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// Whether to run the optional passes. Results are the same without them.
    pub optimize: bool,
    /// A promise that the grid is at most [`Self::NARROW_GRID`] blocks wide, so that global indices do not wrap.
    pub narrow_grid: bool,
    /// Whether several blocks that are neighbours in x run side by side.
    pub batched: bool,
    /// What it tells an observer.
    pub observing: crate::Observing,
}

impl Options {
    /// The widest grid that is narrow.
    pub const NARROW_GRID: u32 = 1 << 20;
}

/// A kernel with everything that it can call.
#[derive(Debug, Default)]
pub struct Kernel {
    /// The kernel itself, then the functions that were not inlined.
    pub functions: Vec<Function>,
    /// By address, the functions that an indirect call could name but that cannot run.
    pub refused: Vec<(u64, ptx::Error)>,
    /// What observers need to know.
    pub observed: crate::Observed,
    /// Where the instructions came from.
    pub origins: PrimaryMap<Origin, OriginData>,
    /// The bytes of its shared variables.
    pub static_shared_bytes: u32,
    /// The shared address at which dynamic shared memory starts.
    pub dynamic_shared_start: u32,
    /// The bytes of local memory that each thread needs from the start.
    pub frame_bytes: u32,
    /// Whether calls or `alloca` need a stack above that.
    pub uses_stack: bool,
    /// Whether a generic address can point to local memory.
    pub local_escapes: bool,
    /// Whether it uses shared memory or barriers, which tie a block's threads together.
    pub block_cooperates: bool,
}

/// A PTX instruction, as inlined at one place.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Default)]
pub struct Origin(u32);
entity_impl!(Origin, "origin");

/// Where an instruction came from.
#[derive(Clone, Copy, Debug)]
pub struct OriginData {
    /// The PTX instruction.
    pub span: ptx::Span,
    /// The place in the source that it was compiled from.
    pub loc: Option<ptx::Loc>,
    /// The `call` that it was inlined at.
    pub inlined_at: Option<Origin>,
}
