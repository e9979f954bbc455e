//! The level of a mipmap that gradients ask for, in 256ths. It is within 2 of the H100's, and mostly the same.

/// The bits of an f32's fraction that the unit drops from a length.
const DROPPED_BITS: u32 = 14;
/// The fractions whose logarithm the H100's table rounds down rather than up.
const ROUNDED_DOWN: [u32; 14] = [0, 61, 86, 108, 109, 110, 111, 115, 116, 117, 141, 162, 170, 255];

fn cut(value: f32) -> f32 {
    f32::from_bits(value.to_bits() >> DROPPED_BITS << DROPPED_BITS)
}

/// The unit's estimate of a vector's length.
fn length(vector: [f32; 3]) -> f32 {
    let mut parts = vector.map(|part| cut(part.abs()));
    parts.sort_by(f32::total_cmp);
    parts[2] + parts[1] * (11.0 / 32.0) + parts[0] / 4.0
}

/// The gradients are in texels. The longest of them and of their diagonals counts.
pub fn level_of_gradients(gradients: [[f32; 3]; 2]) -> i32 {
    let [x, y] = gradients.map(|gradient| gradient.map(|part| if part.is_nan() { 0.0 } else { cut(part) }));
    let diagonal = |sign: f32| length([0, 1, 2].map(|axis| x[axis] + sign * y[axis])) * (11.0 / 16.0);
    let longest = length(x).max(length(y)).max(diagonal(1.0)).max(diagonal(-1.0)).to_bits();
    let fraction = longest >> 15 & 255;
    let logarithm = ((1.0 + (f64::from(fraction) + 0.5) / 256.0).log2() * 256.0).round() as i32;
    ((longest >> 23) as i32 - 127) * 256 + logarithm - i32::from(ROUNDED_DOWN.contains(&fraction))
}
