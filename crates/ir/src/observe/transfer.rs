//! The shadow of a primitive's result. Moving, selecting and packing keep bytes as they are; all else computes.

use smallvec::SmallVec;

use super::shadow::{Pass, Shadow};
use crate::Prim::{self, *};
use crate::primitive::SmallFloat;
use crate::primitive::unset::{BYTES, COMPUTED};
use crate::{Type, Value};

/// A bit for each byte of `bits` of which `holds`.
fn bytes_where(bits: u64, holds: impl Fn(u8) -> bool) -> u32 {
    bits.to_le_bytes().into_iter().rev().fold(0, |bytes, byte| bytes << 1 | u32::from(holds(byte)))
}

impl Pass<'_> {
    pub fn transfer(&mut self, prim: Prim, args: &[Value]) -> Shadow {
        if args.iter().all(|&arg| self.is_set(arg)) {
            return Shadow::Set;
        }
        let (a, b) = (args[0], args[args.len().min(2) - 1]);
        let width = if self.function.ty(a) == Type::B64 { BYTES } else { 0x0f };
        let apart = self.bounds.of(self.function, a).bits & self.bounds.of(self.function, b).bits == 0;
        let (first, second) = (self.shadows[a].clone(), self.shadows[b].clone());
        match prim {
            Add32 | Add64 | Or32 | Or64 | Xor32 | Xor64 if apart => self.join(first, second),
            Add32 | Add64 | Sub32 | Sub64 | Mul32 | Mul64
                if matches!(first, Shadow::Is(_)) || matches!(second, Shadow::Is(_)) =>
            {
                let shadows = [self.settle(first), self.settle(second)];
                Shadow::Is(self.prim(UnsetCarry, &shadows))
            }
            Or32 | Or64 | Xor32 | Xor64 => {
                let filled = self.function.as_constant(b).filter(|_| matches!(prim, Or32 | Or64)).unwrap_or(0);
                let either = self.join(first, second);
                self.keep(either, width & bytes_where(filled, |byte| byte != 0xff), COMPUTED)
            }
            And32 | And64 | AndPred | OrPred => {
                let (first, second) = (self.unless_absorbed(prim, a, b), self.unless_absorbed(prim, b, a));
                self.join(first, second)
            }
            NotPred => first,
            Select32 | Select64 | SelectPred => {
                let chosen = if self.is_set(b) && self.is_set(args[2]) {
                    Shadow::Set
                } else {
                    let operands = [a, self.shadow(b), self.shadow(args[2])];
                    Shadow::Is(self.prim(Select32, &operands))
                };
                let by_condition = self.mix(&[a]);
                self.join(chosen, by_condition)
            }
            Shl32 | Shl64 | ShrU32 | ShrU64 | ShrS32 | ShrS64 => self.shifted(prim, a, b, width),
            FunnelLeft => {
                let (limit, word) = (self.word(31), self.word(32));
                let left = self.prim(And32, &[args[2], limit]);
                let right = self.prim(Sub32, &[left, word]);
                let (low, high) = (self.shift(first, right, width), self.shift(second, left, width));
                let (moved, by_amount) = (self.join(low, high), self.mix(&args[2..]));
                self.join(moved, by_amount)
            }
            PermuteBytes => {
                let operands = [self.settle(first), self.settle(second), args[2]];
                let (moved, by_selectors) = (self.prim(UnsetPermute, &operands), self.mix(&args[2..]));
                self.join(Shadow::Is(moved), by_selectors)
            }
            Low | ZeroExtend => self.keep(first, 0x0f, 0),
            SignExtend => {
                let (low, sign) = (self.keep(first.clone(), 0x0f, 0), self.keep(first, 0x08, 0xf0));
                self.join(low, sign)
            }
            High => {
                let down = self.word(-32i32 as u32);
                self.shift(first, down, BYTES)
            }
            Pack => {
                let up = self.word(32);
                let (low, high) = (self.keep(first, 0x0f, 0), self.shift(second, up, BYTES));
                self.join(low, high)
            }
            FromHalf | FromSmall(SmallFloat::F16 | SmallFloat::Bf16) => self.keep(first, 0x03, BYTES | COMPUTED),
            FromSmall(SmallFloat::E4m3 | SmallFloat::E5m2) => self.keep(first, 0x01, BYTES | COMPUTED),
            _ => self.mix(args),
        }
    }

    /// The shadow of something that is computed from all bytes of `values`.
    pub fn mix(&mut self, values: &[Value]) -> Shadow {
        let mut parts = SmallVec::<[Value; 3]>::new();
        for &value in values {
            let own = match self.shadows[value].clone() {
                Shadow::Set => SmallVec::new(),
                Shadow::Is(shadow) => [shadow][..].into(),
                Shadow::Mixes(own) => own,
            };
            for part in own {
                if parts.len() == 3 && !parts.contains(&part) {
                    parts = [self.settle(Shadow::Mixes(parts))][..].into();
                }
                if !parts.contains(&part) {
                    parts.push(part);
                }
            }
        }
        if parts.is_empty() { Shadow::Set } else { Shadow::Mixes(parts) }
    }

    pub fn join(&mut self, a: Shadow, b: Shadow) -> Shadow {
        match (a, b) {
            (Shadow::Set, only) | (only, Shadow::Set) => only,
            (a, b) => {
                let shadows = [self.settle(a), self.settle(b)];
                Shadow::Is(self.prim(UnsetJoin, &shadows))
            }
        }
    }

    /// Only `bytes` of the shadow, and `extra` if any of them is unset.
    fn keep(&mut self, shadow: Shadow, bytes: u32, extra: u32) -> Shadow {
        if matches!(shadow, Shadow::Set) || bytes == 0 {
            return Shadow::Set;
        }
        let operands = [self.settle(shadow), self.word(bytes), self.word(extra)];
        Shadow::Is(self.prim(UnsetKeep, &operands))
    }

    fn shift(&mut self, shadow: Shadow, left: Value, width: u32) -> Shadow {
        if matches!(shadow, Shadow::Set) {
            return shadow;
        }
        let operands = [self.settle(shadow), left, self.word(width)];
        Shadow::Is(self.prim(UnsetShift, &operands))
    }

    fn shifted(&mut self, prim: Prim, value: Value, amount: Value, width: u32) -> Shadow {
        let (shadow, constant) = (self.shadows[value].clone(), self.function.as_constant(amount));
        if constant == Some(0) {
            return shadow;
        }
        let zero = self.word(0);
        let left = if matches!(prim, Shl32 | Shl64) { amount } else { self.prim(Sub32, &[zero, amount]) };
        let mut moved = self.shift(shadow.clone(), left, width);
        if matches!(prim, ShrS32 | ShrS64) {
            let filled = constant.map_or(width, |bits| width & !width.unbounded_shr(bits.div_ceil(8) as u32));
            let sign = self.keep(shadow, width.div_ceil(2), filled);
            moved = self.join(moved, sign);
        }
        let by_amount = self.mix(&[amount]);
        self.join(moved, by_amount)
    }

    /// What `value` adds to the shadow of a conjunction or disjunction with `other`, which may decide it alone.
    fn unless_absorbed(&mut self, prim: Prim, value: Value, other: Value) -> Shadow {
        let (ty, mut shadow) = (self.function.ty(value), self.shadows[value].clone());
        if ty != Type::Pred {
            let bits = self.bounds.of(self.function, other).bits;
            let takes_whole_bytes =
                self.function.as_constant(other).is_some() && bytes_where(bits, |byte| byte != 0 && byte != 0xff) == 0;
            shadow =
                self.keep(shadow, bytes_where(bits, |byte| byte != 0), if takes_whole_bytes { 0 } else { COMPUTED });
        }
        if matches!(shadow, Shadow::Set) || ty != Type::Pred && self.function.as_constant(other).is_some() {
            return shadow;
        }
        let (zero, nothing) = (self.word(0), self.function.constant(ty, 0));
        let mut absorbs = match prim {
            OrPred => other,
            AndPred => self.prim(NotPred, &[other]),
            _ => self.prim(ty.pick(Eq32, Eq64), &[other, nothing]),
        };
        if !self.is_set(other) {
            let its_shadow = self.shadow(other);
            let is_set = self.prim(Eq32, &[its_shadow, zero]);
            absorbs = self.prim(AndPred, &[absorbs, is_set]);
        }
        let operands = [absorbs, zero, self.settle(shadow)];
        Shadow::Is(self.prim(Select32, &operands))
    }
}
