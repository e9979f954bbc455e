//! What `ptxlab exec` tells the library, through the environment.

use std::env;
use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

pub use super::model::{MODELS, Model};

/// The most devices that a program can be shown.
pub const MAX_DEVICES: u32 = 16;

const ARCH: &str = "PTXLAB_EXEC_ARCH";
const DEVICES: &str = "PTXLAB_EXEC_DEVICES";
const THREADS: &str = "PTXLAB_EXEC_THREADS";
const TIMEOUT: &str = "PTXLAB_EXEC_TIMEOUT_NS";
const FINDINGS: &str = "PTXLAB_EXEC_FINDINGS";

/// What `ptxlab exec` tells the library.
pub struct Settings {
    /// The GPU that the program sees.
    pub model: &'static Model,
    /// How many of them.
    pub devices: u32,
    /// See [`crate::Options`].
    pub threads: Option<NonZeroUsize>,
    /// See [`crate::Options`].
    pub timeout: Option<Duration>,
    /// A file to which each process adds a line for whatever must keep `exec` from succeeding.
    pub findings: Option<PathBuf>,
}

impl Settings {
    /// The variables to set.
    pub fn to_environment(&self) -> impl Iterator<Item = (&'static str, OsString)> {
        let variables = [
            (ARCH, Some(self.model.architecture.into())),
            (DEVICES, Some(self.devices.to_string().into())),
            (THREADS, self.threads.map(|threads| threads.to_string().into())),
            (TIMEOUT, self.timeout.map(|timeout| timeout.as_nanos().to_string().into())),
            (FINDINGS, self.findings.clone().map(OsString::from)),
        ];
        variables.into_iter().filter_map(|(name, value)| Some((name, value?)))
    }

    pub(super) fn from_environment() -> Self {
        Self {
            model: env::var(ARCH).ok().and_then(|name| Model::named(&name)).unwrap_or(Model::DEFAULT),
            devices: env::var(DEVICES).ok().and_then(|text| text.parse().ok()).unwrap_or(1).min(MAX_DEVICES),
            threads: env::var(THREADS).ok().and_then(|text| text.parse().ok()),
            timeout: env::var(TIMEOUT).ok().and_then(|text| text.parse().ok()).map(Duration::from_nanos),
            findings: env::var_os(FINDINGS).map(PathBuf::from),
        }
    }
}
