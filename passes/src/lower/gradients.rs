//! Turns explicit gradients into an explicit level, by Vulkan's "Scale Factor Operation". Anisotropic filtering needs
//! the gradients themselves, so they stay if the target has it.
//!
//! ```text
//! sample %uv, ddx %dx, ddy %dy   =>   sample %uv, lod log2(max(|%dx * size|, |%dy * size|))
//! ```

use cranepipe_ir::{Dim, Op, Shader, Source, Sources, TextureKind, TextureOp, Type, Value, Values};

use super::textures::Operation;
use crate::Context;
use crate::emit::{Emitter, alu, rewrite_where};

pub fn run(shader: &mut Shader, context: &mut Context) -> bool {
    let wanted = |op: &Op| matches!(op, Op::Texture(op) if op.sources.contains(Source::Ddx));
    !context.target.anisotropy
        && rewrite_where(shader.main_mut(), wanted, |e, value| {
            let mut operation = Operation::of(e, value)?;
            let (size, position) = (extent(e, &operation)?, e.components(operation.get(Source::Coord)?));
            let [across, down] = [operation.take(Source::Ddx)?, operation.take(Source::Ddy)?].map(|gradient| {
                let gradient = e.components(gradient);
                if operation.op.image.dim == Dim::Cube {
                    return squared_length_on_face(e, &position, &gradient, size[0]);
                }
                let in_texels: Values =
                    gradient.iter().zip(&size).map(|(&step, &size)| alu!(e, FMul(step, size))).collect();
                squared_length(e, &in_texels)
            });
            // As integers, the squares order NaN too.
            let longer = alu!(e, UMin(UMax(across, down), { f32::MAX }));
            operation.set(Source::Lod, alu!(e, FMul(FLog2(longer), 0.5)));
            Some(operation.emit(e))
        })
}

/// The size of the first level, as floats.
fn extent(e: &mut Emitter, operation: &Operation) -> Option<Values> {
    let image = operation.op.image;
    let sources = Sources::default().with(Source::Texture).with(Source::Lod);
    let query = TextureOp { kind: TextureKind::Size, sources, sampler: None, ..operation.op };
    let components = image.dim.coordinates() - u8::from(image.dim == Dim::Cube);
    let args = [operation.get(Source::Texture)?, alu!(e, 0)];
    let size = e.inst(Op::Texture(query), Type::vector(32, components + u8::from(image.arrayed)), &args);
    Some((0..components).map(|axis| alu!(e, IToF({ e.extract(size, axis) }))).collect())
}

fn squared_length(e: &mut Emitter, vector: &[Value]) -> Value {
    vector[1..].iter().fold(alu!(e, FMul({ vector[0] }, { vector[0] })), |sum, &part| alu!(e, FFma(part, part, sum)))
}

/// A face's coordinates are `direction / (2 * major)`. By the quotient rule their gradient is
/// `(gradient - direction * major' / major) / (2 * major)`, of which the component along the major axis is zero.
fn squared_length_on_face(e: &mut Emitter, direction: &[Value], gradient: &[Value], size: Value) -> Value {
    let (major, major_step) = (1..3).fold((direction[0], gradient[0]), |(major, step), axis| {
        let wins = alu!(e, FLe(FAbs(major), FAbs({ direction[axis] })));
        (alu!(e, Select(wins, { direction[axis] }, major)), alu!(e, Select(wins, { gradient[axis] }, step)))
    });
    let inverse = alu!(e, FDiv(1.0, major));
    let (shrink, scale) = (alu!(e, FMul(FNeg(major_step), inverse)), alu!(e, FMul(FMul(size, 0.5), inverse)));
    let on_face = [0, 1, 2].map(|axis| alu!(e, FMul(FFma({ direction[axis] }, shrink, { gradient[axis] }), scale)));
    squared_length(e, &on_face)
}
