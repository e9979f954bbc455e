//! The GPUs that a program can be shown.

use ptxlab_binary::occupancy::{self, Multiprocessor};

/// A GPU, with the figures of its data sheet.
#[derive(Debug)]
pub struct Model {
    /// As `--arch` takes it.
    pub architecture: &'static str,
    /// The product.
    pub product: &'static str,
    pub(super) sm: u32,
    pub(super) multiprocessors: i32,
    pub(super) memory_bytes: u64,
    pub(super) l2_bytes: i32,
    pub(super) clock_khz: i32,
    pub(super) memory_clock_khz: i32,
    pub(super) bus_bits: i32,
    /// How many times faster single precision is than double.
    pub(super) double_ratio: i32,
    pub(super) pci_id: i32,
}

/// All of them, oldest first.
#[rustfmt::skip]
pub const MODELS: [Model; 5] = [
    Model {
        architecture: "sm_75", product: "T4", sm: 75, multiprocessors: 40, memory_bytes: 16 << 30, l2_bytes: 4 << 20,
        clock_khz: 1_590_000, memory_clock_khz: 5_001_000, bus_bits: 256, double_ratio: 32, pci_id: 0x1eb8,
    },
    Model {
        architecture: "sm_80", product: "A100", sm: 80, multiprocessors: 108, memory_bytes: 80 << 30,
        l2_bytes: 40 << 20,
        clock_khz: 1_410_000, memory_clock_khz: 1_593_000, bus_bits: 5120, double_ratio: 2, pci_id: 0x20b2,
    },
    Model {
        architecture: "sm_86", product: "A10", sm: 86, multiprocessors: 72, memory_bytes: 24 << 30, l2_bytes: 6 << 20,
        clock_khz: 1_695_000, memory_clock_khz: 6_251_000, bus_bits: 384, double_ratio: 64, pci_id: 0x2236,
    },
    Model {
        architecture: "sm_89", product: "L4", sm: 89, multiprocessors: 58, memory_bytes: 24 << 30, l2_bytes: 48 << 20,
        clock_khz: 2_040_000, memory_clock_khz: 6_251_000, bus_bits: 192, double_ratio: 64, pci_id: 0x27b8,
    },
    Model {
        architecture: "sm_90", product: "H100", sm: 90, multiprocessors: 132, memory_bytes: 80 << 30,
        l2_bytes: 50 << 20,
        clock_khz: 1_980_000, memory_clock_khz: 2_619_000, bus_bits: 5120, double_ratio: 2, pci_id: 0x2330,
    },
];

impl Model {
    /// The H100.
    pub const DEFAULT: &Self = &MODELS[4];

    /// The model with this architecture.
    pub fn named(architecture: &str) -> Option<&'static Self> {
        MODELS.iter().find(|model| model.architecture == architecture)
    }

    fn multiprocessor(&self) -> Multiprocessor {
        Multiprocessor::of(self.sm).expect("each model has a known architecture")
    }

    pub(super) fn resident_threads(&self) -> i32 {
        self.multiprocessor().warps as i32 * 32
    }

    pub(super) fn resident_blocks(&self) -> i32 {
        self.multiprocessor().blocks as i32
    }

    /// The shared memory of a multiprocessor.
    pub(super) fn shared_bytes(&self) -> u32 {
        self.multiprocessor().shared_bytes
    }

    pub(super) fn reserved_shared_bytes(&self) -> u32 {
        if self.sm >= 80 { occupancy::RESERVED_SHARED_BYTES as u32 } else { 0 }
    }

    /// The most that a block can ask for.
    pub(super) fn block_shared_bytes(&self) -> u32 {
        self.shared_bytes() - self.reserved_shared_bytes()
    }

    /// The smallest part of the cache that can be made shared memory and holds `bytes`.
    pub(super) fn carveout(&self, bytes: u32) -> u32 {
        let steps: &[u32] = if self.sm >= 80 { &[0, 8, 16, 32, 64, 100, 132, 164, 196] } else { &[32] };
        steps.iter().map(|kib| kib << 10).find(|&step| step >= bytes).unwrap_or(u32::MAX).min(self.shared_bytes())
    }

    pub(super) fn persisting_l2_bytes(&self) -> i32 {
        if self.sm >= 80 { self.l2_bytes / 8 * 5 } else { 0 }
    }
}
