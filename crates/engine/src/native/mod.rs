//! Native code for kernels that have proved hot.
//!
//! The interpreter makes a pass over the register file for each operation. Here a *segment*, a straight run of
//! operations, becomes one pass with its values in vector registers. Control flow, and operations that are rare or whose
//! addresses have no pattern, stay with the interpreter.
//!
//! A segment checks all its accesses before it changes anything. If a check fails it gives way to the interpreter,
//! which finds the fault or renews the shortcut that the check rests on.

#[cfg(target_arch = "x86_64")]
mod segment;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::str::FromStr;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

#[cfg(target_arch = "x86_64")]
pub(crate) use self::x86::Native;
use crate::SimdLevel;
use crate::code::Program;
use crate::run::Strip;

/// Compiling takes about as long as it saves on this many runs of each operation, plus this many operations.
const RUNS_TO_COMPILE: u64 = 400;
const OPS_TO_COMPILE: u64 = 20_000;
/// A kernel keeps native code for this many block shapes.
const MAX_SHAPES: usize = 16;

/// When to compile kernels to native code. Only x86-64 hosts with AVX2 or AVX-512 have any.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum NativeMode {
    /// Once a kernel has run for long enough to repay it.
    #[default]
    Auto,
    /// At its first launch.
    Always,
    /// Never.
    Never,
}

impl FromStr for NativeMode {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match name {
            "auto" => Ok(Self::Auto),
            "always" => Ok(Self::Always),
            "never" => Ok(Self::Never),
            _ => Err(format!("{name:?} is not one of always, never and auto")),
        }
    }
}

/// A program's native code, if the host can have any.
pub(crate) type Compiled = Option<Arc<Native>>;

/// How much a program has run, and its native code. That depends on the address patterns, and so on the block's shape.
#[derive(Default)]
pub(crate) struct Cache {
    /// Counted in operations rather than time, so that a run can be repeated exactly.
    heat: AtomicU64,
    by_block: Mutex<Vec<([u32; 3], Compiled)>>,
}

impl Cache {
    /// Notes that `program` runs this many more operations, and says whether it is hot.
    pub fn warm(&self, program: &Program, mode: NativeMode, ops: u64) -> bool {
        let hot = RUNS_TO_COMPILE * program.ops.len() as u64 + OPS_TO_COMPILE;
        match mode {
            NativeMode::Auto => {
                self.heat.load(Relaxed) >= hot || self.heat.fetch_add(ops.min(hot), Relaxed) + ops.min(hot) >= hot
            }
            NativeMode::Always => true,
            NativeMode::Never => false,
        }
    }

    /// The code for blocks like the one that `strip` is the first of.
    pub fn get(&self, program: &Program, simd: SimdLevel, block: [u32; 3], strip: &Strip) -> Compiled {
        let mut by_block = self.by_block.lock().unwrap();
        if by_block.len() < MAX_SHAPES && by_block.iter().all(|known| known.0 != block) {
            by_block.push((block, Native::compile(program, simd, strip).map(Arc::new)));
        }
        // Code for another shape is right too; more of its checks fail.
        by_block.iter().find(|known| known.0 == block).or(by_block.last())?.1.clone()
    }
}

#[cfg(not(target_arch = "x86_64"))]
pub(crate) struct Native {
    pub ops: Vec<crate::code::Op>,
}

#[cfg(not(target_arch = "x86_64"))]
impl Native {
    fn compile(_: &Program, _: SimdLevel, _: &Strip) -> Option<Self> {
        None
    }
}
