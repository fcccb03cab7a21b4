//! Render passes and their draws.

use std::ops::Range;

use cranepipe_render::limits::{GROUP_SAMPLES, MAX_COLOR_ATTACHMENTS, MAX_FRAMEBUFFER_SIZE};
use cranepipe_render::state::Viewport;
use cranepipe_render::texel::{Aspect, Capabilities, ImageShape, Layout, Numeric, Resolve, ViewKind};
use cranepipe_render::{Attachment, BindPoint, IndexType, Load, Recorder, Rendering};

use crate::texture::require;
use crate::{Bindings, Buffer, Device, Error, Format, Key, Pipeline, Pod, Rect, Resource, Result, Texture};

/// Where [`Device::render`] draws: the first layer and level of textures of one size.
///
/// ```
/// use cranepipe::{Device, Format, Pass, TextureDesc};
///
/// let device = Device::new();
/// let target = device.blank_texture(TextureDesc::new(Format::R8G8B8A8Unorm, 1, 1))?;
/// device.render(&Pass::new(&target).clear([1.0, 0.2, 0.0, 1.0]).depth_buffer().multisampled(), &[])?;
/// assert_eq!(target.read::<u8>()?, [255, 51, 0, 255]);
/// # Ok::<(), cranepipe::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Pass<'a> {
    targets: Vec<&'a Texture>,
    clear: Option<[f32; 4]>,
    depth_buffer: bool,
    multisampled: bool,
}

impl<'a> Pass<'a> {
    /// A pass that draws over what the target holds.
    ///
    /// ```
    /// # use cranepipe::*;
    /// # let device = Device::new();
    /// let kept = device.texture(TextureDesc::new(Format::R8Unorm, 1, 1), &[9u8])?;
    /// device.render(&Pass::new(&kept), &[])?;
    /// assert_eq!(kept.read::<u8>()?, [9]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn new(target: &'a Texture) -> Pass<'a> {
        Pass { targets: vec![target], clear: None, depth_buffer: false, multisampled: false }
    }

    /// Adds the colour target of the next location or, if it has a depth format, the depth target.
    ///
    /// ```
    /// # use cranepipe::*;
    /// # let device = Device::new();
    /// let target = |format| device.blank_texture(TextureDesc::new(format, 1, 1));
    /// let (color, normal, depth) = (target(Format::R8Unorm)?, target(Format::R32Sfloat)?, target(Format::D32Sfloat)?);
    /// device.render(&Pass::new(&color).and(&normal).and(&depth).clear([0.5; 4]), &[])?;
    /// assert_eq!([normal.read::<f32>()?, depth.read::<f32>()?], [[0.5], [1.0]]);
    /// # Ok::<(), cranepipe::Error>(())
    /// ```
    pub fn and(mut self, target: &'a Texture) -> Self {
        self.targets.push(target);
        self
    }

    /// First clears the colour targets to this, and the depth target to 1.
    ///
    /// ```
    /// # use cranepipe::*;
    /// # let device = Device::new();
    /// # let target = device.blank_texture(TextureDesc::new(Format::R8Unorm, 2, 1))?;
    /// device.render(&Pass::new(&target).clear([0.2; 4]), &[])?;
    /// assert_eq!(target.read::<u8>()?, [51, 51]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn clear(self, color: [f32; 4]) -> Self {
        Pass { clear: Some(color), ..self }
    }

    /// Tests depth in a buffer that starts at 1 and lasts as long as the pass, unless there is a depth target.
    ///
    /// ```
    /// # use cranepipe::*;
    /// # let device = Device::new();
    /// # let target = device.blank_texture(TextureDesc::new(Format::R8Unorm, 2, 1))?;
    /// let pass = Pass::new(&target).clear([0.0; 4]).depth_buffer();
    /// # Ok::<(), Error>(())
    /// ```
    pub fn depth_buffer(self) -> Self {
        Pass { depth_buffer: true, ..self }
    }

    /// Smooths edges with four samples a pixel. Such a pass always clears: by default, to zero.
    ///
    /// ```
    /// # use cranepipe::*;
    /// # let device = Device::new();
    /// let grey = device.texture(TextureDesc::new(Format::R8Unorm, 1, 1), &[9u8])?;
    /// device.render(&Pass::new(&grey).multisampled(), &[])?;
    /// assert_eq!(grey.read::<u8>()?, [0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn multisampled(self) -> Self {
        Pass { multisampled: true, ..self }
    }

    fn samples(&self) -> u32 {
        if self.multisampled { GROUP_SAMPLES as u32 } else { 1 }
    }

    fn load(&self, format: Format, aspect: Aspect) -> Load {
        let Some(color) = self.clear.or(self.multisampled.then_some([0.0; 4])) else { return Load::Keep };
        Load::Clear(match (aspect, format.info().numeric) {
            (Aspect::Color, Numeric::Uint) => color.map(|value| value as u32),
            (Aspect::Color, Numeric::Sint) => color.map(|value| value as i32 as u32),
            (Aspect::Color, _) => color.map(f32::to_bits),
            _ => [1f32.to_bits(); 4],
        })
    }

    /// The attachments, and the images that only the pass has.
    fn rendering(&self, device: &Device) -> Result<(Rendering, Vec<Texture>)> {
        let size @ [width, height] = self.targets[0].size();
        Error::check_limit(
            "pixels along a side of a target",
            width.max(height) as usize,
            MAX_FRAMEBUFFER_SIZE as usize,
        )?;
        let mut scratch = Vec::new();
        let mut transient = |format, aspect, load, resolve| -> Result<Attachment> {
            let layout = Layout::new(ImageShape { samples: self.samples(), ..ImageShape::flat(format, width, height) });
            let texture = scratch.push_mut(device.allocate(layout.ok_or(Error::OutOfMemory)?, ViewKind::D2)?);
            Ok(Attachment { surface: texture.image.surface(aspect, 0), load, store: false, resolve })
        };
        let mut rendering = Rendering { area: Rect { x: 0, y: 0, width, height }, layers: 1, ..Rendering::default() };
        for target in &self.targets {
            device.check_owns(&target.storage.device)?;
            if target.size() != size {
                return Err(Error::TargetSizes(size, target.size()));
            }
            let (format, is_depth) = (target.format(), target.aspects().any(|aspect| aspect == Aspect::Depth));
            let (aspect, mode) =
                if is_depth { (Aspect::Depth, Resolve::First) } else { (Aspect::Color, Resolve::Average) };
            let (surface, load) = (target.image.surface(aspect, 0).layers(0, 1), self.load(format, aspect));
            if !is_depth {
                require(format, Capabilities::COLOR_ATTACHMENT, "drawn into")?;
            }
            let attachment = match self.multisampled {
                true => transient(surface.format, aspect, load, Some((surface, mode)))?,
                false => Attachment { surface, load, store: true, resolve: None },
            };
            if is_depth {
                Error::check_limit("depth targets", 1 + usize::from(rendering.depth.replace(attachment).is_some()), 1)?;
            } else {
                rendering.colors.push(Some(attachment));
            }
        }
        Error::check_limit("colour targets", rendering.colors.len(), MAX_COLOR_ATTACHMENTS)?;
        if self.depth_buffer && rendering.depth.is_none() {
            rendering.depth =
                Some(transient(Format::D32Sfloat, Aspect::Depth, Load::Clear([1f32.to_bits(); 4]), None)?);
        }
        Ok((rendering, scratch))
    }
}

/// A pipeline, its resources, and the vertices to run it on.
///
/// ```
/// # use cranepipe::*;
/// # let device = Device::new();
/// # let vertex = Shader::open("examples/shaders/triangle.vert.spv")?;
/// # let fragment = Shader::open("examples/shaders/triangle.frag.spv")?;
/// # let target = device.blank_texture(TextureDesc::new(Format::R8G8B8A8Unorm, 2, 1))?;
/// # let white = device.texture(TextureDesc::new(Format::R8G8B8A8Unorm, 1, 1), &[255u8; 4])?;
/// let desc = PipelineDesc::new(&vertex, &fragment).vertex_buffer(&[Format::R32G32Sfloat]);
/// let pipeline = device.pipeline(&desc.instance_buffer(&[Format::R32G32Sfloat]))?;
/// let corners = device.buffer(&[[-1.0f32, -1.0], [1.0, -1.0], [-1.0, 1.0], [1.0, 1.0]])?;
/// let (indices, uvs) = (device.buffer(&[0u16, 1, 2, 2, 1, 3])?, device.buffer(&[[0.5f32; 2]; 3])?);
/// let squares = Draw::new(&pipeline, 0..6).vertices(&corners).vertices(&uvs).short_indices(&indices).instances(0..3);
/// let right_half = Rect { x: 1, y: 0, width: 1, height: 1 };
/// device.render(&Pass::new(&target), &[squares.scissor(right_half).bind("image", (&white, Sampler::NEAREST))])?;
/// assert_eq!(target.read::<u32>()?, [0, u32::MAX]);
/// # Ok::<(), cranepipe::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Draw<'a> {
    pipeline: &'a Pipeline,
    range: Range<u32>,
    instances: Range<u32>,
    vertices: Vec<&'a Buffer>,
    indices: Option<(&'a Buffer, IndexType)>,
    scissor: Option<Rect>,
    bindings: Bindings<'a>,
}

impl<'a> Draw<'a> {
    /// One instance of this range of vertices, or of indices if the draw gets any.
    ///
    /// ```
    /// # use cranepipe::*;
    /// # let device = Device::new();
    /// # let vertex = Shader::open("examples/shaders/triangle.vert.spv")?;
    /// # let fragment = Shader::open("examples/shaders/triangle.frag.spv")?;
    /// # let pipeline = device.pipeline(&PipelineDesc::new(&vertex, &fragment).vertex_buffer(&[Format::R32G32Sfloat; 2]))?;
    /// let second_triangle = Draw::new(&pipeline, 3..6);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn new(pipeline: &'a Pipeline, range: Range<u32>) -> Draw<'a> {
        Draw {
            pipeline,
            range,
            instances: 0..1,
            vertices: Vec::new(),
            indices: None,
            scissor: None,
            bindings: Bindings::new(),
        }
    }

    /// Gives the next of the pipeline's vertex and instance buffers.
    ///
    /// ```
    /// # use cranepipe::*;
    /// # let device = Device::new();
    /// # let vertex = Shader::open("examples/shaders/triangle.vert.spv")?;
    /// # let fragment = Shader::open("examples/shaders/triangle.frag.spv")?;
    /// # let pipeline = device.pipeline(&PipelineDesc::new(&vertex, &fragment).vertex_buffer(&[Format::R32G32Sfloat; 2]))?;
    /// let corners = device.buffer(&[[0.0f32; 4]; 3])?;
    /// let draw = Draw::new(&pipeline, 0..3).vertices(&corners);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn vertices(mut self, buffer: &'a Buffer) -> Self {
        self.vertices.push(buffer);
        self
    }

    /// Picks vertices by 32-bit indices. A vertex past the end of its buffer reads as zero.
    ///
    /// ```
    /// # use cranepipe::*;
    /// # let device = Device::new();
    /// # let vertex = Shader::open("examples/shaders/triangle.vert.spv")?;
    /// # let fragment = Shader::open("examples/shaders/triangle.frag.spv")?;
    /// # let pipeline = device.pipeline(&PipelineDesc::new(&vertex, &fragment).vertex_buffer(&[Format::R32G32Sfloat; 2]))?;
    /// let square = device.buffer(&[0u32, 1, 2, 2, 1, 3])?;
    /// let draw = Draw::new(&pipeline, 0..6).indices(&square);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn indices(self, buffer: &'a Buffer) -> Self {
        Draw { indices: Some((buffer, IndexType::U32)), ..self }
    }

    /// As [`Draw::indices`], with 16 bits.
    ///
    /// ```
    /// # use cranepipe::*;
    /// # let device = Device::new();
    /// # let vertex = Shader::open("examples/shaders/triangle.vert.spv")?;
    /// # let fragment = Shader::open("examples/shaders/triangle.frag.spv")?;
    /// # let pipeline = device.pipeline(&PipelineDesc::new(&vertex, &fragment).vertex_buffer(&[Format::R32G32Sfloat; 2]))?;
    /// let square = device.buffer(&[0u16, 1, 2, 2, 1, 3])?;
    /// let draw = Draw::new(&pipeline, 0..6).short_indices(&square);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn short_indices(self, buffer: &'a Buffer) -> Self {
        Draw { indices: Some((buffer, IndexType::U16)), ..self }
    }

    /// Draws this range of instances.
    ///
    /// ```
    /// # use cranepipe::*;
    /// # let device = Device::new();
    /// # let vertex = Shader::open("examples/shaders/triangle.vert.spv")?;
    /// # let fragment = Shader::open("examples/shaders/triangle.frag.spv")?;
    /// # let pipeline = device.pipeline(&PipelineDesc::new(&vertex, &fragment).vertex_buffer(&[Format::R32G32Sfloat; 2]))?;
    /// let crowd = Draw::new(&pipeline, 0..3).instances(0..1000);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn instances(self, instances: Range<u32>) -> Self {
        Draw { instances, ..self }
    }

    /// Touches no pixel outside the rectangle.
    ///
    /// ```
    /// # use cranepipe::*;
    /// # let device = Device::new();
    /// # let vertex = Shader::open("examples/shaders/triangle.vert.spv")?;
    /// # let fragment = Shader::open("examples/shaders/triangle.frag.spv")?;
    /// # let pipeline = device.pipeline(&PipelineDesc::new(&vertex, &fragment).vertex_buffer(&[Format::R32G32Sfloat; 2]))?;
    /// let corner = Draw::new(&pipeline, 0..3).scissor(Rect { x: 0, y: 0, width: 16, height: 16 });
    /// # Ok::<(), Error>(())
    /// ```
    pub fn scissor(self, scissor: Rect) -> Self {
        Draw { scissor: Some(scissor), ..self }
    }

    /// Replaces all resources and push constants.
    ///
    /// ```
    /// # use cranepipe::*;
    /// # let device = Device::new();
    /// # let vertex = Shader::open("examples/shaders/triangle.vert.spv")?;
    /// # let fragment = Shader::open("examples/shaders/triangle.frag.spv")?;
    /// # let pipeline = device.pipeline(&PipelineDesc::new(&vertex, &fragment).vertex_buffer(&[Format::R32G32Sfloat; 2]))?;
    /// # let target = device.blank_texture(TextureDesc::new(Format::R8Unorm, 2, 1))?;
    /// let shared = Bindings::new().bind("image", (&target, Sampler::LINEAR));
    /// let draws = [0..3, 3..6].map(|range| Draw::new(&pipeline, range).bindings(shared.clone()));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn bindings(self, bindings: Bindings<'a>) -> Self {
        Draw { bindings, ..self }
    }

    /// As [`Bindings::bind`].
    ///
    /// ```
    /// # use cranepipe::*;
    /// # let device = Device::new();
    /// # let vertex = Shader::open("examples/shaders/triangle.vert.spv")?;
    /// # let fragment = Shader::open("examples/shaders/triangle.frag.spv")?;
    /// # let pipeline = device.pipeline(&PipelineDesc::new(&vertex, &fragment).vertex_buffer(&[Format::R32G32Sfloat; 2]))?;
    /// # let target = device.blank_texture(TextureDesc::new(Format::R8Unorm, 2, 1))?;
    /// let draw = Draw::new(&pipeline, 0..3).bind("image", (&target, Sampler::LINEAR));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn bind(self, key: impl Into<Key<'a>>, resource: impl Into<Resource<'a>>) -> Self {
        Draw { bindings: self.bindings.bind(key, resource), ..self }
    }

    /// As [`Bindings::push`].
    ///
    /// ```
    /// # use cranepipe::*;
    /// # let device = Device::new();
    /// # let vertex = Shader::open("examples/shaders/triangle.vert.spv")?;
    /// # let fragment = Shader::open("examples/shaders/triangle.frag.spv")?;
    /// # let pipeline = device.pipeline(&PipelineDesc::new(&vertex, &fragment).vertex_buffer(&[Format::R32G32Sfloat; 2]))?;
    /// // For `layout(push_constant) uniform Place { vec2 offset; float scale; }`.
    /// let draw = Draw::new(&pipeline, 0..3).push(&[0.5f32, 0.0]).push(&2.0f32);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn push<T: Pod>(self, constants: &T) -> Self {
        Draw { bindings: self.bindings.push(constants), ..self }
    }

    fn record(&self, device: &Device, area: Rect, recorder: &mut Recorder) -> Result<()> {
        let Draw { pipeline, range, instances, .. } = self;
        if self.vertices.len() != pipeline.buffers.len() {
            return Err(Error::VertexBuffers { expected: pipeline.buffers.len(), found: self.vertices.len() });
        }
        let check = |what, buffer: &Buffer, stride: usize, end: u32| match buffer.size().checked_div(stride) {
            Some(available) if end as usize > available => Err(Error::DrawRange { what, end, available }),
            _ => device.check_owns(&buffer.device),
        };
        for (binding, (buffer, layout)) in (0..).zip(self.vertices.iter().zip(&pipeline.buffers)) {
            match (layout.per_instance, self.indices) {
                (true, _) => check("instance", buffer, layout.stride(), instances.end)?,
                (false, indices) => check("vertex", buffer, layout.stride(), indices.map_or(range.end, |_| 0))?,
            }
            recorder.bind_vertex_buffer(binding, buffer.memory.range());
        }
        if let Some((buffer, index_type)) = self.indices {
            check("index", buffer, index_type as usize, range.end)?;
            recorder.bind_index_buffer(buffer.memory.range(), index_type);
        }
        recorder.bind_graphics_pipeline(&pipeline.core);
        if let Some(offset) = pipeline.height_offset {
            recorder.push_constants(offset, &(area.height as f32).to_ne_bytes());
        }
        recorder.dynamic_state().scissors = [self.scissor.unwrap_or(area)].into();
        recorder.draw(cranepipe_render::Draw {
            indexed: self.indices.is_some(),
            count: range.len() as u32,
            first: range.start,
            vertex_offset: 0,
            instances: instances.len() as u32,
            first_instance: instances.start,
        });
        Ok(())
    }
}

impl Device {
    /// Runs the draws in order. If a draw does not fit its pipeline, nothing is drawn.
    ///
    /// ```
    /// # use cranepipe::*;
    /// # let device = Device::new();
    /// # let vertex = Shader::open("examples/shaders/triangle.vert.spv")?;
    /// # let fragment = Shader::open("examples/shaders/triangle.frag.spv")?;
    /// # let pipeline = device.pipeline(&PipelineDesc::new(&vertex, &fragment).vertex_buffer(&[Format::R32G32Sfloat; 2]))?;
    /// # let target = device.blank_texture(TextureDesc::new(Format::R8Unorm, 2, 1))?;
    /// let without_vertices = Draw::new(&pipeline, 0..3);
    /// assert!(device.render(&Pass::new(&target).clear([1.0; 4]), &[without_vertices]).is_err());
    /// assert_eq!(target.read::<u8>()?, [0, 0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn render(&self, pass: &Pass, draws: &[Draw]) -> Result<()> {
        let uses = pass.targets.iter().copied().chain(draws.iter().flat_map(|draw| draw.bindings.textures()));
        if uses.map(|used| pass.targets.iter().filter(|&&target| std::ptr::eq(target, used)).count()).sum::<usize>()
            > pass.targets.len()
        {
            return Err(Error::TargetInUse);
        }
        let (rendering, _scratch) = pass.rendering(self)?;
        let area = rendering.area;
        let mut recorder = Recorder::default();
        let viewport =
            Viewport { width: area.width as f32, height: area.height as f32, max_depth: 1.0, ..Viewport::default() };
        recorder.dynamic_state().viewports = [viewport].into();
        recorder.dynamic_state().samples = pass.samples();
        recorder.begin_rendering(rendering);
        let mut kept = Vec::new();
        for draw in draws {
            kept.push(draw.bindings.record(self, &draw.pipeline.interface, BindPoint::Graphics, &mut recorder)?);
            draw.record(self, area, &mut recorder)?;
        }
        recorder.end_rendering();
        // SAFETY: the commands name only `_scratch`, `kept`, and what the arguments borrow, which is this device's.
        unsafe { self.run(recorder) }
    }
}
