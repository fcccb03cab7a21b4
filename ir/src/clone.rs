//! Copies of regions, within a function or into another.

use cranelift_entity::{SecondaryMap, packed_option::PackedOption};

use crate::{Block, Function, If, Loop, Node, Op, Value, Values};

/// Copies blocks, and gives each value that they define a new name. It can copy one block many times.
pub struct Cloner<'a> {
    /// Absent if the originals live in `to` as well.
    from: Option<&'a Function>,
    pub to: &'a mut Function,
    remap: SecondaryMap<Value, PackedOption<Value>>,
}

impl<'a> Cloner<'a> {
    /// Values from outside the copied region stay as they are.
    pub fn within(function: &'a mut Function) -> Cloner<'a> {
        Cloner { from: None, to: function, remap: SecondaryMap::new() }
    }

    /// Values from outside the copied region, other than constants, must be [bound](Cloner::bind).
    pub fn between(from: &'a Function, to: &'a mut Function) -> Cloner<'a> {
        Cloner { from: Some(from), to, remap: SecondaryMap::with_capacity(from.values.len()) }
    }

    /// Makes later copies use `new` wherever the original has `old`.
    pub fn bind(&mut self, old: &[Value], new: &[Value]) {
        old.iter().zip(new).for_each(|(&old, &new)| self.remap[old] = new.into());
    }

    /// Takes back what is known of these values.
    pub fn unbind(&mut self, old: &[Value]) {
        old.iter().for_each(|&old| self.remap[old] = None.into());
    }

    /// The latest copy of a value.
    pub fn value(&mut self, old: Value) -> Value {
        let (None, Some(from)) = (self.remap[old].expand(), self.from) else {
            return self.remap[old].expand().unwrap_or(old);
        };
        let new = match from[old].op {
            Op::Constant(bits) => self.to.constant(from[old].ty, bits),
            _ => self.to.undef(from[old].ty),
        };
        self.remap[old] = new.into();
        new
    }

    pub fn values(&mut self, old: &[Value]) -> Values {
        old.iter().map(|&value| self.value(value)).collect()
    }

    pub fn phis(&mut self, old: &[Value]) -> Values {
        old.iter().map(|&phi| self.define(phi)).collect()
    }

    pub fn block(&mut self, block: &Block) -> Block {
        let nodes = block.nodes.iter().map(|node| self.node(node)).collect();
        let mut exit = block.exit.clone();
        exit.values_mut().iter_mut().for_each(|value| *value = self.value(*value));
        Block { nodes, exit }
    }

    pub fn node(&mut self, node: &Node) -> Node {
        match node {
            Node::Inst(value) => Node::Inst(self.define(*value)),
            Node::If(branch) => Node::If(Box::new(If {
                condition: self.value(branch.condition),
                then_block: self.block(&branch.then_block),
                else_block: self.block(&branch.else_block),
                results: self.phis(&branch.results),
            })),
            Node::Loop(repeat) => Node::Loop(Box::new(Loop {
                inits: self.values(&repeat.inits),
                params: self.phis(&repeat.params),
                body: self.block(&repeat.body),
                results: self.phis(&repeat.results),
                ..**repeat
            })),
        }
    }

    fn define(&mut self, old: Value) -> Value {
        let mut inst = self.from.unwrap_or(self.to)[old].clone();
        inst.args.iter_mut().for_each(|arg| *arg = self.value(*arg));
        let new = self.to.values.push(inst);
        self.remap[old] = new.into();
        new
    }
}
