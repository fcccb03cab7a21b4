//! Sampling: kinds of image, filters, levels, address modes, comparisons, and arrays of samplers.

use cranepipe_harness::vk::{ImageViewType as Kind, SamplerAddressMode as Address};
use cranepipe_harness::*;

use crate::common::*;

fn linear() -> vk::SamplerCreateInfo<'static> {
    let info = vk::SamplerCreateInfo::default().mag_filter(vk::Filter::LINEAR).min_filter(vk::Filter::LINEAR);
    info.mipmap_mode(vk::SamplerMipmapMode::LINEAR).max_lod(vk::LOD_CLAMP_NONE)
}

/// Each texel holds its own x, y, and slice or layer.
fn ramp(gpu: &Gpu, kind: Kind, extent: [u32; 3], layers: u32) -> Image {
    let [width, height, depth] = extent;
    let texel = |i: u32| [i % width, i / width % height, i / (width * height), 1].map(|value| value as f32);
    let texels = Vec::from_iter((0..width * height * depth * layers).map(texel));
    gpu.texture(ImageDesc { kind, extent, layers, ..ImageDesc::texture(FLOAT4, [1, 1]) }, &texels)
}

#[test]
fn every_kind_of_image_is_filtered_along_its_axes() {
    let gpu = gpu();
    let (canvas, sampler) = (Canvas::new(&gpu), gpu.sampler(&linear()));
    let cases = [
        (Kind::TYPE_1D, [4, 1, 1], 1, "1D", "uv.x", [1.0, 0.0, 0.0]),
        (Kind::TYPE_2D, [4, 4, 1], 1, "2D", "uv", [1.0, 1.0, 0.0]),
        (Kind::TYPE_3D, [4, 4, 4], 1, "3D", "vec3(uv, 0.5)", [1.0, 1.0, 1.5]),
        (Kind::TYPE_1D_ARRAY, [4, 1, 1], 3, "1DArray", "vec2(uv.x, 0.9)", [1.0, 0.0, 1.0]),
        (Kind::TYPE_2D_ARRAY, [4, 4, 1], 3, "2DArray", "vec3(uv, 7)", [1.0, 1.0, 2.0]),
    ];
    for (kind, extent, layers, name, coord, [along_x, along_y, z]) in cases {
        let texture = Descriptor::Texture(&ramp(&gpu, kind, extent, layers), sampler);
        let statements = format!("vec2 uv = (p / 8 + 0.5) / 4; result = texture(t, {coord});");
        canvas.shade(&[texture], &format!("layout(binding = 0) uniform sampler{name} t;"), &statements);
        canvas.expect(|x, y| [along_x * x / 8.0, along_y * y / 8.0, z, 1.0]);
    }
}

#[test]
fn directions_choose_cube_faces() {
    let gpu = gpu();
    let canvas = Canvas::new(&gpu);
    let texture = Descriptor::Texture(&ramp(&gpu, Kind::CUBE, [2, 2, 1], 6), gpu.sampler(&Default::default()));
    let statements =
        "int face = int(p.x) % 6; vec3 d = vec3(0.5); d[face / 2] = face % 2 == 0 ? 1 : -1; result = texture(t, d);";
    canvas.shade(&[texture], "layout(binding = 0) uniform samplerCube t;", statements);
    // The signs of s and t in the specification's table of cube map face selection.
    let corners = [[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [1.0, 0.0], [1.0, 0.0], [0.0, 0.0]];
    canvas.expect(|x, _| [corners[x as usize % 6][0], corners[x as usize % 6][1], x.floor() % 6.0, 1.0]);
}

#[test]
fn address_modes_fold_coordinates() {
    let gpu = gpu();
    let (canvas, image) = (Canvas::new(&gpu), ramp(&gpu, Kind::TYPE_2D, [3, 1, 1], 1));
    type Fold = fn(i32) -> Option<i32>;
    let cases: [(Address, Fold); 4] = [
        (Address::REPEAT, |i| Some(i.rem_euclid(3))),
        (Address::MIRRORED_REPEAT, |i| Some(i.rem_euclid(6).min(5 - i.rem_euclid(6)))),
        (Address::CLAMP_TO_EDGE, |i| Some(i.clamp(0, 2))),
        (Address::CLAMP_TO_BORDER, |i| (0..3).contains(&i).then_some(i)),
    ];
    for (mode, fold) in cases {
        let info =
            vk::SamplerCreateInfo::default().address_mode_u(mode).border_color(vk::BorderColor::FLOAT_OPAQUE_WHITE);
        let texture = Descriptor::Texture(&image, gpu.sampler(&info));
        canvas.shade(
            &[texture],
            "layout(binding = 0) uniform sampler2D t;",
            "result = texture(t, vec2((p.x - 8) / 3, 0.5));",
        );
        canvas.expect(|x, _| fold(x as i32 - 8).map_or([1.0; 4], |i| [i as f32, 0.0, 0.0, 1.0]));
    }
}

#[test]
fn levels_come_from_derivatives_gradients_bias_or_the_shader() {
    let gpu = gpu();
    let (canvas, image) =
        (Canvas::new(&gpu), gpu.image(ImageDesc::texture(vk::Format::R32_SFLOAT, [16, 16]).mipmapped()));
    (0..5).for_each(|level| gpu.upload(&image, level, &vec![level as f32; 256 >> (2 * level)]));
    canvas.shade(
        &[Descriptor::Texture(&image, gpu.sampler(&linear()))],
        "layout(binding = 0) uniform sampler2D t;",
        "result = vec4(texture(t, p / 4).r, texture(t, p / 8, 2).r, textureLod(t, p, floor(p.x) / 2).r,
            textureGrad(t, p, vec2(0.125, 0), vec2(0, 0.0625)).r);",
    );
    canvas.expect(|x, _| [2.0, 3.0, (x.floor() / 2.0).min(4.0), 1.0]);
}

#[test]
fn fetches_gathers_offsets_and_queries_address_texels() {
    let gpu = gpu();
    let canvas = Canvas::new(&gpu);
    let textures = [Descriptor::Texture(&ramp(&gpu, Kind::TYPE_2D, [32, 20, 1], 1), gpu.sampler(&Default::default()))];
    let declaration = "layout(binding = 0) uniform sampler2D t;";
    canvas.shade(
        &textures,
        declaration,
        "result = vec4(texelFetchOffset(t, ivec2(p), 0, ivec2(3, 1)).xy, textureSize(t, 0));",
    );
    canvas.expect(|x, y| [x + 2.5, y + 0.5, 32.0, 20.0]);
    canvas.shade(
        &textures,
        declaration,
        "vec2 uv = (p + 0.5) / vec2(32, 20); result = textureGather(t, uv) + 100 * textureGather(t, uv, 1);",
    );
    canvas.expect(|x, y| {
        [(0.0, 1.0), (1.0, 1.0), (1.0, 0.0), (0.0, 0.0)].map(|(i, j)| x.floor() + i + 100.0 * (y.floor() + j))
    });
}

#[test]
fn depth_is_compared_before_it_is_filtered() {
    let gpu = gpu();
    let canvas = Canvas::new(&gpu);
    let image = gpu.texture(ImageDesc::texture(vk::Format::D32_SFLOAT, [2, 1]), &[0.25f32, 0.75]);
    let sampler = gpu.sampler(&linear().compare_enable(true).compare_op(vk::CompareOp::LESS));
    let declaration = "layout(binding = 0) uniform sampler2DShadow t;";
    canvas.shade(
        &[Descriptor::Texture(&image, sampler)],
        declaration,
        "result = vec4(texture(t, vec3(0.5, 0.5, p.x / 16)));",
    );
    canvas.expect(|x, _| [(f32::from(x < 4.0) + f32::from(x < 12.0)) / 2.0; 4]);
}

#[test]
fn packed_and_normalized_formats_decode() {
    let gpu = gpu();
    let (canvas, sampler) = (Canvas::new(&gpu), gpu.sampler(&Default::default()));
    let cases: [(vk::Format, &[u8], Color); 7] = [
        (vk::Format::B8G8R8A8_UNORM, &[51, 102, 255, 0], [1.0, 0.4, 0.2, 0.0]),
        (vk::Format::R8G8_SNORM, &[0x80, 0x7f], [-1.0, 1.0, 0.0, 1.0]),
        (vk::Format::R8G8B8A8_SRGB, &[188, 0, 255, 51], [0.503, 0.0, 1.0, 0.2]),
        (vk::Format::B4G4R4A4_UNORM_PACK16, &0xf35cu16.to_le_bytes(), [1.0 / 3.0, 0.2, 1.0, 0.8]),
        (vk::Format::R16G16_SFLOAT, &0xc000_3800u32.to_le_bytes(), [0.5, -2.0, 0.0, 1.0]),
        (vk::Format::B10G11R11_UFLOAT_PACK32, &(15u32 << 6 | 16 << 17 | 14 << 27).to_le_bytes(), [1.0, 2.0, 0.5, 1.0]),
        (vk::Format::E5B9G9R9_UFLOAT_PACK32, &(3u32 | 5 << 9 | 7 << 18 | 24 << 27).to_le_bytes(), [3.0, 5.0, 7.0, 1.0]),
    ];
    for (format, texel, color) in cases {
        let texture = Descriptor::Texture(&gpu.texture(ImageDesc::texture(format, [1, 1]), texel), sampler);
        canvas.shade(&[texture], "layout(binding = 0) uniform sampler2D t;", "result = texture(t, p);");
        canvas.expect(|_, _| color);
    }
}

#[test]
fn loops_over_samplers_read_each_one() {
    let gpu = gpu();
    let canvas = Canvas::new(&gpu);
    let images =
        Vec::from_iter((0..40).map(|i| gpu.texture(ImageDesc::texture(FLOAT4, [1, 1]), &[i as f32, 1.0, 0.0, 0.0])));
    let descriptors =
        [Descriptor::Textures(&images, gpu.sampler(&Default::default())), Descriptor::Uniform(gpu.buffer(&[13]))];
    let declarations = "layout(binding = 0) uniform sampler2D tex[40]; layout(binding = 1) uniform U { int n; };";
    let sum = |count: f32| [count * (count - 1.0) / 2.0, count, 0.0, 0.0];
    for (bound, count) in [("40", 40.0), ("n", 13.0)] {
        canvas.shade(
            &descriptors,
            declarations,
            &format!("result = vec4(0); for (int i = 0; i < {bound}; i++) result += texture(tex[i], p);"),
        );
        canvas.expect(|_, _| sum(count));
    }
    canvas.shade(
        &descriptors,
        declarations,
        "result = vec4(0); for (int i = 0; i < n && i < p.x; i++) result += textureLod(tex[i], p, 0);",
    );
    canvas.expect(|x, _| sum(x.ceil().min(13.0)));
}

fn astc_texels(gpu: &Gpu, blocks: &[u128]) -> Vec<[u8; 4]> {
    let size = [4, 4 * blocks.len() as u32];
    let source = gpu.texture(ImageDesc::texture(vk::Format::ASTC_4X4_UNORM_BLOCK, size), blocks);
    let target = gpu.image(ImageDesc::texture(RGBA8, size));
    gpu.run(|c| c.blit(&source, 0, &target, 0));
    gpu.download(&target, 0)
}

#[test]
fn astc_blocks_blend_their_endpoints_and_ignore_their_spare_bits() {
    let gpu = gpu();
    // Two bits for each of 4x4 weights, which are 0, 21, 43 and 64 sixty-fourths in each row, between two greys.
    let ramp = 0x42 | 64 << 17 | 192 << 25 | 0xe4e4_e4e4u128.reverse_bits();
    assert_eq!(astc_texels(&gpu, &[ramp]), [64, 106, 150, 192].map(|grey| [grey, grey, grey, 255]).repeat(4));

    // Three partitions have 18 values of a trit and a bit. Their last group is short, and ends four bits early.
    let (header, spare) = (0x53 | 2 << 11 | 8 << 25, 0xf << 76);
    let mut rng = fastrand::Rng::with_seed(1);
    let blocks = Vec::from_iter((0..64).map(|_| header | rng.u128(..) & (u128::MAX << 29 | 0x3ff << 13) & !spare));
    let filled = Vec::from_iter(blocks.iter().map(|block| block | spare));
    let texels = astc_texels(&gpu, &blocks);
    assert_ne!(texels[..16], [[255, 0, 255, 255]; 16], "the blocks should be legal");
    assert_eq!(astc_texels(&gpu, &filled), texels);
}

/// The first texel of one block, through a view.
fn first_texel(gpu: &Gpu, format: vk::Format, view_format: vk::Format, block: &[u8]) -> [f32; 4] {
    let image = gpu.texture(ImageDesc { view_format: Some(view_format), ..ImageDesc::texture(format, [4, 4]) }, block);
    let (result, sampler) = (gpu.buffer(&[0f32; 4]), gpu.sampler(&Default::default()));
    let sets = [gpu.set(&[Descriptor::Texture(&image, sampler), Descriptor::Storage(result)])];
    let code = "#version 450
        layout(binding = 0) uniform sampler2D tex;
        layout(binding = 1) buffer Result { vec4 result; };
        void main() { result = texelFetch(tex, ivec2(0), 0); }";
    let pipeline = gpu.compute(&glsl("comp", code), &sets);
    gpu.run(|c| {
        c.bind(&pipeline, &sets);
        c.dispatch([1; 3]);
    });
    gpu.read(result)[0]
}

/// An ASTC block of one colour.
fn void_extent(color: [u16; 4]) -> [u8; 16] {
    (u128::from(bytemuck::cast::<_, u64>(color)) << 64 | 0xffff_ffff_ffff_fdfc).to_le_bytes()
}

#[test]
fn linear_astc_has_the_precision_of_half_floats() {
    let (format, block) = (vk::Format::ASTC_4X4_UNORM_BLOCK, void_extent([3, 0x0123, 0x803f, 0xffff]));
    let expected = [3.0 / 65536.0, 291.0 / 65536.0, 0.5 + 1.0 / 2048.0, 1.0];
    assert_eq!(first_texel(&gpu(), format, format, &block), expected);
}

#[test]
fn compressed_blocks_are_read_in_the_format_of_their_view() {
    use vk::Format as F;
    let gpu = gpu();
    // The endpoints 192 and 64, or -64 and 64, and the index 2: a step of a seventh, or of a fifth.
    let bc4 = [0xc0, 0x40, 2, 0, 0, 0, 0, 0];
    let (bc5, bc4_reds) = ([bc4; 2].concat(), [(6.0 * 192.0 + 64.0) / 7.0 / 255.0, (4.0 * -64.0 + 64.0) / 5.0 / 127.0]);
    // The base 126 and the modifier 14, times 2. Only the signed form clamps.
    let eac = 0x7e20_e000_0000_0000u64.to_be_bytes();
    let (eac_pair, eac_reds) = ([eac; 2].concat(), [(154.0 * 8.0 + 4.0) / 2047.0, 1.0]);
    // One region, with ten bits for each endpoint. Red is 495, which is the half float 1 if it has no sign.
    let bc6 = (3 | 495u128 << 5).to_le_bytes();
    let cases: [([F; 2], &[u8], [f32; 2]); 7] = [
        ([F::BC4_UNORM_BLOCK, F::BC4_SNORM_BLOCK], &bc4, bc4_reds),
        ([F::BC5_UNORM_BLOCK, F::BC5_SNORM_BLOCK], &bc5, bc4_reds),
        ([F::EAC_R11_UNORM_BLOCK, F::EAC_R11_SNORM_BLOCK], &eac, eac_reds),
        ([F::EAC_R11G11_UNORM_BLOCK, F::EAC_R11G11_SNORM_BLOCK], &eac_pair, eac_reds),
        ([F::BC6H_UFLOAT_BLOCK, F::BC6H_SFLOAT_BLOCK], &bc6, [1.0, 32800.0]),
        ([F::ASTC_4X4_UNORM_BLOCK, F::ASTC_4X4_SRGB_BLOCK], &void_extent([0x8000; 4]), [0.5, 0.216]),
        ([F::BC1_RGB_UNORM_BLOCK, F::BC1_RGB_SRGB_BLOCK], &[0, 0x80, 0, 0, 0, 0, 0, 0], [0.516, 0.229]),
    ];
    for (formats, block, reds) in cases {
        for (format, view) in formats.into_iter().flat_map(|format| [(format, 0), (format, 1)]) {
            let [red, ..] = first_texel(&gpu, format, formats[view], block);
            assert!((red - reds[view]).abs() < 0.01, "{format:?} as {:?} gives {red}", formats[view]);
        }
    }
}
