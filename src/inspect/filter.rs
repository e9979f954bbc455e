use serde::{Deserialize, Serialize};

use super::identity::names::stable_name;
use super::{Architecture, Report, demangle, without_build_namespaces};

/// Which architectures and functions to keep. An empty list keeps all.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Filter {
    /// Names such as `sm_90a` or `compute_75`.
    pub architectures: Vec<String>,
    /// Text that a function's mangled or demangled name must contain.
    pub kernels: Vec<String>,
}

impl Filter {
    /// Whether it keeps everything.
    pub fn is_empty(&self) -> bool {
        self.architectures.is_empty() && self.kernels.is_empty()
    }

    pub(super) fn keeps_architecture(&self, architecture: Architecture) -> bool {
        self.architectures.is_empty() || self.architectures.contains(&architecture.to_string())
    }

    /// A mangled name copied from one build also finds its partner in the other, whatever its path hashes.
    fn keeps_function(&self, key: &str) -> bool {
        let stable = stable_name(key);
        self.kernels.iter().any(|text| key.contains(text) || stable.contains(&*stable_name(text))) || {
            let demangled = demangle(key);
            let plain = without_build_namespaces(&demangled);
            self.kernels.iter().any(|text| demangled.contains(text) || plain.contains(text))
        }
    }
}

impl Report {
    /// Drops what `filter` does not keep. Opaque images stay, since any function could be in them.
    pub fn retain(&mut self, filter: &Filter) {
        if filter.is_empty() || self.filters.contains(filter) {
            return;
        }
        self.filters.push(filter.clone());
        self.architectures.retain(|&architecture, _| filter.keeps_architecture(architecture));
        if filter.kernels.is_empty() {
            return;
        }
        let mut known = foldhash::HashMap::default();
        for code in self.architectures.values_mut() {
            code.functions.retain(|key, _| *known.entry(key.clone()).or_insert_with(|| filter.keeps_function(key)));
        }
    }
}
