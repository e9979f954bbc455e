//! Facts about a function, as side tables.

pub mod bounds;
pub mod divergence;
pub mod dominators;
pub mod polling;
pub mod shape;
