//! Wrong kernels end with a message that says what happened and where.

use std::time::Duration;

use crate::case::{Case, HEADER, Patience, engines};

/// Line 7 is the first of `body`. `tid` is the thread's index and `at` the address of its word of output.
fn kernel(top: &str, body: &str) -> Case {
    let ptx = format!(
        "{HEADER}{top} .entry test(.param .u64 output, .param .u64 input) {{
         .reg .pred p; .reg .b32 tid, r, s; .reg .b64 out, at, w; .reg .f32 f;
         mov.u32 tid, %tid.x; ld.param.u64 out, [output]; mad.wide.u32 at, tid, 4, out;\n{body}\n}}"
    );
    Case { output_words: 128, ..Case::new("wrong", ptx, 256) }
}

#[track_caller]
fn assert_fails_within(case: &Case, patience: Duration, expected: &[&str]) {
    for (options, engine) in engines() {
        let message = case.run_watched(&engine, &mut Patience(patience)).expect_err("it ran to its end").to_string();
        for part in expected {
            assert!(message.contains(part), "with {options:?}, {part:?} is not in:\n{message}");
        }
    }
}

#[track_caller]
fn assert_fails(case: &Case, expected: &[&str]) {
    assert_fails_within(case, Duration::from_secs(300), expected);
}

#[test]
fn bad_global_accesses_name_the_thread_and_the_allocation() {
    let place = ["kernel `test`", "test.ptx:7:"];
    assert_fails(
        &kernel("", "st.global.u32 [at+8], 1;"),
        &[
            place[0],
            place[1],
            "illegal write of 4 bytes",
            "thread (254, 0, 0)",
            "0 bytes past the end of the allocation of 1024 bytes",
        ],
    );
    assert_fails(
        &kernel("", "ld.global.u32 r, [at+-4];"),
        &["illegal read", "thread (0, 0, 0)", "4 bytes before the allocation"],
    );
    assert_fails(&kernel("", "ld.global.u64 w, [at];"), &["misaligned read of 8 bytes", "thread (1, 0, 0)"]);
    assert_fails(&kernel("", "mov.u64 w, 0; atom.add.u32 r, [w], 1;"), &["illegal atomic", "global address 0x0"]);
}

#[test]
fn a_loop_is_checked_in_every_round() {
    let walk = "again: st.global.u32 [at], tid; add.u64 at, at, 4; bra again;";
    assert_fails(&Case { block: [32, 1, 1], ..kernel("", walk) }, &["thread (31, 0, 0)", "0 bytes past the end"]);
    let drift = "mov.u32 s, 0; again: cvt.u64.u32 w, s; add.u64 w, w, at; ld.global.u32 r, [w]; add.u32 s, s, 4;
                 setp.eq.u32 p, s, 800; @p mov.u32 s, 2; bra again;";
    assert_fails(&Case { block: [32, 1, 1], ..kernel("", drift) }, &["misaligned read"]);
}

#[test]
fn the_hosts_memory_is_out_of_reach() {
    let secret = Box::new(7u64);
    let case = kernel("", &format!("mov.u64 w, {}; st.u64 [w], 0;", (&raw const *secret).addr()));
    assert_fails(&case, &["illegal write"]);
    assert_eq!(*secret, 7);
}

#[test]
fn each_space_has_its_bounds() {
    let shared =
        kernel(".shared .align 4 .b8 tile[512];", "mov.u32 s, tile; mad.lo.u32 s, tid, 4, s; st.shared.u32 [s], 1;");
    assert_fails(&shared, &["shared address 0x600", "thread (128, 0, 0)", "512 bytes of shared memory"]);
    assert_fails(&kernel("", ".local .b32 cell; ld.local.u32 r, [cell+256];"), &["local address 0x100"]);
    assert_fails(
        &kernel(".const .b32 fixed;", "cvta.const.u64 w, fixed; st.u32 [w], 1;"),
        &["illegal write", "constant address"],
    );
    assert_fails(&kernel(".shared .b32 cell;", "cvta.shared.u64 w, cell; ld.global.u32 r, [w];"), &["illegal read"]);
}

#[test]
fn traps_name_the_calls_that_led_there() {
    let case = kernel(".func fail() { trap; }", "setp.eq.u32 p, tid, 77; @p call fail;");
    assert_fails(&case, &["trap in kernel `test`", "thread (77, 0, 0)", "test.ptx:4:", "called at test.ptx:7:"]);
}

#[test]
fn the_stack_overflows() {
    assert_fails(&kernel(".func forever() { call forever; }", "call forever;"), &["stack overflow"]);
    assert_fails(&kernel("", "alloca.u64 w, 0xffffffffffffff00;"), &["stack overflow", "test.ptx:7:"]);
}

#[test]
fn jumps_to_nowhere_fail() {
    assert_fails(
        &kernel("", "list: .branchtargets a, a; brx.idx tid, list; a:"),
        &["target that does not exist", "thread (2, 0, 0)"],
    );
    assert_fails(&kernel("", "shape: .callprototype _ (); call out, shape;"), &["target that does not exist"]);
}

#[test]
fn a_function_that_cannot_run_fails_only_when_it_is_called() {
    let top = ".func good() { ret; } .func bad() { multimem.st.f32 [0], 1.0; } .global .u64 both[2] = {good, bad};";
    let call =
        |offset| kernel(top, &format!("ld.global.u64 w, [both+{offset}]; shape: .callprototype _ (); call w, shape;"));
    call(0).run(&engines()[0].1).unwrap();
    assert_fails(&call(8), &["`multimem.st.f32` is not supported", "test.ptx:4:"]);
}

#[test]
fn deadlocks_say_who_waits_for_what() {
    let barriers = kernel("", "setp.lt.u32 p, tid, 64; @p bar.sync 1;\n@!p bar.sync 2;");
    assert_fails(
        &barriers,
        &[
            "deadlock",
            "thread (0, 0, 0) and 63 more, waiting at barrier 1",
            "thread (64, 0, 0) and 191 more, waiting at barrier 2",
        ],
    );
    let warp = kernel("", "setp.eq.u32 p, tid, 0; @p bar.warp.sync 3;\nbar.sync 0;");
    assert_fails(&warp, &["deadlock", "waiting for other lanes", "test.ptx:8:"]);
    let lock = kernel("", "spin: atom.global.cas.b32 r, [out], 0, 1; setp.ne.u32 p, r, 0; @p bra spin;");
    assert_fails(&Case { grid: [5, 1, 1], ..lock }, &["deadlock", "polling memory", "test.ptx:7:"]);
}

#[test]
fn an_endless_loop_stops_when_asked() {
    for body in [
        "again: bra again;",
        "again: bar.sync 0; bra again;",
        "again: atom.global.add.u32 r, [out], 2; setp.ne.u32 p, r, 1; @p bra again;",
    ] {
        let case = Case { grid: [4, 1, 1], ..kernel("", body) };
        assert_fails_within(
            &case,
            Duration::from_millis(20),
            &["timeout after 20ms", "block (0, 0, 0)", "test.ptx:7:"],
        );
    }
}

#[test]
fn wrong_instructions_are_pointed_at() {
    let wrong = [
        ("frobnicate.u32 r, s;", "`frobnicate.u32` is not an instruction"),
        ("add.u32 r, s;", "takes 3 operands, not 2"),
        ("add.u32 r, s, w;", "`w` has type .b64, where .u32 is needed"),
        ("add.u32 r, s, f;", "`f` has type .f32"),
        ("add.u32 r, s, missing;", "`missing` is not declared"),
        ("add.rn.u32 r, s, s;", "cannot take the modifier .rn"),
        ("cvt.f32.s32 f, r;", "needs a rounding modifier"),
        ("bra nowhere;", "there is no label `nowhere`"),
        ("ld.param.u64 w, [input+8];", "`input` has 8 bytes"),
        ("tcgen05.fence::before_thread_sync;", "is not supported"),
        (".local .b8 huge[600000];", "more than the limit of 524288"),
        (".shared .b8 huge[300000];", "more than the limit of 232448"),
    ];
    for (body, expected) in wrong {
        assert_fails(&kernel("", body), &[expected, "test.ptx:7:"]);
    }
}
