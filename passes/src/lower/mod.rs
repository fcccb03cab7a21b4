//! Passes that express what the back end lacks by what it has.

pub mod arrayed;
pub mod buffers;
pub mod copies;
pub mod descriptors;
pub mod emits;
pub mod gradients;
pub mod indirects;
pub mod initializers;
pub mod interface;
mod interpolation;
pub mod memory;
mod parts;
pub mod textures;
pub mod window_origin;
