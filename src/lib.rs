//! Run, check and compare CUDA kernels, with or without a GPU.

#[cfg(feature = "reports")]
pub mod diff;
#[cfg(feature = "reports")]
pub mod inspect;
