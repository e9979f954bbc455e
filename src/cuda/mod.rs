//! `libcuda.so.1` and `libcudart.so`: CUDA's two C interfaces as a thin face on [`crate::device`].
//!
//! `driver` keeps the objects that handles stand for. `runtime` only translates to it, and `redirect` makes programs
//! with NVIDIA's runtime linked in call ours.
//!
//! The functions are exported only under `cfg(libcuda)`, which build.rs sets for the shared library that `ptxlab exec`
//! carries. In any other build they are dead code.

#![cfg_attr(not(libcuda), allow(dead_code))]

#[macro_use]
mod table;

mod abi;
mod code;
mod driver;
mod interrupt;
mod model;
pub mod observations;
mod process;
#[cfg(target_arch = "x86_64")]
mod redirect;
mod report;
mod runtime;
pub mod settings;
mod stdout;
#[cfg(test)]
mod support;
mod texture;
mod thread_stack;
