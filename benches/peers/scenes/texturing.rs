//! Scenes whose time goes into sampling.

use cranepipe_harness::{Descriptor, Graphics, ImageDesc, vk};
use glam::{Vec2, Vec3, vec2, vec3};

use super::{RGBA8, Stage, Work, shader};
use crate::assets;

fn filtered(filter: vk::Filter) -> vk::SamplerCreateInfo<'static> {
    assets::sampler_info(filter, vk::SamplerAddressMode::REPEAT)
}

/// The inside of a square tunnel, whose walls run from magnified to far minified.
fn tunnel<'a>(stage: &'a Stage, format: vk::Format, size: u32, sampler: vk::SamplerCreateInfo) -> Option<Work<'a>> {
    let gpu = stage.gpu;
    let (color, pass) = stage.target(if format == vk::Format::R8G8B8A8_SRGB { format } else { RGBA8 }, false);
    let (textures, sampler) =
        ([0, 1, 2, 3].map(|seed| assets::texture(gpu, format, size, seed)), gpu.sampler(&sampler));
    let sets = [gpu.set(&textures.each_ref().map(|texture| Descriptor::Texture(texture, sampler)))];
    let (vertex, fragment) = (shader!(tunnel.vert), shader!(tunnel.frag));
    let pipeline = gpu.graphics(&pass, &Graphics { sets: &sets, ..Graphics::new(&vertex, &fragment) });
    let camera = stage.camera(vec3(0.6, 0.4, 9.0));
    stage.work(color, move |commands| {
        commands.render(&pass, || {
            commands.bind(&pipeline, &sets);
            commands.push(&pipeline, &camera);
            commands.draw(6, 4);
        });
    })
}

pub fn trilinear<'a>(stage: &'a Stage) -> Option<Work<'a>> {
    tunnel(stage, RGBA8, 1024, filtered(vk::Filter::LINEAR))
}

pub fn magnified<'a>(stage: &'a Stage) -> Option<Work<'a>> {
    tunnel(stage, RGBA8, 128, filtered(vk::Filter::LINEAR).max_lod(0.0))
}

pub fn nearest<'a>(stage: &'a Stage) -> Option<Work<'a>> {
    tunnel(stage, RGBA8, 512, filtered(vk::Filter::NEAREST))
}

pub fn anisotropic<'a>(stage: &'a Stage) -> Option<Work<'a>> {
    (stage.gpu.features().sampler_anisotropy == vk::TRUE).then_some(())?;
    tunnel(stage, RGBA8, 1024, filtered(vk::Filter::LINEAR).anisotropy_enable(true).max_anisotropy(8.0))
}

pub fn srgb<'a>(stage: &'a Stage) -> Option<Work<'a>> {
    tunnel(stage, vk::Format::R8G8B8A8_SRGB, 1024, filtered(vk::Filter::LINEAR))
}

pub fn half_float<'a>(stage: &'a Stage) -> Option<Work<'a>> {
    tunnel(stage, vk::Format::R16G16B16A16_SFLOAT, 1024, filtered(vk::Filter::LINEAR))
}

pub fn compressed<'a>(stage: &'a Stage) -> Option<Work<'a>> {
    (stage.gpu.features().texture_compression_bc == vk::TRUE).then_some(())?;
    tunnel(stage, vk::Format::BC1_RGB_UNORM_BLOCK, 1024, filtered(vk::Filter::LINEAR))
}

/// A smooth colour for each point of space.
fn field(point: Vec3) -> [u8; 4] {
    assets::bytes((0.5 + 0.4 * (point * 5.0 + point.length() * vec3(1.0, 3.0, 5.0)).map(f32::sin)).extend(1.0))
}

pub fn cube<'a>(stage: &'a Stage) -> Option<Work<'a>> {
    let direction = |face: usize, at: Vec2| {
        let Vec2 { x: s, y: t } = 2.0 * at - 1.0;
        Vec3::from([[1.0, -t, -s], [-1.0, -t, s], [s, 1.0, t], [s, -1.0, -t], [s, -t, 1.0], [-s, -t, -1.0]][face])
    };
    let texels =
        Vec::from_iter((0..6).flat_map(|face| assets::grid([256; 2], |at| field(direction(face, at).normalize()))));
    let desc =
        ImageDesc { kind: vk::ImageViewType::CUBE, layers: 6, ..ImageDesc::texture(RGBA8, [256; 2]).mipmapped() };
    let set = stage.gpu.set(&[Descriptor::Texture(&stage.gpu.texture(desc, &texels), assets::clamped(stage.gpu))]);
    stage.full_screen(RGBA8, &shader!(screen + cube.frag), vec![set], 0)
}

pub fn volume<'a>(stage: &'a Stage) -> Option<Work<'a>> {
    let texels = assets::grid([64, 64 * 64], |at| field(vec2(at.x, (at.y * 64.0).fract()).extend(at.y) * 2.0));
    let desc = ImageDesc { kind: vk::ImageViewType::TYPE_3D, extent: [64; 3], ..ImageDesc::texture(RGBA8, [64; 2]) };
    let set = stage.gpu.set(&[Descriptor::Texture(&stage.gpu.texture(desc, &texels), assets::clamped(stage.gpu))]);
    stage.full_screen(RGBA8, &shader!(screen + volume.frag), vec![set], 0)
}

fn layers<'a>(stage: &'a Stage, fragment: &[u32]) -> Option<Work<'a>> {
    let textures = Vec::from_iter((0..16).map(|seed| assets::texture(stage.gpu, RGBA8, 256, seed)));
    let set = stage.gpu.set(&[Descriptor::Textures(&textures, assets::trilinear(stage.gpu))]);
    stage.full_screen(RGBA8, fragment, vec![set], 16)
}

pub fn sampler_loop<'a>(stage: &'a Stage) -> Option<Work<'a>> {
    layers(stage, &shader!(screen + layers.frag, "-DCOUNT=16"))
}

pub fn sampler_index<'a>(stage: &'a Stage) -> Option<Work<'a>> {
    layers(stage, &shader!(screen + layers.frag, "-DCOUNT=parameter"))
}

pub fn non_uniform<'a>(stage: &'a Stage) -> Option<Work<'a>> {
    (stage.gpu.features_1_2.shader_sampled_image_array_non_uniform_indexing == vk::TRUE).then_some(())?;
    layers(stage, &shader!(patchwork.frag))
}
