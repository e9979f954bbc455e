//! The faces of a cubemap, in the order +x, -x, +y, -y, +z, -z.

/// For each face, the axes that its rows and its columns run along, with their directions.
const ORIENTATIONS: [[(usize, i32); 2]; 6] =
    [[(2, -1), (1, -1)], [(2, 1), (1, -1)], [(0, 1), (2, 1)], [(0, 1), (2, -1)], [(0, 1), (1, -1)], [(0, -1), (1, -1)]];

/// The face that a direction meets, and the normalised coordinates there.
pub fn project(direction: [f32; 3]) -> (u32, [f64; 2]) {
    let major = (0..3).max_by(|&a, &b| direction[a].abs().total_cmp(&direction[b].abs())).unwrap_or(0);
    let (face, scale) = (2 * major + usize::from(direction[major] < 0.0), direction[major].abs().recip());
    let along = |(axis, sign): (usize, i32)| {
        let slope = f64::from(direction[axis] * scale * sign as f32);
        if slope.is_nan() { 0.5 } else { (slope + 1.0) / 2.0 }
    };
    (face as u32, ORIENTATIONS[face].map(along))
}

/// The texel of another face that lies just beyond an edge of this one, as x, y and face. There is none at a corner.
pub fn across_edge(face: u32, at: [i64; 2], size: u32) -> Option<[u32; 3]> {
    let size = i64::from(size);
    let beyond = match at.map(|index| (0..size).contains(&index)) {
        [true, true] => return Some([at[0] as u32, at[1] as u32, face]),
        [false, false] => return None,
        [inside, _] => usize::from(inside),
    };
    // In half texels from the cube's centre, on the surface that it folds onto.
    let (mut point, orientation) = ([0; 3], ORIENTATIONS[face as usize]);
    point[face as usize / 2] = if face.is_multiple_of(2) { size - 1 } else { 1 - size };
    for ((axis, sign), index) in orientation.into_iter().zip(at) {
        point[axis] = (2 * index + 1 - size) * i64::from(sign);
    }
    let major = orientation[beyond].0;
    let face = 2 * major + usize::from(point[major] < 0);
    let [x, y] = ORIENTATIONS[face].map(|(axis, sign)| ((point[axis] * i64::from(sign) + size - 1) / 2) as u32);
    Some([x, y, face as u32])
}
