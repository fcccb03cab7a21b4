//! The LDR profile of ASTC, in two dimensions, after the Khronos Data Format Specification.

mod endpoints;
mod sequence;

use self::sequence::{RANGES, Range};

const ERROR_COLOR: [u32; 4] = [0xffff, 0, 0xffff, 0xffff];
const MAX_WEIGHTS: usize = 64;
const MAX_ENDPOINT_VALUES: usize = 18;

fn field(bits: u128, start: u32, count: u32) -> u32 {
    (bits.unbounded_shr(start) & ((1 << count) - 1)) as u32
}

/// Writes a block's texels in rows without gaps: as bytes for sRGB, and otherwise as half floats.
pub fn decode(block: u128, size: [u32; 2], srgb: bool, out: &mut [[u16; 4]]) {
    match srgb {
        true => interpolate(block, size, srgb, |value| (value >> 8) as u8, bytemuck::cast_slice_mut(out)),
        false => interpolate(block, size, srgb, to_half, out),
    }
}

/// The bits of `value / 65536`, rounded towards zero. The largest value stands for 1.
fn to_half(value: u32) -> u16 {
    const REBIAS: u32 = (127 + 16 - 15) << 10;
    match value {
        0..4 => (value << 8) as u16,
        0xffff => half::f16::ONE.to_bits(),
        _ => (((value as f32).to_bits() >> 13) - REBIAS) as u16,
    }
}

/// `narrow` takes channels of 16 bits. An illegal block has the error colour.
fn interpolate<T: Copy>(block: u128, size: [u32; 2], srgb: bool, narrow: impl Fn(u32) -> T, out: &mut [[T; 4]]) {
    let (out, error) = (&mut out[..(size[0] * size[1]) as usize], ERROR_COLOR.map(&narrow));
    if field(block, 0, 9) == 0x1fc {
        return out.fill(void_extent(block).map_or(error, |color| color.map(narrow)));
    }
    let Some(block) = Block::new(block, size) else { return out.fill(error) };
    let widen = |byte: u8| u32::from(byte) << 8 | if srgb { 0x80 } else { u32::from(byte) };
    for (index, texel) in (0..).zip(out) {
        let place = [index % size[0], index / size[0]];
        let weights = block.weights_at(place);
        *texel = block.endpoints[block.partition_at(place)].map_or(error, |[low, high]| {
            std::array::from_fn(|channel| {
                let weight = weights[usize::from(block.second_plane == Some(channel))];
                narrow((widen(low[channel]) * (64 - weight) + widen(high[channel]) * weight + 32) >> 6)
            })
        });
    }
}

/// "Void-Extent Blocks": one colour of 16 bits a channel.
fn void_extent(block: u128) -> Option<[u32; 4]> {
    let extent = [0, 1, 2, 3].map(|index| field(block, 12 + 13 * index, 13));
    let legal = extent == [0x1fff; 4] || (extent[0] < extent[1] && extent[2] < extent[3]);
    (legal && field(block, 9, 3) == 0b110).then(|| [0, 1, 2, 3].map(|channel| field(block, 64 + 16 * channel, 16)))
}

/// "Block Mode": the size of the grid of weights, their range, and whether they have two planes.
fn block_mode(block: u128) -> Option<([u32; 2], Range, bool)> {
    let bits = |start, count| field(block, start, count);
    let (a, b) = (bits(5, 2), bits(7, 2));
    let grid = match (bits(0, 2), bits(2, 2), b) {
        (1.., 0, _) => [b + 4, a + 2],
        (1.., 1, _) => [b + 8, a + 2],
        (1.., 2, _) => [a + 2, b + 8],
        (1.., _, 0 | 1) => [a + 2, b + 6],
        (1.., _, _) => [b, a + 2],
        (0, _, 0) => [12, a + 2],
        (0, _, 1) => [a + 2, 12],
        (0, _, 2) => [a + 6, bits(9, 2) + 6],
        (0, _, _) => *[[6, 10], [10, 6]].get(a as usize)?,
    };
    let flags = if bits(0, 2) == 0 && b == 2 { 0 } else { bits(9, 2) };
    let precision = (bits(if bits(0, 2) == 0 { 2 } else { 0 }, 2) << 1 | bits(4, 1)).checked_sub(2)?;
    Some((grid, RANGES[(precision + 6 * (flags & 1)) as usize], flags & 2 != 0))
}

struct Block {
    size: [u32; 2],
    grid: [u32; 2],
    /// From 0 to 64, with the planes interleaved.
    weights: [u32; MAX_WEIGHTS],
    /// The channel that has weights of its own.
    second_plane: Option<usize>,
    partitions: u32,
    seed: u32,
    /// `None` for a partition with high dynamic range.
    endpoints: [Option<[[u8; 4]; 2]>; 4],
}

impl Block {
    /// `None` for one of the "Illegal Encodings".
    fn new(block: u128, size: [u32; 2]) -> Option<Block> {
        let (grid, range, dual) = block_mode(block)?;
        let (count, partitions) = ((grid[0] * grid[1]) << u32::from(dual), field(block, 11, 2) + 1);
        let fits = grid[0] <= size[0] && grid[1] <= size[1] && count as usize <= MAX_WEIGHTS;
        if !fits || !(24..=96).contains(&range.size(count)) || (dual && partitions == 4) {
            return None;
        }
        let mut weights = [0; MAX_WEIGHTS];
        range.read(block.reverse_bits(), &mut weights[..count as usize], Range::weight);

        // What does not fit at the start of the block lies below the weights.
        let mut end = 128 - range.size(count);
        let (start, modes) = match (partitions, field(block, 23, 2)) {
            (1, _) => (17, [field(block, 13, 4); 4]),
            (_, 0) => (29, [field(block, 25, 4); 4]),
            (_, class) => {
                let extra = 3 * partitions - 4;
                end -= extra;
                let bits = field(block, 25, 4) | field(block, end, extra) << 4;
                (29, [0, 1, 2, 3].map(|i| (class - 1 + (bits >> i & 1)) << 2 | bits >> (partitions + 2 * i) & 3))
            }
        };
        end -= 2 * u32::from(dual);
        let second_plane = dual.then(|| field(block, end, 2) as usize);

        let modes = &modes[..partitions as usize];
        let count: u32 = modes.iter().map(|&mode| endpoints::value_count(mode)).sum();
        let room = end.checked_sub(start)?;
        let range = RANGES.iter().rev().find(|range| range.size(count) <= room).filter(|range| range.levels() >= 6)?;
        let mut values = [0; MAX_ENDPOINT_VALUES];
        range.read(block >> start, values.get_mut(..count as usize)?, Range::color);
        let (mut endpoints, mut rest) = ([None; 4], &values[..]);
        for (pair, &mode) in endpoints.iter_mut().zip(modes) {
            *pair = endpoints::decode(mode, rest.split_off(..endpoints::value_count(mode) as usize)?);
        }
        Some(Block { size, grid, weights, second_plane, partitions, seed: field(block, 13, 10), endpoints })
    }

    /// "Weight Infill", for both planes.
    fn weights_at(&self, place: [u32; 2]) -> [u32; 2] {
        let [x, y] = [0, 1].map(|axis| {
            let step = (1024 + self.size[axis] / 2) / (self.size[axis] - 1);
            (step * place[axis] * (self.grid[axis] - 1) + 32) >> 6
        });
        let (across, down) = (x & 15, y & 15);
        let both = (across * down + 8) >> 4;
        let first = (y >> 4) * self.grid[0] + (x >> 4);
        let shares = [(0, 16 + both - across - down), (1, across - both), (self.grid[0], down - both)];
        let planes = 1 + u32::from(self.second_plane.is_some());
        [0, planes - 1].map(|plane| {
            let weight = |step: u32| self.weights.get(((first + step) * planes + plane) as usize).unwrap_or(&0);
            let sum: u32 = shares.iter().map(|&(step, share)| weight(step) * share).sum();
            (sum + weight(self.grid[0] + 1) * both + 8) >> 4
        })
    }

    /// "Partition Pattern Generation": each partition is a sawtooth, and the highest wins.
    fn partition_at(&self, place: [u32; 2]) -> usize {
        if self.partitions == 1 {
            return 0;
        }
        let [x, y] = place.map(|coord| coord << u32::from(self.size[0] * self.size[1] < 31));
        let random = hash(self.seed + (self.partitions - 1) * 1024);
        let mut shifts = [if self.partitions == 3 { 6 } else { 5 }, if self.seed & 2 == 0 { 5 } else { 4 }];
        shifts.rotate_left(self.seed as usize & 1);
        let height = |&partition: &u32| {
            let [a, b] = [0, 1].map(|axis| (random >> (8 * partition + 4 * axis) & 15).pow(2) >> shifts[axis as usize]);
            (a * x + b * y + (random >> (14 - 4 * partition))) & 63
        };
        (0..self.partitions).rev().max_by_key(height).unwrap_or(0) as usize
    }
}

fn hash(mut value: u32) -> u32 {
    value = (value ^ value >> 15).wrapping_mul(0xeede_0891);
    value = (value ^ value >> 5).wrapping_mul(0x1_0001);
    value ^= value >> 7;
    value ^= value >> 3;
    value ^= value << 6;
    value ^ value >> 17
}
