//! Chooses, among the forms of one unit, the PTX to run and the cubin that a GPU would load.

use crate::cubin::Cubin;
use crate::fatbin::Entry;
use crate::{Architecture, CodeKind, Result};

/// The PTX modules that stand for `entries` on architecture `sm`: none, one, or several that must be linked.
///
/// PTX for a later architecture is the last resort, since libraries often carry only their newest.
pub fn ptx(entries: &[Entry<'_>], sm: u32) -> Result<Vec<Vec<u8>>> {
    let mut ranked: Vec<&Entry<'_>> = entries.iter().collect();
    ranked.sort_by_key(|entry| (entry.architecture.kind != CodeKind::Ptx, distance(entry.architecture, sm)));
    let mut buffer = Vec::new();
    for entry in ranked {
        let modules = match entry.architecture.kind {
            CodeKind::Ptx => vec![entry.unpack(&mut buffer)?.to_vec()],
            CodeKind::Cubin => embedded_ptx(entry.unpack(&mut buffer)?)?,
            _ => continue,
        };
        if !modules.is_empty() {
            return Ok(modules);
        }
    }
    Ok(Vec::new())
}

/// The cubin that a GPU of architecture `sm` would load.
pub fn cubin<'e, 'a>(entries: &'e [Entry<'a>], sm: u32) -> Option<&'e Entry<'a>> {
    let fits = |code: Architecture| code.kind == CodeKind::Cubin && code.sm / 10 == sm / 10 && code.sm <= sm;
    entries.iter().filter(|entry| fits(entry.architecture)).min_by_key(|entry| distance(entry.architecture, sm))
}

fn distance(code: Architecture, sm: u32) -> impl Ord {
    (code.sm > sm, code.sm.abs_diff(sm), code.suffix.is_some() != (code.sm == sm))
}

/// A cubin with line info keeps the PTX of each of its units, with NUL between the lines.
fn embedded_ptx(bytes: &[u8]) -> Result<Vec<Vec<u8>>> {
    if Cubin::is_unknown_version(bytes) {
        return Ok(Vec::new());
    }
    let cubin = Cubin::parse(bytes)?;
    let texts = cubin.sections.iter().filter(|section| section.name.starts_with(".nv_debug_ptx_txt"));
    Ok(texts.map(|text| text.data.iter().map(|&byte| if byte == 0 { b'\n' } else { byte }).collect()).collect())
}
