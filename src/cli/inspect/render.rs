//! The report of `inspect` as text or Markdown.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use ptxlab::inspect::{self, Code, CodeKind, Function, Group, Image, LaunchBounds, Report, mangled_name};

use super::Sort;
use crate::cli::document::{Cell, Document};

/// The rows of a summary when `--top` is not given.
const SUMMARY_ROWS: usize = 20;

pub struct Page<'a> {
    pub document: Document,
    pub report: &'a Report,
    pub top: Option<usize>,
}

impl<'a> Page<'a> {
    pub fn functions(&mut self, sort: Sort) {
        for (architecture, code) in self.report.architectures.iter().filter(|(_, code)| !code.is_empty()) {
            let mut functions: Vec<_> = code.functions.iter().collect();
            let kernels = functions.iter().filter(|(_, function)| function.is_kernel).count();
            let counts = [count(kernels, "kernel"), count(functions.len() - kernels, "device function")];
            self.document.heading(&format!("{architecture}: {}", counts.join(", ")));
            let unprefixed = |function: &'a Function| function.demangled.trim_start_matches("void ");
            functions.sort_by_key(|&(_, function)| (Reverse(rank(sort, function)), unprefixed(function)));
            let rows = functions.into_iter().take(self.top.unwrap_or(usize::MAX));
            if architecture.kind == CodeKind::Ptx {
                let headers = ["Text", "Shared", "Local", "Params", "Bounds", "Function"];
                self.document.table(&headers, rows.map(|(key, function)| ptx_row(key, function)), usize::MAX);
            } else {
                #[rustfmt::skip]
                let headers = [
                    "Code", "Regs", "Stack", "Spills", "Shared", "Local", "Const", "Params", "Bounds", "Occupancy", "Limit",
                    "Function",
                ];
                self.document.table(&headers, rows.map(|(key, function)| cubin_row(key, function)), usize::MAX);
            }
            self.opaque(code);
        }
        self.ptx_advice();
    }

    fn opaque(&mut self, code: &Code) {
        let row = |(image, opaque): (&Image, &inspect::Opaque)| {
            vec![Cell::figure(image.stored_bytes), Cell::name(&opaque.reason), Cell::name(&image.source)]
        };
        let rows: Vec<_> = code.opaque_images().map(row).take(self.top.unwrap_or(usize::MAX)).collect();
        self.document.table(&["Bytes", "Cannot be read", "Source"], rows.into_iter(), usize::MAX);
    }

    /// Says whether `exec` has PTX to run, unless the report was narrowed to machine code.
    fn ptx_advice(&mut self) {
        let report = self.report;
        let is_ptx = |name: &String| name.starts_with("compute_");
        if report
            .filters
            .iter()
            .any(|filter| !filter.architectures.is_empty() && !filter.architectures.iter().any(is_ptx))
        {
            return;
        }
        let ptx =
            || report.architectures.iter().filter(|(a, code)| a.kind == CodeKind::Ptx && !code.functions.is_empty());
        let names: Vec<_> = ptx().map(|(architecture, _)| architecture.to_string()).collect();
        let mut has_ptx = BTreeMap::new();
        for (architecture, key, _) in report.functions().filter(|(_, _, function)| function.is_kernel) {
            *has_ptx.entry(mangled_name(key)).or_insert(false) |= architecture.kind == CodeKind::Ptx;
        }
        let (with, all) = (has_ptx.values().filter(|&&has| has).count(), has_ptx.len());
        let mut text = match names.is_empty() {
            true => "There is no PTX, so `ptxlab exec` cannot run this code. Build with a PTX target too, as \
                     `nvcc -arch=sm_90` does."
                .to_owned(),
            false => {
                format!("`ptxlab exec` has PTX to run for {with} of {} ({}).", count(all, "kernel"), names.join(", "))
            }
        };
        if ptx().any(|(_, code)| code.images.iter().any(|image| image.needs_linking)) {
            text += " Some of it needs the device linker first.";
        }
        self.document.sentence([Cell::Words(text)]);
    }

    pub fn duplicates(&mut self, groups: &[Group]) {
        let repeated = groups.iter().map(Group::repeated_bytes).fold(0, u64::saturating_add);
        self.document.heading(&format!("Duplicates: {}, {repeated} bytes repeated", count(groups.len(), "function")));
        let row = |group: &Group| {
            let mut names: Vec<_> = group.functions.iter().map(|key| mangled_name(key)).collect();
            names.dedup();
            let figures = [group.repeated_bytes(), group.count as u64, names.len() as u64].map(Cell::figure);
            let architecture = Cell::words(group.architecture.as_deref().unwrap_or_default());
            figures.into_iter().chain([architecture, Cell::Name(function_name("", &group.name))]).collect()
        };
        let rows = groups.iter().take(self.top.unwrap_or(SUMMARY_ROWS)).map(row);
        self.document.table(&["Repeated", "Copies", "Names", "Arch", "Function"], rows, usize::MAX);
    }

    pub fn space(&mut self, families: &[Group]) {
        let (mut by_architecture, mut by_source) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
        for (architecture, code) in &self.report.architectures {
            by_architecture.push((Cell::words(architecture), sizes(&code.images)));
            code.images.iter().for_each(|image| by_source.entry(&image.source).or_default().push(image));
        }
        self.sizes_table("Bytes by architecture", "Arch", by_architecture);
        if by_source.len() > 1 {
            let rows = by_source.into_iter().map(|(source, images)| (Cell::name(source), sizes(images)));
            self.sizes_table("Bytes by file", "File", rows.collect());
        }
        self.document.heading("Code bytes by function or template");
        let row =
            |group: &Group| vec![Cell::figure(group.code_bytes), Cell::figure(group.count), Cell::name(&group.name)];
        let rows = families.iter().take(self.top.unwrap_or(SUMMARY_ROWS)).map(row);
        self.document.table(&["Code", "Instances", "Name"], rows, usize::MAX);
    }

    fn sizes_table(&mut self, heading: &str, label: &str, mut rows: Vec<(Cell, [u64; 5])>) {
        self.document.heading(heading);
        rows.sort_by_key(|&(_, sizes)| Reverse(sizes));
        rows.truncate(self.top.unwrap_or(SUMMARY_ROWS));
        let rows = rows.into_iter().map(|(name, sizes)| sizes.into_iter().map(Cell::figure).chain([name]).collect());
        self.document.table(&["Stored", "Unpacked", "Code", "Data", "Debug", label], rows, usize::MAX);
    }
}

fn sizes<'a>(images: impl IntoIterator<Item = &'a Image>) -> [u64; 5] {
    images.into_iter().fold([0; 5], |totals, image| {
        let sizes = [image.stored_bytes, image.unpacked_bytes, image.code_bytes, image.data_bytes, image.debug_bytes];
        std::array::from_fn(|column| sizes[column].saturating_add(totals[column]))
    })
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Higher is worse.
fn rank(sort: Sort, function: &Function) -> u64 {
    match sort {
        Sort::Name => 0,
        Sort::Size => function.code_bytes,
        Sort::Registers => function.registers.unwrap_or(0).into(),
        Sort::Stack if function.has_unbounded_stack() => u64::MAX,
        Sort::Stack => function.thread_memory_bytes(),
        Sort::Shared => function.static_shared_bytes,
        Sort::Occupancy => {
            function.occupancy.as_ref().map_or(0, |occupancy| (1001.0 - occupancy.percent * 10.0) as u64)
        }
    }
}

fn cubin_row(key: &str, function: &Function) -> Vec<Cell> {
    let occupancy = function.occupancy.as_ref();
    let mut row = vec![
        Cell::figure(function.code_bytes),
        Cell::Figure(registers_text(function)),
        Cell::Figure(stack_text(function, function.thread_memory_bytes() - function.local_bytes)),
        Cell::figure(function.spill_instructions),
        Cell::figure(function.static_shared_bytes),
        Cell::figure(function.local_bytes),
        Cell::figure(function.constant_bytes),
    ];
    row.extend(launch_cells(function));
    row.push(Cell::Figure(occupancy_text(function)));
    row.push(Cell::Words(occupancy.map_or("-".to_owned(), |occupancy| occupancy.limited_by.join(","))));
    row.push(Cell::Name(function_name(key, &function.demangled)));
    row
}

fn ptx_row(key: &str, function: &Function) -> Vec<Cell> {
    let figures = [function.code_bytes, function.static_shared_bytes, function.local_bytes].map(Cell::figure);
    let name = Cell::Name(function_name(key, &function.demangled));
    figures.into_iter().chain(launch_cells(function)).chain([name]).collect()
}

fn launch_cells(function: &Function) -> [Cell; 2] {
    let bytes = function.parameters.last().map_or(0, |last| last.offset.saturating_add(last.bytes));
    let parameters = if function.is_kernel { format!("{} ({bytes} B)", function.parameters.len()) } else { "-".into() };
    [Cell::Figure(parameters), Cell::Words(bounds_text(&function.launch_bounds))]
}

fn bounds_text(bounds: &LaunchBounds) -> String {
    let size = |size: [u32; 3]| match size {
        [x, 1, 1] => format!("{x}"),
        [x, y, 1] => format!("{x}x{y}"),
        [x, y, z] => format!("{x}x{y}x{z}"),
    };
    let parts = [
        bounds.max_threads.map(size),
        bounds.required_threads.map(|threads| format!("={}", size(threads))),
        bounds.max_registers.map(|registers| format!("{registers} regs")),
        bounds.cluster.map(|blocks| format!("cluster {}", size(blocks))),
    ];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    if parts.is_empty() { "-".to_owned() } else { parts.join(", ") }
}

/// `bytes`, marked as a lower bound when the function is recursive.
pub fn stack_text(function: &Function, bytes: u64) -> String {
    format!("{bytes}{}", if function.has_unbounded_stack() { "+" } else { "" })
}

pub fn registers_text(function: &Function) -> String {
    function.registers.filter(|&registers| registers > 0).map_or("-".to_owned(), |registers| registers.to_string())
}

pub fn occupancy_text(function: &Function) -> String {
    function.occupancy.as_ref().map_or("-".to_owned(), |occupancy| format!("{:.0}%", occupancy.percent))
}

/// The demangled name without what every kernel template has in common, and with the key's `#2`.
pub fn function_name(key: &str, demangled: &str) -> String {
    let name = inspect::without_build_namespaces(demangled.strip_prefix("void ").unwrap_or(demangled));
    match &key[mangled_name(key).len()..] {
        "" => name,
        copy => format!("{name} {copy}"),
    }
}
