//! The change over each axis, as SVG: a dot for each state, and a mark at the geometric mean of each value.

use std::fmt::Write;

use foldhash::HashSet;
use ptxlab::compare::{Axis, Carrier, Comparison, Row, Status, Table, geometric_mean};
use ptxlab_ptx::printable;

use super::figures::change;
use super::summary::{conditions, counts, headline};

const WIDTH: f64 = 1000.0;
const MARGIN: f64 = 20.0;
/// The room for the percentages, left of the panels.
const SCALE_WIDTH: f64 = 50.0;
const PANEL_HEIGHT: f64 = 190.0;
const PANEL_GAP: f64 = 16.0;
const PANELS_IN_A_ROW: usize = 4;
/// Of a character of a label, roughly.
const CHARACTER_WIDTH: f64 = 6.6;
const LONGEST_LABEL: usize = 18;
const MOST_TABLES: usize = 24;
/// With more values on an axis, neighbours share a place.
const MOST_SLOTS: usize = 64;

const STYLE: &str = "text{font-family:Helvetica,Arial,'DejaVu Sans',sans-serif;font-size:11px;fill:#333}\
    .title{font-size:18px;font-weight:bold}.table{font-size:14px;font-weight:bold}.note{font-size:12px}\
    .axis{font-size:12px;font-weight:bold}.panel{fill:#f6f7f9}.grid{stroke:#dde1e6}.zero{stroke:#777}\
    .mean{stroke:#111;stroke-width:2;fill:none}.trend{stroke:#111;stroke-width:1;fill:none}circle{fill-opacity:.7}\
    .SLOW{fill:#d1342f}.FAST{fill:#1668b8}.SAME{fill:#9aa1a9}.UNKNOWN{fill:#e0a100}";

struct Canvas {
    svg: String,
    /// Where the next thing goes.
    y: f64,
}

/// Logarithmic, so that twice and half the time lie equally far from zero.
struct Scale {
    low: f64,
    high: f64,
}

struct Panel {
    left: f64,
    top: f64,
    width: f64,
}

pub fn draw(comparison: &Comparison) -> String {
    let summary = comparison.summary();
    let mut canvas = Canvas { svg: String::new(), y: MARGIN };
    let title = headline(comparison, &summary);
    canvas.line("title", 18.0, &title);
    let (counts, mean) = (counts(|status| summary.count(status)), change(summary.geometric_mean));
    let [reference, compared] = [&comparison.reference, &comparison.compared].map(|name| shortened(name, 36));
    canvas.line("note", 22.0, &format!("{reference} \u{2192} {compared}: {counts}. Geometric mean: {mean}."));
    canvas.legend();

    let mut tables: Vec<_> = comparison.tables.iter().map(|table| (weight(table), table)).collect();
    tables.sort_by(|a, b| b.0.total_cmp(&a.0));
    for &(_, table) in tables.iter().take(MOST_TABLES) {
        canvas.table(table, summary.carriers.iter().filter(|carrier| std::ptr::eq(carrier.table, table)));
    }
    if tables.len() > MOST_TABLES {
        canvas.line("note", 30.0, &format!("And {} more tables, which changed less.", tables.len() - MOST_TABLES));
    }
    let (height, body) = ((canvas.y + MARGIN).ceil(), canvas.svg);
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{WIDTH}\" height=\"{height}\" viewBox=\"0 0 {WIDTH} {height}\">\n\
         <title>{title}</title>\n<style>{STYLE}</style>\n<rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n{body}</svg>\n"
    )
}

/// The largest change that is more than noise.
fn weight(table: &Table) -> f64 {
    let changed = table.rows.iter().filter(|row| matches!(row.verdict.status, Status::Slow | Status::Fast));
    changed.filter_map(|row| row.verdict.log_ratio()).map(f64::abs).fold(0.0, f64::max)
}

fn shortened(text: &str, most: usize) -> String {
    let characters: Vec<_> = printable(text).chars().collect();
    if characters.len() <= most {
        return characters.into_iter().collect();
    }
    let (head, tail) = (&characters[..most / 2], &characters[characters.len() - (most - 1) / 2..]);
    head.iter().chain(&['\u{2026}']).chain(tail).collect()
}

fn escaped(text: &str) -> String {
    let text = printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

impl Scale {
    fn of(table: &Table) -> Self {
        // Never less than 1% each way, or noise would look like news.
        let logs = table.rows.iter().filter_map(|row| row.verdict.log_ratio());
        let (low, high) = logs.fold((-0.01, 0.01), |(low, high), log| (log.min(low), log.max(high)));
        let margin = (high - low) * 0.06;
        Self { low: low - margin, high: high + margin }
    }

    fn y(&self, top: f64, log: f64) -> f64 {
        top + PANEL_HEIGHT * (self.high - log) / (self.high - self.low)
    }

    /// Round changes, as logarithms with their labels.
    fn ticks(&self) -> Vec<(f64, String)> {
        let span = self.high - self.low;
        let round_step = |least: f64| {
            let power = 10f64.powf(least.log10().floor());
            [1.0, 2.0, 5.0].into_iter().map(|m| m * power).find(|&step| step >= least).unwrap_or(10.0 * power)
        };
        let tick = |index: i32| match span {
            ..1.5 => {
                let percent = (round_step(100.0 * (self.high.exp() - self.low.exp()) / 8.0) * 10.0 * f64::from(index))
                    .round()
                    / 10.0;
                ((percent / 100.0).ln_1p(), if index == 0 { "0".to_owned() } else { format!("{percent:+}%") })
            }
            _ => {
                let doublings = (span / 2f64.ln() / 7.0).ceil() * f64::from(index);
                let sign = if index < 0 { '\u{f7}' } else { '\u{d7}' };
                (doublings * 2f64.ln(), format!("{sign}{}", doublings.abs().exp2()))
            }
        };
        (-9..=9).map(tick).filter(|(log, _)| (self.low..=self.high).contains(log)).collect()
    }
}

impl Canvas {
    fn text(&mut self, x: f64, y: f64, attributes: &str, text: &str) {
        _ = writeln!(self.svg, "<text x=\"{x:.1}\" y=\"{y:.1}\" {attributes}>{}</text>", escaped(text));
    }

    fn line(&mut self, class: &str, advance: f64, text: &str) {
        self.y += advance;
        self.text(MARGIN, self.y, &format!("class=\"{class}\""), text);
    }

    fn rule(&mut self, class: &str, x: f64, y: f64, width: f64) {
        _ = writeln!(self.svg, "<path class=\"{class}\" d=\"M{x:.1} {y:.1}h{width:.1}\"/>");
    }

    fn dot(&mut self, status: Status, x: f64, y: f64, radius: f64) {
        _ = writeln!(self.svg, "<circle class=\"{status}\" cx=\"{x:.0}\" cy=\"{y:.0}\" r=\"{radius}\"/>");
    }

    fn legend(&mut self) {
        self.y += 22.0;
        let mut x = MARGIN;
        for status in Status::ALL {
            self.dot(status, x + 4.0, self.y - 4.0, 4.0);
            self.text(x + 13.0, self.y, "", &status.to_string());
            x += 32.0 + 8.0 * status.to_string().len() as f64;
        }
        self.rule("mean", x, self.y - 4.0, 16.0);
        self.text(x + 22.0, self.y, "", "geometric mean. A dot is the change in time of one state; higher is slower.");
    }

    fn table<'a>(&mut self, table: &Table, carriers: impl Iterator<Item = &'a Carrier<'a>>) {
        self.line("table", 38.0, &shortened(&table.title, 100));
        for carrier in carriers {
            let text = format!("{}: {}", shortened(&conditions(carrier), 120), change(carrier.diff));
            self.line(&format!("note {}", carrier.status), 17.0, &text);
        }
        let scale = Scale::of(table);
        let mut axes: Vec<_> =
            table.axes.iter().enumerate().filter(|(_, axis)| axis.values.len() > 1).map(Some).collect();
        if axes.is_empty() {
            axes.push(None);
        }
        for axes in axes.chunks(PANELS_IN_A_ROW) {
            let top = self.y + 30.0;
            for (log, label) in scale.ticks() {
                self.text(MARGIN + SCALE_WIDTH - 6.0, scale.y(top, log) + 4.0, "text-anchor=\"end\"", &label);
            }
            // An axis with more values gets more room.
            let share =
                |axis: &Option<(usize, &Axis)>| 2.0 + axis.map_or(1, |(_, axis)| axis.values.len().min(16)) as f64;
            let room = WIDTH - 2.0 * MARGIN - SCALE_WIDTH - PANEL_GAP * (axes.len() - 1) as f64;
            let unit = f64::min(room / axes.iter().map(share).sum::<f64>(), 80.0);
            let mut left = MARGIN + SCALE_WIDTH;
            for &axis in axes {
                let panel = Panel { left, top, width: unit * share(&axis) };
                self.panel(&panel, &scale, table, axis);
                left += panel.width + PANEL_GAP;
            }
        }
    }

    fn panel(&mut self, panel: &Panel, scale: &Scale, table: &Table, axis: Option<(usize, &Axis)>) {
        let &Panel { left, top, width } = panel;
        _ = writeln!(self.svg, "<path class=\"panel\" d=\"M{left:.1} {top}h{width:.1}v{PANEL_HEIGHT}H{left:.1}z\"/>");
        for (log, _) in scale.ticks() {
            self.rule(if log == 0.0 { "zero" } else { "grid" }, left, scale.y(top, log), width);
        }
        let values = axis.map_or(1, |(_, axis)| axis.values.len());
        let values_in_slot = values.div_ceil(MOST_SLOTS);
        let mut slots = vec![Vec::<&Row>::new(); values.div_ceil(values_in_slot)];
        for row in &table.rows {
            slots[axis.map_or(0, |(index, _)| row.coordinates[index]) / values_in_slot].push(row);
        }
        let step = width / slots.len() as f64;
        let centre = |slot: usize| left + step * (slot as f64 + 0.5);
        let spread = f64::min(step * 0.7, 48.0);
        let radius = if table.rows.len() > 100 { 2.0 } else { 3.5 };

        // Dots that would hide each other are drawn once, so that the size of the file has a bound.
        let mut drawn = HashSet::default();
        let cell = if table.rows.len() > 2000 { 3.0 } else { 1.0 };
        for status in Status::ALL.into_iter().rev() {
            for (slot, rows) in slots.iter().enumerate() {
                for (index, row) in rows.iter().enumerate().filter(|(_, row)| row.verdict.status == status) {
                    let Some(log) = row.verdict.log_ratio() else { continue };
                    let x = centre(slot) + spread * ((index as f64 + 0.5) / rows.len() as f64 - 0.5);
                    let y = scale.y(top, log);
                    if drawn.insert((status as u8, (x / cell) as i32, (y / cell) as i32)) {
                        self.dot(status, x, y, radius);
                    }
                }
            }
        }
        let mut trend = String::new();
        for (slot, rows) in slots.iter().enumerate() {
            let Some(y) = geometric_mean(rows.iter().copied()).map(|mean| scale.y(top, mean.ln_1p())) else { continue };
            if rows.len() > 1 {
                self.rule("mean", centre(slot) - spread / 2.0, y, spread);
            }
            _ = write!(trend, "{:.1},{y:.1} ", centre(slot));
        }
        self.y = self.y.max(top + PANEL_HEIGHT);
        let Some((_, axis)) = axis else { return };
        if axis.is_numeric {
            _ = writeln!(self.svg, "<polyline class=\"trend\" points=\"{}\"/>", trend.trim_end());
        }
        let name = shortened(&axis.name, (width / 8.0) as usize);
        self.text(left + width / 2.0, top - 7.0, "class=\"axis\" text-anchor=\"middle\"", &name);
        let labels = axis.values.iter().step_by(values_in_slot).map(|value| shortened(&value.label, LONGEST_LABEL));
        self.labels(labels.collect(), centre, step, top + PANEL_HEIGHT);
    }

    /// Slanted where they do not fit side by side, and thinned out where they still would not.
    fn labels(&mut self, labels: Vec<String>, centre: impl Fn(usize) -> f64, step: f64, top: f64) {
        let widest = CHARACTER_WIDTH * labels.iter().map(|label| label.chars().count()).max().unwrap_or(0) as f64;
        let (fits, y) = (widest + 4.0 <= step, top + 14.0);
        for (slot, label) in labels.iter().enumerate().step_by(if fits { 1 } else { (15.0 / step).ceil() as usize }) {
            let x = centre(slot);
            match fits {
                true => self.text(x, y, "text-anchor=\"middle\"", label),
                false => self.text(x, y, &format!("text-anchor=\"end\" transform=\"rotate(-50 {x:.1} {y})\""), label),
            }
        }
        self.y = self.y.max(y + if fits { 0.0 } else { (widest * 0.8).round() });
    }
}
