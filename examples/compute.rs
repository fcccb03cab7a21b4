//! Multiplies a million numbers by three in a compute shader.

use cranepipe::{Bindings, Device, Shader};

fn main() -> cranepipe::Result<()> {
    const COUNT: u32 = 1_000_000;
    let device = Device::new();
    let scale = device.compute_pipeline(&Shader::new(include_bytes!("shaders/scale.comp.spv"))?)?;
    let numbers = device.buffer(&Vec::from_iter((0..COUNT).map(|number| number as f32)))?;
    device.dispatch(&scale, [COUNT.div_ceil(64), 1, 1], &Bindings::new().bind("Numbers", &numbers).push(&3.0f32))?;
    println!("{:?}", &numbers.read::<f32>()?[..8]);
    Ok(())
}
