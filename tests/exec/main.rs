//! `ptxlab exec` and the library that it provides. This executable is also the client that it runs.
//!
//! On a GPU, `cargo test --test exec -- --scenario NAME` prints the transcript to keep in `h100/NAME.txt`.

#![allow(unsafe_code, reason = "calls the C interface")]

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[macro_use]
mod client;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod contract;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod programs;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod textures;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod trials;

fn main() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    match &std::env::args().collect::<Vec<_>>()[1..] {
        [flag, name] if flag == "--scenario" => contract::SCENARIOS
            .iter()
            .chain(programs::SCENARIOS)
            .chain(textures::SCENARIOS)
            .find(|scenario| scenario.0 == name)
            .unwrap()
            .1(),
        _ => libtest_mimic::run(&libtest_mimic::Arguments::from_args(), trials::all()).exit(),
    }
}
