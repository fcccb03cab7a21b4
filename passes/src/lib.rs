//! Analyses and transformations of cranepipe's IR.
//!
//! [`lower`] takes a shader from the front end to the back end. Start reading at `pipeline.rs`, which lists the passes
//! in order. Most of them rebuild the shader through the `emit` module, which simplifies all that it is given.

#![forbid(unsafe_code)]

mod analysis;
mod control;
mod emit;
mod expand;
mod limits;
mod lower;
mod manager;
mod optimize;
mod pipeline;
mod report;
mod split;
mod target;

pub use analysis::info::ShaderInfo;
pub use analysis::outputs::{ClipperGroups, Dependencies, OutputDependency};
pub use analysis::reflection::{Reflection, Resource, ResourceKind};
pub use limits::Error;
pub use manager::{Context, Pass};
pub use pipeline::{PASSES, lower};
pub use report::{LoopDecision, Reason, Report};
pub use split::VertexParts;
pub use target::{FlipY, Target, UnrollOptions};
