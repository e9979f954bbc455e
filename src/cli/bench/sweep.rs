//! Axes, and the `{...}` that put their values into arguments.

use anyhow::{Context, Result, bail, ensure};
use foldhash::HashSet;
use ptxlab::bench::{Axis, AxisKind};

use super::expression;

/// At a third of a second each, an hour.
const MAX_STATES: usize = 10_000;

/// `n=1,2,3`, `n=2^20,2^24`, or as in nvbench `n=[8:32:8]` and `n[pow2]=[20:28:4]`.
pub fn parse_axis(text: &str) -> Result<Axis> {
    let (name, list) = text.split_once('=').context("expected NAME=VALUES, such as n=2^20,2^24")?;
    let (name, are_exponents) = name.trim().strip_suffix("[pow2]").map_or((name.trim(), false), |name| (name, true));
    ensure!(expression::is_name(name), "{name:?} is not a name of letters, digits and _");
    let list = list.trim();
    let list = list.strip_prefix('[').and_then(|list| list.strip_suffix(']')).unwrap_or(list);
    let mut texts = match range(list)? {
        Some(values) => values,
        None => list.split(',').map(|value| value.trim().to_owned()).collect(),
    };
    ensure!(texts.iter().all(|text| !text.is_empty()), "a value is empty");
    let is_group = |text: &String| text.len() == 3 && text.starts_with('0') && text.bytes().all(|b| b.is_ascii_digit());
    ensure!(!texts.iter().any(is_group), "commas separate values, so write 1024 rather than 1,024");
    if are_exponents {
        texts.iter_mut().for_each(|text| text.insert_str(0, "2^"));
    }

    let integer = |text: &String| match text.strip_prefix("2^") {
        Some(exponent) => 2i64.checked_pow(exponent.parse().ok()?),
        None => text.parse().ok(),
    };
    let (kind, values) = match texts.iter().map(integer).collect::<Option<Vec<_>>>() {
        Some(numbers) => {
            let are_powers = texts.iter().all(|text| text.starts_with("2^"));
            let kind = if are_powers { AxisKind::PowerOfTwo } else { AxisKind::Integer };
            (kind, numbers.iter().map(i64::to_string).collect())
        }
        None if texts.iter().any(|text| text.starts_with("2^")) => bail!("expected whole numbers up to 2^62"),
        None if texts.iter().all(|text| text.parse().is_ok_and(f64::is_finite)) => (AxisKind::Float, texts),
        None => (AxisKind::Text, texts),
    };
    let mut seen = HashSet::default();
    if let Some(value) = values.iter().find(|&value| !seen.insert(value)) {
        bail!("{value:?} is given twice");
    }
    Ok(Axis { name: name.to_owned(), kind, values })
}

/// `first:last` or `first:last:step`, with `last` included.
fn range(text: &str) -> Result<Option<Vec<String>>> {
    let numbers: Option<Vec<i64>> = text.split(':').map(|part| part.trim().parse().ok()).collect();
    let (first, last, step) = match numbers.as_deref() {
        Some(&[first, last]) => (first, last, 1),
        Some(&[first, last, step]) => (first, last, step),
        _ => {
            let is_numeric = text.contains(':') && text.chars().all(|c| c.is_ascii_digit() || ":^.- ".contains(c));
            ensure!(!is_numeric, "a range is FIRST:LAST:STEP in whole numbers; for powers write n[pow2]=20:28:4");
            return Ok(None);
        }
    };
    ensure!(first <= last && step > 0, "a range must ascend");
    ensure!(first.abs_diff(last) / step.unsigned_abs() < MAX_STATES as u64, "it has over {MAX_STATES} values");
    Ok(Some((first..=last).step_by(step as usize).map(|value| value.to_string()).collect()))
}

/// Every combination of values, the first axis changing fastest as in nvbench.
pub fn points(axes: &[Axis]) -> Result<Vec<Point<'_>>> {
    for (index, axis) in axes.iter().enumerate() {
        ensure!(axes[..index].iter().all(|other| other.name != axis.name), "two axes are called {}", axis.name);
    }
    let count = axes.iter().fold(1usize, |count, axis| count.saturating_mul(axis.values.len()));
    ensure!(count <= MAX_STATES, "the axes give more than {MAX_STATES} states");
    let point = |mut rest: usize| {
        let next = |axis: &Axis| {
            let index = rest % axis.values.len();
            rest /= axis.values.len();
            index
        };
        Point { axes, coordinates: axes.iter().map(next).collect() }
    };
    Ok((0..count).map(point).collect())
}

/// One value of each axis.
pub struct Point<'a> {
    axes: &'a [Axis],
    pub coordinates: Vec<usize>,
}

impl Point<'_> {
    /// Such as `n=2^20 T=f32`.
    pub fn name(&self) -> String {
        let label = |(axis, &index): (&Axis, &usize)| format!("{}={}", axis.name, axis.label(index));
        self.axes.iter().zip(&self.coordinates).map(label).collect::<Vec<_>>().join(" ")
    }

    /// Replaces each `{...}`, and notes the axes that it used. `{{` is a brace.
    pub fn fill(&self, template: &str, used: &mut [bool]) -> Result<String> {
        let mut lookup = |name: &str| {
            let axis = self.axes.iter().position(|axis| axis.name == name);
            let axis = axis.with_context(|| format!("no axis is called {name}; add --axis {name}=VALUES"))?;
            used[axis] = true;
            Ok(self.axes[axis].values[self.coordinates[axis]].clone())
        };
        let (mut filled, mut rest) = (String::new(), template);
        while let Some((before, after)) = rest.split_once('{') {
            filled += before;
            let (value, after) = match after.strip_prefix('{') {
                Some(after) => Ok(("{".to_owned(), after)),
                None => (after.split_once('}').context("a `{` is not closed"))
                    .and_then(|(inside, after)| Ok((expression::evaluate(inside, &mut lookup)?, after))),
            }
            .with_context(|| format!("in {template:?}"))?;
            filled += &value;
            rest = after;
        }
        Ok(filled + rest)
    }
}

#[cfg(test)]
mod tests {
    use rand_pcg::Pcg64Mcg;
    use rand_pcg::rand_core::{Rng, SeedableRng};

    use super::*;

    #[test]
    fn axes_take_lists_ranges_and_powers() {
        for (text, kind, values) in [
            ("n=3, 1,-2", AxisKind::Integer, "3 1 -2"),
            ("n=[8:33:8]", AxisKind::Integer, "8 16 24 32"),
            ("n=2^4,2^10", AxisKind::PowerOfTwo, "16 1024"),
            ("n[pow2]=[4:8:2]", AxisKind::PowerOfTwo, "16 64 256"),
            ("a=0.5,1e3", AxisKind::Float, "0.5 1e3"),
            ("T=f32,f64", AxisKind::Text, "f32 f64"),
        ] {
            let axis = parse_axis(text).unwrap();
            assert_eq!((axis.kind, &*axis.values.join(" ")), (kind, values));
        }
        for text in ["n", "n=", "1n=2", "n=1,1", "n=1,024", "n=4:1", "n=1:9:0", "n=2^63", "n=2^4:2^8", "n=0:99999"] {
            assert!(parse_axis(text).is_err(), "{text}");
        }
    }

    #[test]
    fn templates_take_values_and_arithmetic() {
        let axes = ["n=1000,2000", "T=f32,f64"].map(|text| parse_axis(text).unwrap());
        let point = &points(&axes).unwrap()[1];
        let fill = |template| point.fill(template, &mut [false; 2]).map_err(|error| format!("{error:#}"));
        assert_eq!(fill("x=random:{T}:{n}x{ 2^3^2 - 2*(n/1000+1) }").unwrap(), "x=random:f32:2000x506");
        assert_eq!(fill("{cdiv(n, 256)},{n/256},{n%256},{-2^2},{{a}").unwrap(), "8,7,208,-4,{a}");
        for (template, cause) in [("{m}", "no axis"), ("{n", "not closed"), ("{T+1}", "f32"), ("{n/0}", "by zero")] {
            assert!(fill(template).unwrap_err().contains(cause), "{template}");
        }
    }

    #[test]
    fn no_mixture_of_the_syntax_s_words_panics() {
        let words: Vec<_> = "n 0 1 63 9223372036854775807 2^ ( ) cdiv( , : - + * / % ^ { } [ ] é".split(' ').collect();
        let axes = [parse_axis("n=-9223372036854775808").unwrap()];
        let (point, mut random) = (&points(&axes).unwrap()[0], Pcg64Mcg::seed_from_u64(1));
        let mut pick = |below: usize| random.next_u32() as usize % below;
        let mut accepted = [0, 0];
        for _ in 0..20_000 {
            let text: String = (0..=pick(6)).map(|_| words[pick(words.len())]).collect();
            accepted[0] += usize::from(parse_axis(&format!("n={text}")).is_ok());
            accepted[1] += usize::from(point.fill(&format!("{{{text}}}"), &mut [false]).is_ok());
        }
        assert!(accepted.iter().all(|count| (500..19_500).contains(count)), "not a mix: {accepted:?}");
    }
}
