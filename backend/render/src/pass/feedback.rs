//! Transform feedback. Chunks collect what they capture; once all before them are made, they know where it goes.

use super::{Item, Pass};
use crate::BufferRange;
use crate::geometry::Chunk;
use crate::limits::STREAMS;
use crate::pool::Pool;
use crate::query::Counter;

/// For each buffer, where the number of bytes that it holds is kept, if anywhere.
pub type ByteCounters = [Option<BufferRange>; STREAMS];

#[derive(Clone, Copy)]
pub struct Feedback {
    buffers: [BufferRange; STREAMS],
    /// In bytes.
    filled: [usize; STREAMS],
}

impl Feedback {
    /// # Safety
    /// The counters must be alive.
    pub unsafe fn begin(buffers: [BufferRange; STREAMS], counters: &ByteCounters) -> Feedback {
        // SAFETY: passed on to the caller.
        let filled =
            counters.map(|counter| unsafe { counter.and_then(|counter| counter.read::<u32>(0)) }.unwrap_or(0) as usize);
        Feedback { buffers, filled }
    }

    /// # Safety
    /// The counters must be alive.
    pub unsafe fn end(self, counters: &ByteCounters) {
        for (counter, filled) in counters.iter().zip(self.filled) {
            // SAFETY: passed on to the caller.
            counter.iter().for_each(|counter| unsafe { counter.write(&(filled as u32).to_ne_bytes()) });
        }
    }
}

impl Pass<'_> {
    /// # Safety
    /// The buffers must be alive.
    pub(super) unsafe fn write_feedback(&mut self, pool: &mut Pool, chunks: &[Chunk]) {
        let Some(feedback) = &mut self.feedback else { return };
        let mut copies = Vec::new();
        for (chunk, run) in chunks.iter().flat_map(|chunk| chunk.captured.runs.iter().map(move |run| (chunk, run))) {
            let Item::Draw(queued) = &self.items[run.item] else { continue };
            let (setup, before) = (&self.setups[queued.setup], *feedback);
            let corners = setup.class as usize;
            let layouts = setup.pipeline.later.captures.iter().enumerate().filter_map(|(index, layout)| {
                let bound = before.buffers[index] != BufferRange::EMPTY;
                Some((index, layout.as_ref().filter(|layout| bound && layout.stream == run.stream)?))
            });
            // A primitive goes into all the buffers of its stream, or into none.
            let written = layouts.clone().fold(run.primitives, |written, (index, layout)| {
                written.min(before.buffers[index].size.saturating_sub(before.filled[index]) / (corners * layout.stride))
            });
            let words = 4 * setup.pipeline.last_stage().rows.passed.len();
            for (index, layout) in layouts.filter(|_| written > 0 && words > 0) {
                let vertices = &chunk.captured.words[run.first_word..][..written * corners * words];
                let place = before.buffers[index]
                    .slice(before.filled[index] as u64, (written * corners * layout.stride) as u64);
                feedback.filled[index] += place.size;
                copies.push((vertices.chunks_exact(words), layout, place));
            }
            if let Some(tally) = &queued.tally {
                tally.add_in_stream(Counter::PrimitivesWritten, run.stream, written as u64);
                tally.add_in_stream(Counter::PrimitivesNeeded, run.stream, run.primitives as u64);
            }
        }
        pool.run(copies.len(), chunks.len(), |_, index| {
            let (vertices, layout, place) = &copies[index];
            for (start, vertex) in (0..).step_by(layout.stride).zip(vertices.clone()) {
                for &(word, offset) in &layout.words {
                    // SAFETY: the place holds these vertices, a word lies within the stride, and the caller vouches for the buffer.
                    unsafe { place.base.add(start + offset).cast::<u32>().write_unaligned(vertex[word]) };
                }
            }
            true
        });
    }
}
