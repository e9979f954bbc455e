//! Errors that point at a place in PTX text.

use std::fmt;

use crate::Location;

/// Whose fault an [`Error`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// Wrong PTX.
    Invalid,
    /// Right PTX that ptxlab cannot run.
    Unsupported,
    /// Past a stated limit.
    Limit,
}

/// A message about a place in PTX text. It displays as a compiler's does, less the leading `error: `.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    message: String,
    location: Location,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: String, location: Location) -> Self {
        Self(Box::new(Details { kind, message, location }))
    }

    /// Whose fault it is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// What is wrong, without the place.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Where it is wrong.
    pub fn location(&self) -> &Location {
        &self.0.location
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n{}", self.message(), self.location().snippet())
    }
}

impl std::error::Error for Error {}
