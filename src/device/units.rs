//! Finds a kernel among the many PTX modules of a binary.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use ptxlab_ptx::{self as ptx, Linkage};

use super::{Device, Kernel, Module, Result, module};

/// A module's functions and variables that concern others, and whether it defines each.
fn shared_symbols(ptx: &ptx::Module) -> impl Iterator<Item = (&str, bool)> {
    let functions = ptx.functions.iter().map(|function| (&function.name, function.linkage, function.body.is_some()));
    let variables =
        ptx.variables.iter().map(|variable| (&variable.name, variable.linkage, variable.linkage != Linkage::Extern));
    let shared = functions.chain(variables).filter(|&(_, linkage, _)| linkage != Linkage::Internal);
    shared.map(|(name, _, is_defined)| (name.as_str(), is_defined))
}

/// Unit `first`, then those that define what it refers to, and so on.
fn needed_by(first: usize, units: &[ptx::Module]) -> Vec<usize> {
    let mut definers = HashMap::new();
    for (index, unit) in units.iter().enumerate().rev() {
        definers.extend(shared_symbols(unit).filter(|&(_, is_defined)| is_defined).map(|(name, _)| (name, index)));
    }
    let (mut needed, mut seen, mut next) = (vec![first], BTreeSet::from([first]), 0);
    while let Some(&unit) = needed.get(next) {
        let undefined = shared_symbols(&units[unit]).filter(|&(_, is_defined)| !is_defined);
        needed.extend(undefined.filter_map(|(name, _)| definers.get(name)).filter(|&&definer| seen.insert(definer)));
        next += 1;
    }
    needed
}

impl Device {
    /// Finds a kernel as [`Module::kernel`] does, or without `name` the only one, among several PTX modules.
    ///
    /// Each unit is a name for messages and the text, and `whole` is what messages call them together. The kernel's
    /// unit is linked with those that it refers to, which only the CPU can do.
    pub fn find_kernel(&self, whole: &str, units: &[(String, Vec<u8>)], name: Option<&str>) -> Result<Kernel> {
        let parsed = units.iter().map(|(name, text)| ptx::Module::parse(name, text));
        let mut parsed = parsed.collect::<Result<Vec<_>, _>>()?;
        // Several units may have the same instance of a template.
        let (mut symbols, mut homes) = (Vec::new(), HashMap::new());
        for (index, unit) in parsed.iter().enumerate() {
            for symbol in module::kernel_names(unit) {
                homes.entry(symbol).or_insert_with(|| {
                    symbols.push(symbol);
                    index
                });
            }
        }
        let symbol = module::choose(whole, &symbols, name)?.to_owned();
        let ptx = match needed_by(homes[&*symbol], &parsed)[..] {
            [only] => parsed.swap_remove(only),
            ref several => {
                let inputs: Vec<(&str, &[u8])> =
                    several.iter().map(|&index| (&*units[index].0, &*units[index].1)).collect();
                ptx::Module::link(&inputs)?
            }
        };
        Module::of(self, Arc::new(ptx))?.kernel(&symbol)
    }
}
