//! The public Rust API: the same few types run a kernel on the CPU or on a GPU.

mod backend;
mod buffer;
pub(crate) mod cpu;
mod error;
#[cfg(feature = "gpu")]
pub(crate) mod gpu;
mod kernel;
mod launch;
mod module;
mod names;
mod observe;
mod options;
mod stream;
mod units;

use std::fmt;
use std::sync::Arc;

use bytemuck::Pod;
pub use ptxlab_engine::{
    AccessKind, BadAccess, Fault, FaultKind, MemoryError, Progress, SimdError, StopReason, Threads, Waiting,
};
pub use ptxlab_ptx::{Error as PtxError, ErrorKind as PtxErrorKind};

pub(crate) use backend::StreamId;
pub use buffer::Buffer;
pub use error::{Error, Result};
pub use kernel::{Kernel, Param, ParamKind, Resources};
pub use launch::{Arg, Dim3, Launch, Value, limits};
pub use module::Module;
pub(crate) use module::kernel_names;
pub use observe::Observe;
pub use options::{Monitor, Options};
pub use stream::Stream;

/// Something that runs kernels: the CPU standing in for an H100, or a real GPU.
///
/// A clone is another handle to the same device. After a kernel has faulted, every later use of the device returns
/// that fault, as on a GPU. CPU devices are independent of one another and cheap, so give each test its own.
#[derive(Clone)]
pub struct Device(Arc<dyn backend::Backend>);

impl Device {
    /// The CPU, with all its cores and the SIMD level that `PTXLAB_SIMD` names or else the best one.
    pub fn cpu() -> Result<Self> {
        Self::cpu_with(Options::default())
    }

    /// The CPU, with a thread count, timeout or monitor.
    pub fn cpu_with(options: Options) -> Result<Self> {
        Ok(cpu::Cpu::new(options)?.device())
    }

    /// The first GPU that NVIDIA's driver shows. `CUDA_VISIBLE_DEVICES` chooses among several.
    ///
    /// ptxlab checks no memory access there: a kernel can do whatever the driver lets it.
    #[cfg(feature = "gpu")]
    pub fn gpu() -> Result<Self> {
        Self::gpu_with(Options::default())
    }

    /// The first GPU, with a timeout or monitor. These end the wait for a kernel; only the end of the process stops
    /// the kernel itself.
    #[cfg(feature = "gpu")]
    pub fn gpu_with(options: Options) -> Result<Self> {
        Ok(Self(gpu::Gpu::new(options)?))
    }

    #[cfg(all(feature = "gpu", feature = "reports"))]
    pub(crate) fn as_gpu(&self) -> Option<&gpu::Gpu> {
        (&*self.0 as &dyn std::any::Any).downcast_ref()
    }

    /// What the device calls itself.
    pub fn name(&self) -> &str {
        self.0.name()
    }

    /// Loads PTX text. Messages call it `name`. A kernel's body is read when [`Module::kernel`] asks for it.
    pub fn load(&self, name: &str, ptx: impl AsRef<[u8]>) -> Result<Module> {
        Module::load(self, name, ptx.as_ref())
    }

    /// A buffer of `len` zeros.
    pub fn zeros<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        Buffer::zeros(self, len)
    }

    /// A buffer that holds a copy of `values`.
    pub fn upload<T: Pod>(&self, values: &[T]) -> Result<Buffer<T>> {
        let buffer = self.zeros(values.len())?;
        buffer.write(0, values)?;
        Ok(buffer)
    }

    /// The stream that every device has. Its work waits for that of all other streams, and theirs for its.
    pub fn default_stream(&self) -> Stream {
        Stream::new(self, StreamId::DEFAULT)
    }

    /// A new stream, whose work may overlap that of other new streams.
    pub fn stream(&self) -> Result<Stream> {
        Ok(Stream::new(self, self.0.create_stream()?))
    }

    /// Runs a kernel to its end on the default stream.
    pub fn run(&self, kernel: &Kernel, launch: Launch, args: &[&dyn Arg]) -> Result<()> {
        let stream = self.default_stream();
        stream.launch(kernel, launch, args)?;
        stream.synchronize()
    }

    /// Waits for the work of all streams.
    pub fn synchronize(&self) -> Result<()> {
        self.0.synchronize(StreamId::DEFAULT)
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Device").field(&self.name()).finish()
    }
}
