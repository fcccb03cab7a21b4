//! Beginning and ending render passes, of either kind, and clears within them.

use std::sync::Arc;

use ash::vk;
use cranepipe_render::state::Rect;
use cranepipe_render::{Attachment, ClearRect, ClearTarget, Load, Rendering};
use cranepipe_texel::{Aspect, Aspects};

use super::CommandBuffer;
use crate::ffi::{Object, array, entry_points, find};
use crate::image::aspects;
use crate::pipeline::state::rect;
use crate::render_pass::{RenderPass, Target, resolve_mode};

/// The value as shaders see it.
pub unsafe fn clear_value(value: &vk::ClearValue, aspect: Aspect) -> [u32; 4] {
    match aspect {
        Aspect::Color => value.color.uint32,
        Aspect::Depth => [value.depth_stencil.depth.to_bits(), 0, 0, 0],
        Aspect::Stencil => [value.depth_stencil.stencil & 0xff, 0, 0, 0],
    }
}

unsafe fn area(whole: &vk::Rect2D, group: Option<&vk::DeviceGroupRenderPassBeginInfo>) -> Rect {
    rect(
        group
            .and_then(|group| array(group.device_render_area_count, group.p_device_render_areas).first())
            .unwrap_or(whole),
    )
}

/// A `VkRenderPass` that has begun.
pub struct ActivePass {
    pass: Arc<RenderPass>,
    subpass: usize,
    views: Vec<vk::ImageView>,
    clear_values: Vec<vk::ClearValue>,
    area: Rect,
    layers: u32,
}

impl ActivePass {
    unsafe fn attachment(&self, index: u32, aspect: Aspect, clear: bool) -> Option<Attachment> {
        let surface = self.views.get(index as usize)?.get().surface(aspect)?;
        let value = self.clear_values.get(index as usize).filter(|_| clear);
        let load = value.map_or(Load::Keep, |value| Load::Clear(clear_value(value, aspect)));
        Some(Attachment { surface, load, store: true, resolve: None })
    }

    unsafe fn target(&self, target: &Target, aspect: Aspect) -> Option<Attachment> {
        let clear =
            self.pass.clears(self.subpass, aspect).any(|(index, _, on_load)| on_load && index == target.attachment);
        let attachment = self.attachment(target.attachment, aspect, clear)?;
        let resolve = self.attachment(target.resolve, aspect, false).map(|resolve| resolve.surface);
        let mode = self.pass.subpasses[self.subpass].resolve_modes[aspect as usize];
        let store = self.pass.stores(self.subpass, target.attachment, aspect);
        Some(Attachment { store, resolve: resolve.zip(mode), ..attachment })
    }

    /// Passes of their own for the clears that the subpass cannot do as it loads its attachments.
    unsafe fn early_clears(&self) -> impl Iterator<Item = Rendering> {
        let subpass = &self.pass.subpasses[self.subpass];
        let overwritten = |index| subpass.colors.iter().any(|target| target.resolve == index);
        let clears = Aspects::all()
            .each()
            .flat_map(|aspect| self.pass.clears(self.subpass, aspect).map(move |clear| (aspect, clear)));
        clears.filter_map(move |(aspect, (index, views, on_load))| {
            let attachment = self.attachment(index, aspect, true).filter(|_| !on_load && !overwritten(index))?;
            let mut rendering = self.empty(views & subpass.view_mask);
            match aspect {
                Aspect::Color => rendering.colors.push(Some(attachment)),
                Aspect::Depth => rendering.depth = Some(attachment),
                Aspect::Stencil => rendering.stencil = Some(attachment),
            }
            Some(rendering)
        })
    }

    fn empty(&self, view_mask: u32) -> Rendering {
        Rendering { area: self.area, layers: self.layers, view_mask, ..Rendering::default() }
    }
}

impl CommandBuffer {
    fn begin_rendering(&mut self, rendering: Rendering) {
        self.view_mask = rendering.view_mask;
        self.recorder.begin_rendering(rendering);
    }

    unsafe fn begin_subpass(&mut self, active: ActivePass) {
        for clear in active.early_clears() {
            self.begin_rendering(clear);
            vkCmdEndRendering(self);
        }
        let subpass = &active.pass.subpasses[active.subpass];
        self.begin_rendering(Rendering {
            colors: subpass.colors.iter().map(|target| active.target(target, Aspect::Color)).collect(),
            depth: active.target(&subpass.depth_stencil, Aspect::Depth),
            stencil: active.target(&subpass.depth_stencil, Aspect::Stencil),
            ..active.empty(subpass.view_mask)
        });
        self.render_pass = Some(active);
    }
}

/// A pass that is suspended and resumed becomes two, of which the first loads and the second stores and resolves.
unsafe fn attachment(
    info: &vk::RenderingAttachmentInfo,
    aspect: Aspect,
    flags: vk::RenderingFlags,
) -> Option<Attachment> {
    let (first, last) =
        (!flags.contains(vk::RenderingFlags::RESUMING), !flags.contains(vk::RenderingFlags::SUSPENDING));
    let clear = first && info.load_op == vk::AttachmentLoadOp::CLEAR;
    let mode = resolve_mode(info.resolve_mode).filter(|_| last);
    Some(Attachment {
        surface: info.image_view.optional()?.surface(aspect)?,
        load: if clear { Load::Clear(clear_value(&info.clear_value, aspect)) } else { Load::Keep },
        store: !last || info.store_op != vk::AttachmentStoreOp::DONT_CARE,
        resolve: mode.and_then(|mode| Some((info.resolve_image_view.optional()?.surface(aspect)?, mode))),
    })
}

entry_points!(
    fn vkCmdBeginRendering(commands: &mut CommandBuffer, info: &vk::RenderingInfo) {
        let colors = array(info.color_attachment_count, info.p_color_attachments);
        commands.begin_rendering(Rendering {
            area: area(&info.render_area, find(info)),
            layers: info.layer_count,
            view_mask: info.view_mask,
            colors: colors.iter().map(|color| attachment(color, Aspect::Color, info.flags)).collect(),
            depth: info.p_depth_attachment.as_ref().and_then(|depth| attachment(depth, Aspect::Depth, info.flags)),
            stencil: info
                .p_stencil_attachment
                .as_ref()
                .and_then(|stencil| attachment(stencil, Aspect::Stencil, info.flags)),
        });
    }

    fn vkCmdEndRendering(commands: &mut CommandBuffer) {
        (commands.view_mask, commands.render_pass) = (0, None);
        commands.recorder.end_rendering();
    }

    /// The pipelines that draw must repeat these locations, so they are taken from there.
    fn vkCmdSetRenderingAttachmentLocationsKHR(_commands: &mut CommandBuffer) {}

    /// Shaders read input attachments through their descriptors alone.
    fn vkCmdSetRenderingInputAttachmentIndicesKHR(_commands: &mut CommandBuffer) {}

    fn vkCmdBeginRenderPass2(commands: &mut CommandBuffer, info: &vk::RenderPassBeginInfo) {
        let framebuffer = info.framebuffer.get();
        let late = find::<vk::RenderPassAttachmentBeginInfo>(info)
            .map_or(&[][..], |late| array(late.attachment_count, late.p_attachments));
        commands.begin_subpass(ActivePass {
            pass: info.render_pass.get().clone(),
            subpass: 0,
            views: [&framebuffer.views, late].concat(),
            clear_values: array(info.clear_value_count, info.p_clear_values).to_vec(),
            area: area(&info.render_area, find(info)),
            layers: framebuffer.layers,
        });
    }

    fn vkCmdBeginRenderPass(commands: &mut CommandBuffer, info: &vk::RenderPassBeginInfo) {
        vkCmdBeginRenderPass2(commands, info);
    }

    fn vkCmdNextSubpass2(commands: &mut CommandBuffer) {
        let Some(active) = commands.render_pass.take() else { return };
        vkCmdEndRendering(commands);
        commands.begin_subpass(ActivePass { subpass: active.subpass + 1, ..active });
    }

    fn vkCmdNextSubpass(commands: &mut CommandBuffer) {
        vkCmdNextSubpass2(commands);
    }

    fn vkCmdEndRenderPass2(commands: &mut CommandBuffer) {
        vkCmdEndRendering(commands);
    }

    fn vkCmdEndRenderPass(commands: &mut CommandBuffer) {
        vkCmdEndRendering(commands);
    }

    fn vkCmdClearAttachments(
        commands: &mut CommandBuffer,
        count: u32,
        clears: *const vk::ClearAttachment,
        rect_count: u32,
        rects: *const vk::ClearRect,
    ) {
        for (clear, aspect) in array(count, clears)
            .iter()
            .flat_map(|clear| aspects(clear.aspect_mask).each().map(move |aspect| (clear, aspect)))
        {
            let target = match aspect {
                Aspect::Color => ClearTarget::Color(clear.color_attachment),
                Aspect::Depth => ClearTarget::Depth,
                Aspect::Stencil => ClearTarget::Stencil,
            };
            for place in array(rect_count, rects) {
                let place = ClearRect {
                    rect: rect(&place.rect),
                    first_layer: place.base_array_layer,
                    layers: place.layer_count,
                };
                commands.recorder.clear_attachment(target, clear_value(&clear.clear_value, aspect), place);
            }
        }
    }
);
