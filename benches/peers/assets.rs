//! Textures and meshes, made from formulas.

use std::f32::consts::TAU;

use bytemuck::{Pod, Zeroable};
use cranepipe_harness::{Buffer, Commands, Gpu, Graphics, Image, ImageDesc, vk};
use glam::{Quat, Vec2, Vec3, Vec4, vec2, vec3, vec4};

/// A pattern that tiles, with detail at several scales.
pub fn pattern(seed: u32, at: Vec2) -> Vec4 {
    let wave = |x: u32, y: u32, phase: u32| (TAU * at.dot(vec2(x as f32, y as f32)) + phase as f32).sin();
    let grain = 0.12 * wave(23, 0, seed) * wave(0, 19, 0);
    let color = vec3(wave(1 + seed % 3, 1, seed), wave(2, 1 + seed % 2, 2 * seed), wave(1, 3, 3 * seed));
    (0.5 + 0.3 * color + grain).extend(1.0)
}

pub fn grid<T>([width, height]: [u32; 2], texel: impl Fn(Vec2) -> T) -> Vec<T> {
    let size = vec2(width as f32, height as f32);
    (0..width * height)
        .map(|index| texel((vec2((index % width) as f32, (index / width) as f32) + 0.5) / size))
        .collect()
}

pub fn bytes(color: Vec4) -> [u8; 4] {
    color.to_array().map(|channel| (channel * 255.0).round() as u8)
}

/// The [`pattern`] with mipmaps.
pub fn texture(gpu: &Gpu, format: vk::Format, size: u32, seed: u32) -> Image {
    let desc = ImageDesc::texture(format, [size; 2]).mipmapped();
    match format {
        vk::Format::R16G16B16A16_SFLOAT => gpu.texture(
            desc,
            &grid([size; 2], |at| pattern(seed, at).to_array().map(|x| half::f16::from_f32(x).to_bits())),
        ),
        vk::Format::BC1_RGB_UNORM_BLOCK => {
            let image = gpu.image(desc);
            for level in 0..desc.levels {
                let blocks = (size >> level).div_ceil(4);
                gpu.upload(&image, level, &grid([blocks; 2], |at| bc1_ramp(seed, at, 0.4 / blocks as f32)));
            }
            image
        }
        _ => gpu.texture(desc, &grid([size; 2], |at| bytes(pattern(seed, at)))),
    }
}

/// A block that runs from the pattern's colour at its left to that at its right.
fn bc1_ramp(seed: u32, centre: Vec2, reach: f32) -> [u16; 4] {
    let [left, right] = [-reach, reach].map(|step| {
        let color = pattern(seed, centre + vec2(step, 0.0)) * vec4(31.0, 63.0, 31.0, 0.0);
        (color.x as u16) << 11 | (color.y as u16) << 5 | color.z as u16
    });
    match left.cmp(&right) {
        std::cmp::Ordering::Greater => [left, right, 0x7878, 0x7878],
        std::cmp::Ordering::Less => [right, left, 0x2d2d, 0x2d2d],
        std::cmp::Ordering::Equal => [left, right, 0, 0],
    }
}

pub fn sampler_info(filter: vk::Filter, address: vk::SamplerAddressMode) -> vk::SamplerCreateInfo<'static> {
    vk::SamplerCreateInfo::default()
        .mag_filter(filter)
        .min_filter(filter)
        .mipmap_mode(vk::SamplerMipmapMode::from_raw(filter.as_raw()))
        .address_mode_u(address)
        .address_mode_v(address)
        .address_mode_w(address)
        .max_lod(vk::LOD_CLAMP_NONE)
}

pub fn trilinear(gpu: &Gpu) -> vk::Sampler {
    gpu.sampler(&sampler_info(vk::Filter::LINEAR, vk::SamplerAddressMode::REPEAT))
}

pub fn clamped(gpu: &Gpu) -> vk::Sampler {
    gpu.sampler(&sampler_info(vk::Filter::LINEAR, vk::SamplerAddressMode::CLAMP_TO_EDGE))
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Vertex {
    position: Vec3,
    normal: Vec3,
    uv: Vec2,
}

/// Where a copy of a mesh stands.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Instance {
    pub position: Vec3,
    pub scale: f32,
    pub rotation: Quat,
    pub color: Vec4,
}

impl Instance {
    /// Turned at random, somewhere in a box around the origin.
    pub fn scattered(count: u32, reach: Vec3, scale: f32) -> Vec<Instance> {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut random = || vec3(rng.f32(), rng.f32(), rng.f32());
        let instance = |_| Instance {
            position: (random() * 2.0 - 1.0) * reach,
            scale,
            rotation: Quat::from_scaled_axis(random() * 4.0 - 2.0),
            color: (random() * 0.7 + 0.3).extend(1.0),
        };
        (0..count).map(instance).collect()
    }
}

/// Indexed triangles, and their instances.
#[derive(Clone, Copy)]
pub struct Mesh {
    buffers: [Buffer; 3],
    pub indices: u32,
    instances: u32,
}

impl Mesh {
    pub const BUFFERS: [(vk::VertexInputRate, &[vk::Format]); 2] = {
        use vk::Format as F;
        [
            (vk::VertexInputRate::VERTEX, &[F::R32G32B32_SFLOAT, F::R32G32B32_SFLOAT, F::R32G32_SFLOAT]),
            (vk::VertexInputRate::INSTANCE, &[F::R32G32B32A32_SFLOAT; 3]),
        ]
    };

    /// Tori of `2 * around * across` triangles.
    pub fn tori(gpu: &Gpu, [around, across]: [u32; 2], instances: &[Instance]) -> Mesh {
        let vertices = Vec::from_iter((0..(around + 1) * (across + 1)).map(|index| {
            let uv = vec2((index % (around + 1)) as f32 / around as f32, (index / (around + 1)) as f32 / across as f32);
            let (ring, tube) = (Vec2::from_angle(uv.x * TAU), Vec2::from_angle(uv.y * TAU));
            let normal = (ring * tube.x).extend(tube.y);
            Vertex { position: ring.extend(0.0) + 0.45 * normal, normal, uv: uv * vec2(2.0, 1.0) }
        }));
        let corners = (0..around * across).map(|cell| cell + cell / around);
        let indices = Vec::from_iter(
            corners.flat_map(|first| [0, 1, around + 2, 0, around + 2, around + 1].map(|step| first + step)),
        );
        let buffers = [gpu.buffer(&vertices), gpu.buffer(instances), gpu.buffer(&indices)];
        Mesh { buffers, indices: indices.len() as u32, instances: instances.len() as u32 }
    }

    pub fn bind(&self, commands: &Commands) {
        commands.bind_vertices(0, self.buffers[0]);
        commands.bind_vertices(1, self.buffers[1]);
        commands.bind_indices(self.buffers[2]);
    }

    pub fn draw(&self, commands: &Commands) {
        self.bind(commands);
        commands.draw_indexed(self.indices, self.instances);
    }

    /// A pipeline's state for meshes, which culls their backs.
    pub fn state<'a>(vertex: &'a [u32], fragment: &'a [u32]) -> Graphics<'a> {
        let state = Graphics::new(vertex, fragment);
        Graphics { buffers: &Mesh::BUFFERS, raster: state.raster.cull_mode(vk::CullModeFlags::BACK), ..state }
    }
}
