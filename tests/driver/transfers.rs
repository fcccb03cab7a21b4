//! Copies, blits, resolves, fills and clears.

use cranepipe_harness::*;

use crate::common::*;

const GENERAL: vk::ImageLayout = vk::ImageLayout::GENERAL;

#[test]
fn buffers_are_filled_updated_and_copied_in_order() {
    let gpu = gpu();
    let [first, second] = [0u32, 1].map(|word| gpu.buffer(&[word; 6]));
    gpu.run(|c| unsafe {
        c.device.cmd_fill_buffer(c.raw, first.raw, 8, vk::WHOLE_SIZE, 7);
        c.barrier();
        c.device.cmd_update_buffer(c.raw, first.raw, 12, &9u32.to_le_bytes());
        c.barrier();
        c.device.cmd_copy_buffer(
            c.raw,
            first.raw,
            second.raw,
            &[vk::BufferCopy { src_offset: 4, dst_offset: 8, size: 12 }],
        );
        c.barrier();
    });
    assert_eq!([first, second].map(|buffer| gpu.read::<u32>(buffer)), [[0, 0, 7, 9, 7, 7], [1, 1, 0, 7, 9, 1]]);
}

#[test]
fn regions_are_copied_from_padded_rows_and_between_layers() {
    let gpu = gpu();
    let flat = ImageDesc::texture(vk::Format::R32_UINT, [3, 2]);
    let layers = gpu.image(ImageDesc { kind: vk::ImageViewType::TYPE_2D_ARRAY, layers: 2, ..flat });
    let picture = gpu.texture(flat, &[0u32; 6]);
    let rows = gpu.buffer(&Vec::from_iter(0..32u32));
    gpu.run(|c| unsafe {
        let region = layers.region(0).buffer_offset(4).buffer_row_length(5).buffer_image_height(3);
        c.device.cmd_copy_buffer_to_image(c.raw, rows.raw, layers.raw, GENERAL, &[region]);
        c.barrier();
        let region = vk::ImageCopy {
            src_subresource: flat.subresource(0).base_array_layer(1),
            src_offset: vk::Offset3D { x: 1, y: 1, z: 0 },
            dst_subresource: flat.subresource(0),
            dst_offset: vk::Offset3D::default(),
            extent: vk::Extent3D { width: 2, height: 1, depth: 1 },
        };
        c.device.cmd_copy_image(c.raw, layers.raw, GENERAL, picture.raw, GENERAL, &[region]);
        c.barrier();
    });
    assert_eq!(gpu.download::<u32>(&layers, 0), [1, 2, 3, 6, 7, 8, 16, 17, 18, 21, 22, 23]);
    assert_eq!(gpu.download::<u32>(&picture, 0), [22, 23, 0, 0, 0, 0]);
}

#[test]
fn blits_average_mirror_and_convert() {
    let gpu = gpu();
    let texels = Vec::from_iter((0..256).map(|i| [(i % 16) as f32 / 16.0, (i / 16) as f32 / 16.0, 0.0, 1.0]));
    let source = gpu.texture(ImageDesc::texture(FLOAT4, [16, 16]), &texels);
    let target = gpu.image(ImageDesc::texture(RGBA8, [8, 8]));
    let corner = |x, y, z| vk::Offset3D { x, y, z };
    let region = vk::ImageBlit {
        src_subresource: source.desc.subresource(0),
        src_offsets: [corner(16, 0, 0), corner(0, 16, 1)],
        dst_subresource: target.desc.subresource(0),
        dst_offsets: [corner(0, 0, 0), corner(8, 8, 1)],
    };
    gpu.run(|c| unsafe {
        c.device.cmd_blit_image(c.raw, source.raw, GENERAL, target.raw, GENERAL, &[region], vk::Filter::LINEAR)
    });
    expect_image(&gpu, &target, |x, y| [(15.5 - 2.0 * x) / 16.0, (2.0 * y - 0.5) / 16.0, 0.0, 1.0]);
}

#[test]
fn clears_reach_their_levels_samples_and_aspects() {
    let gpu = gpu();
    let levels = gpu.texture(ImageDesc::texture(RGBA8, [4, 4]).mipmapped(), &[[9u8; 4]; 16]);
    let samples = gpu.image(ImageDesc { samples: 4, ..ImageDesc::attachment(RGBA8, [4, 4]) });
    let [resolved, depth] =
        [RGBA8, vk::Format::D32_SFLOAT_S8_UINT].map(|format| gpu.image(ImageDesc::attachment(format, [4, 4])));
    gpu.run(|c| unsafe {
        let red = vk::ClearColorValue { float32: RED };
        let upper = levels.desc.range().base_mip_level(1).level_count(vk::REMAINING_MIP_LEVELS);
        c.device.cmd_clear_color_image(c.raw, levels.raw, GENERAL, &red, &[upper]);
        c.device.cmd_clear_color_image(c.raw, samples.raw, GENERAL, &red, &[samples.desc.range()]);
        let value = vk::ClearDepthStencilValue { depth: 0.25, stencil: 3 };
        c.device.cmd_clear_depth_stencil_image(c.raw, depth.raw, GENERAL, &value, &[depth.desc.range()]);
        c.barrier();
        let whole = resolved.region(0);
        let region = vk::ImageResolve::default()
            .src_subresource(whole.image_subresource)
            .dst_subresource(whole.image_subresource);
        c.device.cmd_resolve_image(
            c.raw,
            samples.raw,
            GENERAL,
            resolved.raw,
            GENERAL,
            &[region.extent(whole.image_extent)],
        );
        c.barrier();
    });
    assert_eq!(
        [0, 1, 2].map(|level| gpu.download::<[u8; 4]>(&levels, level)[0]),
        [[9; 4], [255, 0, 0, 255], [255, 0, 0, 255]]
    );
    expect_image(&gpu, &resolved, |_, _| RED);
    assert_eq!(gpu.download::<f32>(&depth, 0), [0.25; 16]);
}
