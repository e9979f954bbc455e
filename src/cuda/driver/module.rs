//! Modules: code loaded into one context.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::function::Function;
use super::image::{self, Image};
use super::link::JitOptions;
use super::{Handle, driver, healthy, working};
use crate::cuda::abi::{In, Out};
use crate::cuda::code::{Code, Result};
use crate::{Error, Module, PtxErrorKind};

pub struct LoadedModule {
    module: Module,
    image: Arc<Image>,
    /// The handles given out so far, by name.
    functions: BTreeMap<String, Handle>,
}

pub fn instantiate(image: Arc<Image>, context: Handle) -> Result<Handle> {
    let driver = healthy()?;
    let module = Module::of(&driver.cpu.clone().device(), image.ptx.clone())?;
    // NVIDIA's driver finds wrong PTX while loading. Doing so costs nothing when the kernel is sure to be wanted.
    if module.kernel_names().nth(1).is_none()
        && let Err(Error::Ptx(error)) = module.only_kernel()
        && error.kind() == PtxErrorKind::Invalid
    {
        return Err(Error::Ptx(error).into());
    }
    Ok(driver.objects().modules.insert(context, LoadedModule { module, image, functions: BTreeMap::new() }))
}

pub fn load_file(module: Out<Handle>, path: In<u8>) -> Result {
    let (_, context) = working()?;
    module.set_with(|| instantiate(Image::of_file(path)?, context))
}

pub fn load(module: Out<Handle>, image: In<u8>) -> Result {
    let (_, context) = working()?;
    module.set_with(|| instantiate(Image::at(&image::next_name(), image)?, context))
}

pub fn load_with_options(module: Out<Handle>, image: In<u8>, count: u32, keys: In<u32>, values: Out<usize>) -> Result {
    JitOptions::read(count, keys, values)?.log(|| load(module, image))
}

pub fn unload(module: Handle) -> Result {
    let driver = healthy()?;
    // Queued copies may still use its variables.
    driver.synchronize()?;
    let mut objects = driver.objects();
    let unloaded = objects.modules.remove(module)?;
    unloaded.functions.into_values().try_for_each(|function| objects.functions.remove(function).map(drop))
}

pub fn find_function(module: Handle, name: &str) -> Result<Handle> {
    let driver = healthy()?;
    let mut objects = driver.objects();
    let loaded = objects.modules.get(module)?;
    if let Some(&function) = loaded.functions.get(name) {
        return Ok(function);
    }
    // Compiling may take a while, so other threads get the lock meanwhile.
    let (code, image) = (loaded.module.clone(), loaded.image.clone());
    drop(objects);
    let kernel = code.kernel_by_symbol(name).ok_or(Code::NotFound)??;
    let objects = &mut *driver.objects();
    let context = objects.modules.owner(module)?;
    let create = || objects.functions.insert(context, Arc::new(Function::new(kernel, module, image, driver.model)));
    Ok(*objects.modules.get(module)?.functions.entry(name.to_owned()).or_insert_with(create))
}

pub fn function(function: Out<Handle>, module: Handle, name: In<u8>) -> Result {
    healthy()?;
    let name = name.text()?.to_string_lossy();
    function.set_with(|| find_function(module, &name))
}

pub fn function_count(count: Out<u32>, module: Handle) -> Result {
    count.set(healthy()?.objects().modules.get(module)?.image.kernel_names().count() as u32)
}

pub fn functions(functions: Out<Handle>, capacity: u32, module: Handle) -> Result {
    let image = healthy()?.objects().modules.get(module)?.image.clone();
    let names = image.kernel_names().take(capacity as usize);
    functions.set_all(names.map(|name| find_function(module, name)).collect::<Result<Vec<_>>>()?)
}

/// Gives its address and size.
pub fn find_variable(module: Handle, name: &str) -> Result<(u64, u64)> {
    let variable = healthy()?.objects().modules.get(module)?.module.variable::<u8>(name)?;
    Ok((variable.address(), variable.len() as u64))
}

pub fn variable(address: Out<u64>, size: Out<u64>, module: Handle, name: In<u8>) -> Result {
    let found = find_variable(module, &name.text()?.to_string_lossy())?;
    address.set_optional(found.0);
    size.set_optional(found.1);
    Ok(())
}

pub fn loading_mode(mode: Out<u32>) -> Result {
    const LAZY: u32 = 2;
    driver()?;
    mode.set(LAZY)
}
