//! Wild indices, counts, addresses and numbers. They run without the validation layer, which would stop them first.

use cranepipe_harness::*;
use fastrand::Rng;

use crate::common::*;

const WILD_INDICES: [i32; 8] = [16, 17, -1, -16, 4096, 1 << 29, i32::MAX, i32::MIN];
const WILD_FLOATS: [f32; 9] = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, f32::MAX, f32::MIN, 1e20, -3e9, 1e-42, 0.0];
const FENCE: u32 = 0xfeed_f00d;

/// A buffer with these words, and the words around it in the same memory.
fn fenced(gpu: &Gpu, words: &[u32], usage: vk::BufferUsageFlags) -> (Buffer, impl Fn() -> Vec<u32> + use<>) {
    const MARGIN: usize = 256;
    let info = vk::BufferCreateInfo::default().size(size_of_val(words) as u64).usage(usage);
    let raw = gpu.keep(unsafe { gpu.device.create_buffer(&info, None) }, ash::Device::destroy_buffer);
    let (all, count) = ([&[FENCE; MARGIN], words, &[FENCE; MARGIN]].concat(), words.len());
    let needs = vk::MemoryRequirements { size: size_of_val(&all[..]) as u64, alignment: 64, memory_type_bits: !0 };
    let memory = gpu.memory(needs, vk::MemoryAllocateFlags::empty());
    let mapped: *mut u32 =
        unsafe { gpu.device.map_memory(memory, 0, vk::WHOLE_SIZE, Default::default()) }.unwrap().cast();
    unsafe {
        mapped.copy_from(all.as_ptr(), all.len());
        gpu.device.bind_buffer_memory(raw, memory, 4 * MARGIN as u64).unwrap();
    }
    let around = move || {
        let all = unsafe { std::slice::from_raw_parts(mapped, count + 2 * MARGIN) };
        [&all[..MARGIN], &all[MARGIN + count..]].concat()
    };
    (Buffer { raw, size: 4 * count, mapped: mapped.wrapping_add(MARGIN).cast() }, around)
}

#[test]
fn buffer_accesses_of_every_shape_stay_inside() {
    let gpu = gpu_with(Options { api_version: vk::API_VERSION_1_2, ..Options::default() });
    // The same index in all lanes, consecutive ones and scattered ones each have their own code.
    for index in ["first", "first + lane", "first + lane * lane"] {
        let (buffer, around) = fenced(&gpu, &[7; 16], vk::BufferUsageFlags::STORAGE_BUFFER);
        let (firsts, seen) = (gpu.buffer(&[&WILD_INDICES[..], &[-8, 9, 15]].concat()), gpu.buffer(&[0u32; 16]));
        let source = format!(
            "layout(binding = 0) buffer W {{ uint words[]; }}; layout(binding = 0) buffer V {{ uvec4 vectors[]; }};
             layout(binding = 1) buffer F {{ int firsts[]; }}; layout(binding = 2) buffer S {{ uint seen[]; }};
             layout(local_size_x = 16) in;
             void main() {{
                 int lane = int(gl_LocalInvocationIndex);
                 for (int i = 0; i < firsts.length(); i++) {{
                     int first = firsts[i], at = {index};
                     uvec4 vector = vectors[at - 13];
                     seen[lane] |= words[at] | vector.x | vector.w | atomicOr(words[at], 1);
                     words[at] = 7;
                     vectors[at - 13] = uvec4(7);
                 }}
             }}"
        );
        run_workgroup(&gpu, &source, &[gpu.set(&[buffer, firsts, seen].map(Descriptor::Storage))]);
        assert!(around().iter().all(|&word| word == FENCE), "{index} wrote outside");
        assert!(gpu.read::<u32>(seen).iter().all(|&bits| bits & !7 == 0), "{index} read outside");
    }
}

#[test]
fn indices_into_arrays_of_any_kind_stay_inside() {
    let gpu = gpu_with(Options { api_version: vk::API_VERSION_1_2, ..Options::default() });
    let textures = [1u8, 2].map(|value| gpu.texture(ImageDesc::texture(RGBA8, [1, 1]), &[[value; 4]]));
    let image = gpu.image(ImageDesc { usage: vk::ImageUsageFlags::STORAGE, ..ImageDesc::texture(RGBA8, [4, 4]) });
    gpu.upload(&image, 0, &[[3u8; 4]; 16]);
    let (indices, results) = (gpu.buffer(&WILD_INDICES), gpu.buffer(&[[!0u32; 4]; 8]));
    let source = "#extension GL_EXT_nonuniform_qualifier : require
        layout(binding = 0) buffer I { int indices[]; }; layout(binding = 1) buffer R { uvec4 results[]; };
        layout(binding = 2) uniform sampler2D textures[2]; layout(binding = 3, rgba8) uniform image2D image;
        layout(local_size_x = 8) in; shared uint common_words[8];
        void main() {
            uint lane = gl_LocalInvocationIndex, few[3] = {4, 4, 4}, many[40];
            for (int i = 0; i < 40; i++) many[i] = 4;
            for (int i = 0; i < 8; i++) {
                int at = indices[(lane + i) % 8];
                few[at] = many[at + 40] = common_words[at] = 4;
                imageStore(image, ivec2(at, i), vec4(1));
                results[lane].x = few[at] + many[at + 40] + common_words[at];
            }
            int at = indices[lane];
            results[lane].y = uint(255.5 * textureLod(textures[nonuniformEXT(at)], vec2(at), float(at)).r);
            results[lane].z = uint(255.5 * (imageLoad(image, ivec2(1, at)).r + texelFetch(textures[0], ivec2(0), at).r));
            results[lane].w = lane;
        }";
    let sampler = gpu.sampler(&Default::default());
    let [indices, stored] = [indices, results].map(Descriptor::Storage);
    run_workgroup(
        &gpu,
        source,
        &[gpu.set(&[indices, stored, Descriptor::Textures(&textures, sampler), Descriptor::StorageImage(&image)])],
    );
    for (lane, [_, texture, fetched, last]) in (0..).zip(gpu.read::<[u32; 4]>(results)) {
        assert!([1, 2].contains(&texture) && (fetched, last) == (0, lane), "{texture} {fetched} {last}");
    }
    assert_eq!(gpu.download::<[u8; 4]>(&image, 0), [[3; 4]; 16]);
}

#[test]
fn addresses_reach_only_live_buffers() {
    let gpu = gpu_with(Options { api_version: vk::API_VERSION_1_2, ..Options::default() });
    let (device, usage) = (&gpu.device, vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS);
    let address =
        |buffer| unsafe { device.get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(buffer)) };
    let live = gpu.buffer_with(&[5u32; 4], usage, vk::MemoryAllocateFlags::DEVICE_ADDRESS);
    // So large that freeing it unmaps it.
    let size = 1 << 22;
    let [destroyed, emptied] = [(); 2].map(|()| {
        unsafe { device.create_buffer(&vk::BufferCreateInfo::default().size(size).usage(usage), None) }.unwrap()
    });
    let memory =
        unsafe { device.allocate_memory(&vk::MemoryAllocateInfo::default().allocation_size(size), None) }.unwrap();
    [destroyed, emptied]
        .into_iter()
        .for_each(|buffer| unsafe { device.bind_buffer_memory(buffer, memory, 0) }.unwrap());
    let host_word = 9u32;
    let (first, host) = (address(live.raw), (&raw const host_word).addr() as u64);
    let addresses = [first, first + 16, first - 4, address(destroyed), address(emptied), 0, u64::MAX - 3, host];
    unsafe {
        device.destroy_buffer(destroyed, None);
        device.free_memory(memory, None);
    }
    // It is likely to take the place of what was freed.
    let successor = gpu.buffer(&vec![8u32; size as usize / 4]);
    let (table, results) = (gpu.buffer(&addresses), gpu.buffer(&[!0u32; 8]));
    let source = "#extension GL_EXT_buffer_reference : require
        layout(buffer_reference, buffer_reference_align = 4) buffer Word { uint word; };
        layout(binding = 0) buffer T { Word table[]; }; layout(binding = 1) buffer R { uint results[]; };
        layout(local_size_x = 8) in;
        void main() { uint lane = gl_LocalInvocationIndex; results[lane] = table[lane].word++; }";
    run_workgroup(&gpu, source, &[gpu.set(&[table, results].map(Descriptor::Storage))]);
    unsafe { device.destroy_buffer(emptied, None) };
    assert_eq!((gpu.read::<u32>(results), gpu.read::<u32>(live)), (vec![5, 0, 0, 0, 0, 0, 0, 0], vec![6, 5, 5, 5]));
    assert_eq!((std::hint::black_box(host_word), gpu.read::<u32>(successor)[0]), (9, 8));
}

#[test]
fn wild_indices_and_indirect_counts_draw_only_what_is_there() {
    let gpu = gpu_with(Options::default());
    let canvas = Canvas::new(&gpu);
    let indices = [&[0, 1, 2, 3, 4, 5][..], &WILD_INDICES.map(|index| index as u32), &[6]].concat();
    let (indices, _) = fenced(&gpu, &indices, vk::BufferUsageFlags::INDEX_BUFFER);
    let draws = gpu.buffer(&[[15, 1, 0, 0, 0], [90_000, 2, 6, 0, !0], [6, 1, !0 - 2, 0, 0], [6, 1, 0, 1 << 30, 0u32]]);
    canvas.record(canvas.state(), &rectangle([0.0, 0.0, 8.0, 16.0], 0.0, GREEN), |c| unsafe {
        c.bind_indices(indices);
        c.device.cmd_draw_indexed_indirect(c.raw, draws.raw, 0, u32::MAX, 20);
        c.device.cmd_draw(c.raw, 90_000, 1, !0 - 90_000, 0);
    });
    canvas.expect(|x, _| only(x < 8.0, GREEN));

    let (count, groups) = (gpu.buffer(&[0u32]), gpu.buffer(&[2, 1, 1, !0, !0, !0, 1u32]));
    let sets = [gpu.set(&[Descriptor::Storage(count)])];
    let pipeline =
        gpu.compute(&glsl("comp", "layout(binding = 0) buffer B { uint n; }; void main() { atomicAdd(n, 1); }"), &sets);
    gpu.run(|c| {
        c.bind(&pipeline, &sets);
        [0, 12, 24, 1 << 40]
            .into_iter()
            .for_each(|offset| unsafe { c.device.cmd_dispatch_indirect(c.raw, groups.raw, offset) });
    });
    assert_eq!(gpu.read::<u32>(count), [2]);
}

#[test]
fn wild_positions_and_sizes_stay_inside_the_scissor() {
    use vk::PrimitiveTopology as Topology;
    let (gpu, mut rng) = (gpu_with(Options::default()), Rng::with_seed(1));
    let canvas = Canvas::with(&gpu, RGBA8, Some(vk::Format::D16_UNORM));
    let texture = gpu.texture(ImageDesc::texture(RGBA8, [4, 4]).mipmapped(), &[[255u8; 4]; 16]);
    let (linear, mipmaps) = (vk::Filter::LINEAR, vk::SamplerMipmapMode::LINEAR);
    let sampler =
        vk::SamplerCreateInfo::default().min_filter(linear).mag_filter(linear).mipmap_mode(mipmaps).max_lod(9.0);
    let sets = [gpu.set(&[Descriptor::Texture(&texture, gpu.sampler(&sampler))])];
    let vertex = vertex_shader("gl_PointSize = tint.z; gl_ClipDistance[0] = tint.w;");
    let fragment =
        fragment_shader("layout(binding = 0) uniform sampler2D t;", "result = texture(t, color.xy, color.z);");
    let mut number =
        || if rng.u8(..4) == 0 { WILD_FLOATS[rng.usize(..WILD_FLOATS.len())] } else { 1.5 * rng.f32() - 0.5 };
    let vertices = Vec::from_iter((0..3000).map(|_| [(); 2].map(|()| [(); 4].map(|()| number()))));
    for (topology, mode) in [
        (Topology::POINT_LIST, 0),
        (Topology::LINE_STRIP, 0),
        (Topology::TRIANGLE_STRIP, 0),
        (Topology::TRIANGLE_LIST, 1),
    ] {
        let raster = canvas.state().raster.polygon_mode(vk::PolygonMode::from_raw(mode)).depth_clamp_enable(mode == 1);
        let state = Graphics { vertex: &vertex, fragment: &fragment, sets: &sets, topology, raster, ..canvas.state() };
        canvas.record(state, &vertices, |c| unsafe {
            c.device.cmd_set_scissor(c.raw, 0, &[vk::Extent2D { width: 11, height: 9 }.into()]);
            c.draw(vertices.len() as u32, 1);
            for wild in WILD_FLOATS {
                c.device.cmd_set_viewport(
                    c.raw,
                    0,
                    &[vk::Viewport { x: wild, y: 0.0, width: 16.0, height: wild, min_depth: wild, max_depth: 1.0 }],
                );
                c.draw(100, 1);
            }
        });
        let pixels = gpu.download::<u32>(&canvas.target, 0);
        let allowed = |index: usize| if index % 16 < 11 && index / 16 < 9 { &[0, !0][..] } else { &[0] };
        assert!(
            pixels.contains(&!0) && pixels.iter().enumerate().all(|(index, pixel)| allowed(index).contains(pixel)),
            "{topology:?}"
        );
    }
}

#[test]
fn new_memory_shows_nothing_of_the_process() {
    let gpu = gpu();
    for size in [100, 5000, 60_000, 3 << 20] {
        drop(std::hint::black_box(vec![vec![0xa5u8; size + 64]; 8]));
        let needs = vk::MemoryRequirements { size: size as u64, alignment: 1, memory_type_bits: !0 };
        let mapped = unsafe {
            gpu.device.map_memory(gpu.memory(needs, Default::default()), 0, vk::WHOLE_SIZE, Default::default())
        };
        assert!(
            unsafe { std::slice::from_raw_parts(mapped.unwrap().cast::<u8>(), size) }.iter().all(|&byte| byte == 0)
        );
    }
}

#[test]
fn a_descriptor_whose_resource_is_gone_reads_zero() {
    let gpu = gpu_with(Options { api_version: vk::API_VERSION_1_2, ..Options::default() });
    let (device, seen, size) = (&gpu.device, gpu.buffer(&[1u32; 2]), 1 << 20);
    let mut texture = gpu.texture(ImageDesc::texture(RGBA8, [64; 2]), &[0u32; 64 * 64]);
    let set = unsafe {
        let memory = device.allocate_memory(&vk::MemoryAllocateInfo::default().allocation_size(size), None).unwrap();
        device.map_memory(memory, 0, size, Default::default()).unwrap().write_bytes(0xff, size as usize);
        let info = vk::BufferCreateInfo::default().size(size).usage(vk::BufferUsageFlags::STORAGE_BUFFER);
        let buffer = Buffer { raw: device.create_buffer(&info, None).unwrap(), ..seen };
        device.bind_buffer_memory(buffer.raw, memory, 0).unwrap();
        texture.raw = device.create_image(&texture.desc.image_info(), None).unwrap();
        device.bind_image_memory(texture.raw, memory, 0).unwrap();
        texture.view = device.create_image_view(&texture.desc.view_info(texture.raw), None).unwrap();
        let sampler = device.create_sampler(&Default::default(), None).unwrap();
        let set =
            gpu.set(&[Descriptor::Storage(seen), Descriptor::Storage(buffer), Descriptor::Texture(&texture, sampler)]);
        device.destroy_sampler(sampler, None);
        device.destroy_image_view(texture.view, None);
        device.destroy_image(texture.raw, None);
        device.destroy_buffer(buffer.raw, None);
        device.free_memory(memory, None);
        set
    };
    // This would take the place of what was freed.
    let successor = gpu.buffer(&vec![FENCE; size as usize / 4]);
    let source = "layout(binding = 0) buffer S { uint seen[2]; }; layout(binding = 1) buffer G { uint gone[]; };
        layout(binding = 2) uniform sampler2D picture;
        void main() { seen[0] = gone[9999]; seen[1] = packUnorm4x8(textureLod(picture, vec2(0.5), 0)); gone[7] = 1; }";
    run_workgroup(&gpu, source, &[set]);
    assert_eq!(gpu.read::<u32>(seen), [0, 0]);
    assert!(gpu.read::<u32>(successor).iter().all(|&word| word == FENCE));
}
