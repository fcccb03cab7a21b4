//! Render passes and framebuffers. Each subpass becomes one pass of dynamic rendering.

use std::sync::Arc;

use ash::vk;
use cranepipe_texel::{Aspect, Resolve};

use crate::device::Device;
use crate::ffi::{Allocator, Out, Owned, Result, array, entry_points, find};

/// What happens to one aspect of an attachment at the start and the end of the render pass.
#[derive(Clone, Copy)]
struct Operations {
    clear: bool,
    store: bool,
}

/// By aspect.
struct Description([Operations; 3]);

impl Description {
    fn new(
        flags: vk::AttachmentDescriptionFlags,
        main: (vk::AttachmentLoadOp, vk::AttachmentStoreOp),
        stencil: (vk::AttachmentLoadOp, vk::AttachmentStoreOp),
    ) -> Description {
        Description([main, main, stencil].map(|(load, store)| Operations {
            clear: load == vk::AttachmentLoadOp::CLEAR,
            store: store != vk::AttachmentStoreOp::DONT_CARE
                || flags.contains(vk::AttachmentDescriptionFlags::MAY_ALIAS),
        }))
    }
}

/// An attachment that is drawn into, and the one that it is resolved into.
#[derive(Clone, Copy)]
pub struct Target {
    pub attachment: u32,
    pub resolve: u32,
}

pub struct Subpass {
    pub view_mask: u32,
    pub colors: Vec<Target>,
    pub depth_stencil: Target,
    /// By aspect.
    pub resolve_modes: [Option<Resolve>; 3],
    inputs: Vec<u32>,
}

impl Subpass {
    fn new(view_mask: u32, inputs: Vec<u32>, colors: Vec<u32>, resolves: Vec<u32>, depth_stencil: Vec<u32>) -> Subpass {
        let or_unused = |attachment: Option<&u32>| attachment.copied().unwrap_or(vk::ATTACHMENT_UNUSED);
        let target = |(index, attachment)| Target { attachment, resolve: or_unused(resolves.get(index)) };
        Subpass {
            view_mask,
            colors: colors.into_iter().enumerate().map(target).collect(),
            depth_stencil: Target { attachment: or_unused(depth_stencil.first()), resolve: vk::ATTACHMENT_UNUSED },
            resolve_modes: [Some(Resolve::Average), None, None],
            inputs,
        }
    }

    /// It may name an attachment more than once, and names `VK_ATTACHMENT_UNUSED` too.
    fn attachments(&self) -> impl Iterator<Item = u32> {
        let targets = self.colors.iter().chain([&self.depth_stencil]);
        targets.flat_map(|target| [target.attachment, target.resolve]).chain(self.inputs.iter().copied())
    }

    pub fn draws_color(&self) -> bool {
        self.colors.iter().any(|target| target.attachment != vk::ATTACHMENT_UNUSED)
    }
}

pub struct RenderPass {
    descriptions: Vec<Description>,
    pub subpasses: Vec<Subpass>,
    /// For each subpass, the attachments whose first use it is, each with the views in which it is.
    first_uses: Vec<Vec<(u32, u32)>>,
    /// For each attachment, the last subpass that uses it.
    last_uses: Vec<usize>,
}

impl RenderPass {
    fn new(descriptions: Vec<Description>, subpasses: Vec<Subpass>) -> RenderPass {
        let (mut used_views, mut last_uses) = (vec![0; descriptions.len()], vec![0; descriptions.len()]);
        let mut first_uses = vec![Vec::new(); subpasses.len()];
        for (index, subpass) in subpasses.iter().enumerate() {
            for attachment in subpass.attachments() {
                let Some(used) = used_views.get_mut(attachment as usize) else { continue };
                let fresh = subpass.view_mask.max(1) & !*used;
                first_uses[index].extend((fresh != 0).then_some((attachment, fresh)));
                *used |= fresh;
                last_uses[attachment as usize] = index;
            }
        }
        RenderPass { descriptions, subpasses, first_uses, last_uses }
    }

    /// The attachments that a subpass clears in this aspect: each with its views, and whether the subpass's own pass
    /// can do that as it loads the attachment.
    pub fn clears(&self, index: usize, aspect: Aspect) -> impl Iterator<Item = (u32, u32, bool)> {
        let subpass = &self.subpasses[index];
        let cleared = move |first: &&(u32, u32)| self.descriptions[first.0 as usize].0[aspect as usize].clear;
        self.first_uses[index].iter().filter(cleared).map(move |&(attachment, views)| {
            let drawn =
                subpass.colors.iter().chain([&subpass.depth_stencil]).any(|target| target.attachment == attachment);
            (attachment, views, drawn && views == subpass.view_mask.max(1) && !subpass.inputs.contains(&attachment))
        })
    }

    pub fn stores(&self, subpass: usize, attachment: u32, aspect: Aspect) -> bool {
        self.descriptions[attachment as usize].0[aspect as usize].store || self.last_uses[attachment as usize] > subpass
    }
}

pub fn resolve_mode(mode: vk::ResolveModeFlags) -> Option<Resolve> {
    match mode {
        vk::ResolveModeFlags::SAMPLE_ZERO => Some(Resolve::First),
        vk::ResolveModeFlags::AVERAGE => Some(Resolve::Average),
        vk::ResolveModeFlags::MIN => Some(Resolve::Min),
        vk::ResolveModeFlags::MAX => Some(Resolve::Max),
        _ => None,
    }
}

pub struct Framebuffer {
    /// Empty if the views come when the render pass begins.
    pub views: Vec<vk::ImageView>,
    pub layers: u32,
}

/// Both versions of the create-info name their fields alike.
macro_rules! read_render_pass {
    ($info:ident, $view_mask:expr) => {{
        let descriptions = array($info.attachment_count, $info.p_attachments).iter().map(|info| {
            Description::new(info.flags, (info.load_op, info.store_op), (info.stencil_load_op, info.stencil_store_op))
        });
        let subpasses = array($info.subpass_count, $info.p_subpasses).iter().enumerate().map(|(index, info)| {
            let lists = [
                array(info.input_attachment_count, info.p_input_attachments),
                array(info.color_attachment_count, info.p_color_attachments),
                array(info.color_attachment_count, info.p_resolve_attachments),
                array(1, info.p_depth_stencil_attachment),
            ];
            let [inputs, colors, resolves, depth] = lists.map(|list| list.iter().map(|used| used.attachment).collect());
            Subpass::new($view_mask(index), inputs, colors, resolves, depth)
        });
        (Vec::from_iter(descriptions), Vec::from_iter(subpasses))
    }};
}

entry_points!(
    fn vkCreateRenderPass2(
        _device: &Device,
        info: &vk::RenderPassCreateInfo2,
        _allocator: Allocator,
        out: Out<Arc<RenderPass>>,
    ) -> Result {
        let infos = array(info.subpass_count, info.p_subpasses);
        let (descriptions, mut subpasses) = read_render_pass!(info, |index: usize| infos[index].view_mask);
        for (subpass, info) in subpasses.iter_mut().zip(infos) {
            if let Some(resolve) = find::<vk::SubpassDescriptionDepthStencilResolve>(info)
                && let Some(target) = resolve.p_depth_stencil_resolve_attachment.as_ref()
            {
                subpass.depth_stencil.resolve = target.attachment;
                subpass.resolve_modes[Aspect::Depth as usize] = resolve_mode(resolve.depth_resolve_mode);
                subpass.resolve_modes[Aspect::Stencil as usize] = resolve_mode(resolve.stencil_resolve_mode);
            }
        }
        out.put(Ok(Arc::new(RenderPass::new(descriptions, subpasses))))
    }

    fn vkCreateRenderPass(
        _device: &Device,
        info: &vk::RenderPassCreateInfo,
        _allocator: Allocator,
        out: Out<Arc<RenderPass>>,
    ) -> Result {
        let masks = find::<vk::RenderPassMultiviewCreateInfo>(info)
            .map_or(&[][..], |views| array(views.subpass_count, views.p_view_masks));
        let (descriptions, subpasses) = read_render_pass!(info, |index: usize| masks.get(index).copied().unwrap_or(0));
        out.put(Ok(Arc::new(RenderPass::new(descriptions, subpasses))))
    }

    fn vkDestroyRenderPass(_device: &Device, _pass: Option<Owned<Arc<RenderPass>>>, _allocator: Allocator) {}

    fn vkGetRenderingAreaGranularityKHR(_device: &Device, _info: *const (), out: &mut vk::Extent2D) {
        *out = vk::Extent2D { width: 1, height: 1 };
    }

    fn vkGetRenderAreaGranularity(device: &Device, _pass: &Arc<RenderPass>, out: &mut vk::Extent2D) {
        vkGetRenderingAreaGranularityKHR(device, std::ptr::null(), out);
    }

    fn vkCreateFramebuffer(
        _device: &Device,
        info: &vk::FramebufferCreateInfo,
        _allocator: Allocator,
        out: Out<Framebuffer>,
    ) -> Result {
        let count = if info.flags.contains(vk::FramebufferCreateFlags::IMAGELESS) { 0 } else { info.attachment_count };
        out.put(Ok(Framebuffer { views: array(count, info.p_attachments).to_vec(), layers: info.layers }))
    }

    fn vkDestroyFramebuffer(_device: &Device, _framebuffer: Option<Owned<Framebuffer>>, _allocator: Allocator) {}
);
