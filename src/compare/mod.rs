//! Whether a change made kernels slower, from nvbench's timings or from two profiles.
//!
//! ```no_run
//! use ptxlab::compare::{self, Options, Outcome, Status};
//!
//! if let Outcome::Timings(comparison) = compare::read("ref.json".as_ref(), "cmp.json".as_ref(), Options::default())? {
//!     println!("{} states got slower", comparison.summary().count(Status::Slow));
//! }
//! # Ok::<(), ptxlab::inspect::Error>(())
//! ```

mod carriers;
mod comparison;
mod json;
mod nvbench;
mod pairing;
mod profiles;
mod results;
pub(crate) mod statistics;
mod summary;
mod verdict;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub use carriers::Carrier;
pub use comparison::{Axis, Comparison, Omission, Omitted, Row, Table, geometric_mean};
pub use profiles::{CounterChange, Gate, KernelChange, ProfileComparison};
use ptxlab_binary::container::{self, Contents};
use rayon::prelude::*;
#[cfg(feature = "gpu")]
pub(crate) use results::tags;
pub use results::{AxisValue, Results};
pub use summary::Summary;
pub use verdict::{Estimate, Rule, Status, Verdict};

use crate::inspect::{Error, Result};
use crate::profile::Profile;

/// How to compare timings.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Whether results from different GPUs may be compared.
    pub ignore_devices: bool,
}

/// What two inputs turned out to be.
#[derive(Debug)]
pub enum Outcome {
    /// nvbench's results, compared.
    Timings(Comparison),
    /// Two profiles, for [`ProfileComparison::new`].
    Profiles(Profile, Profile),
}

enum Input {
    Timings(Results),
    Profile(Profile),
}

/// Reads two of nvbench's JSON files, two folders of them, or two profiles.
pub fn read(reference: &Path, compared: &Path, options: Options) -> Result<Outcome> {
    if reference.is_dir() && compared.is_dir() {
        return read_folders(reference, compared, options).map(Outcome::Timings);
    }
    let mismatch = |what| Error::new(format!("{} and {}: {what}", reference.display(), compared.display()));
    if reference.is_dir() || compared.is_dir() {
        for path in [reference, compared] {
            path.metadata().map_err(|error| Error::new(error).within(path.display()))?;
        }
        return Err(mismatch("one is a folder and one a file; give two of a kind"));
    }
    let (old, new) = rayon::join(|| read_file(reference), || read_file(compared));
    match (old?, new?) {
        (Input::Timings(old), Input::Timings(new)) => Comparison::new(&old, &new, options).map(Outcome::Timings),
        (Input::Profile(old), Input::Profile(new)) => Ok(Outcome::Profiles(old, new)),
        _ => Err(mismatch("one is a profile and one holds timings; give two of a kind")),
    }
}

fn read_file(path: &Path) -> Result<Input> {
    let contents = Contents::open(path)?;
    let json = contents.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&contents);
    let input = nvbench::parse(path, json).and_then(|results| match results {
        Some(results) => Ok(Input::Timings(results)),
        None => profiles::parse(json).map(Input::Profile),
    });
    input.map_err(|error| error.within(path.display()))
}

/// Files pair by their path within the folder. One that cannot be read does not hide the verdicts of the others.
fn read_folders(reference: &Path, compared: &Path, options: Options) -> Result<Comparison> {
    let mut files = BTreeMap::<String, [Option<PathBuf>; 2]>::new();
    for (side, folder) in [reference, compared].into_iter().enumerate() {
        let mut paths = container::files_under(folder)?;
        paths.retain(|path| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")));
        if paths.is_empty() {
            return Err(Error::new("the folder has no .json file").within(folder.display()));
        }
        for path in paths {
            let name = path.strip_prefix(folder).unwrap_or(&path).display().to_string();
            files.entry(name).or_default()[side] = Some(path);
        }
    }
    let compare = |(name, paths): (&String, &[Option<PathBuf>; 2])| {
        let mut part = Comparison::default();
        let [old, new] = paths.each_ref().map(|path| {
            let path = path.as_deref()?;
            let results = read_file(path).and_then(|input| match input {
                Input::Timings(results) => Ok(results),
                Input::Profile(_) => Err(Error::new("profiles are compared as two files").within(path.display())),
            });
            results.map_err(|error| part.problems.push(error.to_string())).ok()
        });
        pairing::add_files(&mut part, Some(name), [old.as_ref(), new.as_ref()], options).map(|()| part)
    };
    let mut comparison = Comparison::between(reference, compared);
    for part in files.par_iter().map(compare).collect::<Vec<_>>() {
        comparison.append(part?);
    }
    comparison.checked()
}
