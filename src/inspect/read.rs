//! Builds the report of a file or folder.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use ptxlab_binary::container::{self, Contents, Image as Found};
use ptxlab_binary::cubin::Cubin;
use ptxlab_binary::fatbin::Compression;
use ptxlab_ptx::{ErrorKind, Module};
use rayon::prelude::*;
use sha2::{Digest as _, Sha256};

use super::identity::{self, Digest, Unit};
use super::{Architecture, Code, CodeKind, Error, Filter, Function, Input, Opaque, Report, Result};
use super::{SCHEMA_VERSION, input, mangled_name, stored};

/// Each thread holds an unpacked image, so this bounds the memory on a machine with many cores.
const MAX_THREADS: usize = 4;
/// The first size of each thread's buffer, of which only the pages in use take memory.
const BUFFER_BYTES: usize = 64 << 20;

/// How to read an input.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// What to keep. Other architectures are not even unpacked.
    pub filter: Filter,
    /// Whether to compute [`Input::sha256`].
    pub sha256: bool,
}

/// Reads a binary, a folder of them, or a stored report.
///
/// It is an error if there is no device code, or none for the architectures asked for.
pub fn read(path: &Path, options: &Options) -> Result<Report> {
    let (mut report, seen) = read_selected(path, options)?;
    report.architectures.retain(|_, code| !code.is_empty());
    if report.architectures.keys().any(|&architecture| options.filter.keeps_architecture(architecture)) {
        report.retain(&options.filter);
        return Ok(report);
    }
    let others: Vec<_> =
        seen.iter().filter(|&&a| !options.filter.keeps_architecture(a)).map(|a| a.to_string()).collect();
    let message = match others.is_empty() {
        true => "it holds no device code".to_owned(),
        false => {
            format!("it has no code for {}, only for {}", options.filter.architectures.join(" or "), others.join(", "))
        }
    };
    Err(Error::new(message).within(path.display()))
}

/// The report, and every architecture that the input has.
fn read_selected(path: &Path, options: &Options) -> Result<(Report, BTreeSet<Architecture>)> {
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().map_err(Error::new)?;
    let mut reader = Reader { options, units: BTreeMap::new(), seen: BTreeSet::new(), buffers: Mutex::default() };
    let is_folder = path.is_dir();
    let (mut stored, mut listing, mut sha256) = (None, String::new(), None);
    input::for_each_file(path, |file, name, bytes| {
        if !is_folder && !container::is_known(bytes) {
            let report = stored::json_in(bytes).ok_or_else(|| unknown_kind(bytes)).and_then(stored::parse);
            stored = Some(report.map_err(|error| error.within(path.display()))?);
            return Ok(());
        }
        let digest = || options.sha256.then(|| file_sha256(bytes));
        let mut read = || reader.file(file, name, bytes);
        if !is_folder {
            let outcome;
            (outcome, sha256) = pool.join(read, digest);
            outcome?;
        } else if pool.install(&mut read)? {
            listing += &format!("{}  {name}\n", digest().unwrap_or_default());
        }
        Ok(())
    })?;
    if let Some(mut report) = stored {
        report.input.stored_report = Some(path.display().to_string());
        let seen = report.architectures.keys().copied().collect();
        return Ok((report, seen));
    }
    if is_folder && options.sha256 {
        sha256 = Some(hex(&Sha256::digest(listing)));
    }
    let report = Report {
        schema_version: SCHEMA_VERSION,
        fingerprint_version: identity::VERSION,
        input: Input { path: path.display().to_string(), sha256, stored_report: None },
        filters: Vec::new(),
        architectures: reader.units.into_iter().map(|(architecture, units)| (architecture, assemble(units))).collect(),
    };
    Ok((report, reader.seen))
}

fn unknown_kind(bytes: &[u8]) -> Error {
    Error::new(match bytes {
        [] => "the file is empty",
        _ => "not a cubin, fatbin, ELF or PE file, archive or wheel, nor PTX or a stored report in UTF-8",
    })
}

fn file_sha256(file: &Contents) -> String {
    let mut hasher = Sha256::new();
    for chunk in file.chunks(4 << 20) {
        hasher.update(chunk);
        file.release(chunk);
    }
    hex(&hasher.finalize())
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

struct Reader<'a> {
    options: &'a Options,
    units: BTreeMap<Architecture, Vec<Unit>>,
    seen: BTreeSet<Architecture>,
    /// Unpacking into a used buffer is much faster than into fresh pages.
    buffers: Mutex<Vec<Vec<u8>>>,
}

impl Reader<'_> {
    /// Returns whether the file has any image.
    fn file(&mut self, path: &Path, name: &str, file: &Contents) -> Result<bool> {
        let path = path.to_string_lossy();
        let mut has_images = false;
        container::visit_images(&path, file, &mut |images| {
            has_images = true;
            self.seen.extend(images.iter().map(|image| image.entry.architecture));
            let wanted: Vec<_> = images
                .iter()
                .filter(|image| self.options.filter.keeps_architecture(image.entry.architecture))
                .collect();
            // Images after a bad one are skipped, and those before it are not, so each run reports the same error.
            let first_bad = AtomicUsize::new(usize::MAX);
            let read = |(index, image): (usize, &&Found<'_>)| {
                let unit = (index < first_bad.load(Relaxed)).then(|| self.unit(image, file))?;
                Some(unit.inspect_err(|_| _ = first_bad.fetch_min(index, Relaxed)))
            };
            let units: Vec<_> = wanted.par_iter().enumerate().with_max_len(1).filter_map(read).collect();
            for (image, unit) in wanted.into_iter().zip(units) {
                let mut unit = unit.map_err(|error| error.within(image))?;
                unit.image.source = image.place.to_string().replacen(&*path, name, 1);
                self.units.entry(image.entry.architecture).or_default().push(unit);
            }
            Ok(())
        })?;
        Ok(has_images)
    }

    fn unit(&self, image: &Found<'_>, file: &Contents) -> Result<Unit> {
        let buffers = || self.buffers.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        let mut buffer = buffers().pop().unwrap_or_else(|| vec![0; BUFFER_BYTES]);
        let bytes = input::unpack(image, &mut buffer)?;
        let mut unit = analyse(image, bytes)?;
        unit.image.stored_bytes = image.entry.stored_bytes as u64;
        unit.image.unpacked_bytes = bytes.len() as u64;
        buffers().push(buffer);
        file.release(image.entry.payload);
        Ok(unit)
    }
}

fn analyse(image: &Found<'_>, bytes: &[u8]) -> Result<Unit> {
    let opaque = |reason: &str| Ok(Unit::opaque(Opaque { reason: reason.to_owned(), fingerprint: Digest::of(bytes) }));
    match image.entry.architecture.kind {
        CodeKind::LtoIr => opaque("LTO IR"),
        CodeKind::Other(_) => opaque("an unknown kind of entry"),
        _ if image.entry.compression == Compression::Unknown => opaque("an unknown compression"),
        CodeKind::Cubin if Cubin::is_unknown_version(bytes) => opaque("an unknown cubin version"),
        CodeKind::Cubin => identity::cubin::unit(&Cubin::parse(bytes)?),
        CodeKind::Ptx => match parse_ptx(image, bytes) {
            Ok(module) => Ok(identity::ptx::unit(&module)),
            Err(error) if error.kind() == ErrorKind::Unsupported => opaque(error.message()),
            Err(error) => {
                let place = error.location();
                Err(Error::new(format!("line {}, column {}: {}", place.line, place.column, error.message())))
            }
        },
    }
}

/// PTX in a fatbin has been through ptxas. A file of its own may have been edited, so its bodies are checked too.
fn parse_ptx(image: &Found<'_>, bytes: &[u8]) -> std::result::Result<Module, ptxlab_ptx::Error> {
    let module = Module::parse("", bytes)?;
    for function in module.functions.iter().filter(|function| image.in_fatbin.is_none() && function.body.is_some()) {
        module.body(function)?;
    }
    Ok(module)
}

fn assemble(mut units: Vec<Unit>) -> Code {
    identity::link(&mut units);
    let (mut images, mut functions) = (Vec::new(), Vec::new());
    for (image, unit) in units.into_iter().enumerate() {
        images.push(unit.image);
        functions
            .extend(unit.functions.into_iter().map(|defined| (defined.name, Function { image, ..defined.function })));
    }
    let mut copies = foldhash::HashMap::default();
    let numbers: Vec<u32> =
        functions.iter().map(|(name, _)| *copies.entry(name).and_modify(|n| *n += 1).or_insert(1)).collect();
    // A name that itself ends like a number gets one too, or it could pass for a copy.
    for ((key, _), number) in functions.iter_mut().zip(numbers) {
        if number > 1 || mangled_name(key) != key {
            *key += &format!("#{number}");
        }
    }
    Code { functions: functions.into_iter().collect(), images }
}
