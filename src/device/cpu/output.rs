//! What kernels have printed. As in CUDA, it comes out when the host waits for the device.

use std::sync::{Mutex, PoisonError};

use crate::device::Options;

/// More than this comes out at once. CUDA would overwrite the oldest text instead.
const MAX_HELD_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct Output(Mutex<Vec<u8>>);

impl Output {
    pub fn add(&self, text: &[u8], options: &Options) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).extend(text);
        self.flush_above(MAX_HELD_BYTES, options);
    }

    pub fn flush(&self, options: &Options) {
        self.flush_above(0, options);
    }

    fn flush_above(&self, bytes: usize, options: &Options) {
        // The lock keeps the text in order.
        let mut held = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if held.len() > bytes {
            options.print(&held);
            held.clear();
        }
    }
}
