//! Finds the device code in whatever a build produces, from a bare PTX file to a wheel of libraries.

mod files;
mod host;
mod kind;

use std::fmt;
use std::io::{Cursor, Read};
use std::sync::Arc;

pub use files::{Contents, files_under};
use kind::Kind;
use object::read::archive::ArchiveFile;

use crate::cubin::Cubin;
use crate::fatbin::Entry;
use crate::{Architecture, CodeKind, Error, Result};

/// How deep archives and wheels may nest.
pub const MAX_DEPTH: usize = 4;
/// The largest member of a wheel that is unpacked.
pub const MAX_MEMBER_BYTES: u64 = 4 << 30;
/// How many times its own size a file may unpack to, beyond [`FREE_UNPACKED_BYTES`].
pub const MAX_WHEEL_RATIO: u64 = 50;
/// What any wheel may unpack to.
pub const FREE_UNPACKED_BYTES: u64 = 256 << 20;

/// A file, or a member of one: `lib.a(scan.o)`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    /// The file as the caller named it, then a name for each level of members.
    pub names: Arc<[String]>,
}

impl Place {
    fn member(&self, name: impl Into<String>) -> Self {
        Self { names: self.names.iter().cloned().chain([name.into()]).collect() }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.names.join("("), ")".repeat(self.names.len() - 1))
    }
}

/// A cubin, PTX module or other piece of device code, and where it was found.
#[derive(Clone, Debug)]
pub struct Image<'a> {
    /// The file or member.
    pub place: Place,
    /// The offset of its fatbin there, and its number in that fatbin, from 1.
    pub in_fatbin: Option<(usize, usize)>,
    /// The code, still packed.
    pub entry: Entry<'a>,
}

impl fmt::Display for Image<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.place)?;
        let Some((offset, number)) = self.in_fatbin else { return Ok(()) };
        write!(f, ": fatbin at {offset:#x}, entry {number} ({})", self.entry.architecture)
    }
}

/// Whether `bytes` are of a kind that can hold device code.
pub fn is_known(bytes: &[u8]) -> bool {
    Kind::of(bytes).is_some()
}

/// Hands the images of the file called `name` to `visit`, in order. A file of an unknown kind has none.
///
/// They come in batches, because only one member of a wheel is kept unpacked at a time.
pub fn visit_images(name: &str, bytes: &[u8], visit: &mut dyn FnMut(&[Image<'_>]) -> Result<()>) -> Result<()> {
    let unpack_budget = FREE_UNPACKED_BYTES + bytes.len() as u64 * MAX_WHEEL_RATIO;
    Walker { visit, unpack_budget }.file(bytes, &Place { names: Arc::new([name.to_owned()]) })
}

struct Walker<'v> {
    visit: &'v mut dyn FnMut(&[Image<'_>]) -> Result<()>,
    unpack_budget: u64,
}

impl Walker<'_> {
    fn file(&mut self, bytes: &[u8], place: &Place) -> Result<()> {
        let mut images = Vec::new();
        self.collect(bytes, place, &mut images)?;
        if images.is_empty() { Ok(()) } else { (self.visit)(&images) }
    }

    fn collect<'a>(&mut self, bytes: &'a [u8], place: &Place, images: &mut Vec<Image<'a>>) -> Result<()> {
        let within = |error: Error| error.within(place);
        if place.names.len() > MAX_DEPTH + 1 {
            return Err(within(Error::new(format!("archives are nested more than {MAX_DEPTH} deep"))));
        }
        let bare =
            |architecture| Image { place: place.clone(), in_fatbin: None, entry: Entry::bare(architecture, bytes) };
        match Kind::of(bytes) {
            Some(Kind::Ptx(architecture)) => images.push(bare(architecture)),
            Some(Kind::Cubin) if Cubin::is_unknown_version(bytes) => {
                images.push(bare(Architecture { kind: CodeKind::Cubin, sm: 0, suffix: None }));
            }
            Some(Kind::Cubin) => images.push(bare(Cubin::parse(bytes).map_err(within)?.architecture)),
            Some(Kind::Fatbin) => images.extend(host::fatbin_run(bytes, 0, place).map_err(within)?),
            Some(Kind::Host) => images.extend(host::images(bytes, place).map_err(within)?),
            Some(Kind::Archive) => {
                for (name, member) in archive_members(bytes).map_err(within)? {
                    self.collect(member, &place.member(name), images)?;
                }
            }
            Some(Kind::Zip) => self.wheel(bytes, place)?,
            None => reject_if_named_as_device_code(place)?,
        }
        Ok(())
    }

    fn wheel(&mut self, bytes: &[u8], place: &Place) -> Result<()> {
        let corrupt = |place: &Place, error: &dyn fmt::Display| {
            Error::new(format!("truncated or corrupt ({error})")).within(place)
        };
        let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(|error| corrupt(place, &error))?;
        for index in 0..archive.len() {
            let mut member =
                archive.by_index(index).map_err(|e| corrupt(&place.member(format!("#{}", index + 1)), &e))?;
            let place = place.member(String::from_utf8_lossy(member.name_raw()));
            let (size, mut contents) = (member.size(), Vec::new());
            let mut read = |limit: u64, contents: &mut Vec<u8>| {
                member.by_ref().take(limit).read_to_end(contents).map_err(|error| corrupt(&place, &error))
            };
            read(kind::PREFIX_BYTES as u64, &mut contents)?;
            if is_known(&contents) {
                let limit = self.unpack_budget.min(MAX_MEMBER_BYTES);
                if size > limit {
                    return Err(Error::new(format!("it claims {size} bytes, over the limit of {limit}")).within(&place));
                }
                self.unpack_budget -= size;
                contents.reserve_exact((size as usize).saturating_sub(contents.len()));
                // Asking for more than is left reaches the end, where the checksum is compared.
                read((size + 1).saturating_sub(contents.len() as u64), &mut contents)?;
                if contents.len() as u64 != size {
                    return Err(corrupt(&place, &format!("it does not unpack to the {size} bytes that it claims")));
                }
            }
            self.file(&contents, &place)?;
        }
        Ok(())
    }
}

fn archive_members(bytes: &[u8]) -> Result<Vec<(String, &[u8])>> {
    let archive = ArchiveFile::parse(bytes)?;
    if archive.is_thin() {
        return Err(Error::new("a thin archive holds no code; name its objects, or their folder"));
    }
    let mut members = Vec::new();
    for member in archive.members() {
        let within = |error: object::Error| Error::from(error).within(format!("member {}", members.len() + 1));
        let member = member.map_err(within)?;
        let data = member.data(bytes).map_err(within)?;
        members.push((String::from_utf8_lossy(member.name()).into_owned(), data));
    }
    // Only the index shows that an archive was cut between two members.
    for symbol in archive.symbols()?.into_iter().flatten() {
        if symbol?.offset().0 >= bytes.len() as u64 {
            return Err(Error::new(format!("truncated after member {}", members.len())));
        }
    }
    Ok(members)
}

/// Other files in a folder or wheel are passed over, but an emptied `kernel.cubin` must not pass for removed code.
fn reject_if_named_as_device_code(place: &Place) -> Result<()> {
    let extension = place.names.last().and_then(|name| name.rsplit_once('.')).map(|(_, extension)| extension);
    match extension {
        Some(kind @ ("ptx" | "cubin" | "fatbin")) => {
            Err(Error::new(format!("it does not start as a .{kind} file does")).within(place))
        }
        _ => Ok(()),
    }
}
