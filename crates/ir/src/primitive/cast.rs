//! Saturating casts from floats to integers. Rust's `as` means the same but does not vectorise.
#![allow(unsafe_code)]

macro_rules! casts {
    ($($name:ident: $float:ty => $int:ty;)*) => {$(
        #[inline(always)]
        pub fn $name(value: $float, nan: $int) -> $int {
            // Both are powers of two or zero, so they are exact.
            const LOWEST: $float = <$int>::MIN as $float;
            const BEYOND: $float = (<$int>::MAX as u128 + 1) as $float;
            let raised = if value > LOWEST { value } else { LOWEST };
            let in_range = if raised < BEYOND { raised } else { 0.0 };
            // SAFETY: `in_range` is a number in LOWEST..BEYOND.
            let truncated: $int = unsafe { in_range.to_int_unchecked() };
            if value.is_nan() { nan } else if value >= BEYOND { <$int>::MAX } else { truncated }
        }
    )*};
}

casts! {
    f32_to_u32: f32 => u32;
    f32_to_i32: f32 => i32;
    f64_to_u32: f64 => u32;
    f64_to_i32: f64 => i32;
    f64_to_u64: f64 => u64;
    f64_to_i64: f64 => i64;
}
