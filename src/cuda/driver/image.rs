//! The code that programs hand over: PTX, a cubin, a fatbin, its wrapper, or what our linker gave them.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use ptxlab_binary::cubin::Cubin;
use ptxlab_binary::fatbin::{self, Entry, Fatbin};
use ptxlab_binary::runnable;
use ptxlab_ptx::{self as ptx, printable};

use super::driver;
use crate::Error;
use crate::cuda::abi::In;
use crate::cuda::code::{Code, Failure, Result};

const ELF_MAGIC: &[u8] = b"\x7fELF";
const WRAPPER_MAGIC: [u8; 4] = 0x4662_43b1_u32.to_le_bytes();
/// Comes before each of the PTX modules that our linker has put together.
const UNIT_MARK: &str = "// ptxlab: linked unit\n";

/// What nvcc puts around a fatbin.
#[repr(C)]
#[derive(Clone, Copy)]
struct Wrapper {
    magic: u32,
    version: u32,
    fatbin: In<u8>,
    /// In version 2, the inputs of the device linker, up to a null. Only they hold PTX.
    inputs: In<In<u8>>,
}

/// What a kernel uses of a multiprocessor, which only machine code tells.
#[derive(Clone, Copy)]
pub struct Usage {
    pub registers: u32,
    pub barriers: u32,
}

/// Code that has not been parsed yet.
#[derive(Default)]
pub struct Contents {
    /// PTX modules.
    pub units: Vec<Vec<u8>>,
    /// The cubin that the GPU would load: its entry, and the payload that is missing there.
    cubin: Option<(Entry<'static>, Vec<u8>)>,
}

/// Parsed code, which any context can load.
pub struct Image {
    pub ptx: Arc<ptx::Module>,
    cubin: Option<(Entry<'static>, Vec<u8>)>,
    usage: OnceLock<HashMap<String, Usage>>,
}

fn corrupt(name: &str, error: impl std::fmt::Display) -> Failure {
    Failure::Mistake(Code::InvalidImage, printable(&format!("{name}: {error}")).to_string())
}

/// The bytes of an image whose size the program has not told us.
fn extent<'a>(name: &str, image: &'a In<u8>) -> Result<&'a [u8]> {
    let start = image.text()?.to_bytes();
    let size = if start.starts_with(ELF_MAGIC) {
        Cubin::size_from_header(image.bytes(64)?).ok_or(Code::InvalidImage)?
    } else if start.starts_with(&fatbin::MAGIC) {
        Fatbin::size_from_header(image.bytes(fatbin::HEADER_BYTES)?).map_err(|error| corrupt(name, error))?
    } else {
        return Ok(start);
    };
    image.bytes(size as usize)
}

impl Contents {
    pub fn of_bytes(name: &str, bytes: &[u8]) -> Result<Self> {
        let sm = driver()?.model.sm;
        let read = |entries: &[Entry<'_>]| {
            let cubin = runnable::cubin(entries, sm).map(|entry| {
                let Entry { architecture, compression, payload, stored_bytes, unpacked_bytes } = *entry;
                (Entry { architecture, compression, payload: &[], stored_bytes, unpacked_bytes }, payload.to_vec())
            });
            Ok(Self { units: runnable::ptx(entries, sm)?, cubin })
        };
        let contents = if bytes.starts_with(ELF_MAGIC) {
            Cubin::parse(bytes).and_then(|cubin| read(&[Entry::bare(cubin.architecture, bytes)]))
        } else if bytes.starts_with(&fatbin::MAGIC) {
            Fatbin::parse(bytes).and_then(|fatbin| read(&fatbin.entries))
        } else {
            let text = &bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())];
            let units = match text.strip_prefix(UNIT_MARK.as_bytes()) {
                Some(linked) => String::from_utf8_lossy(linked).split(UNIT_MARK).map(Vec::from).collect(),
                None => vec![text.to_vec()],
            };
            Ok(Self { units, cubin: None })
        };
        contents.map_err(|error| corrupt(name, error))
    }

    fn at(name: &str, image: In<u8>) -> Result<Self> {
        let read = |image: In<u8>| Self::of_bytes(name, extent(name, &image)?);
        if !image.text()?.to_bytes().starts_with(&WRAPPER_MAGIC) {
            return read(image);
        }
        let wrapper = image.cast::<Wrapper>().get(0)?;
        let mut contents = read(wrapper.fatbin)?;
        if wrapper.version == 2 {
            let inputs = (0..).map_while(|index| wrapper.inputs.get(index).ok().filter(|input| !input.is_null()));
            let units = inputs.map(|input| Ok(read(input)?.units)).collect::<Result<Vec<_>>>()?.concat();
            contents.units = if units.is_empty() { contents.units } else { units };
        }
        Ok(contents)
    }

    /// The units as one C string, which `of_bytes` takes apart again.
    pub fn to_text(&self) -> Vec<u8> {
        let mark = if self.units.len() > 1 { UNIT_MARK } else { "" };
        let mut text = self.units.iter().flat_map(|unit| [mark.as_bytes(), unit, b"\n"]).collect::<Vec<_>>().concat();
        text.push(0);
        text
    }

    pub fn ensure_ptx(self, name: &str) -> Result<Self> {
        if self.units.is_empty() { Err(lacks_ptx(name)) } else { Ok(self) }
    }

    pub fn parse(&self, name: &str) -> Result<ptx::Module> {
        let unit_name =
            |index: usize| if self.units.len() > 1 { format!("{name} (unit {index})") } else { name.into() };
        let names: Vec<String> = (1..=self.units.len()).map(unit_name).collect();
        let mut inputs: Vec<(&str, &[u8])> =
            names.iter().zip(&self.units).map(|(name, unit)| (&**name, &**unit)).collect();
        if self.units.iter().any(|unit| memchr::memmem::find(unit, b"cudaCGGetIntrinsicHandle").is_some()) {
            inputs.push(("<grid barrier>", include_bytes!("grid_sync.ptx")));
        }
        ptx::Module::link(&inputs).map_err(|error| {
            let is_ptx = self.units.iter().all(|unit| memchr::memmem::find(unit, b".version").is_some());
            if is_ptx { Error::Ptx(error).into() } else { Failure::Mistake(Code::InvalidImage, error.to_string()) }
        })
    }
}

pub fn lacks_ptx(name: &str) -> Failure {
    // One message serves all code without a name.
    let name = if name.starts_with('<') { "a module that the program loaded" } else { name };
    let (name, sm) = (printable(name), driver().map_or(90, |driver| driver.model.sm));
    let message = format!(
        "{name} has machine code but no PTX, which is what ptxlab runs; compile with `-gencode \
         arch=compute_{sm},code=compute_{sm}` (CMake: -DCMAKE_CUDA_ARCHITECTURES={sm}) or with `-lineinfo` (Numba and \
         cuda.core: lineinfo=True)"
    );
    Failure::Lack(Code::NoBinaryForGpu, message)
}

/// What messages call code that came without a name.
pub fn next_name() -> String {
    static LOADED: AtomicU64 = AtomicU64::new(0);
    format!("<module {}>", LOADED.fetch_add(1, Relaxed) + 1)
}

/// The name and bytes of the file that a program names.
pub fn read_file(path: In<u8>) -> Result<(String, Vec<u8>)> {
    let path = OsStr::from_bytes(path.text()?.to_bytes());
    Ok((path.to_string_lossy().into_owned(), fs::read(path).map_err(|_| Code::FileNotFound)?))
}

impl Image {
    fn new(name: &str, contents: Contents) -> Result<Arc<Self>> {
        let contents = contents.ensure_ptx(name)?;
        Ok(Arc::new(Self { ptx: Arc::new(contents.parse(name)?), cubin: contents.cubin, usage: OnceLock::new() }))
    }

    pub fn at(name: &str, image: In<u8>) -> Result<Arc<Self>> {
        Self::new(name, Contents::at(name, image)?)
    }

    pub fn of_file(path: In<u8>) -> Result<Arc<Self>> {
        let (name, bytes) = read_file(path)?;
        Self::new(&name, Contents::of_bytes(&name, &bytes)?)
    }

    pub fn kernel_names(&self) -> impl Iterator<Item = &str> {
        crate::device::kernel_names(&self.ptx)
    }

    /// The cubin is read only now, since most programs never ask.
    pub fn usage(&self, kernel: &str) -> Option<Usage> {
        let read = || {
            let (entry, payload) = self.cubin.as_ref()?;
            let (entry, mut buffer) = (Entry { payload, ..entry.clone() }, Vec::new());
            let functions = Cubin::parse(entry.unpack(&mut buffer).ok()?).ok()?.functions.into_iter();
            Some(
                functions
                    .map(|f| (f.name.to_owned(), Usage { registers: f.registers, barriers: f.barriers }))
                    .collect(),
            )
        };
        self.usage.get_or_init(|| read().unwrap_or_default()).get(kernel).copied()
    }
}
