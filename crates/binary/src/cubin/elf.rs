//! The ELF layer of a cubin: sections, symbols and relocations, checked once.

use object::LittleEndian;
use object::elf::FileHeader64;
use object::read::elf::{FileHeader, SectionHeader, SectionTable, Sym};

use crate::{Error, Result};

const LE: LittleEndian = LittleEndian;
type Header = FileHeader64<LittleEndian>;

/// Sections, symbols and names may overlap, so a small file could describe far more bytes than it has.
const MAX_OVERLAP: u64 = 16;

/// A section.
#[derive(Clone, Debug)]
pub struct Section<'a> {
    /// Its name. Sections are told apart by name, because their types differ between objects and linked cubins.
    pub name: &'a str,
    /// The memory it describes.
    pub size: u64,
    /// The alignment of that memory.
    pub alignment: u64,
    /// Its contents; empty for shared, local and zeroed memory.
    pub data: &'a [u8],
    /// The addresses that the linker or driver writes into it, by offset. Those of debug data are left out.
    pub relocations: Vec<Relocation>,
    pub(super) flags: u64,
    pub(super) info: u32,
}

/// An entry of the symbol table.
#[derive(Clone, Debug)]
pub struct Symbol<'a> {
    /// Its name, as mangled.
    pub name: &'a str,
    /// What it names.
    pub kind: SymbolKind,
    /// The index of the section that defines it.
    pub section: Option<usize>,
    /// Its offset in that section; before linking, the alignment of a shared variable.
    pub value: u64,
    /// Its size in bytes.
    pub size: u64,
    /// Whether other units can refer to it.
    pub is_exported: bool,
    /// Marks for kernels, managed memory and state spaces.
    pub flags: u8,
}

/// What a symbol names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolKind {
    /// A kernel, a device function, or a callee that was copied into a kernel.
    Function,
    /// Data in any state space.
    Variable,
    /// A section, label, texture or anything else.
    Other,
}

/// A place that gets the address of a symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    /// Where in its section.
    pub offset: u64,
    /// Which bits get which part of the address.
    pub kind: u32,
    /// A valid index into the symbols.
    pub symbol: usize,
    /// Bytes added to the address.
    pub addend: i64,
}

pub(super) struct Elf<'a> {
    pub sections: Vec<Section<'a>>,
    pub symbols: Vec<Symbol<'a>>,
    pub is_linked: bool,
}

/// Counts the bytes that a file describes, to keep the work in proportion to its size.
struct Budget(u64);

impl Budget {
    fn spend(&mut self, bytes: u64) -> Result<()> {
        self.0 = self.0.checked_sub(bytes).ok_or_else(|| Error::new("corrupt: its sections or symbols overlap"))?;
        Ok(())
    }

    fn name<'a>(&mut self, bytes: &'a [u8]) -> Result<&'a str> {
        self.spend(bytes.len() as u64)?;
        str::from_utf8(bytes).map_err(|_| Error::new("its name is not text"))
    }
}

impl<'a> Elf<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let header = Header::parse(bytes)?;
        let table = header.sections(LE, bytes)?;
        // Program headers come last, so nothing else would notice a file that lacks only its end.
        header.program_headers(LE, bytes)?;
        let mut budget = Budget(bytes.len() as u64 * MAX_OVERLAP);
        let mut sections = read_sections(bytes, &table, &mut budget)?;
        let symbols = read_symbols(bytes, &table, &sections, &mut budget)?;
        for (index, header) in table.enumerate() {
            add_relocations(bytes, header, &mut sections, symbols.len())
                .map_err(|error| error.within(format!("section {}", sections[index.0].name)))?;
        }
        for section in &mut sections {
            section.relocations.sort_by_key(|relocation| (relocation.offset, relocation.kind));
        }
        Ok(Self { sections, symbols, is_linked: header.e_type(LE) != object::elf::ET_REL })
    }
}

fn read_sections<'a>(
    bytes: &'a [u8],
    table: &SectionTable<'a, Header>,
    budget: &mut Budget,
) -> Result<Vec<Section<'a>>> {
    let mut read = |header: &'a <Header as FileHeader>::SectionHeader| -> Result<Section<'a>> {
        let name = budget.name(table.section_name(LE, header)?)?;
        // Before linking, these have a vendor type and a size, but no bytes in the file.
        let unmirrored = name.strip_prefix(".nv.merc").unwrap_or(name);
        let is_unbacked = unmirrored == ".nv.global"
            || [".nv.shared", ".nv.local", ".nv_debug.shared"].iter().any(|prefix| unmirrored.starts_with(prefix));
        let data = if is_unbacked { &[] } else { header.data(LE, bytes)? };
        budget.spend(data.len() as u64)?;
        let (size, flags, info) = (header.sh_size(LE), header.sh_flags(LE).0, header.sh_info(LE));
        Ok(Section { name, size, alignment: header.sh_addralign(LE), data, relocations: Vec::new(), flags, info })
    };
    table
        .enumerate()
        .map(|(index, header)| read(header).map_err(|e| e.within(format!("section {}", index.0))))
        .collect()
}

fn read_symbols<'a>(
    bytes: &'a [u8],
    table: &SectionTable<'a, Header>,
    sections: &[Section<'a>],
    budget: &mut Budget,
) -> Result<Vec<Symbol<'a>>> {
    /// The type of every variable before linking.
    const CUDA_OBJECT: u8 = 13;

    let symbols = table.symbols(LE, bytes, object::elf::SHT_SYMTAB)?;
    let mut read = |index, symbol: &'a <Header as FileHeader>::Sym| -> Result<Symbol<'a>> {
        let section = symbols.symbol_section(LE, symbol, index)?.map(|section| section.0);
        let kind = match symbol.st_type() {
            object::elf::STT_FUNC => SymbolKind::Function,
            kind if kind == object::elf::STT_OBJECT || kind.0 == CUDA_OBJECT => SymbolKind::Variable,
            _ => SymbolKind::Other,
        };
        let size = symbol.st_size(LE);
        if let Some(section) = section {
            let section = sections.get(section).ok_or_else(|| Error::new("its section does not exist"))?;
            if kind == SymbolKind::Variable {
                budget.spend(size.min(section.data.len() as u64))?;
            }
        }
        let name = budget.name(symbols.symbol_name(LE, symbol)?)?;
        let (value, flags) = (symbol.st_value(LE), symbol.st_other().0);
        Ok(Symbol { name, kind, section, value, size, is_exported: !symbol.is_local(), flags })
    };
    symbols.enumerate().map(|(at, symbol)| read(at, symbol).map_err(|e| e.within(format!("symbol {}", at.0)))).collect()
}

fn add_relocations(
    bytes: &[u8],
    header: &<Header as FileHeader>::SectionHeader,
    sections: &mut [Section<'_>],
    symbol_count: usize,
) -> Result<()> {
    let plain = header.rel(LE, bytes)?.map_or(&[][..], |(entries, _)| entries);
    let with_addend = header.rela(LE, bytes)?.map_or(&[][..], |(entries, _)| entries);
    if plain.is_empty() && with_addend.is_empty() {
        return Ok(());
    }
    let target =
        sections.get_mut(header.sh_info(LE) as usize).ok_or_else(|| Error::new("its target does not exist"))?;
    if target.is_debug() {
        return Ok(());
    }
    for entry in plain.iter().map(|&entry| entry.into()).chain(with_addend.iter().copied()) {
        let (offset, info, addend) = (entry.r_offset.get(LE), entry.r_info.get(LE), entry.r_addend.get(LE));
        let symbol = (info >> 32) as usize;
        if symbol >= symbol_count {
            return Err(Error::new(format!(
                "the relocation for +{offset:#x} names symbol {symbol}, which does not exist"
            )));
        }
        target.relocations.push(Relocation { offset, kind: info as u32, symbol, addend });
    }
    Ok(())
}

impl Section<'_> {
    /// Whether only debuggers and profilers read it.
    pub fn is_debug(&self) -> bool {
        self.name.contains(".debug_") || self.name.contains(".nv_debug_")
    }

    /// For a constant bank, its number and the function it belongs to, unless the whole unit shares it.
    pub fn constant_bank(&self) -> Option<(u32, Option<&str>)> {
        let rest = self.name.strip_prefix(".nv.constant")?;
        let (number, function) = rest.split_once('.').map_or((rest, None), |(number, name)| (number, Some(name)));
        Some((number.parse().ok()?, function))
    }

    /// The relocations within `size` bytes from `start`.
    pub fn relocations_in(&self, start: u64, size: u64) -> &[Relocation] {
        let position = |offset| self.relocations.partition_point(|relocation| relocation.offset < offset);
        &self.relocations[position(start)..position(start.saturating_add(size))]
    }
}
