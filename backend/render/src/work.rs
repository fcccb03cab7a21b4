//! Spreads dispatches and transfers over the threads.

use std::ops::Range;

use cranepipe_jit::DrawValues;
use cranepipe_texel::Transfer;

use crate::command::Resources;
use crate::pool::Pool;
use crate::{BufferRange, CommandList, ComputePipeline, Device};

/// A share of a transfer that is worth waking a thread for.
const TASK_BYTES: usize = 128 << 10;
/// Tasks for each thread in a dispatch, so that the threads end together even if workgroups differ in cost.
const TASKS_PER_THREAD: u64 = 32;
/// A thread gets at least this many invocations at a time.
const TASK_INVOCATIONS: u64 = 256;
/// The most invocations in one call of a compute shader, since the timeout is for one call.
const CALL_INVOCATIONS: u32 = 1024;

impl Pool {
    /// Runs `work` on pieces of `0..count`.
    fn split(&mut self, count: usize, piece: usize, work: impl Fn(Range<usize>) + Sync) {
        self.run(count.div_ceil(piece), usize::MAX, |_, index| {
            work(index * piece..count.min((index + 1) * piece));
            true
        });
    }

    /// # Safety
    /// The transfer's memory must be alive.
    pub unsafe fn transfer(&mut self, device: &Device, transfer: &Transfer) {
        let rows = TASK_BYTES.div_ceil(transfer.row_bytes().max(1));
        // SAFETY: the caller vouches for the memory, and no two tasks write the same row.
        self.split(transfer.rows(), rows, |rows| unsafe { transfer.run(device.cpu(), rows) });
    }

    /// # Safety
    /// Both ranges must be alive.
    pub unsafe fn copy(&mut self, source: &BufferRange, destination: &BufferRange) {
        // SAFETY: each piece is within both ranges.
        self.split(source.size.min(destination.size), TASK_BYTES, |bytes| unsafe {
            let [from, to] = [source, destination].map(|range| range.base.add(bytes.start));
            to.copy_from(from, bytes.len());
        });
    }

    /// # Safety
    /// The range must be alive.
    pub unsafe fn fill(&mut self, destination: &BufferRange, word: u32) {
        self.split(destination.size / 4, TASK_BYTES / 4, |words| {
            let piece = destination.slice(4 * words.start as u64, u64::MAX);
            // SAFETY: the piece is within the range, and arrays of bytes need no alignment.
            unsafe { std::slice::from_raw_parts_mut(piece.base.cast::<[u8; 4]>(), words.len()) }
                .fill(word.to_ne_bytes());
        });
    }

    /// # Safety
    /// `resources` must have been recorded for the pipeline, and what the list names must be alive.
    pub unsafe fn dispatch(
        &mut self,
        device: &Device,
        pipeline: &ComputePipeline,
        (list, resources): (&CommandList, Resources),
        base: [u32; 3],
        count: [u32; 3],
    ) {
        let [width, height, depth] = count.map(u64::from);
        let total = width.saturating_mul(height).saturating_mul(depth);
        let piece = (total / (TASKS_PER_THREAD * self.threads() as u64))
            .max(TASK_INVOCATIONS.div_ceil(pipeline.invocations.into()));
        let values = DrawValues { workgroups: count, ..DrawValues::default() };
        let per_call = u64::from(CALL_INVOCATIONS.div_ceil(pipeline.invocations));
        self.run(total.div_ceil(piece) as usize, usize::MAX, |worker, task| {
            let thread = &mut worker.shaders;
            // SAFETY: the caller vouches for the resources.
            unsafe { pipeline.code.bind(&mut thread.workspace, device, list, resources, values) };
            let mut next = task as u64 * piece;
            let end = total.min(next.saturating_add(piece));
            while next < end && !device.is_lost() {
                let (x, row) = (next % width, next / width);
                let groups = (width - x).min(end - next).min(per_call);
                let offset = [x, row % height, row / height];
                let first = std::array::from_fn(|axis| base[axis].wrapping_add(offset[axis] as u32));
                thread.progress.advance();
                // SAFETY: the workspace is bound, and the pool's threads have the stack.
                unsafe { pipeline.code.program.run_workgroups(&mut thread.workspace, first, groups as u32) };
                next += groups;
            }
            true
        });
    }
}
