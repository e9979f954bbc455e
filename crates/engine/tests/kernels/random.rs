//! Random programs that have no race, so one right result. They mix uniform and varying values, all kinds of control
//! flow, and the address patterns that the engine treats differently.

use std::fmt::Write;

use crate::case::{Case, HEADER};
use crate::rng::Rng;

/// The bytes of output that a thread has for one statement.
const SECTION_BYTES: u32 = 32;

const FUNCTIONS: &str = "
.func (.reg .b32 d) mix(.reg .b32 a, .reg .b32 b) { .reg .pred p; mad.lo.u32 d, a, 31, b; setp.lt.u32 p, a, b; @p ret; not.b32 d, d; }
.func (.reg .b32 d) blend(.reg .b32 a, .reg .b32 b) { xor.b32 d, a, b; shf.l.wrap.b32 d, d, a, 5; }
.func (.reg .b32 d) fold(.reg .b32 a, .reg .b32 b) {
  .reg .pred p; .reg .b32 t; .reg .b64 w; .local .b32 kept;
  mov.b32 d, b; setp.eq.u32 p, a, 0; @p ret;
  st.local.b32 [kept], a; mul.wide.u32 w, a, b; shr.u32 t, a, 9; setp.lt.u32 p, t, b; call (d), fold, (t, a);
  ld.local.b32 t, [kept]; @p add.u32 d, d, t; shr.u64 w, w, 20; cvt.u32.u64 t, w; xor.b32 d, d, t;
}
";

const PROLOGUE: &str = "
.reg .pred p<4>, q; .reg .b32 r<8>, t<4>, tid, bid, gid, count<8>; .reg .b64 w<3>, at, in, out, walker<8>; .reg .f32 f<3>; .reg .f64 g<2>;
.local .align 16 .b8 array[64];
ld.param.u64 in, [input]; ld.param.u64 out, [output];
mov.u32 t0, %tid.z; mov.u32 t1, %ntid.y; mov.u32 t2, %tid.y; mad.lo.u32 t0, t0, t1, t2;
mov.u32 t1, %ntid.x; mov.u32 t2, %tid.x; mad.lo.u32 tid, t0, t1, t2;
mov.u32 t0, %ctaid.y; mov.u32 t1, %nctaid.x; mov.u32 t2, %ctaid.x; mad.lo.u32 bid, t0, t1, t2;
mad.lo.u32 gid, bid, THREADS, tid; mad.wide.u32 at, gid, 16, in; ld.global.v4.u32 {r0, r1, r2, r3}, [at];
mov.u32 r4, tid; mov.u32 r5, bid; ld.global.u32 r6, [in]; mov.u32 r7, 5;
mov.b64 w0, {r0, r1}; cvt.u64.u32 w1, gid; cvt.s64.s32 w2, r6;
cvt.rn.f32.s32 f0, r2; cvt.rn.f32.u32 f1, tid; mov.f32 f2, 1.5; cvt.rn.f64.s32 g0, r3; cvt.rn.f64.u32 g1, bid;
setp.lt.u32 p0, r0, r1; setp.lt.u32 p1, tid, 40; setp.eq.u32 p2, bid, 1; setp.ne.u32 p3, r6, 0;
st.local.v4.u32 [array], {r0, r1, r2, r3}; st.local.v4.u32 [array+16], {r4, r5, r6, r7};
st.local.v2.u64 [array+32], {w0, w1}; st.local.v2.u64 [array+48], {w2, w0};
";

/// In these, R, W, F, G and P stand for any register of a kind, N for a small number, X for a register or a number, and
/// `[a|b]` for one of the choices.
const ARITHMETIC: &[&str] = &[
    "[add|sub|mul.lo|mul.hi|min|max|div|rem].[u32|s32] R, R, X",
    "[add|sub|mul.lo].u32 R, [R|tid|bid|gid], X",
    "[and|or|xor].b32 R, R, X",
    "mad.lo.u32 R, R, X, R",
    "[shl.b32|shr.u32|shr.s32] R, R, [N|N|R]",
    "[popc.b32|brev.b32|not.b32|abs.s32|mov.b32] R, R",
    "mov.u32 R, [N|bid|tid]",
    "selp.b32 R, X, X, P",
    "setp.[lt|le|eq|ne|gt].[u32|s32] P, [R|R|tid|bid], X",
    "setp.[lt|ne].[u64|s64] P, W, W",
    "setp.[lt|geu|eq].f32 P, F, F",
    "setp.[gt|leu].f64 P, G, G",
    "[and|or|xor].pred P, P, P",
    "not.pred P, P",
    "[add|sub|mul.lo|max].s64 W, W, [W|N]",
    "[xor.b64 W, W, W|shl.b64 W, W, N|shr.u64 W, W, N|selp.b64 W, W, W, P]",
    "[mul.wide.u32|mul.wide.s32] W, R, X",
    "[cvt.u64.u32 W, R|cvt.s64.s32 W, R|cvt.u32.u64 R, W|mov.b64 {_, R}, W]",
    "[add|sub|mul|div].rn.f32 F, F, [F|0.375]",
    "fma.[rn|rm].f32 F, F, [F|0.001], [F|2.0]",
    "[min.f32 F, F, F|abs.f32 F, F|sqrt.rn.f32 F, F|selp.f32 F, F, F, P|cvt.rn.f32.s32 F, R|cvt.rzi.s32.f32 R, F]",
    "[add.rn.f64 G, G, G|mul.rn.f64 G, G, 0.5|fma.rn.f64 G, G, G, G|cvt.f64.f32 G, F|cvt.rn.f32.f64 F, G]",
];

/// Each leaves in `t0` the number of a 16-byte element of the input.
const INDICES: &[&str] = &[
    "and.b32 t0, R, [4095|15|0]",
    "mad.lo.u32 t0, [gid|tid], [1|1|1|2|3|4|5], N",
    "and.b32 t1, R, 63; add.u32 t0, [gid|tid|bid], t1",
    "xor.b32 t0, [gid|tid], N",
    "sub.u32 t0, 9000, [gid|tid]",
    "shr.u32 t0, tid, [1|3|4|5]; add.u32 t0, t0, bid",
    "min.u32 t0, gid, [20|300]",
];

const LOADS: &[(u32, &str)] = &[
    (1, "[u8|s8] R"),
    (2, "[u16|s16] R"),
    (4, "u32 R"),
    (4, "u32 R"),
    (8, "u64 W"),
    (8, "v2.u32 {t2, R}"),
    (16, "v4.u32 {r0, r5, t2, r3}"),
    (16, "v2.u64 {w2, w0}"),
];
const STORES: &[(u32, &str, &str)] = &[
    (1, "u8", "R"),
    (2, "u16", "R"),
    (4, "u32", "R"),
    (4, "u32", "7"),
    (8, "u64", "W"),
    (8, "v2.u32", "{R, R}"),
    (16, "v4.u32", "{R, R, R, R}"),
    (16, "v2.u64", "{W, W}"),
];

struct Generator {
    rng: Rng,
    text: String,
    threads: u32,
    /// The threads of the grid, rounded up so that permuted indices fit.
    places: u32,
    sections: u32,
    labels: u32,
    /// Whether it has barriers and warp instructions. If not, threads may exit early.
    cooperates: bool,
}

/// Where a statement stands.
#[derive(Clone, Copy)]
struct Place {
    depth: u32,
    /// Whether all threads of the block come here.
    converged: bool,
    /// The label after the innermost loop that threads may leave on their own.
    exit: Option<u32>,
}

impl Generator {
    fn fill_in(&mut self, mut template: &str) -> String {
        let mut text = String::new();
        while let Some(next) = template.chars().next() {
            template = &template[1..];
            let rng = &mut self.rng;
            text += &match next {
                '[' => {
                    let (choices, rest) = template.split_once(']').unwrap();
                    template = rest;
                    let choice = rng.pick(&choices.split('|').collect::<Vec<_>>());
                    self.fill_in(choice)
                }
                'X' => self.fill_in("[R|R|N|-N|0x9e3779b9]"),
                'R' => format!("r{}", rng.below(8)),
                'W' => format!("w{}", rng.below(3)),
                'F' => format!("f{}", rng.below(3)),
                'G' => format!("g{}", rng.below(2)),
                'P' => format!("p{}", rng.below(4)),
                'N' => rng.below(20).to_string(),
                '<' => "[".into(),
                '>' => "]".into(),
                _ => next.into(),
            };
        }
        text
    }

    /// Addresses are written in angle brackets.
    fn emit(&mut self, template: &str) {
        let text = self.fill_in(template);
        writeln!(self.text, "{text}{}", if text.ends_with(':') { "" } else { ";" }).unwrap();
    }

    fn label(&mut self) -> u32 {
        self.labels += 1;
        self.labels
    }

    /// Leaves in `at` the address of element `t0` of `size` bytes, in one of the ways that compilers write it.
    fn address(&mut self, base: &str, size: u32) {
        let shift = size.ilog2();
        let ways = [
            format!("mad.wide.[u32|s32] at, t0, {size}, {base}"),
            format!("cvt.[u64.u32|s64.s32] at, t0; shl.b64 at, at, {shift}; add.s64 at, {base}, at"),
            format!("shl.b32 t0, t0, {shift}; cvt.u64.u32 at, t0; add.s64 at, at, {base}"),
            format!("sub.s32 t0, t0, 64; mad.wide.s32 at, t0, {size}, {base}; add.s64 at, at, {}", 64 * size),
        ];
        let way = self.rng.pick(&ways);
        self.emit(&way);
    }

    /// The offset of a new part of the output.
    fn section(&mut self) -> u32 {
        self.sections += 1;
        (self.sections - 1) * self.places * SECTION_BYTES
    }

    fn store(&mut self, (size, ty, value): (u32, &str, &str), guard: &str) {
        self.emit("[mov.u32 t0, gid|mov.u32 t0, gid|xor.b32 t0, gid, N|shl.b32 t0, gid, 1]");
        self.address("out", size);
        let section = self.section();
        self.emit(&format!("{guard}st[.global|].{ty} <at+{section}>, {value}"));
    }

    fn memory(&mut self) {
        let (guard, (size, load), store) =
            (self.rng.pick(&["", "", "@P "]), self.rng.pick(LOADS), self.rng.pick(STORES));
        match self.rng.below(8) {
            0..4 => {
                let index = self.rng.pick(INDICES);
                self.emit(index);
                self.address("in", size);
                self.emit(&format!("{guard}ld[.global|].{load}, <at+[0|16|64]>"));
            }
            4 | 5 => self.store(store, guard),
            6 => {
                self.emit("[and.b32 t0, R, 48|mov.u32 t0, 16]; cvt.u64.u32 at, t0; mov.u64 walker7, array; add.u64 at, at, walker7");
                let space = if self.rng.below(3) == 0 { "" } else { ".local" };
                if space.is_empty() {
                    self.emit("cvta.local.u64 at, at");
                }
                let offset = self.rng.below((16 / size.max(store.0)).into()) as u32 * size.max(store.0);
                let access = [
                    format!("ld{space}.{load}, <at+{offset}>"),
                    format!("st{space}.{} <at+{offset}>, {}", store.1, store.2),
                ];
                let access = self.rng.pick(&access);
                self.emit(&format!("{guard}{access}"));
            }
            _ => {
                let section = self.section();
                self.emit(&format!("and.b32 t0, R, 3; mad.wide.u32 at, t0, 8, out; {guard}red.global.[add.u32|max.u32|xor.b32] <at+{section}>, R"));
            }
        }
    }

    fn together(&mut self) {
        let threads = self.threads;
        match self.rng.below(if threads.is_multiple_of(32) { 5 } else { 2 }) {
            0 => self.emit(&format!(
                "mov.u32 t3, tile; mad.lo.u32 t0, tid, 4, t3; st.shared.u32 <t0>, R; bar.sync 0;
                 [add.u32 t0, tid, N|mov.u32 t0, R|xor.b32 t0, tid, N|shr.u32 t0, tid, 4]; rem.u32 t0, t0, {threads};
                 mad.lo.u32 t0, t0, 4, t3; ld.shared.u32 R, <t0>; bar.sync 1"
            )),
            1 => self.emit("[bar.red.popc.u32 R, 0, P|bar.red.or.pred P, 0, P]"),
            2 => self.emit("shfl.sync.[bfly|idx|down].b32 R, R, [N|R], 31, -1"),
            3 => self.emit("[vote.sync.ballot.b32 R, P|vote.sync.any.pred P, P], -1"),
            _ => self.emit("[redux.sync.add.u32 R, R|match.any.sync.b32 R, R], -1"),
        }
    }

    fn looping(&mut self, place: Place) {
        let (top, middle, end, depth) = (self.label(), self.label(), self.label(), place.depth);
        let converged = place.converged && self.rng.below(2) == 0;
        let inside = Place { depth: depth + 1, converged, exit: (!converged).then_some(end) };
        let rounds = if converged { "mov.u32 t0, [1|3|6]" } else { "and.b32 t0, [R|R|bid|tid], [1|3|7]" };
        self.emit(&format!("{rounds}; mov.u32 count{depth}, t0; mad.wide.u32 walker{depth}, [gid|tid|bid], 4, in"));
        if !converged && self.rng.below(5) == 0 {
            self.emit(&format!("@P bra l{middle}"));
        }
        self.emit(&format!("l{top}:"));
        self.statements(inside);
        self.emit(&format!("l{middle}: ld.global.u32 t0, <walker{depth}>; add.u32 R, R, t0; add.u64 walker{depth}, walker{depth}, [4|1024]"));
        self.emit(&format!("sub.s32 count{depth}, count{depth}, 1; setp.gt.s32 q, count{depth}, 0"));
        if !converged && self.rng.below(3) == 0 {
            self.emit(&format!("@!q bra l{end}; @P bra l{top}"));
            self.statements(inside);
            self.emit(&format!("bra l{top}"));
        } else {
            self.emit(&format!("@q bra l{top}"));
        }
        self.emit(&format!(
            "l{end}: [add.u32 R, R|xor.b32 t0, t0], count{depth}; [ld.global.u32 R|ld.global.u32 t0], <walker{depth}>"
        ));
    }

    fn choice(&mut self, place: Place) {
        let (inside, arms) =
            (Place { depth: place.depth + 1, converged: false, ..place }, [(); 3].map(|()| self.label()));
        let (end, count) = (self.label(), 1 + self.rng.below(3) as usize);
        if count == 3 {
            let [a, b, c] = arms;
            self.emit(&format!(
                "rem.u32 t0, R, 4; list{end}: .branchtargets l{b}, l{a}, l{c}, l{end}; brx.idx t0, list{end}"
            ));
        } else {
            self.emit(&format!("@[|!]P bra l{}", if count == 1 { end } else { arms[1] }));
        }
        for arm in &arms[..count] {
            self.emit(&format!("l{arm}:"));
            self.statements(inside);
            self.emit(&format!("bra l{end}"));
        }
        self.emit(&format!("l{end}:"));
    }

    fn statements(&mut self, place: Place) {
        for _ in 0..2 + self.rng.below(if place.depth == 0 { 40 } else { 8 }) {
            match self.rng.below(40) {
                0..8 if self.sections < 24 => self.memory(),
                8..11 if place.depth < 3 => self.looping(place),
                11..14 if place.depth < 4 => self.choice(place),
                14..18 if place.converged && self.cooperates => self.together(),
                18 if place.exit.is_some() => self.emit(&format!("@P bra l{}", place.exit.unwrap())),
                19 if !self.cooperates && place.depth > 1 => self.emit("@P exit"),
                20 => self.emit("[|@P ]call (R), [mix|mix|fold], (R, R)"),
                21 if self.rng.below(3) == 0 => {
                    let label = self.label();
                    self.emit(&format!(
                        "mov.u64 at, blend; @P mov.u64 at, [mix|fold]; shape{label}: .callprototype (.reg .b32 _) _ (.reg .b32 _, .reg .b32 _);
                         call (R), at, (R, R), shape{label}"
                    ));
                }
                _ => {
                    let (guard, template) = (self.rng.pick(&["", "", "", "", "@P "]), self.rng.pick(ARITHMETIC));
                    self.emit(&format!("{guard}{template}"));
                }
            }
        }
    }
}

pub fn program(seed: u64) -> Case {
    let mut rng = Rng(seed);
    let shapes = [
        ([3, 1, 1], [256, 1, 1]),
        ([2, 2, 1], [16, 16, 1]),
        ([4, 1, 1], [64, 1, 1]),
        ([3, 1, 1], [100, 1, 1]),
        ([2, 1, 1], [8, 8, 5]),
        ([1, 1, 1], [1024, 1, 1]),
        ([131, 1, 1], [32, 1, 1]),
        ([290, 2, 1], [7, 1, 1]),
    ];
    let (grid, block): ([u32; 3], [u32; 3]) = rng.pick(&shapes);
    let threads: u32 = block.iter().product();
    let places = (threads * grid[0] * grid[1]).next_multiple_of(32);
    let cooperates = rng.below(2) == 0;
    let mut generator = Generator { rng, text: String::new(), threads, places, sections: 0, labels: 0, cooperates };
    generator.statements(Place { depth: 0, converged: true, exit: None });
    // A NaN's bits are open, so it becomes another number.
    generator.emit(
        "max.f32 f0, f0, -7.0; max.f32 f1, f1, -7.0; max.f32 f2, f2, -7.0; max.f64 g0, g0, -7.0; max.f64 g1, g1, -7.0",
    );
    generator.emit("selp.b32 t3, 1, 0, p0; @p1 add.u32 t3, t3, 2; @p2 add.u32 t3, t3, 4; @p3 add.u32 t3, t3, 8");
    for values in ["{r0, r1, r2, r3}", "{r4, r5, r6, r7}", "{f0, f1, f2, t3}"] {
        generator.store((16, "v4.b32", values), "");
    }
    for values in ["{w0, w1}", "{w2, w2}", "{g0, g1}"] {
        generator.store((16, "v2.b64", values), "");
    }
    let prologue = PROLOGUE.replace("THREADS", &threads.to_string());
    let ptx = format!(
        "{HEADER}.shared .align 4 .b8 tile[4096];{FUNCTIONS}.entry test(.param .u64 output, .param .u64 input) {{{prologue}{}}}\n",
        generator.text
    );
    let output_words = generator.section() as usize / 8;
    Case { grid, block, output_words, ..Case::new(format!("random program {seed}"), ptx, threads) }
}
