//! The descriptors and push constants that a shader declares.

use cranepipe_ir::{Binding, DataType, Dim, Mode, Shader, TypeId, Types};

/// Named after Vulkan's descriptor types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResourceKind {
    Sampler,
    CombinedImageSampler,
    SampledImage,
    StorageImage,
    UniformTexelBuffer,
    StorageTexelBuffer,
    UniformBuffer,
    StorageBuffer,
    InputAttachment,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Resource {
    pub name: String,
    pub binding: Binding,
    pub kind: ResourceKind,
    /// The descriptors in all its dimensions, unless it is declared without a length.
    pub count: Option<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reflection {
    /// In the order of their bindings. Variables that alias share one.
    pub resources: Vec<Resource>,
    pub push_constant_bytes: u32,
}

impl Reflection {
    pub fn of(shader: &Shader) -> Reflection {
        let types = &shader.types;
        let mut reflection = Reflection::default();
        for variable in shader.variables.values() {
            if variable.mode == Mode::PushConstant {
                reflection.push_constant_bytes = reflection.push_constant_bytes.max(types.extent(variable.ty));
            }
            let Some(binding) = variable.binding else { continue };
            let kind = match &types[types.innermost_element(variable.ty)] {
                DataType::Sampler => ResourceKind::Sampler,
                ty @ (DataType::Image(image) | DataType::SampledImage(image)) => match (image.dim, image.storage) {
                    (Dim::Subpass, _) => ResourceKind::InputAttachment,
                    (Dim::Buffer, true) => ResourceKind::StorageTexelBuffer,
                    (Dim::Buffer, false) => ResourceKind::UniformTexelBuffer,
                    (_, true) => ResourceKind::StorageImage,
                    _ if matches!(ty, DataType::Image(_)) => ResourceKind::SampledImage,
                    _ => ResourceKind::CombinedImageSampler,
                },
                _ if variable.mode == Mode::Uniform => ResourceKind::UniformBuffer,
                _ => ResourceKind::StorageBuffer,
            };
            let count = descriptor_count(types, variable.ty);
            reflection.resources.push(Resource { name: variable.name.clone(), binding, kind, count });
        }
        reflection.resources.sort_by_key(|resource| resource.binding);
        reflection
    }
}

pub fn descriptor_count(types: &Types, ty: TypeId) -> Option<u32> {
    match types[ty] {
        DataType::Array { element, length, .. } => Some(length?.saturating_mul(descriptor_count(types, element)?)),
        _ => Some(1),
    }
}
