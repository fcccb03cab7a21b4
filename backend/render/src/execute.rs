//! Runs command lists in order. Draws wait in their pass until it ends; everything else runs at once.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::command::{Command, DrawBindings, Groups};
use crate::limits::MAX_WORKGROUP_COUNT;
use crate::pass::feedback::Feedback;
use crate::pass::{Pass, Renderer};
use crate::pool::Pool;
use crate::query::Counter;
use crate::tally::Queries;
use crate::{CapturedDraw, CommandList, Debug, Device, Draw, IndirectDraws};

pub struct Executor {
    renderer: Renderer,
}

/// The state of one submission.
struct Run<'a, 'r> {
    renderer: &'r mut Renderer,
    pass: Option<Pass<'a>>,
    queries: Queries,
    /// Conditional rendering says to skip draws and dispatches.
    skipping: bool,
}

impl Executor {
    pub fn new(device: Arc<Device>) -> Executor {
        Executor { renderer: Renderer::new(Pool::new(device.clone()), device) }
    }

    /// # Safety
    /// Everything that the lists name must be alive.
    pub unsafe fn run(&mut self, lists: &[Arc<CommandList>]) {
        self.renderer.pool.watchdog().set_busy(!lists.is_empty());
        let started =
            (self.renderer.device.settings().debug.contains(Debug::PROFILE) && !lists.is_empty()).then(Instant::now);
        let mut run = Run { renderer: &mut self.renderer, pass: None, queries: Queries::default(), skipping: false };
        // SAFETY: passed on to the caller.
        unsafe {
            lists.iter().for_each(|list| run.list(list));
            run.end_pass();
        }
        self.renderer.pool.watchdog().set_busy(false);
        if let Some(all) = started.map(|started| started.elapsed()) {
            let alone = all.saturating_sub(std::mem::take(&mut self.renderer.pool.shared_time));
            let percent = 100.0 * alone.div_duration_f64(all);
            eprintln!("cranepipe: submission: {all:.2?}, of which only one thread can do {alone:.2?} ({percent:.1}%)");
        }
    }
}

/// Everything that the lists name must be alive for these.
impl<'a> Run<'a, '_> {
    unsafe fn list(&mut self, list: &'a CommandList) {
        for command in &list.commands {
            if self.renderer.device.is_lost() {
                return;
            }
            // SAFETY: passed on to the caller.
            unsafe { self.command(list, command) };
        }
    }

    unsafe fn end_pass(&mut self) {
        if let Some(mut pass) = self.pass.take() {
            // SAFETY: passed on to the caller.
            unsafe { pass.flush(self.renderer, true) };
        }
        self.queries.publish(&self.renderer.device);
    }

    unsafe fn command(&mut self, list: &'a CommandList, command: &'a Command) {
        let views = self.pass.as_ref().map_or(1, Pass::views);
        let Renderer { device, pool, .. } = &mut *self.renderer;
        // SAFETY: passed on to the caller.
        unsafe {
            match command {
                Command::Draw(..)
                | Command::Draws(..)
                | Command::DrawIndirect(..)
                | Command::DrawCaptured(..)
                | Command::ClearAttachment(..)
                | Command::Dispatch(..)
                    if self.skipping => {}
                Command::Draw(bindings, draw) => self.draw(list, *bindings, *draw, 0),
                Command::Draws(bindings, draws) => {
                    (0..).zip(draws).for_each(|(index, draw)| self.draw(list, *bindings, *draw, index));
                }
                Command::DrawIndirect(bindings, draws) => self.draw_indirect(list, *bindings, draws),
                Command::DrawCaptured(bindings, draw) => {
                    let CapturedDraw { counter, offset, stride, instances, first_instance } = **draw;
                    let count =
                        counter.read::<u32>(0).unwrap_or(0).saturating_sub(offset).checked_div(stride).unwrap_or(0);
                    self.draw(list, *bindings, Draw { count, instances, first_instance, ..Draw::default() }, 0);
                }
                Command::BeginFeedback(buffers) => {
                    self.pass.iter_mut().for_each(|pass| pass.feedback = Some(Feedback::begin(buffers.0, &buffers.1)));
                }
                Command::EndFeedback(counters) => self.pass.iter_mut().for_each(|pass| {
                    pass.flush(self.renderer, false);
                    pass.feedback.take().into_iter().for_each(|feedback| feedback.end(counters));
                }),
                Command::ClearAttachment(target, value, rect) => {
                    self.pass.iter_mut().for_each(|pass| pass.clear(*target, *value, rect));
                }
                Command::BeginRendering(rendering) => {
                    self.end_pass();
                    self.pass = Some(Pass::new(rendering));
                }
                Command::EndRendering => self.end_pass(),
                Command::Barrier => self.pass.iter_mut().for_each(|pass| pass.flush(self.renderer, false)),
                Command::Dispatch(pipeline, resources, groups) => {
                    let is_within_limit = |count: &[u32; 3]| count.iter().all(|&count| count <= MAX_WORKGROUP_COUNT);
                    let (base, count) = match **groups {
                        Groups::Direct { base, count } => (base, count),
                        Groups::Indirect(buffer) => ([0; 3], buffer.read(0).filter(is_within_limit).unwrap_or([0; 3])),
                    };
                    let started = device.settings().debug.contains(Debug::PROFILE).then(Instant::now);
                    pool.dispatch(device, pipeline, (list, *resources), base, count);
                    if let Some(started) = started {
                        eprintln!("cranepipe: dispatch of {count:?} workgroups: {:.2?}", started.elapsed());
                    }
                    let invocations = count
                        .iter()
                        .fold(pipeline.invocations.into(), |all: u64, &count| all.wrapping_mul(count.into()));
                    self.queries.tally().iter().for_each(|tally| tally.add(Counter::ComputeInvocations, invocations));
                }
                Command::Transfer(transfer) => pool.transfer(device, transfer),
                Command::CopyBuffer { source, destination } => pool.copy(source, destination),
                Command::FillBuffer(destination, word) => pool.fill(destination, *word),
                Command::UpdateBuffer(destination, bytes) => destination.write(bytes),
                Command::Signal(signal, value) => device.signal(signal, *value),
                Command::WaitForSignal(signal, value) => drop(device.wait(Duration::MAX, || signal.value() >= *value)),
                Command::ResetQueries(pool, queries) => pool.reset(queries.clone()),
                Command::BeginQuery(pool, query, stream) => self.queries.begin(pool, *query, views, *stream),
                Command::EndQuery(pool, query) => self.queries.end(pool, *query),
                Command::WriteTimestamp(pool, query) => self.queries.timestamp(pool, *query, views),
                Command::CopyQueries(pool, results) => drop(pool.write_results(results)),
                Command::SetCondition(condition) => {
                    self.skipping =
                        condition.is_some_and(|(word, inverted)| (word.read::<u32>(0) == Some(0)) != inverted);
                }
                Command::Execute(secondary) => self.list(secondary),
            }
        }
        if self.pass.is_none() {
            self.queries.publish(&self.renderer.device);
        }
    }

    unsafe fn draw(&mut self, list: &'a CommandList, bindings: DrawBindings, draw: Draw, draw_index: u32) {
        if let Some(pass) = &mut self.pass {
            // SAFETY: passed on to the caller.
            unsafe { pass.draw(self.renderer, list, bindings, draw, draw_index, self.queries.tally()) };
        }
    }

    unsafe fn draw_indirect(&mut self, list: &'a CommandList, bindings: DrawBindings, draws: &IndirectDraws) {
        // SAFETY: passed on to the caller.
        unsafe {
            let count =
                draws.count_buffer.map_or(draws.count, |buffer| buffer.read::<u32>(0).unwrap_or(0).min(draws.count));
            for index in 0..count {
                let offset = u64::from(index) * u64::from(draws.stride);
                let words = match draws.indexed {
                    true => draws.buffer.read::<[u32; 5]>(offset),
                    false => draws
                        .buffer
                        .read::<[u32; 4]>(offset)
                        .map(|[count, instances, first, base]| [count, instances, first, 0, base]),
                };
                let Some([count, instances, first, vertex_offset, first_instance]) = words else { return };
                let draw = Draw {
                    indexed: draws.indexed,
                    count,
                    first,
                    vertex_offset: vertex_offset as i32,
                    instances,
                    first_instance,
                };
                self.draw(list, bindings, draw, index);
            }
        }
    }
}
