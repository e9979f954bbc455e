//! A loop body as machine instructions on virtual registers, for one *step*: as many lanes as a register has words.

use ptxlab_ir::Type;
use ptxlab_ir::primitive::Rounding;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::assembler::Id;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Target {
    Avx512,
    Avx2,
}

impl Target {
    /// The bytes of a vector register.
    pub fn bytes(self) -> u32 {
        self.pick(64, 32)
    }

    pub fn step(self) -> u32 {
        self.bytes() / 4
    }

    pub fn pick<T>(self, avx512: T, avx2: T) -> T {
        if self == Self::Avx512 { avx512 } else { avx2 }
    }
}

/// The stack frame of a segment's function.
#[derive(Default)]
pub struct Frame {
    pub size: u32,
    /// The constants that the prelude must put there.
    pub constants: FxHashMap<u64, u32>,
    /// The scalar predicates that it must put there as all ones or zero, each with its place.
    pub truths: Vec<(Place, u32)>,
}

impl Frame {
    /// The offset of `size` new bytes, aligned to their size up to a cache line.
    pub fn reserve(&mut self, size: u32) -> u32 {
        let offset = self.size.next_multiple_of(size.min(64));
        self.size = offset + size;
        offset
    }

    pub fn constant(&mut self, bits: u64) -> Place {
        let offset = self.constants.get(&bits).copied().unwrap_or_else(|| self.reserve(8));
        self.constants.insert(bits, offset);
        Place { base: Base::Frame, offset }
    }
}

/// What an offset counts from. All but the first two move along with the lanes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Base {
    Frame,
    Scalars,
    /// The register file's lines, as rows of elements of this size.
    Rows(u32),
    Masks,
    /// The frame's copy of the active lanes.
    Active,
    /// Device memory: the frame has a pointer for each vector at `table`, and lanes are `stride` bytes apart.
    Pointer {
        table: u32,
        stride: u32,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Place {
    pub base: Base,
    pub offset: u32,
}

impl Place {
    pub fn plus(self, bytes: u32) -> Self {
        Self { offset: self.offset.wrapping_add(bytes), ..self }
    }
}

/// Where a value can be loaded from whenever it is needed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Home {
    Whole(Place),
    /// One element of this size for all lanes.
    Broadcast(Place, u32),
}

/// A virtual register.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Temp(pub usize);

#[derive(Clone, Copy)]
pub struct TempData {
    /// Whether it needs one of AVX-512's mask registers.
    pub is_mask: bool,
    pub home: Option<Home>,
}

impl TempData {
    /// Whether it is the same in all steps.
    pub fn is_shared(self) -> bool {
        matches!(self.home, Some(Home::Whole(place) | Home::Broadcast(place, _)) if matches!(place.base, Base::Frame | Base::Scalars))
    }
}

/// An IR value for one step: a register, or for 64 bits one for each half of the lanes.
#[derive(Clone, Copy)]
pub struct Val {
    pub ty: Type,
    pub parts: [Temp; 2],
}

impl Val {
    pub fn one(self) -> Temp {
        self.parts[0]
    }

    pub fn pieces(&self) -> &[Temp] {
        &self.parts[..if self.ty == Type::B64 { 2 } else { 1 }]
    }
}

#[derive(Clone, Copy)]
pub enum Operand {
    Def(Temp),
    Use(Temp),
    /// The same, for the lower half of the register.
    HalfDef(Temp),
    HalfUse(Temp),
    /// A use that may be in memory, or a broadcast of elements of this size.
    Last(Temp, u32),
    Memory(Place, u32),
    /// A general register.
    Scratch,
    Number(i64),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Plain,
    /// Its first two uses can change places.
    Commutes,
    /// A definition and three uses, of which one is overwritten: any, or for a fused multiply-add as the encoding says.
    Overwrites,
    Fused([Id; 3]),
    /// Prefetches its memory operand, moved on by the distance at this offset of the frame.
    Prefetch(u32),
    /// The low byte of its scratch register goes to this place.
    StoresScratch(Place),
}

#[derive(Clone)]
pub struct Instruction {
    pub id: Id,
    pub form: Form,
    pub operands: SmallVec<[Operand; 4]>,
    /// A mask, and whether the other lanes become zero.
    pub mask: Option<(Temp, bool)>,
    pub rounding: Option<Rounding>,
}

impl Instruction {
    pub fn uses(&self) -> impl Iterator<Item = Temp> {
        let used = self.operands.iter().filter_map(|operand| match *operand {
            Operand::Use(temp) | Operand::HalfUse(temp) | Operand::Last(temp, _) => Some(temp),
            _ => None,
        });
        used.chain(self.mask.map(|mask| mask.0))
    }

    pub fn def(&self) -> Option<Temp> {
        self.operands.iter().find_map(|operand| match *operand {
            Operand::Def(temp) | Operand::HalfDef(temp) => Some(temp),
            _ => None,
        })
    }
}

#[derive(Default)]
pub struct Body {
    pub instructions: Vec<Instruction>,
    pub temps: Vec<TempData>,
}

pub struct Builder<'f> {
    pub target: Target,
    pub frame: &'f mut Frame,
    pub body: Body,
    homes: FxHashMap<(Home, bool), Temp>,
}

impl<'f> Builder<'f> {
    pub fn new(target: Target, frame: &'f mut Frame) -> Self {
        Self { target, frame, body: Body::default(), homes: FxHashMap::default() }
    }

    fn new_temp(&mut self, data: TempData) -> Temp {
        self.body.temps.push(data);
        Temp(self.body.temps.len() - 1)
    }

    /// A register for a value of `ty`, or for half of one.
    pub fn temp(&mut self, ty: Type) -> Temp {
        self.new_temp(TempData { is_mask: ty == Type::Pred && self.target == Target::Avx512, home: None })
    }

    pub fn undefined(&mut self, ty: Type) -> Val {
        Val { ty, parts: [self.temp(ty), self.temp(ty)] }
    }

    /// What is at `home`, which must not change while it is in use.
    pub fn at(&mut self, home: Home, is_mask: bool) -> Temp {
        let temp = self
            .homes
            .get(&(home, is_mask))
            .copied()
            .unwrap_or_else(|| self.new_temp(TempData { is_mask, home: Some(home) }));
        self.homes.insert((home, is_mask), temp);
        temp
    }

    /// The numbers of `ty` from `place` on, one a lane.
    pub fn lanes_at(&mut self, ty: Type, place: Place) -> Val {
        Val { ty, parts: [0, self.target.bytes()].map(|offset| self.at(Home::Whole(place.plus(offset)), false)) }
    }

    /// The number at `place`, for all lanes.
    pub fn broadcast(&mut self, ty: Type, place: Place) -> Val {
        Val { ty, parts: [self.at(Home::Broadcast(place, element_size(ty)), false); 2] }
    }

    pub fn is_broadcast(&self, value: Val) -> bool {
        matches!(self.body.temps[value.one().0].home, Some(Home::Broadcast(..)))
    }

    /// Where `value` is, if it is a scalar register or a constant.
    pub fn scalar_place(&self, value: Val) -> Option<Place> {
        let data = self.body.temps[value.one().0];
        match data.home {
            Some(Home::Broadcast(place, _)) if data.is_shared() => Some(place),
            _ => None,
        }
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> Val {
        let place = self.frame.constant(bits);
        self.broadcast(ty, place)
    }

    pub fn push(&mut self, id: Id, operands: &[Operand]) -> &mut Instruction {
        self.body.instructions.push_mut(Instruction {
            id,
            form: Form::Plain,
            operands: operands.into(),
            mask: None,
            rounding: None,
        })
    }

    /// Emits `id result, operands`.
    pub fn define(&mut self, id: Id, ty: Type, operands: &[Operand]) -> Temp {
        let result = self.temp(ty);
        let mut all: SmallVec<[Operand; 4]> = smallvec![Operand::Def(result)];
        all.extend_from_slice(operands);
        self.push(id, &all);
        result
    }

    pub fn last(&mut self) -> &mut Instruction {
        self.body.instructions.last_mut().expect("an instruction")
    }

    /// A value of `ty` whose registers `piece` defines, by their number.
    pub fn by_piece(&mut self, ty: Type, mut piece: impl FnMut(&mut Self, usize) -> Temp) -> Val {
        let first = piece(self, 0);
        Val { ty, parts: [first, if ty == Type::B64 { piece(self, 1) } else { first }] }
    }

    /// Applies an instruction to each piece of `args`, the last of which may be in memory.
    pub fn each(&mut self, id: Id, form: Form, args: &[Val], extra: &[Operand]) -> Val {
        let ty = args[0].ty;
        self.by_piece(ty, |this, piece| {
            let (last, others) = args.split_last().expect("an operand");
            let last = Operand::Last(last.parts[piece], element_size(ty));
            let operands =
                others.iter().map(|arg| Operand::Use(arg.parts[piece])).chain([last]).chain(extra.iter().copied());
            let result = this.define(id, ty, &operands.collect::<SmallVec<[_; 4]>>());
            this.last().form = form;
            result
        })
    }
}

pub fn element_size(ty: Type) -> u32 {
    if ty == Type::B64 { 8 } else { 4 }
}
