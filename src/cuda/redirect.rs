//! Makes programs use our runtime where they have NVIDIA's linked in, or load it by its path.
//!
//! Before its constructors, each executable and library calls `__gmon_start__` if that exists: the C library's start-up
//! code does so for profilers. We are preloaded and define it, and so hear of each object before it can register its
//! kernels. A runtime in it is found by its symbols, and each public function gets a jump to ours, in memory only.
//!
//! `LD_AUDIT` would tell us as much, but makes the loader refuse programs with much thread-local data, such as rustc.

#![allow(unsafe_code, reason = "asks the loader, and rewrites code")]

use std::collections::HashMap;
use std::env;
use std::ffi::{CStr, OsStr, c_int, c_void};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use memchr::memmem;
use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader, SectionHeader, Sym};
use object::{LittleEndian, LittleEndian as LE};

use super::code::{Code, Failure, Result};
use super::report::boundary;
use super::{runtime, table};

/// Every runtime defines this.
const RUNTIME_MARK: &str = "__cudaRegisterFatBinary";
/// Of NVIDIA's runtimes, only that of CUDA 12 defines this.
const CUDA_12_MARK: &str = "cudaGetDeviceProperties_v2";
/// Those of CUDA 13 and later define this.
const CUDA_13_MARK: &str = "__cudaLaunchKernel";
/// Only this library does.
const OUR_MARK: &str = "v12_cudaLaunchKernel";
/// The runtime's functions start at multiples of this, so a jump fits even the shortest.
const ALIGNMENT: usize = 16;
const PAGE: usize = 4096;

/// Loaded any later, we would come upon runtimes that already hold the program's kernels.
static IS_PRELOADED: LazyLock<bool> = LazyLock::new(|| {
    env::var_os("LD_PRELOAD").is_some_and(|list| memmem::find(list.as_bytes(), b"libcuda.so.1").is_some())
});

fn for_each_object(mut visit: &mut dyn FnMut(&libc::dl_phdr_info)) {
    unsafe extern "C" fn step(object: *mut libc::dl_phdr_info, _: usize, visit: *mut c_void) -> c_int {
        // SAFETY: the loader passes an object's description, and the pointer from below.
        unsafe { (*visit.cast::<&mut dyn FnMut(&libc::dl_phdr_info)>())(&*object) };
        0
    }
    // SAFETY: `step` takes the pointer for what it is.
    unsafe { libc::dl_iterate_phdr(Some(step), (&raw mut visit).cast()) };
}

/// Looks at all objects that are new since the last call, which are the last ones in the loader's list.
#[cfg_attr(libcuda, unsafe(no_mangle))]
extern "C" fn __gmon_start__() {
    static SEEN: AtomicU64 = AtomicU64::new(0);
    if !*IS_PRELOADED {
        return;
    }
    let (mut listed, mut ever_loaded) = (0u64, 0);
    for_each_object(&mut |object| (listed, ever_loaded) = (listed + 1, object.dlpi_adds));
    let mut old = listed.saturating_sub(ever_loaded - SEEN.swap(ever_loaded, Relaxed));
    for_each_object(&mut |object| match old.checked_sub(1) {
        Some(left) => old = left,
        None => {
            // SAFETY: the loader gives a C string, which is empty for the executable.
            let name = unsafe { CStr::from_ptr(object.dlpi_name) }.to_bytes();
            let executable = name.is_empty().then(|| env::current_exe().unwrap_or_default());
            let path = executable.as_deref().unwrap_or(OsStr::from_bytes(name).as_ref());
            boundary("replacing a CUDA runtime", || redirect(path, object.dlpi_addr as usize));
        }
    });
}

fn redirect(path: &Path, base: usize) -> Result {
    // SAFETY: the loader has mapped the same file, so the program is lost anyway if it changes.
    let Ok(bytes) = File::open(path).and_then(|file| unsafe { memmap2::Mmap::map(&file) }) else { return Ok(()) };
    let functions = [elf::SHT_SYMTAB, elf::SHT_DYNSYM].into_iter().find_map(|table| runtime_functions(&bytes, table));
    let functions = functions.unwrap_or_default();
    let defines = |wanted| functions.iter().any(|&(name, _)| name == wanted);
    if !defines(RUNTIME_MARK) || defines(OUR_MARK) {
        return Ok(());
    }
    let refuse = |reason: &str, cure: &str| {
        let message = format!("ptxlab cannot replace the CUDA runtime in {path:?}: {reason}; {cure}");
        Failure::Lack(Code::NotSupported, message)
    };
    let is_cuda_12 = defines(CUDA_12_MARK);
    if !is_cuda_12 && !defines(CUDA_13_MARK) {
        return Err(refuse("it is older than CUDA 12", "build with CUDA 12 or 13"));
    }
    let rows = table::rows(runtime::TABLES).chain(table::rows(&[runtime::MISSING]));
    let ours: HashMap<&str, usize> = rows.map(|row| (row.symbol, row.function as usize)).collect();
    let jump = |&(name, address): &(&str, usize)| {
        Some((base + address, *ours.get(&*runtime::versions::table_name(name, is_cuda_12))?))
    };
    let mut jumps: Vec<(usize, usize)> = functions.iter().filter_map(jump).collect();
    jumps.sort_unstable();
    let is_done = jumps.iter().all(|jump| jump.0.is_multiple_of(ALIGNMENT))
        && jumps.chunk_by(|a, b| a.0 / PAGE == b.0 / PAGE).all(write_jumps);
    if is_done {
        Ok(())
    } else {
        Err(refuse("its code cannot be changed in memory", "link with `nvcc -cudart shared`"))
    }
}

/// The functions of one symbol table that may be a runtime's. `None` for nearly all objects, after a quick look.
fn runtime_functions(bytes: &[u8], table: elf::SectionType) -> Option<Vec<(&str, usize)>> {
    let sections = FileHeader64::<LittleEndian>::parse(bytes).ok()?.sections(LE, bytes).ok()?;
    let symbols = sections.symbols(LE, bytes, table).ok()?;
    let names = sections.section(symbols.string_section()).ok()?.data(LE, bytes).ok()?;
    memmem::find(names, RUNTIME_MARK.as_bytes())?;
    let defined = symbols.iter().filter(|symbol| symbol.st_type() == elf::STT_FUNC && !symbol.is_undefined(LE));
    let named = defined.filter_map(|symbol| {
        let name = names.get(symbol.st_name(LE) as usize..)?;
        let is_wanted = ["cuda", "__cuda", OUR_MARK].iter().any(|start| name.starts_with(start.as_bytes()));
        let name = CStr::from_bytes_until_nul(is_wanted.then_some(name)?).ok()?.to_str().ok()?;
        Some((name, symbol.st_value(LE) as usize))
    });
    Some(named.collect())
}

/// Each jump is from an address in one page, to another anywhere. Gives whether the system allowed it.
fn write_jumps(jumps: &[(usize, usize)]) -> bool {
    // movabs r11, target; jmp r11
    let code = |target: usize| [&[0x49, 0xbb][..], &target.to_le_bytes(), &[0x41, 0xff, 0xe3]].concat();
    let (first, page) = (code(jumps[0].1), (jumps[0].0 / PAGE * PAGE) as *mut c_void);
    // SAFETY: the page is mapped code. If it lacks the jumps, none of its object has run yet. Each fits its function.
    unsafe {
        // An object counts as new again if others were loaded and closed without our hearing of them.
        if std::slice::from_raw_parts(jumps[0].0 as *const u8, first.len()) == first {
            return true;
        }
        if libc::mprotect(page, PAGE, libc::PROT_READ | libc::PROT_WRITE) != 0 {
            return false;
        }
        for &(from, to) in jumps {
            (from as *mut u8).copy_from(code(to).as_ptr(), first.len());
        }
        libc::mprotect(page, PAGE, libc::PROT_READ | libc::PROT_EXEC) == 0
    }
}
