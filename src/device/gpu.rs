//! A real GPU as a device. It uses only entry points that CUDA 12 and 13 drivers share, each found at its first call.

#![allow(unsafe_code, reason = "calls NVIDIA's driver")]

#[cfg(feature = "reports")]
pub mod timing;

use std::ffi::{CStr, CString, c_void};
use std::ptr::{self, null_mut};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use cudarc::driver::sys::{self, CUfunction_attribute as Attribute, CUresult};
use cudarc::driver::{DriverError, result};
use ptxlab_ptx as ptx;

use super::backend::{Backend, Code, Entry};
use super::options::Supervision;
use super::{Error, Launch, Options, Progress, Resources, Result, StopReason, StreamId, names};

/// One of the driver's handles.
struct Handle<T>(*mut T);

// SAFETY: the driver's objects may be used from any thread, and we never read through the pointer.
unsafe impl<T> Send for Handle<T> {}
// SAFETY: as above.
unsafe impl<T> Sync for Handle<T> {}

pub struct Gpu {
    name: String,
    device: sys::CUdevice,
    context: Handle<sys::CUctx_st>,
    options: Options,
    /// The kernel launched last, which messages about a fault name.
    latest: Mutex<Arc<str>>,
    /// Once set, the driver is left alone: releasing anything would wait for a kernel that may never end.
    fault: OnceLock<Error>,
}

fn explain(error: DriverError) -> String {
    let text = |text: Result<&CStr, _>| text.unwrap_or(c"unknown").to_string_lossy().into_owned();
    format!("{} ({})", text(error.error_string()), text(error.error_name()))
}

impl Gpu {
    pub fn new(options: Options) -> Result<Arc<Self>> {
        if options.observe.is_some() {
            return Err(Error::Invalid("checking and profiling need the CPU, not a GPU".to_owned()));
        }
        // SAFETY: loading the driver has no preconditions.
        if !unsafe { sys::is_culib_present() } {
            return Err(Error::Gpu("there is no GPU to use: NVIDIA's driver (libcuda) is not installed".to_owned()));
        }
        let open = || {
            result::init()?;
            let device = result::device::get(0)?;
            let name = result::device::get_name(device)?;
            // SAFETY: the driver gave us the device.
            let context = Handle(unsafe { result::primary_ctx::retain(device) }?);
            Ok(Arc::new(Self { name, device, context, options, latest: Mutex::default(), fault: OnceLock::new() }))
        };
        open().map_err(|error| Error::Gpu(format!("there is no GPU to use: {}", explain(error))))
    }

    /// Makes a call with our context current, and gives the thread its own back.
    fn enter(&self, call: impl FnOnce() -> CUresult) -> Result<CUresult> {
        if let Some(fault) = self.fault.get() {
            return Err(fault.clone());
        }
        // SAFETY: the context is retained for as long as `self` lives.
        let mut code = unsafe { sys::cuCtxPushCurrent_v2(self.context.0) };
        if code == CUresult::CUDA_SUCCESS {
            code = call();
            // SAFETY: the result's place is valid.
            unsafe { sys::cuCtxPopCurrent_v2(&mut null_mut()) };
        }
        Ok(code)
    }

    fn call(&self, action: &str, call: impl FnOnce() -> CUresult) -> Result<()> {
        self.check(action, self.enter(call)?)
    }

    fn check(&self, action: &str, code: CUresult) -> Result<()> {
        code.result().map_err(|error| match code as u32 {
            // The codes of kernel faults, after which the context is lost.
            700 | 702 | 710 | 714..=719 => self.fail(&explain(error)),
            _ => Error::Gpu(format!("the GPU cannot {action}: {}", explain(error))),
        })
    }

    fn fail(&self, cause: &str) -> Error {
        let latest = names::title(&self.latest.lock().unwrap_or_else(PoisonError::into_inner));
        let error = Error::GpuFault(format!("{latest}, or one before it, did not finish on the GPU: {cause}"));
        self.fault.get_or_init(|| error).clone()
    }

    /// Waits by polling, so that the timeout and the monitor get their say.
    fn supervise(&self, stream: StreamId) -> Result<()> {
        const POLL: Duration = Duration::from_millis(1);
        let start = Instant::now();
        let mut supervision = Supervision::new(&self.options);
        let result = loop {
            // SAFETY: a `Stream` keeps its handle alive.
            let code = self.enter(|| unsafe { sys::cuStreamQuery(raw(stream)) })?;
            if code != CUresult::CUDA_ERROR_NOT_READY {
                break self.check("wait", code);
            }
            if start.elapsed() < POLL {
                continue;
            }
            match supervision.poll(Progress { elapsed: start.elapsed(), blocks_done: 0, blocks: 0 }) {
                Some(StopReason::Timeout(limit)) => break Err(self.fail(&format!("timed out after {limit:?}"))),
                Some(StopReason::Interrupted) => break Err(self.fail("interrupted")),
                None => thread::sleep(POLL),
            }
        };
        result.inspect_err(|error| supervision.failed(error))
    }
}

fn raw(stream: StreamId) -> sys::CUstream {
    ptr::with_exposed_provenance_mut(stream.number as usize)
}

impl Drop for Gpu {
    fn drop(&mut self) {
        if self.fault.get().is_none() {
            // SAFETY: this undoes the retain in `new`, and everything that used the context held us alive.
            _ = unsafe { result::primary_ctx::release(self.device) };
        }
    }
}

impl Backend for Gpu {
    fn name(&self) -> &str {
        &self.name
    }

    fn load(self: Arc<Self>, ptx: Arc<ptx::Module>) -> Result<Box<dyn Code>> {
        // NVIDIA's compiler refuses other bytes even in comments, which is the only place our parser lets them be.
        let ascii = |byte| if (1..128).contains(&byte) { byte } else { b' ' };
        let text: Vec<u8> = ptx.source.text().bytes().map(ascii).chain([0]).collect();
        let mut log = vec![0u8; 16 << 10];
        let mut options =
            [sys::CUjit_option::CU_JIT_ERROR_LOG_BUFFER, sys::CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values = [log.as_mut_ptr().cast(), ptr::without_provenance_mut::<c_void>(log.len())];
        let mut module = null_mut();
        // SAFETY: the text ends in NUL, and the log has the size given.
        let loaded = self.call(&format!("load {}", ptx::printable(ptx.source.name())), || unsafe {
            sys::cuModuleLoadDataEx(&mut module, text.as_ptr().cast(), 2, options.as_mut_ptr(), values.as_mut_ptr())
        });
        match loaded {
            Ok(()) => Ok(Box::new(Arc::new(GpuCode { gpu: self, ptx, module: Handle(module) }))),
            Err(Error::Gpu(message)) => {
                let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
                Err(Error::Gpu(log.lines().fold(message, |message, line| message + "\n" + &ptx::printable(line))))
            }
            Err(other) => Err(other),
        }
    }

    fn allocate(&self, size: u64) -> Result<u64> {
        let (mut address, size) = (0, size.max(1) as usize);
        // SAFETY: the result's place is valid.
        self.call(&format!("allocate {size} bytes"), || unsafe { sys::cuMemAlloc_v2(&mut address, size) })?;
        // SAFETY: this is the range just allocated.
        self.call("clear a buffer", || unsafe { sys::cuMemsetD8_v2(address, 0, size) })?;
        Ok(address)
    }

    fn free(&self, address: u64) {
        // SAFETY: the buffer owned the address, and its users have finished.
        _ = self.synchronize(StreamId::DEFAULT).and_then(|()| self.enter(|| unsafe { sys::cuMemFree_v2(address) }));
    }

    fn read(&self, address: u64, into: &mut [u8]) -> Result<()> {
        self.synchronize(StreamId::DEFAULT)?;
        // SAFETY: the length is the slice's, and the copy ends before the call returns.
        self.call("read a buffer", || unsafe { sys::cuMemcpyDtoH_v2(into.as_mut_ptr().cast(), address, into.len()) })
    }

    fn write(&self, address: u64, from: &[u8]) -> Result<()> {
        self.synchronize(StreamId::DEFAULT)?;
        // SAFETY: the length is the slice's, which has been read when the call returns.
        self.call("write a buffer", || unsafe { sys::cuMemcpyHtoD_v2(address, from.as_ptr().cast(), from.len()) })
    }

    fn create_stream(&self) -> Result<StreamId> {
        let mut stream = null_mut();
        // SAFETY: the result's place is valid.
        self.call("create a stream", || unsafe { sys::cuStreamCreate(&mut stream, 0) })?;
        Ok(StreamId { number: stream.expose_provenance() as u64, blocking: true })
    }

    fn destroy_stream(&self, stream: StreamId) {
        // SAFETY: its `Stream` is being dropped. The driver lets queued work finish.
        _ = self.enter(|| unsafe { sys::cuStreamDestroy_v2(raw(stream)) });
    }

    fn synchronize(&self, stream: StreamId) -> Result<()> {
        if self.options.timeout.is_some() || self.options.monitor.is_some() {
            return self.supervise(stream);
        }
        // SAFETY: a `Stream` keeps its handle alive.
        self.call("wait", || unsafe { sys::cuStreamSynchronize(raw(stream)) })
    }
}

struct GpuCode {
    gpu: Arc<Gpu>,
    ptx: Arc<ptx::Module>,
    module: Handle<sys::CUmod_st>,
}

impl Drop for GpuCode {
    fn drop(&mut self) {
        let finished = self.gpu.synchronize(StreamId::DEFAULT);
        // SAFETY: its kernels held it alive, and their launches have finished.
        _ = finished.and_then(|()| self.gpu.enter(|| unsafe { sys::cuModuleUnload(self.module.0) }));
    }
}

impl Code for Arc<GpuCode> {
    fn kernel(&self, index: usize) -> Result<Arc<dyn Entry>> {
        let name = self.ptx.functions[index].name.as_str();
        let (symbol, mut function) = (CString::new(name).unwrap_or_default(), null_mut());
        // SAFETY: the module is loaded, and the name is a C string.
        let find = || unsafe { sys::cuModuleGetFunction(&mut function, self.module.0, symbol.as_ptr()) };
        self.gpu.call("find a kernel", find)?;
        let attribute = |attribute| {
            let mut value = 0;
            // SAFETY: the driver just gave us the function.
            let ask = || unsafe { sys::cuFuncGetAttribute(&mut value, attribute, function) };
            self.gpu.call("describe a kernel", ask).map(|()| value as u32)
        };
        let resources = Resources {
            shared_bytes: attribute(Attribute::CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?,
            local_bytes: attribute(Attribute::CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)?,
            const_bytes: attribute(Attribute::CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES)?,
        };
        let mut most_shared = 0;
        let opt_in = sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN;
        // SAFETY: the result's place is valid.
        let ask = || unsafe { sys::cuDeviceGetAttribute(&mut most_shared, opt_in, self.gpu.device) };
        self.gpu.call("describe itself", ask)?;
        let dynamic = Attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        // SAFETY: the driver just gave us the function.
        let allow =
            || unsafe { sys::cuFuncSetAttribute(function, dynamic, most_shared - resources.shared_bytes as i32) };
        self.gpu.call("give a kernel its shared memory", allow)?;
        let offsets = self.ptx.functions[index].param_layout().0;
        Ok(Arc::new(GpuEntry { code: self.clone(), name: name.into(), function: Handle(function), offsets, resources }))
    }

    fn variable(&self, name: &str) -> Result<Option<(u64, u64)>> {
        let Ok(name) = CString::new(name) else { return Ok(None) };
        let (mut address, mut size) = (0, 0);
        // SAFETY: the module is loaded, the name is a C string, and the results' places are valid.
        let find = || unsafe { sys::cuModuleGetGlobal_v2(&mut address, &mut size, self.module.0, name.as_ptr()) };
        match self.gpu.enter(find)? {
            CUresult::CUDA_ERROR_NOT_FOUND => Ok(None),
            code => self.gpu.check("find a variable", code).map(|()| Some((address, size as u64))),
        }
    }
}

struct GpuEntry {
    code: Arc<GpuCode>,
    name: Arc<str>,
    function: Handle<sys::CUfunc_st>,
    offsets: Vec<u64>,
    resources: Resources,
}

impl Entry for GpuEntry {
    fn resources(&self) -> Resources {
        self.resources
    }

    fn launch(self: Arc<Self>, stream: StreamId, launch: Launch, mut params: Vec<u8>) -> Result<()> {
        let ([gx, gy, gz], [bx, by, bz]) = (launch.grid.0, launch.block.0);
        let base = params.as_mut_ptr();
        let mut pointers: Vec<_> =
            self.offsets.iter().map(|&offset| base.wrapping_add(offset as usize).cast()).collect();
        let (function, shared, pointers) = (self.function.0, launch.shared, pointers.as_mut_ptr());
        // SAFETY: there is a pointer for each parameter, to bytes of its size, which the driver copies.
        self.code.gpu.call("launch the kernel", || unsafe {
            if launch.cooperative {
                sys::cuLaunchCooperativeKernel(function, gx, gy, gz, bx, by, bz, shared, raw(stream), pointers)
            } else {
                sys::cuLaunchKernel(function, gx, gy, gz, bx, by, bz, shared, raw(stream), pointers, null_mut())
            }
        })?;
        *self.code.gpu.latest.lock().unwrap_or_else(PoisonError::into_inner) = self.name.clone();
        Ok(())
    }
}
