//! Binding pipelines, descriptors, constants and buffers.

use std::ffi::c_void;
use std::sync::Arc;

use ash::vk;
use cranepipe_render::{BindPoint, IndexType};

use super::CommandBuffer;
use crate::descriptor::update::Template;
use crate::descriptor::{DescriptorSet, PipelineLayout};
use crate::ffi::{Object, array, bytes, entry_points};
use crate::memory::{Buffer, rest};
use crate::pipeline::Pipeline;
use crate::pipeline::state::set_stride;

fn bind_point(point: vk::PipelineBindPoint) -> BindPoint {
    if point == vk::PipelineBindPoint::COMPUTE { BindPoint::Compute } else { BindPoint::Graphics }
}

fn bind_points(stages: vk::ShaderStageFlags) -> impl Iterator<Item = vk::PipelineBindPoint> {
    let points = [
        (vk::ShaderStageFlags::ALL_GRAPHICS, vk::PipelineBindPoint::GRAPHICS),
        (vk::ShaderStageFlags::COMPUTE, vk::PipelineBindPoint::COMPUTE),
    ];
    points.into_iter().filter_map(move |(own, point)| stages.intersects(own).then_some(point))
}

impl CommandBuffer {
    /// Descriptors that `write` leaves alone keep what was pushed before.
    fn push_descriptors(
        &mut self,
        point: BindPoint,
        layout: &PipelineLayout,
        index: u32,
        write: &dyn Fn(&mut DescriptorSet),
    ) {
        let Some(Some(layout)) = layout.sets.get(index as usize) else { return };
        let pushed = &mut self.pushed[point as usize];
        let earlier = pushed.take().filter(|set| Arc::ptr_eq(&set.layout, layout) || set.layout == *layout);
        match earlier.map_or_else(|| DescriptorSet::new(layout, 0), Ok) {
            Ok(mut set) => {
                write(&mut set);
                self.recorder.push_set(point, index, pushed.insert(set).render.clone());
            }
            Err(error) => self.error = Some(error),
        }
    }
}

entry_points!(
    fn vkCmdBindPipeline(commands: &mut CommandBuffer, _point: vk::PipelineBindPoint, pipeline: &Pipeline) {
        match pipeline {
            Pipeline::Graphics(pipeline) => commands.recorder.bind_graphics_pipeline(pipeline),
            Pipeline::Compute(pipeline) => commands.recorder.bind_compute_pipeline(pipeline),
            Pipeline::Library(_) => {}
        }
    }

    fn vkCmdBindDescriptorSets(
        commands: &mut CommandBuffer,
        point: vk::PipelineBindPoint,
        _layout: &PipelineLayout,
        first: u32,
        count: u32,
        sets: *const Option<&DescriptorSet>,
        offset_count: u32,
        offsets: *const u32,
    ) {
        let mut offsets = array(offset_count, offsets);
        for (index, set) in (first..).zip(array(count, sets)) {
            let Some(set) = set else { continue };
            let own = offsets.split_off(..set.layout.dynamic_buffers()).unwrap_or_default();
            commands.recorder.bind_set(bind_point(point), index, &set.render, own);
        }
    }

    fn vkCmdPushDescriptorSetKHR(
        commands: &mut CommandBuffer,
        point: vk::PipelineBindPoint,
        layout: &PipelineLayout,
        index: u32,
        count: u32,
        writes: *const vk::WriteDescriptorSet,
    ) {
        commands.push_descriptors(bind_point(point), layout, index, &|set| {
            array(count, writes).iter().for_each(|write| set.write(write))
        });
    }

    fn vkCmdPushDescriptorSetWithTemplateKHR(
        commands: &mut CommandBuffer,
        template: &Template,
        layout: &PipelineLayout,
        index: u32,
        data: *const c_void,
    ) {
        commands.push_descriptors(bind_point(template.bind_point), layout, index, &|set| {
            set.write_template(template, data)
        });
    }

    fn vkCmdPushConstants(
        commands: &mut CommandBuffer,
        _layout: &PipelineLayout,
        _stages: u32,
        offset: u32,
        size: u32,
        data: *const c_void,
    ) {
        commands.recorder.push_constants(offset, bytes(size as usize, data));
    }

    fn vkCmdBindDescriptorSets2KHR(commands: &mut CommandBuffer, info: &vk::BindDescriptorSetsInfoKHR) {
        for point in bind_points(info.stage_flags) {
            vkCmdBindDescriptorSets(
                commands,
                point,
                info.layout.get(),
                info.first_set,
                info.descriptor_set_count,
                info.p_descriptor_sets.cast(),
                info.dynamic_offset_count,
                info.p_dynamic_offsets,
            );
        }
    }

    fn vkCmdPushDescriptorSet2KHR(commands: &mut CommandBuffer, info: &vk::PushDescriptorSetInfoKHR) {
        let (layout, count, writes) = (info.layout.get(), info.descriptor_write_count, info.p_descriptor_writes);
        for point in bind_points(info.stage_flags) {
            vkCmdPushDescriptorSetKHR(commands, point, layout, info.set, count, writes);
        }
    }

    fn vkCmdPushDescriptorSetWithTemplate2KHR(
        commands: &mut CommandBuffer,
        info: &vk::PushDescriptorSetWithTemplateInfoKHR,
    ) {
        let template = info.descriptor_update_template.get();
        vkCmdPushDescriptorSetWithTemplateKHR(commands, template, info.layout.get(), info.set, info.p_data);
    }

    fn vkCmdPushConstants2KHR(commands: &mut CommandBuffer, info: &vk::PushConstantsInfoKHR) {
        commands.recorder.push_constants(info.offset, bytes(info.size as usize, info.p_values));
    }

    fn vkCmdBindIndexBuffer(commands: &mut CommandBuffer, buffer: Option<&Buffer>, offset: u64, ty: vk::IndexType) {
        vkCmdBindIndexBuffer2KHR(commands, buffer, offset, vk::WHOLE_SIZE, ty);
    }

    fn vkCmdBindIndexBuffer2KHR(
        commands: &mut CommandBuffer,
        buffer: Option<&Buffer>,
        offset: u64,
        size: u64,
        ty: vk::IndexType,
    ) {
        let ty = match ty {
            vk::IndexType::UINT8_KHR => IndexType::U8,
            vk::IndexType::UINT16 => IndexType::U16,
            _ => IndexType::U32,
        };
        commands.recorder.bind_index_buffer(rest(buffer, offset).slice(0, size), ty);
    }

    fn vkCmdBindVertexBuffers2(
        commands: &mut CommandBuffer,
        first: u32,
        count: u32,
        buffers: *const Option<&Buffer>,
        offsets: *const u64,
        sizes: *const u64,
        strides: *const u64,
    ) {
        let sizes = array(count, sizes).iter().chain(std::iter::repeat(&vk::WHOLE_SIZE));
        for (binding, ((&buffer, &offset), &size)) in
            (first..).zip(array(count, buffers).iter().zip(array(count, offsets)).zip(sizes))
        {
            commands.recorder.bind_vertex_buffer(binding, rest(buffer, offset).slice(0, size));
        }
        for (binding, &stride) in (first..).zip(array(count, strides)) {
            set_stride(commands.recorder.dynamic_state(), binding, stride);
        }
    }

    fn vkCmdBindVertexBuffers(
        commands: &mut CommandBuffer,
        first: u32,
        count: u32,
        buffers: *const Option<&Buffer>,
        offsets: *const u64,
    ) {
        vkCmdBindVertexBuffers2(commands, first, count, buffers, offsets, std::ptr::null(), std::ptr::null());
    }
);
