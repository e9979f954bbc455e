//! Finds the block parameters that only ever differ from one varying value by a uniform amount, such as a pointer that
//! a loop advances.

use cranelift_entity::{EntitySet, SecondaryMap};

use crate::analysis::divergence::Divergence;
use crate::{Function, Prim, Value};

/// Beyond this many sweeps the function keeps its varying parameters.
const MAX_SWEEPS: usize = 16;

/// For each varying value, the earliest one that it differs from by a uniform amount.
pub fn find(function: &Function, divergence: &Divergence) -> SecondaryMap<Value, Option<Value>> {
    let (incoming, positions) = (function.incoming(), function.positions());
    let varying = |value| function.shapes[value].is_varying();
    // Each parameter is taken to follow its first argument until another proves that wrong.
    let mut independent = EntitySet::new();
    for _ in 0..MAX_SWEEPS {
        let mut roots = SecondaryMap::<Value, Option<Value>>::new();
        let mut settled = true;
        for (position, &block) in function.order.iter().enumerate() {
            let data = &function.blocks[block];
            let earlier = incoming[block].iter().filter(|&&(source, _)| positions[source] < position);
            for (index, &param) in data.params.iter().enumerate().filter(|&(_, &param)| varying(param)) {
                let mut given =
                    earlier.clone().map(|&(source, edge)| roots[function.blocks[source].edges[edge].args[index]]);
                let common = given.next().flatten().filter(|&first| given.all(|root| root == Some(first)));
                let follows = !divergence.is_join(position) && !independent.contains(param);
                roots[param] = common.filter(|_| follows).or(Some(param));
            }
            for &result in
                data.insts.iter().flat_map(|&inst| &function.insts[inst].results).filter(|&&value| varying(value))
            {
                let followed = match function.as_prim(result) {
                    Some((Prim::Add32 | Prim::Add64 | Prim::Sub32 | Prim::Sub64, &[a, b])) if !varying(b) => roots[a],
                    Some((Prim::Add32 | Prim::Add64, &[a, b])) if !varying(a) => roots[b],
                    _ => None,
                };
                roots[result] = followed.or(Some(result));
            }
            for edge in data.edges.iter().filter(|edge| positions[edge.target] <= position) {
                for (&param, &arg) in function.blocks[edge.target].params.iter().zip(&edge.args) {
                    if roots[param].is_some_and(|root| root != param) && roots[param] != roots[arg] {
                        independent.insert(param);
                        settled = false;
                    }
                }
            }
        }
        if settled {
            return roots;
        }
    }
    SecondaryMap::new()
}
