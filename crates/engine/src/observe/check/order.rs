//! Happens-before, as the threads of one block see it.
//!
//! The block has one time, which each synchronisation advances. To know time `t` of a thread is to come after all that
//! it did before `t`. Barriers and warp syncs, which are most of what kernels use, only set numbers. Fences, acquires,
//! releases and barriers for part of a block pass [`Clock`]s.

use ptxlab_ir::{Order as Ordering, Scope};
use rustc_hash::FxHashMap;

use super::clock::Clock;
use crate::run::WARP;

/// A clock has a key for each thread of a block, then for each warp, and the last for the whole block.
const FIRST_WARP_KEY: usize = 1024;
const BLOCK_KEY: usize = 2047;

fn key(block: u64, member: usize) -> u64 {
    block << 11 | member as u64
}

/// Whether a scope reaches other blocks. Without clusters, a cluster is one block.
pub fn is_wide(scope: Scope) -> bool {
    matches!(scope, Scope::Gpu | Scope::Sys)
}

pub fn lanes_of(set: u32) -> impl Iterator<Item = usize> + Clone {
    (0..WARP).filter(move |lane| set >> lane & 1 != 0)
}

/// What a thread has learnt. Each pair is for the block's scope and for a wider one.
///
/// A barrier passes on all of it, so that one thread's fence serves another's flag, as it does for `fence.sc`.
#[derive(Clone, Default)]
pub struct View {
    known: Clock,
    /// What it will know after its next fence, having read flags.
    pending: [Clock; 2],
    /// What it knew at its last fence, and so tells through any flag that it writes.
    released: [Clock; 2],
}

impl View {
    pub fn join(&mut self, other: &Self) {
        self.known.join(&other.known);
        for scope in 0..2 {
            self.pending[scope].join(&other.pending[scope]);
            self.released[scope].join(&other.released[scope]);
        }
    }
}

#[derive(Clone, Default)]
struct Warp {
    /// When all its lanes last synchronised.
    synced: u64,
    /// For each lane, the time that it knows of each other. Empty until only some of them synchronise.
    lanes: Vec<[u64; WARP]>,
}

pub struct Order {
    /// The block's index in the grid.
    pub block: u64,
    pub now: u64,
    /// When the whole block last met at a barrier.
    pub met: u64,
    warps: Vec<Warp>,
    /// What all threads have learnt, and what each has besides. The latter is empty while none has.
    common: View,
    views: Vec<View>,
    /// By address, what threads of the block have told through it.
    flags: FxHashMap<u64, Clock>,
    /// By thread, scope and whether it acquired, what it was told last. A loop that polls is told the same again and again.
    heard: FxHashMap<(usize, usize, bool), Clock>,
}

impl Order {
    pub fn new(threads: usize) -> Self {
        let (warps, common) = (vec![Warp::default(); threads.div_ceil(WARP)], View::default());
        let (flags, heard) = Default::default();
        Self { block: 0, now: 0, met: 0, warps, common, views: Vec::new(), flags, heard }
    }

    pub fn start(&mut self, block: u64) {
        (self.block, self.now, self.met, self.common) = (block, 0, 0, View::default());
        self.warps.fill(Warp::default());
        self.views.clear();
        self.flags.clear();
        self.heard.clear();
    }

    fn view(&mut self, thread: usize) -> &mut View {
        self.views.resize_with(self.warps.len() * WARP, View::default);
        &mut self.views[thread]
    }

    /// Whether what `other` of `block` did at `time` comes before what `thread` does now.
    pub fn precedes(&self, (block, other, time): (u64, usize, u64), thread: usize) -> bool {
        let warp = &self.warps[thread / WARP];
        let by_warp =
            || time < warp.synced || warp.lanes.get(thread % WARP).is_some_and(|times| time < times[other % WARP]);
        let knows = |view: &View| {
            let members = [BLOCK_KEY, FIRST_WARP_KEY + other / WARP, other];
            !view.known.is_empty() && members.into_iter().any(|member| time < view.known.get(key(block, member)))
        };
        block == self.block && (other == thread || time < self.met || other / WARP == thread / WARP && by_warp())
            || knows(&self.common)
            || self.views.get(thread).is_some_and(knows)
    }

    /// All that comes before what `thread` does next. The time has just been advanced.
    fn past(&self, thread: usize) -> Clock {
        let (warp, mut past) = (&self.warps[thread / WARP], self.common.known.clone());
        self.views.get(thread).into_iter().for_each(|view| past.join(&view.known));
        past.raise(key(self.block, BLOCK_KEY), self.met);
        past.raise(key(self.block, FIRST_WARP_KEY + thread / WARP), warp.synced);
        for (lane, &time) in warp.lanes.get(thread % WARP).into_iter().flatten().enumerate() {
            if time > warp.synced.max(self.met) {
                past.raise(key(self.block, thread / WARP * WARP + lane), time);
            }
        }
        if warp.synced < self.now {
            past.raise(key(self.block, thread), self.now);
        }
        past
    }

    /// The whole block has come to a barrier.
    pub fn meet(&mut self) {
        self.now += 1;
        self.met = self.now;
        self.views.drain(..).for_each(|view| self.common.join(&view));
    }

    pub fn sync_warp(&mut self, number: usize, members: u32) {
        self.now += 1;
        let warp = &mut self.warps[number];
        if members == u32::MAX {
            warp.synced = self.now;
            warp.lanes.clear();
        } else {
            warp.lanes.resize(WARP, [0; WARP]);
            let mut times = [0; WARP];
            for member in lanes_of(members) {
                times = std::array::from_fn(|lane| times[lane].max(warp.lanes[member][lane]));
                times[member] = self.now;
            }
            lanes_of(members).for_each(|member| warp.lanes[member] = times);
        }
        if let Some(views) = self.views.get_mut(number * WARP..(number + 1) * WARP) {
            let mut joined = View::default();
            lanes_of(members).for_each(|member| joined.join(&views[member]));
            lanes_of(members).for_each(|member| views[member] = joined.clone());
        }
    }

    /// A shuffle or a vote orders none of its lanes' accesses, but passes on what they have acquired. One lane often
    /// waits on a flag for its whole warp, as in cooperative groups.
    pub fn share_acquired(&mut self, warp: usize, members: u32) {
        if let Some(views) = self.views.get_mut(warp * WARP..(warp + 1) * WARP) {
            let mut known = Clock::default();
            lanes_of(members).for_each(|member| known.join(&views[member].known));
            lanes_of(members).for_each(|member| views[member].known = known.clone());
        }
    }

    /// Adds what some lanes of a warp bring to a barrier for part of the block.
    pub fn bring(&mut self, warp: usize, lanes: u32, to: &mut View) {
        self.sync_warp(warp, lanes);
        let first = warp * WARP + lanes.trailing_zeros() as usize;
        self.views.get(first).into_iter().for_each(|view| to.join(view));
        to.known.join(&self.past(first));
    }

    pub fn learn(&mut self, thread: usize, from: &View) {
        self.view(thread).join(from);
    }

    pub fn fence(&mut self, thread: usize, ordering: Ordering, scope: Scope) {
        let scopes = 0..1 + usize::from(is_wide(scope));
        if ordering != Ordering::Release {
            for scope in scopes.clone() {
                let mut pending = std::mem::take(&mut self.view(thread).pending[scope]);
                pending.join(&self.common.pending[scope]);
                self.view(thread).known.join(&pending);
            }
        }
        if ordering != Ordering::Acquire {
            self.now += 1;
            let past = self.past(thread);
            self.view(thread).released[scopes].fill(past);
        }
    }

    /// Whether a relaxed write can tell anything.
    pub fn has_released(&self) -> bool {
        !self.views.is_empty() || !self.common.released[0].is_empty()
    }

    pub fn has_flags(&self) -> bool {
        !self.flags.is_empty()
    }

    /// A strong write. Gives what it tells other blocks.
    pub fn write_flag(&mut self, thread: usize, address: u64, ordering: Ordering, scope: Scope) -> Clock {
        let [near, far] = if matches!(ordering, Ordering::Release | Ordering::AcquireRelease) {
            self.now += 1;
            let past = self.past(thread);
            [past.clone(), past]
        } else {
            [0, 1].map(|scope| {
                let mut released = self.common.released[scope].clone();
                self.views.get(thread).into_iter().for_each(|view| released.join(&view.released[scope]));
                released
            })
        };
        if !near.is_empty() {
            self.flags.entry(address).or_default().join(&near);
        }
        if is_wide(scope) { far } else { Clock::default() }
    }

    /// A strong read. `far` is what other blocks have told through the address, if the read's scope reaches them.
    pub fn read_flag(&mut self, thread: usize, address: u64, ordering: Ordering, far: Option<&Clock>) {
        let near = self.flags.get(&address).cloned();
        for (scope, told) in [near.as_ref(), far].into_iter().enumerate() {
            let Some(told) = told else { continue };
            let acquires = matches!(ordering, Ordering::Acquire | Ordering::AcquireRelease);
            let heard = self.heard.entry((thread, scope, acquires)).or_default();
            if heard.is(told) {
                continue;
            }
            *heard = told.clone();
            let view = self.view(thread);
            (if acquires { &mut view.known } else { &mut view.pending[scope] }).join(told);
        }
    }
}
