//! What a launch costs through the Rust API, in time and memory, and how it scales over host threads.
//!
//! `cargo bench --bench launch [-- FILE.ptx KERNEL]` also times loading that file and launching that kernel once, with
//! all its arguments zero.

use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use ptxlab::{Arg, Device, Launch, Options, Result, Value};

const EMPTY: &str = ".version 8.0\n.target sm_75\n.address_size 64\n.entry empty() { ret; }";
const SAXPY: &str = include_str!("../examples/saxpy.ptx");
const PRIMES: &str = include_str!("../examples/primes.ptx");

/// The best time of `runs`.
fn best(runs: u32, mut work: impl FnMut() -> Result<()>) -> Result<Duration> {
    (0..runs).try_fold(Duration::MAX, |best, _| {
        let start = Instant::now();
        work().map(|()| best.min(start.elapsed()))
    })
}

fn first_launch(name: &str, ptx: &[u8], kernel: &str) -> Result<()> {
    let time = best(1, || {
        let device = Device::cpu()?;
        let kernel = device.load(name, ptx)?.kernel(kernel)?;
        let zeros: Vec<_> = kernel.params().iter().map(|param| vec![0; param.size]).collect();
        let values: Vec<_> = zeros.iter().map(|bytes| Value::Bytes(bytes)).collect();
        device.run(&kernel, Launch::new(1, 256), &values.iter().map(|value| value as &dyn Arg).collect::<Vec<_>>())
    })?;
    println!("loading {name} and launching {kernel} for the first time: {time:.2?}");
    Ok(())
}

fn empty_launch(device: &Device) -> Result<()> {
    const LAUNCHES: u32 = 10_000;
    let kernel = device.load("empty.ptx", EMPTY)?.only_kernel()?;
    let time = best(10, || (0..LAUNCHES).try_for_each(|_| device.run(&kernel, Launch::new(1, 256), &[])))?;
    println!("an empty launch and the wait for it: {:.2?}", time / LAUNCHES);
    Ok(())
}

/// The most memory that the process has had, where Linux tells.
fn peak_bytes() -> Option<usize> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?.trim().strip_suffix(" kB")?;
    Some(kibibytes.parse::<usize>().ok()? << 10)
}

/// The sizes rise, so each peak is that of the last.
fn saxpy(device: &Device) -> Result<()> {
    let kernel = device.load("saxpy.ptx", SAXPY)?.only_kernel()?;
    for count in [256, 1 << 23, 10 << 23] {
        let (x, y) = (device.zeros::<f32>(count)?, device.zeros::<f32>(count)?);
        let (launch, length) = (Launch::new(count as u32 / 256, 256), count as u32);
        // Memory that was never written does not count as used.
        device.run(&kernel, launch, &[&length, &2f32, &y, &x])?;
        let time = best(20, || device.run(&kernel, launch, &[&length, &2f32, &x, &y]))?;
        let beyond = peak_bytes()
            .map_or("an unknown amount".into(), |peak| format!("{} MB", peak.saturating_sub(8 * count) >> 20));
        println!("saxpy of {count} elements: {time:.2?}, with {beyond} of memory beyond the buffers");
    }
    Ok(())
}

/// Plain threads that each run their share on a device of their own show what the host can give.
fn scaling() -> Result<()> {
    const WORK: u32 = 256;
    let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
    let count_primes = |threads: usize, launches: u32| {
        let device = Device::cpu_with(Options { threads: NonZeroUsize::new(threads), ..Options::default() })?;
        let (kernel, count) = (device.load("primes.ptx", PRIMES)?.only_kernel()?, device.zeros::<u32>(1)?);
        best(launches, || device.run(&kernel, Launch::new(16 * WORK, 256), &[&(WORK << 14), &count]))
    };
    let one = count_primes(1, 3)?;
    println!("counting primes on 1 thread: {one:.2?}");
    for threads in [2, 4, 8, 16, 32, 64].into_iter().filter(|&threads| threads <= cores) {
        let together = count_primes(threads, 5)?;
        let apart = std::thread::scope(|scope| {
            let runs: Vec<_> = (0..threads).map(|_| scope.spawn(|| count_primes(1, 3))).collect();
            runs.into_iter().map(|run| run.join().unwrap()).sum::<Result<Duration>>()
        })?;
        let [speedup, ceiling] = [one.div_duration_f64(together), one.div_duration_f64(apart) * threads.pow(2) as f64];
        println!("on {threads} threads: {speedup:.2}x, where independent threads reach {ceiling:.2}x");
    }
    Ok(())
}

fn main() -> std::result::Result<(), Box<dyn std::error::Error>> {
    match &std::env::args().skip(1).filter(|arg| arg != "--bench").collect::<Vec<_>>()[..] {
        [file, kernel] => first_launch(file, &std::fs::read(file)?, kernel)?,
        _ => first_launch("saxpy.ptx", SAXPY.as_bytes(), "saxpy")?,
    }
    let device = Device::cpu()?;
    empty_launch(&device)?;
    saxpy(&device)?;
    Ok(scaling()?)
}
