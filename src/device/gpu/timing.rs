//! What timing a launch needs of the GPU. All of it is queued on the default stream.

use std::ptr::null_mut;

use cudarc::driver::sys::{self, CUdevice_attribute, CUevent, CUresult};

use super::{Gpu, Handle};
use crate::{Buffer, Error, Result};

/// The bindings have only its successor, which drivers before CUDA 12.8 lack.
type ElapsedTime = unsafe extern "C" fn(*mut f32, CUevent, CUevent) -> CUresult;

/// A point in the default stream, at which the GPU notes the time.
pub struct Event<'a> {
    gpu: &'a Gpu,
    handle: Handle<sys::CUevent_st>,
}

impl Gpu {
    pub fn attribute(&self, attribute: CUdevice_attribute) -> Result<u64> {
        let mut value = 0;
        // SAFETY: the result's place is valid.
        self.call("describe itself", || unsafe { sys::cuDeviceGetAttribute(&mut value, attribute, self.device) })?;
        Ok(value.max(0) as u64)
    }

    pub fn memory_bytes(&self) -> Result<u64> {
        let mut bytes = 0;
        // SAFETY: the result's place is valid.
        self.call("describe itself", || unsafe { sys::cuDeviceTotalMem_v2(&mut bytes, self.device) })?;
        Ok(bytes as u64)
    }

    pub fn clear(&self, buffer: &Buffer<u8>) -> Result<()> {
        // SAFETY: the range is the buffer's, and freeing it waits for the stream.
        self.call("clear a buffer", || unsafe { sys::cuMemsetD8Async(buffer.address(), 0, buffer.len(), null_mut()) })
    }

    pub fn copy(&self, to: &Buffer<u8>, from: &Buffer<u8>) -> Result<()> {
        let size = to.len().min(from.len());
        // SAFETY: the ranges are the buffers', and freeing them waits for the stream.
        let copy = || unsafe { sys::cuMemcpyDtoDAsync_v2(to.address(), from.address(), size, null_mut()) };
        self.call("copy a buffer", copy)
    }

    pub fn event(&self) -> Result<Event<'_>> {
        let mut event = null_mut();
        // SAFETY: the result's place is valid.
        self.call("create an event", || unsafe { sys::cuEventCreate(&mut event, 0) })?;
        Ok(Event { gpu: self, handle: Handle(event) })
    }
}

impl Event<'_> {
    pub fn record(&self) -> Result<()> {
        // SAFETY: the event lives as long as `self`.
        self.gpu.call("record an event", || unsafe { sys::cuEventRecord(self.handle.0, null_mut()) })
    }

    /// The stream must have passed both events.
    pub fn seconds_since(&self, start: &Self) -> Result<f64> {
        // SAFETY: the driver is loaded, and this is the function's signature in cuda.h.
        let elapsed = unsafe { sys::culib().get::<ElapsedTime>(b"cuEventElapsedTime\0") };
        let elapsed = elapsed.map_err(|error| Error::Gpu(format!("the GPU's driver cannot time events: {error}")))?;
        let mut milliseconds = 0.0;
        // SAFETY: both events are alive, and the result's place is valid.
        self.gpu.call("time a launch", || unsafe { elapsed(&mut milliseconds, start.handle.0, self.handle.0) })?;
        Ok(f64::from(milliseconds) / 1e3)
    }
}

impl Drop for Event<'_> {
    fn drop(&mut self) {
        // SAFETY: nothing else has the handle.
        _ = self.gpu.enter(|| unsafe { sys::cuEventDestroy_v2(self.handle.0) });
    }
}
