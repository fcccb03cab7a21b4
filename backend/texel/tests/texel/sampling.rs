//! Random views, samplers and requests against the specification's "Image Operations".

use cranepipe_texel::*;
use fastrand::Rng;

use crate::images::{TestImage, call, floats, formats_with, pick, texel};
use crate::reference;

struct Case {
    image: TestImage,
    view: ViewDesc,
    sampler: SamplerDesc,
    kind: Kind,
    has: Has,
    operands: Operands,
}

fn dimensions(kind: ViewKind) -> usize {
    [1, 2, 3, 3, 1, 2, 3][kind as usize]
}

fn is_cube(kind: ViewKind) -> bool {
    matches!(kind, ViewKind::Cube | ViewKind::CubeArray)
}

impl Case {
    fn random(rng: &mut Rng, format: Format) -> Case {
        use {AddressMode::*, CompareOp::*, Swizzle::*, ViewKind::*};
        let info = format.info();
        let kind = pick(rng, &[D1, D2, D2, D2, D3, Cube, D1Array, D2Array, CubeArray]);
        let mut extent: [u32; 3] =
            std::array::from_fn(|axis| if axis < dimensions(kind) { pick(rng, &[1, 5, 16, 37]) } else { 1 });
        if is_cube(kind) {
            extent = [extent[0], extent[0], 1];
        }
        let layers = [2, 2, 1, 7, 4, 4, 13][kind as usize];
        let levels = rng.u32(1..=extent.into_iter().max().unwrap().ilog2() + 1);
        let shape = ImageShape { format, extent, levels, layers, samples: 1 };
        let mut view = ViewDesc { kind, first_level: rng.u32(..levels) / 2, first_layer: 1, ..ViewDesc::whole(&shape) };
        let rare = |rng: &mut Rng| rng.u8(..6) == 0;
        let filter =
            |rng: &mut Rng| if info.is_integer() || rng.u8(..3) == 0 { Filter::Nearest } else { Filter::Linear };
        let mag_filter = filter(rng);
        let modes = [Repeat, Repeat, MirroredRepeat, ClampToEdge, ClampToEdge, ClampToBorder, MirrorClampToEdge];
        let mut sampler = SamplerDesc {
            mag_filter,
            min_filter: if rare(rng) { filter(rng) } else { mag_filter },
            mipmap_filter: filter(rng),
            address: [(); 3].map(|()| pick(rng, &modes)),
            lod_bias: pick(rng, &[0.0, 0.0, -0.75, 1.25]),
            min_lod: pick(rng, &[0.0, 0.0, 0.75]),
            max_lod: pick(rng, &[1000.0, 1000.0, 1.25]),
            border: [(); 4].map(|()| if info.is_integer() { rng.u32(..2) } else { rng.f32().to_bits() }),
            ..SamplerDesc::default()
        };
        let mut has = pick(rng, &[Has::LOD, Has::empty(), Has::BIAS, Has::GRADIENTS, Has::GRADIENTS | Has::BIAS]);
        has.set(Has::LAYER, kind as u8 >= D1Array as u8);
        has.set(Has::OFFSET, rare(rng) && !is_cube(kind));
        has.set(Has::MIN_LOD, rare(rng));
        if info.aspects.contains(Aspects::DEPTH) && rng.bool() {
            sampler.compare =
                Some(pick(rng, &[Never, Less, Equal, LessOrEqual, Greater, NotEqual, GreaterOrEqual, Always]));
            has |= Has::REFERENCE;
        } else if rare(rng) {
            view.swizzle = [(); 4].map(|()| pick(rng, &[Identity, Zero, One, R, G, B, A]));
        } else if rare(rng) && !info.is_integer() {
            sampler.reduction = pick(rng, &[Reduction::Min, Reduction::Max]);
        }
        let gathers = rare(rng) && (dimensions(kind) == 2 || is_cube(kind) && !info.is_integer());

        // Coordinates are odd multiples of a small power of two, so that rounding never picks another texel.
        let mut operands = Operands::default();
        let (reach, step) = (pick(rng, &[4, 32, 128]), pick(rng, &[1, 4, 16]));
        for axis in 0..dimensions(kind) {
            let quads = [(); 4].map(|()| rng.i32(64 - reach..64 + reach) - if is_cube(kind) { 64 } else { 0 });
            operands.coord[axis] = floats(|lane| ((quads[lane / 4] + rng.i32(0..=step)) * 2 + 1) as f32 / 256.0);
            operands.ddx[axis] = floats(|_| rng.i32(-step..=step) as f32 / 128.0);
            operands.ddy[axis] = floats(|_| rng.i32(-step..=step) as f32 / 128.0);
            operands.offset[axis] = Lanes([(); 16].map(|()| rng.i32(-8..8) as u32));
        }
        operands.coord[dimensions(kind)] = floats(|_| rng.i32(-2..8) as f32 / 2.0);
        // Lanes that share a level take a shorter way.
        let (lod, spread) = (rng.i32(-8..20), pick(rng, &[1, 4, 16]));
        operands.lod = floats(|_| (lod + rng.i32(0..spread)) as f32 / 8.0);
        operands.min_lod = floats(|_| rng.i32(0..8) as f32 / 8.0);
        operands.reference = floats(|_| rng.f32() * 1.2 - 0.1);
        let kind = if gathers { Kind::Gather(rng.u8(..4)) } else { Kind::Sample };
        Case { image: TestImage::random(rng, shape), view, sampler, kind, has, operands }
    }

    fn run(&self, cpu: Cpu, mask: u32) -> [Lanes; 4] {
        let view = View::new(cpu, &self.image.image, &self.view);
        call(&view, &Sampler::new(&self.sampler), &self.operands, Request::new(self.kind, self.has), mask)
    }

    fn surface(&self, level: u32) -> Surface {
        let surface = self.image.surface(self.view.first_level + level);
        if self.view.kind == ViewKind::D3 { surface } else { surface.layers(1, u32::MAX) }
    }

    fn lod(&self, lane: usize) -> f64 {
        let (operands, kind) = (&self.operands, self.view.kind);
        let point = vector(&operands.coord, lane);
        let lengths = [(1, &operands.ddx), (2, &operands.ddy)].map(|(corner, explicit)| {
            let [from, to] = [0, corner].map(|corner| vector(&operands.coord, lane / 4 * 4 + corner));
            let mut step = [0, 1, 2].map(|axis| to[axis] - from[axis]);
            if self.has.contains(Has::GRADIENTS) {
                step = vector(explicit, lane);
            }
            if is_cube(kind) {
                let [point, change] = [point, step].map(|vector| on_face(face_of(point), vector));
                step =
                    [0, 1, 2].map(|axis| 0.5 * (point[2] * change[axis] - point[axis] * change[2]) / point[2].powi(2));
            }
            (0..dimensions(kind))
                .map(|axis| (step[axis] * f64::from(self.surface(0).extent[axis])).powi(2))
                .sum::<f64>()
        });
        // The documented approximation of the logarithm.
        let square = lengths[0].max(lengths[1]).max(1e-30);
        let fraction = square / square.log2().floor().exp2() - 1.0;
        let implicit = (square.log2().floor() + fraction + 11.0 / 32.0 * fraction * (1.0 - fraction)) / 2.0;
        assert!((implicit - square.sqrt().log2()).abs() < 0.005);
        let operand = |has, lanes| if self.has.contains(has) { Some(float(lanes, lane)) } else { None };
        let bias = f64::from(self.sampler.lod_bias) + operand(Has::BIAS, &operands.lod).unwrap_or(0.0);
        let low = operand(Has::MIN_LOD, &operands.min_lod).unwrap_or(0.0).max(self.sampler.min_lod.into());
        (operand(Has::LOD, &operands.lod).unwrap_or(implicit) + bias).clamp(low, self.sampler.max_lod.into())
    }

    /// The texels of one level with their weights, x fastest. A cube's missing corner is `None`.
    fn taps(&self, lane: usize, level: u32, linear: bool) -> Vec<(Option<[f64; 4]>, f64)> {
        let (kind, surface) = (self.view.kind, self.surface(level));
        let info = surface.format.info();
        let (mut point, mut axes, faces) =
            (vector(&self.operands.coord, lane), dimensions(kind), 1 + 5 * u32::from(is_cube(kind)));
        let layer = if self.has.contains(Has::LAYER) { float(&self.operands.coord[axes], lane) } else { 0.0 };
        let layer = (layer.round_ties_even() as u32).min(surface.extent[2] / faces - 1) * faces;
        let face = face_of(point);
        if is_cube(kind) {
            let projected = on_face(face, point);
            (point, axes) = (projected.map(|coord| (0.5 * coord / projected[2] + 0.5).min(1.0 - 1e-9)), 2);
        }
        let taps = (0..if linear { 1 << axes } else { 1 }).map(|tap| {
            let (mut index, mut weight) = ([0, 0, layer as i64], 1.0);
            for axis in 0..axes {
                let offset = if self.has.contains(Has::OFFSET) { self.operands.offset[axis].0[lane] as i32 } else { 0 };
                let mut at = point[axis] * f64::from(surface.extent[axis]) + f64::from(offset);
                if linear {
                    // `subTexelPrecisionBits` is 8.
                    let steps = (at - 0.5) * 256.0;
                    weight *= if (steps - steps.round()).abs() > 0.495 { f64::NAN } else { 1.0 };
                    at = steps.round() / 256.0;
                }
                index[axis] = at.floor() as i64 + (tap >> axis & 1);
                let between =
                    (at - at.round()).abs() < 1e-4 && at.round() > 0.0 && at.round() < surface.extent[axis].into();
                weight *= if linear { 1.0 - (at - index[axis] as f64).abs() } else { f64::from(!between) };
                if !is_cube(kind) {
                    index[axis] = wrap(self.sampler.address[axis], index[axis], surface.extent[axis].into());
                }
            }
            let outside = (0..axes).filter(|&axis| !(0..surface.extent[axis].into()).contains(&index[axis])).count();
            let mut value = if is_cube(kind) {
                let [x, y, face] = across_edge(face, index, surface.extent[0]);
                texel(&surface, [x, y, layer + face], 0)
            } else if outside > 0 {
                let absent = reference::decode(info, 0);
                let border = self.sampler.border.map(|bits| reference::number(info, bits));
                [0, 1, 2, 3].map(|index| if info.channels[index].bits == 0 { absent[index] } else { border[index] })
            } else {
                texel(&surface, index.map(|index| index as u32), 0)
            };
            if let Some(op) = self.sampler.compare {
                let reference = float(&self.operands.reference, lane);
                let reference = if info.numeric == Numeric::Unorm { reference.clamp(0.0, 1.0) } else { reference };
                value = [f64::from(op as u8 >> (reference.total_cmp(&value[0]) as i8 + 1) & 1); 4];
            }
            let choices = |own| [own, 0.0, 1.0, value[0], value[1], value[2], value[3]];
            let value = [0, 1, 2, 3].map(|index| choices(value[index])[self.view.swizzle[index] as usize]);
            (Some(value).filter(|_| !is_cube(kind) || outside < 2), weight)
        });
        taps.collect()
    }

    /// `None` where the answer hangs on rounding.
    fn expected(&self, lane: usize) -> Option<[f64; 4]> {
        let level_taps = |level, linear| {
            let taps = self.taps(lane, level, linear);
            let mean = [0, 1, 2, 3].map(|index| taps.iter().filter_map(|tap| Some(tap.0?[index] / 3.0)).sum());
            let corner = taps.iter().any(|tap| tap.0.is_none());
            let touchy = (self.kind != Kind::Sample || !linear) && taps.iter().any(|tap| tap.1 < 1e-4);
            let tied = taps.iter().any(|tap| tap.1.is_nan());
            let usable = !(touchy || tied || corner && self.sampler.reduction != Reduction::Average);
            usable.then(|| Vec::from_iter(taps.into_iter().map(|(value, weight)| (value.unwrap_or(mean), weight))))
        };
        if let Kind::Gather(component) = self.kind {
            let taps = level_taps(0, true)?;
            return Some([2, 3, 1, 0].map(|tap| taps[tap].0[usize::from(component)]));
        }
        let lod = self.lod(lane);
        if (1e-12..1e-4).contains(&(lod * 2.0 - (lod * 2.0).round()).abs()) {
            return None;
        }
        let linear = Filter::Linear == if lod > 0.0 { self.sampler.min_filter } else { self.sampler.mag_filter };
        let last = self.image.image.layout.shape().levels - self.view.first_level - 1;
        let mut level = lod.clamp(0.0, last.into());
        if self.sampler.mipmap_filter == Filter::Nearest {
            level = (level + 0.5).ceil() - 1.0;
        }
        let mut taps = Vec::new();
        for (level, share) in [(level.floor(), 1.0 - level.fract()), (level.ceil(), level.fract())] {
            taps.extend(level_taps(level as u32, linear)?.into_iter().map(|(value, weight)| (value, weight * share)));
        }
        let counted = |index: usize| taps.iter().filter(|tap| tap.1 > 0.0).map(move |tap| tap.0[index]);
        let faint = taps.iter().any(|tap| tap.1 > 0.0 && tap.1 < 2e-4);
        match self.sampler.reduction {
            Reduction::Average => Some([0, 1, 2, 3].map(|index| taps.iter().map(|tap| tap.0[index] * tap.1).sum())),
            _ if faint => None,
            Reduction::Min => Some([0, 1, 2, 3].map(|index| counted(index).fold(f64::MAX, f64::min))),
            Reduction::Max => Some([0, 1, 2, 3].map(|index| counted(index).fold(f64::MIN, f64::max))),
        }
    }
}

fn float(lanes: &Lanes, lane: usize) -> f64 {
    f32::from_bits(lanes.0[lane]).into()
}

fn vector(lanes: &[Lanes], lane: usize) -> [f64; 3] {
    [0, 1, 2].map(|axis| float(&lanes[axis], lane))
}

fn wrap(mode: AddressMode, index: i64, size: i64) -> i64 {
    let mirror = |index: i64| if index >= 0 { index } else { -1 - index };
    match mode {
        AddressMode::Repeat => index.rem_euclid(size),
        AddressMode::MirroredRepeat => size - 1 - mirror(index.rem_euclid(2 * size) - size),
        AddressMode::ClampToEdge => index.clamp(0, size - 1),
        AddressMode::ClampToBorder => index,
        AddressMode::MirrorClampToEdge => mirror(index).min(size - 1),
    }
}

/// For each face, the axis and the sign of s, t and the major coordinate.
const FACES: [[(usize, f64); 3]; 6] = [
    [(2, -1.0), (1, -1.0), (0, 1.0)],
    [(2, 1.0), (1, -1.0), (0, -1.0)],
    [(0, 1.0), (2, 1.0), (1, 1.0)],
    [(0, 1.0), (2, -1.0), (1, -1.0)],
    [(0, 1.0), (1, -1.0), (2, 1.0)],
    [(0, -1.0), (1, -1.0), (2, -1.0)],
];

fn on_face(face: usize, vector: [f64; 3]) -> [f64; 3] {
    FACES[face].map(|(axis, sign)| vector[axis] * sign)
}

fn face_of(direction: [f64; 3]) -> usize {
    (0..6).max_by(|&a, &b| on_face(a, direction)[2].total_cmp(&on_face(b, direction)[2])).unwrap()
}

/// The texel and the face that the ray through a texel's centre hits.
fn across_edge(face: usize, index: [i64; 3], size: u32) -> [u32; 3] {
    let mut direction = [0.0; 3];
    for (coord, (axis, sign)) in FACES[face].into_iter().enumerate() {
        direction[axis] = sign * if coord == 2 { 1.0 } else { (2 * index[coord] + 1) as f64 / f64::from(size) - 1.0 };
    }
    let point = on_face(face_of(direction), direction);
    let [x, y] = [0, 1].map(|axis| (((0.5 * point[axis] / point[2] + 0.5) * f64::from(size)) as u32).min(size - 1));
    [x, y, face_of(direction) as u32]
}

fn cases(seed: u64, count: usize) -> impl Iterator<Item = Case> {
    let mut rng = Rng::with_seed(seed);
    let mut formats = formats_with(Capabilities::SAMPLED);
    formats.extend([[Format::R8G8B8A8Unorm, Format::D32Sfloat, Format::D16Unorm]; 10].as_flattened());
    (0..count).map(move |index| Case::random(&mut rng, formats[index % formats.len()]))
}

#[test]
fn samples_follow_the_specification_with_the_same_bits_at_every_level() {
    let (mut checked, mut lanes) = (0, 0);
    for (number, case) in cases(1, 4000).enumerate() {
        let about = format!("case {number}: {:?} {:?} {:?} {:?}", case.kind, case.has, case.view, case.sampler);
        let info = case.surface(0).format.info();
        let components = if case.sampler.compare.is_some() && case.kind == Kind::Sample { 1 } else { 4 };
        let result = case.run(Cpu::BASELINE, 0xffff);
        for cpu in Cpu::all() {
            assert_eq!(case.run(cpu, 0xffff)[..components], result[..components], "{about}");
            let lane = number % LANES;
            let [alone, together] = [case.run(cpu, 1 << lane), result].map(|texel| texel.map(|lanes| lanes.0[lane]));
            assert_eq!(alone[..components], together[..components], "{about}");
        }
        for lane in 0..LANES {
            lanes += 1;
            let Some(expected) = case.expected(lane) else { continue };
            checked += 1;
            for index in 0..components {
                let got = reference::number(info, result[index].0[lane]);
                assert!((got - expected[index]).abs() < 1e-3, "{got} for {expected:?} in lane {lane} of {about}");
            }
        }
    }
    assert!(checked * 100 > lanes * 97, "only {checked} of {lanes} lanes were checked");
}

#[test]
fn implicit_levels_are_those_of_the_coarse_differences() {
    for mut case in cases(2, 300).filter(|case| !case.has.intersects(Has::LOD | Has::GRADIENTS)) {
        case.sampler.max_anisotropy = if case.sampler.lod_bias == 0.0 { 1.0 } else { 8.0 };
        let implicit = case.run(Cpu::new(512), 0xffff);
        assert_eq!(case.run(Cpu::new(256), 1 << 5)[0].0[5], implicit[0].0[5], "other lanes changed a result");
        for axis in 0..3 {
            let coord = case.operands.coord[axis].0.map(f32::from_bits);
            case.operands.ddx[axis] = floats(|lane| coord[lane / 4 * 4 + 1] - coord[lane / 4 * 4]);
            case.operands.ddy[axis] = floats(|lane| coord[lane / 4 * 4 + 2] - coord[lane / 4 * 4]);
        }
        case.has |= Has::GRADIENTS;
        assert_eq!(case.run(Cpu::BASELINE, 0xffff)[0], implicit[0]);
    }
}

#[test]
fn wild_operands_stay_inside_the_image_and_give_the_same_bits() {
    let mut rng = Rng::with_seed(3);
    let wild = [f32::NAN, -f32::NAN, f32::INFINITY, f32::NEG_INFINITY, f32::MAX, -1e20, 3e9, 1.0, -1e-40, 0.0];
    for mut case in cases(3, 2000) {
        for word in bytemuck::cast_slice_mut::<_, u32>(std::slice::from_mut(&mut case.operands)) {
            *word = match rng.u8(..4) {
                0 => pick(&mut rng, &wild).to_bits(),
                1 => pick(&mut rng.fork(), &[rng.u32(..), rng.u32(..40)]),
                _ => *word,
            };
        }
        case.sampler.max_anisotropy = pick(&mut rng, &[1.0, 1.0, 5.5]);
        case.sampler.unnormalized = rng.u8(..8) == 0;
        let (request, before) = (Request(rng.u32(..) & if rng.bool() { !15 } else { !0 }), case.image.bytes().to_vec());
        (case.kind, case.has) = (request.kind(), Has::from_bits_truncate(request.0));
        let results = Vec::from_iter(Cpu::all().map(|cpu| {
            case.image.bytes().copy_from_slice(&before);
            (case.run(cpu, 0xffff)[0], case.image.bytes().to_vec())
        }));
        assert!(results.iter().all(|result| *result == results[0]), "{:?} {:?} {:?}", case.kind, case.has, case.view);
        assert_eq!(results[0].1.last_chunk::<PADDING>(), before.last_chunk());
    }
}

#[test]
fn anisotropy_keeps_detail_across_the_long_gradient() {
    let shape = ImageShape { levels: 4, ..ImageShape::flat(Format::R8Unorm, 64, 8) };
    let image = TestImage::random(&mut Rng::with_seed(4), shape);
    let view = View::new(Cpu::new(512), &image.image, &ViewDesc::whole(&shape));
    let (mag_filter, min_filter) = (Filter::Linear, Filter::Linear);
    let sampler = Sampler::new(&SamplerDesc { mag_filter, min_filter, max_anisotropy: 16.0, ..SamplerDesc::default() });
    let mut operands = Operands::default();
    operands.coord[0] = floats(|lane| (lane % 2 * 8 + 4) as f32 / 64.0);
    operands.coord[1] = floats(|lane| ((lane / 2) as f32 + 0.5) / 8.0);
    let result = call(&view, &sampler, &operands, Request::new(Kind::Sample, Has::empty()), 0xffff);
    for lane in 0..16 {
        let mean = (0..8).map(|x| texel(&image.surface(0), [lane % 2 * 8 + x, lane / 2, 0], 0)[0] / 8.0).sum::<f64>();
        assert!((float(&result[0], lane as usize) - mean).abs() < 1e-5);
    }
}

#[test]
fn the_centre_of_a_texel_reads_that_texel_alone() {
    let shape = ImageShape::flat(Format::R8G8B8A8Unorm, 37, 11);
    let image = TestImage::random(&mut Rng::with_seed(7), shape);
    let place = |lane: usize, first: u32| [first + lane as u32 % 4, 3 + lane as u32 / 4, 0];
    // From inside the image to its last column.
    for (cpu, first) in Cpu::all().flat_map(|cpu| (30..34).map(move |first| (cpu, first))) {
        let coord =
            [0, 1, 2, 2].map(|axis| floats(|lane| (place(lane, first)[axis] as f32 + 0.5) / shape.extent[axis] as f32));
        let (view, sampler) =
            (View::new(cpu, &image.image, &ViewDesc::whole(&shape)), Sampler::new(&SamplerDesc::LINEAR));
        let result = call(
            &view,
            &sampler,
            &Operands { coord, ..Operands::default() },
            Request::new(Kind::Sample, Has::LOD),
            0xffff,
        );
        for (lane, index) in (0..LANES).flat_map(|lane| (0..4).map(move |index| (lane, index))) {
            assert!(
                (float(&result[index], lane) - texel(&image.surface(0), place(lane, first), 0)[index]).abs() < 1e-7
            );
        }
    }
}

#[test]
fn queried_levels_are_clamped_and_the_level_of_detail_is_not() {
    let shape = ImageShape { levels: 3, ..ImageShape::flat(Format::R8Unorm, 64, 64) };
    let image = TestImage::random(&mut Rng::with_seed(5), shape);
    let view = View::new(Cpu::new(512), &image.image, &ViewDesc::whole(&shape));
    let mut operands = Operands::default();
    operands.coord[0] = floats(|lane| (lane % 2) as f32 * [0.5, 2.0, 4.0, 32.0][lane / 4] / 64.0);
    let result = call(&view, &DEFAULT_SAMPLER, &operands, Request::new(Kind::QueryLod, Has::empty()), 0xffff);
    assert_eq!(result[0], floats(|lane| [0.0, 1.0, 2.0, 2.0][lane / 4]));
    assert_eq!(result[1], floats(|lane| [-1.0, 1.0, 2.0, 5.0][lane / 4]));
}

#[test]
fn an_infinite_texel_counts_only_where_it_has_weight() {
    let (one, infinity) = (1f32.to_bits(), f32::INFINITY.to_bits());
    for format in [Format::R16G16B16A16Sfloat, Format::R32G32B32A32Sfloat, Format::R32Sfloat, Format::R32G32Sfloat] {
        let shape = ImageShape::flat(format, 2, 1);
        let image = TestImage::random(&mut Rng::with_seed(6), shape);
        for (x, value) in [(0, one), (1, infinity)] {
            // SAFETY: the image is alive.
            unsafe { Transfer::clear(image.surface(0).region([x, 0, 0], [1; 3]), [value; 4]).run(Cpu::BASELINE, 0..1) };
        }
        let operands = Operands { coord: [floats(|lane| [0.25, 0.5][lane % 2]); 4], ..Operands::default() };
        for cpu in Cpu::all() {
            let (view, sampler) =
                (View::new(cpu, &image.image, &ViewDesc::whole(&shape)), Sampler::new(&SamplerDesc::LINEAR));
            assert_eq!(
                call(&view, &sampler, &operands, Request::new(Kind::Sample, Has::LOD), 0xffff)[0].0[..2],
                [one, infinity]
            );
        }
    }
}
