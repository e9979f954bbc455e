//! How a device runs its launches.

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use super::{Error, Progress, StopReason};

/// How a device runs its launches.
///
/// ```
/// use std::time::Duration;
/// use ptxlab::{Device, Options};
///
/// let device = Device::cpu_with(Options { timeout: Some(Duration::from_secs(10)), ..Options::default() })?;
/// # Ok::<(), ptxlab::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Options {
    /// The host threads that share a launch on the CPU; by default one for each core. With one, a launch is
    /// repeatable bit for bit.
    pub threads: Option<NonZeroUsize>,
    /// How long one launch may run.
    pub timeout: Option<Duration>,
    /// Follows launches, and can stop them.
    pub monitor: Option<Arc<dyn Monitor>>,
    /// Makes the CPU check or count what kernels do.
    pub observe: Option<super::Observe>,
}

impl Options {
    pub(super) fn print(&self, text: &[u8]) {
        self.monitor.as_ref().map_or_else(|| print_to_stdout(text), |monitor| monitor.print(text));
    }
}

fn print_to_stdout(text: &[u8]) {
    let mut stdout = io::stdout().lock();
    _ = stdout.write_all(text).and_then(|()| stdout.flush());
}

/// Follows the launches that take over a millisecond. A closure can stand for [`Monitor::poll`].
///
/// It is called on the thread that runs the launch, and must not use the device.
///
/// ```
/// use std::ops::ControlFlow;
/// use std::sync::Arc;
/// use ptxlab::{Device, Error, Launch, Options, Progress};
///
/// let impatient = |_: Progress| ControlFlow::Break(());
/// let device = Device::cpu_with(Options { monitor: Some(Arc::new(impatient)), ..Options::default() })?;
/// let module = device.load("primes.ptx", include_str!("../../examples/primes.ptx"))?;
/// let count = device.zeros::<u32>(1)?;
/// let result = device.run(&module.only_kernel()?, Launch::new(1, 32), &[&4_000_000_000u32, &count]);
/// assert!(matches!(result, Err(Error::Fault(_))));
/// # Ok::<(), Error>(())
/// ```
pub trait Monitor: Send + Sync {
    /// Comes before a launch's first poll.
    fn begin(&self) {}

    /// Comes about once a millisecond. `Break` stops the launch. A GPU does not count blocks, so there both counts
    /// are 0.
    fn poll(&self, progress: Progress) -> ControlFlow<()>;

    /// Comes when a launch of any length fails, even if nobody waits for it.
    fn failed(&self, _error: &Error) {}

    /// Gets what kernels on the CPU have printed, once the host waits for them. By default it goes to stdout.
    fn print(&self, text: &[u8]) {
        print_to_stdout(text);
    }

    /// Comes with each finding of a checked device, when its launch of any length has ended.
    fn found(&self, _finding: &crate::check::Finding) {}

    /// Comes last, once for each `begin`.
    fn end(&self) {}
}

impl<F: Fn(Progress) -> ControlFlow<()> + Send + Sync> Monitor for F {
    fn poll(&self, progress: Progress) -> ControlFlow<()> {
        self(progress)
    }
}

/// Applies the options to one launch.
pub(super) struct Supervision<'a> {
    options: &'a Options,
    begun: bool,
}

impl<'a> Supervision<'a> {
    pub fn new(options: &'a Options) -> Self {
        Self { options, begun: false }
    }

    pub fn poll(&mut self, progress: Progress) -> Option<StopReason> {
        if let Some(monitor) = &self.options.monitor {
            if !std::mem::replace(&mut self.begun, true) {
                monitor.begin();
            }
            if monitor.poll(progress).is_break() {
                return Some(StopReason::Interrupted);
            }
        }
        self.options.timeout.filter(|&timeout| progress.elapsed >= timeout).map(StopReason::Timeout)
    }

    pub fn failed(&self, error: &Error) {
        if let Some(monitor) = &self.options.monitor {
            monitor.failed(error);
        }
    }
}

impl Drop for Supervision<'_> {
    fn drop(&mut self) {
        if let Some(monitor) = self.options.monitor.as_ref().filter(|_| self.begun) {
            monitor.end();
        }
    }
}
