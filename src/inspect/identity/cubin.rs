//! The graph of a cubin.

use foldhash::HashMap;
use ptxlab_binary::cubin::{Attribute, Cubin, Function, Relocation, Section, SymbolKind, Tag};
use ptxlab_binary::sass::{self, ADDRESS_BANK, ConstantRead, USER_BANK};

use super::{Digest, Node, Parts, References, Transcript, Unit, indirect_key};
use crate::inspect::{Error, Result, resources};

/// The size of an address in [`ADDRESS_BANK`].
const SLOT_BYTES: u64 = 8;

/// The records of several words that are not lists of instruction offsets.
const LAUNCH_TAGS: [Tag; 6] =
    [Tag::MAX_THREADS, Tag::REQUIRED_THREADS, Tag::CLUSTER_SIZE, Tag::MAX_CLUSTER_RANK, Tag::PARAM, Tag::LARGE_PARAM];

pub fn unit(cubin: &Cubin<'_>) -> Result<Unit> {
    let mut builder = Builder::new(cubin);
    builder.add_shared_banks();
    let calls = cubin.indirect_calls();
    for (symbol, signature) in calls.targets {
        if symbol < cubin.symbols.len() {
            let node = builder.node_of_symbol(symbol).0;
            builder.unit.exports.push((indirect_key(&String::from_utf8_lossy(signature)), node));
        }
    }
    let mut indirect = HashMap::<usize, Vec<_>>::default();
    calls.callers.into_iter().for_each(|(symbol, signature)| indirect.entry(symbol).or_default().push(signature));
    for (node, function) in cubin.functions.iter().enumerate() {
        builder.add_function(node, function, indirect.remove(&function.symbol).unwrap_or_default());
    }
    if !cubin.is_linked {
        for (index, symbol) in cubin.symbols.iter().enumerate().filter(|(_, s)| s.is_exported && s.section.is_some()) {
            let node = builder.node_of_symbol(index).0;
            builder.unit.exports.push((symbol.name.to_owned(), node));
        }
    }
    while let Some((data, node)) = builder.pending.pop() {
        builder.add_data(data, node)?;
    }
    Ok(builder.unit)
}

/// What a node that is not a function is made from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Data {
    Symbol(usize),
    Section(usize),
}

/// A `__constant__` variable.
struct Constant {
    start: u64,
    end: u64,
    node: usize,
}

struct Builder<'a> {
    cubin: &'a Cubin<'a>,
    unit: Unit,
    /// The node of the function in each code section.
    functions: HashMap<usize, usize>,
    data: HashMap<Data, usize>,
    /// Nodes that have been referred to, but not yet filled in.
    pending: Vec<(Data, usize)>,
    /// By address.
    constants: Vec<Constant>,
    address_bank: Option<usize>,
    /// Banks of the whole unit whose readers we cannot find. Every function is taken to read them.
    unknown_banks: Vec<usize>,
    /// Where each function's code is patched.
    scratch: Vec<u8>,
}

impl<'a> Builder<'a> {
    fn new(cubin: &'a Cubin<'a>) -> Self {
        let nodes = cubin.functions.iter().map(|function| Node::named(function.name, true)).collect();
        Self {
            cubin,
            unit: Unit { image: resources::cubin_image(cubin), nodes, is_open: !cubin.is_linked, ..Unit::default() },
            functions: cubin.functions.iter().enumerate().map(|(node, function)| (function.section, node)).collect(),
            data: HashMap::default(),
            pending: Vec::new(),
            constants: Vec::new(),
            address_bank: None,
            unknown_banks: Vec::new(),
            scratch: Vec::new(),
        }
    }

    /// Before linking there is nothing to do here: each read of a bank has a relocation.
    fn add_shared_banks(&mut self) {
        let mut banks = HashMap::default();
        for (index, section) in self.cubin.sections.iter().enumerate().filter(|_| self.cubin.is_linked) {
            if let Some((bank @ 0..32, None)) = section.constant_bank()
                && banks.insert(bank, index).is_none()
            {
                match bank {
                    USER_BANK => self.add_user_bank(index),
                    ADDRESS_BANK => self.address_bank = Some(index),
                    _ => self.unknown_banks.push(index),
                }
            }
        }
    }

    fn add_user_bank(&mut self, bank: usize) {
        let mut unnamed = self.cubin.sections[bank].data.to_vec();
        for (index, symbol) in self.cubin.symbols.iter().enumerate() {
            if symbol.section == Some(bank) && symbol.kind == SymbolKind::Variable && symbol.size > 0 {
                let (start, end) = (symbol.value, symbol.value.saturating_add(symbol.size));
                unnamed.get_mut(start as usize..end as usize).unwrap_or_default().fill(0);
                let node = self.node_of_data(Data::Symbol(index));
                self.constants.push(Constant { start, end, node });
            }
        }
        self.constants.sort_by_key(|constant| constant.start);
        if unnamed.iter().any(|&byte| byte != 0) {
            let node = self.node_of_data(Data::Section(bank));
            self.unit.constants.push((0, node));
        }
        self.unit.constants.extend(self.constants.iter().map(|constant| (constant.start, constant.node)));
    }

    fn node_of_data(&mut self, data: Data) -> usize {
        *self.data.entry(data).or_insert_with(|| {
            self.unit.nodes.push(match data {
                Data::Symbol(index) => {
                    let symbol = &self.cubin.symbols[index];
                    Node::named(symbol.name, symbol.kind == SymbolKind::Function)
                }
                Data::Section(index) => Node::named(self.cubin.sections[index].name, false),
            });
            self.pending.push((data, self.unit.nodes.len() - 1));
            self.unit.nodes.len() - 1
        })
    }

    /// The node that holds a symbol, and the symbol's offset in it.
    fn node_of_symbol(&mut self, index: usize) -> (usize, u64) {
        let symbol = &self.cubin.symbols[index];
        match symbol.section {
            Some(section) if let Some(&function) = self.functions.get(&section) => (function, symbol.value),
            Some(section) if symbol.kind != SymbolKind::Variable => {
                (self.node_of_data(Data::Section(section)), symbol.value)
            }
            _ => (self.node_of_data(Data::Symbol(index)), 0),
        }
    }

    fn write_relocations(&mut self, relocations: &[Relocation], start: u64, out: &mut Transcript, to: &mut References) {
        out.numbers([relocations.len() as u64]);
        for relocation in relocations {
            let (node, offset) = self.node_of_symbol(relocation.symbol);
            let addend = offset.wrapping_add_signed(relocation.addend);
            out.numbers([relocation.offset - start, relocation.kind.into(), addend, to.add(node)]);
        }
    }

    fn add_data(&mut self, data: Data, node: usize) -> Result<()> {
        let cubin = self.cubin;
        let mut content = Transcript::default();
        let (section, start, size) = match data {
            Data::Section(index) => (&cubin.sections[index], 0, cubin.sections[index].size),
            Data::Symbol(index) => {
                let symbol = &cubin.symbols[index];
                let Some(section) = symbol.section.map(|section| &cubin.sections[section]) else {
                    self.unit.import(symbol.name.to_owned(), node);
                    return Ok(());
                };
                let alignment = if !cubin.is_linked && section.name.contains(".shared") { symbol.value } else { 0 };
                content.numbers([symbol.flags.into(), alignment]);
                (section, symbol.value, symbol.size)
            }
        };
        let bytes = initial_bytes(section, start, size).ok_or_else(|| {
            Error::new(format!("section {}: a symbol at +{start:#x} runs past its end", section.name))
        })?;
        content.numbers([size]).digest(Digest::of(bytes));
        let mut references = References::of(node);
        if !section.data.is_empty() {
            self.write_relocations(section.relocations_in(start, size), start, &mut content, &mut references);
        }
        self.unit.nodes[node] =
            Node { content: content.finish(), references: references.order, ..self.unit.nodes[node] };
        Ok(())
    }

    fn add_function(&mut self, node: usize, function: &Function<'_>, indirect_calls: Vec<&[u8]>) {
        let cubin = self.cubin;
        let mut references = References::of(node);
        let (mut instructions, mut data, mut attributes) = <(Transcript, Transcript, Transcript)>::default();
        let code = &cubin.sections[function.section];
        let indexes_constants = self.write_code(code.data, &mut instructions, &mut references);
        self.write_relocations(&code.relocations, 0, &mut instructions, &mut references);
        for bank in function.constant_banks.iter().map(|&index| &cubin.sections[index]) {
            // Bank 0 is only room for the parameters, though the driver may patch a texture into it.
            if !matches!(bank.constant_bank(), Some((0, _))) {
                data.bytes(bank.data);
            }
            self.write_relocations(&bank.relocations, 0, &mut data, &mut references);
        }
        for bank in self.unknown_banks.clone() {
            references.add(self.node_of_data(Data::Section(bank)));
        }
        for signature in indirect_calls {
            references.add(self.unit.indirect_targets(&String::from_utf8_lossy(signature)));
        }
        let mut report = resources::cubin_function(cubin, function);
        attributes.numbers([report.is_kernel.into(), report.local_bytes, report.barriers.into()]);
        self.write_attributes(&function.attributes, &mut instructions, &mut attributes);
        let [instructions, data, attributes] = [instructions, data, attributes].map(|part| part.finish());
        report.parts = Parts { instructions, data, attributes, indexes_constants, ..Parts::default() };
        self.unit.define(function.name, report, node, references);
    }

    /// Writes the code with each offset into a shared bank replaced by what lies there. Returns whether it reads the
    /// user's bank at a place that we cannot tell.
    fn write_code(&mut self, code: &[u8], out: &mut Transcript, references: &mut References) -> bool {
        let mut fields = Vec::new();
        let mut indexes_constants = false;
        if !self.unit.constants.is_empty() || self.address_bank.is_some() {
            sass::constant_reads(self.cubin.architecture.sm, code, |read| {
                let unresolved = match read {
                    ConstantRead::Computed { bank } => bank,
                    ConstantRead::Fixed { bank, offset, size, field } => {
                        let is_resolved = match bank {
                            USER_BANK => self.write_constant_read(offset, size, out, references),
                            _ => self.write_slot_read(offset, size, out, references),
                        };
                        if is_resolved {
                            out.numbers([field.instruction as u64]);
                            return fields.push(field);
                        }
                        bank
                    }
                };
                match self.address_bank {
                    Some(bank) if unresolved == ADDRESS_BANK => {
                        references.add(self.node_of_data(Data::Section(bank)));
                    }
                    _ => indexes_constants |= unresolved == USER_BANK,
                }
            });
        }
        if fields.is_empty() {
            out.digest(Digest::of(code));
        } else {
            code.clone_into(&mut self.scratch);
            fields.iter().for_each(|field| field.clear(&mut self.scratch));
            out.digest(Digest::of(&self.scratch));
        }
        indexes_constants
    }

    fn write_constant_read(
        &mut self,
        offset: u64,
        size: u64,
        out: &mut Transcript,
        references: &mut References,
    ) -> bool {
        let after = self.constants.partition_point(|constant| constant.start <= offset);
        let Some(first) = after.checked_sub(1).filter(|&first| offset < self.constants[first].end) else {
            return false;
        };
        for constant in self.constants[first..].iter().take(size as usize).take_while(|c| c.start < offset + size) {
            out.numbers([offset.wrapping_sub(constant.start), references.add(constant.node)]);
        }
        true
    }

    fn write_slot_read(&mut self, offset: u64, size: u64, out: &mut Transcript, references: &mut References) -> bool {
        let Some(bank) = self.address_bank.map(|index| &self.cubin.sections[index]) else { return false };
        let (start, size) = (offset - offset % SLOT_BYTES, size.max(SLOT_BYTES));
        let slots = bank.relocations_in(start, size);
        let Some(addends) = initial_bytes(bank, start, size).filter(|_| slots.len() as u64 == size / SLOT_BYTES) else {
            return false;
        };
        out.numbers([offset - start]).bytes(addends);
        self.write_relocations(slots, start, out, references);
        true
    }

    /// Lists of instruction offsets follow from the code, so they count as instructions. The linker reverses the
    /// records, so their order does not count.
    fn write_attributes(&self, records: &[Attribute<'_>], instructions: &mut Transcript, attributes: &mut Transcript) {
        let mut records = records.to_vec();
        records.sort_unstable();
        for record in records {
            let out = match record.tag {
                // The first holds a symbol number. The imports that the second lists are references already.
                Tag::PARAM_BANK | Tag::EXTERNS | Tag::TOOLKIT_VERSION => continue,
                tag if record.data.len() == 2 || LAUNCH_TAGS.contains(&tag) => &mut *attributes,
                _ => &mut *instructions,
            };
            out.numbers([record.tag.0.into()]).bytes(record.data);
        }
    }
}

/// The bytes without their trailing zeros, so that zeroed memory equals memory initialised to zero.
fn initial_bytes<'a>(section: &Section<'a>, start: u64, size: u64) -> Option<&'a [u8]> {
    if section.data.is_empty() {
        return Some(&[]);
    }
    let bytes = section.data.get(usize::try_from(start).ok()?..)?.get(..usize::try_from(size).ok()?)?;
    Some(&bytes[..bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)])
}
