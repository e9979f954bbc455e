//! Tells waiting from deadlock.
//!
//! A host thread is stuck when its blocks come back to a state that they were in before, without having changed global
//! memory. When all are stuck at once, no thread of the launch will ever write what the others poll.

/// Which host threads are stuck. Any change to global memory starts a new epoch, in which none is.
#[derive(Default)]
pub struct Standstill {
    epoch: u64,
    stuck: usize,
}

impl Standstill {
    pub fn break_up(&mut self) {
        *self = Self { epoch: self.epoch + 1, stuck: 0 };
    }

    /// The epoch, if all of these many threads are stuck in it.
    pub fn all_stuck(&self, workers: usize) -> Option<u64> {
        (self.stuck == workers && workers > 0).then_some(self.epoch)
    }
}

/// Looks for a cycle in one host thread's states, by Brent's method.
#[derive(Default)]
pub struct CycleFinder {
    epoch: u64,
    reference: Option<u64>,
    states: u64,
    counted: bool,
}

impl CycleFinder {
    /// Takes the hash of the thread's state. Only a cycle that lies within one epoch counts.
    pub fn observe(&mut self, standstill: &mut Standstill, state: u64) {
        if self.epoch != standstill.epoch {
            *self = Self { epoch: standstill.epoch, ..Self::default() };
        }
        if self.reference == Some(state) && !std::mem::replace(&mut self.counted, true) {
            standstill.stuck += 1;
        }
        self.states += 1;
        if self.states.is_power_of_two() {
            self.reference = Some(state);
        }
    }
}
