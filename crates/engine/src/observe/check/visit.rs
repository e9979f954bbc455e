//! What an access does to the state of the words that it touches: the races that it finds, and the bytes that it sets.

use ptxlab_ir::address_space::{LOCAL, SHARED};
use ptxlab_ir::primitive::unset::{BYTES, COMPUTED, join, with_bytes};
use ptxlab_ir::{Order as Ordering, Update};

use super::access::{Attempt, action};
use super::allocation::PAGE;
use super::block::{BlockCheck, Log};
use super::cells::{Cells, Horizon};
use super::finding::{FindingKind, bytes};
use super::local::Local;
use super::order::{Order, is_wide};
use super::record::{self, Record, THREAD_SHIFT};
use super::target::{Parts, Target};
use super::unset::{FRESH, Unset};
use crate::AccessKind;
use crate::memory::Region;
use crate::run::{LANES, Mask, Registers, Strip, WARP};

/// The shadows of some words, as a lane sees them.
trait Shadows {
    fn get(&self, lane: usize, word: usize) -> u32;
    fn put(&mut self, lane: usize, word: usize, bytes: u32, shadow: u32);
}

impl Shadows for Unset {
    #[inline(always)]
    fn get(&self, _: usize, word: usize) -> u32 {
        self.get(word)
    }

    #[inline(always)]
    fn put(&mut self, _: usize, word: usize, bytes: u32, shadow: u32) {
        self.put(word, bytes, shadow);
    }
}

impl Shadows for Local {
    #[inline(always)]
    fn get(&self, lane: usize, word: usize) -> u32 {
        self.get(lane, word)
    }

    #[inline(always)]
    fn put(&mut self, lane: usize, word: usize, bytes: u32, shadow: u32) {
        self.put(lane, word, bytes, shadow);
    }
}

/// The lanes of an access that go to one run of words.
struct Visit<'v> {
    attempt: &'v Attempt<'v>,
    order: &'v Order,
    log: &'v mut Log,
    lanes: Mask,
    /// The address of the first word.
    start: u64,
    region: &'v Region,
    is_global: bool,
    /// Says where an address lies.
    place: &'v dyn Fn(u64) -> String,
}

impl BlockCheck {
    pub(super) fn visit(&mut self, attempt: &Attempt, parts: &Parts, strip: &mut Strip) {
        let Self { order, log, shared, shared_cells, locals, .. } = self;
        let size = attempt.size();
        for &(ref target, lanes) in parts {
            match target {
                Target::ReadOnly => {}
                Target::Local => {
                    let place = &|_| "of local memory".into();
                    let mut visit =
                        Visit { attempt, order, log, lanes, start: LOCAL, region: shared, is_global: false, place };
                    visit.follow_unset(&mut locals[attempt.strip], true, strip);
                }
                &Target::Shared(number) => {
                    let (launch, cells) = (log.launch.clone(), &mut shared_cells[number]);
                    let extent = &launch.extents[number];
                    if cells.renew(order.block + 1) {
                        // Cooperative groups set up their barriers in the reserved memory one bit at a time.
                        cells.unset.fill(0..extent.size as usize, if extent.start == SHARED { 0 } else { FRESH });
                    }
                    let (start, place) = (extent.start, &|address| extent.describe(address, size));
                    let mut visit =
                        Visit { attempt, order, log, lanes, start, region: shared, is_global: false, place };
                    visit.look_for_races(cells, strip.registers());
                    if cells.unset.any() || attempt.gives_unset {
                        visit.follow_unset(&mut cells.unset, true, strip);
                    }
                }
                Target::Global(allocation, is_writable) => {
                    let (region, place) = (&allocation.region, &|address| allocation.describe(address, size));
                    each_page(attempt, lanes, allocation.info.address, |page, lanes| {
                        let (start, stamp) = (allocation.info.address + (page * PAGE) as u64, log.launch.stamp);
                        let mut visit = Visit { attempt, order, log, lanes, start, region, is_global: true, place };
                        allocation.with_page(page, |cells| {
                            if *is_writable {
                                cells.renew(stamp);
                                visit.look_for_races(cells, strip.registers());
                            }
                            if cells.unset.any() || attempt.gives_unset {
                                visit.follow_unset(&mut cells.unset, allocation.can_be_unset(), strip);
                            }
                        });
                    });
                }
            }
        }
    }
}

/// Calls `work` for each run of lanes that go to the same page of the allocation at `start`.
fn each_page(attempt: &Attempt, lanes: Mask, start: u64, mut work: impl FnMut(usize, Mask)) {
    let (addresses, page_of) = (attempt.addresses, |address: u64| address.wrapping_sub(start) as usize / PAGE);
    if page_of(addresses.lowest) == page_of(addresses.highest) && !lanes.is_empty() {
        return work(page_of(addresses.lowest), lanes);
    }
    let mut rest = lanes.into_iter().peekable();
    while let Some(first) = rest.next() {
        let (page, mut last) = (page_of(addresses.get(first)), first);
        while let Some(lane) = rest.next_if(|&lane| page_of(addresses.get(lane)) == page) {
            last = lane;
        }
        work(page, if first == last { Mask::single(first) } else { lanes & Mask::range(first..last + 1) });
    }
}

impl Visit<'_> {
    /// Calls `work` with each lane, each word that it touches, and its record there.
    #[inline(always)]
    fn each_word(&mut self, mut work: impl FnMut(&mut Self, usize, usize, Record)) {
        let (attempt, start, size) = (self.attempt, self.start, self.attempt.size() as usize);
        let common = self.log.launch.layout.record(self.order.block, self.order.now, attempt.number);
        let (words, bytes) = (size.div_ceil(4), (1 << size.min(4)) - 1);
        for lane in self.lanes {
            let offset = (attempt.addresses.get(lane) - start) as usize;
            let record = common | ((attempt.first_thread + lane) as u64) << THREAD_SHIFT | bytes << (offset % 4);
            for word in offset / 4..offset / 4 + words {
                work(self, lane, word, record);
            }
        }
    }

    fn look_for_races(&mut self, cells: &mut Cells, registers: &Registers) {
        let (op, layout) = (self.attempt.op, self.log.launch.layout);
        let first = layout.record(self.order.block, 0, 0);
        let horizon = Horizon {
            first,
            length: layout.record(self.order.block, self.order.met, 0) - first,
            owner_bits: layout.owner_bits(),
        };
        let is_plain_write = op.kind == AccessKind::Write && op.access.order == Ordering::Weak;
        match (op.kind, op.access.order) {
            _ if op.access.size() == 4 && (is_plain_write || op.kind == AccessKind::Read) => {
                let (addresses, start, first_thread) = (self.attempt.addresses, self.start, self.attempt.first_thread);
                let common = layout.record(self.order.block, self.order.now, self.attempt.number) | record::BYTES;
                let access = |lane| {
                    (
                        (addresses.get(lane) - start) as usize / 4,
                        common | ((first_thread + lane) as u64) << THREAD_SHIFT,
                    )
                };
                let mut accesses = self.lanes.into_iter().map(access);
                while let Some((word, new)) = cells.skim(is_plain_write, &mut accesses, horizon) {
                    let judge = |old| self.judge(record::thread(new) - first_thread, word, old, new, registers);
                    if is_plain_write {
                        cells.write(word, new, horizon, judge)
                    } else {
                        cells.read(word, new, horizon, judge)
                    }
                }
            }
            (AccessKind::Read, _) => self.each_word(|this, lane, word, new| {
                cells.read(word, new, horizon, |old| this.judge(lane, word, old, new, registers));
            }),
            (_, Ordering::Weak) => self.each_word(|this, lane, word, new| {
                cells.write(word, new, horizon, |old| this.judge(lane, word, old, new, registers));
            }),
            (_, order) => {
                let among_strong = order == Ordering::Volatile
                    || self.is_global && self.attempt.context.program.probes.has_narrow_scopes;
                self.each_word(|this, lane, word, new| {
                    cells.write_strong(word, new, horizon, among_strong, |old| {
                        this.judge(lane, word, old, new, registers)
                    });
                });
            }
        }
        if is_plain_write && self.is_global {
            match op.access.element_size {
                1 => self.write_early(registers, |bits| bits as u8),
                2 => self.write_early(registers, |bits| bits as u16),
                4 => self.write_early(registers, |bits| bits as u32),
                _ => self.write_early(registers, |bits| bits),
            }
        }
    }

    /// What a lane stores to `word`, in its place there.
    #[inline(always)]
    fn stored(&self, lane: usize, word: usize, registers: &Registers) -> u32 {
        let (op, offset) = (self.attempt.op, (self.attempt.addresses.get(lane) - self.start) as usize);
        let part = word - offset / 4;
        let (element, half) = if op.access.element_size == 8 { (part / 2, part % 2) } else { (part, 0) };
        ((registers.get(op.data[element], lane) >> (32 * half)) as u32) << (offset % 4 * 8)
    }

    /// A block on another core compares its value with memory as soon as it sees our record, so the two go together.
    #[inline(always)]
    fn write_early<T: bytemuck::Pod>(&self, registers: &Registers, narrow: impl Fn(u64) -> T) {
        let (op, addresses, start) = (self.attempt.op, self.attempt.addresses, self.region.start());
        let window = self.region.window(start, self.region.size()).expect("a region holds itself");
        for (element, &data) in op.data[..op.access.count.into()].iter().enumerate() {
            for lane in self.lanes {
                window.write(
                    (addresses.get(lane) - start) as usize + element * size_of::<T>(),
                    narrow(registers.get(data, lane)),
                );
            }
        }
    }

    /// Whether a lane stores what the write `old` did, in the bytes that they share.
    fn stores_the_same(&self, lane: usize, word: usize, old: Record, new: Record, registers: &Registers) -> bool {
        let (attempt, layout) = (self.attempt, self.log.launch.layout);
        // An earlier lane of this very access has not reached memory yet.
        let peer = record::thread(old).wrapping_sub(attempt.first_thread);
        let is_peer = peer < lane.min(LANES)
            && (layout.block(old), layout.site(old)) == (self.order.block, attempt.number)
            && attempt.lanes.contains(peer)
            && attempt.addresses.get(peer) == attempt.addresses.get(lane);
        let theirs = |byte: u64| {
            let in_memory =
                || self.region.window(self.start + 4 * word as u64 + byte, 1).map(|window| window.read::<u8>(0));
            if is_peer { Some((self.stored(peer, word, registers) >> (8 * byte)) as u8) } else { in_memory() }
        };
        let ours = self.stored(lane, word, registers).to_le_bytes();
        (0..4).filter(|byte| (old & new) >> byte & 1 != 0).all(|byte| theirs(byte) == Some(ours[byte as usize]))
    }

    /// Decides whether two accesses to the same bytes race. One of them writes, and they are of different threads.
    #[inline(never)]
    fn judge(&mut self, lane: usize, word: usize, old: Record, new: Record, registers: &Registers) {
        let (attempt, layout, program) = (self.attempt, self.log.launch.layout, self.attempt.context.program);
        let (block, other, thread) = (layout.block(old), record::thread(old), record::thread(new));
        let (number, site) = (layout.site(old), &program.probes.all[layout.site(old) as usize]);
        let ops = [&program.memory_ops[site.access().memory_op], attempt.op];
        let (in_block, in_warp) =
            (block == self.order.block, block == self.order.block && other / WARP == thread / WARP);

        let counts_on_lockstep = in_warp
            && ops.iter().all(|op| op.access.order == Ordering::Volatile)
            && !site.access().polls
            && !attempt.site.access().polls;
        let are_atomic =
            ops.iter().all(|op| op.access.order != Ordering::Weak && (in_block || is_wide(op.access.scope)));
        if are_atomic && !counts_on_lockstep
            || self.order.precedes((block, other, layout.time(old)), thread)
            || ops.iter().all(|op| op.kind == AccessKind::Write)
                && self.stores_the_same(lane, word, old, new, registers)
        {
            return;
        }
        let (address, place) = (attempt.addresses.get(lane), self.place);
        // A wide access is one race, not one for each word.
        let count =
            u32::from(self.start + 4 * word as u64 <= address || u64::from(ops[0].access.size()) < attempt.size());
        self.log.add((FindingKind::Race, number.min(attempt.number), number.max(attempt.number)), count, |log| {
            let between = if in_warp {
                "lanes of one warp"
            } else if in_block {
                "warps of one block"
            } else {
                "blocks"
            };
            let [first, second] = ops.map(action);
            let message =
                format!("{first} and {second} by different {between}, with nothing to order them, {}", place(address));
            let sides = [
                (site.origin, format!("{first} by {}", log.launch.who(block, other))),
                (attempt.site.origin, format!("{second} by {}", log.who(thread))),
            ];
            log.launch.finding(FindingKind::Race, message, sides)
        });
    }

    /// Moves shadows between registers and memory. Memory that cannot be unset takes none.
    fn follow_unset(&mut self, shadows: &mut impl Shadows, can_be_unset: bool, strip: &mut Strip) {
        let (attempt, op, access) = (self.attempt, self.attempt.op, self.attempt.site.access());
        let size = usize::from(op.access.element_size);
        let own = (1 << size.min(4)) - 1;
        if op.kind == AccessKind::Write && !attempt.gives_unset {
            return self.each_word(|_, lane, word, record| shadows.put(lane, word, (record & record::BYTES) as u32, 0));
        }
        for lane in self.lanes {
            let (address, thread) = (attempt.addresses.get(lane), attempt.first_thread + lane);
            for element in 0..usize::from(op.access.count) {
                let offset = (address - self.start) as usize + element * size;
                let (word, byte) = (offset / 4, offset % 4);
                let mut old = 0;
                if op.kind != AccessKind::Write {
                    let (low, high) =
                        (shadows.get(lane, word), if size == 8 { shadows.get(lane, word + 1) } else { 0 });
                    if low | high != 0 {
                        old = join(with_bytes(low, low >> byte & own, 0), with_bytes(high, (high & FRESH) << 4, 0));
                        let note =
                            || format!("first read here, such as {} {}", bytes(attempt.size()), (self.place)(address));
                        old = self.log.sourced(old, attempt.site, FindingKind::Uninitialized, note);
                        if access.result_shadows[element] != Default::default() {
                            strip.set_lane(access.result_shadows[element], lane, old.into());
                        }
                    }
                }
                let Some(update) = op.update else { continue };
                let given = |index: usize| {
                    let shadow = strip.registers().get(access.data_shadows[index], lane) as u32;
                    with_bytes(shadow, shadow & ((1 << size) - 1), 0)
                };
                let computed = |shadow: u32| with_bytes(shadow, shadow & BYTES, BYTES | COMPUTED);
                let mut new = match update {
                    Update::Exchange => given(element),
                    Update::Apply(_) => computed(join(old, given(element))),
                    Update::CompareExchange => {
                        join(computed(join(old, given(element))), given(element + usize::from(op.access.count)))
                    }
                };
                if self.is_global && new & COMPUTED != 0 {
                    self.log.used((attempt.number, attempt.site), thread, new, None);
                    new = 0;
                }
                if can_be_unset {
                    shadows.put(lane, word, own << byte, with_bytes(new, (new & own) << byte, 0));
                    if size == 8 {
                        shadows.put(lane, word + 1, FRESH, with_bytes(new, new >> 4 & FRESH, 0));
                    }
                }
            }
        }
    }
}
