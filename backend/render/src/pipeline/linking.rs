//! Compiles the shaders before the rasterizer, from the last to the first, so that each computes only what the next reads.

use cranepipe_ir::{Builtin, Domain, Port, PrimitiveClass, STREAMS, Shader, Spacing, Stage};
use cranepipe_passes::{ShaderInfo, Target, VertexParts};

use super::compile::Compilation;
use super::rows::{Group, Link, VertexRows, only_locations};
use super::{GraphicsPipelineDesc, ShaderDesc, VertexStage};
use crate::Error;
use crate::limits::{MAX_GEOMETRY_INVOCATIONS, MAX_GEOMETRY_VERTICES, MAX_PATCH_VERTICES};

/// The estimated instructions that splitting a vertex shader must save, beyond those that it repeats.
const SPLIT_GAIN: u32 = 60;

/// What may come between the vertex shader and the rasterizer.
#[derive(Debug, Default, borsh::BorshSerialize, borsh::BorshDeserialize)]
pub struct LaterStages {
    pub tessellation: Option<Tessellation>,
    pub geometry: Option<GeometryStage>,
    pub captures: Captures,
}

#[derive(Debug, borsh::BorshSerialize, borsh::BorshDeserialize)]
pub struct Tessellation {
    /// It passes what the evaluation shader receives, and then the four outer and the two inner levels.
    pub control: VertexStage,
    pub evaluation: VertexStage,
    /// Of the patches that the control shader makes.
    pub vertices: u32,
    pub domain: Domain,
    pub spacing: Spacing,
    pub clockwise: bool,
    pub output: PrimitiveClass,
}

#[derive(Debug, borsh::BorshSerialize, borsh::BorshDeserialize)]
pub struct GeometryStage {
    pub stage: VertexStage,
    pub invocations: u32,
    pub max_vertices: u32,
    pub output: PrimitiveClass,
}

/// What transform feedback writes to each buffer.
pub type Captures = [Option<CapturedBuffer>; STREAMS];

#[derive(Debug, borsh::BorshSerialize, borsh::BorshDeserialize)]
pub struct CapturedBuffer {
    pub stream: usize,
    pub stride: usize,
    /// The number of a word among those that the last stage passes, and its byte offset within the stride.
    pub words: Vec<(usize, usize)>,
}

impl LaterStages {
    pub fn stages(&self) -> impl Iterator<Item = &VertexStage> {
        let tessellation = self.tessellation.iter().flat_map(|stages| [&stages.control, &stages.evaluation]);
        tessellation.chain(self.geometry.iter().map(|geometry| &geometry.stage))
    }

    /// What the last of them makes, if there is one.
    pub fn output(&self) -> Option<PrimitiveClass> {
        self.geometry
            .as_ref()
            .map(|geometry| geometry.output)
            .or(self.tessellation.as_ref().map(|stages| stages.output))
    }
}

pub fn check_limits(shader: &Shader) -> Result<(), Error> {
    let modes = shader.modes.primitives;
    let most_vertices = if shader.stage == Stage::Geometry { MAX_GEOMETRY_VERTICES } else { MAX_PATCH_VERTICES };
    let limits = [
        (modes.output_vertices, most_vertices, "output vertices"),
        (modes.invocations, MAX_GEOMETRY_INVOCATIONS, "invocations"),
    ];
    limits.into_iter().try_for_each(|(count, limit, what)| match count {
        Some(count) if count > limit => Err(Error::Shader(format!("{count} {what} are past the limit of {limit}"))),
        _ => Ok(()),
    })
}

fn declared<T>(mode: Option<T>, what: &str) -> Result<T, Error> {
    mode.ok_or_else(|| Error::Shader(format!("no shader declares {what}")))
}

/// A lowered shader, with what it has to provide.
struct Lowered<'a> {
    shader: Shader,
    groups: Option<&'a [Group]>,
    passed: Vec<Port>,
}

/// Lowers shaders from the last to the first.
struct Chain<'a> {
    compilation: Compilation<'a>,
    /// What the next shader to be lowered has to provide.
    groups: Option<&'a [Group]>,
    passed: Vec<Port>,
    captures: Captures,
}

impl<'a> Chain<'a> {
    fn lower(&mut self, desc: ShaderDesc, stage: Stage) -> Result<Lowered<'a>, Error> {
        let (groups, mut passed) = (self.groups.take(), std::mem::take(&mut self.passed));
        let target =
            Target { live_outputs: Some(Link { groups, passed: &passed }.live_outputs()), ..self.compilation.target() };
        let (shader, _) = self.compilation.lower(desc, Some(stage), &target)?;
        for capture in shader.modes.captures.iter().filter(|capture| groups.is_some() && capture.stride > 0) {
            let buffer =
                CapturedBuffer { stream: capture.stream.into(), stride: capture.stride as usize, words: Vec::new() };
            let buffer = self.captures[usize::from(capture.buffer)].get_or_insert(buffer);
            if capture.offset as usize + 4 <= buffer.stride {
                buffer.words.push((passed.len(), capture.offset as usize));
                passed.push(capture.port);
            }
        }
        self.passed.extend(ShaderInfo::gather(&shader).arrayed_inputs);
        Ok(Lowered { shader, groups, passed })
    }

    fn compile(&self, Lowered { mut shader, groups, passed }: Lowered) -> Result<VertexStage, Error> {
        let rows = VertexRows::new(&mut shader, Link { groups, passed: &passed });
        let side_effects = ShaderInfo::gather(&shader).side_effects;
        Ok(VertexStage { code: self.compilation.compile(&shader, &rows, None)?, rows, side_effects })
    }

    fn geometry(&mut self, desc: ShaderDesc) -> Result<GeometryStage, Error> {
        let lowered = self.lower(desc, Stage::Geometry)?;
        let modes = lowered.shader.modes.primitives;
        declared(modes.input_vertices, "a geometry shader's input")?;
        Ok(GeometryStage {
            invocations: modes.invocations.unwrap_or(1).max(1),
            max_vertices: declared(modes.output_vertices, "how many vertices a geometry shader emits")?,
            output: declared(modes.output, "a geometry shader's output")?,
            stage: self.compile(lowered)?,
        })
    }

    fn tessellation(&mut self, [control, evaluation]: [ShaderDesc; 2]) -> Result<Tessellation, Error> {
        let mut evaluation = self.lower(evaluation, Stage::TessEvaluation)?;
        let levels = |builtin, count| (0..count).map(move |index| Port::Builtin(builtin, index));
        self.passed.extend(levels(Builtin::TessLevelOuter, 4).chain(levels(Builtin::TessLevelInner, 2)));
        let mut control = self.lower(control, Stage::TessControl)?;
        let [first, second] = [&mut control, &mut evaluation].map(|lowered| &mut lowered.shader.modes.primitives);
        let vertices = declared(first.output_vertices.or(second.output_vertices), "the vertices of a patch")?.max(1);
        (first.output_vertices, second.input_vertices) = (Some(vertices), Some(vertices));
        let domain = declared(second.domain.or(first.domain), "the domain to tessellate")?;
        let connected = if domain == Domain::Isolines { PrimitiveClass::Lines } else { PrimitiveClass::Triangles };
        Ok(Tessellation {
            vertices,
            domain,
            spacing: second.spacing.or(first.spacing).unwrap_or(Spacing::Equal),
            clockwise: second.clockwise.or(first.clockwise).unwrap_or(false),
            output: second
                .output
                .or(first.output)
                .filter(|&class| class == PrimitiveClass::Points)
                .unwrap_or(connected),
            control: self.compile(control)?,
            evaluation: self.compile(evaluation)?,
        })
    }

    /// Splits the shader if only the rasterizer takes its outputs, and that pays.
    fn vertex(&mut self, desc: ShaderDesc) -> Result<(VertexStage, Option<VertexStage>), Error> {
        let whole = self.lower(desc, Stage::Vertex)?;
        let splittable = whole.passed.is_empty()
            && whole.groups.is_some_and(only_locations)
            && whole.shader.main().values.len() > SPLIT_GAIN as usize;
        let parts = splittable.then(|| VertexParts::of(&whole.shader)).flatten();
        let part = |shader, groups| self.compile(Lowered { shader, groups, passed: Vec::new() });
        match parts.filter(|parts| parts.saved > 2 * parts.repeated + SPLIT_GAIN) {
            Some(parts) => Ok((part(parts.position, Some(&[]))?, Some(part(parts.varyings, whole.groups)?))),
            None => Ok((self.compile(whole)?, None)),
        }
    }
}

impl Compilation<'_> {
    /// Returns the vertex shader, its second part if it is split, and what follows it.
    pub fn before_rasterizer(
        self,
        desc: &GraphicsPipelineDesc,
        groups: &[Group],
    ) -> Result<(VertexStage, Option<VertexStage>, LaterStages), Error> {
        let mut chain =
            Chain { compilation: self, groups: Some(groups), passed: Vec::new(), captures: Captures::default() };
        let geometry = desc.geometry.map(|desc| chain.geometry(desc)).transpose()?;
        let tessellation = desc.tessellation.map(|descs| chain.tessellation(descs)).transpose()?;
        let (vertex, varyings) = chain.vertex(desc.vertex)?;
        Ok((vertex, varyings, LaterStages { tessellation, geometry, captures: chain.captures }))
    }
}
