use std::collections::BTreeMap;

use ptxlab_engine::{Counter, MemoryKind, Observe};

use crate::{Bench, parse};

/// Gives each counter's sum for the kernel.
fn totals(bench: &Bench, name: &str) -> impl Fn(Counter) -> u64 + use<> {
    let kernels = bench.engine.counts().into_iter().filter(|kernel| kernel.name == name);
    let amounts: Vec<_> = kernels.flat_map(|kernel| kernel.counts).flat_map(|count| count.amounts).collect();
    move |counter| amounts.iter().filter(|amount| amount.0 == counter).map(|amount| amount.1).sum()
}

#[test]
fn sectors_and_bank_conflicts_are_those_of_an_h100() {
    let mut recorded = BTreeMap::<&str, Vec<(Counter, u64)>>::new();
    for line in include_str!("h100.tsv").lines() {
        let [kernel, metric, count] = line.split('\t').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let counter = match (metric.contains("sectors"), metric.ends_with("ld.sum")) {
            (true, true) => Counter::LoadSectors,
            (true, false) => Counter::StoreSectors,
            (false, true) => Counter::LoadBankConflicts,
            (false, false) => Counter::StoreBankConflicts,
        };
        recorded.entry(kernel).or_default().push((counter, count.parse().unwrap()));
    }
    assert_eq!(recorded.len(), 50);
    // ptxas joins the two loads of this kernel's first step into one of 8 bytes. Counts of PTX cannot see that.
    recorded.get_mut("interleaved_sum").unwrap().retain(|count| count.0 != Counter::LoadBankConflicts);
    let bench = Bench::new(&parse("patterns.ptx", include_str!("patterns.ptx")), 2, Observe::Profile);
    let buffers = [(); 2].map(|()| bench.engine.memory().allocate(1 << 20, MemoryKind::Device).unwrap());
    let mut failures = Vec::new();
    for (kernel, counts) in recorded {
        bench.launch(kernel, 4, 256, buffers).unwrap();
        let total = totals(&bench, kernel);
        let wrong = counts.into_iter().filter(|&(counter, count)| total(counter) != count);
        failures.extend(wrong.map(|(counter, count)| format!("{kernel} {counter:?}: {}, not {count}", total(counter))));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// Run with 40 threads: a warp of 32 and one of 8. Threads from 36 on skip the two instructions in the middle.
const BY_HAND: &str = ".version 8.0
.target sm_90
.address_size 64
.entry by_hand(.param .u64 p, .param .u64 q) {
    .reg .b32 t; .reg .b64 a; .reg .pred skips; .local .b32 own;
    ld.param.u64 a, [p];
    mov.u32 t, %tid.x;
    setp.ge.u32 skips, t, 36;
    @skips bra after;
    st.local.u32 [own], t;
    red.global.add.u32 [a], t;
after:
    bar.sync 0;
    ld.global.u32 t, [a];
    ret;
}";

#[test]
fn the_other_counters_agree_with_a_count_by_hand() {
    let bench = Bench::new(&parse("by_hand.ptx", BY_HAND), 2, Observe::Profile);
    let buffer = bench.engine.memory().allocate(4, MemoryKind::Device).unwrap();
    (0..2).for_each(|_| bench.launch("by_hand", 50, 40, [buffer; 2]).unwrap());
    let total = totals(&bench, "by_hand");
    let for_one_block = [
        (Counter::Instructions("move"), 2 * 2),
        (Counter::Instructions("control"), 2 * 2),
        (Counter::Instructions("atomic"), 2),
        (Counter::ThreadInstructions, 7 * 40 + 2 * 36),
        (Counter::Branches, 2),
        (Counter::DivergentBranches, 1),
        (Counter::LocalStoreBytes, 4 * 36),
        (Counter::Atomics, 36),
        (Counter::Barriers, 2),
        (Counter::LoadSectorsNeeded, 2),
    ];
    for_one_block.into_iter().for_each(|(counter, count)| assert_eq!(total(counter), 100 * count, "{counter:?}"));
    let [kernel] = &bench.engine.counts()[..] else { panic!("not one kernel") };
    let atomic = kernel.counts.iter().find(|count| count.amounts[0].0 == Counter::Atomics).unwrap();
    assert_eq!((kernel.launches, &atomic.file[..], atomic.line), (2, "by_hand.ptx", 11));
}
