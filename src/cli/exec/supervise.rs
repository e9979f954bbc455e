//! Starts the command, passes signals on to it, and works out the exit status.

#![allow(unsafe_code, reason = "sends signals")]

use std::collections::BTreeSet;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{self, Command, ExitCode, ExitStatus};
use std::time::Duration;
use std::{fs, thread};

use anyhow::{Context, Result};
use libc::{SIGCHLD, SIGINT, SIGTERM, c_int, pid_t};
use ptxlab::exec::{Model, Settings};
use ptxlab::observations;
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;
use tempfile::{NamedTempFile, TempDir};

use super::library::Folder;
use super::{Exec, environment};
use crate::cli::launching::Launching;

/// A SIGINT that was sent to our whole process group has reached the command too. It gets this long to end first.
const HEAD_START: Duration = Duration::from_millis(100);

pub fn run(exec: Exec) -> Result<ExitCode> {
    let Exec { arch, devices, launching: Launching { threads, timeout }, command, observing } = exec;
    let model = Model::named(&arch).context("unknown architecture")?;
    // A wrong PTXLAB_SIMD is our error, not the command's.
    ptxlab::Device::cpu()?;
    let library = Folder::prepare()?;
    let findings = NamedTempFile::with_prefix("ptxlab-").context("cannot create a temporary file")?;
    let settings = Settings { model, devices, threads, timeout, findings: Some(findings.path().to_owned()) };

    let mut child = Command::new(&command[0]);
    child.args(&command[1..]).envs(settings.to_environment()).envs(environment::variables(library.path()));
    let folder = |observer| TempDir::with_prefix("ptxlab-").map(|folder| (observer, folder));
    let observed = observing.prepare()?.map(folder).transpose().context("cannot create a temporary folder")?;
    child.envs(
        observed.iter().flat_map(|(observer, folder)| observations::environment(observer.observe, folder.path())),
    );
    let status = wait(child).with_context(|| format!("cannot run {:?}", command[0]))?;
    let is_clean =
        observed.map_or(Ok(true), |(observer, folder)| observer.show_folder(folder.path(), status.success()))?;

    let findings = fs::read_to_string(findings.path()).unwrap_or_default();
    if status.success() && !findings.is_empty() {
        anstream::eprintln!("error: the command exited with 0, but not all of its CUDA work was done:");
        findings.lines().collect::<BTreeSet<_>>().iter().for_each(|finding| anstream::eprintln!("  {finding}"));
        return Ok(ExitCode::FAILURE);
    }
    if status.success() && !is_clean {
        return Ok(ExitCode::FAILURE);
    }
    Ok(ExitCode::from(status.code().unwrap_or(128 + status.signal().unwrap_or(0)) as u8))
}

fn wait(mut command: Command) -> Result<ExitStatus> {
    let mut signals = SignalsInfo::<WithRawSiginfo>::new([SIGCHLD, SIGINT, SIGTERM])?;
    // If we are killed, the command must not be left spinning.
    // SAFETY: `prctl` is a plain system call, which is allowed between fork and exec.
    unsafe { command.pre_exec(|| Ok(_ = libc::prctl(libc::PR_SET_PDEATHSIG, SIGTERM))) };
    let mut child = command.spawn()?;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        for signal in signals.wait() {
            match signal.si_signo {
                SIGTERM => send(child.id() as pid_t, SIGTERM),
                // The kernel sends a terminal's Ctrl-C to the whole group. For any other we do the same, since the
                // process that runs kernels may be a child of the command.
                SIGINT if signal.si_code != libc::SI_KERNEL => {
                    thread::sleep(HEAD_START);
                    descendants_in_group().into_iter().for_each(|process| send(process, SIGINT));
                }
                _ => {}
            }
        }
    }
}

fn send(process: pid_t, signal: c_int) {
    // SAFETY: `kill` has no preconditions.
    unsafe { libc::kill(process, signal) };
}

fn descendants_in_group() -> Vec<pid_t> {
    struct Process {
        id: pid_t,
        parent: pid_t,
        group: pid_t,
    }
    let describe = |folder: fs::DirEntry| {
        let id = folder.file_name().to_str()?.parse().ok()?;
        // The line is `id (name) state parent group ...`, and a name can hold anything.
        let stat = fs::read_to_string(folder.path().join("stat")).ok()?;
        let mut fields = stat.rsplit_once(')')?.1.split_whitespace().skip(1).map(str::parse);
        Some(Process { id, parent: fields.next()?.ok()?, group: fields.next()?.ok()? })
    };
    let all: Vec<Process> = fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(describe).collect();
    let mut family: Vec<&Process> = all.iter().filter(|process| process.id == process::id() as pid_t).collect();
    let mut next = 0;
    while let Some(&parent) = family.get(next) {
        family.extend(all.iter().filter(|child| child.parent == parent.id && child.group == parent.group));
        next += 1;
    }
    family.iter().skip(1).map(|process| process.id).collect()
}
