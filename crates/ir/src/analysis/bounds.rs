//! How large an unsigned value can be, and which of its bits can be set.

use cranelift_entity::SecondaryMap;

use crate::{Function, Inst, Op, Options, Prim, Special, Value};

#[derive(Clone, Copy)]
pub struct Bound {
    pub max: u64,
    /// The bits that may be set.
    pub bits: u64,
}

impl Bound {
    const ANY: Self = Self { max: u64::MAX, bits: u64::MAX };

    /// At most `max`, and a multiple of two to the power of `zeros`.
    fn multiple(max: u64, zeros: u32) -> Self {
        Self { max, bits: u64::MAX.unbounded_shr(max.leading_zeros()) & u64::MAX.unbounded_shl(zeros) }
    }

    fn up_to(max: u64) -> Self {
        Self::multiple(max, 0)
    }

    fn zeros(self) -> u32 {
        self.bits.trailing_zeros()
    }
}

/// Filled in by visiting instructions in order. What has not been visited can be anything.
pub struct Bounds {
    known: SecondaryMap<Value, Bound>,
    widest_grid: u64,
}

impl Bounds {
    pub fn new(options: Options) -> Self {
        let widest_grid = if options.narrow_grid { Options::NARROW_GRID } else { i32::MAX as u32 };
        Self { known: SecondaryMap::with_default(Bound::ANY), widest_grid: widest_grid.into() }
    }

    pub fn of(&self, function: &Function, value: Value) -> Bound {
        if let Some(bits) = function.as_constant(value) {
            return Bound { max: bits, bits };
        }
        let bits = self.known[value].bits & function.ty(value).ones();
        Bound { max: self.known[value].max.min(bits), bits }
    }

    pub fn visit(&mut self, function: &Function, inst: Inst) {
        let data = &function.insts[inst];
        let bound = match data.op {
            Op::Prim(prim) => self.of_prim(function, prim, &data.args),
            Op::Special(special) => self.of_special(special),
            Op::Load(access) if access.element_size < 4 => Bound::up_to((1 << (8 * access.element_size)) - 1),
            _ => return,
        };
        self.known[data.results[0]] = bound;
    }

    fn of_special(&self, special: Special) -> Bound {
        let grid = |axis| if axis == 0 { self.widest_grid } else { 65535 };
        match special {
            Special::Thread(_) | Special::LinearThread | Special::BlockInBatch => Bound::up_to(1023),
            Special::BlockSize(_) => Bound::up_to(1024),
            Special::Block(axis) => Bound::up_to(grid(axis) - 1),
            Special::GridSize(axis) => Bound::up_to(grid(axis)),
            _ => Bound::ANY,
        }
    }

    /// A bound beyond the result's type says that it may wrap; `of` then keeps only what is known of the low bits.
    fn of_prim(&self, function: &Function, prim: Prim, args: &[Value]) -> Bound {
        use Prim::*;
        let arg = |index: usize| args.get(index).map_or(Bound::ANY, |&arg| self.of(function, arg));
        let (a, b) = (arg(0), arg(1));
        let shift = args.get(1).and_then(|&amount| function.as_constant(amount)).filter(|&amount| amount < 64);
        match (prim, shift) {
            (Add32 | Add64, _) if a.bits & b.bits != 0 => {
                Bound::multiple(a.max.saturating_add(b.max), a.zeros().min(b.zeros()))
            }
            (Add32 | Add64 | Or32 | Or64 | Xor32 | Xor64, _) => {
                Bound { max: a.max.saturating_add(b.max), bits: a.bits | b.bits }
            }
            (Mul32 | Mul64, _) => Bound::multiple(a.max.saturating_mul(b.max), a.zeros() + b.zeros()),
            (And32 | And64, _) => Bound { max: a.max.min(b.max), bits: a.bits & b.bits },
            (Shl32 | Shl64, Some(shift)) => Bound { max: a.max.saturating_mul(1 << shift), bits: a.bits << shift },
            (ShrU32 | ShrU64, Some(shift)) => Bound { max: a.max >> shift, bits: a.bits >> shift },
            (ShrU32 | ShrU64, None) => Bound::up_to(a.max),
            (MinU32 | MinU64, _) => Bound::up_to(a.max.min(b.max)),
            (Select32 | Select64, _) => Bound { max: b.max.max(arg(2).max), bits: b.bits | arg(2).bits },
            (ZeroExtend | Low, _) => a,
            (CountOnes | LeadingZeros, _) => Bound::up_to(32),
            (ToHalf | ToBfloat, _) => Bound::up_to(0xffff),
            _ => Bound::ANY,
        }
    }
}
