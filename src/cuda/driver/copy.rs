//! Copies and memsets.
//!
//! Between memory that we allocated they are queued like launches. Any other memory is the program's pageable memory,
//! which is read or written before the call returns.

use bytemuck::NoUninit;
use ptxlab_engine::{MemoryError, MemoryKind};

use super::{Driver, Handle, stream};
use crate::cuda::abi::{In, Out};
use crate::cuda::code::{Code, Result, ensure};
use crate::device::StreamId;

/// One copy or memset.
struct Transfer {
    driver: &'static Driver,
    stream: StreamId,
    /// Whether host memory must be up to date when the call returns.
    synchronous: bool,
}

impl Transfer {
    /// `stream` is that of an `Async` function.
    fn new(stream: Option<Handle>) -> Result<Self> {
        let (driver, id) = stream::resolve(stream.unwrap_or(Handle::NULL))?;
        Ok(Self { driver, stream: id, synchronous: stream.is_none() })
    }

    fn is_ours(&self, address: u64) -> bool {
        self.driver.cpu.memory().find(address).is_some()
    }

    /// Checks a range now, so that queued work cannot fail. Gives whether the host can see it.
    fn check(&self, address: u64, size: u64) -> Result<bool> {
        let range = self.driver.cpu.memory().find(address).ok_or(MemoryError::NotAllocated { address })?;
        if size > range.size.saturating_sub(address - range.address) {
            return Err(MemoryError::OutOfRange { address, size }.into());
        }
        Ok(range.kind == MemoryKind::HostVisible)
    }

    fn wait(&self) -> Result {
        let scheduler = &self.driver.cpu.scheduler;
        Ok(scheduler.wait(&scheduler.pending(self.stream))?)
    }

    fn finish(&self, host_visible: bool) -> Result {
        if self.synchronous && host_visible { self.wait() } else { Ok(()) }
    }

    fn within(&self, to: u64, from: u64, size: u64) -> Result {
        if size == 0 {
            return Ok(());
        }
        let host_visible = self.check(to, size)? | self.check(from, size)?;
        self.driver.cpu.scheduler.perform(self.stream, move |memory| memory.copy(to, from, size))?;
        self.finish(host_visible)
    }

    fn upload(&self, to: u64, from: In<u8>, size: u64) -> Result {
        if size == 0 || self.is_ours(from.address()) {
            return self.within(to, from.address(), size);
        }
        self.check(to, size)?;
        let (bytes, scheduler) = (from.bytes(size as usize)?, &self.driver.cpu.scheduler);
        if self.synchronous || scheduler.pending(self.stream).is_empty() {
            self.wait()?;
            return Ok(self.driver.cpu.memory().write(to, bytes)?);
        }
        let staged = bytes.to_vec();
        scheduler.perform(self.stream, move |memory| memory.write(to, &staged))?;
        Ok(())
    }

    fn download(&self, mut to: Out<u8>, from: u64, size: u64) -> Result {
        if size == 0 || self.is_ours(to.address()) {
            return self.within(to.address(), from, size);
        }
        self.check(from, size)?;
        self.wait()?;
        Ok(self.driver.cpu.memory().read(from, to.bytes(size as usize)?)?)
    }

    fn any(&self, mut to: Out<u8>, from: In<u8>, size: u64) -> Result {
        if size == 0 || self.is_ours(to.address()) {
            self.upload(to.address(), from, size)
        } else if self.is_ours(from.address()) {
            self.download(to, from.address(), size)
        } else {
            ensure(to.address().abs_diff(from.address()) >= size, Code::InvalidValue)?;
            self.wait()?;
            to.bytes(size as usize)?.copy_from_slice(from.bytes(size as usize)?);
            Ok(())
        }
    }

    fn fill<T: NoUninit + Send>(&self, address: u64, value: T, count: u64) -> Result {
        if count == 0 {
            return Ok(());
        }
        let width = size_of::<T>() as u64;
        ensure(address.is_multiple_of(width), Code::InvalidValue)?;
        let host_visible = self.check(address, count.saturating_mul(width))?;
        let scheduler = &self.driver.cpu.scheduler;
        scheduler.perform(self.stream, move |memory| memory.fill(address, bytemuck::bytes_of(&value), count))?;
        self.finish(host_visible)
    }
}

pub fn any(to: Out<u8>, from: In<u8>, size: u64) -> Result {
    Transfer::new(None)?.any(to, from, size)
}

pub fn any_async(to: Out<u8>, from: In<u8>, size: u64, stream: Handle) -> Result {
    Transfer::new(Some(stream))?.any(to, from, size)
}

pub fn upload(to: u64, from: In<u8>, size: u64) -> Result {
    Transfer::new(None)?.upload(to, from, size)
}

pub fn upload_async(to: u64, from: In<u8>, size: u64, stream: Handle) -> Result {
    Transfer::new(Some(stream))?.upload(to, from, size)
}

pub fn download(to: Out<u8>, from: u64, size: u64) -> Result {
    Transfer::new(None)?.download(to, from, size)
}

pub fn download_async(to: Out<u8>, from: u64, size: u64, stream: Handle) -> Result {
    Transfer::new(Some(stream))?.download(to, from, size)
}

pub fn within(to: u64, from: u64, size: u64) -> Result {
    Transfer::new(None)?.within(to, from, size)
}

pub fn within_async(to: u64, from: u64, size: u64, stream: Handle) -> Result {
    Transfer::new(Some(stream))?.within(to, from, size)
}

pub fn fill<T: NoUninit + Send>(address: u64, value: T, count: u64) -> Result {
    Transfer::new(None)?.fill(address, value, count)
}

pub fn fill_async<T: NoUninit + Send>(address: u64, value: T, count: u64, stream: Handle) -> Result {
    Transfer::new(Some(stream))?.fill(address, value, count)
}
