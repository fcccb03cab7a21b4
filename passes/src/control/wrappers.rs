//! Removes loops that run once, as `switch`, early returns and unrolling leave them. What follows each break nests in
//! the branch that goes on.
//!
//! ```text
//! %r = loop { if %c { break %a }; B; break %b }   =>   %r = if %c { yield %a } else { B; yield %b }
//! ```

use cranepipe_ir::{Exit, Function, Node, Shader};

use super::jumps::{Jump, MAX_JUMPS, has_room};
use super::{move_all, replace_nodes};
use crate::{Context, LoopDecision, Reason};

fn is_wrapper(_: &Function, node: &Node) -> bool {
    let Node::Loop(repeat) = node else { return false };
    let breaks = repeat.body.count_exits(Exit::is_break);
    repeat.body.count_exits(Exit::is_continue) == 0
        && (1..=MAX_JUMPS).contains(&breaks)
        && has_room(&repeat.body, breaks)
}

pub fn run(shader: &mut Shader, context: &mut Context) -> bool {
    replace_nodes(shader.main_mut(), is_wrapper, |function, node, nodes| {
        let Node::Loop(mut repeat) = node else { return };
        Jump::Break.merge(function, &mut repeat.body);
        move_all(function, &repeat.params, &repeat.inits, nodes);
        nodes.append(&mut repeat.body.nodes);
        move_all(function, &repeat.results, repeat.body.exit.values(), nodes);
        let decision =
            |source| LoopDecision { source, unrolled: true, trips: None, upper_bound: false, reason: Reason::RunsOnce };
        context.loop_decisions.extend(repeat.source.map(decision));
    })
}
