//! The cranepipe device: pipelines, command execution and the thread pool.
//!
//! Make a [`Device`], compile pipelines for it, write commands with a [`Recorder`] and hand the [`CommandList`] to a
//! [`Queue`]. Resources are named by their addresses, so whoever submits commands keeps the resources alive.
//!
//! Inside, `execute` walks the commands. A `pass` collects draws, has `geometry` turn them into binned triangles on all
//! threads, and then has `tile` draw each tile from its bins.

mod command;
mod descriptor;
mod device;
mod error;
mod execute;
mod float_mode;
mod geometry;
pub mod limits;
mod memory;
mod pass;
mod pipeline;
mod pool;
mod profile;
mod query;
mod queue;
mod recorder;
mod reflect;
mod rendering;
pub mod reserve;
mod settings;
pub mod state;
mod sync;
mod tally;
mod thread;
mod tile;
mod watchdog;
mod work;

pub use command::{CapturedDraw, CommandList, Draw, IndexType, IndirectDraws};
pub use cranepipe_frontend::Module;
pub use cranepipe_texel as texel;
pub use descriptor::{BindingLayout, CopiedDescriptor, DescriptorKind, DescriptorSet, PipelineLayout, SetLayout};
pub use device::Device;
pub use error::Error;
pub use float_mode::DefaultFloatMode;
pub use memory::{BufferRange, Memory};
pub use pass::feedback::ByteCounters;
pub use pipeline::{
    ComputePipeline, GraphicsPipeline, GraphicsPipelineDesc, Inspection, Lookup, OnMiss, PipelineCache, ShaderDesc,
    inspect,
};
pub use query::{QueryKind, QueryPool, QueryResults};
pub use queue::{Queue, Submission};
pub use recorder::{BindPoint, Recorder};
pub use reflect::{UNSIZED_ARRAY_LENGTH, reflect, reflect_kernel};
pub use rendering::{Attachment, ClearRect, ClearTarget, Load, Rendering};
pub use settings::{Debug, Settings};
pub use sync::{SharedWord, Signal, SignalWait};
