//! Finding entry points while the program runs.

use super::{MISSING, TABLES, VERSION};
use crate::cuda::abi::{In, Out};
use crate::cuda::code::{Code, Failure, Result, ensure};
use crate::cuda::{process, table};

pub fn address(symbol: In<u8>, function: Out<*const ()>, version: i32, flags: u64) -> Result {
    ensure(find(symbol, function, version, flags)? == Status::Found, Code::NotFound)
}

pub fn address_with_status(
    symbol: In<u8>,
    function: Out<*const ()>,
    version: i32,
    flags: u64,
    status: Out<u32>,
) -> Result {
    status.set_optional(find(symbol, function, version, flags)? as u32);
    Ok(())
}

/// `CUdriverProcAddressQueryResult`
#[derive(PartialEq)]
enum Status {
    Found,
    NoSuchSymbol,
    VersionTooLow,
}

fn find(symbol: In<u8>, function: Out<*const ()>, version: i32, flags: u64) -> Result<Status> {
    const PER_THREAD: u64 = 2;
    ensure(version <= VERSION && flags <= PER_THREAD, Code::InvalidValue)?;
    let name = symbol.text()?.to_bytes();
    let all = table::rows(TABLES).chain(table::rows(&[MISSING]));
    let forms: Vec<_> =
        all.filter(|entry| entry.symbol.as_bytes().starts_with(name) && entry.base().len() == name.len()).collect();
    let suitable =
        forms.iter().filter(|entry| entry.since <= version && (flags == PER_THREAD || !entry.is_per_thread()));
    let best = suitable.max_by_key(|entry| (entry.since, entry.is_per_thread()));
    function.set(best.map_or(std::ptr::null(), |entry| entry.function))?;
    Ok(match best {
        Some(_) => Status::Found,
        None if forms.is_empty() => Status::NoSuchSymbol,
        None => Status::VersionTooLow,
    })
}

/// NVIDIA's own libraries ask for these private tables. Its compilers do without; the others cannot.
pub fn export_table(table: Out<usize>, _id: In<u8>) -> Result {
    const COMPILERS: [&str; 3] = ["libnvrtc", "libnvJitLink", "libnvvm"];
    const CLOSED: [&str; 11] = [
        "libcublas",
        "libcudnn",
        "libcufft",
        "libcufile",
        "libcupti",
        "libcurand",
        "libcusolver",
        "libcusparse",
        "libcutensor",
        "libnpp",
        "libnvjpeg",
    ];
    table.set(0)?;
    let path = process::caller().unwrap_or_else(|| "the program".to_owned());
    let is_among =
        |names: &[&str]| names.iter().any(|name| path.rsplit('/').next().is_some_and(|f| f.starts_with(name)));
    ensure(!is_among(&COMPILERS), Code::NotSupported)?;
    let caller = ptxlab_ptx::printable(&path);
    let message = if is_among(&CLOSED) {
        format!(
            "{caller} cannot run: NVIDIA's closed libraries need its own driver. No flag fixes this; leave out the \
             tests that call it"
        )
    } else if path.contains("/cuda/bindings/") {
        format!(
            "cuda.bindings.runtime cannot run: {caller} holds a stripped static CUDA runtime. Use cuda.bindings.driver; \
             for CuPy, `pip install 'cupy-cuda13x<14.1'`"
        )
    } else {
        format!(
            "{caller} holds a static CUDA runtime that ptxlab cannot replace, since its symbols are stripped; link \
             it with `nvcc -cudart shared` (CMake: -DCMAKE_CUDA_RUNTIME_LIBRARY=Shared), or strip it with `strip -g`"
        )
    };
    Err(Failure::Lack(Code::NotSupported, message))
}
