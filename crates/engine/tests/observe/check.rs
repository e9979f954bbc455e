use std::sync::{Arc, LazyLock, Mutex};

use ptxlab_engine::{FaultKind, Finding, FindingKind, MemoryKind, Observe};

use crate::{Bench, parse};

static PTX: LazyLock<Arc<ptxlab_ptx::Module>> = LazyLock::new(|| parse("cases.ptx", include_str!("cases.ptx")));

/// A checked device with the two buffers that the cases take.
struct Checked {
    bench: Bench,
    set: u64,
    unset: u64,
    findings: Arc<Mutex<Vec<Finding>>>,
}

impl Checked {
    fn new(threads: usize) -> Self {
        let findings = Arc::<Mutex<Vec<Finding>>>::default();
        let sink = findings.clone();
        let bench =
            Bench::new(&PTX, threads, Observe::Check(Arc::new(move |finding| sink.lock().unwrap().push(finding))));
        let [set, unset] = [(); 2].map(|()| bench.engine.memory().allocate(4096, MemoryKind::Device).unwrap());
        bench.engine.memory().fill(set, &[0], 4096).unwrap();
        Self { bench, set, unset, findings }
    }

    fn take(&self) -> Vec<Finding> {
        std::mem::take(&mut self.findings.lock().unwrap())
    }

    fn kinds(&self) -> Vec<FindingKind> {
        self.take().iter().map(|finding| finding.kind).collect()
    }
}

struct Case {
    name: &'static str,
    kind: &'static str,
    blocks: u32,
    threads: u32,
    marked: Vec<u32>,
}

fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for (text, line) in include_str!("cases.cu").lines().zip(1..) {
        if let Some(head) = text.strip_prefix("CASE(").and_then(|rest| rest.strip_suffix(") {")) {
            let [name, kind, blocks, threads] = head.split(", ").collect::<Vec<_>>()[..] else { panic!("{text}") };
            let (blocks, threads) = (blocks.parse().unwrap(), threads.parse().unwrap());
            cases.push(Case { name, kind: kind.trim_matches('"'), blocks, threads, marked: Vec::new() });
        } else if text.ends_with("// BUG") {
            cases.last_mut().unwrap().marked.push(line);
        }
    }
    cases
}

#[test]
fn each_bug_is_found_and_its_twin_is_clean() {
    let (cases, mut failures) = (cases(), Vec::new());
    assert!(FindingKind::ALL.iter().all(|kind| cases.iter().any(|case| case.kind == kind.name())));
    for (Case { name, kind, blocks, threads, marked }, host_threads) in
        cases.iter().flat_map(|case| [(case, 1), (case, 3)])
    {
        let run = |twin: &str| {
            let checked = Checked::new(host_threads);
            let result =
                checked.bench.launch(&format!("{name}_{twin}"), *blocks, *threads, [checked.set, checked.unset]);
            (result, checked.take())
        };
        let (_, found) = run("bug");
        let names = |finding: &Finding, line: &u32| {
            finding.locations.iter().any(|at| at.file == "cases.cu" && at.line == *line)
        };
        let is_named = found.iter().any(|finding| marked.iter().all(|line| names(finding, line)));
        if !is_named || found.iter().any(|finding| finding.kind.name() != *kind) {
            failures.push(format!("{name}: wanted {kind} at {marked:?}, got {found:?}"));
        }
        match run("fixed") {
            (Ok(()), found) if found.is_empty() => {}
            other => failures.push(format!("{name}: the twin gave {other:?}")),
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn a_fault_of_many_threads_is_one_finding_and_still_fails_the_launch() {
    let checked = Checked::new(2);
    checked.bench.engine.memory().free(checked.set).unwrap();
    // An allocator that reuses addresses would put this where the freed one was.
    checked.bench.engine.memory().allocate(4096, MemoryKind::Device).unwrap();
    let fault = checked.bench.launch("before_start_fixed", 4, 256, [checked.set, checked.unset]).unwrap_err();
    assert!(matches!(fault.kind, FaultKind::IllegalAddress(_)));
    let [finding] = &checked.take()[..] else { panic!("not one finding") };
    assert_eq!((finding.kind, finding.count), (FindingKind::UseAfterFree, 1024));
    assert_eq!(
        finding.message,
        format!("read of 4 bytes at offset 0 of the freed allocation of 4096 bytes at {:#x}", checked.set)
    );
    assert_eq!(finding.locations[0].note, "read by block (0, 0, 0), thread (0, 0, 0)");
}

#[test]
fn the_hosts_copies_and_frees_are_checked() {
    let checked = Checked::new(1);
    let memory = checked.bench.engine.memory();
    memory.write(checked.set + 1, &[0; 4096]).unwrap_err();
    assert_eq!(checked.kinds(), [FindingKind::OutOfBounds]);
    memory.free(checked.set + 4).unwrap_err();
    memory.free(checked.set).unwrap();
    memory.free(checked.set).unwrap_err();
    memory.read(checked.set, &mut [0; 4]).unwrap_err();
    assert_eq!(checked.kinds(), [FindingKind::UseAfterFree; 3]);
}

#[test]
fn copies_carry_what_is_unset_to_the_byte() {
    let checked = Checked::new(1);
    let memory = checked.bench.engine.memory();
    let branch_on_set = || checked.bench.launch("unset_branch_bug", 1, 32, [checked.set + 1024, checked.set]).unwrap();
    memory.write(checked.unset, &[0; 130]).unwrap();
    memory.copy(checked.set, checked.unset + 2, 128).unwrap();
    branch_on_set();
    assert_eq!(checked.kinds(), []);
    memory.copy(checked.set, checked.unset + 3, 128).unwrap();
    branch_on_set();
    assert_eq!(
        checked.take().iter().map(|finding| (finding.kind, finding.count)).collect::<Vec<_>>(),
        [(FindingKind::Uninitialized, 1)]
    );
}

#[test]
fn launches_do_not_race_with_each_other() {
    let checked = Checked::new(1);
    checked.bench.launch("before_start_fixed", 4, 256, [checked.set, checked.unset]).unwrap();
    checked.bench.launch("before_start_fixed", 3, 256, [checked.unset + 4, checked.set]).unwrap();
    assert_eq!(checked.kinds(), []);
}
