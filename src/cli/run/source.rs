//! Finds the kernel to run in PTX, CUDA source, or anything that `inspect` reads.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail};
use ptxlab::inspect::{self, Units};
use ptxlab::{Device, Error, Kernel};

use super::nvrtc;

/// The architecture whose code is preferred.
pub const SM: u32 = 90;
const HOW_TO_GET_PTX: &str = "compile with `-gencode arch=compute_90,code=compute_90` or with `-lineinfo`";

pub fn load_kernel(device: &Device, file: &Path, name: Option<&str>) -> Result<Kernel> {
    let (shown, extension) = (file.to_string_lossy(), file.extension().unwrap_or_default().to_ascii_lowercase());
    let read = || fs::read(file).with_context(|| format!("cannot read {file:?}"));
    if extension == "cu" {
        let (ptx, instance) = nvrtc::compile(file, read()?, name, SM)?;
        return Ok(device.find_kernel(&shown, &[(format!("{shown} (PTX)"), ptx)], instance.as_deref().or(name))?);
    }
    // A pipe can be read only once, and the PTX parser has the best words for a file of no known kind.
    let may_be_binary = extension != "ptx" && (file.is_file() || file.is_dir());
    let Units { mut ptx, without_ptx } = if may_be_binary { inspect::units(file, SM)? } else { Units::default() };
    if ptx.is_empty() {
        if without_ptx > 0 {
            bail!("{file:?} has machine code but no PTX, which is what ptxlab runs; {HOW_TO_GET_PTX}");
        }
        let text = if file.is_dir() { bail!("{file:?} has no CUDA device code") } else { read()? };
        if text.starts_with(b"\x7fELF") {
            bail!("{file:?} has no CUDA device code");
        }
        ptx.push((shown.to_string(), text));
    }
    match device.find_kernel(&shown, &ptx, name) {
        Err(Error::NotFound(message)) if without_ptx > 0 && name.is_some() => {
            bail!("{message}\nnote: some of its code has no PTX and was not searched; {HOW_TO_GET_PTX}")
        }
        result => Ok(result?),
    }
}
