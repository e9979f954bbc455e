//! `ptxlab inspect`

mod render;
mod selection;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::bail;
use clap::ValueEnum;
use ptxlab::inspect::{self, Group, Report};
use ptxlab_ptx::printable;
pub(super) use render::{function_name, occupancy_text, registers_text, stack_text};
pub(super) use selection::{Selection, safe};
use serde::Serialize;

use super::document::{self, Document, Format};

/// List the kernels in a binary, and what they use
#[derive(clap::Args)]
pub struct Args {
    /// PTX, a cubin or fatbin, an object, executable, library, archive or wheel, a folder of these, or a stored report
    file: PathBuf,
    #[command(flatten)]
    selection: Selection,
    /// The order of the rows; figures sort the worst first
    #[arg(long, value_enum, default_value_t)]
    sort: Sort,
    /// Show only the first N rows of each table
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    /// Show the functions that are there more than once
    #[arg(long)]
    duplicates: bool,
    /// Show what takes the space: architectures, files and templates
    #[arg(long)]
    space: bool,
    /// Write the selected cubins and PTX to this folder, and print their paths
    #[arg(long, value_name = "FOLDER", conflicts_with_all = ["duplicates", "space", "format", "sort", "top"])]
    extract: Option<PathBuf>,
    /// JSON can be stored, and given to `diff` in place of the binary
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Sort {
    #[default]
    Name,
    Size,
    Registers,
    Stack,
    Shared,
    Occupancy,
}

#[derive(Serialize)]
struct Json<'a> {
    #[serde(flatten)]
    report: &'a Report,
    #[serde(skip_serializing_if = "Option::is_none")]
    duplicates: Option<Vec<Group>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    families: Option<Vec<Group>>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let options = args.selection.options(args.format);
    let mut report = inspect::read(&args.file, &options).map_err(safe)?;
    if report.is_empty() {
        bail!("no function matches `{}`", printable(&options.filter.kernels.join("`, `")));
    }
    if let Some(folder) = &args.extract {
        for path in inspect::extract(&report, folder).map_err(safe)? {
            writeln!(std::io::stdout(), "{}", printable(&path.to_string_lossy()))?;
        }
        return Ok(ExitCode::SUCCESS);
    }
    report.demangle();
    report.estimate_occupancy(args.selection.launch());
    let duplicates = args.duplicates.then(|| inspect::duplicates(&report));
    let families = args.space.then(|| inspect::families(&report));
    if args.format == Format::Json {
        document::print_json(&Json { report: &report, duplicates, families })?;
        return Ok(ExitCode::SUCCESS);
    }
    let mut page = render::Page { document: Document::new(args.format), report: &report, top: args.top };
    if let Some(families) = &families {
        page.space(families);
    }
    if let Some(duplicates) = &duplicates {
        page.duplicates(duplicates);
    }
    if !args.space && !args.duplicates {
        page.functions(args.sort);
    }
    page.document.print()?;
    Ok(ExitCode::SUCCESS)
}
