//! Turns the events at each site into counts for each line.

use ptxlab_ir::{Origin, Probe};

use super::{Events, Tally};

/// What is counted. Unless it says otherwise, an instruction counts once for each warp that runs it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the profile's file format describes them")]
pub enum Counter {
    /// Instructions of this class.
    Instructions(&'static str),
    ThreadInstructions,
    Branches,
    DivergentBranches,
    LoadSectors,
    LoadSectorsNeeded,
    StoreSectors,
    StoreSectorsNeeded,
    LoadBankConflicts,
    StoreBankConflicts,
    LocalLoadBytes,
    LocalStoreBytes,
    Atomics,
    Barriers,
}

/// What one instruction adds to the counters.
#[derive(Clone, Debug)]
pub struct Count {
    /// Its file: that of the CUDA source, or of the PTX where that has no line information.
    pub file: String,
    /// Its line. Code that was inlined from another file counts for the line that calls it.
    pub line: u32,
    /// None of them is 0.
    pub amounts: Vec<(Counter, u64)>,
}

/// The counts of some launches of a kernel.
#[derive(Clone, Debug)]
pub struct KernelCounts {
    /// The kernel's name, as mangled.
    pub name: String,
    /// How many launches they are.
    pub launches: u64,
    /// An instruction may have several.
    pub counts: Vec<Count>,
}

fn class<'t>(mut mnemonic: impl Iterator<Item = &'t str> + Clone) -> &'static str {
    let opcode = mnemonic.next().unwrap_or_default();
    let has = |wanted: &[&str]| mnemonic.clone().any(|part| wanted.contains(&part.split("::").next().unwrap_or(part)));
    match opcode {
        "ld" | "st" if has(&["param"]) => "move",
        "ld" | "ldu" => "load",
        "st" => "store",
        "atom" | "red" => "atomic",
        "tex" | "tld4" | "txq" | "suld" | "sust" | "sured" | "suq" => "texture",
        "mov" | "selp" | "slct" | "prmt" | "cvta" => "move",
        "cvt" => "convert",
        "set" | "setp" | "testp" | "isspacep" => "compare",
        "bra" | "brx" | "call" | "ret" | "exit" | "trap" | "brkpt" => "control",
        "bar" | "barrier" | "membar" | "fence" => "sync",
        "shfl" | "vote" | "match" | "redux" | "elect" | "activemask" => "warp",
        "prefetch" | "prefetchu" | "applypriority" | "discard" | "createpolicy" | "nanosleep" | "pmevent"
        | "griddepcontrol" => "hint",
        _ if has(&["f64"]) => "f64",
        _ if has(&["f32"]) => "f32",
        _ if has(&["f16", "f16x2", "bf16", "bf16x2"]) => "f16",
        _ => "integer",
    }
}

impl Tally {
    pub(super) fn counts(&self) -> KernelCounts {
        let (launches, events) = &*self.totals.lock().unwrap();
        let mut counts = Vec::new();
        for (&(first, probe), events) in self.sites.iter().zip(events) {
            let length = if let Some(Probe::Executed(length)) = probe { length } else { 1 };
            for origin in (first.as_u32()..first.as_u32() + length).map(Origin::from_u32) {
                let mut amounts = self.amounts(origin, probe, events);
                amounts.retain(|amount| amount.1 > 0);
                if !amounts.is_empty() {
                    let lines = self.code.lines(origin);
                    let own = lines.iter().find(|line| lines.last().is_some_and(|outermost| outermost.0 == line.0));
                    counts.extend(own.cloned().map(|(file, line)| Count { file, line, amounts }));
                }
            }
        }
        KernelCounts { name: self.code.name.clone(), launches: *launches, counts }
    }

    fn amounts(&self, origin: Origin, probe: Option<Probe>, events: &Events) -> Vec<(Counter, u64)> {
        use Counter::*;
        let mnemonic = self.code.mnemonic(origin);
        let Events { warps, threads, divergent, sectors, sectors_needed, conflicts, local_bytes } = *events;
        let traffic = |counters: [Counter; 4]| {
            counters.into_iter().zip([sectors, sectors_needed, conflicts, local_bytes]).collect()
        };
        match (probe, mnemonic.clone().next().unwrap_or_default()) {
            (Some(Probe::Executed(_)), opcode) => {
                let is_barrier = matches!(opcode, "bar" | "barrier") && !mnemonic.clone().any(|part| part == "warp");
                vec![
                    (Instructions(class(mnemonic)), warps),
                    (ThreadInstructions, threads),
                    (Barriers, if is_barrier { warps } else { 0 }),
                ]
            }
            (Some(Probe::Branch), "bra" | "brx" | "ret" | "exit") => {
                vec![(Branches, warps), (DivergentBranches, divergent)]
            }
            (None, "ld" | "ldu") => traffic([LoadSectors, LoadSectorsNeeded, LoadBankConflicts, LocalLoadBytes]),
            (None, "st") => traffic([StoreSectors, StoreSectorsNeeded, StoreBankConflicts, LocalStoreBytes]),
            (None, "atom" | "red") => vec![(Atomics, threads)],
            _ => Vec::new(),
        }
    }
}
