//! What the library tells the user and `ptxlab exec`.

use std::collections::BTreeSet;
use std::fs::OpenOptions;
use std::io::{self, Write};
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, PoisonError};

use super::code::{Code, Failure, Result};
use super::interrupt;
use super::settings::Settings;
use crate::{Error, FaultKind, Monitor, Progress};

/// Runs the body of an entry point, and gives the `CUresult`. No panic gets past it.
pub fn boundary(entry_point: &str, body: impl FnOnce() -> Result) -> u32 {
    let panicked = |_| Err(Failure::Lack(Code::Unknown, format!("{entry_point} failed; this is a bug in ptxlab")));
    let Err(failure) = catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(panicked) else { return 0 };
    match &failure {
        Failure::Quiet(_) => {}
        Failure::Mistake(_, message) => tell(&format!("{entry_point}: {message}"), false),
        Failure::Lack(_, message) => tell(message, true),
    }
    failure.code() as u32
}

/// A finding keeps `exec` from succeeding even if the program carries on.
fn tell(message: &str, is_finding: bool) {
    // A program that repeats a failing call in a loop gets one message, and one for each lack whatever comes between.
    static TOLD: Mutex<(String, BTreeSet<String>)> = Mutex::new((String::new(), BTreeSet::new()));
    let (latest, findings) = &mut *TOLD.lock().unwrap_or_else(PoisonError::into_inner);
    if latest == message || (is_finding && !findings.insert(message.to_owned())) {
        return;
    }
    message.clone_into(latest);
    // Each text is one write, so that those of several processes do not mix.
    _ = io::stderr().write_all(format!("ptxlab: error: {message}\n").as_bytes());
    if is_finding && let Some(path) = Settings::from_environment().findings {
        let line = format!("{}\n", message.lines().next().unwrap_or_default());
        _ = OpenOptions::new().append(true).open(path).and_then(|mut file| file.write_all(line.as_bytes()));
    }
}

/// Prints faults as they happen, and lets Ctrl-C stop a launch.
pub struct Reporter;

impl Monitor for Reporter {
    fn begin(&self) {
        interrupt::intercept();
    }

    fn poll(&self, _: Progress) -> ControlFlow<()> {
        if interrupt::arrived() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn failed(&self, error: &Error) {
        // A program may expect a fault, but where we end a launch a GPU would have gone on.
        let ended_by_us = matches!(error, Error::Fault(fault)
            if matches!(fault.kind, FaultKind::Deadlock | FaultKind::Stopped(_) | FaultKind::UnsupportedCall(_) | FaultKind::UnsupportedLookup(_)));
        tell(&error.to_string(), ended_by_us);
    }

    fn print(&self, text: &[u8]) {
        super::stdout::write(text);
    }

    fn found(&self, finding: &crate::check::Finding) {
        super::observations::write_finding(finding);
    }

    fn end(&self) {
        interrupt::release();
    }
}
