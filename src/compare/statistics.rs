//! Order statistics, which a few stray samples do not move.

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Quartiles {
    pub min: f64,
    pub q1: f64,
    pub median: f64,
    pub q3: f64,
}

impl Quartiles {
    /// By nearest rank, as nvbench takes them.
    pub fn of(samples: &[f64]) -> Option<Self> {
        let last = samples.len().checked_sub(1)?;
        let mut sorted = samples.to_vec();
        sorted.sort_unstable_by(f64::total_cmp);
        let [min, q1, median, q3] = [0, 25, 50, 75].map(|percent| sorted[(percent * last + 50) / 100]);
        Some(Self { min, q1, median, q3 })
    }

    pub fn are_valid(&self) -> bool {
        self.min >= 0.0 && self.q1 > 0.0 && self.q3.is_finite() && [self.min, self.q1, self.median, self.q3].is_sorted()
    }

    /// The distance between the quartiles, as a fraction of the median.
    pub fn noise(&self) -> f64 {
        (self.q3 - self.q1) / self.median
    }

    /// How far the median of this many samples may be off, as a fraction: for normal noise, 3.2 standard errors.
    pub fn median_error(&self, samples: u64) -> f64 {
        3.0 * self.noise() / (samples as f64).sqrt()
    }
}
