//! Walks over the tree of blocks.

use smallvec::{SmallVec, smallvec};

use crate::{Block, Exit, Function, If, Node, Op, Value};

impl If {
    pub fn branches(&self) -> [&Block; 2] {
        [&self.then_block, &self.else_block]
    }

    pub fn branches_mut(&mut self) -> [&mut Block; 2] {
        [&mut self.then_block, &mut self.else_block]
    }
}

impl Node {
    /// The blocks directly inside it.
    #[inline]
    pub fn blocks(&self) -> impl Iterator<Item = &Block> {
        let (first, second) = match self {
            Node::Inst(_) => (None, None),
            Node::If(branch) => (Some(&branch.then_block), Some(&branch.else_block)),
            Node::Loop(repeat) => (Some(&repeat.body), None),
        };
        first.into_iter().chain(second)
    }

    #[inline]
    pub fn blocks_mut(&mut self) -> SmallVec<[&mut Block; 2]> {
        match self {
            Node::Inst(_) => SmallVec::new(),
            Node::If(branch) => branch.branches_mut().into(),
            Node::Loop(repeat) => smallvec![&mut repeat.body],
        }
    }

    /// The values that it defines for the nodes after it.
    pub fn results(&self) -> &[Value] {
        match self {
            Node::Inst(value) => std::slice::from_ref(value),
            Node::If(branch) => &branch.results,
            Node::Loop(repeat) => &repeat.results,
        }
    }
}

impl Block {
    pub fn yields(&self) -> bool {
        matches!(self.exit, Exit::Yield(_))
    }

    /// How deep the blocks inside it nest.
    pub fn depth(&self) -> usize {
        self.nodes.iter().flat_map(Node::blocks).map(|block| 1 + block.depth()).max().unwrap_or(0)
    }

    /// Visits every node, each before those inside it.
    pub fn for_each_node<'a>(&'a self, visit: &mut impl FnMut(&'a Node)) {
        for node in &self.nodes {
            visit(node);
            node.blocks().for_each(|block| block.for_each_node(visit));
        }
    }

    /// Whether `test` holds for some node, at any depth.
    pub fn any_node(&self, test: &mut impl FnMut(&Node) -> bool) -> bool {
        self.nodes.iter().any(|node| test(node) || node.blocks().any(|block| block.any_node(test)))
    }

    /// Visits this block and all in it, each after those inside it.
    pub fn for_each_block_mut(&mut self, visit: &mut impl FnMut(&mut Block)) {
        for node in self.nodes.iter_mut().filter(|node| !matches!(node, Node::Inst(_))) {
            node.blocks_mut().into_iter().for_each(|block| block.for_each_block_mut(visit));
        }
        visit(self);
    }

    /// Visits the exits of this block and of the `if`s in it, but not those inside loops: so its breaks and continues
    /// all belong to one loop.
    pub fn for_each_exit<'a>(&'a self, visit: &mut impl FnMut(&'a Exit)) {
        for node in &self.nodes {
            if let Node::If(branch) = node {
                branch.branches().into_iter().for_each(|block| block.for_each_exit(visit));
            }
        }
        visit(&self.exit);
    }

    /// As [`Block::for_each_exit`].
    pub fn for_each_exit_mut(&mut self, visit: &mut impl FnMut(&mut Exit)) {
        for node in &mut self.nodes {
            if let Node::If(branch) = node {
                branch.branches_mut().into_iter().for_each(|block| block.for_each_exit_mut(visit));
            }
        }
        visit(&mut self.exit);
    }

    /// How many exits of [`Block::for_each_exit`] pass `test`.
    pub fn count_exits(&self, test: impl Fn(&Exit) -> bool) -> usize {
        let mut count = 0;
        self.for_each_exit(&mut |exit| count += usize::from(test(exit)));
        count
    }
}

impl Exit {
    pub fn is_break(&self) -> bool {
        matches!(self, Exit::Break(_))
    }

    pub fn is_continue(&self) -> bool {
        matches!(self, Exit::Continue(_))
    }
}

impl Function {
    /// Whether the operation of some instruction in the body passes `test`.
    pub fn any_op(&self, test: impl Fn(&Op) -> bool) -> bool {
        self.body.any_node(&mut |node| matches!(node, Node::Inst(value) if test(&self[*value].op)))
    }
}
