//! Writes results in the layout of nvbench's JSON, version 1.0.0.

use cudarc::driver::sys::CUdevice_attribute::*;
use serde::Serialize;
use serde_json::{Value, json};

use super::measurement::MIN_TIME;
use super::{Measurement, Stopping};
use crate::Result;
use crate::compare::{AxisValue, tags};
use crate::device::gpu::Gpu;

/// A GPU, in nvbench's terms.
#[derive(Clone, Debug, Serialize)]
pub struct GpuInfo {
    id: u32,
    /// What it calls itself.
    pub name: String,
    sm_version: u64,
    ptx_version: u64,
    sm_default_clock_rate: u64,
    number_of_sms: u64,
    max_blocks_per_sm: u64,
    max_threads_per_sm: u64,
    max_threads_per_block: u64,
    registers_per_sm: u64,
    registers_per_block: u64,
    global_memory_size: u64,
    global_memory_bus_peak_clock_rate: u64,
    global_memory_bus_width: u64,
    /// The peak, in bytes a second.
    pub global_memory_bus_bandwidth: u64,
    /// In bytes.
    pub l2_cache_size: u64,
    shared_memory_per_sm: u64,
    shared_memory_per_block: u64,
    ecc_state: bool,
}

impl GpuInfo {
    pub(super) fn of(gpu: &Gpu, name: &str) -> Result<Self> {
        let get = |attribute| gpu.attribute(attribute);
        let sm_version = 100 * get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?
            + 10 * get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        let bus_clock = 1000 * get(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE)?;
        let bus_width = get(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH)?;
        Ok(Self {
            id: 0,
            name: name.to_owned(),
            sm_version,
            ptx_version: sm_version,
            sm_default_clock_rate: 1000 * get(CU_DEVICE_ATTRIBUTE_CLOCK_RATE)?,
            number_of_sms: get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            max_blocks_per_sm: get(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR)?,
            max_threads_per_sm: get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?,
            max_threads_per_block: get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
            registers_per_sm: get(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR)?,
            registers_per_block: get(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK)?,
            global_memory_size: gpu.memory_bytes()?,
            global_memory_bus_peak_clock_rate: bus_clock,
            global_memory_bus_width: bus_width,
            // The bus transfers on both edges of its clock.
            global_memory_bus_bandwidth: 2 * bus_clock * bus_width / 8,
            l2_cache_size: get(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)?,
            shared_memory_per_sm: get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR)?,
            shared_memory_per_block: get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)?,
            ecc_state: get(CU_DEVICE_ATTRIBUTE_ECC_ENABLED)? != 0,
        })
    }
}

/// The kinds of axis that nvbench knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AxisKind {
    /// Whole numbers.
    Integer,
    /// Whole numbers that are shown as `2^k`.
    PowerOfTwo,
    /// Other numbers.
    Float,
    /// Anything else.
    Text,
}

/// A parameter to sweep.
#[derive(Clone, Debug)]
pub struct Axis {
    /// Its name.
    pub name: String,
    /// What its values are.
    pub kind: AxisKind,
    /// Numbers are in decimal.
    pub values: Vec<String>,
}

impl Axis {
    /// One of its values, as tables show it.
    pub fn label(&self, index: usize) -> String {
        let [is_float, is_power] = [AxisKind::Float, AxisKind::PowerOfTwo].map(|kind| self.kind == kind);
        AxisValue::new(&self.name, &self.values[index], is_float, is_power).label
    }

    fn type_name(&self) -> &'static str {
        match self.kind {
            AxisKind::Integer | AxisKind::PowerOfTwo => "int64",
            AxisKind::Float => "float64",
            AxisKind::Text => "string",
        }
    }

    fn to_json(&self) -> Value {
        let value = |(index, text): (usize, &String)| {
            let label = self.label(index);
            let (input, description) = match label.strip_prefix("2^").filter(|_| self.kind == AxisKind::PowerOfTwo) {
                Some(exponent) => (exponent, format!("{label} = {text}")),
                None => (&*label, String::new()),
            };
            let value = match self.kind {
                AxisKind::Integer | AxisKind::PowerOfTwo => json!(text.parse::<i64>().ok()),
                AxisKind::Float => json!(text.parse::<f64>().ok()),
                AxisKind::Text => json!(text),
            };
            json!({ "input_string": input, "description": description, "value": value })
        };
        let values: Value = self.values.iter().enumerate().map(value).collect();
        let flags = if self.kind == AxisKind::PowerOfTwo { "pow2" } else { "" };
        json!({ "name": self.name, "type": self.type_name(), "flags": flags, "values": values })
    }
}

/// One point of a sweep.
#[derive(Clone, Debug)]
pub struct State {
    /// For each axis, an index into its values.
    pub coordinates: Vec<usize>,
    /// The bytes that a launch reads and writes.
    pub bytes: u64,
    /// Or why there is none.
    pub measurement: std::result::Result<Measurement, String>,
    /// Where its samples are stored, relative to the JSON file.
    pub sample_file: Option<String>,
}

/// One kernel, swept over its axes.
#[derive(Clone, Debug)]
pub struct Benchmark<'a> {
    /// What `compare` pairs it by.
    pub name: String,
    /// Where it ran.
    pub gpu: &'a GpuInfo,
    /// What it swept.
    pub axes: &'a [Axis],
    /// When sampling stopped.
    pub stopping: Stopping,
    /// Its results.
    pub states: Vec<State>,
}

impl Benchmark<'_> {
    /// A whole file of nvbench's, which records the command line `argv`.
    pub fn to_json(&self, argv: &[String]) -> Value {
        let benchmark = self.with_settings(json!({
            "name": self.name,
            "index": 0,
            "devices": [self.gpu.id],
            "axes": self.axes.iter().map(Axis::to_json).collect::<Value>(),
            "states": self.states.iter().map(|state| self.state(state)).collect::<Value>(),
        }));
        let layout = json!({ "major": 1, "minor": 0, "patch": 0, "string": "1.0.0" });
        let version = json!({ "json": layout, "ptxlab": { "string": env!("CARGO_PKG_VERSION") } });
        json!({ "meta": { "argv": argv, "version": version }, "devices": [self.gpu], "benchmarks": [benchmark] })
    }

    fn with_settings(&self, mut object: Value) -> Value {
        object["min_samples"] = json!(self.stopping.min_samples);
        object["min_time"] = json!(MIN_TIME.as_secs_f64());
        object["max_noise"] = json!(self.stopping.precision);
        object["skip_time"] = json!(-1.0);
        object["timeout"] = json!(self.stopping.max_time.as_secs_f64());
        object
    }

    fn state(&self, state: &State) -> Value {
        let axes = || self.axes.iter().zip(state.coordinates.iter().copied());
        let labels: String = axes().map(|(axis, index)| format!(" {}={}", axis.name, axis.label(index))).collect();
        let value = |(axis, index): (&Axis, usize)| named(&axis.name, axis.type_name(), &axis.values[index]);
        let mut object = self.with_settings(json!({
            "name": format!("Device={}{labels}", self.gpu.id),
            "device": self.gpu.id,
            "type_config_index": 0,
            "axis_values": axes().map(value).collect::<Value>(),
            "summaries": state.measurement.as_ref().ok().map(|measurement| self.summaries(state, measurement)),
            "is_skipped": state.measurement.is_err(),
        }));
        if let Err(reason) = &state.measurement {
            object["skip_reason"] = json!(reason);
        }
        object
    }

    fn summaries(&self, state: &State, measurement: &Measurement) -> Vec<Value> {
        let (samples, mean, quartiles) = (measurement.samples(), measurement.mean(), measurement.quartiles);
        let shown = |tag: &str, name: &str, hint: &str, data: Vec<Value>| json!({ "tag": tag, "name": name, "description": name, "hint": hint, "data": data });
        let hidden = |mut summary: Value| {
            summary["hide"] = json!("Hidden by default.");
            summary
        };
        let float = |tag: &str, name, hint, value: f64| shown(tag, name, hint, vec![named("value", "float64", value)]);
        let time = |statistic, name, hint, value| float(&format!("{}{statistic}", tags::GPU_TIME), name, hint, value);

        let mut summaries = vec![
            shown(tags::SAMPLE_SIZE, "Samples", "sample_size", vec![named("value", "int64", samples.len())]),
            time("mean", "GPU Time", "duration", mean),
        ];
        if let Some(deviation) = measurement.deviation() {
            summaries.push(time("stdev/relative", "Noise", "percentage", deviation / mean));
            summaries.push(hidden(time("stdev/absolute", "Standard Deviation", "duration", deviation)));
        }
        let order_statistics = [
            ("min", "Min GPU Time", quartiles.min),
            ("q1", "First Quartile", quartiles.q1),
            ("median", "Median GPU Time", quartiles.median),
            ("q3", "Third Quartile", quartiles.q3),
            ("max", "Max GPU Time", samples.iter().copied().fold(0.0, f64::max)),
            ("iqr/absolute", "Interquartile Range", quartiles.q3 - quartiles.q1),
        ];
        summaries.extend(order_statistics.map(|(tag, name, value)| hidden(time(tag, name, "duration", value))));
        summaries.push(hidden(time("iqr/relative", "Relative Interquartile Range", "percentage", quartiles.noise())));
        if state.bytes > 0 {
            let (rate, peak) = (state.bytes as f64 / mean, self.gpu.global_memory_bus_bandwidth as f64);
            summaries.push(float("nv/cold/bw/global/bytes_per_second", "GlobalMem BW", "byte_rate", rate));
            summaries.push(float("nv/cold/bw/global/utilization", "BWUtil", "percentage", rate / peak));
        }
        summaries.push(hidden(float("nv/cold/walltime", "Walltime", "duration", measurement.wall_time.as_secs_f64())));
        summaries.extend(measurement.clock.map(|clock| hidden(float(tags::CLOCK, "Clock Rate", "frequency", clock))));
        if let Some(run) = measurement.interleaved_run {
            summaries.push(hidden(shown(tags::INTERLEAVED_RUN, "Run", "", vec![named("value", "int64", run)])));
        }
        if let Some(file) = &state.sample_file {
            let data = vec![named("filename", "string", file), named("size", "int64", samples.len())];
            summaries.push(hidden(shown(tags::SAMPLE_FILE, "Samples Times File", "file/sample_times", data)));
        }
        summaries
    }
}

fn named(name: &str, kind: &str, value: impl ToString) -> Value {
    json!({ "name": name, "type": kind, "value": value.to_string() })
}
