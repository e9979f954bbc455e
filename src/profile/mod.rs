//! Exact counts of what kernels did on the CPU engine.

mod collect;
mod format;

pub use format::{Counters, KernelProfile, LineProfile, Profile, SCHEMA_VERSION};
