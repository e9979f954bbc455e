//! PTX text to a syntax tree with spans. The parser does not know what an instruction means.
//!
//! ```
//! use ptxlab_ptx::{Module, Statement};
//!
//! let text = ".version 8.0 .target sm_90 .address_size 64 .entry nothing() { ret; }";
//! let module = Module::parse("nothing.ptx", text.as_bytes())?;
//! let body = module.body(&module.functions[0])?;
//! assert!(matches!(&body.statements[..], [Statement::Instruction(only)] if only.opcode == "ret"));
//! # Ok::<(), ptxlab_ptx::Error>(())
//! ```

mod body;
mod error;
pub mod limits;
mod link;
mod module;
mod names;
mod parse;
mod source;
mod types;

pub use body::*;
pub use error::*;
pub use module::*;
pub use names::*;
pub use source::*;
pub use types::*;
