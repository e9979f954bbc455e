//! Decides when two functions are the same, by giving each a fingerprint.
//!
//! Equal bytes are neither needed nor enough. An unrelated global moves the slots that a kernel loads addresses from,
//! and a changed table or callee leaves the kernel's bytes alone. So each image becomes a graph of functions and
//! variables, in which a node's content names what it refers to by order of first use, never by address. [`link`]
//! then folds into each node all that it reaches.

pub(super) mod cubin;
mod digest;
mod link;
pub(crate) mod names;
pub(super) mod ptx;
mod ptx_text;

pub use digest::Digest;
use digest::Transcript;
pub(super) use link::link;
use serde::{Deserialize, Serialize};

use super::{Function, Image, Opaque};

/// Raise this when a change here alters any fingerprint. Stored reports of another version then compare as changed.
pub(super) const VERSION: u32 = 1;

/// The parts of a fingerprint, which tell why two functions differ.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Parts {
    /// The code, with the names of what it refers to in place of addresses.
    pub instructions: Digest,
    /// Its literals, and the initial values of the variables that it refers to.
    pub data: Digest,
    /// The functions that it calls, at any depth.
    pub callees: Digest,
    /// Launch bounds, parameters and the other records for the driver.
    pub attributes: Digest,
    /// Whether it reads `__constant__` memory at a computed address, and so depends on all of it.
    pub indexes_constants: bool,
}

/// One image, before the references between images are resolved.
#[derive(Default)]
pub(super) struct Unit {
    pub image: Image,
    pub functions: Vec<Defined>,
    nodes: Vec<Node>,
    /// Whether its imports and exports meet those of other units, as with relocatable device code.
    is_open: bool,
    imports: Vec<(String, usize)>,
    exports: Vec<(String, usize)>,
    /// The offset and node of each variable in the user's constant bank.
    constants: Vec<(u64, usize)>,
}

pub(super) struct Defined {
    pub name: String,
    /// Its `parts` cover only the function itself until [`link`] has run.
    pub function: Function,
    node: usize,
}

#[derive(Clone, Default)]
struct Node {
    name: Digest,
    content: Digest,
    is_function: bool,
    /// An alias has no content of its own. It stands for the set of nodes that it refers to.
    is_alias: bool,
    indexes_constants: bool,
    /// In order of first use.
    references: Vec<usize>,
}

impl Node {
    fn named(name: &str, is_function: bool) -> Self {
        Self { name: Digest::of(names::stable_name(name).as_bytes()), is_function, ..Self::default() }
    }
}

impl Unit {
    pub fn opaque(opaque: Opaque) -> Self {
        Self { image: Image { opaque: Some(opaque), ..Image::default() }, ..Self::default() }
    }

    /// Makes `node` stand for whatever is exported as `key`.
    fn import(&mut self, key: String, node: usize) {
        self.nodes[node].is_alias = true;
        self.imports.push((key, node));
    }

    /// A node for all functions with `signature` whose address is taken: what an indirect call may reach.
    fn indirect_targets(&mut self, signature: &str) -> usize {
        let key = indirect_key(signature);
        self.nodes.push(Node::named(&key, true));
        self.import(key, self.nodes.len() - 1);
        self.nodes.len() - 1
    }

    fn define(&mut self, name: &str, function: Function, node: usize, references: References) {
        let Parts { instructions, data, attributes, indexes_constants, .. } = function.parts;
        let content = Digest::of_all([instructions, data, attributes]);
        self.nodes[node] = Node { content, indexes_constants, references: references.order, ..self.nodes[node] };
        self.functions.push(Defined { name: name.to_owned(), function, node });
    }
}

fn indirect_key(signature: &str) -> String {
    format!("({signature})")
}

/// The nodes that one node refers to.
struct References {
    owner: usize,
    order: Vec<usize>,
    positions: foldhash::HashMap<usize, u64>,
}

impl References {
    fn of(owner: usize) -> Self {
        Self { owner, order: Vec::new(), positions: foldhash::HashMap::default() }
    }

    /// Returns a number that stands for `node` in the owner's content: 0 for the owner, then by first use.
    fn add(&mut self, node: usize) -> u64 {
        if node == self.owner {
            return 0;
        }
        *self.positions.entry(node).or_insert_with(|| {
            self.order.push(node);
            self.order.len() as u64
        })
    }
}
