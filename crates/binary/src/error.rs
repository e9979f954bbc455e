use std::fmt;

/// What is wrong with an input, after the places that lead to it: `lib.a(scan.o): fatbin at 0x4c0: ...`.
///
/// Names in it come from the input unescaped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(String);

/// The result of reading.
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// An error that has no place yet.
    pub fn new(message: impl fmt::Display) -> Self {
        Self(message.to_string())
    }

    /// The same error, one level further out.
    pub fn within(self, place: impl fmt::Display) -> Self {
        Self(format!("{place}: {}", self.0))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

impl From<object::Error> for Error {
    fn from(error: object::Error) -> Self {
        Self(format!("truncated or corrupt ({error})"))
    }
}
