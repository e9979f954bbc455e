//! The samples of one launch, and when there are enough.

use std::time::Duration;

use crate::compare::statistics::Quartiles;

/// A few samples in quick succession can agree by chance.
pub(super) const MIN_TIME: Duration = Duration::from_millis(200);

/// When to stop sampling.
#[derive(Clone, Copy, Debug)]
pub struct Stopping {
    /// Never with fewer samples.
    pub min_samples: usize,
    /// Once the median is known to within this fraction.
    pub precision: f64,
    /// Or else after this long.
    pub max_time: Duration,
}

impl Default for Stopping {
    fn default() -> Self {
        Self { min_samples: 20, precision: 0.002, max_time: Duration::from_secs(5) }
    }
}

impl Stopping {
    pub(super) fn is_reached(&self, samples: &[f64], elapsed: Duration) -> bool {
        let is_precise =
            || Quartiles::of(samples).is_some_and(|q| q.median_error(samples.len() as u64) <= self.precision);
        samples.len() >= self.min_samples && (elapsed >= self.max_time || (elapsed >= MIN_TIME && is_precise()))
    }
}

/// The times of one launch, in seconds.
#[derive(Clone, Debug)]
pub struct Measurement {
    samples: Vec<f64>,
    pub(super) quartiles: Quartiles,
    pub(super) clock: Option<f64>,
    pub(super) wall_time: Duration,
    pub(super) interleaved_run: Option<u64>,
}

impl Measurement {
    pub(super) fn new(
        samples: Vec<f64>,
        clock: Option<f64>,
        wall_time: Duration,
        interleaved_run: Option<u64>,
    ) -> Option<Self> {
        Some(Self { quartiles: Quartiles::of(&samples)?, samples, clock, wall_time, interleaved_run })
    }

    /// In the order in which they were taken. There is at least one.
    pub fn samples(&self) -> &[f64] {
        &self.samples
    }

    /// The median time.
    pub fn median(&self) -> f64 {
        self.quartiles.median
    }

    /// The distance between the quartiles, as a fraction of the median.
    pub fn noise(&self) -> f64 {
        self.quartiles.noise()
    }

    /// How far the median may be off, as a fraction.
    pub fn precision(&self) -> f64 {
        self.quartiles.median_error(self.samples.len() as u64)
    }

    /// The mean time.
    pub fn mean(&self) -> f64 {
        self.samples.iter().sum::<f64>() / self.samples.len() as f64
    }

    /// The standard deviation of the samples, if there are several.
    pub fn deviation(&self) -> Option<f64> {
        let (mean, freedom) = (self.mean(), self.samples.len() - 1);
        let squares: f64 = self.samples.iter().map(|time| (time - mean).powi(2)).sum();
        (freedom > 0).then(|| (squares / freedom as f64).sqrt())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sampling_goes_on_until_the_median_is_precise_or_time_is_up() {
        let (stopping, second) = (Stopping::default(), Duration::from_secs(1));
        // Quartiles 2% apart need (3 x 2% / 0.2%)^2 = 900 samples.
        let noisy = |count: usize| (0..count).map(|i| [0.99, 0.99, 1.0, 1.01, 1.01][i % 5]).collect::<Vec<_>>();
        assert!(!stopping.is_reached(&noisy(850), second));
        assert!(stopping.is_reached(&noisy(950), second));
        assert!(stopping.is_reached(&noisy(20), 5 * second));
        assert!(!stopping.is_reached(&[1.0; 19], 60 * second));
        assert!(!stopping.is_reached(&[1.0; 1000], second / 10));
    }
}
