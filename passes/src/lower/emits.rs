//! Makes a geometry shader count its vertices, and write the live outputs of each to their ports.
//!
//! ```text
//! emit_vertex(0)   =>   write(output(…)) (load color), count * 4; …; count += 1
//! ```
//!
//! The counters are ordinary variables, so they fold to constants unless what is emitted depends on data.

use cranepipe_ir::{
    AluOp, Builder, Builtin, DataType, Memory, Mode, Number, Op, Port, STREAMS, Shader, Stage, Type, Value, Variable,
    VariableId,
};

use super::arrayed::word_offset;
use super::interface::Ports;
use crate::Context;
use crate::control::replace_insts;

pub fn run(shader: &mut Shader, context: &mut Context) -> bool {
    if shader.stage != Stage::Geometry {
        return false;
    }
    let Shader { types, variables, functions, entry, stage, modes, .. } = shader;
    let ty = types.intern(DataType::Numeric { number: Number::Unsigned, ty: Type::B32, stride: 4 });
    let counter =
        Variable { name: String::new(), mode: Mode::Private, ty, binding: None, interface: None, initializer: None };
    // The second has the bits of `Builtin::EmitTag` for unfinished strips.
    let [count, strips] = [(); 2].map(|()| variables.push(counter.clone()));
    let outputs: Vec<_> = variables.keys().filter(|&id| variables[id].mode == Mode::Output).collect();
    let (ports, function) =
        (Ports { types, stage: *stage, workgroup_size: modes.workgroup_size }, &mut functions[*entry]);
    let live = |port| context.target.live_outputs.as_ref().is_none_or(|live| live.contains(&port));
    replace_insts(
        function,
        |_, inst| matches!(inst.op, Op::EmitVertex(_) | Op::EndPrimitive(_)),
        |b, inst| {
            let strip = |stream: u8| (STREAMS as u32) << (usize::from(stream) % STREAMS);
            let stream = match b.function[inst].op {
                Op::EmitVertex(stream) => stream,
                Op::EndPrimitive(stream) => {
                    update(b, strips, AluOp::And, !strip(stream));
                    return;
                }
                _ => return,
            };
            let vertex = update(b, count, AluOp::IAdd, 1);
            let offset = word_offset(b, vertex);
            let write =
                |b: &mut Builder, port, word| b.inst(Op::Write(Memory::Output(port)), Type::VOID, &[word, offset]);
            let (unfinished, stream) = (update(b, strips, AluOp::Or, strip(stream)), b.u32(stream.into()));
            let tag = b.alu(AluOp::Or, &[unfinished, stream]);
            write(b, Port::Builtin(Builtin::EmitTag, 0), tag);
            for &id in &outputs {
                let deref = b.inst(Op::Variable(id), Type::DEREF, &[]);
                ports.walk(b, deref, variables[id].ty, &mut variables[id].interface.clone(), &mut |b, leaf| {
                    let value = b.inst(Op::Load, leaf.ty, &[leaf.deref]);
                    leaf.send(b, value, live, write);
                });
            }
        },
    );

    let (mut start, mut end) = (Vec::new(), Vec::new());
    let b = &mut Builder::new(function, &mut start);
    for id in outputs {
        ports.preset(b, id, &variables[id]);
        variables[id].mode = Mode::Private;
    }
    for id in [count, strips] {
        let (deref, zero) = (b.inst(Op::Variable(id), Type::DEREF, &[]), b.u32(0));
        b.inst(Op::Store, Type::VOID, &[deref, zero]);
    }
    let b = &mut Builder::new(function, &mut end);
    let deref = b.inst(Op::Variable(count), Type::DEREF, &[]);
    let emitted = b.inst(Op::Load, Type::B32, &[deref]);
    b.inst(Op::Output(Port::Builtin(Builtin::EmittedVertices, 0)), Type::VOID, &[emitted]);
    function.body.nodes.splice(0..0, start);
    function.body.nodes.extend(end);
    true
}

/// `variable = op(variable, operand)`. Returns the old value.
fn update(b: &mut Builder, variable: VariableId, op: AluOp, operand: u32) -> Value {
    let deref = b.inst(Op::Variable(variable), Type::DEREF, &[]);
    let (old, operand) = (b.inst(Op::Load, Type::B32, &[deref]), b.u32(operand));
    let new = b.alu(op, &[old, operand]);
    b.inst(Op::Store, Type::VOID, &[deref, new]);
    old
}
