//! Draws a picture in the manner of Shadertoy to `shadertoy.png`: one fragment shader, with the origin at the lower left.

use cranepipe::{Device, Draw, Format, Pass, PipelineDesc, Shader, TextureDesc};

fn main() -> cranepipe::Result<()> {
    let (device, [width, height], seconds) = (Device::new(), [1280, 720], 2.0);
    let vertex = Shader::new(include_bytes!("shaders/screen.vert.spv"))?;
    let fragment = Shader::new(include_bytes!("shaders/shadertoy.frag.spv"))?;
    let pipeline = device.pipeline(&PipelineDesc::new(&vertex, &fragment).lower_left_origin())?;
    let target = device.blank_texture(TextureDesc::new(Format::R8G8B8A8Unorm, width, height))?;
    let screen = Draw::new(&pipeline, 0..3).push(&[width as f32, height as f32, 1.0, seconds]);
    device.render(&Pass::new(&target), &[screen])?;
    target.picture()?.save("shadertoy.png")
}
