//! The tests themselves.

use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::process::{Command, Output, Stdio};
use std::{env, fs};

use libtest_mimic::Trial;

use crate::{contract, textures};

const PTXLAB: &str = env!("CARGO_BIN_EXE_ptxlab");

/// Features of an H100 that we deny having.
const WITHHELD_ATTRIBUTES: &[u32] =
    &[96, 102, 103, 107, 110, 112, 113, 114, 116, 117, 118, 119, 120, 121, 122, 123, 124, 125, 127, 128, 129, 141, 145];

pub fn all() -> Vec<Trial> {
    macro_rules! named {
        ($($test:ident),* $(,)?) => { [$((stringify!($test), $test as fn())),*] };
    }
    let others = named![
        handles_threads_and_forks_are_safe,
        the_status_is_the_commands,
        rustc_runs_despite_its_thread_local_data,
        a_lack_fails_a_command_that_swallows_it,
        faults_and_wrong_ptx_are_printed,
        a_timeout_or_deadlock_ends_the_launch,
        ctrl_c_stops_a_kernel,
        the_library_is_unpacked_wherever_it_can_be,
        the_gpu_backend_works_on_our_library,
    ];
    fn trial(name: String, test: impl FnOnce() + Send + 'static) -> Trial {
        Trial::test(name, || {
            test();
            Ok(())
        })
    }
    let recorded = contract::SCENARIOS
        .iter()
        .chain(textures::SCENARIOS)
        .map(|&(name, _)| trial(format!("h100::{name}"), || answers_alike(name)));
    recorded.chain(others.map(|(name, test)| trial(name.to_owned(), test))).collect()
}

fn exec(options: &[&str]) -> Command {
    let mut command = Command::new(PTXLAB);
    command.arg("exec").args(options).arg("--").env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
    command
}

fn with_scenario(mut command: Command, name: &str) -> Command {
    command.arg(env::current_exe().unwrap()).args(["--scenario", name]);
    command
}

fn scenario(name: &str) -> Command {
    with_scenario(exec(&[]), name)
}

/// Checks the status and gives stdout and stderr.
#[track_caller]
fn expect(output: Output, status: i32) -> (String, String) {
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(output.status.code(), Some(status), "{stdout}{stderr}");
    (stdout, stderr)
}

#[track_caller]
fn finish(command: &mut Command, status: i32) -> (String, String) {
    expect(command.output().unwrap(), status)
}

fn answers_alike(name: &str) {
    let recorded = fs::read_to_string(format!("{}/tests/exec/h100/{name}.txt", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let withhold = |line: &str| {
        let mut prefixes = WITHHELD_ATTRIBUTES.iter().map(|attribute| format!("attribute {attribute}: "));
        prefixes.find(|prefix| line.starts_with(prefix)).map_or(line.to_owned(), |prefix| prefix + "Ok(0)")
    };
    let (ours, _) = finish(&mut scenario(name), 0);
    let wrong: Vec<_> = ours.lines().zip(recorded.lines().map(withhold)).filter(|(ours, h100)| ours != h100).collect();
    assert!(wrong.is_empty(), "ours, then the H100's: {wrong:#?}");
    assert_eq!(ours.lines().count(), recorded.lines().count());
}

fn handles_threads_and_forks_are_safe() {
    for name in ["stale_handles", "many_threads", "threads_and_forks"] {
        assert_eq!(finish(&mut scenario(name), 0).1, "", "{name}");
    }
}

fn the_status_is_the_commands() {
    assert_eq!(finish(exec(&[]).args(["sh", "-c", "echo $0; exit 7", "--threads"]), 7).0, "--threads\n");
    finish(exec(&[]).args(["sh", "-c", "kill -TERM $$"]), 128 + libc::SIGTERM);
    assert!(finish(exec(&[]).arg("no-such-program"), 2).1.contains("cannot run \"no-such-program\""));
    assert!(finish(exec(&[]).arg("true").env("PTXLAB_SIMD", "sse9"), 2).1.contains("PTXLAB_SIMD"));
}

fn rustc_runs_despite_its_thread_local_data() {
    assert!(finish(exec(&[]).args(["rustc", "--version"]), 0).0.starts_with("rustc"));
}

fn a_lack_fails_a_command_that_swallows_it() {
    let (_, stderr) = finish(&mut scenario("lacking"), 1);
    assert_eq!(stderr.matches("ptxlab: error: cuCheckpointProcessLock is not supported").count(), 1, "{stderr}");
}

fn faults_and_wrong_ptx_are_printed() {
    let (_, stderr) = finish(&mut scenario("wild_access"), 0);
    assert!(stderr.contains("affine") && stderr.matches("ptxlab: error:").count() == 1, "{stderr}");
    let (_, stderr) = finish(&mut scenario("wrong_ptx"), 0);
    assert!(stderr.contains("<module 1>:4:") && stderr.contains(".global .oops x;"), "{stderr}");
}

fn a_timeout_or_deadlock_ends_the_launch() {
    let (stdout, stderr) = finish(&mut with_scenario(exec(&["--timeout", "0.05", "--threads", "1"]), "spin"), 1);
    assert!(stdout.contains("synchronize: 702") && stderr.contains("forever"), "{stdout}{stderr}");
    assert!(finish(&mut scenario("deadlock"), 1).1.contains("await_flag"));
}

fn ctrl_c_stops_a_kernel() {
    for (name, status) in [("spin", 130), ("spin_like_python", 42)] {
        for (whole_group, under_a_shell) in [(true, false), (false, false), (false, true)] {
            let mut command = exec(&[]);
            if under_a_shell {
                command.args(["sh", "-c", "trap : INT; \"$@\"; exit $?", "sh"]);
            }
            let mut command = with_scenario(command, name);
            let mut child = command.process_group(0).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
            BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
            let id = child.id() as i32;
            // SAFETY: `kill` has no preconditions.
            unsafe { libc::kill(if whole_group { -id } else { id }, libc::SIGINT) };
            let (_, stderr) = expect(child.wait_with_output().unwrap(), status);
            assert!(stderr.contains("forever"), "{name}, {whole_group}, {under_a_shell}: {stderr}");
        }
    }
}

fn the_library_is_unpacked_wherever_it_can_be() {
    finish(scenario("stale_handles").env("XDG_CACHE_HOME", "/dev/null/unwritable"), 0);
    let cache = tempfile::tempdir().unwrap();
    finish(scenario("stale_handles").env("XDG_CACHE_HOME", cache.path()), 0);
    let folder = fs::read_dir(cache.path().join("ptxlab")).unwrap().next().unwrap().unwrap().path();
    fs::write(folder.join("libcuda.so.1"), "cut short").unwrap();
    finish(scenario("stale_handles").env("XDG_CACHE_HOME", cache.path()), 0);
}

fn the_gpu_backend_works_on_our_library() {
    let run = |kernel: &str, args: &[&str], status| {
        let file = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/kernels.ptx");
        let options = ["run", file, "--device", "gpu", "--grid", "1", "--block", "3", "--kernel", kernel];
        finish(exec(&[]).arg(PTXLAB).args(options).args(args), status)
    };
    assert_eq!(run("affine", &["x=range:u32:3", "10", "1"], 0).0, "# x: u32[3]\n1 11 21\n");
    assert!(run("traps", &[], 1).1.contains("CUDA_ERROR_LAUNCH_FAILED"));
    assert!(run("forever", &["zeros:u32:1", "--timeout", "0.05"], 1).1.contains("timed out"));
}
