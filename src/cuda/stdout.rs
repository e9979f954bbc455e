//! The program's C `stdout`, so that what kernels print keeps its order with what the host prints.

#![allow(unsafe_code, reason = "calls the C library")]

unsafe extern "C" {
    static stdout: *mut libc::FILE;
}

pub fn write(text: &[u8]) {
    // SAFETY: the C library keeps `stdout` valid, and locks it.
    unsafe {
        libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout);
        libc::fflush(stdout);
    }
}
