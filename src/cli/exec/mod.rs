//! `ptxlab exec`: runs a command with our `libcuda.so.1`.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod library;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod supervise;

use std::ffi::OsString;
use std::process::ExitCode;

use super::launching::Launching;

const EXAMPLES: &str = "\
Examples:
  ptxlab exec -- python3 my_script.py
  ptxlab exec --timeout 60 -- cargo test

The exit status is the command's. A 0 becomes 1 if the command needed something that ptxlab lacks,
or if a kernel timed out or deadlocked.";

/// Run a CUDA program on the CPU, by giving it ptxlab's libcuda.so.1
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Exec {
    #[command(flatten)]
    launching: Launching,

    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

impl Exec {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    pub fn run(self) -> anyhow::Result<ExitCode> {
        supervise::run(&self.command, self.launching)
    }

    #[cfg(not(all(target_os = "linux", target_env = "gnu")))]
    pub fn run(self) -> anyhow::Result<ExitCode> {
        anyhow::bail!("`exec` needs Linux with glibc; the other commands work here")
    }
}
