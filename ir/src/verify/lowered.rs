//! The further rules of lowered form.

use rustc_hash::FxHashSet;

use super::{Result, ensure};
use crate::{Dim, Exit, Function, Node, Op, Shader, Slot, Source, Type, Value};

pub fn check(shader: &Shader) -> Result {
    let function = shader.main();
    ensure(shader.functions.len() == 1 && function.params.is_empty(), "more than a plain entry point is left")?;
    ensure(function.body.exit == Exit::Return(None), "the body does not end in a return")?;
    let is_output = |node: &Node| matches!(node, &Node::Inst(value) if matches!(function[value].op, Op::Output(_)));
    let mut ports = FxHashSet::default();
    let mut result = Ok(());
    function.body.for_each_node(&mut |node| {
        if result.is_ok() {
            result = check_node(function, node);
        }
    });
    for node in &function.body.nodes {
        ensure(!node.blocks().any(|block| block.any_node(&mut { is_output })), "an output stands in control flow")?;
        ensure(!is_output(node) || ports.insert(function[node.results()[0]].op), "a port is written twice")?;
    }
    result
}

fn check_node(function: &Function, node: &Node) -> Result {
    let params = match node {
        &Node::Inst(value) => {
            let op = &function[value].op;
            return check_inst(function, value).map_err(|message| format!("{message}: `{}`", crate::text::show(op)));
        }
        Node::If(_) => &[][..],
        Node::Loop(repeat) => &repeat.params,
    };
    ensure(node.blocks().all(|block| !matches!(block.exit, Exit::Return(_))), "an early return is left")?;
    let plain = |&phi: &Value| matches!(function[phi].ty, Type::BOOL | Type::B32);
    ensure(params.iter().chain(node.results()).all(plain), "a phi is neither a boolean nor a 32-bit scalar")
}

fn check_inst(function: &Function, value: Value) -> Result {
    let inst = &function[value];
    let (makes_vectors, takes_vectors) = match inst.op {
        Op::Alu(op) => ensure(op.is_native(), "not native").map(|()| (false, false))?,
        Op::Texture(texture) => {
            let by_deref = texture.sources.contains(Source::Texture) || texture.sources.contains(Source::Sampler);
            ensure(!by_deref, "a texture operation has no constant slot")?;
            ensure(!texture.sources.contains(Source::Projector) && texture.image.dim != Dim::Subpass, "not lowered")?;
            (true, true)
        }
        Op::Rebind(Slot::Bound(..), _) => return Err("only spare slots can be rebound".to_owned()),
        Op::Read(_) | Op::Double(_) | Op::Vector => (true, false),
        Op::Write(_) => (false, true),
        Op::Atomic(..) => (true, true),
        Op::Extract(_) => return ensure(!function.is_floating(inst.args[0]), "an undefined vector is left"),
        Op::Move | Op::Call(_) | Op::EmitVertex(_) | Op::EndPrimitive(_) => return Err("not lowered".to_owned()),
        _ => (false, false),
    };
    let mut types = inst.args.iter().map(|&arg| function[arg].ty).chain([inst.ty]);
    ensure(types.all(|ty| ty == Type::VOID || ty == Type::BOOL || ty.bits == 32), "a deref or an odd size is left")?;
    ensure(makes_vectors || inst.ty.components <= 1, "it is not scalar")?;
    let fits = |&arg: &Value| function[arg].ty.components == 1 || takes_vectors && function[arg].op == Op::Vector;
    ensure(inst.args.iter().all(fits), "an operand is a vector that it cannot take")
}
