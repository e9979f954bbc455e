//! Whether one state got slower.

use std::fmt;

use serde::Serialize;

use super::results::Timing;
use super::statistics::Quartiles;

/// How far apart two intervals must lie, as a fraction.
const CLEAR_GAP: f64 = 0.005;
/// Medians this close are the same however small the noise, unless the intervals are clearly apart.
const DRIFT: f64 = 0.01;
/// Events tick every 32 ns on recent GPUs, and two ticks are no evidence.
const TIMER_RESOLUTION: f64 = 80e-9;
/// The fixed cost of a launch differs between processes: on an H100, by up to 250 ns.
const LAUNCH_DRIFT: f64 = 300e-9;
/// Neither of those two excuses more than this fraction.
const MOST_EXCUSED: f64 = 0.1;
/// nvbench gives no noise for fewer.
const FEWEST_SAMPLES: u64 = 5;

/// What became of a state or a counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Status {
    /// The data cannot tell.
    Unknown,
    /// No change beyond the noise.
    Same,
    /// It got better.
    Fast,
    /// It got worse.
    Slow,
}

impl Status {
    /// In the order in which reports count them.
    pub const ALL: [Self; 4] = [Self::Slow, Self::Fast, Self::Same, Self::Unknown];

    pub(super) fn of_change(change: f64) -> Self {
        if change < 0.0 { Self::Fast } else { Self::Slow }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Unknown => "UNKNOWN",
            Self::Same => "SAME",
            Self::Fast => "FAST",
            Self::Slow => "SLOW",
        })
    }
}

/// What a verdict rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Rule {
    /// Means and standard deviations, as in nvbench_compare.
    Classic,
    /// Medians and quartiles.
    Quartiles,
    /// Medians and their errors, for samples that were taken in turns.
    Interleaved,
}

/// One side of a verdict.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Estimate {
    /// The mean or median in seconds, if the file has a usable one.
    pub time: Option<f64>,
    /// The standard deviation or the distance between the quartiles, as a fraction of the time.
    pub noise: Option<f64>,
}

/// The comparison of one state.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Verdict {
    /// Before the change.
    pub reference: Estimate,
    /// After it.
    pub compared: Estimate,
    /// What became of it.
    pub status: Status,
    /// By which rule.
    pub rule: Rule,
    /// Why the status is unknown.
    pub doubt: Option<&'static str>,
}

type Judgement = Result<Status, &'static str>;

impl Verdict {
    /// The change as a fraction of the reference time.
    pub fn diff(&self) -> Option<f64> {
        self.reference.time.zip(self.compared.time).map(|(old, new)| (new - old) / old)
    }

    /// The change in seconds.
    pub fn diff_time(&self) -> Option<f64> {
        self.reference.time.zip(self.compared.time).map(|(old, new)| new - old)
    }

    /// The logarithm of the ratio of the times, which can be averaged.
    pub fn log_ratio(&self) -> Option<f64> {
        self.reference.time.zip(self.compared.time).map(|(old, new)| new.ln() - old.ln())
    }

    pub(super) fn classic(timings: [Option<&Timing>; 2]) -> Self {
        let [old, new] = timings.map(|timing| Estimate {
            time: timing.map(|timing| timing.mean),
            noise: timing.and_then(|timing| timing.noise),
        });
        let noise = [old.noise, new.noise].into_iter().flatten().reduce(f64::min).filter(|&noise| noise > 0.0);
        let judgement = match (old.time.zip(new.time).map(|(old, new)| (new - old) / old), noise) {
            (None, _) => Err("a time is missing"),
            (_, None) => Err("the noise is missing or zero"),
            (Some(change), Some(noise)) if change.abs() <= noise => Ok(Status::Same),
            (Some(change), _) => Ok(Status::of_change(change)),
        };
        Self::new([old, new], Rule::Classic, judgement)
    }

    pub(super) fn robust(sides: [(&Timing, Quartiles); 2]) -> Self {
        let [old_run, new_run] = sides.map(|(timing, _)| timing.interleaved_run.filter(|_| timing.samples.is_some()));
        let rule = if old_run.is_some() && old_run == new_run { Rule::Interleaved } else { Rule::Quartiles };
        let estimates = sides.map(|(_, own)| Estimate { time: Some(own.median), noise: Some(own.noise()) });
        Self::new(estimates, rule, judge(sides, rule))
    }

    fn new([reference, compared]: [Estimate; 2], rule: Rule, judgement: Judgement) -> Self {
        Self { reference, compared, status: judgement.unwrap_or(Status::Unknown), rule, doubt: judgement.err() }
    }
}

fn judge(mut sides: [(&Timing, Quartiles); 2], rule: Rule) -> Judgement {
    if sides.iter().any(|(timing, _)| timing.samples.is_some_and(|samples| samples < FEWEST_SAMPLES)) {
        return Err("there are too few samples");
    }
    let direction = Status::of_change(sides[1].1.median - sides[0].1.median);
    sides.sort_by(|a, b| a.1.median.total_cmp(&b.1.median));
    let [(fast_timing, fast), (slow_timing, slow)] = sides;
    let resolution = if rule == Rule::Interleaved { TIMER_RESOLUTION } else { LAUNCH_DRIFT };
    if fast_timing.is_on_gpu && slow.median - fast.median < resolution.min(MOST_EXCUSED * fast.median) {
        return Ok(Status::Same);
    }
    let [fast_interval, slow_interval] = sides.map(|(timing, quartiles)| interval(timing, quartiles, rule));
    let gap = slow_interval.0 / fast_interval.1;
    if gap >= 1.0 + CLEAR_GAP {
        // Samples taken in turns share their clock.
        let clocks = slow_timing.clock.zip(fast_timing.clock).filter(|_| rule == Rule::Quartiles);
        let gap_in_cycles = gap * clocks.map_or(1.0, |(slow, fast)| slow / fast);
        return if gap_in_cycles >= 1.0 + CLEAR_GAP { Ok(direction) } else { Err("the GPU's clock may explain it") };
    }
    let noise = [(fast_interval, fast), (slow_interval, slow)].map(|((low, high), own)| (high - low) / own.median);
    let is_within_noise = slow.median / fast.median - 1.0 <= noise[0].min(noise[1]).max(DRIFT);
    if is_within_noise { Ok(Status::Same) } else { Err("the medians differ, but the samples overlap") }
}

/// Where the median of another run could lie.
fn interval(timing: &Timing, quartiles: Quartiles, rule: Rule) -> (f64, f64) {
    let Quartiles { min, q1, median, q3 } = quartiles;
    match (rule, timing.samples) {
        // Whatever drifts between runs has hit both sides alike, so more samples do narrow it.
        (Rule::Interleaved, Some(samples)) => {
            let error = median * quartiles.median_error(samples);
            (median - error, median + error)
        }
        // A coarse timer puts most samples on one tick, and then the quartiles hide the spread.
        _ if q1 == median => (min, q3),
        _ => (q1, q3),
    }
}
