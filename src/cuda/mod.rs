//! `libcuda.so.1`: CUDA's C interface as a thin face on [`crate::device`].
//!
//! The functions are exported only under `cfg(libcuda)`, which build.rs sets for the shared library that `ptxlab exec`
//! carries. In any other build they are dead code.

#![cfg_attr(not(libcuda), allow(dead_code))]

mod abi;
mod code;
mod driver;
mod interrupt;
mod report;
pub mod settings;
mod stdout;
