//! The one device that programs see.

use ptxlab_engine::Memory;

use super::{Driver, VERSION, attributes, driver};
use crate::cuda::abi::{In, Out};
use crate::cuda::code::{Code, Result, ensure};

const PCI_BUS_ID: &str = "0000:00:00.0";

/// The driver, if `device` is ours.
pub fn check(device: i32) -> Result<&'static Driver> {
    let driver = driver()?;
    ensure(device == 0, Code::InvalidDevice)?;
    Ok(driver)
}

pub fn driver_version(version: Out<i32>) -> Result {
    version.set(VERSION)
}

pub fn count(count: Out<i32>) -> Result {
    driver()?;
    count.set(1)
}

pub fn get(device: Out<i32>, ordinal: i32) -> Result {
    check(ordinal)?;
    device.set(ordinal)
}

pub fn name(name: Out<u8>, capacity: i32, device: i32) -> Result {
    name.set_text(capacity.max(0) as usize, check(device)?.cpu.clone().device().name()).map(drop)
}

pub fn uuid(uuid: Out<[u8; 16]>, device: i32) -> Result {
    check(device)?;
    uuid.set(*b"ptxlab-device-00")
}

pub fn pci_bus_id(id: Out<u8>, capacity: i32, device: i32) -> Result {
    check(device)?;
    id.set_text(capacity.max(0) as usize, PCI_BUS_ID).map(drop)
}

pub fn by_pci_bus_id(device: Out<i32>, id: In<u8>) -> Result {
    driver()?;
    // Parts may be left out or padded, and ours are all zero.
    let id = id.text()?.to_bytes();
    ensure(id.contains(&b':') && id.iter().all(|byte| b"0:.".contains(byte)), Code::InvalidDevice)?;
    device.set(0)
}

pub fn total_memory(bytes: Out<u64>, device: i32) -> Result {
    check(device)?;
    bytes.set(Memory::CAPACITY)
}

pub fn attribute(value: Out<i32>, attribute: u32, device: i32) -> Result {
    check(device)?;
    value.set(attributes::value(attribute).ok_or(Code::InvalidValue)?)
}

pub fn compute_capability(major: Out<i32>, minor: Out<i32>, device: i32) -> Result {
    attribute(major, 75, device)?;
    attribute(minor, 76, device)
}

pub fn can_access_peer(can: Out<i32>, device: i32, peer: i32) -> Result {
    check(device)?;
    check(peer)?;
    can.set(0)
}
