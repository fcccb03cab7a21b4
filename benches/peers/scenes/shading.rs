//! Scenes whose time goes into fragments.

use bytemuck::{Pod, Zeroable};
use cranepipe_harness::{ALPHA_BLEND, Descriptor, Gpu, Graphics, Image, ImageDesc, PassDesc, Set, vk};
use glam::camera::rh::{proj, view};
use glam::{Quat, Vec2, Vec3, Vec4, vec2, vec3, vec4};

use super::{BACKGROUND, RGBA8, Stage, Work, shader};
use crate::assets::{self, Instance, Mesh};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Corner {
    position: Vec2,
    uv: Vec2,
    color: [u8; 4],
}

const CORNERS: [(vk::VertexInputRate, &[vk::Format]); 1] =
    [(vk::VertexInputRate::VERTEX, &[vk::Format::R32G32_SFLOAT, vk::Format::R32G32_SFLOAT, RGBA8])];

/// Two triangles around `centre`, with a colour for each corner.
fn quad(centre: Vec2, [across, down]: [Vec2; 2], uv: impl Fn(Vec2) -> Vec2, colors: [[u8; 4]; 4]) -> [Corner; 6] {
    [0, 1, 2, 2, 1, 3].map(|corner| {
        let at = vec2((corner % 2) as f32, (corner / 2) as f32);
        let position = centre + across * (2.0 * at.x - 1.0) + down * (2.0 * at.y - 1.0);
        Corner { position, uv: uv(at), color: colors[corner] }
    })
}

/// Draws batches of quads, each with its scissor. With a texture, they are blended.
fn quads<'a>(
    stage: &'a Stage,
    corners: &[[Corner; 6]],
    texture: Option<Image>,
    scissors: Vec<vk::Rect2D>,
) -> Option<Work<'a>> {
    let (gpu, (color, pass)) = (stage.gpu, stage.target(RGBA8, false));
    let sets = Vec::from_iter(texture.map(|image| gpu.set(&[Descriptor::Texture(&image, assets::clamped(gpu))])));
    let (vertex, fragment) =
        (shader!(quad.vert), if sets.is_empty() { shader!(color.frag) } else { shader!(sprite.frag) });
    let blend = ALPHA_BLEND.blend_enable(texture.is_some());
    let pipeline =
        gpu.graphics(&pass, &Graphics { sets: &sets, buffers: &CORNERS, blend, ..Graphics::new(&vertex, &fragment) });
    let (buffer, batch) = (gpu.buffer(corners), (6 * corners.len() / scissors.len()) as u32);
    stage.work(color, move |commands| {
        commands.render(&pass, || {
            commands.bind(&pipeline, &sets);
            commands.bind_vertices(0, buffer);
            for (index, scissor) in (0..).zip(&scissors) {
                // SAFETY: the buffer has that many vertices.
                unsafe {
                    commands.device.cmd_set_scissor(commands.raw, 0, &[*scissor]);
                    commands.device.cmd_draw(commands.raw, batch, 1, index * batch, 0);
                }
            }
        });
    })
}

fn rectangle(corner: Vec2, size: Vec2) -> vk::Rect2D {
    let offset = vk::Offset2D { x: corner.x as i32, y: corner.y as i32 };
    vk::Rect2D { offset, extent: vk::Extent2D { width: size.x as u32, height: size.y as u32 } }
}

fn pixels(stage: &Stage) -> Vec2 {
    stage.size.map(|size| size as f32).into()
}

pub fn fill<'a>(stage: &'a Stage) -> Option<Work<'a>> {
    let mut rng = fastrand::Rng::with_seed(1);
    let panels = Vec::from_iter((0..stage.count(32).min(32)).map(|_| {
        let colors = [(); 4].map(|()| [rng.u8(..), rng.u8(..), rng.u8(..), 255]);
        quad(vec2(rng.f32(), rng.f32()) - 0.5, [vec2(0.8, 0.05), vec2(-0.05, 0.8)], |at| at, colors)
    }));
    quads(stage, &panels, None, vec![rectangle(Vec2::ZERO, pixels(stage))])
}

pub fn flat<'a>(stage: &'a Stage) -> Option<Work<'a>> {
    let mut rng = fastrand::Rng::with_seed(1);
    let panels = Vec::from_iter((0..stage.count(32).min(32)).map(|_| {
        let (centre, color) = (vec2(rng.f32(), rng.f32()) * 2.0 - 1.0, [rng.u8(..), rng.u8(..), rng.u8(..), 255]);
        quad(centre, [0.3 * rng.f32() * Vec2::X, 0.3 * rng.f32() * Vec2::Y], |at| at, [color; 4])
    }));
    quads(stage, &panels, None, vec![rectangle(Vec2::ZERO, pixels(stage))])
}

pub fn sprites<'a>(stage: &'a Stage) -> Option<Work<'a>> {
    let mut rng = fastrand::Rng::with_seed(1);
    let sprites = Vec::from_iter((0..stage.count(3000)).map(|_| {
        let axis = Vec2::from_angle(rng.f32() * 7.0) * (16.0 + 32.0 * rng.f32()) * 2.0;
        let color = [rng.u8(128..), rng.u8(128..), rng.u8(128..), 220];
        quad(
            vec2(rng.f32(), rng.f32()) * 2.0 - 1.0,
            [axis, axis.perp()].map(|side| side / pixels(stage)),
            |at| at,
            [color; 4],
        )
    }));
    let disc =
        |at: Vec2| assets::bytes(assets::pattern(1, at).with_w((2.5 - 5.0 * at.distance(Vec2::splat(0.5))).min(1.0)));
    let texture = stage.gpu.texture(ImageDesc::texture(RGBA8, [64; 2]), &assets::grid([64; 2], disc));
    quads(stage, &sprites, Some(texture), vec![rectangle(Vec2::ZERO, pixels(stage))])
}

pub fn interface<'a>(stage: &'a Stage) -> Option<Work<'a>> {
    let mut rng = fastrand::Rng::with_seed(1);
    let (mut corners, mut scissors) = (Vec::new(), Vec::new());
    let mut add = |corner: Vec2, size: Vec2, cell: Vec2, reach: f32, color| {
        let half = size / pixels(stage);
        let centre = 2.0 * corner / pixels(stage) - 1.0 + half;
        corners.push(quad(centre, [half * Vec2::X, half * Vec2::Y], |at| (cell + at * reach) / 16.0, [color; 4]));
    };
    for _ in 0..stage.count(200) {
        let (corner, size) = ((vec2(rng.f32(), rng.f32()) * pixels(stage) * 0.9).floor(), vec2(176.0, 88.0));
        scissors.push(rectangle(corner, size));
        add(corner, size, Vec2::splat(0.5), 0.0, [rng.u8(..90), rng.u8(..90), rng.u8(..120), 235]);
        for glyph in 0..100 {
            let place = vec2((glyph % 20 * 9 + 4) as f32, (glyph / 20 * 17 + 4) as f32);
            add(corner + place, vec2(8.0, 16.0), vec2(rng.u8(1..16).into(), rng.u8(..16).into()), 1.0, [240; 4]);
        }
    }
    // The first column of cells is solid, and the others hold strokes.
    let ink = |at: Vec2| {
        if at.x < 1.0 / 16.0 { 1.0 } else { ((at.x * 230.0 + (at.y * 140.0).sin() * 2.0).sin() * 2.0).clamp(0.0, 1.0) }
    };
    let atlas = assets::grid([128, 256], |at| assets::bytes(Vec4::ONE.with_w(ink(at))));
    quads(stage, &corners, Some(stage.gpu.texture(ImageDesc::texture(RGBA8, [128, 256]), &atlas)), scissors)
}

/// The eight lights and the two textures that `lighting.frag` reads.
pub fn lighting_set(gpu: &Gpu) -> Set {
    let lights = Vec::from_iter((0..8).map(|index| {
        let around = Vec2::from_angle(index as f32 * 0.8);
        [(around * 6.0).extend(5.0).extend(1.0), vec4(20.0 + 14.0 * around.x, 18.0, 20.0 + 14.0 * around.y, 0.0)]
    }));
    let (textures, sampler) = ([1, 2].map(|seed| assets::texture(gpu, RGBA8, 256, seed)), assets::trilinear(gpu));
    let [albedo, roughness] = textures.each_ref().map(|texture| Descriptor::Texture(texture, sampler));
    gpu.set(&[Descriptor::Uniform(gpu.buffer(&lights)), albedo, roughness])
}

pub fn lighting<'a>(stage: &'a Stage) -> Option<Work<'a>> {
    let mesh = Mesh::tori(stage.gpu, [32, 16], &Instance::scattered(40, vec3(6.5, 3.5, 1.5), 1.3));
    let (vertex, fragment, sets) = (shader!(mesh.vert), shader!(surface + lighting.frag), [lighting_set(stage.gpu)]);
    super::geometry::draw_mesh(stage, mesh, &Graphics { sets: &sets, ..Mesh::state(&vertex, &fragment) })
}

pub fn ray_march<'a>(stage: &'a Stage) -> Option<Work<'a>> {
    stage.full_screen(RGBA8, &shader!(screen + ray_march.frag), vec![], 0)
}

pub fn shadows<'a>(stage: &'a Stage) -> Option<Work<'a>> {
    let (gpu, (color, pass)) = (stage.gpu, stage.target(RGBA8, true));
    let map = gpu.image(ImageDesc::attachment(vk::Format::D32_SFLOAT, [stage.size[0] * 8 / 5; 2]));
    let map_pass = gpu.pass(&PassDesc { depth: Some(map), clear: BACKGROUND, ..PassDesc::default() });
    let mut instances = Instance::scattered(stage.count(60), vec3(6.0, 3.5, 1.5), 0.5);
    instances.push(Instance {
        position: vec3(0.0, -16.0, -10.0),
        scale: 16.0,
        rotation: Quat::IDENTITY,
        color: Vec4::ONE,
    });
    let mesh = Mesh::tori(gpu, [32, 16], &instances);
    let light = proj::vulkan::orthographic(-12.0, 12.0, -12.0, 12.0, 1.0, 40.0)
        * view::look_at_mat4(vec3(4.0, 6.0, 10.0), Vec3::ZERO, Vec3::Y);
    let compare = assets::sampler_info(vk::Filter::LINEAR, vk::SamplerAddressMode::CLAMP_TO_BORDER)
        .border_color(vk::BorderColor::FLOAT_OPAQUE_WHITE)
        .compare_enable(true)
        .compare_op(vk::CompareOp::LESS_OR_EQUAL);
    let sets =
        [gpu.set(&[Descriptor::Uniform(gpu.buffer(&[light])), Descriptor::Texture(&map, gpu.sampler(&compare))])];
    let (vertex, fragment) = (shader!(mesh.vert), shader!(surface + shadows.frag));
    let casters = gpu.graphics(&map_pass, &Mesh::state(&vertex, &[]));
    let receivers = gpu.graphics(&pass, &Graphics { sets: &sets, ..Mesh::state(&vertex, &fragment) });
    let camera = stage.camera(super::geometry::EYE);
    stage.work(color, move |commands| {
        for (pass, pipeline, sets, matrix) in
            [(&map_pass, &casters, &[][..], light), (&pass, &receivers, &sets, camera)]
        {
            commands.render(pass, || {
                commands.bind(pipeline, sets);
                commands.push(pipeline, &matrix);
                mesh.draw(commands);
            });
        }
    })
}

pub fn deferred<'a>(stage: &'a Stage) -> Option<Work<'a>> {
    use vk::Format as F;
    let (gpu, (color, pass)) = (stage.gpu, stage.target(F::R8G8B8A8_SRGB, false));
    let colors = [F::R8G8B8A8_SRGB, F::A2B10G10R10_UNORM_PACK32, F::R16G16B16A16_SFLOAT, F::R16G16_SFLOAT];
    let (colors, depth) = (colors.map(|format| stage.attachment(format)), Some(stage.attachment(F::D32_SFLOAT)));
    let first_pass = gpu.pass(&PassDesc { colors: &colors, depth, clear: BACKGROUND, ..PassDesc::default() });
    let mesh = Mesh::tori(gpu, [24, 12], &Instance::scattered(stage.count(100), super::geometry::FIELD, 1.0));
    let sets =
        [super::geometry::texture_set(stage, 1), gpu.set(&[Descriptor::Textures(&colors, assets::clamped(gpu))])];
    let (vertex, fragment) = (shader!(mesh.vert), shader!(surface + surfaces.frag));
    let surfaces = gpu.graphics(&first_pass, &Graphics { sets: &sets[..1], ..Mesh::state(&vertex, &fragment) });
    let (vertex, fragment) = (shader!(quad.vert), shader!(lamp.frag));
    let blend = ALPHA_BLEND.dst_color_blend_factor(vk::BlendFactor::ONE);
    let lamps = gpu
        .graphics(&pass, &Graphics { sets: &sets[1..], buffers: &CORNERS, blend, ..Graphics::new(&vertex, &fragment) });
    let mut rng = fastrand::Rng::with_seed(1);
    let corners = Vec::from_iter((0..60).map(|_| {
        let color = [rng.u8(..), rng.u8(..), rng.u8(..), 255];
        quad(vec2(rng.f32(), rng.f32()) * 2.0 - 1.0, [0.2 * Vec2::X, 0.3 * Vec2::Y], |at| at, [color; 4])
    }));
    let (buffer, camera) = (gpu.buffer(&corners), stage.camera(super::geometry::EYE));
    stage.work(color, move |commands| {
        commands.render(&first_pass, || {
            commands.bind(&surfaces, &sets[..1]);
            commands.push(&surfaces, &camera);
            mesh.draw(commands);
        });
        commands.render(&pass, || {
            commands.bind(&lamps, &sets[1..]);
            commands.bind_vertices(0, buffer);
            commands.draw(6 * corners.len() as u32, 1);
        });
    })
}

pub fn post_process<'a>(stage: &'a Stage) -> Option<Work<'a>> {
    const HALF: vk::Format = vk::Format::R16G16B16A16_SFLOAT;
    let (gpu, sampler) = (stage.gpu, assets::clamped(stage.gpu));
    let (result, scene) = (stage.attachment(RGBA8), stage.attachment(HALF));
    let [across, down] = [(); 2].map(|()| gpu.image(ImageDesc::attachment(HALF, stage.size.map(|size| size / 2))));
    let (blur, step) = (shader!(blur.frag), 2.0 / pixels(stage));
    let steps: [(Image, &[u32], &[Image], Vec2); 4] = [
        (scene, &shader!(glow.frag), &[assets::texture(gpu, RGBA8, 512, 1)], Vec2::ZERO),
        (across, &blur, &[scene], step * Vec2::X),
        (down, &blur, &[across], step * Vec2::Y),
        (result, &shader!(tone_map.frag), &[scene, down], Vec2::ZERO),
    ];
    let steps = steps.map(|(target, fragment, sources, step)| {
        let pass = gpu.pass(&PassDesc { colors: &[target], clear: BACKGROUND, ..PassDesc::default() });
        let sets = [gpu.set(&Vec::from_iter(sources.iter().map(|source| Descriptor::Texture(source, sampler))))];
        (stage.screen_pipeline(&pass, fragment, &sets), pass, sets, step)
    });
    stage.work(result, move |commands| {
        for (pipeline, pass, sets, step) in &steps {
            commands.render(pass, || {
                commands.bind(pipeline, sets);
                commands.push(pipeline, step);
                commands.draw(3, 1);
            });
        }
    })
}
