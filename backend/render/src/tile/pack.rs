//! Packs the quads of partly covered blocks into full batches.

use cranepipe_texel::each;

use super::batches::{Batch, used_quads};
use super::{BLOCKS, Coverage, EVERY_SAMPLE, Fragments, covered_lanes};

const QUAD: Coverage = 0xf * EVERY_SAMPLE;

/// For each set of a block's quads, their places in it.
const PLACES: [[u16; 4]; 16] = {
    let mut table = [[0; 4]; 16];
    let mut set = 1;
    while set < 16 {
        let [a, b, c, _] = table[set & (set - 1)];
        table[set] = [set.trailing_zeros() as u16, a, b, c];
        set += 1;
    }
    table
};

/// Quads that wait for a batch. Adding writes four slots whatever it adds, which spares branches that would be guessed
/// wrong.
pub struct Packer {
    count: usize,
    triangles: [u32; 8],
    quads: [u16; 8],
    /// Of each quad's whole block.
    coverages: [Coverage; 8],
    /// Counts the batches that were taken.
    taken: u64,
    /// For each block, the value of `taken` when some of it last began to wait, and what of it waited then.
    latest: [(u64, Coverage); BLOCKS],
}

impl Default for Packer {
    fn default() -> Packer {
        Packer { count: 0, triangles: [0; 8], quads: [0; 8], coverages: [0; 8], taken: 0, latest: [(0, 0); BLOCKS] }
    }
}

impl Packer {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// Whether some of these samples may be waiting.
    #[inline(always)]
    pub fn overlaps(&self, fragments: Fragments) -> bool {
        let (taken, coverage) = self.latest[usize::from(fragments.block)];
        (taken == self.taken) & (coverage & fragments.coverage != 0)
    }

    /// Returns a batch if that fills one.
    #[inline(always)]
    pub fn add(&mut self, Fragments { coverage, triangle, block }: Fragments) -> Option<Batch> {
        // The product gathers the four bits.
        let set = (used_quads(covered_lanes(coverage)) * 0x1248) as usize >> 12 & 15;
        let next = self.count % 4;
        self.triangles[next..][..4].fill(triangle);
        self.coverages[next..][..4].fill(coverage);
        self.quads[next..][..4].copy_from_slice(&each!(quad in 4 => 4 * u16::from(block) + PLACES[set][quad]));
        self.count = next + set.count_ones() as usize;
        let batch = if self.count >= 4 { Some(self.take()) } else { None };
        let latest = &mut self.latest[usize::from(block)];
        *latest = (self.taken, coverage | if latest.0 == self.taken { latest.1 } else { 0 });
        batch
    }

    /// The quads that wait, if there are any.
    #[inline(always)]
    pub fn flush(&mut self) -> Option<Batch> {
        if self.count == 0 {
            return None;
        }
        for slot in self.count..4 {
            (self.triangles[slot], self.quads[slot], self.coverages[slot]) = (self.triangles[0], self.quads[0], 0);
        }
        self.count = 4;
        Some(self.take())
    }

    #[inline(always)]
    fn take(&mut self) -> Batch {
        let [a, b, c, d] =
            each!(slot in 4 => (self.coverages[slot] >> (self.quads[slot] % 4 * 4) & QUAD) << (4 * slot));
        let (triangles, quads) = (each!(slot in 4 => self.triangles[slot]), each!(slot in 4 => self.quads[slot]));
        self.triangles.copy_within(4.., 0);
        self.quads.copy_within(4.., 0);
        self.coverages.copy_within(4.., 0);
        (self.count, self.taken) = (self.count - 4, self.taken + 1);
        Batch { coverage: a | b | c | d, triangles, quads, whole: false, sample: None }
    }
}
