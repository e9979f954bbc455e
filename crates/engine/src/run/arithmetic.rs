//! Runs the primitives. Each loop here is compiled once for each definition in the IR's table.

use std::marker::PhantomData;

use ptxlab_ir::primitive::{Lane, Primitive, Rounding, Visitor, definition};
use ptxlab_ir::{Prim, Type};

use super::mask::{Active, Mask, VECTORS, VECTORS_PER_WORD};
use super::registers::{fill, fill_masked};
use super::{Run, Step, Strip};
use crate::code::{Op, Reg};
use crate::simd::{Isa, Vector, WIDTH, inlined, vector};

/// The handler of `prim` for these registers.
pub fn handler<I: Isa>(isa: I, prim: Prim, result: Reg, args: &[Reg]) -> Run {
    let is_directed_fma = matches!(prim, Prim::FmaRounded32(Rounding::Zero | Rounding::Down | Rounding::Up));
    if const { I::ROUNDS_IN_BULK } && is_directed_fma && !result.is_scalar() {
        isa.compile::<DirectedFma>()
    } else if const { I::VECTORISES } {
        let scalars = args.iter().zip(0..).map(|(arg, index)| u8::from(arg.is_scalar()) << index).sum();
        prim.visit(Choose { isa, uniform: result.is_scalar(), scalars })
    } else {
        isa.compile::<Evaluate>()
    }
}

struct Choose<I> {
    isa: I,
    uniform: bool,
    /// A bit for each operand that is a scalar.
    scalars: u8,
}

/// In place of such bits: the operation's registers tell.
const ANY: u8 = u8::MAX;

impl<I: Isa> Choose<I> {
    fn or_uniform<P: Primitive>(&self, varying: Run) -> Run {
        if self.uniform { self.isa.compile::<Uniform<P>>() } else { varying }
    }
}

impl<I: Isa> Visitor for Choose<I> {
    type Output = Run;

    fn hot<P: Primitive>(self) -> Run {
        let isa = self.isa;
        self.or_uniform::<P>(match self.scalars {
            0b001 if const { P::B::TYPE.is_some() && P::C::TYPE.is_none() } => isa.compile::<Varying<P, 0b001>>(),
            0b010 if const { P::B::TYPE.is_some() } => isa.compile::<Varying<P, 0b010>>(),
            0b100 if const { P::C::TYPE.is_some() } => isa.compile::<Varying<P, 0b100>>(),
            0b110 if const { P::C::TYPE.is_some() } => isa.compile::<Varying<P, 0b110>>(),
            1.. if const { P::C::TYPE.is_some() } => isa.compile::<Varying<P, ANY>>(),
            _ => isa.compile::<Varying<P, 0>>(),
        })
    }

    fn wide<P: Primitive>(self) -> Run {
        self.or_uniform::<P>(self.isa.compile::<Varying<P, ANY>>())
    }

    fn slow<P: Primitive>(self) -> Run {
        self.or_uniform::<P>(self.isa.compile::<LaneByLane<P>>())
    }

    fn mask<P: Primitive>(self) -> Run {
        let isa = self.isa;
        self.or_uniform::<P>(match (P::R::TYPE, self.scalars >> 1) {
            (Some(Type::Pred), _) => isa.compile::<Logic<P>>(),
            (_, 0b00) => isa.compile::<Select<P::R, false, false>>(),
            (_, 0b01) => isa.compile::<Select<P::R, true, false>>(),
            (_, 0b10) => isa.compile::<Select<P::R, false, true>>(),
            _ => isa.compile::<Select<P::R, true, true>>(),
        })
    }
}

/// Any primitive, one lane at a time: the scalar level, and what the others are tested against.
struct Evaluate;

impl Step for Evaluate {
    #[inline(always)]
    fn step<I: Isa>(_: I, strip: &mut Strip, op: &Op) {
        for lane in if op.result.is_scalar() { Mask::single(0) } else { strip.active.mask } {
            let result = op.prim.eval(op.args.map(|arg| strip.registers.get(arg, lane)));
            strip.registers.set(op.result, lane, result);
        }
    }
}

struct Uniform<P>(PhantomData<P>);

impl<P: Primitive> Step for Uniform<P> {
    #[inline(always)]
    fn step<I: Isa>(_: I, strip: &mut Strip, op: &Op) {
        let registers = &mut strip.registers;
        let (a, b, c) = (
            registers.source(op.args[0], true),
            registers.source(op.args[1], true),
            registers.source(op.args[2], true),
        );
        registers.scalars[op.result.index as usize] =
            P::apply(P::mode(op.prim), a.lane(0), b.lane(0), c.lane(0)).into_bits();
    }
}

struct LaneByLane<P>(PhantomData<P>);

impl<P: Primitive> Step for LaneByLane<P> {
    #[inline(always)]
    fn step<I: Isa>(_: I, strip: &mut Strip, op: &Op) {
        let (registers, [a, b, c]) = (&strip.registers, op.args);
        let (a, b, c) = (
            registers.source(a, a.is_scalar()),
            registers.source(b, b.is_scalar()),
            registers.source(c, c.is_scalar()),
        );
        let (mode, results) = (P::mode(op.prim), registers.lanes(op.result));
        for lane in strip.active.mask {
            results[lane].set(P::apply(mode, a.lane(lane), b.lane(lane), c.lane(lane)));
        }
    }
}

struct Varying<P, const SCALARS: u8>(PhantomData<P>);

impl<P: Primitive, const SCALARS: u8> Step for Varying<P, SCALARS> {
    #[inline(always)]
    fn step<I: Isa>(isa: I, strip: &mut Strip, op: &Op) {
        let (registers, active) = (&strip.registers, &strip.active);
        let is_scalar =
            |index: usize| if SCALARS == ANY { op.args[index].is_scalar() } else { SCALARS >> index & 1 != 0 };
        let (a, b) = (registers.source(op.args[0], is_scalar(0)), registers.source(op.args[1], is_scalar(1)));
        let (c, mode) = (registers.source(op.args[2], is_scalar(2)), P::mode(op.prim));
        let value = inlined(
            #[inline(always)]
            |index| {
                let (a, b, c) = (a.vector(index), b.vector(index), c.vector(index));
                if const { size_of::<P::R>() == 4 && size_of::<P::A>() == 4 }
                    && let Some(result) = isa.by_hand(P::prim(mode), [words(a), words(b), words(c)])
                {
                    return bytemuck::cast(result);
                }
                vector(
                    #[inline(always)]
                    |lane| P::apply(mode, a[lane], b[lane], c[lane]),
                )
            },
        );
        if const { matches!(P::R::TYPE, Some(Type::Pred)) } {
            // Whole words, built in registers: reading a mask that was written in pieces would stall.
            let (low, high) = (
                [mask_word(isa, active, 0, value), mask_word(isa, active, 1, value)],
                [mask_word(isa, active, 2, value), mask_word(isa, active, 3, value)],
            );
            let result = Mask([low[0], low[1], high[0], high[1]]);
            strip.registers.set_mask(op.result, result, &strip.active);
        } else if const { SCALARS == ANY } {
            fill_masked(isa, active, registers.row(op.result), value);
        } else {
            fill(isa, active, op.result.kept, registers.row(op.result), value);
        }
    }
}

#[inline(always)]
fn words<T: Lane>(values: Vector<T>) -> Vector<u32> {
    vector(|lane| values[lane].into_bits() as u32)
}

/// The lanes of word `word` of a mask for which `truths` holds, as far as they are active.
#[inline(always)]
fn mask_word<I: Isa, T: Lane>(isa: I, active: &Active, word: usize, truths: impl Fn(usize) -> Vector<T>) -> u64 {
    let mut bits = 0;
    let first = VECTORS_PER_WORD * word;
    if active.mask.0[word] != 0 {
        for index in 0..VECTORS_PER_WORD {
            bits |= u64::from(isa.mask_of(bytemuck::cast(truths(first + index)))) << (WIDTH * index);
        }
    }
    bits
}

/// Worth a handler since every `expf` has one.
struct DirectedFma;

impl Step for DirectedFma {
    #[inline(always)]
    fn step<I: Isa>(isa: I, strip: &mut Strip, op: &Op) {
        let (registers, active) = (&strip.registers, &strip.active);
        let [a, b, c] = op.args.map(|arg| registers.source::<f32>(arg, arg.is_scalar()));
        let (a, b, mut c) = (a.all(), b.all(), c.all());
        let used = VECTORS - active.vectors.leading_zeros() as usize;
        isa.fma_rounded(definition::FmaRounded32::mode(op.prim), &a[..used], &b[..used], &mut c[..used]);
        fill(isa, active, op.result.kept, registers.row(op.result), |index| c[index]);
    }
}

/// A primitive on predicates, whose definition works on each bit by itself.
struct Logic<P>(PhantomData<P>);

impl<P: Primitive> Step for Logic<P> {
    #[inline(always)]
    fn step<I: Isa>(_: I, strip: &mut Strip, op: &Op) {
        #[inline(always)]
        fn bits<T: Lane>(mask: &Mask, warp: usize) -> T {
            if size_of::<T>() == 0 { T::zeroed() } else { bytemuck::cast(mask.warp(warp)) }
        }
        let registers = &mut strip.registers;
        let b = if P::B::TYPE.is_some() { registers.mask(op.args[1]) } else { Mask::NONE };
        let c = if P::C::TYPE.is_some() { registers.mask(op.args[2]) } else { Mask::NONE };
        let (a, mode) = (registers.mask(op.args[0]), P::mode(op.prim));
        let mut result = [0u32; super::mask::WARPS];
        for (warp, result) in result.iter_mut().enumerate() {
            *result = bytemuck::cast(P::apply(mode, bits(&a, warp), bits(&b, warp), bits(&c, warp)));
        }
        registers.set_mask(op.result, bytemuck::cast(result), &strip.active);
    }
}

struct Select<T, const SCALAR_A: bool, const SCALAR_B: bool>(PhantomData<T>);

impl<T: Lane, const SCALAR_A: bool, const SCALAR_B: bool> Step for Select<T, SCALAR_A, SCALAR_B> {
    #[inline(always)]
    fn step<I: Isa>(isa: I, strip: &mut Strip, op: &Op) {
        let registers = &strip.registers;
        let condition = registers.mask(op.args[0]);
        let (a, b) = (registers.source::<T>(op.args[1], SCALAR_A), registers.source(op.args[2], SCALAR_B));
        fill(
            isa,
            &strip.active,
            op.result.kept,
            registers.row(op.result),
            #[inline(always)]
            |index| isa.select(condition.vector(index), a.vector(index), b.vector(index)),
        );
    }
}

#[cfg(test)]
mod tests;
