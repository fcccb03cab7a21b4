//! Blurs a PNG with a kernel written in OpenCL C: `cargo run --release --example blur -- IN.png OUT.png`.
//!
//! `clang -target spir64 -O2 -emit-llvm -c blur.cl && llvm-spirv blur.bc -o blur.cl.spv` compiles the kernel.

use cranepipe::{Argument, Device, Format, Picture, Shader, TextureDesc};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    const RADIUS: i32 = 6;
    let [_, input, output] = &Vec::from_iter(std::env::args())[..] else {
        return Err("usage: blur IN.png OUT.png".into());
    };
    let device = Device::new();
    let blur = device.kernel(&Shader::new(include_bytes!("shaders/blur.cl.spv"))?)?;
    let picture = Picture::open(input)?;
    let [width, height] = picture.size();
    let desc = TextureDesc::new(Format::R8G8B8A8Unorm, width, height);
    let (source, target) = (device.texture(desc, picture.pixels())?, device.blank_texture(desc)?);
    blur.run(&[width, height], &[(&source).into(), (&target).into(), Argument::value(&RADIUS)])?;
    Ok(target.picture()?.save(output)?)
}
