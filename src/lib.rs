//! Headless rendering on the CPU, without a GPU, a Vulkan loader or `unsafe`.
//!
//! A [`Device`] makes [`Buffer`]s, [`Texture`]s and pipelines from SPIR-V [`Shader`]s. It runs a [`Pass`] of [`Draw`]s
//! or a dispatch, and returns when the work is done. Descriptor layouts come from the shaders, and resources are bound
//! by their names there. The same calls give the same bits on every x86-64 CPU with FMA.
//!
//! ```
//! use cranepipe::{Device, Draw, Format, Pass, PipelineDesc, Sampler, Shader, TextureDesc};
//!
//! let device = Device::new();
//! let vertex = Shader::open("examples/shaders/triangle.vert.spv")?;
//! let fragment = Shader::open("examples/shaders/triangle.frag.spv")?;
//! let pipeline = device.pipeline(&PipelineDesc::new(&vertex, &fragment).vertex_buffer(&[Format::R32G32Sfloat; 2]))?;
//!
//! let corners = device.buffer(&[[0.0f32, -0.8, 0.5, 0.0], [0.8, 0.8, 1.0, 1.0], [-0.8, 0.8, 0.0, 1.0]])?;
//! let orange = device.texture(TextureDesc::new(Format::R8G8B8A8Unorm, 1, 1), &[[255u8, 128, 0, 255]])?;
//! let target = device.blank_texture(TextureDesc::new(Format::R8G8B8A8Unorm, 64, 64))?;
//!
//! let triangle = Draw::new(&pipeline, 0..3).vertices(&corners).bind("image", (&orange, Sampler::LINEAR));
//! device.render(&Pass::new(&target).clear([0.0, 0.0, 0.0, 1.0]), &[triangle])?;
//! assert_eq!(target.picture()?.pixel(32, 32), Some([255, 128, 0, 255]));
//! # Ok::<(), cranepipe::Error>(())
//! ```
//!
//! Coordinates are Vulkan's: y points down, and depth runs from 0 to 1.
//!
//! | feature | adds |
//! |---|---|
//! | `naga` | `Shader::wgsl` and `Shader::glsl` |
//! | `image` | conversions between [`Picture`] and the `image` crate's types |
//! | `ash` | `vulkan()`: the whole driver, linked statically |

#![warn(missing_docs)]

mod bindings;
mod buffer;
mod device;
mod error;
mod kernel;
mod pass;
mod picture;
mod pipeline;
mod shader;
#[cfg(feature = "naga")]
mod source;
mod texture;
#[cfg(feature = "ash")]
mod vulkan;

pub use bindings::{Bindings, Key, Resource};
pub use buffer::Buffer;
pub use bytemuck::{self, Pod};
pub use cranepipe_render::Settings;
pub use cranepipe_render::state::{Blend, BlendEquation, BlendFactor, BlendOp, CullMode, FrontFace, Rect, Topology};
pub use cranepipe_render::texel::{AddressMode, CompareOp, Filter, Format, Reduction, SamplerDesc as Sampler};
pub use device::Device;
pub use error::{BindingProblem, Error, Result};
pub use kernel::{Argument, Kernel};
#[cfg(feature = "naga")]
pub use naga;
pub use pass::{Draw, Pass};
pub use picture::Picture;
pub use pipeline::{ComputePipeline, Pipeline, PipelineDesc};
pub use shader::Shader;
pub use texture::{Texture, TextureDesc};
#[cfg(feature = "ash")]
pub use {ash, vulkan::vulkan};
