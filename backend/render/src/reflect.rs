//! Layouts that come from the shaders' own declarations.

use std::collections::BTreeMap;
use std::sync::Arc;

use cranepipe_frontend::{Kernel, Options};
use cranepipe_ir::{Binding, Stage};
use cranepipe_passes::{Reflection, Resource, ResourceKind};

use crate::limits::MAX_SETS;
use crate::pipeline::on_compiler_threads;
use crate::{BindingLayout, DescriptorKind, Error, PipelineLayout, SetLayout, ShaderDesc};

/// The descriptors that a reflected layout gives an array without a length.
pub const UNSIZED_ARRAY_LENGTH: u32 = 1024;
const MAX_REFLECTED_DESCRIPTORS: u64 = 1 << 20;

/// The resources that an entry point uses. Without a stage, any will do.
pub fn reflect(shader: ShaderDesc, stage: Option<Stage>) -> Result<Reflection, Error> {
    let options = Options { entry: shader.entry, stage, specialization: shader.specialization };
    on_compiler_threads(|_| Ok(Reflection::of(&shader.module.translate(&options)?)))
}

/// What an OpenCL kernel takes.
pub fn reflect_kernel(shader: ShaderDesc) -> Result<Kernel, Error> {
    let options = Options { entry: shader.entry, stage: None, specialization: shader.specialization };
    on_compiler_threads(|_| Ok(shader.module.kernel(&options)?))
}

impl PipelineLayout {
    /// The layout of these resources, of which several may share a binding.
    pub fn reflected(resources: &[Resource]) -> Result<PipelineLayout, Error> {
        let mut sets: Vec<BTreeMap<u32, BindingLayout>> = Vec::new();
        for resource in resources {
            let Binding { set, binding } = resource.binding;
            if set as usize >= MAX_SETS {
                return Err(Error::Shader(format!("set {set} is past the limit of {MAX_SETS} sets")));
            }
            let is_buffer = matches!(resource.kind, ResourceKind::UniformBuffer | ResourceKind::StorageBuffer);
            let kind = if is_buffer { DescriptorKind::Buffer } else { DescriptorKind::Image };
            sets.resize_with(sets.len().max(set as usize + 1), BTreeMap::new);
            let layout = sets[set as usize].entry(binding).or_insert(BindingLayout { binding, kind, count: 0 });
            if layout.kind != kind {
                return Err(Error::Shader(format!("binding {binding} of set {set} is both a buffer and an image")));
            }
            layout.count = layout.count.max(resource.count.unwrap_or(UNSIZED_ARRAY_LENGTH));
        }
        let total: u64 = sets.iter().flat_map(BTreeMap::values).map(|layout| u64::from(layout.count)).sum();
        if total > MAX_REFLECTED_DESCRIPTORS {
            return Err(Error::Shader(format!(
                "{total} descriptors are past the limit of {MAX_REFLECTED_DESCRIPTORS}"
            )));
        }
        Ok(PipelineLayout { sets: sets.into_iter().map(|set| Arc::new(SetLayout::new(set.into_values()))).collect() })
    }
}
