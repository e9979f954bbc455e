//! Which functions differ between two builds, and why.
//!
//! ```no_run
//! use ptxlab::diff::{self, Diff};
//! use ptxlab::inspect::{Launch, Options};
//!
//! let (base, candidate) = diff::read("old.so".as_ref(), "new.so".as_ref(), &Options::default(), Launch::default())?;
//! for pair in Diff::new(&base, &candidate).changed() {
//!     println!("{}: {:?}", pair.candidate.key, pair.reasons);
//! }
//! # Ok::<(), ptxlab::inspect::Error>(())
//! ```

mod json;
mod listing;
mod pairing;
mod verdict;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

pub use listing::{Line, Listing, listings};
pub use verdict::{Pair, Reason, Regression, Side};

use crate::inspect::{self, Architecture, Code, CodeKind, Error, Image, Launch, Options, Report, Result};

/// Reads two builds, narrowed alike, with their occupancy for `launch`.
///
/// A stored report may have been narrowed when it was written. The other side then is too, or all that the report
/// leaves out would look added.
pub fn read(baseline: &Path, candidate: &Path, options: &Options, launch: Launch) -> Result<(Report, Report)> {
    let (mut baseline, mut candidate) = (inspect::read(baseline, options)?, inspect::read(candidate, options)?);
    for filter in [baseline.filters.clone(), candidate.filters.clone()].concat() {
        baseline.retain(&filter);
        candidate.retain(&filter);
    }
    if baseline.is_empty() && candidate.is_empty() {
        let kernels: Vec<_> = baseline.filters.iter().flat_map(|filter| &filter.kernels).map(String::as_str).collect();
        return Err(Error::new(format!("no function of either build matches `{}`", kernels.join("`, `"))));
    }
    baseline.estimate_occupancy(launch);
    candidate.estimate_occupancy(launch);
    Ok((baseline, candidate))
}

/// The comparison of two builds. It serialises as the JSON of `diff`.
#[derive(Debug)]
pub struct Diff<'a> {
    /// The build before the change.
    pub baseline: &'a Report,
    /// The build after it.
    pub candidate: &'a Report,
    /// Every architecture that either has.
    pub architectures: BTreeMap<Architecture, CodeDiff<'a>>,
}

/// The comparison for one architecture.
#[derive(Debug, Default)]
pub struct CodeDiff<'a> {
    /// The functions that both builds have, by baseline key.
    pub pairs: Vec<Pair<'a>>,
    /// The functions that only the candidate has.
    pub added: Vec<Side<'a>>,
    /// The functions that only the baseline has.
    pub removed: Vec<Side<'a>>,
    /// The images that could only be compared as bytes.
    pub opaque: Option<OpaqueDiff<'a>>,
}

/// The opaque images of one architecture.
#[derive(Debug)]
pub struct OpaqueDiff<'a> {
    /// Those of the baseline.
    pub baseline: Vec<&'a Image>,
    /// Those of the candidate.
    pub candidate: Vec<&'a Image>,
    /// Why they cannot be read.
    pub reasons: BTreeSet<&'a str>,
    /// Whether both have the same bytes, in any order.
    pub is_identical: bool,
}

impl<'a> Diff<'a> {
    /// Pairs the functions of two reports and judges each pair.
    pub fn new(baseline: &'a Report, candidate: &'a Report) -> Self {
        static ABSENT: Code = Code { functions: BTreeMap::new(), images: Vec::new() };

        let all: BTreeSet<_> = baseline.architectures.keys().chain(candidate.architectures.keys()).copied().collect();
        let is_comparable = baseline.fingerprint_version == candidate.fingerprint_version;
        let compare = |architecture| {
            let [old, new] = [baseline, candidate].map(|side| side.architectures.get(&architecture).unwrap_or(&ABSENT));
            let (pairs, removed, added) = pairing::pair(Side::all(architecture, old), Side::all(architecture, new));
            let pairs = pairs.into_iter().map(|(old, new)| Pair::new(old, new, is_comparable)).collect();
            (architecture, CodeDiff { pairs, added, removed, opaque: OpaqueDiff::new(old, new) })
        };
        Self { baseline, candidate, architectures: all.into_iter().map(compare).collect() }
    }

    /// The pairs that differ, over all architectures, the worst regression first.
    pub fn changed(&self) -> Vec<&Pair<'a>> {
        verdict::worst_first(self.architectures.values().flat_map(|code| &code.pairs))
    }

    /// Whether anything was changed, added or removed.
    pub fn has_changes(&self) -> bool {
        self.architectures.values().any(CodeDiff::has_changes)
    }

    /// Whether any function that both builds have got worse in this way.
    ///
    /// PTX declares memory that the assembler may not need, so it counts only when there is no machine code to compare.
    pub fn has_regression(&self, regression: Regression) -> bool {
        let pairs = || self.architectures.values().flat_map(|code| &code.pairs);
        let is_machine_code = |pair: &Pair<'_>| pair.baseline.architecture.kind == CodeKind::Cubin;
        let has_machine_code = pairs().any(is_machine_code);
        pairs().any(|pair| is_machine_code(pair) == has_machine_code && pair.regressions().contains(&regression))
    }
}

impl<'a> CodeDiff<'a> {
    /// The pairs that differ, the worst regression first.
    pub fn changed(&self) -> Vec<&Pair<'a>> {
        verdict::worst_first(&self.pairs)
    }

    /// How many pairs do not differ.
    pub fn unchanged(&self) -> usize {
        self.pairs.iter().filter(|pair| pair.is_identical()).count()
    }

    fn has_changes(&self) -> bool {
        let opaque_differs = self.opaque.as_ref().is_some_and(|opaque| !opaque.is_identical);
        opaque_differs || self.unchanged() < self.pairs.len() + self.added.len() + self.removed.len()
    }
}

impl<'a> OpaqueDiff<'a> {
    fn new(baseline: &'a Code, candidate: &'a Code) -> Option<Self> {
        let both = baseline.opaque_images().chain(candidate.opaque_images());
        let reasons: BTreeSet<_> = both.map(|(_, opaque)| opaque.reason.as_str()).collect();
        let [old, new] = [baseline, candidate].map(|code| {
            let mut fingerprints: Vec<_> = code.opaque_images().map(|(_, opaque)| opaque.fingerprint).collect();
            fingerprints.sort_unstable();
            fingerprints
        });
        let [baseline, candidate] = [baseline, candidate].map(|code| code.opaque_images().map(|(i, _)| i).collect());
        (!reasons.is_empty()).then_some(Self { baseline, candidate, reasons, is_identical: old == new })
    }
}
