//! How a value varies over the threads that run together, and over time.

use ptxlab_ptx::Space;

use crate::{Address, Function, InstData, Op, Special, Value};

/// How a value varies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shape {
    /// One value for the whole launch.
    #[default]
    Launch,
    /// One value for a whole block of threads.
    Block,
    /// Equal across the threads that run together, but not across groups or over time.
    Uniform,
    /// Differs by thread, but is the same in every block and at all times.
    Pattern,
    /// Anything.
    Varying,
}

impl Shape {
    /// Whether threads that run together can have different values.
    pub fn is_varying(self) -> bool {
        self >= Self::Pattern
    }

    /// Whether it can be computed before the block starts.
    pub fn is_invariant(self) -> bool {
        matches!(self, Self::Launch | Self::Block | Self::Pattern)
    }

    /// The shape of a pure function of two values.
    pub(crate) fn join(self, other: Self) -> Self {
        match (self.min(other), self.max(other)) {
            (Self::Block | Self::Uniform, Self::Pattern) => Self::Varying,
            (_, wider) => wider,
        }
    }

    /// The shape of a value that can change while the block runs.
    pub(crate) fn changing(self) -> Self {
        self.join(Self::Uniform)
    }
}

/// What decides shapes, beside the operands.
#[derive(Clone, Copy)]
pub struct Rules {
    /// Whether a generic address can point to local memory.
    pub local_escapes: bool,
    /// Whether to take every loaded value and block parameter as varying.
    pub cautious: bool,
}

impl Rules {
    /// The shape of an instruction's results.
    pub fn of_results(self, inst: &InstData, shape: impl Fn(Value) -> Shape) -> Shape {
        match inst.op {
            Op::Prim(_) => inst.args.iter().fold(Shape::Launch, |joined, &arg| joined.join(shape(arg))),
            Op::Special(Special::Thread(_) | Special::LinearThread | Special::BlockInBatch) => Shape::Pattern,
            Op::Special(Special::Block(_)) => Shape::Block,
            Op::Special(_) | Op::Param(_) => Shape::Launch,
            Op::Clock => Shape::Uniform,
            Op::Load(access) => {
                // One local address is a different place for each thread.
                let private = access.space.map_or(self.local_escapes, |space| space == Space::Local);
                let (address, _) = Address::split(&inst.args);
                if private || access.is_indivisible() || self.cautious {
                    Shape::Varying
                } else {
                    shape(address.index).changing()
                }
            }
            _ => Shape::Varying,
        }
    }

    /// Gives the results of all instructions their shapes again, from those of the block parameters.
    pub fn refresh(self, function: &mut Function) {
        let mut shapes = std::mem::take(&mut function.shapes);
        for inst in function.body() {
            let shape = self.of_results(inst, |value| shapes[value]);
            inst.results.iter().for_each(|&result| shapes[result] = shape);
        }
        function.shapes = shapes;
    }
}
