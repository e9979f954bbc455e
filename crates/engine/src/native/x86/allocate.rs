//! Gives a loop body real registers while emitting it, for several steps at once. When registers run out, the value
//! that is needed last goes; one that has a home is simply loaded again.

use std::ops::Range;

use smallvec::SmallVec;

use super::assembler::Id;
use super::assembler::ids::*;
use super::assembler::{Address, Arg, Assembler, Decoration, Gpr, RDI, RDX, RSI, RSP};
use super::function::{LANE, LINES, MASK_BYTE, MASKS, SCALARS, SHORTCUTS};
use super::machine::{Base, Body, Form, Frame, Home, Instruction, Operand, Place, Target, Temp};

const SCRATCH: Gpr = SHORTCUTS;
const POINTERS: [Gpr; 6] = [RDX, RSI, RDI, Gpr(9), Gpr(10), Gpr(11)];
/// Mask register 0 cannot mask an instruction.
const MASK_REGISTERS: Range<u8> = 1..8;
/// Bodies beyond this many instructions are not repeated for more steps; they would crowd the instruction cache.
const MAX_INSTRUCTIONS: usize = 1200;

fn vector_registers(target: Target) -> Range<u8> {
    0..target.pick(32, 16)
}

/// How many steps can be interleaved without spilling: 1, 2 or 4.
pub fn steps_that_fit(target: Target, body: &Body) -> u32 {
    let mut live = vec![false; body.temps.len()];
    let (mut counts, mut most) = ([0usize; 2], [1; 2]);
    for instruction in body.instructions.iter().rev() {
        let changes =
            instruction.def().map(|temp| (temp, false)).into_iter().chain(instruction.uses().map(|temp| (temp, true)));
        for (Temp(temp), becomes_live) in changes.filter(|(temp, _)| body.temps[temp.0].home.is_none()) {
            let class = usize::from(body.temps[temp].is_mask);
            counts[class] = counts[class] + usize::from(becomes_live)
                - usize::from(std::mem::replace(&mut live[temp], becomes_live));
            most[class] = most[class].max(counts[class]);
        }
    }
    let by_registers = ((vector_registers(target).len() - 2) / most[0]).min(MASK_REGISTERS.len() / most[1]);
    1 << by_registers.min(MAX_INSTRUCTIONS / body.instructions.len()).clamp(1, 4).ilog2()
}

/// A temporary in one step.
#[derive(Clone, Default)]
struct Live {
    is_mask: bool,
    /// With the step that it counts for.
    home: Option<(Home, u32)>,
    register: Option<u8>,
    /// The instructions that still read it, the next last.
    uses: SmallVec<[u32; 4]>,
}

struct Allocator<'a> {
    a: &'a mut Assembler,
    target: Target,
    frame: &'a mut Frame,
    lives: Vec<Live>,
    /// For vector and mask registers, what each holds.
    holders: [[Option<usize>; 32]; 2],
    /// What the current instruction has in registers.
    pinned: SmallVec<[usize; 6]>,
    /// The frame offset that each pointer register was loaded from, the least recently used first.
    pointers: Vec<(Gpr, Option<(u32, bool)>)>,
}

pub fn emit(a: &mut Assembler, target: Target, body: &Body, frame: &mut Frame, steps: Range<u32>) {
    let count = steps.len();
    let name = |Temp(temp): Temp, step: u32| {
        temp * count + if body.temps[temp].is_shared() { 0 } else { (step - steps.start) as usize }
    };
    let each_step = |temp: &super::machine::TempData| {
        let &super::machine::TempData { is_mask, home } = temp;
        steps.clone().map(move |step| Live { is_mask, home: home.map(|home| (home, step)), ..Live::default() })
    };
    let mut lives: Vec<_> = body.temps.iter().flat_map(each_step).collect();
    let sequence: Vec<_> =
        body.instructions.iter().flat_map(|instruction| steps.clone().map(move |step| (instruction, step))).collect();
    for (position, &(instruction, step)) in sequence.iter().enumerate().rev() {
        instruction.uses().for_each(|temp| lives[name(temp, step)].uses.push(position as u32));
    }
    let pointers = POINTERS.map(|register| (register, None)).into();
    let mut allocator =
        Allocator { a, target, frame, lives, holders: [[None; 32]; 2], pinned: SmallVec::new(), pointers };
    for (instruction, step) in sequence {
        allocator.instruction(instruction, step, |temp| name(temp, step));
    }
}

impl Allocator<'_> {
    /// A register with the frame's 8 bytes at `offset`, which may move along with the vectors.
    fn pointer(&mut self, offset: u32, by_vector: bool) -> Gpr {
        let known = self.pointers.iter().position(|pointer| pointer.1 == Some((offset, by_vector)));
        let (register, _) = self.pointers.remove(known.unwrap_or(0));
        if known.is_none() {
            let from = Address { index: by_vector.then_some((MASK_BYTE, 2)), ..RSP.plus(offset as usize) };
            self.a.emit(Mov, &[register.long(), from.sized(8)]);
        }
        self.pointers.push((register, Some((offset, by_vector))));
        register
    }

    fn address(&mut self, place: Place, step: u32) -> Address {
        let lane = step * self.target.step();
        let (base, index, moved) = match place.base {
            Base::Frame => (RSP, None, 0),
            Base::Scalars => (SCALARS, None, 0),
            Base::Rows(size) => (LINES, Some((LANE, size.ilog2())), lane * size),
            Base::Masks => (MASKS, Some((MASK_BYTE, 0)), lane / 8),
            Base::Active => (RSP, Some((MASK_BYTE, 0)), lane / 8),
            Base::Pointer { table, stride } => (self.pointer(table + 8 * (lane / 16), true), None, lane % 16 * stride),
        };
        Address { base, index, offset: (place.offset + moved) as i32 }
    }

    fn arg(&self, live: usize, register: u8, divisor: u32) -> Arg {
        if self.lives[live].is_mask {
            Arg::Mask(register)
        } else {
            Arg::Vector(register, self.target.bytes() / divisor)
        }
    }

    fn mover(&self, live: usize) -> (Id, u32) {
        if self.lives[live].is_mask { (Kmovw, 2) } else { (Vmovups, self.target.bytes()) }
    }

    fn free_register(&self, is_mask: bool) -> Option<u8> {
        let mut registers = if is_mask { MASK_REGISTERS } else { vector_registers(self.target) };
        registers.find(|&register| self.holders[usize::from(is_mask)][usize::from(register)].is_none())
    }

    fn release(&mut self, live: usize) -> Option<u8> {
        let register = self.lives[live].register.take()?;
        self.holders[usize::from(self.lives[live].is_mask)][usize::from(register)] = None;
        Some(register)
    }

    fn occupy(&mut self, live: usize, register: u8) -> u8 {
        self.holders[usize::from(self.lives[live].is_mask)][usize::from(register)] = Some(live);
        self.lives[live].register = Some(register);
        self.pinned.push(live);
        register
    }

    fn claim(&mut self, live: usize) -> u8 {
        let is_mask = self.lives[live].is_mask;
        let register = self.free_register(is_mask).unwrap_or_else(|| {
            let candidates = self.holders[usize::from(is_mask)]
                .iter()
                .flatten()
                .copied()
                .filter(|other| !self.pinned.contains(other));
            let priority = |&other: &usize| (self.lives[other].home.is_some(), self.lives[other].uses.last().copied());
            let victim = candidates.max_by_key(priority).expect("an instruction has few operands");
            let register = self.release(victim).expect("it held one");
            if self.lives[victim].home.is_none() {
                let (id, size) = self.mover(victim);
                let offset = self.frame.reserve(size);
                self.a.emit(id, &[RSP.plus(offset as usize).sized(size), self.arg(victim, register, 1)]);
                self.lives[victim].home = Some((Home::Whole(Place { base: Base::Frame, offset }), 0));
            }
            register
        });
        self.occupy(live, register)
    }

    /// Copies a value into `register`, from wherever it is.
    fn fetch(&mut self, live: usize, register: u8) {
        let ((id, size), to) = (self.mover(live), self.arg(live, register, 1));
        let (id, from) = match (self.lives[live].register, self.lives[live].home) {
            (Some(own), _) => (id, self.arg(live, own, 1)),
            (_, Some((Home::Whole(place), step))) => (id, self.address(place, step).sized(size)),
            (_, Some((Home::Broadcast(place, size), step))) => {
                (if size == 8 { Vbroadcastsd } else { Vbroadcastss }, self.address(place, step).sized(size))
            }
            (None, None) => unreachable!("a value is used before it is defined"),
        };
        self.a.emit(id, &[to, from]);
    }

    fn resident(&mut self, live: usize) -> u8 {
        if let Some(register) = self.lives[live].register {
            return register;
        }
        let register = self.claim(live);
        self.lives[live].register = None;
        self.fetch(live, register);
        *self.lives[live].register.insert(register)
    }

    /// Whether to use a value straight from memory, as an operand with elements of `size` bytes.
    fn folds(&self, live: usize, size: u32) -> bool {
        let Live { register, home, uses, is_mask } = &self.lives[live];
        let can = match home {
            Some((Home::Broadcast(_, element), _)) => self.target == Target::Avx512 && *element == size,
            whole => whole.is_some(),
        };
        can && register.is_none() && !is_mask && (uses.len() == 1 || self.free_register(false).is_none())
    }

    fn folded(&mut self, live: usize) -> Arg {
        match self.lives[live].home.expect("it folds") {
            (Home::Whole(place), step) => self.address(place, step).sized(self.target.bytes()),
            (Home::Broadcast(place, size), step) => Arg::Broadcast(self.address(place, step), size),
        }
    }

    fn instruction(&mut self, instruction: &Instruction, step: u32, name: impl Fn(Temp) -> usize) {
        let Instruction { mut id, form, mask, rounding, .. } = *instruction;
        let mut operands = instruction.operands.clone();
        let used: SmallVec<[usize; 4]> = instruction.uses().map(&name).collect();
        self.pinned.clear();
        self.pinned.extend_from_slice(&used);
        let may_fold = |this: &Self, temp: Temp, size| rounding.is_none() && this.folds(name(temp), size);
        let dies = |this: &Self, live: usize| {
            this.lives[live].uses.len() == used.iter().filter(|&&other| other == live).count()
        };

        // What is overwritten comes first, and what can stay in memory last.
        let mut overwritten = None;
        match (form, &operands[1..]) {
            (Form::Commutes, &[Operand::Use(a), Operand::Last(b, size)])
                if may_fold(self, a, size) && !may_fold(self, b, size) =>
            {
                operands[1..].copy_from_slice(&[Operand::Use(b), Operand::Last(a, size)]);
            }
            (Form::Overwrites | Form::Fused(_), &[Operand::Use(a), Operand::Use(b), Operand::Last(c, size), ..]) => {
                let temps = [a, b, c];
                let fitness = |&index: &usize| {
                    (dies(self, name(temps[index])) && self.lives[name(temps[index])].register.is_some(), index)
                };
                let first = (0..3).max_by_key(fitness).expect("there are three");
                let mut others = [(first + 1) % 3, (first + 2) % 3];
                others.sort_by_key(|&index| may_fold(self, temps[index], size));
                if let Form::Fused(ids) = form {
                    id = ids[if first == 2 {
                        0
                    } else if others[1] == 2 {
                        1
                    } else {
                        2
                    }];
                }
                overwritten = Some(name(temps[first]));
                operands.remove(1);
                operands[1..3]
                    .copy_from_slice(&[Operand::Use(temps[others[0]]), Operand::Last(temps[others[1]], size)]);
            }
            _ => {}
        }

        // Registers first, since loading them can displace the pointers that memory operands need.
        let mask = mask.map(|(temp, zeroing)| (self.resident(name(temp)), zeroing));
        let mut args: SmallVec<[Option<Arg>; 4]> = SmallVec::new();
        for &operand in &operands {
            let (temp, divisor) = match operand {
                Operand::Last(temp, size) if !may_fold(self, temp, size) => (temp, 1),
                Operand::Use(temp) => (temp, 1),
                Operand::HalfUse(temp) => (temp, 2),
                _ => {
                    args.push(None);
                    continue;
                }
            };
            let register = self.resident(name(temp));
            args.push(Some(self.arg(name(temp), register, divisor)));
        }
        let dying: SmallVec<[usize; 4]> = used.iter().copied().filter(|&live| dies(self, live)).collect();
        let result = instruction.def().map(&name).map(|result| match overwritten {
            Some(source) => match dying.contains(&source).then(|| self.release(source)).flatten() {
                Some(register) => self.occupy(result, register),
                None => {
                    let register = self.claim(result);
                    self.fetch(source, register);
                    register
                }
            },
            None => {
                dying.iter().for_each(|&live| _ = self.release(live));
                self.claim(result)
            }
        });
        let mut complete = SmallVec::<[Arg; 4]>::new();
        for (&operand, arg) in operands.iter().zip(args) {
            complete.push(match (arg, operand) {
                (Some(arg), _) => arg,
                (_, Operand::Def(temp)) => self.arg(name(temp), result.expect("it has one"), 1),
                (_, Operand::HalfDef(temp)) => self.arg(name(temp), result.expect("it has one"), 2),
                (_, Operand::Memory(place, size)) => {
                    let ahead =
                        if let Form::Prefetch(ahead) = form { Some((self.pointer(ahead, false), 0)) } else { None };
                    let address = self.address(place, step);
                    Address { index: ahead.or(address.index), ..address }.sized(size)
                }
                (_, Operand::Scratch) => SCRATCH.word(),
                (_, Operand::Number(number)) => Arg::Number(number),
                (_, Operand::Use(temp) | Operand::HalfUse(temp) | Operand::Last(temp, _)) => self.folded(name(temp)),
            });
        }
        self.a.emit_decorated(id, &complete, Decoration { mask, rounding });
        if let Form::StoresScratch(place) = form {
            let to = self.address(place, step);
            self.a.emit(Mov, &[to.sized(1), SCRATCH.byte()]);
        }

        used.iter().for_each(|&live| _ = self.lives[live].uses.pop());
        for live in used.iter().copied().chain(instruction.def().map(&name)) {
            if self.lives[live].uses.is_empty() {
                self.release(live);
            }
        }
    }
}
