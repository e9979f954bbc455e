//! An allocation in global memory, with the state of its words in pages that each have a lock.

use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Mutex, OnceLock};

use ptxlab_ptx as ptx;

use super::cells::Cells;
use super::finding::{bytes, relation};
use crate::memory::Region;
use crate::{AllocationInfo, MemoryKind};

pub const PAGE: usize = 4096;

pub struct Allocation {
    pub info: AllocationInfo,
    pub region: Region,
    /// The variable that it holds, if any.
    pub name: OnceLock<String>,
    pub freed: AtomicBool,
    /// The pages that have an unset byte.
    unset_pages: AtomicUsize,
    pages: Box<[OnceLock<Box<Mutex<Cells>>>]>,
}

impl Allocation {
    pub fn new(info: AllocationInfo, region: Region) -> Self {
        let pages = (0..(info.size as usize).div_ceil(PAGE)).map(|_| OnceLock::new()).collect();
        let this = Self { info, region, name: OnceLock::new(), freed: false.into(), unset_pages: 0.into(), pages };
        this.unset_pages.store(if this.can_be_unset() { this.pages.len() } else { 0 }, Release);
        this
    }

    /// What remains of it once it is freed.
    pub fn remains(&self) -> Self {
        let (region, name) = (self.region.clone(), self.name.clone());
        Self { info: self.info, region, name, freed: true.into(), unset_pages: 0.into(), pages: Box::default() }
    }

    /// The host's own stores are not seen, so what it can write to counts as set.
    pub fn can_be_unset(&self) -> bool {
        matches!(self.info.kind, MemoryKind::Device | MemoryKind::Heap)
    }

    #[inline(always)]
    pub fn has_unset(&self) -> bool {
        self.unset_pages.load(Acquire) > 0
    }

    #[inline(always)]
    pub fn is_freed(&self) -> bool {
        self.freed.load(Acquire)
    }

    /// Where the `size` bytes at `address` lie to it.
    pub fn describe(&self, address: u64, size: u64) -> String {
        let (AllocationInfo { address: start, size: length, kind }, freed) =
            (self.info, if self.is_freed() { "freed " } else { "" });
        let what = match self.name.get() {
            Some(name) => format!("the {freed}variable `{}` of {}", ptx::demangle(name), bytes(length)),
            None if kind == MemoryKind::Heap => format!("the {freed}heap block of {} at {start:#x}", bytes(length)),
            None => format!("the {freed}allocation of {} at {start:#x}", bytes(length)),
        };
        relation(address, size, start, length, &what)
    }

    #[inline(always)]
    pub fn with_page<R>(&self, page: usize, work: impl FnOnce(&mut Cells) -> R) -> R {
        let size = PAGE.min(self.info.size as usize - page * PAGE);
        let cells = self.pages[page].get_or_init(|| Box::new(Mutex::new(Cells::new(size, !self.can_be_unset()))));
        let mut cells = cells.lock().unwrap();
        let had_unset = cells.unset.any();
        let result = work(&mut cells);
        match (had_unset, cells.unset.any()) {
            (true, false) => {
                cells.unset.tidy();
                self.unset_pages.fetch_sub(1, Release);
            }
            (false, true) => drop(self.unset_pages.fetch_add(1, Release)),
            _ => {}
        }
        result
    }

    /// Calls `work` for each page that `range` touches, with the page's offset and the part of it.
    fn each_page(&self, range: Range<usize>, mut work: impl FnMut(&mut Cells, usize, Range<usize>)) {
        for start in (range.start / PAGE * PAGE..range.end).step_by(PAGE).filter(|_| !range.is_empty()) {
            self.with_page(start / PAGE, |cells| {
                work(cells, start, range.start.saturating_sub(start)..PAGE.min(range.end - start))
            });
        }
    }

    pub fn fill(&self, range: Range<usize>, shadow: u32) {
        if self.can_be_unset() && (shadow != 0 || self.has_unset()) {
            self.each_page(range, |cells, _, part| cells.unset.fill(part, shadow));
        }
    }

    /// The unset parts of `range`, counted from its start, with their shadows.
    pub fn unset_parts(&self, range: Range<usize>) -> Vec<(Range<usize>, u32)> {
        let mut parts: Vec<(Range<usize>, u32)> = Vec::new();
        if self.has_unset() {
            self.each_page(range.clone(), |cells, page, part| {
                cells.unset.each_unset(part, |part, shadow| {
                    let part = page + part.start - range.start..page + part.end - range.start;
                    match parts.last_mut() {
                        Some(last) if last.0.end == part.start && last.1 == shadow => last.0.end = part.end,
                        _ => parts.push((part, shadow)),
                    }
                });
            });
        }
        parts
    }
}
