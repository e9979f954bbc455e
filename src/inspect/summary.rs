//! What takes the space: functions grouped by their code or by their template.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::{Report, demangle, without_build_namespaces};

/// Functions that belong together.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Group {
    /// What they are called, demangled.
    pub name: String,
    /// Their architecture, unless they are of several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub architecture: Option<String>,
    /// How many there are.
    pub count: usize,
    /// The size of their code together.
    pub code_bytes: u64,
    /// For duplicates, the key of each.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub functions: Vec<String>,
}

impl Group {
    /// The bytes that keeping only one would save.
    pub fn repeated_bytes(&self) -> u64 {
        self.code_bytes - self.code_bytes / self.count as u64
    }
}

/// The functions that one architecture has several times, under one name or many; the most wasteful first.
pub fn duplicates(report: &Report) -> Vec<Group> {
    let mut copies = BTreeMap::<_, Vec<_>>::new();
    for (architecture, key, function) in report.functions() {
        copies.entry((architecture, function.fingerprint)).or_default().push((key, function.code_bytes));
    }
    let repeated = copies.into_iter().filter(|(_, copies)| copies.len() > 1);
    let mut groups: Vec<_> = repeated
        .map(|((architecture, _), copies)| Group {
            name: demangle(copies[0].0),
            architecture: Some(architecture.to_string()),
            count: copies.len(),
            code_bytes: copies.iter().fold(0, |sum, &(_, bytes)| bytes.saturating_add(sum)),
            functions: copies.iter().map(|&(key, _)| key.to_owned()).collect(),
        })
        .collect();
    groups.sort_by_key(|group| Reverse(group.repeated_bytes()));
    groups
}

/// The instances and overloads of each function over all architectures, the largest first.
/// [`Report::demangle`] must have run.
pub fn families(report: &Report) -> Vec<Group> {
    let mut totals = BTreeMap::<_, (usize, u64)>::new();
    for (_, _, function) in report.functions() {
        let (count, bytes) = totals.entry(family(&function.demangled)).or_default();
        (*count, *bytes) = (*count + 1, bytes.saturating_add(function.code_bytes));
    }
    let group = |(name, (count, code_bytes))| Group { name, architecture: None, count, code_bytes, functions: vec![] };
    let mut groups: Vec<_> = totals.into_iter().map(group).collect();
    groups.sort_by_key(|group| Reverse(group.code_bytes));
    groups
}

/// A demangled name without its return type, template arguments and parameters.
fn family(demangled: &str) -> String {
    let name = demangled.replace("(anonymous namespace)::", "");
    let mut depth = 0_u32;
    let outside = |&c: &char| {
        let was_outside = depth == 0;
        match c {
            '<' | '(' => depth += 1,
            '>' | ')' => depth = depth.saturating_sub(1),
            _ => {}
        }
        was_outside && depth == 0
    };
    let bare: String = name.chars().filter(outside).collect();
    bare.trim_end_matches(" const").rsplit(' ').next().map(without_build_namespaces).unwrap_or_default()
}
