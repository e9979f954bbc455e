//! Makes programs use our runtime where they would use NVIDIA's. `exec` names this library in `LD_AUDIT`, so the loader
//! calls a second copy of it, in a namespace of its own, for each object that it looks for or loads (rtld-audit(7)).
//!
//! A static runtime is found by its symbols. Before any of the object's code has run, each public function gets a jump
//! to ours in the preloaded copy. Only memory is changed, never a file.

#![allow(unsafe_code, reason = "is called by the loader, and rewrites code")]

use std::collections::HashMap;
use std::ffi::{CStr, CString, OsStr, c_char, c_uint};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::sync::{LazyLock, Mutex, PoisonError};

use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader, SectionHeader, Sym};
use object::{LittleEndian, LittleEndian as LE};

use super::{process, runtime, table};

/// Every static runtime defines this.
const RUNTIME_MARK: &str = "__cudaRegisterFatBinary";
/// And only CUDA 12's this.
const CUDA_12_MARK: &str = "cudaGetDeviceProperties_v2";
/// The runtime's functions start at multiples of this, so a jump fits even the shortest.
const ALIGNMENT: usize = 16;
const PAGE: usize = 4096;

/// The path of this library, and where this copy of it is loaded.
static OURS: LazyLock<(CString, usize)> = LazyLock::new(|| {
    let (path, base) = process::this_library().unwrap_or_default();
    (CString::new(path).unwrap_or_default(), base)
});

/// The start of `struct link_map`.
#[repr(C)]
struct LinkMap {
    base: usize,
    name: *const c_char,
}

struct Jump {
    from: usize,
    /// The offset of our function in this library.
    to: usize,
}

#[cfg_attr(libcuda, unsafe(no_mangle))]
extern "C" fn la_version(_: c_uint) -> c_uint {
    1
}

/// Answers a path to NVIDIA's libraries with ours. The loader aborts if a bare name is answered.
#[cfg_attr(libcuda, unsafe(no_mangle))]
extern "C" fn la_objsearch(name: *const c_char) -> *const c_char {
    // SAFETY: the loader passes a C string.
    let path = unsafe { CStr::from_ptr(name) }.to_bytes();
    let file = memchr::memrchr(b'/', path).map_or(&[][..], |slash| &path[slash + 1..]);
    let replaced: [&[u8]; 3] = [b"libcuda.so", b"libcudart.so.12", b"libcudart.so.13"];
    let is_replaced = file == b"libcudart.so" || replaced.iter().any(|start| file.starts_with(start));
    if is_replaced { OURS.0.as_ptr() } else { name }
}

#[cfg_attr(libcuda, unsafe(no_mangle))]
extern "C" fn la_objopen(object: &LinkMap, namespace: libc::Lmid_t) -> c_uint {
    /// Where the preloaded copy is, and the jumps that wait for that to be known: the executable comes before it.
    static STATE: Mutex<(Option<usize>, Vec<Jump>)> = Mutex::new((None, Vec::new()));
    let (preloaded, jumps) = &mut *STATE.lock().unwrap_or_else(PoisonError::into_inner);
    // SAFETY: the loader passes a C string.
    let name = unsafe { CStr::from_ptr(object.name) };
    if name == OURS.0.as_c_str() {
        *preloaded = preloaded.or((namespace == libc::LM_ID_BASE).then_some(object.base));
    } else {
        let path = if name.is_empty() { b"/proc/self/exe" } else { name.to_bytes() };
        jumps.extend(find_jumps(OsStr::from_bytes(path), object.base).unwrap_or_default());
    }
    if let Some(base) = *preloaded {
        write_jumps(&std::mem::take(jumps), base);
    }
    0
}

/// `None` for nearly all objects, which have no symbols or no runtime.
fn find_jumps(path: &OsStr, base: usize) -> Option<Vec<Jump>> {
    // SAFETY: the loader has mapped the same file, so the program is lost anyway if it changes.
    let bytes = &*unsafe { memmap2::Mmap::map(&File::open(path).ok()?) }.ok()?;
    let sections = FileHeader64::<LittleEndian>::parse(bytes).ok()?.sections(LE, bytes).ok()?;
    let symbols = sections.symbols(LE, bytes, elf::SHT_SYMTAB).ok()?;
    let names = sections.section(symbols.string_section()).ok()?.data(LE, bytes).ok()?;
    memchr::memmem::find(names, RUNTIME_MARK.as_bytes())?;

    let defined = symbols.iter().filter(|symbol| symbol.st_type() == elf::STT_FUNC && !symbol.is_undefined(LE));
    let named = defined.filter_map(|symbol| {
        let name =
            names.get(symbol.st_name(LE) as usize..).filter(|n| n.starts_with(b"cuda") || n.starts_with(b"__cuda"));
        Some((CStr::from_bytes_until_nul(name?).ok()?.to_str().ok()?, symbol.st_value(LE) as usize))
    });
    let functions: Vec<(&str, usize)> = named.collect();
    let defines = |wanted| functions.iter().any(|&(name, _)| name == wanted);
    // A copy of this library under another name has the runtime's functions too.
    (defines(RUNTIME_MARK) && memchr::memmem::find(names, b"v12_cudaLaunchKernel").is_none()).then_some(())?;

    let is_cuda_12 = defines(CUDA_12_MARK);
    let rows = table::rows(runtime::TABLES).chain(table::rows(&[runtime::MISSING]));
    let ours: HashMap<&str, usize> = rows.map(|row| (row.symbol, row.function as usize - OURS.1)).collect();
    let jumps = functions.iter().filter_map(|&(name, address)| {
        Some(Jump { from: base + address, to: *ours.get(&*runtime::versions::table_name(name, is_cuda_12))? })
    });
    Some(jumps.collect()).filter(|jumps: &Vec<Jump>| jumps.iter().all(|jump| jump.from.is_multiple_of(ALIGNMENT)))
}

/// If the system forbids it, NVIDIA's runtime stays, and is refused by name when it first calls the driver.
fn write_jumps(jumps: &[Jump], library: usize) {
    let mut pages: Vec<&Jump> = jumps.iter().collect();
    pages.sort_by_key(|jump| jump.from);
    for jumps in pages.chunk_by(|a, b| a.from / PAGE == b.from / PAGE) {
        let page = (jumps[0].from / PAGE * PAGE) as *mut libc::c_void;
        // SAFETY: the page is code of an object that is mapped but not yet running, and each jump fits its function.
        unsafe {
            if libc::mprotect(page, PAGE, libc::PROT_READ | libc::PROT_WRITE) != 0 {
                return;
            }
            for jump in jumps {
                // movabs r11, target; jmp r11
                let code = [&[0x49, 0xbb][..], &(library + jump.to).to_le_bytes(), &[0x41, 0xff, 0xe3]].concat();
                (jump.from as *mut u8).copy_from(code.as_ptr(), code.len());
            }
            libc::mprotect(page, PAGE, libc::PROT_READ | libc::PROT_EXEC);
        }
    }
}
