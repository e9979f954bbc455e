//! The primitives that vector instructions do directly. The others end a segment and run in the interpreter.

use ptxlab_ir::primitive::Rounding;
use ptxlab_ir::{Prim, Type};

use super::assembler::Id;
use super::assembler::ids::*;
use super::machine::Operand::{HalfDef, HalfUse, Last, Number, Use};
use super::machine::{Builder, Form, Target, Temp, Val};

const FUSED_32: [Id; 3] = [Vfmadd231ps, Vfmadd213ps, Vfmadd132ps];
const FUSED_64: [Id; 3] = [Vfmadd231pd, Vfmadd213pd, Vfmadd132pd];

/// The instruction for a primitive that is one, in AVX-512 and in AVX2.
fn direct(prim: Prim) -> Option<(Id, Option<Id>)> {
    let both = |id| (id, Some(id));
    Some(match prim {
        Prim::Add32 => both(Vpaddd),
        Prim::Sub32 => both(Vpsubd),
        Prim::Mul32 => both(Vpmulld),
        Prim::MinU32 => both(Vpminud),
        Prim::MinS32 => both(Vpminsd),
        Prim::MaxU32 => both(Vpmaxud),
        Prim::MaxS32 => both(Vpmaxsd),
        Prim::And32 => (Vpandd, Some(Vpand)),
        Prim::Or32 => (Vpord, Some(Vpor)),
        Prim::Xor32 => (Vpxord, Some(Vpxor)),
        Prim::Shl32 => both(Vpsllvd),
        Prim::ShrU32 => both(Vpsrlvd),
        Prim::ShrS32 => both(Vpsravd),
        Prim::LeadingZeros => (Vplzcntd, None),
        Prim::Add64 => both(Vpaddq),
        Prim::Sub64 => both(Vpsubq),

        Prim::MinU64 => (Vpminuq, None),
        Prim::MinS64 => (Vpminsq, None),
        Prim::MaxU64 => (Vpmaxuq, None),
        Prim::MaxS64 => (Vpmaxsq, None),
        Prim::And64 => (Vpandq, Some(Vpand)),
        Prim::Or64 => (Vporq, Some(Vpor)),
        Prim::Xor64 => (Vpxorq, Some(Vpxor)),
        Prim::Shl64 => both(Vpsllvq),
        Prim::ShrU64 => both(Vpsrlvq),
        Prim::ShrS64 => (Vpsravq, None),
        Prim::FAdd32 => both(Vaddps),
        Prim::FSub32 => both(Vsubps),
        Prim::FMul32 => both(Vmulps),
        Prim::FDiv32 => both(Vdivps),
        Prim::Sqrt32 => both(Vsqrtps),
        Prim::FAdd64 => both(Vaddpd),
        Prim::FSub64 => both(Vsubpd),
        Prim::FMul64 => both(Vmulpd),
        Prim::FDiv64 => both(Vdivpd),
        Prim::Sqrt64 => both(Vsqrtpd),
        Prim::S32ToF32 => both(Vcvtdq2ps),
        Prim::U32ToF32 => (Vcvtudq2ps, None),
        Prim::S64ToF64 => (Vcvtqq2pd, None),
        Prim::U64ToF64 => (Vcvtuqq2pd, None),
        _ => return None,
    })
}

impl Builder<'_> {
    /// Emits `prim`, if the target has it.
    pub fn primitive(&mut self, prim: Prim, args: &[Val]) -> Option<Val> {
        use Prim::*;
        let wide = self.target == Target::Avx512;
        let (a, b) = (args[0], args[args.len().min(2) - 1]);
        if let Some((avx512, avx2)) = direct(prim) {
            let id = self.target.pick(Some(avx512), avx2)?;
            let form = if prim.commutes() { Form::Commutes } else { Form::Plain };
            // A 64-bit shift has a 32-bit amount.
            let b = if a.ty == b.ty { b } else { self.zero_extend(b) };
            return Some(self.each(id, form, &[a, b][..args.len()], &[]));
        }
        Some(match prim {
            Mad32 => {
                let product = self.primitive(Mul32, &[a, b])?;
                self.primitive(Add32, &[product, args[2]])?
            }
            XorXor32 if wide => self.each(Vpternlogd, Form::Overwrites, args, &[Number(0x96)]),
            XorXor32 => {
                let first = self.primitive(Xor32, &[a, b])?;
                self.primitive(Xor32, &[first, args[2]])?
            }
            Mul64 if wide => self.each(Vpmullq, Form::Commutes, args, &[]),
            Mul64 => {
                let [high_a, high_b] = [a, b].map(|factor| self.shift_by_word(Vpsrlq, factor));
                let [low, left, right] = [[a, b], [high_a, b], [a, high_b]]
                    .map(|factors| self.each(Vpmuludq, Form::Commutes, &factors, &[]));
                let middle = self.primitive(Add64, &[left, right])?;
                let middle = self.shift_by_word(Vpsllq, middle);
                self.primitive(Add64, &[low, middle])?
            }
            MulHighU32 => self.high_product(Vpmuludq, a, b),
            MulHighS32 => self.high_product(Vpmuldq, a, b),
            FunnelLeft => {
                let amount = self.with_number(And32, args[2], 31)?;
                let width = self.constant(Type::B32, 32);
                let rest = self.primitive(Sub32, &[width, amount])?;
                let parts = [self.primitive(Shl32, &[b, amount])?, self.primitive(ShrU32, &[a, rest])?];
                self.primitive(Or32, &parts)?
            }
            MulWideU | MulWideS => {
                let factors = [a, b].map(|factor| self.zero_extend(factor));
                self.each(if prim == MulWideU { Vpmuludq } else { Vpmuldq }, Form::Commutes, &factors, &[])
            }
            ZeroExtend => self.widen(Vpmovzxdq, a),
            SignExtend => self.widen(Vpmovsxdq, a),
            Widen => self.widen(Vcvtps2pd, a),
            S32ToF64 => self.widen(Vcvtdq2pd, a),
            U32ToF64 if wide => self.widen(Vcvtudq2pd, a),
            Narrow => self.narrow(Vcvtpd2ps, a),
            Low => self.low_words(a),
            High => {
                let high = self.shift_by_word(Vpsrlq, a);
                self.low_words(high)
            }
            Pack => {
                let [low, high] = [a, b].map(|half| self.widen(Vpmovzxdq, half));
                let high = self.shift_by_word(Vpsllq, high);
                self.primitive(Or64, &[low, high])?
            }
            Fma32 => self.each(FUSED_32[0], Form::Fused(FUSED_32), args, &[]),
            Fma64 => self.each(FUSED_64[0], Form::Fused(FUSED_64), args, &[]),
            FmaRounded32(mode @ (Rounding::Zero | Rounding::Down | Rounding::Up)) if wide => {
                let result = self.primitive(Fma32, args)?;
                self.last().rounding = Some(mode);
                result
            }
            Rsqrt => {
                let operands = [self.constant(Type::B32, 1f32.to_bits().into()), self.primitive(Sqrt32, &[a])?];
                self.primitive(FDiv32, &operands)?
            }
            RoundNearest32 | RoundNearest64 => self.round(a, 0),
            RoundDown32 | RoundDown64 => self.round(a, 1),
            RoundUp32 | RoundUp64 => self.round(a, 2),
            RoundZero32 | RoundZero64 => self.round(a, 3),
            // These give their second operand for a NaN and for two zeros.
            Saturate32 => [(Vmaxps, 0f32), (Vminps, 1.0)].into_iter().fold(a, |value, (id, bound)| {
                let bound = self.constant(Type::B32, bound.to_bits().into());
                self.each(id, Form::Plain, &[value, bound], &[])
            }),
            FMin32 => self.extreme(Vminps, [FEq32, Or32], a, b)?,
            FMax32 => self.extreme(Vmaxps, [FEq32, And32], a, b)?,
            FMin64 => self.extreme(Vminpd, [FEq64, Or64], a, b)?,
            FMax64 => self.extreme(Vmaxpd, [FEq64, And64], a, b)?,
            Flush => self.flush_below(a, a, f32::MIN_POSITIVE)?,
            FlushRounded => self.flush_below(a, b, 2.0 * f32::MIN_POSITIVE)?,
            FAddFtz => {
                let sum = self.primitive(FAdd32, args)?;
                self.primitive(Flush, &[sum])?
            }
            FMulFtz | FmaFtz => {
                let plain = if prim == FMulFtz { FMul32 } else { Fma32 };
                let mut doubled = args.to_vec();
                for arg in doubled.iter_mut().step_by(2) {
                    *arg = self.primitive(FAdd32, &[*arg, *arg])?;
                }
                let results = [self.primitive(plain, args)?, self.primitive(plain, &doubled)?];
                self.primitive(FlushRounded, &results)?
            }
            F32ToS32 => {
                // The instruction gives the lowest integer for all that does not fit.
                let truncated = self.each(Vcvttps2dq, Form::Plain, &[a], &[]);
                let [beyond, largest, zero] =
                    [0x4f00_0000, i32::MAX as u64, 0].map(|bits| self.constant(Type::B32, bits));
                let (too_large, is_number) = (self.primitive(FLe32, &[beyond, a])?, self.primitive(FEq32, &[a, a])?);
                let saturated = self.select(too_large, largest, truncated);
                self.select(is_number, saturated, zero)
            }
            _ => return self.predicated(prim, args),
        })
    }

    pub(super) fn with_number(&mut self, prim: Prim, a: Val, bits: u64) -> Option<Val> {
        let number = self.constant(a.ty, bits);
        self.primitive(prim, &[a, number])
    }

    fn shift_by_word(&mut self, id: Id, a: Val) -> Val {
        self.by_piece(Type::B64, |this, piece| this.define(id, Type::B64, &[Use(a.parts[piece]), Number(32)]))
    }

    fn round(&mut self, a: Val, mode: i64) -> Val {
        const QUIET: i64 = 8;
        let id = if a.ty == Type::B64 {
            self.target.pick(Vrndscalepd, Vroundpd)
        } else {
            self.target.pick(Vrndscaleps, Vroundps)
        };
        self.each(id, Form::Plain, &[a], &[Number(mode | QUIET)])
    }

    fn extreme(&mut self, id: Id, [equal, tie]: [Prim; 2], a: Val, b: Val) -> Option<Val> {
        let winner = self.each(id, Form::Plain, &[a, b], &[]);
        let b_is_number = self.primitive(equal, &[b, b])?;
        let winner = self.select(b_is_number, winner, a);
        let (are_equal, tie) = (self.primitive(equal, &[a, b])?, self.primitive(tie, &[a, b])?);
        Some(self.select(are_equal, tie, winner))
    }

    /// `value`, or a zero of its sign where `judged` is below `limit` in magnitude.
    fn flush_below(&mut self, value: Val, judged: Val, limit: f32) -> Option<Val> {
        let magnitude = self.with_number(Prim::And32, judged, i32::MAX as u64)?;
        let is_tiny = self.with_number(Prim::LtS32, magnitude, limit.to_bits().into())?;
        let zero = self.with_number(Prim::And32, value, 1 << 31)?;
        Some(self.select(is_tiny, zero, value))
    }

    /// `multiply` takes the even words; the odd ones are moved there first.
    fn high_product(&mut self, multiply: Id, a: Val, b: Val) -> Val {
        let odd_words = |this: &mut Self, words: Temp| this.define(Vpshufd, Type::B32, &[Use(words), Number(0xf5)]);
        let [odd_a, odd_b] =
            [a, b].map(|factor| if self.is_broadcast(factor) { factor.one() } else { odd_words(self, factor.one()) });
        let [even, odd] =
            [(a.one(), b.one()), (odd_a, odd_b)].map(|(a, b)| self.define(multiply, Type::B32, &[Use(a), Use(b)]));
        // This takes the upper words of both, in an order that the next puts right.
        let mixed = self.define(Vshufps, Type::B32, &[Use(even), Use(odd), Number(0xdd)]);
        Val { ty: Type::B32, parts: [self.define(Vpshufd, Type::B32, &[Last(mixed, 4), Number(0xd8)]); 2] }
    }

    /// Like `ZeroExtend`, but free for a scalar, which has 64 bits anyway.
    fn zero_extend(&mut self, a: Val) -> Val {
        match self.scalar_place(a) {
            Some(place) => self.broadcast(Type::B64, place),
            None => self.widen(Vpmovzxdq, a),
        }
    }

    /// Applies an instruction that makes 64 bits of 32 to both halves of the lanes.
    pub(super) fn widen(&mut self, id: Id, a: Val) -> Val {
        let upper = self.temp(Type::B32);
        self.push(self.target.pick(Vextracti64x4, Vextracti128), &[HalfDef(upper), Use(a.one()), Number(1)]);
        Val { ty: Type::B64, parts: [a.one(), upper].map(|half| self.define(id, Type::B64, &[HalfUse(half)])) }
    }

    fn narrow(&mut self, id: Id, a: Val) -> Val {
        let [low, high] = a.parts.map(|part| {
            let half = self.temp(Type::B32);
            self.push(id, &[HalfDef(half), Use(part)]);
            half
        });
        let whole =
            self.define(self.target.pick(Vinserti64x4, Vinserti128), Type::B32, &[Use(low), HalfUse(high), Number(1)]);
        Val { ty: Type::B32, parts: [whole; 2] }
    }

    pub(super) fn low_words(&mut self, a: Val) -> Val {
        if self.target == Target::Avx512 {
            return self.narrow(Vpmovqd, a);
        }
        let mixed = self.define(Vshufps, Type::B32, &[Use(a.parts[0]), Use(a.parts[1]), Number(0x88)]);
        Val { ty: Type::B32, parts: [self.define(Vpermq, Type::B32, &[Use(mixed), Number(0xd8)]); 2] }
    }
}
