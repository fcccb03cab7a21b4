//! Reads and writes the words that lie under a batch in a plane.

use cranepipe_texel::each;
use cranepipe_texel::simd::*;
use fearless_simd::u32x4;

use super::BLOCKS;
use super::batches::Batch;
use super::buffers::Plane;
use super::rows::load_quads;

#[inline(always)]
fn quads(plane: &mut Plane) -> &mut [[u32; 4]; 4 * BLOCKS] {
    bytemuck::cast_mut(plane)
}

#[inline(always)]
pub fn load<S: Simd>(simd: S, plane: &mut Plane, batch: &Batch) -> u32x16<S> {
    if batch.whole {
        return plane[usize::from(batch.block())].uints(simd);
    }
    let quads = quads(plane);
    // SAFETY: they are elements of the plane.
    unsafe { load_quads(simd, each!(quad in 4 => &raw const quads[usize::from(batch.quads[quad]) % (4 * BLOCKS)])) }
}

/// Writes only these `lanes`.
#[inline(always)]
pub fn store<S: Simd>(plane: &mut Plane, batch: &Batch, lanes: u32, words: u32x16<S>) {
    let simd = words.simd;
    if batch.whole {
        let block = &mut plane[usize::from(batch.block())];
        return block.store(if lanes == 0xffff {
            words
        } else {
            mask32x16::from_bitmask(simd, lanes.into()).select(words, block.uints(simd))
        });
    }
    // One after another, since two triangles may share a quad.
    let (new, masks) = (Lanes::of(words), Lanes::of(mask32x16::from_bitmask(simd, lanes.into()).to_vector()));
    let _ = each!(quad in 4 => {
        let stored = &mut quads(plane)[usize::from(batch.quads[quad]) % (4 * BLOCKS)];
        let [new, mask, old] = each!(kind in 3 => u32x4::load_array_ref(simd, [&new.0.as_chunks().0[quad], &masks.0.as_chunks().0[quad], &*stored][kind]));
        *stored = (old ^ ((old ^ new) & mask)).to_array();
    });
}
