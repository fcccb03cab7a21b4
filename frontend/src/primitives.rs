//! What geometry and tessellation shaders declare and do, and which outputs transform feedback captures.

use cranepipe_ir::{self as ir, Capture, Domain, PrimitiveClass, STREAMS, Spacing, Stage, Type};
use spirv::{Decoration, ExecutionMode, Op};

use crate::decorations::Target;
use crate::error::{Result, require, unsupported};
use crate::interface::port_components;
use crate::reader::Instruction;
use crate::translator::Translator;
use crate::types::{Kind, Ty};

impl Translator<'_> {
    pub fn primitive_mode(&mut self, mode: ExecutionMode, mut inst: Instruction) -> Result<()> {
        use ExecutionMode::*;
        let modes = &mut self.shader.modes.primitives;
        match mode {
            InputPoints => modes.input_vertices = Some(1),
            InputLines => modes.input_vertices = Some(2),
            Triangles if self.shader.stage == Stage::Geometry => modes.input_vertices = Some(3),
            InputLinesAdjacency => modes.input_vertices = Some(4),
            InputTrianglesAdjacency => modes.input_vertices = Some(6),
            OutputVertices => modes.output_vertices = Some(inst.word()?),
            Invocations => modes.invocations = Some(inst.word()?),
            OutputPoints | PointMode => modes.output = Some(PrimitiveClass::Points),
            OutputLineStrip => modes.output = Some(PrimitiveClass::Lines),
            OutputTriangleStrip => modes.output = Some(PrimitiveClass::Triangles),
            Triangles => modes.domain = Some(Domain::Triangles),
            Quads => modes.domain = Some(Domain::Quads),
            Isolines => modes.domain = Some(Domain::Isolines),
            SpacingEqual => modes.spacing = Some(Spacing::Equal),
            SpacingFractionalEven => modes.spacing = Some(Spacing::FractionalEven),
            SpacingFractionalOdd => modes.spacing = Some(Spacing::FractionalOdd),
            VertexOrderCw | VertexOrderCcw => modes.clockwise = Some(mode == VertexOrderCw),
            // The decorations say all there is to know.
            Xfb => {}
            _ => return Err(unsupported("execution mode", mode)),
        }
        Ok(())
    }

    /// Emits a vertex or ends a primitive.
    pub fn emit(&mut self, op: Op, mut inst: Instruction) -> Result<()> {
        require(self.shader.stage == Stage::Geometry, "only geometry shaders may do this")?;
        let stream = numbered(inst.optional().map_or(Ok(0), |id| self.constant_u32(id))?)?;
        let emits = matches!(op, Op::EmitVertex | Op::EmitStreamVertex);
        self.builder().inst(
            if emits { ir::Op::EmitVertex(stream) } else { ir::Op::EndPrimitive(stream) },
            Type::VOID,
            &[],
        );
        Ok(())
    }

    /// Lists what is captured of an output variable. Each block of an array goes to a buffer of its own.
    pub fn declare_captures(&mut self, id: u32, ty: Ty) -> Result<()> {
        let (variable, block) = (Target::from(id), self.types.innermost(ty));
        let mut location = self.decorations.get(id, Decoration::Location);
        let member = |index| Target(self.types[block].id, Some(index));
        let parts: Vec<_> = match &self.types[block].kind {
            Kind::Struct(members) if !self.decorations.has(id, Decoration::Offset) => {
                (0..).map(member).zip(members.iter().copied()).collect()
            }
            _ => vec![(variable, ty)],
        };
        let has_buffer = |target| self.decorations.has(target, Decoration::XfbBuffer);
        if !has_buffer(variable) && !parts.iter().any(|part| has_buffer(part.0)) {
            return Ok(());
        }
        let words: usize = parts.iter().map(|part| self.types[part.1].components).sum();
        for element in 0..(self.types[ty].components / words.max(1)) as u32 {
            for &(target, ty) in &parts {
                let port = self.interface(target, variable, ty, &mut location)?.port;
                let get =
                    |decoration| self.decorations.get(target, decoration).or(self.decorations.get(id, decoration));
                let (Some(buffer), Some(offset)) = (get(Decoration::XfbBuffer), get(Decoration::Offset)) else {
                    continue;
                };
                let (stream, buffer) =
                    (numbered(get(Decoration::Stream).unwrap_or(0))?, numbered(buffer.saturating_add(element))?);
                let stride = get(Decoration::XfbStride).unwrap_or(0);
                self.capture(ty, &mut Capture { port, stream, buffer, offset, stride })?;
            }
        }
        Ok(())
    }

    /// Components are packed, but what holds 64-bit ones starts and ends at a multiple of 8 bytes.
    fn capture(&mut self, ty: Ty, next: &mut Capture) -> Result<()> {
        self.spend(1)?;
        let alignment = if self.has_wide_components(ty) { 8 } else { 4 };
        let align = |offset: u32| offset.checked_next_multiple_of(alignment).unwrap_or(offset);
        next.offset = align(next.offset);
        if let Kind::Numeric(_, shape) = self.types[ty].kind {
            let words = port_components(shape);
            let word = |word| Capture {
                port: next.port.advanced(word),
                offset: next.offset.saturating_add(4 * word),
                ..*next
            };
            self.shader.modes.captures.extend((0..words).map(word));
            *next = Capture { port: next.port.after(words), ..word(words) };
            return Ok(());
        }
        for index in 0..self.types.part_count(ty).unwrap_or(0) {
            self.capture(self.types.part(ty, index)?, next)?;
        }
        next.offset = align(next.offset);
        Ok(())
    }

    fn has_wide_components(&self, ty: Ty) -> bool {
        match &self.types[ty].kind {
            _ if self.types[ty].components == 0 => false,
            Kind::Numeric(_, shape) => shape.bits == 64,
            Kind::Matrix(part, _) | Kind::Array(part, _) => self.has_wide_components(*part),
            Kind::Struct(members) => members.iter().any(|&member| self.has_wide_components(member)),
            _ => false,
        }
    }
}

fn numbered(number: u32) -> Result<u8> {
    require((number as usize) < STREAMS, "there are only four streams and four buffers to capture them in")?;
    Ok(number as u8)
}
