//! Tables of entry points. They give the exports, `cuGetProcAddress`, the redirect and the documentation's list.

/// An exported function.
pub struct EntryPoint {
    pub symbol: &'static str,
    /// The CUDA version from which `cuGetProcAddress` gives this form of the function.
    pub since: i32,
    pub function: *const (),
}

impl EntryPoint {
    /// The name without `_v2`, `_ptsz` and the like.
    pub fn base(&self) -> &'static str {
        let mut parts = self.symbol.split('_');
        parts.find(|part| part.starts_with("cu")).unwrap_or_default()
    }

    pub fn is_per_thread(&self) -> bool {
        self.symbol.contains("_pt")
    }
}

/// Each row has a function and, if there is one, its form for the per-thread default stream.
pub type Table = &'static [&'static [EntryPoint]];

pub fn rows(tables: &'static [Table]) -> impl Iterator<Item = &'static EntryPoint> {
    tables.iter().copied().flatten().copied().flatten()
}

/// Defines a table, after naming the function that runs each body and what that returns.
///
/// A row is: for the Driver API the CUDA version that brought this form; the symbol and parameters; the suffix of its
/// form for the per-thread default stream if it has one; and `=> function` for the same parameters or `= expression`.
macro_rules! entry_points {
    ($table:ident: $boundary:path => $result:ty; $(
        $($since:literal)? $symbol:ident $params:tt $(+ $suffix:ident)? $(=> $function:path)? $(= $body:expr)?;
    )*) => {
        #[allow(non_snake_case, reason = "the names are CUDA's")]
        #[allow(unsafe_code, reason = "exports symbols by name")]
        pub const $table: $crate::cuda::table::Table = &[$({
            use $crate::cuda::table::EntryPoint;
            const SINCE: i32 = 0 $(| $since)?;
            entry_points!(@define $boundary, $result, $symbol $params $(=> $function)? $(= $body)?);
            &[
                EntryPoint { symbol: stringify!($symbol), since: SINCE, function: $symbol as *const () },
                $(entry_points!(@per_thread $symbol $suffix $params),)?
            ]
        }),*];
    };
    (@define $boundary:path, $result:ty, $symbol:ident ($($param:ident: $ty:ty),*) => $function:path) => {
        entry_points!(@define $boundary, $result, $symbol ($($param: $ty),*) = $function($($param),*));
    };
    (@define $boundary:path, $result:ty, $symbol:ident ($($param:ident: $ty:ty),*) = $body:expr) => {
        #[cfg_attr(libcuda, unsafe(no_mangle))]
        extern "C" fn $symbol($($param: $ty),*) -> $result {
            $boundary(stringify!($symbol), || $body)
        }
    };
    (@per_thread $symbol:ident $suffix:ident ($($param:ident: $ty:ty),*)) => {{
        #[cfg_attr(libcuda, unsafe(export_name = concat!(stringify!($symbol), stringify!($suffix))))]
        extern "C" fn per_thread($($param: $ty),*) -> u32 {
            $crate::cuda::driver::stream::per_thread(|| $symbol($($param),*))
        }
        let symbol = concat!(stringify!($symbol), stringify!($suffix));
        EntryPoint { symbol, since: SINCE, function: per_thread as *const () }
    }};
}

/// Defines `ENTRY_POINTS` as functions that say their name and return "not supported".
///
/// They are exported because programs link to far more than they call.
macro_rules! missing {
    ($boundary:path; $($symbol:ident)*) => {
        #[inline(never)]
        fn refuse(symbol: &str) -> u32 {
            $boundary(symbol, || Err($crate::cuda::code::Failure::unsupported(symbol)))
        }

        #[allow(unsafe_code, reason = "exports symbols by name")]
        pub const ENTRY_POINTS: $crate::cuda::table::Table = &[&[$({
            // In the C calling convention a function may ignore its arguments.
            #[cfg_attr(libcuda, unsafe(export_name = stringify!($symbol)))]
            extern "C" fn stub() -> u32 {
                refuse(stringify!($symbol))
            }
            $crate::cuda::table::EntryPoint { symbol: stringify!($symbol), since: 0, function: stub as *const () }
        }),*]];
    };
}

/// Defines `DRIVER` and `RUNTIME` from rows that name a function of each API, for those with the same parameters.
macro_rules! twin_entry_points {
    ($(
        $since:literal $driver:ident $runtime:ident $params:tt $(+ $suffix:ident)?
        $(=> $function:path)? $(= $body:expr)?;
    )*) => {
        entry_points! {
            DRIVER: $crate::cuda::report::boundary => u32;
            $($since $driver $params $(+ $suffix)? $(=> $function)? $(= $body)?;)*
        }
        entry_points! {
            RUNTIME: $crate::cuda::runtime::in_context => u32;
            $($runtime $params $(+ $suffix)? $(=> $function)? $(= $body)?;)*
        }
    };
}
