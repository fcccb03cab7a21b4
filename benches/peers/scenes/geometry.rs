//! Scenes whose time goes into vertices, triangles and draws.

use cranepipe_harness::{Descriptor, Graphics, Image, ImageDesc, Pass, PassDesc, Set, vk};
use glam::{Mat4, Vec3, vec3};

use super::{BACKGROUND, RGBA8, Stage, Work, shader};
use crate::assets::{self, Instance, Mesh};

pub const EYE: Vec3 = vec3(0.0, 0.0, 10.0);
pub const FIELD: Vec3 = vec3(8.0, 4.5, 2.0);

fn draw_into<'a>(stage: &'a Stage, (color, pass): (Image, Pass), mesh: Mesh, state: &Graphics) -> Option<Work<'a>> {
    let (pipeline, sets, camera) = (stage.gpu.graphics(&pass, state), state.sets.to_vec(), stage.camera(EYE));
    stage.work(color, move |commands| {
        commands.render(&pass, || {
            commands.bind(&pipeline, &sets);
            commands.push(&pipeline, &camera);
            mesh.draw(commands);
        });
    })
}

pub fn draw_mesh<'a>(stage: &'a Stage, mesh: Mesh, state: &Graphics) -> Option<Work<'a>> {
    draw_into(stage, stage.target(RGBA8, true), mesh, state)
}

pub fn texture_set(stage: &Stage, seed: u32) -> Set {
    let texture = assets::texture(stage.gpu, RGBA8, 128, seed);
    stage.gpu.set(&[Descriptor::Texture(&texture, assets::trilinear(stage.gpu))])
}

pub fn dense_mesh<'a>(stage: &'a Stage) -> Option<Work<'a>> {
    let mesh = Mesh::tori(stage.gpu, [100, 50], &Instance::scattered(stage.count(100), FIELD, 0.6));
    draw_mesh(stage, mesh, &Mesh::state(&shader!(mesh.vert), &shader!(surface + diffuse.frag)))
}

fn mostly_unseen<'a>(stage: &'a Stage, vertex: &[u32]) -> Option<Work<'a>> {
    let mesh =
        Mesh::tori(stage.gpu, [100, 50], &Instance::scattered(stage.count(100), FIELD * vec3(3.0, 3.0, 1.0), 0.6));
    let (fragment, sets) = (shader!(color.frag), [stage.gpu.set(&[Descriptor::Storage(stage.gpu.buffer(&[0]))])]);
    draw_mesh(stage, mesh, &Graphics { sets: &sets, ..Mesh::state(vertex, &fragment) })
}

pub fn culled<'a>(stage: &'a Stage) -> Option<Work<'a>> {
    mostly_unseen(stage, &shader!(lit.vert))
}

/// A vertex shader that may write to a buffer cannot shade positions first.
pub fn culled_whole<'a>(stage: &'a Stage) -> Option<Work<'a>> {
    mostly_unseen(stage, &shader!(lit.vert, "-DSIDE_EFFECT"))
}

pub fn overdraw<'a>(stage: &'a Stage) -> Option<Work<'a>> {
    let mesh = Mesh::tori(stage.gpu, [8, 4], &Instance::scattered(stage.count(1500), FIELD, 0.9));
    let (vertex, fragment, sets) = (shader!(mesh.vert), shader!(surface + textured.frag), [texture_set(stage, 1)]);
    draw_mesh(stage, mesh, &Graphics { sets: &sets, ..Mesh::state(&vertex, &fragment) })
}

pub fn foliage<'a>(stage: &'a Stage) -> Option<Work<'a>> {
    let mesh = Mesh::tori(stage.gpu, [12, 6], &Instance::scattered(stage.count(300), FIELD, 0.9));
    let (vertex, fragment, sets) = (shader!(mesh.vert), shader!(surface + leaves.frag), [texture_set(stage, 1)]);
    draw_mesh(stage, mesh, &Graphics { sets: &sets, ..Mesh::state(&vertex, &fragment) })
}

pub fn displaced<'a>(stage: &'a Stage) -> Option<Work<'a>> {
    let mesh = Mesh::tori(stage.gpu, [12, 6], &Instance::scattered(stage.count(300), FIELD, 0.9));
    draw_mesh(stage, mesh, &Mesh::state(&shader!(mesh.vert), &shader!(surface + displaced.frag)))
}

/// The first pass of order-independent transparency, and a second that shows the mean of each list.
pub fn lists<'a>(stage: &'a Stage) -> Option<Work<'a>> {
    let (gpu, (color, pass)) = (stage.gpu, stage.target(RGBA8, false));
    let mesh = Mesh::tori(gpu, [12, 6], &Instance::scattered(stage.count(100).min(100), FIELD, 0.6));
    let usage = vk::ImageUsageFlags::STORAGE;
    let heads = gpu.image(ImageDesc { usage, ..ImageDesc::texture(vk::Format::R32_UINT, stage.size) });
    let nodes = gpu.buffer(&vec![[0u32; 2]; (3 * stage.size[0] * stage.size[1] / 2) as usize]);
    let sets = [gpu.set(&[Descriptor::StorageImage(&heads), Descriptor::Storage(nodes)])];
    let (vertex, fragment) = (shader!(mesh.vert), shader!(surface + link.frag));
    let link = gpu.graphics(&pass, &Graphics { sets: &sets, ..Mesh::state(&vertex, &fragment) });
    let (walk, camera) = (stage.screen_pipeline(&pass, &shader!(walk.frag), &sets), stage.camera(EYE));
    stage.work(color, move |commands| {
        let (layout, zero) = (vk::ImageLayout::GENERAL, vk::ClearColorValue::default());
        // SAFETY: the image is in that layout, and the buffer has that word.
        unsafe {
            commands.device.cmd_clear_color_image(commands.raw, heads.raw, layout, &zero, &[heads.desc.range()]);
            commands.device.cmd_fill_buffer(commands.raw, nodes.raw, 0, 4, 0);
        }
        commands.render(&pass, || {
            commands.bind(&link, &sets);
            commands.push(&link, &camera);
            mesh.draw(commands);
        });
        commands.render(&pass, || {
            commands.bind(&walk, &sets);
            commands.draw(3, 1);
        });
    })
}

pub fn stencil<'a>(stage: &'a Stage) -> Option<Work<'a>> {
    let (color, depth) = (stage.attachment(RGBA8), Some(stage.attachment(vk::Format::D32_SFLOAT_S8_UINT)));
    let pass = stage.gpu.pass(&PassDesc { colors: &[color], resolves: &[], depth, clear: BACKGROUND, transient: true });
    let mesh = Mesh::tori(stage.gpu, [12, 6], &Instance::scattered(stage.count(300), FIELD, 0.9));
    let (vertex, fragment) = (shader!(mesh.vert), shader!(surface + diffuse.frag));
    let state = Mesh::state(&vertex, &fragment);
    let (pass_op, compare_op) = (vk::StencilOp::INCREMENT_AND_WRAP, vk::CompareOp::EQUAL);
    let face = vk::StencilOpState {
        fail_op: pass_op,
        pass_op,
        depth_fail_op: pass_op,
        compare_op,
        compare_mask: 1,
        write_mask: 0xff,
        reference: 0,
    };
    let depth_stencil = state.depth_stencil.stencil_test_enable(true).front(face).back(face);
    draw_into(stage, (color, pass), mesh, &Graphics { depth_stencil, ..state })
}

pub fn skinning<'a>(stage: &'a Stage) -> Option<Work<'a>> {
    let mesh = Mesh::tori(stage.gpu, [64, 32], &Instance::scattered(stage.count(100), FIELD, 0.5));
    let bones = Vec::from_iter((0..64).map(|bone| Mat4::from_rotation_x(0.02 * bone as f32)));
    let (vertex, fragment) = (shader!(skinned.vert), shader!(surface + diffuse.frag));
    let sets = [stage.gpu.set(&[Descriptor::Uniform(stage.gpu.buffer(&bones))])];
    draw_mesh(stage, mesh, &Graphics { sets: &sets, ..Mesh::state(&vertex, &fragment) })
}

pub fn multisample<'a>(stage: &'a Stage) -> Option<Work<'a>> {
    let sampled = |format| stage.gpu.image(ImageDesc { samples: 4, ..ImageDesc::attachment(format, stage.size) });
    let (colors, depth, resolves) =
        ([sampled(RGBA8)], Some(sampled(vk::Format::D32_SFLOAT)), [stage.attachment(RGBA8)]);
    let pass =
        stage.gpu.pass(&PassDesc { colors: &colors, resolves: &resolves, depth, clear: BACKGROUND, transient: true });
    let mesh = Mesh::tori(stage.gpu, [25, 12], &Instance::scattered(stage.count(100), FIELD, 0.9));
    draw_into(stage, (resolves[0], pass), mesh, &Mesh::state(&shader!(mesh.vert), &shader!(surface + diffuse.frag)))
}

pub fn many_draws<'a>(stage: &'a Stage) -> Option<Work<'a>> {
    let (gpu, (color, pass)) = (stage.gpu, stage.target(RGBA8, true));
    let objects = Instance::scattered(stage.count(10_000), FIELD, 0.07);
    let mesh = Mesh::tori(gpu, [4, 3], &objects);
    // Dynamic offsets that are multiples of 256 suit every driver.
    let uniforms = Vec::from_iter(objects.iter().map(|object| {
        let model = Mat4::from_scale_rotation_translation(Vec3::splat(object.scale), object.rotation, object.position);
        [stage.camera(EYE) * model, model, Mat4::ZERO, Mat4::ZERO]
    }));
    let placement = gpu.set(&[Descriptor::DynamicUniform(gpu.buffer(&uniforms), 128)]);
    let materials = Vec::from_iter((0..8).map(|seed| texture_set(stage, seed)));
    let (vertex, sets) = (shader!(object.vert), [materials[0], placement]);
    let pipelines = [shader!(surface + textured.frag), shader!(surface + diffuse.frag)].map(|fragment| {
        gpu.graphics(&pass, &Graphics { sets: &sets, buffers: &Mesh::BUFFERS[..1], ..Mesh::state(&vertex, &fragment) })
    });
    stage.work(color, move |commands| {
        commands.render(&pass, || {
            mesh.bind(commands);
            for (index, object) in objects.iter().enumerate() {
                let pipeline = &pipelines[index / 50 % 2];
                if index % 50 == 0 {
                    commands.bind(pipeline, &[]);
                }
                if index % 5 == 0 {
                    commands.bind_set(pipeline, 0, &materials[index / 5 % materials.len()], &[]);
                }
                commands.bind_set(pipeline, 1, &placement, &[256 * index as u32]);
                commands.push(pipeline, &object.color);
                commands.draw_indexed(mesh.indices, 1);
            }
        });
    })
}

/// Draws without vertex buffers: each pipeline with its numbers of vertices and instances.
fn generated<'a>(stage: &'a Stage, draws: &[(Graphics, [u32; 2])]) -> Option<Work<'a>> {
    let ((color, pass), camera) = (stage.target(RGBA8, true), stage.camera(EYE));
    let draws = Vec::from_iter(draws.iter().map(|(state, counts)| (stage.gpu.graphics(&pass, state), *counts)));
    stage.work(color, move |commands| {
        commands.render(&pass, || {
            for (pipeline, [vertices, instances]) in &draws {
                commands.bind(pipeline, &[]);
                commands.push(pipeline, &camera);
                commands.draw(*vertices, *instances);
            }
        });
    })
}

pub fn lines<'a>(stage: &'a Stage) -> Option<Work<'a>> {
    let (vertex, fragment) = (shader!(curve.vert), shader!(color.frag));
    let draw = |topology| (Graphics { topology, ..Graphics::new(&vertex, &fragment) }, [stage.count(100_000), 1]);
    generated(stage, &[vk::PrimitiveTopology::LINE_STRIP, vk::PrimitiveTopology::POINT_LIST].map(draw))
}

pub fn geometry_shader<'a>(stage: &'a Stage) -> Option<Work<'a>> {
    (stage.gpu.features().geometry_shader == vk::TRUE).then_some(())?;
    let mesh = Mesh::tori(stage.gpu, [32, 16], &Instance::scattered(stage.count(100), FIELD, 0.7));
    let (vertex, geometry, fragment) = (shader!(mesh.vert), shader!(burst.geom), shader!(surface + diffuse.frag));
    let other_stages = &[(vk::ShaderStageFlags::GEOMETRY, &geometry[..])];
    draw_mesh(stage, mesh, &Graphics { other_stages, ..Mesh::state(&vertex, &fragment) })
}

pub fn tessellation<'a>(stage: &'a Stage) -> Option<Work<'a>> {
    (stage.gpu.features().tessellation_shader == vk::TRUE).then_some(())?;
    let (vertex, fragment) = (shader!(terrain.vert), shader!(color.frag));
    let (control, evaluation) = (shader!(terrain.tesc), shader!(terrain.tese));
    let other_stages = &[
        (vk::ShaderStageFlags::TESSELLATION_CONTROL, &control[..]),
        (vk::ShaderStageFlags::TESSELLATION_EVALUATION, &evaluation[..]),
    ];
    let topology = vk::PrimitiveTopology::PATCH_LIST;
    let state = Graphics { other_stages, topology, patch_points: 1, ..Graphics::new(&vertex, &fragment) };
    generated(stage, &[(state, [20, stage.count(20)])])
}
