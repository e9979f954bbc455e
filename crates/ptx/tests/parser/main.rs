//! The parser, through its public interface. Where the ISA leaves doubt, expected values are what ptxas 13.0 gives.

mod bodies;
mod constants;
mod errors;
mod fuzz;
mod limits;
mod linking;
mod modules;
mod names;

use ptxlab_ptx::{Error, Module};

const SAMPLE: &str = include_str!("sample.ptx");

/// A module that has `text` from its second line on.
fn with_header(text: &str) -> String {
    format!(".version 9.0 .target sm_90 .address_size 64\n{text}")
}

/// A module with one kernel, which has `statements` from the module's second line on.
fn in_kernel(statements: &str) -> String {
    format!(".version 9.0 .target sm_90 .address_size 64 .entry k() {{\n{statements}\n}}")
}

/// Parses a module and all its bodies.
fn parse_all(text: impl AsRef<[u8]>) -> Result<Module, Error> {
    let module = Module::parse("test.ptx", text.as_ref())?;
    for function in module.functions.iter().filter(|function| function.body.is_some()) {
        module.body(function)?;
    }
    Ok(module)
}

#[track_caller]
fn accepted(text: impl AsRef<[u8]>) -> Module {
    parse_all(text).unwrap_or_else(|error| panic!("{error}"))
}
