//! Counts for the queries that are active.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::limits::STREAMS;
use crate::query::{COUNTERS, Counter, Counters};
use crate::{Device, QueryPool};

/// What was counted while the same queries were active.
#[derive(Default)]
pub struct Tally([[AtomicU64; COUNTERS]; STREAMS]);

impl Tally {
    pub fn add(&self, counter: Counter, count: u64) {
        self.add_in_stream(counter, 0, count);
    }

    pub fn add_in_stream(&self, counter: Counter, stream: usize, count: u64) {
        self.0[stream][counter as usize].fetch_add(count, Ordering::Relaxed);
    }
}

struct Query {
    pool: Arc<QueryPool>,
    number: u32,
    /// With multiview, a query takes a number for each view. The first gets the whole result.
    numbers: u32,
    stream: usize,
    /// `None` for a timestamp.
    tallies: Option<Vec<Arc<Tally>>>,
}

#[derive(Default)]
pub struct Queries {
    active: Vec<Query>,
    /// These have ended, but their draws may not have run yet.
    ended: Vec<Query>,
    current: Option<Arc<Tally>>,
}

impl Queries {
    /// Where work that is recorded now counts.
    pub fn tally(&self) -> Option<&Arc<Tally>> {
        self.current.as_ref()
    }

    fn start_tally(&mut self) {
        self.current = (!self.active.is_empty()).then(Arc::default);
        self.active
            .iter_mut()
            .flat_map(|query| &mut query.tallies)
            .for_each(|tallies| tallies.extend(self.current.clone()));
    }

    pub fn begin(&mut self, pool: &Arc<QueryPool>, number: u32, numbers: u32, stream: u32) {
        let stream = stream as usize % STREAMS;
        self.active.push(Query { pool: pool.clone(), number, numbers, stream, tallies: Some(Vec::new()) });
        self.start_tally();
    }

    pub fn end(&mut self, pool: &Arc<QueryPool>, number: u32) {
        self.ended.extend(self.active.extract_if(.., |query| Arc::ptr_eq(&query.pool, pool) && query.number == number));
        self.start_tally();
    }

    pub fn timestamp(&mut self, pool: &Arc<QueryPool>, number: u32, numbers: u32) {
        self.ended.push(Query { pool: pool.clone(), number, numbers, stream: 0, tallies: None });
    }

    /// Makes the ended queries available. All their work must have run.
    pub fn publish(&mut self, device: &Device) {
        if self.ended.is_empty() {
            return;
        }
        for query in self.ended.drain(..) {
            let counters = match &query.tallies {
                Some(tallies) => std::array::from_fn(|counter| {
                    tallies.iter().map(|tally| tally.0[query.stream][counter].load(Ordering::Relaxed)).sum()
                }),
                None => [device.timestamp(); _],
            };
            (1..query.numbers)
                .for_each(|view| query.pool.finish(query.number.saturating_add(view), Counters::default()));
            query.pool.finish(query.number, counters);
        }
        device.wake_waiters();
    }
}
