//! `ptxlab compare`

pub mod figures;
mod plot;
mod profiles;
mod summary;
mod tables;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::builder::PossibleValuesParser;
use ptxlab::compare::{self, Comparison, Gate, Options, Outcome, ProfileComparison, Status};
use ptxlab::diff::{self, Diff};
use ptxlab_ptx::printable;
use serde::Serialize;

use super::FAILED;
use super::document::{self, Cell, Document, Format};
use super::inspect::{Selection, safe};
use super::replacement::Replacement;

/// The report has all of them.
const PROBLEMS_ON_STDERR: usize = 10;

/// Tell whether kernels got slower, from nvbench's results or from two profiles
#[derive(clap::Args)]
#[command(after_help = "The exit status is 1 if anything is SLOW, and else 2 if a file or a state is unusable.")]
pub struct Args {
    /// Before the change: nvbench's JSON, a folder of such files, or a file from --profile
    #[arg(value_name = "REF")]
    reference: PathBuf,
    /// After the change
    #[arg(value_name = "CMP")]
    compared: PathBuf,
    #[command(flatten)]
    report: Report,
    /// Compare results from different GPUs
    #[arg(long)]
    ignore_devices: bool,
    /// For profiles, the counters whose rise is a regression [default: all that are a cost]
    #[arg(long, value_name = "COUNTER", value_delimiter = ',', value_parser = PossibleValuesParser::new(Gate::known_counters()))]
    fail_on: Vec<String>,
    /// Also tell which kernels differ between these two builds, as `diff` does
    #[arg(long, num_args = 2, value_names = ["BASE", "CAND"], action = clap::ArgAction::Set)]
    code: Vec<PathBuf>,
    #[command(flatten, next_help_heading = "With --code")]
    selection: Selection,
}

/// The options that `compare` and `bench` share.
#[derive(clap::Args)]
pub struct Report {
    /// Markdown has the tables of nvbench_compare
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
    /// Hide rows that changed by less than this, such as 0.05 or 5%; for profiles, also tolerate such changes
    #[arg(long, value_name = "FRACTION", default_value = "0", value_parser = figures::parse_fraction)]
    threshold_diff: f64,
    /// Draw the change over each axis
    #[arg(long, value_name = "FILE.svg", value_parser = svg_path)]
    pub plot: Option<PathBuf>,
    /// Use no colours in a terminal
    #[arg(long)]
    no_color: bool,
}

#[derive(Serialize)]
struct WithCode<'a, T> {
    #[serde(flatten)]
    report: &'a T,
    #[serde(skip_serializing_if = "Option::is_none")]
    code_changed: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    code: Option<&'a Diff<'a>>,
}

/// Also keeps `--plot ref.json` from replacing a result.
fn svg_path(text: &str) -> Result<PathBuf, &'static str> {
    let is_svg = Path::new(text).extension().is_some_and(|extension| extension.eq_ignore_ascii_case("svg"));
    if is_svg { Ok(text.into()) } else { Err("the plot is an SVG picture, so its name must end in .svg") }
}

pub fn run(args: Args) -> Result<ExitCode> {
    let options = Options { ignore_devices: args.ignore_devices };
    let outcome = compare::read(&args.reference, &args.compared, options).map_err(safe)?;
    let (selection, report) = (&args.selection, &args.report);
    let builds = match &args.code[..] {
        [base, cand] => Some(diff::read(base, cand, &selection.options(report.format), selection.launch())),
        _ => None,
    };
    ensure!(
        builds.is_some() || selection.is_empty(),
        "--kernel, --arch, --block-size and --dynamic-shared need --code"
    );
    let builds = builds.transpose().map_err(safe)?;
    let code = builds.as_ref().map(|(base, cand)| Diff::new(base, cand));
    match outcome {
        Outcome::Timings(comparison) => {
            ensure!(args.fail_on.is_empty(), "--fail-on names counters of profiles, but these files hold timings");
            report.timings(&comparison, code.as_ref(), None)
        }
        Outcome::Profiles(old, new) => {
            ensure!(report.plot.is_none(), "--plot draws timings over their axes, but these files are profiles");
            let [reference, compared] = [&args.reference, &args.compared].map(|path| path.to_string_lossy());
            let gate = Gate { tolerance: report.threshold_diff, counters: args.fail_on };
            let comparison = ProfileComparison::new((&reference, &old), (&compared, &new), &gate).map_err(safe)?;
            report.print(&comparison, code.as_ref(), |document| {
                profiles::summary(document, &comparison, gate.tolerance);
                add_code(document, code.as_ref(), report.format);
                profiles::kernels(document, &comparison, gate.tolerance);
            })?;
            Ok(ExitCode::from(u8::from(comparison.count(Status::Slow) > 0)))
        }
    }
}

impl Report {
    /// Prints a comparison, with `more` after its tables, and gives the exit status.
    pub fn timings(
        &self,
        comparison: &Comparison,
        code: Option<&Diff<'_>>,
        more: Option<Document>,
    ) -> Result<ExitCode> {
        if let Some(path) = &self.plot {
            Replacement::write(path, plot::draw(comparison).as_bytes())
                .with_context(|| format!("cannot write {path:?}"))?;
        }
        self.print(comparison, code, |document| {
            summary::write(document, comparison);
            add_code(document, code, self.format);
            tables::write(document, comparison, self.threshold_diff, self.format);
            more.into_iter().for_each(|more| document.append(more));
        })?;
        let Comparison { notes, problems, .. } = comparison;
        notes.iter().for_each(|note| anstream::eprintln!("note: {}", printable(note)));
        for problem in problems.iter().take(PROBLEMS_ON_STDERR) {
            anstream::eprintln!("error: {}", printable(problem));
        }
        if problems.len() > PROBLEMS_ON_STDERR {
            anstream::eprintln!("error: and {} more, which the report lists", problems.len() - PROBLEMS_ON_STDERR);
        }
        Ok(match comparison.rows().any(|(_, row)| row.verdict.status == Status::Slow) {
            true => ExitCode::FAILURE,
            false if problems.is_empty() => ExitCode::SUCCESS,
            false => FAILED.into(),
        })
    }

    pub fn document(&self) -> Document {
        if self.no_color {
            anstream::ColorChoice::Never.write_global();
        }
        Document::new(self.format)
    }

    fn print<T: Serialize>(
        &self,
        report: &T,
        code: Option<&Diff<'_>>,
        write: impl FnOnce(&mut Document),
    ) -> Result<()> {
        if self.format == Format::Json {
            return Ok(document::print_json(&WithCode { report, code_changed: code.map(Diff::has_changes), code })?);
        }
        let mut document = self.document();
        write(&mut document);
        Ok(document.print()?)
    }
}

fn add_code(document: &mut Document, code: Option<&Diff<'_>>, format: Format) {
    let Some(code) = code else { return };
    document.append(super::diff::page(code, &[], format));
    if !code.has_changes() {
        let scope = if code.baseline.filters.is_empty() { "at all" } else { "among the chosen functions" };
        document.sentence([Cell::words(format!(
            "No device code changed {scope}. Any difference comes from the host code, the launches or the measurement."
        ))]);
    }
}
