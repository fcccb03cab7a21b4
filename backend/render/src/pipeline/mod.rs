//! Pipelines: shaders that are compiled, and linked to each other and to the fixed function.

mod cache;
mod compile;
mod linking;
pub(crate) mod rows;
mod stage;

use std::sync::Arc;

use cranepipe_ir::Stage;
use cranepipe_passes::{FlipY, ShaderInfo, Target};

use crate::state::{Dynamic, GraphicsState};
use crate::{Device, Error, Module, PipelineLayout};
pub use cache::{Lookup, OnMiss, PipelineCache};
use compile::Compilation;
pub(crate) use compile::on_compiler_threads;
pub use compile::{Inspection, inspect};
pub(crate) use linking::{GeometryStage, LaterStages, Tessellation};
use rows::{FragmentRows, NoRows, VertexRows};
pub(crate) use stage::CompiledStage;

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
    /// The control shader and the evaluation shader.
    pub tessellation: Option<[ShaderDesc<'a>; 2]>,
    pub geometry: Option<ShaderDesc<'a>>,
    pub fragment: Option<ShaderDesc<'a>>,
    pub state: GraphicsState,
    pub dynamic: Dynamic,
    /// Gives the fragment shader a lower-left origin. It is the offset in the push constants of the framebuffer's
    /// height, as a float.
    pub flip_y: Option<u32>,
}

/// How much of the bound state a pipeline's shaders can reach.
#[derive(Clone, Copy, Debug, Default, borsh::BorshSerialize, borsh::BorshDeserialize)]
pub(crate) struct ResourceUse {
    pub sets: usize,
    pub push_constant_bytes: usize,
}

impl ResourceUse {
    fn of<'a>(stages: impl IntoIterator<Item = &'a CompiledStage>) -> ResourceUse {
        stages.into_iter().fold(ResourceUse::default(), |uses, stage| ResourceUse {
            sets: uses.sets.max(stage.sets()),
            push_constant_bytes: uses.push_constant_bytes.max(stage.program.push_constant_bytes()),
        })
    }
}

/// A shader before the rasterizer, or one of the two parts of a vertex shader.
#[derive(Debug, borsh::BorshSerialize, borsh::BorshDeserialize)]
pub(crate) struct VertexStage {
    pub code: CompiledStage,
    pub rows: VertexRows,
    pub side_effects: bool,
}

#[derive(Debug, borsh::BorshSerialize, borsh::BorshDeserialize)]
pub(crate) struct FragmentStage {
    pub code: CompiledStage,
    pub rows: FragmentRows,
    pub info: ShaderInfo,
    pub early_tests: bool,
    pub per_sample: bool,
}

#[derive(Debug)]
pub struct GraphicsPipeline {
    pub(crate) state: GraphicsState,
    pub(crate) dynamic: Dynamic,
    pub(crate) uses: ResourceUse,
    pub(crate) vertex: VertexStage,
    /// If the vertex shader is split, the part that only runs for vertices that survive culling.
    pub(crate) varyings: Option<VertexStage>,
    pub(crate) later: LaterStages,
    pub(crate) fragment: Option<FragmentStage>,
}

impl GraphicsPipeline {
    pub fn new(device: &Device, desc: GraphicsPipelineDesc) -> Result<Arc<GraphicsPipeline>, Error> {
        let compilation = Compilation { device, layout: desc.layout };
        let ((vertex, varyings, later), fragment) = on_compiler_threads(|threads| {
            let flip_y = desc.flip_y.map(|height_offset| FlipY { height_offset });
            let target = Target { samples: desc.state.samples, flip_y, ..compilation.target() };
            let mut fragment =
                desc.fragment.map(|shader| compilation.lower(shader, Some(Stage::Fragment), &target)).transpose()?;
            let fragment =
                fragment.as_mut().map(|(shader, _)| (FragmentRows::new(shader, desc.geometry.is_some()), &*shader));
            let varyings = fragment.as_ref().map_or(Vec::new(), |(rows, _)| rows.groups.clone());
            let compile_fragment = || {
                fragment.map(|(rows, shader)| {
                    Ok::<_, Error>(FragmentStage {
                        code: compilation.compile(shader, &rows, None)?,
                        rows,
                        info: ShaderInfo::gather(shader),
                        early_tests: shader.modes.early_fragment_tests,
                        per_sample: shader.modes.sample_shading,
                    })
                })
            };
            let (earlier, fragment) =
                threads.join(|| compilation.before_rasterizer(&desc, &varyings), compile_fragment)?;
            Ok((earlier?, fragment.transpose()?))
        })?;
        let earlier = [&vertex].into_iter().chain(&varyings).chain(later.stages()).map(|stage| &stage.code);
        let uses = ResourceUse::of(earlier.chain(fragment.as_ref().map(|stage| &stage.code)));
        let GraphicsPipelineDesc { state, dynamic, .. } = desc;
        Ok(Arc::new(GraphicsPipeline { state, dynamic, uses, vertex, varyings, later, fragment }))
    }

    /// The stage whose vertices are rasterized.
    pub(crate) fn last_stage(&self) -> &VertexStage {
        self.later.stages().last().unwrap_or(&self.vertex)
    }
}

#[derive(Debug)]
pub struct ComputePipeline {
    pub(crate) uses: ResourceUse,
    pub(crate) code: CompiledStage,
    /// In a workgroup.
    pub(crate) invocations: u32,
}

impl ComputePipeline {
    pub fn new(device: &Device, layout: &PipelineLayout, shader: ShaderDesc) -> Result<Arc<ComputePipeline>, Error> {
        let compilation = Compilation { device, layout };
        on_compiler_threads(|_| {
            let (shader, _) = compilation.lower(shader, Some(Stage::Compute), &compilation.target())?;
            let code = compilation.compile(&shader, &NoRows, None)?;
            let invocations = shader.modes.workgroup_size.iter().product();
            Ok(Arc::new(ComputePipeline { uses: ResourceUse::of([&code]), code, invocations }))
        })
    }
}
