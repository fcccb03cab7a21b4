//! A small canvas to draw on, and comparisons with what should be there.

use std::ffi::CStr;
use std::path::PathBuf;
use std::sync::Once;

use cranepipe_harness::*;

pub const SIZE: u32 = 16;
pub const RGBA8: vk::Format = vk::Format::R8G8B8A8_UNORM;
pub const FLOAT4: vk::Format = vk::Format::R32G32B32A32_SFLOAT;

pub type Color = [f32; 4];
pub const BLANK: Color = [0.0; 4];
pub const RED: Color = [1.0, 0.0, 0.0, 1.0];
pub const GREEN: Color = [0.0, 1.0, 0.0, 1.0];
pub const BLUE: Color = [0.0, 0.0, 1.0, 1.0];

/// Cargo builds it beside the test's own executable.
pub fn library() -> PathBuf {
    std::env::current_exe().unwrap().with_file_name("libvulkan_cranepipe.so")
}

/// The library's own entry points.
pub fn without_loader() -> ash::Entry {
    let library = std::mem::ManuallyDrop::new(unsafe { libloading::Library::new(library()) }.unwrap());
    let get_instance_proc_addr = *unsafe { library.get(b"vk_icdGetInstanceProcAddr\0") }.unwrap();
    unsafe { ash::Entry::from_static_fn(ash::StaticFn { get_instance_proc_addr }) }
}

pub fn gpu_with(options: Options) -> Gpu {
    static SELECT: Once = Once::new();
    SELECT.call_once(|| {
        let manifest = std::env::var_os("CRANEPIPE_TEST_MANIFEST").unwrap_or_else(|| manifest_for(&library()).into());
        unsafe { std::env::set_var("VK_DRIVER_FILES", manifest) };
    });
    Gpu::new(&options)
}

pub fn gpu() -> Gpu {
    gpu_with(Options { validate: true, ..Options::default() })
}

pub fn gpu_1_3<T: vk::ExtendsDeviceCreateInfo>(features: &T, device_extensions: &[&CStr]) -> Gpu {
    let features = Some(std::ptr::from_ref(features).cast());
    gpu_with(Options {
        validate: true,
        api_version: vk::API_VERSION_1_3,
        features,
        device_extensions,
        ..Options::default()
    })
}

/// For extensions that are newer than the validation layer of some distributions.
pub fn unvalidated<T: vk::ExtendsDeviceCreateInfo>(api_version: u32, features: &T, extension: &CStr) -> Gpu {
    let features = Some(std::ptr::from_ref(features).cast());
    gpu_with(Options { api_version, features, device_extensions: &[extension], ..Options::default() })
}

/// Starts the running test again in a process of its own, with these variables, and runs `body` there.
pub fn in_own_process(variables: &[(&str, &str)], body: impl FnOnce()) {
    in_own_process_under(&["env"], variables, body);
}

/// The same, through a command that runs its last arguments.
pub fn in_own_process_under(launcher: &[&str], variables: &[(&str, &str)], body: impl FnOnce()) {
    const MARK: &str = "CRANEPIPE_TEST_ALONE";
    if std::env::var_os(MARK).is_some() {
        return body();
    }
    let mut again = std::process::Command::new(launcher[0]);
    again.args(&launcher[1..]).arg(std::env::current_exe().unwrap());
    again.args(["--exact", "--nocapture", "--include-ignored", std::thread::current().name().unwrap()]).env(MARK, "1");
    let output = again.envs(variables.iter().copied()).output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    println!("{text}");
    assert!(output.status.success() && text.contains("1 passed"), "{}", output.status);
}

pub fn swapchain_info(
    surface: vk::SurfaceKHR,
    images: u32,
    [width, height]: [u32; 2],
) -> vk::SwapchainCreateInfoKHR<'static> {
    vk::SwapchainCreateInfoKHR::default()
        .surface(surface)
        .min_image_count(images)
        .image_format(vk::Format::B8G8R8A8_UNORM)
        .image_extent(vk::Extent2D { width, height })
        .image_array_layers(1)
        .image_usage(vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST)
        .pre_transform(vk::SurfaceTransformFlagsKHR::IDENTITY)
        .composite_alpha(vk::CompositeAlphaFlagsKHR::OPAQUE)
        .present_mode(vk::PresentModeKHR::FIFO)
}

/// Runs one workgroup of a shader for Vulkan 1.2.
pub fn run_workgroup(gpu: &Gpu, source: &str, sets: &[Set]) {
    let source = format!("#version 460\n{source}");
    let pipeline = gpu.compute(&glsl_with("comp", &source, &["--target-env", "vulkan1.2"]), sets);
    gpu.run(|c| {
        c.bind(&pipeline, sets);
        c.dispatch([1; 3]);
    });
}

/// A position in clip space, and a colour.
pub type Vertex = [Color; 2];

/// A vertex at a position in pixels.
pub fn at(x: f32, y: f32, z: f32, color: Color) -> Vertex {
    let clip = |pixels: f32| pixels * 2.0 / SIZE as f32 - 1.0;
    [[clip(x), clip(y), z, 1.0], color]
}

/// Two triangles, clockwise on the screen.
pub fn rectangle([left, top, right, bottom]: [f32; 4], z: f32, color: Color) -> [Vertex; 6] {
    [(left, top), (right, top), (left, bottom), (left, bottom), (right, top), (right, bottom)]
        .map(|(x, y)| at(x, y, z, color))
}

pub fn everywhere(z: f32, color: Color) -> [Vertex; 6] {
    rectangle([0.0, 0.0, SIZE as f32, SIZE as f32], z, color)
}

pub fn inside([left, top, right, bottom]: [f32; 4], x: f32, y: f32) -> bool {
    (left..right).contains(&x) && (top..bottom).contains(&y)
}

/// A vertex shader that passes its vertex on, and then runs `statements`.
pub fn vertex_shader(statements: &str) -> Vec<u32> {
    let declarations = "layout(location = 0) in vec4 position; layout(location = 1) in vec4 tint;
        layout(location = 0) out vec4 color;";
    glsl(
        "vert",
        &format!(
            "{declarations} void main() {{ gl_Position = position; color = tint; gl_PointSize = 1; {statements} }}"
        ),
    )
}

/// A fragment shader whose `statements` set `result`, from `color` or the pixel's centre `p`.
pub fn fragment_shader(declarations: &str, statements: &str) -> Vec<u32> {
    let interface = "layout(location = 0) in vec4 color; layout(location = 0) out vec4 result;";
    glsl("frag", &format!("{declarations}\n{interface} void main() {{ vec2 p = gl_FragCoord.xy; {statements} }}"))
}

/// A pass that clears, with shaders that draw the vertices' colours.
pub struct Canvas<'a> {
    pub gpu: &'a Gpu,
    pub target: Image,
    pub pass: Pass,
    pub vertex: Vec<u32>,
    pub fragment: Vec<u32>,
}

impl<'a> Canvas<'a> {
    pub fn new(gpu: &'a Gpu) -> Canvas<'a> {
        Canvas::with(gpu, FLOAT4, None)
    }

    pub fn with(gpu: &'a Gpu, format: vk::Format, depth: Option<vk::Format>) -> Canvas<'a> {
        let [target, depth] = [Some(format), depth]
            .map(|format| format.map(|format| gpu.image(ImageDesc::attachment(format, [SIZE; 2]))));
        let target = target.unwrap();
        let pass = gpu.pass(&PassDesc { colors: &[target], depth, clear: Some(BLANK), ..PassDesc::default() });
        Canvas { gpu, target, pass, vertex: vertex_shader(""), fragment: fragment_shader("", "result = color;") }
    }

    pub fn state(&self) -> Graphics<'_> {
        Graphics {
            buffers: &[(vk::VertexInputRate::VERTEX, &[FLOAT4; 2])],
            ..Graphics::new(&self.vertex, &self.fragment)
        }
    }

    /// Runs `commands` with the pipeline and the vertices bound.
    pub fn record(&self, state: Graphics, vertices: &[Vertex], commands: impl FnOnce(&Commands)) {
        let (pipeline, buffer) = (self.gpu.graphics(&self.pass, &state), self.gpu.buffer(vertices));
        self.gpu.run(|c| {
            c.render(&self.pass, || {
                c.bind(&pipeline, state.sets);
                c.bind_vertices(0, buffer);
                commands(c);
            })
        });
    }

    /// Draws each list of vertices with its own state, in one pass.
    pub fn draw(&self, draws: &[(Graphics, &[Vertex])]) {
        let made = Vec::from_iter(
            draws.iter().map(|(state, vertices)| (self.gpu.graphics(&self.pass, state), self.gpu.buffer(vertices))),
        );
        self.gpu.run(|c| {
            c.render(&self.pass, || {
                for ((pipeline, buffer), (state, vertices)) in made.iter().zip(draws) {
                    c.bind(pipeline, state.sets);
                    c.bind_vertices(0, *buffer);
                    c.draw(vertices.len() as u32, 1);
                }
            })
        });
    }

    /// Runs a fragment shader on every pixel.
    pub fn shade(&self, descriptors: &[Descriptor], declarations: &str, statements: &str) {
        let (sets, fragment) = ([self.gpu.set(descriptors)], fragment_shader(declarations, statements));
        self.draw(&[(Graphics { fragment: &fragment, sets: &sets, ..self.state() }, &everywhere(0.0, BLANK))]);
    }

    #[track_caller]
    pub fn expect(&self, expected: impl Fn(f32, f32) -> Color) {
        expect_image(self.gpu, &self.target, expected);
    }
}

/// Compares each pixel with `expected` of its centre, to within one step of an 8-bit channel.
#[track_caller]
pub fn expect_image(gpu: &Gpu, image: &Image, expected: impl Fn(f32, f32) -> Color) {
    let pixels: Vec<Color> = match image.desc.format {
        FLOAT4 => gpu.download(image, 0),
        _ => Vec::from_iter(
            gpu.download::<[u8; 4]>(image, 0).iter().map(|pixel| pixel.map(|byte| f32::from(byte) / 255.0)),
        ),
    };
    let width = image.desc.extent[0];
    for (index, found) in (0..).zip(pixels) {
        let (x, y) = (index % width, index / width);
        let wanted = expected(x as f32 + 0.5, y as f32 + 0.5);
        let close = found.iter().zip(wanted).all(|(found, wanted)| (found - wanted).abs() <= 1.01 / 255.0);
        assert!(close, "pixel ({x}, {y}) is {found:?}, not {wanted:?}");
    }
}

pub fn only(condition: bool, color: Color) -> Color {
    if condition { color } else { BLANK }
}
