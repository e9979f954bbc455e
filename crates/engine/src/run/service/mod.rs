//! Operations that take one thread at a time: `printf`, `assert`, `malloc`, `free` and textures.

mod c_format;
mod printf;
mod texture;

use ptxlab_ir::Service;
use ptxlab_ptx::printable;

use super::{Context, Handler, Strip};
use crate::FaultKind;
use crate::code::{Op, Reg};
use crate::simd::Isa;
use crate::texture::Image;

pub struct ServiceOp {
    pub service: Service,
    pub args: Box<[Reg]>,
    pub results: Box<[Reg]>,
}

/// What is wrong, and in which lane.
type Served = Result<(), (Box<FaultKind>, usize)>;

/// `detail` is the index of the [`ServiceOp`].
pub struct Serve;

impl Handler for Serve {
    #[inline(always)]
    fn run<I: Isa>(_: I, strip: &mut Strip, op: &Op, pc: usize, context: &Context) -> usize {
        match serve(strip, &context.program.services[op.detail as usize], context) {
            Ok(()) => pc + 1,
            Err((kind, lane)) => strip.fault(*kind, pc, Some(lane)),
        }
    }
}

#[inline(never)]
fn serve(strip: &mut Strip, op: &ServiceOp, context: &Context) -> Served {
    match op.service {
        Service::Print => {
            let mut text = Vec::new();
            let served = each_lane(strip, op, |strip, lane, [format, arguments]| {
                printf::print(&strip.memory.reader(lane, context), format, arguments, &mut text).map(|n| [n as u64])
            });
            context.output.lock().unwrap().append(&mut text);
            served
        }
        Service::Texture(geometry, lookup) => texture::look_up(strip, op, geometry, lookup, context),
        Service::TextureSize => texture::size(strip, op, context, Image::texture_size),
        Service::SurfaceSize => texture::size(strip, op, context, |image, _| image.surface_size()),
        Service::SurfaceAddress(geometry, bytes, boundary) => {
            texture::surface_address(strip, op, (geometry, bytes, boundary), context)
        }
        Service::AssertFail => fail_assertion(strip, op, context),
        Service::Allocate => {
            strip.changed_world = true;
            each_lane(strip, op, |_, _, [size, align]| Ok([context.memory.heap_allocate(size, align).unwrap_or(0)]))
        }
        Service::Free => {
            strip.changed_world = true;
            each_lane(strip, op, |_, _, [address]| {
                let freed = address == 0 || context.memory.heap_free(address);
                if freed { Ok([]) } else { Err(FaultKind::InvalidFree(address).into()) }
            })
        }
    }
}

/// Gives each running lane the results that `work` makes of its operands. Missing operands are zero.
#[inline(always)]
fn each_lane<const ARGS: usize, const RESULTS: usize>(
    strip: &mut Strip,
    op: &ServiceOp,
    mut work: impl FnMut(&Strip, usize, [u64; ARGS]) -> Result<[u64; RESULTS], Box<FaultKind>>,
) -> Served {
    for lane in strip.active.mask {
        let args = std::array::from_fn(|index| op.args.get(index).map_or(0, |&arg| strip.registers.get(arg, lane)));
        let results = work(strip, lane, args).map_err(|kind| (kind, lane))?;
        op.results.iter().zip(results).for_each(|(&register, bits)| strip.registers.set(register, lane, bits));
    }
    Ok(())
}

/// Each of the lanes gets a line in CUDA's words.
fn fail_assertion(strip: &mut Strip, op: &ServiceOp, context: &Context) -> Served {
    let mut lines = Vec::new();
    each_lane(strip, op, |strip, lane, [condition, file, line, function, bx, by, bz, tx, ty, tz]| {
        let reader = strip.memory.reader(lane, context);
        let text = |address| {
            printf::string(&reader, address, usize::MAX).map(|text| printable(&String::from_utf8_lossy(&text)).into())
        };
        let [condition, file, function]: [String; 3] = [text(condition)?, text(file)?, text(function)?];
        let place = format!("block: [{bx},{by},{bz}], thread: [{tx},{ty},{tz}]");
        lines.push(format!("{file}:{line}: {function}: {place} Assertion `{condition}` failed."));
        Ok([])
    })?;
    Err((FaultKind::Assertion(lines).into(), strip.active.mask.first().unwrap_or(0)))
}
