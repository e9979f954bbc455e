//! Counts what kernels execute. `docs/profile.md` says what each count means.

mod counts;
mod memory;

use std::sync::{Arc, Mutex};

use ptxlab_ir::{Origin, Probe};

pub use self::counts::{Count, Counter, KernelCounts};
pub use self::memory::Access;
use self::memory::Memo;
use super::code::Code;
use super::{BlockObserver, Seat, SiteKind, Sites};
use crate::code::Op;
use crate::run::{Context, Handler, LANES, Mask, Strip, WARP};
use crate::simd::Isa;

/// What has happened at one site. Each kind of site uses some of the fields.
#[derive(Clone, Copy, Default)]
struct Events {
    warps: u64,
    threads: u64,
    divergent: u64,
    sectors: u64,
    sectors_needed: u64,
    conflicts: u64,
    local_bytes: u64,
}

impl Events {
    #[inline(always)]
    fn add(&mut self, other: &Self) {
        self.warps += other.warps;
        self.threads += other.threads;
        self.divergent += other.divergent;
        self.sectors += other.sectors;
        self.sectors_needed += other.sectors_needed;
        self.conflicts += other.conflicts;
        self.local_bytes += other.local_bytes;
    }
}

/// The sums over all launches of a program.
pub struct Tally {
    code: Arc<Code>,
    /// By site. An access has no probe.
    sites: Vec<(Origin, Option<Probe>)>,
    /// The launches, and the events by site.
    totals: Mutex<(u64, Vec<Events>)>,
}

/// The tallies of a device, by where their code is kept.
#[derive(Default)]
pub struct Profiler(Mutex<rustc_hash::FxHashMap<usize, Arc<Tally>>>);

impl Profiler {
    pub(super) fn launch(&self, code: Arc<Code>, sites: &Sites) -> Arc<Tally> {
        let mut tallies = self.0.lock().unwrap();
        let tally = tallies.entry(Arc::as_ptr(&code).addr()).or_insert_with(|| {
            let probe = |kind: &SiteKind| if let &SiteKind::Probe(probe) = kind { Some(probe) } else { None };
            let totals = Mutex::new((0, vec![Events::default(); sites.all.len()]));
            Arc::new(Tally {
                code,
                sites: sites.all.iter().map(|site| (site.origin, probe(&site.kind))).collect(),
                totals,
            })
        });
        tally.totals.lock().unwrap().0 += 1;
        tally.clone()
    }

    pub fn counts(&self) -> Vec<KernelCounts> {
        self.0.lock().unwrap().values().map(|tally| tally.counts()).collect()
    }
}

/// A host thread's part of a launch, which it adds to the tally at the end.
pub struct BlockProfile {
    tally: Arc<Tally>,
    events: Vec<Events>,
    memo: Memo,
}

impl BlockProfile {
    pub(super) fn new(tally: &Arc<Tally>, strips: usize) -> Self {
        let sites = tally.sites.len();
        Self { tally: tally.clone(), events: vec![Events::default(); sites], memo: Memo::new(strips * sites) }
    }
}

impl Drop for BlockProfile {
    fn drop(&mut self) {
        self.tally.totals.lock().unwrap().1.iter_mut().zip(&self.events).for_each(|(total, own)| total.add(own));
    }
}

#[inline(always)]
fn count_warps(holds: impl Fn(usize) -> bool) -> u64 {
    (0..LANES / WARP).map(|warp| u64::from(holds(warp))).sum()
}

#[inline(always)]
fn warps_of(lanes: Mask) -> u64 {
    count_warps(|warp| lanes.warp(warp) != 0)
}

#[inline(always)]
fn with_events(strip: &Strip, op: &Op, work: impl FnOnce(&mut Events)) {
    let Some(Seat { block, .. }) = &strip.seat else { unreachable!("an observed launch") };
    let (BlockObserver::Profile(profile), _) = &mut *block.borrow_mut() else { unreachable!("a profile") };
    work(&mut profile.events[op.detail as usize]);
}

pub struct Executed;

impl Handler for Executed {
    #[inline(always)]
    fn run<I: Isa>(_: I, strip: &mut Strip, op: &Op, pc: usize, _: &Context) -> usize {
        let lanes = strip.running();
        let (warps, threads) = (warps_of(lanes), lanes.0.iter().map(|word| u64::from(word.count_ones())).sum::<u64>());
        with_events(strip, op, |events| {
            (events.warps, events.threads) = (events.warps + warps, events.threads + threads)
        });
        pc + 1
    }
}

pub struct Branch;

impl Handler for Branch {
    #[inline(always)]
    fn run<I: Isa>(_: I, strip: &mut Strip, op: &Op, pc: usize, _: &Context) -> usize {
        let (lanes, registers, selector) = (strip.running(), strip.registers(), op.args[0]);
        let divergent = if selector.bank == crate::code::Bank::Words {
            count_warps(|warp| {
                let mut targets =
                    (lanes & Mask::of_warp(warp, u32::MAX)).into_iter().map(|lane| registers.get(selector, lane));
                targets.next().is_some_and(|first| targets.any(|target| target != first))
            })
        } else {
            let taken = lanes & registers.mask(selector);
            count_warps(|warp| taken.warp(warp) != 0 && taken.warp(warp) != lanes.warp(warp))
        };
        let warps = warps_of(lanes);
        with_events(strip, op, |events| {
            (events.warps, events.divergent) = (events.warps + warps, events.divergent + divergent)
        });
        pc + 1
    }
}
