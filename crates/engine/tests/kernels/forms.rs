//! A kernel for each instruction form in `forms.txt`, on edge values and random ones.

use std::collections::HashMap;
use std::fmt::Write;
use std::sync::Arc;

use crate::case::{Case, HEADER};
use crate::rng::Rng;

const THREADS: usize = 1000;

/// `a{b,c}` stands for `ab` and `ac`.
fn expand(pattern: &str) -> Vec<String> {
    let Some((before, rest)) = pattern.split_once('{') else { return vec![pattern.into()] };
    let (choices, after) = rest.split_once('}').unwrap();
    choices.split(',').flat_map(|choice| expand(&format!("{before}{choice}{after}"))).collect()
}

/// The bits of exponent and fraction of a float type, or of one of a pair.
fn float_fields(ty: &str) -> Option<(u32, u32)> {
    let formats = [
        ("f16", (5, 10)),
        ("bf16", (8, 7)),
        ("f32", (8, 23)),
        ("tf32", (8, 23)),
        ("f64", (11, 52)),
        ("e4m3", (4, 3)),
        ("e5m2", (5, 2)),
    ];
    formats.into_iter().find(|format| format.0 == ty.trim_end_matches("x2")).map(|format| format.1)
}

/// The width of a type, or `None` if the word is none.
fn bits(ty: &str) -> Option<u32> {
    match (ty.strip_suffix("x2"), float_fields(ty)) {
        (Some(half), _) => bits(half).map(|bits| 2 * bits),
        (_, Some((exponent, fraction))) => Some(1 + exponent + fraction),
        _ if matches!(ty, "pred" | "amount" | "lane") => Some(32),
        _ => ty.strip_prefix(['b', 'u', 's'])?.parse().ok(),
    }
}

fn operand(ty: &str, rng: &mut Rng) -> u64 {
    let width = bits(ty).unwrap();
    if let Some(half) = ty.strip_suffix("x2") {
        return operand(half, rng) | operand(half, rng) << (width / 2);
    }
    let value = match (ty, float_fields(ty)) {
        ("pred", _) => rng.below(2),
        ("lane", _) => rng.below(32),
        ("amount", _) => [rng.below(70), rng.below(34), rng.below(300), rng.next()][rng.below(13) as usize / 4],
        (_, Some((exponent_bits, fraction_bits))) => {
            let (top, ones) = ((1 << exponent_bits) - 1, (1 << fraction_bits) - 1);
            let near_one = |rng: &mut Rng, below: u64, above: u64| {
                (top / 2 + rng.below(below + above + 1)).saturating_sub(below).min(top)
            };
            let exponents = [
                0,
                1,
                top,
                top - 1,
                rng.below(top),
                near_one(rng, 1, 0),
                near_one(rng, 3, 4),
                near_one(rng, 26, 65),
                near_one(rng, 150, 129),
            ];
            // Short fractions make ties, and exact results.
            let short = (rng.next() | 1) << rng.below(fraction_bits.into());
            let fractions = [0, 1, ones, ones - 1, short, short, short.wrapping_sub(1), rng.next(), rng.next()];
            rng.below(2) << (width - 1) | rng.pick(&exponents) << fraction_bits | rng.pick(&fractions) & ones
        }
        _ => {
            let (power, short) = (1u64 << rng.below(width.into()), rng.next() >> rng.below(64));
            let values = [0, 1, 1 << (width - 1), power, power - 1, power + 1, short, short, rng.next(), rng.next()];
            if rng.below(2) == 0 { rng.pick(&values) } else { rng.pick(&values).wrapping_neg() }
        }
    };
    value & u64::MAX >> (64 - width)
}

fn inputs(types: &[&str]) -> Arc<[u64]> {
    let mut rng = Rng(types.len() as u64);
    let mut row = || {
        let mut row: Vec<_> = types.iter().map(|ty| operand(ty, &mut rng)).collect();
        // Equal, neighbouring and cancelling operands.
        if types.get(1) == Some(&types[0]) && types[0] != "pred" && rng.below(5) == 0 {
            row[1] = row[0] ^ rng.below(2) ^ rng.below(2) << (bits(types[0]).unwrap() - 1);
        }
        row
    };
    (0..THREADS).flat_map(|_| row()).collect()
}

fn kernel(text: &str, results: &[&str], operands: &[&str]) -> String {
    let mut body = String::new();
    let register = |ty: &str| if ty == "pred" { "pred".into() } else { format!("b{}", bits(ty).unwrap().max(16)) };
    for (pointer, count) in [("in", operands.len()), ("out", results.len())] {
        writeln!(
            body,
            "ld.param.u64 {pointer}, [{pointer}put]; mad.wide.u32 {pointer}, row, {}, {pointer};",
            8 * count
        )
        .unwrap();
    }
    for ((ty, name), index) in operands.iter().zip(["a", "b", "c", "e"]).zip(0..) {
        let load = match *ty {
            "pred" => format!("ld.global.b32 t, [in+{}]; setp.ne.b32 {name}, t, 0", 8 * index),
            _ => format!("ld.global.{} {name}, [in+{}]", register(ty), 8 * index),
        };
        writeln!(body, ".reg .{} {name}; {load};", register(ty)).unwrap();
    }
    results.iter().zip(0..).for_each(|(ty, index)| writeln!(body, ".reg .{} d{index};", register(ty)).unwrap());
    writeln!(body, "{text};").unwrap();
    for (ty, index) in results.iter().zip(0..) {
        match *ty {
            "pred" => writeln!(body, "selp.b32 t, 1, 0, d{index}; st.global.b32 [out+{}], t;", 8 * index),
            _ => writeln!(body, "st.global.{} [out+{}], d{index};", register(ty), 8 * index),
        }
        .unwrap();
    }
    format!(
        "{HEADER}.entry test(.param .u64 output, .param .u64 input) {{\n.reg .b32 row, t; .reg .b64 in, out; mov.u32 row, %tid.x;\n{body}}}\n"
    )
}

pub fn cases() -> Vec<Case> {
    let mut known_inputs = HashMap::new();
    let mut cases = Vec::new();
    for line in include_str!("forms.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let fields: Vec<_> = line.split(" | ").map(str::trim).collect();
        for opcode in expand(fields[0]) {
            let types: Vec<_> = opcode.split('.').skip(1).filter(|word| bits(word).is_some()).collect();
            let last = types[types.len() - 1];
            let wide = format!("{}{}", &last[..1], 2 * bits(last).unwrap());
            let resolve = |word| {
                [("D", types[0]), ("T", last), ("W", &wide)]
                    .iter()
                    .find(|name| name.0 == word)
                    .map_or(word, |name| name.1)
            };
            let (results, operands) = fields[1].split_once(" = ").unwrap();
            let [results, operands] =
                [results, operands].map(|words| words.split(' ').map(resolve).collect::<Vec<_>>());
            let plain = format!(
                "OP {}, {}",
                ["d0", "d1"][..results.len().min(2)].join("|"),
                ["a", "b", "c", "e"][..operands.len()].join(", ")
            );
            let text = fields
                .get(2)
                .map_or(plain, |text| text.to_string())
                .replace("OP", &opcode)
                .replace(".T", &format!(".{last}"));
            let floats = float_fields(results[0]).map(|(exponent, fraction)| {
                let infinity = if exponent == 4 { 0x7e } else { ((1 << exponent) - 1) << fraction };
                (1 + exponent + fraction, infinity)
            });
            let input = known_inputs.entry(operands.join(" ")).or_insert_with(|| inputs(&operands)).clone();
            let name = if fields.len() > 2 { format!("{text} ({})", operands[0]) } else { opcode.clone() };
            let case = Case::new(name, kernel(&text, &results, &operands), THREADS as u32);
            cases.push(Case { input, floats, output_words: THREADS * results.len(), ..case });
        }
    }
    cases
}
