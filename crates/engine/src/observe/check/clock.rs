//! Vector clocks over all threads of a grid.
//!
//! They are persistent tries. A chain of blocks that each learn from the one before shares nearly all its nodes, so a
//! join costs as much as the two clocks differ.

use std::cmp::Reverse;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// For each key a time, which is 0 unless it was set.
#[derive(Clone, Default)]
pub struct Clock(Option<Arc<Node>>);

/// A leaf has no `bit`. Under a branch all keys agree with `key` above `bit`, which chooses the side.
struct Node {
    key: u64,
    bit: u64,
    time: u64,
    sides: [Clock; 2],
    /// Lower for older nodes.
    serial: u64,
}

impl Node {
    fn spans(&self, key: u64) -> bool {
        (self.key ^ key) >> 1 < self.bit
    }

    fn side(&self, key: u64) -> usize {
        usize::from(key & self.bit != 0)
    }
}

impl Clock {
    fn new(key: u64, bit: u64, time: u64, sides: [Self; 2]) -> Self {
        static NODES: AtomicU64 = AtomicU64::new(0);
        Self(Some(Arc::new(Node { key, bit, time, sides, serial: NODES.fetch_add(1, Relaxed) })))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn get(&self, key: u64) -> u64 {
        let mut clock = self;
        while let Some(node) = &clock.0 {
            if node.bit == 0 {
                return if node.key == key { node.time } else { 0 };
            }
            clock = &node.sides[node.side(key)];
        }
        0
    }

    pub fn raise(&mut self, key: u64, time: u64) {
        if time > self.get(key) {
            self.join(&Self::new(key, 0, time, Default::default()));
        }
    }

    #[inline]
    pub fn join(&mut self, other: &Self) {
        if !other.is_empty() && !self.is(other) {
            *self = self.joined(other);
        }
    }

    /// Whether the two are one, which is quicker to tell than whether they are equal.
    pub fn is(&self, other: &Self) -> bool {
        self.0.as_ref().map(Arc::as_ptr) == other.0.as_ref().map(Arc::as_ptr)
    }

    /// Gives one of the two where it can, and the older of equal ones, so that all clocks come to share their nodes.
    fn joined(&self, other: &Self) -> Self {
        let (Some(a), Some(b)) = (&self.0, &other.0) else {
            return if self.is_empty() { other } else { self }.clone();
        };
        if Arc::ptr_eq(a, b) || a.bit | b.bit == 0 && a.key == b.key {
            return if (a.time, Reverse(a.serial)) > (b.time, Reverse(b.serial)) { self } else { other }.clone();
        }
        let (bit, sides) = if a.bit == b.bit && a.spans(b.key) {
            (a.bit, [0, 1].map(|side| a.sides[side].joined(&b.sides[side])))
        } else if a.bit > b.bit && a.spans(b.key) {
            (
                a.bit,
                [0, 1].map(
                    |side| if side == a.side(b.key) { a.sides[side].joined(other) } else { a.sides[side].clone() },
                ),
            )
        } else if b.bit > a.bit && b.spans(a.key) {
            (
                b.bit,
                [0, 1].map(
                    |side| if side == b.side(a.key) { self.joined(&b.sides[side]) } else { b.sides[side].clone() },
                ),
            )
        } else {
            let bit = 1 << (a.key ^ b.key).ilog2();
            (bit, if a.key & bit == 0 { [self, other] } else { [other, self] }.map(Self::clone))
        };
        let is_unchanged = |node: &Node| node.sides[0].is(&sides[0]) && node.sides[1].is(&sides[1]);
        let oldest = [a, b].into_iter().filter(|node| is_unchanged(node)).min_by_key(|node| node.serial);
        oldest.map_or_else(|| Self::new(a.key, bit, 0, sides), |node| Self(Some(node.clone())))
    }
}

#[cfg(test)]
mod tests {
    use super::Clock;

    #[test]
    fn agrees_with_plain_vectors() {
        const KEYS: usize = 48;
        let mut random = fastrand::Rng::with_seed(1);
        let keys: [u64; KEYS] = std::array::from_fn(|index| (random.u64(..) >> random.u32(6..60)) << 6 | index as u64);
        let mut clocks = vec![(Clock::default(), [0; KEYS]); 8];
        for _ in 0..2000 {
            let (to, from, key, time) = (random.usize(..8), random.usize(..8), random.usize(..KEYS), random.u64(..100));
            let (other, others) = clocks[from].clone();
            let (clock, times) = &mut clocks[to];
            match random.u8(..10) {
                0 => (*clock, *times) = (Clock::default(), [0; KEYS]),
                1..3 => {
                    clock.join(&other);
                    *times = std::array::from_fn(|key| times[key].max(others[key]));
                }
                _ => {
                    clock.raise(keys[key], time);
                    times[key] = times[key].max(time);
                }
            }
            assert_eq!(keys.map(|key| clock.get(key)), *times);
        }
    }
}
