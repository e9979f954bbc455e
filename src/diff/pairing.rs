//! Finds each function's partner in the other build.

use std::collections::VecDeque;
use std::hash::Hash;

use foldhash::HashMap;

use super::Side;
use crate::inspect::identity::names::stable_name;
use crate::inspect::mangled_name;

type Paired<'a> = Vec<(Side<'a>, Side<'a>)>;

/// Returns the pairs by baseline key, then what is left of the baseline and of the candidate.
///
/// One name can occur many times, the more so once its path hash is gone. The surest matches are taken first, so that
/// one more copy of a function does not shift the others against each other.
pub(super) fn pair<'a>(
    baseline: Vec<Side<'a>>,
    candidate: Vec<Side<'a>>,
) -> (Paired<'a>, Vec<Side<'a>>, Vec<Side<'a>>) {
    let mut state = State { pairs: Vec::new(), baseline, candidate };
    let name = |side: &Side<'a>| mangled_name(side.key);
    let source = |side: &Side<'a>| side.image.source.as_str();
    state.match_by(|side| (name(side), source(side), side.function.fingerprint));
    state.match_by(|side| (name(side), side.function.fingerprint));
    state.match_by(|side| (name(side), source(side)));
    state.match_by(name);
    state.match_by(|side| (stable_name(name(side)), side.function.fingerprint));
    state.match_by(|side| (stable_name(name(side)), source(side)));
    state.match_by(|side| stable_name(name(side)));
    state.pairs.sort_by_key(|(baseline, _)| baseline.key);
    (state.pairs, state.baseline, state.candidate)
}

struct State<'a> {
    pairs: Paired<'a>,
    baseline: Vec<Side<'a>>,
    candidate: Vec<Side<'a>>,
}

impl<'a> State<'a> {
    /// Pairs, in order, the remaining functions whose keys are equal.
    fn match_by<K: Hash + Eq>(&mut self, key: impl Fn(&Side<'a>) -> K) {
        let mut waiting = HashMap::<K, VecDeque<usize>>::default();
        for (index, side) in self.candidate.iter().enumerate() {
            waiting.entry(key(side)).or_default().push_back(index);
        }
        let mut candidates: Vec<_> = self.candidate.drain(..).map(Some).collect();
        self.baseline.retain(|side| {
            let index = waiting.get_mut(&key(side)).and_then(VecDeque::pop_front);
            let partner = index.and_then(|index| candidates[index].take());
            self.pairs.extend(partner.map(|partner| (*side, partner)));
            partner.is_none()
        });
        self.candidate.extend(candidates.into_iter().flatten());
    }
}
