//! Libraries: code that each context loads when it first needs it. The fatbins that nvcc's programs register are
//! libraries too, so all this is kept apart from the driver, which must not start before `main`.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_char};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use ptxlab_ptx::demangle;

use super::image::{self, Image};
use super::link::JitOptions;
use super::{Handle, context, driver, function, healthy, module, working};
use crate::cuda::abi::{In, Out};
use crate::cuda::code::{Code, Failure, Result, ensure};
use crate::cuda::process;

type Reader = Box<dyn FnOnce() -> Result<Arc<Image>> + Send>;

struct Library {
    image: LazyLock<Result<Arc<Image>>, Reader>,
    /// Held while loading, so that a context gets one set of variables.
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// By context. One that was reset has lost its module.
    modules: BTreeMap<Handle, Handle>,
    /// The handles that were asked for by name.
    kernels: BTreeMap<Arc<CStr>, Handle>,
    /// The host's pointers to `__managed__` variables, which loading sets.
    managed: Vec<(u64, String)>,
}

/// A kernel or variable of a library.
#[derive(Clone)]
struct Symbol {
    library: Handle,
    name: Arc<CStr>,
}

/// Several libraries register the same address for a template's instance. The first one that is still loaded counts.
type Symbols = BTreeMap<(Handle, Handle), Arc<CStr>>;

struct Registry {
    /// Each with the handles of its symbols.
    libraries: BTreeMap<Handle, (Arc<Library>, Vec<Handle>)>,
    kernels: Symbols,
    variables: Symbols,
}

fn registry() -> MutexGuard<'static, Registry> {
    static REGISTRY: Mutex<Registry> =
        Mutex::new(Registry { libraries: BTreeMap::new(), kernels: BTreeMap::new(), variables: BTreeMap::new() });
    REGISTRY.lock().unwrap_or_else(PoisonError::into_inner)
}

fn find(library: Handle) -> Result<Arc<Library>> {
    Ok(registry().libraries.get(&library).ok_or(Code::InvalidHandle)?.0.clone())
}

fn find_symbol(symbols: &Symbols, handle: Handle) -> Option<Symbol> {
    let (&(found, library), name) = symbols.range((handle, Handle::NULL)..).next()?;
    (found == handle).then(|| Symbol { library, name: name.clone() })
}

fn find_kernel(kernel: Handle) -> Result<Symbol> {
    Ok(find_symbol(&registry().kernels, kernel).ok_or(Code::InvalidHandle)?)
}

impl Library {
    fn image(&self) -> Result<Arc<Image>> {
        (*self.image).clone()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn module(&self, context: Handle) -> Result<Handle> {
        let (driver, mut state) = (healthy()?, self.state());
        state.modules.retain(|_, &mut module| driver.objects().modules.get(module).is_ok());
        if let Some(&module) = state.modules.get(&context) {
            return Ok(module);
        }
        let image = self.image()?;
        if !state.modules.is_empty() && image.ptx.variables.iter().any(|variable| variable.managed) {
            return Err(Failure::unsupported("using code with __managed__ variables in several contexts or devices"));
        }
        let module = module::instantiate(image, context)?;
        for (pointer, name) in &state.managed {
            Out::at_address(*pointer).set(module::find_variable(module, name)?.0)?;
        }
        state.modules.insert(context, module);
        Ok(module)
    }
}

fn insert(read: Reader) -> Handle {
    let (handle, library) = (Handle::unused(), Library { image: LazyLock::new(read), state: Mutex::default() });
    registry().libraries.insert(handle, (Arc::new(library), Vec::new()));
    handle
}

/// The program keeps the fatbin in place, so nothing of it is read until it is needed.
pub fn register(fatbin: In<u8>) -> Handle {
    let address = fatbin.address();
    insert(Box::new(move || {
        let name = process::object_at(address as usize).map_or_else(image::next_name, |(path, _)| path);
        Image::at(&name, In::at_address(address))
    }))
}

fn add_symbol(library: Handle, handle: Handle, name: Arc<CStr>, is_kernel: bool) -> Result {
    let registry = &mut *registry();
    registry.libraries.get_mut(&library).ok_or(Code::InvalidHandle)?.1.push(handle);
    let symbols = if is_kernel { &mut registry.kernels } else { &mut registry.variables };
    symbols.insert((handle, library), name);
    Ok(())
}

pub fn register_kernel(library: Handle, host_function: Handle, name: In<u8>) -> Result {
    add_symbol(library, host_function, name.text()?.into(), true)
}

pub fn register_variable(library: Handle, host_variable: Handle, name: In<u8>) -> Result {
    add_symbol(library, host_variable, name.text()?.into(), false)
}

pub fn register_managed(library: Handle, pointer: Handle, name: In<u8>) -> Result {
    find(library)?.state().managed.push((pointer.0 as u64, name.text()?.to_string_lossy().into_owned()));
    register_variable(library, pointer, name)
}

/// Forgets a library, and gives its modules.
fn remove(library: Handle) -> Result<Vec<Handle>> {
    let mut registry = registry();
    let (removed, symbols) = registry.libraries.remove(&library).ok_or(Code::InvalidHandle)?;
    for symbol in symbols {
        registry.kernels.remove(&(symbol, library));
        registry.variables.remove(&(symbol, library));
    }
    drop(registry);
    Ok(removed.state().modules.values().copied().collect())
}

/// It mostly comes at exit, which must not wait for work or fail. What is still in use is left to its context.
pub fn unregister(library: Handle) -> Result {
    if process::is_forked() {
        return Ok(());
    }
    let has_managed = !find(library)?.state().managed.is_empty();
    let modules = remove(library)?;
    if !has_managed && driver().is_ok_and(|driver| driver.cpu.scheduler.all_pending().is_empty()) {
        modules.into_iter().for_each(|module| _ = module::unload(module));
    }
    Ok(())
}

pub fn unload(library: Handle) -> Result {
    healthy()?.synchronize()?;
    // A module is gone already if its context is.
    remove(library)?.into_iter().for_each(|module| _ = module::unload(module));
    Ok(())
}

fn load_image(library: Out<Handle>, options: JitOptions, read: impl FnOnce() -> Result<Arc<Image>>) -> Result {
    healthy()?;
    options.log(|| library.set_with(|| read().map(|image| insert(Box::new(|| Ok(image))))))
}

pub fn load(library: Out<Handle>, image: In<u8>, keys: In<u32>, values: Out<usize>, count: u32) -> Result {
    load_image(library, JitOptions::read(count, keys, values)?, || Image::at(&image::next_name(), image))
}

pub fn load_file(library: Out<Handle>, path: In<u8>, keys: In<u32>, values: Out<usize>, count: u32) -> Result {
    load_image(library, JitOptions::read(count, keys, values)?, || Image::of_file(path))
}

fn kernel_named(library: Handle, name: &CStr) -> Result<Handle> {
    let found = find(library)?;
    let ptx = &found.image()?.ptx;
    let index = ptx.function_index(&name.to_string_lossy());
    ensure(index.is_some_and(|index| ptx.functions[index].is_kernel), Code::NotFound)?;
    let mut state = found.state();
    if let Some(&kernel) = state.kernels.get(name) {
        return Ok(kernel);
    }
    let (kernel, name) = (Handle::unused(), Arc::<CStr>::from(name));
    state.kernels.insert(name.clone(), kernel);
    add_symbol(library, kernel, name, true).map(|()| kernel)
}

pub fn kernel(kernel: Out<Handle>, library: Handle, name: In<u8>) -> Result {
    kernel.set_with(|| kernel_named(library, name.text()?))
}

pub fn kernel_count(count: Out<u32>, library: Handle) -> Result {
    count.set(find(library)?.image()?.kernel_names().count() as u32)
}

pub fn kernels(kernels: Out<Handle>, capacity: u32, library: Handle) -> Result {
    let image = find(library)?.image()?;
    let handle = |name: &str| kernel_named(library, &CString::new(name).unwrap_or_default());
    kernels.set_all(image.kernel_names().take(capacity as usize).map(handle).collect::<Result<Vec<_>>>()?)
}

/// The library's module in the current context.
pub fn current_module(library: Handle) -> Result<Handle> {
    find(library)?.module(working()?.1)
}

pub fn variable(address: Out<u64>, size: Out<u64>, library: Handle, name: In<u8>) -> Result {
    module::variable(address, size, current_module(library)?, name)
}

/// The address and size, in the current context, of the variable that stands behind one of the host's.
pub fn registered_variable(host_variable: Handle) -> Option<Result<(u64, u64)>> {
    let Symbol { library, name } = find_symbol(&registry().variables, host_variable)?;
    Some(current_module(library).and_then(|module| module::find_variable(module, &name.to_string_lossy())))
}

pub fn is_kernel(handle: Handle) -> bool {
    find_kernel(handle).is_ok()
}

/// A kernel's function in a context. Null stands for the current one.
pub fn function_in(kernel: Handle, context: Handle) -> Result<Handle> {
    let Symbol { library, name } = find_kernel(kernel)?;
    let (module, name) = (find(library)?.module(context::resolve(context)?)?, name.to_string_lossy());
    module::find_function(module, &name).map_err(|failure| match failure.code() {
        // The device linker had this kernel's unit as machine code only.
        Code::NotFound => image::lacks_ptx(&format!("kernel `{}`", demangle(&name))),
        _ => failure,
    })
}

pub fn kernel_attribute(value: Out<i32>, attribute: u32, kernel: Handle, device: i32) -> Result {
    function::attribute(value, attribute, function_in(kernel, context::on_device(device)?)?)
}

pub fn set_kernel_attribute(attribute: u32, value: i32, kernel: Handle, device: i32) -> Result {
    function::set_attribute(function_in(kernel, context::on_device(device)?)?, attribute, value)
}

pub fn kernel_name(name: Out<*const c_char>, kernel: Handle) -> Result {
    name.set(find_kernel(kernel)?.name.as_ptr())
}

pub fn kernel_library(library: Out<Handle>, kernel: Handle) -> Result {
    library.set(find_kernel(kernel)?.library)
}

pub fn kernel_param_info(kernel: Handle, index: usize, offset: Out<usize>, size: Out<usize>) -> Result {
    let context = context::on_device(context::device_number(Handle::NULL).unwrap_or(0))?;
    function::param_info(function_in(kernel, context)?, index, offset, size)
}
