//! Arguments, rendering and progress. Each command keeps its arguments beside it.

#[cfg(feature = "gpu")]
mod bench;
mod compare;
mod diff;
mod document;
mod exec;
mod inspect;
mod launching;
mod observing;
mod replacement;
mod run;

use std::io;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// The exit status when ptxlab could not do the job. Status 1 is for findings and differences.
const FAILED: u8 = 2;

/// Run, check and compare CUDA kernels, with or without a GPU.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Exec(exec::Exec),
    Run(run::Run),
    Inspect(inspect::Args),
    Diff(diff::Args),
    #[cfg(feature = "gpu")]
    Bench(Box<bench::Args>),
    Compare(compare::Args),
}

impl Command {
    fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Exec(exec) => exec.run(),
            Self::Run(run) => run.run(),
            Self::Inspect(args) => inspect::run(args),
            Self::Diff(args) => diff::run(args),
            #[cfg(feature = "gpu")]
            Self::Bench(args) => args.run(),
            Self::Compare(args) => compare::run(args),
        }
    }
}

pub fn main() -> ExitCode {
    Cli::parse_from(run::command_line()).command.run().unwrap_or_else(|error| {
        let closed_pipe = error.downcast_ref::<io::Error>().is_some_and(|e| e.kind() == io::ErrorKind::BrokenPipe);
        if !closed_pipe {
            anstream::eprintln!("error: {error:#}");
        }
        ExitCode::from(FAILED)
    })
}
