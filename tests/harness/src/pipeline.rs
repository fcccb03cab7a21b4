//! Descriptor sets, render passes and pipelines.

use ash::{Device, vk};

use crate::{Buffer, Gpu, Image};

const GENERAL: vk::ImageLayout = vk::ImageLayout::GENERAL;

/// What one binding holds. Bindings are numbered from 0, and every stage sees them.
#[derive(Clone, Copy)]
pub enum Descriptor<'a> {
    Uniform(Buffer),
    /// This many bytes, at a dynamic offset.
    DynamicUniform(Buffer, u64),
    Storage(Buffer),
    Texture(&'a Image, vk::Sampler),
    Textures(&'a [Image], vk::Sampler),
    StorageImage(&'a Image),
    /// Only fragment shaders see it.
    InputAttachment(&'a Image),
}

#[derive(Clone, Copy)]
pub struct Set {
    pub raw: vk::DescriptorSet,
    pub layout: vk::DescriptorSetLayout,
}

#[derive(Clone, Copy, Default)]
pub struct PassDesc<'a> {
    pub colors: &'a [Image],
    /// None, or one for each colour.
    pub resolves: &'a [Image],
    pub depth: Option<Image>,
    /// Clears colours to this, depth to 1 and stencil to 0. Without it, attachments are loaded.
    pub clear: Option<[f32; 4]>,
    /// Depth and multisampled colours are not stored.
    pub transient: bool,
}

/// A render pass of one subpass, with its framebuffer.
#[derive(Clone)]
pub struct Pass {
    pub raw: vk::RenderPass,
    pub framebuffer: vk::Framebuffer,
    pub area: vk::Rect2D,
    pub clear_values: Vec<vk::ClearValue>,
    pub colors: usize,
    pub samples: u32,
}

pub const ALPHA_BLEND: vk::PipelineColorBlendAttachmentState = vk::PipelineColorBlendAttachmentState {
    blend_enable: vk::TRUE,
    src_color_blend_factor: vk::BlendFactor::SRC_ALPHA,
    dst_color_blend_factor: vk::BlendFactor::ONE_MINUS_SRC_ALPHA,
    color_blend_op: vk::BlendOp::ADD,
    src_alpha_blend_factor: vk::BlendFactor::ONE,
    dst_alpha_blend_factor: vk::BlendFactor::ONE_MINUS_SRC_ALPHA,
    alpha_blend_op: vk::BlendOp::ADD,
    color_write_mask: vk::ColorComponentFlags::RGBA,
};

/// The state of a graphics pipeline. Viewport and scissor are dynamic, and there are 128 bytes of push constants.
#[derive(Clone, Copy)]
pub struct Graphics<'a> {
    pub vertex: &'a [u32],
    /// Empty for none.
    pub fragment: &'a [u32],
    pub other_stages: &'a [(vk::ShaderStageFlags, &'a [u32])],
    /// For the constants with the ids 0, 1 and so on.
    pub specialization: &'a [u32],
    pub sets: &'a [Set],
    /// For each vertex buffer, its rate and the formats that it packs. Locations count on across buffers.
    pub buffers: &'a [(vk::VertexInputRate, &'a [vk::Format])],
    pub topology: vk::PrimitiveTopology,
    pub primitive_restart: bool,
    pub patch_points: u32,
    pub raster: vk::PipelineRasterizationStateCreateInfo<'a>,
    /// The number of samples is the pass's.
    pub multisample: vk::PipelineMultisampleStateCreateInfo<'a>,
    /// By default, it keeps the nearest.
    pub depth_stencil: vk::PipelineDepthStencilStateCreateInfo<'a>,
    pub blend: vk::PipelineColorBlendAttachmentState,
    pub dynamic: &'a [vk::DynamicState],
    pub subpass: u32,
    pub cache: vk::PipelineCache,
}

impl<'a> Graphics<'a> {
    pub fn new(vertex: &'a [u32], fragment: &'a [u32]) -> Graphics<'a> {
        Graphics {
            vertex,
            fragment,
            other_stages: &[],
            specialization: &[],
            sets: &[],
            buffers: &[],
            topology: vk::PrimitiveTopology::TRIANGLE_LIST,
            primitive_restart: false,
            patch_points: 3,
            raster: vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0),
            multisample: vk::PipelineMultisampleStateCreateInfo::default(),
            depth_stencil: vk::PipelineDepthStencilStateCreateInfo::default()
                .depth_test_enable(true)
                .depth_write_enable(true)
                .depth_compare_op(vk::CompareOp::LESS),
            blend: vk::PipelineColorBlendAttachmentState { blend_enable: vk::FALSE, ..ALPHA_BLEND },
            dynamic: &[],
            subpass: 0,
            cache: vk::PipelineCache::null(),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Pipeline {
    pub raw: vk::Pipeline,
    pub layout: vk::PipelineLayout,
    pub bind_point: vk::PipelineBindPoint,
}

impl Gpu {
    pub fn set(&self, descriptors: &[Descriptor]) -> Set {
        use vk::DescriptorType as Type;
        let buffer = |buffer: Buffer, range| vec![vk::DescriptorBufferInfo { buffer: buffer.raw, offset: 0, range }];
        let images = |images: &[Image], sampler| {
            let info =
                |image: &Image| vk::DescriptorImageInfo { sampler, image_view: image.view, image_layout: GENERAL };
            Vec::from_iter(images.iter().map(info))
        };
        let contents = Vec::from_iter(descriptors.iter().map(|&descriptor| match descriptor {
            Descriptor::Uniform(whole) => (Type::UNIFORM_BUFFER, buffer(whole, vk::WHOLE_SIZE), vec![]),
            Descriptor::DynamicUniform(part, range) => (Type::UNIFORM_BUFFER_DYNAMIC, buffer(part, range), vec![]),
            Descriptor::Storage(whole) => (Type::STORAGE_BUFFER, buffer(whole, vk::WHOLE_SIZE), vec![]),
            Descriptor::Texture(image, sampler) => (Type::COMBINED_IMAGE_SAMPLER, vec![], images(&[*image], sampler)),
            Descriptor::Textures(array, sampler) => (Type::COMBINED_IMAGE_SAMPLER, vec![], images(array, sampler)),
            Descriptor::InputAttachment(image) => {
                (Type::INPUT_ATTACHMENT, vec![], images(&[*image], vk::Sampler::null()))
            }
            Descriptor::StorageImage(image) => (Type::STORAGE_IMAGE, vec![], images(&[*image], vk::Sampler::null())),
        }));
        let (mut bindings, mut sizes, mut writes) = (Vec::new(), Vec::new(), Vec::new());
        for (binding, &(ty, ref buffers, ref images)) in (0..).zip(&contents) {
            let descriptor_count = (buffers.len() + images.len()) as u32;
            let stages =
                if ty == Type::INPUT_ATTACHMENT { vk::ShaderStageFlags::FRAGMENT } else { vk::ShaderStageFlags::ALL };
            let layout = vk::DescriptorSetLayoutBinding::default().stage_flags(stages);
            bindings.push(layout.binding(binding).descriptor_type(ty).descriptor_count(descriptor_count));
            sizes.push(vk::DescriptorPoolSize { ty, descriptor_count });
            let write = vk::WriteDescriptorSet::default().dst_binding(binding).descriptor_type(ty);
            writes.push(if images.is_empty() { write.buffer_info(buffers) } else { write.image_info(images) });
        }
        let device = &self.device;
        let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        let layout = self
            .keep(unsafe { device.create_descriptor_set_layout(&info, None) }, Device::destroy_descriptor_set_layout);
        let Set { raw, .. } = self.empty_set(layout, &sizes);
        writes.iter_mut().for_each(|write| write.dst_set = raw);
        unsafe { device.update_descriptor_sets(&writes, &[]) };
        Set { raw, layout }
    }

    /// A set in a pool of its own.
    pub fn empty_set(&self, layout: vk::DescriptorSetLayout, sizes: &[vk::DescriptorPoolSize]) -> Set {
        let device = &self.device;
        let info = vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(sizes);
        let pool = self.keep(unsafe { device.create_descriptor_pool(&info, None) }, Device::destroy_descriptor_pool);
        let info =
            vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(std::slice::from_ref(&layout));
        let raw = unsafe { device.allocate_descriptor_sets(&info) }.unwrap()[0];
        Set { raw, layout }
    }

    pub fn pass(&self, desc: &PassDesc) -> Pass {
        let images = [desc.colors, desc.resolves, desc.depth.as_slice()].concat();
        let load = if desc.clear.is_some() { vk::AttachmentLoadOp::CLEAR } else { vk::AttachmentLoadOp::LOAD };
        let (mut attachments, mut clear_values) = (Vec::new(), Vec::new());
        for Image { desc: image, .. } in &images {
            let color = image.aspects() == vk::ImageAspectFlags::COLOR;
            let dropped = desc.transient && (!color || image.samples > 1);
            let store = if dropped { vk::AttachmentStoreOp::DONT_CARE } else { vk::AttachmentStoreOp::STORE };
            let attachment = vk::AttachmentDescription::default().initial_layout(GENERAL).final_layout(GENERAL);
            let attachment = attachment.format(image.format).samples(vk::SampleCountFlags::from_raw(image.samples));
            attachments.push(attachment.load_op(load).stencil_load_op(load).store_op(store).stencil_store_op(store));
            clear_values.push(match color {
                true => vk::ClearValue { color: vk::ClearColorValue { float32: desc.clear.unwrap_or_default() } },
                false => vk::ClearValue { depth_stencil: vk::ClearDepthStencilValue { depth: 1.0, stencil: 0 } },
            });
        }
        let references = Vec::from_iter(
            (0..images.len() as u32).map(|attachment| vk::AttachmentReference { attachment, layout: GENERAL }),
        );
        let (colors, rest) = references.split_at(desc.colors.len());
        let (resolves, depth) = rest.split_at(desc.resolves.len());
        let mut subpass = vk::SubpassDescription::default().color_attachments(colors);
        if !resolves.is_empty() {
            subpass = subpass.resolve_attachments(resolves);
        }
        if let [depth] = depth {
            subpass = subpass.depth_stencil_attachment(depth);
        }
        let info =
            vk::RenderPassCreateInfo::default().attachments(&attachments).subpasses(std::slice::from_ref(&subpass));
        let raw = self.keep(unsafe { self.device.create_render_pass(&info, None) }, Device::destroy_render_pass);

        let first = images[0].desc;
        let ([width, height, _], views) = (first.extent, Vec::from_iter(images.iter().map(|image| image.view)));
        let info = vk::FramebufferCreateInfo::default().render_pass(raw).attachments(&views);
        let info = info.width(width).height(height).layers(first.layers);
        let framebuffer =
            self.keep(unsafe { self.device.create_framebuffer(&info, None) }, Device::destroy_framebuffer);
        let area = vk::Extent2D { width, height }.into();
        Pass { raw, framebuffer, area, clear_values, colors: colors.len(), samples: first.samples }
    }

    pub fn graphics(&self, pass: &Pass, desc: &Graphics) -> Pipeline {
        self.graphics_by(pass, desc, |info| self.create_graphics(desc.cache, info))
    }

    pub fn create_graphics(&self, cache: vk::PipelineCache, info: vk::GraphicsPipelineCreateInfo) -> vk::Pipeline {
        self.keep_pipeline(unsafe { self.device.create_graphics_pipelines(cache, &[info], None) })
    }

    /// Has `create` make the pipeline from its create-info.
    pub fn graphics_by(
        &self,
        pass: &Pass,
        desc: &Graphics,
        create: impl FnOnce(vk::GraphicsPipelineCreateInfo) -> vk::Pipeline,
    ) -> Pipeline {
        let entries = specialization_entries(desc.specialization);
        let specialization =
            vk::SpecializationInfo::default().map_entries(&entries).data(bytemuck::cast_slice(desc.specialization));
        let stages = [(vk::ShaderStageFlags::VERTEX, desc.vertex), (vk::ShaderStageFlags::FRAGMENT, desc.fragment)];
        let stages = stages.iter().chain(desc.other_stages).filter(|(_, code)| !code.is_empty());
        let stages =
            Vec::from_iter(stages.map(|&(stage, code)| self.stage(stage, code).specialization_info(&specialization)));

        let (mut bindings, mut attributes) = (Vec::new(), Vec::new());
        for (binding, &(input_rate, formats)) in (0..).zip(desc.buffers) {
            let mut offset = 0;
            for &format in formats {
                let location = attributes.len() as u32;
                attributes.push(vk::VertexInputAttributeDescription { location, binding, format, offset });
                offset += crate::ImageDesc::texture(format, [1, 1]).level_bytes(0) as u32;
            }
            bindings.push(vk::VertexInputBindingDescription { binding, stride: offset, input_rate });
        }
        let input = vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_binding_descriptions(&bindings)
            .vertex_attribute_descriptions(&attributes);
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
            .topology(desc.topology)
            .primitive_restart_enable(desc.primitive_restart);
        let tessellation = vk::PipelineTessellationStateCreateInfo::default().patch_control_points(desc.patch_points);
        let viewport = vk::PipelineViewportStateCreateInfo::default().viewport_count(1).scissor_count(1);
        let multisample = desc.multisample.rasterization_samples(vk::SampleCountFlags::from_raw(pass.samples));
        let blends = vec![desc.blend; pass.colors];
        let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&blends);
        let states = [&[vk::DynamicState::VIEWPORT, vk::DynamicState::SCISSOR], desc.dynamic].concat();
        let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(&states);
        let layout = self.layout(desc.sets);
        let info = vk::GraphicsPipelineCreateInfo::default()
            .stages(&stages)
            .vertex_input_state(&input)
            .input_assembly_state(&assembly)
            .tessellation_state(&tessellation)
            .viewport_state(&viewport)
            .rasterization_state(&desc.raster)
            .multisample_state(&multisample)
            .depth_stencil_state(&desc.depth_stencil)
            .color_blend_state(&blend)
            .dynamic_state(&dynamic)
            .layout(layout)
            .render_pass(pass.raw)
            .subpass(desc.subpass);
        Pipeline { raw: create(info), layout, bind_point: vk::PipelineBindPoint::GRAPHICS }
    }

    pub fn compute(&self, code: &[u32], sets: &[Set]) -> Pipeline {
        let layout = self.layout(sets);
        let info = vk::ComputePipelineCreateInfo::default()
            .stage(self.stage(vk::ShaderStageFlags::COMPUTE, code))
            .layout(layout);
        let created = unsafe { self.device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None) };
        Pipeline { raw: self.keep_pipeline(created), layout, bind_point: vk::PipelineBindPoint::COMPUTE }
    }

    /// A module, and its entry point `main`.
    pub fn stage(&self, stage: vk::ShaderStageFlags, code: &[u32]) -> vk::PipelineShaderStageCreateInfo<'static> {
        let info = vk::ShaderModuleCreateInfo::default().code(code);
        let module = self.keep(unsafe { self.device.create_shader_module(&info, None) }, Device::destroy_shader_module);
        vk::PipelineShaderStageCreateInfo::default().stage(stage).module(module).name(c"main")
    }

    /// These sets, and 128 bytes of push constants.
    pub fn layout(&self, sets: &[Set]) -> vk::PipelineLayout {
        let layouts = Vec::from_iter(sets.iter().map(|set| set.layout));
        let push = [vk::PushConstantRange { stage_flags: vk::ShaderStageFlags::ALL, offset: 0, size: 128 }];
        let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&layouts).push_constant_ranges(&push);
        self.keep(unsafe { self.device.create_pipeline_layout(&info, None) }, Device::destroy_pipeline_layout)
    }

    fn keep_pipeline(&self, created: Result<Vec<vk::Pipeline>, (Vec<vk::Pipeline>, vk::Result)>) -> vk::Pipeline {
        self.keep(created.map(|pipelines| pipelines[0]).map_err(|(_, error)| error), Device::destroy_pipeline)
    }
}

fn specialization_entries(values: &[u32]) -> Vec<vk::SpecializationMapEntry> {
    (0..values.len() as u32).map(|id| vk::SpecializationMapEntry { constant_id: id, offset: 4 * id, size: 4 }).collect()
}
