//! The scalar part of a segment. Its results go to the frame, and reach the scalar registers only at the end, so that
//! the segment can still give way after a failed check, and so that the loops see each version of a register.

use std::mem::offset_of;

use ptxlab_ir::{Prim, Widen};
use rustc_hash::FxHashMap;

use super::assembler::Id;
use super::assembler::ids::*;
use super::assembler::{Address, Arg, Assembler, Gpr, Label, RAX, RCX, RDI, RDX, RSI, RSP};
use super::function::{ACTIVE, SCALARS, SHORTCUTS};
use super::machine::{Base, Frame, Place, Target};
use crate::code::{MemoryOp, Program, Reg, Role};
use crate::native::segment::Segment;
use crate::run::access::{Layout, Shortcut};

/// Accesses whose addresses differ by constants. Checking the lowest and the highest covers those between.
pub struct Group {
    pub layout: Layout,
    /// The places of the base, the bias and the scale.
    operands: [Place; 3],
    /// The distance from the first access, and the number of the memory operation.
    lowest: (i64, u32),
    highest: (i64, u32),
    /// In the frame: for a uniform address the lowest's pointer, else one for each vector.
    pub table: u32,
    /// In the frame, how far ahead to prefetch, if that is worth doing.
    pub ahead: Option<u32>,
    is_uniform: bool,
}

enum Task {
    Compute(Prim, [Place; 3], Place),
    Check(usize),
    /// Loads an element of this size, at this distance in a group.
    Load(usize, i64, u32, Place),
}

/// What the loops need to know of an operation.
#[derive(Clone, Copy, Default)]
pub struct Resolved {
    /// Where its scalar operands are: those of a primitive, or an access's guard and value.
    pub scalars: [Option<Place>; 3],
    /// For an access, its group and its distance there.
    pub access: Option<(usize, i64)>,
}

#[derive(Default)]
pub struct Prelude {
    tasks: Vec<Task>,
    pub groups: Vec<Group>,
    pub resolved: Vec<Resolved>,
    versions: FxHashMap<u32, Place>,
    /// The results that are needed after the segment.
    commits: Vec<(Place, Reg)>,
}

impl Group {
    /// The offset from the table's pointers of the access at `distance`.
    pub fn offset(&self, distance: i64) -> u32 {
        (distance - self.lowest.0) as u32
    }
}

/// How far `op` is from `first` if their operands are equal, where that is a small multiple of their size.
fn distance(program: &Program, first: &MemoryOp, op: &MemoryOp) -> Option<i64> {
    let same_shape = |op: &MemoryOp| (op.address.index, op.access.widen, op.access.space, op.access.size(), op.kind);
    let steps = i64::from(op.access.index_offset.wrapping_sub(first.access.index_offset) as i32);
    let scale =
        || program.constants.iter().find(|constant| constant.0 == op.address.scale).map(|constant| constant.1 as i64);
    let by_index = if steps == 0 || op.access.widen == Widen::No { 0 } else { steps.checked_mul(scale()?)? };
    let distance = by_index.checked_add(op.access.offset.wrapping_sub(first.access.offset) as i64)?;
    (same_shape(first) == same_shape(op)
        && distance.unsigned_abs() < 1 << 28
        && distance % i64::from(op.access.size()) == 0)
        .then_some(distance)
}

impl Prelude {
    pub fn plan(program: &Program, segment: &Segment, frame: &mut Frame) -> Self {
        let mut this = Self::default();
        let mut firsts: Vec<&MemoryOp> = Vec::new();
        for (pc, &layout) in segment.pcs.clone().zip(&segment.layouts) {
            let (op, note) = (&program.ops[pc], &program.notes[pc]);
            let is_needed_later = note.read_until as usize >= segment.pcs.end;
            let mut resolved = Resolved { scalars: op.args.map(|arg| this.place(arg)), access: None };
            if let Some(layout) = layout {
                let access = &program.memory_ops[op.detail as usize];
                let (group, distance) = this.join_group(program, &mut firsts, op.detail, layout, frame);
                resolved = Resolved {
                    scalars: [this.place(access.address.guard), this.place(access.data[0]), None],
                    access: Some((group, distance)),
                };
                let size = u32::from(access.access.element_size);
                for (&result, element) in
                    access.results.iter().zip(0..access.access.count).filter(|_| access.address.index.is_scalar())
                {
                    let place = this.define(result, is_needed_later, frame);
                    this.tasks.push(Task::Load(group, distance + i64::from(size) * i64::from(element), size, place));
                }
            } else if note.role == Role::Primitive && op.result.is_scalar() {
                let place = this.define(op.result, is_needed_later, frame);
                this.tasks.push(Task::Compute(op.prim, resolved.scalars.map(|place| place.expect("a scalar")), place));
            }
            this.resolved.push(resolved);
        }
        this
    }

    fn place(&self, register: Reg) -> Option<Place> {
        let own = Place { base: Base::Scalars, offset: 8 * register.index };
        register.is_scalar().then(|| self.versions.get(&register.index).copied().unwrap_or(own))
    }

    fn define(&mut self, register: Reg, is_needed_later: bool, frame: &mut Frame) -> Place {
        let place = Place { base: Base::Frame, offset: frame.reserve(8) };
        self.versions.insert(register.index, place);
        // A load's results share one note, so an earlier one may be listed although it is dead.
        self.commits.retain(|commit| commit.1 != register);
        self.commits.extend(is_needed_later.then_some((place, register)));
        place
    }

    fn join_group<'p>(
        &mut self,
        program: &'p Program,
        firsts: &mut Vec<&'p MemoryOp>,
        number: u32,
        layout: Layout,
        frame: &mut Frame,
    ) -> (usize, i64) {
        let op = &program.memory_ops[number as usize];
        let operands = [op.address.base, op.address.bias, op.address.scale]
            .map(|register| self.place(register).expect("a scalar"));
        for (index, (group, first)) in self.groups.iter_mut().zip(&*firsts).enumerate() {
            if let Some(distance) =
                distance(program, first, op).filter(|_| group.operands == operands && group.layout == layout)
            {
                (group.lowest, group.highest) =
                    (group.lowest.min((distance, number)), group.highest.max((distance, number)));
                return (index, distance);
            }
        }
        let is_uniform = op.address.index.is_scalar();
        let (table, own) = (frame.reserve(if is_uniform { 8 } else { 128 }), (0, number));
        let ahead = (layout == Layout::Contiguous && op.may_be_global()).then(|| frame.reserve(8));
        self.tasks.push(Task::Check(self.groups.len()));
        self.groups.push(Group { layout, operands, lowest: own, highest: own, table, ahead, is_uniform });
        firsts.push(op);
        (self.groups.len() - 1, 0)
    }

    /// Jumps to `give_way` if a check fails.
    pub fn emit(&self, a: &mut Assembler, target: Target, program: &Program, frame: &Frame, give_way: Label) {
        for task in &self.tasks {
            match *task {
                Task::Compute(prim, operands, result) => {
                    compute(a, prim, operands.map(address));
                    a.emit(Mov, &[address(result).sized(8), RAX.long()]);
                }
                Task::Check(group) => check_group(a, target, program, &self.groups[group], give_way),
                Task::Load(group, distance, size, result) => {
                    let group = &self.groups[group];
                    a.emit(Mov, &[RAX.long(), RSP.plus(group.table as usize).sized(8)]);
                    a.emit(
                        if size < 4 { Movzx } else { Mov },
                        &[Arg::Gpr(RAX, size.max(4)), RAX.plus(group.offset(distance) as usize).sized(size)],
                    );
                    a.emit(Mov, &[address(result).sized(8), RAX.long()]);
                }
            }
        }
        for (&bits, &offset) in &frame.constants {
            a.emit(Mov, &[RAX.long(), Arg::Number(bits as i64)]);
            a.emit(Mov, &[RSP.plus(offset as usize).sized(8), RAX.long()]);
        }
        for &(place, offset) in &frame.truths {
            a.emit(Mov, &[RAX.long(), address(place).sized(8)]);
            a.emit(Neg, &[RAX.long()]);
            a.emit(Mov, &[RSP.plus(offset as usize).sized(8), RAX.long()]);
        }
    }

    pub fn commit(&self, a: &mut Assembler) {
        for &(place, register) in &self.commits {
            a.emit(Mov, &[RAX.long(), address(place).sized(8)]);
            a.emit(Mov, &[SCALARS.plus(8 * register.index as usize).sized(8), RAX.long()]);
        }
    }
}

fn address(place: Place) -> Address {
    if place.base == Base::Scalars { SCALARS } else { RSP }.plus(place.offset as usize)
}

extern "sysv64" fn evaluate(prim: &Prim, a: u64, b: u64, c: u64) -> u64 {
    prim.eval([a, b, c])
}

/// Leaves the result in RAX. What addresses and loop counters need is done in place; the rest calls the definition.
fn compute(a: &mut Assembler, prim: Prim, [x, y, z]: [Address; 3]) {
    let size = if prim.signature().0[0] == Some(ptxlab_ir::Type::B64) { 8 } else { 4 };
    let (result, second) = (Arg::Gpr(RAX, size), y.sized(size));
    let mut then = |steps: &[(Id, &[Arg])]| {
        a.emit(Mov, &[result, x.sized(size)]);
        steps.iter().for_each(|(id, args)| a.emit(*id, args));
    };
    let condition = match prim {
        Prim::Add32 | Prim::Add64 => return then(&[(Add, &[result, second])]),
        Prim::Sub32 | Prim::Sub64 => return then(&[(Sub, &[result, second])]),
        Prim::Mul32 | Prim::Mul64 => return then(&[(Imul, &[result, second])]),
        Prim::Mad32 => return then(&[(Imul, &[result, second]), (Add, &[result, z.sized(4)])]),
        Prim::And32 | Prim::And64 | Prim::AndPred => return then(&[(And, &[result, second])]),
        Prim::Or32 | Prim::Or64 | Prim::OrPred => return then(&[(Or, &[result, second])]),
        Prim::Xor32 | Prim::Xor64 | Prim::XorPred => return then(&[(Xor, &[result, second])]),
        Prim::ZeroExtend => return then(&[]),
        Prim::SignExtend => return then(&[(Movsxd, &[RAX.long(), RAX.word()])]),
        Prim::Low => return then(&[(Mov, &[RAX.word(), RAX.word()])]),
        Prim::Shl32 | Prim::Shl64 | Prim::ShrU32 | Prim::ShrU64 => {
            let shift = if matches!(prim, Prim::Shl32 | Prim::Shl64) { Shlx } else { Shrx };
            // The borrow makes a mask that is zero for shifts by the width or more.
            return then(&[
                (Mov, &[RCX.word(), y.sized(4)]),
                (shift, &[result, result, Arg::Gpr(RCX, size)]),
                (Cmp, &[RCX.word(), Arg::Number(8 * i64::from(size))]),
                (Sbb, &[RCX.long(), RCX.long()]),
                (And, &[RAX.long(), RCX.long()]),
            ]);
        }
        Prim::Eq32 | Prim::Eq64 => Setz,
        Prim::Ne32 | Prim::Ne64 => Setnz,
        Prim::LtU32 | Prim::LtU64 => Setb,
        Prim::LeU32 | Prim::LeU64 => Setbe,
        Prim::LtS32 | Prim::LtS64 => Setl,
        Prim::LeS32 | Prim::LeS64 => Setle,
        _ => {
            a.emit(Mov, &[RDI.long(), Arg::Number(std::ptr::from_ref(interned(prim)).expose_provenance() as i64)]);
            [(RSI, x), (RDX, y), (RCX, z)]
                .into_iter()
                .for_each(|(register, operand)| a.emit(Mov, &[register.long(), operand.sized(8)]));
            a.emit(Mov, &[RAX.long(), Arg::Number(evaluate as *const () as i64)]);
            a.emit(Vzeroupper, &[]);
            return a.emit(Call, &[RAX.long()]);
        }
    };
    then(&[(Cmp, &[result, second]), (condition, &[RAX.byte()]), (Movzx, &[RAX.word(), RAX.byte()])]);
}

/// A copy of `prim` that outlives any code.
fn interned(prim: Prim) -> &'static Prim {
    static KNOWN: std::sync::Mutex<Vec<&'static Prim>> = std::sync::Mutex::new(Vec::new());
    let mut known = KNOWN.lock().unwrap();
    let found = known.iter().copied().find(|&&known| known == prim);
    found.unwrap_or_else(|| known.push_mut(Box::leak(Box::new(prim))))
}

/// What `Shortcut::start` does. Leaves the shortcut in RDX and the offset in RAX.
fn check(a: &mut Assembler, program: &Program, group: &Group, number: u32, give_way: Label) {
    let [base, bias, scale] = group.operands.map(address);
    let field = |offset: usize, size| RDX.plus(offset).sized(size);
    a.emit(Mov, &[RDX.long(), SHORTCUTS.plus(8 * number as usize).sized(8)]);
    a.emit(Test, &[RDX.long(), RDX.long()]);
    a.jump(Jz, give_way);
    a.emit(Mov, &[RAX.word(), bias.sized(4)]);
    a.emit(Add, &[RAX.word(), field(offset_of!(Shortcut, bias_addend), 4)]);
    a.emit(Cmp, &[RAX.word(), field(offset_of!(Shortcut, bias_limit), 4)]);
    a.jump(Jnbe, give_way);
    a.emit(Mov, &[RCX.long(), scale.sized(8)]);
    a.emit(Cmp, &[RCX.long(), field(offset_of!(Shortcut, scale), 8)]);
    a.jump(Jnz, give_way);
    a.emit(Imul, &[RAX.long(), RCX.long()]);
    a.emit(Add, &[RAX.long(), base.sized(8)]);
    a.emit(Add, &[RAX.long(), field(offset_of!(Shortcut, addend), 8)]);
    a.emit(Cmp, &[RAX.long(), field(offset_of!(Shortcut, limit), 8)]);
    a.jump(Jnbe, give_way);
    a.emit(Test, &[RAX.byte(), Arg::Number(i64::from(program.memory_ops[number as usize].access.size()) - 1)]);
    a.jump(Jnz, give_way);
    if !group.is_uniform {
        a.emit(
            Cmp,
            &[field(offset_of!(Shortcut, contiguous), 1), Arg::Number((group.layout == Layout::Contiguous).into())],
        );
        a.jump(Jnz, give_way);
        a.emit(Vmovdqu, &[Arg::Vector(0, 32), field(offset_of!(Shortcut, lanes), 32)]);
        a.emit(Vptest, &[Arg::Vector(0, 32), RSP.plus(ACTIVE as usize).sized(32)]);
        a.jump(Jnb, give_way);
    }
}

fn check_group(a: &mut Assembler, target: Target, program: &Program, group: &Group, give_way: Label) {
    let host = RDX.plus(offset_of!(Shortcut, host)).sized(8);
    let spread = group.highest.0 - group.lowest.0;
    if spread != 0 {
        check(a, program, group, group.highest.1, give_way);
        a.emit(Lea, &[RSI.long(), Address { offset: -spread as i32, ..RAX.plus(0) }.sized(8)]);
        a.emit(Mov, &[RDI.long(), host]);
    }
    check(a, program, group, group.lowest.1, give_way);
    if spread != 0 {
        // In one region, and as far apart as expected, so nothing wraps in between.
        for (register, expected) in [(RSI, RAX.long()), (RDI, host)] {
            a.emit(Cmp, &[register.long(), expected]);
            a.jump(Jnz, give_way);
        }
    }
    if let Some(ahead) = group.ahead {
        let [last, before_last] = [offset_of!(Shortcut, history.last), offset_of!(Shortcut, history.before_last)]
            .map(|offset| RDX.plus(offset).sized(8));
        a.emit(Mov, &[RCX.long(), RAX.long()]);
        a.emit(Sub, &[RCX.long(), before_last]);
        a.emit(Mov, &[RSI.long(), last]);
        a.emit(Mov, &[before_last, RSI.long()]);
        a.emit(Mov, &[last, RAX.long()]);
        a.emit(Mov, &[RSP.plus(ahead as usize).sized(8), RCX.long()]);
    }
    a.emit(Add, &[RAX.long(), host]);
    if group.is_uniform {
        return a.emit(Mov, &[RSP.plus(group.table as usize).sized(8), RAX.long()]);
    }
    let (bytes, start) = (target.bytes(), Gpr::long(RAX));
    let [pointer, pointers] = [0, 1].map(|number| Arg::Vector(number, bytes));
    a.emit(Vmovq, &[Arg::Vector(0, 16), start]);
    a.emit(Vpbroadcastq, &[pointer, Arg::Vector(0, 16)]);
    for offset in (0..128).step_by(bytes as usize) {
        a.emit(Vpmovsxdq, &[pointers, RDX.plus(offset_of!(Shortcut, starts) + offset / 2).sized(bytes / 2)]);
        a.emit(Vpaddq, &[pointers, pointers, pointer]);
        a.emit(Vmovups, &[RSP.plus(group.table as usize + offset).sized(bytes), pointers]);
    }
}
