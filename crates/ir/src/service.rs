//! Operations that the device carries out for one thread at a time, because they need more than registers.

/// What [`Op::Service`](crate::Op::Service) asks for. Pointers are generic addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Service {
    /// Operands: pointers to a format and to its arguments. Gives the number of arguments, or -1 without a format.
    Print,
    /// Ends the launch. Operands: the condition's text, the file, the line, the function, `%ctaid` and `%tid`.
    AssertFail,
    /// Operands: a size and an alignment. Gives a pointer into the heap, or null.
    Allocate,
    /// Operand: what `Allocate` gave.
    Free,
}
