//! Whole kernels on every configuration of the engine, against what an H100 computed.
//!
//! `h100.tsv` holds a digest of each case's output. To record it again, run the ignored test `record` on an H100.

mod case;
mod faults;
mod files;
mod forms;
mod fuzz;
mod gpu;
mod indexing;
mod random;
mod rng;

use std::collections::HashMap;

use case::Case;

/// The random programs that have a recording. Those beyond are compared between configurations.
const RECORDED_PROGRAMS: u64 = 300;

fn assert_as_recorded(cases: impl IntoIterator<Item = Case>) {
    let recorded: HashMap<_, _> = include_str!("h100.tsv").lines().filter_map(|line| line.split_once('\t')).collect();
    let engines = case::engines();
    let mut wrong = Vec::new();
    for case in cases {
        let expected = recorded.get(case.name.as_str()).unwrap_or_else(|| panic!("{} has no recording", case.name));
        for (options, engine) in &engines {
            match case.run(engine) {
                Ok(output) if case.digest(&output) == *expected => {}
                Ok(_) => wrong.push(format!("{} with {options:?}", case.name)),
                Err(error) => wrong.push(format!("{} with {options:?}: {error}", case.name)),
            }
        }
    }
    assert!(wrong.is_empty(), "{} results differ from the H100's:\n{}", wrong.len(), wrong.join("\n"));
}

#[test]
fn ptx_files_give_the_h100s_results() {
    assert_as_recorded(files::cases());
}

#[test]
fn instruction_forms_give_the_h100s_results() {
    assert_as_recorded(forms::cases());
}

#[test]
fn random_programs_give_the_h100s_results() {
    assert_as_recorded((0..RECORDED_PROGRAMS).map(random::program));
}

/// `PTXLAB_FUZZ_CASES` sets how many.
#[test]
fn passes_and_levels_do_not_change_random_programs() {
    let engines = case::engines();
    for case in (RECORDED_PROGRAMS..).take(fuzz::count(150)).map(random::program) {
        let outputs: Vec<_> = engines.iter().map(|(_, engine)| case.run(engine).unwrap()).collect();
        for ((options, _), output) in engines.iter().zip(&outputs) {
            assert!(*output == outputs[0], "{} differs with {options:?}", case.name);
        }
    }
}

#[test]
#[ignore = "needs an H100 and ptxas; writes h100.tsv to the current folder"]
fn record() {
    let gpu = gpu::Gpu::open();
    let line =
        |case: Case, image| format!("{}\t{}\n", case.name, case.digest(&gpu.run(&case, image).expect(&case.name)));
    let mut lines = String::new();
    lines.extend(files::cases().into_iter().chain(forms::cases()).map(|case| line(case.clone(), case.ptx.into())));
    // On about 2% of these, the assembler's optimised code does not compute what its plain code does.
    lines.extend((0..RECORDED_PROGRAMS).map(random::program).map(|case| line(case.clone(), gpu::unoptimized(&case))));
    std::fs::write("h100.tsv", lines).unwrap();
}
