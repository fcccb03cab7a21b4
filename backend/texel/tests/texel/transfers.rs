use cranepipe_texel::*;
use fastrand::Rng;

use crate::images::{TestImage, formats_with, pick, texel};

/// Runs a transfer in two parts at every level, then checks every texel of the destination.
fn check(destination: &mut TestImage, transfer: Transfer, expected: impl Fn([u32; 3], u32) -> Option<[f64; 4]>) {
    let surface = destination.surface(0);
    let (info, [width, height, slices]) = (surface.format.info(), surface.extent);
    let places = (0..width * height * slices * surface.samples).map(|index| {
        ([index % width, index / width % height, index / width / height % slices], index / width / height / slices)
    });
    let (old, before) =
        (Vec::from_iter(places.clone().map(|(at, sample)| texel(&surface, at, sample))), destination.bytes().to_vec());
    let results = Vec::from_iter(Cpu::all().map(|cpu| {
        destination.bytes().copy_from_slice(&before);
        for rows in [3..usize::MAX, 0..3] {
            // SAFETY: the images are alive.
            unsafe { transfer.run(cpu, rows) };
        }
        destination.bytes().to_vec()
    }));
    assert!(results.iter().all(|result| *result == results[0]), "{transfer:?}");
    assert_eq!(results[0].last_chunk::<PADDING>(), before.last_chunk());
    for ((at, sample), old) in places.zip(old) {
        let got = texel(&surface, at, sample);
        let Some(want) = expected(at, sample) else {
            assert_eq!(got, old, "{at:?} of {transfer:?}");
            continue;
        };
        for index in (0..4).filter(|&index| info.channels[index].bits != 0) {
            let step = match info.numeric {
                Numeric::Uint | Numeric::Sint => 0.0,
                Numeric::Unorm => 0.5 / f64::from(info.channels[index].max()),
                Numeric::Snorm => 1.0 / f64::from(info.channels[index].max() - 1),
                _ => 0.02 * want.into_iter().fold(0.0, |largest, value| value.abs().max(largest)),
            };
            assert!((got[index] - want[index]).abs() <= step + 1e-3, "{got:?} for {want:?} at {at:?} of {transfer:?}");
        }
    }
}

fn image(rng: &mut Rng, format: Format, extent: [u32; 3], samples: u32) -> TestImage {
    let shape = ImageShape { layers: extent[2], samples, ..ImageShape::flat(format, extent[0], extent[1]) };
    TestImage::random(rng, shape)
}

fn within(at: [u32; 3], start: [u32; 3], end: [u32; 3]) -> bool {
    (0..3).all(|axis| (start[axis]..end[axis]).contains(&at[axis]))
}

#[test]
fn copies_and_clears_fill_their_region_and_nothing_else() {
    let mut rng = Rng::with_seed(1);
    for format in formats_with(Capabilities::SAMPLED) {
        let (source, mut target) = (image(&mut rng, format, [9, 4, 2], 2), image(&mut rng, format, [12, 5, 3], 2));
        let (from, to) = (source.surface(0), target.surface(0));
        let copy = Transfer::copy(from.region([2, 1, 0], [99; 3]), to.region([1, 3, 1], [99; 3]));
        check(&mut target, copy, |at @ [x, y, z], sample| {
            within(at, [1, 3, 1], [8, 5, 3]).then(|| texel(&from, [x + 1, y - 2, z - 1], sample))
        });
        let value = [format.info().one(), 0, 0, format.info().one()];
        let clear = Transfer::clear(to.region([1, 1, 1], [7, 3, 1]), value);
        check(&mut target, clear, |at, _| within(at, [1; 3], [8, 4, 2]).then_some([1.0, 0.0, 0.0, 1.0]));
    }
}

#[test]
fn resolves_combine_the_samples() {
    let mut rng = Rng::with_seed(2);
    for format in formats_with(Capabilities::BLEND).into_iter().chain([Format::D32Sfloat, Format::S8Uint]) {
        let (source, mut target) = (image(&mut rng, format, [37, 2, 2], 4), image(&mut rng, format, [40, 3, 2], 1));
        let from = source.surface(0);
        for mode in [Resolve::First, Resolve::Average, Resolve::Min, Resolve::Max] {
            let resolve = Transfer::resolve(from, target.surface(0), mode);
            let combine = |samples: [f64; 4]| match mode {
                Resolve::Average if !format.info().is_integer() => samples.iter().sum::<f64>() / 4.0,
                Resolve::First | Resolve::Average => samples[0],
                Resolve::Min => samples.into_iter().fold(f64::MAX, f64::min),
                Resolve::Max => samples.into_iter().fold(f64::MIN, f64::max),
            };
            check(&mut target, resolve, |at, _| {
                let channel = |index: usize| combine([0, 1, 2, 3].map(|sample| texel(&from, at, sample)[index]));
                within(at, [0; 3], from.extent).then(|| [0, 1, 2, 3].map(channel))
            });
        }
    }
}

#[test]
fn blits_sample_at_the_centres_of_the_destination() {
    let mut rng = Rng::with_seed(3);
    let boxes = [
        ([[0, 0, 0], [42, 6, 2]], [[1, 1, 0], [22, 4, 2]]),
        ([[3, 1, 1], [20, 4, 2]], [[2, 0, 0], [19, 3, 1]]),
        ([[41, 0, 0], [2, 5, 3]], [[0, 4, 0], [16, 0, 2]]),
        ([[1, 1, 2], [4, 3, 0]], [[20, 0, 0], [4, 4, 2]]),
    ];
    for format in formats_with(Capabilities::SAMPLED | Capabilities::BLIT_DESTINATION) {
        for (from, to) in boxes {
            let info = format.info();
            let converts = info.numeric == Numeric::Unorm && rng.u8(..4) == 0;
            let target_format =
                if converts { pick(&mut rng, &[Format::R5G6B5Unorm, Format::R32G32Sfloat]) } else { format };
            let (source, mut target) =
                (image(&mut rng, format, [42, 6, 3], 1), image(&mut rng, target_format, [23, 4, 2], 1));
            let (source, linear) = (source.surface(0), !info.is_integer() && rng.u8(..4) > 0);
            let blit = Transfer::blit(
                source,
                from,
                target.surface(0),
                to,
                if linear { Filter::Linear } else { Filter::Nearest },
            );
            check(&mut target, blit, |at, _| {
                let shares =
                    [0, 1, 2].map(|i| (f64::from(at[i]) + 0.5 - f64::from(to[0][i])) / f64::from(to[1][i] - to[0][i]));
                let point =
                    [0, 1, 2].map(|i| f64::from(from[0][i]) + shares[i] * f64::from(from[1][i] - from[0][i]) + 1e-9);
                let point = point.map(|coord| if linear { coord - 0.5 } else { coord.floor() });
                let mut sum = [0.0; 4];
                for tap in 0..8 {
                    let index = [0, 1, 2].map(|i| point[i].floor() + f64::from(tap >> i & 1));
                    let weight: f64 = (0..3).map(|i| 1.0 - (point[i] - index[i]).abs()).product();
                    let value = texel(&source, [0, 1, 2].map(|i| (index[i] as u32).min(source.extent[i] - 1)), 0);
                    sum = [0, 1, 2, 3].map(|channel| sum[channel] + value[channel] * weight);
                }
                shares.iter().all(|share| (0.0..1.0).contains(share)).then_some(sum)
            });
        }
    }
}
