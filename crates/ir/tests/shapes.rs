//! What the passes must find for kernels to be fast. Results are tested with the engine.

use std::sync::Arc;

use ptxlab_ir::{Address, Ending, Function, Module, Op, Options, Polling, Shape, Type};

fn compile(body: &str) -> Function {
    let text = format!(
        ".version 8.0\n.target sm_80\n.address_size 64\n.entry k(.param .u64 data, .param .u32 count) {{
         .reg .pred p; .reg .b32 i, n, r<4>; .reg .b64 base, at;
         ld.param.u64 base, [data]; ld.param.u32 n, [count];
         mov.u32 r0, %ctaid.x; mov.u32 r1, %ntid.x; mov.u32 r2, %tid.x; mad.lo.u32 i, r0, r1, r2; {body} }}"
    );
    let ptx = Arc::new(ptxlab_ptx::Module::parse("k.ptx", text.as_bytes()).unwrap());
    let module = Module::new::<ptxlab_ptx::Error>(ptx, |_| unreachable!()).unwrap();
    ptxlab_ir::compile(&module, 0, Options { optimize: true, narrow_grid: true, ..Options::default() })
        .unwrap()
        .functions
        .remove(0)
}

#[track_caller]
fn assert_addresses_are_patterns(function: &Function) {
    for inst in function.body() {
        if inst.op.access().is_some() {
            assert_eq!(function.shapes[Address::split(&inst.args).0.index], Shape::Pattern, "{function}");
        }
        let is_wide_vector = |&value| function.ty(value) == Type::B64 && function.shapes[value].is_varying();
        assert!(!inst.results.iter().any(is_wide_vector), "{function}");
    }
}

#[test]
fn an_index_is_a_uniform_base_plus_a_pattern() {
    assert_addresses_are_patterns(&compile(
        "add.s32 i, i, n; mad.wide.s32 at, i, 4, base; ld.global.u32 r3, [at+8]; st.global.u32 [at], r3;",
    ));
}

#[test]
fn a_pointer_keeps_its_pattern_around_a_loop_that_threads_leave_apart() {
    let body = "mad.wide.u32 at, i, 4, base; again: ld.global.u32 r3, [at]; add.u64 at, at, 512; setp.ne.u32 p, r3, 0; @p bra again;";
    assert_addresses_are_patterns(&compile(body));
}

#[test]
fn a_counter_is_uniform_in_its_loop_and_varying_after_it() {
    let function = compile(
        "mov.u32 r3, 0; again: add.u32 r3, r3, 1; setp.lt.u32 p, r3, i; @p bra again; st.global.u32 [base], r3;",
    );
    let header = &function.blocks[function.order[1]];
    assert_eq!(function.shapes[header.params[0]], Shape::Uniform, "{function}");
    let store = function.body().find(|inst| matches!(inst.op, Op::Store(_))).unwrap();
    assert_eq!(function.shapes[Address::split(&store.args).1[0]], Shape::Varying, "{function}");
}

#[test]
fn only_a_loop_that_decides_on_a_strong_read_is_likely_polling() {
    let polling = |load: &str, tested: &str| {
        let function =
            compile(&format!("again: {load} r3, [base]; sub.u32 n, n, 1; setp.ne.u32 p, {tested}, 0; @p bra again;"));
        function.blocks.values().find(|block| matches!(block.ending, Ending::Branch(_))).unwrap().polling
    };
    assert_eq!(polling("ld.global.u32", "r3"), Polling::Never);
    assert_eq!(polling("ld.volatile.global.u32", "n"), Polling::Maybe);
    assert_eq!(polling("ld.volatile.global.u32", "r3"), Polling::Likely);
}
