//! Pipelines.

use std::sync::Arc;

use crate::state::{Dynamic, GraphicsState};
use crate::{Device, Error, Module, PipelineLayout};

/// An entry point of a module.
#[derive(Clone, Copy)]
pub struct ShaderDesc<'a> {
    pub module: &'a Module,
    /// Without it, the module's first entry point of the stage.
    pub entry: Option<&'a str>,
    /// The bits of specialization constants, by their `SpecId`.
    pub specialization: &'a [(u32, u64)],
}

pub struct GraphicsPipelineDesc<'a> {
    pub layout: &'a PipelineLayout,
    pub vertex: ShaderDesc<'a>,
    pub fragment: Option<ShaderDesc<'a>>,
    pub state: GraphicsState,
    pub dynamic: Dynamic,
    /// Gives the fragment shader a lower-left origin. It is the offset in the push constants of the framebuffer's
    /// height, as a float.
    pub flip_y: Option<u32>,
}

/// How much of the bound state a pipeline's shaders can reach.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ResourceUse {
    pub sets: usize,
    pub push_constant_bytes: usize,
}

#[derive(Debug)]
pub struct GraphicsPipeline {
    pub(crate) state: GraphicsState,
    pub(crate) dynamic: Dynamic,
    pub(crate) uses: ResourceUse,
}

impl GraphicsPipeline {
    pub fn new(_device: &Device, _desc: GraphicsPipelineDesc) -> Result<Arc<GraphicsPipeline>, Error> {
        Err(Error::Shader("this build cannot compile shaders".to_owned()))
    }
}

#[derive(Debug)]
pub struct ComputePipeline {
    pub(crate) uses: ResourceUse,
}

impl ComputePipeline {
    pub fn new(_device: &Device, _layout: &PipelineLayout, _shader: ShaderDesc) -> Result<Arc<ComputePipeline>, Error> {
        Err(Error::Shader("this build cannot compile shaders".to_owned()))
    }
}
