//! Compiles CUDA source with NVIDIA's NVRTC, if that is installed.

#![allow(unsafe_code, reason = "calls a C library")]

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::{Path, PathBuf};
use std::ptr::{null, null_mut};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use libloading::Library;

const FILES: &[&str] =
    if cfg!(windows) { &["nvrtc64_130_0.dll", "nvrtc64_120_0.dll"] } else { &["libnvrtc.so.13", "libnvrtc.so.12"] };

/// The folders that may hold a toolkit, the most deliberate choice first.
fn toolkits() -> Vec<PathBuf> {
    let named = ["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(env::var_os).map(PathBuf::from);
    let path = env::var_os("PATH").unwrap_or_default();
    let compilers = env::split_paths(&path).filter_map(|folder| fs::canonicalize(folder.join("nvcc")).ok());
    named
        .chain(compilers.filter_map(|nvcc| Some(nvcc.parent()?.parent()?.into())))
        .chain(["/usr/local/cuda".into()])
        .collect()
}

fn load(path: PathBuf) -> Option<Library> {
    // SAFETY: NVRTC's initialisers have no preconditions.
    unsafe { Library::new(path.as_os_str()) }.ok()
}

struct Nvrtc {
    library: Library,
    /// NVRTC asks the loader for these by name, which fails unless they are on its path or loaded already.
    _builtins: Vec<Library>,
    /// `None` if the loader found it.
    toolkit: Option<PathBuf>,
}

fn open_in(toolkit: PathBuf) -> Option<Nvrtc> {
    let folders = ["lib64", "lib", "bin"].map(|folder| toolkit.join(folder));
    let (library, folder) =
        folders.iter().find_map(|folder| Some((FILES.iter().find_map(|file| load(folder.join(file)))?, folder)))?;
    let files = fs::read_dir(folder).ok()?.flatten();
    let builtins = files.filter(|file| file.file_name().to_string_lossy().starts_with("libnvrtc-builtins.so."));
    Some(Nvrtc { library, _builtins: builtins.filter_map(|file| load(file.path())).collect(), toolkit: Some(toolkit) })
}

fn open() -> Result<Nvrtc> {
    let by_name = || FILES.iter().find_map(|file| load(file.into()));
    let found = toolkits().into_iter().find_map(open_in);
    found.or_else(|| Some(Nvrtc { library: by_name()?, _builtins: Vec::new(), toolkit: None })).context(
        "a .cu file needs NVRTC, which was not found; set CUDA_HOME to a CUDA 12 or 13 toolkit, or run the output of \
         `nvcc -ptx`",
    )
}

/// Gives the PTX and, if `kernel` names an instance of a template, its symbol.
pub fn compile(file: &Path, mut source: Vec<u8>, kernel: Option<&str>, sm: u32) -> Result<(Vec<u8>, Option<String>)> {
    // NVRTC would take a file whose lines end in CR alone for one line.
    if !source.contains(&b'\n') {
        source.iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
    }
    let source = CString::new(source).with_context(|| format!("{file:?} holds NUL bytes; save it as UTF-8"))?;
    let name = CString::new(&*file.to_string_lossy())?;
    let instance = kernel.filter(|kernel| kernel.trim_end().ends_with('>')).map(CString::new).transpose()?;
    let Nvrtc { library, _builtins, toolkit } = open()?;
    let headers = toolkit.iter().flat_map(|root| [root.join("include"), root.join("include/cccl")]);
    let folders = [file.with_file_name(".")].into_iter().chain(headers).map(|folder| format!("-I{}", folder.display()));
    let options = [format!("-arch=compute_{sm}"), "-lineinfo".into()].into_iter().chain(folders);
    let options = options.map(CString::new).collect::<Result<Vec<_>, _>>()?;
    let options: Vec<*const c_char> = options.iter().map(|option| option.as_ptr()).collect();

    /// Whether the call succeeded. The arguments' types make the signature.
    macro_rules! call {
        (@infer $argument:expr) => { _ };
        ($name:expr, $($argument:expr),*) => {{
            // SAFETY: each use passes what nvrtc.h declares.
            let function = unsafe { library.get::<extern "C" fn($(call!(@infer $argument)),*) -> c_int>($name) }?;
            function($($argument),*) == 0
        }};
    }
    let (mut program, none) = (null_mut::<c_void>(), null::<*const c_char>());
    let created = call!("nvrtcCreateProgram", &raw mut program, source.as_ptr(), name.as_ptr(), 0, none, none);
    ensure!(created, "NVRTC cannot start on {file:?}");
    let fetch = |what: &str| {
        let mut size = 0usize;
        ensure!(call!(&*format!("nvrtcGet{what}Size"), program, &raw mut size), "NVRTC gives no {what}");
        let mut text = vec![0u8; size];
        ensure!(call!(&*format!("nvrtcGet{what}"), program, text.as_mut_ptr()), "NVRTC gives no {what}");
        text.pop();
        Ok(text)
    };
    let build = || {
        if let Some(instance) = &instance {
            ensure!(call!("nvrtcAddNameExpression", program, instance.as_ptr()), "NVRTC refuses the kernel's name");
        }
        if !call!("nvrtcCompileProgram", program, options.len() as c_int, options.as_ptr()) {
            let log = String::from_utf8_lossy(&fetch("ProgramLog")?).into_owned();
            let lines: Vec<String> =
                log.trim_end().lines().map(|line| ptxlab_ptx::printable(line).to_string()).collect();
            let hint = "NVRTC takes device code only; for a file with host code, run what nvcc builds from it";
            anyhow::bail!("NVRTC cannot compile {file:?}:\n{}\nnote: {hint}", lines.join("\n"));
        }
        let mut symbol = null::<c_char>();
        if let Some(instance) = &instance {
            ensure!(call!("nvrtcGetLoweredName", program, instance.as_ptr(), &raw mut symbol), "NVRTC lost the kernel");
        }
        // SAFETY: it is a C string that lives as long as the program.
        let symbol = (!symbol.is_null()).then(|| unsafe { CStr::from_ptr(symbol) }.to_string_lossy().into_owned());
        Ok((fetch("PTX")?, symbol))
    };
    let result = build();
    ensure!(call!("nvrtcDestroyProgram", &raw mut program), "NVRTC cannot finish");
    result
}
