//! Why a launch ended early, as data and as a message.

use std::fmt::{self, Display, Formatter};
use std::time::Duration;

use ptxlab_ptx::{self as ptx, Space};

use crate::AllocationInfo;

/// The most places that a message lists.
const MAX_PLACES_SHOWN: usize = 6;

/// Why a [`Watcher`](crate::Watcher) stopped a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StopReason {
    /// It ran for longer than this.
    Timeout(Duration),
    /// The user asked.
    Interrupted,
}

/// What an instruction does to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the names say it")]
pub enum AccessKind {
    Read,
    Write,
    Atomic,
}

/// An access that was refused.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BadAccess {
    /// What it did.
    pub kind: AccessKind,
    /// The space that it went to.
    pub space: Space,
    /// Its address within that space.
    pub address: u64,
    /// Its bytes.
    pub size: u32,
    /// In global memory, the allocation closest to it. In another space, the whole of that space.
    pub nearest: Option<AllocationInfo>,
}

/// What ended a launch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FaultKind {
    /// An access to memory that is not there, or that cannot be accessed so.
    IllegalAddress(BadAccess),
    /// An access whose address is not a multiple of its size.
    MisalignedAddress(BadAccess),
    /// The `trap` instruction.
    Trap,
    /// Calls or `alloca` used more than a thread's stack.
    StackOverflow,
    /// A failed `assert`, with CUDA's line for each thread that failed it together.
    Assertion(Vec<String>),
    /// `free` of an address that `malloc` did not give, or that has been freed.
    InvalidFree(u64),
    /// A handle that names no texture or surface.
    InvalidTexture(u64),
    /// A kind of texture lookup that ptxlab does not have.
    UnsupportedLookup(&'static str),
    /// An access that traps because it is outside its surface.
    OutsideSurface {
        /// The byte, the row, and the slice or layer.
        at: [i64; 3],
        /// How many of each there are.
        size: [u32; 3],
    },
    /// An indirect call or branch to a target that does not exist.
    InvalidTarget,
    /// An indirect call to a function that cannot be run, and the message that says why.
    UnsupportedCall(String),
    /// An operand that the instruction cannot take.
    IllegalInstruction(&'static str),
    /// No thread can go on.
    Deadlock,
    /// The watcher said so.
    Stopped(StopReason),
}

/// What some threads were doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Waiting {
    /// Running, or ready to.
    No,
    /// Going round a loop that reads what other threads may write.
    Polling,
    /// Waiting for other lanes of their warps.
    Warp,
    /// Waiting at the barrier of this number.
    Barrier(u32),
}

/// Threads of one block that are at the same instruction.
#[derive(Clone, Debug)]
pub struct Threads {
    /// `%ctaid`
    pub block: [u32; 3],
    /// `%tid` of the first.
    pub first: [u32; 3],
    /// How many they are.
    pub count: u32,
    /// What they were doing.
    pub waiting: Waiting,
    /// The instruction, then the calls that it was inlined at.
    pub location: Vec<ptx::Location>,
    /// The file and line that the instruction was compiled from, if the module says.
    pub source: Option<(String, u32)>,
    pub(crate) origin: ptxlab_ir::Origin,
}

/// A launch that did not run to its end.
#[derive(Clone, Debug, thiserror::Error)]
pub struct Fault {
    /// What happened.
    pub kind: FaultKind,
    /// The kernel's name, as mangled.
    pub kernel: String,
    /// The thread that faulted. For a deadlock or a stop, the threads of the first unfinished block.
    pub threads: Vec<Threads>,
}

fn space_name(space: Space) -> String {
    match space {
        Space::Const => "constant".into(),
        Space::Param => "parameter".into(),
        _ => format!("{space:?}").to_lowercase(),
    }
}

impl Display for BadAccess {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let kind = format!("{:?}", self.kind).to_lowercase();
        let plural = if self.size == 1 { "" } else { "s" };
        write!(f, "{kind} of {} byte{plural} at {} address {:#x}", self.size, space_name(self.space), self.address)
    }
}

impl BadAccess {
    /// How the address relates to the memory that there is.
    fn surroundings(&self) -> String {
        let Some(AllocationInfo { address: start, size, .. }) = self.nearest else {
            return "no allocation is near that address".into();
        };
        let memory = match self.space {
            Space::Global => format!("the allocation of {size} bytes at {start:#x}"),
            space => format!("the {size} bytes of {} memory", space_name(space)),
        };
        match self.address.checked_sub(start) {
            None => format!("the address is {} bytes before {memory}", start - self.address),
            Some(offset) if offset >= size => {
                format!("the address is {} bytes past the end of {memory}", offset - size)
            }
            Some(offset) => format!("the address is {offset} bytes into {memory}"),
        }
    }
}

impl Display for FaultKind {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::IllegalAddress(access) => write!(f, "illegal {access}"),
            Self::MisalignedAddress(access) => write!(f, "misaligned {access}"),
            Self::Trap => write!(f, "trap"),
            Self::StackOverflow => write!(f, "stack overflow"),
            Self::Assertion(_) => write!(f, "failed assertion"),
            Self::InvalidFree(address) => write!(f, "free of {address:#x}, which is no live block of the heap,"),
            Self::InvalidTexture(handle) => {
                write!(f, "use of {handle:#x}, which is no live texture or surface object,")
            }
            Self::UnsupportedLookup(what) => write!(f, "{what}, which is not supported,"),
            Self::OutsideSurface { at: [x, y, z], size: [width, height, depth] } => {
                write!(f, "access at ({x}, {y}, {z}), outside a surface of {width} bytes by {height} by {depth},")
            }
            Self::InvalidTarget => write!(f, "indirect call or branch to a target that does not exist"),
            Self::UnsupportedCall(_) => write!(f, "indirect call to a function that cannot run"),
            Self::IllegalInstruction(why) => write!(f, "illegal instruction ({why})"),
            Self::Deadlock => write!(f, "deadlock"),
            Self::Stopped(StopReason::Timeout(limit)) => write!(f, "timeout after {limit:?}"),
            Self::Stopped(StopReason::Interrupted) => write!(f, "interrupted"),
        }
    }
}

impl Display for Threads {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let triple = |[x, y, z]: [u32; 3]| format!("({x}, {y}, {z})");
        write!(f, "block {}, thread {}", triple(self.block), triple(self.first))?;
        if self.count > 1 {
            write!(f, " and {} more", self.count - 1)?;
        }
        match self.waiting {
            Waiting::No => {}
            Waiting::Polling => write!(f, ", polling memory")?,
            Waiting::Warp => write!(f, ", waiting for other lanes of the warp")?,
            Waiting::Barrier(number) => write!(f, ", waiting at barrier {number}")?,
        }
        if let Some((instruction, calls)) = self.location.split_first() {
            write!(f, "\n{}", instruction.snippet())?;
            calls.iter().try_for_each(|call| write!(f, "\n  = called at {call}"))?;
        }
        self.source.iter().try_for_each(|(file, line)| write!(f, "\n  = compiled from {}:{line}", ptx::printable(file)))
    }
}

impl Display for Fault {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{} in kernel `{}`", self.kind, ptx::printable(&ptx::demangle(&self.kernel)))?;
        self.threads.iter().take(MAX_PLACES_SHOWN).try_for_each(|threads| write!(f, "\n{threads}"))?;
        if self.threads.len() > MAX_PLACES_SHOWN {
            write!(f, "\nand threads at {} more places", self.threads.len() - MAX_PLACES_SHOWN)?;
        }
        match &self.kind {
            FaultKind::IllegalAddress(access) | FaultKind::MisalignedAddress(access) => {
                write!(f, "\n  = {}", access.surroundings())
            }
            FaultKind::UnsupportedCall(why) => write!(f, "\n{why}"),
            FaultKind::Assertion(lines) => write!(f, "\n{}", lines.join("\n")),
            FaultKind::StackOverflow => {
                write!(f, "\n  = a thread has {} bytes of stack, or cudaLimitStackSize if more", crate::STACK_BYTES)
            }
            _ => Ok(()),
        }
    }
}
