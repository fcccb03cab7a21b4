use cranepipe_texel::*;
use fastrand::Rng;

use crate::images::{TestImage, call, formats_with, texel};
use crate::reference;

fn ask(view: &View, operands: &Operands, kind: Kind, has: Has, mask: u32) -> [Lanes; 4] {
    call(view, &DEFAULT_SAMPLER, operands, Request::new(kind, has), mask)
}

#[test]
fn fetches_read_the_texel_or_zero() {
    let mut rng = Rng::with_seed(1);
    for (format, cpu) in formats_with(Capabilities::SAMPLED).into_iter().zip(Vec::from_iter(Cpu::all()).repeat(200)) {
        for (depth, levels, layers, samples) in [(1, 3, 3, 1), (6, 3, 1, 1), (1, 1, 2, 4)] {
            let shape = ImageShape { format, extent: [9, 7, depth], levels, layers, samples };
            let image = TestImage::random(&mut rng, shape);
            let mut operands = Operands::default();
            let mut below = |end| Lanes([(); 16].map(|()| rng.u32(..end)));
            (operands.coord, operands.offset) =
                ([below(5), below(4), below(3), below(1)], [below(2), below(2), below(1)]);
            (operands.lod, operands.sample) = (below(levels + 1), below(samples + 1));
            let view = View::new(cpu, &image.image, &ViewDesc::whole(&shape));
            check_fetch(&image, &view, &operands, Has::LOD | Has::OFFSET | Has::SAMPLE | Has::LAYER);
        }
    }
}

#[test]
fn quads_that_fetch_rows_or_squares_read_their_own_texels() {
    let mut rng = Rng::with_seed(4);
    for (format, cpu) in formats_with(Capabilities::SAMPLED).into_iter().flat_map(|f| Cpu::all().map(move |c| (f, c))) {
        let shape = ImageShape { levels: 2, ..ImageShape::flat(format, 30, 20) };
        let image = TestImage::random(&mut rng, shape);
        let view = View::new(cpu, &image.image, &ViewDesc::whole(&shape));
        for steps in [[[0, 1, 2, 3], [0; 4]], [[0, 1, 0, 1], [0, 0, 1, 1]]].repeat(4) {
            let mut operands = Operands { lod: Lanes::splat(rng.u32(..4) / 3), ..Operands::default() };
            for (axis, steps) in steps.into_iter().enumerate() {
                let firsts = [(); 4].map(|()| rng.u32(..shape.extent[axis]));
                operands.coord[axis] = Lanes(std::array::from_fn(|lane| firsts[lane / 4] + steps[lane % 4]));
            }
            check_fetch(&image, &view, &operands, Has::LOD);
        }
    }
}

/// The operands that `has` lacks must be zero.
fn check_fetch(image: &TestImage, view: &View, operands: &Operands, has: Has) {
    let ImageShape { format, levels, samples, .. } = *image.image.layout.shape();
    let result = ask(view, operands, Kind::Fetch, has, 0xffff);
    for lane in 0..LANES {
        let at = [0, 1, 2].map(|axis| operands.coord[axis].0[lane] + operands.offset[axis].0[lane]);
        let (level, sample) = (operands.lod.0[lane], operands.sample.0[lane]);
        let surface = image.surface(level);
        let inside = level < levels && sample < samples && (0..3).all(|axis| at[axis] < surface.extent[axis]);
        let expected = if inside { texel(&surface, at, sample) } else { reference::decode(format.info(), 0) };
        for index in 0..4 {
            let got = reference::number(format.info(), result[index].0[lane]);
            assert!((got - expected[index]).abs() < 3e-5, "{format:?}: {got} for {expected:?}");
        }
    }
}

#[test]
fn writes_change_only_the_texels_of_active_lanes_inside_the_view() {
    let mut rng = Rng::with_seed(2);
    for (format, cpu) in formats_with(Capabilities::STORAGE).into_iter().flat_map(|f| Cpu::all().map(move |c| (f, c))) {
        let size = usize::from(format.info().bytes);
        let (mut buffer, mask) = (vec![0xaa; 16 * size + PADDING], rng.u32(..1 << 16));
        let mut expected = buffer.clone();
        let mut operands = Operands { coord: [Lanes::INDICES; 4], ..Operands::default() };
        operands.texel = [(); 4].map(|()| Lanes([(); 16].map(|()| rng.f32().to_bits())));
        for lane in (0..13).filter(|lane| mask >> lane & 1 == 1) {
            let words = encode_one(format.info(), operands.texel.map(|lanes| lanes.0[lane]));
            expected[lane * size..][..size].copy_from_slice(&bytemuck::bytes_of(&words)[..size]);
        }
        ask(&View::of_buffer(cpu, format, buffer.as_mut_ptr(), 13 * size), &operands, Kind::Write, Has::empty(), mask);
        assert_eq!(buffer, expected, "{format:?}");
    }
}

#[test]
fn atomics_return_the_old_value_lane_by_lane() {
    use Atomic::*;
    let (two, three) = (2f32.to_bits(), 3f32.to_bits());
    let cases = [
        (Load, 6, 3, 6),
        (Exchange, 6, 3, 3),
        (CompareExchange, 6, 3, 3),
        (CompareExchange, 5, 3, 5),
        (IAdd, 6, !0, 5),
        (IMin, 6, !0, !0),
        (IMax, 6, !0, 6),
        (UMin, 6, !0, 6),
        (UMax, 6, !0, !0),
        (And, 6, 3, 2),
        (Or, 6, 3, 7),
        (Xor, 6, 3, 5),
        (FAdd, two, three, 5f32.to_bits()),
        (FMin, two, three, two),
        (FMax, two, three, three),
    ];
    for (op, old, data, new) in cases {
        let mut buffer = [old; 17];
        let view = View::of_buffer(Cpu::new(512), Format::R32Uint, buffer.as_mut_ptr().cast(), 4);
        let operands = Operands { texel: [Lanes::splat(data); 4], expected: Lanes::splat(6), ..Operands::default() };
        assert_eq!(ask(&view, &operands, Kind::Atomic(op), Has::empty(), 0b1010)[0].0[..4], [0, old, 0, new], "{op:?}");
    }
}

#[test]
fn queries_describe_the_view_and_not_the_image() {
    let shape = ImageShape { levels: 5, layers: 20, ..ImageShape::flat(Format::R8Unorm, 20, 20) };
    let image = TestImage::random(&mut Rng::with_seed(3), shape);
    let desc =
        ViewDesc { kind: ViewKind::CubeArray, first_level: 1, first_layer: 2, layers: 12, ..ViewDesc::whole(&shape) };
    let operands = Operands { lod: Lanes::INDICES, ..Operands::default() };
    let view = View::new(Cpu::BASELINE, &image.image, &desc);
    let size = ask(&view, &operands, Kind::Size, Has::LOD, 0xffff);
    assert_eq!((&size[1].0[..5], size[2].0[0]), (&[10, 5, 2, 1, 0][..], 2));
    assert_eq!(ask(&view, &operands, Kind::Levels, Has::empty(), 1)[0].0[0], 4);
    assert_eq!(ask(&view, &operands, Kind::Samples, Has::empty(), 1)[0].0[0], 1);
    let empty = View::new(Cpu::BASELINE, &image.image, &ViewDesc { first_layer: 15, ..desc });
    assert_eq!(ask(&empty, &operands, Kind::Size, Has::LOD, 0xffff), [Lanes::ZERO; 4]);
}
