//! Literals and constant expressions. The values are those that ptxas stores for the same initialiser.

use ptxlab_ptx::{Constant, Initializer};

use crate::{accepted, with_header};

#[track_caller]
fn assert_value(expression: &str, expected: Constant) {
    let module = accepted(with_header(&format!(".global .b64 a = {expression};")));
    assert_eq!(module.variables[0].init, [Initializer::Constant(expected)], "{expression}");
}

#[test]
fn integers() {
    for (expression, expected) in [
        ("0b101+017+0X1f", 0x33),
        ("0U", 0),
        ("-WARP_SZ", -32),
        ("1+2*3-4/2", 5),
        ("10-3-2", 5),
        ("1<<2+1", 8),
        ("1|2^3&4==4", 3),
        ("1<2==1", 1),
        ("1||0&&0", 1),
        ("0?1:0?2:3", 3),
        ("-7/2", -3),
        ("-7/2U", 0x7fff_ffff_ffff_fffc),
        ("-7 % 3", 0),
        ("7 % -3", 7),
        ("1U<-1", 1),
        ("1<<65", 2),
        ("-8>>65", -4),
        ("1.0<2.0", 1),
        ("0d7ff8000000000000!=0d7ff8000000000000", 1),
        ("0d7ff8000000000000==0d7ff8000000000000", 0),
    ] {
        assert_value(expression, Constant::Int(i64::cast_unsigned(expected)));
    }
}

#[test]
fn a_right_shift_shows_whether_a_value_is_signed() {
    for signed in ["-1", "-1&-1", "-1|0", "!0-2", "(1<2)-2", "(1<<1U)-3", "1?-1:1U", "0?1U:-1", "(.s64)~0"] {
        assert_value(&format!("({signed})>>60"), Constant::Int(u64::MAX));
    }
    for unsigned in ["~0", "-(1U)", "(.u64)-1", "(7 % 4)-4", "0xffffffffffffffff", "-1+0U"] {
        assert_value(&format!("({unsigned})>>60"), Constant::Int(15));
    }
}

#[test]
fn floats() {
    for (expression, expected) in
        [("1e3", 1000.0), ("1.e+2", 100.0), (".5", 0.5), ("00.5", 0.5), ("1.5*2.0", 3.0), ("-0d3ff0000000000000", -1.0)]
    {
        assert_value(expression, Constant::F64(f64::to_bits(expected)));
    }
    assert_value("0F7fa00001", Constant::F32(0x7fa0_0001));
}
