use std::fmt;
use std::str::FromStr;

use crate::Error;

/// The form that device code has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum CodeKind {
    /// Machine code in an ELF file.
    Cubin,
    /// PTX text.
    Ptx,
    /// The compiler's IR, kept for link-time optimisation.
    LtoIr,
    /// A fatbin entry of another kind, by its number.
    Other(u16),
}

/// What a piece of device code was compiled for: `sm_90a`, `compute_75`, `lto_80`, or `kind16_120` for an unknown kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Architecture {
    /// The form of the code.
    pub kind: CodeKind,
    /// The compute capability times ten.
    pub sm: u32,
    /// `a` for code tied to one architecture, `f` for code tied to a family.
    pub suffix: Option<char>,
}

impl fmt::Display for Architecture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            CodeKind::Cubin => write!(f, "sm_{}", self.sm),
            CodeKind::Ptx => write!(f, "compute_{}", self.sm),
            CodeKind::LtoIr => write!(f, "lto_{}", self.sm),
            CodeKind::Other(kind) => write!(f, "kind{kind}_{}", self.sm),
        }?;
        self.suffix.map_or(Ok(()), |suffix| write!(f, "{suffix}"))
    }
}

impl FromStr for Architecture {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let parse = || {
            let (prefix, number) = name.split_once('_')?;
            let kind = match prefix {
                "sm" => CodeKind::Cubin,
                "compute" => CodeKind::Ptx,
                "lto" => CodeKind::LtoIr,
                _ => CodeKind::Other(prefix.strip_prefix("kind")?.parse().ok()?),
            };
            let suffix = number.chars().next_back().filter(char::is_ascii_lowercase);
            let sm = number[..number.len() - usize::from(suffix.is_some())].parse().ok()?;
            Some(Self { kind, sm, suffix })
        };
        parse()
            .ok_or_else(|| Error::new(format!("`{name}` is not an architecture such as sm_90, sm_90a or compute_90")))
    }
}
