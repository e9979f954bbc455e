//! The IR as text, for tests and for reading what the passes did.

use std::fmt::{self, Display, Formatter};

use crate::{Address, Ending, Function, Inst, Kernel, Op, Value};

impl Function {
    fn used(&self, value: Value) -> String {
        self.as_constant(value).map_or_else(|| value.to_string(), |bits| format!("{bits:#x}"))
    }

    fn uses(&self, values: &[Value]) -> String {
        values.iter().map(|&value| self.used(value)).collect::<Vec<_>>().join(", ")
    }

    fn definitions(&self, values: &[Value]) -> String {
        let describe = |&value| format!("{value}: {:?} {:?}", self.shapes[value], self.ty(value)).to_lowercase();
        values.iter().map(describe).collect::<Vec<_>>().join(", ")
    }

    pub(crate) fn describe(&self, inst: Inst) -> String {
        let data = &self.insts[inst];
        let name = match data.op {
            Op::Prim(prim) => format!("{prim:?}"),
            Op::Special(special) => format!("{special:?}"),
            Op::Load(_) => "Load".into(),
            Op::Store(_) => "Store".into(),
            Op::Atomic(_, update) => format!("Atomic({update:?})"),
            op => format!("{op:?}"),
        };
        let operands = data.op.access().map_or_else(
            || self.uses(&data.args),
            |access| {
                let (address, rest) = Address::split(&data.args);
                let [guard, base, scale, bias, index] = address.operands().map(|value| self.used(value));
                let space = access.space.map_or("Generic".into(), |space| format!("{space:?}"));
                let index = format!("{:?}({bias} + {:#x} + {index})", access.widen, access.index_offset);
                let place = format!("{space}[{base} + {:#x} + {scale} * {index}]", access.offset);
                format!(
                    "{:?} {}x{} {place} if {guard} {}",
                    access.order,
                    access.count,
                    access.element_size,
                    self.uses(rest)
                )
            },
        );
        let equals = if data.results.is_empty() { "" } else { " = " };
        format!("{}{equals}{name} {operands}", self.definitions(&data.results)).trim_end().into()
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let list = |f: &mut Formatter, insts: &[Inst]| {
            insts.iter().try_for_each(|&inst| writeln!(f, "    {}", self.describe(inst)))
        };
        for (title, insts) in [("each launch", &self.launch_prologue), ("each block", &self.block_prologue)] {
            writeln!(f, "{title}:")?;
            list(f, insts)?;
        }
        for &block in &self.order {
            let data = &self.blocks[block];
            writeln!(f, "{block}({}):", self.definitions(&data.params))?;
            list(f, &data.insts)?;
            match data.ending {
                Ending::Branch(condition) => write!(f, "    Branch {}", self.used(condition))?,
                Ending::Switch(index) => write!(f, "    Switch {}", self.used(index))?,
                ending => write!(f, "    {ending:?}")?,
            }
            data.edges.iter().try_for_each(|edge| write!(f, " {}({})", edge.target, self.uses(&edge.args)))?;
            writeln!(f)?;
        }
        Ok(())
    }
}

impl Display for Kernel {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.functions.iter().try_for_each(|function| write!(f, "function {:#x}\n{function}", function.address))
    }
}
