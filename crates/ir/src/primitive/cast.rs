//! Saturating casts from floats to integers. Rust's `as` means the same but does not vectorise.
#![allow(unsafe_code)]

macro_rules! casts {
    ($($name:ident: $float:ty => $int:ty;)*) => {$(
        #[inline(always)]
        pub fn $name(value: $float, nan: $int) -> $int {
            // Both are powers of two or zero, so they are exact.
            const LOWEST: $float = <$int>::MIN as $float;
            const BEYOND: $float = (<$int>::MAX as u128 + 1) as $float;
            const HIGHEST: $float = BEYOND.next_down();
            let raised = if value > LOWEST { value } else { LOWEST };
            // SAFETY: the operand is a number in LOWEST..BEYOND.
            let truncated: $int = unsafe { (if raised < HIGHEST { raised } else { HIGHEST }).to_int_unchecked() };
            // Masks, since the compiler would make branches of choices here.
            let [too_large, is_nan] = [value >= BEYOND, value.is_nan()].map(|holds| <$int>::from(holds).wrapping_neg());
            (truncated | too_large & <$int>::MAX) & !is_nan | nan & is_nan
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
