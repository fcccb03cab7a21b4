//! Descriptor set layouts, pipeline layouts, pools and sets.

pub mod update;

use std::ops::Range;
use std::sync::Arc;

use ash::vk::{self, DescriptorType as Type};
use cranepipe_render::{self as render, BindingLayout, BufferRange, DescriptorKind, Memory};
use cranepipe_texel::Sampler;

use crate::device::Device;
use crate::ffi::{Allocator, Object, Out, Owned, Pool, Result, array, array_mut, entry_points, failed, find, find_mut};
use crate::image::ShaderView;
use crate::pages::Pages;
use crate::physical::properties::{MAX_DESCRIPTORS, MAX_INLINE_BLOCK};

#[derive(PartialEq)]
pub struct SetLayout {
    pub render: Arc<render::SetLayout>,
    /// By their index in the set, in order.
    immutable_samplers: Vec<(usize, Arc<Sampler>)>,
    /// The bindings of inline uniform blocks, and their bytes in the set's own memory.
    inline_blocks: Vec<(u32, Range<u64>)>,
    has_variable_count: bool,
}

/// The bindings, and the one whose count is variable.
unsafe fn bindings<'a>(
    info: &'a vk::DescriptorSetLayoutCreateInfo,
) -> (&'a [vk::DescriptorSetLayoutBinding<'a>], Option<&'a vk::DescriptorSetLayoutBinding<'a>>) {
    let bindings = array(info.binding_count, info.p_bindings);
    let flags = find::<vk::DescriptorSetLayoutBindingFlagsCreateInfo>(info);
    let flags = flags.map_or(&[][..], |flags| array(flags.binding_count, flags.p_binding_flags));
    let variable = flags.iter().position(|flags| flags.contains(vk::DescriptorBindingFlags::VARIABLE_DESCRIPTOR_COUNT));
    (bindings, variable.and_then(|position| bindings.get(position)))
}

fn binding_layout(binding: &vk::DescriptorSetLayoutBinding) -> BindingLayout {
    let (kind, count) = match binding.descriptor_type {
        Type::INLINE_UNIFORM_BLOCK => (DescriptorKind::Buffer, binding.descriptor_count.min(1)),
        Type::UNIFORM_BUFFER | Type::STORAGE_BUFFER => (DescriptorKind::Buffer, binding.descriptor_count),
        Type::UNIFORM_BUFFER_DYNAMIC | Type::STORAGE_BUFFER_DYNAMIC => {
            (DescriptorKind::DynamicBuffer, binding.descriptor_count)
        }
        _ => (DescriptorKind::Image, binding.descriptor_count),
    };
    BindingLayout { binding: binding.binding, kind, count }
}

impl SetLayout {
    unsafe fn new(info: &vk::DescriptorSetLayoutCreateInfo) -> SetLayout {
        let (bindings, variable) = bindings(info);
        let mut layout = SetLayout {
            render: Arc::new(render::SetLayout::new(bindings.iter().map(binding_layout))),
            immutable_samplers: Vec::new(),
            inline_blocks: Vec::new(),
            has_variable_count: variable.is_some(),
        };
        let mut bindings = Vec::from_iter(bindings.iter().filter(|binding| binding.descriptor_count > 0));
        bindings.sort_by_key(|binding| binding.binding);
        for binding in bindings {
            match binding.descriptor_type {
                Type::SAMPLER | Type::COMBINED_IMAGE_SAMPLER => {
                    let samplers = array(binding.descriptor_count, binding.p_immutable_samplers);
                    let indices = layout.render.index(binding.binding, 0).unwrap_or(0)..;
                    layout.immutable_samplers.extend(indices.zip(samplers.iter().map(|sampler| sampler.get().clone())));
                }
                Type::INLINE_UNIFORM_BLOCK => {
                    let start = layout.inline_bytes();
                    layout.inline_blocks.push((binding.binding, start..start + u64::from(binding.descriptor_count)));
                }
                _ => {}
            }
        }
        layout
    }

    pub fn dynamic_buffers(&self) -> usize {
        self.render.dynamic_buffers()
    }

    fn inline_bytes(&self) -> u64 {
        self.inline_blocks.last().map_or(0, |block| block.1.end)
    }

    fn immutable_sampler(&self, index: usize) -> Option<&Arc<Sampler>> {
        let position = self.immutable_samplers.binary_search_by_key(&index, |entry| entry.0).ok()?;
        Some(&self.immutable_samplers[position].1)
    }
}

pub struct PipelineLayout {
    pub sets: Vec<Option<Arc<SetLayout>>>,
}

pub struct DescriptorSet {
    pub render: render::DescriptorSet,
    pub layout: Arc<SetLayout>,
    inline_memory: Option<Memory>,
    /// For each descriptor.
    targets: Vec<Targets>,
}

/// What a descriptor points into, which it keeps in place even after the application has destroyed it.
#[derive(Clone, Default)]
struct Targets {
    buffer: Option<Arc<Pages>>,
    view: Option<Arc<ShaderView>>,
    sampler: Option<Arc<Sampler>>,
}

impl DescriptorSet {
    pub fn new(layout: &Arc<SetLayout>, variable_count: u32) -> Result<DescriptorSet> {
        let render =
            render::DescriptorSet::new(layout.render.clone(), layout.has_variable_count.then_some(variable_count));
        let inline_memory =
            (layout.inline_bytes() > 0).then(|| Memory::new(layout.inline_bytes() as usize)).transpose();
        let mut set = DescriptorSet {
            render: render.map_err(failed)?,
            layout: layout.clone(),
            inline_memory: inline_memory.map_err(failed)?,
            targets: Vec::new(),
        };
        set.targets.try_reserve_exact(set.render.count()).map_err(|_| vk::Result::ERROR_OUT_OF_HOST_MEMORY)?;
        set.targets.resize(set.render.count(), Targets::default());
        layout.immutable_samplers.iter().for_each(|(index, sampler)| set.render.write_sampler(*index, sampler));
        for &(binding, ref bytes) in &layout.inline_blocks {
            let (index, block) = (layout.render.index(binding, 0).unwrap_or(0), set.inline_block(binding, 0));
            set.render.write_buffer(index, block, 0, bytes.end - bytes.start);
        }
        Ok(set)
    }

    /// The set's inline data from a byte of a block on, which runs on into the next blocks.
    fn inline_block(&self, binding: u32, offset: u32) -> BufferRange {
        match (&self.inline_memory, self.layout.inline_blocks.iter().find(|block| block.0 >= binding)) {
            (Some(memory), Some((_, bytes))) => memory.range().slice(bytes.start + u64::from(offset), vk::WHOLE_SIZE),
            _ => BufferRange::EMPTY,
        }
    }
}

/// Sets come from the heap, so a pool never runs out.
pub type DescriptorPool = Pool<DescriptorSet>;

entry_points!(
    fn vkCreateDescriptorSetLayout(
        _device: &Device,
        info: &vk::DescriptorSetLayoutCreateInfo,
        _allocator: Allocator,
        out: Out<Arc<SetLayout>>,
    ) -> Result {
        out.put(Ok(Arc::new(SetLayout::new(info))))
    }

    fn vkDestroyDescriptorSetLayout(_device: &Device, _layout: Option<Owned<Arc<SetLayout>>>, _allocator: Allocator) {}

    fn vkGetDescriptorSetLayoutSupport(
        _device: &Device,
        info: &vk::DescriptorSetLayoutCreateInfo,
        out: &mut vk::DescriptorSetLayoutSupport,
    ) {
        let (bindings, variable) = bindings(info);
        let count = |binding| u64::from(binding_layout(binding).count);
        let total: u64 = bindings.iter().map(count).sum();
        out.supported = (total <= MAX_DESCRIPTORS.into()).into();
        if let Some(support) = find_mut::<vk::DescriptorSetVariableDescriptorCountLayoutSupport>(out) {
            support.max_variable_descriptor_count = variable.map_or(0, |binding| match binding.descriptor_type {
                Type::INLINE_UNIFORM_BLOCK => MAX_INLINE_BLOCK,
                _ => u64::from(MAX_DESCRIPTORS).saturating_sub(total - count(binding)) as u32,
            });
        }
    }

    fn vkCreatePipelineLayout(
        _device: &Device,
        info: &vk::PipelineLayoutCreateInfo,
        _allocator: Allocator,
        out: Out<PipelineLayout>,
    ) -> Result {
        let sets =
            Vec::from_iter(array(info.set_layout_count, info.p_set_layouts).iter().map(|set| set.optional().cloned()));

        out.put(Ok(PipelineLayout { sets }))
    }

    fn vkDestroyPipelineLayout(_device: &Device, _layout: Option<Owned<PipelineLayout>>, _allocator: Allocator) {}

    fn vkCreateDescriptorPool(
        _device: &Device,
        _info: *const (),
        _allocator: Allocator,
        out: Out<DescriptorPool>,
    ) -> Result {
        out.put(Ok(DescriptorPool::default()))
    }

    fn vkDestroyDescriptorPool(_device: &Device, _pool: Option<Owned<DescriptorPool>>, _allocator: Allocator) {}

    fn vkResetDescriptorPool(_device: &Device, pool: &mut DescriptorPool) -> Result {
        pool.clear();
        Ok(())
    }

    fn vkAllocateDescriptorSets(
        _device: &Device,
        info: &vk::DescriptorSetAllocateInfo,
        out: *mut vk::DescriptorSet,
    ) -> Result {
        let counts = find::<vk::DescriptorSetVariableDescriptorCountAllocateInfo>(info);
        let counts = counts.map_or(&[][..], |counts| array(counts.descriptor_set_count, counts.p_descriptor_counts));
        let layouts = array(info.descriptor_set_count, info.p_set_layouts);
        info.descriptor_pool.get_mut().allocate(array_mut(info.descriptor_set_count, out), |index| {
            DescriptorSet::new(layouts[index].get(), counts.get(index).copied().unwrap_or(0))
        })
    }

    fn vkFreeDescriptorSets(
        _device: &Device,
        pool: &mut DescriptorPool,
        count: u32,
        sets: *const vk::DescriptorSet,
    ) -> Result {
        pool.free(array(count, sets));
        Ok(())
    }
);
