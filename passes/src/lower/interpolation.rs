//! The part of `interface` that evaluates a fragment shader's inputs elsewhere in the pixel.
//!
//! Each way of doing so reads a copy of the variable that is filled in that way. An offset is applied to the
//! derivatives of the value divided by w, which is linear on the screen.

use cranepipe_ir::{
    AluOp, Axis, Builder, Builtin, DataType, Function, Inst, Interpolation, Mode, Op, Port, Sampling, Type, Types,
    Value, VariableId,
};
use rustc_hash::FxHashMap;

use super::interface::builtin;
use crate::Target;
use crate::analysis::layout::{Layout, StepKind};
use crate::control::registers::{Variables, temporary};
use crate::control::{move_into, replace_insts};

/// The standard sample locations of Vulkan's section "Multisampling", in sixteenths of a pixel: a digit for each sample,
/// the first lowest, in x and in y.
const SAMPLE_POSITIONS: [(u32, [u32; 2]); 3] =
    [(2, [0x4c, 0x4c]), (4, [0xa2e6, 0xea62]), (8, [0xfb13_5d79, 0x1f7d_39b5])];

/// What a copy of an input holds.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum View {
    Declared,
    At(Sampling),
    /// The change of `value / w` from one pixel to the next.
    Slope(Axis),
}

fn is_interpolation(op: &Op) -> bool {
    matches!(op, Op::InterpolateAtCentroid | Op::InterpolateAtSample | Op::InterpolateAtOffset)
}

/// Returns the copies to fill, each after its input and its view. Also asks anew at each read of `HelperInvocation`.
pub fn lower_reads(
    function: &mut Function,
    types: &Types,
    variables: &mut Variables,
    target: &Target,
) -> Vec<(VariableId, View, VariableId)> {
    let helper = variables.iter().find(|(_, variable)| {
        variable.interface.is_some_and(|interface| interface.port == Port::Builtin(Builtin::HelperInvocation, 0))
    });
    let helper = helper.map(|(id, _)| id);
    let wanted = |function: &Function, inst: &Inst| match inst.op {
        Op::Load => helper.is_some() && inst.ty == Type::BOOL && function.root(inst.args[0]) == helper,
        op => is_interpolation(&op),
    };
    if helper.is_none() && !function.any_op(is_interpolation) {
        return Vec::new();
    }
    let mut views =
        Views { variables, copies: FxHashMap::default(), order: Vec::new(), target, layout: Layout::of(types) };
    replace_insts(function, wanted, |b, value| {
        let Inst { op, ty, args, .. } = b.function[value].clone();
        let result = match op {
            Op::Load => b.inst(Op::IsHelper, ty, &[]),
            Op::InterpolateAtCentroid => views.load(b, args[0], ty, View::At(Sampling::Centroid)),
            Op::InterpolateAtSample => {
                let offset = [0, 1].map(|axis| views.sample_offset(b, args[1], axis));
                views.at_offset(b, args[0], ty, offset)
            }
            _ => {
                let offset = b.convert(AluOp::FToF, 32, args[1]);
                let offset = [0, 1].map(|axis| b.extract(offset, axis));
                views.at_offset(b, args[0], ty, offset)
            }
        };
        b.nodes.push(move_into(b.function, value, result));
    });
    views.order
}

struct Views<'a> {
    variables: &'a mut Variables,
    copies: FxHashMap<(VariableId, View), VariableId>,
    order: Vec<(VariableId, View, VariableId)>,
    target: &'a Target,
    layout: Layout<'a>,
}

impl Views<'_> {
    fn load(&mut self, b: &mut Builder, deref: Value, ty: Type, view: View) -> Value {
        let deref = self.deref(b, deref, view);
        b.inst(Op::Load, ty, &[deref])
    }

    /// The same part of the copy.
    fn deref(&mut self, b: &mut Builder, deref: Value, view: View) -> Value {
        let Inst { mut op, mut args, .. } = b.function[deref].clone();
        match op {
            Op::Variable(id) if self.variables[id].mode == Mode::Input => {
                op = Op::Variable(*self.copies.entry((id, view)).or_insert_with(|| {
                    let ty = self.variables[id].ty;
                    let copy = temporary(self.variables, ty);
                    self.order.push((id, view, copy));
                    copy
                }));
            }
            _ => args.iter_mut().take(1).for_each(|parent| *parent = self.deref(b, *parent, view)),
        }
        b.inst(op, Type::DEREF, &args)
    }

    fn sample_offset(&self, b: &mut Builder, sample: Value, axis: usize) -> Value {
        let Some((_, digits)) = SAMPLE_POSITIONS.iter().find(|(samples, _)| *samples == self.target.samples) else {
            return b.f32(0.0);
        };
        // `window_origin` turns the derivatives around, but not the samples.
        let scale = if axis == 1 && self.target.flip_y.is_some() { -1.0 / 16.0 } else { 1.0 / 16.0 };
        let [digits, two, mask, centre, scale] = [digits[axis], 2, 15, 8, f32::to_bits(scale)].map(|bits| b.u32(bits));
        let shift = b.alu(AluOp::Shl, &[sample, two]);
        let shifted = b.alu(AluOp::UShr, &[digits, shift]);
        let sixteenths = b.alu(AluOp::And, &[shifted, mask]);
        let centred = b.alu(AluOp::ISub, &[sixteenths, centre]);
        let float = b.convert(AluOp::IToF, 32, centred);
        b.alu(AluOp::FMul, &[float, scale])
    }

    fn at_offset(&mut self, b: &mut Builder, deref: Value, ty: Type, offset: [Value; 2]) -> Value {
        let mut load = |b: &mut Builder, view| {
            let value = self.load(b, deref, ty, view);
            b.convert(AluOp::FToF, 32, value)
        };
        let (centre, slopes) =
            (load(b, View::At(Sampling::Center)), [Axis::X, Axis::Y].map(|axis| load(b, View::Slope(axis))));
        let moved = |b: &mut Builder, value: Value, slopes: [Value; 2]| {
            slopes.into_iter().zip(offset).fold(value, |sum, (slope, distance)| {
                let distance = b.splat(distance, b.ty(slope).components);
                b.alu(AluOp::FFma, &[slope, distance, sum])
            })
        };
        let result = match self.interpolation(b.function, deref) {
            Interpolation::Flat => centre,
            Interpolation::Linear => moved(b, centre, slopes),
            Interpolation::Perspective => {
                let w = builtin(b, Builtin::FragCoord, 3);
                let w_slopes =
                    [Axis::X, Axis::Y].map(|axis| b.inst(Op::Derivative { axis, fine: true }, Type::B32, &[w]));
                let moved_w = moved(b, w, w_slopes);
                let (w, moved_w) = (b.splat(w, ty.components), b.splat(moved_w, ty.components));
                let linear = b.alu(AluOp::FMul, &[centre, w]);
                let linear = moved(b, linear, slopes);
                b.alu(AluOp::FDiv, &[linear, moved_w])
            }
        };
        b.convert(AluOp::FToF, ty.bits, result)
    }

    fn interpolation(&self, function: &Function, deref: Value) -> Interpolation {
        let declared = self.layout.path(function, self.variables, deref).and_then(|path| {
            let of_member =
                path.steps.iter().rev().find_map(|step| match (&self.layout.types[step.parent], step.kind) {
                    (DataType::Struct { members }, StepKind::Member { index, .. }) => members[index as usize].interface,
                    _ => None,
                });
            of_member.or(self.variables[path.variable].interface)
        });
        declared.map_or(Interpolation::Flat, |interface| interface.interpolation)
    }
}
