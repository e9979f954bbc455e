//! The checker's state for the block that a host thread runs. It is set up once and then serves block after block.

use std::sync::Arc;

use ptxlab_ir::primitive::unset::BYTES;
use ptxlab_ir::{Usage, address_space};
use ptxlab_ptx::Space;
use rustc_hash::FxHashMap;

use super::allocation::Allocation;
use super::cells::Cells;
use super::finding::{Finding, FindingKind};
use super::host::Source;
use super::launch::{Found, Key, LaunchCheck};
use super::local::Local;
use super::order::Order;
use super::probes::Barriers;
use crate::memory::Region;
use crate::observe::Site;
use crate::run::Context;

pub struct BlockCheck {
    pub(super) index: [u32; 3],
    pub(super) order: Order,
    pub(super) barriers: Barriers,
    pub(super) shared: Region,
    /// For each of the launch's extents in shared memory, which come first.
    pub(super) shared_cells: Vec<Cells>,
    /// By strip.
    pub(super) locals: Vec<Local>,
    /// By site, the allocation that it used last, and whether the launch may write to that.
    pub(super) recent: Vec<Option<(Arc<Allocation>, bool)>>,
    pub(super) log: Log,
}

impl BlockCheck {
    pub fn new(launch: &Arc<LaunchCheck>, strips: usize, shared: &Region, context: &Context) -> Self {
        let in_shared =
            launch.extents.iter().take_while(|extent| address_space::space_of(extent.start) == Space::Shared);
        Self {
            index: [0; 3],
            order: Order::new(launch.threads()),
            barriers: Barriers::default(),
            shared: shared.clone(),
            shared_cells: in_shared.map(|extent| Cells::new(extent.size as usize, false)).collect(),
            locals: (0..strips).map(|_| Local::default()).collect(),
            recent: vec![None; context.program.probes.all.len()],
            log: Log { launch: launch.clone(), block: 0, found: FxHashMap::default() },
        }
    }

    pub(super) fn start(&mut self, index: [u32; 3]) {
        let ([x, y, z], [width, height, _]) = (index.map(u64::from), self.log.launch.grid.map(u64::from));
        (self.index, self.log.block) = (index, (z * height + y) * width + x);
        self.order.start(self.log.block);
        self.barriers.reset();
        self.locals.iter_mut().for_each(Local::clear);
    }
}

/// Counts a host thread's findings, and hands them to the launch at the end.
pub struct Log {
    pub launch: Arc<LaunchCheck>,
    /// The running block's index in the grid.
    pub block: u64,
    found: FxHashMap<Key, Found>,
}

impl Drop for Log {
    fn drop(&mut self) {
        if !self.found.is_empty() {
            self.launch.collect(self.found.drain());
        }
    }
}

impl Log {
    /// Names a thread of the running block.
    pub fn who(&self, thread: usize) -> String {
        self.launch.who(self.block, thread)
    }

    /// `story` is told the first time only.
    pub fn add(&mut self, key: Key, count: u32, story: impl FnOnce(&Self) -> Finding) {
        if !self.found.contains_key(&key) {
            self.found.insert(key, (story(self), self.block));
        }
        self.found.entry(key).and_modify(|found| found.0.count += u64::from(count));
    }

    /// A shadow that names `site` as its source, unless it has one.
    #[inline(always)]
    pub fn sourced(&self, shadow: u32, site: &Site, kind: FindingKind, note: impl FnOnce() -> String) -> u32 {
        if shadow == 0 || shadow > BYTES {
            return shadow;
        }
        let source = || Source { code: self.launch.code.clone(), origin: site.origin, kind, note: note() };
        shadow | site.source.get_or_init(|| self.launch.checker.add_source(source()))
    }

    /// An unset value is needed. Without a usage, what is computed from it goes to global memory.
    #[cold]
    pub fn used(&mut self, (number, site): (u32, &Site), thread: usize, shadow: u32, usage: Option<Usage>) {
        let source = self.launch.checker.source(shadow);
        self.add((source.kind, number, shadow & !BYTES), 1, |log| {
            let is_shuffled = source.kind == FindingKind::Barrier;
            let value = if is_shuffled { "a value shuffled from a lane that took no part" } else { "an unset value" };
            let (message, action) = match usage {
                Some(Usage::Branch) => (format!("{value} decides a branch"), "branches on it"),
                Some(Usage::Address) => (format!("{value} decides an address"), "makes an address of it"),
                Some(Usage::Synchronisation) => (format!("{value} decides who synchronises"), "synchronises by it"),
                None => (format!("what is stored to global memory is computed from {value}"), "stores the result"),
            };
            let mut finding =
                log.launch.finding(source.kind, message, [(site.origin, format!("{} {action}", log.who(thread)))]);
            finding.locations.extend(source.code.locations(source.origin, source.note.clone()));
            finding
        });
    }
}
