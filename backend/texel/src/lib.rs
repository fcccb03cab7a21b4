//! Formats, image layouts, sampling and transfers, on batches of 16 lanes.
//!
//! Start at [`Format`], whose table drives the [`decode`] and [`encode`] that everything else uses. A [`Layout`] places
//! an image in memory. Results are the same bits at every [`Cpu`] level.

mod codec;
mod cpu;
mod format;
mod layout;
mod request;
pub mod simd;
mod vertex;

pub use codec::{decode, decode_channel, decode_lanes, decode_one, encode, encode_lanes, encode_one};
pub use cpu::Cpu;
pub use format::{Aspect, Aspects, Capabilities, Channel, Format, FormatInfo, Numeric};
pub use layout::{
    IMAGE_ALIGNMENT, Image, ImageShape, Layout, LevelLayout, MAX_EXTENT, MAX_IMAGE_BYTES, MAX_LEVELS, PADDING, Surface,
};
pub use request::{Atomic, Has, Kind, Operands, Request};
pub use simd::{LANES, Lanes};
pub use vertex::fetch_vertices;
