//! Every handler against the scalar definition, for each mix of operands and several sets of lanes.

use ptxlab_ir::{Prim, Type};

use crate::code::{Bank, Label, Note, Op, Program, Reg, RegisterCounts, Role};
use crate::native::Compiled;
use crate::run::mask::{Active, LANES, Mask};
use crate::run::{Context, Strip, control};
use crate::simd::{Baseline, Isa, WithIsa};
use crate::{Memory, SimdLevel};

fn register(ty: Type, scalar: bool, number: u32) -> Reg {
    match ty {
        _ if scalar => Reg { index: number + 1, bank: Bank::Scalar, kept: false },
        Type::Pred => Reg { index: number, bank: Bank::Mask, kept: true },
        Type::B32 => Reg { index: 32 * number, bank: Bank::Words, kept: true },
        Type::B64 => Reg { index: 32 * number, bank: Bank::Longs, kept: true },
    }
}

/// Small and large integers, and floats of all sizes with short fractions.
fn operand(ty: Type, rng: &mut fastrand::Rng) -> u64 {
    let width = if ty == Type::B64 { 64 } else { 32 };
    let bits = match rng.u8(..5) {
        0 => rng.u64(..70),
        1 => rng.u64(..) << rng.u32(..width),
        2 => (rng.u64(..) >> rng.u32(..64)).wrapping_neg(),
        3 if width == 64 => f64::from(rng.f32() * 200.0 - 100.0).to_bits(),
        3 => (rng.f32() * 200.0 - 100.0).to_bits().into(),
        _ => rng.u64(..),
    };
    bits & ty.ones()
}

/// Which NaN a result is depends on the order of operands, which compilers may change.
fn both_nan(ty: Type, a: u64, b: u64) -> bool {
    [a, b]
        .iter()
        .all(|&bits| if ty == Type::B64 { f64::from_bits(bits).is_nan() } else { f32::from_bits(bits as u32).is_nan() })
}

/// With a level, the primitive runs as native code.
struct CheckAll(Option<SimdLevel>);

/// Runs `op` twice, since one operation alone is not compiled.
fn run<I: Isa>(isa: I, op: Op, native: Option<SimdLevel>, strip: &mut Strip) {
    let note = Note { role: Role::Primitive, starts_block: false, read_until: u32::MAX };
    let ops = vec![op, op, Op { run: isa.compile::<control::Halt>(), ..op }];
    let program =
        Program { ops, notes: vec![note, note, Note::default()], labels: vec![Label::default()], ..Default::default() };
    let compiled = native.map(|level| program.native.get(&program, level, [1; 3], strip).unwrap());
    strip.pc = 0;
    with_context(&program, compiled, |context| strip.run(context));
}

fn with_context<R>(program: &Program, native: Compiled, work: impl FnOnce(&Context) -> R) -> R {
    let (memory, constants, output) = (&Memory::default(), &Default::default(), &Default::default());
    work(&Context { program, native: &native.into(), memory, constants, params: &[], local_bytes: 0, output })
}

impl WithIsa for CheckAll {
    type Output = ();

    fn with<I: Isa>(self, isa: I) {
        let program = Program { registers: RegisterCounts { scalars: 5, masks: 4, lines: 128 }, ..Default::default() };
        let mut strip =
            with_context(&program, None, |context| Strip::new(context, Mask::ALL, true, Default::default(), |_, _| 0));
        let mut rng = fastrand::Rng::with_seed(1);
        for prim in Prim::every() {
            let (types, result_type) = prim.signature();
            let types: Vec<_> = types.into_iter().flatten().collect();
            let name = format!("{prim:?}");
            let is_float = ["F", "Sqrt", "Round", "Rsqrt", "Exp2", "Log2", "Sin", "Cos", "Tanh", "Widen", "Narrow"]
                .iter()
                .any(|start| name.starts_with(start));
            for (scalars, round) in (0..1 << types.len()).flat_map(|scalars| (0..8).map(move |round| (scalars, round)))
            {
                let args: Vec<_> =
                    types.iter().zip(0..).map(|(&ty, index)| register(ty, scalars >> index & 1 != 0, index)).collect();
                let result = register(result_type, args.iter().all(|arg| arg.is_scalar()), 3);
                let lanes = match round % 4 {
                    0 => Mask::ALL,
                    1 => Mask::range(0..rng.usize(1..LANES)),
                    2 => Mask([1, 0, rng.u64(..), rng.u64(..) << 40]),
                    _ => Mask([(); 4].map(|()| rng.u64(..) | 1)),
                };
                strip.active = Active::new(lanes, round >= 4);
                for (&register, &ty) in args.iter().zip(&types).chain([(&result, &result_type)]) {
                    (0..LANES).for_each(|lane| strip.registers.set(register, lane, operand(ty, &mut rng)));
                }
                let before: Vec<_> = (0..LANES).map(|lane| strip.registers.get(result, lane)).collect();
                let padded = std::array::from_fn(|index| args.get(index).copied().unwrap_or_default());
                let op = Op { run: super::handler(isa, prim, result, &args), result, args: padded, prim, detail: 0 };
                run(isa, op, self.0, &mut strip);

                for lane in 0..LANES {
                    let (operands, got) =
                        (padded.map(|arg| strip.registers.get(arg, lane)), strip.registers.get(result, lane));
                    if lanes.contains(lane) || result.is_scalar() {
                        let expected = prim.eval(operands);
                        let agree = got == expected || is_float && both_nan(result_type, got, expected);
                        assert!(agree, "{prim:?} of {operands:x?} is {expected:#x}, not {got:#x}");
                    } else if strip.active.others_wait {
                        assert_eq!(got, before[lane], "{prim:?} changed a waiting lane");
                    }
                }
            }
        }
    }
}

#[test]
fn each_level_agrees_with_the_definitions() {
    SimdLevel::available().into_iter().for_each(|level| level.dispatch(CheckAll(None)).unwrap());
}

#[test]
fn native_code_agrees_with_the_definitions() {
    let levels =
        SimdLevel::available().into_iter().filter(|level| matches!(level, SimdLevel::Avx512 | SimdLevel::Avx2));
    levels.for_each(|level| level.dispatch(CheckAll(Some(level))).unwrap());
}

/// NEON's code, as far as another host can run it.
#[test]
fn portable_vector_code_agrees_with_the_definitions() {
    CheckAll(None).with(Baseline::<true>);
}
