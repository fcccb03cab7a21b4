//! The waits before a first picture. Drivers put off some compiling until a draw, so each includes one.

use std::sync::LazyLock;

use cranepipe_harness::{Graphics, ash, vk};
use glam::Vec3;

use super::{RGBA8, Size, Stage, Work, geometry, shader, shading};
use crate::assets::{Instance, Mesh};

/// Each frame makes a lighting pipeline and draws a torus with it.
fn pipelines<'a>(stage: &'a Stage, cached: bool) -> Option<Work<'a>> {
    let (gpu, stage) = (stage.gpu, Stage::new(stage.gpu, Size::Small));
    let ((color, pass), camera) = (stage.target(RGBA8, true), stage.camera(geometry::EYE));
    let mesh = Mesh::tori(gpu, [16, 8], &Instance::scattered(1, Vec3::ZERO, 3.0));
    let (vertex, fragment, sets) = (shader!(mesh.vert), shader!(surface + lighting.frag), [shading::lighting_set(gpu)]);
    let draw = move |nudge: u32, cache_data: &[u8]| {
        let info = vk::PipelineCacheCreateInfo::default().initial_data(cache_data);
        // SAFETY: the data is empty or the device's own.
        let cache =
            gpu.keep(unsafe { gpu.device.create_pipeline_cache(&info, None) }, ash::Device::destroy_pipeline_cache);
        // A constant that differs in its last bits makes both shaders new to the driver.
        let specialization = &[1f32.to_bits() + 1 + nudge];
        let pipeline =
            gpu.graphics(&pass, &Graphics { sets: &sets, specialization, cache, ..Mesh::state(&vertex, &fragment) });
        gpu.run(|commands| {
            commands.render(&pass, || {
                commands.bind(&pipeline, &sets);
                commands.push(&pipeline, &camera);
                mesh.draw(commands);
            });
        });
        cache
    };
    // SAFETY: the cache is the device's.
    let data = if cached { unsafe { gpu.device.get_pipeline_cache_data(draw(0, &[])) }.ok()? } else { Vec::new() };
    let mut nudge = 0;
    let frame = move || {
        draw(nudge, &data);
        nudge += u32::from(!cached);
    };
    Some(Work { frame: Box::new(frame), picture: stage.picture_of(color, 0) })
}

pub fn cold<'a>(stage: &'a Stage) -> Option<Work<'a>> {
    pipelines(stage, false)
}

pub fn cached<'a>(stage: &'a Stage) -> Option<Work<'a>> {
    pipelines(stage, true)
}

static TRIANGLE: LazyLock<[Vec<u32>; 2]> = LazyLock::new(|| [shader!(triangle.vert), shader!(color.frag)]);

/// Keeps the GLSL compiler out of the measurement.
pub fn prepare_start_up() {
    LazyLock::force(&TRIANGLE);
}

pub fn first_triangle<'a>(stage: &'a Stage) -> Option<Work<'a>> {
    let stage = Stage { size: [256; 2], ..*stage };
    let (color, pass) = stage.target(RGBA8, false);
    let pipeline = stage.gpu.graphics(&pass, &Graphics::new(&TRIANGLE[0], &TRIANGLE[1]));
    stage.work(color, move |commands| {
        commands.render(&pass, || {
            commands.bind(&pipeline, &[]);
            commands.draw(3, 1);
        });
    })
}
