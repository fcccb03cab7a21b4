//! Global code motion, and the final order of the instructions.
//!
//! A pure instruction goes to the block with the fewest loops around it between its operands and its uses, and among
//! those to the one nearest its uses. So invariants leave their loops, and work that one branch needs enters it. It runs
//! after unrolling, so the loops that it sees are those that stay.
//!
//! Within a block the source's order is kept, which mostly needs few registers. Inputs, reads at constant addresses and
//! components wait for their first use, and an output follows its value at once.

use cranelift_entity::{EntitySet, SecondaryMap};
use cranepipe_ir::{Block, Class, Exit, Function, Node, Op, Shader, Value};

use crate::Context;
use crate::analysis::induction::split_addend;

/// Blocks are numbered in the order in which they start; the body is 0.
type BlockId = u32;

#[derive(Clone, Copy, Default)]
struct BlockInfo {
    parent: BlockId,
    loops: u32,
}

pub fn run(shader: &mut Shader, _: &mut Context) -> bool {
    let function = shader.main_mut();
    let mut body = std::mem::take(&mut function.body);
    let size = function.values.len();
    let (earliest, latest) = (SecondaryMap::with_capacity(size), SecondaryMap::with_capacity(size));
    let mut placer = Placer { function, blocks: vec![BlockInfo::default()], order: Vec::new(), earliest, latest };
    placer.survey(&body, 0);
    let (homes, outputs) = placer.choose();
    let lists = vec![Vec::new(); placer.blocks.len()];
    let placed = EntitySet::with_capacity(size);
    Scheduler { function, homes, outputs, lists, placed, blocks: 0 }.block(&mut body);
    function.body = body;
    true
}

struct Placer<'a> {
    function: &'a Function,
    blocks: Vec<BlockInfo>,
    /// Each instruction with its block, in program order.
    order: Vec<(Value, BlockId)>,
    /// The outermost block where all its operands can be had.
    earliest: SecondaryMap<Value, BlockId>,
    /// The innermost block that holds all its uses.
    latest: SecondaryMap<Value, Option<BlockId>>,
}

impl Placer<'_> {
    fn survey(&mut self, block: &Block, id: BlockId) {
        for node in &block.nodes {
            node.results().iter().for_each(|&result| self.earliest[result] = id);
            let (params, repeats) = match node {
                &Node::Inst(value) => {
                    let inst = &self.function[value];
                    if inst.op.class() == Class::Pure {
                        self.earliest[value] = inst.args.iter().map(|&arg| self.earliest[arg]).max().unwrap_or(0);
                    }
                    self.order.push((value, id));
                    continue;
                }
                Node::If(branch) => {
                    self.note_uses(&[branch.condition], id);
                    (&[][..], false)
                }
                Node::Loop(repeat) => {
                    self.note_uses(&repeat.inits, id);
                    (&repeat.params[..], repeat.body.count_exits(Exit::is_continue) > 0)
                }
            };
            for inner in node.blocks() {
                let inner_id = self.blocks.len() as BlockId;
                self.blocks.push(BlockInfo { parent: id, loops: self.blocks[id as usize].loops + u32::from(repeats) });
                params.iter().for_each(|&param| self.earliest[param] = inner_id);
                self.survey(inner, inner_id);
            }
        }
        self.note_uses(block.exit.values(), id);
    }

    fn note_uses(&mut self, values: &[Value], block: BlockId) {
        for &value in values {
            let (mut a, mut b) = (block, self.latest[value].unwrap_or(block));
            while a != b && a != 0 && b != 0 {
                (a, b) = (self.blocks[a.max(b) as usize].parent, a.min(b));
            }
            self.latest[value] = Some(a.min(b));
        }
    }

    /// The block of each instruction, and the outputs that take each value.
    fn choose(&mut self) -> (SecondaryMap<Value, Option<BlockId>>, SecondaryMap<Value, Vec<Value>>) {
        let (mut homes, mut outputs) = (SecondaryMap::new(), SecondaryMap::<Value, Vec<Value>>::new());
        let mut addresses = EntitySet::new();
        for (value, mut home) in std::mem::take(&mut self.order).into_iter().rev() {
            let inst = &self.function[value];
            if inst.op.class() == Class::Pure {
                let mut block = self.latest[value].unwrap_or(home);
                home = block;
                // Vectors and displacements cost nothing where they are used, and a register anywhere else.
                let is_free =
                    inst.op == Op::Vector || addresses.contains(value) && split_addend(self.function, value).0 != value;
                while block > self.earliest[value] && self.blocks[block as usize].loops > 0 && !is_free {
                    block = self.blocks[block as usize].parent;
                    home =
                        if self.blocks[block as usize].loops < self.blocks[home as usize].loops { block } else { home };
                }
            } else if let Op::Output(_) = inst.op {
                outputs[inst.args[0]].push(value);
            }
            match inst.op {
                Op::Read(_) => _ = addresses.insert(inst.args[0]),
                Op::Write(_) => _ = addresses.insert(inst.args[1]),
                _ => {}
            }
            homes[value] = Some(home);
            self.note_uses(&inst.args, home);
        }
        (homes, outputs)
    }
}

struct Scheduler<'a> {
    function: &'a Function,
    homes: SecondaryMap<Value, Option<BlockId>>,
    outputs: SecondaryMap<Value, Vec<Value>>,
    /// The new nodes of each block so far. A construct joins its list when it is complete, after all that left it.
    lists: Vec<Vec<Node>>,
    placed: EntitySet<Value>,
    blocks: BlockId,
}

impl Scheduler<'_> {
    fn block(&mut self, block: &mut Block) {
        let id = self.blocks as usize;
        self.blocks += 1;
        for mut node in std::mem::take(&mut block.nodes) {
            match &node {
                &Node::Inst(value) => {
                    if !self.waits_for_use(value) {
                        self.place(value);
                    }
                    continue;
                }
                Node::If(branch) => self.place(branch.condition),
                Node::Loop(repeat) => repeat.inits.iter().for_each(|&init| self.place(init)),
            }
            node.blocks_mut().into_iter().for_each(|inner| self.block(inner));
            self.lists[id].push(node);
        }
        block.exit.values().iter().for_each(|&value| self.place(value));
        block.nodes = std::mem::take(&mut self.lists[id]);
    }

    fn waits_for_use(&self, value: Value) -> bool {
        let inst = &self.function[value];
        match inst.op {
            Op::Input(..) | Op::Extract(_) | Op::Vector => true,
            Op::Read(memory) => memory.is_read_only() && inst.args.iter().all(|&arg| self.function.is_floating(arg)),
            _ => false,
        }
    }

    fn place(&mut self, value: Value) {
        let Some(home) = self.homes[value].filter(|_| self.placed.insert(value)) else { return };
        let function = self.function;
        function[value].args.iter().for_each(|&arg| self.place(arg));
        self.lists[home as usize].push(Node::Inst(value));
        for index in 0..self.outputs[value].len() {
            self.place(self.outputs[value][index]);
        }
    }
}
