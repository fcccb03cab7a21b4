//! Formats, image layouts, sampling and transfers, on batches of 16 lanes.
//!
//! Start at [`Format`], whose table drives the [`decode`] and [`encode`] that everything else uses. A [`Layout`] places
//! an image in memory. Shaders reach it through a [`View`] and a [`Sampler`], commands through a [`Transfer`].
//! Results are the same bits at every [`Cpu`] level.

mod access;
mod codec;
mod cpu;
mod format;
mod kernels;
mod layout;
mod request;
mod route;
mod sample;
mod sampler;
pub mod simd;
mod transfer;
mod vertex;
mod view;
mod ycbcr;

pub use codec::{decode, decode_channel, decode_lanes, decode_one, encode, encode_lanes, encode_one};
pub use cpu::Cpu;
pub use format::{Aspect, Aspects, Capabilities, Channel, Compression, Format, FormatInfo, Numeric};
pub use layout::{
    IMAGE_ALIGNMENT, Image, ImageShape, Layout, LevelLayout, MAX_EXTENT, MAX_IMAGE_BYTES, MAX_LEVELS, PADDING, Surface,
};
pub use request::{Atomic, Has, Kind, Operands, Request};
pub use sampler::{
    AddressMode, CompareOp, DEFAULT_SAMPLER, Filter, MAX_ANISOTROPY, MAX_LOD_BIAS, Reduction, Sampler, SamplerDesc,
};
pub use simd::{LANES, Lanes};
pub use transfer::{Resolve, Transfer};
pub use vertex::fetch_vertices;
pub use view::{NULL_VIEW, Packing, Routine, Swizzle, View, ViewDesc, ViewKind};
pub use ycbcr::{ColorModel, Conversion, PlanarFormat, PlanarView};
