//! Moves pixels between the rows of an image and the blocks of a tile.

use cranepipe_texel::simd::*;
use cranepipe_texel::{Cpu, Surface, dispatch, each};
use fearless_simd::{u32x4, u64x8};

use super::BLOCKS_ACROSS;
use super::buffers::Plane;
use crate::pass::Bounds;

/// The address of four words for each quad.
pub type Records = [*const [u32; 4]; 4];

/// # Safety
/// The records must be readable.
#[inline(always)]
pub unsafe fn load_quads<S: Simd>(simd: S, records: Records) -> u32x16<S> {
    // SAFETY: passed on to the caller.
    let [a, b, c, d] = each!(quad in 4 => u32x4::load_array_ref(simd, unsafe { &*records[quad] }));
    a.combine(b).combine(c.combine(d))
}

/// The bytes of 16 pixels of the largest format.
type Staging = [[u32; LANES]; 4];

/// Four rows of 16 pixels become four blocks.
#[inline(always)]
fn to_blocks<S: Simd>(rows: [u32x16<S>; 4]) -> [u32x16<S>; 4] {
    let pairs = each!(row in 4 => rows[row].bitcast::<u64x8<S>>());
    let [upper, lower] = each!(half in 2 => {
        let (left, right) = pairs[2 * half].interleave(pairs[2 * half + 1]);
        let ((a, b), (c, d)) = (left.split(), right.split());
        [a, b, c, d]
    });
    each!(block in 4 => upper[block].combine(lower[block]).bitcast())
}

#[inline(always)]
fn to_rows<S: Simd>(blocks: [u32x16<S>; 4]) -> [u32x16<S>; 4] {
    let halves = each!(block in 4 => blocks[block].bitcast::<u64x8<S>>().split());
    let (first, second) = halves[0].0.combine(halves[1].0).deinterleave(halves[2].0.combine(halves[3].0));
    let (third, fourth) = halves[0].1.combine(halves[1].1).deinterleave(halves[2].1.combine(halves[3].1));
    [first.bitcast(), second.bitcast(), third.bitcast(), fourth.bitcast()]
}

/// Word `word` of 16 consecutive pixels.
///
/// # Safety
/// The pixels must be readable.
#[inline(always)]
unsafe fn read_word<S: Simd>(simd: S, pixels: *const u8, bytes: usize, word: usize) -> u32x16<S> {
    // SAFETY: passed on to the caller.
    unsafe {
        let vectors = pixels.cast::<[u32; LANES]>();
        match bytes {
            4 => vectors.read_unaligned().simd_into(simd),
            8 => {
                let [low, high] = each!(half in 2 => u32x16::load_array(simd, vectors.add(half).read_unaligned()));
                if word == 0 { low.unzip_low(high) } else { low.unzip_high(high) }
            }
            16 => deinterleave4(each!(part in 4 => u32x16::load_array(simd, vectors.add(part).read_unaligned())))[word],
            1 => pixels.cast::<[u8; LANES]>().read().map(u32::from).simd_into(simd),
            2 => pixels.cast::<[u16; LANES]>().read_unaligned().map(u32::from).simd_into(simd),
            _ => u32x16::from_fn(simd, |lane| {
                let mut value = [0; 4];
                value
                    .as_mut_ptr()
                    .copy_from_nonoverlapping(pixels.add(lane * bytes + 4 * word), (bytes - 4 * word).min(4));
                u32::from_le_bytes(value)
            }),
        }
    }
}

/// # Safety
/// 16 pixels must be writable.
#[inline(always)]
unsafe fn write_pixels<S: Simd>(pixels: *mut u8, bytes: usize, words: [u32x16<S>; 4]) {
    // SAFETY: passed on to the caller.
    unsafe {
        match bytes {
            4 => pixels.cast::<[u32; LANES]>().write_unaligned(words[0].to_array()),
            8 => {
                let (low, high) = words[0].interleave(words[1]);
                pixels.cast::<[[u32; LANES]; 2]>().write_unaligned([low.to_array(), high.to_array()]);
            }
            16 => {
                let records = interleave4(words);
                pixels.cast::<Staging>().write_unaligned(each!(part in 4 => records[part].to_array()));
            }
            1 => pixels.cast::<[u8; LANES]>().write(words[0].to_array().map(|word| word as u8)),
            2 => pixels.cast::<[u16; LANES]>().write_unaligned(words[0].to_array().map(|word| word as u16)),
            _ => {
                let records: [[u32; 4]; LANES] = std::array::from_fn(|lane| each!(word in 4 => words[word][lane]));
                for (lane, pixel) in records.iter().enumerate() {
                    pixels.add(lane * bytes).copy_from_nonoverlapping(pixel.as_ptr().cast(), bytes);
                }
            }
        }
    }
}

/// A part of one sample of an image, and its place in a tile.
#[derive(Clone, Copy)]
pub struct Sheet {
    /// It starts at the first pixel of `area`.
    pub surface: Surface,
    pub sample: u32,
    pub area: Bounds,
}

/// Sixteen pixels of a row of a tile.
struct Span {
    /// Where the first of them would be in the image.
    pixels: *mut u8,
    /// The bytes of those that are in the sheet.
    inside: std::ops::Range<usize>,
}

impl Sheet {
    /// The first block and the first pixel of each strip of 16x4 pixels that the sheet touches.
    #[inline(always)]
    fn strips(&self) -> impl Iterator<Item = (usize, [i32; 2])> + use<> {
        let Bounds { min, max } = self.area;
        (min[1] / 4..max[1] / 4 + 1).flat_map(move |row| {
            (min[0] / 16..max[0] / 16 + 1)
                .map(move |strip| (row as usize * BLOCKS_ACROSS + 4 * strip as usize, [16 * strip, 4 * row]))
        })
    }

    /// If the sheet is the tile's full width and cuts no strip: the first block of each strip, and its first pixel's address.
    #[inline(always)]
    fn whole_strips(&self, bytes: usize) -> Option<impl Iterator<Item = (usize, *mut u8)> + use<>> {
        const ACROSS: usize = BLOCKS_ACROSS / 4;
        let ([width, height], first, pitch) =
            (self.area.size(), self.surface.row(0, 0, self.sample), self.surface.row_pitch);
        let strips = (0..(height as usize / 4).min(BLOCKS_ACROSS) * ACROSS).map(move |strip| {
            (4 * strip, first.wrapping_add(strip / ACROSS * 4 * pitch + strip % ACROSS * LANES * bytes))
        });
        (self.area.min == [0; 2] && width as usize == 4 * BLOCKS_ACROSS && height % 4 == 0).then_some(strips)
    }

    #[inline(always)]
    fn span(&self, bytes: usize, x: i32, y: i32) -> Span {
        let Bounds { min, max } = self.area;
        let columns =
            if (min[1]..=max[1]).contains(&y) { (min[0] - x).max(0)..(max[0] + 1 - x).min(LANES as i32) } else { 0..0 };
        let row = self.surface.row((y - min[1]).max(0) as u32, 0, self.sample);
        Span {
            pixels: row.wrapping_offset((x - min[0]) as isize * bytes as isize),
            inside: columns.start as usize * bytes..columns.end as usize * bytes,
        }
    }

    /// Fills a plane for each word of the format.
    ///
    /// # Safety
    /// The surface must be alive, and as large as the area.
    pub unsafe fn load(&self, cpu: Cpu, planes: &mut [Plane]) {
        // SAFETY: passed on to the caller.
        dispatch!(cpu, simd => unsafe {
            match usize::from(self.surface.format.info().bytes) {
                4 => self.load_with(simd, 4, &mut planes[..1]),
                bytes => self.load_with(simd, bytes, planes),
            }
        })
    }

    #[inline(always)]
    unsafe fn load_with<S: Simd>(&self, simd: S, bytes: usize, planes: &mut [Plane]) {
        if let Some(strips) = self.whole_strips(bytes) {
            let pitch = self.surface.row_pitch;
            for (block, pixels) in strips {
                for (word, plane) in planes.iter_mut().enumerate() {
                    // SAFETY: the strip is inside the sheet.
                    let rows = unsafe { each!(row in 4 => read_word(simd, pixels.add(row * pitch), bytes, word)) };
                    let blocks = to_blocks(rows);
                    let _ = each!(index in 4 => plane[block + index].store(blocks[index]));
                }
            }
            return;
        }
        let mut staging = Staging::default();
        for (block, [x, y]) in self.strips() {
            for (word, plane) in planes.iter_mut().enumerate() {
                // SAFETY: only the bytes inside the sheet are read from the surface.
                let blocks = to_blocks(each!(row in 4 => unsafe {
                    let Span { mut pixels, inside } = self.span(bytes, x, y + row as i32);
                    if inside.len() < LANES * bytes {
                        let staged = staging.as_mut_ptr().cast::<u8>();
                        staged.add(inside.start).copy_from_nonoverlapping(pixels.wrapping_add(inside.start), inside.len());
                        pixels = staged;
                    }
                    read_word(simd, pixels, bytes, word)
                }));
                let _ = each!(index in 4 => plane[block + index].store(blocks[index]));
            }
        }
    }

    /// # Safety
    /// As for [`Sheet::load`], and no other thread may be using these pixels.
    pub unsafe fn store(&self, cpu: Cpu, planes: &[Plane]) {
        // SAFETY: passed on to the caller.
        dispatch!(cpu, simd => unsafe {
            match usize::from(self.surface.format.info().bytes) {
                4 => self.store_with(simd, 4, &planes[..1]),
                8 => self.store_with(simd, 8, &planes[..2]),
                bytes => self.store_with(simd, bytes, planes),
            }
        })
    }

    #[inline(always)]
    unsafe fn store_with<S: Simd>(&self, simd: S, bytes: usize, planes: &[Plane]) {
        macro_rules! rows_from {
            ($block:expr) => {
                each!(word in 4 => match planes.get(word) {
                    Some(plane) => to_rows(each!(index in 4 => plane[$block + index].uints(simd))),
                    None => [u32x16::splat(simd, 0); 4],
                })
            };
        }
        if let Some(strips) = self.whole_strips(bytes) {
            let pitch = self.surface.row_pitch;
            for (block, pixels) in strips {
                let rows = rows_from!(block);
                // SAFETY: the strip is inside the sheet.
                let _ = each!(row in 4 => unsafe { write_pixels(pixels.add(row * pitch), bytes, each!(word in 4 => rows[word][row])) });
            }
            return;
        }
        let mut staging = Staging::default();
        for (block, [x, y]) in self.strips() {
            let rows = rows_from!(block);
            // SAFETY: only the bytes inside the sheet are written to the surface.
            let _ = each!(row in 4 => unsafe {
                let Span { pixels, inside } = self.span(bytes, x, y + row as i32);
                let (staged, partial) = (staging.as_mut_ptr().cast::<u8>(), inside.len() < LANES * bytes);
                write_pixels(if partial { staged } else { pixels }, bytes, each!(word in 4 => rows[word][row]));
                if partial {
                    pixels.wrapping_add(inside.start).copy_from_nonoverlapping(staged.add(inside.start), inside.len());
                }
            });
        }
    }
}
