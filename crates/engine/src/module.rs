//! Loaded modules, and their kernels in each variant that launches ask for.

use std::sync::{Arc, Mutex, OnceLock};

use ptxlab_ir::address_space::{self, CONST};
use ptxlab_ptx::{self as ptx, Space};
use rustc_hash::FxHashMap;

use crate::code::{self, Program};
use crate::memory::Region;
use crate::simd::DefaultFloatMode;
use crate::{Memory, MemoryError, MemoryKind, Options};

/// Why a module could not be loaded.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    /// Its variables are wrong or cannot be supported.
    #[error(transparent)]
    Ptx(#[from] ptx::Error),
    /// Its variables do not fit.
    #[error(transparent)]
    Memory(#[from] MemoryError),
}

/// Device memory that is freed with its owner.
struct Variables {
    memory: Arc<Memory>,
    addresses: Vec<u64>,
}

impl Variables {
    fn allocate(&mut self, name: &str, size: u64, align: u32, managed: bool) -> Result<u64, MemoryError> {
        let kind = if managed { MemoryKind::HostVisible } else { MemoryKind::Device };
        let address = self.memory.allocate_aligned(size, align.into(), kind)?;
        self.memory.observer.checker().inspect(|checker| checker.is_variable(address, name));
        self.addresses.push(address);
        Ok(address)
    }
}

impl Drop for Variables {
    fn drop(&mut self) {
        for &address in &self.addresses {
            // It fails only if the program freed the variable itself.
            self.memory.free(address).ok();
        }
    }
}

struct Loaded {
    ir: ptxlab_ir::Module,
    variables: Variables,
    const_bank: u64,
    constants: Region,
    options: Options,
}

impl Loaded {
    fn device_address(&self, generic: u64) -> u64 {
        if address_space::space_of(generic) == Space::Const { generic - CONST + self.const_bank } else { generic }
    }

    fn compile(&self, index: usize, narrow_grid: bool, batched: bool) -> Result<Program, ptx::Error> {
        let _mode = DefaultFloatMode::enter();
        let observing = self.variables.memory.observer.observing();
        let options = ptxlab_ir::Options { optimize: self.options.optimize, narrow_grid, batched, observing };
        Ok(code::emit(ptxlab_ir::compile(&self.ir, index, options)?, self.options.simd))
    }
}

/// A module with its variables in device memory. They are freed when it and all its kernels are dropped.
pub struct Module {
    loaded: Arc<Loaded>,
    kernels: Mutex<FxHashMap<usize, Kernel>>,
}

impl Module {
    pub(crate) fn load(ptx: Arc<ptx::Module>, memory: Arc<Memory>, options: Options) -> Result<Self, LoadError> {
        let _mode = DefaultFloatMode::enter();
        let mut variables = Variables { memory, addresses: Vec::new() };
        let mut ir = ptxlab_ir::Module::new(ptx, |variable| {
            Ok::<_, LoadError>(variables.allocate(&variable.name, variable.size(), variable.align, variable.managed)?)
        })?;
        if variables.memory.observer.checker().is_some() {
            ir.space_constants();
        }
        let const_bank = variables.allocate("constant bank", ir.const_bytes(), 1, false)?;
        let constants = variables.memory.region(const_bank).unwrap_or_default().seen_at(CONST, Space::Const);
        let loaded = Loaded { ir, variables, const_bank, constants, options };
        for image in loaded.ir.images() {
            let image = image?;
            loaded.variables.memory.write(loaded.device_address(image.address), &image.bytes)?;
        }
        Ok(Self { loaded: Arc::new(loaded), kernels: Mutex::default() })
    }

    /// The syntax tree.
    pub fn ptx(&self) -> &Arc<ptx::Module> {
        self.loaded.ir.ptx()
    }

    /// Compiles `ptx().functions[index]`, which must be a kernel, unless that was done before.
    pub fn kernel(&self, index: usize) -> Result<Kernel, ptx::Error> {
        if let Some(kernel) = self.kernels.lock().unwrap().get(&index) {
            return Ok(kernel.clone());
        }
        let usual = self.loaded.compile(index, true, false)?;
        let compiled =
            Compiled { module: self.loaded.clone(), index, usual, batched: OnceLock::new(), wide: OnceLock::new() };
        Ok(self.kernels.lock().unwrap().entry(index).or_insert(Kernel(Arc::new(compiled))).clone())
    }

    /// The device address and size of a `.global` or `.const` variable that the module defines.
    pub fn variable(&self, name: &str) -> Option<(u64, u64)> {
        let index = self.ptx().variable_index(name)?;
        let variable = &self.ptx().variables[index];
        let generic = address_space::window(variable.space) + self.loaded.ir.address(index)?;
        Some((self.loaded.device_address(generic), variable.size()))
    }
}

struct Compiled {
    module: Arc<Loaded>,
    index: usize,
    usual: Program,
    batched: OnceLock<Program>,
    wide: OnceLock<Program>,
}

/// Which compiled form of a kernel a launch runs.
#[derive(Clone, Copy)]
pub(crate) enum Variant {
    Usual,
    /// Several small blocks run side by side.
    Batched,
    /// The grid is so wide that global thread indices may wrap.
    Wide,
}

/// A compiled kernel. It is cheap to clone.
#[derive(Clone)]
pub struct Kernel(Arc<Compiled>);

impl Kernel {
    /// The bytes of its `.shared` variables.
    pub fn static_shared_bytes(&self) -> u32 {
        self.0.usual.facts.static_shared_bytes
    }

    /// The bytes of local memory that each thread starts with.
    pub fn local_bytes(&self) -> u32 {
        self.0.usual.facts.frame_bytes
    }

    /// The bytes of its module's `.const` variables.
    pub fn const_bytes(&self) -> u32 {
        self.0.module.ir.const_bytes() as u32
    }

    pub(crate) fn program(&self, variant: Variant) -> &Program {
        let Compiled { module, index, usual, batched, wide } = &*self.0;
        let compile = |narrow_grid, batched| module.compile(*index, narrow_grid, batched).expect("it compiled before");
        match variant {
            Variant::Usual => usual,
            Variant::Batched => batched.get_or_init(|| compile(true, true)),
            Variant::Wide => wide.get_or_init(|| compile(false, false)),
        }
    }

    /// Its module's constant variables, with their addresses in the bank.
    pub(crate) fn constant_variables(&self) -> impl Iterator<Item = (&ptx::Variable, u64)> {
        let constants = self.ptx().variables.iter().enumerate().filter(|(_, variable)| variable.space == Space::Const);
        constants.filter_map(|(index, variable)| Some((variable, self.0.module.ir.address(index)?)))
    }

    pub(crate) fn options(&self) -> Options {
        self.0.module.options
    }

    pub(crate) fn ptx(&self) -> &Arc<ptx::Module> {
        self.0.module.ir.ptx()
    }

    pub(crate) fn name(&self) -> &str {
        &self.ptx().functions[self.0.index].name
    }

    pub(crate) fn memory(&self) -> &Memory {
        &self.0.module.variables.memory
    }

    pub(crate) fn constants(&self) -> &Region {
        &self.0.module.constants
    }
}
