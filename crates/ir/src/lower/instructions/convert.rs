//! `cvt`.

use ptxlab_ptx::Operand;
use ptxlab_ptx::Type::{self, *};

use super::format::Format;
use super::{BYTES, FLOATS, HALF_PAIRS, HALVES, INTEGERS, is_integer, is_signed};
use crate::Prim::{self, *};
use crate::lower::symbol::carrier;
use crate::lower::{Expr, Lowerer, Result};
use crate::primitive::Rounding::{self, Nearest, Odd};
use crate::primitive::SmallFloat;

const BYTE_PAIRS: &[Type] = &[E4m3x2, E5m2x2];
const TYPES: &[&[Type]] = &[BYTES, INTEGERS, FLOATS, HALVES, HALF_PAIRS, BYTE_PAIRS, &[Tf32]];
/// For each rounding to an integer, its primitive in f32 and in f64.
const INTEGER_ROUNDINGS: [(&str, (Prim, Prim)); 4] = [
    ("rni", (RoundNearest32, RoundNearest64)),
    ("rzi", (RoundZero32, RoundZero64)),
    ("rmi", (RoundDown32, RoundDown64)),
    ("rpi", (RoundUp32, RoundUp64)),
];

/// Clamps an extended integer of type `from` to the range of `to`.
fn saturate_integer(value: Expr, from: Type, to: Type) -> Expr {
    let largest = |ty: Type| u64::MAX >> (64 - ty.bits() + u32::from(is_signed(ty)));
    let signed = is_signed(from);
    let lowered = if largest(to) < largest(from) { value.min(signed, largest(to)) } else { value };
    match (signed, is_signed(to)) {
        (true, false) => lowered.max(true, 0),
        (true, true) if to.bits() < from.bits() => lowered.max(true, !largest(to)),
        _ => lowered,
    }
}

/// An extended integer as an f64, or else as an f32.
fn integer_to_float(value: Expr, signed: bool, to_f64: bool, mode: Rounding) -> Expr {
    let pick = |if_signed, if_unsigned| if signed { if_signed } else { if_unsigned };
    let wide = match (value.width(), to_f64, mode) {
        (32, false, Nearest) => return value.unary(pick(S32ToF32, U32ToF32)),
        (32, ..) => value.unary(pick(S32ToF64, U32ToF64)),
        (_, true, Nearest) => value.unary(pick(S64ToF64, U64ToF64)),
        _ => {
            let high = value.high().unary(pick(S32ToF64, U32ToF64)).binary(FMul64, 2f64.powi(32));
            high.binary(FAddRounded64(if to_f64 { mode } else { Odd }), value.low().unary(U32ToF64))
        }
    };
    if to_f64 { wide } else { wide.narrowed(mode, false) }
}

/// Truncates an f32 or f64, saturating.
fn float_to_integer(value: Expr, to: Type) -> Expr {
    let (signed, from_f64) = (is_signed(to), value.width() == 64);
    if to.bits() == 64 {
        return (if from_f64 { value } else { value.unary(Widen) }).unary(if signed { F64ToS64 } else { F64ToU64 });
    }
    let word = value.unary(if signed { value.ty.pick(F32ToS32, F64ToS32) } else { value.ty.pick(F32ToU32, F64ToU32) });
    let narrow = saturate_integer(word, if signed { S32 } else { U32 }, to);
    if from_f64 && to.bits() < 32 { value.is_number().select(narrow, 1 << (to.bits() - 1)) } else { narrow }
}

impl<'a, 'm> Lowerer<'a, 'm> {
    pub(super) fn convert(&mut self, operands: &[Operand<'m>]) -> Result {
        if self.flag("pack") {
            return self.pack_integers(operands);
        }
        let (to, from) = (self.ty(TYPES)?, self.ty(TYPES)?);
        if to == Tf32 || Format::of(to).count == 2 || Format::of(from).count == 2 || from == Tf32 {
            return self.convert_special(operands, to, from);
        }
        let [d, a] = self.exactly(operands)?;
        let (a, saturate, ftz) =
            (self.read_truncated(a, from)?, self.flag("sat"), [to, from].contains(&F32) && self.flag("ftz"));
        let extended = || a.extend(is_signed(from), from.bits());
        // An H100 does not flush what it converts to f16.
        let float = || Format::of(from).unpack(a, 0, ftz && from == F32 && to != F16);
        let result = match (is_integer(to), is_integer(from)) {
            (true, true) if saturate => saturate_integer(extended(), from, to).resize(is_signed(from), carrier(to)),
            (true, true) if to.bits() <= from.bits() => a.resize(false, carrier(to)),
            (true, true) => extended().resize(is_signed(from), carrier(to)),
            (true, false) => match self.choice(&INTEGER_ROUNDINGS) {
                Some((RoundZero32, _)) => float_to_integer(float(), to),
                Some((narrow, wide)) => float_to_integer(float().unary(a.ty.pick(narrow, wide)), to),
                None => return self.lacks("a rounding to an integer such as .rzi"),
            },
            (false, true) => {
                let Some(mode) = self.rounding() else { return self.lacks("a rounding modifier such as .rn") };
                let first_mode = if HALVES.contains(&to) { Odd } else { mode };
                self.finish_float(
                    integer_to_float(extended(), is_signed(from), to == F64, first_mode),
                    to,
                    mode,
                    saturate,
                )
            }
            (false, false) => self.between_floats(float(), to, from, ftz, saturate)?,
        };
        self.write_extended(d, to, result)
    }

    fn between_floats(&self, value: Expr<'a>, to: Type, from: Type, ftz: bool, saturate: bool) -> Result<Expr<'a>> {
        let (to_integer, mode) = (self.choice(&INTEGER_ROUNDINGS), self.rounding());
        if mode.is_none() && to.bits() < from.bits() {
            return self.lacks("a rounding modifier such as .rn");
        }
        let mode = mode.unwrap_or(Nearest);
        let value = to_integer.map_or(value, |(narrow, wide)| value.unary(value.ty.pick(narrow, wide)));
        let value = match (from, to) {
            (F64, F64) => value,
            (F64, F32) => value.narrowed(mode, ftz),
            (F64, _) => value.narrowed(Odd, false),
            (_, F64) => value.unary(Widen),
            (Bf16, F32) if ftz => value.unary(Flush),
            _ => value,
        };
        Ok(self.finish_float(value, to, mode, saturate))
    }

    /// Clamps as the modifiers say, and rounds to a format narrower than f32.
    fn finish_float(&self, value: Expr<'a>, to: Type, mode: Rounding, saturate: bool) -> Expr<'a> {
        let [relu, finite] = ["relu", "satfinite"].map(|name| HALVES.contains(&to) && self.flag(name));
        let clamped = if saturate {
            value.saturated()
        } else if relu {
            value.rectified()
        } else {
            value
        };
        Format::of(to).round(clamped, mode, finite)
    }

    /// To tf32, and to or from pairs.
    fn convert_special(&mut self, operands: &[Operand<'m>], to: Type, from: Type) -> Result {
        let modes = [("rn", Nearest), ("rz", Rounding::Zero), ("rna", Rounding::NearestAway)];
        let Some(mode) = self.choice(&modes[..if to == Tf32 { 3 } else { 2 }]) else {
            return self.lacks("a rounding modifier such as .rn");
        };
        let (relu, finite) = (self.flag("relu"), self.flag("satfinite"));
        let (d, values) = match (to, from) {
            (Tf32, F32) => {
                let [d, a] = self.exactly(operands)?;
                let a = self.read(a, F32)?;
                // `.rna` cuts a NaN off before it looks at it, which can leave an infinity.
                (d, [if mode == Rounding::NearestAway { a.is_number().select(a, a & !0x1fff) } else { a }; 2])
            }
            (_, F32) => {
                let [d, high, low] = self.exactly(operands)?;
                (d, self.read_all([low, high], F32)?)
            }
            (E4m3x2 | E5m2x2, F16x2 | Bf16x2) | (F16x2 | Bf16x2, E4m3x2 | E5m2x2) => {
                let [d, a] = self.exactly(operands)?;
                let a = self.read_truncated(a, from)?;
                (d, [0, 1].map(|index| Format::of(from).unpack(a, index, false)))
            }
            _ => return self.wrong("is not a conversion that PTX has"),
        };
        let values = values.map(|value| if relu { value.rectified() } else { value });
        let format = Format::of(to);
        let result = match to {
            Tf32 => values[0].unary(ToSmall(((SmallFloat::Tf32, mode), finite))) << 13,
            _ => format.pack(|index| format.round(values[index as usize], mode, finite)),
        };
        self.write_extended(d, to, result)
    }

    fn pack_integers(&mut self, operands: &[Operand<'m>]) -> Result {
        self.required(&["sat"])?;
        let name = self.required(&["u16", "s16", "u8", "s8", "u4", "s4", "u2", "s2"])?;
        let bits: u32 = name[1..].parse().expect("the names above");
        self.ty(&[&[S32]])?;
        let (d, high, low, rest) = if bits == 16 {
            self.exactly(operands).map(|[d, high, low]| (d, high, low, self.b.word(0)))?
        } else {
            let [d, high, low, rest] = self.exactly(operands)?;
            (d, high, low, self.read(rest, self.ty(&[&[B32]])?)?)
        };
        let [low, high] = self.read_all([low, high], S32)?.map(|value| value.clamp_to(name.starts_with('s'), bits));
        self.write(d, U32, low.beside(high.beside(rest, bits), bits))
    }
}
