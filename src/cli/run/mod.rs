//! `ptxlab run`: runs one kernel on arrays from the command line.

pub mod arguments;
pub mod array;
mod files;
mod generate;
mod monitor;
pub mod number;
mod nvrtc;
mod print;
pub mod source;
mod syntax;

use std::env;
use std::ffi::OsString;
use std::io::{self, BufWriter, Write};
use std::path::{self, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use ptxlab::{Device, Dim3, Error, FaultKind, Launch, Options};

use super::launching::{INTERRUPTED, Launching};
use super::observing::Observing;
use super::replacement::Replacement;
use arguments::Arguments;
use array::Array;
use monitor::Terminal;
use source::load_kernel;

const HELP: &str = "\
Give one ARG for each parameter of the kernel, in order:

  42  -1.5  0xff  true       a number, of the parameter's type
  f16:1.5                    a number of a given type
  x.npy                      a buffer from a NumPy file
  raw:f32:x.bin              a buffer from a file of raw values; plain x.bin is raw bytes
  zeros:f32:1024             a buffer of zeros; a shape is 1024 or 32x32
  fill:f32:1024:0.5          a buffer of one value
  range:i32:1024             0, 1, 2, ...; may end in :start=1:step=2
  random:f32:1024            uniform in [0, 1), or over all integers; may end in :seed=7:low=-1:high=1
  list:i32:3,1,4             a buffer of these values
  struct:i32:8,f32:2,x.npy   a struct passed by value, laid out as in C
  value:settings.npy         a file's contents passed by value

The types are bool, i8 to i64, u8 to u64, f16, bf16, f32, f64, c64 and c128.
Write NAME=ARG to name a buffer for --print and --save; its position from 1 works too.
Without those options, the buffers that the kernel changed are printed, long ones shortened.

Examples:
  ptxlab run saxpy.ptx --grid 1 --block 8 8 2.0 range:f32:8 fill:f32:8:1
  ptxlab run saxpy.ptx --grid 4 --block 256 1000 2.0 x.npy y=y.npy --save y=result.npy

The exit status is 1 if the kernel faults or times out or --check finds anything, and 2 if it cannot be started.";

/// Run one kernel on given arrays, and print or save the results
#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct Run {
    /// PTX, CUDA source (.cu), or any file or folder that `inspect` reads
    file: PathBuf,

    /// The kernel's arguments; see below
    #[arg(value_name = "ARG")]
    args: Vec<String>,

    /// The kernel, by its mangled or C++ name [default: the only one]
    #[arg(short, long, value_name = "NAME")]
    kernel: Option<String>,

    /// Blocks in the grid
    #[arg(short, long, value_name = "X[,Y[,Z]]", value_parser = dimensions)]
    grid: Dim3,

    /// Threads in a block
    #[arg(short, long, value_name = "X[,Y[,Z]]", value_parser = dimensions)]
    block: Dim3,

    /// Dynamic shared memory for each block
    #[arg(long, value_name = "BYTES", default_value_t = 0)]
    shared: u32,

    /// Where the kernel runs
    #[arg(long, value_enum, default_value_t = Target::Cpu)]
    device: Target,

    /// Print a buffer in full after the launch; may be repeated
    #[arg(short, long, value_name = "NAME")]
    print: Vec<String>,

    /// Save a buffer as .npy after the launch; may be repeated
    #[arg(short, long, value_name = "NAME=FILE", value_parser = destination)]
    save: Vec<(String, PathBuf)>,

    #[command(flatten)]
    launching: Launching,

    #[command(flatten)]
    observing: Observing,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Target {
    Cpu,
    Gpu,
}

/// The process's arguments, with a space before a kernel's that clap would take for options: `-1e-3`, `-inf`.
pub fn command_line() -> impl Iterator<Item = OsString> {
    let is_run = env::args_os().nth(1).is_some_and(|command| command == "run" || command == "bench");
    env::args_os().map(move |arg| match arg.to_str() {
        Some(text) if is_run && text.starts_with('-') && number::is_number(text) => format!(" {text}").into(),
        _ => arg,
    })
}

pub fn dimensions(text: &str) -> Result<Dim3, &'static str> {
    const EXPECTED: &str = "expected one to three whole numbers, such as 256 or 16,16";
    let mut sizes = [1; 3];
    for (index, part) in text.split([',', 'x']).enumerate() {
        // 1,024 would launch 24 threads, and 0x10 none.
        if part.len() > 1 && part.starts_with('0') {
            return Err("a size starts with 0; commas separate dimensions, so write 1024 rather than 1,024");
        }
        *sizes.get_mut(index).ok_or(EXPECTED)? = part.trim().parse().map_err(|_| EXPECTED)?;
    }
    Ok(Dim3(sizes))
}

fn destination(text: &str) -> Result<(String, PathBuf), &'static str> {
    let parts = text.split_once('=').filter(|(_, file)| !file.is_empty());
    parts.map(|(name, file)| (name.to_owned(), file.into())).ok_or("expected NAME=FILE, such as y=y.npy or 3=y.npy")
}

impl Run {
    pub fn run(self) -> Result<ExitCode> {
        let terminal = Arc::new(Terminal::new()?);
        let observer = self.observing.prepare()?;
        let device = self.open_device(&terminal, observer.as_ref().map(|observer| observer.observe))?;
        let status = match self.execute(&device, &terminal) {
            Err(error) if terminal.is_interrupted() || is_kernel_failure(&error) => {
                anstream::eprintln!("error: {error:#}");
                if terminal.is_interrupted() { INTERRUPTED } else { 1 }
            }
            result => result.map(|()| 0)?,
        };
        let is_clean = observer.map_or(Ok(true), |observer| observer.show_device(&device))?;
        Ok(status.max((!is_clean).into()).into())
    }

    fn execute(&self, device: &Device, terminal: &Arc<Terminal>) -> Result<()> {
        let kernel = load_kernel(device, &self.file, self.kernel.as_deref())?;
        let launch = Launch::new(self.grid, self.block).shared(self.shared);
        kernel.check(launch, self.args.len())?;

        let arguments = Arguments::build(&kernel, &self.args)?;
        let to_print = self.print.iter().map(|name| arguments.find(name)).collect::<Result<Vec<_>>>()?;
        let to_save = self.destinations(&arguments)?;
        let watched = if to_print.is_empty() && to_save.is_empty() { &arguments.arrays[..] } else { &[] };
        let before = watched.iter().map(|named| named.array.fingerprint()).collect::<Result<Vec<_>>>()?;

        terminal.catching_interrupts(|| {
            arguments.run(&kernel, launch)?;
            save(to_save, terminal)
        })?;

        let mut out = BufWriter::new(io::stdout().lock());
        for named in to_print {
            print::in_full(&mut out, &named.title, &named.array)?;
        }
        let mut changed = 0;
        for (named, before) in watched.iter().zip(before) {
            if named.array.fingerprint()? != before {
                print::shortened(&mut out, &named.title, &named.array)?;
                changed += 1;
            }
        }
        if changed == 0 && !watched.is_empty() {
            anstream::eprintln!("note: the kernel changed no buffer; --print shows one anyway");
        }
        Ok(out.flush()?)
    }

    fn open_device(&self, terminal: &Arc<Terminal>, observe: Option<ptxlab::Observe>) -> Result<Device> {
        let Launching { threads, timeout } = self.launching;
        let options = Options { threads, timeout, monitor: Some(terminal.clone()), observe };
        match self.device {
            Target::Cpu => Ok(Device::cpu_with(options)?),
            #[cfg(feature = "gpu")]
            Target::Gpu => Ok(Device::gpu_with(options)?),
            #[cfg(not(feature = "gpu"))]
            Target::Gpu => anyhow::bail!("this ptxlab was built without its `gpu` feature"),
        }
    }

    /// Finds out before the launch whether the results can be saved.
    fn destinations<'a>(&self, arguments: &'a Arguments) -> Result<Vec<(&'a Array, PathBuf)>> {
        let mut found: Vec<(&Array, PathBuf)> = Vec::new();
        for (name, file) in &self.save {
            let array = &arguments.find(name)?.array;
            let path = path::absolute(file)?;
            ensure!(found.iter().all(|(_, other)| *other != path), "two buffers would be saved to {file:?}");
            Replacement::probe(file).with_context(|| format!("cannot write {file:?}"))?;
            found.push((array, path));
        }
        Ok(found)
    }
}

/// Replaces no file until all are written.
fn save(destinations: Vec<(&Array, PathBuf)>, terminal: &Terminal) -> Result<()> {
    let mut written = Vec::new();
    for (array, path) in &destinations {
        let write = || {
            let mut replacement = Replacement::new(path)?;
            files::write_npy(replacement.file(), array, || terminal.check_interrupt())?;
            anyhow::Ok((replacement, path))
        };
        written.push(write().with_context(|| format!("cannot write {path:?}"))?);
    }
    terminal.check_interrupt()?;
    written.into_iter().try_for_each(|(new, path)| new.commit().with_context(|| format!("cannot write {path:?}")))
}

/// As opposed to a failure of ours.
pub fn is_kernel_failure(error: &anyhow::Error) -> bool {
    match error.downcast_ref() {
        Some(Error::Fault(fault)) => !matches!(fault.kind, FaultKind::UnsupportedCall(_)),
        other => matches!(other, Some(Error::GpuFault(_))),
    }
}
