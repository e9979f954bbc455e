//! Moves between registers, and between the address spaces.

use ptxlab_ptx::Type::*;
use ptxlab_ptx::{Operand, OperandKind, Space};
use smallvec::SmallVec;

use super::{BITS, FLOATS, INTEGERS};
use crate::Prim;
use crate::address_space::{self, window};
use crate::lower::symbol::carrier;
use crate::lower::{Expr, Lowerer, Result};

/// Joins values of `bits` bits, lowest first, into words or, if `wide`, into 64-bit values.
pub(super) fn join<'a>(parts: &[Expr<'a>], bits: u32, wide: bool) -> SmallVec<[Expr<'a>; 4]> {
    match bits {
        _ if parts.len() == 1 => parts.into(),
        ..32 => join(&parts.chunks(2).map(|pair| pair[0].beside(pair[1], bits)).collect::<Vec<_>>(), 2 * bits, wide),
        32 if wide => parts.chunks(2).map(|pair| pair[0].binary(Prim::Pack, pair[1])).collect(),
        _ => parts.into(),
    }
}

/// Part `index` of `bits` bits of what `join` made.
pub(super) fn part<'a>(joined: &[Expr<'a>], bits: u32, index: u32) -> Expr<'a> {
    let width = joined[0].width();
    let (whole, start) = (joined[(index * bits / width) as usize], index * bits % width);
    match start {
        _ if bits == width => whole,
        ..32 => whole.low() >> start,
        _ => whole.high() >> (start - 32),
    }
}

impl<'a, 'm> Lowerer<'a, 'm> {
    pub(super) fn vector_count(&self) -> u32 {
        self.choice(&[("v2", 2), ("v4", 4), ("v8", 8)]).unwrap_or(1)
    }

    pub(super) fn mov(&mut self, operands: &[Operand<'m>]) -> Result {
        let [d, a] = self.exactly(operands)?;
        let (count, ty) = (self.vector_count(), self.ty(&[&[Pred, B128], BITS, INTEGERS, FLOATS])?);
        let (parts_in, parts_out) = (self.part_count(a)?, self.part_count(d)?);
        if count > 1 || ty == B128 && parts_in * parts_out == 1 {
            let values = self.read_vector(a, ty, count)?;
            return self.write_vector(d, ty, &values);
        }
        let parts = parts_in * parts_out;
        if parts == 1 {
            let value = self.read(a, ty)?;
            return self.write(d, ty, value);
        }
        let part_type = [B8, B16, B32, B64].into_iter().find(|part| part.bits() * parts == ty.bits());
        let Some(part_type) = part_type.filter(|_| parts_in.min(parts_out) == 1 && parts <= 4) else {
            return self.wrong("packs or unpacks two or four values that make up its type");
        };
        if parts_in > 1 {
            let values = self.read_vector(a, part_type, parts)?;
            self.write_vector(d, ty, &join(&values, part_type.bits(), true))
        } else {
            let whole = self.read_vector(a, ty, 1)?;
            let values: Vec<_> = (0..parts).map(|index| part(&whole, part_type.bits(), index)).collect();
            self.write_vector(d, part_type, &values)
        }
    }

    fn part_count(&mut self, operand: &Operand<'m>) -> Result<u32> {
        Ok(match &operand.kind {
            OperandKind::Vector(parts) => parts.len() as u32,
            _ => self.as_register(operand)?.map_or(1, |register| register.components),
        })
    }

    /// Takes the state space. Without clusters, a cluster's shared memory is the block's.
    pub(super) fn space(&self) -> Option<Space> {
        self.take(|modifier| match modifier {
            "global" => Some(Space::Global),
            "shared" | "shared::cta" | "shared::cluster" => Some(Space::Shared),
            "local" => Some(Space::Local),
            "const" => Some(Space::Const),
            "param" | "param::entry" | "param::func" => Some(Space::Param),
            _ => None,
        })
    }

    /// The generic address of `address` in `space`.
    pub(super) fn generic(&self, space: Space, address: Expr<'a>) -> Expr<'a> {
        if space == Space::Global { address.long(false) } else { address.low().long(false) + window(space) }
    }

    pub(super) fn convert_address(&mut self, operands: &[Operand<'m>]) -> Result {
        let [d, a] = self.exactly(operands)?;
        let (from_generic, ty) = (self.flag("to"), self.ty(&[&[U64]])?);
        let Some(mut space) = self.space() else { return self.lacks("a state space") };
        if space == Space::Param && self.current.params_in_frame {
            space = Space::Local;
        }
        self.program.local_escapes |= space == Space::Local;
        let address = self.read(a, ty)?;
        self.write(d, ty, if from_generic { address - window(space) } else { address + window(space) })
    }

    pub(super) fn is_space(&mut self, operands: &[Operand<'m>]) -> Result {
        let [d, a] = self.exactly(operands)?;
        let Some(space) = self.space() else { return self.lacks("a state space") };
        let upper = self.read(a, U64)?.high();
        let is_in = |space| upper.equals(window(space) / address_space::WINDOW_SIZE);
        // Kernel parameters count as global too.
        let holds = match space {
            Space::Global => !(is_in(Space::Shared) | is_in(Space::Local) | is_in(Space::Const)),
            _ => is_in(space),
        };
        self.write(d, Pred, holds)
    }

    pub(super) fn alloca(&mut self, operands: &[Operand<'m>]) -> Result {
        let ty = self.ty(&[&[U32, U64]])?;
        let (d, size, align) = match operands {
            [d, size, align] => (d, size, self.read(align, U32)?.max(false, 8)),
            _ => self.exactly(operands).map(|[d, size]| (d, size, self.b.word(8)))?,
        };
        // Any size beyond the stack overflows it, and this one does so without wrapping.
        let size = self.read(size, ty)?.min(false, 1 << 30).low();
        let start = (self.b.read(self.frame.stack_pointer) + align - 1) & -align;
        self.grow_stack(start + size);
        self.declare_local(start, size);
        self.write(d, ty, start.resize(false, carrier(ty)))
    }

    /// `stacksave` and `stackrestore`.
    pub(super) fn stack_pointer(&mut self, operands: &[Operand<'m>]) -> Result {
        let [register] = self.exactly(operands)?;
        let ty = self.ty(&[&[U32, U64]])?;
        if self.decoding.opcode == "stacksave" {
            return self.write(register, ty, self.b.read(self.frame.stack_pointer).resize(false, carrier(ty)));
        }
        let saved = self.read(register, ty)?.low();
        self.assign(self.frame.stack_pointer, saved);
        Ok(())
    }
}
