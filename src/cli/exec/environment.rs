//! The variables that make a command and its children use our library.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::Path;

use super::library::FILE;

/// Documented switches of clients, which make them hand over PTX. The user's own values win.
const SWITCHES: [(&str, &str); 2] = [("CUPY_COMPILE_WITH_PTX", "1"), ("PYCUDA_DEFAULT_NVCC_FLAGS", "-lineinfo")];

/// The value of a list with `first` before what it has. An empty entry would stand for the working folder.
fn prepend(name: &'static str, first: impl AsRef<OsStr>) -> (&'static str, OsString) {
    let inherited = env::var_os(name).filter(|value| !value.is_empty());
    let parts: Vec<OsString> = [first.as_ref().to_owned()].into_iter().chain(inherited).collect();
    (name, parts.join(OsStr::new(":")))
}

pub fn variables(folder: &Path) -> Vec<(&'static str, OsString)> {
    // The search path serves those who look for the files. Preloading beats DT_RPATH, and replaces static runtimes.
    let mut variables = vec![prepend("LD_LIBRARY_PATH", folder), prepend("LD_PRELOAD", folder.join(FILE))];
    // AddressSanitizer otherwise insists on being the first library.
    variables.push(prepend("ASAN_OPTIONS", "verify_asan_link_order=0"));
    let switches = SWITCHES.map(|(name, value)| (name, value.into()));
    let defaults = switches.into_iter().chain([("TRITON_LIBCUDA_PATH", folder.into())]);
    variables.extend(defaults.filter(|(name, _)| env::var_os(name).is_none()));
    variables
}
