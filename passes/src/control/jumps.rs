//! Merges all breaks, or all continues, of a loop's body into one at its end.
//!
//! Code after an `if` that jumps moves into the branch that goes on. If both may go on, they yield a flag.
//!
//! ```text
//! if %c { A; break %a }; B; break %b   =>   %r = if %c { A; yield %a } else { B; yield %b }; break %r
//! ```

use cranepipe_ir::{Block, Exit, Function, If, Node, Type, Values};

use super::{guarded, move_all, phis_like, undefs_like};
use crate::emit::Operand;

/// Each jump nests the rest of the body one level deeper, so a body with more than this keeps them.
pub const MAX_JUMPS: usize = 40;
/// Merging makes no body deeper than about this, since the passes recurse into blocks.
const MAX_DEPTH: usize = 400;

pub fn has_room(body: &Block, jumps: usize) -> bool {
    jumps == 0 || body.depth() + jumps <= MAX_DEPTH
}

#[derive(Clone, Copy)]
pub enum Jump {
    Break,
    Continue,
}

impl Jump {
    fn with(self, values: Values) -> Exit {
        match self {
            Jump::Break => Exit::Break(values),
            Jump::Continue => Exit::Continue(values),
        }
    }

    fn is(self, exit: &Exit) -> bool {
        matches!((self, exit), (Jump::Break, Exit::Break(_)) | (Jump::Continue, Exit::Continue(_)))
    }

    /// The values that one of the node's jumps passes.
    fn within(self, node: &Node) -> Option<Values> {
        let Node::If(branch) = node else { return None };
        let mut found = None;
        for block in branch.branches() {
            block.for_each_exit(&mut |exit| found = if self.is(exit) { Some(exit) } else { found });
        }
        found.map(|exit| Values::from_slice(exit.values()))
    }

    /// `block` must not end in a yield.
    pub fn merge(self, function: &mut Function, block: &mut Block) {
        let first = block.nodes.iter().enumerate().find_map(|(index, node)| Some((index, self.within(node)?)));
        let Some((index, passed)) = first else { return };
        let rest = Block { nodes: block.nodes.split_off(index + 1), exit: std::mem::take(&mut block.exit) };
        let Some(Node::If(mut branch)) = block.nodes.pop() else { return };
        if branch.branches().iter().all(|block| block.yields()) {
            let on_flag = self.yield_flag(function, &mut branch, &passed);
            block.nodes.push(Node::If(std::mem::replace(&mut branch, Box::new(on_flag))));
        }
        let results = std::mem::replace(&mut branch.results, phis_like(function, &passed));
        if let Some(going_on) = branch.branches_mut().into_iter().find(|block| block.yields()) {
            move_all(function, &results, going_on.exit.values(), &mut going_on.nodes);
            going_on.nodes.extend(rest.nodes);
            going_on.exit = rest.exit;
        }
        branch.branches_mut().into_iter().for_each(|block| self.merge_into_yield(function, block));
        block.exit = self.with(branch.results.clone());
        block.nodes.push(Node::If(branch));
    }

    fn merge_into_yield(self, function: &mut Function, block: &mut Block) {
        self.merge(function, block);
        if self.is(&block.exit) {
            block.exit = Exit::Yield(Values::from_slice(block.exit.values()));
        }
    }

    /// Makes the `if` yield where it jumped, and returns the `if` that has to follow it and jump in its stead.
    fn yield_flag(self, function: &mut Function, branch: &mut If, passed: &[cranepipe_ir::Value]) -> If {
        let (no_results, not_passed) = (undefs_like(function, &branch.results), undefs_like(function, passed));
        let (yes, no) = (true.value(function), false.value(function));
        for block in branch.branches_mut() {
            block.for_each_exit_mut(&mut |exit| {
                if self.is(exit) {
                    *exit = self.with([&no_results[..], &[yes], exit.values()].concat().into());
                }
            });
            block.exit = self.with([block.exit.values(), &[no], &not_passed].concat().into());
            self.merge_into_yield(function, block);
        }
        let (flag, carried) = (function.phi(Type::BOOL), phis_like(function, passed));
        branch.results.extend([flag].into_iter().chain(carried.clone()));
        guarded(flag, Block::empty(self.with(carried)))
    }
}
