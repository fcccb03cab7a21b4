//! Shader modules and pipelines.

pub mod cache;
mod parts;
pub mod state;

use std::ffi::CStr;
use std::sync::Arc;
use std::time::Instant;

use ash::vk::{self, PipelineCreateFlags as Flags, TaggedStructure};
use cranepipe_render::{ComputePipeline, GraphicsPipeline, Lookup, Module, OnMiss, ShaderDesc};

use self::cache::PipelineCache;
use self::parts::Parts;
use crate::device::Device;
use crate::ffi::{
    Allocator, Object, Out, Owned, Result, array, array_mut, bytes, complain, entry_points, failed, find,
    if_memory_lasts,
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

/// How one pipeline is to be made.
#[derive(Clone, Copy)]
struct Request<'a> {
    device: &'a Device,
    cache: Option<&'a PipelineCache>,
    on_miss: OnMiss,
}

/// A pipeline, and whether it came from the cache.
type Created = Result<(Pipeline, bool)>;

fn created<T>(lookup: Lookup<T>, kind: fn(Arc<T>) -> Pipeline) -> Created {
    match lookup {
        Lookup::Found(pipeline) => Ok((kind(pipeline), true)),
        Lookup::Compiled(pipeline) => Ok((kind(pipeline), false)),
        Lookup::Missing => Err(vk::Result::PIPELINE_COMPILE_REQUIRED),
    }
}

/// The wider flags in the chain take the place of a create-info's own.
unsafe fn flags(info: &impl TaggedStructure, own: Flags) -> Flags {
    find::<vk::PipelineCreateFlags2CreateInfoKHR>(info).map_or(own, |wide| Flags::from_raw(wide.flags.as_raw() as u32))
}

unsafe fn graphics(request: Request, info: &vk::GraphicsPipelineCreateInfo) -> Created {
    let parts = Parts::new(info)?;
    if flags(info, info.flags).contains(Flags::LIBRARY_KHR) {
        Ok((Pipeline::Library(Box::new(parts)), false))
    } else {
        created(parts.link(request)?, Pipeline::Graphics)
    }
}

unsafe fn compute(Request { device, cache, on_miss }: Request, info: &vk::ComputePipelineCreateInfo) -> Created {
    let (layout, stage) = (&device.layout(&info.layout.get().sets), Stage::new(&info.stage)?);
    let lookup = match cache {
        Some(cache) => cache.compute(&device.render, layout, stage.desc(), on_miss),
        None if on_miss == OnMiss::Fail => Ok(Lookup::Missing),
        None => ComputePipeline::new(&device.render, layout, stage.desc()).map(Lookup::Compiled),
    };
    created(lookup.map_err(failed)?, Pipeline::Compute)
}

/// Creates what it can, and returns the gravest code.
unsafe fn create_each<I: TaggedStructure>(
    device: &Device,
    cache: Option<&PipelineCache>,
    infos: &[I],
    out: *mut vk::Pipeline,
    own_flags: fn(&I) -> Flags,
    create: unsafe fn(Request, &I) -> Created,
) -> Result {
    let out = array_mut(infos.len() as u32, out);
    out.fill(vk::Pipeline::null());
    let mut outcome = Ok(());
    for (info, out) in infos.iter().zip(out) {
        let (started, flags) = (Instant::now(), flags(info, own_flags(info)));
        let on_miss =
            if flags.contains(Flags::FAIL_ON_PIPELINE_COMPILE_REQUIRED) { OnMiss::Fail } else { OnMiss::Compile };
        match create(Request { device, cache, on_miss }, info).and_then(if_memory_lasts) {
            Ok((pipeline, from_cache)) => {
                *out = Owned::new(pipeline).release();
                find(info).inspect(|feedback| give_feedback(feedback, started, from_cache));
            }
            Err(code) => {
                outcome = Err(outcome.err().map_or(code, |earlier: vk::Result| earlier.min(code)));
                if flags.contains(Flags::EARLY_RETURN_ON_FAILURE) {
                    break;
                }
            }
        }
    }
    outcome
}

unsafe fn give_feedback(info: &vk::PipelineCreationFeedbackCreateInfo, started: Instant, from_cache: bool) {
    use vk::PipelineCreationFeedbackFlags as Feedback;
    let flags = if from_cache { Feedback::VALID | Feedback::APPLICATION_PIPELINE_CACHE_HIT } else { Feedback::VALID };
    let duration = started.elapsed().as_nanos() as u64;
    array_mut(1, info.p_pipeline_creation_feedback).fill(vk::PipelineCreationFeedback { flags, duration });
    array_mut(info.pipeline_stage_creation_feedback_count, info.p_pipeline_stage_creation_feedbacks)
        .fill(Default::default());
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
        cache: Option<&PipelineCache>,
        count: u32,
        infos: *const vk::GraphicsPipelineCreateInfo,
        _allocator: Allocator,
        out: *mut vk::Pipeline,
    ) -> Result {
        create_each(device, cache, array(count, infos), out, |info| info.flags, graphics)
    }

    fn vkCreateComputePipelines(
        device: &Device,
        cache: Option<&PipelineCache>,
        count: u32,
        infos: *const vk::ComputePipelineCreateInfo,
        _allocator: Allocator,
        out: *mut vk::Pipeline,
    ) -> Result {
        create_each(device, cache, array(count, infos), out, |info| info.flags, compute)
    }

    fn vkDestroyPipeline(_device: &Device, _pipeline: Option<Owned<Pipeline>>, _allocator: Allocator) {}
);
