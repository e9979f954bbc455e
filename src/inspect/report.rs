//! The report of `inspect`. Its JSON is these types as they stand.
//!
//! Users commit that JSON, so a field is never renamed or given another meaning, and a new one needs a default.

use std::collections::BTreeMap;

use ptxlab_binary::occupancy::{self, Block, Limit};
use serde::{Deserialize, Serialize};

use super::identity::names;
use super::{Architecture, Digest, Filter, Parts};

/// The version of the JSON of `inspect` and `diff`.
pub const SCHEMA_VERSION: u32 = 1;

/// The device code of one file or folder.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// [`SCHEMA_VERSION`] at the time of writing.
    pub schema_version: u32,
    /// How the fingerprints were made. Those of different versions cannot be compared.
    pub fingerprint_version: u32,
    /// What was read.
    pub input: Input,
    /// What the report was narrowed to: everything in it passes each of these.
    pub filters: Vec<Filter>,
    /// The code for each architecture.
    #[serde(with = "super::stored::by_architecture")]
    pub architectures: BTreeMap<Architecture, Code>,
}

/// A file or folder that was read.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Input {
    /// Its path, as given.
    pub path: String,
    /// The SHA-256 of a file, or of the `sha256sum` listing of a folder's files that hold device code.
    pub sha256: Option<String>,
    /// The stored report that stood in for it, if one did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stored_report: Option<String>,
}

/// Everything that was compiled for one architecture.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Code {
    /// The functions by mangled name. Of several with one name, the later ones are `NAME#2` and so on.
    pub functions: BTreeMap<String, Function>,
    /// The cubins or PTX modules, in file order.
    pub images: Vec<Image>,
}

/// A cubin, a PTX module, or an entry that cannot be read.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Image {
    /// The file within the input, and the member within that: `libscan.a(scan.o)`.
    pub source: String,
    /// The room it takes in that file.
    pub stored_bytes: u64,
    /// Its size when unpacked.
    pub unpacked_bytes: u64,
    /// How much of that is code.
    pub code_bytes: u64,
    /// How much is constant banks and the initial values of variables.
    pub data_bytes: u64,
    /// How much is line tables and debug data.
    pub debug_bytes: u64,
    /// Whether it refers to functions or variables that another unit must define.
    pub needs_linking: bool,
    /// A digest for each `__constant__` variable in address order, if a function indexes them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub constant_layout: Vec<Digest>,
    /// Present when its functions cannot be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub opaque: Option<Opaque>,
}

/// An image that is only known as bytes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Opaque {
    /// Why it cannot be read.
    pub reason: String,
    /// The digest of its bytes.
    pub fingerprint: Digest,
}

/// A kernel or a device function.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Function {
    /// Its C++ name, once [`Report::demangle`] has run.
    #[serde(default, skip_deserializing)]
    pub demangled: String,
    /// Whether the host can launch it.
    pub is_kernel: bool,
    /// Its index into [`Code::images`].
    pub image: usize,
    /// The size of its machine code or PTX text.
    pub code_bytes: u64,
    /// Registers of a thread as cuobjdump has them, which is often 0 for a device function; `None` for PTX.
    pub registers: Option<u32>,
    /// The stack of a thread, with callees: 0 before linking, and `None` for PTX or with recursion.
    pub stack_bytes: Option<u32>,
    /// Its own stack frame, which is known before linking too.
    pub frame_bytes: u32,
    /// The instructions that spill or refill a register, where the assembler marked them.
    pub spill_instructions: u32,
    /// Static shared memory, including `reserved_shared_bytes`.
    pub static_shared_bytes: u64,
    /// The part of that which the system takes.
    pub reserved_shared_bytes: u64,
    /// The alignment of its shared memory in machine code, or 0.
    pub shared_alignment: u64,
    /// Local memory outside the stack; for PTX, all that it declares.
    pub local_bytes: u64,
    /// Its own constant banks: parameters and literals.
    pub constant_bytes: u64,
    /// The block barriers that its machine code uses.
    pub barriers: u32,
    /// What it promises or demands of a launch.
    pub launch_bounds: LaunchBounds,
    /// A kernel's parameters.
    pub parameters: Vec<Parameter>,
    /// A kernel's theoretical occupancy, once [`Report::estimate_occupancy`] has run.
    #[serde(default, skip_deserializing)]
    pub occupancy: Option<Occupancy>,
    /// Covers all that decides what it does, and not its name or place.
    pub fingerprint: Digest,
    /// What the fingerprint is made of.
    pub parts: Parts,
}

/// The limits on a kernel's launches. Sizes are x, y and z.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct LaunchBounds {
    /// The largest block.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_threads: Option<[u32; 3]>,
    /// The only block size.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub required_threads: Option<[u32; 3]>,
    /// The cap on registers that the compiler was given or derived.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_registers: Option<u32>,
    /// The blocks of a cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<[u32; 3]>,
}

/// One parameter in a kernel's parameter buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Parameter {
    /// Where it starts.
    pub offset: u64,
    /// Its size.
    pub bytes: u64,
}

/// What occupancy assumes of a launch, which a binary does not record.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Launch {
    /// The threads of a block, within the kernel's bounds. Without it, those bounds or [`Self::DEFAULT_BLOCK_SIZE`].
    pub block_size: Option<u32>,
    /// The dynamic shared memory of a block.
    pub dynamic_shared_bytes: u64,
}

impl Launch {
    /// The block size for a kernel without launch bounds.
    pub const DEFAULT_BLOCK_SIZE: u32 = 256;
}

/// How full a kernel can make one multiprocessor.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Occupancy {
    /// The resident warps as a share of the most that fit.
    pub percent: f64,
    /// The threads of a block that this assumes.
    pub block_size: u32,
    /// The resident blocks.
    pub blocks: u32,
    /// What keeps one more block out: `warps`, `registers`, `shared`, `blocks` or `barriers`.
    pub limited_by: Vec<&'static str>,
}

impl Report {
    /// Every function with its architecture and key.
    pub fn functions(&self) -> impl Iterator<Item = (Architecture, &str, &Function)> {
        self.architectures.iter().flat_map(|(&architecture, code)| {
            code.functions.iter().map(move |(key, function)| (architecture, key.as_str(), function))
        })
    }

    /// Whether it has neither a function nor an opaque image.
    pub fn is_empty(&self) -> bool {
        self.architectures.values().all(Code::is_empty)
    }

    /// Fills in [`Function::demangled`].
    pub fn demangle(&mut self) {
        let mut known = foldhash::HashMap::default();
        for (key, function) in self.architectures.values_mut().flat_map(|code| &mut code.functions) {
            function.demangled = known.entry(key.as_str()).or_insert_with(|| demangle(key)).clone();
        }
    }

    /// Fills in [`Function::occupancy`].
    pub fn estimate_occupancy(&mut self, launch: Launch) {
        for (architecture, code) in &mut self.architectures {
            for function in code.functions.values_mut() {
                function.occupancy = function.occupancy_on(architecture.sm, launch);
            }
        }
    }
}

impl Code {
    /// The images that are only known as bytes.
    pub fn opaque_images(&self) -> impl Iterator<Item = (&Image, &Opaque)> {
        self.images.iter().filter_map(|image| Some((image, image.opaque.as_ref()?)))
    }

    /// Whether it has neither a function nor an opaque image.
    pub fn is_empty(&self) -> bool {
        self.functions.is_empty() && self.opaque_images().next().is_none()
    }
}

impl Function {
    /// The static shared memory that the program asked for.
    pub fn declared_shared_bytes(&self) -> u64 {
        self.static_shared_bytes.saturating_sub(self.reserved_shared_bytes)
    }

    /// The memory of a thread that is known to be needed, whether the compiler files it under stack or local.
    pub fn thread_memory_bytes(&self) -> u64 {
        u64::from(self.stack_bytes.unwrap_or(0).max(self.frame_bytes)).saturating_add(self.local_bytes)
    }

    /// Whether recursion keeps the compiler from bounding the stack of this machine code.
    pub fn has_unbounded_stack(&self) -> bool {
        self.registers.is_some() && self.stack_bytes.is_none()
    }

    fn occupancy_on(&self, sm: u32, launch: Launch) -> Option<Occupancy> {
        let registers = self.registers.filter(|_| self.is_kernel)?;
        let count = |size: [u32; 3]| size.into_iter().fold(1, u32::saturating_mul);
        let bound = self.launch_bounds.max_threads.map(|size| count(size).min(occupancy::MAX_BLOCK_SIZE));
        let chosen = launch.block_size.into_iter().chain(bound).min().unwrap_or(Launch::DEFAULT_BLOCK_SIZE);
        let threads = self.launch_bounds.required_threads.map_or(chosen, count);
        let shared_bytes = self.declared_shared_bytes().saturating_add(launch.dynamic_shared_bytes);
        let result = occupancy::occupancy(sm, Block { threads, registers, shared_bytes, barriers: self.barriers })?;
        let name = |limit| match limit {
            Limit::Warps => "warps",
            Limit::Registers => "registers",
            Limit::Shared => "shared",
            Limit::Blocks => "blocks",
            Limit::Barriers => "barriers",
        };
        Some(Occupancy {
            percent: (f64::from(result.warps) * 1000.0 / f64::from(result.max_warps)).round() / 10.0,
            block_size: threads,
            blocks: result.blocks,
            limited_by: result.limits.into_iter().map(name).collect(),
        })
    }
}

/// The mangled name in a key of [`Code::functions`], without its `#2`.
pub fn mangled_name(key: &str) -> &str {
    let unnumbered = key.trim_end_matches(|c: char| c.is_ascii_digit());
    unnumbered.strip_suffix('#').filter(|_| unnumbered.len() < key.len()).unwrap_or(key)
}

/// The C++ name for a key of [`Code::functions`].
pub fn demangle(key: &str) -> String {
    ptxlab_ptx::demangle(names::without_static_prefix(mangled_name(key))).into_owned()
}
