//! The accesses that each word of some memory has had, as far as later ones can race with them.
//!
//! A word keeps the last plain write to each byte, two reads and two strong writes. Each of these has a plane, which
//! takes no memory until it is needed.

use super::record::{BYTES, Record};
use super::unset::Unset;

type Plane = Vec<Record>;

/// Tells the records that certainly come before an access of the running block from those that need a closer look.
#[derive(Clone, Copy)]
pub struct Horizon {
    /// The records from `first`, for this many, are the block's own from before its last barrier.
    pub first: Record,
    pub length: u64,
    pub owner_bits: u64,
}

impl Horizon {
    /// How far apart the threads of the two are: 0 for the same, and the most for different blocks. It is also 0 if
    /// `old` is none, or lies behind a barrier.
    #[inline(always)]
    fn distance(self, old: Record, new: Record) -> u64 {
        if old == 0 || old.wrapping_sub(self.first) < self.length { 0 } else { (old ^ new) & self.owner_bits }
    }
}

pub struct Cells {
    words: usize,
    /// The launch, or in shared memory the block, that the records belong to.
    stamp: u64,
    pub unset: Unset,
    /// By the first byte that they wrote.
    writes: [Plane; 4],
    has_partial_writes: bool,
    /// The latest, and an earlier one from a thread that is as far from it as may be.
    reads: [Plane; 2],
    strong_writes: [Plane; 2],
}

#[inline(always)]
fn slot(plane: &mut Plane, word: usize, words: usize) -> &mut Record {
    #[cold]
    fn allocate(plane: &mut Plane, words: usize) {
        plane.reserve_exact(words);
        plane.resize(words, 0);
    }
    if word >= plane.len() {
        allocate(plane, words);
    }
    &mut plane[word]
}

#[inline(always)]
fn remember([latest, earlier]: &mut [Plane; 2], word: usize, words: usize, new: Record, horizon: Horizon) {
    let latest = slot(latest, word, words);
    let old = std::mem::replace(latest, new);
    let distance = horizon.distance(old, new);
    if distance != 0 {
        let earlier = slot(earlier, word, words);
        *earlier = if distance >= horizon.distance(*earlier, new) { old } else { *earlier };
    } else if old & !BYTES == new & !BYTES {
        *latest |= old;
    }
}

/// Calls `suspect` with the records of `word` that may be unordered with `new`.
#[inline(always)]
fn compare(planes: &[Plane], word: usize, new: Record, horizon: Horizon, suspect: &mut impl FnMut(Record)) {
    for plane in planes {
        if let Some(&old) = plane.get(word)
            && old & new & BYTES != 0
            && horizon.distance(old, new) != 0
        {
            suspect(old);
        }
    }
}

impl Cells {
    pub fn new(size: usize, is_set: bool) -> Self {
        let (writes, reads, strong_writes) = Default::default();
        let (words, unset) = (size.div_ceil(4), Unset::new(size, is_set));
        Self { words, stamp: 0, unset, writes, has_partial_writes: false, reads, strong_writes }
    }

    /// Forgets the records, unless they have this stamp. Says whether it did.
    #[inline(always)]
    pub fn renew(&mut self, stamp: u64) -> bool {
        let is_stale = std::mem::replace(&mut self.stamp, stamp) != stamp;
        if is_stale {
            self.writes.iter_mut().chain(&mut self.reads).chain(&mut self.strong_writes).for_each(Plane::clear);
            self.has_partial_writes = false;
        }
        is_stale
    }

    #[inline(always)]
    fn compare_with_plain_writes(&self, word: usize, new: Record, horizon: Horizon, suspect: &mut impl FnMut(Record)) {
        compare(&self.writes[..1], word, new, horizon, suspect);
        if self.has_partial_writes {
            compare(&self.writes[1..], word, new, horizon, suspect);
        }
    }

    #[inline(always)]
    pub fn read(&mut self, word: usize, new: Record, horizon: Horizon, mut suspect: impl FnMut(Record)) {
        self.compare_with_plain_writes(word, new, horizon, &mut suspect);
        if !self.strong_writes[0].is_empty() {
            compare(&self.strong_writes, word, new, horizon, &mut suspect);
        }
        remember(&mut self.reads, word, self.words, new, horizon);
    }

    /// Does what `read` or `write` would for accesses to whole words, until one needs more than comparisons. Gives that.
    #[inline(always)]
    pub fn skim(
        &mut self,
        writes: bool,
        accesses: &mut impl Iterator<Item = (usize, Record)>,
        horizon: Horizon,
    ) -> Option<(usize, Record)> {
        if self.has_partial_writes || !self.strong_writes[0].is_empty() {
            return accesses.next();
        }
        let ([latest, earlier], written) = (&mut self.reads, &mut self.writes[0][..]);
        let (latest, earlier) = (&mut latest[..], &mut earlier[..]);
        let distance =
            |plane: &[Record], word: usize, new| plane.get(word).map_or(0, |&old| horizon.distance(old, new));
        if writes {
            accesses.find(|&(word, new)| {
                let apart = distance(written, word, new) | distance(latest, word, new) | distance(earlier, word, new);
                let is_done = apart == 0 && word < written.len();
                if is_done {
                    written[word] = new;
                }
                !is_done
            })
        } else {
            accesses.find(|&(word, new)| {
                let Some(&old) = latest.get(word).filter(|_| distance(written, word, new) == 0) else { return true };
                let apart = horizon.distance(old, new);
                if apart != 0 {
                    let Some(earlier) = earlier.get_mut(word) else { return true };
                    *earlier = if apart >= horizon.distance(*earlier, new) { old } else { *earlier };
                }
                latest[word] = new;
                false
            })
        }
    }

    /// `among_strong` says whether it can race with other strong writes.
    #[inline(always)]
    pub fn write_strong(
        &mut self,
        word: usize,
        new: Record,
        horizon: Horizon,
        among_strong: bool,
        mut suspect: impl FnMut(Record),
    ) {
        self.compare_with_plain_writes(word, new, horizon, &mut suspect);
        compare(&self.reads, word, new, horizon, &mut suspect);
        if among_strong {
            compare(&self.strong_writes, word, new, horizon, &mut suspect);
        }
        remember(&mut self.strong_writes, word, self.words, new, horizon);
    }

    #[inline(always)]
    pub fn write(&mut self, word: usize, new: Record, horizon: Horizon, mut suspect: impl FnMut(Record)) {
        self.compare_with_plain_writes(word, new, horizon, &mut suspect);
        // What races with those that this write covers, races with it too.
        let uncovered = |old: &mut Record| *old = if *old & !new & BYTES == 0 { 0 } else { *old & !(new & BYTES) };
        for planes in [&mut self.reads, &mut self.strong_writes] {
            if !planes[0].is_empty() {
                compare(planes, word, new, horizon, &mut suspect);
                planes.iter_mut().filter_map(|plane| plane.get_mut(word)).for_each(uncovered);
            }
        }
        let first = new.trailing_zeros() as usize % 4;
        self.has_partial_writes |= first != 0;
        if self.has_partial_writes {
            self.writes.iter_mut().filter_map(|plane| plane.get_mut(word)).for_each(uncovered);
        }
        *slot(&mut self.writes[first], word, self.words) = new;
    }
}
