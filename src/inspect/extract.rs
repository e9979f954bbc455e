use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::{CodeKind, Error, Report, Result, input};

/// Writes the images that hold the report's functions, and its opaque ones, to `folder`. Returns their paths.
///
/// A file that is already there with other contents is an error, and stays as it is.
pub fn extract(report: &Report, folder: &Path) -> Result<Vec<PathBuf>> {
    let with_functions: HashSet<_> = report.functions().map(|(architecture, _, f)| (architecture, f.image)).collect();
    let wanted = |architecture, index: usize| {
        let image = report.architectures.get(&architecture).and_then(|code| code.images.get(index));
        with_functions.contains(&(architecture, index)) || image.is_some_and(|image| image.opaque.is_some())
    };
    let mut paths = Vec::new();
    input::for_each_image(&report.input, wanted, |image, index, bytes| {
        let architecture = image.entry.architecture;
        let extension = match architecture.kind {
            CodeKind::Cubin => "cubin",
            CodeKind::Ptx => "ptx",
            CodeKind::LtoIr | CodeKind::Other(_) => "bin",
        };
        let stem = plain_stem(image.place.names.last().map_or("", String::as_str));
        let path = folder.join(format!("{stem}.{}.{architecture}.{extension}", index + 1));
        fs::create_dir_all(folder).map_err(|error| Error::new(error).within(folder.display()))?;
        write_new(&path, bytes).map_err(|error| Error::new(error).within(path.display()))?;
        paths.push(path);
        Ok(())
    })?;
    Ok(paths)
}

/// A member's name comes from the archive, and must not steer where we write.
fn plain_stem(name: &str) -> String {
    const MAX_LENGTH: usize = 100;
    let file = name.rsplit(['/', '\\']).next().unwrap_or_default();
    let stem = file.split('.').find(|part| !part.is_empty()).unwrap_or("image");
    stem.chars().take(MAX_LENGTH).map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect()
}

fn write_new(path: &Path, bytes: &[u8]) -> io::Result<()> {
    match File::create_new(path) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => match fs::read(path)? == bytes {
            true => Ok(()),
            false => Err(io::Error::other("it exists with other contents; remove it or choose another folder")),
        },
        file => file?.write_all(bytes),
    }
}
