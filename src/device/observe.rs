//! Devices that check or count what their kernels do.

use std::sync::{Arc, Mutex};

use ptxlab_engine::{self as engine, Engine, SimdError};

use super::{Device, Options};
use crate::check::{Finding, Findings};
use crate::profile::{KernelProfile, Profile};

/// What a CPU device looks for while it runs kernels.
///
/// ```
/// use ptxlab::check::FindingKind;
/// use ptxlab::{Device, Launch, Observe, Options};
///
/// let device = Device::cpu_with(Options { observe: Some(Observe::Check), ..Options::default() })?;
/// let saxpy = device.load("saxpy.ptx", include_str!("../../examples/saxpy.ptx"))?.only_kernel()?;
/// let (x, y) = (device.zeros::<f32>(3)?, device.zeros::<f32>(4)?);
/// device.run(&saxpy, Launch::new(1, 32), &[&4, &2f32, &x, &y])?;
/// assert_eq!(device.findings()[0].kind, FindingKind::OutOfBounds);
/// # Ok::<(), ptxlab::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Observe {
    /// Memory errors and races, which [`Device::findings`] gives.
    Check,
    /// The counters that [`Device::profile`] gives.
    Profile,
}

/// An engine that observes what `options` say. Its findings go to `findings` and to the monitor.
pub(super) fn engine(
    settings: engine::Options,
    options: &Options,
    findings: &Arc<Mutex<Findings>>,
) -> Result<Engine, SimdError> {
    let (monitor, findings) = (options.monitor.clone(), findings.clone());
    let found = move |finding: Finding| {
        monitor.iter().for_each(|monitor| monitor.found(&finding));
        findings.lock().unwrap().add(finding);
    };
    match options.observe {
        None => Engine::new(settings),
        Some(Observe::Check) => Engine::observed(settings, engine::Observe::Check(Arc::new(found))),
        Some(Observe::Profile) => Engine::observed(settings, engine::Observe::Profile),
    }
}

pub(super) fn profile(engine: &Engine) -> Profile {
    engine.counts().into_iter().map(KernelProfile::from).collect()
}

impl Device {
    /// Waits for all work, and gives what the checker has found so far, also after a fault.
    ///
    /// # Panics
    /// If the device was not made with [`Observe::Check`], so that a test cannot pass by checking nothing.
    pub fn findings(&self) -> Vec<Finding> {
        _ = self.synchronize();
        self.0.findings().expect("the device must be made with Observe::Check")
    }

    /// Waits for all work, and gives the counters of all launches so far, also after a fault.
    ///
    /// # Panics
    /// If the device was not made with [`Observe::Profile`].
    pub fn profile(&self) -> Profile {
        _ = self.synchronize();
        self.0.profile().expect("the device must be made with Observe::Profile")
    }
}
