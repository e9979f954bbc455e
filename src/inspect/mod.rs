//! Which functions a binary holds for each architecture, and what they use.
//!
//! ```no_run
//! use ptxlab::inspect::{self, Options};
//!
//! let report = inspect::read("libscan.so".as_ref(), &Options::default())?;
//! for (architecture, name, function) in report.functions() {
//!     println!("{architecture} {name}: {:?} registers", function.registers);
//! }
//! # Ok::<(), inspect::Error>(())
//! ```

mod extract;
mod filter;
pub(crate) mod identity;
pub(crate) mod input;
mod read;
mod report;
mod resources;
mod stored;
mod summary;
mod units;

pub use extract::extract;
pub use filter::Filter;
pub use identity::names::without_build_namespaces;
pub use identity::{Digest, Parts};
pub use ptxlab_binary::{Architecture, CodeKind, Error, Result};
pub use read::{Options, read};
pub use report::*;
pub use summary::{Group, duplicates, families};
pub use units::{Units, units};
