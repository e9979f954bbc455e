//! What wrong input is told.

use ptxlab_ptx::{Error, ErrorKind};

use crate::{in_kernel, parse_all, with_header};

fn error(text: impl AsRef<[u8]>) -> Error {
    parse_all(text).unwrap_err()
}

/// `marked` has a `»` where the error must point.
#[track_caller]
fn assert_invalid(marked: &str, part_of_message: &str) {
    let before = marked.split_once('»').unwrap().0;
    let place = (before.split('\n').count() as u32, before.rsplit('\n').next().unwrap().chars().count() as u32 + 1);
    let error = error(marked.replace('»', ""));
    assert!(error.message().contains(part_of_message), "{error}");
    assert_eq!(
        (error.kind(), (error.location().line, error.location().column)),
        (ErrorKind::Invalid, place),
        "{error}"
    );
}

#[test]
fn an_error_reads_like_a_compilers() {
    let expected = "\
`1.0f` is not a number as PTX writes them
 --> test.ptx:2:13
  |
2 |     mov.f32 x, 1.0f; // one
  |                ^^^^";
    assert_eq!(error(in_kernel("\tmov.f32 x, 1.0f; // one\r")).to_string(), expected);
    assert_eq!(size_of::<Error>(), size_of::<usize>());
}

#[test]
fn a_long_line_is_cut_around_the_place() {
    let error = error(in_kernel(&format!("/*{0}*/ ? /*{0}*/", "é".repeat(5000))));
    let location = error.location();
    assert_eq!((location.column, location.text.chars().nth(location.carets.start)), (5006, Some('?')));
    assert!(location.text.len() < 300 && location.text.starts_with("...é") && location.text.ends_with("é..."));
}

#[test]
fn a_message_cannot_steer_the_terminal() {
    let shown = error(in_kernel("\x1b[2J // \u{202e}\x07")).to_string();
    assert!(shown.contains(r"2 | \u{1b}[2J // \u{202e}\u{7}") && !shown.contains('\x1b'), "{shown}");
}

#[test]
fn wrong_statements() {
    for (marked, message) in [
        ("add.u32 a, b, c»\nret;", "expected `;`, found `ret`"),
        ("ret»", "expected `;`, found `}`"),
        ("add.u32 a, b, »;", "expected an operand, found `;`"),
        ("ld.u32 a, [b»;", "expected `]`"),
        ("ld.u32 a, [b+»c];", "expected a number, found `c`"),
        ("ld.u32 a, [b+»1.5];", "expected an integer"),
        ("mov.b64 a, {b, c»;", "expected `}`"),
        ("@»1 ret;", "expected a predicate"),
        ("/* é */ mov.u32 a,»\u{a0}1;", "(U+00A0)"),
        ("mov.u32 a, »1/0;", "divides by zero"),
        ("mov.f32 a, »1+1.0;", "cannot mix"),
        ("mov.f32 a, »0f3f800000+1.0;", "a `0f` literal"),
        ("mov.f32 a, »0f3f80;", "8 hexadecimal digits"),
        ("mov.f64 a, »1e999;", "too large"),
        ("mov.u32 a, »08;", "not a number"),
        ("mov.u64 a, »99999999999999999999999;", "64 bits"),
        (".reg ».b33 a;", "expected a type"),
        (".reg .b32 »a[4];", "cannot be an array"),
        (".shared .b8 »s[];", "needs a size"),
        (".shared .b32 s »= 1;", "only `.global` and `.const`"),
        ("».local .pred p;", "scalar register"),
        ("».reg .v4 .f64 v;", "wider than 128 bits"),
        (".pragma »\"nounroll;", "no closing `\"`"),
        ("ret; »/* never ends", "no closing `*/`"),
        ("»#define N 4", "C preprocessor"),
    ] {
        assert_invalid(&in_kernel(marked), message);
    }
}

#[test]
fn wrong_directives() {
    for (marked, message) in [
        (".entry a »{ ret;\n.entry b { ret; }", "never closed"),
        (".entry a »{ { ret; }", "never closed"),
        (".section .debug_info »{ .b8 1", "never closed"),
        (".entry a { } »ret; }", "expected a directive"),
        (".entry a(.param .b32 x»", "the text ends here"),
        (".entry a(.reg .b32 »x) {}", "must be in `.param`"),
        (".entry a ».maxthreads 4 {}", "expected `{` or `;`"),
        (".entry a ».maxntid 4, 0 {}", "at least 1"),
        (".entry a {}\n.entry »a {}", "`a` is already defined on line 2"),
        (".func a(); .func »a(.reg .b32 x) {}", "another signature"),
        (".global .b32 a; .func »a();", "already a variable"),
        (".global .b32 a, »a;", "already defined"),
        (".extern .global .b32 a; .global .b64 »a;", "another state space or size"),
        (".func f(); .func g(); .alias g, »f;", "that this module defines"),
        (".func f() {} .alias »g, f;", "must be declared"),
        (".global ».align 3 .b8 a;", "power of two"),
        (".global .b32 a[2] = {1, 2, »3};", "room for 2"),
        (".global .b32 a[2][2] = {»1, 2};", "expected `{`"),
        (".global .v2 .b32 a = »{1};", "needs 2 values"),
        (".global .f32 a = »1;", "needs a floating-point value"),
        (".global .u32 a = »1.0;", "needs an integer value"),
        (".global .u8 a = »0xf0(3);", "one whole byte"),
        (".file 1 \"a\" ».file 1 \"b\"", "already taken"),
        ("».version 9.0", "only at the start"),
    ] {
        assert_invalid(&with_header(marked), message);
    }
    assert_invalid("».entry k {}", "expected `.version`");
    assert_invalid(".version »8 .target sm_90", "a version such as");
    assert_invalid(".version 8.0 .target »gfx90a", "a target such as");
    assert_invalid(".version 8.0 .target sm_90 .address_size »48", "32 or 64");
}

#[test]
fn unsupported_is_not_called_wrong() {
    for text in [".version 10.0 .target sm_90", ".version 1.4 .target sm_13"] {
        assert_eq!(error(text).kind(), ErrorKind::Unsupported, "{text}");
    }
}

#[test]
fn other_files_are_named() {
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    for (bytes, message) in [
        (&b""[..], "empty"),
        (b" \n\0", "empty"),
        (b"\x7fELF\x02\x01", "ELF"),
        (b"\x50\xed\x55\xba\x01\x00", "fatbin"),
        (b"\x93NUMPY\x01\x00v", "binary data"),
        (&utf16("\u{feff}.version 8.0"), "UTF-16"),
        (&utf16("// comment\n.version 8.0"), "UTF-16"),
        (b"// comment\r.version 8.0\r.target sm_90", "carriage returns"),
        (b"#include <cstdio>\n__global__ void k() {}", "CUDA C++"),
        (b"target triple = \"nvptx64-nvidia-cuda\"", "LLVM IR"),
    ] {
        assert!(error(bytes).message().contains(message), "{}", error(bytes));
    }
}
