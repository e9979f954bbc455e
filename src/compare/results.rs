//! What a comparison needs of one nvbench file.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::nvbench;
use super::statistics::Quartiles;
use crate::inspect::{Error, Result};

/// The tags of nvbench's summaries.
pub(crate) mod tags {
    /// Followed by a statistic, such as `mean`.
    pub const GPU_TIME: &str = "nv/cold/time/gpu/";
    /// The same for a benchmark that uses no GPU.
    pub const CPU_ONLY_TIME: &str = "nv/cpu_only/time/cpu/";
    pub const SAMPLE_SIZE: &str = "nv/cold/sample_size";
    pub const SAMPLE_FILE: &str = "nv/json/bin:nv/cold/sample_times";
    pub const CLOCK: &str = "nv/cold/sm_clock_rate/mean";
    /// Ours: a number that two states share if their samples were taken in turns.
    pub const INTERLEAVED_RUN: &str = "ptxlab/interleaved_run";

    pub const ALL: [&str; 6] = [GPU_TIME, CPU_ONLY_TIME, SAMPLE_SIZE, SAMPLE_FILE, CLOCK, INTERLEAVED_RUN];
}

/// The states of one nvbench file.
#[derive(Debug)]
pub struct Results {
    pub(super) path: PathBuf,
    pub(super) devices: Vec<serde_json::Map<String, serde_json::Value>>,
    pub(super) benchmarks: Vec<Benchmark>,
}

impl Results {
    /// Reads nvbench's JSON. Messages call it `path`, and sample files are looked for beside that.
    pub fn parse(path: &Path, json: &[u8]) -> Result<Self> {
        let results = nvbench::parse(path, json).transpose();
        results.unwrap_or_else(|| Err(Error::new("it is a profile"))).map_err(|error| error.within(path.display()))
    }
}

#[derive(Debug)]
pub(super) struct Benchmark {
    pub name: String,
    pub states: Vec<State>,
}

#[derive(Debug)]
pub(super) struct State {
    pub name: String,
    pub device: Option<i64>,
    pub axes: Vec<Arc<AxisValue>>,
    pub skip_reason: Option<String>,
    /// Or what is wrong with it.
    pub timing: std::result::Result<Timing, &'static str>,
}

/// One value of one axis.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AxisValue {
    /// The name of the axis.
    pub axis: String,
    /// The exact value.
    pub text: String,
    /// As nvbench prints it: `2^24`, or five digits of a float.
    pub label: String,
    /// Where it lies on a numeric axis.
    pub number: Option<f64>,
}

impl AxisValue {
    /// A float gets one spelling, so that files of different writers pair.
    pub fn new(axis: &str, text: &str, is_float: bool, is_power_of_two: bool) -> Self {
        let power = || Some(2f64.powi(text.strip_prefix("2^")?.parse().ok()?));
        let number = text.parse().ok().or_else(power).filter(|number: &f64| number.is_finite());
        let (text, label) = match (number, text.parse::<u64>()) {
            (Some(number), _) if is_float => (number.to_string(), five_digits(number)),
            (_, Ok(whole)) if is_power_of_two && whole.is_power_of_two() => {
                (text.into(), format!("2^{}", whole.ilog2()))
            }
            _ => (text.to_owned(), text.to_owned()),
        };
        Self { axis: axis.to_owned(), text, label, number }
    }
}

/// C's `%.5g`.
fn five_digits(number: f64) -> String {
    let rounded = format!("{number:.4e}");
    let (digits, exponent) = rounded.split_once('e').unwrap_or((&rounded, "0"));
    let shortest = |text: &str| text.parse().unwrap_or(number).to_string();
    match exponent.parse().unwrap_or(0) {
        -4..5 => shortest(&rounded),
        exponent => format!("{}e{exponent:+03}", shortest(digits)),
    }
}

/// Times are in seconds, and the mean is above 0.
#[derive(Clone, Debug)]
pub(super) struct Timing {
    pub is_on_gpu: bool,
    pub mean: f64,
    /// The standard deviation, as a fraction of the mean.
    pub noise: Option<f64>,
    pub quartiles: Option<Quartiles>,
    pub samples: Option<u64>,
    pub sample_file: Option<String>,
    pub clock: Option<f64>,
    pub interleaved_run: Option<u64>,
}

impl Timing {
    /// nvbench has written the name relative to the JSON file, relative to where it ran, and in full.
    pub fn find_samples(&self, json: &Path) -> Option<PathBuf> {
        let (name, folder) = (Path::new(self.sample_file.as_ref()?), json.parent()?);
        let moved = name.parent().and_then(Path::file_name).zip(name.file_name());
        let places = [moved.map(|(subfolder, file)| folder.join(subfolder).join(file)), Some(folder.join(name))];
        let mut places = places.into_iter().flatten().chain([name.to_owned()]);
        places.find(|path| path.is_file()).and_then(|path| fs::canonicalize(path).ok())
    }

    /// The quartiles of a file of as many little-endian floats as the state has samples.
    pub fn read_samples(&self, path: &Path) -> Option<Quartiles> {
        if fs::metadata(path).ok()?.len() != self.samples?.checked_mul(4)? {
            return None;
        }
        let bytes = fs::read(path).ok()?;
        let times: Vec<f64> = bytes.as_chunks().0.iter().map(|&time| f32::from_le_bytes(time).into()).collect();
        Quartiles::of(&times).filter(|quartiles| quartiles.are_valid() && times.iter().all(|time| time.is_finite()))
    }
}
