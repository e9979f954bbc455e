//! Scenarios that read seeded textures and surfaces at seeded places, and print a digest of what each case gave.

use std::collections::HashMap;
use std::ptr::null;

use crate::client::*;

pub const SCENARIOS: &[(&str, fn())] = &[("textures", textures), ("surfaces", surfaces), ("arrays", arrays)];

const SAMPLES: usize = 256;
const FLOAT: u32 = 0x20;
const NORMALIZED: u32 = 2;
const SEAMLESS: u32 = 0x40;

/// A name, the extent and flags of an array, and its coordinates among the registers `a0` to `a3`.
type Geometry = (&'static str, [u64; 3], u32, &'static str);
const GEOMETRIES: [Geometry; 7] = [
    ("1d", [37, 0, 0], 0, "{a0}"),
    ("2d", [21, 13, 0], 0, "{a0, a1}"),
    ("3d", [12, 5, 9], 0, "{a0, a1, a2, a2}"),
    ("a1d", [19, 0, 3], 1, "{a3, a0}"),
    ("a2d", [12, 9, 3], 1, "{a3, a0, a1, a1}"),
    ("cube", [8, 8, 6], 4, "{a0, a1, a2, a2}"),
    ("acube", [12, 12, 12], 5, "{a3, a0, a1, a2}"),
];

#[derive(Default)]
struct Bench {
    state: u64,
    kernels: HashMap<String, Handle>,
}

fn channel_bytes(format: u32) -> usize {
    match format {
        0x01 | 0x08 => 1,
        0x02 | 0x09 | 0x10 => 2,
        _ => 4,
    }
}

fn descriptor([width, height, depth]: [u64; 3], format: u32, channels: u64, flags: u32) -> [u64; 5] {
    [width, height, depth, u64::from(format) | channels << 32, flags.into()]
}

/// Copies a whole array of four channels from or to `bytes`.
fn transfer(array: Handle, bytes: &mut Vec<u8>, fill: Option<&mut Bench>) {
    let [width, height, depth, format, _] = get!([u64; 5], cuArray3DGetDescriptor_v2(array)).unwrap();
    let extent = [width * 4 * channel_bytes(format as u32) as u64, height.max(1), depth.max(1)];
    bytes.resize(extent.iter().product::<u64>() as usize, 0);
    let host = [0, 0, 0, 0, 1, bytes.as_mut_ptr() as u64, 0, 0, 0, extent[0], extent[1]];
    let mut sides = [[0, 0, 0, 0, 3, 0, 0, array as u64, 0, 0, 0], host];
    if let Some(bench) = fill {
        bytes.chunks_mut(4).for_each(|word| word.copy_from_slice(&bench.texel(format as u32).to_le_bytes()));
        sides.reverse();
    }
    ok!(cuMemcpy3D_v2([&sides.concat()[..], &extent].concat().as_ptr()));
}

fn digest(bytes: &[u8]) -> String {
    format!("{:016x}", bytes.iter().fold(0u64, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)))
}

impl Bench {
    fn bits(&mut self) -> u32 {
        self.state = self.state.wrapping_mul(6364136223846793005).wrapping_add(1);
        (self.state >> 32) as u32
    }

    fn between(&mut self, low: f32, high: f32) -> u32 {
        (low + (high - low) * (self.bits() as f32 / u32::MAX as f32)).to_bits()
    }

    /// Floats are finite and alike in size.
    fn texel(&mut self, format: u32) -> u32 {
        match format {
            FLOAT => self.between(1.0, 4.0) ^ self.bits() & 1 << 31,
            0x10 => self.bits() & 0x87ff_87ff | 0x4000_4000,
            _ => self.bits(),
        }
    }

    /// A `CUDA_RESOURCE_DESC` for a filled array.
    fn resource(&mut self, (_, extent, flags, _): Geometry, format: u32, levels: u32) -> [u64; 18] {
        let (descriptor, mut resource) = (descriptor(extent, format, 4, flags | 2), [0; 18]);
        let handle = match levels {
            1 => get!(Handle, cuArray3DCreate_v2(descriptor.as_ptr())).unwrap(),
            _ => get!(Handle, cuMipmappedArrayCreate(descriptor.as_ptr(), levels)).unwrap(),
        };
        for level in 0..levels {
            let array =
                if levels == 1 { handle } else { get!(Handle, cuMipmappedArrayGetLevel(handle, level)).unwrap() };
            transfer(array, &mut Vec::new(), Some(self));
        }
        resource[..2].copy_from_slice(&[u64::from(levels > 1), handle as u64]);
        resource
    }

    /// Runs an instruction on the object `h`, with operands `a0` to `a7` and results `d0` to `d3`.
    fn run(&mut self, instruction: &str, object: u64, mut operands: impl FnMut(&mut Self) -> [u32; 8]) -> String {
        let ptx = format!(
            ".version 8.1 .target sm_75 .address_size 64 .entry k(.param .u64 object, .param .u64 data) {{
             .reg .b32 a<8>, d<4>, z; .reg .b64 h, at; ld.param.u64 h, [object]; ld.param.u64 at, [data];
             mov.u32 z, %tid.x; mad.wide.u32 at, z, 32, at; mov.u32 z, 0; mov.v4.b32 {{d0, d1, d2, d3}}, {{z, z, z, z}};
             ld.v4.b32 {{a0, a1, a2, a3}}, [at]; ld.v4.b32 {{a4, a5, a6, a7}}, [at+16];
             {instruction}; st.v4.b32 [at], {{d0, d1, d2, d3}}; }}"
        );
        let kernel = *self.kernels.entry(ptx).or_insert_with_key(|ptx| function(load(ptx).unwrap(), c"k"));
        let data = upload(&(0..SAMPLES).flat_map(|_| operands(self)).collect::<Vec<_>>());
        assert_eq!(Launch { block: [SAMPLES as u32, 1, 1], ..ONE }.run(kernel, &[object, data]), 0);
        digest(&download::<{ 8 * SAMPLES }>(data).unwrap().map(u32::to_le_bytes).concat())
    }

    /// The sampler is an address mode, a filter, flags and a filter between levels.
    fn sample(
        &mut self,
        opcode: &str,
        geometry: Geometry,
        format: u32,
        sampler @ [mode, filter, flags, mip]: [u32; 4],
    ) {
        let (name, extent, _, coordinates) = geometry;
        let (levels, detail) = match opcode {
            "tex.level" => (4, ", a4"),
            "tex.grad" => (4, ", {a5, z}, {z, z}"),
            _ => (1, ""),
        };
        let mut description = [0; 26];
        description[..7].copy_from_slice(&[mode, mode, mode, filter, flags, 0, mip]);
        description[7..14].copy_from_slice(&[0.25, 0.0, 2.5, 0.3, -0.7, 0.9, 0.5].map(f32::to_bits));
        let resource = self.resource(geometry, format, levels);
        let texture = get!(u64, cuTexObjectCreate(resource.as_ptr(), description.as_ptr(), null::<u8>())).unwrap();
        let instruction = format!("{opcode}.{name}.v4.f32.f32 {{d0, d1, d2, d3}}, [h, {coordinates}]{detail}");
        let result = self.run(&instruction, texture, |bench| {
            let scale = extent.map(|size| if flags & NORMALIZED == 0 { size as f32 } else { 1.0 });
            let [x, y, z] = scale.map(|size| bench.between(-0.7 * size, 1.7 * size));
            [x, y, z, bench.bits() % 5, bench.between(-1.0, 4.0), bench.between(0.0, 0.4), 0, 0]
        });
        println!("{opcode}.{name} format {format:#x} {sampler:?}: {result}");
        ok!(cuTexObjectDestroy(texture));
    }
}

fn textures() {
    start();
    let mut bench = Bench::default();
    for geometry in GEOMETRIES {
        for mode in 0..4 {
            for (filter, flags) in [(0, NORMALIZED), (1, 0), (1, NORMALIZED)] {
                bench.sample("tex", geometry, FLOAT, [mode, filter, flags, 0]);
            }
        }
        for (filter, flags, mip) in [(0, 0, 0), (0, NORMALIZED, 1), (1, NORMALIZED, 0), (1, NORMALIZED, 1)] {
            bench.sample("tex.level", geometry, FLOAT, [0, filter, flags, mip]);
        }
        if geometry.0.ends_with("cube") {
            bench.sample("tex", geometry, FLOAT, [1, 1, NORMALIZED | SEAMLESS, 0]);
        }
        if ["2d", "a2d", "cube"].contains(&geometry.0) {
            bench.sample("tld4.g", geometry, 0x08, [2, 0, NORMALIZED, 0]);
        }
    }
    bench.sample("tex.grad", ("2d", [32, 16, 0], 0, GEOMETRIES[1].3), FLOAT, [0, 1, NORMALIZED | 0x20, 1]);
    for format in [0x01, 0x02, 0x08, 0x09, 0x10] {
        for sampler in [[3, 0, 0, 0], [3, 0, 1, 0], [3, 1, 0, 0], [1, 0, 0x10, 0]] {
            bench.sample("tex", GEOMETRIES[2], format, sampler);
        }
    }
    for width in [4097, 8193, 16385, 32768] {
        bench.sample("tex", ("1d", [width, 0, 0], 0, "{a0}"), FLOAT, [0, 1, NORMALIZED, 0]);
    }
}

fn surfaces() {
    start();
    let mut bench = Bench::default();
    for geometry @ (name, extent, _, coordinates) in GEOMETRIES.into_iter().take(5) {
        let resource = bench.resource(geometry, 0x02, 1);
        let surface = get!(u64, cuSurfObjectCreate(resource.as_ptr())).unwrap();
        let around = |bench: &mut Bench| {
            let [x, y, z] = extent.map(|size| (bench.bits() % (size as u32 + 4)).wrapping_sub(2));
            [x.wrapping_mul(8), y, z, z, bench.bits(), 0, 0, 0]
        };
        let mut instructions = vec![
            format!("suld.b.{name}.v2.b32.clamp {{d0, d1}}, [h, {coordinates}]"),
            format!("suld.b.{name}.b32.zero {{d0}}, [h, {coordinates}]"),
            format!("sust.b.{name}.v2.b32.zero [h, {coordinates}], {{a0, a0}}"),
            "suq.width.b32 d0, [h]; suq.height.b32 d1, [h]; suq.depth.b32 d2, [h]".into(),
        ];
        instructions.extend((name.len() == 2).then(|| format!("sured.b.add.{name}.u32.clamp [h, {coordinates}], a4")));
        for instruction in instructions {
            let (result, mut after) = (bench.run(&instruction, surface, around), Vec::new());
            transfer(resource[1] as Handle, &mut after, None);
            println!("{name} {}: {result} {}", instruction.split(' ').next().unwrap(), digest(&after));
        }
    }
}

fn arrays() {
    start();
    let create =
        |extent, channels, flags| get!(Handle, cuArray3DCreate_v2(descriptor(extent, 1, channels, flags).as_ptr()));
    let shapes = [([0, 0, 0], 0), ([4, 0, 4], 0), ([4, 4, 0], 1), ([4, 5, 6], 4), ([4, 4, 7], 5), ([4, 4, 4], 8)];
    let sizes = [([131072, 0, 0], 0), ([131073, 0, 0], 0), ([4, 4, 16385], 0), ([4, 4, 2049], 1)];
    for (extent, flags) in shapes.into_iter().chain(sizes) {
        say(&format!("create {extent:?} with flags {flags}"), code(create(extent, 1, flags)));
    }
    say("three channels", code(create([4, 4, 0], 3, 0)));
    let (array, mut bytes) = (create([10, 0, 0], 1, 0).unwrap(), *b"0123456789");
    ok!(cuMemcpyHtoA_v2(array, 0usize, bytes.as_ptr(), 10usize));
    say("read", (cu!(cuMemcpyAtoH_v2(bytes.as_mut_ptr(), array, 7usize, 3usize)), bytes));
    say("read past the end", cu!(cuMemcpyAtoH_v2(bytes.as_mut_ptr(), array, 8usize, 3usize)));
    say("destroy", cu!(cuArrayDestroy(array)));
    let mipmap = get!(Handle, cuMipmappedArrayCreate(descriptor([8, 4, 3], 1, 1, 1).as_ptr(), 9)).unwrap();
    for level in 2..5 {
        let extent = |array| get!([u64; 5], cuArray3DGetDescriptor_v2(array)).map(|all| all[..3].to_vec());
        say(&format!("level {level}"), get!(Handle, cuMipmappedArrayGetLevel(mipmap, level)).and_then(extent));
    }
    say("destroy the mipmap", cu!(cuMipmappedArrayDestroy(mipmap)));
}
