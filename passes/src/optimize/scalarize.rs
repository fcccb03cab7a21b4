//! Splits operations and phis on vectors into one for each component.
//!
//! ```text
//! %v: 32x2 = fadd %a, %b   =>   %x = fadd %a.0, %b.0; %y = fadd %a.1, %b.1; %v = vector %x, %y
//! ```
//!
//! Memory accesses and texture operations stay whole, and take vectors that are put together from scalars.

use cranepipe_ir::{Block, Builder, Exit, Function, Inst, Node, Op, Shader, SubgroupOp, Value, Values};

use crate::Context;
use crate::emit::{Emitter, rewrite};

pub fn run(shader: &mut Shader, _: &mut Context) -> bool {
    split_phis(shader.main_mut()) | rewrite(shader.main_mut(), split)
}

fn split(e: &mut Emitter, value: Value) -> Option<Value> {
    let inst = &e.function[value];
    match inst.op {
        Op::Alu(_)
        | Op::Derivative { .. }
        | Op::Subgroup(SubgroupOp::ReadFirst | SubgroupOp::Shuffle | SubgroupOp::Combine(..))
            if inst.ty.components > 1 =>
        {
            let Inst { op, ty, args, .. } = inst.clone();
            Some(e.gather(ty.components, |e, component| {
                let args: Values = args.iter().map(|&arg| e.extract(arg, component)).collect();
                e.inst(op, ty.component(), &args)
            }))
        }
        Op::Texture(_) | Op::Write(_) | Op::Store => {
            for index in 0..inst.args.len() {
                let arg = e.function[value].args[index];
                if e.ty(arg).components > 1 && e.function[arg].op != Op::Vector {
                    let components = e.components(arg);
                    e.function[value].args[index] = e.vector(&components);
                }
            }
            None
        }
        _ => None,
    }
}

/// Gives each component of a vector phi a phi of its own.
pub fn split_phis(function: &mut Function) -> bool {
    let is_vector = |&phi: &Value| function[phi].ty.components > 1;
    let has_vectors = function.body.any_node(&mut |node| match node {
        Node::Inst(_) => false,
        Node::If(branch) => branch.results.iter().any(is_vector),
        Node::Loop(repeat) => repeat.params.iter().chain(&repeat.results).any(is_vector),
    });
    if has_vectors {
        let mut body = std::mem::take(&mut function.body);
        split_block(function, &mut body, &mut Values::new());
        function.body = body;
    }
    has_vectors
}

fn split_block(function: &mut Function, block: &mut Block, params: &mut Values) {
    let nodes = std::mem::take(&mut block.nodes);
    block.nodes = rejoin(function, params);
    for mut node in nodes {
        let joins = match &mut node {
            Node::Inst(_) => Vec::new(),
            Node::If(branch) => {
                branch.branches_mut().into_iter().for_each(|side| split_block(function, side, &mut Values::new()));
                rejoin(function, &mut branch.results)
            }
            Node::Loop(repeat) => {
                take_apart(Builder::new(function, &mut block.nodes), &mut repeat.inits);
                split_block(function, &mut repeat.body, &mut repeat.params);
                rejoin(function, &mut repeat.results)
            }
        };
        block.nodes.push(node);
        block.nodes.extend(joins);
    }
    if let Exit::Yield(values) | Exit::Break(values) | Exit::Continue(values) = &mut block.exit {
        take_apart(Builder::new(function, &mut block.nodes), values);
    }
}

fn take_apart(mut b: Builder, values: &mut Values) {
    for value in std::mem::take(values) {
        values.extend((0..b.ty(value).components).map(|component| b.extract(value, component)));
    }
}

/// Replaces each vector among `phis` by scalars, and returns the instructions that join these again.
fn rejoin(function: &mut Function, phis: &mut Values) -> Vec<Node> {
    let mut joins = Vec::new();
    for phi in std::mem::take(phis) {
        let ty = function[phi].ty;
        if ty.components == 1 {
            phis.push(phi);
            continue;
        }
        let args: Values = (0..ty.components).map(|_| function.phi(ty.component())).collect();
        phis.extend_from_slice(&args);
        function[phi] = Inst { op: Op::Vector, ty, exact: false, args };
        joins.push(Node::Inst(phi));
    }
    joins
}
