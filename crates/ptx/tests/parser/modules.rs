//! What stands outside function bodies.

use ptxlab_ptx::{Constant, Initializer, Linkage, Module, Space, Target, Tuning, Type, Variable};

use crate::{SAMPLE, accepted, with_header};

fn variable<'a>(module: &'a Module, name: &str) -> &'a Variable {
    &module.variables[module.variable_index(name).unwrap()]
}

fn integers(values: &[u64]) -> Vec<Initializer> {
    values.iter().map(|&value| Initializer::Constant(Constant::Int(value))).collect()
}

#[test]
fn header() {
    let module = accepted(SAMPLE);
    assert_eq!((module.version, module.address_size), ((9, 0), 64));
    assert_eq!(module.target, Target { sm: 90, texmode_independent: true, ..Target::default() });

    let old = accepted(".version 3.2\n.target sm_20, debug\n.entry k { exit; }");
    assert_eq!((old.version, old.address_size, old.target.debug), ((3, 2), 32, true));
    let family = accepted(".version 8.8 .target compute_100f").target;
    assert_eq!((family.sm, family.suffix), (100, Some('f')));
}

#[test]
fn file_paths_are_unescaped() {
    let files: Vec<_> = accepted(SAMPLE).files.into_iter().collect();
    assert_eq!(files, [(1, "/src/kernel.cu".to_owned()), (2, r"C:\src\café.h".to_owned())]);
}

#[test]
fn variables() {
    let module = accepted(SAMPLE);
    let counts = variable(&module, "counts");
    assert_eq!((counts.linkage, counts.space, counts.ty), (Linkage::Visible, Space::Global, Type::U32));
    assert_eq!((counts.managed, counts.align, counts.size()), (true, 8, 16));
    assert_eq!(counts.init, integers(&[1, 2, 3, 4]));

    let dynamic = variable(&module, "dynamic");
    assert_eq!((dynamic.linkage, dynamic.elements, dynamic.align), (Linkage::Extern, Some(0), 16));

    let corner = variable(&module, "corner");
    assert_eq!((corner.components, corner.align, corner.elements), (2, 8, None));
    let values = [Constant::F32(1f32.to_bits()), Constant::F64((-0.25f64).to_bits())];
    assert_eq!(corner.init, values.map(Initializer::Constant));

    assert_eq!(variable(&module, "sampler").members[1], ("filter_mode".to_owned(), "nearest".to_owned()));
    assert_eq!(module.variable_index("halve"), None);
}

#[test]
fn addresses_and_masks_in_initialisers() {
    let module = accepted(SAMPLE);
    let address = |name, index: usize| match &variable(&module, name).init[index] {
        Initializer::Address(address) => (address.name.as_str(), address.offset, address.generic, address.byte),
        other => panic!("{other:?}"),
    };
    assert_eq!(address("pointers", 0), ("counts", 4, false, None));
    assert_eq!(address("pointers", 1), ("counts", 8, true, None));
    assert_eq!(address("pointers", 2), ("halve", 0, false, None));
    assert_eq!(address("packed", 0), ("counts", 0, false, Some(0)));
    assert_eq!(address("packed", 1), ("counts", 4, true, Some(1)));
    assert_eq!(variable(&module, "packed").init[2..], integers(&[0x12]));
}

#[test]
fn short_inner_lists_are_packed_as_ptxas_packs_them() {
    let module = accepted(with_header(".global .b32 a[][2] = {{1, 2}, {3}, {4, 5}}, empty[2] = {};"));
    assert_eq!((variable(&module, "a").elements, &variable(&module, "a").init), (Some(6), &integers(&[1, 2, 3, 4, 5])));
    assert_eq!((variable(&module, "empty").size(), variable(&module, "empty").init.len()), (8, 0));
}

#[test]
fn parameters_lie_where_ptxas_puts_them() {
    for (second, offset) in [
        (".param .u64 b", 8),
        (".param .align 1 .u64 b", 8),
        (".align 4 .param .b8 b[8]", 4),
        (".param .align 16 .align 4 .b8 b[8]", 16),
        (".param .u64 .ptr.global.align 16 b", 8),
        (".param .align 16 .u64 .ptr .align 1 b", 16),
        (".param .b8 .align 8 b[8]", 1),
    ] {
        let module = accepted(with_header(&format!(".entry k(.param .b8 a, {second}) {{ ret; }}")));
        assert_eq!(module.functions[0].param_layout(), (vec![0, offset], offset + 8), "{second}");
    }
}

#[test]
fn tuning_directives() {
    let directives = ".reqntid 8, 4, 2 .maxnreg 40 .explicitcluster .reqnctapercluster 2 .blocksareclusters";
    let module = accepted(with_header(&format!(".entry k() {directives} {{}} .entry l .maxclusterrank 4 {{}}")));
    let expected = Tuning {
        reqntid: Some([8, 4, 2]),
        maxnreg: Some(40),
        explicitcluster: true,
        reqnctapercluster: Some([2, 1, 1]),
        blocksareclusters: true,
        ..Tuning::default()
    };
    assert_eq!(module.functions[0].tuning, expected);
    assert_eq!(module.functions[1].tuning.maxclusterrank, Some(4));
}

#[test]
fn directives_of_ptx_9_4() {
    let module = accepted(
        r#".version 9.4 .target sm_90 .address_size 64
        .entry k() .minperctamemory 2048 .language "cuda c++", 3 { .loc 1 2 3 .loc_intermediate 2 5 1 ret; }
        .file 1 "k.py" .file 2 "k.ir"
        .metadata_section { }
        .nv_intermediate_source_section { .code_block { .ir_name: "ir" .sourceFileName: 2
        .source_begin
        #any " } } /* text
        .source_end
        } }
        .entry last() { ret; }"#,
    );
    assert_eq!((module.functions.len(), module.functions[0].tuning.minperctamemory), (2, Some(2048)));
    assert_eq!(module.body(&module.functions[0]).unwrap().statements.len(), 2);
}

#[test]
fn old_style_debug_data_is_passed_over() {
    let module = accepted(with_header("@@DWARF .section .debug_info, \"\", @progbits\n@@DWARF .byte 1\n.entry k {}"));
    assert_eq!(module.function_index("k"), Some(0));
}

#[test]
fn declarations_merge_with_definitions() {
    let module = accepted(with_header(
        ".extern .global .b32 v[]; .func f(.param .b32 declared) .noreturn .func g();
         .visible .global .b32 v[3]; .extern .global .b32 v[]; .weak .func f(.param .b32 defined) { trap; }",
    ));
    let ([v], [f, g]) = (&module.variables[..], &module.functions[..]) else { panic!("{module:?}") };
    assert_eq!((v.linkage, v.elements), (Linkage::Visible, Some(3)));
    assert_eq!((f.linkage, f.params[0].name.as_str(), f.tuning.noreturn), (Linkage::Weak, "defined", true));
    assert_eq!(module.source.slice(f.body.unwrap()), "{ trap; }");
    assert_eq!(module.body(g).unwrap_err().message(), "`g` is declared, but this module does not define it");
}

#[test]
fn an_alias_gives_its_function() {
    let module = accepted(SAMPLE);
    assert_eq!(module.functions[module.function_index("half_of").unwrap()].name, "halve");
}

#[test]
fn braces_in_comments_and_strings_do_not_end_a_body() {
    for body in ["{ // }\n}", "{ /* } \" */ }", "{ /*/ } */ }", r#"{ .pragma "}", "//", "/*{\"; }"#, "{ a 4/2; {} }"] {
        let module = accepted(with_header(&format!(".entry k {body} .entry next {{}}")));
        assert_eq!(module.source.slice(module.functions[0].body.unwrap()), body);
    }
}

#[test]
fn a_wrong_body_fails_only_its_own_function() {
    let module = Module::parse("test.ptx", with_header(".entry bad { ?? } .entry good { ret; }").as_bytes()).unwrap();
    assert!(module.body(&module.functions[0]).is_err());
    assert!(module.body(&module.functions[1]).is_ok());
}

#[test]
fn the_way_a_file_was_saved_changes_nothing() {
    let lines_of_names = |bytes: &[u8]| {
        let module = accepted(bytes);
        let spans = module.variables.iter().map(|v| v.span).chain(module.functions.iter().map(|f| f.span));
        let statements = module.body(module.functions.last().unwrap()).unwrap().statements.len();
        (spans.map(|span| module.source.locate(span)).collect::<Vec<_>>(), statements, module.files.clone())
    };
    let (before, after) = SAMPLE.split_once("A brace").unwrap();
    for variant in [
        SAMPLE.replace('\n', "\r\n").into_bytes(),
        format!("\u{feff}{SAMPLE}").into_bytes(),
        format!("{SAMPLE}\0\0\0").into_bytes(),
        format!("{before}größer 核{after}").into_bytes(),
        [before.as_bytes(), b"gr\xf6\xdfer \xe6", after.as_bytes()].concat(),
    ] {
        assert_eq!(lines_of_names(&variant), lines_of_names(SAMPLE.as_bytes()));
    }
}

#[test]
fn a_module_can_be_shared_between_threads() {
    let module = accepted(SAMPLE);
    let kernel = module.functions.last().unwrap();
    let elsewhere = std::thread::scope(|scope| scope.spawn(|| module.body(kernel)).join().unwrap());
    assert_eq!(elsewhere, module.body(kernel));
}
