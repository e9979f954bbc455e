//! What the driver supplies to kernels: printf, assert, the heap, linked modules and the grid's workspace.

use std::sync::Arc;

use ptxlab_engine::{Engine, Fault, FaultKind, Launch, MemoryError, MemoryKind, Options, Watcher};

const HEADER: &str = ".version 8.0 .target sm_90 .address_size 64\n";
const OUTPUT_WORDS: usize = 1024;

#[derive(Default)]
struct Run {
    printed: Vec<u8>,
    output: Vec<u64>,
}

impl Watcher for Run {
    fn print(&mut self, text: &[u8]) {
        self.printed.extend(text);
    }
}

/// `tid` is the thread's index, `out` the output and `at` the thread's word of it.
fn kernel(top: &str, body: &str) -> String {
    format!(
        "{HEADER}{top} .visible .entry test(.param .u64 output) {{ .reg .pred p; .reg .b32 tid, r, s; .reg .b64 out, at, a, b;
         mov.u32 tid, %tid.x; ld.param.u64 out, [output]; mad.wide.u32 at, tid, 8, out;\n{body} }}"
    )
}

fn text(name: &str, text: &str) -> String {
    let bytes: Vec<_> = text.bytes().chain([0]).map(|byte| byte.to_string()).collect();
    format!(".global .b8 {name}[] = {{{}}};", bytes.join(","))
}

fn launch(blocks: u32, threads: u32) -> Launch<'static> {
    let (grid, block) = ([blocks, 1, 1], [threads, 1, 1]);
    Launch { grid, block, dynamic_shared_bytes: 0, params: &[], stack_bytes: 0, cooperative: false }
}

fn engine() -> Engine {
    Engine::new(Options::default()).unwrap()
}

fn run(engine: &Engine, texts: &[&str], launch: Launch) -> Result<Run, Box<Fault>> {
    let inputs: Vec<_> = ["a.ptx", "b.ptx"].into_iter().zip(texts.iter().map(|text| text.as_bytes())).collect();
    let module = engine.load(Arc::new(ptxlab_ptx::Module::link(&inputs).unwrap())).unwrap();
    let kernel = module.kernel(module.ptx().function_index("test").unwrap()).unwrap();
    let out = engine.memory().allocate(8 * OUTPUT_WORDS as u64, MemoryKind::Device).unwrap();
    let mut run = Run { output: vec![0; OUTPUT_WORDS], ..Run::default() };
    engine.launch(&kernel, &Launch { params: &out.to_le_bytes(), ..launch }, &mut run)?;
    engine.memory().read(out, bytemuck::cast_slice_mut(&mut run.output)).unwrap();
    Ok(run)
}

const VPRINTF: &str = ".extern .func (.param .b32 n) vprintf(.param .b64 format, .param .b64 arguments);";
const PRINT: &str = "mov.u64 a, format; cvta.local.u64 b, buffer; call (r), vprintf, (a, b); st.u32 [at], r;";

/// Each argument is a type and a value.
fn printf(format: &str, arguments: &str) -> String {
    let (mut stores, mut end) = (String::from(".local .align 8 .b8 buffer[256]; mov.u64 a, word;"), 0usize);
    for (ty, value) in arguments.split(", ").filter_map(|argument| argument.split_once(' ')) {
        let size = if ty.ends_with("64") { 8 } else { 4 };
        end = end.next_multiple_of(size) + size;
        stores += &format!("st.local.{ty} [buffer+{}], {value};", end - size);
    }
    kernel(&[VPRINTF, &text("format", format), &text("word", "word")].concat(), &(stores + PRINT))
}

/// The expected texts are an H100's, or C's where the H100 loses its place among the arguments.
#[test]
fn printf_formats_as_cuda_does() {
    for (format, arguments, expected, count) in [
        ("%*d|%-*d|%05d|%+i", "s32 5, s32 6, s32 3, s32 7, s32 -8, s32 9", "    6|7  |-0008|+9", 6),
        ("%hd|%hu|%hhd|%#X|%o", "s32 70000, s32 -1, s32 300, s32 255, s32 8", "4464|65535|44|0XFF|10", 5),
        ("%d %lld %llu %zu", "s32 1, s64 -5000000000, s64 -1, u64 5", "1 -5000000000 18446744073709551615 5", 4),
        ("%p|%p|%8p|", "u64 0, u64 0x1234, u64 0x12", "(nil)|0x1234|    0x12|", 3),
        ("%s|%.3s|%8s", "u64 0, u64 0, u64 0", "(null)||  (null)", 3),
        ("%s|%.2s|%-6s|%3c", "u64 a, u64 a, u64 a, u32 98", "word|wo|word  |  b", 4),
        (
            "%f %.*f %10.3e %G",
            "f64 1.5, s32 2, f64 1.2345, f64 12345.678, f64 1e20",
            "1.500000 1.23  1.235e+04 1E+20",
            5,
        ),
        ("%y|%d|%5%|%", "s32 1", "%y|1|%|%", 1),
    ] {
        let run = run(&engine(), &[&printf(format, arguments)], launch(1, 1)).unwrap();
        assert_eq!((&*String::from_utf8_lossy(&run.printed), run.output[0]), (expected, count));
    }
}

#[test]
fn each_thread_prints_whole_lines() {
    let run = run(&engine(), &[&printf("thread %d\n", "u32 tid")], launch(300, 70)).unwrap();
    let mut threads: Vec<u32> =
        str::from_utf8(&run.printed).unwrap().lines().map(|line| line[7..].parse().unwrap()).collect();
    threads.sort_unstable();
    assert!(threads.into_iter().eq((0..70).flat_map(|thread| [thread; 300])));
}

#[test]
fn any_format_prints_or_faults() {
    let (engine, mut rng) = (engine(), fastrand::Rng::with_seed(1));
    for _ in 0..300 {
        let format: String = (0..12).map(|_| char::from(rng.choice(*b"%%%%*.-#09hlzdxcspfgn$").unwrap())).collect();
        match run(&engine, &[&printf(&format, "s32 -2147483648, s32 2147483647, u64 a")], launch(1, 1)) {
            Ok(run) => assert!(run.printed.len() < 1 << 20 && run.output[0] <= 12, "{format}"),
            Err(fault) => {
                assert!(matches!(fault.kind, FaultKind::IllegalAddress(_)) && format.contains('s'), "{format}")
            }
        }
    }
}

#[test]
fn a_function_can_be_declared_inside_a_body() {
    let ptx = kernel(&text("format", "inside"), &format!("{VPRINTF} .local .b8 buffer[8]; {PRINT}"));
    assert_eq!(run(&engine(), &[&ptx], launch(1, 1)).unwrap().printed, b"inside");
}

#[test]
fn a_failed_assertion_has_cudas_line_for_each_thread() {
    let top = ".extern .func __assertfail(.param .b64 a, .param .b64 b, .param .b32 c, .param .b64 d, .param .b64 e);";
    let top = [top, &text("condition", "i < n"), &text("file", "k.cu"), &text("function", "void k()")].concat();
    let body =
        "mov.u32 r, %ctaid.x; mad.lo.u32 r, r, 4, tid; sub.u32 r, r, 402; setp.lt.u32 p, r, 2; mov.u64 a, condition;
                mov.u64 b, file; mov.u64 at, function; @p call __assertfail, (a, b, 12, at, 1);";
    let fault = run(&engine(), &[&kernel(&top, body)], launch(5000, 4)).err().unwrap();
    let line =
        |thread| format!("k.cu:12: void k(): block: [100,0,0], thread: [{thread},0,0] Assertion `i < n` failed.");
    assert_eq!(fault.kind, FaultKind::Assertion(vec![line(2), line(3)]));
    assert!(fault.to_string().ends_with(&line(3)));
}

const HEAP: &str = ".extern .func (.param .b64 p) malloc(.param .b64 size); .extern .func free(.param .b64 p);";

#[test]
fn heap_blocks_have_exact_bounds_and_a_limit() {
    let (engine, memory_limit) = (engine(), 1 << 16);
    engine.memory().set_heap_limit(memory_limit).unwrap();
    let ptx = kernel(HEAP, "call (a), malloc, (1001); st.u64 [at], a;");
    let blocks = run(&engine, &[&ptx], launch(1, 100)).unwrap().output;
    let blocks: Vec<_> = blocks.into_iter().filter(|&address| address != 0).collect();
    assert!((60..=65).contains(&blocks.len()));
    for address in blocks {
        let found = engine.memory().find(address + 1000).unwrap();
        assert_eq!((found.address, found.size, found.kind, address % 16), (address, 1001, MemoryKind::Heap, 0));
        assert_eq!(engine.memory().find(address + 1001), None);
    }
    assert!(matches!(engine.memory().set_heap_limit(1 << 20), Err(MemoryError::HeapInUse)));
}

#[test]
fn freed_blocks_merge_and_cannot_be_freed_again() {
    let engine = engine();
    let churn = "mul.wide.u32 b, tid, 7; call (a), malloc, (b); bar.sync 0; call free, (a); call free, (0);";
    run(&engine, &[&kernel(HEAP, churn)], launch(200, 300)).unwrap();
    let whole = kernel(HEAP, "call (a), malloc, (8388608); st.u64 [at], a; call free, (a);");
    assert_ne!(run(&engine, &[&whole], launch(1, 1)).unwrap().output[0], 0);
    let twice = kernel(HEAP, "call (a), malloc, (8); call free, (a); call free, (a);");
    assert!(matches!(run(&engine, &[&twice], launch(1, 1)).err().unwrap().kind, FaultKind::InvalidFree(_)));
}

#[test]
fn the_stack_limit_allows_deeper_recursion() {
    let top = ".func down(.reg .b32 n) { .local .b8 frame[1000]; .reg .pred p; setp.ne.u32 p, n, 0; sub.u32 n, n, 1;
               @p call down, (n); }";
    let ptx = kernel(top, "call down, (200);");
    assert_eq!(run(&engine(), &[&ptx], launch(1, 1)).err().unwrap().kind, FaultKind::StackOverflow);
    assert!(run(&engine(), &[&ptx], Launch { stack_bytes: 256 << 10, ..launch(1, 1) }).is_ok());
}

#[test]
#[allow(unsafe_code)]
fn registered_memory_is_checked_to_the_byte() {
    let (engine, mut host) = (engine(), vec![0u8; 8]);
    let address = host.as_mut_ptr().expose_provenance() as u64;
    // SAFETY: `host` is not touched until the range is unregistered.
    let register = |start, size| unsafe { engine.memory().register(address + start, size) };
    register(1, 5).unwrap();
    assert!(matches!(register(5, 2), Err(MemoryError::Overlaps { .. })));
    let ptx = kernel("", &format!("cvt.u64.u32 a, tid; add.u64 a, a, {address}; st.u8 [a+1], 7;"));
    run(&engine, &[&ptx], launch(1, 5)).unwrap();
    assert_eq!(run(&engine, &[&ptx], launch(1, 6)).err().unwrap().threads[0].first, [5, 0, 0]);
    assert!(engine.memory().free(address + 1).is_err());
    engine.memory().unregister(address + 1).unwrap();
    assert_eq!(host, [0, 7, 7, 7, 7, 7, 0, 0]);
}

#[test]
fn linked_modules_share_what_is_visible_and_nothing_else() {
    let own = |value| format!(".global .u64 own = {value}; .func (.reg .b64 r) get() {{ ld.u64 r, [own]; }}");
    let first = kernel(
        &(own(1) + ".extern .global .u64 shared; .extern .func (.reg .b64 r) other();"),
        "call (a), get; st.u64 [out], a; call (a), other; st.u64 [out+8], a; ld.u64 a, [shared]; st.u64 [out+16], a;",
    );
    let second = |end| {
        format!(
            "{HEADER}{} .visible .global .u64 shared = 3;\n.visible .func (.reg .b64 r) other() {{ call (r), get; {end} }}",
            own(2)
        )
    };
    assert_eq!(run(&engine(), &[&first, &second("")], launch(1, 1)).unwrap().output[..3], [1, 2, 3]);
    let message = run(&engine(), &[&first, &second("trap;")], launch(1, 1)).err().unwrap().to_string();
    assert!(message.contains("--> b.ptx:3:") && message.contains("called at a.ptx:4:"), "{message}");
}

/// As tiles of several warps use it, in a kernel that has no shared variable and no barrier.
#[test]
fn the_reserved_shared_memory_is_there_and_starts_as_zeros() {
    let body = "mov.u32 r, %reserved_smem_offset_1; cvt.u64.u32 a, r; cvta.shared.u64 a, a;
                atom.add.u32 r, [a+284], 1; st.u32 [at], r;";
    let mut tickets = run(&engine(), &[&kernel("", body)], launch(1, 64)).unwrap().output[..64].to_vec();
    tickets.sort_unstable();
    assert!(tickets.into_iter().eq(0..64));
}

/// In each round every block adds 1 to a counter, waits as `grid.sync()` does, and traps unless all have added.
#[test]
fn a_cooperative_grid_that_fills_the_gpu_synchronises() {
    let body = ".reg .b32 round, blocks, old; mov.u32 r, %envreg1; mov.u32 s, %envreg2; mov.b64 a, {s, r};
        setp.eq.u64 p, a, 0; @p trap; mov.u32 blocks, %nctaid.x; mov.u32 round, 0;
        again: bar.sync 0; add.u32 round, round, 1; setp.ne.u32 p, tid, 0; @p bra done; red.add.u32 [out], 1;
        mov.u32 r, %ctaid.x; setp.eq.u32 p, r, 0; sub.u32 r, 0x80000001, blocks; selp.u32 r, r, 1, p;
        atom.add.release.gpu.u32 old, [a+4], r;
        wait: ld.acquire.gpu.u32 r, [a+4]; xor.b32 r, r, old; setp.ge.s32 p, r, 0; @p bra wait;
        done: bar.sync 0; ld.volatile.u32 r, [out]; mul.lo.u32 s, round, blocks; setp.lt.u32 p, r, s; @p trap;
        setp.lt.u32 p, round, 20; @p bra again;";
    let (engine, ptx) = (engine(), kernel("", body));
    for (blocks, threads) in [(132 * 32, 64), (132 * 8, 256), (132 * 2, 1024)] {
        let output = run(&engine, &[&ptx], Launch { cooperative: true, ..launch(blocks, threads) }).unwrap().output;
        assert_eq!(output[0], 20 * u64::from(blocks));
    }
    assert_eq!(run(&engine, &[&ptx], launch(2, 32)).err().unwrap().kind, FaultKind::Trap);
}
