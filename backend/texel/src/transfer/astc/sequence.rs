//! "Integer Sequence Encoding", and the unquantization of its numbers.

use super::field;

/// Numbers made of a digit in base 1, 3 or 5, followed by some bits.
#[derive(Clone, Copy)]
pub struct Range {
    base: u32,
    bits: u32,
}

/// From the smallest. Weights use the first twelve.
pub const RANGES: [Range; 21] = {
    let levels: [u32; 21] = [2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 24, 32, 40, 48, 64, 80, 96, 128, 160, 192, 256];
    let (mut ranges, mut index) = ([Range { base: 1, bits: 0 }; 21], 0);
    while index < ranges.len() {
        let bits = levels[index].trailing_zeros();
        ranges[index] = Range { base: levels[index] >> bits, bits };
        index += 1;
    }
    ranges
};

/// By the number of bits, from 1: where the bits go (`b` is the second lowest), and the digit's factor.
type Unquantization = &'static [(&'static str, u32)];
const COLOR_TRITS: Unquantization =
    &[("", 204), ("b000b0bb0", 93), ("cb000cbcb", 44), ("dcb000dcb", 22), ("edcb000ed", 11), ("fedcb000f", 5)];
const COLOR_QUINTS: Unquantization =
    &[("", 113), ("b0000bb00", 54), ("cb0000cbc", 26), ("dcb0000dc", 13), ("edcb0000e", 6)];
const WEIGHT_TRITS: Unquantization = &[("", 50), ("b000b0b", 23), ("cb000cb", 11)];
const WEIGHT_QUINTS: Unquantization = &[("", 28), ("b0000b0", 13)];

impl Range {
    pub fn levels(self) -> u32 {
        self.base << self.bits
    }

    /// Digits are packed in groups. This is how many of a group's bits follow each of its numbers.
    fn packing(self) -> &'static [u32] {
        match self.base {
            3 => &[2, 2, 1, 2, 1],
            5 => &[3, 2, 2],
            _ => &[0],
        }
    }

    /// The bits that this many numbers take.
    pub fn size(self, count: u32) -> u32 {
        let packing = self.packing();
        count * self.bits + (count * packing.iter().sum::<u32>()).div_ceil(packing.len() as u32)
    }

    /// The digits' bits that a short last group lacks count as zero, whatever follows the sequence.
    pub fn read(self, mut bits: u128, out: &mut [u32], unquantize: fn(Range, u32, u32) -> u32) {
        for group in out.chunks_mut(self.packing().len()) {
            let (mut packed, mut position) = (0, 0);
            for (number, &width) in group.iter_mut().zip(self.packing()) {
                *number = field(bits, 0, self.bits);
                packed |= field(bits, self.bits, width) << position;
                (bits, position) = (bits >> (self.bits + width), position + width);
            }
            let digits = if self.base == 5 { quints(packed) } else { trits(packed) };
            group.iter_mut().zip(digits).for_each(|(number, digit)| *number = unquantize(self, digit, *number));
        }
    }

    /// From 0 to 255.
    pub fn color(self, digit: u32, low: u32) -> u32 {
        self.unquantize(digit, low, 8, [COLOR_TRITS, COLOR_QUINTS])
    }

    /// From 0 to 64.
    pub fn weight(self, digit: u32, low: u32) -> u32 {
        if self.bits == 0 {
            return digit * 64 / (self.base - 1);
        }
        let weight = self.unquantize(digit, low, 6, [WEIGHT_TRITS, WEIGHT_QUINTS]);
        weight + u32::from(weight > 32)
    }

    fn unquantize(self, digit: u32, low: u32, width: u32, tables: [Unquantization; 2]) -> u32 {
        if self.base == 1 {
            let copies = width.div_ceil(self.bits);
            return (0..copies).fold(0, |all, _| all << self.bits | low) >> (copies * self.bits - width);
        }
        let (pattern, factor) = tables[usize::from(self.base == 5)][self.bits as usize - 1];
        let bit = |letter: u8| letter.checked_sub(b'a').map_or(0, |index| low >> index & 1);
        let spread = pattern.bytes().fold(0, |all, letter| all << 1 | bit(letter));
        let mirror = (low & 1) * ((2 << width) - 1);
        mirror & (1 << (width - 1)) | ((digit * factor + spread) ^ mirror) >> 2
    }
}

fn trits(packed: u32) -> [u32; 5] {
    let (low, [fourth, fifth]) = match (packed >> 2 & 7, packed >> 5 & 3) {
        (7, _) => (packed >> 5 << 2 | packed & 3, [2, 2]),
        (_, 3) => (packed & 31, [packed >> 7, 2]),
        (_, fourth) => (packed & 31, [fourth, packed >> 7]),
    };
    match (low & 3, low >> 2 & 3) {
        (3, first) => [first.min(2), low >> 4, 2, fourth, fifth],
        (first, 3) => [first, 2, 2, fourth, fifth],
        (first, second) => [first, second, low >> 4, fourth, fifth],
    }
}

/// Only the first three mean something.
fn quints(packed: u32) -> [u32; 5] {
    let (low, third) = match (packed >> 1 & 3, packed >> 5) {
        (3, 0) => return [4, 4, if packed & 1 == 1 { 4 } else { packed >> 3 & 3 }, 0, 0],
        (3, high) => (packed & 0b11001 | (high ^ 3) << 1, 4),
        (_, third) => (packed & 31, third),
    };
    if low & 7 == 5 { [low >> 3, 4, third, 0, 0] } else { [low & 7, low >> 3, third, 0, 0] }
}
