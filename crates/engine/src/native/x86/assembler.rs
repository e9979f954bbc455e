//! The little that we need of the assembler library.

pub use asmkit::Label;
pub use asmkit::x86::InstId as Id;
use asmkit::x86::{self, Mem};
use asmkit::{CodeBuffer, Operand, OperandCast};
use ptxlab_ir::primitive::Rounding;
use smallvec::SmallVec;

/// The instructions by name. The library has one called `None`, which must not hide the usual one.
pub mod ids {
    pub use Option::None;
    pub use asmkit::x86::InstId::*;
}

/// A general register, by its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gpr(pub u8);

pub const RAX: Gpr = Gpr(0);
pub const RCX: Gpr = Gpr(1);
pub const RDX: Gpr = Gpr(2);
pub const RBX: Gpr = Gpr(3);
pub const RSP: Gpr = Gpr(4);
pub const RBP: Gpr = Gpr(5);
pub const RSI: Gpr = Gpr(6);
pub const RDI: Gpr = Gpr(7);

#[derive(Clone, Copy)]
pub struct Address {
    pub base: Gpr,
    /// A register and the power of two that scales it.
    pub index: Option<(Gpr, u32)>,
    pub offset: i32,
}

#[derive(Clone, Copy)]
pub enum Arg {
    /// A register or memory, with its size in bytes.
    Gpr(Gpr, u32),
    Vector(u8, u32),
    Memory(Address, u32),
    /// One element of this size, for each lane of a 64-byte vector.
    Broadcast(Address, u32),
    Mask(u8),
    Number(i64),
    Label(Label),
}

impl Gpr {
    pub fn long(self) -> Arg {
        Arg::Gpr(self, 8)
    }

    pub fn word(self) -> Arg {
        Arg::Gpr(self, 4)
    }

    pub fn byte(self) -> Arg {
        Arg::Gpr(self, 1)
    }

    pub fn plus(self, offset: usize) -> Address {
        Address { base: self, index: None, offset: offset as i32 }
    }
}

impl Address {
    pub fn sized(self, size: u32) -> Arg {
        Arg::Memory(self, size)
    }

    fn encode(self, size: u32) -> Mem {
        let (base, none) = (x86::gpq(self.base.0.into()), 0.into());
        match self.index {
            Some((index, shift)) => {
                Mem::from_base_and_index_shift_disp(&base, &x86::gpq(index.0.into()), shift, self.offset, size, none)
            }
            None => Mem::from_base_and_disp(&base, self.offset, size, none),
        }
    }
}

impl Arg {
    fn encode(self) -> Operand {
        match self {
            Self::Gpr(Gpr(number), 8) => *x86::gpq(number.into()).as_operand(),
            Self::Gpr(Gpr(number), 4) => *x86::gpd(number.into()).as_operand(),
            Self::Gpr(Gpr(number), _) => *x86::gpb(number.into()).as_operand(),
            Self::Vector(number, 64) => *x86::zmm(number.into()).as_operand(),
            Self::Vector(number, 32) => *x86::ymm(number.into()).as_operand(),
            Self::Vector(number, _) => *x86::xmm(number.into()).as_operand(),
            Self::Memory(address, size) => *address.encode(size).as_operand(),
            Self::Broadcast(address, 4) => *address.encode(4)._1to16().as_operand(),
            Self::Broadcast(address, _) => *address.encode(8)._1to8().as_operand(),
            Self::Mask(number) => *x86::k(number.into()).as_operand(),
            Self::Number(number) => *x86::imm(number).as_operand(),
            Self::Label(label) => *label.as_operand(),
        }
    }
}

/// What AVX-512 can add to an instruction.
#[derive(Clone, Copy, Default)]
pub struct Decoration {
    /// A mask register, and whether the other lanes become zero.
    pub mask: Option<(u8, bool)>,
    pub rounding: Option<Rounding>,
}

pub struct Assembler(CodeBuffer);

impl Assembler {
    pub fn new() -> Self {
        Self(CodeBuffer::host())
    }

    pub fn emit(&mut self, id: Id, args: &[Arg]) {
        self.emit_decorated(id, args, Decoration::default());
    }

    pub fn emit_decorated(&mut self, id: Id, args: &[Arg], decoration: Decoration) {
        let mut assembler = x86::Assembler::new(&mut self.0);
        if let Some((mask, zeroing)) = decoration.mask {
            assembler.k(x86::k(mask.into()));
            if zeroing {
                assembler.z();
            }
        }
        match decoration.rounding {
            Some(Rounding::Zero) => assembler.rz_sae(),
            Some(Rounding::Down) => assembler.rd_sae(),
            Some(Rounding::Up) => assembler.ru_sae(),
            _ => &mut assembler,
        };
        let operands: SmallVec<[Operand; 4]> = args.iter().map(|arg| arg.encode()).collect();
        if let Err(error) = assembler.try_emit_n(id as u32, &operands.iter().collect::<SmallVec<[_; 4]>>()) {
            panic!("{id:?} cannot be encoded: {error:?}");
        }
    }

    pub fn jump(&mut self, id: Id, label: Label) {
        self.emit(id, &[Arg::Label(label)]);
    }

    pub fn label(&mut self) -> Label {
        self.0.get_label()
    }

    pub fn bind(&mut self, label: Label) {
        self.0.bind_label(label);
    }

    /// Binds a new label at the start of the next cache line.
    pub fn aligned_label(&mut self) -> Label {
        let label = self.label();
        self.0.align_to(64);
        self.bind(label);
        label
    }

    /// The code, and where `labels` are in it.
    pub fn finish(mut self, labels: &[Label]) -> (Vec<u8>, Vec<usize>) {
        let code = self.0.finish().expect("every label is bound");
        (code.data().to_vec(), labels.iter().map(|&label| code.label_offset(label) as usize).collect())
    }
}
