//! `cranepipe demo`: mountains by a lake, whose ground is a blend of an array of textures.
//!
//! Each `.spv` file in `demo/` is made from the GLSL beside it: `glslangValidator -V FILE -o FILE.spv`.

use std::path::Path;
use std::time::Instant;

use cranepipe::{
    AddressMode, Bindings, CompareOp, Device, Draw, Format, Pass, Picture, PipelineDesc, Sampler, Shader, Texture,
    TextureDesc,
};

const SIZE: [u32; 2] = [1280, 720];
/// The cells along each side of the land's mesh, as in `land.vert`.
const CELLS: u32 = 640;

/// The dark and the light colour of sand, grass, forest, rock and snow, each with the fineness of its grain.
const MATERIALS: [[[f32; 4]; 2]; 5] = [
    [[0.30, 0.24, 0.15, 8.0], [0.48, 0.40, 0.27, 0.0]],
    [[0.04, 0.09, 0.015, 8.0], [0.20, 0.21, 0.05, 0.0]],
    [[0.00, 0.015, 0.005, 32.0], [0.05, 0.11, 0.03, 0.0]],
    [[0.05, 0.045, 0.045, 8.0], [0.36, 0.30, 0.25, 0.0]],
    [[0.75, 0.80, 0.88, 4.0], [0.95, 0.95, 0.95, 0.0]],
];

macro_rules! shader {
    ($name:literal) => {
        Shader::new(include_bytes!(concat!("demo/", $name, ".spv")))?
    };
}

pub fn write(output: &Path) -> crate::Result<String> {
    let (start, device) = (Instant::now(), Device::new());
    let picture = render(&device)?;
    let (milliseconds, threads, bits) = (start.elapsed().as_millis(), device.settings().threads, device.simd_bits());
    picture.save(output)?;
    Ok(format!("Wrote {}: rendered in {milliseconds} ms (threads: {threads}, vectors: {bits} bits).", output.display()))
}

/// A mipmapped square that a compute shader fills through its image `result`.
fn generate(
    device: &Device,
    shader: &Shader,
    format: Format,
    side: u32,
    bindings: &[Bindings],
) -> cranepipe::Result<Vec<Texture>> {
    let pipeline = device.compute_pipeline(shader)?;
    let fill = |bindings: &Bindings| {
        let texture = device.blank_texture(TextureDesc::new(format, side, side).mipmapped())?;
        device.dispatch(&pipeline, [side / 8, side / 8, 1], &bindings.clone().bind("result", &texture))?;
        texture.update_mipmaps().map(|()| texture)
    };
    bindings.iter().map(fill).collect()
}

fn render(device: &Device) -> cranepipe::Result<Picture> {
    let heights = &generate(device, &shader!("heights.comp"), Format::R32Sfloat, 1536, &[Bindings::new()])?[0];
    let colors = MATERIALS.each_ref().map(|material| Bindings::new().push(material));
    let materials = generate(device, &shader!("material.comp"), Format::R16G16B16A16Sfloat, 256, &colors)?;

    let (backdrop_vertex, backdrop_fragment) = (shader!("backdrop.vert"), shader!("backdrop.frag"));
    let backdrop =
        device.pipeline(&PipelineDesc::new(&backdrop_vertex, &backdrop_fragment).depth(CompareOp::Always, false))?;
    let land = device.pipeline(&PipelineDesc::new(&shader!("land.vert"), &shader!("land.frag")).alpha_blend())?;
    let corners = (0..CELLS * CELLS).map(|cell| cell + cell / CELLS);
    let indices =
        Vec::from_iter(corners.flat_map(|first| [0, 1, CELLS + 1, CELLS + 1, 1, CELLS + 2].map(|step| first + step)));
    let index_buffer = device.buffer(&indices)?;

    let clamped = Sampler { address: [AddressMode::ClampToEdge; 3], ..Sampler::LINEAR };
    let ground = materials.iter().map(|material| (material, Sampler::LINEAR));
    let ground = Bindings::new().bind("heights", (heights, clamped)).bind_array("materials", ground);
    // The lake shows the first picture, in which the world is upside down.
    let mut picture = device.blank_texture(TextureDesc::new(Format::R8G8B8A8Srgb, 1, 1))?;
    for up in [-1f32, 1.0] {
        let target = device.blank_texture(TextureDesc::new(Format::R8G8B8A8Srgb, SIZE[0], SIZE[1]))?;
        let draws = [
            Draw::new(&backdrop, 0..3).bind("reflection", (&picture, clamped)).push(&up),
            Draw::new(&land, 0..indices.len() as u32).indices(&index_buffer).bindings(ground.clone()).push(&up),
        ];
        device.render(&Pass::new(&target).depth_buffer().multisampled(), &draws)?;
        picture = target;
    }
    picture.picture()
}
