//! "Image Copies With Scaling": samples the source at the centre of each texel of the destination.

use super::{Row, Transfer, Work, load_vector, mean_of_bytes, store_texels, store_vector};
use crate::kernels::{Kernels, is_byte_unorm};
use crate::simd::*;
use crate::{
    AddressMode, Cpu, Filter, Has, Kind, Operands, Request, Sampler, SamplerDesc, Surface, View, ViewKind, dispatch,
    each,
};

#[derive(Clone, Copy, Debug)]
pub struct Blit {
    source: Surface,
    /// Where the destination's first texel starts in the source, and how far each texel reaches.
    origin: [f64; 3],
    scale: [f64; 3],
    filter: Filter,
}

pub fn plan(source: Surface, from: [[i32; 3]; 2], destination: Surface, to: [[i32; 3]; 2], filter: Filter) -> Transfer {
    let [start, end] =
        [i32::min, i32::max].map(|pick| each!(axis in 3 => pick(to[0][axis], to[1][axis]).max(0) as u32));
    let mut destination = destination.region(start, each!(axis in 3 => end[axis] - start[axis]));
    if destination.format.info().is_compressed() {
        destination.extent = [0; 3];
    }
    let [from, to] = [from, to].map(|corners| corners.map(|corner| corner.map(f64::from)));
    let scale = each!(axis in 3 => (from[1][axis] - from[0][axis]) / (to[1][axis] - to[0][axis]));
    let origin = each!(axis in 3 => from[0][axis] + (f64::from(start[axis]) - to[0][axis]) * scale[axis]);
    let blit = Blit { source, origin, scale, filter };
    match blit.aligned_source(&destination, [1, 1, 1]) {
        Some(source) => Transfer::copy(source, destination),
        None => Transfer { destination, work: Work::Blit(blit) },
    }
}

impl Blit {
    /// The part of the source that is read, if it has the destination's format and is exactly `factor` times as large.
    fn aligned_source(&self, destination: &Surface, factor: [u32; 3]) -> Option<Surface> {
        let origin = self.origin.map(|start| start as u32);
        let extent = each!(axis in 3 => destination.extent[axis] * factor[axis]);
        let source = self.source.region(origin, extent);
        let aligned = self.scale == factor.map(f64::from) && self.origin == origin.map(f64::from);
        (aligned && source.extent == extent && source.format == destination.format).then_some(source)
    }

    pub(super) unsafe fn run(&self, cpu: Cpu, destination: &Surface, rows: impl Iterator<Item = Row>) {
        let info = destination.format.info();
        let halves = self.filter == Filter::Linear && info.bytes == 4 && is_byte_unorm(info);
        // SAFETY: passed on to the caller.
        unsafe {
            match self.aligned_source(destination, [2, 2, 1]) {
                Some(source) if halves => rows.for_each(|row| halve(cpu, &source, destination, row)),
                _ => self.sample(cpu, destination, rows),
            }
        }
    }

    unsafe fn sample(&self, cpu: Cpu, destination: &Surface, rows: impl Iterator<Item = Row>) {
        let flat = self.scale[2].abs() == 1.0;
        let view = View::of_surface(cpu, self.source, if flat { ViewKind::D2Array } else { ViewKind::D3 });
        let target = View::of_surface(cpu, *destination, ViewKind::D2);
        let Kernels { encode, .. } = target.kernels;
        let sampler = Sampler::new(&SamplerDesc {
            mag_filter: self.filter,
            min_filter: self.filter,
            address: [AddressMode::ClampToEdge; 3],
            unnormalized: true,
            ..SamplerDesc::default()
        });
        let request = Request::new(Kind::Sample, Has::LOD | Has::LAYER);
        let centre = |axis: usize, texel: u32| self.origin[axis] + (f64::from(texel) + 0.5) * self.scale[axis];
        let (width, bytes) = (destination.extent[0] as usize, target.info.bytes);
        let columns = Vec::from_iter(
            (0..width as u32)
                .step_by(LANES)
                .map(|x| Lanes(Lanes::INDICES.0.map(|i| (centre(0, x + i) as f32).to_bits()))),
        );
        let mut operands = Operands::default();
        for row in rows {
            let z = centre(2, row.slice) - if flat { 0.5 } else { 0.0 };
            operands.coord[1] = Lanes::splat((centre(1, row.y) as f32).to_bits());
            operands.coord[2] = Lanes::splat((z as f32).to_bits());
            for (x, column) in (0..width).step_by(LANES).zip(&columns) {
                let count = LANES.min(width - x);
                operands.coord[0] = *column;
                // SAFETY: the caller vouches for both surfaces, and these texels are in the row.
                unsafe {
                    (view.routine)(&view, &sampler, &mut operands, request.0, (1 << count) - 1);
                    encode(&target, &mut operands.texel);
                    store_texels(cpu, bytes, row.of(destination).add(x * usize::from(bytes)), &operands.texel, count);
                }
            }
        }
    }
}

/// A row of the next mipmap level, for texels of four bytes that can each be averaged.
unsafe fn halve(cpu: Cpu, source: &Surface, destination: &Surface, row: Row) {
    let bytes = destination.extent[0] as usize * 4;
    let (from, to) = (each!(half in 2 => source.row(row.y * 2 + half as u32, row.slice, 0)), row.of(destination));
    // SAFETY: the source is twice the size of the destination, and every load starts inside a row.
    dispatch!(cpu, simd => unsafe {
        for start in (0..bytes).step_by(64) {
            let starts = [2 * start, (2 * start + 64).min(2 * bytes - 4)];
            let [(a, b), (c, d)] = each!(half in 2 => {
                load_vector(simd, from[half].add(starts[0])).deinterleave(load_vector(simd, from[half].add(starts[1])))
            });
            store_vector(to.add(start), mean_of_bytes([a, b, c, d]), bytes - start);
        }
    })
}
