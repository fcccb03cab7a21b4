//! Query pools.

use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::{BufferRange, Error};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QueryKind {
    /// Always precise.
    Occlusion,
    Timestamp,
    /// The counters of these `VkQueryPipelineStatisticFlags`.
    Statistics(u32),
    /// The primitives of a stream that transform feedback wrote, and those that it had to.
    Feedback,
    /// The primitives of a stream, captured or not.
    Generated,
}

/// The counters of pipeline statistics, in the order of their flags, and then those of other queries. Each stream
/// has its own of the last three.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Counter {
    InputVertices,
    InputPrimitives,
    VertexInvocations,
    GeometryInvocations,
    GeometryPrimitives,
    ClippingInvocations,
    ClippingPrimitives,
    FragmentInvocations,
    ControlPatches,
    EvaluationInvocations,
    ComputeInvocations,
    SamplesPassed,
    PrimitivesWritten,
    PrimitivesNeeded,
    PrimitivesGenerated,
}

pub(crate) const COUNTERS: usize = Counter::PrimitivesGenerated as usize + 1;
pub(crate) type Counters = [u64; COUNTERS];

#[derive(Debug)]
pub struct QueryPool {
    kind: QueryKind,
    /// `None` until a query is available. A timestamp is its first counter.
    results: Mutex<Vec<Option<Counters>>>,
}

/// Where and how to write the results of some queries.
#[derive(Clone, Debug)]
pub struct QueryResults {
    pub queries: Range<u32>,
    pub destination: BufferRange,
    pub stride: u64,
    /// 64-bit numbers instead of 32-bit ones.
    pub wide: bool,
    pub with_availability: bool,
    /// Writes zeros for a query that is not available, instead of nothing.
    pub partial: bool,
}

impl QueryPool {
    pub fn new(kind: QueryKind, count: u32) -> Result<Arc<QueryPool>, Error> {
        let mut results = Vec::new();
        results.try_reserve_exact(count as usize).map_err(|_| Error::OutOfMemory)?;
        results.resize(count as usize, None);
        Ok(Arc::new(QueryPool { kind, results: Mutex::new(results) }))
    }

    pub fn reset(&self, queries: Range<u32>) {
        self.results.lock().iter_mut().skip(queries.start as usize).take(queries.len()).for_each(|query| *query = None);
    }

    pub fn available(&self, queries: Range<u32>) -> bool {
        self.results.lock().iter().skip(queries.start as usize).take(queries.len()).all(Option::is_some)
    }

    pub(crate) fn finish(&self, query: u32, counters: Counters) {
        if let Some(result) = self.results.lock().get_mut(query as usize) {
            *result = Some(counters);
        }
    }

    /// Returns whether all the queries were available.
    ///
    /// # Safety
    /// The destination must be alive.
    pub unsafe fn write_results(&self, request: &QueryResults) -> bool {
        let selected = match self.kind {
            QueryKind::Occlusion => 1 << Counter::SamplesPassed as u32,
            QueryKind::Timestamp => 1,
            QueryKind::Feedback => 1 << Counter::PrimitivesWritten as u32 | 1 << Counter::PrimitivesNeeded as u32,
            QueryKind::Generated => 1 << Counter::PrimitivesGenerated as u32,
            QueryKind::Statistics(flags) => flags,
        };
        let size = if request.wide { 8 } else { 4 };
        let results = self.results.lock();
        let results = results.iter().skip(request.queries.start as usize).take(request.queries.len());
        let mut all_available = true;
        for (number, result) in (0u64..).zip(results) {
            all_available &= result.is_some();
            let counters =
                result.unwrap_or_default().into_iter().enumerate().filter(|(bit, _)| selected >> bit & 1 != 0);
            let values = counters.map(|(_, value)| (result.is_some() || request.partial).then_some(value));
            let availability = request.with_availability.then_some(u64::from(result.is_some()));
            let place = request.destination.slice(number.saturating_mul(request.stride), u64::MAX);
            for (position, value) in (0..).zip(values.chain([availability])) {
                if let Some(value) = value {
                    // SAFETY: the caller vouches for the destination.
                    unsafe { place.slice(position * size, size).write(&value.to_le_bytes()) }
                }
            }
        }
        all_available
    }
}
