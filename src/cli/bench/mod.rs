//! `ptxlab bench`: times one kernel, or two in turns, on a real GPU.

mod expression;
mod outputs;
mod report;
mod sweep;

use std::collections::btree_map::{BTreeMap, Entry};
use std::path::{self, Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use indicatif::ProgressBar;
use ptxlab::bench::{Axis, Bench, Benchmark, Measurement, State, Stopping};
use ptxlab::compare::{self, Comparison, Results};
use ptxlab::inspect::{self, demangle};
use ptxlab::{Device, Error, Kernel, Launch, Options};

use super::compare::{Report, figures};
use super::document::{self, Cell, Format};
use super::inspect::{function_name, safe};
use super::launching::seconds;
use super::replacement::Replacement;
use super::run::{self, arguments::Arguments, source};
use outputs::{Disagreement, Tolerance};
use sweep::Point;

// clap would print `{n}` as a line break.
const HELP: &str = "\
The ARGs are those of `ptxlab run`. In them and in --kernel, --grid, --block, --shared and --bytes, {N} stands for
the value of the axis N, and {2*N+1} or {cdiv(N,256)} for arithmetic on it.

Examples:
  ptxlab bench saxpy.ptx -g 4096 -b 256 1048576 2.0 random:f32:1048576 random:f32:1048576
  ptxlab bench old.ptx new.ptx -a N=2^20,2^24 -g '{cdiv(N,256)}' -b 256 {N} 2.0 random:f32:{N} random:f32:{N}

The exit status is 1 if CAND is SLOW, the outputs differ or a kernel faults, and 2 if something cannot be timed.";

const WITHOUT_GPU: &str = "\
Without one, count the kernel's work instead: `ptxlab run --profile FILE ...` for each version, then `ptxlab compare`.";

/// Time a kernel on a real GPU, or compare two versions of it
#[derive(clap::Args)]
#[command(after_help = HELP, override_usage = "ptxlab bench [OPTIONS] --grid <X[,Y[,Z]]> --block <X[,Y[,Z]]> <FILE> [CAND] [ARG]...")]
pub struct Args {
    /// PTX, CUDA source or a binary, as for `run`
    file: PathBuf,
    /// A second file of code to compare with the first, if any; then the kernel's arguments
    #[arg(value_name = "ARG")]
    args: Vec<String>,
    /// The kernel, by its mangled or C++ name [default: the only one]
    #[arg(short, long, value_name = "NAME")]
    kernel: Option<String>,
    /// The candidate kernel, if it has another name; without CAND it is in FILE
    #[arg(long, value_name = "NAME")]
    cand_kernel: Option<String>,
    /// Blocks in the grid
    #[arg(short, long, value_name = "X[,Y[,Z]]")]
    grid: String,
    /// Threads in a block
    #[arg(short, long, value_name = "X[,Y[,Z]]")]
    block: String,
    /// Dynamic shared memory for each block
    #[arg(long, value_name = "BYTES", default_value = "0")]
    shared: String,
    /// Values to sweep: N=100,200 or N=2^20,2^24 or N=8:32:8 or T=f32,f64; may be repeated
    #[arg(short, long, value_name = "NAME=VALUES", value_parser = sweep::parse_axis)]
    axis: Vec<Axis>,
    /// What a launch reads and writes, for the bandwidth [default: the size of all buffers]
    #[arg(long, value_name = "BYTES")]
    bytes: Option<String>,
    /// Save the results as nvbench's JSON; with two kernels give it twice
    #[arg(long, value_name = "FILE")]
    json: Vec<PathBuf>,
    /// With --json, also save every sample as nvbench does
    #[arg(long, requires = "json")]
    jsonbin: bool,
    /// Give up on a launch that runs for longer
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    #[command(flatten)]
    report: Report,
    #[command(flatten, next_help_heading = "When to stop sampling a state")]
    sampling: Sampling,
    #[command(flatten, next_help_heading = "Checking the outputs of two kernels")]
    tolerance: Tolerance,
}

#[derive(clap::Args)]
struct Sampling {
    /// Not before this many samples
    #[arg(long, value_name = "N", default_value_t = Stopping::default().min_samples as u32, value_parser = clap::value_parser!(u32).range(1..))]
    min_samples: u32,
    /// Once the median is known to within this fraction
    #[arg(long, value_name = "FRACTION", default_value_t = Stopping::default().precision, value_parser = figures::parse_fraction)]
    precision: f64,
    /// Or else after this long [default: 5]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    max_time: Option<Duration>,
}

/// The arguments with one point's values filled in.
struct Plan<'a> {
    point: Point<'a>,
    kernels: [Option<String>; 2],
    launch: Launch,
    args: Vec<String>,
    bytes: Option<u64>,
}

/// What timing one state gave.
struct Timed {
    measurements: Vec<Measurement>,
    bytes: u64,
    has_outputs: bool,
}

impl Args {
    pub fn run(mut self) -> Result<ExitCode> {
        let files = self.take_files();
        self.check_destinations(files.len())?;
        let plans = sweep::points(&self.axis)?.into_iter().map(|point| self.plan(point)).collect::<Result<Vec<_>>>()?;
        let device = Device::gpu_with(Options { timeout: self.timeout, ..Options::default() });
        let device = device.map_err(|error| anyhow!("{error}\n{WITHOUT_GPU}"))?;
        let kernels = load_kernels(&device, &files, &plans)?;
        let name = match &self.kernel {
            Some(template) if template.contains('{') => template.clone(),
            _ => benchmark_name(&kernels[0][0]),
        };
        let bench = Bench::new(&device)?;
        let timed = self.sweep(&bench, &kernels, &plans);

        // A finding outweighs a failure of ours, as in `compare`.
        let failure = timed.iter().filter_map(|timed| timed.as_ref().err()).map(exit_status).min();
        if let (Some(status), true) = (failure, timed.iter().all(Result::is_err)) {
            return Ok(status.into());
        }
        let benchmark = |side: usize| {
            let state = |(plan, timed): (&Plan<'_>, &Result<Timed>)| State {
                coordinates: plan.point.coordinates.clone(),
                bytes: timed.as_ref().map_or(0, |timed| timed.bytes),
                measurement: timed.as_ref().map(|timed| timed.measurements[side].clone()).map_err(|e| format!("{e:#}")),
                sample_file: None,
            };
            let states = plans.iter().zip(&timed).map(state).collect();
            Benchmark { name: name.clone(), gpu: bench.info(), axes: &self.axis, stopping: self.stopping(), states }
        };
        let mut benchmarks: Vec<_> = (0..files.len()).map(benchmark).collect();
        for (benchmark, path) in benchmarks.iter_mut().zip(&self.json) {
            report::save(benchmark, path, self.jsonbin)?;
        }
        let status = self.print(&benchmarks, &files, timed.iter().flatten().any(|timed| timed.has_outputs))?;
        Ok(failure.filter(|_| status != ExitCode::FAILURE).map_or(status, ExitCode::from))
    }

    /// One file for each kernel to time.
    fn take_files(&mut self) -> Vec<PathBuf> {
        let candidate = self.args.first().is_some_and(|arg| is_code(arg.as_ref())).then(|| self.args.remove(0).into());
        let candidate = candidate.or_else(|| self.cand_kernel.as_ref().map(|_| self.file.clone()));
        [self.file.clone()].into_iter().chain(candidate).collect()
    }

    /// Finds out before the sweep whether its results can be saved.
    fn check_destinations(&self, kernels: usize) -> Result<()> {
        let advice = if kernels == 1 { "once" } else { "twice, first for FILE and then for CAND" };
        ensure!([0, kernels].contains(&self.json.len()), "each kernel has a file of its own, so give --json {advice}");
        ensure!(self.report.plot.is_none() || kernels == 2, "--plot draws a comparison, so it needs a second kernel");
        if let [first, second] = &self.json[..] {
            ensure!(path::absolute(first)? != path::absolute(second)?, "both results would be saved to {first:?}");
        }
        let mut paths = self.json.iter().chain(&self.report.plot);
        paths.try_for_each(|path| Replacement::probe(path).with_context(|| format!("cannot write {path:?}")))
    }

    fn stopping(&self) -> Stopping {
        let Sampling { min_samples, precision, max_time } = self.sampling;
        let max_time = max_time.unwrap_or(Stopping::default().max_time);
        Stopping { min_samples: min_samples as usize, precision, max_time }
    }

    fn plan<'a>(&self, point: Point<'a>) -> Result<Plan<'a>> {
        let mut used = vec![false; self.axis.len()];
        let mut fill = |template: &String| point.fill(template, &mut used);
        let dimensions =
            |option, text: String| run::dimensions(&text).map_err(|why| anyhow!("{option} {text:?}: {why}"));
        let (grid, block) = (dimensions("--grid", fill(&self.grid)?)?, dimensions("--block", fill(&self.block)?)?);
        let launch = Launch::new(grid, block).shared(fill(&self.shared)?.parse().context("--shared is no size")?);
        let kernel = self.kernel.as_ref().map(&mut fill).transpose()?;
        let candidate = self.cand_kernel.as_ref().map(&mut fill).transpose()?.or_else(|| kernel.clone());
        let args = self.args.iter().map(&mut fill).collect::<Result<_>>()?;
        let bytes = self.bytes.as_ref().map(|bytes| fill(bytes)?.parse().context("--bytes is no size")).transpose()?;
        for (Axis { name, .. }, used) in self.axis.iter().zip(used) {
            ensure!(used, "nothing uses the axis {name}; write {{{name}}} where its value belongs");
        }
        Ok(Plan { point, kernels: [kernel, candidate], launch, args, bytes })
    }

    /// A state that fails is reported at once and does not cost the others. Only a fault ends the sweep.
    fn sweep(&self, bench: &Bench<'_>, kernels: &[Vec<Kernel>], plans: &[Plan<'_>]) -> Vec<Result<Timed>> {
        let (bar, mut has_faulted) = (ProgressBar::new(plans.len() as u64), false);
        let time = |(plan, kernels): (&Plan<'_>, &Vec<Kernel>)| {
            if has_faulted {
                return Err(anyhow!("a kernel of an earlier state faulted"));
            }
            bar.tick();
            let timed = self.time(bench, kernels, plan);
            if let Err(error) = &timed {
                let state = if self.axis.is_empty() { String::new() } else { format!("{}: ", plan.point.name()) };
                bar.suspend(|| anstream::eprintln!("error: {state}{error:#}"));
                has_faulted = matches!(error.downcast_ref(), Some(Error::GpuFault(_)));
            }
            bar.inc(1);
            timed
        };
        let timed = plans.iter().zip(kernels).map(time).collect();
        bar.finish_and_clear();
        timed
    }

    fn time(&self, bench: &Bench<'_>, kernels: &[Kernel], plan: &Plan<'_>) -> Result<Timed> {
        kernels.iter().try_for_each(|kernel| kernel.check(plan.launch, plan.args.len()))?;
        let arguments = Arguments::build(&kernels[0], &plan.args)?;
        let inputs = outputs::check(bench, kernels, plan.launch, &arguments, &self.tolerance)?;
        let measurements = bench.measure(kernels, plan.launch, &arguments.values(), &inputs, self.stopping())?;
        let all_buffers = arguments.arrays.iter().map(|named| named.array.buffer.len() as u64).sum();
        Ok(Timed { measurements, bytes: plan.bytes.unwrap_or(all_buffers), has_outputs: !inputs.is_empty() })
    }

    fn print(&self, benchmarks: &[Benchmark<'_>], files: &[PathBuf], has_outputs: bool) -> Result<ExitCode> {
        let mut document = self.report.document();
        for ((benchmark, file), side) in benchmarks.iter().zip(files).zip(["Ref", "Cmp"]) {
            let title = if benchmarks.len() == 1 { &benchmark.name } else { side };
            document.titled(1, &format!("{title} ({}) on {}", file.display(), benchmark.gpu.name));
            report::table(&mut document, benchmark);
        }
        if let [benchmark] = benchmarks {
            match self.report.format {
                Format::Json => document::print_json(&report::to_json(benchmark))?,
                Format::Text | Format::Markdown => document.print()?,
            }
            return Ok(ExitCode::SUCCESS);
        }
        if !has_outputs {
            anstream::eprintln!("note: neither kernel changed a buffer, so there were no outputs to check");
        } else if benchmarks[0].states.iter().all(|state| state.measurement.is_ok()) {
            document.sentence([Cell::Words(self.tolerance.describe())]);
        }
        // Going through the JSON makes the verdict that of `compare` on the saved files.
        let results =
            |side: usize| Results::parse(&files[side], report::to_json(&benchmarks[side]).to_string().as_bytes());
        let comparison = results(0).and_then(|old| Comparison::new(&old, &results(1)?, compare::Options::default()));
        self.report.timings(&comparison.map_err(safe)?, None, Some(document))
    }
}

/// Whether a path is something to run, as opposed to data.
fn is_code(path: &Path) -> bool {
    let has_units =
        || inspect::units(path, source::SM).is_ok_and(|units| !units.ptx.is_empty() || units.without_ptx > 0);
    match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
        Some("ptx" | "cu" | "cubin" | "fatbin") => true,
        Some("npy") => false,
        _ => (path.is_file() || path.is_dir()) && has_units(),
    }
}

/// The kernels of each plan. One that several plans name is loaded once.
fn load_kernels(device: &Device, files: &[PathBuf], plans: &[Plan<'_>]) -> Result<Vec<Vec<Kernel>>> {
    let mut loaded = BTreeMap::<_, Kernel>::new();
    let mut load = |side: usize, name: &Option<String>| match loaded.entry((side, name.clone())) {
        Entry::Occupied(entry) => Ok(entry.get().clone()),
        Entry::Vacant(entry) => Ok(entry.insert(source::load_kernel(device, &files[side], name.as_deref())?).clone()),
    };
    plans.iter().map(|plan| (0..files.len()).map(|side| load(side, &plan.kernels[side])).collect()).collect()
}

/// Without the parameters, however `--kernel` spelled it.
fn benchmark_name(kernel: &Kernel) -> String {
    let name = function_name(kernel.name(), &demangle(kernel.name()));
    let mut depth = 0;
    let parameters = name.rfind(|c| {
        depth += i32::from(c == ')') - i32::from(c == '(');
        depth == 0
    });
    parameters.filter(|_| name.ends_with(')')).map_or(&*name, |start| &name[..start]).to_owned()
}

fn exit_status(error: &anyhow::Error) -> u8 {
    if error.is::<Disagreement>() || run::is_kernel_failure(error) { 1 } else { super::FAILED }
}
