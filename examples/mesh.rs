//! Draws a textured and depth-tested trefoil knot to `mesh.png`.

use std::f32::consts::TAU;

use cranepipe::{Device, Draw, Format, Pass, Picture, PipelineDesc, Sampler, Shader, TextureDesc};
use glam::camera::rh::{proj, view};
use glam::{Quat, Vec3, vec3};

const ALONG: u32 = 300;
const AROUND: u32 = 24;

fn knot(t: f32) -> Vec3 {
    vec3(t.sin() + 2.0 * (2.0 * t).sin(), t.cos() - 2.0 * (2.0 * t).cos(), -(3.0 * t).sin())
}

/// A position, a normal and texture coordinates.
fn vertex(u: f32, v: f32) -> [f32; 8] {
    let (centre, tangent) = (knot(TAU * u), (knot(TAU * u + 0.01) - knot(TAU * u - 0.01)).normalize());
    let normal = Quat::from_axis_angle(tangent, TAU * v) * tangent.cross(Vec3::Z).normalize();
    let position = centre + 0.5 * normal;
    [position.x, position.y, position.z, normal.x, normal.y, normal.z, 9.0 * u, v]
}

fn main() -> cranepipe::Result<()> {
    let device = Device::new();
    let vertex_shader = Shader::new(include_bytes!("shaders/mesh.vert.spv"))?;
    let fragment_shader = Shader::new(include_bytes!("shaders/mesh.frag.spv"))?;
    let attributes = [Format::R32G32B32Sfloat, Format::R32G32B32Sfloat, Format::R32G32Sfloat];
    let pipeline = device.pipeline(&PipelineDesc::new(&vertex_shader, &fragment_shader).vertex_buffer(&attributes))?;

    let ring = |u: u32| (0..=AROUND).map(move |v| vertex(u as f32 / ALONG as f32, v as f32 / AROUND as f32));
    let vertices = device.buffer(&Vec::from_iter((0..=ALONG).flat_map(ring)))?;
    let cell = |cell: u32| [0, 1, AROUND + 1, AROUND + 1, 1, AROUND + 2].map(|step| cell + cell / AROUND + step);
    let indices = device.buffer(&Vec::from_iter((0..ALONG * AROUND).map(cell)))?;

    let check = |i: usize| [[240, 120, 30, 255], [250, 240, 220, 255]][(i % 256 / 32 + i / 256 / 32) % 2];
    let albedo = device.picture_texture(&Picture::new(256, 256, (0..256 * 256).map(check).collect())?)?;
    let camera =
        proj::vulkan::perspective(0.7, 1.0, 1.0, 20.0) * view::look_at_mat4(vec3(0.0, 2.0, 10.5), Vec3::ZERO, Vec3::Y);

    let target = device.blank_texture(TextureDesc::new(Format::R8G8B8A8Srgb, 768, 768))?;
    let draw = Draw::new(&pipeline, 0..6 * ALONG * AROUND).vertices(&vertices).indices(&indices);
    let draw = draw.bind("albedo", (&albedo, Sampler::LINEAR)).push(&camera);
    device.render(&Pass::new(&target).clear([0.01, 0.02, 0.05, 1.0]).depth_buffer().multisampled(), &[draw])?;
    target.picture()?.save("mesh.png")
}
