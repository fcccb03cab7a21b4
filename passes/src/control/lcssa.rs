//! Closes loops and `if`s: a value that leaves one goes through a phi at its exit. All later passes keep this form.
//!
//! ```text
//! loop { %a = …; break }; use %a   =>   %b = loop { %a = …; break %a }; use %b
//! ```
//!
//! The value travels in a register, of which `vars_to_ssa` makes the phis. A deref is computed again where it is used.

use cranelift_entity::{EntitySet, SecondaryMap};
use cranepipe_ir::{Block, Builder, Function, Node, Shader, Type, Types, Value};

use super::registers::{Register, Variables};
use crate::Context;

pub fn run(shader: &mut Shader, _: &mut Context) -> bool {
    let Shader { types, variables, functions, .. } = shader;
    let mut changed = false;
    for function in functions.values_mut().filter(|function| has_control_flow(function)) {
        let mut body = std::mem::take(&mut function.body);
        let (hidden, registers) = (EntitySet::new(), SecondaryMap::new());
        let mut closer = Closer { function, types, variables, hidden, registers, changed: false };
        closer.load_at_uses(&mut body);
        if closer.changed {
            closer.store_at_definitions(&mut body, &[]);
        }
        changed |= closer.changed;
        function.body = body;
    }
    changed
}

fn has_control_flow(function: &Function) -> bool {
    function.body.nodes.iter().any(|node| !matches!(node, Node::Inst(_)))
}

struct Closer<'a> {
    function: &'a mut Function,
    types: &'a mut Types,
    variables: &'a mut Variables,
    /// The values of the blocks that have ended.
    hidden: EntitySet<Value>,
    registers: SecondaryMap<Value, Option<Register>>,
    changed: bool,
}

impl Closer<'_> {
    fn load_at_uses(&mut self, block: &mut Block) {
        let mut nodes = Vec::with_capacity(block.nodes.len());
        for mut node in block.nodes.drain(..) {
            match &mut node {
                Node::Inst(value) => self.fix_operands(*value, &mut nodes),
                Node::If(branch) => {
                    self.fix(&mut branch.condition, &mut nodes);
                    branch.branches_mut().into_iter().for_each(|inner| self.load_at_uses(inner));
                }
                Node::Loop(repeat) => {
                    repeat.inits.iter_mut().for_each(|init| self.fix(init, &mut nodes));
                    self.load_at_uses(&mut repeat.body);
                    self.hidden.extend(repeat.params.iter().copied());
                }
            }
            nodes.push(node);
        }
        block.exit.values_mut().iter_mut().for_each(|value| self.fix(value, &mut nodes));
        self.hidden.extend(nodes.iter().flat_map(Node::results).copied());
        block.nodes = nodes;
    }

    fn fix_operands(&mut self, value: Value, nodes: &mut Vec<Node>) {
        if self.function[value].args.iter().any(|&arg| self.hidden.contains(arg)) {
            let mut args = self.function[value].args.clone();
            args.iter_mut().for_each(|arg| self.fix(arg, nodes));
            self.function[value].args = args;
        }
    }

    fn fix(&mut self, operand: &mut Value, nodes: &mut Vec<Node>) {
        if !self.hidden.contains(*operand) {
            return;
        }
        self.changed = true;
        let ty = self.function[*operand].ty;
        if ty == Type::DEREF {
            *operand = self.function.values.push(self.function[*operand].clone());
            self.fix_operands(*operand, nodes);
            nodes.push(Node::Inst(*operand));
        } else {
            let register =
                self.registers[*operand].get_or_insert_with(|| Register::new(self.types, self.variables, ty));
            *operand = register.load(&mut Builder::new(self.function, nodes));
        }
    }

    fn store_at_definitions(&mut self, block: &mut Block, params: &[Value]) {
        let nodes = std::mem::take(&mut block.nodes);
        self.store(params, &mut block.nodes);
        for mut node in nodes {
            match &mut node {
                Node::Loop(repeat) => self.store_at_definitions(&mut repeat.body, &repeat.params),
                node => node.blocks_mut().into_iter().for_each(|inner| self.store_at_definitions(inner, &[])),
            }
            let results = cranepipe_ir::Values::from_slice(node.results());
            block.nodes.push(node);
            self.store(&results, &mut block.nodes);
        }
    }

    fn store(&mut self, values: &[Value], nodes: &mut Vec<Node>) {
        for &value in values {
            if let Some(register) = self.registers[value] {
                register.store(&mut Builder::new(self.function, nodes), value);
            }
        }
    }
}
