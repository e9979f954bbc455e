//! The pointers that C callers pass.
//!
//! These types hold only what a caller of an entry point has passed, and CUDA's contract obliges it to pass null or
//! a pointer that is valid for what the function's documentation says. That is the one assumption here. Null is always
//! an error.

#![allow(unsafe_code, reason = "reads and writes the caller's memory")]

use std::ffi::{CStr, c_char};
use std::slice;

use super::code::{Code, Result, ensure};

/// Memory that the caller gave us to read: one `T` or several.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct In<T>(*const T);

/// Memory that the caller gave us to write.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Out<T>(*mut T);

impl<T: Copy> In<T> {
    pub const NULL: Self = Self(std::ptr::null());

    /// For a pointer that the caller gave us earlier, or as a number.
    pub fn at_address(address: u64) -> Self {
        Self(address as *const T)
    }

    /// The first `count` elements. With none, it may be null.
    pub fn list(self, count: usize) -> Result<Vec<T>> {
        (0..count).map(|index| self.get(index)).collect()
    }

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub fn address(self) -> u64 {
        self.0 as u64
    }

    /// The same memory as the type that another argument says it has.
    pub fn cast<U>(self) -> In<U> {
        In(self.0.cast())
    }

    pub fn get(self, index: usize) -> Result<T> {
        ensure(!self.is_null(), Code::InvalidValue)?;
        // SAFETY: the module's assumption.
        Ok(unsafe { self.0.add(index).read_unaligned() })
    }
}

impl In<u8> {
    pub fn bytes(&self, len: usize) -> Result<&[u8]> {
        ensure(!self.is_null() && len <= isize::MAX as usize, Code::InvalidValue)?;
        // SAFETY: the module's assumption.
        Ok(unsafe { slice::from_raw_parts(self.0, len) })
    }

    pub fn text(&self) -> Result<&CStr> {
        ensure(!self.is_null(), Code::InvalidValue)?;
        // SAFETY: the module's assumption.
        Ok(unsafe { CStr::from_ptr(self.0.cast::<c_char>()) })
    }
}

impl<T: Copy> Out<T> {
    pub const NULL: Self = Self(std::ptr::null_mut());

    /// For a pointer that the caller gave us earlier, or as a number.
    pub fn at_address(address: u64) -> Self {
        Self(address as *mut T)
    }

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    /// Fills an array.
    pub fn set_all(self, values: impl IntoIterator<Item = T>) -> Result {
        values.into_iter().enumerate().try_for_each(|(index, value)| self.at(index).set(value))
    }

    pub fn address(self) -> u64 {
        self.0 as u64
    }

    /// The same memory as the type that another argument says it has.
    pub fn cast<U>(self) -> Out<U> {
        Out(self.0.cast())
    }

    /// For an array that is read as well as written.
    pub fn as_input(self) -> In<T> {
        In(self.0)
    }

    /// The place of a later element of an array.
    pub fn at(self, index: usize) -> Self {
        if self.0.is_null() { self } else { Self(self.0.wrapping_add(index)) }
    }

    /// Refuses null before the result is made.
    pub fn set_with(self, make: impl FnOnce() -> Result<T>) -> Result {
        ensure(!self.0.is_null(), Code::InvalidValue)?;
        self.set_optional(make()?);
        Ok(())
    }

    pub fn set(self, value: T) -> Result {
        self.set_with(|| Ok(value))
    }

    /// For a result that the caller may decline with null.
    pub fn set_optional(self, value: T) {
        if !self.0.is_null() {
            // SAFETY: the module's assumption.
            unsafe { self.0.write_unaligned(value) }
        }
    }
}

impl Out<u8> {
    pub fn bytes(&mut self, len: usize) -> Result<&mut [u8]> {
        ensure(!self.0.is_null() && len <= isize::MAX as usize, Code::InvalidValue)?;
        // SAFETY: the module's assumption.
        Ok(unsafe { slice::from_raw_parts_mut(self.0, len) })
    }

    /// Copies bytes, which may overlap. Neither pointer is null.
    pub fn move_from(self, from: In<u8>, len: usize) {
        assert!(!self.is_null() && !from.is_null());
        // SAFETY: the module's assumption.
        unsafe { self.0.copy_from(from.0, len) }
    }

    /// Writes as much of `text` as fits with its NUL, and gives that length.
    pub fn set_text(mut self, capacity: usize, text: &str) -> Result<usize> {
        let len = text.floor_char_boundary(capacity.checked_sub(1).ok_or(Code::InvalidValue)?);
        let bytes = self.bytes(len + 1)?;
        bytes[..len].copy_from_slice(&text.as_bytes()[..len]);
        bytes[len] = 0;
        Ok(len)
    }
}
