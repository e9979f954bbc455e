//! Arrays in .npy and raw files.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, WriteOptions, WriterBuilder};
use ptxlab::Device;

use super::array::{Array, Element};
use super::number::{Kind, TYPES, Type};

const MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy itself reads no header over 10,000 bytes unless told to.
const MAX_HEADER_BYTES: usize = 1 << 16;
/// Enough for records three deep. The header's parser is recursive.
const MAX_HEADER_NESTING: i32 = 8;

/// Reads a .npy file, or any other as bytes.
pub fn read(device: &Device, path: &Path) -> Result<Array> {
    let mut file = open(path)?;
    if file.fill_buf()?.starts_with(MAGIC) {
        return read_npy(device, file);
    }
    match path.extension().and_then(|extension| extension.to_str()).map(str::to_lowercase).as_deref() {
        Some("npy") => bail!("it does not start as a .npy file does"),
        Some("npz") => bail!("a .npz file is an archive; save the array alone with numpy.save"),
        Some("csv" | "tsv" | "txt" | "json") => {
            bail!("numbers are not read from text; save them with numpy.save, or pass the bytes with raw:u8:FILE")
        }
        _ => read_raw(device, Type::named("u8")?, path),
    }
}

pub fn read_raw(device: &Device, ty: &'static Type, path: &Path) -> Result<Array> {
    let mut file = open(path)?;
    ensure!(!file.fill_buf()?.starts_with(MAGIC), "it is a .npy file, whose header would be read as values");
    let size = remaining(&mut file).context("a raw file cannot be a pipe, since its size must be known")?;
    ensure!(size.is_multiple_of(ty.size as u64), "its {size} bytes are not a whole number of {ty} values");
    let array = Array::zeros(device, Element::Number(ty), vec![size / ty.size as u64])?;
    array.write_chunks(|chunk| Ok(file.read_exact(chunk)?))?;
    Ok(array)
}

/// Asks `proceed` before each chunk.
pub fn write_npy(file: &mut File, array: &Array, proceed: impl Fn() -> Result<()>) -> Result<()> {
    let dtype = match &array.element {
        Element::Number(ty) => DType::Plain(ty.descr.parse()?),
        Element::Opaque(dtype, _) => dtype.clone(),
    };
    let file = WriteOptions::new_header_only().dtype(dtype).shape(&array.shape).writer(file).write_header_only()?;
    array.read_chunks(|chunk| proceed().and_then(|()| Ok(file.write_all(chunk)?)))
}

fn open(path: &Path) -> Result<BufReader<File>> {
    Ok(BufReader::new(File::open(path).context("cannot open the file")?))
}

/// The bytes after the current position, unless it is a pipe.
fn remaining(file: &mut BufReader<File>) -> Option<u64> {
    let size = file.get_ref().metadata().ok().filter(|metadata| metadata.is_file())?.len();
    Some(size.saturating_sub(file.stream_position().ok()?))
}

fn read_npy(device: &Device, mut file: BufReader<File>) -> Result<Array> {
    let header = read_header(&mut file).context("cannot read its .npy header")?;
    let (element, swapped_width) = element_of(header.dtype())?;
    let (needed, found) = (element.total(header.shape())? as u64, remaining(&mut file));
    if let Some(found) = found {
        ensure!(found == needed, "its header promises {needed} bytes of data, but {found} follow");
    }
    let array = Array::zeros(device, element, header.shape().to_vec())?;
    let to_little_endian = |chunk: &mut [u8]| {
        if let Some(width) = swapped_width {
            chunk.chunks_exact_mut(width).for_each(<[u8]>::reverse);
        }
    };
    if header.order() == Order::Fortran && needed > 0 {
        ensure!(found.is_some(), "an array in Fortran order cannot come from a pipe");
        read_transposed(&array, &mut file, TRANSPOSE_BYTES.max(array.buffer.len() / 32), to_little_endian)?;
    } else {
        array.write_chunks(|chunk| Ok(file.read_exact(chunk).map(|()| to_little_endian(chunk))?))?;
    }
    Ok(array)
}

/// Bounds the header's size and nesting before it is parsed.
fn read_header(file: &mut impl Read) -> Result<NpyHeader> {
    let mut bytes = vec![0; 12];
    file.read_exact(&mut bytes)?;
    let size = match bytes[6] {
        1 => 10 + usize::from(u16::from_le_bytes([bytes[8], bytes[9]])),
        _ => 12 + u32::from_le_bytes([bytes[8], bytes[9], bytes[10], bytes[11]]) as usize,
    };
    ensure!((12..=MAX_HEADER_BYTES).contains(&size), "it claims {size} bytes, and the limit is {MAX_HEADER_BYTES}");
    bytes.resize(size, 0);
    file.read_exact(&mut bytes[12..])?;
    let mut depth = 0;
    for byte in &bytes[10..] {
        depth = (depth + i32::from(b"([{".contains(byte)) - i32::from(b")]}".contains(byte))).max(0);
        ensure!(depth <= MAX_HEADER_NESTING, "it nests more than {MAX_HEADER_NESTING} deep");
    }
    // The parser's message quotes the header, over several lines.
    let first_line = |error: io::Error| error.to_string().lines().next().unwrap_or_default().to_owned();
    NpyHeader::from_reader(&bytes[..]).map_err(|error| anyhow::anyhow!("{}", ptxlab_ptx::printable(&first_line(error))))
}

/// Gives the width of the pieces whose bytes must be reversed too.
fn element_of(dtype: DType) -> Result<(Element, Option<usize>)> {
    ensure!(!dtype.uses_pickled_array(), "it holds Python objects, not numbers");
    let size = dtype.num_bytes().filter(|&size| size > 0).context("its elements have no size")?;
    if let DType::Plain(plain) = &dtype {
        let same = |ty: &&Type| ty.descr[1..] == plain.to_string()[1..] && plain.type_char() != TypeChar::RawData;
        if let Some(ty) = TYPES.iter().find(same) {
            let width = if ty.kind == Kind::Complex { size / 2 } else { size };
            return Ok((Element::Number(ty), (plain.endianness() == Endianness::Big).then_some(width)));
        }
    }
    ensure!(!has_big_endian(&dtype), "it has big-endian parts; convert it with a.astype(a.dtype.newbyteorder('<'))");
    Ok((Element::Opaque(dtype, size), None))
}

fn has_big_endian(dtype: &DType) -> bool {
    match dtype {
        DType::Plain(plain) => plain.endianness() == Endianness::Big,
        DType::Array(_, element) => has_big_endian(element),
        DType::Record(fields) => fields.iter().any(|field| has_big_endian(&field.dtype)),
    }
}

/// The least that a pass over a Fortran-order file fills. Large arrays take a share instead, to bound the passes.
const TRANSPOSE_BYTES: usize = 8 << 20;

/// Reads Fortran order into C order. Each pass gathers some whole rows, moving only forward through the file.
fn read_transposed(array: &Array, file: &mut BufReader<File>, budget: usize, fix: impl Fn(&mut [u8])) -> Result<()> {
    let size = array.element.size();
    let shape: Vec<usize> = array.shape.iter().map(|&size| size as usize).collect();
    // A row spans as many of the last axes as fit.
    let fits = |&axis: &usize| shape[axis..].iter().product::<usize>() * size <= budget;
    let (outer, inner) = shape.split_at((0..shape.len()).find(fits).unwrap_or(shape.len()));
    let (rows, row_len) = (outer.iter().product::<usize>(), inner.iter().product::<usize>());
    let rows_in_a_pass = (budget / (row_len * size + size_of::<(usize, usize)>())).max(1);

    let mut position = 0;
    for first in (0..rows).step_by(rows_in_a_pass) {
        let pass = 0..rows_in_a_pass.min(rows - first);
        let mut wanted: Vec<_> = pass.map(|row| (reverse_axes(first + row, outer.iter().rev()), row)).collect();
        wanted.sort_unstable();
        let mut chunk = vec![0; wanted.len() * row_len * size];
        for stored_column in 0..row_len {
            let column = reverse_axes(stored_column, inner.iter());
            for &(stored_row, row) in &wanted {
                let start = ((stored_column * rows + stored_row) * size) as i64;
                file.seek_relative(start - position)?;
                file.read_exact(&mut chunk[(row * row_len + column) * size..][..size])?;
                position = start + size as i64;
            }
        }
        fix(&mut chunk);
        array.buffer.write(first * row_len * size, &chunk)?;
    }
    Ok(())
}

/// Turns an index whose axes vary fastest first, as given, into one whose axes vary in the opposite order.
fn reverse_axes<'a>(mut index: usize, axes: impl Iterator<Item = &'a usize>) -> usize {
    axes.fold(0, |reversed, size| {
        let digit = index % size;
        index /= size;
        reversed * size + digit
    })
}

#[cfg(test)]
mod tests {
    use rand_pcg::Pcg64Mcg;
    use rand_pcg::rand_core::{Rng, SeedableRng};

    use super::*;

    #[test]
    fn fortran_order_is_undone_whatever_fits_in_a_pass() {
        let stored: Vec<u8> = (0..60).collect();
        let indices = (0..3).flat_map(|i| (0..4).flat_map(move |j| (0..5).map(move |k| (i, j, k))));
        let expected: Vec<u8> = indices.map(|(i, j, k)| i + 3 * j + 12 * k).collect();
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(&stored).unwrap();
        let mut file = BufReader::new(file);
        for budget in 1..130 {
            let element = Element::Number(Type::named("u8").unwrap());
            let array = Array::zeros(&Device::cpu().unwrap(), element, vec![3, 4, 5]).unwrap();
            file.rewind().unwrap();
            read_transposed(&array, &mut file, budget, |_| {}).unwrap();
            assert_eq!(array.buffer.to_vec().unwrap(), expected, "{budget}");
        }
    }

    #[test]
    fn a_damaged_header_is_read_or_refused() {
        let original = include_bytes!("../../../tests/data/npy/record.npy");
        let mut random = Pcg64Mcg::seed_from_u64(1);
        let mut refused = 0;
        for _ in 0..2000 {
            let mut bytes = original.to_vec();
            let mut pick = |below: usize| random.next_u32() as usize % below;
            for _ in 0..=pick(3) {
                bytes[6 + pick(120)] = b"\x00\x02\xff()[]{},:'-09<>Vf "[pick(20)];
            }
            let read =
                read_header(&mut &bytes[..]).and_then(|header| element_of(header.dtype())?.0.total(header.shape()));
            refused += usize::from(read.is_err());
        }
        assert!((100..2000).contains(&refused), "{refused}");
    }
}
