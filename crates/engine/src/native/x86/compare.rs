//! Predicates. In AVX-512 one is a mask register; in AVX2 it is a vector of words that are all ones or zero.

use ptxlab_ir::{Prim, Type};

use super::assembler::Id;
use super::assembler::ids::*;
use super::machine::Operand::{Last, Memory, Number, Scratch, Use};
use super::machine::{Base, Builder, Form, Home, Place, Target, Temp, Val, element_size};

/// The conditions, as both integer and float comparisons encode them.
const EQUAL: i64 = 0;
const LESS: i64 = 1;
const AT_MOST: i64 = 2;
const UNEQUAL: i64 = 4;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Signed,
    Unsigned,
    Float,
}

fn comparison(prim: Prim) -> Option<(Kind, i64)> {
    use Prim::*;
    Some(match prim {
        Eq32 | Eq64 => (Kind::Signed, EQUAL),
        Ne32 | Ne64 => (Kind::Signed, UNEQUAL),
        LtS32 | LtS64 => (Kind::Signed, LESS),
        LeS32 | LeS64 => (Kind::Signed, AT_MOST),
        LtU32 | LtU64 => (Kind::Unsigned, LESS),
        LeU32 | LeU64 => (Kind::Unsigned, AT_MOST),
        FEq32 | FEq64 => (Kind::Float, EQUAL),
        FLt32 | FLt64 => (Kind::Float, LESS),
        FLe32 | FLe64 => (Kind::Float, AT_MOST),
        _ => return None,
    })
}

fn predicate(temp: Temp) -> Val {
    Val { ty: Type::Pred, parts: [temp; 2] }
}

impl Builder<'_> {
    /// The primitives that give or take predicates.
    pub(super) fn predicated(&mut self, prim: Prim, args: &[Val]) -> Option<Val> {
        let (a, b) = (args[0], args[args.len().min(2) - 1]);
        Some(match prim {
            Prim::AndPred => self.logic(Kandw, Vpand, a, b),
            Prim::OrPred => self.logic(Korw, Vpor, a, b),
            Prim::XorPred => self.logic(Kxorw, Vpxor, a, b),
            Prim::NotPred => self.not(a),
            Prim::SelectPred | Prim::Select32 | Prim::Select64 => self.select(a, b, args[2]),
            _ => {
                let (kind, condition) = comparison(prim)?;
                if self.target == Target::Avx512 {
                    self.compare_to_mask(kind, condition, a, b)
                } else {
                    self.compare_to_words(kind, condition, a, b)?
                }
            }
        })
    }

    pub(super) fn logic(&mut self, on_masks: Id, on_words: Id, a: Val, b: Val) -> Val {
        predicate(self.define(self.target.pick(on_masks, on_words), Type::Pred, &[Use(a.one()), Use(b.one())]))
    }

    fn not(&mut self, a: Val) -> Val {
        if self.target == Target::Avx512 {
            return predicate(self.define(Knotw, Type::Pred, &[Use(a.one())]));
        }
        let ones = self.constant(Type::B32, u32::MAX.into());
        self.logic(Kxorw, Vpxor, a, ones)
    }

    fn compare_to_mask(&mut self, kind: Kind, condition: i64, a: Val, b: Val) -> Val {
        let [narrow, wide] = match kind {
            Kind::Signed => [Vpcmpd, Vpcmpq],
            Kind::Unsigned => [Vpcmpud, Vpcmpuq],
            Kind::Float => [Vcmpps, Vcmppd],
        };
        let id = if a.ty == Type::B64 { wide } else { narrow };
        let masks = self.by_piece(a.ty, |this, piece| {
            this.define(
                id,
                Type::Pred,
                &[Use(a.parts[piece]), Last(b.parts[piece], element_size(a.ty)), Number(condition)],
            )
        });
        predicate(if a.ty == Type::B64 {
            self.define(Kunpckbw, Type::Pred, &[Use(masks.parts[1]), Use(masks.parts[0])])
        } else {
            masks.one()
        })
    }

    /// Integers have only "equal" and signed "greater".
    fn compare_to_words(&mut self, kind: Kind, condition: i64, mut a: Val, mut b: Val) -> Option<Val> {
        let [float, equal, greater] =
            if a.ty == Type::B64 { [Vcmppd, Vpcmpeqq, Vpcmpgtq] } else { [Vcmpps, Vpcmpeqd, Vpcmpgtd] };
        if kind == Kind::Unsigned {
            let (xor, sign) = (if a.ty == Type::B64 { Prim::Xor64 } else { Prim::Xor32 }, a.ty.ones() / 2 + 1);
            (a, b) = (self.with_number(xor, a, sign)?, self.with_number(xor, b, sign)?);
        }
        let form = Form::Plain;
        let (truths, negate) = match (kind, condition) {
            (Kind::Float, _) => (self.each(float, form, &[a, b], &[Number(condition)]), false),
            (_, EQUAL | UNEQUAL) => (self.each(equal, form, &[a, b], &[]), condition == UNEQUAL),
            (_, LESS) => (self.each(greater, form, &[b, a], &[]), false),
            _ => (self.each(greater, form, &[a, b], &[]), true),
        };
        let truths = predicate(if a.ty == Type::B64 { self.low_words(truths) } else { truths }.one());
        Some(if negate { self.not(truths) } else { truths })
    }

    /// `condition` with a register for each piece of a value of `ty`.
    pub(super) fn condition_for(&mut self, condition: Val, ty: Type) -> [Temp; 2] {
        match (ty, self.target) {
            (Type::B64, Target::Avx512) => {
                [condition.one(), self.define(Kshiftrw, Type::Pred, &[Use(condition.one()), Number(8)])]
            }
            (Type::B64, Target::Avx2) => self.widen(Vpmovsxdq, condition).parts,
            _ => condition.parts,
        }
    }

    pub(super) fn select(&mut self, condition: Val, then: Val, otherwise: Val) -> Val {
        let ty = then.ty;
        if ty == Type::Pred {
            let [then, otherwise] =
                [self.logic(Kandw, Vpand, condition, then), self.logic(Kandnw, Vpandn, condition, otherwise)];
            return self.logic(Korw, Vpor, then, otherwise);
        }
        let conditions = self.condition_for(condition, ty);
        self.by_piece(ty, |this, piece| {
            let choices =
                [Use(otherwise.parts[piece]), Last(then.parts[piece], element_size(ty)), Use(conditions[piece])];
            if this.target == Target::Avx2 {
                return this.define(Vblendvps, ty, &choices);
            }
            let result = this.define(if ty == Type::B64 { Vpblendmq } else { Vpblendmd }, ty, &choices[..2]);
            this.last().mask = Some((conditions[piece], false));
            result
        })
    }

    /// The predicate whose bits are at `place`.
    pub(super) fn load_predicate(&mut self, place: Place) -> Val {
        if self.target == Target::Avx512 {
            return predicate(self.at(Home::Whole(place), true));
        }
        let bytes = self.define(Vpbroadcastb, Type::B32, &[Memory(place, 1)]);
        let bits = self.at(Home::Whole(Place { base: Base::Frame, offset: super::function::LANE_BITS }), false);
        let own = self.define(Vpand, Type::B32, &[Use(bytes), Use(bits)]);
        predicate(self.define(Vpcmpeqd, Type::Pred, &[Use(own), Use(bits)]))
    }

    /// The scalar predicate at `place`, for all lanes.
    pub(super) fn spread_predicate(&mut self, place: Place) -> Val {
        let known = self.frame.truths.iter().find(|truth| truth.0 == place).map(|truth| truth.1);
        let offset = known.unwrap_or_else(|| {
            let offset = self.frame.reserve(8);
            self.frame.truths.push((place, offset));
            offset
        });
        let place = Place { base: Base::Frame, offset };
        predicate(
            self.at(self.target.pick(Home::Whole(place), Home::Broadcast(place, 4)), self.target == Target::Avx512),
        )
    }

    pub(super) fn store_predicate(&mut self, place: Place, value: Val) {
        if self.target == Target::Avx512 {
            self.push(Kmovw, &[Memory(place, 2), Use(value.one())]);
        } else {
            self.push(Vmovmskps, &[Scratch, Use(value.one())]).form = Form::StoresScratch(place);
        }
    }
}
