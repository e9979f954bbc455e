//! What an instruction can do.

use ptxlab_ptx::Space;

use crate::{Prim, Service};

/// The operation of an instruction. Its operands and results are listed with each variant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// A pure function of its operands.
    Prim(Prim),
    /// A fact about the launch or the thread.
    Special(Special),
    /// The kernel parameter bytes at this offset, as wide as the result.
    Param(u32),
    /// Tells an observer. Operands and results as the probe says.
    Probe(crate::Probe),
    /// Its operand, but always varying. Threads that leave a loop at different times keep their own copy this way.
    Spread,
    /// [`Address`] operands, then a result for each element.
    Load(Access),
    /// [`Address`] operands, then the elements.
    Store(Access),
    /// [`Address`] operands, then the elements, then for a compare-and-exchange the new ones. Gives the old elements.
    Atomic(Access, Update),
    /// Orders this thread's accesses.
    Fence(Order, Scope),
    /// Nanoseconds, as 64 bits.
    Clock,
    /// The lanes of this thread's warp that run with it.
    ActiveMask,
    /// Waits for the lanes of the warp that its first operand names.
    Collective(Collective),
    /// Operands: the barrier's number, the thread count or 0 for the whole block, and a predicate to count.
    Barrier(Barrier),
    /// Writes its operand to this word of the area through which calls pass arguments and results.
    Send(u32),
    /// Reads a word that `Send` wrote.
    Receive(u32),
    /// Calls the function whose address is the operand.
    Call,
    /// Operands and results as the service says. The results are varying.
    Service(Service),
}

impl Op {
    /// Whether the results depend on the operands and the thread alone, and nothing else happens.
    pub fn is_pure(self) -> bool {
        matches!(self, Self::Prim(_) | Self::Special(_) | Self::Param(_) | Self::Spread)
    }

    /// Whether the instruction matters even if its results are unused. A load does, since it can fault.
    pub fn has_effect(self) -> bool {
        !self.is_pure() && !matches!(self, Self::Clock | Self::ActiveMask | Self::Receive(_))
    }

    /// Whether other threads may run before this one goes on.
    pub fn suspends(self) -> bool {
        matches!(self, Self::Collective(_) | Self::Barrier(_) | Self::Call)
    }

    /// How it touches memory, if it does.
    pub fn access(&self) -> Option<&Access> {
        match self {
            Self::Load(access) | Self::Store(access) | Self::Atomic(access, _) => Some(access),
            _ => None,
        }
    }

    pub(crate) fn access_mut(&mut self) -> Option<&mut Access> {
        match self {
            Self::Load(access) | Self::Store(access) | Self::Atomic(access, _) => Some(access),
            _ => None,
        }
    }
}

/// A 32-bit fact about the launch or the thread. An axis is 0, 1 or 2 for x, y or z.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Special {
    /// `%tid`
    Thread(u8),
    /// The thread's index in its block.
    LinearThread,
    /// `%ntid`
    BlockSize(u8),
    /// `%ctaid`; with blocks side by side, that of the first.
    Block(u8),
    /// Which of the blocks that run side by side the thread belongs to.
    BlockInBatch,
    /// `%nctaid`
    GridSize(u8),
    /// The shared address at which dynamic shared memory starts.
    DynamicSharedStart,
    /// `%dynamic_smem_size`
    DynamicSharedSize,
    /// The local address at which the stack ends.
    StackEnd,
    /// Counts the launches of the device.
    LaunchNumber,
    /// Word 0 or 1 of the address of a cooperative launch's workspace; otherwise zero.
    Workspace(u8),
}

/// The first operands of a memory operation. A thread whose guard holds accesses the generic address
/// `base + offset + scale * widen(bias + index_offset + index)`. Only `guard` and `index` may be varying.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the formula explains the fields")]
pub struct Address<T> {
    pub guard: T,
    pub base: T,
    pub scale: T,
    pub bias: T,
    pub index: T,
}

impl<T: Copy> Address<T> {
    /// Splits a memory operation's operands into the address and the data.
    pub fn split(operands: &[T]) -> (Self, &[T]) {
        let (&[guard, base, scale, bias, index], data) = operands.split_first_chunk().expect("a memory operation");
        (Self { guard, base, scale, bias, index }, data)
    }

    /// The operands in order.
    pub fn operands(self) -> [T; 5] {
        [self.guard, self.base, self.scale, self.bias, self.index]
    }
}

/// The fixed part of a memory operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// The space that the address must lie in; `None` for any.
    pub space: Option<Space>,
    /// The bytes of an element: 1, 2, 4 or 8. A load extends narrow ones with zeros.
    pub element_size: u8,
    /// The number of elements: 1, or 2 or 4 of at least 4 bytes. Together they are at most 16 bytes, and so aligned.
    pub count: u8,
    /// See [`Address`].
    pub offset: u64,
    /// See [`Address`].
    pub index_offset: u32,
    /// See [`Address`].
    pub widen: Widen,
    /// Its ordering.
    pub order: Order,
    /// The threads that it is ordered for.
    pub scope: Scope,
}

impl Access {
    /// The bytes of all elements.
    pub fn size(&self) -> u32 {
        u32::from(self.element_size * self.count)
    }

    /// Whether it is a vector that others must see whole, as look-back scans need of a flag with its value.
    pub fn is_indivisible(&self) -> bool {
        self.count > 1 && self.order != Order::Weak
    }
}

/// How the index of an address becomes 64 bits wide.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Widen {
    /// It is already; the bias and index offset are zero.
    No,
    /// From 32 bits, with zeros.
    Unsigned,
    /// From 32 bits, with its sign.
    Signed,
}

/// The ordering of an access or a fence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the variants are PTX's own names")]
pub enum Order {
    Weak,
    Volatile,
    Relaxed,
    Acquire,
    Release,
    AcquireRelease,
    Sequential,
}

/// The threads that an ordering concerns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the variants are PTX's own names")]
pub enum Scope {
    Cta,
    Cluster,
    Gpu,
    Sys,
}

/// What an atomic writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Update {
    /// The primitive of the old value and the operand. Outside shared memory, `FAdd32` means `FAddFlushed`.
    Apply(Prim),
    /// The operand.
    Exchange,
    /// The second operand if the old value equals the first.
    CompareExchange,
}

/// What the lanes of a warp compute together. The first operand is always the mask of members.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Collective {
    /// Nothing.
    Sync,
    /// Operands: a value and the lane, below 32, to take it from. A lane that does not take part gives 0.
    Shuffle,
    /// The members whose predicate holds.
    Ballot,
    /// The members whose value equals this lane's.
    Match,
    /// The members' values, folded with the primitive.
    Reduce(Prim),
}

/// What a thread does at a barrier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Barrier {
    /// Counts as arrived and goes on.
    Arrive,
    /// Waits.
    Sync,
    /// Waits, and gets the number of threads whose predicate held.
    Count,
}

/// Why a thread stops the launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trap {
    /// The `trap` or `brkpt` instruction.
    Explicit,
    /// A call or `alloca` passed the end of the stack.
    StackOverflow,
}
