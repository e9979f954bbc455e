//! Special registers. Each block is a cluster of its own, and runs on multiprocessor `block % 132`.

use ptxlab_ptx::{Operand, OperandKind};

use crate::address_space::RESERVED_SHARED;
use crate::lower::{Expr, Lowerer, Result};
use crate::{Op, Special, Type};

const MULTIPROCESSORS: u32 = 132;
const WARPS_PER_MULTIPROCESSOR: u32 = 64;
/// Shared memory is handed out in units of this many bytes.
const SHARED_UNIT: u32 = 128;

impl<'a, 'm> Lowerer<'a, 'm> {
    /// The value of `operand`, if it is a special register.
    pub fn special_register(&mut self, operand: &Operand<'m>) -> Result<Option<Expr<'a>>> {
        Ok(match operand.kind {
            OperandKind::Name(name) => {
                self.program.block_cooperates |= name.starts_with("%reserved_smem_offset_");
                self.scalar_special(name)
            }
            OperandKind::Component(name, component) => {
                let axis = ["x", "y", "z", "w"].iter().position(|&axis| axis == component);
                match axis.and_then(|axis| self.vector_special(name, axis as u8)) {
                    None => return self.program.invalid(operand.span, format!("`{name}.{component}` is not declared")),
                    value => value,
                }
            }
            _ => None,
        })
    }

    pub fn block_index(&self, axis: u8) -> Expr<'a> {
        let first = self.b.special(Special::Block(axis));
        if axis == 0 && self.program.options.batched { first + self.b.special(Special::BlockInBatch) } else { first }
    }

    fn vector_special(&self, name: &str, axis: u8) -> Option<Expr<'a>> {
        let b = self.b;
        let value = |axis| match name {
            "%tid" => Some(b.special(Special::Thread(axis))),
            "%ntid" => Some(b.special(Special::BlockSize(axis))),
            "%ctaid" | "%clusterid" => Some(self.block_index(axis)),
            "%nctaid" | "%nclusterid" => Some(b.special(Special::GridSize(axis))),
            "%cluster_ctaid" => Some(b.word(0)),
            "%cluster_nctaid" => Some(b.word(1)),
            _ => None,
        };
        if axis == 3 { value(0).map(|_| b.word(0)) } else { value(axis) }
    }

    fn scalar_special(&self, name: &str) -> Option<Expr<'a>> {
        let b = self.b;
        let clock = || b.value(Op::Clock, &[], Type::B64);
        let from_lane = |bits: i32| b.word(bits as u32) << self.lane();
        let shared_end = || self.dynamic_shared + b.special(Special::DynamicSharedSize);
        let numbered = |prefix, count| {
            name.strip_prefix(prefix).and_then(|rest: &str| rest.parse::<u32>().ok()).is_some_and(|n| n < count)
        };
        Some(match name {
            "%laneid" => self.lane(),
            "%warpid" => b.special(Special::LinearThread) >> 5,
            "%nwarpid" => b.word(WARPS_PER_MULTIPROCESSOR),
            "%smid" => {
                let [width, height] = [0, 1].map(|axis| b.special(Special::GridSize(axis)));
                let block = (self.block_index(2) * height + self.block_index(1)) * width + self.block_index(0);
                block.remainder(false, b.word(MULTIPROCESSORS))
            }
            "%nsmid" => b.word(MULTIPROCESSORS),
            "%gridid" => b.special(Special::LaunchNumber),
            "%lanemask_eq" => from_lane(1),
            "%lanemask_ge" => from_lane(-1),
            "%lanemask_gt" => from_lane(-2),
            "%lanemask_lt" => !from_lane(-1),
            "%lanemask_le" => !from_lane(-2),
            "%clock" | "%clock64" | "%globaltimer" | "%globaltimer_lo" => clock(),
            "%clock_hi" | "%globaltimer_hi" => clock().high(),
            "%dynamic_smem_size" => b.special(Special::DynamicSharedSize),
            "%aggr_smem_size" => shared_end(),
            "%total_smem_size" => (shared_end() - RESERVED_SHARED + (SHARED_UNIT - 1)) & !(SHARED_UNIT - 1),
            "%reserved_smem_offset_cap" => b.word(RESERVED_SHARED),
            // Cooperative groups keep their barriers and scratch from offset 1 to the end.
            "%reserved_smem_offset_end" => b.word(288),
            "%is_explicit_cluster" => b.truth(false),
            "%cluster_nctarank" => b.word(1),
            "%cluster_ctarank" | "%reserved_smem_offset_begin" | "%current_graph_exec" => b.word(0),
            "%envreg1" => b.special(Special::Workspace(1)),
            "%envreg2" => b.special(Special::Workspace(0)),
            _ if numbered("%envreg", 32) || numbered("%pm", 8) || numbered("%reserved_smem_offset_", 2) => b.word(0),
            _ => return None,
        })
    }
}
