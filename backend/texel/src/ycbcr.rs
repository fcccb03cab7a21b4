//! Images of luma and chroma planes, and "Sampler Y′CBCR Conversion". Each plane is an image of a plain format.

use crate::{Cpu, Format, Image, Kind, Lanes, Operands, Request, Sampler, Swizzle, View, ViewDesc};

/// The components of a texel.
const CR: usize = 0;
const LUMA: usize = 1;
const CB: usize = 2;

/// The formats of a plane with one channel and with two, by their bits.
const PLANE_FORMATS: [[Format; 2]; 4] = [
    [Format::R8Unorm, Format::R8G8Unorm],
    [Format::R10X6Unorm, Format::R10X6G10X6Unorm],
    [Format::R12X4Unorm, Format::R12X4G12X4Unorm],
    [Format::R16Unorm, Format::R16G16Unorm],
];
/// The planes, and the luma texels for each chroma texel.
const ARRANGEMENTS: [(usize, [u32; 2]); 6] =
    [(3, [2, 2]), (2, [2, 2]), (3, [2, 1]), (2, [2, 1]), (3, [1, 1]), (2, [1, 1])];
/// The `VkFormat` of each arrangement, by the bits as above.
const NUMBERS: [[u32; 6]; 4] = [
    [1000156002, 1000156003, 1000156004, 1000156005, 1000156006, 1000330000],
    [1000156012, 1000156013, 1000156014, 1000156015, 1000156016, 1000330001],
    [1000156022, 1000156023, 1000156024, 1000156025, 1000156026, 1000330002],
    [1000156029, 1000156030, 1000156031, 1000156032, 1000156033, 1000330003],
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PlanarFormat {
    luma: Format,
    chroma: Format,
    planes: usize,
    subsampling: [u32; 2],
}

impl PlanarFormat {
    /// The format with this `VkFormat` value, if it has planes.
    pub fn from_raw(raw: u32) -> Option<PlanarFormat> {
        NUMBERS.iter().zip(PLANE_FORMATS).find_map(|(numbers, [single, pair])| {
            let (planes, subsampling) = ARRANGEMENTS[numbers.iter().position(|&number| number == raw)?];
            Some(PlanarFormat { luma: single, chroma: if planes == 2 { pair } else { single }, planes, subsampling })
        })
    }

    /// Each plane's format, and what divides the image's width and height. Luma is first, then blue, then red.
    pub fn planes(self) -> impl Iterator<Item = (Format, [u32; 2])> {
        let chroma = (self.chroma, self.subsampling);
        [(self.luma, [1, 1]), chroma, chroma].into_iter().take(self.planes)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColorModel {
    /// The channels are neither expanded nor converted.
    Rgb,
    /// The channels are only expanded.
    Ycbcr,
    Bt709,
    Bt601,
    Bt2020,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Conversion {
    pub model: ColorModel,
    pub narrow_range: bool,
    pub swizzle: [Swizzle; 4],
    /// Along each axis, chroma texels lie at the even luma texels instead of between two.
    pub cosited: [bool; 2],
}

/// The weights of a texel's red, green and blue, and a constant.
type Affine = [f64; 4];

impl Conversion {
    /// "Range Expansion" and "Model Conversion" of one swizzled channel each.
    fn matrix(&self, bits: u8) -> [[f32; 4]; 4] {
        let unit = |index: usize| -> Affine { std::array::from_fn(|other| f64::from(other == index)) };
        let sum = |a: Affine, b: Affine, weight: f64| -> Affine { std::array::from_fn(|i| a[i] + b[i] * weight) };
        let mut rows: [Affine; 4] = std::array::from_fn(|channel| match self.swizzle[channel] {
            Swizzle::Identity => unit(channel),
            Swizzle::Zero => [0.0; 4],
            Swizzle::One | Swizzle::A => unit(3),
            source => unit(source as usize - Swizzle::R as usize),
        });
        let (max, step) = (f64::from((1u32 << bits) - 1), f64::from(1u32 << (bits - 8)));
        for channel in [CR, LUMA, CB].into_iter().filter(|_| self.model != ColorModel::Rgb) {
            let (zero, span) = match (channel, self.narrow_range) {
                (LUMA, true) => (16.0 * step, 219.0 * step),
                (LUMA, false) => (0.0, max),
                (_, true) => (128.0 * step, 224.0 * step),
                (_, false) => (128.0 * step, max),
            };
            rows[channel] = sum([0.0, 0.0, 0.0, -zero / span], rows[channel], max / span);
        }
        let shares = match self.model {
            ColorModel::Rgb | ColorModel::Ycbcr => None,
            ColorModel::Bt709 => Some([0.2126, 0.0722]),
            ColorModel::Bt601 => Some([0.299, 0.114]),
            ColorModel::Bt2020 => Some([0.2627, 0.0593]),
        };
        if let Some([of_red, of_blue]) = shares {
            let red = sum(rows[LUMA], rows[CR], 2.0 * (1.0 - of_red));
            let blue = sum(rows[LUMA], rows[CB], 2.0 * (1.0 - of_blue));
            let green = sum(sum(rows[LUMA], red, -of_red), blue, -of_blue).map(|part| part / (1.0 - of_red - of_blue));
            rows = [red, green, blue, rows[3]];
        }
        rows.map(|row| row.map(|weight| weight as f32))
    }
}

/// Samples each plane with the same sampler, and converts the result.
#[repr(C)]
pub struct PlanarView {
    /// It only leads to [`sample_planes`].
    front: View,
    planes: Vec<View>,
    /// What is added to normalized coordinates for the chroma planes.
    chroma_shift: [f32; 2],
    matrix: [[f32; 4]; 4],
}

impl PlanarView {
    /// `images` are the format's planes. The format and the swizzle of `desc` do not count.
    pub fn new(
        cpu: Cpu,
        format: PlanarFormat,
        images: &[Image],
        desc: &ViewDesc,
        conversion: &Conversion,
    ) -> Box<Self> {
        let view =
            |(image, (format, _))| View::new(cpu, image, &ViewDesc { format, swizzle: Default::default(), ..*desc });
        let planes = Vec::from_iter(images.iter().zip(format.planes()).map(view));
        let luma = planes.first().unwrap_or(&crate::NULL_VIEW);
        let shifted = |axis: usize| conversion.cosited[axis] && format.subsampling[axis] > 1;
        Box::new(PlanarView {
            front: View { routine: sample_planes, ..*luma },
            chroma_shift: [0, 1].map(|axis| if shifted(axis) { 0.5 / luma.scale[axis] } else { 0.0 }),
            matrix: conversion.matrix(format.luma.info().channels[0].bits),
            planes,
        })
    }

    /// What a descriptor holds. It works only at this address.
    pub fn view(&self) -> &View {
        std::ptr::from_ref(self).expose_provenance();
        &self.front
    }
}

unsafe extern "C" fn sample_planes(
    view: *const View,
    sampler: *const Sampler,
    operands: *mut Operands,
    request: u32,
    mask: u32,
) {
    // SAFETY: only the front of a `PlanarView` has this routine, and the caller vouches for the operands.
    let (view, operands) = unsafe { (&*std::ptr::with_exposed_provenance::<PlanarView>(view.addr()), &mut *operands) };
    // Red and blue are the two channels of the second plane, or the first of the last two.
    let (mut channels, coord) = ([Lanes::ZERO; 3], operands.coord);
    for (index, plane) in view.planes.iter().enumerate() {
        // SAFETY: the caller vouches for the sampler and for the planes' memory.
        unsafe { (plane.routine)(plane, sampler, operands, request, mask) };
        match index {
            0 if !Request(request).is(Kind::Sample) => return,
            0 => {
                channels[LUMA] = operands.texel[0];
                for (lanes, shift) in operands.coord.iter_mut().zip(view.chroma_shift) {
                    lanes.0 = lanes.0.map(|bits| (f32::from_bits(bits) + shift).to_bits());
                }
            }
            1 => [channels[CB], channels[CR], ..] = operands.texel,
            _ => channels[CR] = operands.texel[0],
        }
    }
    operands.coord = coord;
    operands.texel = view.matrix.map(|row| {
        Lanes(std::array::from_fn(|lane| {
            (0..3).fold(row[3], |sum, channel| sum + row[channel] * f32::from_bits(channels[channel].0[lane])).to_bits()
        }))
    });
}
