//! The linker, and the options that it shares with loading.

use std::time::Instant;

use ptxlab_ptx::printable;

use super::image::{self, Contents};
use super::{Handle, healthy, working};
use crate::cuda::abi::{In, Out};
use crate::cuda::code::{Code, Failure, Result, ensure};

/// Of the `CUjit_option`s, only those with results matter: the others tune NVIDIA's compiler.
#[derive(Clone, Copy)]
pub struct JitOptions {
    /// The address of the value of `CU_JIT_WALL_TIME`.
    wall_time: Option<u64>,
    info: Option<Log>,
    errors: Option<Log>,
}

#[derive(Clone, Copy)]
struct Log {
    buffer: u64,
    capacity: usize,
    /// The address of the value that held the capacity, and gets the length.
    length: u64,
}

impl JitOptions {
    pub fn read(count: u32, keys: In<u32>, values: Out<usize>) -> Result<Self> {
        const WALL_TIME: u32 = 2;
        const INFO_LOG: u32 = 3;
        const ERROR_LOG: u32 = 5;
        const OPTIONS: u32 = 35;
        let keys = keys.list(count as usize)?;
        ensure(keys.iter().all(|&key| key < OPTIONS) && (count == 0 || !values.is_null()), Code::InvalidValue)?;
        let value = |wanted| keys.iter().position(|&key| key == wanted).map(|index| values.at(index));
        // The option after a log is its size.
        let log = |key: u32| {
            let (buffer, size) = (value(key)?.as_input().get(0).ok()?, value(key + 1)?);
            let capacity = size.as_input().get(0).ok()? as u32 as usize;
            Some(Log { buffer: buffer as u64, capacity, length: size.address() })
        };
        Ok(Self { wall_time: value(WALL_TIME).map(Out::address), info: log(INFO_LOG), errors: log(ERROR_LOG) })
    }

    /// Does `work`, and writes its time and its error where the options say.
    pub fn log(self, work: impl FnOnce() -> Result) -> Result {
        let start = Instant::now();
        let result = work();
        let errors = match &result {
            Err(Failure::Mistake(_, message) | Failure::Lack(_, message)) => message.as_str(),
            _ => "",
        };
        for (log, text) in [(self.info, ""), (self.errors, errors)] {
            if let Some(Log { buffer, capacity, length }) = log {
                Out::at_address(length).set(Out::at_address(buffer).set_text(capacity, text).unwrap_or(0))?;
            }
        }
        if let Some(time) = self.wall_time {
            Out::at_address(time).set(start.elapsed().as_secs_f32() * 1e3)?;
        }
        result
    }
}

pub struct Linker {
    options: JitOptions,
    inputs: Contents,
    /// What the program takes for a cubin, and hands back to be loaded.
    output: Vec<u8>,
}

pub fn create(count: u32, keys: In<u32>, values: Out<usize>, linker: Out<Handle>) -> Result {
    let (driver, context) = working()?;
    let new =
        Linker { options: JitOptions::read(count, keys, values)?, inputs: Contents::default(), output: Vec::new() };
    linker.set_with(|| Ok(driver.objects().linkers.insert(context, new)))
}

fn with(linker: Handle, action: impl FnOnce(&mut Linker) -> Result) -> Result {
    let mut objects = healthy()?.objects();
    let linker = objects.linkers.get(linker)?;
    linker.options.log(|| action(linker))
}

fn add(linker: Handle, kind: u32, name: &str, bytes: &[u8]) -> Result {
    const FATBIN: u32 = 2;
    with(linker, |linker| {
        // Clients add it whether or not they need it. A kernel that calls one of its functions fails by name.
        if name.ends_with("libcudadevrt.a") {
            return Ok(());
        }
        if kind > FATBIN {
            let message = "linking objects, archives or NVVM IR is not supported; link their PTX (nvcc -ptx -rdc=true)";
            return Err(Failure::Lack(Code::NotSupported, format!("{}: {message}", printable(name))));
        }
        let mut contents = Contents::of_bytes(name, bytes)?.ensure_ptx(name)?;
        contents.parse(name)?;
        linker.inputs.units.append(&mut contents.units);
        Ok(())
    })
}

pub fn add_data(linker: Handle, kind: u32, data: In<u8>, size: usize, name: In<u8>) -> Result {
    let name = name.text().map_or_else(|_| image::next_name(), |name| name.to_string_lossy().into_owned());
    add(linker, kind, &name, data.bytes(size)?)
}

pub fn add_file(linker: Handle, kind: u32, path: In<u8>) -> Result {
    let (name, bytes) = image::read_file(path)?;
    add(linker, kind, &name, &bytes)
}

pub fn complete(linker: Handle, image: Out<*const u8>, size: Out<usize>) -> Result {
    with(linker, |linker| {
        ensure(!linker.inputs.units.is_empty(), Code::InvalidValue)?;
        linker.inputs.parse("<link>")?;
        linker.output = linker.inputs.to_text();
        size.set_optional(linker.output.len());
        image.set(linker.output.as_ptr())
    })
}

pub fn destroy(linker: Handle) -> Result {
    healthy()?.objects().linkers.remove(linker).map(drop)
}
