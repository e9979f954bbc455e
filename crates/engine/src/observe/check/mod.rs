//! Looks for memory errors and races. `docs/check.md` has the model and what it can miss.
//!
//! - `allocation` and `host` know the device's memory to the byte, also after it is freed.
//! - `cells` and `unset` are the state beside each word: who accessed it last, and whether it is set.
//! - `order` and `clock` say whether the program's own synchronisation puts one access before another.
//! - `access`, `target`, `visit` and `local` check loads, stores and atomics; `probes` checks all else.

mod access;
mod allocation;
mod block;
mod cells;
mod clock;
mod finding;
mod host;
mod launch;
mod local;
mod order;
mod probes;
mod record;
mod target;
mod unset;
mod visit;

pub use self::access::Access;
pub use self::block::BlockCheck;
pub use self::finding::{Finding, FindingKind};
pub use self::host::Checker;
pub use self::launch::LaunchCheck;
pub use self::probes::handler;
