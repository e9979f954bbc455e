//! The passes, in the order that they run. None removes, merges or moves a memory or synchronising operation.

mod addresses;
mod algebra;
mod combine;
mod dead_code;
mod flow;
mod hoist;
mod loops;
mod simplify;
mod spread;

pub(crate) use self::flow::remove_trivial_params;
use crate::analysis::divergence::Divergence;
use crate::analysis::polling;
use crate::analysis::shape::Rules;
use crate::{Function, Options};

pub fn run(function: &mut Function, options: Options, local_escapes: bool) {
    let rules = Rules { local_escapes, cautious: !options.optimize };
    step(function, "lowering", flow::remove_trivial_params);
    if options.optimize {
        // A folded branch can make constants of block parameters. Longer chains of that are not worth their time.
        for _ in 0..2 {
            step(function, "simplify", |function| simplify::run(function, options));
            if !step(function, "flow", flow::tidy) {
                break;
            }
        }
    }
    step(function, "dead code", dead_code::run);
    step(function, "loops", loops::arrange);
    let divergence = Divergence::analyse(function, rules);
    if options.optimize {
        step(function, "spread", |function| spread::insert(function, &divergence));
        step(function, "addresses", |function| addresses::split(function, &divergence, rules, options));
        step(function, "spread", spread::remove_needless);
        step(function, "simplify", |function| simplify::run(function, options));
        step(function, "dead code", dead_code::run);
        rules.refresh(function);
        step(function, "combine", combine::run);
        step(function, "dead code", dead_code::run);
    }
    step(function, "hoist", |function| hoist::run(function, rules));
    step(function, "split", flow::split_after_suspensions);
    polling::mark(function);
}

fn step<T>(function: &mut Function, name: &str, pass: impl FnOnce(&mut Function) -> T) -> T {
    let result = pass(function);
    if cfg!(debug_assertions) {
        crate::verify::verify(function, name);
    }
    result
}
