//! Times and changes as text.

/// In nvbench_compare's units, where every negative time is in microseconds.
pub fn duration(seconds: f64) -> String {
    match seconds {
        1.0.. => format!("{seconds:.3} s"),
        1e-3.. => format!("{:.3} ms", seconds * 1e3),
        _ => format!("{:.3} us", seconds * 1e6),
    }
}

pub fn percentage(fraction: f64) -> String {
    format!("{:.2}%", fraction * 100.0)
}

/// With its sign, and about two digits.
pub fn change(fraction: f64) -> String {
    let decimals = match fraction.abs() {
        0.0995.. => 0,
        0.00995.. => 1,
        0.00005.. => 2,
        _ => return "0.00%".to_owned(),
    };
    format!("{:+.decimals$}%", fraction * 100.0)
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn parse_fraction(text: &str) -> Result<f64, &'static str> {
    let (number, scale) = text.strip_suffix('%').map_or((text, 1.0), |number| (number, 0.01));
    match number.trim().parse::<f64>() {
        Ok(number @ 0.0..f64::INFINITY) => Ok(number * scale),
        _ => Err("expected a fraction such as 0.05, or a percentage such as 5%"),
    }
}
