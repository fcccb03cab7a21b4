//! The table of scenes, and what they share.

mod compute;
mod geometry;
mod latency;
mod shading;
mod texturing;
mod transfer;

use std::fmt;

use clap::ValueEnum;
use cranepipe_harness::{Commands, Gpu, Graphics, Image, ImageDesc, Pass, PassDesc, Pipeline, Set, vk};
use glam::camera::rh::{proj, view};
use glam::{Mat4, Vec3};

pub use self::latency::prepare_start_up;
use crate::picture::Picture;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    /// Every frame does the same work. These make up the geometric mean.
    Steady,
    /// Every frame makes a pipeline and draws with it.
    Pipeline,
    /// From loading Vulkan to the end of the first frame.
    StartUp,
}

pub struct Scene {
    pub name: &'static str,
    /// At the medium size.
    pub about: &'static str,
    pub class: Class,
    /// Gives `None` if the driver lacks a feature.
    pub build: for<'a> fn(&'a Stage<'a>) -> Option<Work<'a>>,
    pub api_version: u32,
    /// The percentage of pixels that may be unlike lavapipe's, as those on edges can be.
    pub tolerance: f64,
}

const fn steady(
    name: &'static str,
    build: for<'a> fn(&'a Stage<'a>) -> Option<Work<'a>>,
    about: &'static str,
) -> Scene {
    Scene { name, about, class: Class::Steady, build, api_version: vk::API_VERSION_1_0, tolerance: 0.5 }
}

#[rustfmt::skip]
pub const SCENES: &[Scene] = &[
    steady("fill", shading::fill, "32 opaque panels with colour gradients, without depth"),
    steady("flat", shading::flat, "a clear, and 32 upright panels of one colour each"),
    steady("sprites", shading::sprites, "3,000 textured, rotated and blended sprites"),
    steady("interface", shading::interface, "200 clipped windows with 20,000 blended glyphs"),
    steady("lighting", shading::lighting, "physically based shading of tori under eight lights"),
    steady("ray-march", shading::ray_march, "a distance field, marched in a divergent loop"),
    steady("shadows", shading::shadows, "a 2048x2048 shadow map, read with nine comparisons a pixel"),
    steady("post-process", shading::post_process, "bloom in half floats: four passes"),
    steady("deferred", shading::deferred, "four attachments of different formats, and 60 lights blended into sRGB"),
    steady("trilinear", texturing::trilinear, "a tunnel with four minified RGBA8 textures"),
    steady("magnified", texturing::magnified, "the same, with small bilinear textures"),
    // A last bit of a coordinate can pick another texel or level.
    Scene { tolerance: 2.0, ..steady("nearest", texturing::nearest, "the same, without filters") },
    // The specification leaves the number and the places of the samples to the driver. At the small size, the peers
    // differ from each other in a quarter of the pixels.
    Scene { tolerance: 30.0, ..steady("anisotropic", texturing::anisotropic, "the same, with 8x anisotropy") },
    steady("srgb", texturing::srgb, "the same, from sRGB textures to an sRGB target"),
    steady("half-float", texturing::half_float, "the same, with RGBA16F textures"),
    steady("compressed", texturing::compressed, "the same, with BC1 textures"),
    steady("cube", texturing::cube, "reflections and refractions from a mipmapped cube map"),
    steady("volume", texturing::volume, "16 steps through a 3D texture"),
    steady("sampler-loop", texturing::sampler_loop, "a loop over an array of 16 samplers"),
    steady("sampler-index", texturing::sampler_index, "the same loop, with its bound in a push constant"),
    Scene { api_version: vk::API_VERSION_1_2, ..steady("non-uniform", texturing::non_uniform, "an index that changes every 10x6 pixels") },
    steady("dense-mesh", geometry::dense_mesh, "a million small triangles"),
    steady("culled", geometry::culled, "the same, mostly out of view, with 16 lights for each vertex"),
    steady("culled-whole", geometry::culled_whole, "the same, with a side effect that keeps the shader in one piece"),
    steady("overdraw", geometry::overdraw, "1,500 large lit and textured tori in random order"),
    steady("foliage", geometry::foliage, "300 textured tori that discard half their fragments"),
    steady("displaced", geometry::displaced, "300 tori whose shader writes their depth"),
    steady("lists", geometry::lists, "100 tori that link their fragments into a list for each pixel, with atomics"),
    steady("stencil", geometry::stencil, "300 tori that count their layers in the stencil, and are drawn where those are odd"),
    // At the large size, the two peers differ from each other in 0.8% of the pixels.
    Scene { tolerance: 1.0, ..steady("skinning", geometry::skinning, "400,000 triangles whose vertices each blend four of 64 matrices") },
    steady("multisample", geometry::multisample, "60,000 triangles with four samples and a resolve"),
    steady("many-draws", geometry::many_draws, "10,000 small draws that change descriptors and pipelines"),
    // Without `strictLines`, drivers may differ on which pixels a line covers.
    Scene { tolerance: 5.0, ..steady("lines", geometry::lines, "100,000 short lines and as many points") },
    steady("geometry", geometry::geometry_shader, "a geometry shader that moves 100,000 triangles apart"),
    // The specification leaves the inner triangles of a patch to the driver.
    Scene { tolerance: 2.0, ..steady("tessellation", geometry::tessellation, "400 displaced patches of 512 triangles") },
    steady("matrix", compute::matrix, "a 384x384 matrix product in shared memory"),
    steady("convolution", compute::convolution, "a 5x5 filter between storage images"),
    steady("histogram", compute::histogram, "shared and global atomics on four million values"),
    steady("vectors", compute::vectors, "a multiply-add on arrays of 260,000 vectors"),
    steady("sort", compute::sort, "1,024 bitonic sorts of 256 keys in shared memory"),
    steady("particles", compute::particles, "2,048 bodies that all attract each other"),
    Scene { api_version: vk::API_VERSION_1_1, ..steady("subgroups", compute::subgroups, "sums of four million halves") },
    steady("copies", transfer::copies, "a clear, an upload, a copy and a download of 2560x1440"),
    steady("blit", transfer::blit, "a scaling and converting blit"),
    steady("mipmaps", transfer::mipmaps, "the mipmap chain of 2560x1440"),
    Scene { class: Class::Pipeline, ..steady("pipeline", latency::cold, "a new lighting pipeline and its first draw") },
    Scene { class: Class::Pipeline, ..steady("pipeline-cached", latency::cached, "the same, from a pipeline cache's data") },
    Scene { class: Class::StartUp, ..steady("start-up", latency::first_triangle, "from no instance to the first triangle") },
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Size {
    /// 64x64, with a hundredth of the objects.
    Small,
    /// 1280x720.
    Medium,
    /// 3840x2160, with four times the objects.
    Large,
    /// Medium, with ten times the objects.
    Crowded,
    /// Medium, with ten times the pixels.
    Wide,
}

impl fmt::Display for Size {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(&format!("{self:?}").to_lowercase())
    }
}

pub struct Work<'a> {
    /// Records, submits and waits for a frame.
    pub frame: Box<dyn FnMut() + 'a>,
    /// The result of the first frame.
    pub picture: Box<dyn Fn() -> Picture + 'a>,
}

/// The device and the size that a scene is built for.
pub struct Stage<'a> {
    gpu: &'a Gpu,
    size: [u32; 2],
    detail: f32,
}

const RGBA8: vk::Format = vk::Format::R8G8B8A8_UNORM;
const BACKGROUND: Option<[f32; 4]> = Some([0.08, 0.1, 0.14, 1.0]);

/// The SPIR-V of `shaders/NAME.STAGE`. With `HEADER + NAME.STAGE`, the text of `shaders/HEADER.glsl` comes first.
macro_rules! shader {
    (@text $name:ident . $extension:ident) => {
        include_str!(concat!(
            env!("CARGO_MANIFEST_DIR"), "/benches/peers/shaders/", stringify!($name), ".", stringify!($extension)
        ))
    };
    ($name:ident . $stage:ident $(, $argument:literal)*) => {
        cranepipe_harness::glsl_with(stringify!($stage), shader!(@text $name.$stage), &[$($argument),*])
    };
    ($header:ident + $name:ident . $stage:ident $(, $argument:literal)*) => {{
        let source = concat!(shader!(@text $header.glsl), shader!(@text $name.$stage));
        cranepipe_harness::glsl_with(stringify!($stage), source, &[$($argument),*])
    }};
}
use shader;

impl<'a> Stage<'a> {
    pub fn new(gpu: &'a Gpu, size: Size) -> Stage<'a> {
        let (size, detail) = match size {
            Size::Small => ([64, 64], 0.01),
            Size::Medium => ([1280, 720], 1.0),
            Size::Large => ([3840, 2160], 4.0),
            Size::Crowded => ([1280, 720], 10.0),
            Size::Wide => ([4048, 2276], 1.0),
        };
        Stage { gpu, size, detail }
    }

    /// How many there are of what the medium size has `medium` of.
    fn count(&self, medium: u32) -> u32 {
        (medium as f32 * self.detail).ceil() as u32
    }

    fn aspect(&self) -> f32 {
        self.size[0] as f32 / self.size[1] as f32
    }

    /// Looks at the origin.
    fn camera(&self, eye: Vec3) -> Mat4 {
        proj::vulkan::perspective(0.9, self.aspect(), 0.5, 100.0) * view::look_at_mat4(eye, Vec3::ZERO, Vec3::Y)
    }

    fn attachment(&self, format: vk::Format) -> Image {
        self.gpu.image(ImageDesc::attachment(format, self.size))
    }

    /// A cleared colour target, with a depth buffer if asked.
    fn target(&self, format: vk::Format, depth: bool) -> (Image, Pass) {
        let (color, depth) = (self.attachment(format), depth.then(|| self.attachment(vk::Format::D32_SFLOAT)));
        let desc = PassDesc { colors: &[color], depth, clear: BACKGROUND, transient: true, ..PassDesc::default() };
        (color, self.gpu.pass(&desc))
    }

    /// A pipeline whose three vertices cover the target.
    fn screen_pipeline(&self, pass: &Pass, fragment: &[u32], sets: &[Set]) -> Pipeline {
        self.gpu.graphics(pass, &Graphics { sets, ..Graphics::new(&shader!(screen.vert), fragment) })
    }

    /// One triangle over the whole target, with the aspect ratio and `parameter` as push constants.
    fn full_screen(&self, format: vk::Format, fragment: &[u32], sets: Vec<Set>, parameter: u32) -> Option<Work<'a>> {
        let (color, pass) = self.target(format, false);
        let (pipeline, constants) =
            (self.screen_pipeline(&pass, fragment, &sets), [self.aspect().to_bits(), parameter]);
        self.work(color, move |commands| {
            commands.render(&pass, || {
                commands.bind(&pipeline, &sets);
                commands.push(&pipeline, &constants);
                commands.draw(3, 1);
            });
        })
    }

    /// Frames that `record` records, and that leave their picture in the first level of `result`.
    fn work(&self, result: Image, record: impl Fn(&Commands) + 'a) -> Option<Work<'a>> {
        let gpu = self.gpu;
        Some(Work { frame: Box::new(move || gpu.run(&record)), picture: self.picture_of(result, 0) })
    }

    fn picture_of(&self, image: Image, level: u32) -> Box<dyn Fn() -> Picture + 'a> {
        let (gpu, [width, height, _]) = (self.gpu, image.desc.level_extent(level));
        Box::new(move || Picture { size: [width, height], rgba: gpu.download(&image, level) })
    }
}
