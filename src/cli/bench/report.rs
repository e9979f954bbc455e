//! What `bench` prints and saves.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use ptxlab::bench::{Benchmark, Measurement, State};

use crate::cli::compare::figures::{counted, duration, percentage};
use crate::cli::document::{Cell, Document};
use crate::cli::replacement::Replacement;

pub fn to_json(benchmark: &Benchmark<'_>) -> serde_json::Value {
    benchmark.to_json(&std::env::args_os().map(|arg| arg.to_string_lossy().into_owned()).collect::<Vec<_>>())
}

/// Samples go where nvbench puts them: `FILE-bin/0.bin` and so on.
pub fn save(benchmark: &mut Benchmark<'_>, path: &Path, with_samples: bool) -> Result<()> {
    let write =
        |path: &Path, bytes: &[u8]| Replacement::write(path, bytes).with_context(|| format!("cannot write {path:?}"));
    let folder = format!("{}-bin", path.file_name().unwrap_or_default().to_string_lossy());
    for (index, state) in benchmark.states.iter_mut().enumerate().filter(|_| with_samples) {
        let Ok(measurement) = &state.measurement else { continue };
        let name = state.sample_file.insert(format!("{folder}/{index}.bin"));
        let bytes: Vec<_> = measurement.samples().iter().flat_map(|&time| (time as f32).to_le_bytes()).collect();
        fs::create_dir_all(path.with_file_name(&folder)).with_context(|| format!("cannot create {folder:?}"))?;
        write(&path.with_file_name(name), &bytes)?;
    }
    write(path, format!("{:#}\n", to_json(benchmark)).as_bytes())
}

/// The times and bandwidth of one file's kernel.
pub fn table(document: &mut Document, benchmark: &Benchmark<'_>) {
    let Benchmark { gpu, axes, states, stopping, .. } = benchmark;
    let names: Vec<_> = axes.iter().map(|axis| document.plain(&axis.name, true)).collect();
    let figures = ["Samples", "Median", "Noise", "Mean", "Bandwidth", "Of Peak"];
    let row = |&(state, measurement): &(&State, &Measurement)| {
        let rate = state.bytes as f64 / measurement.median();
        let figures = [
            measurement.samples().len().to_string(),
            duration(measurement.median()),
            percentage(measurement.noise()),
            duration(measurement.mean()),
            format!("{:.1} GB/s", rate / 1e9),
            percentage(rate / gpu.global_memory_bus_bandwidth as f64),
        ];
        let values = axes.iter().zip(&state.coordinates).map(|(axis, &index)| Cell::Name(axis.label(index)));
        values.chain(figures.map(Cell::Figure)).collect()
    };
    let measured: Vec<_> = states.iter().filter_map(|state| Some((state, state.measurement.as_ref().ok()?))).collect();
    let headers: Vec<_> = names.iter().map(String::as_str).chain(figures).collect();
    document.table(&headers, measured.iter().map(row), usize::MAX);
    let rough = measured.iter().filter(|(_, measurement)| measurement.precision() > stopping.precision).count();
    if rough > 0 {
        let (states, wanted) = (counted(rough, "state"), percentage(stopping.precision));
        document
            .sentence([Cell::words(format!("In {states}, --max-time ran out before the median was within {wanted}."))]);
    }
}
