//! Runs each kernel once, to learn which buffers it writes and whether the two versions agree.

use anyhow::Result;
use ptxlab::bench::{Bench, Snapshot};
use ptxlab::{Buffer, Kernel, Launch};

use crate::cli::run::arguments::{Arguments, NamedArray};
use crate::cli::run::array::Element;
use crate::cli::run::number::{Kind, Type, little_endian};

#[derive(clap::Args)]
pub struct Tolerance {
    /// Floats agree if |CAND - FILE| <= atol + rtol * |FILE|
    #[arg(long, value_name = "X", default_value_t = 0.0, value_parser = tolerance)]
    rtol: f64,
    /// See --rtol
    #[arg(long, value_name = "X", default_value_t = 0.0, value_parser = tolerance)]
    atol: f64,
    /// Time two kernels even if their outputs differ
    #[arg(long, conflicts_with_all = ["rtol", "atol"])]
    no_check: bool,
}

fn tolerance(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|value| (0.0..f64::INFINITY).contains(value)).ok_or("expected a number such as 1e-5")
}

/// The two kernels compute different things.
#[derive(Debug, thiserror::Error)]
#[error("the outputs differ: {0}; --rtol and --atol allow for rounding in floats, and --no-check for anything")]
pub struct Disagreement(String);

/// Gives the first contents of the buffers that a kernel changes.
pub fn check<'a>(
    bench: &Bench<'_>,
    kernels: &[Kernel],
    launch: Launch,
    arguments: &'a Arguments,
    tolerance: &Tolerance,
) -> Result<Vec<Snapshot<'a>>> {
    let arrays = &arguments.arrays;
    let fingerprints = || arrays.iter().map(|named| named.array.fingerprint()).collect::<Result<Vec<_>>>();
    let inputs = arrays.iter().map(|named| bench.snapshot(&named.array.buffer)).collect::<Result<Vec<_>, _>>()?;
    let before = fingerprints()?;
    arguments.run(&kernels[0], launch)?;
    let first = fingerprints()?;
    let mut second = first.clone();

    if let Some(candidate) = kernels.get(1) {
        let keep = |index: usize| (first[index] != before[index]).then(|| bench.snapshot(&arrays[index].array.buffer));
        let outputs = (0..arrays.len()).map(|index| keep(index).transpose()).collect::<Result<Vec<_>, _>>()?;
        inputs.iter().try_for_each(|input| bench.restore(input))?;
        arguments.run(candidate, launch)?;
        second = fingerprints()?;
        for index in (0..arrays.len()).filter(|&index| !tolerance.no_check && first[index] != second[index]) {
            tolerance.compare(&arrays[index], &outputs[index].as_ref().unwrap_or(&inputs[index]).contents)?;
        }
    }
    let is_written = |index: usize| before[index] != first[index] || before[index] != second[index];
    Ok(inputs.into_iter().enumerate().filter(|&(index, _)| is_written(index)).map(|(_, input)| input).collect())
}

impl Tolerance {
    /// What the check has shown, if all passed it.
    pub fn describe(&self) -> String {
        match *self {
            Self { no_check: true, .. } => "The outputs were not checked.".to_owned(),
            Self { rtol: 0.0, atol: 0.0, .. } => "The outputs agree exactly.".to_owned(),
            Self { rtol, atol, .. } => format!("The outputs agree within --rtol {rtol:e} and --atol {atol:e}."),
        }
    }

    fn compare(&self, NamedArray { title, array, .. }: &NamedArray, expected: &Buffer<u8>) -> Result<()> {
        let size = array.element.size();
        let (mut offset, mut wanted, mut count, mut example) = (0, Vec::new(), 0u64, None);
        array.read_chunks(|chunk| {
            wanted.resize(chunk.len(), 0);
            expected.read(offset, &mut wanted)?;
            for (index, (old, new)) in wanted.chunks(size).zip(chunk.chunks(size)).enumerate() {
                if old != new && !matches!(array.element, Element::Number(ty) if self.allows(ty, old, new)) {
                    count += 1;
                    example.get_or_insert_with(|| (offset / size + index, old.to_vec(), new.to_vec()));
                }
            }
            offset += chunk.len();
            Ok(())
        })?;
        let Some((index, old, new)) = example else { return Ok(()) };
        let [old, new] = [old, new].map(|bytes| match array.element {
            Element::Number(ty) => ty.format(&bytes),
            Element::Opaque(..) => format!("{bytes:02x?}"),
        });
        let total = array.len();
        Err(Disagreement(format!("{count} of {total} elements of {title}, first [{index}] with {old} and {new}"))
            .into())
    }

    /// Any NaN equals any other, and an infinity only itself.
    fn allows(&self, ty: &Type, old: &[u8], new: &[u8]) -> bool {
        let part = match ty.kind {
            Kind::Float | Kind::BrainFloat => Some(ty),
            Kind::Complex => Type::of(Kind::Float, ty.size / 2),
            Kind::Bool | Kind::Signed | Kind::Unsigned => None,
        };
        part.is_some_and(|part| {
            old.chunks(part.size).zip(new.chunks(part.size)).all(|(old, new)| {
                let [old, new] = [old, new].map(|bytes| part.decode_float(little_endian(bytes)));
                let is_close = old.is_finite() && (new - old).abs() <= self.atol + self.rtol * old.abs();
                is_close || old == new || (old.is_nan() && new.is_nan())
            })
        })
    }
}
