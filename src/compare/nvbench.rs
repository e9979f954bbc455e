//! Reads nvbench's JSON. Files run to hundreds of megabytes, so text is borrowed and summaries are reduced at once.

use std::borrow::Cow;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use serde::de::{self, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::results::{self, AxisValue, Results, Timing, tags};
use super::statistics::Quartiles;
use crate::inspect::{Error, Result};

const MAX_AXES: usize = 64;
const MAX_TEXT_BYTES: usize = 4096;

#[derive(Deserialize)]
#[serde(expecting = "an object with `benchmarks`")]
struct File<'a> {
    devices: Option<Vec<serde_json::Map<String, serde_json::Value>>>,
    #[serde(borrow)]
    benchmarks: Option<Vec<Benchmark<'a>>>,
    /// Only a profile has them.
    kernels: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(expecting = "a benchmark")]
struct Benchmark<'a> {
    name: String,
    axes: Option<Vec<Axis>>,
    #[serde(borrow, deserialize_with = "Option::deserialize")]
    states: Option<Vec<State<'a>>>,
}

#[derive(Deserialize)]
#[serde(expecting = "an axis")]
struct Axis {
    name: String,
    flags: Option<String>,
}

#[derive(Deserialize)]
#[serde(expecting = "a state")]
struct State<'a> {
    name: String,
    device: Option<i64>,
    #[serde(borrow)]
    axis_values: Option<Vec<Named<'a>>>,
    summaries: Option<Reduced>,
    is_skipped: Option<bool>,
    skip_reason: Option<String>,
}

#[derive(Default)]
struct Summary<'a> {
    tag: Cow<'a, str>,
    /// Not read if the tag came first and is of no use, as most are.
    data: Option<Vec<Named<'a>>>,
}

impl<'de> Deserialize<'de> for Summary<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Summary<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a summary")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> std::result::Result<Self, A::Error> {
        #[derive(Deserialize)]
        #[serde(field_identifier, rename_all = "lowercase")]
        enum Key {
            Tag,
            Data,
            #[serde(other)]
            Other,
        }

        while let Some(key) = map.next_key()? {
            match key {
                Key::Tag => self.tag = map.next_value::<Scalar<'de>>()?.0,
                Key::Data if self.tag.is_empty() || tags::ALL.iter().any(|tag| self.tag.starts_with(tag)) => {
                    self.data = map.next_value()?;
                }
                _ => _ = map.next_value::<IgnoredAny>()?,
            }
        }
        Ok(self)
    }
}

#[derive(Deserialize, PartialEq, Eq, Hash)]
#[serde(expecting = "a named value")]
struct Named<'a> {
    #[serde(borrow)]
    name: Cow<'a, str>,
    #[serde(borrow, default, rename = "type")]
    kind: Cow<'a, str>,
    #[serde(borrow)]
    value: Option<Scalar<'a>>,
}

/// nvbench writes numbers as strings, and scripts that rewrite its files may not.
#[derive(PartialEq, Eq, Hash)]
struct Scalar<'a>(Cow<'a, str>);

impl<'de: 'a, 'a> Deserialize<'de> for Scalar<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        struct AsText;
        macro_rules! by_display {
            ($($method:ident: $ty:ty),*) => {$(
                fn $method<E: de::Error>(self, value: $ty) -> std::result::Result<Self::Value, E> {
                    Ok(value.to_string().into())
                }
            )*};
        }
        impl<'de> Visitor<'de> for AsText {
            type Value = Cow<'de, str>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a string or a number")
            }

            fn visit_borrowed_str<E: de::Error>(self, text: &'de str) -> std::result::Result<Self::Value, E> {
                Ok(text.into())
            }

            by_display!(visit_str: &str, visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64);
        }
        deserializer.deserialize_any(AsText).map(Scalar)
    }
}

/// The timing that a state's summaries give.
struct Reduced(std::result::Result<Timing, &'static str>);

impl<'de> Deserialize<'de> for Reduced {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        Vec::deserialize(deserializer).map(|summaries: Vec<_>| Self(timing(&summaries)))
    }
}

fn timing(summaries: &[Option<Summary<'_>>]) -> std::result::Result<Timing, &'static str> {
    fn field<'a>(summary: &'a Summary<'_>, name: &str) -> Option<&'a str> {
        Some(summary.data.as_ref()?.iter().find(|named| named.name == name)?.value.as_ref()?.0.trim())
    }
    let all = || summaries.iter().flatten();
    let tagged = |tag: &str, name| all().find(|summary| summary.tag == tag).and_then(|summary| field(summary, name));
    let is_on_gpu = all().any(|summary| summary.tag.starts_with(tags::GPU_TIME));
    let prefix = if is_on_gpu { tags::GPU_TIME } else { tags::CPU_ONLY_TIME };
    let summary = |statistic| all().find(|summary| summary.tag.strip_prefix(prefix) == Some(statistic));
    let number = |text: &str| text.parse().ok().filter(|number: &f64| number.is_finite() && *number >= 0.0);
    let time = |statistic| number(field(summary(statistic)?, "value")?);

    let mean = field(summary("mean").ok_or("it has no mean GPU time")?, "value").ok_or("its mean time is null")?;
    let mean = number(mean).ok_or("its mean time is negative or not a number")?;
    if mean < f64::from(f32::MIN_POSITIVE) {
        return Err("its mean time is zero");
    }
    let quartiles = || {
        let median = time("median")?;
        // For a while nvbench wrote only the distance between the quartiles, and called it `ir`.
        let distance = || {
            let absolute = time("iqr/absolute").or_else(|| time("ir/absolute"));
            absolute.or_else(|| Some(time("iqr/relative").or_else(|| time("ir/relative"))? * median))
        };
        let around = || distance().map(|distance| (median - distance / 2.0, median + distance / 2.0));
        let (q1, q3) = time("q1").zip(time("q3")).or_else(around)?;
        Some(Quartiles { min: time("min").unwrap_or(q1).min(q1), q1, median, q3 })
    };
    let quartiles = quartiles();
    if time("median") == Some(0.0) {
        return Err("its median time is zero");
    }
    let count = tagged(tags::SAMPLE_FILE, "size").or_else(|| tagged(tags::SAMPLE_SIZE, "value"));
    Ok(Timing {
        is_on_gpu,
        mean,
        noise: time("stdev/relative").or_else(|| Some(time("stdev/absolute")? / mean)),
        quartiles: quartiles.filter(Quartiles::are_valid),
        samples: count.and_then(|count| count.parse().ok()),
        sample_file: tagged(tags::SAMPLE_FILE, "filename").map(str::to_owned),
        clock: tagged(tags::CLOCK, "value").and_then(number).filter(|&clock| clock > 0.0),
        interleaved_run: tagged(tags::INTERLEAVED_RUN, "value").and_then(|run| run.parse().ok()),
    })
}

/// Gives `None` for a profile.
pub(super) fn parse(path: &Path, json: &[u8]) -> Result<Option<Results>> {
    let invalid = |why: &dyn fmt::Display| Error::new(format!("not nvbench's JSON or a ptxlab profile: {why}"));
    if json.trim_ascii().is_empty() {
        return Err(invalid(&"the file is empty"));
    }
    if !json.trim_ascii_start().starts_with(b"{") {
        return Err(invalid(&"it does not start with `{` in UTF-8"));
    }
    // Checking all text at once is far quicker than string by string.
    let file: File<'_> = serde_json::from_str(str::from_utf8(json).map_err(|error| invalid(&error))?)
        .map_err(|error| invalid(&error))?;
    match file {
        File { benchmarks: Some(benchmarks), devices, .. } => {
            let benchmarks = benchmarks.into_iter().map(benchmark).collect::<Result<_>>()?;
            Ok(Some(Results { path: path.to_owned(), devices: devices.unwrap_or_default(), benchmarks }))
        }
        File { kernels: Some(_), .. } => Ok(None),
        File { .. } => Err(invalid(&"it has no `benchmarks`")),
    }
}

fn benchmark(Benchmark { name, axes, states }: Benchmark<'_>) -> Result<results::Benchmark> {
    let is_power_of_two = |axis: &&Axis| axis.flags.as_deref() == Some("pow2");
    let powers: HashSet<_> = axes.iter().flatten().filter(is_power_of_two).map(|axis| axis.name.as_str()).collect();
    let mut values = HashMap::<Named<'_>, Arc<AxisValue>>::default();
    let states: Vec<_> = (states.into_iter().flatten())
        .map(|state| results::State {
            axes: (state.axis_values.into_iter().flatten())
                .map(|named| values.entry(named).or_insert_with_key(|named| axis_value(named, &powers).into()).clone())
                .collect(),
            name: state.name,
            device: state.device,
            skip_reason: (state.is_skipped == Some(true)).then(|| state.skip_reason.unwrap_or_default()),
            timing: state.summaries.map_or(Err("its summaries are null"), |reduced| reduced.0),
        })
        .collect();

    let refuse = |what: String| Err(Error::new(what).within(format!("benchmark `{name:.200}`")));
    if values.values().map(|value| &value.axis).collect::<HashSet<_>>().len() > MAX_AXES {
        return refuse(format!("it has more than {MAX_AXES} axes"));
    }
    let texts = values.values().flat_map(|value| [&value.axis, &value.text]);
    if texts.chain([&name]).any(|text| text.len() > MAX_TEXT_BYTES) {
        return refuse(format!("a name or an axis value has more than {MAX_TEXT_BYTES} bytes"));
    }
    Ok(results::Benchmark { name, states })
}

fn axis_value(named: &Named<'_>, powers: &HashSet<&str>) -> AxisValue {
    let text = named.value.as_ref().map_or("", |scalar| &scalar.0);
    AxisValue::new(&named.name, text, named.kind == "float64", powers.contains(&*named.name))
}
