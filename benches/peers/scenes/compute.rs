//! Compute scenes. Their pictures show their results.

use cranepipe_harness::{Buffer, Descriptor, ImageDesc, vk};
use glam::{Vec4, vec4};

use super::{RGBA8, Stage, Work, shader};
use crate::assets;
use crate::picture::Picture;

/// One dispatch over storage buffers. The last one holds the result: rows of `width` words, shown by `show`.
fn dispatch<'a>(
    stage: &'a Stage,
    code: &[u32],
    buffers: &[Buffer],
    groups: [u32; 3],
    width: u32,
    show: fn(u32) -> [u8; 4],
) -> Option<Work<'a>> {
    let (gpu, result) = (stage.gpu, *buffers.last()?);
    let sets = [gpu.set(&Vec::from_iter(buffers.iter().copied().map(Descriptor::Storage)))];
    let pipeline = gpu.compute(code, &sets);
    let frame = move || {
        gpu.run(|commands| {
            commands.bind(&pipeline, &sets);
            commands.push(&pipeline, &width);
            commands.dispatch(groups);
        });
    };
    let picture = move || Picture {
        size: [width, result.size as u32 / 4 / width],
        rgba: gpu.read(result).into_iter().flat_map(show).collect(),
    };
    Some(Work { frame: Box::new(frame), picture: Box::new(picture) })
}

/// Small errors move along a wave, so they stay small at any magnitude.
fn show_float(bits: u32) -> [u8; 4] {
    assets::bytes((0.5 + 0.5 * (f32::from_bits(bits) * vec4(0.1, 1.0, 10.0, 0.0)).map(f32::sin)).with_w(1.0))
}

/// Any error shows.
fn show_count(count: u32) -> [u8; 4] {
    (count.wrapping_mul(0x9e37_79b9) | 0xff00_0000).to_le_bytes()
}

fn random_floats(count: u32) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(count.into());
    (0..count).map(|_| rng.f32() * 2.0 - 1.0).collect()
}

pub fn matrix<'a>(stage: &'a Stage) -> Option<Work<'a>> {
    let tiles = (24.0 * stage.detail.cbrt()) as u32;
    let buffers = [(); 3].map(|()| stage.gpu.buffer(&random_floats(256 * tiles * tiles)));
    dispatch(stage, &shader!(matrix.comp), &buffers, [tiles, tiles, 1], 16 * tiles, show_float)
}

pub fn histogram<'a>(stage: &'a Stage) -> Option<Work<'a>> {
    let groups = stage.count(1024);
    let buffers = [stage.gpu.buffer(&random_floats(groups * 4096)), stage.gpu.buffer(&[0u32; 256])];
    dispatch(stage, &shader!(histogram.comp), &buffers, [groups, 1, 1], 16, show_count)
}

pub fn vectors<'a>(stage: &'a Stage) -> Option<Work<'a>> {
    let groups = stage.count(1024) * 4;
    let buffers = [(); 3].map(|()| stage.gpu.buffer(&random_floats(groups * 256)));
    dispatch(stage, &shader!(vectors.comp), &buffers, [groups, 1, 1], 1024, show_float)
}

pub fn sort<'a>(stage: &'a Stage) -> Option<Work<'a>> {
    let groups = stage.count(1024);
    let buffers = [(); 2].map(|()| stage.gpu.buffer(&random_floats(groups * 256)));
    dispatch(stage, &shader!(sort.comp), &buffers, [groups, 1, 1], 256, show_count)
}

pub fn particles<'a>(stage: &'a Stage) -> Option<Work<'a>> {
    let groups = (32.0 * stage.detail.sqrt()) as u32;
    let buffers =
        [stage.gpu.buffer(&random_floats(groups * 256)), stage.gpu.buffer(&vec![Vec4::ZERO; groups as usize * 64])];
    dispatch(stage, &shader!(particles.comp), &buffers, [groups, 1, 1], 64, show_float)
}

pub fn subgroups<'a>(stage: &'a Stage) -> Option<Work<'a>> {
    let gpu = stage.gpu;
    (gpu.api_version >= vk::API_VERSION_1_1).then_some(())?;
    let mut subgroups = vk::PhysicalDeviceSubgroupProperties::default();
    let mut query = vk::PhysicalDeviceProperties2::default().push_next(&mut subgroups);
    // SAFETY: the version has this call.
    unsafe { gpu.instance.get_physical_device_properties2(gpu.physical, &mut query) };
    subgroups.supported_operations.contains(vk::SubgroupFeatureFlags::ARITHMETIC).then_some(())?;
    let groups = stage.count(128) * 32;
    let halves =
        Vec::from_iter(random_floats(groups * 1024).into_iter().map(|value| half::f16::from_f32(value).to_bits()));
    let buffers = [gpu.buffer(&halves), gpu.buffer(&vec![0f32; groups as usize])];
    dispatch(stage, &shader!(subgroups.comp, "--target-env", "vulkan1.1"), &buffers, [groups, 1, 1], 32, show_float)
}

pub fn convolution<'a>(stage: &'a Stage) -> Option<Work<'a>> {
    let (gpu, desc) =
        (stage.gpu, ImageDesc { usage: vk::ImageUsageFlags::STORAGE, ..ImageDesc::texture(RGBA8, stage.size) });
    let source = gpu.texture(desc, &assets::grid(stage.size, |at| assets::bytes(assets::pattern(1, at * 3.0))));
    let result = gpu.image(desc);
    let sets = [gpu.set(&[Descriptor::StorageImage(&source), Descriptor::StorageImage(&result)])];
    let (pipeline, [columns, rows]) = (gpu.compute(&shader!(convolution.comp), &sets), stage.size.map(|size| size / 8));
    stage.work(result, move |commands| {
        commands.bind(&pipeline, &sets);
        commands.dispatch([columns, rows, 1]);
    })
}
