//! Arrays, texture objects and surface objects, for both APIs. `runtime` translates the Runtime API's descriptions.

pub mod array;
mod copy;
pub mod object;
mod runtime;
pub mod table;
