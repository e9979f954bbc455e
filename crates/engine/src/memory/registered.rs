//! The host's own memory, lent to kernels.
#![allow(unsafe_code)]

use super::{AllocationInfo, Memory, MemoryError, MemoryKind, Region};

impl Memory {
    /// Lets kernels use exactly these bytes of the host.
    ///
    /// # Safety
    /// The bytes must stay valid, with no Rust reference to them, until they are unregistered and the launches that
    /// were running then have ended.
    pub unsafe fn register(&self, address: u64, size: u64) -> Result<(), MemoryError> {
        let end = address.checked_add(size).filter(|_| size > 0).ok_or(MemoryError::OutOfRange { address, size })?;
        let mut allocations = self.allocations.write().unwrap();
        let last = allocations.by_address.range(..end).next_back();
        if last.is_some_and(|(&start, (_, region))| start + region.size().max(1) > address) {
            return Err(MemoryError::Overlaps { address, size });
        }
        // SAFETY: the caller promises it.
        let region = unsafe { Region::borrow(address, size) };
        let info = AllocationInfo { address, size, kind: MemoryKind::Registered };
        self.observer.checker().inspect(|checker| checker.allocated(info, &region));
        allocations.by_address.insert(address, (info, region));
        allocations.host_visible += 1;
        Ok(())
    }

    /// Takes back what was registered at `address`.
    pub fn unregister(&self, address: u64) -> Result<(), MemoryError> {
        let mut allocations = self.allocations.write().unwrap();
        allocations.remove(address, &[MemoryKind::Registered])?;
        self.observer.checker().inspect(|checker| checker.freed(address));
        allocations.host_visible -= 1;
        Ok(())
    }
}
