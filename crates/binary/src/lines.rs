//! Puts source lines back into the PTX that a cubin keeps, from which the assembler has stripped them.
//!
//! Two DWARF line tables cover the same machine code: one names lines of the source, and one lines of the PTX.

use std::collections::BTreeMap;
use std::fmt::Write;

use gimli::{DebugLine, DebugLineOffset, DwLne, EndianSlice, LineInstruction, LineRow, LittleEndian, Reader};

use crate::cubin::Cubin;

/// NVIDIA's opcode for inlined code. It gives the row of the call, counted from 1 in its sequence.
const INLINED_AT: DwLne = DwLne(0x90);
/// Our `.file` directives start here, clear of any that the text still has.
const FIRST_FILE: usize = 1 << 20;
const MAX_INLINE_DEPTH: usize = 64;

struct Row {
    address: u64,
    /// An index into the table's files.
    file: Option<usize>,
    line: u64,
    inlined_at: usize,
}

/// A sequence of rows for each function.
#[derive(Default)]
struct Table {
    files: Vec<String>,
    sequences: Vec<Vec<Row>>,
}

impl Table {
    fn read(cubin: &Cubin<'_>, name: &str) -> Option<Self> {
        let data = cubin.sections.iter().find(|section| section.name == name)?.data;
        let (mut table, mut offset) = (Self::default(), 0);
        while offset < data.len() {
            offset += table.read_unit(data, offset).ok()?;
        }
        Some(table)
    }

    /// Gives the unit's length.
    fn read_unit(&mut self, data: &[u8], offset: usize) -> gimli::Result<usize> {
        let mut program = DebugLine::new(data, LittleEndian).program(DebugLineOffset(offset), 8, None, None)?;
        let header = program.header().clone();
        let text = |name: gimli::AttributeValue<EndianSlice<'_, LittleEndian>>| match name {
            gimli::AttributeValue::String(name) => name.to_string_lossy().into_owned(),
            _ => String::new(),
        };
        let first_file = self.files.len();
        for file in header.file_names() {
            let folder = file.directory(&header).map(text).unwrap_or_default();
            self.files.push(std::path::Path::new(&folder).join(text(file.path_name())).to_string_lossy().into());
        }
        let (mut instructions, mut state) = (header.instructions(), LineRow::new(&header));
        let (mut rows, mut inlined_at) = (Vec::new(), 0);
        while let Some(instruction) = instructions.next_instruction(&header)? {
            if let LineInstruction::UnknownExtended(INLINED_AT, mut operands) = instruction {
                inlined_at = operands.read_uleb128()? as usize;
            } else if state.execute(instruction, &mut program)? {
                let file =
                    (state.file_index() as usize).checked_sub(1).filter(|&file| file < header.file_names().len());
                let line = state.line().map_or(0, u64::from);
                rows.push(Row { address: state.address(), file: file.map(|file| first_file + file), line, inlined_at });
                if state.end_sequence() {
                    self.sequences.push(std::mem::take(&mut rows));
                    inlined_at = 0;
                }
                state.reset(&header);
            }
        }
        Ok(header.unit_length() + usize::from(header.format().initial_length_size()))
    }
}

/// The `.loc` directives for the code at `address`: those of the calls around it, then its own.
fn directives(rows: &[Row], address: u64) -> Option<String> {
    let own = rows.get(rows.partition_point(|row| row.address <= address).checked_sub(1)?);
    let chain: Vec<_> =
        std::iter::successors(own, |row| rows.get(row.inlined_at.checked_sub(1)?)).take(MAX_INLINE_DEPTH).collect();
    let (mut text, mut caller) = (String::new(), String::new());
    for row in chain.into_iter().rev() {
        let place = format!("{} {} 0", FIRST_FILE + row.file?, u32::try_from(row.line).ok()?);
        write!(text, ".loc {place}{caller} ").ok()?;
        caller = format!(", function_name $L__inlined, inlined_at {place}");
    }
    Some(text)
}

/// The source lines of a cubin's PTX.
pub struct SourceLines {
    source: Table,
    ptx: Table,
}

impl SourceLines {
    /// Gives none if a table is missing or corrupt, or if the two are not of the same functions.
    pub fn read(cubin: &Cubin<'_>) -> Option<Self> {
        let [source, ptx] = [".debug_line", ".nv_debug_line_sass"].map(|name| Table::read(cubin, name));
        let (source, ptx) = (source?, ptx?);
        let ends =
            |table: &Table| table.sequences.iter().map(|rows| rows.last().map(|row| row.address)).collect::<Vec<_>>();
        (ends(&source) == ends(&ptx)).then_some(Self { source, ptx })
    }

    /// Adds them to `text`, the PTX of the section `name`. Its lines keep their numbers.
    pub fn restore(&self, name: &str, is_only_text: bool, text: &[u8]) -> Vec<u8> {
        let is_ours = |row: &&Row| is_only_text || row.file.is_some_and(|file| self.ptx.files[file].ends_with(name));
        let mut by_line = BTreeMap::new();
        for (source, ptx) in self.source.sequences.iter().zip(&self.ptx.sequences) {
            for row in ptx.iter().filter(is_ours) {
                by_line.entry(row.line).or_insert_with(|| directives(source, row.address));
            }
        }
        let mut restored = Vec::with_capacity(text.len());
        for (line, number) in text.split_inclusive(|&byte| byte == b'\n').zip(1..) {
            if let ([b'a'..=b'z' | b'@', .., b';'], Some(Some(directives))) = (line.trim_ascii(), by_line.get(&number))
            {
                restored.extend(directives.bytes());
            }
            restored.extend(line);
        }
        for (file, number) in self.source.files.iter().zip(FIRST_FILE..) {
            let file = file.replace(|c: char| c.is_control() || c == '"', "_").replace('\\', "/");
            restored.extend(format!("\n.file {number} \"{file}\"").bytes());
        }
        restored.extend(b"\n.section .debug_str { $L__inlined: .b8 0 }\n");
        restored
    }
}
