//! Just enough of the machine code to find the operands that read constant banks.
//!
//! From sm_70 an instruction has 16 bytes. On sm_50 to sm_62 it has 8, and every fourth word is for the scheduler.

use std::ops::Range;

/// The bank that holds a unit's `__constant__` variables.
pub const USER_BANK: u32 = 3;
/// The bank that holds the addresses of a unit's global variables and imported functions.
pub const ADDRESS_BANK: u32 = 4;

/// The register that reads as zero.
const RZ: usize = 0xff;

/// A number inside an instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    /// The offset of the instruction in the code.
    pub instruction: usize,
    /// The bits of its first 64-bit word.
    bits: Range<u32>,
}

impl Field {
    /// Zeroes the field in a copy of the code that it was found in.
    pub fn clear(&self, code: &mut [u8]) {
        let mask = ((1_u64 << self.bits.len()) - 1) << self.bits.start;
        for (byte, mask) in code[self.instruction..].iter_mut().zip(mask.to_le_bytes()) {
            *byte &= !mask;
        }
    }
}

/// A read of [`USER_BANK`] or [`ADDRESS_BANK`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ConstantRead {
    /// A read at an offset that the code spells out.
    Fixed {
        /// The bank.
        bank: u32,
        /// The first byte.
        offset: u64,
        /// How many bytes at least. A load may be wider than one variable.
        size: u64,
        /// Where the offset is spelled.
        field: Field,
    },
    /// A read at an offset that is computed, or through a generic pointer.
    Computed {
        /// The bank.
        bank: u32,
    },
}

/// Calls `found` for each read in `code`. A call to an import loads its address through a register that an earlier
/// instruction set; that counts as a fixed read.
pub fn constant_reads(sm: u32, code: &[u8], mut found: impl FnMut(ConstantRead)) {
    match sm {
        70.. => scan::<16>(sm, code, decode_wide, found),
        50.. => scan::<8>(sm, code, decode_narrow, found),
        _ => [USER_BANK, ADDRESS_BANK].into_iter().for_each(|bank| found(ConstantRead::Computed { bank })),
    }
}

/// A constant operand as it is encoded.
struct Operand {
    bank: u32,
    offset: u64,
    size: u64,
    bits: Range<u32>,
    is_indexed: bool,
}

#[inline]
fn bits(word: u64, range: Range<u32>) -> u64 {
    word >> range.start & ((1 << (range.end - range.start)) - 1)
}

/// The bytes that a load's size field stands for.
#[inline]
fn load_size(field: u64) -> u64 {
    [1, 1, 2, 2, 4, 8, 16, 16][field as usize & 7]
}

#[inline]
fn first_word(instruction: &[u8]) -> u64 {
    crate::u64_at(instruction, 0).unwrap_or_default()
}

fn scan<const WIDTH: usize>(
    sm: u32,
    code: &[u8],
    decode: impl Fn(u32, usize, &[u8; WIDTH]) -> Option<Operand>,
    mut found: impl FnMut(ConstantRead),
) {
    // Where bank 0 keeps the generic address of the user bank.
    let user_window = match sm {
        100.. => 0x120,
        70..90 => 0x50,
        _ => 0xd0,
    };
    let instructions = code.as_chunks::<WIDTH>().0;
    let mut immediates = Immediates { next: 0, by_register: Vec::new() };
    for (index, instruction) in instructions.iter().enumerate() {
        let Some(Operand { bank, offset, size, bits, is_indexed }) = decode(sm, index, instruction) else { continue };
        match bank {
            0 if (offset..offset + size).contains(&user_window) => found(ConstantRead::Computed { bank: USER_BANK }),
            USER_BANK | ADDRESS_BANK if !is_indexed => {
                found(ConstantRead::Fixed { bank, offset, size, field: Field { instruction: index * WIDTH, bits } });
            }
            USER_BANK => found(ConstantRead::Computed { bank }),
            ADDRESS_BANK => found(match immediates.index_of(instructions, index) {
                Some((value, field)) => ConstantRead::Fixed { bank, offset: offset + value, size, field },
                None => ConstantRead::Computed { bank },
            }),
            _ => {}
        }
    }
}

#[inline]
fn decode_wide(sm: u32, _index: usize, instruction: &[u8; 16]) -> Option<Operand> {
    const LDC: u64 = 0xb82;
    const ULDC: u64 = 0xab9;
    const ULDC_INDEXED: u64 = 0xabb;
    const LDCU: u64 = 0x7ac;
    const BAR: u64 = 0xb1d;

    let word = first_word(instruction);
    let opcode = bits(word, 0..12);
    // Branching on the opcode would be mispredicted all the time, so first rule out what cannot matter.
    let may_be_constant = (opcode >> 9 == 3) | (opcode >> 9 == 5);
    let is_low_in_bank_0 = bits(word, 47..59) == 0;
    if !(may_be_constant & (is_low_in_bank_0 | (bits(word, 54..59).wrapping_sub(3) < 2))) {
        return None;
    }
    let has_index = bits(word, 24..32) != RZ as u64;
    let loaded = load_size(u64::from(instruction[9]) >> 1);
    let (range, size, is_indexed) = match opcode {
        LDC => (38..54, loaded, has_index),
        LDCU if sm >= 100 => (37..54, loaded, has_index),
        // From sm_100 only loads read constants.
        _ if sm >= 100 || opcode == BAR => return None,
        ULDC => (38..54, loaded, false),
        ULDC_INDEXED => (38..54, loaded, true),
        _ => (38..54, 1, false),
    };
    Some(Operand { bank: bits(word, 54..59) as u32, offset: bits(word, range.clone()), size, bits: range, is_indexed })
}

#[inline]
fn decode_narrow(_sm: u32, index: usize, instruction: &[u8; 8]) -> Option<Operand> {
    const LDC: u64 = 0xef90 >> 3;

    let word = u64::from_le_bytes(*instruction);
    if index.is_multiple_of(4) {
        None
    } else if bits(word, 51..64) == LDC {
        let (bank, offset, size) = (bits(word, 36..41) as u32, bits(word, 20..36), load_size(word >> 48));
        Some(Operand { bank, offset, size, bits: 20..36, is_indexed: bits(word, 8..16) != RZ as u64 })
    } else {
        let is_constant = match word >> 56 {
            // LOP3, LEA.HI, LEA.HI.X, the forms with a constant second or third source, and those of half precision.
            0x02 | 0x18 | 0x1a | 0x40..=0x4f | 0x51..=0x53 => true,
            0x60..=0x7f => bits(word, 55..56) == 1,
            _ => false,
        };
        let (bank, offset) = (bits(word, 34..39) as u32, bits(word, 20..34) * 4);
        is_constant.then_some(Operand { bank, offset, size: 1, bits: 20..34, is_indexed: false })
    }
}

/// The latest move of a number into each register. It is brought up to date only on demand, which is rare.
struct Immediates {
    next: usize,
    by_register: Vec<Option<(u64, Field)>>,
}

impl Immediates {
    /// The number last moved into the index register of the load at `load`.
    fn index_of<const WIDTH: usize>(&mut self, instructions: &[[u8; WIDTH]], load: usize) -> Option<(u64, Field)> {
        const UNIFORM: usize = 256;

        self.by_register.resize(2 * UNIFORM, None);
        for (index, instruction) in instructions.iter().enumerate().take(load).skip(self.next) {
            let word = first_word(instruction);
            let (register, range) = match (WIDTH, bits(word, 0..12)) {
                // MOV, IMAD.MOV, UMOV and the narrow MOV32I.
                (16, 0x802) => (bits(word, 16..24) as usize, 32..64),
                (16, 0x424) if bits(word, 24..32) == RZ as u64 => (bits(word, 16..24) as usize, 32..64),
                (16, 0x882) => (bits(word, 16..24) as usize + UNIFORM, 32..64),
                (8, _) if word >> 52 == 0x010 && !index.is_multiple_of(4) => (bits(word, 0..8) as usize, 20..52),
                _ => continue,
            };
            let value = bits(word, range.clone());
            self.by_register[register] = Some((value, Field { instruction: index * WIDTH, bits: range }));
        }
        self.next = load;
        let word = first_word(&instructions[load]);
        let register = match (WIDTH, bits(word, 0..12)) {
            (8, _) => bits(word, 8..16) as usize,
            (_, 0xb82) => bits(word, 24..32) as usize,
            _ => bits(word, 24..32) as usize + UNIFORM,
        };
        self.by_register[register].clone()
    }
}
