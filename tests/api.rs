//! The safe Rust API, as its users call it.

use cranepipe::*;

const RGBA8: Format = Format::R8G8B8A8Unorm;
const BLACK: [f32; 4] = [0.0, 0.0, 0.0, 1.0];

fn shader(stage: &str, source: &str) -> Shader {
    Shader::new(bytemuck::cast_slice(&cranepipe_harness::glsl(stage, source))).unwrap()
}

fn blank(device: &Device, format: Format, side: u32) -> Texture {
    device.blank_texture(TextureDesc::new(format, side, side)).unwrap()
}

/// Three vertices cover the target.
fn screen_pipeline(device: &Device, fragment: &str) -> Pipeline {
    screen_pipeline_with(device, fragment, |desc| desc)
}

fn screen_pipeline_with(device: &Device, fragment: &str, state: impl Fn(PipelineDesc) -> PipelineDesc) -> Pipeline {
    let vertex = "void main() { gl_Position = vec4(vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 4 - 1, 0, 1); }";
    let fragment = format!("layout(location = 0) out vec4 color; {fragment}");
    device.pipeline(&state(PipelineDesc::new(&shader("vert", vertex), &shader("frag", &fragment)))).unwrap()
}

/// Each instance is the unit square, moved by x, y and depth, in its colour.
fn squares(device: &Device, state: impl Fn(PipelineDesc) -> PipelineDesc) -> (Pipeline, Buffer, Buffer) {
    let vertex = shader(
        "vert",
        "layout(location = 0) in vec2 corner; layout(location = 1) in vec3 place; layout(location = 2) in vec4 tint;
         layout(location = 0) out vec4 color;
         void main() { color = tint; gl_Position = vec4(vec3(corner, 0) + place, 1); }",
    );
    let fragment = shader(
        "frag",
        "layout(location = 0) in vec4 tint; layout(location = 0) out vec4 color; void main() { color = tint; }",
    );
    let desc = PipelineDesc::new(&vertex, &fragment)
        .vertex_buffer(&[Format::R8G8Unorm])
        .instance_buffer(&[Format::R32G32B32Sfloat, Format::R32G32B32A32Sfloat]);
    let corners = device.buffer(&[[0u8, 0], [255, 0], [0, 255], [255, 255]]).unwrap();
    (device.pipeline(&state(desc)).unwrap(), corners, device.buffer(&[0u16, 1, 2, 2, 1, 3]).unwrap())
}

fn problem(result: Result<()>) -> (String, BindingProblem) {
    match result {
        Err(Error::Binding { name, problem }) => (name, problem),
        other => panic!("{other:?}"),
    }
}

#[test]
fn the_nearest_instance_wins_and_its_depth_is_kept() {
    let device = Device::new();
    let (pipeline, corners, indices) = squares(&device, |desc| desc);
    let instances = [[-1.0f32, -1.0, 0.25, 1.0, 0.0, 0.0, 1.0], [-0.5, -0.5, 0.5, 0.0, 1.0, 0.0, 1.0]];
    let instances = device.buffer(&instances).unwrap();
    let (color, depth) = (blank(&device, RGBA8, 4), blank(&device, Format::D32Sfloat, 4));
    let draw =
        Draw::new(&pipeline, 0..6).vertices(&corners).vertices(&instances).short_indices(&indices).instances(0..2);
    device.render(&Pass::new(&color).and(&depth).clear(BLACK), &[draw]).unwrap();
    let diagonal = [0, 1, 2, 3].map(|at| color.picture().unwrap().pixel(at, at).unwrap());
    assert_eq!(diagonal, [[255, 0, 0, 255], [255, 0, 0, 255], [0, 255, 0, 255], [0, 0, 0, 255]]);
    assert_eq!([0, 5, 10, 15].map(|at| depth.read::<f32>().unwrap()[at]), [0.25, 0.25, 0.5, 1.0]);
}

#[test]
fn multisampling_blends_by_coverage_and_scissors_cut() {
    let device = Device::new();
    let (pipeline, corners, indices) = squares(&device, |desc| desc.alpha_blend());
    let instance = device.buffer(&[-0.5f32, -1.0, 0.0, 1.0, 1.0, 1.0, 0.8]).unwrap();
    let target = blank(&device, RGBA8, 2);
    let draw = Draw::new(&pipeline, 0..6).vertices(&corners).vertices(&instance).short_indices(&indices);
    let draws = [draw.scissor(Rect { x: 0, y: 0, width: 1, height: 2 })];
    device.render(&Pass::new(&target).clear(BLACK).multisampled(), &draws).unwrap();
    assert_eq!(
        target.picture().unwrap().pixels(),
        [[102, 102, 102, 255], [0, 0, 0, 255], [0, 0, 0, 255], [0, 0, 0, 255]]
    );
}

#[test]
fn every_kind_of_resource_is_bound_by_name_or_numbers() {
    let device = Device::new();
    let pipeline = screen_pipeline(
        &device,
        "layout(binding = 0) uniform sampler2D layers[3]; layout(binding = 1) uniform textureCube sky;
         layout(binding = 2) uniform sampler plain; layout(set = 2, binding = 5) uniform samplerBuffer table;
         layout(set = 2, binding = 6) uniform Scale { float scale; }; layout(push_constant) uniform Last { float last; };
         void main() {
             color = vec4(0, texture(samplerCube(sky, plain), vec3(0, -1, 0)).r, texelFetch(table, 1).r * scale, last);
             for (int i = 0; i < 3; i++) color.r += texture(layers[i], vec2(0.5)).r * (i + 1);
         }",
    );
    let single = TextureDesc::new(Format::R32Sfloat, 1, 1);
    let layers = [1f32, 10.0, 100.0].map(|value| device.texture(single, &[value]).unwrap());
    let sky = device.texture(single.cube(), &[0f32, 1.0, 2.0, 3.0, 4.0, 5.0]).unwrap();
    let (table, scale) = (device.buffer(&[5f32, 7.0]).unwrap(), device.buffer(&[2f32]).unwrap());
    let bindings = Bindings::new()
        .bind_array("layers", layers.iter().map(|layer| (layer, Sampler::LINEAR)))
        .bind("sky", &sky)
        .bind("plain", Sampler::NEAREST)
        .bind((2, 5), (&table, Format::R32Sfloat))
        .bind("Scale", &scale)
        .push(&9f32);
    let target = blank(&device, Format::R32G32B32A32Sfloat, 1);
    device.render(&Pass::new(&target), &[Draw::new(&pipeline, 0..3).bindings(bindings)]).unwrap();
    assert_eq!(target.read::<f32>().unwrap(), [321.0, 3.0, 14.0, 9.0]);
}

#[test]
fn a_shader_that_strays_touches_nothing_else() {
    let device = Device::new();
    let source = "layout(local_size_x = 64) in; layout(constant_id = 3) const uint MARK = 0;
        layout(binding = 0) buffer Data { uint data[]; }; layout(binding = 1, r32ui) uniform uimage2D image;
        void main() {
            int at = int(gl_GlobalInvocationID.x) - 100;
            data[at] = MARK;
            imageStore(image, ivec2(at, at), uvec4(MARK));
        }";
    let pipeline = device.compute_pipeline(&shader("comp", source).constant(3, 7u32)).unwrap();
    let buffers = [(); 3].map(|()| device.blank_buffer(16).unwrap());
    let image = blank(&device, Format::R32Uint, 2);
    device.dispatch(&pipeline, [100, 1, 1], &Bindings::new().bind("Data", &buffers[1]).bind("image", &image)).unwrap();
    assert_eq!(buffers.map(|buffer| buffer.read::<u32>().unwrap()), [[0; 4], [7; 4], [0; 4]]);
    assert_eq!(image.read::<u32>().unwrap(), [7, 0, 0, 7]);
}

#[test]
fn an_endless_shader_loses_only_its_device() {
    let source =
        "layout(binding = 0) buffer Data { uint stop; uint count; }; void main() { while (stop == 0) count++; }";
    let run = |stop: u32| {
        let timeout = Some(std::time::Duration::from_millis(100));
        let device = Device::with_settings(Settings { timeout, ..Settings::default() });
        let (pipeline, data) = (device.compute_pipeline(&shader("comp", source))?, device.buffer(&[stop, 0])?);
        device.dispatch(&pipeline, [1; 3], &Bindings::new().bind("Data", &data))
    };
    assert!(matches!(run(0), Err(Error::DeviceLost(_))));
    run(1).unwrap();
}

#[test]
fn threads_can_share_a_device_and_its_resources() {
    let device = Device::new();
    let add = shader("comp", "layout(binding = 0) buffer Data { uint count; }; void main() { count++; }");
    let (pipeline, data) = (device.compute_pipeline(&add).unwrap(), device.blank_buffer(4).unwrap());
    let bindings = Bindings::new().bind("Data", &data);
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| (0..50).for_each(|_| device.dispatch(&pipeline, [1; 3], &bindings).unwrap()));
        }
    });
    assert_eq!(data.read::<u32>().unwrap(), [200]);
}

#[test]
fn mistakes_in_bindings_are_named() {
    let device = Device::new();
    let pipeline = screen_pipeline(
        &device,
        "layout(binding = 0) uniform sampler2D pair[2]; layout(push_constant) uniform Place { vec2 at; };
         void main() { color = texture(pair[1], at); }",
    );
    let [target, texture, foreign] = [&device, &device, &Device::new()].map(|device| blank(device, RGBA8, 1));
    let render = |bindings| device.render(&Pass::new(&target), &[Draw::new(&pipeline, 0..3).bindings(bindings)]);
    let pair = |texture| Bindings::new().bind_array("pair", [(texture, Sampler::LINEAR); 2]);
    let name = || "\"pair\"".to_owned();

    assert_eq!(problem(render(Bindings::new())), (name(), BindingProblem::Unbound));
    assert_eq!(
        problem(render(pair(&texture).bind("pear", &texture))).1,
        BindingProblem::Unknown { known: vec![name()] }
    );
    assert_eq!(
        problem(render(Bindings::new().bind("pair", &texture))).1,
        BindingProblem::Count { expected: 2, found: 1 }
    );
    let bare = render(Bindings::new().bind_array("pair", [&texture; 2])).unwrap_err();
    assert_eq!(bare.to_string(), "the binding \"pair\" needs a texture and a sampler");
    assert!(matches!(render(pair(&texture).push(&0f32)), Err(Error::Size { expected: 8, found: 4, .. })));
    assert!(matches!(render(pair(&foreign)), Err(Error::OtherDevice)));
    assert!(matches!(render(pair(&target)), Err(Error::TargetInUse)));
    render(pair(&texture).push(&[0f32; 2])).unwrap();
}

#[test]
fn mistakes_in_draws_and_passes_are_named() {
    let device = Device::new();
    let (pipeline, corners, _) = squares(&device, |desc| desc);
    let (target, instance) = (blank(&device, RGBA8, 2), device.blank_buffer(28).unwrap());
    let render = |draw| device.render(&Pass::new(&target), &[draw]).unwrap_err();
    let draw = |end| Draw::new(&pipeline, 0..end).vertices(&corners);
    assert!(matches!(render(draw(3)), Error::VertexBuffers { expected: 2, found: 1 }));
    assert!(matches!(render(draw(5).vertices(&instance)), Error::DrawRange { end: 5, available: 4, .. }));
    assert!(matches!(
        render(draw(3).vertices(&instance).instances(1..2)),
        Error::DrawRange { end: 2, available: 1, .. }
    ));

    let with = |other: &Texture| device.render(&Pass::new(&target).and(other), &[]).unwrap_err();
    assert!(matches!(with(&blank(&device, RGBA8, 3)), Error::TargetSizes([2, 2], [3, 3])));
    assert!(matches!(with(&blank(&device, Format::Bc7Unorm, 2)), Error::Format { format: Format::Bc7Unorm, .. }));
    assert!(matches!(with(&target), Error::TargetInUse));
    let wrong_stage = device.compute_pipeline(&shader("vert", "void main() {}")).unwrap_err();
    assert!(wrong_stage.to_string().contains("compute entry point"), "{wrong_stage}");
}

#[test]
fn impossible_resources_are_refused() {
    let device = Device::new();
    let sized = |width, height| TextureDesc::new(RGBA8, width, height);
    for desc in
        [sized(0, 1), sized(u32::MAX, 1), sized(2, 1).cube(), sized(1, 1).array(0), sized(9999, 9999).volume(9999)]
    {
        assert!(matches!(device.blank_texture(desc.mipmapped()), Err(Error::Shape(_))), "{desc:?}");
    }
    assert!(matches!(device.texture(sized(2, 2), &[0u8; 15]), Err(Error::Size { expected: 16, found: 15, .. })));
    assert!(matches!(device.blank_buffer(usize::MAX), Err(Error::OutOfMemory)));
    assert!(matches!(device.blank_buffer(6).unwrap().read::<u32>(), Err(Error::Size { .. })));
    assert!(matches!(blank(&device, RGBA8, 1).read_level::<u8>(1), Err(Error::Limit { .. })));
    assert_eq!(device.buffer::<u8>(&[]).unwrap().read::<u32>().unwrap(), [0; 0]);
}

#[test]
fn compressed_texels_come_back_as_blocks_or_as_a_picture() {
    let red = [0xf800u16, 0, 0, 0];
    let texture = Device::new().texture(TextureDesc::new(Format::Bc1RgbUnorm, 3, 2), &red).unwrap();
    assert_eq!(texture.read::<u16>().unwrap(), red);
    assert_eq!(texture.picture().unwrap().pixels(), [[255, 0, 0, 255]; 6]);
}

#[test]
fn a_failed_golden_check_leaves_pictures_to_look_at() {
    let folder = tempfile::tempdir().unwrap();
    let (golden, beside) = (folder.path().join("grey.png"), |name| Picture::open(folder.path().join(name)).unwrap());
    let picture = |second| Picture::new(2, 1, vec![[100, 100, 100, 255], [second, 100, 100, 255]]).unwrap();
    assert!(matches!(picture(100).check_golden(&golden, 0), Err(Error::File { .. })));
    beside("grey.actual.png").save(&golden).unwrap();
    picture(102).check_golden(&golden, 2).unwrap();
    let error = picture(103).check_golden(&golden, 2).unwrap_err();
    assert!(error.to_string().contains("1 pixels are off by up to 3"), "{error}");
    assert_eq!(beside("grey.actual.png"), picture(103));
    assert_eq!(beside("grey.difference.png").pixels(), [[25, 25, 25, 255], [255, 0, 0, 255]]);
}

#[test]
fn a_lower_left_origin_turns_y_and_its_derivative_around() {
    let device = Device::new();
    let fragment = "layout(push_constant) uniform P { float pushed; };
        void main() { color = vec4(gl_FragCoord.xy, dFdy(gl_FragCoord.y), pushed); }";
    let pipeline = screen_pipeline_with(&device, fragment, |desc| desc.lower_left_origin());
    let target = device.blank_texture(TextureDesc::new(Format::R32G32B32A32Sfloat, 1, 3)).unwrap();
    device.render(&Pass::new(&target), &[Draw::new(&pipeline, 0..3).push(&7f32)]).unwrap();
    assert_eq!(target.read::<[f32; 4]>().unwrap(), [2.5, 1.5, 0.5].map(|y| [0.5, y, 1.0, 7.0]));
}

/// Without anisotropy the passes compute the level, and with it the sampler does.
#[test]
fn gradients_choose_the_level_of_flat_cube_and_shadow_textures() {
    // Level n holds n / 8. On the face +x, at (2, 1, 0), a step of 1 along x moves t by 1/8: two of 16 texels.
    let lookups = [
        ("sampler2D", "textureGrad(t, vec2(0.5), vec2(0.25, 0), vec2(0, 0.25)).x", 0.25),
        ("samplerCube", "textureGrad(t, vec3(2, 1, 0), vec3(1, 0, 0), vec3(0, 0, 0.5)).x", 0.125),
        ("sampler2DShadow", "textureGrad(t, vec3(0.5, 0.5, 2.5 / 8), vec2(0.5, 0), vec2(0, 0.5))", 1.0),
        ("sampler2DShadow", "textureGrad(t, vec3(0.5, 0.5, 2.5 / 8), vec2(0.25, 0), vec2(0, 0.25))", 0.0),
    ];
    for (anisotropy, (kind, lookup, expected)) in [false, true].into_iter().flat_map(|on| lookups.map(|row| (on, row)))
    {
        let device = Device::with_settings(Settings { anisotropy, ..Settings::default() });
        let (desc, faces) = (TextureDesc::new(Format::D32Sfloat, 16, 16).mipmapped(), kind.contains("Cube"));
        let texture = device.blank_texture(if faces { desc.cube() } else { desc }).unwrap();
        for level in 0..5 {
            let texels = vec![level as f32 / 8.0; (256 >> (2 * level)) * if faces { 6 } else { 1 }];
            texture.write_level(level, &texels).unwrap();
        }
        let shadow = kind.contains("Shadow");
        let sampler = Sampler { compare: shadow.then_some(CompareOp::Less), ..Sampler::LINEAR };
        let fragment = format!("layout(binding = 0) uniform {kind} t; void main() {{ color = vec4({lookup}); }}");
        let (pipeline, target) = (screen_pipeline(&device, &fragment), blank(&device, Format::R32Sfloat, 1));
        device.render(&Pass::new(&target), &[Draw::new(&pipeline, 0..3).bind("t", (&texture, sampler))]).unwrap();
        assert_eq!(target.read::<f32>().unwrap(), [expected], "{lookup}");
    }
}
