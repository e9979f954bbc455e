//! The PTX that a binary's kernels can be run from.

use std::path::Path;

use ptxlab_binary::container::{self, Image};
use ptxlab_binary::runnable;

use super::Result;
use super::input::for_each_file;

/// The PTX of a file or folder.
#[derive(Debug, Default)]
pub struct Units {
    /// Each is a name for messages and a PTX module.
    pub ptx: Vec<(String, Vec<u8>)>,
    /// How many fatbins and cubins have no PTX.
    pub without_ptx: usize,
}

/// From each fatbin, the PTX that suits architecture `sm` best; from a cubin, the PTX that came with its line info.
pub fn units(input: &Path, sm: u32) -> Result<Units> {
    let fatbin = |image: &Image<'_>| image.in_fatbin.map(|(offset, _)| offset);
    let mut units = Units::default();
    for_each_file(input, |path, _, bytes| {
        container::visit_images(&path.to_string_lossy(), bytes, &mut |images| {
            for forms in images.chunk_by(|a, b| a.place == b.place && fatbin(a) == fatbin(b)) {
                let entries: Vec<_> = forms.iter().map(|image| image.entry.clone()).collect();
                let found = runnable::ptx(&entries, sm).map_err(|error| error.within(&forms[0]))?;
                units.without_ptx += usize::from(found.is_empty());
                units.ptx.extend(found.into_iter().map(|text| (forms[0].place.to_string(), text)));
            }
            Ok(())
        })
    })?;
    Ok(units)
}
