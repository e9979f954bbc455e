//! User objects: things of the program's that live as long as it or any graph refers to them.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::thread;

use super::with;
use crate::cuda::abi::Out;
use crate::cuda::code::{Code, Result, ensure};
use crate::cuda::driver::Handle;

/// Holds the references that belong to no graph.
pub const PROGRAM: Handle = Handle::NULL;

pub struct UserObject {
    destructor: extern "C" fn(usize),
    data: usize,
}

impl Drop for UserObject {
    /// As in CUDA, the destructor gets a thread of ours, where it may wait for whoever is calling us.
    fn drop(&mut self) {
        let Self { destructor, data } = *self;
        _ = thread::Builder::new().name("ptxlab destructor".to_owned()).spawn(move || destructor(data));
    }
}

/// For each object and each of its holders, the number of references.
#[derive(Default)]
pub struct References(BTreeMap<(Handle, Handle), (Arc<UserObject>, u64)>);

impl References {
    fn add(&mut self, object: Handle, holder: Handle, count: u64) -> Result {
        let first = self.0.range((object, Handle::NULL)..).next().filter(|(key, _)| key.0 == object && count > 0);
        let shared = first.ok_or(Code::InvalidValue)?.1.0.clone();
        self.0.entry((object, holder)).or_insert((shared, 0)).1 += count;
        Ok(())
    }

    fn remove(&mut self, object: Handle, holder: Handle, count: u64) -> Result {
        let (_, held) = self.0.get_mut(&(object, holder)).ok_or(Code::InvalidValue)?;
        ensure((1..=*held).contains(&count), Code::InvalidValue)?;
        *held -= count;
        if *held == 0 {
            self.0.remove(&(object, holder));
        }
        Ok(())
    }

    pub fn held_by(&self, graph: Handle) -> Vec<Arc<UserObject>> {
        self.0.iter().filter(|(key, _)| key.1 == graph).map(|(_, (object, _))| object.clone()).collect()
    }

    pub fn copy(&mut self, from: Handle, to: Handle) {
        let held = self.0.iter().filter(|(key, _)| key.1 == from);
        self.0.extend(held.map(|(key, references)| ((key.0, to), references.clone())).collect::<Vec<_>>());
    }

    pub fn forget(&mut self, graph: Handle) {
        self.0.retain(|key, _| key.1 != graph);
    }
}

pub fn create(
    out: Out<Handle>,
    data: usize,
    destructor: Option<extern "C" fn(usize)>,
    count: u32,
    flags: u32,
) -> Result {
    const NO_DESTRUCTOR_SYNC: u32 = 1;
    let destructor = destructor.filter(|_| count > 0 && flags == NO_DESTRUCTOR_SYNC).ok_or(Code::InvalidValue)?;
    with(|graphs| {
        let object = Handle::unused();
        out.set(object)?;
        graphs.references.0.insert((object, PROGRAM), (Arc::new(UserObject { destructor, data }), count.into()));
        Ok(())
    })
}

pub fn retain(object: Handle, count: u32) -> Result {
    with(|graphs| graphs.references.add(object, PROGRAM, count.into()))
}

pub fn retain_for(graph: Handle, object: Handle, count: u32, flags: u32) -> Result {
    const MOVE: u32 = 1;
    with(|graphs| {
        graphs.members(graph)?;
        ensure(flags <= MOVE, Code::InvalidValue)?;
        graphs.references.add(object, graph, count.into())?;
        if flags == MOVE { graphs.references.remove(object, PROGRAM, count.into()) } else { Ok(()) }
    })
}

pub fn release(holder: Handle, object: Handle, count: u32) -> Result {
    with(|graphs| graphs.references.remove(object, holder, count.into()))
}
