//! `ptxlab run`. NumPy wrote the files in data/npy.

use std::fs;
use std::path::Path;
use std::process::Command;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Runs in tests/data, with the arguments split at spaces.
fn command(args: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ptxlab"));
    command.current_dir(Path::new(ROOT).join("tests/data")).arg("run").args(args.split_whitespace());
    command
}

/// One thread of a kernel of kernels.ptx, named first.
fn kernel(args: &str) -> Command {
    command(&format!("kernels.ptx --grid 1 --block 1 --kernel {args}"))
}

#[track_caller]
fn stdout(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
fn fails(command: &mut Command, status: i32, message: &str) {
    let output = command.output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(stderr.contains(message), "{command:?}: {stderr}");
    assert_eq!((output.status.code(), &*output.stdout), (Some(status), &[][..]), "{command:?}: {stderr}");
}

/// What `--print` shows of a buffer that the kernel leaves alone.
#[track_caller]
fn shown(arg: &str) -> String {
    stdout(kernel("keep --print x").arg(format!("x={arg}")))
}

fn values(arg: &str) -> Vec<f64> {
    shown(arg).lines().skip(1).flat_map(str::split_whitespace).map(|value| value.parse().unwrap()).collect()
}

#[test]
fn the_examples_give_the_known_results() {
    let primes = stdout(&mut command("../../examples/primes.ptx --grid 8 --block 128 100000 count=zeros:u32:1"));
    assert_eq!(primes, "# count: u32[1]\n9592\n");
    let saxpy = stdout(&mut command("../../examples/saxpy.ptx -k saxpy -g 1 -b 32 3 -25e-1 range:f32:3 fill:f32:3:1"));
    assert_eq!(saxpy, "# argument 4: f32[3]\n1.0 -1.5 -4.0\n");
}

#[test]
fn scalars_take_the_type_of_their_parameter() {
    let expected = [255, 0xffff_fffe, 0x4000_0000, f64::NEG_INFINITY.to_bits(), 0x3e00u64].map(|bits| bits.to_string());
    for args in ["0xff -2 2 -inf f16:1.5", "-1 0xfffffffe 2.0f f64:-inf 15_872"] {
        let printed = stdout(&mut kernel(&format!("scalars out=zeros:u64:5 {args}")));
        assert_eq!(printed, format!("# out: u64[5]\n{}\n", expected.join(" ")));
    }
}

#[test]
fn structs_and_file_contents_are_passed_by_value() {
    assert_eq!(stdout(&mut kernel("by_value struct:u8:3,sum=zeros:f32:1,f32:0.5")), "# sum: f32[1]\n3.5\n");
    let printed = stdout(&mut kernel("by_value struct:u8:3,zeros:f32:1,f32:0.5,9 --print 1.2"));
    assert_eq!(printed, "# argument 1.2: f32[1]\n3.5\n");
    assert_eq!(stdout(&mut kernel("affine x=list:u32:2 value:npy/scalar.npy 1")), "# x: u32[1]\n15\n");
}

#[test]
fn buffers_are_generated() {
    assert_eq!(shown("range:i16:2x3:start=10:step=-4"), "# x: i16[2x3]\n 10   6   2\n -2  -6 -10\n");
    assert_eq!(values("range:bf16:3:step=0.5"), [0.0, 0.5, 1.0]);
    assert_eq!(values("list:f16:1,-2.5"), [1.0, -2.5]);
    assert_eq!(values("range:u32:100000"), (0..100_000).map(f64::from).collect::<Vec<_>>());

    let halves = values("random:f16:20000");
    assert!(halves.iter().all(|value| (0.0..1.0).contains(value)));
    assert!((halves.iter().sum::<f64>() / 20000.0 - 0.5).abs() < 0.01);
    let mut dice = values("random:i8:100:low=-2:high=2:seed=5");
    assert_eq!(dice, values("random:i8:100:seed=5:low=-2:high=2"));
    assert_ne!(dice, values("random:i8:100:seed=6:low=-2:high=2"));
    dice.sort_by(f64::total_cmp);
    dice.dedup();
    assert_eq!(dice, [-2.0, -1.0, 0.0, 1.0]);
}

#[test]
fn a_long_result_is_shortened_unless_asked_for() {
    assert_eq!(stdout(&mut kernel("affine x=range:u32:2000 1 7")), "# x: u32[2000]\n7 1 2 3 ... 1996 1997 1998 1999\n");
    assert_eq!(stdout(&mut kernel("keep zeros:u8:4")), "");
}

#[test]
fn npy_files_are_read_and_saved_as_numpy_writes_them() {
    let tenths = "f64[2x3]\n0.0 0.1 0.2\n0.3 0.4 0.5\n";
    let complex = "c64[2x3]\n0.0-1.0j 1.0-1.0j 2.0-1.0j\n3.0-1.0j 4.0-1.0j 5.0-1.0j\n";
    let folder = tempfile::tempdir().unwrap();
    let saved = folder.path().join("saved.npy");
    for (file, canonical, expected) in [
        ("bool", "bool", "bool[2x3] 0 1 0 1 0 1"),
        ("i8", "i8", "i8[2x3] -3 -2 -1 0 1 2"),
        ("u64", "u64", "u64[2x3] 18446744073709551615 0 1 2 3 4"),
        ("f16", "f16", "f16[2x3] 0.0 0.25 0.5 0.75 1.0 1.25"),
        ("f64", "f64", tenths),
        ("f64_big_endian", "f64", tenths),
        ("f64_fortran", "f64", tenths),
        ("c64_big_endian_fortran", "c64", complex),
        ("scalar", "scalar", "i32[] 7"),
        ("empty", "empty", "f32[0x3]"),
        ("record", "record", "bytes12[2] 000102030405060708090a0b 0c0d0e0f1011121314151617"),
    ] {
        let printed = stdout(kernel(&format!("keep x=npy/{file}.npy -p x -s")).arg(format!("1={}", saved.display())));
        assert!(printed.split_whitespace().skip(2).eq(expected.split_whitespace()), "{file}: {printed}");
        let read = |path: &Path| {
            let bytes = fs::read(path).unwrap();
            let mut data = &bytes[..];
            let header = npyz::NpyHeader::from_reader(&mut data).unwrap();
            (header.dtype(), header.shape().to_vec(), header.order(), data.to_vec())
        };
        assert_eq!(read(&saved), read(&Path::new(ROOT).join(format!("tests/data/npy/{canonical}.npy"))), "{file}");
    }
}

#[test]
fn raw_files_are_read_and_damaged_files_refused() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, bytes: &[u8]| {
        fs::write(folder.path().join(name), bytes).unwrap();
        folder.path().join(name).display().to_string()
    };
    let raw = write("x.bin", &[1, 0, 2, 1]);
    assert_eq!((values(&raw), values(&format!("raw:u16:{raw}"))), (vec![1.0, 0.0, 2.0, 1.0], vec![1.0, 258.0]));
    let npy = include_bytes!("data/npy/f64.npy");
    let header = |text: &str| [b"\x93NUMPY\x01\x00", &(text.len() as u16).to_le_bytes()[..], text.as_bytes()].concat();
    let huge = header("{'descr': '<f4', 'fortran_order': False, 'shape': (4294967296, 4294967296)}");
    for (arg, message) in [
        (format!("raw:f64:{raw}"), "its 4 bytes are not a whole number of f64 values"),
        (write("short.npy", &npy[..npy.len() - 1]), "promises 48 bytes of data, but 47 follow"),
        (write("headless.npy", &npy[..40]), "cannot read its .npy header"),
        (write("other.npy", b"1 2 3"), "does not start as a .npy file does"),
        (write("x.csv", b"1,2,3"), "numbers are not read from text"),
        (write("huge.npy", &huge), "the shape is too large"),
        (write("deep.npy", &header(&"(".repeat(9000))), "nests more than"),
        ("npy/objects.npy".to_owned(), "Python objects"),
        ("raw:f64:npy/f64.npy".to_owned(), "it is a .npy file"),
    ] {
        fails(kernel("keep").arg(arg), 2, message);
    }
}

#[test]
fn wrong_arguments_are_named() {
    for (args, message) in [
        ("affine zeros:u32:1 1", "takes 3 arguments, but got 2"),
        ("affine zeros:u32:1 1.5 1", "argument 2 (\"1.5\"): for factor: a 32-bit integer: \"1.5\" is not an integer"),
        ("affine zeros:u32:1 4294967296 1", "does not fit u32"),
        ("affine zeros:u32:1 f32:1 1", "argument 2 is a float of 32 bits"),
        ("affine zeros:u32:1 zeros:u32:1 1", "argument 2 is a buffer"),
        ("affine zeros:u32:1 addend=1 factor=2", "arguments go in order"),
        ("by_value struct:u8:1,f32:2", "a value of 8 bytes, but kernel `by_value` wants fields: a struct of 24 bytes"),
        ("by_value struct:1,2", "needs a type"),
        ("keep missing.npy", "not a number, an existing file"),
        ("keep zeros:f31:4", "\"f31\" is not a type"),
        ("keep zeros:f32:-4", "is not a shape"),
        ("keep zeros:f32:1000000x1000000", "4000000000000"),
        ("keep range:u8:257", "256 does not fit u8"),
        ("keep random:f32:4:low=2", "low must be below high"),
        ("keep random:f32:4:sed=2", "none of seed=N, low=N, high=N"),
        ("keep x=zeros:u8:1 --print y", "no buffer is called \"y\"; the buffers are [x]"),
        ("traps --timeout 0", "seconds above 0"),
        ("nothing", "has no kernel `nothing`"),
    ] {
        fails(&mut kernel(args), 2, message);
    }
    fails(&mut command("kernels.ptx -k empty -g 1 -b 1,024"), 2, "write 1024 rather than 1,024");
    fails(&mut command("kernels.ptx -k empty -g 1 -b 2048"), 2, "must be from 1 to 1024");
    fails(&mut command("npy/make.py -g 1 -b 1"), 2, "npy/make.py:1:");
    fails(kernel("empty").env("PTXLAB_SIMD", "sse9"), 2, "PTXLAB_SIMD");
    fails(kernel("empty --device gpu").env("CUDA_VISIBLE_DEVICES", ""), 2, "GPU");
}

#[test]
fn a_file_is_replaced_only_by_a_complete_result() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("x.npy");
    let save = format!("--save=1={}", file.display());
    fs::write(&file, "precious").unwrap();
    fails(kernel("forever zeros:u32:1 --timeout 0.02").arg(&save), 1, "forever");
    fails(kernel("affine zeros:u32:1 1 1 --save 1=no/folder.npy").arg(&save), 2, "cannot write \"no/folder.npy\"");
    fails(kernel("affine zeros:u32:1 1 1").args([&save, &save]), 2, "two buffers would be saved");
    fails(command("kernels.ptx -k affine -g 9 -b 99 zeros:u32:1 1 1").arg(&save), 1, "kernels.ptx:");
    assert_eq!(fs::read(&file).unwrap(), b"precious");

    stdout(kernel("affine list:u32:5 2 1").arg(&save));
    stdout(kernel("affine").arg(&file).args(["2", "1", &save]));
    assert_eq!(values(file.to_str().unwrap()), [23.0]);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[cfg(target_os = "linux")]
#[test]
fn ctrl_c_names_the_kernel() {
    let child = kernel("forever zeros:u32:1").stderr(std::process::Stdio::piped()).spawn().unwrap();
    // The first launch starts a thread.
    while fs::read_dir(format!("/proc/{}/task", child.id())).unwrap().count() < 2 {
        std::thread::yield_now();
    }
    stdout(Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]));
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(130));
    assert!(String::from_utf8_lossy(&output.stderr).contains("forever"));
}
