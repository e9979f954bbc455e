//! Puts the library that the executable carries into a folder where the loader can find it.

use std::io::{self, Write};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::cli::replacement::Replacement;

static LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libcuda.so"));
pub const FILE: &str = "libcuda.so.1";
const LINKS: [&str; 4] = ["libcuda.so", "libcudart.so", "libcudart.so.12", "libcudart.so.13"];

pub enum Folder {
    /// Named after the library's contents, and shared by all runs.
    Cached(PathBuf),
    /// For users without a home that they can write to, as in many containers.
    Temporary(TempDir),
}

impl Folder {
    pub fn prepare() -> Result<Self> {
        ensure!(!LIBRARY.is_empty(), "this ptxlab was built with PTXLAB_CHECK_ONLY set, so it has no library");
        if let Some(folder) =
            cache().filter(|folder| is_listable(folder)).filter(|folder| is_complete(folder) || unpack(folder).is_ok())
        {
            return Ok(Self::Cached(folder));
        }
        let temporary = TempDir::with_prefix("ptxlab-").and_then(|folder| unpack(folder.path()).map(|()| folder));
        let usable = temporary.ok().filter(|folder| is_listable(folder.path())).map(Self::Temporary);
        usable.context("cannot unpack libcuda.so.1; set XDG_CACHE_HOME to a writable folder without spaces or colons")
    }

    pub fn path(&self) -> &Path {
        match self {
            Self::Cached(path) => path,
            Self::Temporary(folder) => folder.path(),
        }
    }
}

fn cache() -> Option<PathBuf> {
    let chosen = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    Some(chosen.or_else(|| Some(env::home_dir()?.join(".cache")))?.join("ptxlab").join(env!("LIBCUDA_HASH")))
}

/// The loader's lists have no way to quote their separators.
fn is_listable(folder: &Path) -> bool {
    !folder.to_string_lossy().contains([' ', ':', ';'])
}

fn is_complete(folder: &Path) -> bool {
    let is_whole = |name: &&str| fs::metadata(folder.join(name)).is_ok_and(|file| file.len() == LIBRARY.len() as u64);
    LINKS.iter().all(is_whole)
}

/// Other processes may be doing the same, or using the result.
fn unpack(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let mut replacement = Replacement::new(&folder.join(FILE))?;
    replacement.file().write_all(LIBRARY)?;
    replacement.commit()?;
    LINKS.iter().try_for_each(|link| match symlink(FILE, folder.join(link)) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        result => result,
    })
}
