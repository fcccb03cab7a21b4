//! Makes the batches for one call of the shader out of fragments.

use cranepipe_jit::BatchHeader;
use cranepipe_texel::each;
use cranepipe_texel::simd::*;

use super::pack::Packer;
use super::{BLOCKS_ACROSS, Coverage, Fragments, LANE_X, LANE_Y, covered_lanes};
use crate::limits::GROUP_SAMPLES;

/// The rows that one call of the shader works on. They should stay in the first-level cache.
const CALL_ROWS: usize = 240;
/// More than a call ever has.
const SLOTS: usize = 256;
const ALL_LANES: u32 = 0xffff;

/// Four quads that are shaded together.
#[derive(Clone, Copy, Default)]
pub struct Batch {
    pub coverage: Coverage,
    /// For each quad: its triangle, and its place as 4 times its block plus its place in there.
    pub triangles: [u32; 4],
    pub quads: [u16; 4],
    /// It is one block of one triangle, so each array only repeats or counts on from its first.
    pub whole: bool,
    /// The only sample that it is for, when each is shaded alone.
    pub sample: Option<u8>,
}

impl Batch {
    #[inline(always)]
    fn of_block(Fragments { coverage, triangle, block }: Fragments) -> Batch {
        let quads =
            bytemuck::cast(u64::from(block) * 0x0004_0004_0004_0004 + bytemuck::cast::<_, u64>([0u16, 1, 2, 3]));
        Batch { coverage, triangles: [triangle; 4], quads, whole: true, sample: None }
    }

    #[inline(always)]
    pub fn block(&self) -> u8 {
        (self.quads[0] / 4) as u8
    }

    /// The column and row in the framebuffer of each lane, in a tile at `origin`.
    #[inline(always)]
    pub fn pixels<S: Simd>(&self, simd: S, origin: [i32; 2]) -> [i32x16<S>; 2] {
        /// The two bytes of each lane's quad, twice.
        const OWN_QUAD: Lanes = {
            let [a, b, c, d] = each!(quad in 4 => 0x0100_0100 + 0x0202_0202 * quad as u32);
            Lanes([a, a, a, a, b, b, b, b, c, c, c, c, d, d, d, d])
        };
        let across = BLOCKS_ACROSS as i32;
        let all = fearless_simd::u64x8::splat(simd, bytemuck::cast(self.quads)).to_bytes();
        let quads: i32x16<S> = all.swizzle_dyn_within_blocks(OWN_QUAD.uints(simd).to_bytes()).bitcast();
        [
            (quads & (4 * across - 4)) + ((quads & 1) << 1) + ((LANE_X.ints(simd) & 1) + origin[0]),
            ((quads >> across.ilog2()) & (4 * across - 4)) + (quads & 2) + ((LANE_Y.ints(simd) & 1) + origin[1]),
        ]
    }
}

/// A bit at the first lane of each quad that has any.
#[inline(always)]
pub fn used_quads(lanes: u32) -> u32 {
    (lanes | lanes >> 1 | lanes >> 2 | lanes >> 3) & 0x1111
}

/// How a draw's fragments become batches.
#[derive(Clone, Copy)]
pub struct Batching {
    /// The rows of a batch.
    pub rows: usize,
    /// One set of rows, with every lane covered, stands for all batches.
    pub shares_rows: bool,
    /// Quads of different blocks may share a batch.
    pub packs: bool,
    pub per_sample: bool,
    /// Fragments may overlap, so their order must be kept.
    pub ordered: bool,
    /// The shader needs all lanes of a quad.
    pub helpers: bool,
}

/// Whole batches of one triangle that follow each other.
#[derive(Clone, Copy, Default)]
pub struct Run {
    pub triangle: u32,
    pub start: u8,
    pub end: u8,
}

/// The batches of one call. Each is in a run or else packed, so that both kinds can have loops of their own.
pub struct Batches {
    list: Box<[Batch; SLOTS]>,
    rows: Vec<Lanes>,
    runs: [Run; SLOTS],
    packed: [u8; SLOTS],
    counts: Counts,
    used_rows: usize,
    packer: Packer,
}

#[derive(Clone, Copy, Default)]
struct Counts {
    batches: u8,
    runs: u8,
    packed: u8,
}

/// What [`Batches::fill`] made.
pub struct Call<'a> {
    pub list: &'a mut [Batch],
    pub rows: &'a mut [Lanes],
    pub runs: &'a [Run],
    /// Indices into the list.
    pub packed: &'a [u8],
}

impl Default for Batches {
    fn default() -> Batches {
        Batches {
            list: Box::new([Batch::default(); SLOTS]),
            rows: Vec::new(),
            runs: [Run::default(); SLOTS],
            packed: [0; SLOTS],
            counts: Counts::default(),
            used_rows: 0,
            packer: Packer::default(),
        }
    }
}

impl Batches {
    #[inline(always)]
    pub fn call(&mut self) -> Call<'_> {
        let [batches, runs, packed] = [self.counts.batches, self.counts.runs, self.counts.packed].map(usize::from);
        let (list, rows) = (&mut self.list[..batches], &mut self.rows[..self.used_rows]);
        Call { list, rows, runs: &self.runs[..runs], packed: &self.packed[..packed] }
    }

    /// Makes the batches of the next call, with their headers. Returns the fragments that are left.
    #[inline(always)]
    pub fn fill<'f>(&mut self, batching: Batching, mut fragments: &'f [Fragments]) -> &'f [Fragments] {
        let Batching { rows: own_rows, shares_rows, packs, per_sample, ordered, helpers } = batching;
        let stride = if shares_rows { 0 } else { own_rows };
        let wanted = (CALL_ROWS / stride.max(1)).max(4) as u8;
        // A block of fragments adds at most a batch for each sample, and the packer one before and one after.
        let most_rows = (usize::from(wanted) + GROUP_SAMPLES + 1) * stride + own_rows;
        if self.rows.len() < most_rows {
            self.rows.resize(most_rows, Lanes::ZERO);
        }
        let Batches { list, rows, runs, packed, packer, .. } = self;
        let (mut counts, list, rows) = (Counts::default(), &mut **list, &mut rows[..]);
        macro_rules! push {
            ($batch:expr, $covered:expr) => {{
                let (index, covered) = (usize::from(counts.batches), $covered);
                let running = if helpers { 0xf * used_quads(covered) } else { covered };
                BatchHeader { running, covered, resume: 0 }.write(&mut rows[index * stride].0);
                list[index] = $batch;
                counts.batches += 1;
            }};
        }
        macro_rules! push_packed {
            ($batch:expr) => {
                if let Some(batch) = $batch {
                    packed[usize::from(counts.packed)] = counts.batches;
                    counts.packed += 1;
                    push!(batch, covered_lanes(batch.coverage));
                }
            };
        }
        let mut run = Run { triangle: 0, start: 0, end: u8::MAX };
        while counts.batches < wanted
            && let Some(&first) = fragments.split_off_first()
        {
            if first.coverage == 0 {
                continue;
            } else if ordered && packer.overlaps(first) {
                push_packed!(packer.flush());
            }
            let (start, covered) = (counts.batches, covered_lanes(first.coverage));
            if per_sample {
                for sample in 0..GROUP_SAMPLES {
                    let coverage = first.coverage & Coverage::from(ALL_LANES) << (16 * sample);
                    if coverage != 0 {
                        let batch = Batch { coverage, sample: Some(sample as u8), ..Batch::of_block(first) };
                        push!(batch, covered_lanes(coverage));
                    }
                }
            } else if covered == ALL_LANES {
                push!(Batch::of_block(first), ALL_LANES);
                // The inside of a large triangle.
                let may_overlap = ordered && !packer.is_empty();
                while counts.batches < wanted
                    && let Some(&next) = fragments.first()
                    && (next.triangle, next.coverage) == (first.triangle, first.coverage)
                    && !(may_overlap && packer.overlaps(next))
                {
                    push!(Batch::of_block(next), ALL_LANES);
                    fragments = &fragments[1..];
                }
            } else if !packs || used_quads(covered) == 0x1111 {
                push!(Batch::of_block(first), covered);
            } else {
                push_packed!(packer.add(first));
                continue;
            }
            let goes_on = (run.triangle == first.triangle) & (run.end == start);
            run = Run { triangle: first.triangle, start: if goes_on { run.start } else { start }, end: counts.batches };
            counts.runs += u8::from(!goes_on);
            runs[usize::from(counts.runs.wrapping_sub(1))] = run;
        }
        if fragments.is_empty() {
            push_packed!(packer.flush());
        }
        (self.counts, self.used_rows) = (counts, usize::from(counts.batches) * stride);
        if shares_rows {
            BatchHeader { running: ALL_LANES, covered: ALL_LANES, resume: 0 }.write(&mut rows[0].0);
            self.used_rows = own_rows;
        }
        fragments
    }
}
