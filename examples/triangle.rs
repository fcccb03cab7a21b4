//! Draws a textured triangle to `triangle.png`.

use cranepipe::{Device, Draw, Format, Pass, PipelineDesc, Sampler, Shader, TextureDesc};

fn main() -> cranepipe::Result<()> {
    let device = Device::new();
    let vertex = Shader::new(include_bytes!("shaders/triangle.vert.spv"))?;
    let fragment = Shader::new(include_bytes!("shaders/triangle.frag.spv"))?;
    let pipeline = device.pipeline(&PipelineDesc::new(&vertex, &fragment).vertex_buffer(&[Format::R32G32Sfloat; 2]))?;

    // Each corner is x, y, u and v.
    let corners = device.buffer(&[[0.0f32, -0.8, 2.0, 0.0], [0.8, 0.8, 4.0, 4.0], [-0.8, 0.8, 0.0, 4.0]])?;
    let (orange, cream) = ([240u8, 120, 30, 255], [250, 240, 220, 255]);
    let checks = device.texture(TextureDesc::new(Format::R8G8B8A8Srgb, 2, 2), &[orange, cream, cream, orange])?;
    let target = device.blank_texture(TextureDesc::new(Format::R8G8B8A8Srgb, 512, 512))?;

    let triangle = Draw::new(&pipeline, 0..3).vertices(&corners).bind("image", (&checks, Sampler::NEAREST));
    device.render(&Pass::new(&target).clear([0.01, 0.02, 0.05, 1.0]).multisampled(), &[triangle])?;
    target.picture()?.save("triangle.png")
}
