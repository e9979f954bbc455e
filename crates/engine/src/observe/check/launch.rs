//! What the blocks of a checked launch share.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex};

use ptxlab_ir::{Origin, StoreBase, address_space};
use ptxlab_ptx::{self as ptx, Space};
use rustc_hash::FxHashMap;

use super::clock::Clock;
use super::finding::{Finding, FindingKind};
use super::host::Checker;
use super::record::Layout;
use crate::code::Program;
use crate::observe::code::Code;
use crate::run::{Position, WARP};
use crate::{Fault, FaultKind, Kernel, Launch, Threads, Waiting};

/// After this many accesses that would have ended it, a launch does end: it may be looping on what it could not read.
const MAX_FAULTS: u64 = 1 << 23;

/// Tells one fault from another: its kind, its site, and the other side's site or source.
pub type Key = (FindingKind, u32, u32);

/// A finding, and the block whose story it tells.
pub type Found = (Finding, u64);

/// A fault that the launch went on after, so as to find the rest: the block, the strip, and what happened where.
pub type Deferred = ([u32; 3], usize, Box<(FaultKind, Position)>);

/// A variable in shared or constant memory, or the parameters.
pub struct Extent {
    /// A generic address.
    pub start: u64,
    pub size: u64,
    /// What it is, and its mangled name if it has one.
    pub what: &'static str,
    pub name: String,
}

pub struct LaunchCheck {
    pub(super) checker: Arc<Checker>,
    pub(super) code: Arc<Code>,
    /// Tells its records from those of other launches.
    pub(super) stamp: u64,
    pub(super) layout: Layout,
    pub(super) grid: [u32; 3],
    block: [u32; 3],
    /// By address.
    pub(super) extents: Vec<Extent>,
    /// The starts of the allocations that it may write to, if that is known.
    writable: Option<Vec<u64>>,
    /// By address, what threads have told other blocks through it.
    pub(super) flags: Mutex<FxHashMap<u64, Clock>>,
    pub(super) has_flags: AtomicBool,
    findings: Mutex<BTreeMap<Key, Found>>,
    deferred: Mutex<Option<Deferred>>,
    faults: AtomicU64,
}

fn extents(kernel: &Kernel, program: &Program, launch: &Launch) -> Vec<Extent> {
    let extent = |space, address: u64, size: u64, what| Extent {
        start: address_space::window(space) + address,
        size,
        what,
        name: String::new(),
    };
    let facts = &program.facts;
    let mut extents = vec![
        extent(Space::Shared, 0, address_space::RESERVED_SHARED.into(), "the reserved shared memory"),
        extent(
            Space::Shared,
            facts.dynamic_shared_start.into(),
            launch.dynamic_shared_bytes.into(),
            "the dynamic shared memory",
        ),
        extent(Space::Param, 0, (launch.params.len() as u64).next_multiple_of(4), "the parameters"),
    ];
    for variable in &facts.observed.shared_variables {
        let unnamed = extent(Space::Shared, variable.address.into(), variable.size.into(), "the shared variable");
        extents.push(Extent { name: variable.name.clone(), ..unnamed });
    }
    for (variable, address) in kernel.constant_variables() {
        let unnamed = extent(Space::Const, address, variable.size(), "the constant variable");
        extents.push(Extent { name: variable.name.clone(), ..unnamed });
    }
    extents.sort_by_key(|extent| extent.start);
    extents
}

impl LaunchCheck {
    pub fn new(checker: &Arc<Checker>, kernel: &Kernel, code: Arc<Code>, program: &Program, launch: &Launch) -> Self {
        let allocation_of = |base: &StoreBase| {
            let address = match *base {
                StoreBase::Param(offset) => u64::from_le_bytes(*launch.params.get(offset as usize..)?.first_chunk()?),
                StoreBase::Constant(address) => address,
            };
            Some(checker.nearest(address)?.info.address)
        };
        let blocks = launch.grid.iter().map(|&count| u64::from(count)).product();
        Self {
            checker: checker.clone(),
            code,
            stamp: checker.next_launch(),
            layout: Layout::new(blocks, program.probes.all.len()),
            grid: launch.grid,
            block: launch.block,
            extents: extents(kernel, program, launch),
            writable: program
                .facts
                .observed
                .store_bases
                .as_ref()
                .map(|bases| bases.iter().filter_map(allocation_of).collect()),
            flags: Mutex::default(),
            has_flags: AtomicBool::new(false),
            findings: Mutex::default(),
            deferred: Mutex::default(),
            faults: AtomicU64::new(0),
        }
    }

    pub(super) fn threads(&self) -> usize {
        self.block.iter().product::<u32>() as usize
    }

    pub(super) fn may_write(&self, allocation: u64) -> bool {
        self.writable.as_ref().is_none_or(|writable| writable.contains(&allocation))
    }

    /// Names a thread by its index in the block and the block's in the grid.
    pub(super) fn who(&self, block: u64, thread: usize) -> String {
        let triple = |index: u64, [x, y, _]: [u32; 3]| {
            let (x, y) = (u64::from(x), u64::from(y));
            format!("({}, {}, {})", index % x, index / x % y, index / (x * y))
        };
        format!("block {}, thread {}", triple(block, self.grid), triple(thread as u64, self.block))
    }

    /// `sides` are the instructions of this kernel that have a part in it, each with a note.
    pub(super) fn finding(
        &self,
        kind: FindingKind,
        message: String,
        sides: impl IntoIterator<Item = (Origin, String)>,
    ) -> Finding {
        let locations = sides.into_iter().flat_map(|(origin, note)| self.code.locations(origin, note)).collect();
        Finding { kind, kernel: Some(ptx::demangle(&self.code.name).into()), message, count: 0, locations }
    }

    /// The story of the earliest block stands.
    pub(super) fn collect(&self, found: impl Iterator<Item = (Key, Found)>) {
        let mut findings = self.findings.lock().unwrap();
        for (key, mut new) in found {
            if let Some(mut old) = findings.remove(&key) {
                if old.1 < new.1 {
                    std::mem::swap(&mut old, &mut new);
                }
                new.0.count += old.0.count;
            }
            findings.insert(key, new);
        }
    }

    /// Keeps the first fault for the end of the launch. Gives it back if the launch must end now.
    pub(super) fn defer(&self, fault: Deferred, lanes: u32) -> Option<Box<(FaultKind, Position)>> {
        if self.faults.fetch_add((WARP as u64).div_ceil(lanes.into()), Relaxed) > MAX_FAULTS {
            return Some(fault.2);
        }
        self.deferred.lock().unwrap().get_or_insert(fault);
        None
    }

    pub fn take_deferred(&self) -> Option<Deferred> {
        self.deferred.lock().unwrap().take()
    }

    /// Reports the findings, once all blocks are gone. `fault` is what ended the launch, if anything did.
    pub fn finish(&self, fault: Option<&Fault>) {
        let mut findings = std::mem::take(&mut *self.findings.lock().unwrap());
        // A read that comes too early finds its word unset. The race is the fault.
        let races = findings.keys().filter(|key| key.0 == FindingKind::Race);
        let racing: Vec<_> =
            races.flat_map(|key| &findings[key].0.locations).map(|at| (at.file.clone(), at.line)).collect();
        findings.retain(|key, (finding, _)| {
            let mut load = finding.locations.iter().skip(1).skip_while(|at| at.note.is_empty());
            key.0 != FindingKind::Uninitialized || !load.all(|at| racing.contains(&(at.file.clone(), at.line)))
        });
        findings
            .into_values()
            .map(|found| found.0)
            .chain(fault.and_then(|fault| self.explain(fault)))
            .for_each(|finding| self.checker.report(finding));
    }

    fn explain(&self, fault: &Fault) -> Option<Finding> {
        let (kind, message) = match fault.kind {
            FaultKind::Deadlock => (FindingKind::Deadlock, "no thread can go on".into()),
            FaultKind::StackOverflow => (FindingKind::OutOfBounds, "the calls of a thread overflow its stack".into()),
            FaultKind::InvalidFree(address) => (FindingKind::UseAfterFree, self.checker.explain_free(address)),
            _ => return None,
        };
        let side = |threads: &Threads| {
            let ([x, y, z], [a, b, c]) = (threads.block, threads.first);
            let others = if threads.count > 1 { format!(" and {} more", threads.count - 1) } else { String::new() };
            let waiting = match threads.waiting {
                Waiting::No => String::new(),
                Waiting::Polling => ", polling memory that no thread will change".into(),
                Waiting::Warp => ", waiting for the other lanes in the mask".into(),
                Waiting::Barrier(number) => format!(", waiting for more threads at barrier {number}"),
            };
            (threads.origin, format!("block ({x}, {y}, {z}), thread ({a}, {b}, {c}){others}{waiting}"))
        };
        Some(Finding { count: 1, ..self.finding(kind, message, fault.threads.iter().map(side)) })
    }
}
