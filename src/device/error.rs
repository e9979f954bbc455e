//! Why something failed.

use std::sync::Arc;

use super::{Fault, MemoryError, PtxError, SimdError};

/// The result of most of this library.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why something failed. Each message is complete, and may have several lines.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The PTX is wrong, or uses something that ptxlab cannot run.
    #[error(transparent)]
    Ptx(#[from] PtxError),
    /// A name fits no kernel or variable, or several.
    #[error("{0}")]
    NotFound(String),
    /// A launch does not suit the device or the kernel, or a range does not suit its buffer. Nothing was done.
    #[error("{0}")]
    Invalid(String),
    /// The CPU device is out of memory, or does not know an address.
    #[error(transparent)]
    Memory(#[from] MemoryError),
    /// A kernel on the CPU faulted, deadlocked or was stopped.
    #[error(transparent)]
    Fault(Arc<Fault>),
    /// A kernel on the GPU faulted, or the wait for it was stopped.
    #[error("{0}")]
    GpuFault(String),
    /// There is no GPU, or its driver refused something.
    #[error("{0}")]
    Gpu(String),
    /// `PTXLAB_SIMD` names no level that this CPU has.
    #[error("PTXLAB_SIMD: {0}")]
    Simd(SimdError),
    /// `PTXLAB_NATIVE` is not `always`, `never` or `auto`.
    #[error("PTXLAB_NATIVE: {0}")]
    NativeMode(String),
    /// ptxlab panicked while it ran a kernel.
    #[error("ptxlab failed while running a kernel; this is a bug in ptxlab")]
    Internal,
}
