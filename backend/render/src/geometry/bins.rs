//! Which triangles touch which tile. Each chunk sorts its own, and a tile takes the chunks in order.

use std::ops::Range;

use super::{Chunk, SUBPIXELS, Triangle};
use crate::pass::target::{TILE, Target};

/// A chunk's entries for one tile.
#[derive(Clone)]
pub struct Run {
    tile: u32,
    entries: Range<u32>,
}

/// Collects the bins of one chunk.
#[derive(Default)]
pub struct Binner {
    /// Tiles and triangles, in the order of the triangles.
    pairs: Vec<[u32; 2]>,
    /// By tile. All are zero between chunks.
    counts: Vec<u32>,
}

impl Binner {
    #[inline(always)]
    pub fn add(&mut self, target: &Target, triangle: &Triangle, number: usize, layer: u32) {
        let bounds = triangle.bounds();
        let tile = |[x, y]: [i32; 2]| [x as u32 / TILE as u32, y as u32 / TILE as u32];
        let (first, last) = (tile(bounds.min), tile(bounds.max));
        if first == last {
            self.pairs.push([target.tile_number(first[0], first[1], layer), number as u32]);
        } else {
            self.add_to_several(target, triangle, number as u32, layer, [first, last]);
        }
    }

    fn add_to_several(
        &mut self,
        target: &Target,
        triangle: &Triangle,
        number: u32,
        layer: u32,
        [first, last]: [[u32; 2]; 2],
    ) {
        let span = i64::from(TILE * SUBPIXELS);
        // Each edge's function at the corner of the first tile where it is greatest.
        let has_edges = !triangle.fills_bounds() && first[0] < last[0] && first[1] < last[1];
        let edges = [0, 1, 2].map(|index| {
            let (a, b, c) = if has_edges { triangle.edge(index, [-SUBPIXELS / 2; 2]) } else { (0, 0, 0) };
            let (a, b) = (i64::from(a) * span, i64::from(b) * span);
            (a, b, c + a.max(0) + b.max(0))
        });
        for row in first[1]..=last[1] {
            for column in first[0]..=last[0] {
                if edges.iter().all(|(a, b, c)| a * i64::from(column) + b * i64::from(row) + c >= 0) {
                    self.pairs.push([target.tile_number(column, row, layer), number]);
                }
            }
        }
    }

    /// Sorts the pairs by tile into the chunk.
    pub fn finish(&mut self, chunk: &mut Chunk) {
        let same_tile = |a: &[u32; 2], b: &[u32; 2]| a[0] == b[0];
        chunk.runs.clear();
        for pairs in self.pairs.chunk_by(same_tile) {
            let tile = pairs[0][0];
            if self.counts.len() <= tile as usize {
                self.counts.resize(tile as usize + 1, 0);
            }
            if self.counts[tile as usize] == 0 {
                chunk.runs.push(Run { tile, entries: 0..0 });
            }
            self.counts[tile as usize] += pairs.len() as u32;
        }
        let mut end = 0;
        for run in &mut chunk.runs {
            run.entries = end..end + std::mem::replace(&mut self.counts[run.tile as usize], end);
            end = run.entries.end;
        }
        chunk.entries.resize(self.pairs.len(), 0);
        for pairs in self.pairs.chunk_by(same_tile) {
            let next = &mut self.counts[pairs[0][0] as usize];
            chunk.entries[*next as usize..].iter_mut().zip(pairs).for_each(|(entry, pair)| *entry = pair[1]);
            *next += pairs.len() as u32;
        }
        chunk.runs.iter().for_each(|run| self.counts[run.tile as usize] = 0);
        self.pairs.clear();
    }
}

const END: u32 = u32::MAX;

struct Link {
    chunk: u32,
    entries: Range<u32>,
    next: u32,
}

/// The runs of all chunks, as a list for each tile.
#[derive(Default)]
pub struct Bins {
    /// By tile, the index of its first link.
    heads: Vec<u32>,
    links: Vec<Link>,
    used: Vec<u32>,
}

impl Bins {
    pub fn collect(&mut self, chunks: &[Chunk]) {
        self.used.drain(..).for_each(|tile| self.heads[tile as usize] = END);
        self.links.clear();
        for (index, chunk) in chunks.iter().enumerate().rev() {
            for run in &chunk.runs {
                if self.heads.len() <= run.tile as usize {
                    self.heads.resize(run.tile as usize + 1, END);
                }
                let next = std::mem::replace(&mut self.heads[run.tile as usize], self.links.len() as u32);
                self.links.push(Link { chunk: index as u32, entries: run.entries.clone(), next });
                if next == END {
                    self.used.push(run.tile);
                }
            }
        }
        self.used.sort_unstable();
    }

    /// The tiles that have triangles.
    pub fn used_tiles(&self) -> &[u32] {
        &self.used
    }

    /// Each chunk that has triangles in a tile, with their indices.
    pub fn of_tile<'a>(&'a self, tile: u32, chunks: &'a [Chunk]) -> impl Iterator<Item = (&'a Chunk, &'a [u32])> {
        let first = self.heads.get(tile as usize).and_then(|&head| self.links.get(head as usize));
        std::iter::successors(first, |link| self.links.get(link.next as usize)).map(|link| {
            let chunk = &chunks[link.chunk as usize];
            (chunk, &chunk.entries[link.entries.start as usize..link.entries.end as usize])
        })
    }
}
