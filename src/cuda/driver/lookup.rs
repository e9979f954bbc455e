//! Finding entry points while the program runs.

use super::{VERSION, missing, process, table};
use crate::cuda::abi::{In, Out};
use crate::cuda::code::{Code, Failure, Result, ensure};

/// An exported function.
pub struct EntryPoint {
    pub symbol: &'static str,
    /// The CUDA version from which `cuGetProcAddress` gives this form of the function.
    pub since: i32,
    pub function: *const (),
}

impl EntryPoint {
    /// The name without `_v2`, `_ptsz` and the like.
    fn base(&self) -> &str {
        self.symbol.split('_').next().unwrap_or_default()
    }

    fn is_per_thread(&self) -> bool {
        self.symbol.contains("_pt")
    }
}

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
    let all = table::ENTRY_POINTS.iter().chain(missing::ENTRY_POINTS);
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

/// NVIDIA's own libraries ask for these private tables. Its compilers do without; its runtime cannot.
pub fn export_table(table: Out<usize>, _id: In<u8>) -> Result {
    table.set(0)?;
    let caller = process::caller().unwrap_or_else(|| "the program".to_owned());
    ensure(!["libnvrtc", "libnvJitLink"].iter().any(|compiler| caller.contains(compiler)), Code::NotSupported)?;
    let caller = ptxlab_ptx::printable(&caller);
    Err(Failure::unsupported(&format!("NVIDIA's CUDA runtime (cuGetExportTable, called by {caller})")))
}
