//! How each process tells `ptxlab exec` its findings or its profile, through a folder that `exec` names.
#![allow(unsafe_code, reason = "registers a function to run at exit")]

use std::ffi::OsString;
use std::fs::{self, File, OpenOptions};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::SystemTime;
use std::{env, process};

use super::driver;
use crate::Observe;
use crate::check::{Finding, Findings};
use crate::profile::Profile;

const CHECK: &str = "PTXLAB_EXEC_CHECK";
const PROFILE: &str = "PTXLAB_EXEC_PROFILE";

/// The one file of findings, with a line of JSON for each. They are written as they come, since the program may die.
const FINDINGS: &str = "findings";

/// This process's profile. It is empty until the process exits.
static PROFILE_FILE: OnceLock<PathBuf> = OnceLock::new();

/// The variables that make processes observe and write to `folder`.
pub fn environment(observe: Observe, folder: &Path) -> [(&'static str, OsString); 2] {
    let (wanted, other) = if observe == Observe::Check { (CHECK, PROFILE) } else { (PROFILE, CHECK) };
    [(wanted, folder.into()), (other, OsString::new())]
}

/// What all processes have found.
pub fn read_findings(folder: &Path) -> io::Result<Findings> {
    let mut findings = Findings::default();
    let file = OpenOptions::new().read(true).append(true).create(true).open(folder.join(FINDINGS))?;
    for line in BufReader::new(file).lines() {
        findings.add(serde_json::from_str(&line?)?);
    }
    Ok(findings)
}

/// The sum of the processes' profiles, and the number of processes that ended without writing theirs.
pub fn read_profile(folder: &Path) -> io::Result<(Profile, usize)> {
    let (mut kernels, mut lost) = (Vec::new(), 0);
    for entry in fs::read_dir(folder)? {
        match serde_json::from_slice::<Profile>(&fs::read(entry?.path())?) {
            Ok(profile) => kernels.extend(profile.kernels),
            Err(_) => lost += 1,
        }
    }
    Ok((kernels.into_iter().collect(), lost))
}

fn folder(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|folder| !folder.is_empty()).map(PathBuf::from)
}

/// What this process is to observe. It is called once, as the driver starts.
pub(super) fn begin() -> Option<Observe> {
    let Some(profiles) = folder(PROFILE) else { return folder(CHECK).map(|_| Observe::Check) };
    let name = format!("{}-{}", process::id(), SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos());
    _ = File::create(PROFILE_FILE.get_or_init(|| profiles.join(name)));
    // SAFETY: `atexit` only keeps the function, and glibc runs it before this library is unloaded.
    unsafe { libc::atexit(write_profile) };
    Some(Observe::Profile)
}

extern "C" fn write_profile() {
    // A forked child has no driver.
    if let (Ok(driver), Some(path)) = (driver::driver(), PROFILE_FILE.get()) {
        _ = driver.synchronize();
        _ = serde_json::to_vec(&driver.cpu.clone().device().profile()).map(|json| fs::write(path, json));
    }
}

pub(super) fn write_finding(finding: &Finding) {
    let write = || {
        let mut line = serde_json::to_vec(finding)?;
        line.push(b'\n');
        // One write for each line keeps those of several processes apart.
        OpenOptions::new()
            .append(true)
            .create(true)
            .open(folder(CHECK).unwrap_or_default().join(FINDINGS))?
            .write_all(&line)
    };
    if let Err(error) = write() {
        _ = writeln!(
            io::stderr(),
            "ptxlab: error: cannot record a finding ({error}): {}",
            ptxlab_ptx::printable(&finding.message)
        );
    }
}
