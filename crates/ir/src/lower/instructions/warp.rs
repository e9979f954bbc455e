//! What the threads of a warp or a block do together.

use ptxlab_ptx::Operand;
use ptxlab_ptx::Type::*;

use crate::Prim::*;
use crate::lower::{Expr, Lowerer, Result};
use crate::{Barrier, Collective, Op, Special, Type};

impl<'a, 'm> Lowerer<'a, 'm> {
    pub(super) fn lane(&self) -> Expr<'a> {
        self.b.special(Special::LinearThread) & 31
    }

    fn collective(&self, kind: Collective, operands: &[Expr<'a>]) -> Expr<'a> {
        self.b.value(Op::Collective(kind), operands, Type::B32)
    }

    fn ballot(&self, members: Expr<'a>, predicate: Expr<'a>) -> Expr<'a> {
        self.collective(Collective::Ballot, &[members, predicate])
    }

    /// Splits off the member mask of a `.sync` form. The old forms work on the lanes that happen to run together.
    fn members<'o>(&mut self, operands: &'o [Operand<'m>]) -> Result<(Expr<'a>, &'o [Operand<'m>])> {
        match operands.split_last().filter(|_| self.flag("sync")) {
            Some((mask, rest)) => Ok((self.read(mask, B32)?, rest)),
            None if matches!(self.decoding.opcode, "shfl" | "vote") => {
                Ok((self.b.value(Op::ActiveMask, &[], Type::B32), operands))
            }
            None => self.lacks(".sync and a member mask"),
        }
    }

    pub(super) fn active_mask(&mut self, operands: &[Operand<'m>]) -> Result {
        let [d] = self.exactly(operands)?;
        self.write(d, self.ty(&[&[B32]])?, self.b.value(Op::ActiveMask, &[], Type::B32))
    }

    pub(super) fn shuffle(&mut self, operands: &[Operand<'m>]) -> Result {
        let (members, operands) = self.members(operands)?;
        let mode = self.required(&["up", "down", "bfly", "idx"])?;
        let [d, a, b, c] = self.exactly(operands)?;
        let [value, b, c] = self.read_all([a, b, c], self.ty(&[&[B32]])?)?;
        let (lane, b, segment) = (self.lane(), b & 31, c >> 8 & 31);
        let bound = lane & segment | c & 31 & !segment;
        let source = match mode {
            "up" => lane - b,
            "down" => lane + b,
            "bfly" => lane ^ b,
            _ => lane & segment | b & !segment,
        };
        let in_range = if mode == "up" { bound.at_most(true, source) } else { source.at_most(true, bound) };
        self.write_pair(
            d,
            B32,
            self.collective(Collective::Shuffle, &[members, value, in_range.select(source, lane)]),
            in_range,
        )
    }

    pub(super) fn vote(&mut self, operands: &[Operand<'m>]) -> Result {
        let (members, operands) = self.members(operands)?;
        let mode = self.required(&["all", "any", "uni", "ballot"])?;
        let [d, a] = self.exactly(operands)?;
        let ty = self.ty(&[if mode == "ballot" { &[B32] } else { &[Pred] }])?;
        let predicate = self.read(a, Pred)?;
        let nobody = |predicate| self.ballot(members, predicate).equals(0);
        let result = match mode {
            "all" => nobody(!predicate),
            "any" => !nobody(predicate),
            "uni" => nobody(predicate) | nobody(!predicate),
            _ => self.ballot(members, predicate),
        };
        self.write(d, ty, result)
    }

    pub(super) fn match_lanes(&mut self, operands: &[Operand<'m>]) -> Result {
        let (members, operands) = self.members(operands)?;
        let mode = self.required(&["any", "all"])?;
        let [d, a] = self.exactly(operands)?;
        let value = self.read(a, self.ty(&[&[B32, B64]])?)?;
        let matching = self.collective(Collective::Match, &[members, value]);
        if mode == "any" {
            return self.write(d, B32, matching);
        }
        let all = matching.equals(self.ballot(members, self.b.truth(true)));
        self.write_pair(d, B32, all.select(matching, 0), all)
    }

    pub(super) fn reduce_lanes(&mut self, operands: &[Operand<'m>]) -> Result {
        let (members, operands) = self.members(operands)?;
        let name = self.required(&["add", "min", "max", "and", "or", "xor"])?;
        let [d, a] = self.exactly(operands)?;
        let ty = self.ty(&[if matches!(name, "add" | "min" | "max") { &[U32, S32] } else { &[B32] }])?;
        let prim = match (name, ty) {
            ("add", _) => Add32,
            ("min", U32) => MinU32,
            ("min", _) => MinS32,
            ("max", U32) => MaxU32,
            ("max", _) => MaxS32,
            ("and", _) => And32,
            ("or", _) => Or32,
            _ => Xor32,
        };
        let value = self.read(a, ty)?;
        self.write(d, ty, self.collective(Collective::Reduce(prim), &[members, value]))
    }

    /// An H100 elects the lowest lane.
    pub(super) fn elect(&mut self, operands: &[Operand<'m>]) -> Result {
        let (members, operands) = self.members(operands)?;
        let [d] = self.exactly(operands)?;
        let leader = self.ballot(members, self.b.truth(true)).unary(ReverseBits).unary(LeadingZeros);
        self.write_pair(d, B32, leader, leader.equals(self.lane()))
    }

    /// `bar` and `barrier`.
    pub(super) fn barrier(&mut self, operands: &[Operand<'m>]) -> Result {
        if self.flag("cluster") {
            return self.refuse("ptxlab has no clusters");
        }
        if self.flag("warp") {
            let (members, operands) = self.members(operands)?;
            self.exactly::<0>(operands)?;
            self.b.emit(Op::Collective(Collective::Sync), &[members], &[]);
            return Ok(());
        }
        self.program.block_cooperates = true;
        self.flag("cta");
        self.flag("aligned");
        let action = self.required(&["sync", "arrive", "red"])?;
        let (reduction, which) = match (action, operands) {
            ("red", [d, which @ .., predicate]) => (Some((d, self.read(predicate, Pred)?)), which),
            ("red", _) => return self.lacks("a result, a barrier and a predicate"),
            _ => (None, operands),
        };
        let [number, count] = match which {
            [number] if action != "arrive" => [self.read(number, U32)?, self.b.word(0)],
            [number, count] => self.read_all([number, count], U32)?,
            _ => return self.lacks("a barrier's number, and for .arrive a thread count"),
        };
        let Some((d, predicate)) = reduction else {
            let kind = if action == "sync" { Barrier::Sync } else { Barrier::Arrive };
            self.b.emit(Op::Barrier(kind), &[number, count, self.b.truth(false)], &[]);
            return Ok(());
        };
        let counted = |predicate| self.b.value(Op::Barrier(Barrier::Count), &[number, count, predicate], Type::B32);
        let (result, ty) = match self.required(&["popc", "and", "or"])? {
            "popc" => (counted(predicate), U32),
            "and" => (counted(!predicate).equals(0), Pred),
            _ => (counted(predicate).differs(0), Pred),
        };
        self.write(d, self.ty(&[&[ty]])?, result)
    }
}
