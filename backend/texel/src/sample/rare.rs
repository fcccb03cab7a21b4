//! What most samples do without: borders, gathers, reductions and anisotropy.

use super::lod::{from_fixed, log2_of_root};
use super::{Call, Footprint, Shape, WEIGHT_ONE};
use crate::simd::*;
use crate::{Cpu, Has, Kind, Numeric, Operands, Reduction, Request, Sampler, View, decode_channel, dispatch, each};

/// Takes the border's share out of the weights, if it has any.
#[inline(always)]
pub fn take_border_weight<S: Simd>(simd: S, footprints: &mut [Footprint]) -> Option<f32x16<S>> {
    let (mut weight, mut any) = (i32x16::splat(simd, 0), false);
    for footprint in footprints.iter_mut().filter(|footprint| footprint.outside != [[0; 2]; 2]) {
        weight += footprint.take_outside_weight(simd);
        any = true;
    }
    any.then_some(weight.to_float::<f32x16<S>>() * (1.0 / WEIGHT_ONE as f32))
}

impl Call<'_> {
    /// The channels that the format has, each with the border's value within its range: "Texel Replacement".
    #[inline(always)]
    fn border(self) -> impl Iterator<Item = (usize, u32)> {
        let (info, border) = (self.view.info, self.sampler.desc.border);
        (0..4).filter(move |&index| info.channels[index].bits != 0).map(move |index| {
            let (bits, max) = (border[index], info.channels[index].max());
            let value = match info.numeric {
                Numeric::Unorm | Numeric::Srgb => f32::from_bits(bits).clamp(0.0, 1.0).to_bits(),
                Numeric::Snorm => f32::from_bits(bits).clamp(-1.0, 1.0).to_bits(),
                Numeric::Uint => bits.min(max),
                Numeric::Sint => (bits as i32).clamp(!(max >> 1) as i32, (max >> 1) as i32) as u32,
                _ => bits,
            };
            (index, value)
        })
    }

    /// Applies the border and the comparison to single texels.
    #[inline(always)]
    pub(super) fn finish_texel<S: Simd>(self, outside: mask32x16<S>, operands: &mut Operands) {
        let simd = outside.token();
        if self.bordered() && outside.any_true() {
            for (index, border) in self.border() {
                let texel = &mut operands.texel[index];
                texel.store(outside.select(u32x16::splat(simd, border), texel.uints(simd)));
            }
        }
        if self.request.has(Has::REFERENCE) {
            let passed = self.passes(operands.texel[0].floats(simd), operands);
            operands.texel[0].store(passed);
        }
    }

    /// The lanes that need more than one sample, and the squares of their longer and their shorter step. A step that
    /// is shorter than a texel counts as a texel, since it needs no more samples.
    #[inline(always)]
    pub(super) fn stretch<S: Simd>(self, [across, down]: [u32x16<S>; 2]) -> (mask32x16<S>, [f32x16<S>; 2]) {
        let (long, short): (f32x16<S>, _) = (across.max(down).bitcast(), at_least(across.min(down).bitcast(), 1.0));
        (long.simd_gt(short * 1.03), [long, short])
    }

    #[inline(always)]
    pub(super) fn add_border<S: Simd>(self, weight: f32x16<S>, operands: &mut Operands) {
        let simd = weight.simd;
        for (index, border) in self.border() {
            let mut border = f32x16::splat(simd, f32::from_bits(border));
            if self.request.has(Has::REFERENCE) {
                border = self.passes(border, operands);
            }
            let sum = operands.texel[index].floats(simd);
            operands.texel[index].store(weight.simd_gt(0.0).select(border.fused(weight, sum), sum));
        }
    }

    /// "Texel Gathering".
    #[inline(always)]
    pub(super) unsafe fn gather<S: Simd>(self, simd: S, footprint: &Footprint, operands: &mut Operands) {
        const ORDER: [(usize, usize); 4] = [(1, 0), (1, 1), (0, 1), (0, 0)];
        let component = match self.request.kind() {
            Kind::Gather(component) if !self.request.has(Has::REFERENCE) => usize::from(component),
            _ => 0,
        };
        let (view, info) = (self.view, &self.view.info);
        let index = view.swizzle.map_or(component, |swizzle| usize::from(swizzle[component % 4]));
        let Some(channel) = info.channels.get(index) else {
            return operands.texel = [Lanes::splat(if index == 4 { 0 } else { info.one() }); 4];
        };
        let border = self.bordered().then(|| self.border().find(|&(other, _)| other == index)).flatten();
        // SAFETY: the caller's footprint is inside the view, and the channel is inside the texel.
        let words = each!(row in 2 => unsafe {
            match footprint.texel(view, row, 0) {
                (base, offsets) if footprint.adjacent && info.bytes == 4 => gather_words(simd, base, offsets),
                _ => each!(column in 2 => {
                    let (base, offsets) = footprint.texel(view, row, column);
                    gather_words::<S, 1>(simd, base.add(4 * channel.word()), offsets)[0]
                }),
            }
        });
        for (tap, (row, column)) in ORDER.into_iter().enumerate() {
            let mut value = decode_channel(simd, info, index, words[row][column]);
            if let Some((_, border)) = border {
                value = footprint.is_outside(simd, row, column).select(u32x16::splat(simd, border), value);
            }
            if self.request.has(Has::REFERENCE) {
                value = self.passes(value.bitcast(), operands).bitcast();
            }
            operands.texel[tap].store(value);
        }
        if self.shape == Shape::Cube && footprint.outside != [[0; 2]; 2] && !self.view.info.is_integer() {
            let gathered = operands.texel;
            for (index, (row, column)) in ORDER.into_iter().enumerate() {
                let [own, a, b, c] = each!(step in 4 => gathered[(index + step) % 4].floats(simd));
                operands.texel[index].store(footprint.is_outside(simd, row, column).select((a + b + c) / 3.0, own));
            }
        }
    }

    /// The least or the greatest of the texels that have any weight.
    #[inline(always)]
    pub(super) unsafe fn reduce<S: Simd>(self, simd: S, footprints: &[Footprint], operands: &mut Operands) {
        let sign = if self.sampler.desc.reduction == Reduction::Min { 1.0 } else { -1.0 };
        let mut least = [f32x16::splat(simd, f32::INFINITY); 4];
        for (footprint, tap) in footprints.iter().flat_map(|footprint| (0..4).map(move |tap| (footprint, tap))) {
            let (base, offsets) = footprint.texel(self.view, tap / 2, tap % 2);
            // SAFETY: passed on to the caller.
            unsafe { (self.view.kernels.read)(self.view, base, offsets, &mut operands.texel) };
            self.finish_texel(footprint.is_outside(simd, tap / 2, tap % 2), operands);
            let counts = footprint.weight(simd, tap / 2, tap % 2).simd_gt(0);
            for (least, value) in least.iter_mut().zip(&operands.texel) {
                let value = value.floats(simd) * sign;
                *least = (counts & value.simd_lt(*least)).select(value, *least);
            }
        }
        operands.texel = each!(index in 4 => Lanes::of(least[index] * sign));
    }
}

/// "Texel Anisotropic Filtering": the mean of plain samples along the longer gradient, at the level of the shorter.
///
/// It takes the fields of a [`Call`], since passing one would keep it in memory throughout the caller.
#[inline(never)]
pub(super) unsafe fn anisotropic(
    cpu: Cpu,
    view: &View,
    sampler: &Sampler,
    operands: &mut Operands,
    request: Request,
    mask: u32,
) {
    let call = Call::general(view, sampler, request, mask);
    // SAFETY: passed on to the caller.
    dispatch!(cpu, simd => unsafe { anisotropic_at(simd, call, operands) });
}

#[inline(always)]
unsafe fn anisotropic_at<S: Simd>(simd: S, call: Call, operands: &mut Operands) {
    let (saved_coord, saved_lod) = (operands.coord, operands.lod);
    let [across, down] = call.squared_lengths(simd, operands);
    let (stretched, [long, short]) = call.stretch([across, down]);
    let (limit, one) = (call.sampler.desc.max_anisotropy, f32x16::splat(simd, 1.0));
    let squared_ratio = stretched.select(clamp(long / short, 1.0, limit * limit), one);
    // The margin keeps rounding errors from adding a sample.
    let count = (squared_ratio.sqrt() - 0.01).ceil();
    let square = stretched.select(long / squared_ratio, long);
    let lod = log2_of_root(square.bitcast()) + (call.bias(simd, operands) - call.sampler.lod_bias);
    let gradients = call.gradients(simd, operands);
    let step = each!(axis in 3 => across.simd_gt(down).select(gradients[0][axis], gradients[1][axis]) / count);
    operands.lod.store(from_fixed(lod));

    let kept = Has::from_bits_truncate(call.request.0) - Has::BIAS - Has::GRADIENTS;
    let request = Request::new(Kind::Sample, kept | Has::LOD);
    let mut sums = [f32x16::splat(simd, 0.0); 4];
    for probe in 0..limit.ceil() as u32 {
        let wanted = count.simd_gt(probe as f32);
        let mask = wanted.to_bitmask() as u32 & call.mask;
        if mask == 0 {
            break;
        }
        let along = count.fused(-0.5, probe as f32 + 0.5);
        for axis in 0..call.dimensions() {
            let centre = saved_coord[axis].floats(simd);
            operands.coord[axis].store(stretched.select(step[axis].fused(along, centre), centre));
        }
        // SAFETY: the same call as the caller's, for other coordinates.
        unsafe { (call.view.routine)(call.view, call.sampler, operands, request.0, mask) };
        sums = each!(index in 4 => wanted.select(sums[index] + operands.texel[index].floats(simd), sums[index]));
    }
    operands.texel = each!(index in 4 => Lanes::of(sums[index] / count));
    (operands.coord, operands.lod) = (saved_coord, saved_lod);
}
