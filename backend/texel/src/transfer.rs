//! Copies, clears, resolves and blits, as jobs whose rows can run on any thread and in any order.

mod astc;
mod blit;
mod decompress;
mod etc;
mod resolve;

use std::ops::Range;

use self::blit::Blit;
pub use self::resolve::Resolve;
use crate::codec::scatter_texels;
use crate::simd::*;
use crate::{Aspect, Cpu, Filter, Image, Surface, dispatch, each, encode_one};

#[derive(Clone, Copy, Debug)]
enum Work {
    Copy(Surface),
    Clear([u32; 4]),
    Resolve(Surface, Resolve),
    Blit(Blit),
    /// The transfer's rows are those of the compressed surface, and this is where they go.
    Decompress(Surface),
}

/// Work that fills a surface. What does not fit the source or the destination is left out.
#[derive(Clone, Copy, Debug)]
pub struct Transfer {
    destination: Surface,
    work: Work,
}

/// One row of blocks of a surface.
#[derive(Clone, Copy)]
struct Row {
    y: u32,
    slice: u32,
    sample: u32,
}

impl Row {
    #[inline(always)]
    fn of(self, surface: &Surface) -> *mut u8 {
        surface.row(self.y, self.slice, self.sample)
    }
}

impl Image {
    /// Brings the copies that a compressed image is sampled from up to date. It must follow every write to such an image.
    /// The layers of a 3D image are its depth slices.
    pub fn decompress(&self, level: u32, first_layer: u32, layers: u32) -> impl Iterator<Item = Transfer> + use<> {
        self.decompress_region(level, [0, 0, first_layer], [u32::MAX, u32::MAX, layers])
    }

    /// [`Image::decompress`] for the part that [`Surface::region`] would give, which must start at a block.
    pub fn decompress_region(
        &self,
        level: u32,
        origin: [u32; 3],
        extent: [u32; 3],
    ) -> impl Iterator<Item = Transfer> + use<> {
        let image = *self;
        self.layout.decompressed_formats().filter_map(move |format| {
            let texels = image.decompressed(format, level)?.region(origin, extent);
            let destination = Surface { format, ..image.surface(Aspect::Color, level).region(origin, extent) };
            Some(Transfer { destination, work: Work::Decompress(texels) })
        })
    }

    /// The surface that a blit reads: for a compressed image, its decompressed copy.
    pub fn blit_source(&self, aspect: Aspect, level: u32) -> Surface {
        self.decompressed(self.layout.shape().format, level).unwrap_or_else(|| self.surface(aspect, level))
    }
}

impl Transfer {
    /// Copies bytes between formats whose blocks have the same size.
    pub fn copy(source: Surface, destination: Surface) -> Transfer {
        let extent = source.reinterpret(destination.format).map_or([0; 3], |source| source.extent);
        let samples = source.samples.min(destination.samples);
        Transfer { destination: Surface { samples, ..destination.region([0; 3], extent) }, work: Work::Copy(source) }
    }

    /// Fills all samples with a colour, a depth or a stencil value, given as shaders see it.
    pub fn clear(destination: Surface, value: [u32; 4]) -> Transfer {
        Transfer::fill(destination, encode_one(destination.format.info(), value))
    }

    /// [`Transfer::clear`] with the words of a texel.
    pub fn fill(destination: Surface, words: [u32; 4]) -> Transfer {
        Transfer { destination, work: Work::Clear(words) }
    }

    /// Combines the samples of each texel. The formats must be the same.
    pub fn resolve(source: Surface, destination: Surface, mode: Resolve) -> Transfer {
        let copy = Transfer::copy(source, Surface { samples: 1, ..destination });
        match mode {
            Resolve::Average if source.format.info().is_integer() => copy,
            Resolve::First => copy,
            _ => Transfer { work: Work::Resolve(source, mode), ..copy },
        }
    }

    /// Scales, mirrors and converts the box between two corners of the source onto such a box of the destination.
    /// The third coordinate counts layers or depth slices.
    pub fn blit(
        source: Surface,
        from: [[i32; 3]; 2],
        destination: Surface,
        to: [[i32; 3]; 2],
        filter: Filter,
    ) -> Transfer {
        blit::plan(source, from, destination, to, filter)
    }

    /// The number of rows, over all layers and samples.
    pub fn rows(&self) -> usize {
        let [columns, rows, slices] = self.destination.blocks();
        if columns == 0 { 0 } else { rows as usize * slices as usize * self.destination.samples as usize }
    }

    /// The bytes that one row writes.
    pub fn row_bytes(&self) -> usize {
        self.destination.blocks()[0] as usize * usize::from(self.destination.format.info().bytes)
    }

    /// Does a part of `0..self.rows()`.
    ///
    /// # Safety
    /// The surfaces' memory must be alive, with its [`PADDING`](crate::PADDING).
    pub unsafe fn run(&self, cpu: Cpu, rows: Range<usize>) {
        let destination = &self.destination;
        let (height, samples) = (destination.blocks()[1] as usize, destination.samples as usize);
        let mut rows = (rows.start..rows.end.min(self.rows())).map(|row| {
            // Most transfers have one slice, and a division takes as long as a short row.
            let (plane, y) = if row < height { (0, row) } else { (row / height, row % height) };
            let (slice, sample) = if plane < samples { (0, plane) } else { (plane / samples, plane % samples) };
            Row { y: y as u32, sample: sample as u32, slice: slice as u32 }
        });
        let bytes = self.row_bytes();
        // SAFETY: the rows lie in the destination, which was cut to fit the source.
        unsafe {
            match &self.work {
                Work::Copy(source) => rows.for_each(|row| row.of(destination).copy_from(row.of(source), bytes)),
                Work::Clear(texel) => {
                    let Some(first) = rows.next().map(|row| row.of(destination)) else { return };
                    let mut filled = usize::from(destination.format.info().bytes);
                    first.copy_from(texel.as_ptr().cast(), filled);
                    while filled < bytes {
                        first.add(filled).copy_from(first, filled.min(bytes - filled));
                        filled *= 2;
                    }
                    rows.for_each(|row| row.of(destination).copy_from(first, bytes));
                }
                Work::Resolve(source, mode) => rows.for_each(|row| mode.run(cpu, source, destination, row)),
                Work::Decompress(texels) => rows.for_each(|row| decompress::row(destination, texels, row)),
                Work::Blit(blit) => blit.run(cpu, destination, rows),
            }
        }
    }
}

/// Writes the first `count` lanes as consecutive texels of `bytes` bytes.
unsafe fn store_texels(cpu: Cpu, bytes: u8, start: *mut u8, words: &[Lanes; 4], count: usize) {
    // SAFETY: the caller vouches for `count` texels at `start`.
    dispatch!(cpu, simd => unsafe {
        let vectors = each!(word in 4 => words[word].uints(simd));
        match (bytes, count) {
            (4, LANES) => start.cast::<Lanes>().write_unaligned(words[0]),
            (8, LANES) => {
                let (low, high) = vectors[0].interleave(vectors[1]);
                start.cast::<[Lanes; 2]>().write_unaligned([Lanes::of(low), Lanes::of(high)]);
            }
            (16, LANES) => {
                let texels = interleave4(vectors);
                start.cast::<[Lanes; 4]>().write_unaligned(each!(index in 4 => Lanes::of(texels[index])));
            }
            _ => {
                let offsets = Lanes::of(Lanes::INDICES.uints(simd) * u32::from(bytes));
                scatter_texels(bytes, start, &offsets, words, (1 << count) - 1);
            }
        }
    })
}

/// The mean of the bytes of four vectors, rounded to nearest.
#[inline(always)]
fn mean_of_bytes<S: Simd>(vectors: [u32x16<S>; 4]) -> u32x16<S> {
    let [a, b, c, d] = each!(index in 4 => vectors[index].bitcast::<u16x32<S>>());
    let even = (a & 0xff) + (b & 0xff) + (c & 0xff) + (d & 0xff) + 2;
    let odd = (a >> 8) + (b >> 8) + (c >> 8) + (d >> 8) + 2;
    ((even >> 2) | ((odd >> 2) << 8)).bitcast()
}

/// Reads 64 bytes, which the padding allows at any texel.
#[inline(always)]
unsafe fn load_vector<S: Simd>(simd: S, start: *const u8) -> u32x16<S> {
    // SAFETY: passed on to the caller.
    unsafe { start.cast::<Lanes>().read_unaligned() }.uints(simd)
}

/// Writes at most `bytes` bytes of a vector.
#[inline(always)]
unsafe fn store_vector<S: Simd>(start: *mut u8, vector: u32x16<S>, bytes: usize) {
    // SAFETY: passed on to the caller.
    unsafe {
        match bytes {
            64.. => start.cast::<Lanes>().write_unaligned(Lanes::of(vector)),
            _ => start.copy_from(Lanes::of(vector).0.as_ptr().cast(), bytes),
        }
    }
}
