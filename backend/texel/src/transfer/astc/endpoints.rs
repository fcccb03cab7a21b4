//! "LDR Endpoint Decoding".

type Color = [i32; 4];

pub fn value_count(mode: u32) -> u32 {
    2 * (mode / 4 + 1)
}

/// `None` for the modes with high dynamic range.
pub fn decode(mode: u32, values: &[u32]) -> Option<[[u8; 4]; 2]> {
    let value = |index: usize| values.get(index).map_or(255, |&value| value as i32);
    let pairs = [0, 2, 4, 6].map(|index| [value(index), value(index + 1)]);
    let with_offsets =
        [0, 1, 2, 3].map(|index| if 2 * index < values.len() { add_offset(pairs[index]) } else { [255; 2] });
    let grey = |[light, alpha, ..]: [[i32; 2]; 4]| [0, 1].map(|end| [light[end], light[end], light[end], alpha[end]]);
    let endpoints = match mode {
        0 | 4 => grey(pairs),
        1 => {
            let low = value(0) >> 2 | value(1) & 0xc0;
            grey([[low, low + (value(1) & 0x3f)], pairs[1], pairs[2], pairs[3]])
        }
        5 => grey(with_offsets),
        6 | 10 => {
            let scaled = |index| (value(index) * value(3)) >> 8;
            [[scaled(0), scaled(1), scaled(2), value(4)], [value(0), value(1), value(2), value(5)]]
        }
        8 | 12 => ordered(pairs),
        9 | 13 => ordered(with_offsets),
        _ => return None,
    };
    Some(endpoints.map(|color| color.map(|channel| channel.clamp(0, 255) as u8)))
}

/// The second value gives its top bit to the first, and is then a signed offset from it.
fn add_offset([base, offset]: [i32; 2]) -> [i32; 2] {
    let base = base >> 1 | offset & 0x80;
    [base, base + (offset << 25 >> 26)]
}

/// Endpoints that come brighter first are exchanged, and have their red and green pulled towards blue.
fn ordered(channels: [[i32; 2]; 4]) -> [Color; 2] {
    let [first, second] = [0, 1].map(|end| channels.map(|pair| pair[end]));
    let brightness = |color: Color| color[0] + color[1] + color[2];
    if brightness(second) >= brightness(first) {
        return [first, second];
    }
    [second, first].map(|[red, green, blue, alpha]| [(red + blue) >> 1, (green + blue) >> 1, blue, alpha])
}
