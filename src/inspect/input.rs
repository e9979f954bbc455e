//! Walks the files of an input.

use std::collections::HashMap;
use std::path::{MAIN_SEPARATOR, Path};

use ptxlab_binary::container::{self, Contents, Image};

use super::{Architecture, Error, Result};

/// Calls `visit` with the path, the name within the input and the contents of each file.
pub(super) fn for_each_file(input: &Path, mut visit: impl FnMut(&Path, &str, &Contents) -> Result<()>) -> Result<()> {
    if !input.is_dir() {
        return visit(input, &input.file_name().unwrap_or_default().to_string_lossy(), &Contents::open(input)?);
    }
    for path in container::files_under(input)? {
        let name = path.strip_prefix(input).unwrap_or(&path).to_string_lossy().replace(MAIN_SEPARATOR, "/");
        visit(&path, &name, &Contents::open(&path)?)?;
    }
    Ok(())
}

/// Calls `visit` with each image that `wanted` picks by its index among those of its architecture, and its bytes.
pub(crate) fn for_each_image(
    input: &super::Input,
    wanted: impl Fn(Architecture, usize) -> bool,
    mut visit: impl FnMut(&Image<'_>, usize, &[u8]) -> Result<()>,
) -> Result<()> {
    if let Some(report) = &input.stored_report {
        return Err(Error::new("a stored report holds no code; give the binary itself").within(report));
    }
    let mut counts = HashMap::new();
    let mut buffer = Vec::new();
    for_each_file(input.path.as_ref(), |path, _, bytes| {
        container::visit_images(&path.to_string_lossy(), bytes, &mut |images| {
            for image in images {
                let count = counts.entry(image.entry.architecture).or_insert(0);
                let index = std::mem::replace(count, *count + 1);
                if wanted(image.entry.architecture, index) {
                    visit(image, index, unpack(image, &mut buffer).map_err(|error| error.within(image))?)?;
                }
            }
            Ok(())
        })
    })
}

/// The bytes of an image: unpacked, or as they are stored when we cannot unpack them.
pub(super) fn unpack<'a>(image: &'a Image<'_>, buffer: &'a mut Vec<u8>) -> Result<&'a [u8]> {
    match image.entry.compression {
        ptxlab_binary::fatbin::Compression::Unknown => Ok(image.entry.payload),
        _ => image.entry.unpack(buffer),
    }
}
