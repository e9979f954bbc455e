//! How a line of the table becomes a variant of `Prim`, its types, and a function that a lane loop can inline.

use bytemuck::Pod;

use crate::{Prim, Type};

/// A predicate, as vector comparisons give it: all ones or zero.
pub type Truth = [u32; 1];

/// A Rust type that a primitive reads or writes. `()` stands for an operand that is not there.
pub trait Lane: Pod {
    /// The type of the IR value.
    const TYPE: Option<Type>;
    /// Reads the low bits.
    fn from_bits(bits: u64) -> Self;
    /// The bits, extended with zeros. A predicate is 0 or 1.
    fn into_bits(self) -> u64;
}

macro_rules! lanes {
    ($($ty:ty: $kind:expr, |$bits:pat_param| $from:expr, |$value:pat_param| $into:expr;)*) => {$(
        impl Lane for $ty {
            const TYPE: Option<Type> = $kind;
            #[inline(always)]
            fn from_bits($bits: u64) -> Self {
                $from
            }
            #[inline(always)]
            fn into_bits(self) -> u64 {
                let $value = self;
                $into
            }
        }
    )*};
}

lanes! {
    (): None, |_| {}, |()| 0;
    Truth: Some(Type::Pred), |bits| truth(bits != 0), |[value]| u64::from(value != 0);
    u32: Some(Type::B32), |bits| bits as u32, |value| value.into();
    i32: Some(Type::B32), |bits| bits as i32, |value| (value as u32).into();
    f32: Some(Type::B32), |bits| f32::from_bits(bits as u32), |value| value.to_bits().into();
    u64: Some(Type::B64), |bits| bits, |value| value;
    i64: Some(Type::B64), |bits| bits as i64, |value| value as u64;
    f64: Some(Type::B64), |bits| f64::from_bits(bits), |value| value.to_bits();
}

#[inline(always)]
pub(super) fn truth(value: bool) -> Truth {
    [if value { !0 } else { 0 }]
}

/// The definition of one [`Prim`] as a type, so that a loop over lanes can be compiled for it.
#[allow(missing_docs, reason = "A, B and C are the operands, R the result")]
pub trait Primitive {
    /// What the variant carries, such as a rounding mode.
    type Mode: Copy;
    type A: Lane;
    type B: Lane;
    type C: Lane;
    type R: Lane;
    /// Takes the mode out of `prim`, which is this primitive.
    fn mode(prim: Prim) -> Self::Mode;
    /// The inverse of `mode`.
    fn prim(mode: Self::Mode) -> Prim;
    /// The result for one lane.
    fn apply(mode: Self::Mode, a: Self::A, b: Self::B, c: Self::C) -> Self::R;
}

/// Receives a primitive's definition, by how much an engine should spend on it.
pub trait Visitor {
    /// What the visit gives.
    type Output;
    /// Frequent and cheap: worth a loop for each mix of scalar and vector operands.
    fn hot<P: Primitive>(self) -> Self::Output;
    /// Worth one vectorised loop.
    fn wide<P: Primitive>(self) -> Self::Output;
    /// Does not vectorise.
    fn slow<P: Primitive>(self) -> Self::Output;
    /// Reads predicates.
    fn mask<P: Primitive>(self) -> Self::Output;
}

macro_rules! or_else {
    ([$($fallback:tt)*]) => { $($fallback)* };
    ([$($fallback:tt)*] $($given:tt)+) => { $($given)+ };
}

macro_rules! primitives {
    ($(
        $(#[$doc:meta])*
        $tier:ident $name:ident $([$mode:ident: $Mode:ty])?
        ($a:ident: $A:ty $(, $b:ident: $B:ty $(, $c:ident: $C:ty)?)?) -> $R:ty = $body:expr;
    )*) => {
        /// A pure operation on up to three values.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[allow(missing_docs, reason = "the definitions speak for themselves")]
        pub enum Prim {
            $($(#[$doc])* $name $(($Mode))?,)*
        }

        /// A type for each [`Prim`].
        #[allow(missing_docs, reason = "see `Prim`")]
        pub mod definition {
            $(pub struct $name;)*
        }

        $(impl Primitive for definition::$name {
            type Mode = or_else!([()] $($Mode)?);
            type A = $A;
            type B = or_else!([()] $($B)?);
            type C = or_else!([()] $($($C)?)?);
            type R = $R;

            #[inline(always)]
            fn mode(_prim: Prim) -> Self::Mode {
                $(let Prim::$name($mode) = _prim else { unreachable!() }; $mode)?
            }

            #[inline(always)]
            fn prim(or_else!([()] $($mode)?): Self::Mode) -> Prim {
                Prim::$name $(($mode))?
            }

            #[inline(always)]
            fn apply(
                or_else!([()] $($mode)?): Self::Mode,
                $a: $A,
                or_else!([()] $($b)?): Self::B,
                or_else!([()] $($($c)?)?): Self::C,
            ) -> $R {
                $body
            }
        })*

        impl Prim {
            /// Hands the definition to `visitor`.
            #[inline(always)]
            pub fn visit<V: Visitor>(self, visitor: V) -> V::Output {
                match self {
                    $(Self::$name { .. } => visitor.$tier::<definition::$name>(),)*
                }
            }

            /// The result for operands given as bits.
            pub fn eval(self, operands: [u64; 3]) -> u64 {
                match self {
                    $(Self::$name { .. } => declare::eval::<definition::$name>(self, operands),)*
                }
            }

            /// The types of the operands and of the result.
            pub fn signature(self) -> ([Option<Type>; 3], Type) {
                match self {
                    $(Self::$name { .. } => const { declare::signature::<definition::$name>() },)*
                }
            }
        }

        #[cfg(feature = "every-primitive")]
        impl Prim {
            /// Each primitive in each of its modes, for tests.
            pub fn every() -> Vec<Self> {
                let mut all = Vec::new();
                $(all.extend(or_else!([[Self::$name]] $(<$Mode as declare::Modes>::every().into_iter().map(Self::$name))?));)*
                all
            }
        }
    };
}

pub(super) use {or_else, primitives};

#[inline(always)]
pub(super) fn eval<P: Primitive>(prim: Prim, [a, b, c]: [u64; 3]) -> u64 {
    P::apply(P::mode(prim), Lane::from_bits(a), Lane::from_bits(b), Lane::from_bits(c)).into_bits()
}

pub(super) const fn signature<P: Primitive>() -> ([Option<Type>; 3], Type) {
    ([P::A::TYPE, P::B::TYPE, P::C::TYPE], P::R::TYPE.unwrap())
}

#[cfg(feature = "every-primitive")]
pub(super) use modes::Modes;

#[cfg(feature = "every-primitive")]
mod modes {
    use crate::primitive::{Rounding, Signs, SmallFloat};

    pub trait Modes: Sized {
        fn every() -> Vec<Self>;
    }

    impl Modes for Rounding {
        fn every() -> Vec<Self> {
            vec![Self::Nearest, Self::Zero, Self::Down, Self::Up]
        }
    }

    impl Modes for SmallFloat {
        fn every() -> Vec<Self> {
            vec![Self::F16, Self::Bf16, Self::Tf32, Self::E4m3, Self::E5m2]
        }
    }

    impl Modes for bool {
        fn every() -> Vec<Self> {
            vec![false, true]
        }
    }

    impl Modes for Signs {
        fn every() -> Vec<Self> {
            <(bool, bool)>::every().into_iter().map(|(a, b)| Signs(a, b)).collect()
        }
    }

    impl<A: Modes + Copy, B: Modes> Modes for (A, B) {
        fn every() -> Vec<Self> {
            A::every().into_iter().flat_map(|a| B::every().into_iter().map(move |b| (a, b))).collect()
        }
    }
}
