//! Scenarios that print what the driver answers. `h100/NAME.txt` holds what NVIDIA's driver answered on an H100.

use std::ffi::{CStr, c_char};
use std::ptr::null;

use crate::client::*;

pub const SCENARIOS: &[(&str, fn())] = &[
    ("initialisation", initialisation),
    ("attributes", attributes),
    ("error_strings", error_strings),
    ("proc_addresses", proc_addresses),
    ("contexts", contexts),
    ("memory", memory),
    ("pointers", pointers),
    ("modules", modules),
    ("launches", launches),
    ("streams", streams),
    ("wild_access", || fault(c"affine", &[8, 1, 1])),
    ("misaligned_access", || fault(c"affine", &[u64::MAX, 1, 1])),
    ("trap", || fault(c"traps", &[])),
];

fn initialisation() {
    say("version before cuInit", get!(i32, cuDriverGetVersion()));
    say("count before cuInit", get!(i32, cuDeviceGetCount()));
    say("current context before cuInit", get!(Handle, cuCtxGetCurrent()));
    say("allocate before cuInit", code(get!(u64, cuMemAlloc_v2(4usize))));
    say("cuInit with flags", cu!(cuInit(1)));
    say("cuInit", cu!(cuInit(0)));
    say("cuInit again", cu!(cuInit(0)));
    say("count", get!(i32, cuDeviceGetCount()));
    say("count into null", cu!(cuDeviceGetCount(NULL)));
    say("device 0", get!(i32, cuDeviceGet(0)));
    say("device 1", get!(i32, cuDeviceGet(1)));
    say("attribute of device 1", get!(i32, cuDeviceGetAttribute(1, 1)));
    let mut name = [0xffu8; 4];
    say("name into 4 bytes", (cu!(cuDeviceGetName(name.as_mut_ptr(), 4, 0)), name[3]));
    let mut minor = -1;
    say("compute capability", (get!(i32, cuDeviceComputeCapability(&raw mut minor, 0)), minor));
    say("peer of itself", get!(i32, cuDeviceCanAccessPeer(0, 0)));
    say("loading mode", get!(i32, cuModuleGetLoadingMode()));
    say("allocate without a context", code(get!(u64, cuMemAlloc_v2(4usize))));
    say("load without a context", code(load("")));
    say("synchronize without a context", cu!(cuCtxSynchronize()));
    say("synchronize the default stream without a context", cu!(cuStreamSynchronize(NULL)));
    say("pop without a context", get!(Handle, cuCtxPopCurrent_v2()));
}

fn attributes() {
    start();
    // The PCI address and subsystem differ between machines.
    for attribute in (0..150).filter(|attribute| ![33, 34, 50, 140].contains(attribute)) {
        say(&format!("attribute {attribute}"), get!(i32, cuDeviceGetAttribute(attribute, 0)));
    }
}

fn error_strings() {
    // SAFETY: on success the driver gives a static C string.
    let text = |pointer: usize| unsafe { CStr::from_ptr(pointer as *const c_char) };
    for error in 0..1000 {
        let (mut name, mut string) = (1, 1);
        if cu!(cuGetErrorName(error, &raw mut name)) == 0 {
            ok!(cuGetErrorString(error, &raw mut string));
            say(&error.to_string(), (text(name), text(string)));
        }
    }
    let mut name = 1usize;
    say("unknown", (cu!(cuGetErrorName(12345, &raw mut name)), name));
}

fn proc_addresses() {
    for (name, version, flags, symbol) in [
        (c"cuInit", 2000, 0u64, "cuInit"),
        (c"cuMemAlloc", 3020, 0, "cuMemAlloc_v2"),
        (c"cuMemAlloc", 13000, 2, "cuMemAlloc_v2"),
        (c"cuMemAlloc_v2", 13000, 0, "cuMemAlloc_v2"),
        (c"cuCtxCreate", 11030, 0, "cuCtxCreate_v2"),
        (c"cuCtxCreate", 12000, 0, "cuCtxCreate_v3"),
        (c"cuCtxCreate", 13000, 0, "cuCtxCreate_v4"),
        (c"cuCtxSynchronize", 12090, 0, "cuCtxSynchronize"),
        (c"cuCtxSynchronize", 13000, 0, "cuCtxSynchronize_v2"),
        (c"cuLaunchKernel", 12000, 1, "cuLaunchKernel"),
        (c"cuLaunchKernel", 12000, 2, "cuLaunchKernel_ptsz"),
        (c"cuMemcpyHtoD", 12000, 2, "cuMemcpyHtoD_v2_ptds"),
        (c"cuGraphCreate", 12000, 0, "cuGraphCreate"),
        (c"cuFuncGetName", 11000, 0, "cuFuncGetName"),
        (c"cuNothing", 12000, 0, "cuInit"),
        (c"cuInit", 99000, 0, "cuInit"),
        (c"cuInit", 12000, 8, "cuInit"),
    ] {
        let (mut found, mut status) = (0usize, 9);
        let result = cu!(cuGetProcAddress_v2(name.as_ptr(), &raw mut found, version, flags, &raw mut status));
        // SAFETY: only the address is used.
        let exported = unsafe { LIBRARY.get::<extern "C" fn()>(symbol) }.map(|function| *function as usize).unwrap();
        let found = (found != 0).then_some(found == exported);
        say(&format!("{name:?} {version} {flags} is {symbol}"), (result, status, found));
    }
}

fn contexts() {
    let state = || {
        let (mut flags, mut active) = (0u32, 0);
        (cu!(cuDevicePrimaryCtxGetState(0, &raw mut flags, &raw mut active)), flags, active)
    };
    let current = || get!(Handle, cuCtxGetCurrent()).unwrap();
    ok!(cuInit(0));
    say("primary before use", state());
    say("release before retain", cu!(cuDevicePrimaryCtxRelease_v2(0)));
    say("set unknown flags", cu!(cuDevicePrimaryCtxSetFlags_v2(0, 0x1000)));
    say("set flags", (cu!(cuDevicePrimaryCtxSetFlags_v2(0, 4)), state()));
    let primary = start();
    say("primary in use", (state(), get!(u32, cuCtxGetFlags())));
    say("retained again", get!(Handle, cuDevicePrimaryCtxRetain(0)) == Ok(primary));
    say("device", (get!(i32, cuCtxGetDevice()), get!(i32, cuCtxGetDevice_v2(primary))));
    let mut version = 0u32;
    say("API version", (cu!(cuCtxGetApiVersion(primary, &raw mut version)), version));
    let mut greatest = 0;
    say("priorities", (get!(i32, cuCtxGetStreamPriorityRange(&raw mut greatest)), greatest));
    for limit in [0, 1, 2, 3, 4, 5, 50] {
        say(&format!("limit {limit}"), get!(usize, cuCtxGetLimit(limit)));
    }
    say("set the stack size", (cu!(cuCtxSetLimit(0, 4096usize)), get!(usize, cuCtxGetLimit(0))));
    say("cache preference", (cu!(cuCtxSetCacheConfig(1)), get!(i32, cuCtxGetCacheConfig())));
    say("destroy the primary", cu!(cuCtxDestroy_v2(primary)));
    say("destroy null", cu!(cuCtxDestroy_v2(NULL)));
    say("push null", cu!(cuCtxPushCurrent_v2(NULL)));
    say("create with unknown flags", code(get!(Handle, cuCtxCreate_v2(0x1000, 0))));
    let created = get!(Handle, cuCtxCreate_v4(NULL, 0, 0)).unwrap();
    say("a created context is current", current() == created);
    say("another thread has none", std::thread::spawn(current).join().unwrap());
    let owned = upload(&[1]);
    say("pop gives it", (get!(Handle, cuCtxPopCurrent_v2()) == Ok(created), current() == primary));
    say("its memory from another context", download::<1>(owned));
    ok!(cuCtxPushCurrent_v2(created));
    say("setting null pops", (cu!(cuCtxSetCurrent(NULL)), current() == primary));
    ok!(cuCtxPushCurrent_v2(created));
    say("destroying pops", (cu!(cuCtxDestroy_v2(created)), current() == primary));
    say("its memory is gone", download::<1>(owned));
    let owned = upload(&[1]);
    say("release once", (cu!(cuDevicePrimaryCtxRelease_v2(0)), state(), download::<1>(owned)));
    say("release twice", (cu!(cuDevicePrimaryCtxRelease_v2(0)), state(), current() == primary));
    say("allocate in a released context", code(get!(u64, cuMemAlloc_v2(4usize))));
    say("retained anew", (start() == primary, download::<1>(owned)));
    say("reset", (cu!(cuDevicePrimaryCtxReset_v2(0)), state()));
    say("allocate after a reset", code(get!(u64, cuMemAlloc_v2(4usize))));
    say("release after a reset", cu!(cuDevicePrimaryCtxRelease_v2(0)));
}

fn memory() {
    start();
    say("allocate nothing", code(get!(u64, cuMemAlloc_v2(0usize))));
    say("allocate too much", code(get!(u64, cuMemAlloc_v2(1usize << 50))));
    say("allocate into null", cu!(cuMemAlloc_v2(NULL, 4usize)));
    say("pin nothing", get!(u64, cuMemAllocHost_v2(0usize)));
    say("pin with unknown flags", code(get!(u64, cuMemHostAlloc(4usize, 0x100))));
    say("manage nothing", code(get!(u64, cuMemAllocManaged(0usize, 1))));
    say("manage without flags", code(get!(u64, cuMemAllocManaged(4usize, 0))));
    let (data, other) = (upload(&[1, 2, 3, 4]), upload(&[0; 4]));
    say("alignment", data % 256);
    say("copy back", download::<4>(data));
    say("copy past the end", download::<5>(data));
    say("copy from a wild address", download::<1>(8));
    say("copy nothing between nulls", cu!(cuMemcpyHtoD_v2(0u64, NULL, 0usize)));
    say("copy from null", cu!(cuMemcpyHtoD_v2(data, NULL, 4usize)));
    say("copy within the device", (cu!(cuMemcpyDtoD_v2(other + 4, data, 8usize)), download::<4>(other)));
    say("copy within the device, past the end", cu!(cuMemcpyDtoD_v2(other + 4, data, 16usize)));
    let (mut first, mut second) = ([0u32; 2], [0u32; 2]);
    say("unified copy to the host", (cu!(cuMemcpy(first.as_mut_ptr(), data, 8usize)), first));
    say("unified copy on the host", (cu!(cuMemcpy(second.as_mut_ptr(), first.as_ptr(), 8usize)), second));
    say("unified copy to the device", (cu!(cuMemcpy(data + 8, second.as_ptr(), 8usize)), download::<4>(data)));
    say("set bytes", (cu!(cuMemsetD8_v2(data + 1, 1u8, 2usize)), download::<2>(data)));
    say("set halves", (cu!(cuMemsetD16_v2(data, 0x102u16, 3usize)), download::<2>(data)));
    say("set words", (cu!(cuMemsetD32Async(data, 9, 3usize, NULL)), download::<4>(data)));
    say("set misaligned words", cu!(cuMemsetD32_v2(data + 2, 9, 1usize)));
    say("set past the end", cu!(cuMemsetD32_v2(data, 9, 5usize)));
    say("set nothing at null", cu!(cuMemsetD8_v2(0u64, 1u8, 0usize)));
    let pinned = get!(u64, cuMemHostAlloc(8usize, 1)).unwrap();
    let mut size = 0usize;
    say("range", (get!(u64, cuMemGetAddressRange_v2(&raw mut size, data + 5)) == Ok(data), size));
    say("range of a wild address", get!(u64, cuMemGetAddressRange_v2(&raw mut size, 8u64)));
    say("device pointer of pinned memory", get!(u64, cuMemHostGetDevicePointer_v2(pinned + 4, 0)) == Ok(pinned + 4));
    say("device pointer of pageable memory", get!(u64, cuMemHostGetDevicePointer_v2(first.as_ptr(), 0)));
    say("flags of pinned memory", get!(u32, cuMemHostGetFlags(pinned)));
    say("free null", (cu!(cuMemFree_v2(0u64)), cu!(cuMemFreeHost(NULL))));
    say("free from the middle", cu!(cuMemFree_v2(data + 4)));
    say("free with the wrong function", (cu!(cuMemFree_v2(pinned)), cu!(cuMemFreeHost(data))));
    say("free", (cu!(cuMemFree_v2(data)), cu!(cuMemFreeHost(pinned))));
    say("free twice", cu!(cuMemFree_v2(data)));
}

fn pointers() {
    let context = start();
    let pageable = [0u8; 16];
    for (kind, base) in [
        ("device", allocate(16)),
        ("pinned", get!(u64, cuMemAllocHost_v2(16usize)).unwrap()),
        ("managed", get!(u64, cuMemAllocManaged(16usize, 1)).unwrap()),
        ("variable", get!(u64, cuModuleGetGlobal_v2(NULL, load_kernels(), c"table".as_ptr())).unwrap()),
        ("pageable", pageable.as_ptr() as u64),
    ] {
        let show = |value: u64| match value {
            _ if value == context as u64 => "the context".to_owned(),
            _ if (base..base + 16).contains(&value) => format!("base + {}", value - base),
            _ => value.to_string(),
        };
        for attribute in [1u32, 2, 3, 4, 8, 9, 11, 12, 99] {
            let alone = get!(u64, cuPointerGetAttribute(attribute, base + 4)).map(show);
            let mut value = 0u64;
            let slot = &raw mut value;
            let listed = cu!(cuPointerGetAttributes(1, &raw const attribute, &raw const slot, base + 4));
            say(&format!("attribute {attribute} of {kind} memory"), (alone, listed, show(value)));
        }
    }
}

fn modules() {
    const HEADER: &str = ".version 8.0\n.target sm_80\n.address_size 64\n";
    start();
    say("load null", code(get!(Handle, cuModuleLoadData(NULL))));
    say("load nothing", code(load("")));
    say("load prose", code(load("not a module")));
    say("load a missing file", code(get!(Handle, cuModuleLoad(c"no such file".as_ptr()))));
    say("load a wrong declaration", code(load(&format!("{HEADER}.global .oops x;"))));
    let wrong = format!("{HEADER}.visible .entry k() {{ add.u32 %r0, %r1; }}\0");
    let mut log = [0xffu8; 24];
    let mut values = [log.as_mut_ptr() as usize, 20];
    let result = get!(Handle, cuModuleLoadDataEx(wrong.as_ptr(), 2, [5, 6].as_ptr(), values.as_mut_ptr()));
    say("load a wrong body", (result, log.iter().position(|&byte| byte == 0), log[20]));
    let right = format!("{HEADER}.visible .entry k() {{ ret; }}\0");
    let mut values = [log.as_mut_ptr() as usize, 20];
    let result = get!(Handle, cuModuleLoadDataEx(right.as_ptr(), 2, [5, 6].as_ptr(), values.as_mut_ptr()));
    say("the log of a right module", (code(result), log[0], values[1]));
    let result = get!(Handle, cuModuleLoadDataEx(right.as_ptr(), 1, [999].as_ptr(), values.as_mut_ptr()));
    say("an unknown option", code(result));

    let module = load_kernels();
    say("a missing kernel", get!(Handle, cuModuleGetFunction(module, c"missing".as_ptr())));
    say("a kernel of null", get!(Handle, cuModuleGetFunction(NULL, c"empty".as_ptr())));
    say("a null name", get!(Handle, cuModuleGetFunction(module, NULL)));
    say("the same handle twice", function(module, c"empty") == function(module, c"empty"));
    say("its module", get!(Handle, cuFuncGetModule(function(module, c"empty"))) == Ok(module));
    let mut size = 0usize;
    let counter = get!(u64, cuModuleGetGlobal_v2(&raw mut size, module, c"counter".as_ptr())).unwrap();
    say("a variable", (size, download::<1>(counter)));
    let table = get!(u64, cuModuleGetGlobal_v2(&raw mut size, module, c"table".as_ptr())).unwrap();
    ok!(cuMemsetD32_v2(table + 8, 100, 1usize));
    say("a constant", (size, ONE.run(function(module, c"count"), &[]), download::<1>(counter)));
    say("a missing variable", get!(u64, cuModuleGetGlobal_v2(NULL, module, c"missing".as_ptr())));
    say("free a variable", cu!(cuMemFree_v2(counter)));
    for name in [c"through_shared", c"at_most_128", c"exactly_32_by_2"] {
        // 4 is the register count, which only NVIDIA's compiler knows.
        let attributes = (0..17).filter(|&attribute| attribute != 4);
        let values = attributes.map(|attribute| get!(i32, cuFuncGetAttribute(attribute, function(module, name))));
        say(&format!("attributes of {name:?}"), values.collect::<Vec<_>>());
    }
    let scalars = function(module, c"scalars");
    for index in 0..7usize {
        let (mut offset, mut size) = (0usize, 0usize);
        let result = cu!(cuFuncGetParamInfo(scalars, index, &raw mut offset, &raw mut size));
        say(&format!("parameter {index}"), (result, offset, size));
    }
    say("set a read-only attribute", cu!(cuFuncSetAttribute(scalars, 0, 64)));
    say("set the carve-out", (cu!(cuFuncSetAttribute(scalars, 9, 50)), get!(i32, cuFuncGetAttribute(9, scalars))));
    say("set too large a carve-out", cu!(cuFuncSetAttribute(scalars, 9, 101)));
    say("an attribute of null", get!(i32, cuFuncGetAttribute(0, NULL)));
    say("unload null", cu!(cuModuleUnload(NULL)));
    say("unload", cu!(cuModuleUnload(module)));
}

fn launches() {
    start();
    let module = load_kernels();
    let [empty, affine, shared] = [c"empty", c"affine", c"through_shared"].map(|name| function(module, name));
    for grid in [[0, 1, 1], [1, 65535, 1], [1, 65536, 1], [1, 1, 65536], [1 << 31, 1, 1]] {
        say(&format!("grid {grid:?}"), Launch { grid, ..ONE }.run(empty, &[]));
    }
    for (name, blocks) in [
        (c"empty", [[0, 1, 1], [1, 1024, 1], [1025, 1, 1], [1, 1, 65], [32, 33, 1]]),
        (c"at_most_128", [[128, 1, 1], [129, 1, 1], [8, 16, 1], [8, 17, 1], [1, 1, 1]]),
        (c"exactly_32_by_2", [[32, 2, 1], [64, 1, 1], [32, 1, 1], [32, 4, 1], [1, 1, 1]]),
    ] {
        for block in blocks {
            say(&format!("block {block:?} of {name:?}"), Launch { block, ..ONE }.run(function(module, name), &[]));
        }
    }
    let counter = get!(u64, cuModuleGetGlobal_v2(NULL, module, c"counter".as_ptr())).unwrap();
    say("7 plus the threads of the launches that required a block", download::<1>(counter));
    let data = upload(&[1, 2, 3, 4]);
    let four = Launch { grid: [2, 1, 1], block: [2, 1, 1], ..ONE };
    say("a null function", ONE.run(NULL, &[]));
    say("no parameters", ONE.run(affine, &[]));
    say("parameters", (four.run(affine, &[data, 10, 1]), download::<4>(data)));
    let packed = [data, 2 | 1 << 32, 0];
    for size in [16usize, 12, 24] {
        let extra = [1, packed.as_ptr() as usize, 2, &raw const size as usize, 0];
        say(&format!("{size} packed bytes"), four.raw(affine, null(), extra.as_ptr()));
        if size == 16 {
            say("their result", download::<4>(data));
            say("both forms", four.raw(affine, [packed.as_ptr(); 3].as_ptr(), extra.as_ptr()));
        }
    }
    let padded = [allocate(40), 0, 0, 0, 0];
    for size in [34usize, 36, 40, 41] {
        let extra = [1, padded.as_ptr() as usize, 2, &raw const size as usize, 0];
        say(&format!("{size} packed bytes for 34"), ONE.raw(function(module, c"scalars"), null(), extra.as_ptr()));
    }
    say("an unknown extra", four.raw(affine, null(), [7, 0, 0].as_ptr()));
    let with_shared = |bytes: u32| Launch { shared: bytes, ..ONE }.run(shared, &[data, u64::from(bytes) - 4]);
    say("47 KiB of dynamic shared memory", (with_shared(47 << 10), download::<1>(data)));
    say("48 KiB without asking", with_shared(48 << 10));
    say("ask for 227 KiB", cu!(cuFuncSetAttribute(shared, 8, 227 << 10)));
    say("ask for 226 KiB", (cu!(cuFuncSetAttribute(shared, 8, 226 << 10)), with_shared(226 << 10)));
    say("ask for less", (cu!(cuFuncSetAttribute(shared, 8, 16)), with_shared(32)));
    say("nothing was sticky", cu!(cuCtxSynchronize()));
}

fn streams() {
    let context = start();
    let module = load_kernels();
    let [affine, await_flag] = [c"affine", c"await_flag"].map(|name| function(module, name));
    say("a stream with unknown flags", code(get!(Handle, cuStreamCreate(2))));
    let [first, second, blocking] = [1, 1, 0].map(|flags| get!(Handle, cuStreamCreate(flags)).unwrap());
    let urgent = get!(Handle, cuStreamCreateWithPriority(0, -100)).unwrap();
    for (name, stream) in [("non-blocking", first), ("urgent", urgent), ("default", NULL), ("per-thread", 2)] {
        let (mut flags, mut priority, mut owner) = (9u32, 9, NULL);
        ok!(cuStreamGetFlags(stream, &raw mut flags));
        ok!(cuStreamGetPriority(stream, &raw mut priority));
        ok!(cuStreamGetCtx(stream, &raw mut owner));
        say(&format!("{name} stream"), (flags, priority, owner == context, cu!(cuStreamQuery(stream))));
    }
    say("an event with unknown flags", code(get!(Handle, cuEventCreate(8))));
    say("an interprocess event with timing", code(get!(Handle, cuEventCreate(4))));
    let [before, after, untimed] = [0, 0, 2].map(|flags| get!(Handle, cuEventCreate(flags)).unwrap());
    let elapsed = |from: Handle, to: Handle| get!(f32, cuEventElapsedTime(from, to)).map(|time| time >= 0.0);
    say("an unrecorded event", (cu!(cuEventQuery(before)), cu!(cuEventSynchronize(before)), elapsed(before, after)));
    say("wait for an unrecorded event", cu!(cuStreamWaitEvent(first, before, 0)));
    say("a null event", (cu!(cuEventRecord(NULL, first)), cu!(cuEventQuery(NULL)), cu!(cuEventDestroy_v2(NULL))));

    // The first stream is held up by the host, and the second by the first.
    let pinned = get!(u64, cuMemAllocHost_v2(16usize)).unwrap();
    let data = upload(&[0]);
    poke(pinned, 0);
    poke(pinned + 8, 0);
    ok!(cuEventRecord(before, first));
    assert_eq!(Launch { stream: first, ..ONE }.run(await_flag, &[pinned]), 0);
    ok!(cuMemcpyHtoDAsync_v2(data, pinned + 4, 4usize, first));
    ok!(cuEventRecord(after, first));
    ok!(cuStreamWaitEvent(second, after, 0));
    assert_eq!(Launch { stream: second, ..ONE }.run(affine, &[data, 10, 1]), 0);
    ok!(cuMemcpyDtoHAsync_v2(pinned + 8, data, 4usize, second));
    say("held up", (cu!(cuStreamQuery(first)), cu!(cuStreamQuery(second)), cu!(cuEventQuery(after))));
    say("time while held up", elapsed(before, after));
    say("the default stream passes non-blocking ones", cu!(cuStreamSynchronize(NULL)));
    poke(pinned, 4);
    while peek(pinned + 8) == 0 {
        std::thread::yield_now();
    }
    say("work that nobody waited for", peek(pinned + 8));
    say("released", (cu!(cuStreamSynchronize(second)), cu!(cuEventQuery(after)), elapsed(before, after)));
    ok!(cuEventRecord(untimed, first));
    say("time without timing", (cu!(cuEventSynchronize(untimed)), elapsed(before, untimed)));

    for (addend, stream) in [blocking, NULL, 2, 1, blocking].into_iter().enumerate() {
        assert_eq!(Launch { stream, ..ONE }.run(affine, &[data, 10, addend as u64]), 0);
    }
    say("destroy a busy stream", cu!(cuStreamDestroy_v2(blocking)));
    say("the default stream orders blocking ones", download::<1>(data));
    let mut pageable = 5u32;
    assert_eq!(Launch { stream: first, ..ONE }.run(affine, &[data, 0, 0]), 0);
    ok!(cuMemcpyHtoDAsync_v2(data, &raw const pageable, 4usize, first));
    pageable = 6;
    ok!(cuMemcpyDtoHAsync_v2(&raw mut pageable, data, 4usize, first));
    say("pageable memory is copied before the call returns", pageable);
    say("destroy the default stream", cu!(cuStreamDestroy_v2(NULL)));
}

/// `u64::MAX` stands for a misaligned address.
fn fault(kernel: &CStr, values: &[u64]) {
    start();
    let module = load_kernels();
    let (data, empty) = (upload(&[1, 2]), function(module, c"empty"));
    let values: Vec<u64> = values.iter().map(|&value| if value == u64::MAX { data + 1 } else { value }).collect();
    say("launch", ONE.run(function(module, kernel), &values));
    say("synchronize", (cu!(cuCtxSynchronize()), cu!(cuCtxSynchronize())));
    say("copy", download::<1>(data));
    say("allocate", code(get!(u64, cuMemAlloc_v2(4usize))));
    say("launch again", ONE.run(empty, &[]));
    say("query", cu!(cuStreamQuery(NULL)));
    say("free", cu!(cuMemFree_v2(data)));
    say("device", (get!(i32, cuCtxGetDevice()), get!(i32, cuDeviceGetAttribute(10, 0))));
    say("another context", code(get!(Handle, cuCtxCreate_v2(0, 0))));
    say("reset", cu!(cuDevicePrimaryCtxReset_v2(0)));
    say("retain after the reset", code(get!(Handle, cuDevicePrimaryCtxRetain(0))));
    say("allocate after the reset", code(get!(u64, cuMemAlloc_v2(4usize))));
}
