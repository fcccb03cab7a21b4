//! Leaves each loop one continue, at the end of its body. Trivial continues go, and the others become branches.
//!
//! ```text
//! loop { if %c { continue %a }; B; continue %b }   =>   loop { %r = if %c { yield %a } else { B; yield %b }; continue %r }
//! ```

use cranepipe_ir::{Exit, Function, Loop, Node, Shader};

use super::jumps::{Jump, MAX_JUMPS, has_room};
use super::replace_nodes;
use crate::Context;

pub fn early_continues(repeat: &Loop) -> usize {
    repeat.body.count_exits(Exit::is_continue) - usize::from(repeat.body.exit.is_continue())
}

pub fn run(shader: &mut Shader, _: &mut Context) -> bool {
    let wanted = |_: &Function, node: &Node| {
        let Node::Loop(repeat) = node else { return false };
        let continues = early_continues(repeat);
        (1..=MAX_JUMPS).contains(&continues) && has_room(&repeat.body, continues)
    };
    replace_nodes(shader.main_mut(), wanted, |function, mut node, nodes| {
        node.blocks_mut().into_iter().for_each(|body| Jump::Continue.merge(function, body));
        nodes.push(node);
    })
}
