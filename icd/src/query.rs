//! Queries, on the host and in commands.

use std::ops::Range;
use std::sync::Arc;

use ash::vk::{self, QueryResultFlags as Flags};
use cranepipe_render::{self as render, BufferRange, QueryKind, QueryResults};

use crate::commands::CommandBuffer;
use crate::device::Device;
use crate::ffi::{Allocator, Out, Owned, Result, entry_points, failed};
use crate::memory::{Buffer, rest};

type QueryPool = Arc<render::QueryPool>;

fn range(first: u32, count: u32) -> Range<u32> {
    first..first.saturating_add(count)
}

fn results(queries: Range<u32>, destination: BufferRange, stride: u64, flags: Flags) -> QueryResults {
    QueryResults {
        queries,
        destination,
        stride,
        wide: flags.contains(Flags::TYPE_64),
        with_availability: flags.contains(Flags::WITH_AVAILABILITY),
        partial: flags.contains(Flags::PARTIAL),
    }
}

entry_points!(
    fn vkCreateQueryPool(
        _device: &Device,
        info: &vk::QueryPoolCreateInfo,
        _allocator: Allocator,
        out: Out<QueryPool>,
    ) -> Result {
        let kind = match info.query_type {
            vk::QueryType::OCCLUSION => QueryKind::Occlusion,
            vk::QueryType::PIPELINE_STATISTICS => QueryKind::Statistics(info.pipeline_statistics.as_raw()),
            vk::QueryType::TRANSFORM_FEEDBACK_STREAM_EXT => QueryKind::Feedback,
            vk::QueryType::PRIMITIVES_GENERATED_EXT => QueryKind::Generated,
            _ => QueryKind::Timestamp,
        };
        out.put(render::QueryPool::new(kind, info.query_count).map_err(failed))
    }

    fn vkDestroyQueryPool(_device: &Device, _pool: Option<Owned<QueryPool>>, _allocator: Allocator) {}

    fn vkResetQueryPool(_device: &Device, pool: &QueryPool, first: u32, count: u32) {
        pool.reset(range(first, count));
    }

    fn vkGetQueryPoolResults(
        device: &Device,
        pool: &QueryPool,
        first: u32,
        count: u32,
        size: usize,
        base: *mut u8,
        stride: u64,
        flags: Flags,
    ) -> Result {
        if flags.contains(Flags::WAIT) {
            device.wait(u64::MAX, &|| pool.available(range(first, count)))?;
        }
        device.check()?;
        let ready = pool.write_results(&results(range(first, count), BufferRange { base, size }, stride, flags));
        if ready { Ok(()) } else { Err(vk::Result::NOT_READY) }
    }

    fn vkCmdResetQueryPool(commands: &mut CommandBuffer, pool: &QueryPool, first: u32, count: u32) {
        commands.recorder.reset_queries(pool, range(first, count));
    }

    fn vkCmdBeginQuery(commands: &mut CommandBuffer, pool: &QueryPool, query: u32) {
        commands.recorder.begin_query(pool, query, 0);
    }

    fn vkCmdBeginQueryIndexedEXT(commands: &mut CommandBuffer, pool: &QueryPool, query: u32, _flags: u32, stream: u32) {
        commands.recorder.begin_query(pool, query, stream);
    }

    fn vkCmdEndQueryIndexedEXT(commands: &mut CommandBuffer, pool: &QueryPool, query: u32) {
        vkCmdEndQuery(commands, pool, query);
    }

    /// A query takes one place for each view. The first gets the whole count, and the others zero.
    fn vkCmdEndQuery(commands: &mut CommandBuffer, pool: &QueryPool, query: u32) {
        commands.recorder.end_query(pool, query);
        for query in range(query, commands.views()).skip(1) {
            commands.recorder.begin_query(pool, query, 0);
            commands.recorder.end_query(pool, query);
        }
    }

    fn vkCmdWriteTimestamp2(commands: &mut CommandBuffer, _stage: u64, pool: &QueryPool, query: u32) {
        range(query, commands.views()).for_each(|query| commands.recorder.write_timestamp(pool, query));
    }

    fn vkCmdWriteTimestamp(commands: &mut CommandBuffer, stage: u32, pool: &QueryPool, query: u32) {
        vkCmdWriteTimestamp2(commands, stage.into(), pool, query);
    }

    fn vkCmdCopyQueryPoolResults(
        commands: &mut CommandBuffer,
        pool: &QueryPool,
        first: u32,
        count: u32,
        buffer: Option<&Buffer>,
        offset: u64,
        stride: u64,
        flags: Flags,
    ) {
        commands.recorder.copy_queries(pool, results(range(first, count), rest(buffer, offset), stride, flags));
    }
);
