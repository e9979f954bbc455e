//! The options that `run` and `exec` share.

use std::num::NonZeroUsize;
use std::time::Duration;

/// The exit status after Ctrl-C, as shells report it.
pub const INTERRUPTED: u8 = 130;

#[derive(clap::Args)]
pub struct Launching {
    /// Host threads that share a launch; with 1 a launch is repeatable bit for bit [default: one for each core]
    #[arg(long, value_name = "N", value_parser = threads)]
    pub threads: Option<NonZeroUsize>,

    /// Stop a launch that runs for longer, and say where its threads are
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub timeout: Option<Duration>,
}

fn threads(text: &str) -> Result<NonZeroUsize, &'static str> {
    text.parse().ok().filter(|threads: &NonZeroUsize| threads.get() <= 4096).ok_or("expected a number from 1 to 4096")
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.strip_suffix('s').unwrap_or(text).parse().ok();
    let duration = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("expected a number of seconds above 0, such as 10 or 0.5")
}
