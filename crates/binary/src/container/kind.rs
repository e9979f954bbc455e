//! Tells the kind of a file from its first bytes.

use object::FileKind;

use crate::cubin::Cubin;
use crate::{Architecture, CodeKind, fatbin};

/// How much of a file is looked at. PTX may start with this many bytes of comments.
pub(super) const PREFIX_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Ptx(Architecture),
    Cubin,
    Fatbin,
    Host,
    Archive,
    Zip,
}

impl Kind {
    pub fn of(bytes: &[u8]) -> Option<Self> {
        let bytes = &bytes[..bytes.len().min(PREFIX_BYTES)];
        let starts_with = |magics: &[&[u8]]| magics.iter().any(|magic| bytes.starts_with(magic));
        if Cubin::is_cubin(bytes) {
            Some(Self::Cubin)
        } else if starts_with(&[&fatbin::MAGIC]) {
            Some(Self::Fatbin)
        } else if starts_with(&[b"!<arch>\n", b"!<thin>\n"]) {
            Some(Self::Archive)
        } else if starts_with(&[b"PK\x03\x04"]) {
            Some(Self::Zip)
        } else if starts_with(&[b"\x7fELF"]) || is_windows_code(bytes) {
            Some(Self::Host)
        } else {
            ptx_target(bytes).map(Self::Ptx)
        }
    }
}

fn is_windows_code(bytes: &[u8]) -> bool {
    match FileKind::parse(bytes) {
        Ok(FileKind::Pe32 | FileKind::Pe64 | FileKind::CoffBig) => true,
        // The magic number of COFF is two bytes, which other files start with too. Objects have no optional header.
        Ok(FileKind::Coff) => crate::u16_at(bytes, 16) == Some(0),
        _ => false,
    }
}

/// PTX starts with `.version` and `.target`. A target that is missing gives number 0, and the parser says more.
fn ptx_target(bytes: &[u8]) -> Option<Architecture> {
    let text = String::from_utf8_lossy(bytes);
    let mut rest = text.trim_start_matches('\u{feff}');
    let mut words = std::iter::from_fn(|| {
        loop {
            rest = rest.trim_start_matches(|c: char| c.is_whitespace() || c == ',');
            rest = match rest.get(..2) {
                Some("//") => &rest[rest.find(['\n', '\r'])?..],
                Some("/*") => rest[2..].split_once("*/")?.1,
                _ if rest.starts_with('#') => rest.split_once('\n')?.1,
                _ => break,
            };
        }
        let word;
        (word, rest) = rest.split_at(rest.find(|c: char| c.is_whitespace() || ",/".contains(c)).unwrap_or(rest.len()));
        Some(word).filter(|word| !word.is_empty())
    });
    words.next().filter(|&word| word == ".version")?;
    let target = words.take(8).find_map(|word| word.parse::<Architecture>().ok());
    Some(Architecture { kind: CodeKind::Ptx, sm: target.map_or(0, |t| t.sm), suffix: target.and_then(|t| t.suffix) })
}
