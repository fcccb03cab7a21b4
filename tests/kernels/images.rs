//! Images and samplers, against the formulas of OpenCL's "Image Addressing and Filtering".

use cranepipe::{AddressMode, Argument, Device, Format, Sampler, Shader, TextureDesc};
use cranepipe_frontend::{Module, Options};
use cranepipe_passes::{Reflection, Target, lower};

use crate::{builds, spirv};

const SIZE: [i32; 2] = [4, 2];

/// The texels that a coordinate reads along one axis, with their weights. One outside the image is the border.
fn taps(mode: &str, linear: bool, normalized: bool, s: f32, size: i32) -> [(i32, f32); 2] {
    let u = match mode {
        "REPEAT" => (s - s.floor()) * size as f32,
        "MIRRORED_REPEAT" => (s - 2.0 * (0.5 * s).round_ties_even()).abs() * size as f32,
        _ if normalized => s * size as f32,
        _ => s,
    };
    let (first, weight) = if linear { ((u - 0.5).floor(), (u - 0.5) - (u - 0.5).floor()) } else { (u.floor(), 0.0) };
    let address = |texel: i32| match mode {
        "REPEAT" => texel.rem_euclid(size),
        "CLAMP" => texel,
        _ => texel.clamp(0, size - 1),
    };
    [(address(first as i32), 1.0 - weight), (address(first as i32 + 1), weight)]
}

#[test]
fn every_addressing_mode_and_filter_gives_the_closed_form() {
    let device = Device::new();
    let texel = |x: i32, y: i32| {
        if (0..SIZE[0]).contains(&x) && (0..SIZE[1]).contains(&y) { (1 + x * x + 20 * y) as f32 } else { 0.0 }
    };
    let texels: Vec<_> = (0..8).map(|index| [texel(index % 4, index / 4); 4]).collect();
    let image = device.texture(TextureDesc::new(Format::R32G32B32A32Sfloat, 4, 2), &texels).unwrap();
    let modes = ["NONE", "CLAMP_TO_EDGE", "CLAMP", "REPEAT", "MIRRORED_REPEAT"];
    let choices = modes.into_iter().flat_map(|mode| (0..4).map(move |bits| (mode, bits & 1 != 0, bits & 2 != 0)));
    for (mode, linear, normalized) in choices.filter(|(mode, _, normalized)| *normalized || !mode.contains("REPEAT")) {
        let flags = format!(
            "CLK_ADDRESS_{mode} | CLK_FILTER_{} | CLK_NORMALIZED_COORDS_{}",
            if linear { "LINEAR" } else { "NEAREST" },
            if normalized { "TRUE" } else { "FALSE" }
        );
        let source = format!(
            "constant sampler_t inline_sampler = {flags};
            kernel void probe(read_only image2d_t image, global const float2 *at, global float *found) {{
                found[get_global_id(0)] = read_imagef(image, inline_sampler, at[get_global_id(0)]).x;
            }}"
        );
        let kernel = device.kernel(&Shader::new(&spirv(&source, ["--target=spir64", "-O2"])).unwrap()).unwrap();
        // Without addressing, only reads inside the image are defined.
        let fraction = |step: i32| {
            if mode == "NONE" {
                (8 + step % 16) as f32 / 32.0 + 1.0 / 64.0
            } else {
                (2 * (step % 67) - 51) as f32 / 32.0
            }
        };
        let point = |index: i32| {
            [0, 1].map(|axis| fraction(index * [1, 7][axis]) * if normalized { 1.0 } else { SIZE[axis] as f32 })
        };
        let points: Vec<_> = (0..200).map(point).collect();
        let (at, found) = (device.buffer(&points).unwrap(), device.blank_buffer(4 * points.len()).unwrap());
        kernel.run(&[200], &[(&image).into(), (&at).into(), (&found).into()]).unwrap();
        for (point, found) in points.iter().zip(found.read::<f32>().unwrap()) {
            let [across, down] = [0, 1].map(|axis| taps(mode, linear, normalized, point[axis], SIZE[axis]));
            let expected: f32 = across.iter().flat_map(|&(x, a)| down.map(|(y, b)| a * b * texel(x, y))).sum();
            assert!((found - expected).abs() < 1e-4, "{flags} at {point:?}: {found}, not {expected}");
        }
    }
}

#[test]
fn five_inline_samplers_of_two_kinds_take_two_slots() {
    let source = "
        constant sampler_t a = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST, b = CLK_ADDRESS_CLAMP | CLK_FILTER_LINEAR;
        constant sampler_t c = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST, d = CLK_ADDRESS_CLAMP | CLK_FILTER_LINEAR;
        constant sampler_t e = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST, other = CLK_FILTER_LINEAR;
        #define READ(sampler, x) read_imagef(image, sampler, (float2)(x, 0))
        kernel void five(read_only image2d_t image, sampler_t given, global float4 *sum) {
            *sum = READ(a, 1) + READ(b, 2) + READ(c, 3) + READ(d, 4) + READ(e, 5) + READ(given, 6);
        }
        kernel void another(read_only image2d_t image, global float4 *sum) { *sum = READ(other, 0); }";
    for level in ["-O0", "-O2"] {
        let module = Module::parse(&spirv(source, ["--target=spir64", level])).unwrap();
        let options = Options { entry: Some("five"), ..Options::default() };
        assert_eq!(module.kernel(&options).unwrap().inline_samplers.len(), 2);
        let mut shader = module.translate(&options).unwrap();
        let samplers = Reflection::of(&shader).resources.pop().unwrap();
        assert_eq!((&samplers.name[..], samplers.count), ("samplers", Some(3)));
        let report = lower(&mut shader, &Target::default()).unwrap();
        assert_eq!((report.texture_ops, report.sampler_rebinds), (6, 0));
    }
}

#[test]
fn images_and_samplers_can_be_chosen_at_run_time() {
    let source = "
        __attribute__((noinline)) uint4 look(read_only image2d_t image, sampler_t sampler, int x) {
            uint order = get_image_channel_order(image) == CLK_RG, type = get_image_channel_data_type(image) == CLK_UNSIGNED_INT8;
            return (uint4)(read_imageui(image, sampler, (int2)(x, 0)).x, get_image_width(image), order, type);
        }
        kernel void choose(read_only image2d_t a, write_only image2d_t out, read_only image2d_t b, sampler_t edge, sampler_t border) {
            int x = get_global_id(0);
            uint4 found;
            if (x & 1) found = look(a, edge, x); else found = look(b, border, x);
            write_imageui(out, (int2)(x, 0), found + 100 * read_imageui(a, (int2)(0, 0)).x);
        }";
    let device = Device::new();
    let a = device.texture(TextureDesc::new(Format::R8Uint, 2, 1), &[1u8, 2]).unwrap();
    let b = device.texture(TextureDesc::new(Format::R16G16Uint, 3, 1), &[[5u16, 0], [6, 0], [7, 0]]).unwrap();
    let [edge, border] = [AddressMode::ClampToEdge, AddressMode::ClampToBorder]
        .map(|mode| Argument::from(Sampler { address: [mode; 3], unnormalized: true, ..Sampler::NEAREST }));
    for kernel in builds(&device, source) {
        let out = device.blank_texture(TextureDesc::new(Format::R32G32B32A32Uint, 5, 1)).unwrap();
        kernel.run(&[5], &[(&a).into(), (&out).into(), (&b).into(), edge, border]).unwrap();
        let expected = [[5, 3, 1, 0], [2, 2, 0, 1], [7, 3, 1, 0], [2, 2, 0, 1], [0, 3, 1, 0]];
        assert_eq!(out.read::<[u32; 4]>().unwrap(), expected.map(|texel| texel.map(|word| word + 100)));
    }
}
