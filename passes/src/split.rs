//! Splits a vertex shader in two, so that the renderer can cull by positions before it computes anything else.

use cranepipe_ir::{Node, Op, Port, Shader, SubgroupOp};

use crate::analysis::loops::cost;
use crate::pipeline::DEAD_CODE;
use crate::{Context, ShaderInfo, Target};

/// Both are in lowered form, and compute the same bits as the whole. What both need, each computes.
///
/// The first reads the [clipper groups](crate::ClipperGroups) `position_only` and `both`, and whatever feeds the other
/// built-in outputs; the second reads `varying_only` and `both`.
#[derive(Clone, Debug)]
pub struct VertexParts {
    /// Writes the built-in outputs.
    pub position: Shader,
    /// Writes the outputs with locations.
    pub varyings: Shader,
    /// Roughly the instructions that a culled vertex is spared.
    pub saved: u32,
    /// Roughly the instructions that any other vertex runs twice.
    pub repeated: u32,
}

impl VertexParts {
    /// Takes a lowered shader. One that has side effects, or whose invocations work together, must run whole.
    pub fn of(shader: &Shader) -> Option<VertexParts> {
        let info = ShaderInfo::gather(shader);
        let is_varying = |port: &Port| matches!(port, Port::Location { .. });
        // Rebinding reads the first invocation, but its result does not depend on which that is.
        let cooperates = shader.main().any_op(|op| matches!(op, Op::Subgroup(op) if *op != SubgroupOp::ReadFirst));
        if info.side_effects || cooperates || !info.outputs.iter().any(is_varying) {
            return None;
        }
        let [position, varyings] = [false, true].map(|varyings| {
            let mut part = shader.clone();
            let is_dropped = |node: &Node| matches!(node, &Node::Inst(value) if matches!(shader.main()[value].op, Op::Output(port) if is_varying(&port) != varyings));
            part.main_mut().body.nodes.retain(|node| !is_dropped(node));
            Context::new(&Target::default()).run(&mut part, &[DEAD_CODE]);
            part.main_mut().sweep();
            part
        });
        let [whole, first, second] = [shader, &position, &varyings].map(|shader| {
            let mut total = 0;
            shader.main().body.for_each_inst(&mut |value| total += cost(shader.main(), value));
            total
        });
        Some(VertexParts { position, varyings, saved: whole - first, repeated: (first + second).saturating_sub(whole) })
    }
}
