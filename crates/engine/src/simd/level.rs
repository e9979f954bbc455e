//! Chooses a set of vector instructions at run time.

use std::fmt::{self, Display, Formatter};
use std::str::FromStr;

use super::{Baseline, Isa};

/// A set of vector instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SimdLevel {
    /// AVX-512 F, BW, CD, DQ and VL.
    Avx512,
    /// AVX2 with FMA.
    Avx2,
    /// AArch64's NEON.
    Neon,
    /// Arithmetic runs lane by lane.
    Scalar,
}

const NAMES: [(SimdLevel, &str); 4] = [
    (SimdLevel::Avx512, "avx512"),
    (SimdLevel::Avx2, "avx2"),
    (SimdLevel::Neon, "neon"),
    (SimdLevel::Scalar, "scalar"),
];

/// A SIMD level that cannot be used.
#[derive(Clone, Debug, thiserror::Error)]
pub enum SimdError {
    /// There is no level of this name.
    #[error("{0:?} is not a SIMD level; the levels are avx512, avx2, neon and scalar")]
    Unknown(String),
    /// The host lacks it.
    #[error("this processor lacks {0}; it has {names}", names = available_names())]
    Missing(SimdLevel),
}

fn available_names() -> String {
    SimdLevel::available().iter().map(SimdLevel::to_string).collect::<Vec<_>>().join(", ")
}

/// Work that is generic over the instructions.
pub trait WithIsa {
    type Output;
    fn with<I: Isa>(self, isa: I) -> Self::Output;
}

struct Nothing;

impl WithIsa for Nothing {
    type Output = ();
    fn with<I: Isa>(self, _: I) {}
}

impl SimdLevel {
    /// The levels that this host has, best first. `Scalar` is always among them.
    pub fn available() -> Vec<Self> {
        NAMES.into_iter().map(|(level, _)| level).filter(|level| level.check().is_ok()).collect()
    }

    pub(crate) fn check(self) -> Result<(), SimdError> {
        self.dispatch(Nothing).ok_or(SimdError::Missing(self))
    }

    /// Does `work` if the host has the level.
    pub(crate) fn dispatch<W: WithIsa>(self, work: W) -> Option<W::Output> {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => super::avx512::Avx512::detect().map(|isa| work.with(isa)),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => super::avx2::Avx2::detect().map(|isa| work.with(isa)),
            #[cfg(target_arch = "aarch64")]
            Self::Neon => Some(work.with(Baseline::<true>)),
            Self::Scalar => Some(work.with(Baseline::<false>)),
            _ => None,
        }
    }
}

impl FromStr for SimdLevel {
    type Err = SimdError;

    fn from_str(name: &str) -> Result<Self, SimdError> {
        NAMES.iter().find(|known| known.1 == name).map(|known| known.0).ok_or_else(|| SimdError::Unknown(name.into()))
    }
}

impl Display for SimdLevel {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.pad(NAMES[*self as usize].1)
    }
}
