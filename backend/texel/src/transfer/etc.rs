//! ETC2 and EAC blocks, as the Khronos Data Format Specification describes them.
//!
//! A block is a big-endian word whose texels go down its columns. The results go along the rows.

use std::array::from_fn;

/// The small and the large step of each intensity table.
const INTENSITIES: [[i32; 2]; 8] = [[2, 8], [5, 17], [9, 29], [13, 42], [18, 60], [24, 80], [33, 106], [47, 183]];
/// For the T and H modes.
const DISTANCES: [i32; 8] = [3, 6, 11, 16, 23, 32, 41, 64];
/// The negative half of each EAC table. The other half is their complement.
const EAC_STEPS: [[i32; 4]; 16] = [
    [-3, -6, -9, -15],
    [-3, -7, -10, -13],
    [-2, -5, -8, -13],
    [-2, -4, -6, -13],
    [-3, -6, -8, -12],
    [-3, -7, -9, -11],
    [-4, -7, -8, -11],
    [-3, -5, -8, -11],
    [-2, -6, -8, -10],
    [-2, -5, -8, -10],
    [-2, -4, -8, -10],
    [-2, -5, -7, -10],
    [-3, -4, -7, -10],
    [-1, -2, -3, -10],
    [-4, -6, -8, -9],
    [-3, -5, -7, -9],
];

type Color = [i32; 3];

/// Joins ranges of bits, each given by its highest and its lowest.
fn field(block: u64, ranges: &[(u32, u32)]) -> i32 {
    ranges.iter().fold(0, |value, &(high, low)| {
        let width = high - low + 1;
        (value << width) | ((block >> low) & ((1 << width) - 1)) as i32
    })
}

fn widen(value: i32, bits: u32) -> i32 {
    (value << (8 - bits)) | (value >> (2 * bits - 8))
}

fn each_texel<T>(texel: impl Fn(u32, u32) -> T) -> [T; 16] {
    from_fn(|index| texel(index as u32 % 4, index as u32 / 4))
}

fn opaque(color: Color, step: i32) -> [u8; 4] {
    let [red, green, blue] = color.map(|channel| (channel + step).clamp(0, 255) as u8);
    [red, green, blue, 255]
}

pub fn colors(block: u64, punch_through: bool) -> [[u8; 4]; 16] {
    let bits = |ranges: &[(u32, u32)]| field(block, ranges);
    let flag = bits(&[(33, 33)]) == 1;
    let (differential, holes) = (flag || punch_through, punch_through && !flag);
    let from_palette = |paint: &dyn Fn(u32, u32, usize) -> [u8; 4]| {
        each_texel(|x, y| match bits(&[16, 0].map(|plane| (plane + 4 * x + y, plane + 4 * x + y))) {
            2 if holes => [0; 4],
            index => paint(x, y, index as usize),
        })
    };
    let painted = |paints: [(Color, i32); 4]| {
        from_palette(&|_, _, index| opaque(paints[index].0.map(|c| widen(c, 4)), paints[index].1))
    };

    let tops = [63, 55, 47];
    let base = tops.map(|top| bits(&[(top, top - 4)]));
    let moved: Color = from_fn(|channel| base[channel] + (bits(&[(tops[channel] - 5, tops[channel] - 7)]) << 29 >> 29));
    // Which channel's sum overflows chooses the mode.
    let halves = match moved.iter().position(|channel| !(0..32).contains(channel)) {
        _ if !differential => [0, 4].map(|skip| tops.map(|top| widen(bits(&[(top - skip, top - skip - 3)]), 4))),
        None => [base, moved].map(|color| color.map(|channel| widen(channel, 5))),
        Some(0) => {
            let first = [bits(&[(60, 59), (57, 56)]), bits(&[(55, 52)]), bits(&[(51, 48)])];
            let second = [bits(&[(47, 44)]), bits(&[(43, 40)]), bits(&[(39, 36)])];
            let distance = DISTANCES[bits(&[(35, 34), (32, 32)]) as usize];
            return painted([(first, 0), (second, distance), (second, 0), (second, -distance)]);
        }
        Some(1) => {
            let first = [bits(&[(62, 59)]), bits(&[(58, 56), (52, 52)]), bits(&[(51, 51), (49, 47)])];
            let second = [bits(&[(46, 43)]), bits(&[(42, 39)]), bits(&[(38, 35)])];
            let distance = DISTANCES[2 * bits(&[(34, 34), (32, 32)]) as usize + usize::from(first >= second)];
            return painted([(first, distance), (first, -distance), (second, distance), (second, -distance)]);
        }
        Some(_) => return planar(block),
    };
    let (tables, flipped) = ([bits(&[(39, 37)]), bits(&[(36, 34)])], bits(&[(32, 32)]) == 1);
    from_palette(&|x, y, index| {
        let half = usize::from(if flipped { y } else { x } >= 2);
        let [small, large] = INTENSITIES[tables[half] as usize];
        opaque(halves[half], [if holes { 0 } else { small }, large, -small, -large][index])
    })
}

fn planar(block: u64) -> [[u8; 4]; 16] {
    let color = |red: &[(u32, u32)], green: &[(u32, u32)], blue: &[(u32, u32)]| {
        [widen(field(block, red), 6), widen(field(block, green), 7), widen(field(block, blue), 6)]
    };
    let origin = color(&[(62, 57)], &[(56, 56), (54, 49)], &[(48, 48), (44, 43), (41, 39)]);
    let across = color(&[(38, 34), (32, 32)], &[(31, 25)], &[(24, 19)]);
    let down = color(&[(18, 13)], &[(12, 6)], &[(5, 0)]);
    each_texel(|x, y| {
        let quarters = |c: usize| x as i32 * (across[c] - origin[c]) + y as i32 * (down[c] - origin[c]) + 4 * origin[c];
        opaque(from_fn(|channel| (quarters(channel) + 2) >> 2), 0)
    })
}

/// An EAC block's base, its multiplier, and each texel's step.
fn eac(block: u64) -> (u8, i32, [i32; 16]) {
    let table = EAC_STEPS[field(block, &[(51, 48)]) as usize];
    let steps = each_texel(|x, y| {
        let top = 47 - 3 * (4 * x + y);
        let index = field(block, &[(top, top - 2)]) as usize;
        if index < 4 { table[index] } else { !table[index - 4] }
    });
    ((block >> 56) as u8, field(block, &[(55, 52)]), steps)
}

pub fn alphas(block: u64) -> [u8; 16] {
    let (base, multiplier, steps) = eac(block);
    steps.map(|step| (i32::from(base) + step * multiplier).clamp(0, 255) as u8)
}

/// Eleven bits, widened to a normalized 16.
pub fn channel(block: u64, signed: bool) -> [u16; 16] {
    let (base, multiplier, steps) = eac(block);
    steps.map(|step| {
        let change = step * (8 * multiplier).max(1);
        if signed {
            let value = (8 * i32::from(base as i8).max(-127) + change).clamp(-1023, 1023);
            (value.signum() * ((value.abs() << 5) | (value.abs() >> 5))) as u16
        } else {
            let value = (8 * i32::from(base) + 4 + change).clamp(0, 2047);
            ((value << 5) | (value >> 6)) as u16
        }
    })
}
