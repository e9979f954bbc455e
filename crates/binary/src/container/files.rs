//! Files and folders on disk.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::Read;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use memmap2::Mmap;

use crate::{Error, Result};

/// The most that is read from a pipe.
const MAX_PIPED_BYTES: u64 = 4 << 30;

/// The contents of a file. A regular file is mapped, so that only the pages in use are read.
#[derive(Debug)]
pub struct Contents(Storage);

#[derive(Debug)]
enum Storage {
    Mapped(Mmap),
    Read(Vec<u8>),
}

impl Contents {
    /// Opens a file or reads a pipe to its end.
    pub fn open(path: &Path) -> Result<Self> {
        Self::try_open(path).map(Self).map_err(|error| Error::new(error).within(path.display()))
    }

    #[allow(unsafe_code)]
    fn try_open(path: &Path) -> std::io::Result<Storage> {
        let file = File::open(path)?;
        if file.metadata()?.is_file() {
            // SAFETY: the map is only read. As with any reader that maps files, another process must not rewrite
            // the file meanwhile.
            return Ok(Storage::Mapped(unsafe { Mmap::map(&file) }?));
        }
        let mut bytes = Vec::new();
        if file.take(MAX_PIPED_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_PIPED_BYTES {
            return Err(std::io::Error::other(format!("a pipe may carry at most {MAX_PIPED_BYTES} bytes")));
        }
        Ok(Storage::Read(bytes))
    }

    /// Lets the system take back the memory under `part`, which stays readable. Other memory is left alone.
    #[allow(unsafe_code)]
    #[cfg_attr(not(unix), allow(unused_variables))]
    pub fn release(&self, part: &[u8]) {
        #[cfg(unix)]
        if let Storage::Mapped(map) = &self.0
            && map.as_ptr_range().contains(&part.as_ptr())
        {
            let offset = part.as_ptr().addr() - map.as_ptr().addr();
            // SAFETY: the range lies in a read-only map of a file, so a page that is dropped comes back the same.
            _ = unsafe { map.unchecked_advise_range(memmap2::UncheckedAdvice::DontNeed, offset, part.len()) };
        }
    }
}

impl Deref for Contents {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match &self.0 {
            Storage::Mapped(map) => map,
            Storage::Read(bytes) => bytes,
        }
    }
}

/// The regular files under `folder`, sorted. Links to folders are not followed, and a file that several links lead to,
/// as a versioned library does, is listed once.
pub fn files_under(folder: &Path) -> Result<Vec<PathBuf>> {
    let (mut files, mut links, mut pending) = (Vec::new(), Vec::new(), vec![folder.to_owned()]);
    while let Some(folder) = pending.pop() {
        let within = |error| Error::new(error).within(folder.display());
        for entry in fs::read_dir(&folder).map_err(within)? {
            let entry = entry.map_err(within)?;
            match entry.file_type().map_err(within)? {
                kind if kind.is_dir() => pending.push(entry.path()),
                kind if kind.is_file() => files.push(entry.path()),
                _ if entry.path().is_file() => links.push(entry.path()),
                _ => {}
            }
        }
    }
    links.sort();
    files.append(&mut links);
    let mut seen = HashSet::new();
    files.retain(|path| seen.insert(fs::canonicalize(path).unwrap_or_else(|_| path.clone())));
    files.sort();
    Ok(files)
}
