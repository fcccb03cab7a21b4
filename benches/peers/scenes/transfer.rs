//! Scenes without shaders.

use cranepipe_harness::{Image, ImageDesc, vk};

use super::{RGBA8, Stage, Work};
use crate::assets;

/// The pattern at twice the stage's size, up to what every driver allows.
fn source(stage: &Stage, mipmapped: bool) -> Image {
    let size = stage.size.map(|size| (2 * size).min(4096));
    let desc = ImageDesc::texture(RGBA8, size);
    let texels = assets::grid(size, |at| assets::bytes(assets::pattern(1, at)));
    stage.gpu.texture(if mipmapped { desc.mipmapped() } else { desc }, &texels)
}

pub fn copies<'a>(stage: &'a Stage) -> Option<Work<'a>> {
    let (gpu, first) = (stage.gpu, source(stage, false));
    let (second, [up, down]) = (gpu.image(first.desc), [(); 2].map(|()| gpu.buffer(&gpu.download::<u8>(&first, 0))));
    let (layout, layers) = (vk::ImageLayout::GENERAL, first.desc.subresource(0));
    let region =
        vk::ImageCopy::default().src_subresource(layers).dst_subresource(layers).extent(first.region(0).image_extent);
    stage.work(second, move |commands| {
        let grey = vk::ClearColorValue { float32: [0.25, 0.5, 0.75, 1.0] };
        // SAFETY: the image is in that layout.
        unsafe {
            commands.device.cmd_clear_color_image(commands.raw, second.raw, layout, &grey, &[second.desc.range()])
        };
        commands.copy_to_image(up, &first, 0);
        // SAFETY: both images are in that layout, and have the same shape.
        unsafe { commands.device.cmd_copy_image(commands.raw, first.raw, layout, second.raw, layout, &[region]) };
        commands.barrier();
        commands.copy_to_buffer(&second, 0, down);
    })
}

pub fn blit<'a>(stage: &'a Stage) -> Option<Work<'a>> {
    let source = source(stage, false);
    let target = stage.gpu.image(ImageDesc::texture(vk::Format::B8G8R8A8_UNORM, stage.size.map(|size| size * 3 / 2)));
    stage.work(target, move |commands| commands.blit(&source, 0, &target, 0))
}

pub fn mipmaps<'a>(stage: &'a Stage) -> Option<Work<'a>> {
    let image = source(stage, true);
    Some(Work {
        picture: stage.picture_of(image, 3),
        ..stage.work(image, move |commands| commands.fill_mipmaps(&image))?
    })
}
