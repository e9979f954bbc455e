//! Lowering gives each PTX instruction its meaning, as primitives.
//!
//! Calls are inlined, unless they are recursive or indirect or the kernel has grown too large. Registers and the
//! `.param` variables of calls become SSA values.

mod builder;
mod call;
mod decode;
mod expr;
mod instructions;
pub mod limits;
mod operand;
mod ssa;
mod statement;
mod symbol;
mod system_call;

use std::collections::VecDeque;
use std::rc::Rc;

use cranelift_entity::PrimaryMap;
use ptxlab_ptx::{self as ptx, ErrorKind, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use self::builder::Builder;
use self::decode::Decoding;
use self::expr::Expr;
pub(crate) use self::operand::constant_bits;
use self::ssa::Variable;
use self::symbol::Scope;
pub use self::system_call::system_call;
use crate::address_space::{RESERVED_SHARED, function_address};
use crate::{Block, Function, Kernel, Module, Observed, Observing, Options, Origin, OriginData};

type Result<T = ()> = std::result::Result<T, ptx::Error>;

/// Lowers the kernel `index` and the functions that it calls.
pub fn kernel(module: &Module, index: usize, options: Options) -> Result<Kernel> {
    let mut program = Program::new(module, options);
    let mut functions = vec![program.lower(index)?];
    while let Some(callee) = program.pending.pop_front() {
        functions.push(program.lower(callee)?);
    }
    // A function that only a pointer could lead to fails the launch that calls it, and no other.
    let mut refused = Vec::new();
    while let Some(callee) = program.pending.pop_front().or_else(|| program.candidates.pop()) {
        if functions.iter().all(|function| function.address != function_address(callee)) {
            match program.lower(callee) {
                Ok(function) => functions.push(function),
                Err(error) => refused.push((function_address(callee), error)),
            }
        }
    }
    let is_checked = options.observing == Observing::Check;
    let shared_end = if is_checked { program.observed.shared_end().into() } else { program.shared_end };
    Ok(Kernel {
        observed: program.observed,
        functions,
        refused,
        origins: program.origins,
        static_shared_bytes: (program.shared_end - u64::from(RESERVED_SHARED)) as u32,
        dynamic_shared_start: shared_end.next_multiple_of(program.dynamic_shared_align.into()) as u32,
        frame_bytes: program.kernel_frame_bytes,
        uses_stack: program.uses_stack,
        local_escapes: program.local_escapes,
        block_cooperates: program.block_cooperates,
    })
}

/// What the functions of one kernel share.
struct Program<'m> {
    module: &'m Module,
    ptx: &'m ptx::Module,
    options: Options,
    observed: Observed,
    bodies: FxHashMap<usize, Rc<ptx::Body<'m>>>,
    /// Functions that are called directly and not inlined, still to be lowered.
    pending: VecDeque<usize>,
    /// Functions that an indirect call may reach, still to be lowered.
    candidates: Vec<usize>,
    /// What has been in `pending` or, with `true`, in `candidates`.
    queued: FxHashSet<(usize, bool)>,
    origins: PrimaryMap<Origin, OriginData>,
    statements: usize,
    /// The address of each shared variable, by where it is declared.
    shared: FxHashMap<Span, u64>,
    shared_end: u64,
    dynamic_shared_align: u32,
    kernel_frame_bytes: u32,
    uses_stack: bool,
    local_escapes: bool,
    block_cooperates: bool,
}

impl<'m> Program<'m> {
    fn new(module: &'m Module, options: Options) -> Self {
        Self {
            module,
            ptx: module.ptx(),
            options,
            observed: Observed::new(options.observing),
            bodies: FxHashMap::default(),
            pending: VecDeque::new(),
            candidates: Vec::new(),
            queued: FxHashSet::default(),
            origins: PrimaryMap::new(),
            statements: 0,
            shared: FxHashMap::default(),
            shared_end: RESERVED_SHARED.into(),
            dynamic_shared_align: 16,
            kernel_frame_bytes: 0,
            uses_stack: false,
            local_escapes: false,
            block_cooperates: false,
        }
    }

    fn lower(&mut self, index: usize) -> Result<Function> {
        let builder = Builder::new(function_address(index));
        Lowerer::lower_function(self, &builder, index)?;
        builder.finish().ok_or_else(|| {
            let message =
                format!("live registers times basic blocks are more than the limit of {}", limits::LIVE_PAIRS);
            self.ptx.source.error(ErrorKind::Limit, self.ptx.functions[index].span, message)
        })
    }

    fn body(&mut self, index: usize) -> Result<Rc<ptx::Body<'m>>> {
        if !self.bodies.contains_key(&index) {
            self.bodies.insert(index, Rc::new(self.ptx.body(&self.ptx.functions[index])?));
        }
        Ok(self.bodies[&index].clone())
    }

    fn invalid<T>(&self, span: Span, message: impl Into<String>) -> Result<T> {
        Err(self.ptx.source.error(ErrorKind::Invalid, span, message))
    }

    fn unsupported<T>(&self, span: Span, message: impl Into<String>) -> Result<T> {
        Err(self.ptx.source.error(ErrorKind::Unsupported, span, message))
    }

    fn check_limit(&self, span: Span, amount: u64, limit: u64, what: &str) -> Result {
        if amount > limit {
            return Err(self.ptx.source.error(
                ErrorKind::Limit,
                span,
                format!("{amount} {what} are more than the limit of {limit}"),
            ));
        }
        Ok(())
    }
}

/// Lowers one function that is not inlined, with those that are inlined into it.
struct Lowerer<'a, 'm> {
    program: &'a mut Program<'m>,
    b: &'a Builder,
    frame: Frame<'a>,
    /// The shared address of dynamic shared memory.
    dynamic_shared: Expr<'a>,
    /// The body being lowered, and beneath it those that it is inlined into.
    current: Activation<'a, 'm>,
    callers: Vec<Activation<'a, 'm>>,
    /// The instruction being lowered.
    decoding: Decoding<'a, 'm>,
}

/// The local variables of a function and those inlined into it.
struct Frame<'a> {
    base: Expr<'a>,
    /// The bytes in use now, and the most that ever are.
    used: u64,
    size: u64,
    align: u32,
    /// The first local address that calls and `alloca` may use.
    stack_pointer: Variable,
}

/// One body, at one place where it is inlined.
struct Activation<'a, 'm> {
    function: usize,
    scopes: Vec<Scope<'a, 'm>>,
    /// Where `ret` goes.
    after: Block,
    inlined_at: Option<Origin>,
    loc: Option<ptx::Loc>,
    /// The flag of `add.cc` and its kin.
    carry: Variable,
    /// Whether a parameter was copied to local memory because its address is taken.
    params_in_frame: bool,
}
