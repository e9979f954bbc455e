//! What `ptxlab exec` tells the library, through the environment.

use std::env;
use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

const THREADS: &str = "PTXLAB_EXEC_THREADS";
const TIMEOUT: &str = "PTXLAB_EXEC_TIMEOUT_NS";
const FINDINGS: &str = "PTXLAB_EXEC_FINDINGS";

/// What `ptxlab exec` tells the library.
pub struct Settings {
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
            (THREADS, self.threads.map(|threads| threads.to_string().into())),
            (TIMEOUT, self.timeout.map(|timeout| timeout.as_nanos().to_string().into())),
            (FINDINGS, self.findings.clone().map(OsString::from)),
        ];
        variables.into_iter().filter_map(|(name, value)| Some((name, value?)))
    }

    pub(super) fn from_environment() -> Self {
        Self {
            threads: env::var(THREADS).ok().and_then(|text| text.parse().ok()),
            timeout: env::var(TIMEOUT).ok().and_then(|text| text.parse().ok()).map(Duration::from_nanos),
            findings: env::var_os(FINDINGS).map(PathBuf::from),
        }
    }
}
