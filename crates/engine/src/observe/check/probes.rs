//! The checks of all that is no access: uses of values, warp instructions, barriers and fences.

use ptxlab_ir::primitive::unset::{BYTES, COMPUTED};
use ptxlab_ir::{Origin, Probe};

use super::block::BlockCheck;
use super::finding::FindingKind;
use super::order::{View, lanes_of};
use crate::code::{Op, Reg};
use crate::observe::{BlockObserver, Seat, Site, SiteKind};
use crate::run::{Context, Handler, LANES, Mask, Registers, Run, Strip, WARP};
use crate::simd::{Isa, WIDTH, ones, vector};

const BARRIERS: usize = 16;
const MAX_WARPS: usize = 32;

pub fn handler<I: Isa>(isa: I, probe: Probe) -> Run {
    match probe {
        Probe::Use(_) => isa.compile::<Use>(),
        _ => isa.compile::<Tell>(),
    }
}

/// Whether any of `lanes`, of which there is one, has a word other than zero.
#[inline(always)]
pub fn has_any<I: Isa>(isa: I, registers: &Registers, words: Reg, lanes: Mask) -> bool {
    if words.is_scalar() {
        return registers.scalar(words) != 0;
    }
    let mut any = [0u32; WIDTH];
    for number in ones(lanes.vectors()) {
        let own = isa.select(lanes.vector(number), registers.row::<u32>(words)[number].get(), [0; WIDTH]);
        any = vector(|lane| any[lane] | own[lane]);
    }
    any.into_iter().fold(0, |all, word| all | word) != 0
}

struct Use;

impl Handler for Use {
    #[inline(always)]
    fn run<I: Isa>(isa: I, strip: &mut Strip, op: &Op, pc: usize, context: &Context) -> usize {
        let lanes = strip.running() & strip.registers().mask(op.args[0]);
        if !lanes.is_empty() && has_any(isa, strip.registers(), op.args[1], lanes) {
            tell(strip, op, context);
        }
        pc + 1
    }
}

struct Tell;

impl Handler for Tell {
    #[inline(always)]
    fn run<I: Isa>(_: I, strip: &mut Strip, op: &Op, pc: usize, context: &Context) -> usize {
        tell(strip, op, context);
        pc + 1
    }
}

/// The threads that have come to a barrier since it last opened.
#[derive(Default)]
struct Phase {
    /// By warp, the lanes, and the site that the first came to.
    arrived: [u32; MAX_WARPS],
    sites: [u32; MAX_WARPS],
    /// The first thread of all, and its site.
    first: Option<(usize, u32)>,
    /// What they bring, and what those of the last phase brought. A barrier for the whole block needs neither.
    brought: View,
    opened_with: View,
}

#[derive(Default)]
pub struct Barriers {
    /// By number, as far as they are used.
    phases: Vec<Phase>,
    /// By warp, the lanes that wait at `bar.warp.sync`.
    syncing: [u32; MAX_WARPS],
}

impl Barriers {
    pub fn reset(&mut self) {
        self.phases.clear();
        self.syncing = [0; MAX_WARPS];
    }
}

/// The running lanes of one warp at a probe.
struct Visitors<'a> {
    number: u32,
    site: &'a Site,
    /// The warp's number in the block, and the lane in the strip of its first thread.
    warp: usize,
    first_lane: usize,
    lanes: u32,
}

impl Visitors<'_> {
    fn first_thread(&self) -> usize {
        self.warp * WARP + self.lanes.trailing_zeros() as usize
    }

    /// Each value of `register`, with the lanes that have it.
    fn by_value(&self, registers: &Registers, register: Reg) -> impl Iterator<Item = (u32, u32)> {
        let (mut rest, value) = (self.lanes, move |lane: usize| registers.get(register, self.first_lane + lane) as u32);
        std::iter::from_fn(move || {
            let first = value(lanes_of(rest).next()?);
            let alike = if register.is_scalar() {
                rest
            } else {
                lanes_of(rest).fold(0, |set, lane| set | u32::from(value(lane) == first) << lane)
            };
            rest &= !alike;
            Some((first, alike))
        })
    }
}

#[inline(never)]
fn tell(strip: &mut Strip, op: &Op, context: &Context) {
    let (number, site, seat) = (op.detail, &context.program.probes.all[op.detail as usize], Seat::of(strip));
    let (BlockObserver::Check(check), _) = &mut *seat.block.borrow_mut() else { unreachable!("a check") };
    let SiteKind::Probe(probe) = site.kind else { unreachable!("a probe") };
    let (running, registers, first_thread, [a, b, c]) =
        (strip.running(), strip.registers(), seat.first_thread(), op.args);
    let warps = (0..LANES / WARP).filter(|&warp| running.warp(warp) != 0).map(|warp| Visitors {
        number,
        site,
        warp: first_thread / WARP + warp,
        first_lane: warp * WARP,
        lanes: running.warp(warp),
    });
    match probe {
        Probe::Start if seat.number == 0 => {
            check.start(context.program.block_index.map(|axis| registers.scalar(axis) as u32))
        }
        Probe::Declare => {
            let range =
                |lane| registers.get(a, lane) as usize..(registers.get(a, lane) + registers.get(b, lane)) as usize;
            // `alloca` leaves no gaps.
            let (local, with_gaps) = (
                &mut check.locals[seat.number],
                !check.log.launch.code.mnemonic(site.origin).any(|part| part == "alloca"),
            );
            if a.is_scalar() && b.is_scalar() {
                local.declare(running, range(0), with_gaps);
            } else {
                running.into_iter().for_each(|lane| local.declare(Mask::single(lane), range(lane), with_gaps));
            }
        }
        Probe::Use(usage) => {
            for lane in (running & registers.mask(a)).into_iter().filter(|&lane| registers.get(b, lane) != 0) {
                check.log.used((number, site), first_thread + lane, registers.get(b, lane) as u32, Some(usage));
            }
        }
        Probe::Members(collective) => {
            for visitors in warps {
                for (members, lanes) in visitors.by_value(registers, a) {
                    check.require_membership(&visitors, members, lanes);
                    if collective == ptxlab_ir::Collective::Sync {
                        check.barriers.syncing[visitors.warp] |= lanes;
                    } else {
                        check.order.share_acquired(visitors.warp, lanes);
                    }
                }
            }
        }
        Probe::WarpSynced => {
            for visitors in warps {
                // The first to go on does it for all, since the others may not run for a while.
                for (members, lanes) in visitors.by_value(registers, a) {
                    if check.barriers.syncing[visitors.warp] & lanes != 0 {
                        check.barriers.syncing[visitors.warp] &= !(members | lanes);
                        check.order.sync_warp(visitors.warp, members | lanes);
                    }
                }
            }
        }
        Probe::Shuffled => {
            for lane in running {
                let [members, source, flipped] = [a, b, c].map(|arg| strip.registers().get(arg, lane) as u32);
                let shadow = if flipped != 0 && members >> (source % WARP as u32) & 1 != 0 {
                    !flipped
                } else {
                    let note = || {
                        format!(
                            "shuffled here, such as from lane {source} to lane {} under the mask {members:#010x}",
                            lane % WARP
                        )
                    };
                    check.log.sourced(BYTES, site, FindingKind::Barrier, note) | COMPUTED
                };
                strip.set_lane(op.result, lane, shadow.into());
            }
        }
        Probe::Arrive | Probe::Depart => {
            for visitors in warps {
                let is_for_all = registers.get(b, visitors.first_lane + visitors.lanes.trailing_zeros() as usize) == 0;
                for (barrier, lanes) in
                    visitors.by_value(registers, a).filter(|&(barrier, _)| (barrier as usize) < BARRIERS)
                {
                    let (visitors, barrier) = (Visitors { lanes, ..visitors }, barrier as usize);
                    if probe == Probe::Arrive {
                        check.arrive(&visitors, barrier, is_for_all, context);
                    } else {
                        check.depart(&visitors, barrier, is_for_all);
                    }
                }
            }
        }
        Probe::Fence(order, scope) => {
            running.into_iter().for_each(|lane| check.order.fence(first_thread + lane, order, scope))
        }
        Probe::Start | Probe::Executed(_) | Probe::Branch => {}
    }
}

impl BlockCheck {
    fn require_membership(&mut self, visitors: &Visitors, members: u32, lanes: u32) {
        let missing = Visitors { lanes: lanes & !members, ..*visitors };
        if missing.lanes != 0 {
            self.log.add((FindingKind::Barrier, missing.number, 0), missing.lanes.count_ones(), |log| {
                let (thread, lane) = (missing.first_thread(), missing.first_thread() % WARP);
                let message =
                    format!("lane {lane} calls a warp instruction with the mask {members:#010x}, which leaves it out");
                log.launch.finding(
                    FindingKind::Barrier,
                    message,
                    [(missing.site.origin, format!("called by {}", log.who(thread)))],
                )
            });
        }
    }

    fn arrive(&mut self, visitors: &Visitors, barrier: usize, is_for_all: bool, context: &Context) {
        let phases = &mut self.barriers.phases;
        phases.resize_with(phases.len().max(barrier + 1), Phase::default);
        let (phase, warp) = (&mut phases[barrier], visitors.warp);
        let first_of_all = *phase.first.get_or_insert((visitors.first_thread(), visitors.number));
        if phase.arrived[warp] == 0 {
            phase.sites[warp] = visitors.number;
        }
        phase.arrived[warp] |= visitors.lanes;
        // Warps that name a count may well meet at different instructions, as producers and consumers do.
        let first_of_warp = (warp * WARP + phase.arrived[warp].trailing_zeros() as usize, phase.sites[warp]);
        let (other, its_site) = if is_for_all { first_of_all } else { first_of_warp };
        if !is_for_all {
            self.order.bring(warp, visitors.lanes, &mut phase.brought);
        }
        if its_site != visitors.number {
            self.require_alignment(visitors, barrier, other, its_site, context);
        }
    }

    fn require_alignment(
        &mut self,
        visitors: &Visitors,
        barrier: usize,
        other: usize,
        its_site: u32,
        context: &Context,
    ) {
        let (code, origins) =
            (&self.log.launch.code, [context.program.probes.all[its_site as usize].origin, visitors.site.origin]);
        let is_aligned = |origin: Origin| code.mnemonic(origin).any(|part| matches!(part, "bar" | "aligned"));
        if code.span(origins[0]) == code.span(origins[1]) || !origins.into_iter().any(is_aligned) {
            return;
        }
        let key = (FindingKind::Barrier, its_site.min(visitors.number), its_site.max(visitors.number));
        self.log.add(key, visitors.lanes.count_ones(), |log| {
            let message = format!("threads of a block meet at barrier {barrier} from different instructions");
            let notes = [other, visitors.first_thread()].map(|thread| format!("{} waits here", log.who(thread)));
            log.launch.finding(FindingKind::Barrier, message, origins.into_iter().zip(notes))
        });
    }

    fn depart(&mut self, visitors: &Visitors, barrier: usize, is_for_all: bool) {
        let phase = &mut self.barriers.phases[barrier];
        // The first to go on ends the phase.
        if phase.arrived[visitors.warp] & visitors.lanes != 0 {
            (phase.arrived, phase.first) = ([0; MAX_WARPS], None);
            if is_for_all {
                self.order.meet();
            } else {
                phase.opened_with = phase.brought.clone();
            }
        }
        if !is_for_all {
            lanes_of(visitors.lanes).for_each(|lane| self.order.learn(visitors.warp * WARP + lane, &phase.opened_with));
        }
    }
}
