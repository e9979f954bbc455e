//! Clients that do what cannot be recorded on a GPU, because its driver would crash or hang, or has what we lack.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{fs, thread};

use crate::client::*;

pub const SCENARIOS: &[(&str, fn())] = &[
    ("stale_handles", stale_handles),
    ("many_threads", many_threads),
    ("threads_and_forks", threads_and_forks),
    ("lacking", lacking),
    ("wrong_ptx", wrong_ptx),
    ("deadlock", deadlock),
    ("spin", spin),
    ("spin_like_python", spin_like_python),
];

fn stale_handles() {
    let primary = start();
    let module = load_kernels();
    let empty = function(module, c"empty");
    let (stream, event) = (get!(Handle, cuStreamCreate(0)).unwrap(), get!(Handle, cuEventCreate(0)).unwrap());
    let context = get!(Handle, cuCtxCreate_v2(0, 0)).unwrap();
    ok!(cuCtxDestroy_v2(context));
    ok!(cuStreamDestroy_v2(stream));
    ok!(cuEventDestroy_v2(event));
    assert_eq!(Launch { stream, ..ONE }.run(empty, &[]), 400);
    ok!(cuModuleUnload(module));
    for handle in [module, empty, stream, event, context, primary, 12345, usize::MAX] {
        assert_eq!(ONE.run(handle, &[]), 400);
        assert_eq!(get!(Handle, cuModuleGetFunction(handle, c"empty".as_ptr())), Err(400));
        assert_eq!([cu!(cuModuleUnload(handle)), cu!(cuStreamSynchronize(handle))], [400; 2]);
        assert_eq!([cu!(cuEventRecord(handle, NULL)), cu!(cuEventDestroy_v2(handle))], [400; 2]);
        assert_eq!(cu!(cuCtxSetCurrent(handle)), if handle == primary { 0 } else { 201 });
    }
}

fn many_threads() {
    let context = start();
    let affine = function(load_kernels(), c"affine");
    let free = || get!(u64, cuMemGetInfo_v2(NULL)).unwrap();
    let before = free();
    thread::scope(|scope| {
        for flags in [0, 1, 0, 1] {
            scope.spawn(move || {
                ok!(cuCtxSetCurrent(context));
                let launch = Launch { stream: get!(Handle, cuStreamCreate(flags)).unwrap(), ..ONE };
                for round in 0..50 {
                    let data = upload(&[round]);
                    for digit in 1..=4 {
                        assert_eq!(launch.run(affine, &[data, 10, digit]), 0);
                    }
                    ok!(cuStreamSynchronize(launch.stream));
                    assert_eq!(download(data), Ok([round * 10_000 + 1234]));
                    ok!(cuMemFree_v2(data));
                }
            });
        }
    });
    assert_eq!(free(), before);
}

fn threads_and_forks() {
    start();
    let empty = function(load_kernels(), c"empty");
    upload(&[1]);
    assert_eq!(fs::read_dir("/proc/self/task").unwrap().count(), 1, "a thread started before the first launch");
    // SAFETY: the process has one thread.
    unsafe {
        if libc::fork() == 0 {
            libc::_exit(ONE.run(empty, &[]) as i32);
        }
        let mut status = 0;
        libc::wait(&mut status);
        assert_eq!(libc::WEXITSTATUS(status), 3, "a forked child is not initialised");
    }
}

fn lacking() {
    start();
    for _ in 0..2 {
        assert_eq!(cu!(cuCheckpointProcessLock(0, NULL)), 801);
    }
}

fn wrong_ptx() {
    start();
    assert_eq!(load(".version 8.0\n.target sm_80\n.address_size 64\n.global .oops x;"), Err(218));
}

fn deadlock() {
    start();
    assert_eq!(ONE.run(function(load_kernels(), c"await_flag"), &[upload(&[0, 0])]), 0);
    assert_eq!(cu!(cuCtxSynchronize()), 719);
}

/// Prints a line once the library has taken over SIGINT, and then the result of the wait.
fn spin() {
    let handler = || {
        // SAFETY: zero is a valid `sigaction`, and nothing is changed.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(libc::SIGINT, std::ptr::null(), &mut action);
            action.sa_sigaction
        }
    };
    start();
    let (own, returned) = (handler(), AtomicBool::new(false));
    assert_eq!(ONE.run(function(load_kernels(), c"forever"), &[allocate(4)]), 0);
    thread::scope(|scope| {
        scope.spawn(|| {
            while handler() == own && !returned.load(Relaxed) {
                thread::yield_now();
            }
            println!("spinning");
        });
        let result = cu!(cuCtxSynchronize());
        returned.store(true, Relaxed);
        say("synchronize", result);
    });
    assert_eq!(handler(), own);
}

/// Python's handler only sets a flag.
fn spin_like_python() {
    static SIGNALLED: AtomicBool = AtomicBool::new(false);
    extern "C" fn note(_: i32) {
        SIGNALLED.store(true, Relaxed);
    }
    // SAFETY: the handler only sets a flag.
    unsafe { libc::signal(libc::SIGINT, note as *const () as usize) };
    spin();
    std::process::exit(if SIGNALLED.load(Relaxed) { 42 } else { 0 });
}
