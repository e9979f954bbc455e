//! How an entry point fails, and the `CUresult` that its caller gets.

use crate::{Error, FaultKind, MemoryError, PtxErrorKind, StopReason};

/// The `CUresult` values that we return. `cudaError_t` has the same numbers, and adds those from 9 to 98.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    InvalidValue = 1,
    OutOfMemory = 2,
    NotInitialized = 3,
    InvalidConfiguration = 9,
    InvalidPitchValue = 12,
    InvalidSymbol = 13,
    InvalidChannelDescriptor = 20,
    InvalidMemcpyDirection = 21,
    DevicesUnavailable = 46,
    InvalidFilterSetting = 26,
    InvalidNormSetting = 27,
    MissingConfiguration = 52,
    InvalidDeviceFunction = 98,
    NoDevice = 100,
    InvalidDevice = 101,
    InvalidImage = 200,
    InvalidContext = 201,
    NoBinaryForGpu = 209,
    UnsupportedLimit = 215,
    PeerAccessUnsupported = 217,
    InvalidPtx = 218,
    FileNotFound = 301,
    OperatingSystem = 304,
    InvalidHandle = 400,
    IllegalState = 401,
    NotFound = 500,
    NotReady = 600,
    IllegalAddress = 700,
    LaunchOutOfResources = 701,
    LaunchTimeout = 702,
    PeerAccessAlreadyEnabled = 704,
    PeerAccessNotEnabled = 705,
    ContextIsDestroyed = 709,
    Assert = 710,
    HostMemoryAlreadyRegistered = 712,
    HostMemoryNotRegistered = 713,
    HardwareStackError = 714,
    IllegalInstruction = 715,
    MisalignedAddress = 716,
    InvalidPc = 718,
    LaunchFailed = 719,
    CooperativeLaunchTooLarge = 720,
    NotPermitted = 800,
    NotSupported = 801,
    CaptureUnsupported = 900,
    CaptureInvalidated = 901,
    CaptureMerge = 902,
    CaptureUnmatched = 903,
    CaptureUnjoined = 904,
    CaptureIsolation = 905,
    CaptureImplicit = 906,
    CapturedEvent = 907,
    CaptureWrongThread = 908,
    GraphExecUpdateFailure = 910,
    Unknown = 999,
}

/// A code, and what the user is told about it.
#[derive(Clone, Debug)]
pub enum Failure {
    /// The code says it all, or the cause has been told already.
    Quiet(Code),
    /// The program did something wrong, and a GPU would refuse it too.
    Mistake(Code, String),
    /// The program needs something that ptxlab lacks.
    Lack(Code, String),
}

pub type Result<T = ()> = std::result::Result<T, Failure>;

pub fn ensure(condition: bool, code: Code) -> Result {
    if condition { Ok(()) } else { Err(code.into()) }
}

impl Failure {
    pub fn unsupported(what: &str) -> Self {
        Self::Lack(Code::NotSupported, format!("{what} is not supported"))
    }

    /// The same failure with another code in place of `from`.
    pub fn recode(mut self, from: Code, to: Code) -> Self {
        let (Self::Quiet(code) | Self::Mistake(code, _) | Self::Lack(code, _)) = &mut self;
        *code = if *code == from { to } else { *code };
        self
    }

    pub fn code(&self) -> Code {
        let (Self::Quiet(code) | Self::Mistake(code, _) | Self::Lack(code, _)) = self;
        *code
    }
}

impl From<Code> for Failure {
    fn from(code: Code) -> Self {
        Self::Quiet(code)
    }
}

impl From<MemoryError> for Failure {
    fn from(error: MemoryError) -> Self {
        Error::Memory(error).into()
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match &error {
            Error::Ptx(ptx) if ptx.kind() == PtxErrorKind::Invalid => {
                Self::Mistake(Code::InvalidPtx, error.to_string())
            }
            Error::Ptx(_) => Self::Lack(Code::InvalidPtx, error.to_string()),
            // Programs probe for names and for memory.
            Error::NotFound(_) => Self::Quiet(Code::NotFound),
            Error::Memory(MemoryError::OutOfMemory { .. }) => Self::Quiet(Code::OutOfMemory),
            Error::Invalid(_) | Error::Memory(_) => Self::Mistake(Code::InvalidValue, error.to_string()),
            // It was told when it happened; every later call returns it again.
            Error::Fault(fault) => Self::Quiet(match fault.kind {
                FaultKind::IllegalAddress(_) | FaultKind::InvalidTexture(_) | FaultKind::OutsideSurface { .. } => {
                    Code::IllegalAddress
                }
                FaultKind::MisalignedAddress(_) => Code::MisalignedAddress,
                FaultKind::StackOverflow => Code::HardwareStackError,
                FaultKind::Assertion(_) => Code::Assert,
                FaultKind::InvalidTarget => Code::InvalidPc,
                FaultKind::UnsupportedCall(_) | FaultKind::UnsupportedLookup(_) => Code::NotSupported,
                FaultKind::IllegalInstruction(_) => Code::IllegalInstruction,
                FaultKind::Stopped(StopReason::Timeout(_)) => Code::LaunchTimeout,
                FaultKind::Trap
                | FaultKind::InvalidFree(_)
                | FaultKind::Deadlock
                | FaultKind::Stopped(StopReason::Interrupted) => Code::LaunchFailed,
            }),
            Error::Simd(_) | Error::NativeMode(_) | Error::Gpu(_) | Error::GpuFault(_) | Error::Internal => {
                Self::Lack(Code::Unknown, error.to_string())
            }
        }
    }
}
