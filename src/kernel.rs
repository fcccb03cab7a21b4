//! OpenCL kernels.

use cranepipe_frontend::Kernel as Signature;
use cranepipe_frontend::{ImageChannelDataType, ImageChannelOrder, InlineSampler, Parameter, SamplerAddressingMode};
use cranepipe_ir::Binding;
use parking_lot::Mutex;

use crate::{AddressMode, BindingProblem, Bindings, ComputePipeline, Device, Error, Filter, Format, Pod};
use crate::{Resource, Result, Sampler, Shader, Texture};

/// The workgroup sizes that are taken, for one dimension and for more, if neither the kernel nor the caller names one.
const DEFAULT_WORKGROUP_SIZES: [[u32; 3]; 2] = [[256, 1, 1], [16, 8, 1]];

/// Sizes, each after the specialization constant that takes it.
type Sizes = Vec<(u32, u32)>;

/// An OpenCL C kernel, from `clang -target spir64 -O2 -emit-llvm -c` and `llvm-spirv`.
///
/// ```
/// use cranepipe::{Argument, Device, Format, Shader, TextureDesc};
///
/// let device = Device::new();
/// let blur = device.kernel(&Shader::open("examples/shaders/blur.cl.spv")?)?;
/// let desc = TextureDesc::new(Format::R32Sfloat, 3, 1);
/// let (source, target) = (device.texture(desc, &[0.0f32, 16.0, 0.0])?, device.blank_texture(desc)?);
/// blur.run(&[3, 1], &[(&source).into(), (&target).into(), Argument::value(&1)])?;
/// assert_eq!(target.read::<f32>()?, [4.0, 8.0, 4.0]);
/// # Ok::<(), cranepipe::Error>(())
/// ```
#[derive(Debug)]
pub struct Kernel {
    device: Device,
    shader: Shader,
    signature: Signature,
    /// The code of the last run, with the sizes that it was compiled for.
    compiled: Mutex<Option<(Sizes, ComputePipeline)>>,
}

/// What a kernel's parameter is given. Buffers, textures and samplers convert into it.
///
/// ```
/// # use cranepipe::*;
/// # let device = Device::new();
/// let numbers = device.blank_buffer(1024)?;
/// // For `kernel void sum(global int *numbers, local int *partial, int count)`.
/// let arguments = [(&numbers).into(), Argument::Local(256), Argument::value(&256)];
/// # Ok::<(), cranepipe::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub enum Argument<'a> {
    /// A buffer for a `global` or `constant` pointer, a texture for an image, or a sampler.
    Resource(Resource<'a>),
    /// The bytes of a scalar, a vector or a struct.
    Value(&'a [u8]),
    /// So many bytes for a `local` pointer.
    Local(u32),
}

impl<'a> Argument<'a> {
    /// A scalar, a vector or a struct, laid out as in OpenCL C: a vector of three has the size of four.
    ///
    /// ```
    /// # use cranepipe::*;
    /// assert!(matches!(Argument::value(&[1u8, 2]), Argument::Value([1, 2])));
    /// ```
    pub fn value<T: Pod>(value: &'a T) -> Argument<'a> {
        Argument::Value(bytemuck::bytes_of(value))
    }
}

impl<'a, T: Into<Resource<'a>>> From<T> for Argument<'a> {
    fn from(resource: T) -> Argument<'a> {
        Argument::Resource(resource.into())
    }
}

impl Device {
    /// Reads a kernel's parameters. It is compiled when it first runs, and again when its workgroups change.
    ///
    /// ```
    /// # use cranepipe::*;
    /// # let device = Device::new();
    /// let blur = device.kernel(&Shader::open("examples/shaders/blur.cl.spv")?)?;
    /// assert!(matches!(blur.run(&[1], &[]), Err(Error::Arguments { expected: 3, .. })));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn kernel(&self, shader: &Shader) -> Result<Kernel> {
        let signature = cranepipe_render::reflect_kernel(shader.desc())?;
        Ok(Kernel { device: self.clone(), shader: shader.clone(), signature, compiled: Mutex::new(None) })
    }
}

/// Pads a size to three dimensions.
fn in_three(size: &[u32]) -> Result<[u32; 3]> {
    Error::check_limit("dimensions", size.len(), 3)?;
    Ok(std::array::from_fn(|axis| size.get(axis).copied().unwrap_or(1)))
}

/// The arguments, sorted into the kernel's bindings.
struct Sorted<'a> {
    values: Vec<u8>,
    local_sizes: Sizes,
    resources: Vec<(Binding, Resource<'a>)>,
}

impl Kernel {
    /// Runs one work-item for each point of a range in up to three dimensions.
    ///
    /// ```
    /// # use cranepipe::*;
    /// # let device = Device::new();
    /// # let blur = device.kernel(&Shader::open("examples/shaders/blur.cl.spv")?)?;
    /// let desc = TextureDesc::new(Format::R32Sfloat, 2, 1);
    /// let (grey, blurred) = (device.texture(desc, &[8.0f32; 2])?, device.blank_texture(desc)?);
    /// blur.run(&[2, 1], &[(&grey).into(), (&blurred).into(), Argument::value(&1)])?;
    /// assert_eq!(blurred.read::<f32>()?, [8.0; 2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn run(&self, global_size: &[u32], arguments: &[Argument]) -> Result<()> {
        let (global, default) = (in_three(global_size)?, DEFAULT_WORKGROUP_SIZES[usize::from(global_size.len() > 1)]);
        if let Some(required) = self.signature.required_workgroup_size {
            return self.run_in_groups(global_size, &required, arguments);
        }
        let fits = |axis: usize, size: &u32| !self.signature.sees_workgroups || global[axis].is_multiple_of(*size);
        let local = std::array::from_fn(|axis| (1..=default[axis]).rfind(|size| fits(axis, size)).unwrap_or(1));
        self.dispatch(global_size, local, arguments)
    }

    /// As [`Kernel::run`], in workgroups of a size that divides the range.
    ///
    /// ```
    /// # use cranepipe::*;
    /// # let device = Device::new();
    /// # let blur = device.kernel(&Shader::open("examples/shaders/blur.cl.spv")?)?;
    /// let desc = TextureDesc::new(Format::R32Sfloat, 2, 1);
    /// let (grey, blurred) = (device.texture(desc, &[8.0f32; 2])?, device.blank_texture(desc)?);
    /// blur.run_in_groups(&[2, 1], &[1, 1], &[(&grey).into(), (&blurred).into(), Argument::value(&1)])?;
    /// assert_eq!(blurred.read::<f32>()?, [8.0; 2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn run_in_groups(&self, global_size: &[u32], local_size: &[u32], arguments: &[Argument]) -> Result<()> {
        let (global, local) = (in_three(global_size)?, in_three(local_size)?);
        let divides = (0..3).all(|axis| local[axis] > 0 && global[axis].is_multiple_of(local[axis]));
        if !divides || self.signature.required_workgroup_size.is_some_and(|required| required != local) {
            return Err(Error::WorkgroupSize { global, local });
        }
        self.dispatch(global_size, local, arguments)
    }

    fn dispatch(&self, global_size: &[u32], local: [u32; 3], arguments: &[Argument]) -> Result<()> {
        let global = in_three(global_size)?;
        let Sorted { mut values, local_sizes, resources } = self.sort(arguments)?;
        values[..16].copy_from_slice(bytemuck::bytes_of(&[global[0], global[1], global[2], global_size.len() as u32]));
        let (values, null) = (self.device.buffer(&values)?, self.device.blank_buffer(0)?);
        let first = [(Signature::VALUES, Resource::Buffer(&values)), (Signature::BUFFERS, Resource::Buffer(&null))];
        let inline = self.signature.inline_samplers.iter().map(|&inline| (Signature::SAMPLERS, sampler(inline).into()));
        let resources: Vec<_> = first.into_iter().chain(resources).chain(inline).collect();
        let bindings = Signature::BINDINGS.iter().fold(Bindings::new(), |bindings, &binding| {
            let array = resources.iter().filter(|entry| entry.0 == binding).map(|entry| entry.1);
            bindings.bind_array((binding.set, binding.binding), array)
        });

        let sizes: Vec<_> = (Signature::WORKGROUP_SIZE..).zip(local).chain(local_sizes).collect();
        let mut compiled = self.compiled.lock();
        let pipeline = match compiled.take().filter(|(known, _)| *known == sizes) {
            Some((_, pipeline)) => pipeline,
            None => {
                let shader = sizes.iter().fold(self.shader.clone(), |shader, &(id, size)| shader.constant(id, size));
                self.device.compute_pipeline(&shader)?
            }
        };
        let groups = std::array::from_fn(|axis| global[axis].div_ceil(local[axis]));
        self.device.dispatch(&compiled.insert((sizes, pipeline)).1, groups, &bindings)
    }

    fn sort<'a>(&self, arguments: &[Argument<'a>]) -> Result<Sorted<'a>> {
        let Signature { parameters, value_bytes, .. } = &self.signature;
        if arguments.len() != parameters.len() {
            return Err(Error::Arguments { expected: parameters.len(), found: arguments.len() });
        }
        let mut sorted =
            Sorted { values: vec![0; *value_bytes as usize], local_sizes: Vec::new(), resources: Vec::new() };
        for (position, (&parameter, &argument)) in (0..).zip(parameters.iter().zip(arguments)) {
            let mut put =
                |offset: u32, bytes: &[u8]| sorted.values[offset as usize..][..bytes.len()].copy_from_slice(bytes);
            match (parameter, argument) {
                (Parameter::Value { offset, size }, Argument::Value(bytes)) => {
                    Error::check_size("a kernel's argument", bytes.len(), size as usize)?;
                    put(offset, bytes);
                }
                (Parameter::Local, Argument::Local(size)) => {
                    sorted.local_sizes.push((Signature::LOCAL_BYTES + position, size))
                }
                (Parameter::Buffer, Argument::Resource(buffer @ Resource::Buffer(_))) => {
                    sorted.resources.push((Signature::BUFFERS, buffer))
                }
                (Parameter::Sampler, Argument::Resource(sampler @ Resource::Sampler(_))) => {
                    sorted.resources.push((Signature::SAMPLERS, sampler))
                }
                (
                    Parameter::Image { image, description },
                    Argument::Resource(resource @ Resource::Texture(texture)),
                ) => {
                    put(description, bytemuck::bytes_of(&describe(texture)));
                    sorted
                        .resources
                        .push((if image.storage { Signature::STORAGE_IMAGES } else { Signature::TEXTURES }, resource));
                }
                _ => {
                    let needs = match parameter {
                        Parameter::Value { .. } => "a value",
                        Parameter::Local => "a size of local memory",
                        Parameter::Buffer => "a buffer",
                        Parameter::Sampler => "a sampler",
                        Parameter::Image { .. } => "a texture",
                    };
                    return Err(Error::Binding {
                        name: format!("of argument {position}"),
                        problem: BindingProblem::Kind { needs },
                    });
                }
            }
        }
        Ok(sorted)
    }
}

fn sampler(inline: InlineSampler) -> Sampler {
    let address = match inline.addressing {
        SamplerAddressingMode::None | SamplerAddressingMode::ClampToEdge => AddressMode::ClampToEdge,
        SamplerAddressingMode::Clamp => AddressMode::ClampToBorder,
        SamplerAddressingMode::Repeat => AddressMode::Repeat,
        SamplerAddressingMode::RepeatMirrored => AddressMode::MirroredRepeat,
    };
    let filter = if inline.linear { Filter::Linear } else { Filter::Nearest };
    Sampler {
        address: [address; 3],
        mag_filter: filter,
        min_filter: filter,
        unnormalized: !inline.normalized,
        ..Sampler::NEAREST
    }
}

/// What `get_image_channel_order` and `get_image_channel_data_type` are told, or all ones if OpenCL has no name for it.
fn describe(texture: &Texture) -> [u32; 2] {
    use {Format::*, ImageChannelDataType::*, ImageChannelOrder as Order};
    const BY_CHANNELS: [(ImageChannelDataType, [Format; 3]); 12] = [
        (UnormInt8, [R8Unorm, R8G8Unorm, R8G8B8A8Unorm]),
        (SnormInt8, [R8Snorm, R8G8Snorm, R8G8B8A8Snorm]),
        (UnormInt16, [R16Unorm, R16G16Unorm, R16G16B16A16Unorm]),
        (SnormInt16, [R16Snorm, R16G16Snorm, R16G16B16A16Snorm]),
        (SignedInt8, [R8Sint, R8G8Sint, R8G8B8A8Sint]),
        (SignedInt16, [R16Sint, R16G16Sint, R16G16B16A16Sint]),
        (SignedInt32, [R32Sint, R32G32Sint, R32G32B32A32Sint]),
        (UnsignedInt8, [R8Uint, R8G8Uint, R8G8B8A8Uint]),
        (UnsignedInt16, [R16Uint, R16G16Uint, R16G16B16A16Uint]),
        (UnsignedInt32, [R32Uint, R32G32Uint, R32G32B32A32Uint]),
        (HalfFloat, [R16Sfloat, R16G16Sfloat, R16G16B16A16Sfloat]),
        (Float, [R32Sfloat, R32G32Sfloat, R32G32B32A32Sfloat]),
    ];
    let regular = BY_CHANNELS.into_iter().flat_map(|(data, formats)| {
        formats.into_iter().zip([Order::R, Order::RG, Order::RGBA].map(|order| (order, data)))
    });
    let others = [(B8G8R8A8Unorm, (Order::BGRA, UnormInt8)), (R8G8B8A8Srgb, (Order::sRGBA, UnormInt8))];
    let found = regular.chain(others).find(|entry| entry.0 == texture.format());
    found.map_or([u32::MAX; 2], |(_, (order, data))| [order as u32, data as u32])
}
