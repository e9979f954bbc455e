//! `ptxlab diff`

mod render;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::ensure;
use clap::ValueEnum;
use ptxlab::diff::{self, Diff, Regression};
pub(super) use render::page;

use super::document::{self, Format};
use super::inspect::{Selection, safe};

/// Tell which kernels differ between two builds, and why
#[derive(clap::Args)]
pub struct Args {
    /// The build before the change: anything that `inspect` reads, or its stored JSON
    base: PathBuf,
    /// The build after the change
    cand: PathBuf,
    #[command(flatten)]
    selection: Selection,
    /// Compare the functions whose name contains NAME, and print their instruction diffs; machine code needs nvdisasm
    #[arg(long, value_name = "NAME", conflicts_with = "kernel")]
    show: Vec<String>,
    /// What makes the exit status 1; several may be given with commas
    #[arg(long, value_enum, value_name = "WHAT", value_delimiter = ',', default_value = "change")]
    fail_on: Vec<FailOn>,
    /// Markdown is cut to fit a pull-request comment
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum FailOn {
    /// A function was changed, added or removed
    Change,
    /// A kernel needs more registers
    Registers,
    /// A function needs more stack or local memory, as a new spill does
    Stack,
    /// A kernel needs more static shared memory
    Shared,
    /// A kernel's theoretical occupancy fell
    Occupancy,
    /// Only report
    Never,
}

impl FailOn {
    fn holds(self, diff: &Diff<'_>) -> bool {
        match self {
            Self::Change => diff.has_changes(),
            Self::Registers => diff.has_regression(Regression::Registers),
            Self::Stack => diff.has_regression(Regression::Stack),
            Self::Shared => diff.has_regression(Regression::Shared),
            Self::Occupancy => diff.has_regression(Regression::Occupancy),
            Self::Never => false,
        }
    }
}

pub fn run(mut args: Args) -> anyhow::Result<ExitCode> {
    ensure!(args.show.is_empty() || args.format != Format::Json, "--show prints text or Markdown, not JSON");
    args.selection.kernel.extend(args.show.iter().cloned());
    let options = args.selection.options(args.format);
    let (baseline, candidate) = diff::read(&args.base, &args.cand, &options, args.selection.launch()).map_err(safe)?;
    let diff = Diff::new(&baseline, &candidate);
    if args.format == Format::Json {
        document::print_json(&diff)?;
    } else {
        let listings = if args.show.is_empty() { Vec::new() } else { listings(&diff)? };
        page(&diff, &listings, args.format).print()?;
    }
    Ok(ExitCode::from(u8::from(args.fail_on.iter().any(|condition| condition.holds(&diff)))))
}

/// Fails if not one changed function can be shown. Otherwise the page says why any is missing.
fn listings<'a>(diff: &'a Diff<'a>) -> anyhow::Result<Vec<diff::Listing<'a>>> {
    let listings = diff::listings(diff, &diff.changed()).map_err(safe)?;
    match listings.first().map(|first| &first.lines) {
        Some(Err(error)) if listings.iter().all(|listing| listing.lines.is_err()) => Err(safe(error.clone())),
        _ => Ok(listings),
    }
}
