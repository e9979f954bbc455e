//! Translates the varying operations of a segment into a loop body.

use ptxlab_ir::Type;
use rustc_hash::FxHashMap;

use super::assembler::ids::*;
use super::machine::Operand::{Memory, Use};
use super::machine::{Base, Body, Builder, Form, Frame, Place, Target, Val, element_size};
use super::prelude::{Prelude, Resolved};
use crate::AccessKind;
use crate::code::{Bank, MemoryOp, Program, Reg, Role};
use crate::native::segment::Segment;
use crate::run::access::Layout;

struct Translator<'t> {
    b: Builder<'t>,
    prelude: &'t Prelude,
    /// Whether some lanes of a step may be inactive.
    masked: bool,
    active: Option<Val>,
    values: FxHashMap<(Bank, u32), Val>,
}

pub fn translate(
    target: Target,
    program: &Program,
    segment: &Segment,
    prelude: &Prelude,
    frame: &mut Frame,
    masked: bool,
) -> Body {
    let mut this =
        Translator { b: Builder::new(target, frame), prelude, masked, active: None, values: FxHashMap::default() };
    let is_store = |pc: usize| {
        program.notes[pc].role == Role::Memory
            && program.memory_ops[program.ops[pc].detail as usize].kind == AccessKind::Write
    };
    for (pc, resolved) in segment.pcs.clone().zip(&prelude.resolved) {
        let (op, note) = (&program.ops[pc], &program.notes[pc]);
        let read_until = note.read_until as usize;
        let value = match note.role {
            Role::Memory if is_store(pc) => {
                this.store(&program.memory_ops[op.detail as usize], resolved);
                continue;
            }
            _ if op.result.is_scalar() => continue,
            Role::Memory => {
                let loaded = this.load(&program.memory_ops[op.detail as usize], resolved);
                // It may be read from memory where it is used, unless a store comes first.
                if (pc..=read_until.min(segment.pcs.end - 1)).any(is_store) { this.copy(loaded) } else { loaded }
            }
            Role::Copy => {
                let source = this.read(op.args[0], type_of(op.result), resolved.scalars[0]);
                this.copy(source)
            }
            _ => {
                let types = op.prim.signature().0.into_iter().flatten();
                let args: Vec<_> = types
                    .zip(op.args)
                    .zip(resolved.scalars)
                    .map(|((ty, arg), place)| this.read(arg, ty, place))
                    .collect();
                this.b.primitive(op.prim, &args).expect("the segment has no others")
            }
        };
        this.values.insert((op.result.bank, op.result.index), value);
        if read_until >= segment.pcs.end {
            this.write_back(op.result, value);
        }
    }
    this.b.body
}

fn type_of(register: Reg) -> Type {
    match register.bank {
        Bank::Mask => Type::Pred,
        Bank::Longs => Type::B64,
        _ => Type::B32,
    }
}

fn place_of(register: Reg) -> Place {
    match register.bank {
        Bank::Mask => Place { base: Base::Masks, offset: 32 * register.index },
        _ => Place { base: Base::Rows(element_size(type_of(register))), offset: 64 * register.index },
    }
}

impl Translator<'_> {
    /// `scalar` is where the register is, if it is a scalar.
    fn read(&mut self, register: Reg, ty: Type, scalar: Option<Place>) -> Val {
        match scalar {
            Some(place) if ty == Type::Pred => self.b.spread_predicate(place),
            Some(place) => self.b.broadcast(ty, place),
            None => *self.values.entry((register.bank, register.index)).or_insert_with(|| match ty {
                Type::Pred => self.b.load_predicate(place_of(register)),
                _ => self.b.lanes_at(ty, place_of(register)),
            }),
        }
    }

    /// The value in a register of its own, so that it outlasts changes to where it came from.
    fn copy(&mut self, value: Val) -> Val {
        match value.ty {
            Type::Pred => self.b.logic(Kandw, Vpand, value, value),
            _ if self.b.scalar_place(value).is_some() || self.b.body.temps[value.one().0].home.is_none() => value,
            ty => self.b.by_piece(ty, |b, piece| b.define(Vmovaps, ty, &[Use(value.parts[piece])])),
        }
    }

    fn active(&mut self) -> Option<Val> {
        let place = Place { base: Base::Active, offset: super::function::ACTIVE };
        self.masked.then(|| *self.active.get_or_insert_with(|| self.b.load_predicate(place)))
    }

    fn write_back(&mut self, register: Reg, mut value: Val) {
        let (place, mut lanes) = (place_of(register), if register.kept { self.active() } else { None });
        if let Some(active) = lanes.take_if(|_| value.ty == Type::Pred || self.b.target == Target::Avx2) {
            let old =
                if value.ty == Type::Pred { self.b.load_predicate(place) } else { self.b.lanes_at(value.ty, place) };
            value = self.b.select(active, value, old);
        }
        if value.ty == Type::Pred {
            self.b.store_predicate(place, value)
        } else {
            self.store_lanes(place, element_size(value.ty), value, lanes)
        }
    }

    /// Stores elements of `size` bytes, for `lanes` or else for all.
    fn store_lanes(&mut self, place: Place, size: u32, value: Val, lanes: Option<Val>) {
        let (target, bytes) = (self.b.target, self.b.target.bytes());
        let conditions = lanes.map(|lanes| self.b.condition_for(lanes, value.ty));
        for (piece, &part) in value.pieces().iter().enumerate() {
            let to = Memory(place.plus(piece as u32 * bytes), bytes * size.min(4) / 4);
            match conditions.map(|conditions| conditions[piece]) {
                Some(condition) if target == Target::Avx2 => {
                    _ = self.b.push(Vpmaskmovd, &[to, Use(condition), Use(part)])
                }
                condition => {
                    let id = [Vpmovdb, Vpmovdw, Vmovups, Vmovupd][size.ilog2() as usize];
                    self.b.push(id, &[to, Use(part)]).mask = condition.map(|condition| (condition, false));
                }
            }
        }
    }

    /// The place of an access's lanes. The first of a group also asks for what the group will need later.
    fn locate(&mut self, op: &MemoryOp, resolved: &Resolved) -> (Place, Layout) {
        let (group, distance) = resolved.access.expect("an access");
        let (group, size) = (&self.prelude.groups[group], op.access.size());
        let stride = if group.layout == Layout::Contiguous { size } else { 0 };
        let place = Place { base: Base::Pointer { table: group.table, stride }, offset: group.offset(distance) };
        if let Some(ahead) = group.ahead.filter(|_| distance == 0 || distance.abs() > 64) {
            for offset in (0..size * self.b.target.step()).step_by(64) {
                self.b.push(Prefetcht0, &[Memory(place.plus(offset), 0)]).form = Form::Prefetch(ahead);
            }
        }
        (place, group.layout)
    }

    /// A guard does not matter: the prelude has checked all active lanes, and the others' results mean nothing.
    fn load(&mut self, op: &MemoryOp, resolved: &Resolved) -> Val {
        let (ty, size, target) = (type_of(op.results[0]), op.access.size(), self.b.target);
        let (place, layout) = self.locate(op, resolved);
        if layout == Layout::Same {
            return self.b.broadcast(ty, place);
        }
        let conditions = self.active().map(|active| self.b.condition_for(active, ty));
        if conditions.is_none() && size >= 4 {
            return self.b.lanes_at(ty, place);
        }
        self.b.by_piece(ty, |b, piece| {
            let from = Memory(place.plus(piece as u32 * target.bytes()), target.bytes() * size.min(4) / 4);
            match conditions.map(|conditions| conditions[piece]) {
                Some(condition) if target == Target::Avx2 => b.define(Vpmaskmovd, ty, &[Use(condition), from]),
                condition => {
                    let result = b.define([Vpmovzxbd, Vpmovzxwd, Vmovups, Vmovupd][size.ilog2() as usize], ty, &[from]);
                    b.last().mask = condition.map(|condition| (condition, true));
                    result
                }
            }
        })
    }

    fn store(&mut self, op: &MemoryOp, resolved: &Resolved) {
        let size = op.access.size();
        let value = self.read(op.data[0], if size == 8 { Type::B64 } else { Type::B32 }, resolved.scalars[1]);
        let guard = op.guarded.then(|| self.read(op.address.guard, Type::Pred, resolved.scalars[0]));
        let lanes =
            self.active().into_iter().chain(guard).reduce(|active, guard| self.b.logic(Kandw, Vpand, active, guard));
        let (place, _) = self.locate(op, resolved);
        self.store_lanes(place, size, value, lanes);
    }
}
