//! Compute shaders, and through them the meaning of shader code.

use cranepipe_harness::*;

use crate::common::*;

/// Runs `statements` for each of 256 invocations `i`, on the words `v[]`.
fn run<T: bytemuck::Pod>(gpu: &Gpu, words: &[T], declarations: &str, statements: &str, options: &[&str]) -> Vec<T> {
    let source = format!(
        "{declarations}\nlayout(local_size_x = 64) in; void main() {{ int i = int(gl_GlobalInvocationID.x); {statements} }}"
    );
    let buffer = gpu.buffer(words);
    let sets = [gpu.set(&[Descriptor::Storage(buffer)])];
    let pipeline = gpu.compute(&glsl_with("comp", &source, options), &sets);
    gpu.run(|c| {
        c.bind(&pipeline, &sets);
        c.dispatch([4, 1, 1]);
    });
    gpu.read(buffer)
}

const INTEGERS: &str = "layout(binding = 0) buffer B { int v[]; };";

#[test]
fn control_flow_diverges_and_joins_optimised_or_not() {
    let function = "int collatz(int n) { for (int steps = 0; ; steps++) { if (n <= 1) return steps; n = n % 2 == 0 ? n / 2 : 3 * n + 1; } }";
    let statements = "int sum = collatz(i);
        for (int k = 0; k < i % 11; k++) {
            if (k == 1) continue;
            switch ((i + k) % 6) {
            case 0: sum += 1;
            default: sum += 10;
            case 1: case 2: if (k > 4) break; sum += 100; continue;
            case 3: if (k == 8) { v[i] = -sum; return; }
            }
            do { sum += 1000; } while (sum % 3 != 0);
            if (sum > 9000) break;
        }
        v[i] = sum;";
    let expected = |i: i32| {
        let step = |&n: &i32| (n > 1).then(|| if n % 2 == 0 { n / 2 } else { 3 * n + 1 });
        let mut sum = std::iter::successors(Some(i), step).count() as i32 - 1;
        for k in (0..i % 11).filter(|&k| k != 1) {
            let case = (i + k) % 6;
            sum += [11, 0, 0, 0, 10, 10][case as usize];
            if case == 3 && k == 8 {
                return -sum;
            } else if case != 3 && k <= 4 {
                sum += 100;
                continue;
            }
            sum += 1000 * (3 - sum % 3);
            if sum > 9000 {
                break;
            }
        }
        sum
    };
    let gpu = gpu();
    for options in [&[][..], &["-Os"]] {
        assert_eq!(
            run(&gpu, &[0; 256], &format!("{INTEGERS} {function}"), statements, options),
            Vec::from_iter((0..256).map(expected))
        );
    }
}

#[test]
fn ldexp_reaches_zero_from_the_greatest_floats() {
    let gpu = gpu_1_3(&vk::PhysicalDeviceVulkan12Features::default().shader_float16(true), &[]);
    let declarations = "#extension GL_EXT_shader_explicit_arithmetic_types : require
        layout(binding = 0) buffer B { double v[]; };";
    for (bits, greatest) in [(16, 15), (32, 127), (64, 1023)] {
        let exponents = [0, -1, -greatest, 2 - 2 * greatest, -3 * greatest, -4 * greatest, i32::MIN];
        let x = 1.5 * 2f64.powi(greatest);
        let inputs = Vec::from_iter((0..256).flat_map(|i| [x, exponents[i % 7].into()]));
        let statement = format!("v[2 * i] = double(ldexp(float{bits}_t(v[2 * i]), int(v[2 * i + 1])));");
        let results = run(&gpu, &inputs, declarations, &statement, &[]);
        let expected = [x, x / 2.0, 1.5, 1.5 * 2f64.powi(2 - greatest), 0.0, 0.0, 0.0];
        assert_eq!(Vec::from_iter(results.into_iter().step_by(2).take(7)), expected, "{bits} bits");
    }
}

#[test]
fn float_functions_are_as_precise_as_vulkan_asks() {
    type Function = fn(f64) -> f64;
    let functions: [(&str, Function); 26] = [
        ("sin(x)", f64::sin),
        ("cos(x)", f64::cos),
        ("tan(x / 4)", |x| (x / 4.0).tan()),
        ("asin(x / 4)", |x| (x / 4.0).asin()),
        ("acos(x / 4)", |x| (x / 4.0).acos()),
        ("atan(x)", f64::atan),
        ("atan(x, 0.5 - x * x)", |x| x.atan2(0.5 - x * x)),
        ("sinh(x)", f64::sinh),
        ("cosh(x)", f64::cosh),
        ("tanh(x * 40)", |x| (x * 40.0).tanh()),
        ("asinh(x)", f64::asinh),
        ("acosh(x + 5)", |x| (x + 5.0).acosh()),
        ("atanh(x / 4)", |x| (x / 4.0).atanh()),
        ("exp(x)", f64::exp),
        ("log(x + 4)", |x| (x + 4.0).ln()),
        ("pow(x + 4, x)", |x| (x + 4.0).powf(x)),
        ("inversesqrt(x + 4)", |x| (x + 4.0).powf(-0.5)),
        ("mod(x, 0.75)", |x| x.rem_euclid(0.75)),
        ("sign(x) * smoothstep(-1, 2, x)", |x| {
            x.signum() * ((x + 1.0) / 3.0).clamp(0.0, 1.0).powi(2) * (3.0 - 2.0 * ((x + 1.0) / 3.0).clamp(0.0, 1.0))
        }),
        ("ldexp(frexp(x, e), e + 3)", |x| x * 8.0),
        ("modf(x, whole) - whole", |x| x.fract() - x.trunc()),
        ("unpackHalf2x16(packHalf2x16(vec2(1, x))).y", |x| x),
        ("unpackSnorm2x16(packSnorm2x16(vec2(1, x))).y", |x| x.clamp(-1.0, 1.0)),
        ("determinant(m)", |x| 120.0 - 20.0 * x),
        ("(inverse(m) * m * vec4(1, x, 3, 4)).y", |x| x),
        ("refract(normalize(vec2(x, -1)), vec2(0, 1), 0.5).x", |x| 0.5 * x / x.hypot(1.0)),
    ];
    let argument = |i: usize| (i as f64 - 127.5) / 64.0 * 1.5;
    let stores =
        String::from_iter(functions.iter().enumerate().map(|(n, (code, _))| format!("v[{n} * 256 + i] = {code};")));
    let start = "float x = v[i], whole; int e; mat4 m = mat4(2, x, 0, 0, 1, 3, 0, 0, 7, 0, 4, 0, 0, 1, x, 5);";
    let words = Vec::from_iter((0..256 * functions.len()).map(|i| argument(i % 256) as f32));
    let results =
        run(&gpu(), &words, "layout(binding = 0) buffer B { float v[]; };", &format!("{start} {stores}"), &[]);
    for (index, found) in results.into_iter().enumerate() {
        let ((code, function), x) = (functions[index / 256], argument(index % 256));
        let tolerance = function(x).abs().max(1.0) / 2048.0;
        assert!((f64::from(found) - function(x)).abs() <= tolerance, "{code} at {x} is {found}, not {}", function(x));
    }
}

#[test]
fn integer_functions_are_exact() {
    type Function = fn(i32, i32) -> i32;
    let functions: [(&str, Function); 9] = [
        ("x / (n + 1)", |x, n| x / (n + 1)),
        ("int(uint(x) % uint(n + 1))", |x, n| (x as u32 % (n as u32 + 1)) as i32),
        ("bitfieldExtract(x, n, 32 - n)", |x, n| x >> n),
        ("bitfieldInsert(x, -1, 0, n)", |x, n| x | !(-1 << n)),
        ("bitfieldReverse(x) + bitCount(x)", |x, _| x.reverse_bits().wrapping_add(x.count_ones() as i32)),
        ("findMSB(x >> n)", |x, n| 31 - (x >> n).max(!(x >> n)).leading_zeros() as i32),
        ("findLSB(x << n)", |x, n| if x << n == 0 { -1 } else { (x << n).trailing_zeros() as i32 }),
        ("(imulExtended(x, -77777, high, low), high)", |x, _| ((i64::from(x) * -77777) >> 32) as i32),
        ("(uaddCarry(uint(x), 0x90000000u, carry), int(carry))", |x, _| {
            (x as u32).overflowing_add(0x9000_0000).1.into()
        }),
    ];
    let mut random = fastrand::Rng::with_seed(3);
    let words = Vec::from_iter((0..256 * functions.len()).map(|_| random.i32(..)));
    let stores =
        String::from_iter(functions.iter().enumerate().map(|(n, (code, _))| format!("v[{n} * 256 + i] = {code};")));
    let results =
        run(&gpu(), &words, INTEGERS, &format!("int x = v[i], n = i % 32, high, low; uint carry; {stores}"), &[]);
    for (index, found) in results.into_iter().enumerate() {
        let ((code, function), x, n) = (functions[index / 256], words[index % 256], index as i32 % 32);
        assert_eq!(found, function(x, n), "{code} at {x}, {n}");
    }
}

#[test]
fn barriers_order_shared_memory() {
    let statements = "uint me = gl_LocalInvocationIndex; partial[me] = v[i]; barrier();
        for (uint step = 1; step < 64; step *= 2) {
            int other = me >= step ? partial[me - step] : 0; barrier();
            partial[me] += other; barrier();
        }
        v[i] = partial[me];";
    let sums = run(&gpu(), &Vec::from_iter(0..256), &format!("{INTEGERS} shared int partial[64];"), statements, &[]);
    assert_eq!(sums, Vec::from_iter((0..256).map(|i| (i / 64 * 64..=i).sum::<i32>())));
}

#[test]
fn atomics_lose_no_update() {
    let statements = "atomicAdd(v[0], i); atomicMax(v[1], i - 9); atomicMin(v[2], 9 - i); atomicOr(v[3], 1 << i % 20);
        if (atomicCompSwap(v[4], 0, 7) == 0) atomicAdd(v[5], v.length());";
    assert_eq!(run(&gpu(), &[0; 6], INTEGERS, statements, &[]), [255 * 128, 246, -246, 0xf_ffff, 7, 6]);
}

#[test]
fn composites_keep_their_layout_through_calls_and_arrays() {
    let declarations = "struct S { int a[2]; ivec2 b; }; layout(binding = 0) buffer B { layout(row_major) mat2 m; S s[]; };
        S turn(S s, inout int n) { n += 5; return S(int[](s.b.y, s.a[0]), ivec2(s.a[1], s.b.x)); }
        const int SQUARES[20] = int[](0, 1, 4, 9, 16, 25, 36, 49, 64, 81, 100, 121, 144, 169, 196, 225, 256, 289, 324, 361);";
    let statements = "int n = int(m[1][0]); S t = turn(s[i], n); t.a[i % 2] += n + SQUARES[i % 20]; s[i] = t;";
    let matrix = [1f32, 2.0, 3.0, 4.0].map(|entry| entry.to_bits() as i32);
    let words = Vec::from_iter([matrix].into_iter().chain([[10, 20, 30, 40]; 256]));
    let expected =
        (0..256).map(|i: i32| [40 + (1 - i % 2) * (7 + (i % 20).pow(2)), 10 + i % 2 * (7 + (i % 20).pow(2)), 20, 30]);
    assert_eq!(run(&gpu(), &words, declarations, statements, &[])[1..], Vec::from_iter(expected));
}

#[test]
fn an_indirect_dispatch_reads_and_writes_storage_images() {
    let gpu = gpu();
    let storage = |format, size| ImageDesc { usage: vk::ImageUsageFlags::STORAGE, ..ImageDesc::texture(format, size) };
    let picture = gpu.texture(storage(RGBA8, [16, 16]), &[[0u8, 0, 51, 255]; 256]);
    let counter = gpu.texture(storage(vk::Format::R32_UINT, [2, 1]), &[0u32; 2]);
    let source = "layout(local_size_x = 4, local_size_y = 2) in;
        layout(binding = 0, rgba8) uniform image2D picture; layout(binding = 1, r32ui) uniform uimage2D counter;
        void main() {
            ivec2 p = ivec2(gl_GlobalInvocationID);
            imageStore(picture, p, imageLoad(picture, p) + vec4(vec2(p) / (imageSize(picture) - 1), 0, 0));
            imageAtomicAdd(counter, ivec2(p.x % 2, 0), gl_NumWorkGroups.y);
        }";
    let sets = [gpu.set(&[Descriptor::StorageImage(&picture), Descriptor::StorageImage(&counter)])];
    let (pipeline, groups) = (gpu.compute(&glsl("comp", source), &sets), gpu.buffer(&[0u32, 4, 8, 1]));
    gpu.run(|c| {
        c.bind(&pipeline, &sets);
        unsafe { c.device.cmd_dispatch_indirect(c.raw, groups.raw, 4) };
        c.barrier();
    });
    expect_image(&gpu, &picture, |x, y| [x.floor() / 15.0, y.floor() / 15.0, 0.2, 1.0]);
    assert_eq!(gpu.download::<u32>(&counter, 0), [128 * 8; 2]);
}

#[test]
fn atomics_on_64_bits_carry_between_their_words() {
    let features = vk::PhysicalDeviceVulkan12Features::default();
    let gpu = gpu_1_3(&features.shader_buffer_int64_atomics(true).shader_shared_int64_atomics(true), &[]);
    let declarations = "#extension GL_EXT_shader_atomic_int64 : require
        #extension GL_ARB_gpu_shader_int64 : require
        layout(binding = 0) buffer B { int64_t v[]; }; shared int64_t sum;";
    let statements = "int64_t big = int64_t(i) << 29; sum = 0; barrier();
        atomicAdd(v[0], big); atomicMin(v[1], 9 - big); atomicAdd(sum, -big); barrier();
        if (i % 64 == 0) atomicAdd(v[2], sum);
        if (atomicCompSwap(v[3], 1l << 40, 7l) == 1l << 40) atomicAdd(v[4], 1l);
        atomicCompSwap(v[5], 3l, 4l);";
    let (start, total) = ([0i64, 0, 0, 1 << 40, 0, 1 << 32 | 3], (255 * 128) << 29);
    assert_eq!(run(&gpu, &start, declarations, statements, &[]), [total, 9 - (255 << 29), -total, 7, 1, start[5]]);
}

#[test]
fn the_older_ballots_and_votes_see_the_subgroup() {
    let extensions = [ash::ext::shader_subgroup_ballot::NAME, ash::ext::shader_subgroup_vote::NAME];
    let gpu = gpu_1_3(&vk::PhysicalDeviceVulkan12Features::default(), &extensions);
    let declarations = "#extension GL_ARB_shader_ballot : require
        #extension GL_ARB_shader_group_vote : require
        #extension GL_ARB_gpu_shader_int64 : require
        layout(binding = 0) buffer B { ivec4 v[]; };";
    let statements = "v[i] = ivec4(ballotARB(i % 2 == 0), readInvocationARB(i, 3), anyInvocationARB(i == 17), allInvocationsEqualARB(i < 20));";
    let expected = (0..256).map(|i: i32| [0x5555, i / 16 * 16 + 3, (i / 16 == 1).into(), (i / 16 != 1).into()]);
    assert_eq!(run(&gpu, &[[0; 4]; 256], declarations, statements, &[]), Vec::from_iter(expected));
}

#[test]
fn the_float_controls_keep_signed_zeros_and_nan() {
    let gpu = gpu_1_3(&vk::PhysicalDeviceVulkan12Features::default(), &[]);
    let declarations = "#extension GL_EXT_spirv_intrinsics : require
        spirv_execution_mode(extensions = [\"SPV_KHR_float_controls\"], capabilities = [4466], 4461, 32);
        layout(binding = 0) buffer B { float v[]; };";
    let statements = "if (i == 0) { v[3] = min(v[0], v[1]); v[4] = max(v[1], v[0]); v[5] = log2(v[2]); }";
    let found = run(&gpu, &[-0f32, 0.0, -1.0, 9.0, 9.0, 9.0], declarations, statements, &[]);
    assert!(found[3].to_bits() == 1 << 31 && found[4].to_bits() == 0 && found[5].is_nan(), "{found:?}");
}

#[test]
fn neighbouring_invocations_load_any_format_up_to_and_past_its_edges() {
    const SIZE: [i32; 2] = [21, 6];
    let gpu = gpu_with(Options::default());
    let texel = |x: i32, y: i32| [x as u8, y as u8 + 100, (x * y) as u8, 200];
    let texels = Vec::from_iter((0..SIZE[0] * SIZE[1]).map(|index| texel(index % SIZE[0], index / SIZE[0])));
    let cases = [
        (RGBA8, "image2D", "packUnorm4x8(imageLoad(source, at))", [0, 1, 2, 3]),
        (vk::Format::B8G8R8A8_UNORM, "image2D", "packUnorm4x8(imageLoad(source, at))", [2, 1, 0, 3]),
        (vk::Format::R32_UINT, "uimage2D", "imageLoad(source, at).x", [0, 1, 2, 3]),
    ];
    for ((format, kind, load, order), width) in cases.into_iter().flat_map(|case| [4, 8, 16].map(|width| (case, width)))
    {
        let desc = ImageDesc { usage: vk::ImageUsageFlags::STORAGE, ..ImageDesc::texture(format, [21, 6]) };
        let (image, results) = (gpu.texture(desc, &texels), gpu.buffer(&[0u32; 2 * 32 * 8]));
        let source = format!(
            "#extension GL_EXT_shader_image_load_formatted : require
            layout(local_size_x = {width}, local_size_y = 4) in;
            layout(binding = 0) readonly uniform {kind} source; layout(binding = 1) buffer R {{ uint results[8][32][2]; }};
            uint load(ivec2 at) {{ return {load}; }}
            void main() {{
                ivec2 id = ivec2(gl_GlobalInvocationID.xy), at = id - ivec2(3, 1);
                results[id.y][id.x] = uint[](load(at), load(clamp(at, ivec2(0), imageSize(source) - 1)));
            }}"
        );
        let sets = [gpu.set(&[Descriptor::StorageImage(&image), Descriptor::Storage(results)])];
        let pipeline = gpu.compute(&glsl("comp", &source), &sets);
        gpu.run(|c| {
            c.bind(&pipeline, &sets);
            c.dispatch([32 / width, 2, 1]);
        });
        for (index, found) in (0..).zip(gpu.read::<[[u8; 4]; 2]>(results)) {
            let (x, y) = (index % 32 - 3, index / 32 - 1);
            let nearest = texel(x.clamp(0, SIZE[0] - 1), y.clamp(0, SIZE[1] - 1));
            let nearest = order.map(|channel| nearest[channel]);
            let is_inside = (0..SIZE[0]).contains(&x) && (0..SIZE[1]).contains(&y);
            assert_eq!(
                found,
                [if is_inside { nearest } else { [0; 4] }, nearest],
                "{format:?}, {width} wide, at {x}, {y}"
            );
        }
    }
}

#[test]
fn a_counter_gives_each_invocation_a_range_of_its_own() {
    let gpu = gpu_with(Options { api_version: vk::API_VERSION_1_2, ..Options::default() });
    let source = "layout(binding = 0) buffer B { uint count, marks[]; }; layout(local_size_x = 100) in;
        void main() {
            uint own = gl_LocalInvocationIndex % 4;
            if (own != 1) for (uint at = atomicAdd(count, own); own > 0; own--) atomicAdd(marks[at++], 1);
        }";
    let buffer = gpu.buffer(&[0u32; 1 + 126]);
    run_workgroup(&gpu, source, &[gpu.set(&[Descriptor::Storage(buffer)])]);
    assert_eq!(gpu.read::<u32>(buffer), [&[125][..], &[1; 125], &[0]].concat());
}
