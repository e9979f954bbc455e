//! Facts about the process that the library finds itself in.

#![allow(unsafe_code, reason = "calls the C library")]

use std::ffi::{CStr, c_void};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{mem, ptr};

static FORKED: AtomicBool = AtomicBool::new(false);

/// A child forked after `cuInit` lacks our threads. It cannot use NVIDIA's driver either.
pub fn is_forked() -> bool {
    FORKED.load(Relaxed)
}

pub fn watch_for_forks() {
    extern "C" fn in_child() {
        FORKED.store(true, Relaxed);
    }
    // SAFETY: the handler only sets a flag, and the library is never unloaded.
    unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
}

/// The path of the program or library that holds an address, and where it is loaded.
pub fn object_at(address: usize) -> Option<(String, usize)> {
    // SAFETY: zero is a valid `Dl_info`, and `dladdr` takes any address and gives a C string when it succeeds.
    unsafe {
        let mut info: libc::Dl_info = mem::zeroed();
        let found = libc::dladdr(address as *const c_void, &mut info) != 0 && !info.dli_fname.is_null();
        found.then(|| (CStr::from_ptr(info.dli_fname).to_string_lossy().into_owned(), info.dli_fbase as usize))
    }
}

/// The path of the program or library that called us.
pub fn caller() -> Option<String> {
    let mut frames = [ptr::null_mut(); 32];
    // SAFETY: the length is the array's.
    let depth = unsafe { libc::backtrace(frames.as_mut_ptr(), frames.len() as i32) };
    let ours = object_at(caller as *const () as usize)?;
    let mut objects = frames[..depth as usize].iter().filter_map(|&frame| object_at(frame as usize));
    objects.find(|object| *object != ours).map(|(path, _)| path)
}
