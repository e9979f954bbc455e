//! Sums the engine's counts by kernel and line.

use std::collections::BTreeMap;

use ptxlab_engine::{Counter, KernelCounts};

use super::{Counters, KernelProfile, LineProfile, Profile, SCHEMA_VERSION};

impl Counters {
    fn field(&mut self, counter: Counter) -> &mut u64 {
        match counter {
            Counter::Instructions(_) => &mut self.instructions,
            Counter::ThreadInstructions => &mut self.thread_instructions,
            Counter::Branches => &mut self.branches,
            Counter::DivergentBranches => &mut self.divergent_branches,
            Counter::LoadSectors => &mut self.global_load_sectors,
            Counter::LoadSectorsNeeded => &mut self.global_load_sectors_needed,
            Counter::StoreSectors => &mut self.global_store_sectors,
            Counter::StoreSectorsNeeded => &mut self.global_store_sectors_needed,
            Counter::LoadBankConflicts => &mut self.shared_load_bank_conflicts,
            Counter::StoreBankConflicts => &mut self.shared_store_bank_conflicts,
            Counter::LocalLoadBytes => &mut self.local_load_bytes,
            Counter::LocalStoreBytes => &mut self.local_store_bytes,
            Counter::Atomics => &mut self.atomics,
            Counter::Barriers => &mut self.barriers,
        }
    }
}

impl From<KernelCounts> for KernelProfile {
    fn from(KernelCounts { name, launches, counts }: KernelCounts) -> Self {
        let mut kernel = Self { name, launches, ..Self::default() };
        for count in counts {
            let mut counters = Counters::default();
            for (counter, amount) in count.amounts {
                *counters.field(counter) += amount;
                if let Counter::Instructions(class) = counter {
                    *kernel.instructions_by_class.entry(class.into()).or_default() += amount;
                }
            }
            kernel.counters += &counters;
            kernel.lines.push(LineProfile { file: count.file, line: count.line, counters });
        }
        kernel
    }
}

/// Kernels of the same name become one, as do their equal lines.
impl FromIterator<KernelProfile> for Profile {
    fn from_iter<I: IntoIterator<Item = KernelProfile>>(parts: I) -> Self {
        let mut sums = BTreeMap::<String, (KernelProfile, BTreeMap<(String, u32), Counters>)>::new();
        for part in parts {
            let (sum, lines) = sums.entry(part.name).or_default();
            sum.launches += part.launches;
            sum.counters += &part.counters;
            for (class, count) in part.instructions_by_class {
                *sum.instructions_by_class.entry(class).or_default() += count;
            }
            for LineProfile { file, line, counters } in part.lines {
                *lines.entry((file, line)).or_default() += &counters;
            }
        }
        let kernels = sums.into_iter().map(|(name, (sum, lines))| {
            let lines = lines.into_iter().map(|((file, line), counters)| LineProfile { file, line, counters });
            KernelProfile { name, lines: lines.collect(), ..sum }
        });
        Self { schema_version: SCHEMA_VERSION, kernels: kernels.collect() }
    }
}
