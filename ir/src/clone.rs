//! Copies of regions, within a function or into another.

use cranelift_entity::{SecondaryMap, packed_option::PackedOption};
use rustc_hash::FxHashMap;

use crate::{Block, Function, If, Loop, Node, Op, Value, Values};

/// Copies blocks, and gives each value that they define a new name. It can copy one block many times.
pub struct Cloner<'a> {
    /// Absent if the originals live in `to` as well.
    from: Option<&'a Function>,
    pub to: &'a mut Function,
    /// The copies of the values of `from`.
    dense: SecondaryMap<Value, PackedOption<Value>>,
    /// The copies within `to`, of which the region may be a tiny part.
    sparse: FxHashMap<Value, Value>,
}

impl<'a> Cloner<'a> {
    /// Values from outside the copied region stay as they are.
    pub fn within(function: &'a mut Function) -> Cloner<'a> {
        Cloner { from: None, to: function, dense: SecondaryMap::new(), sparse: FxHashMap::default() }
    }

    /// Values from outside the copied region, other than constants, must be [bound](Cloner::bind).
    pub fn between(from: &'a Function, to: &'a mut Function) -> Cloner<'a> {
        Cloner {
            from: Some(from),
            to,
            dense: SecondaryMap::with_capacity(from.values.len()),
            sparse: FxHashMap::default(),
        }
    }

    /// Makes later copies use `new` wherever the original has `old`.
    pub fn bind(&mut self, old: &[Value], new: &[Value]) {
        for (&old, &new) in old.iter().zip(new) {
            if self.from.is_some() { self.dense[old] = new.into() } else { _ = self.sparse.insert(old, new) }
        }
    }

    /// The latest copy of a value.
    pub fn value(&mut self, old: Value) -> Value {
        let Some(from) = self.from else { return self.sparse.get(&old).copied().unwrap_or(old) };
        if let Some(new) = self.dense[old].expand() {
            return new;
        }
        let new = match from[old].op {
            Op::Constant(bits) => self.to.constant(from[old].ty, bits),
            _ => self.to.undef(from[old].ty),
        };
        self.dense[old] = new.into();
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
        self.bind(&[old], &[new]);
        new
    }
}
