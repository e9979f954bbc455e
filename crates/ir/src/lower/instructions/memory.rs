//! Loads, stores and fences.

use ptxlab_ptx::Type::{self, *};
use ptxlab_ptx::{Operand, OperandKind, Space};
use smallvec::SmallVec;

use super::movement::{join, part};
use super::{BITS, BYTES, FLOATS, INTEGERS};
use crate::lower::ssa::Variable;
use crate::lower::symbol::Symbol;
use crate::lower::{Expr, Lowerer, Result};
use crate::{Access, Address, Op, Order, Scope, Widen};

const TYPES: &[&[Type]] = &[&[B8, B128], BYTES, BITS, INTEGERS, FLOATS];
const SCOPES: [(&str, Scope); 4] =
    [("cta", Scope::Cta), ("cluster", Scope::Cluster), ("gpu", Scope::Gpu), ("sys", Scope::Sys)];
const ORDERS: [(&str, Order); 7] = [
    ("weak", Order::Weak),
    ("volatile", Order::Volatile),
    ("relaxed", Order::Relaxed),
    ("acquire", Order::Acquire),
    ("release", Order::Release),
    ("acq_rel", Order::AcquireRelease),
    ("sc", Order::Sequential),
];

/// Where an operand in brackets points.
enum Place<'a> {
    /// A generic address, and the space that it must lie in.
    Memory(Expr<'a>, Option<Space>),
    /// This many bytes into a parameter that is kept in variables.
    Words(Variable, u32),
    /// This many bytes into the kernel's parameters.
    KernelParam(u32),
}

/// How `count` values of `ty` are moved: narrow ones travel joined into words.
pub(super) fn layout(ty: Type, count: u32, space: Option<Space>, (order, scope): (Order, Scope)) -> Access {
    let size = ty.bits() / 8 * count;
    let element_size = (ty.bits() / 8).clamp(size.min(4), 8);
    let (element_size, count) = (element_size as u8, (size / element_size) as u8);
    Access { space, element_size, count, offset: 0, index_offset: 0, widen: Widen::No, order, scope }
}

impl<'a, 'm> Lowerer<'a, 'm> {
    pub(super) fn ordering(&self, order: Order, scope: Scope) -> (Order, Scope) {
        (self.choice(&ORDERS).unwrap_or(order), self.choice(&SCOPES).unwrap_or(scope))
    }

    /// Drops the modifiers that only steer caches, and the operand that one of them adds.
    pub(super) fn without_cache_hints<'o>(&self, operands: &'o [Operand<'m>]) -> &'o [Operand<'m>] {
        let has_policy = self.flag("L2::cache_hint");
        let is_hint = |modifier: &str| {
            ["ca", "cg", "cs", "lu", "cv", "wb", "wt", "nc", "mmio"].contains(&modifier)
                || ["L1::evict_", "L2::evict_"].iter().any(|prefix| modifier.starts_with(prefix))
                || ["L1::no_allocate", "L2::64B", "L2::128B", "L2::256B"].contains(&modifier)
        };
        while self.take(|modifier| is_hint(modifier).then_some(())).is_some() {}
        if has_policy && operands.len() > 2 { &operands[..operands.len() - 1] } else { operands }
    }

    /// Emits a memory operation under the instruction's guard.
    pub(super) fn access(&self, op: Op, address: Expr<'a>, data: &[Expr<'a>]) -> SmallVec<[Expr<'a>; 4]> {
        let guard = self.decoding.guard.unwrap_or_else(|| self.b.truth(true));
        let address =
            Address { guard, base: address.like(0), scale: address.like(1), bias: self.b.word(0), index: address };
        let types = match op {
            Op::Load(access) | Op::Atomic(access, _) => {
                &[if access.element_size == 8 { crate::Type::B64 } else { crate::Type::B32 }; 4][..access.count.into()]
            }
            _ => &[],
        };
        self.b.emit(op, &[&address.operands(), data].concat(), types)
    }

    fn local_word() -> Access {
        layout(B32, 1, Some(Space::Local), (Order::Weak, Scope::Sys))
    }

    pub fn load_local_word(&self, address: Expr<'a>) -> Expr<'a> {
        self.access(Op::Load(Self::local_word()), self.generic(Space::Local, address), &[])[0]
    }

    pub fn store_local_word(&self, address: Expr<'a>, word: Expr<'a>) {
        self.access(Op::Store(Self::local_word()), self.generic(Space::Local, address), &[word]);
    }

    /// The generic address that an operand stands for, and the space that it must lie in.
    pub(super) fn address(&mut self, operand: &Operand<'m>, space: Option<Space>) -> Result<(Expr<'a>, Option<Space>)> {
        let (placed, offset) = match operand.kind {
            OperandKind::Address(Some(name), offset) => (self.place_of(name, operand.span)?, offset),
            OperandKind::Element(..) => (self.address_of(operand)?, 0),
            OperandKind::Address(None, address) => {
                let address = self.b.constant(crate::Type::B64, address as u64);
                return Ok((self.generic(space.unwrap_or(Space::Global), address), space));
            }
            _ => return self.program.invalid(operand.span, "expected an address in brackets"),
        };
        let in_frame = space == Some(Space::Param) && self.current.params_in_frame;
        let space = match (placed.space, space) {
            (Space::Reg | Space::Local, _) if in_frame => Some(Space::Local),
            (Space::Reg, _) => space,
            (own, _) if space.is_none_or(|space| space == own) => Some(own),
            _ => return self.program.invalid(operand.span, "the variable is not in the instruction's state space"),
        };
        self.program.block_cooperates |= space == Some(Space::Shared);
        Ok((self.generic(space.unwrap_or(Space::Global), placed.address + offset), space))
    }

    fn place(&mut self, operand: &Operand<'m>, ty: Type, count: u32) -> Result<Place<'a>> {
        let (space, bytes) = (self.space(), u64::from(ty.bits() / 8 * count));
        if let OperandKind::Address(Some(name), offset) = operand.kind
            && space == Some(Space::Param)
            && let Some(symbol @ (Symbol::Words { size, .. } | Symbol::KernelParam { size, .. })) =
                self.find_local(name)
        {
            // Compilers read and write the padding at the end of a structure too.
            let fits = u64::try_from(offset)
                .is_ok_and(|offset| offset + bytes <= size.next_multiple_of(4) && offset % bytes.min(4) == 0);
            return match symbol {
                Symbol::KernelParam { offset: start, .. } if fits => {
                    Ok(Place::KernelParam(start as u32 + offset as u32))
                }
                Symbol::Words { first, .. } if fits => Ok(Place::Words(first, offset as u32)),
                _ => self.program.invalid(
                    operand.span,
                    format!("`{name}` has {size} bytes, so this access is outside it or misaligned"),
                ),
            };
        }
        if bytes > 16 {
            return self.refuse("an access has at most 16 bytes up to sm_90");
        }
        self.address(operand, space).map(|(address, space)| Place::Memory(address, space))
    }

    pub(super) fn load(&mut self, operands: &[Operand<'m>]) -> Result {
        let [d, at] = self.exactly(self.without_cache_hints(operands))?;
        let (count, ty, ordering) = (self.vector_count(), self.ty(TYPES)?, self.ordering(Order::Weak, Scope::Sys));
        let bits = ty.bits().min(64);
        let parts = 0..count * ty.bits() / bits;
        let from_words = |offset: u32, word: &dyn Fn(u32) -> Expr<'a>| {
            let value = |offset: u32| match bits {
                64 => word(offset / 4).binary(crate::Prim::Pack, word(offset / 4 + 1)),
                _ => word(offset / 4) >> (offset % 4 * 8),
            };
            parts.clone().map(|index| value(offset + index * bits / 8)).collect::<Vec<_>>()
        };
        let values = match self.place(at, ty, count)? {
            Place::Words(first, offset) => from_words(offset, &|index| self.b.read(first.plus(index))),
            Place::KernelParam(offset) if bits == 64 => {
                parts.map(|index| self.b.value(Op::Param(offset + 8 * index), &[], crate::Type::B64)).collect()
            }
            Place::KernelParam(offset) => {
                from_words(offset, &|index| self.b.value(Op::Param(4 * index), &[], crate::Type::B32))
            }
            Place::Memory(address, space) => {
                let joined = self.access(Op::Load(layout(ty, count, space, ordering)), address, &[]);
                parts.map(|index| part(&joined, bits, index)).collect()
            }
        };
        self.write_vector(d, ty, &values)
    }

    pub(super) fn store(&mut self, operands: &[Operand<'m>]) -> Result {
        if self.one_of(&["async", "bulk"]).is_some() {
            return self.refuse("ptxlab has no asynchronous copies or mbarriers");
        }
        let [at, a] = self.exactly(self.without_cache_hints(operands))?;
        let (count, ty, ordering) = (self.vector_count(), self.ty(TYPES)?, self.ordering(Order::Weak, Scope::Sys));
        let (values, bits) = (self.read_vector(a, ty, count)?, ty.bits().min(64));
        match self.place(at, ty, count)? {
            Place::KernelParam(_) | Place::Memory(_, Some(Space::Const | Space::Param)) => {
                return self.wrong("writes to read-only memory");
            }
            Place::Memory(address, space) => {
                drop(self.access(Op::Store(layout(ty, count, space, ordering)), address, &join(&values, bits, false)))
            }
            Place::Words(first, offset) => {
                let piece = bits.min(32);
                for index in 0..count * ty.bits() / piece {
                    let value = if bits == 64 { part(&values, 32, index) } else { values[index as usize] };
                    let offset = offset + index * piece / 8;
                    let word = first.plus(offset / 4);
                    self.assign(
                        word,
                        if piece == 32 { value } else { self.b.read(word).insert(value, offset % 4 * 8, piece) },
                    );
                }
            }
        }
        Ok(())
    }

    /// `membar` and `fence`.
    pub(super) fn fence(&mut self, operands: &[Operand<'m>]) -> Result {
        // The other proxies see the same memory here, so their fences have only to order this thread's accesses.
        let is_detail = |modifier: &str| {
            ["proxy", "alias", "async", "global", "mbarrier_init", "gl"].contains(&modifier) || modifier.contains("::")
        };
        let proxy = self.flag("proxy");
        while self.take(|modifier| is_detail(modifier).then_some(())).is_some() {}
        let default = if self.decoding.opcode == "membar" { Order::Sequential } else { Order::AcquireRelease };
        let (order, scope) = self.ordering(default, Scope::Gpu);
        if !proxy {
            self.exactly::<0>(operands)?;
        }
        self.b.emit(Op::Fence(order, scope), &[], &[]);
        Ok(())
    }
}
