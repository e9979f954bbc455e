//! Writing a file completely or not at all.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::{self, Path, PathBuf};

use tempfile::NamedTempFile;

/// New contents for a path. Dropping it leaves the path as it was.
pub enum Replacement {
    /// A file beside the path, to be renamed over it.
    Staged(NamedTempFile, PathBuf),
    /// A pipe or device, such as /dev/stdout, which has no contents to keep.
    Direct(File),
}

impl Replacement {
    pub fn new(path: &Path) -> io::Result<Self> {
        let existing = fs::metadata(path).ok();
        if let Some(existing) = &existing {
            // Renaming would succeed even over a read-only file.
            let file = OpenOptions::new().write(true).open(path)?;
            if !existing.is_file() {
                return Ok(Self::Direct(file));
            }
        }
        // A symbolic link stays, and its target is replaced.
        let path = fs::canonicalize(path).or_else(|_| path::absolute(path))?;
        let folder = path.parent().unwrap_or(&path);
        let staged = tempfile::Builder::new().prefix(".ptxlab-").make_in(folder, |name| File::create_new(name))?;
        if let Some(existing) = existing {
            staged.as_file().set_permissions(existing.permissions())?;
        }
        Ok(Self::Staged(staged, path))
    }

    /// Finds out ahead whether a path can be written.
    pub fn probe(path: &Path) -> io::Result<()> {
        // Opening a pipe twice would end its reader.
        let is_pipe = fs::metadata(path).is_ok_and(|existing| !existing.is_file() && !existing.is_dir());
        if is_pipe { Ok(()) } else { Self::new(path).map(drop) }
    }

    pub fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
        let mut replacement = Self::new(path)?;
        replacement.file().write_all(bytes)?;
        replacement.commit()
    }

    pub fn file(&mut self) -> &mut File {
        match self {
            Self::Staged(staged, _) => staged.as_file_mut(),
            Self::Direct(file) => file,
        }
    }

    pub fn commit(self) -> io::Result<()> {
        match self {
            Self::Staged(staged, path) => staged.persist(path).map(drop).map_err(|failure| failure.error),
            Self::Direct(_) => Ok(()),
        }
    }
}
