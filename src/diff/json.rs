//! The JSON of `diff`.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};

use super::{CodeDiff, Diff, Pair, Reason, Regression, Side};
use crate::inspect::{Architecture, CodeKind, Digest, Filter, Input, Occupancy, SCHEMA_VERSION};

#[derive(Serialize)]
struct Document<'a> {
    schema_version: u32,
    baseline: &'a Input,
    candidate: &'a Input,
    filters: &'a [Filter],
    architectures: Architectures<'a>,
}

struct Architectures<'a>(&'a BTreeMap<Architecture, CodeDiff<'a>>);

#[derive(Serialize)]
struct Comparison<'a> {
    baseline_functions: usize,
    candidate_functions: usize,
    unchanged_instruction_bodies: usize,
    replaced_functions: Vec<&'a str>,
    added_functions: Vec<&'a str>,
    removed_functions: Vec<&'a str>,
    functions: BTreeMap<&'a str, Verdict<'a>>,
    normalization: &'static str,
    resources: Both<BTreeMap<&'a str, Resources>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    opaque: Option<Opaque<'a>>,
}

#[derive(Serialize)]
struct Both<T> {
    baseline: T,
    candidate: T,
}

#[derive(Serialize)]
struct Verdict<'a> {
    candidate_name: &'a str,
    identical: bool,
    baseline_fingerprint: Digest,
    candidate_fingerprint: Digest,
    #[serde(flatten)]
    change: Option<Change<'a>>,
}

#[derive(Serialize)]
struct Change<'a> {
    reasons: &'a [Reason],
    regressions: Vec<Regression>,
    code_bytes: Both<u64>,
    occupancy: Both<&'a Option<Occupancy>>,
}

#[derive(Serialize)]
struct Resources {
    registers: Option<u32>,
    stack_bytes: Option<u32>,
    static_shared_bytes: u64,
    local_bytes: u64,
}

#[derive(Serialize)]
struct Opaque<'a> {
    identical: bool,
    reasons: Vec<&'a str>,
    baseline_images: usize,
    candidate_images: usize,
}

impl Serialize for Diff<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let document = Document {
            schema_version: SCHEMA_VERSION,
            baseline: &self.baseline.input,
            candidate: &self.candidate.input,
            filters: &self.baseline.filters,
            architectures: Architectures(&self.architectures),
        };
        document.serialize(serializer)
    }
}

impl Serialize for Architectures<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, code)| (key.to_string(), comparison(key.kind, code))))
    }
}

fn comparison<'a>(kind: CodeKind, code: &'a CodeDiff<'a>) -> Comparison<'a> {
    let keys = |sides: &[Side<'a>]| sides.iter().map(|side| side.key).collect();
    Comparison {
        baseline_functions: code.pairs.len() + code.removed.len(),
        candidate_functions: code.pairs.len() + code.added.len(),
        unchanged_instruction_bodies: code.unchanged(),
        replaced_functions: code.changed().iter().map(|pair| pair.baseline.key).collect(),
        added_functions: keys(&code.added),
        removed_functions: keys(&code.removed),
        functions: code.pairs.iter().map(|pair| (pair.baseline.key, verdict(pair))).collect(),
        normalization: normalization(kind),
        resources: Both {
            baseline: code.pairs.iter().map(|pair| &pair.baseline).chain(&code.removed).map(resources).collect(),
            candidate: code.pairs.iter().map(|pair| &pair.candidate).chain(&code.added).map(resources).collect(),
        },
        opaque: code.opaque.as_ref().map(|opaque| Opaque {
            identical: opaque.is_identical,
            reasons: opaque.reasons.iter().copied().collect(),
            baseline_images: opaque.baseline.len(),
            candidate_images: opaque.candidate.len(),
        }),
    }
}

fn verdict<'a>(pair: &'a Pair<'a>) -> Verdict<'a> {
    let (old, new) = (pair.baseline.function, pair.candidate.function);
    Verdict {
        candidate_name: pair.candidate.key,
        identical: pair.is_identical(),
        baseline_fingerprint: old.fingerprint,
        candidate_fingerprint: new.fingerprint,
        change: (!pair.is_identical()).then(|| Change {
            reasons: &pair.reasons,
            regressions: pair.regressions(),
            code_bytes: Both { baseline: old.code_bytes, candidate: new.code_bytes },
            occupancy: Both { baseline: &old.occupancy, candidate: &new.occupancy },
        }),
    }
}

fn resources<'a>(side: &Side<'a>) -> (&'a str, Resources) {
    let &crate::inspect::Function { registers, stack_bytes, static_shared_bytes, local_bytes, .. } = side.function;
    (side.key, Resources { registers, stack_bytes, static_shared_bytes, local_bytes })
}

fn normalization(kind: CodeKind) -> &'static str {
    match kind {
        CodeKind::Cubin => {
            "instruction bytes with constant-bank offsets and relocations replaced by their targets; referenced data; \
             callees; attributes; names without path hashes or ABI namespaces"
        }
        CodeKind::Ptx => {
            "tokens with registers, labels and local names numbered by first use; no comments or line information; \
             referenced data; callees; directives; names without path hashes or ABI namespaces"
        }
        CodeKind::LtoIr | CodeKind::Other(_) => "none: compared as opaque bytes",
    }
}
