//! Times launches on a real GPU.
//!
//! ```no_run
//! use ptxlab::bench::{Bench, Stopping};
//! use ptxlab::{Device, Launch};
//!
//! let device = Device::gpu()?;
//! let saxpy = device.load("saxpy.ptx", std::fs::read("saxpy.ptx")?)?.only_kernel()?;
//! let (x, y) = (device.zeros::<f32>(1 << 20)?, device.zeros::<f32>(1 << 20)?);
//! let (launch, bench) = (Launch::new(4096, 256), Bench::new(&device)?);
//! let times = bench.measure(&[saxpy], launch, &[&(1 << 20), &2f32, &x, &y], &[], Stopping::default())?;
//! println!("{} s", times[0].median());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod measurement;
mod nvbench;

use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};

pub use measurement::{Measurement, Stopping};
pub use nvbench::{Axis, AxisKind, Benchmark, GpuInfo, State};

use crate::device::gpu::Gpu;
use crate::device::gpu::timing::Event;
use crate::{Arg, Buffer, Device, Error, Kernel, Launch, Result, Stream};

/// Long enough for an idle GPU to raise its clock.
const WARM_UP: Duration = Duration::from_millis(100);
/// About 50 microseconds, in which the host queues two events and a launch.
const DELAY_CYCLES: u64 = 100_000;

/// A GPU, ready to time launches.
pub struct Bench<'a> {
    device: &'a Device,
    gpu: &'a Gpu,
    info: GpuInfo,
    stream: Stream,
    events: [Event<'a>; 2],
    delay: Kernel,
    /// The cycles and nanoseconds of all delays.
    clock: Buffer<u64>,
    /// As large as the L2 cache.
    flush: Buffer<u8>,
}

/// What a buffer once held.
pub struct Snapshot<'a> {
    buffer: &'a Buffer<u8>,
    /// The copy, on the device.
    pub contents: Buffer<u8>,
}

impl<'a> Bench<'a> {
    /// Fails for the CPU device, whose times say nothing about a GPU's.
    pub fn new(device: &'a Device) -> Result<Self> {
        let gpu = device.as_gpu().ok_or_else(|| Error::Invalid("only launches on a GPU can be timed".to_owned()))?;
        let info = GpuInfo::of(gpu, device.name())?;
        Ok(Self {
            stream: device.default_stream(),
            events: [gpu.event()?, gpu.event()?],
            delay: device.load("delay.ptx", include_str!("delay.ptx"))?.only_kernel()?,
            clock: device.zeros(2)?,
            flush: device.zeros(info.l2_cache_size as usize)?,
            device,
            gpu,
            info,
        })
    }

    /// The GPU, as nvbench describes it.
    pub fn info(&self) -> &GpuInfo {
        &self.info
    }

    /// Copies a buffer of this device.
    pub fn snapshot<'b>(&self, buffer: &'b Buffer<u8>) -> Result<Snapshot<'b>> {
        let contents = self.device.zeros(buffer.len())?;
        self.gpu.copy(&contents, buffer)?;
        Ok(Snapshot { buffer, contents })
    }

    /// Gives a buffer its old contents.
    pub fn restore(&self, snapshot: &Snapshot<'_>) -> Result<()> {
        self.gpu.copy(snapshot.buffer, &snapshot.contents)
    }

    /// Times each kernel on the same arguments. Before each launch, `inputs` are restored and the L2 cache is flushed.
    ///
    /// The kernels take turns, so that a change of clock or temperature hits them alike.
    pub fn measure(
        &self,
        kernels: &[Kernel],
        launch: Launch,
        args: &[&dyn Arg],
        inputs: &[Snapshot<'_>],
        stopping: Stopping,
    ) -> Result<Vec<Measurement>> {
        let sample = |kernel| self.sample(kernel, launch, args, inputs);
        let start = Instant::now();
        while start.elapsed() < WARM_UP {
            kernels.iter().try_for_each(|kernel| sample(kernel).map(drop))?;
        }
        self.clock.write(0, &[0, 0])?;

        let (start, mut samples) = (Instant::now(), vec![Vec::new(); kernels.len()]);
        let mut next_look = 1;
        for round in 1.. {
            // Each goes first equally often.
            for index in (0..kernels.len()).map(|turn| (round + turn) % kernels.len()) {
                samples[index].push(sample(&kernels[index])?);
            }
            // Looking means sorting, so it gets rarer as the samples grow.
            if round >= next_look || start.elapsed() >= stopping.max_time {
                next_look = round + round / 16 + 1;
                if samples.iter().all(|samples| stopping.is_reached(samples, start.elapsed())) {
                    break;
                }
            }
        }
        let totals = self.clock.to_vec()?;
        let clock = (totals[1] > 0).then(|| totals[0] as f64 / totals[1] as f64 * 1e9);
        let interleaved_run = (kernels.len() > 1).then(|| RandomState::new().hash_one(start) >> 1);
        let wall_time = start.elapsed();
        Ok(samples.into_iter().filter_map(|times| Measurement::new(times, clock, wall_time, interleaved_run)).collect())
    }

    fn sample(&self, kernel: &Kernel, launch: Launch, args: &[&dyn Arg], inputs: &[Snapshot<'_>]) -> Result<f64> {
        let [start, stop] = &self.events;
        inputs.iter().try_for_each(|input| self.restore(input))?;
        self.gpu.clear(&self.flush)?;
        self.stream.launch(&self.delay, Launch::new(1, 1), &[&self.clock, &DELAY_CYCLES])?;
        start.record()?;
        self.stream.launch(kernel, launch, args)?;
        stop.record()?;
        self.stream.synchronize()?;
        stop.seconds_since(start)
    }
}
