//! What each value depends on, through data and through control, and backward slices over that.
//!
//! An instruction depends on its operands and on the construct around it. An `if` depends on its condition. A loop
//! depends on the `if`s that hold its breaks and continues. A phi depends on its construct and on what is passed to it.
//! A read of local memory depends on every write to that memory.

use cranelift_entity::{EntityRef, EntitySet, entity_impl};
use cranepipe_ir::{Block, Class, Exit, Function, Loop, Memory, Node, Op, Shader, Slot, Value};
use rustc_hash::FxHashMap;

use super::layout::is_local;

/// A value, a memory or a construct, numbered in that order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Item(u32);
entity_impl!(Item);

impl From<Value> for Item {
    fn from(value: Value) -> Item {
        Item(value.as_u32())
    }
}

const NONE: u32 = u32::MAX;

pub struct Dependence {
    values: usize,
    first_construct: usize,
    /// The construct around each item.
    parents: Vec<u32>,
    /// For each item a linked list of what it depends on, other than its operands and its parent.
    heads: Vec<u32>,
    edges: Vec<(Item, u32)>,
    /// The instructions with effects, and the loops that never end.
    pub effects: Vec<Item>,
    /// What filled each spare slot last.
    rebinds: FxHashMap<Slot, Value>,
}

impl Dependence {
    pub fn of(shader: &Shader) -> Dependence {
        let values = shader.main().values.len();
        // Each variable is a memory, and so is all private memory together.
        let items = values + shader.variables.len() + 1;
        let (parents, heads) = (vec![NONE; items], vec![NONE; items]);
        let mut graph = Dependence {
            values,
            first_construct: items,
            parents,
            heads,
            edges: Vec::new(),
            effects: Vec::new(),
            rebinds: FxHashMap::default(),
        };
        graph.block(shader, &shader.main().body, NONE, &[], None);
        graph
    }

    /// The `if` or loop that starts as the `number`th, counting from zero.
    pub fn construct(&self, number: usize) -> Item {
        Item::new(self.first_construct + number)
    }

    pub fn as_value(&self, item: Item) -> Option<Value> {
        (item.index() < self.values).then(|| Value::new(item.index()))
    }

    pub fn parent(&self, item: Item) -> Option<Item> {
        Some(Item(self.parents[item.index()])).filter(|parent| parent.0 != NONE)
    }

    /// Visits all that the item depends on, except its parent.
    #[inline]
    pub fn for_each_input(&self, function: &Function, item: Item, mut visit: impl FnMut(Item)) {
        if let Some(value) = self.as_value(item) {
            function[value].args.iter().for_each(|&arg| visit(arg.into()));
        }
        let mut next = self.heads[item.index()];
        while let Some(&(input, after)) = self.edges.get(next as usize) {
            visit(input);
            next = after;
        }
    }

    /// The roots and all that they depend on.
    pub fn slice(&self, function: &Function, roots: impl IntoIterator<Item = Item>) -> EntitySet<Item> {
        self.search(roots, |item, reach| {
            self.for_each_input(function, item, &mut *reach);
            self.parent(item).into_iter().for_each(reach);
        })
    }

    /// The roots and all that `step` leads to from them.
    pub fn search(
        &self,
        roots: impl IntoIterator<Item = Item>,
        mut step: impl FnMut(Item, &mut dyn FnMut(Item)),
    ) -> EntitySet<Item> {
        let mut found = EntitySet::with_capacity(self.heads.len());
        let mut pending: Vec<Item> = roots.into_iter().filter(|&root| found.insert(root)).collect();
        while let Some(item) = pending.pop() {
            step(item, &mut |input| pending.extend(found.insert(input).then_some(input)));
        }
        found
    }

    fn link(&mut self, item: Item, input: Item) {
        self.edges.push((input, std::mem::replace(&mut self.heads[item.index()], self.edges.len() as u32)));
    }

    fn pass(&mut self, phis: &[Value], values: &[Value]) {
        phis.iter().zip(values).for_each(|(&phi, &value)| self.link(phi.into(), value.into()));
    }

    fn block(&mut self, shader: &Shader, block: &Block, parent: u32, results: &[Value], inner: Option<(Item, &Loop)>) {
        for node in &block.nodes {
            if let &Node::Inst(value) = node {
                self.parents[value.index()] = parent;
                self.inst(shader, value);
                continue;
            }
            let construct = Item::new(self.heads.len());
            self.heads.push(NONE);
            self.parents.push(parent);
            node.results().iter().for_each(|result| self.parents[result.index()] = construct.0);
            match node {
                Node::If(branch) => {
                    self.link(construct, branch.condition.into());
                    branch
                        .branches()
                        .into_iter()
                        .for_each(|side| self.block(shader, side, construct.0, &branch.results, inner));
                }
                Node::Loop(repeat) => {
                    repeat.params.iter().for_each(|param| self.parents[param.index()] = construct.0);
                    self.pass(&repeat.params, &repeat.inits);
                    self.block(shader, &repeat.body, construct.0, &[], Some((construct, repeat)));
                    self.effects.extend((repeat.body.count_exits(Exit::is_break) == 0).then_some(construct));
                }
                Node::Inst(_) => {}
            }
        }
        match (&block.exit, inner) {
            (Exit::Yield(values), _) => self.pass(results, values),
            (exit @ (Exit::Break(values) | Exit::Continue(values)), Some((construct, repeat))) => {
                self.pass(if exit.is_break() { &repeat.results } else { &repeat.params }, values);
                self.link(construct, Item(parent));
            }
            _ => {}
        }
    }

    fn inst(&mut self, shader: &Shader, value: Value) {
        let function = shader.main();
        let inst = &function[value];
        let memory = match inst.op {
            Op::Load | Op::Store | Op::DerefAtomic(_) => function
                .root(inst.args[0])
                .filter(|&variable| is_local(shader.variables[variable].mode))
                .map(|variable| Item::new(self.values + variable.index())),
            Op::Read(Memory::Private) | Op::Write(Memory::Private) | Op::Atomic(Memory::Private, _) => {
                Some(Item::new(self.first_construct - 1))
            }
            Op::Rebind(slot, _) => {
                self.rebinds.insert(slot, value);
                return;
            }
            Op::Texture(texture) => {
                for slot in texture.slots() {
                    self.rebinds
                        .get(&slot)
                        .copied()
                        .into_iter()
                        .for_each(|rebind| self.link(value.into(), rebind.into()));
                }
                None
            }
            _ => None,
        };
        let writes = inst.op.class() == Class::Effect;
        match memory {
            Some(memory) => {
                if writes {
                    self.link(memory, value.into());
                }
                if inst.ty.components > 0 {
                    self.link(value.into(), memory);
                }
            }
            None if writes => self.effects.push(value.into()),
            None => {}
        }
    }
}
