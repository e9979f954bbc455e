//! What the checker reports.

use std::fmt::{self, Display, Formatter};

use serde::{Deserialize, Serialize};

use crate::observe::Location;

/// The kinds of fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FindingKind {
    /// An access or a copy outside its allocation or variable.
    OutOfBounds,
    /// An access whose address is no multiple of its size.
    Misaligned,
    /// A use of freed memory, or a free of what is not allocated.
    UseAfterFree,
    /// A use of bytes that nothing has set.
    Uninitialized,
    /// Two accesses, one of them a write, that nothing orders.
    Race,
    /// A barrier or a warp instruction that threads do not agree on.
    Barrier,
    /// No thread can go on.
    Deadlock,
}

impl FindingKind {
    /// Every kind.
    pub const ALL: [Self; 7] = [
        Self::OutOfBounds,
        Self::Misaligned,
        Self::UseAfterFree,
        Self::Uninitialized,
        Self::Race,
        Self::Barrier,
        Self::Deadlock,
    ];

    /// Its name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::OutOfBounds => "out-of-bounds",
            Self::Misaligned => "misaligned",
            Self::UseAfterFree => "use-after-free",
            Self::Uninitialized => "uninitialized",
            Self::Race => "race",
            Self::Barrier => "barrier",
            Self::Deadlock => "deadlock",
        }
    }
}

impl Display for FindingKind {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// One fault of a program, however often it happened.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    /// What is wrong.
    pub kind: FindingKind,
    /// The kernel's name, demangled. A copy or a free by the host has none.
    pub kernel: Option<String>,
    /// The story of one time that it happened.
    pub message: String,
    /// How often it happened.
    pub count: u64,
    /// Each instruction that has a part in it, followed by the calls that it was inlined at.
    pub locations: Vec<Location>,
}

/// "1 byte" or "4 bytes".
pub fn bytes(count: impl Into<u64>) -> String {
    let count = count.into();
    format!("{count} byte{}", if count == 1 { "" } else { "s" })
}

/// How the `size` bytes at `address` lie to `what`, which has `length` bytes from `start`.
pub fn relation(address: u64, size: u64, start: u64, length: u64, what: &str) -> String {
    match address.checked_sub(start) {
        None => format!("{} before the start of {what}", bytes(start - address)),
        Some(offset) if offset == length => format!("at offset {offset}, just past the end of {what}"),
        Some(offset) if offset > length => {
            format!("at offset {offset}, {} past the end of {what}", bytes(offset - length))
        }
        Some(offset) if size > length - offset => {
            format!("at offset {offset}, reaching {} past the end of {what}", bytes(size - (length - offset)))
        }
        Some(offset) => format!("at offset {offset} of {what}"),
    }
}
