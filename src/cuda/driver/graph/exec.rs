//! Executable graphs. Their nodes run one after another on the launching stream, in an order that the edges allow.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::user::UserObject;
use super::{Graphs, with};
use crate::cuda::abi::Out;
use crate::cuda::code::{Code, Failure, Result, ensure};
use crate::cuda::driver::task::Task;
use crate::cuda::driver::{Handle, stream};
use crate::device::StreamId;

struct Step {
    /// The node that it was made from.
    node: Handle,
    task: Task,
    /// Positions among the steps.
    dependencies: Vec<usize>,
    enabled: bool,
}

#[derive(Default)]
pub struct Executable {
    /// Oldest first, and so sorted by node.
    steps: Vec<Step>,
    order: Vec<usize>,
    flags: u64,
    user_objects: Vec<Arc<UserObject>>,
    /// Where it was last launched, since launches of one executable do not overlap.
    stream: Option<StreamId>,
}

impl Executable {
    fn sequence(&self) -> Task {
        let steps = self.order.iter().map(|&index| &self.steps[index]);
        Task::Sequence(
            steps.filter(|step| step.enabled).map(|step| step.task.clone()).collect(),
            self.user_objects.clone(),
        )
    }
}

/// The oldest step that can run comes first. With a cycle, some are left out.
fn sort(steps: &[Step]) -> Vec<usize> {
    let mut dependents = vec![Vec::new(); steps.len()];
    for (index, step) in steps.iter().enumerate() {
        step.dependencies.iter().for_each(|&dependency| dependents[dependency].push(index));
    }
    let mut waiting: Vec<usize> = steps.iter().map(|step| step.dependencies.len()).collect();
    let mut ready: BTreeSet<usize> = (0..steps.len()).filter(|&index| waiting[index] == 0).collect();
    let mut order = Vec::new();
    while let Some(next) = ready.pop_first() {
        order.push(next);
        for &dependent in &dependents[next] {
            waiting[dependent] -= 1;
            ready.extend((waiting[dependent] == 0).then_some(dependent));
        }
    }
    order
}

impl Graphs {
    fn compile(&mut self, graph: Handle) -> Result<Executable> {
        let (members, mut steps) = (self.members(graph)?.clone(), Vec::new());
        for &node in &members {
            let task = self.node(node)?.task.clone();
            steps.push(Step {
                node,
                task: self.frozen(task)?,
                dependencies: self.positions(&members, node)?,
                enabled: true,
            });
        }
        let order = sort(&steps);
        if order.len() < steps.len() {
            return Err(Failure::Mistake(Code::InvalidValue, "the graph's dependencies form a cycle".to_owned()));
        }
        Ok(Executable { steps, order, user_objects: self.references.held_by(graph), ..Executable::default() })
    }

    /// The task without references to graphs, which may change.
    pub fn frozen(&mut self, task: Task) -> Result<Task> {
        match task {
            Task::Child(child) => Ok(self.compile(child)?.sequence()),
            task => Ok(task),
        }
    }

    fn executable(&mut self, executable: Handle) -> Result<&mut Executable> {
        Ok(self.executables.get(executable).map_err(|_| Code::InvalidValue)?)
    }

    fn step(&mut self, executable: Handle, node: Handle) -> Result<&mut Step> {
        let steps = &mut self.executable(executable)?.steps;
        let index = steps.binary_search_by_key(&node, |step| step.node).map_err(|_| Code::InvalidValue)?;
        Ok(&mut steps[index])
    }
}

pub fn instantiate(out: Out<Handle>, graph: Handle, flags: u64) -> Result {
    const DEVICE_LAUNCH: u64 = 4;
    ensure(flags < 16, Code::InvalidValue)?;
    if flags & DEVICE_LAUNCH != 0 {
        return Err(Failure::unsupported("a graph that kernels can launch"));
    }
    out.set_with(|| {
        with(|graphs| {
            let executable = Executable { flags, ..graphs.compile(graph)? };
            Ok(graphs.executables.insert(Handle::NULL, executable))
        })
    })
}

/// `CUDA_GRAPH_INSTANTIATE_PARAMS` and `cudaGraphInstantiateParams`
#[repr(C)]
#[derive(Clone, Copy)]
pub struct InstantiateParams {
    flags: u64,
    upload_stream: Handle,
    wrong_node: Handle,
    result: u32,
}

pub fn instantiate_with(out: Out<Handle>, graph: Handle, params: Out<InstantiateParams>) -> Result {
    let given = params.as_input().get(0)?;
    let result = instantiate(out, graph, given.flags);
    params.set(InstantiateParams { wrong_node: Handle::NULL, result: result.is_err().into(), ..given }).and(result)
}

pub fn destroy(executable: Handle) -> Result {
    with(|graphs| Ok(graphs.executables.remove(executable).map(drop).map_err(|_| Code::InvalidValue)?))
}

pub fn flags(executable: Handle, flags: Out<u64>) -> Result {
    with(|graphs| flags.set(graphs.executable(executable)?.flags))
}

/// There is nothing to move.
pub fn upload(executable: Handle, stream: Handle) -> Result {
    stream::find(stream)?;
    with(|graphs| graphs.executable(executable).map(drop))
}

pub fn launch(executable: Handle, stream: Handle) -> Result {
    /// Allows a launch while the program still has memory from the last one.
    const AUTO_FREE: u64 = 1;
    let stream = stream::find(stream)?;
    stream.refuse_capture()?;
    let (sequence, earlier) = {
        let objects = &mut *stream.driver.objects();
        let executable = objects.graphs.executable(executable)?;
        let is_taken =
            |step: &Step| matches!(&step.task, Task::Allocate(own) if objects.allocations.contains_key(&own.address));
        ensure(executable.flags & AUTO_FREE != 0 || !executable.steps.iter().any(is_taken), Code::InvalidValue)?;
        (executable.sequence(), executable.stream.replace(stream.id))
    };
    let scheduler = &stream.driver.cpu.scheduler;
    if let Some(earlier) = earlier.filter(|&earlier| earlier != stream.id) {
        scheduler.pending(earlier).into_iter().try_for_each(|mark| scheduler.hold(stream.id, mark))?;
    }
    stream.enqueue(sequence)
}

pub fn set(executable: Handle, node: Handle, task: Task) -> Result {
    with(|graphs| {
        let task = graphs.frozen(task)?;
        graphs.step(executable, node)?.task.replace_with(task).map(drop)
    })
}

fn with_switch(executable: Handle, node: Handle, action: impl FnOnce(&mut bool) -> Result) -> Result {
    with(|graphs| {
        let step = graphs.step(executable, node)?;
        ensure(matches!(step.task, Task::Launch(_) | Task::Copy(_) | Task::Fill(_)), Code::InvalidValue)?;
        action(&mut step.enabled)
    })
}

pub fn set_enabled(executable: Handle, node: Handle, value: u32) -> Result {
    with_switch(executable, node, |enabled| {
        *enabled = value != 0;
        Ok(())
    })
}

pub fn enabled(executable: Handle, node: Handle, out: Out<u32>) -> Result {
    with_switch(executable, node, |enabled| out.set((*enabled).into()))
}

/// `CUgraphExecUpdateResultInfo` and `cudaGraphExecUpdateResultInfo`
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Update {
    result: u32,
    node: Handle,
    dependency: Handle,
}

/// Takes the tasks of a graph of the same shape, and tells `report` how that went.
fn update_with(executable: Handle, graph: Handle, report: impl FnOnce(Update) -> Result) -> Result {
    const TOPOLOGY_CHANGED: u32 = 2;
    const TYPE_CHANGED: u32 = 3;
    with(|graphs| {
        let Executable { steps: new, user_objects, .. } = graphs.compile(graph)?;
        let executable = graphs.executable(executable)?;
        let old = &mut executable.steps;
        let clash = |(old, new): (&Step, &Step)| {
            let types_differ = old.task.node_type() != new.task.node_type();
            let result = if types_differ { TYPE_CHANGED } else { TOPOLOGY_CHANGED };
            (types_differ || old.dependencies != new.dependencies).then(|| Update {
                result,
                node: new.node,
                ..Update::default()
            })
        };
        let resized = (old.len() != new.len()).then(|| Update { result: TOPOLOGY_CHANGED, ..Update::default() });
        let failure = resized.or_else(|| old.iter().zip(&new).find_map(clash));
        report(failure.unwrap_or_default())?;
        ensure(failure.is_none(), Code::GraphExecUpdateFailure)?;
        old.iter_mut().zip(new).for_each(|(old, new)| old.task = new.task);
        executable.user_objects = user_objects;
        Ok(())
    })
}

pub fn update(executable: Handle, graph: Handle, info: Out<Update>) -> Result {
    update_with(executable, graph, |update| info.set(update))
}

pub fn update_as_cuda_11(executable: Handle, graph: Handle, node: Out<Handle>, result: Out<u32>) -> Result {
    update_with(executable, graph, |update| {
        node.set_optional(update.node);
        result.set(update.result)
    })
}
