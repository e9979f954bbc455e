//! Ordered queues of launches.

use super::{Arg, Device, Error, Kernel, Launch, Result, StreamId};

/// A queue of launches that run in order. They run whether or not anybody waits for them.
///
/// ```
/// use ptxlab::{Device, Launch};
///
/// let device = Device::cpu()?;
/// let saxpy = device.load("saxpy.ptx", include_str!("../../examples/saxpy.ptx"))?.kernel("saxpy")?;
/// let (x, y) = (device.upload(&[1f32, 2.0])?, device.zeros::<f32>(2)?);
///
/// let stream = device.stream()?;
/// for _ in 0..10 {
///     stream.launch(&saxpy, Launch::new(1, 2), &[&2, &1f32, &x, &y])?;
/// }
/// stream.synchronize()?;
/// assert_eq!(y.to_vec()?, [10.0, 20.0]);
/// # Ok::<(), ptxlab::Error>(())
/// ```
#[derive(Debug)]
pub struct Stream {
    device: Device,
    id: StreamId,
}

impl Stream {
    pub(super) fn new(device: &Device, id: StreamId) -> Self {
        Self { device: device.clone(), id }
    }

    /// Checks a launch and queues it. A fault in the kernel comes from the next call that waits.
    pub fn launch(&self, kernel: &Kernel, launch: Launch, args: &[&dyn Arg]) -> Result<()> {
        if *kernel.module().device() != self.device {
            return Err(Error::Invalid(format!("{} was loaded on another device", kernel.title())));
        }
        kernel.launch(self.id, launch, kernel.pack(args)?)
    }

    /// Waits for the launches queued so far.
    pub fn synchronize(&self) -> Result<()> {
        self.device.0.synchronize(self.id)
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if self.id != StreamId::DEFAULT {
            self.device.0.destroy_stream(self.id);
        }
    }
}
