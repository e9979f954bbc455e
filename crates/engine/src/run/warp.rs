//! Warp instructions. Their members are mostly running together; otherwise they gather, from any instructions of the
//! same kind with the same mask, and the result is computed when the last has come.

use ptxlab_ir::{self as ir, Collective};

use super::groups::Group;
use super::mask::{LANES, Mask, WARP, WARPS};
use super::registers::{fill, fill_masked, merge};
use super::{Context, Handler, Run, Step, Strip};
use crate::code::{Op, Reg};
use crate::simd::{Isa, WIDTH, ones, vector};

pub fn handler<I: Isa>(isa: I, collective: Collective) -> Run {
    match collective {
        Collective::Sync => isa.compile::<Sync>(),
        Collective::Shuffle => isa.compile::<Shuffle>(),
        Collective::Ballot => isa.compile::<Ballot>(),
        Collective::Match | Collective::Reduce(_) => isa.compile::<Gather>(),
    }
}

/// What a waiting lane brought.
#[derive(Clone, Copy)]
struct Offer {
    kind: Collective,
    members: u32,
    value: u64,
    source: u8,
    result: Reg,
}

/// The lanes that wait at warp instructions.
#[derive(Default)]
pub struct Gathering {
    waiters: Vec<(usize, Group)>,
    /// By lane; allocated when first needed.
    offers: Vec<Offer>,
}

impl Gathering {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.waiters.is_empty()
    }

    /// Each group with the `pc` of its instruction.
    pub fn waiters(&self) -> impl Iterator<Item = (usize, &Group)> {
        self.waiters.iter().map(|(pc, group)| (*pc, group))
    }
}

fn lanes_of(set: u32) -> impl Iterator<Item = usize> + Clone {
    std::iter::successors(Some(set), |rest| Some(rest & rest.wrapping_sub(1)))
        .take_while(|&rest| rest != 0)
        .map(|rest| rest.trailing_zeros() as usize)
}

impl Strip {
    /// Whether every live member of each running lane's mask is running too.
    #[inline(always)]
    fn members_are_running<I: Isa>(&self, isa: I, members: Reg) -> bool {
        if !self.active.others_wait {
            return true;
        }
        let (absent, members) =
            (self.live & !self.active.mask, self.registers.source::<u32>(members, members.is_scalar()));
        ones(self.active.vectors).all(|index| {
            let (members, absent) = (members.vector(index), absent.warp(index * WIDTH / WARP));
            isa.mask_of(vector(|lane| u32::from(members[lane] & absent != 0).wrapping_neg()))
                & self.active.mask.vector(index)
                == 0
        })
    }

    fn gather(&mut self, op: &Op, pc: usize, context: &Context) -> usize {
        let suspension = &context.program.suspensions[op.detail as usize];
        let ir::Op::Collective(kind) = suspension.op else { unreachable!("a warp instruction") };
        let blank = Offer { kind, members: 0, value: 0, source: 0, result: op.result };
        self.gathering.offers.resize(LANES, blank);
        for lane in self.active.mask {
            let [members, value, source] = op.args.map(|arg| self.registers.get(arg, lane));
            self.gathering.offers[lane] = Offer { members: members as u32, value, source: source as u8, ..blank };
        }
        self.gathering.waiters.push((pc, self.running_at(suspension.label, context)));
        self.finish_collectives();
        self.next_group(context)
    }

    /// Gives their results to the lanes whose members have all come or exited, and makes them ready.
    pub(super) fn finish_collectives(&mut self) {
        let waiting = self.gathering.waiters.iter().fold(Mask::NONE, |all, waiter| all | waiter.1.lanes);
        let mut finished = Mask::NONE;
        for warp in 0..WARPS {
            let offers = &self.gathering.offers[warp * WARP..][..WARP];
            let mut rest = waiting.warp(warp);
            while let Some(first) = lanes_of(rest).next() {
                let Offer { kind, members, .. } = offers[first];
                let alike = lanes_of(rest).filter(|&lane| offers[lane].members == members && offers[lane].kind == kind);
                let peers = alike.fold(0, |peers, lane| peers | 1 << lane);
                rest &= !peers;
                if members & self.live.warp(warp) & !peers == 0 {
                    finished = finished | Mask::of_warp(warp, peers);
                    compute(kind, offers, peers & members, peers, |lane, result| {
                        self.registers.set(offers[lane].result, warp * WARP + lane, result);
                    });
                }
            }
        }
        self.gathering.waiters.retain_mut(|(_, group)| {
            if !(group.lanes & finished).is_empty() {
                self.ready.add(group.split_off(finished));
            }
            !group.lanes.is_empty()
        });
    }
}

/// Calls `give` with the result, from the offers of `members`, for each lane of `receivers`.
fn compute(kind: Collective, offers: &[Offer], members: u32, receivers: u32, mut give: impl FnMut(usize, u64)) {
    let those = |holds: &dyn Fn(u64) -> bool| {
        lanes_of(members).filter(|&lane| holds(offers[lane].value)).fold(0, |set, lane| set | 1 << lane)
    };
    let mut rest = receivers;
    while let Some(lane) = lanes_of(rest).next() {
        let Offer { value, source, .. } = offers[lane];
        let source = usize::from(source) % WARP;
        // The result, and who else gets the same.
        let (result, sharers) = match kind {
            Collective::Sync => return,
            Collective::Shuffle => (if receivers >> source & 1 != 0 { offers[source].value } else { 0 }, 0),
            Collective::Ballot => (those(&|vote| vote != 0), rest),
            Collective::Match => {
                let matching = those(&|other| other == value);
                (matching, matching as u32)
            }
            Collective::Reduce(prim) => (
                lanes_of(members).map(|lane| offers[lane].value).reduce(|a, b| prim.eval([a, b, 0])).unwrap_or(0),
                rest,
            ),
        };
        let served = rest & (sharers | 1 << lane);
        lanes_of(served).for_each(|lane| give(lane, result));
        rest &= !served;
    }
}

struct Gather;

impl Handler for Gather {
    #[inline(always)]
    fn run<I: Isa>(_: I, strip: &mut Strip, op: &Op, pc: usize, context: &Context) -> usize {
        strip.gather(op, pc, context)
    }
}

struct Sync;

impl Handler for Sync {
    #[inline(always)]
    fn run<I: Isa>(isa: I, strip: &mut Strip, op: &Op, pc: usize, context: &Context) -> usize {
        if strip.members_are_running(isa, op.args[0]) { pc + 1 } else { strip.gather(op, pc, context) }
    }
}

struct Shuffle;

impl Handler for Shuffle {
    #[inline(always)]
    fn run<I: Isa>(isa: I, strip: &mut Strip, op: &Op, pc: usize, context: &Context) -> usize {
        let [members, values, sources] = op.args;
        if !strip.members_are_running(isa, members) {
            return strip.gather(op, pc, context);
        }
        let (registers, active) = (&strip.registers, &strip.active);
        let (values, sources) =
            (registers.source::<u32>(values, values.is_scalar()), registers.source(sources, sources.is_scalar()));
        let results = registers.row(op.result);
        // The first vector of each warp that has a running lane.
        for low in ones((active.vectors | active.vectors >> 1) & 0x5555).map(|low| low & !1) {
            let masks = [active.mask.vector(low), active.mask.vector(low + 1)];
            let table = [
                isa.select(masks[0], values.vector(low), [0; WIDTH]),
                isa.select(masks[1], values.vector(low + 1), [0; WIDTH]),
            ];
            merge(isa, &results[low], masks[0], isa.permute(table, sources.vector(low)));
            merge(isa, &results[low + 1], masks[1], isa.permute(table, sources.vector(low + 1)));
        }
        pc + 1
    }
}

struct Ballot;

impl Handler for Ballot {
    #[inline(always)]
    fn run<I: Isa>(isa: I, strip: &mut Strip, op: &Op, pc: usize, context: &Context) -> usize {
        let [members, predicate, _] = op.args;
        if !strip.members_are_running(isa, members) {
            return strip.gather(op, pc, context);
        }
        let registers = &strip.registers;
        let (members, votes) =
            (registers.source::<u32>(members, members.is_scalar()), registers.mask(predicate) & strip.active.mask);
        fill_masked(isa, &strip.active, registers.row(op.result), |index| {
            let (members, votes) = (members.vector(index), votes.warp(index * WIDTH / WARP));
            vector(|lane| members[lane] & votes)
        });
        pc + 1
    }
}

pub struct ActiveMask;

impl Step for ActiveMask {
    #[inline(always)]
    fn step<I: Isa>(isa: I, strip: &mut Strip, op: &Op) {
        let active = &strip.active;
        fill(isa, active, op.result.kept, strip.registers.row(op.result), |index| {
            [active.mask.warp(index * WIDTH / WARP); WIDTH]
        });
    }
}
