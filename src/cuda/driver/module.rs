//! Modules, loaded from PTX.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use super::function::Function;
use super::{Handle, driver, healthy, working};
use crate::cuda::abi::{In, Out};
use crate::cuda::code::{Code, Failure, Result, ensure};
use crate::{Error, Module, PtxErrorKind};

/// How a cubin, a fatbin and a fatbin's wrapper start.
const BINARY_MAGICS: [[u8; 4]; 3] = [*b"\x7fELF", 0xba55_ed50_u32.to_le_bytes(), 0x4662_43b1_u32.to_le_bytes()];

pub struct LoadedModule {
    module: Module,
    /// The handles given out so far, by name.
    functions: BTreeMap<String, Handle>,
}

fn load_image(name: &str, image: &[u8]) -> Result<Handle> {
    let (driver, context) = working()?;
    if BINARY_MAGICS.iter().any(|magic| image.starts_with(magic)) {
        let message = "loading a cubin or fatbin is not supported; give the driver PTX (nvcc -ptx)";
        return Err(Failure::Lack(Code::NoBinaryForGpu, message.to_owned()));
    }
    let module = driver.cpu.clone().device().load(name, image).map_err(|error| match error {
        Error::Ptx(_) if !image.windows(8).any(|word| word == b".version") => {
            Failure::Mistake(Code::InvalidImage, error.to_string())
        }
        error => error.into(),
    })?;
    // NVIDIA's driver finds wrong PTX while loading. Doing so costs nothing when the kernel is sure to be wanted.
    if module.kernel_names().nth(1).is_none()
        && let Err(Error::Ptx(error)) = module.only_kernel()
        && error.kind() == PtxErrorKind::Invalid
    {
        return Err(Error::Ptx(error).into());
    }
    Ok(driver.objects().modules.insert(context, LoadedModule { module, functions: BTreeMap::new() }))
}

pub fn load_file(module: Out<Handle>, path: In<u8>) -> Result {
    working()?;
    let path = OsStr::from_bytes(path.text()?.to_bytes());
    let image = fs::read(path).map_err(|_| Code::FileNotFound)?;
    module.set_with(|| load_image(&path.to_string_lossy(), &image))
}

pub fn load(module: Out<Handle>, image: In<u8>) -> Result {
    static LOADED: AtomicU64 = AtomicU64::new(0);
    module.set_with(|| load_image(&format!("<module {}>", LOADED.fetch_add(1, Relaxed) + 1), image.text()?.to_bytes()))
}

/// Of the `CUjit_option`s, only those with results matter: the others tune NVIDIA's compiler.
pub fn load_with_options(
    module: Out<Handle>,
    image: In<u8>,
    count: u32,
    options: In<u32>,
    values: Out<usize>,
) -> Result {
    const WALL_TIME: u32 = 2;
    const INFO_LOG: u32 = 3;
    const ERROR_LOG: u32 = 5;
    const OPTIONS: u32 = 35;
    let options = (0..count as usize).map(|index| options.get(index)).collect::<Result<Vec<u32>>>()?;
    ensure(options.iter().all(|&option| option < OPTIONS), Code::InvalidValue)?;
    let value = |wanted| options.iter().position(|&option| option == wanted).map(|index| values.at(index));

    let start = Instant::now();
    let result = load(module, image);
    let errors = match &result {
        Err(Failure::Mistake(_, message) | Failure::Lack(_, message)) => message.as_str(),
        _ => "",
    };
    for (log, text) in [(INFO_LOG, ""), (ERROR_LOG, errors)] {
        // The option after a log is its size: the capacity going in, and the length coming out.
        if let Some((buffer, size)) = value(log).zip(value(log + 1)) {
            let buffer = buffer.as_input().cast::<Out<u8>>().get(0)?;
            size.set(buffer.set_text(size.as_input().get(0)? as u32 as usize, text).unwrap_or(0))?;
        }
    }
    if let Some(time) = value(WALL_TIME) {
        time.cast().set(start.elapsed().as_secs_f32() * 1e3)?;
    }
    result
}

pub fn unload(module: Handle) -> Result {
    let driver = healthy()?;
    // Queued copies may still use its variables.
    driver.synchronize()?;
    let mut objects = driver.objects();
    let unloaded = objects.modules.remove(module)?;
    unloaded.functions.into_values().try_for_each(|function| objects.functions.remove(function).map(drop))
}

pub fn function(function: Out<Handle>, module: Handle, name: In<u8>) -> Result {
    let (driver, name) = (healthy()?, name.text()?.to_string_lossy());
    function.set_with(|| {
        // Compiling may take a while, so other threads get the lock meanwhile.
        let code = driver.objects().modules.get(module)?.module.clone();
        let kernel = code.kernel_by_symbol(&name).ok_or(Code::NotFound)??;
        let objects = &mut *driver.objects();
        let context = objects.modules.owner(module)?;
        let create = || objects.functions.insert(context, Arc::new(Function::new(kernel, module)));
        Ok(*objects.modules.get(module)?.functions.entry(name.into_owned()).or_insert_with(create))
    })
}

pub fn function_count(count: Out<u32>, module: Handle) -> Result {
    count.set(healthy()?.objects().modules.get(module)?.module.kernel_names().count() as u32)
}

pub fn variable(address: Out<u64>, size: Out<usize>, module: Handle, name: In<u8>) -> Result {
    let variable = healthy()?.objects().modules.get(module)?.module.variable::<u8>(&name.text()?.to_string_lossy())?;
    address.set_optional(variable.address());
    size.set_optional(variable.len());
    Ok(())
}

pub fn loading_mode(mode: Out<u32>) -> Result {
    const LAZY: u32 = 2;
    driver()?;
    mode.set(LAZY)
}
