//! A short way to drive any Vulkan driver through the loader, for the tests and the benchmark.
//!
//! A [`Gpu`] owns all that is made from it, keeps every image in the general layout, and panics on any error. Its
//! methods pass their arguments to Vulkan as they are: whether the use is valid is the validation layer's to say.

#![expect(clippy::undocumented_unsafe_blocks, reason = "each is a Vulkan call on handles that the `Gpu` keeps alive")]

mod commands;
mod gpu;
mod pipeline;
mod resources;
mod tools;

pub use ash::{self, vk};
pub use commands::Commands;
pub use gpu::{Gpu, Options};
pub use pipeline::{ALPHA_BLEND, Descriptor, Graphics, Pass, PassDesc, Pipeline, Set};
pub use resources::{Buffer, Image, ImageDesc};
pub use tools::{glsl, glsl_with, manifest_for, pipe};
