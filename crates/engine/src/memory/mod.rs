//! Device memory. Its addresses are host addresses, and every access is checked against an allocation.

mod heap;
mod region;
mod registered;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::{Mutex, RwLock};

pub(crate) use self::region::{AtomicCell, Region, Window};
use crate::observe::{DeviceObserver, Observe};

/// Allocations start at a multiple of this, and kernels may touch them up to the next.
pub(crate) const GRANULE: u64 = 256;
/// How far from an allocation a bad address can be for a message to mention it.
const NEAR: u64 = 1 << 30;

/// Who may use an allocation's address directly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryKind {
    /// Kernels.
    Device,
    /// The host too, as with pinned or managed memory.
    HostVisible,
    /// The host, which owns it, and kernels.
    Registered,
    /// Kernels, which got it from `malloc`.
    Heap,
}

/// An allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AllocationInfo {
    /// Where it starts.
    pub address: u64,
    /// The bytes that were asked for.
    pub size: u64,
    /// Who may use it.
    pub kind: MemoryKind,
}

/// Why memory could not be allocated or accessed.
#[derive(Clone, Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum MemoryError {
    #[error("there is not enough memory for {size} bytes")]
    OutOfMemory { size: u64 },
    #[error("no allocation starts at {address:#x}")]
    NotAllocated { address: u64 },
    #[error("the {size} bytes at {address:#x} are not within one allocation")]
    OutOfRange { address: u64, size: u64 },
    #[error("the {size} bytes at {address:#x} overlap memory that the device already has")]
    Overlaps { address: u64, size: u64 },
    #[error("the size of the heap cannot change once a kernel has called malloc")]
    HeapInUse,
}

#[derive(Default)]
struct Allocations {
    by_address: BTreeMap<u64, (AllocationInfo, Region)>,
    used: u64,
    host_visible: usize,
}

impl Allocations {
    fn remove(&mut self, address: u64, kinds: &[MemoryKind]) -> Result<AllocationInfo, MemoryError> {
        match self.by_address.entry(address) {
            Entry::Occupied(entry) if kinds.contains(&entry.get().0.kind) => Ok(entry.remove().0),
            _ => Err(MemoryError::NotAllocated { address }),
        }
    }
}

/// The allocations of a device.
#[derive(Default)]
pub struct Memory {
    allocations: RwLock<Allocations>,
    heap: Mutex<heap::Heap>,
    pub(crate) textures: crate::texture::Textures,
    pub(crate) observer: DeviceObserver,
}

impl Memory {
    /// The bytes that can be allocated at once, as on an H100. The host may give out earlier.
    pub const CAPACITY: u64 = 80 << 30;

    pub(crate) fn observed(observe: Observe) -> Self {
        Self { observer: DeviceObserver::new(observe), ..Self::default() }
    }

    /// Allocates zeroed memory at a multiple of 256. Size 0 gets an address of its own too.
    pub fn allocate(&self, size: u64, kind: MemoryKind) -> Result<u64, MemoryError> {
        self.allocate_aligned(size, GRANULE, kind)
    }

    pub(crate) fn allocate_aligned(&self, size: u64, align: u64, kind: MemoryKind) -> Result<u64, MemoryError> {
        let mut allocations = self.allocations.write().unwrap();
        let fits = size <= Self::CAPACITY - allocations.used;
        let allocate = if self.observer.checker().is_some() { Region::allocate_apart } else { Region::allocate };
        let region = fits.then(|| allocate(size.next_multiple_of(GRANULE), align.max(GRANULE)));
        let region = region.flatten().ok_or(MemoryError::OutOfMemory { size })?;
        let address = region.start();
        let info = AllocationInfo { address, size, kind };
        // The checker knows the heap by its blocks.
        self.observer
            .checker()
            .filter(|_| kind != MemoryKind::Heap)
            .inspect(|checker| checker.allocated(info, &region));
        allocations.by_address.insert(address, (info, region));
        allocations.used += size;
        allocations.host_visible += usize::from(kind == MemoryKind::HostVisible);
        Ok(address)
    }

    /// Frees an allocation. A launch that is using it keeps the bytes alive.
    pub fn free(&self, address: u64) -> Result<(), MemoryError> {
        let mut allocations = self.allocations.write().unwrap();
        let info = allocations.remove(address, &[MemoryKind::Device, MemoryKind::HostVisible]);
        let info = info.inspect_err(|_| self.refused_free(address))?;
        self.observer.checker().inspect(|checker| checker.freed(address));
        allocations.used -= info.size;
        allocations.host_visible -= usize::from(info.kind == MemoryKind::HostVisible);
        Ok(())
    }

    /// The last allocation that starts at or below `address`.
    fn below(&self, address: u64) -> Option<(AllocationInfo, Region)> {
        self.allocations.read().unwrap().by_address.range(..=address).next_back().map(|(_, found)| found.clone())
    }

    /// The allocation that holds `address`. In the heap, that is a live block.
    pub fn find(&self, address: u64) -> Option<AllocationInfo> {
        let holds = |info: &AllocationInfo| address - info.address < info.size.max(1);
        let found = self.below(address).map(|(info, _)| info).filter(holds)?;
        if found.kind == MemoryKind::Heap { self.heap_neighbours(address)[0].filter(holds) } else { Some(found) }
    }

    /// What a kernel may touch around `address`.
    pub(crate) fn region(&self, address: u64) -> Option<Region> {
        self.below(address).map(|(_, region)| region).filter(|region| region.holds(address))
    }

    pub(crate) fn nearest(&self, address: u64) -> Option<AllocationInfo> {
        let neighbours = {
            let allocations = &self.allocations.read().unwrap().by_address;
            [allocations.range(..=address).next_back(), allocations.range(address..).next()]
                .map(|found| found.map(|(_, (info, _))| *info))
        };
        let distance = |info: &AllocationInfo| address.abs_diff(address.clamp(info.address, info.address + info.size));
        let closest = |neighbours: [Option<_>; 2]| neighbours.into_iter().flatten().min_by_key(distance);
        let found = closest(neighbours).filter(|info| distance(info) < NEAR)?;
        if found.kind == MemoryKind::Heap { closest(self.heap_neighbours(address)) } else { Some(found) }
    }

    /// The bytes that are allocated.
    pub fn used(&self) -> u64 {
        self.allocations.read().unwrap().used
    }

    /// Whether the host can write to any allocation directly.
    pub fn has_host_visible(&self) -> bool {
        self.allocations.read().unwrap().host_visible > 0
    }

    /// Does `work` on `size` bytes of one allocation, checked to the byte.
    fn with_window<R>(&self, address: u64, size: u64, work: impl FnOnce(Window) -> R) -> Result<R, MemoryError> {
        let found = self.below(address).filter(|(info, _)| (address - info.address).saturating_add(size) <= info.size);
        let window = found.as_ref().and_then(|(_, region)| region.window(address, size));
        window
            .map(work)
            .ok_or(MemoryError::OutOfRange { address, size })
            .inspect_err(|_| self.check_copy(address, size, true))
    }

    /// Tells the checker, if there is one, of a free that the host was refused.
    pub fn refused_free(&self, address: u64) {
        self.observer.checker().inspect(|checker| checker.refused_free(address));
    }

    /// Shows the checker, if there is one, a side of a copy. Unless it is `on_device`, it may be the host's own memory.
    pub fn check_copy(&self, address: u64, size: u64, on_device: bool) {
        self.observer.checker().inspect(|checker| checker.check_copy(address, size, on_device));
    }

    /// Tells the checker, if there is one, that these bytes count as set.
    pub fn mark_set(&self, address: u64, size: u64) {
        self.observer.checker().inspect(|checker| checker.written(address, size));
    }

    /// Copies from the device.
    pub fn read(&self, address: u64, into: &mut [u8]) -> Result<(), MemoryError> {
        self.with_window(address, into.len() as u64, |window| window.read_bytes(into))
    }

    /// Copies to the device.
    pub fn write(&self, address: u64, from: &[u8]) -> Result<(), MemoryError> {
        self.mark_set(address, from.len() as u64);
        self.with_window(address, from.len() as u64, |window| window.write_bytes(0, from))
    }

    /// Copies within the device. The ranges may overlap.
    pub fn copy(&self, to: u64, from: u64, size: u64) -> Result<(), MemoryError> {
        self.observer.checker().inspect(|checker| checker.copied(to, from, size));
        self.with_window(to, size, |to| self.with_window(from, size, |from| to.copy_from(from)))?
    }

    /// Writes `pattern` `count` times.
    pub fn fill(&self, address: u64, pattern: &[u8], count: u64) -> Result<(), MemoryError> {
        const REPEATS: u64 = 4096;
        let size = count.saturating_mul(pattern.len() as u64);
        self.mark_set(address, size);
        self.with_window(address, size, |window| {
            let run = pattern.repeat(count.min(REPEATS) as usize);
            for offset in (0..size as usize).step_by(run.len().max(1)) {
                window.write_bytes(offset, &run[..run.len().min(size as usize - offset)]);
            }
        })
    }
}
