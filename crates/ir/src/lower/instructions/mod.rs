//! The instructions, by family. Each function takes its modifiers, reads its operands and writes its results.

mod atomic;
mod bitwise;
mod compare;
mod control;
mod convert;
mod float;
mod format;
mod integer;
mod memory;
mod movement;
mod special;
mod texture;
mod video;
mod warp;

use ptxlab_ptx::Operand;
use ptxlab_ptx::Type::{self, *};

use super::{Lowerer, Result};

const INTEGERS: &[Type] = &[U16, U32, U64, S16, S32, S64];
const BYTES: &[Type] = &[U8, S8];
const BITS: &[Type] = &[B16, B32, B64];
const FLOATS: &[Type] = &[F32, F64];
const HALVES: &[Type] = &[F16, Bf16];
const HALF_PAIRS: &[Type] = &[F16x2, Bf16x2];

pub fn is_integer(ty: Type) -> bool {
    INTEGERS.contains(&ty) || BYTES.contains(&ty)
}

pub fn is_signed(ty: Type) -> bool {
    matches!(ty, S8 | S16 | S32 | S64 | S16x2)
}

fn is_float(ty: Type) -> bool {
    [FLOATS, HALVES, HALF_PAIRS].iter().any(|types| types.contains(&ty))
}

/// How an instruction is kept from the threads whose guard does not hold.
#[derive(Clone, Copy)]
pub enum Guarding {
    /// Its lowering and the writing of its results see to it.
    Itself,
    /// They branch around it.
    Branch,
}

type Lowering<'a, 'm> = fn(&mut Lowerer<'a, 'm>, &[Operand<'m>]) -> Result;

impl<'a, 'm> Lowerer<'a, 'm> {
    /// What lowers the current instruction.
    pub fn lowering(&self) -> Result<(Lowering<'a, 'm>, Guarding)> {
        let float = self.peek_type().is_some_and(is_float);
        let branching: Lowering = match self.decoding.opcode {
            "call" => Self::call,
            "brx" => Self::indexed_branch,
            "exit" | "trap" | "brkpt" => Self::stop,
            "alloca" => Self::alloca,
            "bar" | "barrier" => Self::barrier,
            "membar" | "fence" => Self::fence,
            "activemask" => Self::active_mask,
            "shfl" => Self::shuffle,
            "vote" => Self::vote,
            "match" => Self::match_lanes,
            "redux" => Self::reduce_lanes,
            "elect" => Self::elect,
            "tex" | "tld4" => Self::texture,
            "txq" | "suq" => Self::texture_query,
            "suld" | "sust" | "sured" => Self::surface,
            _ => return Ok((self.guarded_lowering(float)?, Guarding::Itself)),
        };
        Ok((branching, Guarding::Branch))
    }

    fn guarded_lowering(&self, float: bool) -> Result<Lowering<'a, 'm>> {
        Ok(match self.decoding.opcode {
            "add" | "sub" | "mul" | "mad" if float => Self::float_arithmetic,
            "fma" => Self::float_arithmetic,
            "div" if float => Self::float_quotient,
            "rcp" | "sqrt" => Self::float_quotient,
            "min" | "max" if float => Self::float_extreme,
            "abs" | "neg" if float => Self::float_sign,
            "rsqrt" | "sin" | "cos" | "lg2" | "ex2" | "tanh" => Self::float_function,
            "copysign" => Self::copy_sign,
            "testp" => Self::float_class,

            "add" | "sub" | "addc" | "subc" => Self::add,
            "mul" | "mad" | "madc" | "mul24" | "mad24" => Self::multiply,
            "div" | "rem" => Self::divide,
            "min" | "max" => Self::extreme,
            "abs" | "neg" => Self::sign,
            "sad" => Self::sum_of_difference,
            "dp4a" | "dp2a" => Self::dot_product,

            "and" | "or" | "xor" => Self::logic,
            "not" | "cnot" => Self::not,
            "lop3" => Self::lookup_logic,
            "shl" | "shr" => Self::shift,
            "shf" => Self::funnel_shift,
            "popc" | "clz" | "bfind" => Self::count_bits,
            "brev" => Self::reverse_bits,
            "fns" => Self::find_nth,
            "bfe" => Self::extract_field,
            "bfi" => Self::insert_field,
            "bmsk" => Self::bit_mask,
            "szext" => Self::extend_field,
            "prmt" => Self::permute,

            "set" | "setp" => Self::compare,
            "selp" | "slct" => Self::select,
            "cvt" => Self::convert,
            "mov" => Self::mov,
            "cvta" => Self::convert_address,
            "isspacep" => Self::is_space,
            "ld" | "ldu" => Self::load,
            "st" => Self::store,
            "atom" | "red" => Self::atomic,
            "stacksave" | "stackrestore" => Self::stack_pointer,
            "bra" => Self::branch,
            "ret" => Self::ret,
            "prefetch" | "prefetchu" | "applypriority" | "discard" | "createpolicy" | "nanosleep" | "pmevent"
            | "griddepcontrol" => Self::hint,

            "vadd" | "vsub" | "vabsdiff" | "vmin" | "vmax" | "vshl" | "vshr" | "vset" => Self::video,
            "vmad" => Self::video_multiply,
            "vadd2" | "vsub2" | "vavrg2" | "vabsdiff2" | "vmin2" | "vmax2" | "vset2" => Self::video_packed,
            "vadd4" | "vsub4" | "vavrg4" | "vabsdiff4" | "vmin4" | "vmax4" | "vset4" => Self::video_packed,

            "mma" | "wmma" | "wgmma" | "ldmatrix" | "stmatrix" | "movmatrix" | "tcgen05" => {
                return self.refuse("ptxlab has no matrix instructions");
            }
            "cp" | "mbarrier" | "tensormap" => return self.refuse("ptxlab has no asynchronous copies or mbarriers"),
            "istypep" => return self.refuse("ptxlab has no texture or surface references"),
            "mapa" | "getctarank" | "clusterlaunchcontrol" => return self.refuse("ptxlab has no clusters"),
            "multimem" | "setmaxnreg" | "clmad" => return self.refuse("ptxlab does not have it"),
            _ => return self.wrong("is not an instruction that ptxlab knows"),
        })
    }
}
