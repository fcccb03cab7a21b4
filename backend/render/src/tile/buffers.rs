//! A tile's copy of the attachments. Each is loaded or cleared when it is first needed, and stored only if it changed.

use cranepipe_texel::simd::*;
use cranepipe_texel::{Cpu, Resolve, Surface, Transfer, dispatch};

use super::raster::Window;
use super::rows::Sheet;
use super::{BLOCKS, BLOCKS_ACROSS};
use crate::limits::GROUP_SAMPLES;
use crate::pass::Bounds;
use crate::pass::target::{ATTACHMENTS, DEPTH, STENCIL, Target};
use crate::{Attachment, Load};

/// One word of one sample of each pixel.
pub type Plane = [Lanes; BLOCKS];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Contents {
    /// The planes hold nothing yet.
    Absent(Load),
    Unchanged,
    Changed,
}

pub struct Buffer {
    /// With the surfaces cut to the tile, and its own to the group of samples.
    attachment: Option<Attachment>,
    /// Of an attachment with several groups of samples, once the last is drawn.
    late_resolve: Option<Transfer>,
    contents: Contents,
    /// The words of sample 0, then those of sample 1, and so on.
    pub planes: Vec<Plane>,
    pub words: usize,
    pub samples: usize,
    /// The samples of these blocks may differ. Of other blocks, only sample 0 is up to date.
    pub split: [bool; BLOCKS],
}

impl Default for Buffer {
    fn default() -> Buffer {
        Buffer {
            attachment: None,
            late_resolve: None,
            contents: Contents::Unchanged,
            planes: Vec::new(),
            words: 1,
            samples: 1,
            split: [false; BLOCKS],
        }
    }
}

impl Buffer {
    /// Gives each sample of a block its own copy.
    #[inline(always)]
    pub fn split_block(&mut self, block: usize) {
        if !std::mem::replace(&mut self.split[block], true) {
            for plane in self.words..self.words * self.samples {
                self.planes[plane][block] = self.planes[plane - self.words][block];
            }
        }
    }

    fn sample(&mut self, sample: usize) -> &mut [Plane] {
        &mut self.planes[sample * self.words..][..self.words]
    }
}

pub struct Buffers {
    cpu: Cpu,
    area: Bounds,
    buffers: [Buffer; ATTACHMENTS],
    /// The parts of images that the tile will write without having read them, less the rows that were prefetched.
    unfetched: Vec<Surface>,
}

impl Default for Buffers {
    fn default() -> Buffers {
        Buffers { cpu: Cpu::BASELINE, area: Bounds::default(), buffers: Default::default(), unfetched: Vec::new() }
    }
}

impl Buffers {
    /// `area` is the part of the tile at `origin` that is in the target's.
    ///
    /// # Safety
    /// The attachments must stay alive until [`Buffers::end`], and no other thread may use these pixels.
    pub unsafe fn begin(
        &mut self,
        cpu: Cpu,
        target: &Target,
        origin: [i32; 2],
        layer: u32,
        sample_group: usize,
        area: Bounds,
    ) {
        (self.cpu, self.area) = (cpu, area);
        let ([x, y], [width, height]) = ([0, 1].map(|axis| (origin[axis] + area.min[axis]) as u32), area.size());
        let cut = |surface: Surface| surface.region([x, y, layer], [width, height, 1]);
        for (buffer, attachment) in self.buffers.iter_mut().zip(&target.attachments) {
            buffer.attachment = attachment.map(|attachment| {
                buffer.contents = Contents::Absent(attachment.load);
                let (mut surface, samples) = (cut(attachment.surface), attachment.surface.samples as usize);
                (buffer.words, buffer.samples) = (surface.format.info().words(), samples.min(GROUP_SAMPLES));
                if buffer.planes.len() < buffer.words * buffer.samples {
                    buffer.planes.resize(buffer.words * buffer.samples, [Lanes::ZERO; BLOCKS]);
                }
                let resolve = attachment.resolve.map(|(surface, mode)| (cut(surface), mode));
                if samples <= GROUP_SAMPLES {
                    buffer.late_resolve = None;
                    return Attachment { surface, resolve, ..attachment };
                }
                let (first, store) = (sample_group * GROUP_SAMPLES, attachment.store || resolve.is_some());
                let resolve = resolve.filter(|_| first + GROUP_SAMPLES == samples);
                buffer.late_resolve = resolve.map(|(destination, mode)| Transfer::resolve(surface, destination, mode));
                (surface.base, surface.samples) = (surface.row(0, 0, first as u32), GROUP_SAMPLES as u32);
                Attachment { surface, store, resolve: None, ..attachment }
            });
        }
        self.unfetched.clear();
        for attachment in self.buffers.iter().filter_map(|buffer| buffer.attachment.as_ref()) {
            self.unfetched.extend((attachment.store && attachment.load != Load::Keep).then_some(attachment.surface));
            self.unfetched.extend(attachment.resolve.map(|(destination, _)| destination));
        }
    }

    /// Starts to fetch about this many cache lines that will be stored to. Done between calls of the shader, that hides
    /// the wait for memory.
    #[inline]
    pub fn prefetch_destinations(&mut self, lines: usize) {
        const LINE: usize = 64;
        let Some(surface) = self.unfetched.last_mut() else { return };
        let row_bytes = surface.extent[0] as usize * usize::from(surface.format.info().bytes);
        for _ in 0..(lines * LINE).div_ceil(row_bytes).min(surface.extent[1] as usize) {
            (0..row_bytes.div_ceil(LINE)).for_each(|line| prefetch_far(surface.base.wrapping_add(line * LINE)));
            (surface.base, surface.extent[1]) = (surface.base.wrapping_add(surface.row_pitch), surface.extent[1] - 1);
        }
        self.unfetched.pop_if(|surface| surface.extent[1] == 0);
    }

    /// Makes an attachment's planes valid.
    #[inline]
    pub fn open(&mut self, index: usize, write: bool) {
        if let Contents::Absent(load) = self.buffers[index].contents {
            self.fill(index, load);
        }
        if write {
            self.buffers[index].contents = Contents::Changed;
        }
    }

    fn fill(&mut self, index: usize, load: Load) {
        let buffer = &mut self.buffers[index];
        let Some(Attachment { surface, .. }) = buffer.attachment else { return };
        // Depths differ between samples nearly everywhere.
        let split = load == Load::Keep || index >= DEPTH;
        buffer.split = [split && buffer.samples > 1; BLOCKS];
        buffer.contents = if load == Load::Keep { Contents::Unchanged } else { Contents::Changed };
        for sample in 0..if split { buffer.samples } else { 1 } {
            match load {
                // SAFETY: `begin`'s caller vouched for the surface, which is cut to the area.
                Load::Keep => unsafe {
                    Sheet { surface, sample: sample as u32, area: self.area }.load(self.cpu, buffer.sample(sample))
                },
                Load::Clear(words) => {
                    let blocks = (self.area.min[1] as usize / 4) * BLOCKS_ACROSS
                        ..(self.area.max[1] as usize / 4 + 1) * BLOCKS_ACROSS;
                    dispatch!(self.cpu, _ => {
                        buffer.sample(sample).iter_mut().zip(words).for_each(|(plane, word)| plane[blocks.clone()].fill(Lanes::splat(word)));
                    })
                }
            }
        }
    }

    /// Says that every sample of a colour attachment is about to be written.
    pub fn forget(&mut self, index: usize) {
        let buffer = &mut self.buffers[index];
        (buffer.contents, buffer.split) = (Contents::Changed, [false; BLOCKS]);
    }

    pub fn color(&mut self, index: usize) -> &mut Buffer {
        &mut self.buffers[index]
    }

    /// A plane for each sample, if the attachment is there.
    pub fn depth_and_stencil(&mut self) -> [&mut [Plane]; 2] {
        const { assert!(DEPTH + 1 == STENCIL && STENCIL + 1 == ATTACHMENTS) };
        let [.., depth, stencil] = &mut self.buffers;
        [&mut depth.planes, &mut stencil.planes]
    }

    pub fn clear(&mut self, index: usize, words: [u32; 4], bounds: Bounds) {
        if bounds == self.area {
            self.buffers[index].contents = Contents::Absent(Load::Clear(words));
            return;
        }
        self.open(index, true);
        let buffer = &mut self.buffers[index];
        dispatch!(self.cpu, simd => {
            for row in bounds.min[1] >> 2..=bounds.max[1] >> 2 {
                for column in bounds.min[0] >> 2..=bounds.max[0] >> 2 {
                    let lanes = mask32x16::from_bitmask(simd, Window::new(bounds).coverage(column, row) & 0xffff);
                    for (number, plane) in buffer.planes[..buffer.words * buffer.samples].iter_mut().enumerate() {
                        let block = &mut plane[row as usize * BLOCKS_ACROSS + column as usize];
                        block.store(lanes.select(u32x16::splat(simd, words[number % buffer.words]), block.uints(simd)));
                    }
                }
            }
        })
    }

    /// Writes back what must last. With `last`, the pass ends, and resolves are made.
    pub fn end(&mut self, last: bool) {
        // A tile with little to shade has not fetched them yet, and stores alone would wait for a few lines at a time.
        while !self.unfetched.is_empty() {
            self.prefetch_destinations(4 * BLOCKS);
        }
        for index in 0..ATTACHMENTS {
            let Some(Attachment { surface, store, resolve, .. }) = self.buffers[index].attachment else { continue };
            let resolve = resolve.filter(|_| last);
            // A pixel of one word can be resolved in the planes. Others go through the attachment's memory.
            let resolves_here = self.buffers[index].words == 1
                && surface.format.info().bytes == 4
                && self.buffers[index].contents != Contents::Absent(Load::Keep);
            if store || !last || (resolve.is_some() && !resolves_here) {
                self.store(index, surface);
            }
            match resolve {
                Some((destination, mode)) if resolves_here => {
                    self.open(index, false);
                    self.resolve_in_place(index, surface, mode);
                    let sheet = Sheet { surface: destination, sample: 0, area: self.area };
                    // SAFETY: `begin`'s caller vouched for the surface, which is cut to the area.
                    unsafe { sheet.store(self.cpu, self.buffers[index].sample(0)) };
                }
                // SAFETY: as above.
                Some((destination, mode)) => unsafe { self.run(Transfer::resolve(surface, destination, mode)) },
                None => {}
            }
            if let Some(resolve) = self.buffers[index].late_resolve.filter(|_| last) {
                // SAFETY: as above.
                unsafe { self.run(resolve) };
            }
        }
    }

    unsafe fn run(&self, transfer: Transfer) {
        // SAFETY: passed on to the caller.
        unsafe { transfer.run(self.cpu, 0..transfer.rows()) }
    }

    fn store(&mut self, index: usize, surface: Surface) {
        if let Contents::Absent(Load::Clear(words)) = self.buffers[index].contents {
            // SAFETY: `begin`'s caller vouched for the surface, which is cut to the area.
            return unsafe { self.run(Transfer::fill(surface, words)) };
        }
        let buffer = &mut self.buffers[index];
        if buffer.contents != Contents::Changed {
            return;
        }
        let all_alike = buffer.samples == 1 || !buffer.split.contains(&true);
        (0..BLOCKS).take_while(|_| !all_alike).for_each(|block| buffer.split_block(block));
        for sample in 0..buffer.samples {
            let sheet = Sheet { surface, sample: sample as u32, area: self.area };
            // SAFETY: `begin`'s caller vouched for the surface, which is cut to the area.
            unsafe { sheet.store(self.cpu, buffer.sample(if all_alike { 0 } else { sample })) };
        }
    }

    /// Leaves the result in sample 0.
    fn resolve_in_place(&mut self, index: usize, like: Surface, mode: Resolve) {
        let (split, base) = (self.buffers[index].split, self.buffers[index].planes.as_mut_ptr().cast::<Lanes>());
        let mut first = 0;
        for run in split.chunk_by(|a, b| a == b) {
            if run[0] {
                let extent = [(run.len() * LANES) as u32, 1, 1];
                let source =
                    Surface { base: base.wrapping_add(first).cast(), extent, sample_pitch: size_of::<Plane>(), ..like };
                // SAFETY: the surfaces are whole blocks of the planes, and a resolve reads a vector before it writes it.
                unsafe { self.run(Transfer::resolve(source, Surface { samples: 1, ..source }, mode)) };
            }
            first += run.len();
        }
    }
}
