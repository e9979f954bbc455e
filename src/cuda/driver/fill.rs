//! Memsets.

use ptxlab_engine::{Memory, MemoryKind};

use super::copy::{Extent, Side};
use super::task::Task;
use super::{Driver, Handle, healthy, stream};
use crate::cuda::code::{Code, Result, ensure};
use crate::device::StreamId;

#[derive(Clone, Copy)]
pub struct Fill {
    to: Side,
    extent: Extent,
    value: u32,
    /// The bytes of `value` that count.
    element: u32,
}

/// `CUDA_MEMSET_NODE_PARAMS` and `cudaMemsetParams`
#[repr(C)]
#[derive(Clone, Copy)]
pub struct FillParams {
    to: u64,
    pitch: u64,
    value: u32,
    element: u32,
    /// In elements.
    width: u64,
    height: u64,
}

impl Fill {
    /// The extent's width is in elements.
    pub fn boxed<T: Into<u32>>(to: Side, value: T, [width, height, depth]: Extent) -> Self {
        let extent = [width.saturating_mul(size_of::<T>() as u64), height, depth];
        Self { to: to.on_device(), extent, value: value.into(), element: size_of::<T>() as u32 }
    }

    pub fn rows<T: Into<u32>>(to: u64, pitch: u64, value: T, width: u64, height: u64) -> Self {
        Self::boxed(Side::pitched(to, pitch, height), value, [width, height, 1])
    }

    pub fn linear<T: Into<u32>>(to: u64, value: T, count: u64) -> Self {
        Self::rows(to, 0, value, count, 1)
    }

    pub fn task(FillParams { to, pitch, value, element, width, height }: FillParams) -> Result<Task> {
        let fill = match element {
            1 => Self::rows(to, pitch, value as u8, width, height),
            2 => Self::rows(to, pitch, value as u16, width, height),
            4 => Self::rows(to, pitch, value, width, height),
            _ => return Err(Code::InvalidValue.into()),
        };
        fill.check(healthy()?.cpu.memory()).map(|_| Task::Fill(fill))
    }

    /// Gives the kind of its memory, unless there is nothing to set.
    fn check(self, memory: &Memory) -> Result<Option<MemoryKind>> {
        if self.extent.contains(&0) {
            return Ok(None);
        }
        let pitch = if self.extent[1] > 1 { self.to.pitch } else { 0 };
        ensure((self.to.address | pitch).is_multiple_of(self.element.into()), Code::InvalidValue)?;
        self.to.check(memory, self.extent)
    }

    pub fn issue(self, driver: &'static Driver, stream: StreamId) -> Result {
        if self.check(driver.cpu.memory())?.is_some() {
            driver.cpu.scheduler.perform(stream, move |memory| {
                let (pattern, count) = (self.value.to_le_bytes(), self.extent[0] / u64::from(self.element));
                let mut rows = self.to.row_addresses(self.extent);
                rows.try_for_each(|row| memory.fill(row, &pattern[..self.element as usize], count))
            })?;
        }
        Ok(())
    }

    /// `stream` is that of an `Async` function. Without one, host memory is up to date when the call returns.
    pub fn submit(self, stream: Option<Handle>) -> Result {
        let (synchronous, stream) = (stream.is_none(), stream::find(stream.unwrap_or(Handle::NULL))?);
        let Some(kind) = self.check(stream.driver.cpu.memory())? else { return Ok(()) };
        stream.enqueue(Task::Fill(self))?;
        if synchronous && kind != MemoryKind::Device { stream.wait() } else { Ok(()) }
    }
}

impl From<Fill> for FillParams {
    fn from(Fill { to, extent: [bytes, height, _], value, element }: Fill) -> Self {
        Self { to: to.address, pitch: to.pitch, value, element, width: bytes / u64::from(element), height }
    }
}
