//! The syntax tree of a function body. It borrows names from the module's text.

use smallvec::SmallVec;

use crate::{Constant, Function, Span, Variable};

/// A function body as a flat list, without its outer braces. Pragmas and debug data are left out.
#[derive(Clone, Debug, PartialEq)]
pub struct Body<'a> {
    /// The statements in order. Each `Open` has its `Close`.
    pub statements: Vec<Statement<'a>>,
    /// The functions that are declared inside it, as inline assembly may do.
    pub declarations: Vec<Function>,
}

/// One item of a body.
#[derive(Clone, Debug, PartialEq)]
pub enum Statement<'a> {
    /// `{`, which starts a scope for variables and labels.
    Open,
    /// `}`
    Close,
    /// A declaration.
    Variable(Box<Variable>),
    /// `name:`
    Label(Name<'a>),
    /// `name: .branchtargets ...;` or `name: .calltargets ...;`, with ranges such as `L<3>` written out.
    Targets(Name<'a>, Vec<String>),
    /// `name: .callprototype ...;`
    Prototype(Name<'a>, Box<Prototype>),
    /// `.loc`: where the instructions after it come from.
    Loc(Loc),
    /// An instruction.
    Instruction(Instruction<'a>),
}

/// An identifier and where it stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Name<'a> {
    /// The identifier, with its `%` or `$` if it has one.
    pub text: &'a str,
    /// Where it stands.
    pub span: Span,
}

/// The signature of an indirect call.
#[derive(Clone, Debug, PartialEq)]
pub struct Prototype {
    /// The return parameters.
    pub results: Vec<Variable>,
    /// The parameters.
    pub params: Vec<Variable>,
}

/// A place in the source that the PTX was compiled from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Position {
    /// The index that a `.file` directive gave.
    pub file: u32,
    /// The line, from 1; 0 when unknown.
    pub line: u32,
    /// The column, from 1; 0 when unknown.
    pub column: u32,
}

/// A `.loc` directive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Loc {
    /// The place itself.
    pub position: Position,
    /// The call that the compiler inlined it at.
    pub inlined_at: Option<Position>,
}

/// `@guard opcode.modifiers operands;`
#[derive(Clone, Debug, PartialEq)]
pub struct Instruction<'a> {
    /// From the opcode to the last operand.
    pub span: Span,
    /// The predicate, and whether it is negated.
    pub guard: Option<(Name<'a>, bool)>,
    /// The name up to the first dot.
    pub opcode: &'a str,
    /// The rest of the name in order, without dots: `["global", "L2::128B", "f32"]`.
    pub modifiers: SmallVec<[&'a str; 4]>,
    /// The operands in order.
    pub operands: Vec<Operand<'a>>,
}

/// An operand and where it stands.
#[derive(Clone, Debug, PartialEq)]
pub struct Operand<'a> {
    /// What it is.
    pub kind: OperandKind<'a>,
    /// Where it stands.
    pub span: Span,
}

/// The forms of an operand.
#[derive(Clone, Debug, PartialEq)]
pub enum OperandKind<'a> {
    /// A register, variable, function or label.
    Name(&'a str),
    /// A name and the selector after its dot: `%tid.x`, `v.w`, `r1.b0`, `r1.h10`.
    Component(&'a str, &'a str),
    /// `name+4` without brackets, as in `mov.u64 d, table+4`.
    Offset(&'a str, i64),
    /// `array[index]`, where the index counts elements: an optional register plus a constant.
    Element(&'a str, Option<&'a str>, i64),
    /// A constant expression, evaluated. `WARP_SZ` is one.
    Constant(Constant),
    /// `_`
    Sink,
    /// `!p`
    Not(&'a str),
    /// `-r`, which video instructions take.
    Negated(Box<Operand<'a>>),
    /// `d|p`
    Pair(Box<[Operand<'a>; 2]>),
    /// `{a, b}`
    Vector(Vec<Operand<'a>>),
    /// `(a, b)`, the arguments or results of a `call`.
    List(Vec<Operand<'a>>),
    /// `[name+offset]`, `[name]` or `[offset]`.
    Address(Option<&'a str>, i64),
    /// `[handle, ..., {x, y}]`, as textures, surfaces and tensor maps are addressed.
    Coordinates(Vec<Operand<'a>>),
}
