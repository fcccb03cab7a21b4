use cranepipe_texel::simd::*;
use cranepipe_texel::*;

use crate::reference;

fn uncompressed() -> impl Iterator<Item = Format> {
    Format::ALL.iter().copied().filter(|format| !format.info().is_compressed())
}

fn lane_of(lanes: &[Lanes; 4], lane: usize) -> [u32; 4] {
    lanes.map(|word| word.0[lane])
}

fn texel_of(words: [u32; 4]) -> u128 {
    bytemuck::cast(words)
}

/// Runs a conversion at every level, and insists on the same bits.
fn convert(function: fn(Cpu, &FormatInfo, &mut [Lanes; 4]), format: Format, input: [Lanes; 4]) -> [Lanes; 4] {
    let results = Vec::from_iter(Cpu::all().map(|cpu| {
        let mut lanes = input;
        function(cpu, format.info(), &mut lanes);
        lanes
    }));
    assert!(results.iter().all(|result| *result == results[0]), "{format:?} differs between levels");
    results[0]
}

#[test]
fn channels_lie_where_the_specification_puts_them() {
    let cases = [
        (Format::R4G4Unorm, 1, [1.0, 0.0, 0.0, 0.0], 0xf0),
        (Format::R5G6B5Unorm, 4, [1.0, 0.0, 0.0, 0.0], 0xf800),
        (Format::A1R5G5B5Unorm, 8, [0.0, 0.0, 1.0, 1.0], 0x801f),
        (Format::B8G8R8A8Unorm, 44, [1.0, 0.2, 0.0, 0.0], 0x00ff_3300),
        (Format::A8B8G8R8Snorm, 52, [-1.0, 0.0, 0.0, 1.0], 0x7f00_0081),
        (Format::A2B10G10R10Unorm, 64, [1.0, 0.0, 0.0, 1.0], 0xc000_03ff),
        (Format::R16G16B16A16Sfloat, 97, [1.0, -2.0, 0.0, 0.5], 0x3800_0000_c000_3c00),
        (Format::R32G32B32Sfloat, 106, [0.0, 0.0, 1.0, 1.0], 0x3f80_0000 << 64),
        (Format::B10G11R11Ufloat, 122, [1.0, -1.0, 1e9, 0.0], 0x3df << 22 | 0x3c0),
        (Format::E5B9G9R9Ufloat, 123, [1.0, 0.5, 0.0, 0.0], 16 << 27 | 128 << 9 | 256),
        (Format::X8D24Unorm, 125, [1.0, 0.0, 0.0, 0.0], 0xff_ffff),
    ];
    for (format, raw, color, texel) in cases {
        assert_eq!(Format::from_raw(raw), Some(format));
        assert_eq!(texel_of(encode_one(format.info(), color.map(f32::to_bits))), texel, "{format:?}");
    }
}

#[test]
fn decoding_follows_the_specification_and_encoding_undoes_it() {
    let mut rng = fastrand::Rng::with_seed(1);
    for format in uncompressed() {
        let info = format.info();
        for batch in 0..32 {
            let byte = |lane| (batch * 16 + lane as u32) * 0x0101_0101;
            let words =
                [(); 4].map(|()| Lanes(std::array::from_fn(|i| if batch < 16 { byte(i) } else { rng.u32(..) })));
            let decoded = convert(decode_lanes, format, words);
            let encoded = convert(encode_lanes, format, decoded);
            for lane in 0..LANES {
                let expected = reference::decode(info, texel_of(lane_of(&words, lane)));
                let again = reference::decode(info, texel_of(lane_of(&encoded, lane)));
                for (index, want) in expected.into_iter().enumerate() {
                    let got = reference::number(info, decoded[index].0[lane]);
                    let error = if info.is_srgb() { 3e-5f64.min(want * 5e-4) } else { want.abs() * 1.2e-7 };
                    let close = got == want || want.abs() != 1.0 && (got - want).abs() <= error;
                    assert!(close || got.is_nan() && want.is_nan(), "{format:?}: {got} for {want}");
                    assert!(again[index] == want || want.is_nan(), "{format:?}: {want} became {}", again[index]);
                }
            }
        }
    }
}

#[test]
fn encoding_picks_the_nearest_value() {
    let mut rng = fastrand::Rng::with_seed(2);
    let special = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, -0.0, 1e30, 1e-40, 65500.0, 3e-5];
    for format in uncompressed() {
        let info = format.info();
        for _ in 0..8 {
            let mut value = |_| if rng.u8(..8) == 0 { rng.choice(special).unwrap() } else { rng.f32() * 2.4 - 1.2 };
            let input = [(); 4].map(|()| Lanes(std::array::from_fn(&mut value).map(f32::to_bits)));
            let encoded = convert(encode_lanes, format, input);
            for (lane, index) in (0..LANES).flat_map(|lane| (0..4).map(move |index| (lane, index))) {
                let (channel, texel) = (info.channels[index], texel_of(lane_of(&encoded, lane)));
                let want = reference::number(info, input[index].0[lane]);
                let got = reference::decode(info, texel)[index];
                if channel.bits == 0 || !want.is_finite() || want.abs() > 65520.0 && !info.is_integer() {
                    assert!(!want.is_nan() || channel.bits == 0 || got == 0.0 || got.is_nan(), "{format:?}: {got}");
                    continue;
                }
                // Rounding happens on the sRGB curve, and in single precision for 24 bits.
                let (scale, slack): (fn(f64) -> f64, _) = match info.is_srgb() && index < 3 {
                    true => (reference::linear_to_srgb, 0.04 / 255.0),
                    false => (|value| value, if channel.bits == 24 { 6e-8 } else { 0.0 }),
                };
                for step in [1, channel.max()] {
                    let field = ((texel >> channel.offset) as u32).wrapping_add(step) & channel.max();
                    let others = texel & !(u128::from(channel.max()) << channel.offset);
                    let neighbour = reference::decode(info, others | u128::from(field) << channel.offset)[index];
                    let distance = |value| (scale(value) - scale(want)).abs();
                    assert!(
                        neighbour.is_nan() || distance(got) <= distance(neighbour) + slack,
                        "{format:?}: {want} became {got}, not {neighbour}"
                    );
                }
            }
        }
    }
}

#[test]
fn vertices_outside_the_buffer_read_as_zero_bytes() {
    let mut rng = fastrand::Rng::with_seed(3);
    let buffer = Vec::from_iter((0..100 + PADDING).map(|_| rng.u8(..)));
    for format in uncompressed().filter(|format| format.info().capabilities().contains(Capabilities::VERTEX)) {
        for (cpu, size) in Cpu::all().flat_map(|cpu| [(cpu, 0), (cpu, 100)]) {
            let offsets = Lanes(std::array::from_fn(|lane| if lane == 0 { u32::MAX } else { rng.u32(..110) }));
            let mut fetched = [Lanes::ZERO; 4];
            // SAFETY: the buffer has its padding.
            unsafe { fetch_vertices(cpu, format, buffer.as_ptr(), size, &offsets, &mut fetched) };
            for (lane, offset) in offsets.0.into_iter().map(|offset| offset as usize).enumerate() {
                let inside = offset + usize::from(format.info().bytes) <= size;
                let words = if inside { bytemuck::pod_read_unaligned(&buffer[offset..][..16]) } else { [0; 4] };
                assert_eq!(lane_of(&fetched, lane), decode_one(format.info(), words), "{format:?}");
            }
        }
    }
}

#[test]
fn shuffles_move_lanes_as_documented() {
    let rows = [0, 1, 2, 3].map(|row| Lanes(Lanes::INDICES.0.map(|lane| row * 16 + lane)));
    let table = |entry: fn(u32, u32) -> u32| [0, 1, 2, 3].map(|row| Lanes::INDICES.0.map(|lane| entry(row, lane)));
    for cpu in Cpu::all() {
        dispatch!(cpu, simd => {
            let vectors = rows.map(|row| row.uints(simd));
            assert_eq!(transpose_quads(vectors).map(|v| *v), table(|row, lane| lane % 4 * 16 + lane / 4 * 4 + row));
            assert_eq!(deinterleave4(vectors).map(|v| *v), table(|row, lane| lane * 4 + row));
            assert_eq!(interleave4(deinterleave4(vectors)).map(Lanes::of), rows);
            assert_eq!(vectors.map(|v| *quad_broadcast(v, 2)), table(|row, lane| row * 16 + lane / 4 * 4 + 2));
            assert_eq!(vectors.map(|v| *look_up(&rows[1], v)), table(|_, lane| 16 + lane));
        });
    }
}
