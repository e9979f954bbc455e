//! The Rust API on the CPU.

use std::ops::ControlFlow;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use ptxlab::{Arg, Device, Error, FaultKind, Launch, Module, Monitor, Options, Progress, StopReason, Value};

fn load(device: &Device) -> Module {
    device.load("kernels.ptx", include_str!("data/kernels.ptx")).unwrap()
}

fn run(device: &Device, kernel: &str, launch: Launch, args: &[&dyn Arg]) -> ptxlab::Result<()> {
    device.run(&load(device).kernel(kernel)?, launch, args)
}

fn one() -> Launch {
    Launch::new(1, 1)
}

#[track_caller]
fn fault_kind(result: ptxlab::Result<()>) -> FaultKind {
    match result {
        Err(Error::Fault(fault)) => fault.kind.clone(),
        other => panic!("expected a fault, got {other:?}"),
    }
}

#[test]
fn arguments_of_every_kind_arrive() {
    let device = Device::cpu().unwrap();
    let out = device.zeros::<u64>(5).unwrap();
    run(&device, "scalars", one(), &[&out, &true, &-2, &1f32, &2f64, &7u16]).unwrap();
    assert_eq!(out.to_vec().unwrap(), [1, 0xffff_fffe, 0x3f80_0000, 0x4000_0000_0000_0000, 7]);

    let sum = device.zeros::<f32>(1).unwrap();
    let fields = [3, sum.address(), 0.5f32.to_bits().into()];
    run(&device, "by_value", one(), &[&Value::Bytes(bytemuck::bytes_of(&fields))]).unwrap();
    assert_eq!(sum.to_vec().unwrap(), [3.5]);
}

#[test]
fn a_wrong_launch_is_refused_in_plain_words_and_harms_nothing() {
    let device = Device::cpu().unwrap();
    let data = device.zeros::<u32>(1).unwrap();
    let cases: [(&str, Launch, &[&dyn Arg], &str); 11] = [
        ("empty", Launch::new(0, 1), &[], "the grid's x size is 0, but must be from 1 to 2147483647"),
        ("empty", Launch::new([1, 65536], 1), &[], "the grid's y size is 65536"),
        ("empty", Launch::new(1, [1, 1, 65]), &[], "the block's z size is 65, but must be from 1 to 64"),
        ("empty", Launch::new(1, [32, 33]), &[], "has 1056 threads, but the device allows 1024"),
        ("at_most_128", Launch::new(1, 129), &[], "(.maxntid) allow 128"),
        ("exactly_32_by_2", Launch::new(1, 64), &[], "the block is 64,1,1, but the kernel requires 32,2,1"),
        ("through_shared", one().shared(227 << 10), &[&data, &0], "1024 static and 232448 dynamic bytes"),
        ("affine", one(), &[&data], "takes 3 arguments, but got 1\n  1. data: a 64-bit integer or a buffer"),
        ("affine", one(), &[&data, &1u64, &1], "argument 2 is an integer of 64 bits"),
        ("affine", one(), &[&data, &1, &1f32], "argument 3 is a float of 32 bits"),
        ("affine", one(), &[&data, &data, &1], "argument 2 is a buffer"),
    ];
    for (kernel, launch, args, expected) in cases {
        let error = run(&device, kernel, launch, args).unwrap_err();
        assert!(matches!(&error, Error::Invalid(message) if message.contains(expected)), "{error}");
    }
    let foreign = load(&Device::cpu().unwrap()).kernel("empty").unwrap();
    assert!(device.run(&foreign, one(), &[]).unwrap_err().to_string().contains("another device"));
    run(&device, "through_shared", one().shared(226 << 10), &[&data, &((226 << 10) - 4)]).unwrap();
    assert_eq!(data.to_vec().unwrap(), [5]);
}

#[test]
fn a_missing_kernel_lists_the_likely_ones() {
    let module = load(&Device::cpu().unwrap());
    assert_eq!(
        module.kernel("AFF").unwrap_err().to_string(),
        "kernels.ptx has no kernel `AFF`; choose from:\n  affine"
    );
    assert!(module.only_kernel().unwrap_err().to_string().contains("kernels, so name one; choose from:\n  empty\n"));
}

#[test]
fn each_load_has_its_own_variables() {
    let device = Device::cpu().unwrap();
    let (first, second) = (load(&device), load(&device));
    first.variable::<u32>("table").unwrap().write(2, &[100]).unwrap();
    for (module, expected) in [(first, 107), (second, 37)] {
        device.run(&module.kernel("count").unwrap(), one(), &[]).unwrap();
        assert!(module.variable::<u64>("counter").is_err() && module.variable::<u32>("missing").is_err());
        let counter = module.variable::<u32>("counter").unwrap();
        drop(module);
        assert_eq!(counter.to_vec().unwrap(), [expected]);
    }
}

#[test]
fn a_stream_keeps_its_order_past_the_length_of_its_queue() {
    let device = Device::cpu().unwrap();
    let (affine, data) = (load(&device).kernel("affine").unwrap(), device.zeros::<u32>(1).unwrap());
    let stream = device.stream().unwrap();
    for addend in 0..20_000u32 {
        stream.launch(&affine, one(), &[&data, &3, &addend]).unwrap();
    }
    drop((stream, affine));
    let expected = (0..20_000).fold(0u32, |value, addend| value.wrapping_mul(3).wrapping_add(addend));
    assert_eq!(data.to_vec().unwrap(), [expected]);
}

#[test]
fn a_buffer_outlives_the_launches_that_use_it() {
    let device = Device::cpu().unwrap();
    let (affine, stream) = (load(&device).kernel("affine").unwrap(), device.stream().unwrap());
    for _ in 0..100 {
        stream.launch(&affine, one(), &[&device.zeros::<u32>(1).unwrap(), &1, &1]).unwrap();
    }
    assert!(stream.synchronize().is_ok());
}

#[test]
fn a_kernel_can_wait_for_one_on_another_stream() {
    let device = Device::cpu().unwrap();
    let (module, flag) = (load(&device), device.zeros::<u32>(2).unwrap());
    let (waiter, setter) = (device.stream().unwrap(), device.stream().unwrap());
    waiter.launch(&module.kernel("await_flag").unwrap(), one(), &[&flag]).unwrap();
    setter.launch(&module.kernel("affine").unwrap(), one(), &[&flag, &0, &9]).unwrap();
    waiter.synchronize().unwrap();
    assert_eq!(flag.to_vec().unwrap(), [9, 9]);
}

#[test]
fn a_wait_that_nothing_can_end_is_a_deadlock() {
    let device = Device::cpu().unwrap();
    let flag = device.zeros::<u32>(2).unwrap();
    assert_eq!(fault_kind(run(&device, "await_flag", one(), &[&flag])), FaultKind::Deadlock);
}

#[test]
fn a_launch_that_nobody_waits_for_runs_and_its_fault_sticks() {
    struct Faults(mpsc::Sender<Error>);
    impl Monitor for Faults {
        fn poll(&self, _: Progress) -> ControlFlow<()> {
            ControlFlow::Continue(())
        }
        fn failed(&self, error: &Error) {
            self.0.send(error.clone()).unwrap();
        }
    }
    let (sender, faults) = mpsc::channel();
    let device = Device::cpu_with(Options { monitor: Some(Arc::new(Faults(sender))), ..Options::default() }).unwrap();
    let data = device.zeros::<u32>(1).unwrap();
    device.stream().unwrap().launch(&load(&device).kernel("traps").unwrap(), one(), &[]).unwrap();
    assert_eq!(fault_kind(Err(faults.recv().unwrap())), FaultKind::Trap);
    for result in [device.synchronize(), data.to_vec().map(drop), device.zeros::<u8>(1).map(drop)] {
        assert_eq!(fault_kind(result), FaultKind::Trap);
    }
}

#[test]
fn a_timeout_stops_a_kernel() {
    let timeout = Duration::from_millis(20);
    let device = Device::cpu_with(Options { timeout: Some(timeout), ..Options::default() }).unwrap();
    let result = run(&device, "forever", one(), &[&device.zeros::<u32>(1).unwrap()]);
    assert_eq!(fault_kind(result), FaultKind::Stopped(StopReason::Timeout(timeout)));
}

#[test]
fn dropping_the_device_stops_its_kernels() {
    let (sender, polls) = mpsc::channel();
    let monitor = move |_: Progress| sender.send(()).map_or(ControlFlow::Break(()), ControlFlow::Continue);
    let device = Device::cpu_with(Options { monitor: Some(Arc::new(monitor)), ..Options::default() }).unwrap();
    let out = device.zeros::<u32>(1).unwrap();
    device.default_stream().launch(&load(&device).kernel("forever").unwrap(), one(), &[&out]).unwrap();
    polls.recv().unwrap();
    drop((out, device));
    // The polls end only when the last of the device's threads has let go of the monitor.
    assert!(polls.iter().take(100_000).count() < 100_000);
}

#[cfg(feature = "gpu")]
#[test]
#[ignore = "needs a GPU"]
fn the_gpu_gives_what_the_cpu_gives() {
    let [cpu, gpu] = [Device::cpu(), Device::gpu()].map(|device| {
        let device = device.unwrap();
        let (module, stream) = (load(&device), device.stream().unwrap());
        let data = device.upload(&(0..1000).collect::<Vec<u32>>()).unwrap();
        stream.launch(&module.kernel("affine").unwrap(), Launch::new(10, 100), &[&data, &77, &5]).unwrap();
        stream.launch(&module.kernel("through_shared").unwrap(), one().shared(60_000), &[&data, &59_996]).unwrap();
        stream.launch(&module.kernel("count").unwrap(), Launch::new(3, 50), &[]).unwrap();
        (data.to_vec().unwrap(), module.variable::<u32>("counter").unwrap().to_vec().unwrap())
    });
    assert_eq!(cpu, gpu);
}
