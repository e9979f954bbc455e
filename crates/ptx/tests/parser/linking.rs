//! Linking several modules.

use ptxlab_ptx::{Error, Linkage, Module, Statement};

fn link(bodies: &[&str]) -> Result<Module, Error> {
    let text = |body| format!(".version 8.0 .target sm_90 .address_size 64\n{body}");
    let texts: Vec<_> = bodies.iter().map(text).collect();
    let inputs: Vec<_> = ["a.ptx", "b.ptx", "c.ptx"].into_iter().zip(texts.iter().map(String::as_bytes)).collect();
    Module::link(&inputs)
}

fn home_of_function(module: &Module, name: &str) -> String {
    module.source.locate(module.functions[module.function_index(name).unwrap()].span).file
}

#[test]
fn the_firmest_definition_wins() {
    let [declared, weak, strong] = [".extern .func f();", ".weak .func f() { ret; }", ".visible .func f() { ret; }"];
    for (bodies, home) in
        [([declared, weak, weak], "b.ptx"), ([weak, declared, strong], "c.ptx"), ([strong, weak, ""], "a.ptx")]
    {
        let module = link(&bodies).unwrap();
        assert_eq!((module.functions.len(), &*home_of_function(&module, "f")), (1, home));
    }
    let module = link(&[".common .global .b8 v[4];", ".common .global .b8 v[9];", ".extern .global .align 8 .b8 v[];"]);
    let [variable] = &module.unwrap().variables[..] else { panic!("they are one variable") };
    assert_eq!((variable.size(), variable.align, variable.linkage), (9, 8, Linkage::Common));
}

#[test]
fn internal_names_and_files_stay_with_their_module() {
    let body = |name| format!(".file 1 \"{name}.cu\"\n.global .u32 v; .func f() {{ .loc 1 7 0\n ret; }}");
    let module = link(&[&body("a"), &body("b")]).unwrap();
    for (index, file) in ["a.cu", "b.cu"].into_iter().enumerate() {
        let function = &module.functions[index];
        assert_eq!(module.function_seen_from(function.span, "f"), Some(index));
        assert_eq!(module.variable_seen_from(function.span, "v"), Some(index));
        assert_eq!(module.source.locate(function.span).line, 3);
        let Statement::Loc(loc) = module.body(function).unwrap().statements[0] else { panic!("it starts with .loc") };
        assert_eq!(module.files[&loc.position.file], file);
    }
}

#[test]
fn an_internal_definition_does_not_answer_another_modules_declaration() {
    let module = link(&[".func f() { ret; }", ".extern .func f(); .entry k() { ret; }"]).unwrap();
    let kernel = &module.functions[module.function_index("k").unwrap()];
    assert_eq!(module.functions[module.function_seen_from(kernel.span, "f").unwrap()].body, None);
}

#[test]
fn an_alias_answers_a_declaration() {
    let module = link(&[".extern .func g();", ".visible .func f() { ret; } .visible .func g(); .alias g, f;"]).unwrap();
    assert!(module.functions[module.function_index("g").unwrap()].body.is_some());
}

#[test]
fn errors_name_both_modules() {
    for (first, second, problem) in [
        (".visible .func f() { ret; }", ".visible .func f() { ret; }", "is already defined"),
        (".extern .func f(.param .b32 a);", ".visible .func f() { ret; }", "has another signature"),
        (".visible .global .u32 f;", ".extern .const .u32 f;", "has another state space or size"),
        (".visible .global .u32 f;", ".extern .func f();", "is a variable"),
    ] {
        let error = link(&[first, second]).unwrap_err();
        assert!(error.message().starts_with(&format!("`f` {problem} at a.ptx:2:")), "{error}");
        assert_eq!((&*error.location().file, error.location().line), ("b.ptx", 2));
    }
    assert_eq!(link(&[".func f() {", "}"]).unwrap_err().location().file, "a.ptx");
    assert_eq!(link(&[]).unwrap_err().message(), "there is no PTX to link");
}
