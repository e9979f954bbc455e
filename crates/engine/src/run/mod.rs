//! The interpreter. It runs a *strip*: up to 256 threads, in whole warps, with one register file.

pub mod access;
pub mod arithmetic;
pub mod barrier;
pub mod calls;
pub mod control;
mod groups;
mod mask;
pub mod moves;
mod observed;
mod registers;
pub mod service;
mod strip;
pub mod warp;

use std::sync::Mutex;

use std::sync::OnceLock;

use ptxlab_ptx::Space;

pub use self::mask::{LANES, Mask, WARP};
pub use self::registers::Registers;
#[cfg(target_arch = "x86_64")]
pub use self::strip::RawStrip;
pub use self::strip::{Outcome, Position, Strip};
use crate::Memory;
use crate::code::{Op, Program};
use crate::memory::Region;
use crate::native::Compiled;
use crate::simd::Isa;

/// Executes the operation at `pc`, and gives the next `pc` or `STOP`.
pub type Run = fn(&mut Strip, &Op, usize, &Context) -> usize;
const STOP: usize = usize::MAX;

/// A [`Run`] for any set of vector instructions. Implementations must be inlined, to be compiled with them.
pub trait Handler {
    fn run<I: Isa>(isa: I, strip: &mut Strip, op: &Op, pc: usize, context: &Context) -> usize;
}

/// A handler that always goes on to the next operation.
pub trait Step {
    fn step<I: Isa>(isa: I, strip: &mut Strip, op: &Op);
}

impl<S: Step> Handler for S {
    #[inline(always)]
    fn run<I: Isa>(isa: I, strip: &mut Strip, op: &Op, pc: usize, _: &Context) -> usize {
        S::step(isa, strip, op);
        pc + 1
    }
}

/// What all strips of a launch have in common.
pub struct Context<'l> {
    pub program: &'l Program,
    /// Set once the kernel is hot.
    pub native: &'l OnceLock<Compiled>,
    pub memory: &'l Memory,
    pub constants: &'l Region,
    pub params: &'l [u8],
    /// The bytes of local memory that a thread may use.
    pub local_bytes: u32,
    /// What has been printed, and not yet handed to the watcher.
    pub output: &'l Mutex<Vec<u8>>,
}

impl Context<'_> {
    /// The parameters as memory, which few kernels need.
    fn param_region(&self) -> Region {
        let size = (self.params.len() as u64).next_multiple_of(crate::memory::GRANULE);
        let region = Region::allocate(size, 16).unwrap_or_default();
        region.window(region.start(), size).inspect(|window| window.write_bytes(0, self.params));
        region.seen_at(ptxlab_ir::address_space::PARAM, Space::Param)
    }
}
