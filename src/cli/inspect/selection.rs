//! The arguments that `inspect` and `diff` share.

use ptxlab::inspect::{Architecture, Error, Filter, Launch, Options};
use ptxlab_ptx::printable;

use crate::cli::document::Format;

#[derive(clap::Args)]
pub struct Selection {
    /// Keep only functions whose mangled or demangled name contains TEXT; may be repeated
    #[arg(long, value_name = "TEXT")]
    pub kernel: Vec<String>,
    /// Keep only these architectures, such as sm_90,sm_100a,compute_90
    #[arg(long, value_delimiter = ',', value_parser = architecture)]
    arch: Vec<String>,
    /// The block size for occupancy [default: the kernel's launch bound, or 256]
    #[arg(long, value_name = "THREADS", value_parser = clap::value_parser!(u32).range(1..=1024))]
    block_size: Option<u32>,
    /// The dynamic shared memory of a block, for occupancy
    #[arg(long, value_name = "BYTES", default_value_t = 0)]
    dynamic_shared: u64,
}

impl Selection {
    pub fn options(&self, format: Format) -> Options {
        let filter = Filter { architectures: self.arch.clone(), kernels: self.kernel.clone() };
        Options { filter, sha256: format == Format::Json }
    }

    pub fn is_empty(&self) -> bool {
        self.kernel.is_empty() && self.arch.is_empty() && self.block_size.is_none() && self.dynamic_shared == 0
    }

    pub fn launch(&self) -> Launch {
        Launch { block_size: self.block_size, dynamic_shared_bytes: self.dynamic_shared }
    }
}

/// Takes `90` for `sm_90`, as CMake's lists have it.
fn architecture(text: &str) -> Result<String, Error> {
    let parsed =
        text.parse::<Architecture>().or_else(|error| format!("sm_{text}").parse().map_err(|_: Error| error))?;
    Ok(parsed.to_string())
}

/// An error whose names cannot steer the terminal.
pub fn safe(error: Error) -> anyhow::Error {
    anyhow::anyhow!("{}", printable(&error.to_string()))
}
