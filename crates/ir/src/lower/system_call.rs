//! The functions that the driver supplies to a module that only declares them.

use ptxlab_ptx as ptx;

use super::call::word_counts;
use super::{Expr, Lowerer};
use crate::{Op, Prim, Service, Special, Type};

/// Each with the words of its parameters and of its results.
const SYSTEM_CALLS: [(&str, Service, &[usize], &[usize]); 5] = [
    ("vprintf", Service::Print, &[2, 2], &[1]),
    ("__assertfail", Service::AssertFail, &[2, 2, 1, 2, 2], &[]),
    ("malloc", Service::Allocate, &[2], &[2]),
    ("__cuda_syscall_aligned_malloc", Service::Allocate, &[2, 2], &[2]),
    ("free", Service::Free, &[2], &[]),
];

/// What calling `function` does, if the driver supplies it.
pub fn system_call(function: &ptx::Function) -> Option<Service> {
    let fits = |variables, words: &[usize]| word_counts(variables).eq(words.iter().copied());
    let &(_, service, params, results) = SYSTEM_CALLS.iter().find(|call| call.0 == function.name)?;
    (function.body.is_none() && fits(&function.params, params) && fits(&function.results, results)).then_some(service)
}

impl<'a> Lowerer<'a, '_> {
    /// Takes the words of the arguments, and gives those of the result.
    pub fn serve(&self, service: Service, words: &[Expr<'a>]) -> Vec<Expr<'a>> {
        let (b, op) = (self.b, Op::Service(service));
        let long = |word: usize| words[word].binary(Prim::Pack, words[word + 1]);
        match service {
            Service::Print => vec![b.value(op, &[long(0), long(2)], Type::B32)],
            Service::AssertFail => {
                let block = [0, 1, 2].map(|axis| self.block_index(axis));
                let thread = [0, 1, 2].map(|axis| b.special(Special::Thread(axis)));
                b.emit(op, &[&[long(0), long(2), words[4], long(5)][..], &block, &thread].concat(), &[]).to_vec()
            }
            Service::Allocate => {
                let align = if words.len() > 2 { long(2) } else { b.constant(Type::B64, 1) };
                let pointer = b.value(op, &[long(0), align], Type::B64);
                vec![pointer.low(), pointer.high()]
            }
            _ => b.emit(op, &[long(0)], &[]).to_vec(),
        }
    }
}
