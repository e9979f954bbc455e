//! A program that was linked with `-ffast-math`, or that called `fesetround`, must not change a kernel's results.

/// While it lives, this thread rounds to nearest, keeps subnormals and traps on nothing.
pub struct DefaultFloatMode {
    saved: u64,
}

impl DefaultFloatMode {
    pub fn enter() -> Self {
        Self { saved: exchange(DEFAULT) }
    }
}

impl Drop for DefaultFloatMode {
    fn drop(&mut self) {
        exchange(self.saved);
    }
}

const DEFAULT: u64 = if cfg!(target_arch = "x86_64") { 0x1f80 } else { 0 };

#[cfg(target_arch = "x86_64")]
fn exchange(mode: u64) -> u64 {
    let (mode, mut old) = (mode as u32, 0u32);
    // SAFETY: the mode is the one that Rust assumes, or the one that the thread had before.
    unsafe { std::arch::asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &mut old, in(reg) &mode, options(nostack)) };
    old.into()
}

#[cfg(target_arch = "aarch64")]
fn exchange(mode: u64) -> u64 {
    let old;
    // SAFETY: the mode is the one that Rust assumes, or the one that the thread had before.
    unsafe { std::arch::asm!("mrs {}, fpcr", "msr fpcr, {}", out(reg) old, in(reg) mode, options(nostack)) };
    old
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
fn exchange(mode: u64) -> u64 {
    mode
}
