//! `atom` and `red`.

use ptxlab_ptx::Type::*;
use ptxlab_ptx::{Operand, Space};

use super::format::Format;
use super::memory::layout;
use super::{FLOATS, HALF_PAIRS, HALVES};
use crate::Prim::*;
use crate::lower::{Lowerer, Result};
use crate::{Op, Order, Scope, Update};

impl<'m> Lowerer<'_, 'm> {
    pub(super) fn atomic(&mut self, operands: &[Operand<'m>]) -> Result {
        if self.flag("async") {
            return self.refuse("ptxlab has no asynchronous copies or mbarriers");
        }
        let operands = self.without_cache_hints(operands);
        let name = self.required(&["add", "min", "max", "and", "or", "xor", "inc", "dec", "exch", "cas"])?;
        let (count, ty) =
            (self.vector_count(), self.ty(&[&[B16, B32, B64, B128, U32, U64, S32, S64], FLOATS, HALVES, HALF_PAIRS])?);
        let small = Format::of(ty).small;
        if small.is_some() {
            self.required(&["noftz"])?;
        }
        let returns = self.decoding.opcode == "atom";
        let by_width = |narrow, wide| Update::Apply(if ty.bits() == 64 { wide } else { narrow });
        let update = match (name, ty, small) {
            ("add", _, Some(format)) => Update::Apply(PairAdd(format)),
            ("min", _, Some(format)) => Update::Apply(PairMin(format)),
            ("max", _, Some(format)) => Update::Apply(PairMax(format)),
            ("add", F32 | F64, _) => by_width(FAdd32, FAdd64),
            ("add", U32 | S32 | U64 | S64, _) => by_width(Add32, Add64),
            ("min", U32 | U64, _) => by_width(MinU32, MinU64),
            ("min", S32 | S64, _) => by_width(MinS32, MinS64),
            ("max", U32 | U64, _) => by_width(MaxU32, MaxU64),
            ("max", S32 | S64, _) => by_width(MaxS32, MaxS64),
            ("and", B32 | B64, _) => by_width(And32, And64),
            ("or", B32 | B64, _) => by_width(Or32, Or64),
            ("xor", B32 | B64, _) => by_width(Xor32, Xor64),
            ("inc", U32, _) => Update::Apply(Increment),
            ("dec", U32, _) => Update::Apply(Decrement),
            ("exch", B32 | B64 | B128, _) if returns => Update::Exchange,
            ("cas", B16 | B32 | B64 | B128, _) if returns => Update::CompareExchange,
            _ => return self.wrong("does not have that operation for that type"),
        };
        if count > 1 && small.is_none() && ty != F32 {
            return self.wrong("takes vectors of floats only");
        }
        let (d, at, sources) = match (returns, update) {
            (true, Update::CompareExchange) => self.exactly(operands).map(|[d, at, a, b]| (Some(d), at, vec![a, b]))?,
            (true, _) => self.exactly(operands).map(|[d, at, a]| (Some(d), at, vec![a]))?,
            (false, _) => self.exactly(operands).map(|[at, a]| (None, at, vec![a]))?,
        };
        let mut data = Vec::new();
        for source in sources {
            data.extend(self.read_vector(source, ty, count)?);
        }
        let (address, space) = self.address(at, self.space())?;
        if !matches!(space, None | Some(Space::Global | Space::Shared)) {
            return self.wrong("works on global and shared memory only");
        }
        // Each element of a vector is an atomic of its own.
        let op = Op::Atomic(layout(ty, 1, space, self.ordering(Order::Relaxed, Scope::Gpu)), update);
        let elements = data.chunks(data.len() / count as usize).zip(0..);
        let old: Vec<_> =
            elements.flat_map(|(data, index)| self.access(op, address + index * ty.bits() / 8, data)).collect();
        d.map_or(Ok(()), |d| self.write_vector(d, ty, &old))
    }
}
