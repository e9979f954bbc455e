//! Textures and surfaces, by their handles. A surface access is an ordinary one, at an address that the device works out.

use ptxlab_ptx::Type::{self, *};
use ptxlab_ptx::{Operand, OperandKind, Space};

use super::memory::layout;
use super::movement::{join, part};
use crate::lower::{Expr, Lowerer, Result};
use crate::{Boundary, Geometry, Lookup, Op, Order, Prim, Scope, Service, Update};

const WORD: crate::Type = crate::Type::B32;

impl<'a, 'm> Lowerer<'a, 'm> {
    fn geometry(&self) -> Result<Geometry> {
        let name = self.required(&["1d", "2d", "3d", "a1d", "a2d", "cube", "acube", "2dms", "a2dms"])?;
        if name.ends_with("ms") {
            return self.refuse("ptxlab has no multi-sample textures");
        }
        let axes = 1 + u8::from(!name.ends_with("1d")) + u8::from(name == "3d");
        Ok(Geometry { axes, layered: name.starts_with('a'), cube: name.ends_with("cube") })
    }

    /// A layer, which is 0 without `layered`, and three coordinates, of which those beyond the geometry are 0.
    fn coordinates(&mut self, vector: &Operand<'m>, geometry: Geometry, layered: bool) -> Result<[Expr<'a>; 4]> {
        let used = usize::from(geometry.axes) + usize::from(geometry.cube) + usize::from(layered);
        let count = match &vector.kind {
            OperandKind::Vector(parts) if parts.len() >= used => parts.len(),
            _ => used.next_power_of_two(),
        };
        let (values, mut all) = (self.read_vector(vector, B32, count as u32)?, [self.b.word(0); 4]);
        all[usize::from(!layered)..][..used].copy_from_slice(&values[..used]);
        Ok(all)
    }

    /// The handle, layer and coordinates of `[handle, {...}]`.
    fn site(&mut self, at: &Operand<'m>, geometry: Geometry) -> Result<Vec<Expr<'a>>> {
        let OperandKind::Coordinates(parts) = &at.kind else {
            return self.lacks("a handle and coordinates in brackets");
        };
        let [handle, vector] = &parts[..] else { return self.refuse("ptxlab has no samplers apart from textures") };
        Ok([&[self.read(handle, B64)?][..], &self.coordinates(vector, geometry, geometry.layered)?].concat())
    }

    /// `tex` and `tld4`.
    pub(super) fn texture(&mut self, operands: &[Operand<'m>]) -> Result {
        let mut lookup = match self.decoding.opcode {
            "tld4" => Lookup::Gather("rgba".find(self.required(&["r", "g", "b", "a"])?).unwrap_or(0) as u8),
            _ => self
                .choice(&[("base", Lookup::Base), ("level", Lookup::Level), ("grad", Lookup::Gradient)])
                .unwrap_or(Lookup::Base),
        };
        let geometry = self.geometry()?;
        if matches!(self.peek_type(), Some(F16 | F16x2)) {
            return self.refuse("ptxlab gives texels as 32-bit values only");
        }
        self.required(&["v4"])?;
        let (ty, is_float) = (self.ty(&[&[U32, S32, F32]])?, self.ty(&[&[S32, F32]])? == F32);
        let [d, at, rest @ ..] = operands else { return self.lacks("a result and coordinates") };
        let (mut args, zero) = (self.site(at, geometry)?, self.b.word(0));
        let (detail, rest) = match (lookup, rest) {
            (Lookup::Level, [level, rest @ ..]) => (vec![self.read(level, B32)?], rest),
            (Lookup::Gradient, [along_x, along_y, rest @ ..]) => {
                let (x, y) = (self.coordinates(along_x, geometry, false)?, self.coordinates(along_y, geometry, false)?);
                ([&x[1..], &y[1..]].concat(), rest)
            }
            (Lookup::Level | Lookup::Gradient, _) => return self.lacks("a level or two gradients"),
            _ => (Vec::new(), rest),
        };
        match rest {
            [] => args.extend([zero; 3]),
            [offsets @ Operand { kind: OperandKind::Vector(_), .. }] if !geometry.cube => args
                .extend(self.coordinates(offsets, geometry, false)?[1..].iter().map(|offset| offset.extend(true, 4))),
            _ => return self.refuse("ptxlab has no depth textures"),
        }
        args.extend(detail);
        if !is_float {
            if geometry.cube || lookup != Lookup::Base {
                return self.refuse("ptxlab takes its coordinates as floats only");
            }
            lookup = Lookup::Fetch;
        }
        let texel = self.b.emit(Op::Service(Service::Texture(geometry, lookup)), &args, &[WORD; 4]);
        let OperandKind::Pair(pair) = &d.kind else { return self.write_vector(d, ty, &texel) };
        // Nothing is sparse, so every texel is resident.
        self.write(&pair[1], Pred, self.b.truth(true))?;
        self.write_vector(&pair[0], ty, &texel)
    }

    /// `txq` and `suq`.
    pub(super) fn texture_query(&mut self, operands: &[Operand<'m>]) -> Result {
        let (is_texture, has_level) = (self.decoding.opcode == "txq", self.flag("level"));
        let Some(axis) = self.choice(&[("width", 0), ("height", 1), ("depth", 2)]) else {
            return self.refuse("an object tells its width, height and depth only, as on an H100");
        };
        self.ty(&[&[B32]])?;
        let (d, at, level) = match has_level && is_texture {
            true => self.exactly(operands).and_then(|[d, at, level]| Ok((d, at, self.read(level, S32)?)))?,
            false => self.exactly(operands).map(|[d, at]| (d, at, self.b.word(0)))?,
        };
        let OperandKind::Address(Some(name), 0) = at.kind else { return self.lacks("a handle in brackets") };
        let handle = self.read_named(name, at.span, B64)?;
        let service = if is_texture { Service::TextureSize } else { Service::SurfaceSize };
        self.write(d, B32, self.b.emit(Op::Service(service), &[handle, level], &[WORD; 3])[axis])
    }

    /// `suld`, `sust` and `sured`.
    pub(super) fn surface(&mut self, operands: &[Operand<'m>]) -> Result {
        if self.required(&["b", "p"])? == "p" {
            return self.refuse("ptxlab addresses surfaces by bytes only");
        }
        let (geometry, count) = (self.geometry()?, self.vector_count());
        let boundary = self.choice(&[("trap", Boundary::Trap), ("clamp", Boundary::Clamp), ("zero", Boundary::Zero)]);
        let ty = self.ty(&[&[B8, B16, B32, B64, U32, S32, U64, S64]])?;
        let (bits, loads) = (ty.bits(), self.decoding.opcode == "suld");
        if bits * count > 128 || geometry.cube {
            return self.wrong("moves at most 16 bytes, and addresses a cubemap as layers");
        }
        let [first, second] = self.exactly(self.without_cache_hints(operands))?;
        let (at, value) = if loads { (second, first) } else { (first, second) };
        let service = Service::SurfaceAddress(geometry, (bits * count / 8) as u8, boundary.unwrap_or(Boundary::Trap));
        let site = self.site(at, geometry)?;
        let address = self.b.value(Op::Service(service), &site, crate::Type::B64);
        let (inside, access) =
            (address.differs(0), |order| layout(ty, count, Some(Space::Global), (order, Scope::Gpu)));
        let op = match self.decoding.opcode {
            "suld" => Op::Load(access(Order::Weak)),
            "sust" => Op::Store(access(Order::Weak)),
            _ => Op::Atomic(access(Order::Relaxed), Update::Apply(self.surface_reduction(ty, count)?)),
        };
        let data = if loads { Default::default() } else { join(&self.read_vector(value, ty, count)?, bits, false) };
        self.decoding.guard = Some(inside);
        let loaded = self.access(op, address, &data);
        self.decoding.guard = None;
        if !loads {
            return Ok(());
        }
        let loaded: Vec<_> = loaded.into_iter().map(|word| inside.select(word, 0)).collect();
        self.write_vector(value, ty, &(0..count).map(|index| part(&loaded, bits, index)).collect::<Vec<_>>())
    }

    fn surface_reduction(&self, ty: Type, count: u32) -> Result<Prim> {
        Ok(match (self.required(&["add", "min", "max", "and", "or"])?, ty) {
            _ if count > 1 => return self.wrong("takes no vectors"),
            ("add", U32 | S32) => Prim::Add32,
            ("add", U64) => Prim::Add64,
            ("min", U32) => Prim::MinU32,
            ("min", S32) => Prim::MinS32,
            ("min", U64) => Prim::MinU64,
            ("min", S64) => Prim::MinS64,
            ("max", U32) => Prim::MaxU32,
            ("max", S32) => Prim::MaxS32,
            ("max", U64) => Prim::MaxU64,
            ("max", S64) => Prim::MaxS64,
            ("and", B32) => Prim::And32,
            ("or", B32) => Prim::Or32,
            _ => return self.wrong("does not have that operation for that type"),
        })
    }
}
