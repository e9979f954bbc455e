//! Run, check and compare CUDA kernels, with or without a GPU.
//!
//! A [`Device`] loads PTX as a [`Module`], holds [`Buffer`]s, and launches a [`Kernel`] on a [`Stream`].
//!
//! ```
//! use ptxlab::{Device, Launch};
//!
//! let device = Device::cpu()?;
//! let module = device.load("saxpy.ptx", include_str!("../examples/saxpy.ptx"))?;
//! let x = device.upload(&[1f32, 2.0, 3.0])?;
//! let y = device.upload(&[10f32, 20.0, 30.0])?;
//!
//! device.run(&module.kernel("saxpy")?, Launch::new(1, 32), &[&3, &2f32, &x, &y])?;
//! assert_eq!(y.to_vec()?, [12.0, 24.0, 36.0]);
//! # Ok::<(), ptxlab::Error>(())
//! ```

#[cfg(all(feature = "gpu", feature = "reports"))]
pub mod bench;
pub mod check;
#[cfg(feature = "reports")]
pub mod compare;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod cuda;
mod device;
#[cfg(feature = "reports")]
pub mod diff;
#[cfg(feature = "reports")]
pub mod inspect;
pub mod profile;

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[doc(hidden)]
pub use cuda::{observations, settings as exec};
pub use device::*;

#[cfg(doctest)]
#[doc = include_str!("../docs/rust-api.md")]
struct GuideExamples;
