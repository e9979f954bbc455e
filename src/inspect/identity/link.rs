//! Folds into each node everything that it reaches, across the units of one architecture.

use std::mem::take;

use foldhash::HashMap;

use super::{Digest, Node, Parts, Transcript, Unit};

/// What a node amounts to, with all that it reaches.
#[derive(Clone, Copy, Default)]
struct Closure {
    digest: Digest,
    indexes_constants: bool,
}

/// Completes the fingerprint of every function.
pub fn link(units: &mut [Unit]) {
    let (nodes, bases) = merge(units);
    let closures = closures(&nodes);
    for (unit, base) in units.iter_mut().zip(bases) {
        let placed = |&(offset, node): &(u64, usize)| {
            Transcript::default().numbers([offset]).digest(closures[base + node].digest).finish()
        };
        let layout: Vec<_> = unit.constants.iter().map(placed).collect();
        let constants = Digest::of_all(layout.iter().copied());
        for defined in &mut unit.functions {
            let (function, node) = (&mut defined.function, base + defined.node);
            function.parts = complete(function.parts, node, &nodes, &closures);
            let Parts { instructions, data, callees, attributes, indexes_constants } = function.parts;
            let mut whole = Transcript::default();
            whole.digest(instructions).digest(data).digest(callees).digest(attributes);
            whole.numbers([function.registers, function.stack_bytes].map(|figure| figure.map_or(u64::MAX, u64::from)));
            whole.numbers([function.declared_shared_bytes()]);
            if indexes_constants {
                whole.digest(constants);
            }
            function.fingerprint = whole.finish();
        }
        if unit.functions.iter().any(|defined| defined.function.parts.indexes_constants) {
            unit.image.constant_layout = layout;
        }
    }
}

/// The order of references counts as instructions, so that a new schedule does not pass for changed data.
fn complete(own: Parts, node: usize, nodes: &[Node], closures: &[Closure]) -> Parts {
    let mut references = nodes[node].references.clone();
    let instructions = Digest::of_all(references.iter().map(|&other| nodes[other].name).chain([own.instructions]));
    references.sort_by_key(|&other| nodes[other].name);
    let reached = |functions| {
        references.iter().filter(move |&&other| nodes[other].is_function == functions).map(|&o| closures[o].digest)
    };
    Parts {
        instructions,
        data: Digest::of_all(reached(false).chain([own.data])),
        callees: Digest::of_all(reached(true)),
        attributes: own.attributes,
        indexes_constants: closures[node].indexes_constants,
    }
}

/// Moves all nodes into one graph and ties imports to exports. Returns it, and where each unit starts in it.
fn merge(units: &mut [Unit]) -> (Vec<Node>, Vec<usize>) {
    let (mut nodes, mut bases) = (Vec::new(), Vec::new());
    let mut definitions = HashMap::<_, Vec<usize>>::default();
    for (index, unit) in units.iter_mut().enumerate() {
        let base = nodes.len();
        bases.push(base);
        nodes.append(&mut take(&mut unit.nodes));
        nodes[base..].iter_mut().flat_map(|node| &mut node.references).for_each(|reference| *reference += base);
        for (key, node) in take(&mut unit.exports) {
            definitions.entry(((!unit.is_open).then_some(index), key)).or_default().push(base + node);
        }
    }
    // All imports of one name share a node for its definitions, which keeps the graph linear in size.
    let mut shared = HashMap::default();
    for (index, unit) in units.iter_mut().enumerate() {
        for (key, node) in take(&mut unit.imports) {
            let import = bases[index] + node;
            let target = *shared.entry(((!unit.is_open).then_some(index), key)).or_insert_with_key(|key| {
                let references = definitions.remove(key).unwrap_or_default();
                nodes.push(Node { references, ..nodes[import] });
                nodes.len() - 1
            });
            nodes[import].references = vec![target];
        }
    }
    (nodes, bases)
}

fn closures(nodes: &[Node]) -> Vec<Closure> {
    let mut closures = vec![None::<Closure>; nodes.len()];
    for_each_component(nodes, |members| {
        // A reference that has no closure yet stays within this cycle, and counts by its name.
        let reached =
            |&other: &usize| closures[other].unwrap_or(Closure { digest: nodes[other].name, ..Closure::default() });
        let indexes =
            |node: &Node| node.indexes_constants || node.references.iter().any(|r| reached(r).indexes_constants);
        let indexes_constants = members.iter().any(|&member| indexes(&nodes[member]));
        let fold = |node: &Node| node.fold(node.references.iter().map(|other| reached(other).digest).collect());
        let own: Vec<_> = members.iter().map(|&member| fold(&nodes[member])).collect();
        let cycle = (members.len() > 1).then(|| set_digest(own.clone()));
        for (&member, own) in members.iter().zip(own) {
            let digest = cycle.map_or(own, |cycle| Digest::of_all([own, cycle]));
            closures[member] = Some(Closure { digest, indexes_constants });
        }
    });
    closures.into_iter().map(Option::unwrap_or_default).collect()
}

impl Node {
    fn fold(&self, reached: Vec<Digest>) -> Digest {
        if self.is_alias && !reached.is_empty() {
            set_digest(reached)
        } else {
            Digest::of_all([self.name, self.content].into_iter().chain(reached))
        }
    }
}

/// A set of one is its element, so a callee counts the same in its caller's unit and in another.
fn set_digest(mut digests: Vec<Digest>) -> Digest {
    digests.sort_unstable();
    digests.dedup();
    if let [only] = digests[..] { only } else { Digest::of_all(digests) }
}

/// Tarjan's strongly connected components, each after those that it reaches. It keeps its own stack, because an
/// input decides how deep the graph goes.
fn for_each_component(nodes: &[Node], mut visit: impl FnMut(&[usize])) {
    const UNSEEN: usize = 0;
    const DONE: usize = usize::MAX;

    // For an open node, the lowest position on `open` that it is known to reach, counted from 1.
    let mut low = vec![UNSEEN; nodes.len()];
    let (mut open, mut path) = (Vec::new(), Vec::new());
    for root in 0..nodes.len() {
        let mut entering = Some(root).filter(|&root| low[root] == UNSEEN);
        loop {
            if let Some(node) = entering.take() {
                open.push(node);
                low[node] = open.len();
                path.push((node, open.len(), nodes[node].references.iter().peekable()));
            }
            let Some((node, position, references)) = path.last_mut() else { break };
            match references.peek() {
                Some(&&other) if low[other] == UNSEEN => entering = Some(other),
                Some(&&other) => {
                    low[*node] = low[*node].min(low[other]);
                    references.next();
                }
                None => {
                    if low[*node] == *position {
                        visit(&open[*position - 1..]);
                        open.drain(*position - 1..).for_each(|member| low[member] = DONE);
                    }
                    path.pop();
                }
            }
        }
    }
}
