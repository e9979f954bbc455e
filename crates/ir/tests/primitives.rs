//! The primitives that we compute ourselves, against independent references.

use ptxlab_ir::Prim;
use ptxlab_ir::primitive::{Rounding, SmallFloat};
use rustc_apfloat::ieee::{BFloat, Double, Float8E5M2, Half, Single};
use rustc_apfloat::{Float, FloatConvert, Round};

const MODES: [(Rounding, Round); 4] = [
    (Rounding::Nearest, Round::NearestTiesToEven),
    (Rounding::Zero, Round::TowardZero),
    (Rounding::Down, Round::TowardNegative),
    (Rounding::Up, Round::TowardPositive),
];

/// Triples of floats of `width` bits with short fractions, which makes ties, and often with close exponents.
fn triples(width: u32) -> impl Iterator<Item = [u64; 3]> {
    let mut rng = fastrand::Rng::with_seed(3);
    let fraction_bits = if width == 32 { 23 } else { 52 };
    (0..50_000).map(move |_| {
        let common = rng.u64(..);
        [(); 3].map(|()| {
            let bits = if rng.bool() {
                rng.u64(..)
            } else {
                common ^ rng.u64(..1 << (fraction_bits + 3)) ^ rng.u64(..2) << (width - 1)
            };
            (bits & u64::MAX << rng.u32(..=fraction_bits)) & u64::MAX >> (64 - width)
        })
    })
}

#[track_caller]
fn assert_same<F: Float>(prim: Prim, operands: [u64; 3], expected: F) {
    let got = F::from_bits(prim.eval(operands).into());
    assert!(
        got.bitwise_eq(expected) || got.is_nan() && expected.is_nan(),
        "{prim:?} of {operands:x?} is {expected}, not {got}"
    );
}

#[test]
fn directed_rounding_equals_a_software_float() {
    for (mode, round) in MODES {
        for operands in triples(32) {
            let [a, b, c] = operands.map(|bits| Single::from_bits(bits.into()));
            assert_same(Prim::FmaRounded32(mode), operands, a.mul_add_r(b, c, round).value);
        }
        for operands in triples(64) {
            let [a, b, _] = operands.map(|bits| Double::from_bits(bits.into()));
            assert_same(Prim::FAddRounded64(mode), operands, a.add_r(b, round).value);
            assert_same::<Single>(Prim::NarrowRounded(mode), operands, a.convert_r(round, &mut false).value);
        }
    }
}

fn check_format<F: Float + FloatConvert<Single>>(format: SmallFloat)
where
    Single: FloatConvert<F>,
{
    for code in 0..1 << F::BITS {
        assert_same::<Single>(
            Prim::FromSmall(format),
            [code, 0, 0],
            F::from_bits(code.into()).convert(&mut false).value,
        );
    }
    for ((mode, round), operands) in MODES.into_iter().cycle().zip(triples(32)) {
        let expected: F = Single::from_bits(operands[0].into()).convert_r(round, &mut false).value;
        assert_same(Prim::ToSmall(((format, mode), false)), operands, expected);
    }
}

#[test]
fn small_floats_equal_a_software_float() {
    check_format::<Half>(SmallFloat::F16);
    check_format::<BFloat>(SmallFloat::Bf16);
    check_format::<Float8E5M2>(SmallFloat::E5m2);
}

#[test]
fn division_equals_the_hosts() {
    let mut rng = fastrand::Rng::with_seed(4);
    for _ in 0..200_000 {
        let b = (rng.u32(..) >> rng.u32(..32)).max(1);
        // At and beside multiples of the divisor, where a reciprocal could go wrong.
        let a = (rng.u32(..) / b * b).wrapping_add_signed(rng.i32(-1..=1));
        let eval = |prim: Prim| prim.eval([a.into(), b.into(), 0]) as u32;
        assert_eq!([eval(Prim::DivU32), eval(Prim::RemU32)], [a / b, a % b]);
        let (signed_a, signed_b) = (a as i32, b as i32);
        assert_eq!(
            [eval(Prim::DivS32) as i32, eval(Prim::RemS32) as i32],
            [signed_a.wrapping_div(signed_b), signed_a.wrapping_rem(signed_b)]
        );
    }
}

/// The bounds are the PTX ISA's, as powers of two.
#[test]
fn approximations_are_within_the_manuals_bounds() {
    let pi = std::f32::consts::PI;
    let none = f64::NEG_INFINITY;
    let functions = [
        (Prim::Exp2, f64::exp2 as fn(f64) -> f64, -126.0..127.9, -22.0, none),
        (Prim::Log2, f64::log2, 0.5..2.0, none, -22.0),
        (Prim::Log2, f64::log2, 2.0..1e30, -22.0, none),
        (Prim::Sin, f64::sin, -100.0 * pi..100.0 * pi, none, -20.5),
        (Prim::Cos, f64::cos, -100.0 * pi..100.0 * pi, none, -20.5),
        (Prim::Tanh, f64::tanh, -9.0..9.0, -11.0, none),
        (Prim::Rsqrt, |x| 1.0 / x.sqrt(), 0.001..9.0, -22.9, none),
    ];
    let mut rng = fastrand::Rng::with_seed(5);
    for (prim, reference, range, relative, absolute) in functions {
        for x in (0..100_000).map(|_| range.start + rng.f32() * (range.end - range.start)) {
            let (got, exact) = (f32::from_bits(prim.eval([x.to_bits().into(), 0, 0]) as u32), reference(x.into()));
            assert!(
                (f64::from(got) - exact).abs() <= exact.abs() * relative.exp2() + absolute.exp2(),
                "{prim:?} of {x} is {exact}, not {got}"
            );
        }
    }
}
