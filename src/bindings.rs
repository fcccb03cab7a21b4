//! Resources by name, and their way into descriptor sets.

use std::fmt;

use cranepipe_passes::{Resource as Declared, ResourceKind};
use cranepipe_render::limits::{MAX_BUFFER_RANGE, MAX_PUSH_CONSTANT_BYTES};
use cranepipe_render::texel::{self, Capabilities, View};
use cranepipe_render::{BindPoint, DescriptorSet, Recorder, UNSIZED_ARRAY_LENGTH};

use crate::pipeline::Interface;
use crate::texture::require;
use crate::{BindingProblem, Buffer, Device, Error, Format, Pod, Result, Sampler, Texture};

/// Names a binding: `"albedo"`, or `(set, binding)` for shaders that were stripped of their names.
///
/// ```
/// # use cranepipe::*;
/// assert_eq!([Key::from("albedo"), Key::from((0, 2))], [Key::Name("albedo"), Key::Numbers(0, 2)]);
/// # Ok::<(), cranepipe::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key<'a> {
    /// The variable's name, or the block's if the variable has none.
    Name(&'a str),
    /// The numbers of the set and of the binding.
    Numbers(u32, u32),
}

impl<'a> From<&'a str> for Key<'a> {
    fn from(name: &'a str) -> Key<'a> {
        Key::Name(name)
    }
}

impl From<(u32, u32)> for Key<'_> {
    fn from((set, binding): (u32, u32)) -> Self {
        Key::Numbers(set, binding)
    }
}

impl fmt::Display for Key<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Key::Name(name) => write!(formatter, "{name:?}"),
            Key::Numbers(set, binding) => write!(formatter, "({set}, {binding})"),
        }
    }
}

impl Key<'_> {
    fn of(declared: &Declared) -> Key<'_> {
        match declared.name.as_str() {
            "" => Key::Numbers(declared.binding.set, declared.binding.binding),
            name => Key::Name(name),
        }
    }

    fn names(self, declared: &Declared) -> bool {
        self == Key::of(declared) || self == Key::Numbers(declared.binding.set, declared.binding.binding)
    }
}

/// What one descriptor holds. Each variant converts from its fields, so `(&texture, sampler)` will do.
///
/// ```
/// # use cranepipe::*;
/// # let device = Device::new();
/// let table = device.buffer(&[0.5f32; 8])?;
/// assert!(matches!(Resource::from((&table, Format::R32Sfloat)), Resource::Texels(..)));
/// # Ok::<(), cranepipe::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub enum Resource<'a> {
    /// For a uniform or storage block.
    Buffer(&'a Buffer),
    /// For a texel buffer.
    Texels(&'a Buffer, Format),
    /// For a storage image, or a texture without a sampler.
    Texture(&'a Texture),
    /// For a sampler on its own.
    Sampler(Sampler),
    /// For a `sampler2D` and its kin.
    Sampled(&'a Texture, Sampler),
}

macro_rules! resource_from {
    ($($source:ty: $fields:pat => $resource:expr,)*) => {$(
        impl<'a> From<$source> for Resource<'a> {
            fn from($fields: $source) -> Resource<'a> {
                $resource
            }
        }
    )*};
}

resource_from! {
    &'a Buffer: buffer => Resource::Buffer(buffer),
    (&'a Buffer, Format): (buffer, format) => Resource::Texels(buffer, format),
    &'a Texture: texture => Resource::Texture(texture),
    Sampler: sampler => Resource::Sampler(sampler),
    (&'a Texture, Sampler): (texture, sampler) => Resource::Sampled(texture, sampler),
}

/// The resources and push constants of a dispatch or a draw. Each binding that the shaders use must get its resource.
///
/// ```
/// use cranepipe::{Bindings, Device, Format, Sampler, TextureDesc};
///
/// let device = Device::new();
/// let lights = device.buffer(&[1.0f32; 16])?;
/// let layer = device.blank_texture(TextureDesc::new(Format::R8Unorm, 4, 4))?;
/// let bindings = Bindings::new().bind("lights", &lights).bind_array((0, 1), [(&layer, Sampler::LINEAR); 3]).push(&0.5f32);
/// # Ok::<(), cranepipe::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Bindings<'a> {
    resources: Vec<(Key<'a>, Vec<Resource<'a>>)>,
    push_constants: Vec<u8>,
}

/// What descriptors point to besides the borrowed resources. The boxes keep their addresses as the lists grow.
#[derive(Default)]
#[expect(clippy::vec_box)]
pub(crate) struct Kept {
    views: Vec<Box<View>>,
    samplers: Vec<Box<texel::Sampler>>,
}

impl<'a> Bindings<'a> {
    /// No resources.
    ///
    /// ```
    /// # use cranepipe::*;
    /// # let device = Device::new();
    /// # let scale = device.compute_pipeline(&Shader::open("examples/shaders/scale.comp.spv")?)?;
    /// assert!(device.dispatch(&scale, [1; 3], &Bindings::new()).is_err());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn new() -> Bindings<'a> {
        Bindings::default()
    }

    /// Gives a binding its resource, in place of any earlier one.
    ///
    /// ```
    /// # use cranepipe::*;
    /// # let device = Device::new();
    /// # let scale = device.compute_pipeline(&Shader::open("examples/shaders/scale.comp.spv")?)?;
    /// let numbers = device.buffer(&[3.0f32])?;
    /// device.dispatch(&scale, [1; 3], &Bindings::new().bind("Numbers", &numbers).push(&2.0f32))?;
    /// assert_eq!(numbers.read::<f32>()?, [6.0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn bind(self, key: impl Into<Key<'a>>, resource: impl Into<Resource<'a>>) -> Self {
        self.bind_array(key, [resource])
    }

    /// Gives an array all its resources.
    ///
    /// ```
    /// # use cranepipe::*;
    /// # let device = Device::new();
    /// let layer = device.blank_texture(TextureDesc::new(Format::R8Unorm, 4, 4))?;
    /// // For `uniform sampler2D layers[2]`.
    /// let bindings = Bindings::new().bind_array("layers", [(&layer, Sampler::LINEAR), (&layer, Sampler::NEAREST)]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn bind_array(
        mut self,
        key: impl Into<Key<'a>>,
        resources: impl IntoIterator<Item: Into<Resource<'a>>>,
    ) -> Self {
        self.resources.push((key.into(), resources.into_iter().map(Into::into).collect()));
        self
    }

    /// Appends to the push constants.
    ///
    /// ```
    /// # use cranepipe::*;
    /// # let device = Device::new();
    /// # let scale = device.compute_pipeline(&Shader::open("examples/shaders/scale.comp.spv")?)?;
    /// let numbers = device.buffer(&[3.0f32])?;
    /// device.dispatch(&scale, [1; 3], &Bindings::new().push(&0.5f32).bind("Numbers", &numbers))?;
    /// assert_eq!(numbers.read::<f32>()?, [1.5]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn push<T: Pod>(mut self, constants: &T) -> Self {
        self.push_constants.extend(bytemuck::bytes_of(constants));
        self
    }

    pub(crate) fn textures(&self) -> impl Iterator<Item = &Texture> {
        self.resources.iter().flat_map(|(_, array)| array).filter_map(|resource| match *resource {
            Resource::Texture(texture) | Resource::Sampled(texture, _) => Some(texture),
            _ => None,
        })
    }

    /// Checks the resources against the shaders and the device, and binds them. The result must outlive the commands.
    pub(crate) fn record(
        &self,
        device: &Device,
        interface: &Interface,
        point: BindPoint,
        recorder: &mut Recorder,
    ) -> Result<Kept> {
        let declarations = &interface.reflection.resources;
        let sets = interface.layout.sets.iter().map(|layout| DescriptorSet::new(layout.clone(), None));
        let (mut sets, mut kept) = (sets.collect::<Result<Vec<_>, _>>()?, Kept::default());
        let mut bound = Vec::new();
        for (key, array) in &self.resources {
            let problem = |problem| Error::Binding { name: key.to_string(), problem };
            let before = bound.len();
            for declared in declarations.iter().filter(|declared| key.names(declared)) {
                let expected =
                    declared.count.map_or(array.len().min(UNSIZED_ARRAY_LENGTH as usize), |count| count as usize);
                if array.len() != expected {
                    return Err(problem(BindingProblem::Count { expected, found: array.len() }));
                }
                let set = &mut sets[declared.binding.set as usize];
                let first =
                    set.layout().index(declared.binding.binding, 0).expect("the layout is of these declarations");
                for (index, resource) in (first..).zip(array) {
                    if let Some(needs) = resource.mismatch(declared.kind) {
                        return Err(problem(BindingProblem::Kind { needs }));
                    }
                    resource.write(device, declared.kind, set, index, &mut kept)?;
                }
                bound.push(declared.binding);
            }
            if bound.len() == before {
                let known = declarations.iter().map(|declared| Key::of(declared).to_string()).collect();
                return Err(problem(BindingProblem::Unknown { known }));
            }
        }
        if let Some(declared) = declarations.iter().find(|declared| !bound.contains(&declared.binding)) {
            return Err(Error::Binding { name: Key::of(declared).to_string(), problem: BindingProblem::Unbound });
        }
        (0..).zip(sets).for_each(|(index, set)| recorder.push_set(point, index, set));

        let (found, needed) = (self.push_constants.len(), interface.reflection.push_constant_bytes as usize);
        Error::check_size("the push constants", found.min(needed), needed)?;
        Error::check_limit("bytes of push constants", found, MAX_PUSH_CONSTANT_BYTES)?;
        recorder.push_constants(0, &self.push_constants);
        Ok(kept)
    }
}

impl Resource<'_> {
    /// What the binding needs, if that is not this.
    fn mismatch(&self, kind: ResourceKind) -> Option<&'static str> {
        use ResourceKind::*;
        let (fits, needs) = match kind {
            UniformBuffer | StorageBuffer => (matches!(self, Resource::Buffer(_)), "a buffer"),
            UniformTexelBuffer | StorageTexelBuffer => (matches!(self, Resource::Texels(..)), "a buffer and a format"),
            SampledImage | StorageImage | InputAttachment => (matches!(self, Resource::Texture(_)), "a texture"),
            Sampler => (matches!(self, Resource::Sampler(_)), "a sampler"),
            CombinedImageSampler => (matches!(self, Resource::Sampled(..)), "a texture and a sampler"),
        };
        (!fits).then_some(needs)
    }

    fn write(
        self,
        device: &Device,
        kind: ResourceKind,
        set: &mut DescriptorSet,
        index: usize,
        kept: &mut Kept,
    ) -> Result<()> {
        let stored = matches!(kind, ResourceKind::StorageImage | ResourceKind::StorageTexelBuffer);
        let check = |format, otherwise| match stored {
            true => require(format, Capabilities::STORAGE, "used for storage"),
            false => require(format, otherwise, "read by this binding"),
        };
        match self {
            Resource::Buffer(buffer) => {
                device.check_owns(&buffer.device)?;
                Error::check_limit("bytes in a bound buffer", buffer.size(), MAX_BUFFER_RANGE)?;
                set.write_buffer(index, buffer.memory.range(), 0, u64::MAX);
            }
            Resource::Texels(buffer, format) => {
                device.check_owns(&buffer.device)?;
                check(format, Capabilities::UNIFORM_TEXEL_BUFFER)?;
                let view = View::of_buffer(device.cpu(), format, buffer.memory.range().base, buffer.size());
                set.write_view(index, kept.views.push_mut(Box::new(view)));
            }
            Resource::Texture(texture) => {
                device.check_owns(&texture.storage.device)?;
                check(texture.format(), Capabilities::SAMPLED)?;
                set.write_view(index, &texture.view);
            }
            Resource::Sampler(sampler) => {
                set.write_sampler(index, kept.samplers.push_mut(Box::new(texel::Sampler::new(&sampler))))
            }
            Resource::Sampled(texture, sampler) => {
                Resource::Texture(texture).write(device, kind, set, index, kept)?;
                Resource::Sampler(sampler).write(device, kind, set, index, kept)?;
            }
        }
        Ok(())
    }
}
