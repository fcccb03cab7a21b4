//! What each value depends on, through data and through control, and backward slices over that.
//!
//! An instruction depends on its operands and on the construct around it. An `if` depends on its condition. A loop
//! depends on the `if`s that hold its breaks and continues. A phi depends on its construct and on what is passed to it.
//! A read of local memory depends on every write to that memory.

use cranelift_entity::{EntityRef, EntitySet, entity_impl};
use cranepipe_ir::{Block, Class, Exit, Loop, Memory, Node, Op, Shader, Slot, Value};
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

/// All that a search needs of an item, side by side.
#[derive(Clone, Copy)]
struct Entry {
    /// The construct around it.
    parent: u32,
    /// The start of a linked list of what else it depends on.
    head: u32,
}

pub struct Dependence {
    values: usize,
    first_construct: usize,
    entries: Vec<Entry>,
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
        let (entries, edges) = (vec![Entry { parent: NONE, head: NONE }; items], Vec::with_capacity(2 * values));
        let mut graph = Dependence {
            values,
            first_construct: items,
            entries,
            edges,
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

    fn parent(&self, item: Item) -> Option<Item> {
        Some(Item(self.entries[item.index()].parent)).filter(|parent| parent.0 != NONE)
    }

    /// All that the item depends on, except its parent.
    fn inputs(&self, item: Item) -> impl Iterator<Item = Item> {
        let edge = |number: u32| self.edges.get(number as usize);
        std::iter::successors(edge(self.entries[item.index()].head), move |&&(_, next)| edge(next))
            .map(|&(input, _)| input)
    }

    /// The roots and all that they depend on.
    pub fn slice(&self, roots: impl IntoIterator<Item = Item>) -> EntitySet<Item> {
        self.search(roots, |_| (true, true))
    }

    /// The roots and what they lead to. `follows` says whether an item leads to its inputs, and whether to its parent.
    pub fn search(
        &self,
        roots: impl IntoIterator<Item = Item>,
        follows: impl Fn(Item) -> (bool, bool),
    ) -> EntitySet<Item> {
        let mut found = EntitySet::with_capacity(self.entries.len());
        let mut pending: Vec<Item> = roots.into_iter().filter(|&root| found.insert(root)).collect();
        while let Some(item) = pending.pop() {
            let (inputs, parent) = follows(item);
            let next = self.parent(item).filter(|_| parent).into_iter().chain(self.inputs(item).take_while(|_| inputs));
            next.for_each(|next| {
                if found.insert(next) {
                    pending.push(next)
                }
            });
        }
        found
    }

    fn link(&mut self, item: Item, input: Item) {
        self.edges.push((input, std::mem::replace(&mut self.entries[item.index()].head, self.edges.len() as u32)));
    }

    fn pass(&mut self, phis: &[Value], values: &[Value]) {
        phis.iter().zip(values).for_each(|(&phi, &value)| self.link(phi.into(), value.into()));
    }

    fn block(&mut self, shader: &Shader, block: &Block, parent: u32, results: &[Value], inner: Option<(Item, &Loop)>) {
        for node in &block.nodes {
            if let &Node::Inst(value) = node {
                self.entries[value.index()].parent = parent;
                self.inst(shader, value);
                continue;
            }
            let construct = Item::new(self.entries.len());
            self.entries.push(Entry { parent, head: NONE });
            node.results().iter().for_each(|result| self.entries[result.index()].parent = construct.0);
            match node {
                Node::If(branch) => {
                    self.link(construct, branch.condition.into());
                    branch
                        .branches()
                        .into_iter()
                        .for_each(|side| self.block(shader, side, construct.0, &branch.results, inner));
                }
                Node::Loop(repeat) => {
                    repeat.params.iter().for_each(|param| self.entries[param.index()].parent = construct.0);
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
        inst.args.iter().for_each(|&arg| self.link(value.into(), arg.into()));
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
