//! The progress bar, and Ctrl-C.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use ptxlab::{Monitor, Progress};
use signal_hook::consts::SIGINT;

/// A shorter launch shows nothing.
const BAR_DELAY: Duration = Duration::from_millis(500);

pub struct Terminal {
    /// It draws on stderr, and only if that is a terminal.
    bar: ProgressBar,
    interrupted: Arc<AtomicBool>,
    /// Whether Ctrl-C simply ends the process.
    exposed: Arc<AtomicBool>,
}

impl Terminal {
    pub fn new() -> Result<Self> {
        let (interrupted, exposed) = (Arc::default(), Arc::new(AtomicBool::new(true)));
        signal_hook::flag::register_conditional_default(SIGINT, exposed.clone())?;
        signal_hook::flag::register(SIGINT, Arc::clone(&interrupted))?;
        let style = ProgressStyle::with_template("{elapsed_precise} {wide_bar} {msg}")?;
        Ok(Self { bar: ProgressBar::no_length().with_style(style), interrupted, exposed })
    }

    /// Runs work that has something to say or to clean up when it is interrupted.
    pub fn catching_interrupts(&self, work: impl FnOnce() -> Result<()>) -> Result<()> {
        self.exposed.store(false, Relaxed);
        let result = work();
        self.exposed.store(true, Relaxed);
        result
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupted.load(Relaxed)
    }

    pub fn check_interrupt(&self) -> Result<()> {
        ensure!(!self.is_interrupted(), "interrupted");
        Ok(())
    }
}

impl Monitor for Terminal {
    fn begin(&self) {
        self.bar.reset_elapsed();
    }

    fn poll(&self, Progress { elapsed, blocks_done, blocks }: Progress) -> ControlFlow<()> {
        if elapsed >= BAR_DELAY && !self.bar.is_hidden() {
            self.bar.update(|bar| {
                bar.set_len(blocks.max(1));
                bar.set_pos(blocks_done);
            });
            if blocks > 0 {
                self.bar.set_message(format!("{blocks_done}/{blocks} blocks"));
            }
        }
        if self.is_interrupted() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn end(&self) {
        self.bar.finish_and_clear();
    }
}
