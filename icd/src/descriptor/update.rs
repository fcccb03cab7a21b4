//! Writing descriptors. A plain write is applied as a template of one entry.

use std::ffi::c_void;
use std::sync::Arc;

use ash::vk::{self, DescriptorType as Type, DescriptorUpdateTemplateEntry as Entry};
use cranepipe_render::BufferRange;
use cranepipe_texel::NULL_VIEW;

use super::{DescriptorSet, Targets};
use crate::device::Device;
use crate::ffi::{Allocator, Object, Out, Owned, Result, array, entry_points, find};
use crate::image::ShaderView;
use crate::memory::rest;

pub struct Template {
    entries: Vec<Entry>,
    pub bind_point: vk::PipelineBindPoint,
}

unsafe fn copy_bytes(source: *const u8, count: usize, destination: BufferRange) {
    destination.base.copy_from(source, count.min(destination.size));
}

impl DescriptorSet {
    pub unsafe fn write(&mut self, write: &vk::WriteDescriptorSet) {
        fn elements<T>(first: *const T) -> (*const c_void, usize) {
            (first.cast(), size_of::<T>())
        }
        let (data, stride) = match write.descriptor_type {
            Type::INLINE_UNIFORM_BLOCK => {
                let Some(block) = find::<vk::WriteDescriptorSetInlineUniformBlock>(write) else { return };
                (block.p_data, 1)
            }
            Type::UNIFORM_TEXEL_BUFFER | Type::STORAGE_TEXEL_BUFFER => elements(write.p_texel_buffer_view),
            Type::UNIFORM_BUFFER
            | Type::STORAGE_BUFFER
            | Type::UNIFORM_BUFFER_DYNAMIC
            | Type::STORAGE_BUFFER_DYNAMIC => elements(write.p_buffer_info),
            _ => elements(write.p_image_info),
        };
        let &vk::WriteDescriptorSet { dst_binding, dst_array_element, descriptor_count, descriptor_type, .. } = write;
        self.write_entry(
            &Entry { dst_binding, dst_array_element, descriptor_count, descriptor_type, offset: 0, stride },
            data,
        );
    }

    pub unsafe fn write_template(&mut self, template: &Template, data: *const c_void) {
        template.entries.iter().for_each(|entry| self.write_entry(entry, data));
    }

    unsafe fn write_entry(&mut self, entry: &Entry, data: *const c_void) {
        let (data, count) = (data.byte_add(entry.offset), entry.descriptor_count as usize);
        if entry.descriptor_type == Type::INLINE_UNIFORM_BLOCK {
            return copy_bytes(data.cast(), count, self.inline_block(entry.dst_binding, entry.dst_array_element));
        }
        let Some(first) = self.layout.render.index(entry.dst_binding, entry.dst_array_element) else { return };
        for (index, element) in (0..count).map(|number| (first + number, data.byte_add(number * entry.stride))) {
            let Some(targets) = self.targets.get_mut(index) else { return };
            let mut write_view = |view: Option<&Arc<ShaderView>>| {
                self.render.write_view(index, view.map_or(&NULL_VIEW, |view| view.view()));
                targets.view = view.cloned();
            };
            match entry.descriptor_type {
                Type::UNIFORM_TEXEL_BUFFER | Type::STORAGE_TEXEL_BUFFER => {
                    write_view(element.cast::<vk::BufferView>().read_unaligned().optional());
                }
                Type::UNIFORM_BUFFER
                | Type::STORAGE_BUFFER
                | Type::UNIFORM_BUFFER_DYNAMIC
                | Type::STORAGE_BUFFER_DYNAMIC => {
                    let info = element.cast::<vk::DescriptorBufferInfo>().read_unaligned();
                    self.render.write_buffer(index, rest(info.buffer.optional(), 0), info.offset, info.range);
                    targets.buffer = info.buffer.optional().and_then(|buffer| buffer.pages.clone());
                }
                ty => {
                    let info = element.cast::<vk::DescriptorImageInfo>().read_unaligned();
                    if ty != Type::SAMPLER {
                        write_view(info.image_view.optional().map(|view| &view.for_shaders));
                    }
                    if matches!(ty, Type::SAMPLER | Type::COMBINED_IMAGE_SAMPLER)
                        && self.layout.immutable_sampler(index).is_none()
                        && let Some(sampler) = info.sampler.optional()
                    {
                        self.render.write_sampler(index, sampler);
                        targets.sampler = Some(sampler.clone());
                    }
                }
            }
        }
    }
}

/// The two sets may be the same, so neither is borrowed for long.
unsafe fn copy(copy: &vk::CopyDescriptorSet) {
    let (source, count) = (copy.src_set.get(), copy.descriptor_count as usize);
    if source.layout.inline_blocks.iter().any(|block| block.0 == copy.src_binding) {
        let bytes = source.inline_block(copy.src_binding, copy.src_array_element);
        let destination = copy.dst_set.get().inline_block(copy.dst_binding, copy.dst_array_element);
        return copy_bytes(bytes.base, count.min(bytes.size), destination);
    }
    let from = source.layout.render.index(copy.src_binding, copy.src_array_element);
    let to = copy.dst_set.get().layout.render.index(copy.dst_binding, copy.dst_array_element);
    let (Some(from), Some(to)) = (from, to) else { return };
    for (from, to) in (from..).zip(to..to + count) {
        let Some(descriptor) = copy.src_set.get().render.copy(from) else { break };
        let source = copy.src_set.get();
        // An immutable sampler belongs to the source's layout, which may go first.
        let sampler = source.layout.immutable_sampler(from).or(source.targets[from].sampler.as_ref()).cloned();
        let targets = Targets { sampler, ..source.targets[from].clone() };
        let destination = copy.dst_set.get_mut();
        destination.targets.get_mut(to).into_iter().zip([targets]).for_each(|(old, new)| *old = new);
        destination.render.paste(to, descriptor);
        if let Some(sampler) = destination.layout.immutable_sampler(to) {
            destination.render.write_sampler(to, sampler);
        }
    }
}

entry_points!(
    fn vkUpdateDescriptorSets(
        _device: &Device,
        write_count: u32,
        writes: *const vk::WriteDescriptorSet,
        copy_count: u32,
        copies: *const vk::CopyDescriptorSet,
    ) {
        array(write_count, writes).iter().for_each(|write| write.dst_set.get_mut().write(write));
        array(copy_count, copies).iter().for_each(|each| copy(each));
    }

    fn vkCreateDescriptorUpdateTemplate(
        _device: &Device,
        info: &vk::DescriptorUpdateTemplateCreateInfo,
        _allocator: Allocator,
        out: Out<Template>,
    ) -> Result {
        let entries = array(info.descriptor_update_entry_count, info.p_descriptor_update_entries).to_vec();
        out.put(Ok(Template { entries, bind_point: info.pipeline_bind_point }))
    }

    fn vkDestroyDescriptorUpdateTemplate(_device: &Device, _template: Option<Owned<Template>>, _allocator: Allocator) {}

    fn vkUpdateDescriptorSetWithTemplate(
        _device: &Device,
        set: &mut DescriptorSet,
        template: &Template,
        data: *const c_void,
    ) {
        set.write_template(template, data);
    }
);
