//! Machine code in memory, which is never writable and executable at once.
#![allow(unsafe_code)]

use memmap2::{Mmap, MmapMut};

use crate::run::{RawStrip, Strip};

/// Takes the scalars, lines, masks, shortcuts and active lanes. Says whether it ran; if not, it changed nothing.
type Function = unsafe extern "sysv64" fn(*mut u8, *mut u8, *mut u8, *const u8, *const u8) -> bool;

pub struct Executable {
    functions: Box<[Function]>,
    _memory: Mmap,
}

impl Executable {
    /// The emitter has put a `Function` at each of `entries`.
    pub fn new(code: &[u8], entries: &[usize]) -> std::io::Result<Self> {
        let mut memory = MmapMut::map_anon(code.len().max(1))?;
        memory[..code.len()].copy_from_slice(code);
        let memory = memory.make_exec()?;
        // SAFETY: there is such a function, and it lives as long as `self`.
        let function = |&entry: &usize| unsafe { std::mem::transmute::<*const u8, Function>(memory[entry..].as_ptr()) };
        Ok(Self { functions: entries.iter().map(function).collect(), _memory: memory })
    }

    /// `strip` runs the program that this was compiled from.
    #[inline(always)]
    pub fn run(&self, function: usize, strip: &mut Strip) -> bool {
        let RawStrip { scalars, lines, masks, shortcuts, active } = strip.raw();
        // SAFETY: the host has the instructions of the engine's level. The function touches the registers of the
        // program's operations, and memory that it has checked against the shortcuts.
        unsafe { self.functions[function](scalars, lines, masks, shortcuts, active) }
    }
}
