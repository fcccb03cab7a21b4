//! Pipelines, whose layouts come from their shaders.

use std::sync::Arc;

use cranepipe_ir::Stage;
use cranepipe_passes::Reflection;
use cranepipe_render::limits::{MAX_COLOR_ATTACHMENTS, MAX_LOCATIONS, MAX_PUSH_CONSTANT_BYTES, MAX_VERTEX_BINDINGS};
use cranepipe_render::state::{Dynamic, GraphicsState, VertexAttribute};
use cranepipe_render::texel::Capabilities;
use cranepipe_render::{GraphicsPipeline, GraphicsPipelineDesc, PipelineLayout, reflect};

use crate::texture::require;
use crate::{Blend, BlendEquation, BlendFactor, BlendOp, CompareOp, CullMode, Device, Error, Format, FrontFace};
use crate::{Result, Shader, Topology};

/// The resources that a pipeline's shaders use.
#[derive(Debug)]
pub(crate) struct Interface {
    pub reflection: Reflection,
    pub layout: PipelineLayout,
}

impl Interface {
    fn of<'a>(shaders: impl IntoIterator<Item = (&'a Shader, Stage)>) -> Result<Interface> {
        let mut reflection = Reflection::default();
        for (shader, stage) in shaders {
            let part = reflect(shader.desc(), Some(stage))?;
            reflection.resources.extend(part.resources);
            reflection.push_constant_bytes = reflection.push_constant_bytes.max(part.push_constant_bytes);
        }
        Ok(Interface { layout: PipelineLayout::reflected(&reflection.resources)?, reflection })
    }
}

#[derive(Clone, Debug)]
pub(crate) struct VertexLayout {
    formats: Vec<Format>,
    pub per_instance: bool,
}

impl VertexLayout {
    pub fn stride(&self) -> usize {
        self.formats.iter().map(|format| usize::from(format.info().bytes)).sum()
    }
}

/// The shaders and the state of a [`Pipeline`].
///
/// By default it draws a list of triangles, culls none, and does not blend. In a pass with depth, the nearest wins.
///
/// ```
/// use cranepipe::{CullMode, Device, Format, FrontFace, PipelineDesc, Shader};
///
/// let vertex = Shader::open("examples/shaders/triangle.vert.spv")?;
/// let fragment = Shader::open("examples/shaders/triangle.frag.spv")?;
/// let desc = PipelineDesc::new(&vertex, &fragment)
///     .vertex_buffer(&[Format::R32G32Sfloat, Format::R16G16Unorm])
///     .cull(CullMode::Back, FrontFace::Clockwise)
///     .alpha_blend();
/// let pipeline = Device::new().pipeline(&desc)?;
/// # Ok::<(), cranepipe::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct PipelineDesc<'a> {
    vertex: &'a Shader,
    fragment: Option<&'a Shader>,
    buffers: Vec<VertexLayout>,
    state: GraphicsState,
    lower_left_origin: bool,
}

impl<'a> PipelineDesc<'a> {
    /// A pipeline of two shaders.
    ///
    /// ```
    /// # use cranepipe::*;
    /// # let vertex = Shader::open("examples/shaders/triangle.vert.spv")?;
    /// # let fragment = Shader::open("examples/shaders/triangle.frag.spv")?;
    /// let desc = PipelineDesc::new(&vertex, &fragment);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn new(vertex: &'a Shader, fragment: &'a Shader) -> PipelineDesc<'a> {
        PipelineDesc { fragment: Some(fragment), ..PipelineDesc::depth_only(vertex) }
    }

    /// A pipeline without a fragment shader, as for a shadow map.
    ///
    /// ```
    /// # use cranepipe::*;
    /// # let device = Device::new();
    /// # let vertex = Shader::open("examples/shaders/triangle.vert.spv")?;
    /// let desc = PipelineDesc::depth_only(&vertex).vertex_buffer(&[Format::R32G32Sfloat; 2]);
    /// let shadows = device.pipeline(&desc.topology(Topology::TriangleStrip).depth(CompareOp::LessOrEqual, true))?;
    /// # Ok::<(), cranepipe::Error>(())
    /// ```
    pub fn depth_only(vertex: &'a Shader) -> PipelineDesc<'a> {
        let state = GraphicsState { depth_test: true, depth_write: true, ..GraphicsState::default() };
        PipelineDesc { vertex, fragment: None, buffers: Vec::new(), state, lower_left_origin: false }
    }

    /// Adds a buffer with these attributes, tightly packed, for each vertex. They take the next locations.
    ///
    /// ```
    /// # use cranepipe::*;
    /// # let vertex = Shader::open("examples/shaders/triangle.vert.spv")?;
    /// # let fragment = Shader::open("examples/shaders/triangle.frag.spv")?;
    /// // A position at location 0 and texture coordinates at location 1, interleaved.
    /// let desc = PipelineDesc::new(&vertex, &fragment).vertex_buffer(&[Format::R32G32Sfloat; 2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn vertex_buffer(mut self, formats: &[Format]) -> Self {
        self.buffers.push(VertexLayout { formats: formats.to_vec(), per_instance: false });
        self
    }

    /// As [`PipelineDesc::vertex_buffer`], for each instance.
    ///
    /// ```
    /// # use cranepipe::*;
    /// # let device = Device::new();
    /// # let vertex = Shader::open("examples/shaders/triangle.vert.spv")?;
    /// # let fragment = Shader::open("examples/shaders/triangle.frag.spv")?;
    /// let desc = PipelineDesc::new(&vertex, &fragment).vertex_buffer(&[Format::R32G32Sfloat]);
    /// device.pipeline(&desc.instance_buffer(&[Format::R32G32Sfloat]))?;
    /// # Ok::<(), Error>(())
    /// ```
    pub fn instance_buffer(mut self, formats: &[Format]) -> Self {
        self.buffers.push(VertexLayout { formats: formats.to_vec(), per_instance: true });
        self
    }

    /// Sets what the vertices make.
    ///
    /// ```
    /// # use cranepipe::*;
    /// # let vertex = Shader::open("examples/shaders/triangle.vert.spv")?;
    /// # let fragment = Shader::open("examples/shaders/triangle.frag.spv")?;
    /// let desc = PipelineDesc::new(&vertex, &fragment).topology(Topology::TriangleStrip);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn topology(mut self, topology: Topology) -> Self {
        self.state.topology = topology;
        self
    }

    /// Sets which triangles are dropped, and which way round a front face's corners go.
    ///
    /// ```
    /// # use cranepipe::*;
    /// # let vertex = Shader::open("examples/shaders/triangle.vert.spv")?;
    /// # let fragment = Shader::open("examples/shaders/triangle.frag.spv")?;
    /// let desc = PipelineDesc::new(&vertex, &fragment).cull(CullMode::Back, FrontFace::CounterClockwise);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn cull(mut self, mode: CullMode, front: FrontFace) -> Self {
        (self.state.cull_mode, self.state.front_face) = (mode, front);
        self
    }

    /// Sets the depth test, and whether fragments that pass it write their depth.
    ///
    /// ```
    /// # use cranepipe::*;
    /// # let vertex = Shader::open("examples/shaders/triangle.vert.spv")?;
    /// # let fragment = Shader::open("examples/shaders/triangle.frag.spv")?;
    /// let desc = PipelineDesc::new(&vertex, &fragment).depth(CompareOp::Less, true);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn depth(mut self, compare: CompareOp, write: bool) -> Self {
        (self.state.depth_compare, self.state.depth_write) = (compare, write);
        self
    }

    /// Blends into every target.
    ///
    /// ```
    /// # use cranepipe::*;
    /// # let vertex = Shader::open("examples/shaders/triangle.vert.spv")?;
    /// # let fragment = Shader::open("examples/shaders/triangle.frag.spv")?;
    /// let add = BlendEquation { src: BlendFactor::One, dst: BlendFactor::One, op: BlendOp::Add };
    /// let glow = PipelineDesc::new(&vertex, &fragment).blend(Blend { color: add, alpha: add });
    /// # Ok::<(), cranepipe::Error>(())
    /// ```
    pub fn blend(mut self, blend: Blend) -> Self {
        self.state.blend = [blend; MAX_COLOR_ATTACHMENTS];
        self.state.blend_enable.fill(true);
        self
    }

    /// Lays colours that are not premultiplied over the target.
    ///
    /// ```
    /// # use cranepipe::*;
    /// # let vertex = Shader::open("examples/shaders/triangle.vert.spv")?;
    /// # let fragment = Shader::open("examples/shaders/triangle.frag.spv")?;
    /// let desc = PipelineDesc::new(&vertex, &fragment).alpha_blend();
    /// # Ok::<(), Error>(())
    /// ```
    pub fn alpha_blend(self) -> Self {
        let over = |src| BlendEquation { src, dst: BlendFactor::OneMinusSrcAlpha, op: BlendOp::Add };
        self.blend(Blend { color: over(BlendFactor::SrcAlpha), alpha: over(BlendFactor::One) })
    }

    /// Counts the fragment shader's y from the bottom of the target, as OpenGL and Shadertoy do: in `gl_FragCoord`,
    /// `gl_SamplePosition` and `dFdy`. It takes four bytes of the push constants, after those of the shaders.
    ///
    /// ```
    /// # use cranepipe::*;
    /// # let device = Device::new();
    /// let vertex = Shader::open("examples/shaders/screen.vert.spv")?;
    /// let fragment = Shader::open("examples/shaders/shadertoy.frag.spv")?;
    /// let pipeline = device.pipeline(&PipelineDesc::new(&vertex, &fragment).lower_left_origin())?;
    /// # Ok::<(), cranepipe::Error>(())
    /// ```
    pub fn lower_left_origin(self) -> Self {
        PipelineDesc { lower_left_origin: true, ..self }
    }

    fn state(&self) -> Result<GraphicsState> {
        let attributes = self.buffers.iter().map(|buffer| buffer.formats.len()).sum();
        Error::check_limit("vertex buffers", self.buffers.len(), MAX_VERTEX_BINDINGS)?;
        Error::check_limit("vertex attributes", attributes, MAX_LOCATIONS)?;
        let mut state = self.state.clone();
        for (binding, buffer) in (0..).zip(&self.buffers) {
            let (mut offset, instance_divisor) = (0, buffer.per_instance.then_some(1));
            for &format in &buffer.formats {
                require(format, Capabilities::VERTEX, "a vertex attribute")?;
                let location = state.attributes.len() as u32;
                state.attributes.push(VertexAttribute { location, binding, format, offset, instance_divisor });
                offset += u32::from(format.info().bytes);
            }
            state.strides[binding as usize] = offset as u16;
        }
        Ok(state)
    }
}

/// Compiled shaders and their state. It draws into targets of any format.
///
/// ```
/// # use cranepipe::*;
/// # let device = Device::new();
/// # let vertex = Shader::open("examples/shaders/triangle.vert.spv")?;
/// # let fragment = Shader::open("examples/shaders/triangle.frag.spv")?;
/// let pipeline = device.pipeline(&PipelineDesc::new(&vertex, &fragment).vertex_buffer(&[Format::R32G32Sfloat; 2]))?;
/// # Ok::<(), cranepipe::Error>(())
/// ```
#[derive(Debug)]
pub struct Pipeline {
    pub(crate) core: Arc<GraphicsPipeline>,
    pub(crate) interface: Interface,
    pub(crate) buffers: Vec<VertexLayout>,
    /// Where the push constants hold the height of the target, for a lower-left origin.
    pub(crate) height_offset: Option<u32>,
}

/// A compiled compute shader, for [`Device::dispatch`].
///
/// ```
/// # use cranepipe::*;
/// # let device = Device::new();
/// let pipeline = device.compute_pipeline(&Shader::open("examples/shaders/scale.comp.spv")?)?;
/// # Ok::<(), cranepipe::Error>(())
/// ```
#[derive(Debug)]
pub struct ComputePipeline {
    pub(crate) core: Arc<cranepipe_render::ComputePipeline>,
    pub(crate) interface: Interface,
}

impl Device {
    /// Compiles a graphics pipeline.
    ///
    /// ```
    /// # use cranepipe::*;
    /// # let device = Device::new();
    /// # let vertex = Shader::open("examples/shaders/triangle.vert.spv")?;
    /// # let fragment = Shader::open("examples/shaders/triangle.frag.spv")?;
    /// let desc = PipelineDesc::new(&vertex, &fragment).vertex_buffer(&[Format::R32G32Sfloat; 2]);
    /// let pipeline = device.pipeline(&desc)?;
    /// # Ok::<(), Error>(())
    /// ```
    pub fn pipeline(&self, desc: &PipelineDesc) -> Result<Pipeline> {
        let fragment = desc.fragment.map(|shader| (shader, Stage::Fragment));
        let interface = Interface::of([(desc.vertex, Stage::Vertex)].into_iter().chain(fragment))?;
        let pushed = interface.reflection.push_constant_bytes as usize;
        let needed = pushed + if desc.lower_left_origin { size_of::<f32>() } else { 0 };
        Error::check_limit("bytes of push constants", needed, MAX_PUSH_CONSTANT_BYTES)?;
        let height_offset = desc.lower_left_origin.then_some(pushed.next_multiple_of(4) as u32);
        let core = GraphicsPipeline::new(
            &self.core,
            GraphicsPipelineDesc {
                tessellation: None,
                geometry: None,
                layout: &interface.layout,
                vertex: desc.vertex.desc(),
                fragment: desc.fragment.map(Shader::desc),
                state: desc.state()?,
                dynamic: Dynamic::VIEWPORTS | Dynamic::SCISSORS | Dynamic::SAMPLES,
                flip_y: height_offset,
            },
        )?;
        Ok(Pipeline { core, interface, buffers: desc.buffers.clone(), height_offset })
    }

    /// Compiles a compute pipeline.
    ///
    /// ```
    /// # use cranepipe::*;
    /// # let device = Device::new();
    /// let scale = device.compute_pipeline(&Shader::open("examples/shaders/scale.comp.spv")?)?;
    /// # Ok::<(), Error>(())
    /// ```
    pub fn compute_pipeline(&self, shader: &Shader) -> Result<ComputePipeline> {
        let interface = Interface::of([(shader, Stage::Compute)])?;
        let core = cranepipe_render::ComputePipeline::new(&self.core, &interface.layout, shader.desc())?;
        Ok(ComputePipeline { core, interface })
    }
}
