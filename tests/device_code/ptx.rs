//! What counts as a change in PTX.

use ptxlab::diff::Reason;

use crate::{files, read, verdicts};

const KERNEL: &str = "
.global .u32 total = 1;
.func helper() { ret; }
.entry k(.param .u64 k_param_0) .maxntid 64 {
    .reg .b32 %r<3>;
    .reg .pred %p<2>;
    ld.global.u32 %r1, [total];
$L__BB0_1:
    .pragma \"nounroll\";
    sub.u32 %r2, %r1, %tid.x;
    setp.ne.u32 %p1, %r2, 0;
    @%p1 bra $L__BB0_1;
    call helper;
    ret;
}";

fn reasons_after(edits: &[(&str, &str)]) -> Vec<Reason> {
    let edited = edits.iter().fold(KERNEL.to_owned(), |text, (old, new)| {
        assert!(text.contains(old), "{old}");
        text.replace(old, new)
    });
    verdicts(&files::ptx(KERNEL), &files::ptx(&edited)).into_iter().find(|(_, name, _)| name == "k").unwrap().2
}

#[test]
fn numbering_layout_and_line_information_do_not_count() {
    for edits in [
        &[("%r<3>", "%r<40>"), ("%r1", "%r37"), ("%r2", "%r1")][..],
        &[("$L__BB0_1", "$L__BB7_12"), ("k_param_0", "input")],
        &[("\n", "\r\n"), ("    ", "\t"), (", ", ","), (".reg ", ".reg  /* é */ ")],
        &[("    ret;", "    // done\n    ret ;")],
        &[("    sub", ".loc 1 7 3\n$L__tmp0:\n.loc 1 9 1, function_name $L__info_string0+4, inlined_at 1 7 3\nsub")],
        &[(".func", ".global .u32 unrelated = 2;\n.func")],
    ] {
        assert_eq!(reasons_after(edits), [], "{edits:?}");
    }
}

#[test]
fn everything_else_does() {
    for (edit, reason) in [
        (("%r2, %r1, %tid.x", "%r2, %tid.x, %r1"), Reason::Instructions),
        (("%p1, %r2", "%p1, %r1"), Reason::Instructions),
        (("%tid.x", "%tid.y"), Reason::Instructions),
        (("%tid.x", "%ntid.x"), Reason::Instructions),
        (("@%p1", "@!%p1"), Reason::Instructions),
        (("    .pragma \"nounroll\";\n", ""), Reason::Instructions),
        (
            ("    ld.global.u32 %r1, [total];\n$L__BB0_1:", "$L__BB0_1: ld.global.u32 %r1, [total];"),
            Reason::Instructions,
        ),
        (("total = 1", "total = 2"), Reason::ConstantData),
        (("helper() { ret; }", "helper() { trap; }"), Reason::Callee),
        ((".maxntid 64", ".maxntid 128"), Reason::Attributes),
        ((".param .u64", ".param .u32"), Reason::Attributes),
    ] {
        assert_eq!(reasons_after(&[edit]), [reason], "{edit:?}");
    }
}

#[test]
fn declared_memory_is_counted() {
    let body =
        ".shared .align 16 .b8 tile[100]; .local .v2 .f32 pairs[3][2], one; .reg .b32 r; mov.b32 r, common; ret;";
    let report = read(&files::ptx(&format!(".shared .u32 common[5], unused[9]; .entry k() {{ {body} }}"))).unwrap();
    let (_, _, kernel) = report.functions().next().unwrap();
    assert_eq!((kernel.static_shared_bytes, kernel.local_bytes), (100 + 20, 48 + 8));
}

#[test]
fn a_change_is_found_at_the_end_of_a_very_long_call_chain() {
    let chain = |last: &str| {
        let calls: String = (1..=20_000).map(|n| format!(".func f{n}() {{ call f{}; ret; }}\n", n - 1)).collect();
        files::ptx(&format!(".func f0() {{ {last}; }}\n{calls}"))
    };
    assert!(verdicts(&chain("ret"), &chain("trap")).iter().all(|(_, _, reasons)| !reasons.is_empty()));
}
