//! Builds this package's library a second time, as the `libcuda.so.1` that the executable carries inside it.
//!
//! `cargo install` and maturin each install executables only, so the library cannot travel as a file of its own.

use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// Set by tools that only check the code. Plain `cargo check` looks like a build from here, hence the last one.
const CHECK_ONLY: [&str; 3] = ["CLIPPY_ARGS", "DOCS_RS", "PTXLAB_CHECK_ONLY"];

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_default()
}

fn main() {
    println!("cargo::rustc-check-cfg=cfg(libcuda)");
    println!("cargo::rerun-if-changed=build.rs");
    // The nested build has no features, which also ends the recursion.
    if !cfg!(feature = "cli") || variable("CARGO_CFG_TARGET_OS") != "linux" || variable("CARGO_CFG_TARGET_ENV") != "gnu"
    {
        return;
    }
    for name in CHECK_ONLY {
        println!("cargo::rerun-if-env-changed={name}");
    }
    let out = PathBuf::from(variable("OUT_DIR"));
    let library = if CHECK_ONLY.iter().any(|name| env::var_os(name).is_some()) { Vec::new() } else { build(&out) };
    let mut hash = DefaultHasher::new();
    hash.write(&library);
    println!("cargo::rustc-env=LIBCUDA_HASH={:016x}", hash.finish());
    fs::write(out.join("libcuda.so"), library).expect("cannot write to OUT_DIR");
}

fn build(out: &Path) -> Vec<u8> {
    let crates = fs::read_dir("crates").into_iter().flatten().flatten().map(|entry| entry.path());
    let own = ["Cargo.toml", "Cargo.lock", "src/lib.rs", "src/check", "src/cuda", "src/device", "src/profile"]
        .map(PathBuf::from);
    for source in crates.flat_map(|folder| [folder.join("Cargo.toml"), folder.join("src")]).chain(own) {
        if source.exists() {
            println!("cargo::rerun-if-changed={}", source.display());
        }
    }

    let (target, folder, nested) = (variable("TARGET"), variable("PROFILE"), out.join("nested"));
    let profile = if folder == "release" { "release" } else { "dev" };
    let mut cargo = Command::new(variable("CARGO"));
    cargo.args(["rustc", "--lib", "--crate-type=cdylib", "--no-default-features", "--profile", profile]);
    cargo.args(["--target", &target, "--target-dir"]).arg(&nested).env("CARGO_BUILD_BUILD_DIR", &nested);
    // A panic must be caught before it reaches the program.
    cargo.args(["--config", &format!("profile.{profile}.panic='unwind'")]);
    // Clients close the library after probing for it, and may define functions with the names of ours.
    cargo.args(["--", "--cfg=libcuda", "-Clink-arg=-Wl,-z,nodelete,-Bsymbolic-functions"]);
    // Of the usual linkers, only lld takes a version script beside rustc's own. Rust's toolchains come with it.
    let sysroot = Command::new(variable("RUSTC")).arg("--print=sysroot").output().expect("cannot start rustc").stdout;
    let lld = format!("{}/lib/rustlib/{}/bin/gcc-ld", String::from_utf8_lossy(&sysroot).trim(), variable("HOST"));
    let script = format!("--version-script={}/src/cuda/runtime/versions.map", variable("CARGO_MANIFEST_DIR"));
    cargo.args([&format!("-B{lld}"), "-fuse-ld=lld", "-Xlinker", &script].map(|arg| format!("-Clink-arg={arg}")));
    let status = cargo.env_remove("RUSTC_WORKSPACE_WRAPPER").status().expect("cannot start cargo");
    assert!(status.success(), "building libcuda.so failed");
    fs::read(nested.join(target).join(folder).join("libptxlab.so")).expect("cannot read the library just built")
}
