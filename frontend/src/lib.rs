//! Translates SPIR-V into cranepipe's IR.
//!
//! [`Module::parse`] checks the framing, and [`Module::translate`] does the rest, starting in `translator`: first the
//! module's `declarations`, then each function that the entry point reaches, whose `control` flow hands the other
//! instructions to one file for each family. Nothing in the input is trusted: every id, type and count is checked.

#![forbid(unsafe_code)]

mod addresses;
mod arithmetic;
mod blocks;
mod composite;
mod constants;
mod control;
mod conversion;
mod declarations;
mod decorations;
mod error;
mod functions;
mod glsl;
mod image;
mod interface;
mod kernel;
mod math;
mod matrix;
mod memory;
mod module;
mod object;
mod primitives;
mod reader;
mod structure;
mod subgroup;
mod term;
mod translator;
mod types;
mod variable_pointers;
mod variables;

pub use error::{Cause, Error, Limit, Place};
pub use kernel::{InlineSampler, Kernel, Parameter};
pub use module::{EntryPoint, Module, Options};
pub use spirv::{ImageChannelDataType, ImageChannelOrder, SamplerAddressingMode};
