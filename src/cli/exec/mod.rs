//! `ptxlab exec`: runs a command with our `libcuda.so.1`.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod environment;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod library;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod supervise;

use std::ffi::OsString;
use std::process::ExitCode;

use super::launching::Launching;
use super::observing::Observing;

const EXAMPLES: &str = "\
Examples:
  ptxlab exec -- ctest --test-dir build
  ptxlab exec --arch sm_80 --devices 2 -- pytest
  ptxlab exec --timeout 60 -- cargo test
  ptxlab exec --check --report findings.json -- ./tests

The exit status is the command's. A 0 becomes 1 if the command needed something that ptxlab lacks,
if a kernel timed out or deadlocked, or if --check found anything.";

/// Run a CUDA program on the CPU, by giving it ptxlab's libcuda and libcudart
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Exec {
    /// The GPU that the program sees: a T4, A100, A10, L4 or H100
    #[arg(long, default_value = "sm_90", value_parser = ["sm_75", "sm_80", "sm_86", "sm_89", "sm_90"])]
    arch: String,

    /// How many of them
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=16))]
    devices: u32,

    #[command(flatten)]
    launching: Launching,

    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,

    #[command(flatten)]
    observing: Observing,
}

impl Exec {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    pub fn run(self) -> anyhow::Result<ExitCode> {
        supervise::run(self)
    }

    #[cfg(not(all(target_os = "linux", target_env = "gnu")))]
    pub fn run(self) -> anyhow::Result<ExitCode> {
        anyhow::bail!("`exec` needs Linux with glibc; the other commands work here")
    }
}
