//! Removes all that no effect depends on: instructions, phis, whole `if`s and loops, and writes to local variables
//! that are never read. A loop without a break stays.

use cranelift_entity::EntitySet;
use cranepipe_ir::{Block, Node, Shader, Value};
use smallvec::SmallVec;

use crate::Context;
use crate::analysis::dependence::{Dependence, Item};
use crate::control::{retain_exit_values, retain_loop_phis, retain_phis};

pub fn run(shader: &mut Shader, context: &mut Context) -> bool {
    let graph = context.analyses.dependence(shader);
    let live = graph.slice(graph.effects.iter().copied());
    let mut sweeper = Sweeper { graph: &graph, live, constructs: 0, changed: false };
    sweeper.block(&mut shader.main_mut().body);
    sweeper.changed
}

struct Sweeper<'a> {
    graph: &'a Dependence,
    live: EntitySet<Item>,
    constructs: usize,
    changed: bool,
}

impl Sweeper<'_> {
    fn block(&mut self, block: &mut Block) {
        block.nodes.retain_mut(|node| {
            let live = self.node(node);
            self.changed |= !live;
            live
        });
    }

    fn node(&mut self, node: &mut Node) -> bool {
        if let &mut Node::Inst(value) = node {
            return self.live.contains(value.into());
        }
        let live = self.live.contains(self.graph.construct(self.constructs));
        self.constructs += 1;
        node.blocks_mut().into_iter().for_each(|inner| self.block(inner));
        let results = self.live_phis(node.results());
        match node {
            Node::If(branch) => {
                retain_phis(&mut branch.results, &results);
                let yielding = branch.branches_mut().into_iter().filter(|block| block.yields());
                yielding.for_each(|block| retain_exit_values(&mut block.exit, &results));
            }
            Node::Loop(repeat) => retain_loop_phis(repeat, &self.live_phis(&repeat.params), &results),
            Node::Inst(_) => {}
        }
        live
    }

    fn live_phis(&mut self, phis: &[Value]) -> SmallVec<[bool; 16]> {
        let live: SmallVec<_> = phis.iter().map(|&phi| self.live.contains(phi.into())).collect();
        self.changed |= live.contains(&false);
        live
    }
}
