//! The kernels in `cases/`. Each file has a line `// launch: GRID BLOCK [SHARED]`.

use crate::case::Case;

macro_rules! files {
    ($($name:literal)*) => { [$(($name, include_str!(concat!("cases/", $name, ".ptx")))),*] };
}

/// Built in, so that the test executable can be taken to a GPU by itself.
const FILES: [(&str, &str); 12] = files!(
    "addresses" "atomics" "barriers" "calls" "generic" "grid_barrier" "legacy_warp" "locks" "look_back" "special" "variables" "warp"
);

pub fn cases() -> Vec<Case> {
    let case = |(name, ptx): (&str, &str)| {
        let launch: Vec<_> =
            ptx.lines().find_map(|line| line.strip_prefix("// launch: ")).unwrap().split(' ').collect();
        let [grid, block] = [launch[0], launch[1]].map(|text| {
            let mut sizes = text.split(',').map(|size| size.parse().unwrap());
            [(); 3].map(|()| sizes.next().unwrap_or(1))
        });
        let dynamic_shared_bytes = launch.get(2).map_or(0, |bytes| bytes.parse().unwrap());
        Case {
            grid,
            block,
            dynamic_shared_bytes,
            output_words: 1 << 15,
            ..Case::new(format!("{name}.ptx"), ptx.into(), 1)
        }
    };
    FILES.into_iter().map(case).collect()
}
