//! Whether the two functions of a pair differ, why, and how badly.

use std::cmp::Reverse;
use std::fmt;

use serde::Serialize;

use crate::inspect::{Architecture, Code, Function, Image};

/// A function of one build.
#[derive(Clone, Copy, Debug)]
pub struct Side<'a> {
    /// What it was compiled for.
    pub architecture: Architecture,
    /// Its key in [`Code::functions`].
    pub key: &'a str,
    /// Its figures.
    pub function: &'a Function,
    /// The image that holds it.
    pub image: &'a Image,
}

impl<'a> Side<'a> {
    pub(super) fn all(architecture: Architecture, code: &'a Code) -> Vec<Self> {
        let side = |(key, function): (&'a String, &'a Function)| Self {
            architecture,
            key,
            function,
            image: &code.images[function.image],
        };
        code.functions.iter().map(side).collect()
    }
}

/// Why a function counts as changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// Its code differs, or refers to other symbols.
    Instructions,
    /// Literals, strings or the initial values of variables that it may read differ.
    ConstantData,
    /// A function that it may call differs.
    Callee,
    /// Its launch bounds, parameters or resources differ.
    Attributes,
    /// A stored report has fingerprints of another version, so nothing is known.
    FingerprintVersion,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Instructions => "instructions",
            Self::ConstantData => "constant data",
            Self::Callee => "callee",
            Self::Attributes => "attributes",
            Self::FingerprintVersion => "fingerprint version",
        })
    }
}

/// A way in which a function can get worse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Regression {
    /// It needs more stack or local memory, as a new spill does.
    Stack,
    /// Fewer of its warps fit on a multiprocessor.
    Occupancy,
    /// It needs more registers.
    Registers,
    /// It needs more static shared memory.
    Shared,
}

/// One function in both builds.
#[derive(Clone, Debug)]
pub struct Pair<'a> {
    /// Before the change.
    pub baseline: Side<'a>,
    /// After it.
    pub candidate: Side<'a>,
    /// Empty when the two are the same.
    pub reasons: Vec<Reason>,
}

impl<'a> Pair<'a> {
    pub(super) fn new(baseline: Side<'a>, candidate: Side<'a>, is_comparable: bool) -> Self {
        let reasons = if is_comparable { reasons(baseline, candidate) } else { vec![Reason::FingerprintVersion] };
        Self { baseline, candidate, reasons }
    }

    /// Whether the two are the same.
    pub fn is_identical(&self) -> bool {
        self.reasons.is_empty()
    }

    /// The ways in which it got worse, the gravest first.
    pub fn regressions(&self) -> Vec<Regression> {
        let kinds = [Regression::Stack, Regression::Occupancy, Regression::Registers, Regression::Shared];
        kinds.into_iter().zip(self.losses()).filter(|&(_, loss)| loss > 0).map(|(kind, _)| kind).collect()
    }

    /// How much worse it got in each kind of [`Regression`], then how much its code grew.
    fn losses(&self) -> [i128; 5] {
        let (old, new) = (self.baseline.function, self.candidate.function);
        let has_same_shared = has_same_shared(old, new);
        let costs = |function: &Function| -> [i128; 5] {
            let unbounded = if function.has_unbounded_stack() { i128::from(u64::MAX) } else { 0 };
            [
                unbounded + i128::from(function.thread_memory_bytes()),
                function.occupancy.as_ref().map_or(0, |occupancy| (occupancy.percent * -10.0).round() as i128),
                function.registers.unwrap_or(0).into(),
                if has_same_shared { 0 } else { function.declared_shared_bytes().into() },
                function.code_bytes.into(),
            ]
        };
        let (old, new) = (costs(old), costs(new));
        std::array::from_fn(|kind| new[kind] - old[kind])
    }
}

fn reasons(baseline: Side<'_>, candidate: Side<'_>) -> Vec<Reason> {
    let (old, new) = (baseline.function, candidate.function);
    // Code that indexes constants cannot depend on variables which one of the builds does not even have.
    let constants_differ = || {
        let (old, new) = (&baseline.image.constant_layout, &candidate.image.constant_layout);
        old.iter().zip(new).any(|(old, new)| old != new)
    };
    let both_index = old.parts.indexes_constants && new.parts.indexes_constants;
    let differences = [
        (Reason::Instructions, old.parts.instructions != new.parts.instructions),
        (Reason::ConstantData, old.parts.data != new.parts.data || (both_index && constants_differ())),
        (Reason::Callee, old.parts.callees != new.parts.callees),
        (Reason::Attributes, old.parts.attributes != new.parts.attributes || !has_same_shared(old, new)),
    ];
    let reasons: Vec<_> = differences.into_iter().filter(|&(_, differs)| differs).map(|(reason, _)| reason).collect();
    // Registers and stack follow from the code, and are a reason only when nothing else explains them.
    let figures = |function: &Function| (function.registers, function.stack_bytes);
    if reasons.is_empty() && figures(old) != figures(new) { vec![Reason::Attributes] } else { reasons }
}

/// A kernel with dynamic shared memory gives every other kernel of its unit the reserved part, and pads their static
/// shared memory to its alignment. Neither is a change to those kernels.
fn has_same_shared(a: &Function, b: &Function) -> bool {
    let is_padded = |plain: &Function, padded: &Function| {
        let rounded = plain.declared_shared_bytes().checked_next_multiple_of(padded.shared_alignment);
        padded.shared_alignment > plain.shared_alignment && rounded == Some(padded.declared_shared_bytes())
    };
    a.declared_shared_bytes() == b.declared_shared_bytes() || is_padded(a, b) || is_padded(b, a)
}

/// Machine code comes before PTX, whose figures are only what it declares.
pub(super) fn worst_first<'p, 'a>(pairs: impl IntoIterator<Item = &'p Pair<'a>>) -> Vec<&'p Pair<'a>> {
    let mut changed: Vec<_> = pairs.into_iter().filter(|pair| !pair.is_identical()).collect();
    changed.sort_by_cached_key(|pair| {
        let [stack, occupancy, registers, shared, code] = pair.losses();
        let regressions = [stack, occupancy, registers, shared].map(|loss| loss.max(0));
        (regressions == [0; 4], pair.baseline.architecture.kind, Reverse(regressions), Reverse(code))
    });
    changed
}
