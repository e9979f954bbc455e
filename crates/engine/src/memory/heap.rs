//! The heap of device-side `malloc`. It is one allocation, so that lanes with blocks of their own share a bounds check.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::{AllocationInfo, GRANULE, Memory, MemoryError, MemoryKind};

/// CUDA's default.
const DEFAULT_LIMIT: u64 = 8 << 20;
/// Blocks start at multiples of this, and at least as many unused bytes follow each.
const ALIGN: u64 = 16;
/// A checked heap is this many times its limit and has these many bytes more. It needs them for a gap after each block,
/// and for the freed blocks, which it keeps out of use for as long as it can.
const CHECKED_FACTOR: u64 = 16;
const CHECKED_EXTRA: u64 = 64 << 20;
const CHECKED_GAP: u64 = 256;

pub(super) struct Heap {
    limit: u64,
    /// Whether its memory has been allocated.
    exists: bool,
    /// The size that was asked for, by address.
    blocks: BTreeMap<u64, u64>,
    /// The free ranges, none of which touch: their lengths by start, and both as length and start.
    holes: BTreeMap<u64, u64>,
    holes_by_length: BTreeSet<(u64, u64)>,
    /// In a checked heap: the footprint of each live block and their sum, and the freed blocks, the oldest first.
    live: BTreeMap<u64, u64>,
    live_bytes: u64,
    quarantine: VecDeque<u64>,
}

impl Default for Heap {
    fn default() -> Self {
        let (blocks, holes, holes_by_length, live, quarantine) = Default::default();
        Self { limit: DEFAULT_LIMIT, exists: false, blocks, holes, holes_by_length, live, live_bytes: 0, quarantine }
    }
}

fn footprint(size: u64) -> u64 {
    size.next_multiple_of(ALIGN) + ALIGN
}

impl Heap {
    fn add_hole(&mut self, start: u64, end: u64) {
        if start < end {
            self.holes.insert(start, end - start);
            self.holes_by_length.insert((end - start, start));
        }
    }

    /// Gives its end, which is `start` if no hole starts there.
    fn remove_hole(&mut self, start: u64) -> u64 {
        let length = self.holes.remove(&start).unwrap_or(0);
        self.holes_by_length.remove(&(length, start));
        start + length
    }

    /// Takes the smallest hole that is sure to fit.
    fn allocate(&mut self, size: u64, align: u64) -> Option<u64> {
        let &(_, start) = self.holes_by_length.range((footprint(size) + align - ALIGN, 0)..).next()?;
        let (address, end) = (start.next_multiple_of(align), self.remove_hole(start));
        self.add_hole(start, address);
        self.add_hole(address + footprint(size), end);
        self.blocks.insert(address, size);
        Some(address)
    }

    fn allocate_apart(&mut self, size: u64, align: u64) -> Option<u64> {
        if self.live_bytes + footprint(size) > self.limit + GRANULE {
            return None;
        }
        loop {
            if let Some(address) = self.allocate(size + CHECKED_GAP, align) {
                self.live.insert(address, footprint(size));
                self.live_bytes += footprint(size);
                return Some(address);
            }
            let oldest = self.quarantine.pop_front()?;
            self.free(oldest);
        }
    }

    fn free(&mut self, address: u64) -> bool {
        let Some(size) = self.blocks.remove(&address) else { return false };
        let before = self.holes.range(..address).next_back().filter(|(start, length)| *start + *length == address);
        let start = before.map_or(address, |(&start, _)| start);
        self.remove_hole(start);
        let end = self.remove_hole(address + footprint(size));
        self.add_hole(start, end);
        true
    }
}

impl Memory {
    /// The bytes of the heap.
    pub fn heap_limit(&self) -> u64 {
        self.heap.lock().unwrap().limit
    }

    /// Sets the size of the heap, which must not have been used.
    pub fn set_heap_limit(&self, bytes: u64) -> Result<(), MemoryError> {
        let mut heap = self.heap.lock().unwrap();
        if heap.exists {
            return Err(MemoryError::HeapInUse);
        }
        if bytes > Self::CAPACITY {
            return Err(MemoryError::OutOfMemory { size: bytes });
        }
        heap.limit = bytes;
        Ok(())
    }

    pub(crate) fn heap_allocate(&self, size: u64, align: u64) -> Option<u64> {
        let mut heap = self.heap.lock().unwrap();
        if !heap.exists {
            let size = heap.limit.next_multiple_of(GRANULE) + GRANULE;
            let size = if self.observer.checker().is_some() {
                (CHECKED_FACTOR * size + CHECKED_EXTRA).min(size.max(Self::CAPACITY / 4))
            } else {
                size
            };
            let start = self.allocate(size, MemoryKind::Heap).ok()?;
            // An access just before the first block is then seen as the heap's.
            heap.add_hole(start + ALIGN, start + size);
            heap.exists = true;
        }
        let possible = size <= heap.limit && align <= heap.limit && align.is_power_of_two();
        let Some(checker) = self.observer.checker() else {
            return possible.then(|| heap.allocate(size, align.max(ALIGN)))?;
        };
        let address = possible.then(|| heap.allocate_apart(size, align.max(ALIGN)))??;
        checker.allocated(AllocationInfo { address, size, kind: MemoryKind::Heap }, &self.region(address)?);
        Some(address)
    }

    /// Says whether a block started at `address`.
    pub(crate) fn heap_free(&self, address: u64) -> bool {
        let mut heap = self.heap.lock().unwrap();
        let Some(checker) = self.observer.checker() else { return heap.free(address) };
        let Some(footprint) = heap.live.remove(&address) else { return false };
        heap.live_bytes -= footprint;
        heap.quarantine.push_back(address);
        checker.freed(address);
        true
    }

    /// The last block that starts at or below `address`, and the one after it.
    pub(super) fn heap_neighbours(&self, address: u64) -> [Option<AllocationInfo>; 2] {
        let blocks = &self.heap.lock().unwrap().blocks;
        [blocks.range(..=address).next_back(), blocks.range(address + 1..).next()]
            .map(|block| block.map(|(&address, &size)| AllocationInfo { address, size, kind: MemoryKind::Heap }))
    }
}
