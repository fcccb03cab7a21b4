//! Shader modules and pipelines.

pub mod cache;
pub mod state;

use std::ffi::CStr;
use std::sync::Arc;
use std::time::Instant;

use ash::vk::{self, PipelineCreateFlags as Flags, TaggedStructure};
use cranepipe_render::{ComputePipeline, GraphicsPipeline, GraphicsPipelineDesc, Module, ShaderDesc};

use self::cache::PipelineCache;
use crate::device::Device;
use crate::ffi::{
    Allocator, Object, Out, Owned, Result, array, array_mut, bytes, complain, entry_points, failed, find,
};

pub enum Pipeline {
    Graphics(Arc<GraphicsPipeline>),
    Compute(Arc<ComputePipeline>),
}

struct Stage<'a> {
    module: &'a Module,
    entry: String,
    specialization: Vec<(u32, u64)>,
}

impl<'a> Stage<'a> {
    unsafe fn new(info: &vk::PipelineShaderStageCreateInfo) -> Stage<'a> {
        let specialization = info.p_specialization_info.as_ref().copied().unwrap_or_default();
        let data = bytes(specialization.data_size, specialization.p_data);
        let constant = |entry: &vk::SpecializationMapEntry| {
            let bytes = data.iter().skip(entry.offset as usize).take(entry.size.min(size_of::<u64>()));
            (entry.constant_id, bytes.rev().fold(0, |bits, &byte| (bits << 8) | u64::from(byte)))
        };
        Stage {
            module: info.module.get(),
            entry: CStr::from_ptr(info.p_name).to_string_lossy().into_owned(),
            specialization: array(specialization.map_entry_count, specialization.p_map_entries)
                .iter()
                .map(constant)
                .collect(),
        }
    }

    fn desc(&self) -> ShaderDesc<'_> {
        ShaderDesc { module: self.module, entry: Some(&self.entry), specialization: &self.specialization }
    }
}

unsafe fn graphics(device: &Device, info: &vk::GraphicsPipelineCreateInfo) -> Result<Pipeline> {
    let (mut vertex, mut fragment) = (None, None);
    for stage in array(info.stage_count, info.p_stages) {
        match stage.stage {
            vk::ShaderStageFlags::VERTEX => vertex = Some(Stage::new(stage)),
            vk::ShaderStageFlags::FRAGMENT => fragment = Some(Stage::new(stage)),
            other => {
                return Err(complain(vk::Result::ERROR_UNKNOWN, format_args!("the stage {other:?} is not supported")));
            }
        }
    }
    let vertex = vertex.ok_or_else(|| complain(vk::Result::ERROR_UNKNOWN, "a pipeline has no vertex shader"))?;
    let (state, dynamic) = state::read(info);
    let desc = GraphicsPipelineDesc {
        layout: &info.layout.get().render,
        vertex: vertex.desc(),
        fragment: fragment.as_ref().map(Stage::desc),
        state,
        dynamic,
        flip_y: None,
    };
    GraphicsPipeline::new(&device.render, desc).map(Pipeline::Graphics).map_err(failed)
}

unsafe fn compute(device: &Device, info: &vk::ComputePipelineCreateInfo) -> Result<Pipeline> {
    let (layout, stage) = (&info.layout.get().render, Stage::new(&info.stage));
    ComputePipeline::new(&device.render, layout, stage.desc()).map(Pipeline::Compute).map_err(failed)
}

/// Creates what it can, and returns the gravest code.
unsafe fn create_each<I: TaggedStructure>(
    infos: &[I],
    out: *mut vk::Pipeline,
    flags: fn(&I) -> Flags,
    create: &dyn Fn(&I) -> Result<Pipeline>,
) -> Result {
    let out = array_mut(infos.len() as u32, out);
    out.fill(vk::Pipeline::null());
    let mut outcome = Ok(());
    for (info, out) in infos.iter().zip(out) {
        let started = Instant::now();
        let must_compile = Err(vk::Result::PIPELINE_COMPILE_REQUIRED);
        match if flags(info).contains(Flags::FAIL_ON_PIPELINE_COMPILE_REQUIRED) { must_compile } else { create(info) } {
            Ok(pipeline) => *out = Owned::new(pipeline).release(),
            Err(code) => {
                outcome = Err(outcome.err().map_or(code, |earlier: vk::Result| earlier.min(code)));
                if flags(info).contains(Flags::EARLY_RETURN_ON_FAILURE) {
                    break;
                }
            }
        }
        if let Some(feedback) = find::<vk::PipelineCreationFeedbackCreateInfo>(info) {
            let (flags, duration) = (vk::PipelineCreationFeedbackFlags::VALID, started.elapsed().as_nanos() as u64);
            array_mut(1, feedback.p_pipeline_creation_feedback).fill(vk::PipelineCreationFeedback { flags, duration });
            array_mut(feedback.pipeline_stage_creation_feedback_count, feedback.p_pipeline_stage_creation_feedbacks)
                .fill(vk::PipelineCreationFeedback::default());
        }
    }
    outcome
}

entry_points!(
    fn vkCreateShaderModule(
        _device: &Device,
        info: &vk::ShaderModuleCreateInfo,
        _allocator: Allocator,
        out: Out<Module>,
    ) -> Result {
        out.put(Module::parse(bytes(info.code_size, info.p_code.cast())).map_err(failed))
    }

    fn vkDestroyShaderModule(_device: &Device, _module: Option<Owned<Module>>, _allocator: Allocator) {}

    fn vkCreateGraphicsPipelines(
        device: &Device,
        _cache: Option<&PipelineCache>,
        count: u32,
        infos: *const vk::GraphicsPipelineCreateInfo,
        _allocator: Allocator,
        out: *mut vk::Pipeline,
    ) -> Result {
        create_each(array(count, infos), out, |info| info.flags, &|info| graphics(device, info))
    }

    fn vkCreateComputePipelines(
        device: &Device,
        _cache: Option<&PipelineCache>,
        count: u32,
        infos: *const vk::ComputePipelineCreateInfo,
        _allocator: Allocator,
        out: *mut vk::Pipeline,
    ) -> Result {
        create_each(array(count, infos), out, |info| info.flags, &|info| compute(device, info))
    }

    fn vkDestroyPipeline(_device: &Device, _pipeline: Option<Owned<Pipeline>>, _allocator: Allocator) {}
);
