//! Copies of one, two or three dimensions.
//!
//! Between memory that we know they are queued like launches. Any other memory is the program's pageable memory, which
//! is read or written before the call returns, except in a graph.

use ptxlab_engine::{Memory, MemoryError, MemoryKind};

use super::task::Task;
use super::{Driver, Handle, healthy, stream};
use crate::cuda::abi::{In, Out};
use crate::cuda::code::{Code, Result, ensure};
use crate::device::StreamId;

/// The bytes of a row, the rows of a slice, and the slices.
pub type Extent = [u64; 3];

/// Where the rows of a box lie.
#[derive(Clone, Copy)]
pub struct Side {
    pub address: u64,
    /// The bytes from one row to the next.
    pub pitch: u64,
    /// The rows from one slice to the next.
    pub rows: u64,
    /// Whether the program says that it is not pageable memory.
    pub on_device: bool,
}

impl Side {
    pub fn pitched(address: u64, pitch: u64, rows: u64) -> Self {
        Self { address, pitch, rows, on_device: false }
    }

    pub fn on_device(self) -> Self {
        Self { on_device: true, ..self }
    }

    /// The box that starts at a byte, row and slice of this one.
    pub fn at(self, [x, y, z]: Extent) -> Self {
        let row = z.saturating_mul(self.rows).saturating_add(y);
        Self { address: self.address.saturating_add(row.saturating_mul(self.pitch)).saturating_add(x), ..self }
    }

    /// The start of each row.
    pub fn row_addresses(self, [_, height, depth]: Extent) -> impl Iterator<Item = u64> {
        (0..depth).flat_map(move |z| (0..height).map(move |y| self.at([0, y, z]).address))
    }

    fn is_dense(self, [width, height, depth]: Extent) -> bool {
        (self.pitch == width || (height, depth) == (1, 1)) && (self.rows == height || depth == 1)
    }

    /// Checks a box that is not empty now, so that queued work cannot fail. Pageable memory has no kind.
    pub fn check(self, memory: &Memory, [width, height, depth]: Extent) -> Result<Option<MemoryKind>> {
        let (address, end) = (self.address, self.at([width, height - 1, depth - 1]).address);
        ensure(
            (self.pitch >= width || (height, depth) == (1, 1)) && (self.rows >= height || depth == 1),
            Code::InvalidValue,
        )?;
        memory.check_copy(address, end - address, self.on_device);
        match memory.find(address) {
            Some(range) if end - range.address <= range.size => Ok(Some(range.kind)),
            Some(_) => Err(MemoryError::OutOfRange { address, size: end - address }.into()),
            None if self.on_device => Err(MemoryError::NotAllocated { address }.into()),
            None => ensure(address != 0 && end <= isize::MAX as u64, Code::InvalidValue).map(|()| None),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Transfer {
    pub to: Side,
    pub from: Side,
    pub extent: Extent,
}

impl Transfer {
    pub fn linear(to: u64, from: u64, size: u64) -> Self {
        Self { to: Side::pitched(to, size, 1), from: Side::pitched(from, size, 1), extent: [size, 1, 1] }
    }

    /// Says which sides must be on the device.
    pub fn between(mut self, to_device: bool, from_device: bool) -> Self {
        self.to.on_device |= to_device;
        self.from.on_device |= from_device;
        self
    }

    /// Gives the kinds of both sides, unless there is nothing to copy.
    fn check(self, memory: &Memory) -> Result<Option<[Option<MemoryKind>; 2]>> {
        if self.extent.contains(&0) {
            return Ok(None);
        }
        Ok(Some([self.to.check(memory, self.extent)?, self.from.check(memory, self.extent)?]))
    }

    pub fn task(self) -> Result<Task> {
        self.check(healthy()?.cpu.memory()).map(|_| Task::Copy(self))
    }

    /// Copies now. It has been checked, and `kinds` is what that gave.
    fn perform(mut self, memory: &Memory, kinds: [Option<MemoryKind>; 2]) -> std::result::Result<(), MemoryError> {
        if self.to.is_dense(self.extent) && self.from.is_dense(self.extent) {
            self.extent = [self.extent.iter().product(), 1, 1];
        }
        let size = self.extent[0];
        self.to.row_addresses(self.extent).zip(self.from.row_addresses(self.extent)).try_for_each(|(to, from)| {
            let (mut host_to, host_from) = (Out::at_address(to), In::at_address(from));
            match kinds {
                [Some(_), Some(_)] => memory.copy(to, from, size),
                [Some(_), None] => memory.write(to, host_from.bytes(size as usize).unwrap_or_default()),
                [None, Some(_)] => memory.read(from, host_to.bytes(size as usize).unwrap_or_default()),
                [None, None] => {
                    host_to.move_from(host_from, size as usize);
                    Ok(())
                }
            }
        })
    }

    /// Queues the copy whatever its memory, as a graph does.
    pub fn issue(self, driver: &'static Driver, stream: StreamId) -> Result {
        if let Some(kinds) = self.check(driver.cpu.memory())? {
            driver.cpu.scheduler.perform(stream, move |memory| self.perform(memory, kinds))?;
        }
        Ok(())
    }

    /// `stream` is that of an `Async` function. Without one, host memory is up to date when the call returns.
    pub fn submit(self, stream: Option<Handle>) -> Result {
        let (synchronous, stream) = (stream.is_none(), stream::find(stream.unwrap_or(Handle::NULL))?);
        let (driver, memory) = (stream.driver, stream.driver.cpu.memory());
        let Some(kinds) = self.check(memory)? else { return Ok(()) };
        let on_host = kinds.iter().any(|&kind| kind != Some(MemoryKind::Device));
        if !(synchronous && on_host) && (!kinds.contains(&None) || stream.is_captured()?) {
            return stream.enqueue(Task::Copy(self));
        }
        if synchronous || kinds[0].is_none() || driver.cpu.scheduler.pending(stream.id).is_empty() {
            stream.wait()?;
            return Ok(self.perform(memory, kinds)?);
        }
        let [width, height, _] = self.extent;
        let mut staged = Vec::new();
        for row in self.from.row_addresses(self.extent) {
            staged.extend_from_slice(In::at_address(row).bytes(width as usize)?);
        }
        driver.cpu.scheduler.perform(stream.id, move |memory| {
            Self { from: Side::pitched(staged.as_ptr() as u64, width, height), ..self }.perform(memory, kinds)
        })?;
        Ok(())
    }
}

/// The copies of a batch may run in any order, and its attributes are hints.
pub fn batch(to: In<u64>, from: In<u64>, sizes: In<u64>, count: usize, stream: Handle) -> Result {
    (0..count).try_for_each(|index| {
        Transfer::linear(to.get(index)?, from.get(index)?, sizes.get(index)?).submit(Some(stream))
    })
}
