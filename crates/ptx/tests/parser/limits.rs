//! Input at the stated limits is taken, and input past them is refused.

use ptxlab_ptx::ErrorKind;
use ptxlab_ptx::limits::*;

use crate::{accepted, in_kernel, parse_all, with_header};

#[track_caller]
fn assert_refused(text: impl AsRef<[u8]>) {
    assert_eq!(parse_all(text).err().map(|error| error.kind()), Some(ErrorKind::Limit));
}

#[track_caller]
fn assert_limit(limit: usize, module: impl Fn(usize) -> String) {
    accepted(module(limit));
    assert_refused(module(limit + 1));
}

#[test]
fn module_size() {
    assert_refused(vec![0; MAX_MODULE_BYTES + 1]);
}

#[test]
fn nesting() {
    assert_limit(MAX_SCOPE_DEPTH, |n| in_kernel(&("{".repeat(n) + &"}".repeat(n))));
    for (open, close) in [("(", ")"), ("-", ""), ("{", "}"), ("[t,", "]"), ("0?0:", "")] {
        assert_limit(MAX_NESTING, |n| in_kernel(&format!("op {}1{};", open.repeat(n), close.repeat(n))));
    }
    assert_limit(MAX_NESTING, |n| {
        with_header(&format!(".global .b8 a{} = {}1{};", "[1]".repeat(n), "{".repeat(n), "}".repeat(n)))
    });
}

#[test]
fn lists_and_ranges() {
    assert_limit(MAX_LIST_LENGTH, |n| in_kernel(&format!("op {};", vec!["a"; n].join(","))));
    assert_limit(MAX_LIST_LENGTH, |n| in_kernel(&format!("op{};", ".a".repeat(n))));
    assert_limit(MAX_REGISTER_RANGE as usize, |n| in_kernel(&format!(".reg .b32 %r<{n}>;")));
    assert_refused(in_kernel("t: .branchtargets L<0xffffffffffffffff>;"));
    assert_refused(in_kernel(&"t: .branchtargets L<5000>;".repeat(100)));
    assert_refused(with_header(".global .b8 a<4000000000>;"));
}

#[test]
fn statements() {
    assert_refused(in_kernel(&"{}".repeat(MAX_STATEMENTS / 2 + 1)));
}

#[test]
fn sizes_and_their_sums() {
    let most = MAX_DECLARED_BYTES as usize;
    assert_limit(most, |n| with_header(&format!(".global .b8 a[{n}];")));
    assert_limit(most - 8, |n| with_header(&format!(".entry k(.param .b8 a, .param .align 8 .b8 b[{n}]) {{}}")));
    assert_refused(in_kernel(".local .b64 a[0x2000000000000000];"));
    assert_refused(in_kernel(".local .b8 a[0x100000000][0x100000000];"));
}

#[test]
fn large_modules_are_taken() {
    let functions: String = (0..30_000).map(|i| format!(".func f{i}(); .func f{i}() {{ ret; }}\n")).collect();
    let module = accepted(with_header(&format!("{functions} .global .b8 table[] = {{{}0}};", "7,".repeat(999_999))));
    assert_eq!((module.function_index("f29999"), module.variables[0].size()), (Some(29_999), 1_000_000));
}
