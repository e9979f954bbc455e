//! The smallest files of each format that hold given bytes.

use std::io::{Cursor, Write};

pub const PTX: u16 = 1;
pub const CUBIN: u16 = 2;
pub const LZ4: u64 = 0x2000;
pub const ZSTD: u64 = 0x8000;

/// A header of `size` zero bytes, with these numbers at these offsets.
fn header(size: usize, fields: &[(usize, u64)]) -> Vec<u8> {
    let mut bytes = vec![0; size + 8];
    for &(offset, value) in fields {
        bytes[offset..].iter_mut().zip(value.to_le_bytes()).for_each(|(byte, new)| *byte |= new);
    }
    bytes[..size].to_vec()
}

/// A fatbin of one entry for sm_90. `unpacked` is the size that a packed entry claims.
pub fn fatbin(kind: u16, flags: u64, payload: &[u8], unpacked: u64) -> Vec<u8> {
    let padded = payload.len().next_multiple_of(8) as u64;
    let packed = if unpacked == 0 { 0 } else { payload.len() as u64 };
    let entry =
        [(0, kind.into()), (2, 0x101), (4, 64), (8, padded), (16, packed), (28, 90), (40, flags), (56, unpacked)];
    let mut bytes = [header(16, &[(0, 0xBA55_ED50), (4, 1), (6, 16), (8, 64 + padded)]), header(64, &entry)].concat();
    bytes.extend(payload);
    bytes.resize(80 + padded as usize, 0);
    bytes
}

/// An x86-64 ELF file with these sections: an object, or else a shared library.
pub fn elf(is_object: bool, sections: &[(&str, &[u8])]) -> Vec<u8> {
    let names: String = sections.iter().map(|(name, _)| format!("\0{name}")).chain(["\0".to_owned()]).collect();
    let (mut contents, mut table, mut name) = (names.clone().into_bytes(), vec![0; 64], 1);
    table.extend(header(64, &[(4, 3), (24, 64), (32, names.len() as u64)]));
    for (title, bytes) in sections {
        table.extend(header(64, &[(0, name), (4, 1), (24, 64 + contents.len() as u64), (32, bytes.len() as u64)]));
        contents.extend(*bytes);
        name += title.len() as u64 + 1;
    }
    let (kind, count) = (if is_object { 1 } else { 3 }, sections.len() as u64 + 2);
    let identity = (0, u64::from_le_bytes(*b"\x7fELF\x02\x01\x01\0"));
    let fields = [identity, (16, kind), (18, 62), (40, 64 + contents.len() as u64), (58, 64), (60, count), (62, 1)];
    [header(64, &fields), contents, table].concat()
}

/// A 64-bit Windows library with one section.
pub fn dll(name: &[u8; 8], bytes: &[u8]) -> Vec<u8> {
    let size = bytes.len() as u64;
    let dos = header(64, &[(0, 0x5a4d), (60, 64)]);
    let coff = header(24, &[(0, 0x4550), (4, 0x8664), (6, 1), (20, 112), (22, 0x2002)]);
    let section = header(40, &[(0, u64::from_le_bytes(*name)), (8, size), (12, 0x1000), (16, size), (20, 240)]);
    [dos, coff, header(112, &[(0, 0x20b)]), section, bytes.to_vec()].concat()
}

pub fn archive(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut bytes = b"!<arch>\n".to_vec();
    for (name, member) in members {
        writeln!(bytes, "{:<16}{:<12}{:<6}{:<6}{:<8}{:<10}`", format!("{name}/"), 0, 0, 0, 644, member.len()).unwrap();
        bytes.extend(*member);
        bytes.resize(bytes.len().next_multiple_of(2), b'\n');
    }
    bytes
}

pub fn wheel(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut wheel = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, member) in members {
        wheel.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        wheel.write_all(member).unwrap();
    }
    wheel.finish().unwrap().into_inner()
}

/// A PTX module with these declarations.
pub fn ptx(declarations: &str) -> Vec<u8> {
    format!(".version 8.0\n.target sm_90\n.address_size 64\n{declarations}\n").into_bytes()
}
