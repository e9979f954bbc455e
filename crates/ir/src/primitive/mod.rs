//! The pure operations. Each has one scalar definition, which constant folding and every engine share.

mod approx;
mod bits;
mod cast;
mod declare;
mod rounding;
mod small_float;
mod table;
pub mod unset;

pub use declare::{Lane, Primitive, Truth, Visitor};
pub use rounding::Rounding;
pub use small_float::SmallFloat;
pub use table::{Prim, definition};

/// Which factors of a dot product are signed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Signs(pub bool, pub bool);

impl Prim {
    /// Whether the first two operands can change places.
    pub fn commutes(self) -> bool {
        use Prim::*;
        let integer = matches!(self, Add32 | Mul32 | Mad32 | MulHighU32 | MulHighS32 | Add64 | Mul64);
        let wide = matches!(self, MulWideU | MulWideS);
        let extreme = matches!(self, MinU32 | MinS32 | MaxU32 | MaxS32);
        let logic = matches!(self, And32 | Or32 | Xor32 | XorXor32 | And64 | Or64 | Xor64 | AndPred | OrPred | XorPred);
        let float = matches!(self, FAdd32 | FMul32 | Fma32 | FAdd64 | FMul64 | Fma64);
        integer || wide || extreme || logic || float || matches!(self, Eq32 | Ne32 | Eq64 | Ne64)
    }
}
