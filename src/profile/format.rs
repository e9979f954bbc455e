//! The file that `--profile` writes and `compare` reads. Fields may be added; none is renamed or changes its meaning.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

/// The version of the format that this ptxlab writes.
pub const SCHEMA_VERSION: u32 = 1;

/// The counters of one run of a program.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Profile {
    /// [`SCHEMA_VERSION`] when it was written.
    pub schema_version: u32,
    /// The kernels that were launched, by name.
    pub kernels: Vec<KernelProfile>,
}

/// All launches of one kernel.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct KernelProfile {
    /// Its name in the PTX.
    pub name: String,
    /// How often it was launched.
    pub launches: u64,
    /// The sums over its launches, callees included.
    pub counters: Counters,
    /// [`Counters::instructions`], split by class.
    #[serde(default)]
    pub instructions_by_class: BTreeMap<String, u64>,
    /// The same counters for each line that ran.
    #[serde(default)]
    pub lines: Vec<LineProfile>,
}

/// One line of the CUDA source, or of the PTX where that has no line information.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LineProfile {
    /// The file's name, as the compiler recorded it.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
    /// What it caused.
    pub counters: Counters,
}

macro_rules! counters {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// Counts of PTX execution. One that is 0 is left out of the file.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(default)]
        pub struct Counters {
            $($(#[$doc])* #[serde(skip_serializing_if = "is_zero")] pub $name: u64,)*
        }

        impl Counters {
            /// Each counter with its name in the file.
            pub fn named(&self) -> impl Iterator<Item = (&'static str, u64)> + use<> {
                [$((stringify!($name), self.$name)),*].into_iter()
            }
        }

        impl AddAssign<&Self> for Counters {
            fn add_assign(&mut self, other: &Self) {
                $(self.$name = self.$name.saturating_add(other.$name);)*
            }
        }
    };
}

counters! {
    /// Instructions, counted once for each warp that runs them.
    instructions,
    /// Instructions, counted once for each thread that runs them.
    thread_instructions,
    /// Conditional branches, for each warp.
    branches,
    /// Those at which a warp's threads went different ways.
    divergent_branches,
    /// The 32-byte sectors that each warp's global loads touched.
    global_load_sectors,
    /// The fewest sectors that could hold the bytes of those loads.
    global_load_sectors_needed,
    /// The 32-byte sectors that each warp's global stores touched.
    global_store_sectors,
    /// The fewest sectors that could hold the bytes of those stores.
    global_store_sectors_needed,
    /// The extra passes that shared-memory loads took because of bank conflicts.
    shared_load_bank_conflicts,
    /// The same for stores.
    shared_store_bank_conflicts,
    /// Bytes that threads read from local memory.
    local_load_bytes,
    /// Bytes that threads wrote to local memory.
    local_store_bytes,
    /// Atomic operations and reductions, for each thread.
    atomics,
    /// Arrivals at a block's barrier, for each warp.
    barriers,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

impl Counters {
    /// The share of a warp's 32 lanes that ran the average instruction, from 0 to 1.
    pub fn active_lane_share(&self) -> Option<f64> {
        (self.instructions > 0).then(|| self.thread_instructions as f64 / (32.0 * self.instructions as f64))
    }
}
