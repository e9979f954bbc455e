//! The checker and the counters, on kernels whose faults were planted and whose counts an H100 gave.

mod check;
mod profile;

use std::num::NonZeroUsize;
use std::sync::Arc;

use ptxlab_engine::{Engine, Fault, Launch, Module, NativeMode, Observe, Options};

/// An observed device with one module.
struct Bench {
    engine: Engine,
    module: Module,
}

impl Bench {
    fn new(ptx: &Arc<ptxlab_ptx::Module>, threads: usize, observe: Observe) -> Self {
        let options =
            Options { threads: NonZeroUsize::new(threads).unwrap(), native: NativeMode::Always, ..Options::default() };
        let engine = Engine::observed(options, observe).unwrap();
        Self { module: engine.load(ptx.clone()).unwrap(), engine }
    }

    fn launch(&self, name: &str, blocks: u32, threads: u32, pointers: [u64; 2]) -> Result<(), Box<Fault>> {
        let kernel = self.module.kernel(self.module.ptx().function_index(name).expect(name)).unwrap();
        let launch = Launch {
            grid: [blocks, 1, 1],
            block: [threads, 1, 1],
            dynamic_shared_bytes: 0,
            params: &pointers.map(u64::to_le_bytes).concat(),
            stack_bytes: 0,
            cooperative: false,
        };
        self.engine.launch(&kernel, &launch, &mut ())
    }
}

fn parse(name: &str, text: &str) -> Arc<ptxlab_ptx::Module> {
    Arc::new(ptxlab_ptx::Module::parse(name, text.as_bytes()).unwrap())
}
