//! What the tests of the reporting commands share.

use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

/// A folder with these files in it.
pub fn folder<B: AsRef<[u8]>>(files: impl IntoIterator<Item = (&'static str, B)>) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }
    folder
}

pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { status: output.status.code().unwrap(), stdout, stderr }
    }

    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {}", self.stderr))
    }
}

/// Runs `ptxlab` in `folder`, with no nvdisasm to be found.
pub fn ptxlab_in(folder: &Path, arguments: &str) -> Run {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ptxlab"));
    command.args(arguments.split(' ')).current_dir(folder).env("PATH", "").env("NO_COLOR", "1");
    Run::of(&mut command)
}

/// SplitMix64
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ mixed >> 31) % limit as u64) as usize
    }

    pub fn mutate(&mut self, bytes: &mut [u8]) {
        let at = self.below(bytes.len());
        let extremes = [0, 1, 0x7fff_ffff, u32::MAX.into(), i64::MAX as u64, u64::MAX, bytes.len() as u64];
        let (at, patch) = match self.below(5) {
            0 => (at, vec![bytes[at] ^ 1 << self.below(8)]),
            1 => (at, vec![self.below(256) as u8]),
            2 => (at & !3, extremes[self.below(extremes.len())].to_le_bytes()[..4 << self.below(2)].to_vec()),
            3 => (at, ["é", "/*", "//", "\"", "<", ":", ";", ".", "99999999999"][self.below(9)].into()),
            _ => (at, bytes[self.below(bytes.len())..].iter().copied().take(1 + self.below(32)).collect()),
        };
        bytes[at..].iter_mut().zip(patch).for_each(|(byte, new)| *byte = new);
    }
}
