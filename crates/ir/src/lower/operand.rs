//! Reads and writes operands.

use ptxlab_ptx::{self as ptx, Constant, Operand, OperandKind, Space, Span};
use smallvec::{SmallVec, smallvec};

use super::instructions::{is_integer, is_signed};
use super::symbol::{Placed, Register, Symbol, carrier};
use super::{Expr, Lowerer, Result};
use crate::address_space::function_address;
use crate::primitive::{Rounding, SmallFloat};
use crate::{Prim, Type};

/// The bits of `constant` as a value of `ty`.
pub fn constant_bits(constant: Constant, ty: ptx::Type) -> std::result::Result<u64, &'static str> {
    use ptx::Type::*;
    let small = |format: SmallFloat, value: f64| {
        let odd = Prim::NarrowRounded(Rounding::Odd).eval([value.to_bits(), 0, 0]);
        format.encode(Rounding::Nearest, false, f32::from_bits(odd as u32)).into()
    };
    let value = match (constant, ty) {
        (Constant::Int(bits), Pred) => return Ok((bits != 0).into()),
        (Constant::Int(_), F32 | F64) => {
            return Err("a floating-point value needs a constant such as 1.0 or 0f3F800000");
        }
        (Constant::Int(bits), _) => return Ok(bits),
        (Constant::F32(bits), F32 | B32) => return Ok(bits.into()),
        (Constant::F32(bits), _) => f32::from_bits(bits).into(),
        (Constant::F64(bits), _) => f64::from_bits(bits),
    };
    match ty {
        F64 | B64 => Ok(value.to_bits()),
        F32 | B32 => Ok((value as f32).to_bits().into()),
        F16 => Ok(small(SmallFloat::F16, value)),
        Bf16 => Ok(small(SmallFloat::Bf16, value)),
        _ => Err("an integer cannot be given as a floating-point constant"),
    }
}

/// How a register must fit the instruction's type.
#[derive(Clone, Copy)]
enum Fit {
    /// The register has the width of the type.
    Exact,
    /// It may be wider, as for `ld`, `st` and `cvt`.
    Wider,
}

impl<'a, 'm> Lowerer<'a, 'm> {
    /// The register or component that `operand` names, if it names one.
    pub fn as_register(&mut self, operand: &Operand<'m>) -> Result<Option<Register>> {
        let (name, component) = match operand.kind {
            OperandKind::Name(name) => (name, None),
            OperandKind::Component(name, component) => (name, Some(component)),
            _ => return Ok(None),
        };
        let Some(Symbol::Register(register)) = self.find_local(name) else { return Ok(None) };
        let Some(component) = component else { return Ok(Some(register)) };
        let index = ["x", "y", "z", "w", "r", "g", "b", "a"]
            .iter()
            .position(|&known| known == component)
            .map(|index| index as u32 % 4);
        match index.filter(|&index| index < register.components && register.components > 1) {
            Some(index) => Ok(Some(Register { first: register.first.plus(index), components: 1, ..register })),
            None => self.program.invalid(operand.span, format!("`{name}` has no component .{component}")),
        }
    }

    fn check_fit(&self, register: Register, span: Span, ty: ptx::Type, fit: Fit) -> Result {
        let (has, needs) = (register.ty.bits(), ty.bits());
        let is_float = |ty| matches!(ty, ptx::Type::F32 | ptx::Type::F64);
        let kinds_clash = is_float(ty) && is_integer(register.ty) || is_integer(ty) && is_float(register.ty);
        let wide_enough = has == needs || matches!(fit, Fit::Wider) && has > needs && needs > 1 && has <= 64;
        if register.components == 1 && wide_enough && !kinds_clash {
            return Ok(());
        }
        let vector = if register.components > 1 { format!(".v{}", register.components) } else { String::new() };
        let types = format!("has type {vector}.{:?}, where .{ty:?} is needed", register.ty).to_lowercase();
        self.program.invalid(span, format!("`{}` {types}", self.program.ptx.source.slice(span)))
    }

    pub fn read_named(&mut self, name: &'m str, span: Span, ty: ptx::Type) -> Result<Expr<'a>> {
        self.read(&Operand { kind: OperandKind::Name(name), span }, ty)
    }

    /// The value of a source operand. Bits above the width of `ty` mean nothing.
    pub fn read(&mut self, operand: &Operand<'m>, ty: ptx::Type) -> Result<Expr<'a>> {
        self.read_fitting(operand, ty, Fit::Exact)
    }

    /// Like `read`, with a narrow integer extended to a word.
    pub fn read_extended(&mut self, operand: &Operand<'m>, ty: ptx::Type) -> Result<Expr<'a>> {
        Ok(self.read(operand, ty)?.extend(is_signed(ty), ty.bits()))
    }

    /// Like `read`, from a register that may be wider.
    pub fn read_truncated(&mut self, operand: &Operand<'m>, ty: ptx::Type) -> Result<Expr<'a>> {
        self.read_fitting(operand, ty, Fit::Wider)
    }

    pub fn read_all<const N: usize>(&mut self, operands: [&Operand<'m>; N], ty: ptx::Type) -> Result<[Expr<'a>; N]> {
        let mut values = [self.b.truth(false); N];
        for (value, operand) in values.iter_mut().zip(operands) {
            *value = self.read(operand, ty)?;
        }
        Ok(values)
    }

    fn read_fitting(&mut self, operand: &Operand<'m>, ty: ptx::Type, fit: Fit) -> Result<Expr<'a>> {
        if let Some(register) = self.as_register(operand)? {
            self.check_fit(register, operand.span, ty, fit)?;
            return Ok(self.b.read(register.first).resize(false, carrier(ty)));
        }
        let value = match operand.kind {
            OperandKind::Constant(constant) => match constant_bits(constant, ty) {
                Ok(bits) => return Ok(self.b.constant(carrier(ty), bits)),
                Err(message) => return self.program.invalid(operand.span, message),
            },
            OperandKind::Not(name) if ty == ptx::Type::Pred => !self.read_named(name, operand.span, ty)?,
            OperandKind::Vector(ref only) if only.len() == 1 => self.read_fitting(&only[0], ty, fit)?,
            _ => match self.special_register(operand)? {
                Some(value) => value,
                None => self.address_of(operand)?.address,
            },
        };
        if (value.ty == Type::Pred) != (ty == ptx::Type::Pred) {
            return self.program.invalid(operand.span, "a predicate and a number cannot stand for each other");
        }
        Ok(value.resize(false, carrier(ty)))
    }

    /// The address that `name`, `name+4` or `name[i]` stands for.
    pub fn address_of(&mut self, operand: &Operand<'m>) -> Result<Placed<'a>> {
        let (name, offset) = match operand.kind {
            OperandKind::Name(name) | OperandKind::Element(name, ..) => (name, 0),
            OperandKind::Offset(name, offset) => (name, offset),
            _ => return self.program.invalid(operand.span, "expected a register or a constant"),
        };
        let mut placed = self.place_of(name, operand.span)?;
        placed.address = placed.address + offset;
        if let OperandKind::Element(_, register, index) = operand.kind {
            let mut index = placed.address.like(index);
            if let Some(register) = register {
                index = index + self.place_of(register, operand.span)?.address.resize(true, index.ty);
            }
            placed.address = placed.address + index * placed.element_size;
        }
        Ok(placed)
    }

    /// The address of a variable or function. For a register it is its value, in the space `Reg`.
    pub fn place_of(&mut self, name: &'m str, span: Span) -> Result<Placed<'a>> {
        let (space, address, element_size) = match self.lookup(name, span)? {
            Symbol::Memory(placed) => return Ok(placed),
            Symbol::KernelParam { offset, element_size, .. } => {
                (Space::Param, self.b.word(offset as u32), element_size)
            }
            Symbol::Function(index) => (Space::Global, self.b.constant(Type::B64, function_address(index)), 1),
            Symbol::Register(Register { first, ty, components: 1 }) if matches!(ty.bits(), 16..=64) => {
                (Space::Reg, self.b.read(first).extend(false, ty.bits()), 1)
            }
            _ => return self.program.invalid(span, format!("`{name}` has no address")),
        };
        Ok(Placed { space, address, element_size })
    }

    fn destination(&mut self, operand: &Operand<'m>) -> Result<Option<Register>> {
        match (self.as_register(operand)?, &operand.kind) {
            (Some(register), _) => Ok(Some(register)),
            (_, OperandKind::Sink) => Ok(None),
            (_, OperandKind::Vector(only)) if only.len() == 1 => self.destination(&only[0]),
            (_, &OperandKind::Name(name)) => {
                self.lookup(name, operand.span)?;
                self.program.invalid(operand.span, format!("`{name}` is not a register, so it cannot take a result"))
            }
            _ => self.program.invalid(operand.span, "expected a register for the result"),
        }
    }

    /// Assigns to a variable for the threads whose guard holds.
    pub fn assign(&self, variable: super::Variable, value: Expr<'a>) {
        self.b.write(variable, self.decoding.guard.map_or(value, |guard| guard.select(value, self.b.read(variable))));
    }

    pub fn write(&mut self, operand: &Operand<'m>, ty: ptx::Type, value: Expr<'a>) -> Result {
        let Some(register) = self.destination(operand)? else { return Ok(()) };
        self.check_fit(register, operand.span, ty, Fit::Exact)?;
        self.assign(register.first, value);
        Ok(())
    }

    /// Like `write`, to a register that may be wider.
    pub fn write_extended(&mut self, operand: &Operand<'m>, ty: ptx::Type, value: Expr<'a>) -> Result {
        let Some(register) = self.destination(operand)? else { return Ok(()) };
        self.check_fit(register, operand.span, ty, Fit::Wider)?;
        let extended = if register.ty.bits() > ty.bits() { value.extend(is_signed(ty), ty.bits()) } else { value };
        self.assign(register.first, extended.resize(is_signed(ty), carrier(register.ty)));
        Ok(())
    }

    /// Writes `d` or `d|p`.
    pub fn write_pair(&mut self, operand: &Operand<'m>, ty: ptx::Type, value: Expr<'a>, predicate: Expr<'a>) -> Result {
        let OperandKind::Pair(pair) = &operand.kind else { return self.write(operand, ty, value) };
        self.write(&pair[0], ty, value)?;
        self.write(&pair[1], ptx::Type::Pred, predicate)
    }

    /// The `count` operands that `{a, b}` or a vector register stands for. A 128-bit register is two of 64 bits.
    fn components(&mut self, operand: &Operand<'m>, ty: ptx::Type, count: u32) -> Result<SmallVec<[Component<'m>; 4]>> {
        let whole = self.as_register(operand)?.filter(|register| register.components > 1 || register.ty.bits() == 128);
        match (&operand.kind, whole) {
            (OperandKind::Vector(parts), _) if ty.bits() == 128 && parts.len() == 1 => {
                self.components(&parts[0], ty, count)
            }
            (_, Some(register)) if (register.components, register.ty.bits()) == (count, ty.bits()) => Ok((0..count
                * ty.bits().div_ceil(64))
                .map(|index| Component::Variable(register.first.plus(index)))
                .collect()),
            (OperandKind::Sink, _) => {
                Ok(smallvec![Component::Operand(operand.clone()); (count * ty.bits().div_ceil(64)) as usize])
            }
            _ if ty.bits() == 128 => self.program.invalid(operand.span, "expected a register of type .b128"),
            (OperandKind::Vector(parts), _) if parts.len() == count as usize => {
                Ok(parts.iter().cloned().map(Component::Operand).collect())
            }
            _ if count == 1 => Ok(smallvec![Component::Operand(operand.clone())]),
            _ => {
                self.program.invalid(operand.span, format!("expected a vector of {count} values of {} bits", ty.bits()))
            }
        }
    }

    /// Reads `count` values, as `read_truncated` does. One of 128 bits comes as two halves.
    pub fn read_vector(&mut self, operand: &Operand<'m>, ty: ptx::Type, count: u32) -> Result<SmallVec<[Expr<'a>; 4]>> {
        let components = self.components(operand, ty, count)?;
        let read = |component| match component {
            Component::Variable(variable) => Ok(self.b.read(variable)),
            Component::Operand(operand) => self.read_truncated(&operand, ty),
        };
        components.into_iter().map(read).collect()
    }

    /// Writes `count` values, as `write_extended` does.
    pub fn write_vector(&mut self, operand: &Operand<'m>, ty: ptx::Type, values: &[Expr<'a>]) -> Result {
        let count = values.len() as u32 / ty.bits().div_ceil(64);
        for (component, &value) in self.components(operand, ty, count)?.into_iter().zip(values) {
            match component {
                Component::Variable(variable) => self.assign(variable, value),
                Component::Operand(operand) => self.write_extended(&operand, ty, value)?,
            }
        }
        Ok(())
    }
}

#[derive(Clone)]
enum Component<'m> {
    Variable(super::Variable),
    Operand(Operand<'m>),
}
