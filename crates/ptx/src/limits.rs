//! What the parser refuses with [`ErrorKind::Limit`](crate::ErrorKind::Limit).

/// The size of a module's text in bytes.
pub const MAX_MODULE_BYTES: usize = 1 << 30;

/// The statements in one function: instructions, declarations, labels, `.loc` lines and braces.
pub const MAX_STATEMENTS: usize = 1 << 21;

/// How deep `{ }` scopes nest in a function.
pub const MAX_SCOPE_DEPTH: usize = 1024;

/// How deep a constant expression, an initialiser or an operand nests.
pub const MAX_NESTING: usize = 256;

/// The items in one list of parameters, operands, modifiers, targets or declared names. Initialisers may be longer.
pub const MAX_LIST_LENGTH: usize = 1 << 16;

/// The N of `%r<N>`.
pub const MAX_REGISTER_RANGE: u32 = 1 << 24;

/// By how many bytes the names that ranges such as `L<N>` stand for may outgrow the function or module that has them.
/// Registers do not count, since their ranges are never written out.
pub const MAX_RANGE_EXCESS_BYTES: usize = 1 << 16;

/// The bytes, with padding, that a function's body declares, and likewise all that stands outside bodies.
pub const MAX_DECLARED_BYTES: u64 = 1 << 40;
