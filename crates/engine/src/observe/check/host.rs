//! The checker of a device: its allocations, what the host does to them, and where unset values came from.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::{Arc, Mutex, RwLock};

use ptxlab_ir::Origin;
use ptxlab_ir::primitive::unset::{COMPUTED, SOURCE_SHIFT};

use super::allocation::Allocation;
use super::finding::{Finding, FindingKind, bytes};
use crate::AllocationInfo;
use crate::memory::Region;
use crate::observe::code::Code;

/// A freed allocation keeps its addresses, though not its memory, until this many more or this many bytes are freed.
const QUARANTINE_ALLOCATIONS: usize = 1 << 18;
const QUARANTINE_BYTES: u64 = 1 << 40;
/// How far from an allocation a bad address can be for a message to mention it.
const NEAR: u64 = 1 << 30;

/// An instruction that gave an unset value.
pub struct Source {
    pub code: Arc<Code>,
    pub origin: Origin,
    /// The kind of finding that a use of the value is.
    pub kind: FindingKind,
    /// What it did the first time.
    pub note: String,
}

#[derive(Default)]
struct Allocations {
    by_address: BTreeMap<u64, Arc<Allocation>>,
    /// The freed ones, the oldest first.
    quarantine: VecDeque<AllocationInfo>,
    quarantined_bytes: u64,
}

pub struct Checker {
    sink: Arc<dyn Fn(Finding) + Send + Sync>,
    allocations: RwLock<Allocations>,
    sources: Mutex<Vec<Arc<Source>>>,
    launches: AtomicU64,
}

impl Checker {
    pub fn new(sink: Arc<dyn Fn(Finding) + Send + Sync>) -> Self {
        Self { sink, allocations: RwLock::default(), sources: Mutex::default(), launches: AtomicU64::new(1) }
    }

    pub(super) fn report(&self, finding: Finding) {
        (self.sink)(finding);
    }

    fn report_host(&self, kind: FindingKind, message: String) {
        self.report(Finding { kind, kernel: None, message, count: 1, locations: Vec::new() });
    }

    pub(super) fn next_launch(&self) -> u64 {
        self.launches.fetch_add(1, Relaxed)
    }

    /// Gives the bits that stand for `source` in a shadow. When the numbers run out, the last stands for all the rest.
    pub(super) fn add_source(&self, source: Source) -> u32 {
        let mut sources = self.sources.lock().unwrap();
        if (sources.len() as u32) < (COMPUTED >> SOURCE_SHIFT) - 2 {
            sources.push(Arc::new(source));
        }
        (sources.len() as u32) << SOURCE_SHIFT
    }

    pub(super) fn source(&self, shadow: u32) -> Arc<Source> {
        self.sources.lock().unwrap()[((shadow & !COMPUTED) >> SOURCE_SHIFT) as usize - 1].clone()
    }

    /// The allocation, live or freed, that holds `address` or else is the closest to it.
    pub(super) fn nearest(&self, address: u64) -> Option<Arc<Allocation>> {
        let all = &self.allocations.read().unwrap().by_address;
        let distance = |allocation: &&Arc<Allocation>| {
            let AllocationInfo { address: start, size, .. } = allocation.info;
            address.abs_diff(address.clamp(start, start + size.saturating_sub(1)))
        };
        let neighbours = all.range(..=address).next_back().into_iter().chain(all.range(address..).next());
        neighbours
            .map(|(_, allocation)| allocation)
            .min_by_key(distance)
            .filter(|found| distance(found) < NEAR)
            .cloned()
    }

    /// What is wrong with the `size` bytes at `address`, which are not in a live allocation.
    pub(super) fn explain(&self, address: u64, size: u64) -> (FindingKind, String) {
        match self.nearest(address) {
            Some(found) if found.is_freed() && address.wrapping_sub(found.info.address) < found.info.size => {
                (FindingKind::UseAfterFree, found.describe(address, size))
            }
            Some(found) => (FindingKind::OutOfBounds, found.describe(address, size)),
            None => (FindingKind::OutOfBounds, format!("at {address:#x}, which is near no allocation")),
        }
    }

    pub fn allocated(&self, info: AllocationInfo, region: &Region) {
        let all = &mut self.allocations.write().unwrap().by_address;
        // Only the heap and the host's own memory come back while they are in quarantine.
        while let Some((&start, _)) = all
            .range(..info.address + info.size.max(1))
            .next_back()
            .filter(|(start, old)| *start + old.info.size.max(1) > info.address)
        {
            all.remove(&start);
        }
        all.insert(info.address, Arc::new(Allocation::new(info, region.clone())));
    }

    /// The allocation at `address` holds a variable, which starts as zero.
    pub fn is_variable(&self, address: u64, name: &str) {
        if let Some(allocation) = self.nearest(address) {
            allocation.name.get_or_init(|| name.into());
            allocation.fill(0..allocation.info.size as usize, 0);
        }
    }

    pub fn freed(&self, address: u64) {
        let Allocations { by_address, quarantine, quarantined_bytes } = &mut *self.allocations.write().unwrap();
        let Some(allocation) = by_address.get_mut(&address) else { return };
        allocation.freed.store(true, Release);
        if allocation.info.kind != crate::MemoryKind::Heap {
            allocation.region.discard();
        }
        *allocation = Arc::new(allocation.remains());
        quarantine.push_back(allocation.info);
        *quarantined_bytes += allocation.info.size;
        while quarantine.len() > QUARANTINE_ALLOCATIONS || *quarantined_bytes > QUARANTINE_BYTES {
            let oldest = quarantine.pop_front().expect("it holds something");
            *quarantined_bytes -= oldest.size;
            if by_address.get(&oldest.address).is_some_and(|still| still.is_freed()) {
                by_address.remove(&oldest.address);
            }
        }
    }

    /// Says why `address` cannot be freed.
    pub(super) fn explain_free(&self, address: u64) -> String {
        match self.nearest(address) {
            Some(found) if found.info.address == address && found.is_freed() => {
                format!("second free of the {} at {address:#x}", bytes(found.info.size))
            }
            Some(found) if found.info.address == address => {
                format!("free of the {} at {address:#x}, which another allocator gave", bytes(found.info.size))
            }
            _ => format!("free of an address that starts no allocation: it is {}", self.explain(address, 0).1),
        }
    }

    pub fn refused_free(&self, address: u64) {
        self.report_host(FindingKind::UseAfterFree, self.explain_free(address));
    }

    pub fn check_copy(&self, address: u64, size: u64, on_device: bool) {
        // The host may use what it has unregistered as it likes.
        let holds = |found: Arc<Allocation>| {
            address.wrapping_sub(found.info.address) < found.info.size
                && !(found.is_freed() && found.info.kind == crate::MemoryKind::Registered)
        };
        if self.locate(address, size).is_some() || !on_device && !self.nearest(address).is_some_and(holds) {
            return;
        }
        let (kind, place) = self.explain(address, size);
        self.report_host(kind, format!("the host copies or sets {} {place}", bytes(size)));
    }

    fn locate(&self, address: u64, size: u64) -> Option<(Arc<Allocation>, Range<usize>)> {
        let allocation = self.nearest(address).filter(|allocation| !allocation.is_freed())?;
        let offset = address.checked_sub(allocation.info.address)?;
        (offset.saturating_add(size) <= allocation.info.size)
            .then_some((allocation, offset as usize..(offset + size) as usize))
    }

    pub fn written(&self, address: u64, size: u64) {
        self.locate(address, size).into_iter().for_each(|(allocation, range)| allocation.fill(range, 0));
    }

    pub fn copied(&self, to: u64, from: u64, size: u64) {
        let unset = self.locate(from, size).map(|(allocation, range)| allocation.unset_parts(range));
        let Some((allocation, range)) = self.locate(to, size) else { return };
        allocation.fill(range.clone(), 0);
        for (part, shadow) in unset.into_iter().flatten() {
            allocation.fill(range.start + part.start..range.start + part.end, shadow);
        }
    }
}
