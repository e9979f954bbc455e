//! Borrows SIGINT from the program while a long launch runs.
//!
//! The program's own handling would not do: the default ends it before we can say where the kernel was, and Python
//! only sets a flag that nobody reads until the kernel is over. It gets the signal once the launch has stopped.

#![allow(unsafe_code, reason = "changes signal handlers")]

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::{mem, ptr};

static ARRIVED: AtomicBool = AtomicBool::new(false);
/// The launches that are running, and the program's action while ours is in its place.
static BORROWED: Mutex<(usize, Option<libc::sigaction>)> = Mutex::new((0, None));

extern "C" fn note(_signal: libc::c_int) {
    ARRIVED.store(true, Relaxed);
}

fn our_handler() -> libc::sighandler_t {
    note as *const () as libc::sighandler_t
}

/// Gives SIGINT's action, after which `new` replaces it.
fn action(new: Option<&libc::sigaction>) -> libc::sigaction {
    // SAFETY: zero is a valid `sigaction`. A new handler is the program's own or `note`, which only sets a flag.
    unsafe {
        let mut old = mem::zeroed();
        libc::sigaction(libc::SIGINT, new.map_or(ptr::null(), ptr::from_ref), &mut old);
        old
    }
}

pub fn intercept() {
    let (launches, programs) = &mut *BORROWED.lock().unwrap_or_else(PoisonError::into_inner);
    *launches += 1;
    let current = action(None);
    if ![libc::SIG_IGN, our_handler()].contains(&current.sa_sigaction) {
        let mut ours = current;
        (ours.sa_sigaction, ours.sa_flags) = (our_handler(), libc::SA_RESTART);
        *programs = Some(action(Some(&ours)));
    }
}

pub fn arrived() -> bool {
    ARRIVED.load(Relaxed)
}

pub fn release() {
    let (launches, programs) = &mut *BORROWED.lock().unwrap_or_else(PoisonError::into_inner);
    *launches -= 1;
    if *launches > 0 {
        return;
    }
    // The program may have set another handler meanwhile.
    if programs.is_some() && action(None).sa_sigaction == our_handler() {
        action(programs.as_ref());
    }
    if ARRIVED.swap(false, Relaxed) {
        // SAFETY: neither function has preconditions.
        unsafe { libc::kill(libc::getpid(), libc::SIGINT) };
    }
}
