//! Graphs: tasks, and the order that they must keep.

pub mod exec;
pub mod node;
pub mod table;
pub mod user;

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;

use super::objects::Table;
use super::stream::Attributes;
use super::task::Task;
use super::{Handle, healthy};
use crate::cuda::abi::{In, Out};
use crate::cuda::code::{Code, Result, ensure};

/// `CUgraphEdgeData`. Its kinds only let a kernel start earlier, which it need not.
pub type EdgeData = u64;

struct Node {
    graph: Handle,
    task: Task,
    dependencies: Vec<Handle>,
    /// The node that it is a clone of, or null.
    original: Handle,
    attributes: Attributes,
    /// The pointers to a kernel's arguments that the program was last given.
    arguments: Vec<u64>,
}

/// A wrong handle is an invalid value throughout, as in CUDA.
#[derive(Default)]
pub struct Graphs {
    /// The nodes of each, oldest first.
    graphs: Table<Vec<Handle>>,
    nodes: Table<Node>,
    executables: Table<exec::Executable>,
    references: user::References,
}

impl Graphs {
    fn members(&mut self, graph: Handle) -> Result<&mut Vec<Handle>> {
        Ok(self.graphs.get(graph).map_err(|_| Code::InvalidValue)?)
    }

    fn node(&mut self, node: Handle) -> Result<&mut Node> {
        Ok(self.nodes.get(node).map_err(|_| Code::InvalidValue)?)
    }

    pub fn create(&mut self) -> Handle {
        self.graphs.insert(Handle::NULL, Vec::new())
    }

    pub fn destroy(&mut self, graph: Handle) -> Result {
        for node in self.graphs.remove(graph).map_err(|_| Code::InvalidValue)? {
            self.forget(node)?;
        }
        self.references.forget(graph);
        Ok(())
    }

    fn forget(&mut self, node: Handle) -> Result {
        match self.nodes.remove(node)?.task {
            Task::Child(child) => self.destroy(child),
            _ => Ok(()),
        }
    }

    /// Checks that they are distinct nodes of the graph.
    pub fn check_nodes(&mut self, graph: Handle, nodes: &[Handle]) -> Result {
        self.members(graph)?;
        ensure(nodes.len() < 2 || BTreeSet::from_iter(nodes).len() == nodes.len(), Code::InvalidValue)?;
        nodes.iter().try_for_each(|&node| ensure(self.node(node)?.graph == graph, Code::InvalidValue))
    }

    /// A node keeps a copy of a child graph.
    fn owned(&mut self, task: Task) -> Result<Task> {
        match task {
            Task::Child(child) => self.duplicate(child).map(Task::Child),
            task => Ok(task),
        }
    }

    pub fn add(&mut self, graph: Handle, dependencies: &[Handle], task: Task) -> Result<Handle> {
        self.check_nodes(graph, dependencies)?;
        let (task, dependencies, attributes) = (self.owned(task)?, dependencies.to_vec(), Attributes::new());
        let node = Node { graph, task, dependencies, original: Handle::NULL, attributes, arguments: Vec::new() };
        let node = self.nodes.insert(Handle::NULL, node);
        self.members(graph)?.push(node);
        Ok(node)
    }

    fn duplicate(&mut self, graph: Handle) -> Result<Handle> {
        let originals = self.members(graph)?.clone();
        for &node in &originals {
            ensure(!matches!(self.node(node)?.task, Task::Allocate(_) | Task::Free(_)), Code::NotSupported)?;
        }
        let copy = self.create();
        for &original in &originals {
            let task = self.node(original)?.task.clone();
            self.add(copy, &[], task)?;
        }
        let clones = self.members(copy)?.clone();
        for (&original, &clone) in originals.iter().zip(&clones) {
            let attributes = self.node(original)?.attributes.clone();
            let dependencies = self.positions(&originals, original)?.into_iter().map(|index| clones[index]).collect();
            let node = self.node(clone)?;
            (node.original, node.attributes, node.dependencies) = (original, attributes, dependencies);
        }
        self.references.copy(graph, copy);
        Ok(copy)
    }

    /// Where a node's dependencies are among the members of its graph, which are sorted since handles count up.
    fn positions(&mut self, members: &[Handle], node: Handle) -> Result<Vec<usize>> {
        Ok(self.node(node)?.dependencies.iter().filter_map(|other| members.binary_search(other).ok()).collect())
    }

    pub fn with_ancestors(&mut self, nodes: &[Handle]) -> BTreeSet<Handle> {
        let (mut found, mut unvisited) = (BTreeSet::new(), nodes.to_vec());
        while let Some(node) = unvisited.pop() {
            if let (true, Ok(node)) = (found.insert(node), self.node(node)) {
                unvisited.extend(&node.dependencies);
            }
        }
        found
    }

    /// Each is a dependency and its dependent.
    fn edges(&mut self, graph: Handle) -> Result<Vec<(Handle, Handle)>> {
        let mut edges = Vec::new();
        for to in self.members(graph)?.clone() {
            edges.extend(self.node(to)?.dependencies.iter().map(|&from| (from, to)));
        }
        Ok(edges)
    }
}

fn with<T>(action: impl FnOnce(&mut Graphs) -> Result<T>) -> Result<T> {
    action(&mut healthy()?.objects().graphs)
}

pub fn create(graph: Out<Handle>, flags: u32) -> Result {
    ensure(flags == 0, Code::InvalidValue)?;
    graph.set_with(|| with(|graphs| Ok(graphs.create())))
}

pub fn destroy(graph: Handle) -> Result {
    with(|graphs| graphs.destroy(graph))
}

pub fn duplicate(copy: Out<Handle>, graph: Handle) -> Result {
    copy.set_with(|| with(|graphs| graphs.duplicate(graph)))
}

pub fn find_in_clone(found: Out<Handle>, original: Handle, clone: Handle) -> Result {
    with(|graphs| {
        graphs.node(original)?;
        let mut members = graphs.members(clone)?.clone().into_iter();
        found.set(
            members
                .find(|&node| graphs.node(node).is_ok_and(|node| node.original == original))
                .ok_or(Code::InvalidValue)?,
        )
    })
}

pub fn add(node: Out<Handle>, graph: Handle, dependencies: In<Handle>, count: usize, task: Task) -> Result {
    node.set_with(|| with(|graphs| graphs.add(graph, &dependencies.list(count)?, task)))
}

pub fn remove(node: Handle) -> Result {
    with(|graphs| {
        let graph = graphs.node(node)?.graph;
        graphs.members(graph)?.retain(|&other| other != node);
        for other in graphs.members(graph)?.clone() {
            graphs.node(other)?.dependencies.retain(|&dependency| dependency != node);
        }
        graphs.forget(node)
    })
}

/// Adds or removes edges.
pub fn change_edges(graph: Handle, from: In<Handle>, to: In<Handle>, count: usize, is_adding: bool) -> Result {
    with(|graphs| {
        graphs.members(graph)?;
        from.list(count)?.into_iter().zip(to.list(count)?).try_for_each(|(from, to)| {
            graphs.check_nodes(graph, &[from, to])?;
            let dependencies = &mut graphs.node(to)?.dependencies;
            ensure(dependencies.contains(&from) != is_adding, Code::InvalidValue)?;
            dependencies.retain(|&other| other != from);
            dependencies.extend(is_adding.then_some(from));
            Ok(())
        })
    })
}

/// Answers a query for a list: its length if `out` is null, and otherwise as much as `count` has room for.
fn give(items: Vec<Handle>, out: Out<Handle>, data: Out<EdgeData>, count: Out<usize>) -> Result {
    if out.is_null() {
        return count.set(items.len());
    }
    let room = count.as_input().get(0)?;
    out.set_all(items.iter().copied().chain(std::iter::repeat(Handle::NULL)).take(room))?;
    (0..room).for_each(|index| data.at(index).set_optional(0));
    count.set(items.len().min(room))
}

pub fn nodes(graph: Handle, out: Out<Handle>, count: Out<usize>) -> Result {
    with(|graphs| give(graphs.members(graph)?.clone(), out, Out::NULL, count))
}

pub fn roots(graph: Handle, out: Out<Handle>, count: Out<usize>) -> Result {
    with(|graphs| {
        let mut nodes = graphs.members(graph)?.clone();
        nodes.retain(|&node| graphs.node(node).is_ok_and(|node| node.dependencies.is_empty()));
        give(nodes, out, Out::NULL, count)
    })
}

pub fn edges(graph: Handle, from: Out<Handle>, to: Out<Handle>, data: Out<EdgeData>, count: Out<usize>) -> Result {
    ensure(from.is_null() == to.is_null(), Code::InvalidValue)?;
    let (sources, targets) = with(|graphs| graphs.edges(graph))?.into_iter().unzip();
    give(sources, from, data, count)?;
    give(targets, to, Out::NULL, count)
}

pub fn dependencies(node: Handle, out: Out<Handle>, data: Out<EdgeData>, count: Out<usize>) -> Result {
    with(|graphs| give(graphs.node(node)?.dependencies.clone(), out, data, count))
}

pub fn dependents(node: Handle, out: Out<Handle>, data: Out<EdgeData>, count: Out<usize>) -> Result {
    with(|graphs| {
        let graph = graphs.node(node)?.graph;
        let edges = graphs.edges(graph)?.into_iter();
        give(edges.filter(|&(from, _)| from == node).map(|(_, to)| to).collect(), out, data, count)
    })
}

/// Writes the nodes and edges for Graphviz.
pub fn print(graph: Handle, path: In<u8>) -> Result {
    let mut text = String::from("digraph dot {\n");
    with(|graphs| {
        let members = graphs.members(graph)?.clone();
        for (index, &node) in members.iter().enumerate() {
            text += &format!("  {index} [label={:?}];\n", graphs.node(node)?.task.label());
            text.extend(graphs.positions(&members, node)?.iter().map(|from| format!("  {from} -> {index};\n")));
        }
        Ok(())
    })?;
    Ok(fs::write(OsStr::from_bytes(path.text()?.to_bytes()), text + "}\n").map_err(|_| Code::OperatingSystem)?)
}
