//! A loaded module, with its kernels and variables.

use std::fmt;
use std::sync::Arc;

use bytemuck::Pod;
use ptxlab_ptx::{self as ptx, printable};

use super::backend::Code;
use super::{Buffer, Device, Error, Kernel, Result, names};

/// PTX loaded on a device. A clone is another handle to the same variables.
#[derive(Clone)]
pub struct Module(Arc<Loaded>);

struct Loaded {
    ptx: Arc<ptx::Module>,
    code: Box<dyn Code>,
    device: Device,
}

impl Module {
    pub(super) fn load(device: &Device, name: &str, text: &[u8]) -> Result<Self> {
        Self::of(device, Arc::new(ptx::Module::parse(name, text)?))
    }

    /// Only the CPU takes a module that was linked from several.
    pub(crate) fn of(device: &Device, ptx: Arc<ptx::Module>) -> Result<Self> {
        let code = device.0.clone().load(ptx.clone())?;
        Ok(Self(Arc::new(Loaded { ptx, code, device: device.clone() })))
    }

    /// The device it is loaded on.
    pub fn device(&self) -> &Device {
        &self.0.device
    }

    /// The names that its kernels have in the PTX.
    pub fn kernel_names(&self) -> impl Iterator<Item = &str> {
        kernel_names(self.ptx())
    }

    /// Finds and compiles a kernel.
    ///
    /// `name` is the mangled name, or the C++ name with as much left out as still fits one kernel: the parameters,
    /// the template arguments, the namespaces.
    ///
    /// ```
    /// let module = ptxlab::Device::cpu()?.load("saxpy.ptx", include_str!("../../examples/saxpy.ptx"))?;
    /// for name in ["_Z5saxpyifPKfPf", "saxpy(int, float, float const*, float*)", "saxpy"] {
    ///     assert_eq!(module.kernel(name)?.name(), "_Z5saxpyifPKfPf");
    /// }
    /// # Ok::<(), ptxlab::Error>(())
    /// ```
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        self.kernel_by_symbol(name).unwrap_or_else(|| self.chosen_kernel(Some(name)))
    }

    /// Compiles the kernel of a module that has exactly one.
    pub fn only_kernel(&self) -> Result<Kernel> {
        self.chosen_kernel(None)
    }

    fn chosen_kernel(&self, name: Option<&str>) -> Result<Kernel> {
        self.kernel(choose(self.ptx().source.name(), &self.kernel_names().collect::<Vec<_>>(), name)?)
    }

    /// A `.global` or `.const` variable, by its name in the PTX.
    ///
    /// ```
    /// let ptx = ".version 8.0\n.target sm_80\n.address_size 64\n.const .f32 weights[2] = {0.25, 0.75};";
    /// let module = ptxlab::Device::cpu()?.load("weights.ptx", ptx)?;
    /// assert_eq!(module.variable::<f32>("weights")?.to_vec()?, [0.25, 0.75]);
    /// # Ok::<(), ptxlab::Error>(())
    /// ```
    pub fn variable<T: Pod>(&self, name: &str) -> Result<Buffer<T>> {
        let shown = printable(name);
        let missing = || Error::NotFound(format!("{} has no .global or .const variable `{shown}`", self.file()));
        let (address, size) = self.0.code.variable(name)?.ok_or_else(missing)?;
        let (size, element) = (size as usize, size_of::<T>());
        if size.checked_rem(element) != Some(0) {
            return Err(Error::Invalid(format!("`{shown}` has {size} bytes, which is no multiple of {element}")));
        }
        Ok(Buffer::variable(self, address, size / element))
    }

    /// The kernel that has exactly this name in the PTX.
    pub(crate) fn kernel_by_symbol(&self, symbol: &str) -> Option<Result<Kernel>> {
        let index = self.ptx().function_index(symbol).filter(|&index| is_kernel(&self.ptx().functions[index]))?;
        Some(self.0.code.kernel(index).and_then(|entry| Kernel::new(self, index, entry)))
    }

    pub(crate) fn ptx(&self) -> &ptx::Module {
        &self.0.ptx
    }

    fn file(&self) -> impl fmt::Display {
        printable(self.ptx().source.name())
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Module").field(&self.ptx().source.name()).finish()
    }
}

fn is_kernel(function: &ptx::Function) -> bool {
    function.is_kernel && function.body.is_some()
}

pub(crate) fn kernel_names(ptx: &ptx::Module) -> impl Iterator<Item = &str> {
    ptx.functions.iter().filter(|function| is_kernel(function)).map(|function| function.name.as_str())
}

/// The one of a file's symbols that `name` fits, or without a name the only one.
pub(super) fn choose<'a>(file: &str, all: &[&'a str], name: Option<&str>) -> Result<&'a str> {
    let file = printable(file);
    let Some(name) = name else {
        return match all {
            [symbol] => Ok(symbol),
            [] => Err(Error::NotFound(format!("{file} has no kernel"))),
            _ => Err(not_found(format!("{file} has {} kernels, so name one", all.len()), all)),
        };
    };
    if let Some(symbol) = all.iter().find(|&&symbol| symbol == name) {
        return Ok(symbol);
    }
    let shown = printable(name);
    match names::matching(all, name)[..] {
        [symbol] => Ok(symbol),
        [] => Err(not_found(format!("{file} has no kernel `{shown}`"), &names::resembling(all, name))),
        ref several => Err(not_found(format!("`{shown}` fits {} kernels of {file}", several.len()), several)),
    }
}

fn not_found(mut message: String, choices: &[&str]) -> Error {
    const SHOWN: usize = 20;
    if !choices.is_empty() {
        message += "; choose from:";
    }
    for symbol in choices.iter().take(SHOWN) {
        message += &format!("\n  {}", printable(&ptx::demangle(symbol)));
    }
    if choices.len() > SHOWN {
        message += &format!("\n  and {} more", choices.len() - SHOWN);
    }
    Error::NotFound(message)
}
