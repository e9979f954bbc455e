//! Finds the fatbins in host code: ELF and PE files and COFF objects.

use std::collections::HashSet;
use std::ops::Range;

use object::{Object, ObjectKind, ObjectSection};

use super::{Image, Place};
use crate::fatbin::{self, Fatbin};
use crate::{CodeKind, Error, Result, slice_at};

/// The images of a host file. Those that cuobjdump lists come first, in its order.
pub(super) fn images<'a>(bytes: &'a [u8], place: &Place) -> Result<Vec<Image<'a>>> {
    let file = object::File::parse(bytes)?;
    let (mut finished, mut relocatable, mut known) = (Vec::new(), Vec::new(), Vec::new());
    for section in file.sections() {
        let name = String::from_utf8_lossy(section.name_bytes()?);
        let Some((offset, size)) = section.file_range().filter(|&(_, size)| size > 0) else { continue };
        let within = |error: Error| error.within(format!("section {name}"));
        let data = slice_at(bytes, offset, size).ok_or_else(|| within(Error::new("the file ends inside it")))?;
        // PE files cut names to eight characters.
        let images = match &*name {
            ".nv_fatbin" | ".nv_fatb" => &mut finished,
            "__nv_relfatbin" | "__nv_rel" => &mut relocatable,
            _ => continue,
        };
        known.push(offset as usize..offset as usize + data.len());
        if known.iter().map(Range::len).sum::<usize>() > bytes.len() {
            return Err(within(Error::new("it overlaps another section")));
        }
        images.extend(fatbin_run(data, offset as usize, place).map_err(within)?);
    }
    if file.kind() != ObjectKind::Relocatable {
        // A linked program still carries the inputs of the device linker. Only their PTX adds to its output.
        let cubins = finished.iter().map(|image| image.entry.architecture).filter(|a| a.kind == CodeKind::Cubin);
        let linked: HashSet<_> = cubins.map(|architecture| architecture.sm).collect();
        relocatable.retain(|image| {
            image.entry.architecture.kind == CodeKind::Ptx || !linked.contains(&image.entry.architecture.sm)
        });
    }
    finished.append(&mut relocatable);

    known.sort_by_key(|range| range.start);
    known.push(bytes.len()..bytes.len());
    let mut start = 0;
    for range in known {
        finished.extend(scan(bytes, start..range.start.max(start), place));
        start = start.max(range.end);
    }
    Ok(finished)
}

/// The images of fatbins that follow one another, with zero bytes between. `base` is where `bytes` are in the file.
pub(super) fn fatbin_run<'a>(bytes: &'a [u8], base: usize, place: &Place) -> Result<Vec<Image<'a>>> {
    let mut images = Vec::new();
    let mut offset = 0;
    while let Some(padding) = bytes[offset..].iter().position(|&byte| byte != 0) {
        offset += padding;
        let start = base + offset;
        let fatbin = Fatbin::parse(&bytes[offset..]).map_err(|error| error.within(format!("fatbin at {start:#x}")))?;
        offset += fatbin.size;
        images.extend(images_of(fatbin, start, place));
    }
    Ok(images)
}

/// Libraries also keep fatbins as ordinary data. The magic number counts there only if whole entries follow it.
fn scan<'a>(bytes: &'a [u8], range: Range<usize>, place: &Place) -> Vec<Image<'a>> {
    /// Each false start may be walked to the end of the file, so their number is bounded.
    const MAX_FALSE_STARTS: usize = 1000;

    let signature = [&fatbin::MAGIC[..], &[1, 0, fatbin::HEADER_BYTES as u8, 0]].concat();
    let finder = memchr::memmem::Finder::new(&signature);
    let mut images = Vec::new();
    let (mut offset, mut false_starts) = (range.start, 0);
    while let Some(distance) = finder.find(&bytes[offset..range.end]).filter(|_| false_starts < MAX_FALSE_STARTS) {
        let start = offset + distance;
        match Fatbin::parse(&bytes[start..range.end]) {
            Ok(fatbin) => {
                offset = start + fatbin.size;
                images.extend(images_of(fatbin, start, place));
            }
            Err(_) => (offset, false_starts) = (start + signature.len(), false_starts + 1),
        }
    }
    images
}

fn images_of<'a>(fatbin: Fatbin<'a>, offset: usize, place: &Place) -> impl Iterator<Item = Image<'a>> {
    let numbered = fatbin.entries.into_iter().zip(1..);
    numbered.map(move |(entry, number)| Image { place: place.clone(), in_fatbin: Some((offset, number)), entry })
}
