//! Moves a fragment shader's window origin to the lower left, as OpenGL has it, if the target asks for that.
//!
//! ```text
//! FragCoord.y  =>  height - FragCoord.y      SamplePosition.y  =>  1 - SamplePosition.y      ddy(%a)  =>  -ddy(%a)
//! ```

use cranepipe_ir::{AluOp, Axis, Builtin, Function, Inst, Memory, Op, Port, Shader, Stage, Type};

use crate::Context;
use crate::control::{move_into, replace_insts};

pub fn run(shader: &mut Shader, context: &mut Context) -> bool {
    let (Some(flip), Stage::Fragment) = (context.target.flip_y, shader.stage) else { return false };
    let points_down = |_: &Function, inst: &Inst| {
        matches!(
            inst.op,
            Op::Input(Port::Builtin(Builtin::FragCoord | Builtin::SamplePosition, 1), ..)
                | Op::Derivative { axis: Axis::Y, .. }
        )
    };
    replace_insts(shader.main_mut(), points_down, |b, value| {
        let Inst { op, ty, args, .. } = b.function[value].clone();
        let y = b.inst(op, ty, &args);
        let flipped = match op {
            Op::Input(port, ..) => {
                let offset = b.u32(flip.height_offset);
                let is_position = port == Port::Builtin(Builtin::FragCoord, 1);
                let height =
                    if is_position { b.inst(Op::Read(Memory::PushConstant), Type::B32, &[offset]) } else { b.f32(1.0) };
                b.alu(AluOp::FSub, &[height, y])
            }
            _ => b.alu(AluOp::FNeg, &[y]),
        };
        b.nodes.push(move_into(b.function, value, flipped));
    })
}
