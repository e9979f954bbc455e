//! The graph of a PTX module. Its functions are the first nodes, and its variables the next.

use ptxlab_ptx::{Constant, Function, Initializer, Linkage, Module, Space, Variable};

use super::ptx_text::{Name, Normalizer};
use super::{Node, Parts, References, Transcript, Unit, indirect_key};
use crate::inspect::resources;

pub fn unit(module: &Module) -> Unit {
    let image = resources::ptx_image(module);
    let device_functions = module.functions.iter().filter(|function| !function.is_kernel).map(|f| f.linkage);
    let mut linkages = device_functions.chain(module.variables.iter().map(|variable| variable.linkage));
    let is_open = image.needs_linking || linkages.any(is_exported);
    let functions = module.functions.iter().map(|function| Node::named(&function.name, true));
    let nodes = functions.chain(module.variables.iter().map(|variable| Node::named(&variable.name, false))).collect();
    let unit = Unit { image, nodes, is_open, ..Unit::default() };
    let mut builder = Builder { module, unit, is_address_taken: vec![false; module.functions.len()] };
    let mut normalizer = Normalizer::default();
    for (node, function) in module.functions.iter().enumerate() {
        builder.add_function(node, function, &mut normalizer);
    }
    for (index, variable) in module.variables.iter().enumerate() {
        builder.add_variable(module.functions.len() + index, variable);
    }
    builder.unit
}

fn is_exported(linkage: Linkage) -> bool {
    matches!(linkage, Linkage::Visible | Linkage::Weak | Linkage::Common)
}

struct Builder<'a> {
    module: &'a Module,
    unit: Unit,
    is_address_taken: Vec<bool>,
}

impl<'a> Builder<'a> {
    fn node_called(&self, name: &str) -> Option<usize> {
        let module = self.module;
        module.function_index(name).or_else(|| Some(module.functions.len() + module.variable_index(name)?))
    }

    /// Makes `node` a possible target of indirect calls with its number of parameters, if it is a device function.
    fn take_address(&mut self, node: usize) {
        if let Some(function) = self.module.functions.get(node).filter(|function| !function.is_kernel)
            && !std::mem::replace(&mut self.is_address_taken[node], true)
        {
            self.unit.exports.push((indirect_key(&function.params.len().to_string()), node));
        }
    }

    fn add_function(&mut self, node: usize, function: &'a Function, normalizer: &mut Normalizer<'a>) {
        let module = self.module;
        let Some(body) = function.body else { return self.unit.import(function.name.clone(), node) };
        if is_exported(function.linkage) {
            self.unit.exports.push((function.name.clone(), node));
        }
        let text = module.source.text();
        let header = &text[function.span.end as usize..body.start as usize];
        let own_names = function.results.iter().chain(&function.params).map(|variable| variable.name.as_str());
        let normal = normalizer.run(own_names, header, module.source.slice(body));

        let mut report = resources::ptx_function(function);
        (report.static_shared_bytes, report.local_bytes) = (normal.shared_bytes, normal.local_bytes);
        let mut references = References::of(node);
        let mut instructions = Transcript::default();
        instructions.digest(normal.body);
        for &Name { text, is_declared, is_operand } in normal.names {
            match self.node_called(text) {
                // A name of both scopes may be the module's wherever the function's is out of scope.
                Some(other) => {
                    instructions.numbers([0, is_declared.into(), references.add(other)]);
                    if is_operand {
                        self.take_address(other);
                    }
                    let variable = other.checked_sub(module.functions.len()).map(|index| &module.variables[index]);
                    let shared = variable.filter(|variable| variable.space == Space::Shared && !is_declared);
                    report.static_shared_bytes =
                        report.static_shared_bytes.saturating_add(shared.map_or(0, Variable::size));
                }
                None if is_declared => _ = instructions.numbers([1]),
                None => _ = instructions.numbers([2]).bytes(text.as_bytes()),
            }
        }
        for parameters in normal.indirect_calls {
            references.add(self.unit.indirect_targets(&parameters.to_string()));
        }
        let mut attributes = Transcript::default();
        attributes.digest(normal.header).numbers([function.is_kernel.into(), module.address_size.into()]);
        function.results.iter().for_each(|result| write_shape(result, &mut attributes));
        report.parts =
            Parts { instructions: instructions.finish(), attributes: attributes.finish(), ..Parts::default() };
        self.unit.define(&function.name, report, node, references);
    }

    fn add_variable(&mut self, node: usize, variable: &Variable) {
        let mut content = Transcript::default();
        let mut references = References::of(node);
        write_shape(variable, &mut content);
        let is_zero = |value: &&Initializer| {
            matches!(value, Initializer::Constant(Constant::Int(0) | Constant::F32(0) | Constant::F64(0)))
        };
        let zeros = variable.init.iter().rev().take_while(is_zero).count();
        for value in &variable.init[..variable.init.len() - zeros] {
            match value {
                Initializer::Constant(Constant::Int(bits)) => content.numbers([0, *bits]),
                Initializer::Constant(Constant::F32(bits)) => content.numbers([1, (*bits).into()]),
                Initializer::Constant(Constant::F64(bits)) => content.numbers([2, *bits]),
                Initializer::Address(address) => {
                    match self.node_called(&address.name) {
                        Some(other) => {
                            self.take_address(other);
                            content.numbers([3, references.add(other)])
                        }
                        None => content.numbers([4]).bytes(address.name.as_bytes()),
                    };
                    let byte = address.byte.map_or(u64::MAX, u64::from);
                    content.numbers([address.offset as u64, address.generic.into(), byte])
                }
            };
        }
        for (member, value) in &variable.members {
            content.bytes(member.as_bytes()).bytes(value.as_bytes());
        }
        self.unit.nodes[node] =
            Node { content: content.finish(), references: references.order, ..self.unit.nodes[node] };
        if variable.linkage == Linkage::Extern {
            self.unit.import(variable.name.clone(), node);
        } else if is_exported(variable.linkage) {
            self.unit.exports.push((variable.name.clone(), node));
        }
    }
}

fn write_shape(variable: &Variable, out: &mut Transcript) {
    let space = match variable.space {
        Space::Reg => 0,
        Space::Global => 1,
        Space::Const => 2,
        Space::Shared => 3,
        Space::Local => 4,
        Space::Param => 5,
        Space::Tex => 6,
    };
    out.numbers([space, variable.ty.bits().into(), variable.size(), variable.align.into(), variable.managed.into()]);
}
