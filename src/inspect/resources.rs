//! The figures of one image, in the report's terms.

use ptxlab_binary::cubin::{self, Attribute, Cubin, SymbolKind, Tag};
use ptxlab_ptx::{self as ptx, Linkage, Module, Space};

use super::{Function, Image, LaunchBounds, Parameter};

/// What the driver links into any unit that asks for it.
const SYSTEM_CALLS: [&str; 4] = ["vprintf", "malloc", "free", "__assertfail"];

pub(super) fn cubin_image(cubin: &Cubin<'_>) -> Image {
    let bytes = |wanted: fn(&cubin::Section<'_>) -> bool| {
        cubin.sections.iter().filter(|section| wanted(section)).map(|section| section.data.len() as u64).sum()
    };
    let is_missing = |symbol: &cubin::Symbol<'_>| {
        // The linker itself defines the variables of its tables.
        let is_linkers = symbol.name.starts_with(".nv.") || symbol.name.starts_with("__U");
        let is_dynamic_shared = symbol.kind == SymbolKind::Variable && symbol.size == 0;
        let is_provided = is_linkers || is_dynamic_shared || SYSTEM_CALLS.contains(&symbol.name);
        symbol.section.is_none() && symbol.kind != SymbolKind::Other && !is_provided
    };
    Image {
        code_bytes: bytes(|section| section.name.starts_with(".text.")),
        data_bytes: bytes(|section| section.constant_bank().is_some() || section.name == ".nv.global.init"),
        debug_bytes: bytes(|section| section.is_debug()),
        needs_linking: !cubin.is_linked && cubin.symbols.iter().any(is_missing),
        ..Image::default()
    }
}

pub(super) fn cubin_function(cubin: &Cubin<'_>, function: &cubin::Function<'_>) -> Function {
    /// The cap that stands for none.
    const ALL_REGISTERS: u32 = 255;

    let dimensions = |tag| function.attribute(tag).and_then(Attribute::dimensions);
    let cap = function.attribute(Tag::MAX_REGISTERS).and_then(Attribute::number);
    let parameter = |(offset, bytes): (u32, u32)| Parameter { offset: offset.into(), bytes: bytes.into() };
    Function {
        is_kernel: function.is_kernel,
        code_bytes: cubin.sections[function.section].data.len() as u64,
        registers: Some(function.registers),
        stack_bytes: function.stack_bytes,
        frame_bytes: function.frame_bytes,
        spill_instructions: function.spill_instructions(),
        static_shared_bytes: function.shared_bytes,
        reserved_shared_bytes: function.reserved_shared_bytes,
        shared_alignment: function.shared_alignment,
        local_bytes: function.local_bytes,
        constant_bytes: function.constant_banks.iter().map(|&bank| cubin.sections[bank].data.len() as u64).sum(),
        barriers: function.barriers,
        launch_bounds: LaunchBounds {
            max_threads: dimensions(Tag::MAX_THREADS),
            required_threads: dimensions(Tag::REQUIRED_THREADS),
            max_registers: cap.filter(|&cap| cap < ALL_REGISTERS),
            cluster: dimensions(Tag::CLUSTER_SIZE),
        },
        parameters: function.parameters().into_iter().map(parameter).collect(),
        ..Function::default()
    }
}

pub(super) fn ptx_image(module: &Module) -> Image {
    let is_missing = |function: &ptx::Function| {
        let definition = module.function_index(&function.name).and_then(|index| module.functions[index].body);
        definition.is_none() && !SYSTEM_CALLS.contains(&function.name.as_str())
    };
    let is_imported = |variable: &ptx::Variable| variable.linkage == Linkage::Extern && variable.space != Space::Shared;
    Image {
        code_bytes: module.functions.iter().map(ptx_code_bytes).sum(),
        needs_linking: module.functions.iter().any(is_missing) || module.variables.iter().any(is_imported),
        ..Image::default()
    }
}

/// Leaves out shared and local memory, which are declared in the body.
pub(super) fn ptx_function(function: &ptx::Function) -> Function {
    let tuning = &function.tuning;
    let offsets = if function.is_kernel { function.param_layout().0 } else { Vec::new() };
    Function {
        is_kernel: function.is_kernel,
        code_bytes: ptx_code_bytes(function),
        launch_bounds: LaunchBounds {
            max_threads: tuning.maxntid,
            required_threads: tuning.reqntid,
            max_registers: tuning.maxnreg,
            cluster: tuning.reqnctapercluster,
        },
        parameters: offsets
            .into_iter()
            .zip(&function.params)
            .map(|(offset, p)| Parameter { offset, bytes: p.size() })
            .collect(),
        ..Function::default()
    }
}

fn ptx_code_bytes(function: &ptx::Function) -> u64 {
    function.body.map_or(0, |body| (body.end - body.start).into())
}
