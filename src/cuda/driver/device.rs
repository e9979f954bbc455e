//! The devices that programs see.

use std::env;

use super::{Driver, VERSION, attributes, driver};
use crate::cuda::abi::{In, Out};
use crate::cuda::code::{Code, Result, ensure};

/// How many of `devices` are left by `CUDA_VISIBLE_DEVICES`, whose list ends at its first wrong entry.
pub fn visible(devices: u32) -> i32 {
    let Ok(list) = env::var("CUDA_VISIBLE_DEVICES") else { return devices as i32 };
    let is_valid = |entry: &&str| entry.starts_with("GPU-") || entry.parse().is_ok_and(|index: u32| index < devices);
    list.split(',').map(str::trim).take_while(is_valid).count().min(devices as usize) as i32
}

/// The driver, if `device` is one of ours.
pub fn check(device: i32) -> Result<&'static Driver> {
    let driver = driver()?;
    ensure((0..driver.device_count).contains(&device), Code::InvalidDevice)?;
    Ok(driver)
}

pub fn driver_version(version: Out<i32>) -> Result {
    version.set(VERSION)
}

pub fn count(count: Out<i32>) -> Result {
    count.set(driver()?.device_count)
}

pub fn get(device: Out<i32>, ordinal: i32) -> Result {
    check(ordinal)?;
    device.set(ordinal)
}

pub fn name(name: Out<u8>, capacity: i32, device: i32) -> Result {
    name.set_text(capacity.max(0) as usize, &format!("ptxlab {} (CPU)", check(device)?.model.product)).map(drop)
}

pub fn uuid(uuid: Out<[u8; 16]>, device: i32) -> Result {
    check(device)?;
    uuid.cast().set_all(format!("ptxlab-device-{device:02}").bytes())
}

pub fn pci_bus_id(id: Out<u8>, capacity: i32, device: i32) -> Result {
    check(device)?;
    id.set_text(capacity.max(0) as usize, &format!("0000:{device:02X}:00.0")).map(drop)
}

/// The form is `[domain:]bus:device[.function]`, and only our buses differ from 0.
pub fn by_pci_bus_id(device: Out<i32>, id: In<u8>) -> Result {
    driver()?;
    let id = id.text()?.to_string_lossy();
    let slot = id.strip_suffix(".0").unwrap_or(&id);
    let parts: Option<Vec<i32>> = slot.split(':').map(|part| i32::from_str_radix(part, 16).ok()).collect();
    match parts.as_deref() {
        Some(&([0, bus, 0] | [bus, 0])) => get(device, bus),
        _ => Err(Code::InvalidDevice.into()),
    }
}

pub fn total_memory(bytes: Out<u64>, device: i32) -> Result {
    bytes.set(check(device)?.model.memory_bytes)
}

pub fn attribute_value(attribute: u32, device: i32) -> Result<i32> {
    Ok(attributes::value(check(device)?.model, device, attribute).ok_or(Code::InvalidValue)?)
}

pub fn attribute(value: Out<i32>, attribute: u32, device: i32) -> Result {
    value.set(attribute_value(attribute, device)?)
}

pub fn compute_capability(major: Out<i32>, minor: Out<i32>, device: i32) -> Result {
    attribute(major, 75, device)?;
    attribute(minor, 76, device)
}

pub fn can_access_peer(can: Out<i32>, device: i32, peer: i32) -> Result {
    check(device)?;
    check(peer)?;
    can.set((device != peer).into())
}

/// Gives a `CUdevice_P2PAttribute`: the link has the best rank, and access, atomics and arrays work across it.
pub fn peer_attribute(value: Out<i32>, attribute: u32, device: i32, peer: i32) -> Result {
    check(device)?;
    check(peer)?;
    ensure(device != peer, Code::InvalidDevice)?;
    ensure((1..=5).contains(&attribute), Code::InvalidValue)?;
    value.set((2..=4).contains(&attribute).into())
}
