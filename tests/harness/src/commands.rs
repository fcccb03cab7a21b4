//! Recording and submitting.

use ash::vk;
use bytemuck::Pod;

use crate::{Buffer, Gpu, Image, Pass, Pipeline, Set};

const GENERAL: vk::ImageLayout = vk::ImageLayout::GENERAL;
const ALL: vk::PipelineStageFlags = vk::PipelineStageFlags::ALL_COMMANDS;
const ANY_ACCESS: vk::AccessFlags =
    vk::AccessFlags::from_raw(vk::AccessFlags::MEMORY_READ.as_raw() | vk::AccessFlags::MEMORY_WRITE.as_raw());

/// A command buffer that is being recorded. Passes, dispatches and transfers each end with a full barrier.
pub struct Commands<'a> {
    pub device: &'a ash::Device,
    pub raw: vk::CommandBuffer,
}

impl Gpu {
    pub fn record(&self, record: impl FnOnce(&Commands)) -> vk::CommandBuffer {
        let info = vk::CommandBufferAllocateInfo::default().command_pool(self.pool).command_buffer_count(1);
        let raw = unsafe { self.device.allocate_command_buffers(&info) }.unwrap()[0];
        unsafe { self.device.begin_command_buffer(raw, &vk::CommandBufferBeginInfo::default()) }.unwrap();
        record(&Commands { device: &self.device, raw });
        unsafe { self.device.end_command_buffer(raw) }.unwrap();
        raw
    }

    /// Records, submits and waits.
    pub fn run(&self, record: impl FnOnce(&Commands)) {
        let buffers = [self.record(record)];
        let submit = vk::SubmitInfo::default().command_buffers(&buffers);
        unsafe {
            self.device.queue_submit(self.queue, &[submit], vk::Fence::null()).unwrap();
            self.device.queue_wait_idle(self.queue).unwrap();
            self.device.free_command_buffers(self.pool, &buffers);
        }
    }
}

impl Commands<'_> {
    pub fn barrier(&self) {
        let barrier = vk::MemoryBarrier::default().src_access_mask(ANY_ACCESS).dst_access_mask(ANY_ACCESS);
        let later = ALL | vk::PipelineStageFlags::HOST;
        unsafe { self.device.cmd_pipeline_barrier(self.raw, ALL, later, Default::default(), &[barrier], &[], &[]) };
    }

    pub fn transition(
        &self,
        image: vk::Image,
        range: vk::ImageSubresourceRange,
        old: vk::ImageLayout,
        new: vk::ImageLayout,
    ) {
        let barrier = vk::ImageMemoryBarrier::default().src_access_mask(ANY_ACCESS).dst_access_mask(ANY_ACCESS);
        let barrier = barrier.image(image).subresource_range(range).old_layout(old).new_layout(new);
        unsafe { self.device.cmd_pipeline_barrier(self.raw, ALL, ALL, Default::default(), &[], &[], &[barrier]) };
    }

    /// Runs `draws` inside the pass, with a viewport and a scissor that cover it.
    pub fn render(&self, pass: &Pass, draws: impl FnOnce()) {
        let vk::Extent2D { width, height } = pass.area.extent;
        let viewport = vk::Viewport::default().width(width as f32).height(height as f32).max_depth(1.0);
        let info = vk::RenderPassBeginInfo::default().render_pass(pass.raw).framebuffer(pass.framebuffer);
        let info = info.render_area(pass.area).clear_values(&pass.clear_values);
        unsafe {
            self.device.cmd_begin_render_pass(self.raw, &info, vk::SubpassContents::INLINE);
            self.device.cmd_set_viewport(self.raw, 0, &[viewport]);
            self.device.cmd_set_scissor(self.raw, 0, &[pass.area]);
            draws();
            self.device.cmd_end_render_pass(self.raw);
        }
        self.barrier();
    }

    pub fn bind(&self, pipeline: &Pipeline, sets: &[Set]) {
        unsafe { self.device.cmd_bind_pipeline(self.raw, pipeline.bind_point, pipeline.raw) };
        (0..).zip(sets).for_each(|(index, set)| self.bind_set(pipeline, index, set, &[]));
    }

    pub fn bind_set(&self, pipeline: &Pipeline, index: u32, set: &Set, offsets: &[u32]) {
        let Pipeline { bind_point, layout, .. } = *pipeline;
        unsafe { self.device.cmd_bind_descriptor_sets(self.raw, bind_point, layout, index, &[set.raw], offsets) };
    }

    pub fn push<T: Pod>(&self, pipeline: &Pipeline, constants: &T) {
        let bytes = bytemuck::bytes_of(constants);
        unsafe { self.device.cmd_push_constants(self.raw, pipeline.layout, vk::ShaderStageFlags::ALL, 0, bytes) };
    }

    pub fn bind_vertices(&self, binding: u32, buffer: Buffer) {
        unsafe { self.device.cmd_bind_vertex_buffers(self.raw, binding, &[buffer.raw], &[0]) };
    }

    /// Indices have 32 bits.
    pub fn bind_indices(&self, buffer: Buffer) {
        unsafe { self.device.cmd_bind_index_buffer(self.raw, buffer.raw, 0, vk::IndexType::UINT32) };
    }

    pub fn draw(&self, vertices: u32, instances: u32) {
        unsafe { self.device.cmd_draw(self.raw, vertices, instances, 0, 0) };
    }

    pub fn draw_indexed(&self, indices: u32, instances: u32) {
        unsafe { self.device.cmd_draw_indexed(self.raw, indices, instances, 0, 0, 0) };
    }

    pub fn dispatch(&self, [x, y, z]: [u32; 3]) {
        unsafe { self.device.cmd_dispatch(self.raw, x, y, z) };
        self.barrier();
    }

    pub fn copy_to_image(&self, buffer: Buffer, image: &Image, level: u32) {
        unsafe {
            self.device.cmd_copy_buffer_to_image(self.raw, buffer.raw, image.raw, GENERAL, &[image.region(level)])
        };
        self.barrier();
    }

    pub fn copy_to_buffer(&self, image: &Image, level: u32, buffer: Buffer) {
        unsafe {
            self.device.cmd_copy_image_to_buffer(self.raw, image.raw, GENERAL, buffer.raw, &[image.region(level)])
        };
        self.barrier();
    }

    /// Scales one whole level onto another, with a linear filter.
    pub fn blit(&self, source: &Image, source_level: u32, target: &Image, target_level: u32) {
        let corners = |image: &Image, level| {
            let [x, y, z] = image.desc.level_extent(level).map(|size| size as i32);
            [vk::Offset3D::default(), vk::Offset3D { x, y, z }]
        };
        let region = vk::ImageBlit {
            src_subresource: source.desc.subresource(source_level),
            src_offsets: corners(source, source_level),
            dst_subresource: target.desc.subresource(target_level),
            dst_offsets: corners(target, target_level),
        };
        unsafe {
            self.device.cmd_blit_image(
                self.raw,
                source.raw,
                GENERAL,
                target.raw,
                GENERAL,
                &[region],
                vk::Filter::LINEAR,
            )
        };
        self.barrier();
    }

    pub fn fill_mipmaps(&self, image: &Image) {
        (1..image.desc.levels).for_each(|level| self.blit(image, level - 1, image, level));
    }
}
