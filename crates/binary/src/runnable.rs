//! Chooses, among the forms of one unit, the PTX to run and the cubin that a GPU would load.

use crate::cubin::{Cubin, Section};
use crate::fatbin::Entry;
use crate::lines::SourceLines;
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
    let is_only_text = texts.clone().count() == 1;
    let lines = texts.clone().next().and_then(|_| SourceLines::read(&cubin));
    let recover = |section: &Section<'_>| {
        let text: Vec<u8> = section.data.iter().map(|&byte| if byte == 0 { b'\n' } else { byte }).collect();
        lines.as_ref().map(|lines| lines.restore(section.name, is_only_text, &text)).unwrap_or(text)
    };
    Ok(texts.map(recover).collect())
}

#[cfg(test)]
mod tests {
    const CUBIN: &[u8] = include_bytes!("../tests/data/lines.cubin");

    #[test]
    fn recovered_ptx_has_the_lines_of_its_source() {
        let text = String::from_utf8(super::embedded_ptx(CUBIN).unwrap().remove(0)).unwrap();
        let lines_of = |opcode: &str| -> Vec<Vec<&str>> {
            let instructions = text.lines().filter(|line| line.contains(opcode));
            instructions
                .map(|line| line.split(".loc ").skip(1).filter_map(|loc| loc.split(' ').nth(1)).collect())
                .collect()
        };
        assert_eq!(lines_of("ld.global"), [["9", "6", "3"]]);
        assert_eq!(lines_of("st.global"), [["10"], ["13"]]);
        assert!(text.contains("lines.cu\""));
    }

    #[test]
    fn corrupt_line_tables_cost_only_the_lines() {
        let cubin = super::Cubin::parse(CUBIN).unwrap();
        for name in [".debug_line", ".nv_debug_line_sass"] {
            let table = cubin.section(name).unwrap().data;
            let start = table.as_ptr().addr() - CUBIN.as_ptr().addr();
            for (place, byte) in
                (start..start + table.len()).flat_map(|place| [0, 1, 0x7f, 0x90, 0xff].map(|byte| (place, byte)))
            {
                let mut corrupt = CUBIN.to_vec();
                corrupt[place] = byte;
                assert!(String::from_utf8_lossy(&super::embedded_ptx(&corrupt).unwrap()[0]).contains("ld.global"));
            }
        }
    }
}
