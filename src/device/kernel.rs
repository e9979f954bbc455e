//! A kernel, its parameters, and the checks that a launch of it must pass.

use std::fmt;
use std::sync::Arc;

use ptxlab_ptx::{self as ptx, Type};

use super::backend::Entry;
use super::{Arg, Dim3, Error, Launch, Module, Result, StreamId, Value, limits, names};

/// A compiled kernel. It keeps its module loaded.
#[derive(Clone)]
pub struct Kernel {
    module: Module,
    index: usize,
    params: Arc<[Param]>,
    entry: Arc<dyn Entry>,
}

/// One parameter of a kernel. It displays as what it takes, such as `n: a 32-bit integer`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Param {
    /// Its name in the PTX.
    pub name: String,
    /// What it holds.
    pub kind: ParamKind,
    /// Where it starts among the kernel's parameters, in bytes.
    pub offset: usize,
    /// Its size in bytes.
    pub size: usize,
}

/// What PTX says that a parameter holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParamKind {
    /// `.uN` or `.sN`. Compilers declare pointers and signed integers as `.uN` too.
    Integer,
    /// `.fN`
    Float,
    /// `.bN`, which some compilers use for all scalars.
    Bits,
    /// An array, as a struct passed by value is declared.
    Struct,
}

/// The memory that a kernel needs whatever the launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resources {
    /// Static shared memory for each block.
    pub shared_bytes: u32,
    /// Local memory for each thread.
    pub local_bytes: u32,
    /// Constant memory.
    pub const_bytes: u32,
}

impl Kernel {
    pub(super) fn new(module: &Module, index: usize, entry: Arc<dyn Entry>) -> Result<Self> {
        let function = &module.ptx().functions[index];
        let (offsets, size) = function.param_layout();
        if size > limits::PARAM_BYTES.into() {
            let message = format!("the parameters take {size} bytes, but the limit is {}", limits::PARAM_BYTES);
            return Err(module.ptx().source.error(ptx::ErrorKind::Invalid, function.span, message).into());
        }
        let params = function.params.iter().zip(offsets).map(|(param, offset)| Param::new(param, offset)).collect();
        Ok(Self { module: module.clone(), index, params, entry })
    }

    /// Its name in the PTX, which for C++ is mangled.
    pub fn name(&self) -> &str {
        &self.function().name
    }

    /// Its parameters in order.
    pub fn params(&self) -> &[Param] {
        &self.params
    }

    /// The memory it needs.
    pub fn resources(&self) -> Resources {
        self.entry.resources()
    }

    /// The module it is in.
    pub fn module(&self) -> &Module {
        &self.module
    }

    /// The most threads that a block may have, by `.maxntid` and the device's limit.
    pub fn max_threads(&self) -> u32 {
        let declared = self.function().tuning.maxntid.map_or(u128::MAX, |bound| Dim3(bound).count());
        declared.min(limits::THREADS.into()) as u32
    }

    /// The block that `.reqntid` demands.
    pub fn required_block(&self) -> Option<Dim3> {
        self.function().tuning.reqntid.map(Dim3)
    }

    /// Checks a launch's shape and its number of arguments as launching does, before there is anything to pass.
    pub fn check(&self, launch: Launch, arg_count: usize) -> Result<()> {
        self.check_count(arg_count)?;
        self.check_shape(launch)
    }

    pub(crate) fn function(&self) -> &ptx::Function {
        &self.module.ptx().functions[self.index]
    }

    pub(crate) fn param_bytes(&self) -> usize {
        self.params.last().map_or(0, |last| last.offset + last.size)
    }

    /// What messages call it.
    pub(crate) fn title(&self) -> String {
        names::title(self.name())
    }

    /// `params` holds `param_bytes` bytes.
    pub(crate) fn launch(&self, stream: StreamId, launch: Launch, params: Vec<u8>) -> Result<()> {
        self.check_shape(launch)?;
        self.entry.clone().launch(stream, launch, params)
    }

    pub(super) fn pack(&self, args: &[&dyn Arg]) -> Result<Vec<u8>> {
        self.check_count(args.len())?;
        let mut bytes = vec![0; self.param_bytes()];
        for (number, (param, arg)) in (1..).zip(self.params.iter().zip(args)) {
            let value = arg.value();
            if !param.takes(value) {
                let (title, given) = (self.title(), value.describe());
                return Err(Error::Invalid(format!("argument {number} is {given}, but {title} wants {param}")));
            }
            bytes[param.offset..][..param.size].copy_from_slice(value.bytes());
        }
        Ok(bytes)
    }

    fn check_count(&self, given: usize) -> Result<()> {
        let wanted = self.params.len();
        if given == wanted {
            return Ok(());
        }
        let plural = if wanted == 1 { "" } else { "s" };
        let list: String = (1..).zip(self.params()).map(|(number, param)| format!("\n  {number}. {param}")).collect();
        Err(Error::Invalid(format!("{} takes {wanted} argument{plural}, but got {given}{list}", self.title())))
    }

    fn check_shape(&self, Launch { grid, block, shared, .. }: Launch) -> Result<()> {
        let refuse = |reason: String| Err(Error::Invalid(format!("cannot launch {}: {reason}", self.title())));
        for (what, size, largest) in [("grid", grid, limits::GRID), ("block", block, limits::BLOCK)] {
            for ((axis, size), largest) in ['x', 'y', 'z'].into_iter().zip(size.0).zip(largest) {
                if !(1..=largest).contains(&size) {
                    return refuse(format!("the {what}'s {axis} size is {size}, but must be from 1 to {largest}"));
                }
            }
        }
        let (threads, most) = (block.count(), self.max_threads());
        if threads > most.into() {
            let limit = if most < limits::THREADS { "its launch bounds (.maxntid) allow" } else { "the device allows" };
            return refuse(format!("a block of {block} has {threads} threads, but {limit} {most}"));
        }
        if let Some(required) = self.required_block().filter(|&required| required != block) {
            return refuse(format!("the block is {block}, but the kernel requires {required} (.reqntid)"));
        }
        let (fixed, most) = (self.resources().shared_bytes, limits::SHARED_BYTES);
        if fixed.saturating_add(shared) > most {
            return refuse(format!(
                "it needs {fixed} static and {shared} dynamic bytes of shared memory, but a block can have {most}"
            ));
        }
        Ok(())
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Kernel").field(&self.name()).finish()
    }
}

impl Param {
    fn new(param: &ptx::Variable, offset: u64) -> Self {
        let kind = match param.ty {
            _ if param.elements.is_some() || param.components > 1 => ParamKind::Struct,
            Type::U8 | Type::U16 | Type::U32 | Type::U64 => ParamKind::Integer,
            Type::S8 | Type::S16 | Type::S32 | Type::S64 => ParamKind::Integer,
            Type::F16 | Type::F32 | Type::F64 => ParamKind::Float,
            _ => ParamKind::Bits,
        };
        Self { name: param.name.clone(), kind, offset: offset as usize, size: param.size() as usize }
    }

    fn takes(&self, value: Value<'_>) -> bool {
        let clash = matches!(
            (self.kind, value),
            (ParamKind::Integer, Value::Float(_)) | (ParamKind::Float, Value::Integer(_) | Value::Pointer(_))
        );
        !clash && value.bytes().len() == self.size
    }
}

impl fmt::Display for Param {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, bits) = (ptx::printable(&self.name), self.size * 8);
        let article = if bits == 8 { "an" } else { "a" };
        let or_buffer = if bits == 64 { " or a buffer" } else { "" };
        match self.kind {
            ParamKind::Integer => write!(f, "{name}: {article} {bits}-bit integer{or_buffer}"),
            ParamKind::Float => write!(f, "{name}: {article} {bits}-bit float"),
            ParamKind::Bits => write!(f, "{name}: {article} {bits}-bit value{or_buffer}"),
            ParamKind::Struct => write!(f, "{name}: a struct of {} bytes", self.size),
        }
    }
}
