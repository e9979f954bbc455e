//! A kernel `test(out, in)` with its launch, and the engines to run it on.

use std::error::Error;
use std::num::NonZeroUsize;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use ptxlab_engine::{
    Engine, Launch, MemoryKind, NativeMode, Observe, Options, Progress, SimdLevel, StopReason, Watcher,
};

use crate::rng::Rng;

pub const HEADER: &str = ".version 8.8\n.target sm_90\n.address_size 64\n";

/// The input of most cases: a mebibyte of random bits.
pub static RANDOM_INPUT: LazyLock<Arc<[u64]>> = LazyLock::new(|| {
    let mut rng = Rng(1);
    (0..1 << 17).map(|_| rng.next()).collect()
});

#[derive(Clone)]
pub struct Case {
    pub name: String,
    pub ptx: String,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub dynamic_shared_bytes: u32,
    pub input: Arc<[u64]>,
    /// The size of the output, which starts as zeros, in 64-bit words.
    pub output_words: usize,
    /// Where the output holds floats: the width of one, and the bits of infinity. Any NaN is as good as another.
    pub floats: Option<(u32, u64)>,
}

/// Stops a launch after this long.
pub struct Patience(pub Duration);

impl Watcher for Patience {
    fn poll(&mut self, progress: Progress) -> Option<StopReason> {
        (progress.elapsed > self.0).then_some(StopReason::Timeout(self.0))
    }
}

impl Case {
    /// One block of `threads` threads, with 4096 words of output.
    pub fn new(name: impl Into<String>, ptx: String, threads: u32) -> Self {
        let (grid, block, input) = ([1; 3], [threads, 1, 1], RANDOM_INPUT.clone());
        Self { name: name.into(), ptx, grid, block, dynamic_shared_bytes: 0, input, output_words: 4096, floats: None }
    }

    pub fn run(&self, engine: &Engine) -> Result<Vec<u64>, Box<dyn Error>> {
        self.run_watched(engine, &mut Patience(Duration::from_secs(300)))
    }

    pub fn run_watched(&self, engine: &Engine, watcher: &mut dyn Watcher) -> Result<Vec<u64>, Box<dyn Error>> {
        let module = engine.load(Arc::new(ptxlab_ptx::Module::parse("test.ptx", self.ptx.as_bytes())?))?;
        let index = module.ptx().function_index("test").filter(|&index| module.ptx().functions[index].is_kernel);
        let kernel = module.kernel(index.ok_or("there is no kernel `test`")?)?;
        let (memory, mut output) = (engine.memory(), vec![0u64; self.output_words]);
        let [out, input] = [output.len(), self.input.len()]
            .map(|words| memory.allocate(8 * words as u64, MemoryKind::Device).unwrap());
        memory.write(input, bytemuck::cast_slice(&self.input))?;
        let params = [out, input];
        let launch = Launch {
            grid: self.grid,
            block: self.block,
            dynamic_shared_bytes: self.dynamic_shared_bytes,
            params: bytemuck::cast_slice(&params),
            stack_bytes: 0,
            cooperative: false,
        };
        let result = engine.launch(&kernel, &launch, watcher);
        memory.read(out, bytemuck::cast_slice_mut(&mut output))?;
        params.into_iter().try_for_each(|address| memory.free(address))?;
        result.map_err(|fault| fault as Box<dyn Error>)?;
        Ok(output)
    }

    pub fn digest(&self, output: &[u64]) -> String {
        let without_payloads = |word: u64| {
            let Some((bits, infinity)) = self.floats else { return word };
            let ones = u64::MAX >> (64 - bits);
            let nans = (0..64).step_by(bits as usize).filter(|shift| word >> shift & ones >> 1 > infinity);
            nans.fold(word, |word, shift| word | ones << shift)
        };
        format!("{:016x}", output.iter().fold(0, |digest, &word| Rng(digest ^ without_payloads(word)).next()))
    }
}

/// Each level of the host, interpreted and native, and the best one without passes on one thread, and with counters.
pub fn engines() -> Vec<(Options, Engine)> {
    let usual = Options { threads: NonZeroUsize::new(3).unwrap(), native: NativeMode::Never, ..Options::default() };
    let levels = SimdLevel::available().into_iter().map(|simd| Options { simd, ..usual });
    let native = levels
        .clone()
        .filter(|options| options.simd != SimdLevel::Scalar)
        .map(|options| Options { native: NativeMode::Always, ..options });
    let all = levels.chain(native).chain([Options {
        optimize: false,
        threads: NonZeroUsize::MIN,
        native: NativeMode::Auto,
        ..usual
    }]);
    let profiled = Options { native: NativeMode::Always, ..usual };
    let profiled = (profiled, Engine::observed(profiled, Observe::Profile).unwrap());
    all.map(|options| (options, Engine::new(options).unwrap())).chain([profiled]).collect()
}
