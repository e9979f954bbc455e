//! Identities of the primitives. A constant operand of one that commutes comes second.

use smallvec::SmallVec;

use crate::analysis::bounds::Bounds;
use crate::{Function, Prim, Type, Value};

pub enum Rewrite {
    Value(Value),
    Prim(Prim, SmallVec<[Value; 6]>),
}

fn to(prim: Prim, args: &[Value]) -> Option<Rewrite> {
    Some(Rewrite::Prim(prim, args.into()))
}

fn same(value: Value) -> Option<Rewrite> {
    Some(Rewrite::Value(value))
}

/// Something simpler that `prim` of `args` equals.
pub fn rewrite(function: &mut Function, bounds: &Bounds, prim: Prim, args: &[Value]) -> Option<Rewrite> {
    match *args {
        [a] => unary(function, bounds, prim, a),
        [a, b] => match function.as_constant(b) {
            Some(constant) => with_constant(function, bounds, prim, a, constant),
            None => binary(function, bounds, prim, a, b),
        },
        [a, b, c] => ternary(function, prim, a, b, c),
        _ => None,
    }
}

fn unary(function: &mut Function, bounds: &Bounds, prim: Prim, a: Value) -> Option<Rewrite> {
    use Prim::*;
    match (prim, function.as_prim(a)) {
        (Low, Some((ZeroExtend | SignExtend | Pack, args))) | (NotPred, Some((NotPred, args))) => same(args[0]),
        (High, Some((Pack, args))) => same(args[1]),
        (Low, Some((ShrU64 | ShrS64, &[whole, amount]))) if function.as_constant(amount) == Some(32) => {
            to(High, &[whole])
        }
        (High, _) if bounds.of(function, a).max >> 32 == 0 => same(function.constant(Type::B32, 0)),
        (SignExtend, _) if bounds.of(function, a).max >> 31 == 0 => to(ZeroExtend, &[a]),
        (Flush, Some((Flush | FAddFtz | FMulFtz | FmaFtz | FlushRounded | U32ToF32 | S32ToF32 | FromHalf, _))) => {
            same(a)
        }
        _ => None,
    }
}

fn binary(function: &mut Function, bounds: &Bounds, prim: Prim, a: Value, b: Value) -> Option<Rewrite> {
    use Prim::*;
    match (prim, function.as_prim(a), function.as_prim(b)) {
        (Pack, Some((Low, low)), Some((High, high))) if low == high => same(low[0]),
        (And32 | And64 | AndPred | Or32 | Or64 | OrPred, ..) if a == b => same(a),
        (Sub32 | Sub64 | Xor32 | Xor64 | XorPred, ..) if a == b => same(function.constant(function.ty(a), 0)),
        // Sums are what the address pass takes apart.
        (Or32 | Or64, ..) if bounds.of(function, a).bits & bounds.of(function, b).bits == 0 => {
            to(function.ty(a).pick(Add32, Add64), &[a, b])
        }
        _ => None,
    }
}

fn with_constant(function: &mut Function, bounds: &Bounds, prim: Prim, a: Value, constant: u64) -> Option<Rewrite> {
    use Prim::*;
    let ty = function.ty(a);
    let bound = bounds.of(function, a);
    let inner =
        function.as_prim(a).and_then(|(inner, args)| Some((inner, args[0], function.as_constant(*args.get(1)?)?)));
    let non_negative = bound.max <= ty.ones() >> 1;
    let power = constant.is_power_of_two()
        && (constant <= ty.ones() >> 1 || !matches!(prim, DivS32 | DivS64 | RemS32 | RemS64));
    let mut by = |prim: Prim, a, bits| to(prim, &[a, function.constant(prim.signature().0[1]?, bits)]);
    match prim {
        Add32 | Add64 | Or32 | Or64 | OrPred | Xor32 | Xor64 | XorPred if constant == 0 => same(a),
        Shl32 | Shl64 | ShrU32 | ShrU64 | ShrS32 | ShrS64 if constant == 0 => same(a),
        And32 | And64 | AndPred if bound.bits & !constant == 0 => same(a),
        MinU32 if bound.max <= constant => same(a),
        And32 | And64 | AndPred if bound.bits & constant == 0 => same(function.constant(ty, 0)),
        Mul32 | Mul64 if constant == 0 => same(function.constant(ty, 0)),
        OrPred => same(function.constant(ty, 1)),
        XorPred => to(NotPred, &[a]),
        Or32 | Or64 if bound.bits & constant == 0 => by(ty.pick(Add32, Add64), a, constant),
        Sub32 | Sub64 => by(ty.pick(Add32, Add64), a, constant.wrapping_neg()),
        Mul32 | Mul64 if power => by(ty.pick(Shl32, Shl64), a, constant.ilog2().into()),
        DivU32 | DivU64 if power => by(ty.pick(ShrU32, ShrU64), a, constant.ilog2().into()),
        RemU32 | RemU64 if power => by(ty.pick(And32, And64), a, constant - 1),
        DivS32 | DivS64 if power && non_negative => by(ty.pick(DivU32, DivU64), a, constant),
        RemS32 | RemS64 if power && non_negative => by(ty.pick(RemU32, RemU64), a, constant),
        ShrS32 | ShrS64 if non_negative => by(ty.pick(ShrU32, ShrU64), a, constant),
        Pack if constant == 0 => to(ZeroExtend, &[a]),
        Add32 | Add64 | And32 | And64 | Xor32 | Xor64 => {
            let (_, operand, first) = inner.filter(|inner| inner.0 == prim)?;
            by(prim, operand, prim.eval([first, constant, 0]))
        }
        _ => None,
    }
}

fn ternary(function: &mut Function, prim: Prim, a: Value, b: Value, c: Value) -> Option<Rewrite> {
    use Prim::*;
    if !matches!(prim, Select32 | Select64 | SelectPred) {
        return None;
    }
    match (function.as_constant(a), function.as_prim(a)) {
        (Some(holds), _) => same(if holds != 0 { b } else { c }),
        _ if b == c => same(b),
        (_, Some((NotPred, &[opposite]))) => to(prim, &[opposite, c, b]),
        _ => None,
    }
}
