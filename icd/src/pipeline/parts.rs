//! The four parts of a graphics pipeline. A library keeps some, and shaders are compiled when all come together.

use std::sync::Arc;

use ash::vk::{self, GraphicsPipelineLibraryFlagsEXT as Part, ShaderStageFlags as Stages};
use cranepipe_render::state::{Dynamic, GraphicsState};
use cranepipe_render::{GraphicsPipeline, GraphicsPipelineDesc, Lookup, OnMiss};

use super::{Pipeline, Request, Stage, state};
use crate::descriptor::SetLayout;
use crate::ffi::{Object, Result, array, complain, failed, find};

#[derive(Default)]
pub struct Parts {
    present: Part,
    state: GraphicsState,
    dynamic: Dynamic,
    sets: Vec<Option<Arc<SetLayout>>>,
    stages: [Option<Stage>; STAGES.len()],
}

const STAGES: [(Stages, Part); 5] = [
    (Stages::VERTEX, Part::PRE_RASTERIZATION_SHADERS),
    (Stages::TESSELLATION_CONTROL, Part::PRE_RASTERIZATION_SHADERS),
    (Stages::TESSELLATION_EVALUATION, Part::PRE_RASTERIZATION_SHADERS),
    (Stages::GEOMETRY, Part::PRE_RASTERIZATION_SHADERS),
    (Stages::FRAGMENT, Part::FRAGMENT_SHADER),
];

/// The state that belongs to some parts.
fn fields(parts: Part) -> Dynamic {
    use Dynamic as D;
    let input = D::ATTRIBUTES | D::STRIDES | D::TOPOLOGY | D::PRIMITIVE_RESTART;
    let depth = D::DEPTH_TEST | D::DEPTH_WRITE | D::DEPTH_COMPARE | D::DEPTH_BOUNDS_TEST | D::DEPTH_BOUNDS;
    let stencil =
        D::STENCIL_TEST | D::STENCIL_OPS | D::STENCIL_COMPARE_MASK | D::STENCIL_WRITE_MASK | D::STENCIL_REFERENCE;
    let multisample = D::SAMPLES | D::SAMPLE_SHADING | D::SAMPLE_MASK | D::ALPHA_TO_COVERAGE | D::ALPHA_TO_ONE;
    let blend = D::LOGIC_OP_ENABLE | D::LOGIC_OP | D::BLEND_ENABLE | D::BLEND | D::BLEND_CONSTANTS;
    let output = multisample | blend | D::COLOR_LOCATIONS | D::COLOR_WRITE_ENABLE | D::COLOR_WRITE_MASK;
    let table = [
        (Part::VERTEX_INPUT_INTERFACE, input),
        (Part::PRE_RASTERIZATION_SHADERS, !(input | depth | stencil | output)),
        (Part::FRAGMENT_SHADER, depth | stencil),
        (Part::FRAGMENT_OUTPUT_INTERFACE, output),
    ];
    table.into_iter().filter(|row| parts.contains(row.0)).map(|row| row.1).collect()
}

impl Parts {
    pub unsafe fn new(info: &vk::GraphicsPipelineCreateInfo) -> Result<Parts> {
        let libraries = find::<vk::PipelineLibraryCreateInfoKHR>(info)
            .map_or(&[][..], |info| array(info.library_count, info.p_libraries));
        let whole =
            libraries.is_empty() && !super::flags(info, info.flags).contains(vk::PipelineCreateFlags::LIBRARY_KHR);
        let unnamed = Part::from_raw(if whole { u32::MAX } else { 0 });
        let mut own = find::<vk::GraphicsPipelineLibraryCreateInfoEXT>(info).map_or(unnamed, |info| info.flags);
        let mut parts = Parts::default();
        for library in libraries {
            if let Pipeline::Library(library) = library.get() {
                parts.add(library);
            }
        }
        own &= !parts.present;
        parts.dynamic |= state::dynamic(info) & fields(own);
        let own = state::read(info, own, &mut parts.state, parts.dynamic);
        parts.present |= own;
        parts.add_sets(info.layout.optional().map_or(&[], |layout| &layout.sets));
        let has_shaders = own.intersects(Part::PRE_RASTERIZATION_SHADERS | Part::FRAGMENT_SHADER);
        for stage in array(if has_shaders { info.stage_count } else { 0 }, info.p_stages) {
            let unknown =
                || complain(vk::Result::ERROR_UNKNOWN, format_args!("the stage {:?} is not supported", stage.stage));
            let index = STAGES.iter().position(|known| known.0 == stage.stage).ok_or_else(unknown)?;
            if own.contains(STAGES[index].1) {
                parts.stages[index] = Some(Stage::new(stage)?);
            }
        }
        Ok(parts)
    }

    fn add(&mut self, other: &Parts) {
        self.present |= other.present;
        self.state.take(&other.state, fields(other.present));
        self.dynamic |= other.dynamic;
        self.add_sets(&other.sets);
        self.stages.iter_mut().zip(&other.stages).for_each(|(own, other)| *own = own.take().or_else(|| other.clone()));
    }

    /// A library may leave out the sets that it does not use.
    fn add_sets(&mut self, sets: &[Option<Arc<SetLayout>>]) {
        self.sets.resize(self.sets.len().max(sets.len()), None);
        self.sets.iter_mut().zip(sets).filter(|(_, set)| set.is_some()).for_each(|(own, set)| own.clone_from(set));
    }

    pub(super) fn link(self, request: Request) -> Result<Lookup<GraphicsPipeline>> {
        let [vertex, control, evaluation, geometry, fragment] =
            self.stages.each_ref().map(|stage| stage.as_ref().map(Stage::desc));
        let vertex = vertex.ok_or_else(|| complain(vk::Result::ERROR_UNKNOWN, "a pipeline has no vertex shader"))?;
        let desc = GraphicsPipelineDesc {
            layout: &request.device.layout(&self.sets),
            vertex,
            tessellation: control.zip(evaluation).map(Into::into),
            geometry,
            fragment,
            state: self.state,
            dynamic: self.dynamic,
            flip_y: None,
        };
        match request.cache {
            Some(cache) => cache.graphics(&request.device.render, desc, request.on_miss),
            None if request.on_miss == OnMiss::Fail => Ok(Lookup::Missing),
            None => GraphicsPipeline::new(&request.device.render, desc).map(Lookup::Compiled),
        }
        .map_err(failed)
    }
}
