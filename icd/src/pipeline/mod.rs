//! Shader modules and pipelines.

pub mod cache;
mod parts;
pub mod state;

use std::ffi::CStr;
use std::sync::Arc;
use std::time::Instant;

use ash::vk::{self, PipelineCreateFlags as Flags, TaggedStructure};
use cranepipe_render::{ComputePipeline, GraphicsPipeline, Module, ShaderDesc};

use self::cache::PipelineCache;
use self::parts::Parts;
use crate::device::Device;
use crate::ffi::{
    Allocator, Object, Out, Owned, Result, array, array_mut, bytes, complain, entry_points, failed, find,
};

pub enum Pipeline {
    Graphics(Arc<GraphicsPipeline>),
    Compute(Arc<ComputePipeline>),
    Library(Box<Parts>),
}

#[derive(Clone)]
pub struct Stage {
    module: Arc<Module>,
    entry: String,
    specialization: Vec<(u32, u64)>,
}

unsafe fn module(info: &vk::ShaderModuleCreateInfo) -> Result<Arc<Module>> {
    Module::parse(bytes(info.code_size, info.p_code.cast())).map(Arc::new).map_err(failed)
}

impl Stage {
    unsafe fn new(info: &vk::PipelineShaderStageCreateInfo) -> Result<Stage> {
        let specialization = info.p_specialization_info.as_ref().copied().unwrap_or_default();
        let data = bytes(specialization.data_size, specialization.p_data);
        let constant = |entry: &vk::SpecializationMapEntry| {
            let bytes = data.iter().skip(entry.offset as usize).take(entry.size.min(size_of::<u64>()));
            (entry.constant_id, bytes.rev().fold(0, |bits, &byte| (bits << 8) | u64::from(byte)))
        };
        Ok(Stage {
            module: match info.module.optional() {
                Some(module) => module.clone(),
                None => {
                    module(find(info).ok_or_else(|| complain(vk::Result::ERROR_UNKNOWN, "a stage has no shader"))?)?
                }
            },
            entry: CStr::from_ptr(info.p_name).to_string_lossy().into_owned(),
            specialization: array(specialization.map_entry_count, specialization.p_map_entries)
                .iter()
                .map(constant)
                .collect(),
        })
    }

    fn desc(&self) -> ShaderDesc<'_> {
        ShaderDesc { module: &self.module, entry: Some(&self.entry), specialization: &self.specialization }
    }
}

unsafe fn graphics(device: &Device, info: &vk::GraphicsPipelineCreateInfo) -> Result<Pipeline> {
    let parts = Parts::new(info)?;
    if info.flags.contains(Flags::LIBRARY_KHR) {
        Ok(Pipeline::Library(Box::new(parts)))
    } else {
        parts.link(device).map(Pipeline::Graphics)
    }
}

unsafe fn compute(device: &Device, info: &vk::ComputePipelineCreateInfo) -> Result<Pipeline> {
    let (layout, stage) = (&device.layout(&info.layout.get().sets), Stage::new(&info.stage)?);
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
        out: Out<Arc<Module>>,
    ) -> Result {
        out.put(module(info))
    }

    fn vkDestroyShaderModule(_device: &Device, _module: Option<Owned<Arc<Module>>>, _allocator: Allocator) {}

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
