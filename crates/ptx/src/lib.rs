//! PTX text to a syntax tree with spans. The parser does not know what an instruction means.

mod body;
mod module;
mod source;
mod types;

pub use body::*;
pub use module::*;
pub use source::*;
pub use types::*;
