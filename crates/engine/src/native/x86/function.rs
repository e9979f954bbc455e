//! Puts a segment's function together.

use super::allocate;
use super::assembler::ids::*;
use super::assembler::{Arg, Assembler, Gpr, Label, RAX, RBP, RBX, RCX, RDI, RDX, RSI, RSP};
use super::body::translate;

use super::machine::{Body, Frame, Target};
use super::prelude::Prelude;
use crate::code::Program;
use crate::native::segment::Segment;

pub const SCALARS: Gpr = RBX;
pub const LINES: Gpr = Gpr(12);
pub const MASKS: Gpr = Gpr(13);
/// Only the prelude has it; in the loops it is scratch.
pub const SHORTCUTS: Gpr = Gpr(14);
/// In the loops: the first lane, and that divided by 8.
pub const LANE: Gpr = RAX;
pub const MASK_BYTE: Gpr = RCX;
/// A bit for each byte of the active mask at which a round of the loop starts. At entry, the mask's address.
const ROUNDS: Gpr = Gpr(8);
const SAVED: [Gpr; 4] = [SCALARS, LINES, MASKS, SHORTCUTS];

/// The frame starts with the active lanes, and then for AVX2 each lane's bit.
pub const ACTIVE: u32 = 0;
pub const LANE_BITS: u32 = 32;
static LANE_BITS_DATA: [u32; 8] = [1, 2, 4, 8, 16, 32, 64, 128];

const PAGE: u32 = 4096;

/// A loop whose rounds take 1, 2 or 4 vectors.
struct Loop {
    start: Label,
    vectors: u32,
}

/// Gives its entry.
pub fn emit(a: &mut Assembler, target: Target, program: &Program, segment: &Segment) -> Label {
    let mut frame = Frame { size: 64, ..Frame::default() };
    let prelude = Prelude::plan(program, segment, &mut frame);
    let (done, give_way, leave) = (a.label(), a.label(), a.label());
    // The loops come first, since they add to the frame.
    let loops = [false, true].map(|masked| {
        let body = translate(target, program, segment, &prelude, &mut frame, masked);
        (!body.instructions.is_empty()).then(|| emit_loop(a, target, &body, &mut frame, masked, done))
    });

    let entry = a.aligned_label();
    enter(a, target, frame.size.next_multiple_of(64));
    prelude.emit(a, target, program, &frame, give_way);
    if let [Some(whole), Some(masked)] = loops {
        let [lanes, ones, empty] = [0, 1, 2].map(|number| Arg::Vector(number, 32));
        a.emit(Vmovdqu, &[lanes, RSP.plus(ACTIVE as usize).sized(32)]);
        a.emit(Vpcmpeqd, &[ones, ones, ones]);
        find_rounds(a, &whole, lanes, empty);
        a.emit(equal_rounds(&whole), &[ones, ones, lanes]);
        a.emit(Vpor, &[ones, ones, empty]);
        a.emit(Vpmovmskb, &[RAX.word(), ones]);
        a.emit(Inc, &[RAX.word()]);
        a.jump(Jz, whole.start);
        find_rounds(a, &masked, lanes, empty);
        a.jump(Jmp, masked.start);
    }
    a.bind(done);
    prelude.commit(a);
    a.emit(Mov, &[RAX.word(), Arg::Number(1)]);
    a.bind(leave);
    a.emit(Vzeroupper, &[]);
    a.emit(Mov, &[RSP.long(), RBP.long()]);
    SAVED.iter().chain(&[RBP]).rev().for_each(|register| a.emit(Pop, &[register.long()]));
    a.emit(Ret, &[]);
    a.bind(give_way);
    a.emit(Xor, &[RAX.word(), RAX.word()]);
    a.jump(Jmp, leave);
    entry
}

fn enter(a: &mut Assembler, target: Target, frame_size: u32) {
    SAVED.iter().chain(&[RBP]).for_each(|register| a.emit(Push, &[register.long()]));
    a.emit(Mov, &[RBP.long(), RSP.long()]);
    a.emit(And, &[RSP.long(), Arg::Number(-64)]);
    // A page at a time, so that the stack's guard page is not stepped over.
    for below in (0..frame_size).step_by(PAGE as usize - 64) {
        a.emit(Sub, &[RSP.long(), Arg::Number((frame_size - below).min(PAGE - 64).into())]);
        a.emit(Mov, &[RSP.plus(0).sized(8), RAX.long()]);
    }
    SAVED
        .into_iter()
        .zip([RDI, RSI, RDX, RCX])
        .for_each(|(register, argument)| a.emit(Mov, &[register.long(), argument.long()]));
    let copy = |a: &mut Assembler, from: Gpr, offset: u32| {
        a.emit(Vmovdqu, &[Arg::Vector(0, 32), from.plus(0).sized(32)]);
        a.emit(Vmovdqu, &[RSP.plus(offset as usize).sized(32), Arg::Vector(0, 32)]);
    };
    copy(a, ROUNDS, ACTIVE);
    if target == Target::Avx2 {
        a.emit(Mov, &[RAX.long(), Arg::Number(LANE_BITS_DATA.as_ptr().expose_provenance() as i64)]);
        copy(a, RAX, LANE_BITS);
    }
}

/// Compares masks by the lanes of a round.
fn equal_rounds(looping: &Loop) -> super::assembler::Id {
    [Vpcmpeqw, Vpcmpeqd, Vpcmpeqq][looping.vectors.ilog2() as usize]
}

/// Sets `ROUNDS`, and leaves in `empty` all ones for the rounds without a lane.
fn find_rounds(a: &mut Assembler, looping: &Loop, lanes: Arg, empty: Arg) {
    let first_bytes: u32 = [0x5555_5555, 0x1111_1111, 0x0101_0101][looping.vectors.ilog2() as usize];
    a.emit(Vpxor, &[empty, empty, empty]);
    a.emit(equal_rounds(looping), &[empty, empty, lanes]);
    a.emit(Vpmovmskb, &[ROUNDS.word(), empty]);
    a.emit(Not, &[ROUNDS.word()]);
    a.emit(And, &[ROUNDS.word(), Arg::Number(first_bytes.into())]);
}

fn emit_loop(a: &mut Assembler, target: Target, body: &Body, frame: &mut Frame, masked: bool, done: Label) -> Loop {
    // Independent steps hide each other's latency, as far as there are registers. Idle lanes make long rounds wasteful.
    let together = allocate::steps_that_fit(target, body).min(if masked { 32 / target.step() } else { 4 });
    let vectors = (together * target.step()).div_ceil(16);
    let start = a.aligned_label();
    a.emit(Tzcnt, &[MASK_BYTE.word(), ROUNDS.word()]);
    a.emit(Imul, &[LANE.word(), MASK_BYTE.word(), Arg::Number(8)]);
    for first in (0..vectors * 16 / target.step()).step_by(together as usize) {
        allocate::emit(a, target, body, frame, first..first + together);
    }
    a.emit(Blsr, &[ROUNDS.word(), ROUNDS.word()]);
    a.jump(Jnz, start);
    a.jump(Jmp, done);
    Loop { start, vectors }
}
