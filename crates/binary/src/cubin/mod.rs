//! A cubin is an ELF file with the machine code of one unit for one architecture.

mod attributes;
mod elf;

use std::collections::HashMap;

pub use attributes::{Attribute, Tag};
pub use elf::{Relocation, Section, Symbol, SymbolKind};

use crate::{Architecture, CodeKind, Error, Result, occupancy, u16_at, u32_at, u64_at};

const MACHINE_CUDA: u16 = 190;
const SYMBOL_IS_KERNEL: u8 = 0x10;
const UNKNOWN_STACK: u32 = u32::MAX;

/// A parsed cubin.
#[derive(Clone, Debug)]
pub struct Cubin<'a> {
    /// What it was compiled for.
    pub architecture: Architecture,
    /// False for relocatable device code that has not been through the device linker.
    pub is_linked: bool,
    /// Every section, by its index.
    pub sections: Vec<Section<'a>>,
    /// Every symbol, by its index.
    pub symbols: Vec<Symbol<'a>>,
    /// The functions that have a section of their own.
    pub functions: Vec<Function<'a>>,
}

/// A kernel or a device function. Its figures are those of `cuobjdump -res-usage`.
#[derive(Clone, Debug, Default)]
pub struct Function<'a> {
    /// Its name, as mangled.
    pub name: &'a str,
    /// The index of its symbol.
    pub symbol: usize,
    /// The index of the section with its code.
    pub section: usize,
    /// Whether the host can launch it.
    pub is_kernel: bool,
    /// Registers of a thread. From sm_90 it is 0 for a device function, whose registers count in its callers.
    pub registers: u32,
    /// The stack of a thread, with callees; `None` when recursion leaves it open, and 0 before linking.
    pub stack_bytes: Option<u32>,
    /// The function's own stack frame.
    pub frame_bytes: u32,
    /// Static shared memory, including `reserved_shared_bytes`.
    pub shared_bytes: u64,
    /// The part of `shared_bytes` that is the system's, which linked cubins include from sm_90 on.
    pub reserved_shared_bytes: u64,
    /// Its alignment. Dynamic shared memory anywhere in the unit raises that, and pads `shared_bytes` to it.
    pub shared_alignment: u64,
    /// Local memory outside the stack.
    pub local_bytes: u64,
    /// How many block barriers it uses.
    pub barriers: u32,
    /// The indices of the constant banks that are its own: parameters and literals.
    pub constant_banks: Vec<usize>,
    /// The records of its own `.nv.info` section.
    pub attributes: Vec<Attribute<'a>>,
}

/// The indirect calls of a unit. Each pair is a symbol index and a signature, which is the same in every unit.
#[derive(Clone, Debug, Default)]
pub struct IndirectCalls<'a> {
    /// Functions whose address is taken.
    pub targets: Vec<(usize, &'a [u8])>,
    /// Functions that call through a pointer.
    pub callers: Vec<(usize, &'a [u8])>,
}

impl<'a> Cubin<'a> {
    /// Whether `bytes` start like a cubin of any version.
    pub fn is_cubin(bytes: &[u8]) -> bool {
        bytes.starts_with(b"\x7fELF") && u16_at(bytes, 18) == Some(MACHINE_CUDA)
    }

    /// The size of the cubin that starts with these 64 bytes, for callers that have only its address.
    pub fn size_from_header(header: &[u8]) -> Option<u64> {
        // The tables of program headers and of section headers come last.
        let end = |offset, entry_size, count| {
            let size = u64::from(u16_at(header, entry_size)?) * u64::from(u16_at(header, count)?);
            u64_at(header, offset)?.checked_add(size)
        };
        Some(end(32, 54, 56)?.max(end(40, 58, 60)?))
    }

    /// The SM number in the ELF header, unless the cubin is of a class or ABI version that we do not know.
    pub fn sm(bytes: &[u8]) -> Option<u32> {
        let flags = u32_at(bytes, 48)?;
        match (bytes[4], bytes[8]) {
            (2, 7) => Some(flags & 0xff),
            (2, 8) => Some(flags >> 8 & 0xff),
            _ => None,
        }
    }

    /// Whether `bytes` are a cubin of a class or ABI version that [`Cubin::parse`] does not know.
    pub fn is_unknown_version(bytes: &[u8]) -> bool {
        Self::is_cubin(bytes) && bytes.len() >= 64 && Self::sm(bytes).is_none()
    }

    /// Reads the sections, symbols and functions.
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        if !Self::is_cubin(bytes) {
            return Err(Error::new("not a cubin"));
        }
        let sm = Self::sm(bytes).ok_or_else(|| Error::new("the ELF header is truncated or of an unknown version"))?;
        let elf::Elf { sections, symbols, is_linked } = elf::Elf::parse(bytes)?;
        let architecture = Architecture { kind: CodeKind::Cubin, sm, suffix: None };
        let mut cubin = Self { architecture, is_linked, sections, symbols, functions: Vec::new() };
        cubin.architecture.suffix = cubin.suffix(bytes);
        cubin.functions = cubin.read_functions()?;
        Ok(cubin)
    }

    /// The first section called `name`.
    pub fn section(&self, name: &str) -> Option<&Section<'a>> {
        self.sections.iter().find(|section| section.name == name)
    }

    /// ABI 7 has a flag for `a` targets. ABI 8 shows the suffix only in its note of the assembler's options.
    fn suffix(&self, bytes: &[u8]) -> Option<char> {
        const ABI_7_ARCHITECTURE_SPECIFIC: u32 = 0x800;
        if bytes[8] == 7 {
            return (u32_at(bytes, 48)? & ABI_7_ARCHITECTURE_SPECIFIC != 0).then_some('a');
        }
        let words = self.section(".note.nv.tkinfo")?.data.split(|byte| b" =\0".contains(byte));
        let mut targets = words.filter_map(|word| str::from_utf8(word).ok().filter(|word| word.starts_with("sm_")));
        targets.next()?.parse::<Architecture>().ok()?.suffix
    }

    fn read_functions(&self) -> Result<Vec<Function<'a>>> {
        let mut functions = Vec::new();
        let mut by_name = HashMap::new();
        for (index, symbol) in self.symbols.iter().enumerate() {
            let Some(section) = symbol.section.filter(|_| symbol.kind == SymbolKind::Function) else { continue };
            let code = &self.sections[section];
            if code.name.strip_prefix(".text.") != Some(symbol.name) {
                continue;
            }
            if by_name.insert(symbol.name, functions.len()).is_some() {
                return Err(Error::new(format!("function {} is defined twice", symbol.name)));
            }
            let is_kernel = symbol.flags & SYMBOL_IS_KERNEL != 0;
            functions.push(Function {
                name: symbol.name,
                symbol: index,
                section,
                is_kernel,
                // Older targets keep these two in the section header. A record overrides them.
                registers: code.info >> 24,
                barriers: (code.flags >> 20 & 0x1f) as u32,
                stack_bytes: Some(0),
                ..Function::default()
            });
        }
        if functions.len() != self.sections.iter().filter(|section| section.name.starts_with(".text.")).count() {
            return Err(Error::new("a code section has no function symbol"));
        }
        for (index, section) in self.sections.iter().enumerate() {
            let Some((kind, name)) = section.name.strip_prefix(".nv.").and_then(|rest| rest.split_once('.')) else {
                continue;
            };
            if let Some(&function) = by_name.get(name) {
                self.add_section(&mut functions[function], kind, index)?;
            }
        }
        self.add_unit_attributes(&mut functions)?;
        Ok(functions)
    }

    fn add_section(&self, function: &mut Function<'a>, kind: &str, index: usize) -> Result<()> {
        let section = &self.sections[index];
        match kind {
            "info" => {
                function.attributes = section.attributes()?;
                let barriers = function.attribute(Tag::BARRIERS).and_then(Attribute::number);
                function.barriers = barriers.unwrap_or(function.barriers);
            }
            "shared" => {
                (function.shared_bytes, function.shared_alignment) = (section.size, section.alignment);
                if self.is_linked && self.architecture.sm >= 90 && section.size >= occupancy::RESERVED_SHARED_BYTES {
                    function.reserved_shared_bytes = occupancy::RESERVED_SHARED_BYTES;
                }
            }
            "local" => function.local_bytes = section.size,
            _ if section.constant_bank().is_some() => function.constant_banks.push(index),
            _ => {}
        }
        Ok(())
    }

    /// Applies the records of `.nv.info`, which name their function by symbol. `functions` is in symbol order.
    fn add_unit_attributes(&self, functions: &mut [Function<'a>]) -> Result<()> {
        let Some(section) = self.section(".nv.info") else { return Ok(()) };
        for attribute in section.attributes()? {
            let (Some(symbol), Some(value)) = (u32_at(attribute.data, 0), u32_at(attribute.data, 4)) else { continue };
            let Ok(index) = functions.binary_search_by_key(&(symbol as usize), |function| function.symbol) else {
                continue;
            };
            let function = &mut functions[index];
            match attribute.tag {
                Tag::REGISTERS if function.is_kernel => function.registers = value,
                Tag::STACK_SIZE => function.stack_bytes = (value != UNKNOWN_STACK).then_some(value),
                Tag::FRAME_SIZE => function.frame_bytes = value,
                _ => {}
            }
        }
        Ok(())
    }

    /// Reads `.nv.callgraph`, whose lists each start with a pair of zero and a negative number.
    pub fn indirect_calls(&self) -> IndirectCalls<'a> {
        const TARGETS: u32 = -2_i32 as u32;
        const CALLERS: u32 = -3_i32 as u32;
        const MAX_SIGNATURE_BYTES: usize = 256;

        let data = |name| self.section(name).map_or(&[][..], |section| section.data);
        let strings = data(".strtab");
        let mut calls = IndirectCalls::default();
        let mut list = 0;
        for pair in data(".nv.callgraph").as_chunks().0.iter().copied().map(u64::from_le_bytes) {
            let (symbol, value) = (pair as u32 as usize, (pair >> 32) as u32);
            let entries = match list {
                _ if symbol == 0 => {
                    list = value;
                    continue;
                }
                TARGETS => &mut calls.targets,
                CALLERS => &mut calls.callers,
                _ => continue,
            };
            // After `|` come register conventions, which caller and callee need not spell alike.
            let text = strings.get(value as usize..).unwrap_or_default();
            let length = text.iter().take(MAX_SIGNATURE_BYTES).take_while(|byte| !b"|\0".contains(byte)).count();
            entries.push((symbol, &text[..length]));
        }
        calls
    }
}

impl<'a> Section<'a> {
    fn attributes(&self) -> Result<Vec<Attribute<'a>>> {
        Attribute::parse_all(self.data).map_err(|error| error.within(format!("section {}", self.name)))
    }
}

impl<'a> Function<'a> {
    /// Its first record with `tag`.
    pub fn attribute(&self, tag: Tag) -> Option<&Attribute<'a>> {
        self.attributes.iter().find(|attribute| attribute.tag == tag)
    }

    /// The offset and size of each kernel parameter, in order.
    pub fn parameters(&self) -> Vec<(u32, u32)> {
        let mut parameters: Vec<_> = self.attributes.iter().filter_map(Attribute::parameter).collect();
        parameters.sort_unstable();
        parameters
    }

    /// How many instructions spill or refill a register. Only ptxas 13 and later mark them.
    pub fn spill_instructions(&self) -> u32 {
        const SPILL: u32 = 1;
        let annotations = self.attributes.iter().filter(|attribute| attribute.tag == Tag::ANNOTATIONS);
        let spills = annotations.flat_map(|attribute| attribute.words().step_by(2).take_while(|&kind| kind == SPILL));
        spills.count() as u32
    }
}
