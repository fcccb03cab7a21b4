//! Tracks bound state, and writes a [`CommandList`].

use std::ops::Range;
use std::sync::Arc;

use cranepipe_texel::Transfer;

use crate::command::{BoundSet, Command, DrawBindings, DrawState, Groups, Resources};
use crate::limits::{MAX_PUSH_CONSTANT_BYTES, MAX_SETS, MAX_VERTEX_BINDINGS, STREAMS};
use crate::pipeline::ResourceUse;
use crate::state::GraphicsState;
use crate::{
    BufferRange, ByteCounters, CapturedDraw, ClearRect, ClearTarget, CommandList, ComputePipeline, DescriptorSet, Draw,
    Error, GraphicsPipeline, IndexType, IndirectDraws, QueryPool, QueryResults, Rendering, Signal, reserve,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BindPoint {
    Graphics,
    Compute,
}

bitflags::bitflags! {
    /// What changed since the last draw.
    #[derive(Clone, Copy, Debug)]
    struct Stale: u8 {
        const STATE = 1;
        const SETS = 2;
        const PUSH_CONSTANTS = 4;
        const VERTEX_BUFFERS = 8;
    }
}

/// Records commands with the meanings that Vulkan gives them. A draw or dispatch without a pipeline does nothing, as
/// does a draw outside a render pass.
#[derive(Debug)]
pub struct Recorder {
    list: CommandList,
    graphics: Option<Arc<GraphicsPipeline>>,
    compute: Option<Arc<ComputePipeline>>,
    dynamic_state: GraphicsState,
    sets: [[BoundSet; MAX_SETS]; 2],
    push_constants: [u8; MAX_PUSH_CONSTANT_BYTES],
    vertex_buffers: [BufferRange; MAX_VERTEX_BINDINGS],
    feedback_buffers: [BufferRange; STREAMS],
    last_draw: DrawBindings,
    stale: Stale,
    /// Commands were dropped for lack of memory.
    failed: bool,
}

impl Default for Recorder {
    fn default() -> Recorder {
        Recorder {
            list: CommandList { index_buffers: vec![(BufferRange::EMPTY, IndexType::U32)], ..CommandList::default() },
            graphics: None,
            compute: None,
            dynamic_state: GraphicsState::default(),
            sets: [[BoundSet::EMPTY; MAX_SETS]; 2],
            push_constants: [0; MAX_PUSH_CONSTANT_BYTES],
            vertex_buffers: [BufferRange::EMPTY; MAX_VERTEX_BINDINGS],
            feedback_buffers: [BufferRange::EMPTY; STREAMS],
            last_draw: DrawBindings::default(),
            stale: Stale::all(),
            failed: false,
        }
    }
}

impl Recorder {
    pub fn finish(self) -> Result<Arc<CommandList>, Error> {
        if self.failed { Err(Error::OutOfHostMemory) } else { reserve::check().map(|()| Arc::new(self.list)) }
    }

    fn push(&mut self, command: Command) {
        self.list.commands.push(command);
        if self.list.commands.len().is_multiple_of(COMMANDS_PER_CHECK)
            && !(self.list.make_room(COMMANDS_PER_CHECK) && reserve::check().is_ok())
        {
            *self = Recorder { failed: true, ..Recorder::default() };
        }
    }

    pub fn bind_graphics_pipeline(&mut self, pipeline: &Arc<GraphicsPipeline>) {
        if !self.graphics.as_ref().is_some_and(|bound| Arc::ptr_eq(bound, pipeline)) {
            self.graphics = Some(pipeline.clone());
            self.stale = Stale::all();
        }
    }

    pub fn bind_compute_pipeline(&mut self, pipeline: &Arc<ComputePipeline>) {
        self.compute = Some(pipeline.clone());
    }

    /// The values for whichever fields a pipeline leaves dynamic.
    pub fn dynamic_state(&mut self) -> &mut GraphicsState {
        self.stale |= Stale::STATE | Stale::VERTEX_BUFFERS;
        &mut self.dynamic_state
    }

    /// The set must outlive the commands, and have a layout that is compatible with the pipelines that use it.
    pub fn bind_set(&mut self, point: BindPoint, index: u32, set: &DescriptorSet, dynamic_offsets: &[u32]) {
        let first_moved = self.list.moved_buffers.len() as u32;
        let moved = set.layout().dynamic_buffers() as u32;
        if moved > 0 {
            self.list.moved_buffers.extend(set.moved_buffers(dynamic_offsets));
        }
        if let Some(bound) = self.sets[point as usize].get_mut(index as usize) {
            *bound = BoundSet { descriptors: set.descriptors(), first_moved, moved };
        }
        self.stale |= Stale::SETS;
    }

    /// Binds a set that the commands own.
    pub fn push_set(&mut self, point: BindPoint, index: u32, set: DescriptorSet) {
        self.bind_set(point, index, &set, &[]);
        self.list.pushed_sets.push(set);
    }

    pub fn push_constants(&mut self, offset: u32, bytes: &[u8]) {
        if let Some(place) = self.push_constants.get_mut(offset as usize..offset as usize + bytes.len()) {
            place.copy_from_slice(bytes);
        }
        self.stale |= Stale::PUSH_CONSTANTS;
    }

    pub fn bind_vertex_buffer(&mut self, binding: u32, buffer: BufferRange) {
        if let Some(bound) = self.vertex_buffers.get_mut(binding as usize) {
            *bound = buffer;
        }
        self.stale |= Stale::VERTEX_BUFFERS;
    }

    pub fn bind_index_buffer(&mut self, buffer: BufferRange, index_type: IndexType) {
        self.last_draw.index_buffer = append(&mut self.list.index_buffers, [(buffer, index_type)]);
    }

    pub fn begin_rendering(&mut self, rendering: Rendering) {
        self.push(Command::BeginRendering(Box::new(rendering)));
    }

    pub fn end_rendering(&mut self) {
        self.push(Command::EndRendering);
    }

    pub fn draw(&mut self, draw: Draw) {
        if let Some(bindings) = self.draw_bindings() {
            self.push(Command::Draw(bindings, draw));
        }
    }

    /// Shaders see the index of each draw.
    pub fn draw_many(&mut self, draws: Box<[Draw]>) {
        if let Some(bindings) = self.draw_bindings() {
            self.push(Command::Draws(bindings, draws));
        }
    }

    pub fn draw_indirect(&mut self, draws: IndirectDraws) {
        if let Some(bindings) = self.draw_bindings() {
            self.push(Command::DrawIndirect(bindings, Box::new(draws)));
        }
    }

    pub fn draw_captured(&mut self, draw: CapturedDraw) {
        if let Some(bindings) = self.draw_bindings() {
            self.push(Command::DrawCaptured(bindings, Box::new(draw)));
        }
    }

    pub fn bind_feedback_buffer(&mut self, binding: u32, buffer: BufferRange) {
        if let Some(bound) = self.feedback_buffers.get_mut(binding as usize) {
            *bound = buffer;
        }
    }

    /// Captures what is drawn from now on, after as many bytes of each buffer as its counter says.
    pub fn begin_feedback(&mut self, counters: ByteCounters) {
        self.push(Command::BeginFeedback(Box::new((self.feedback_buffers, counters))));
    }

    pub fn end_feedback(&mut self, counters: ByteCounters) {
        self.push(Command::EndFeedback(Box::new(counters)));
    }

    /// Copies into the list what changed since the last draw.
    fn draw_bindings(&mut self) -> Option<DrawBindings> {
        let pipeline = self.graphics.as_ref()?;
        let (list, last) = (&mut self.list, &mut self.last_draw);
        if self.stale.contains(Stale::STATE) {
            let mut state = pipeline.state.clone();
            state.take(&self.dynamic_state, pipeline.dynamic);
            let same = |other: &DrawState| Arc::ptr_eq(&other.pipeline, pipeline) && other.state == state;
            last.state = match list.states.iter().rev().take(RECENT_STATES).position(same) {
                Some(age) => (list.states.len() - 1 - age) as u32,
                None => append(&mut list.states, [DrawState { pipeline: pipeline.clone(), state }]),
            };
        }
        if self.stale.contains(Stale::SETS) {
            last.resources.sets = save_sets(list, &self.sets[BindPoint::Graphics as usize], pipeline.uses);
        }
        if self.stale.contains(Stale::PUSH_CONSTANTS) {
            last.resources.push_constants = save_push_constants(list, &self.push_constants, pipeline.uses);
        }
        if self.stale.contains(Stale::VERTEX_BUFFERS) {
            let buffers = list.states[last.state as usize].state.attributes.iter().map(|attribute| {
                self.vertex_buffers.get(attribute.binding as usize).copied().unwrap_or(BufferRange::EMPTY)
            });
            last.vertex_buffers = append(&mut list.vertex_buffers, buffers);
        }
        self.stale = Stale::empty();
        Some(*last)
    }

    /// `value` is as for [`Load::Clear`](crate::Load::Clear).
    pub fn clear_attachment(&mut self, target: ClearTarget, value: [u32; 4], rect: ClearRect) {
        self.push(Command::ClearAttachment(target, value, Box::new(rect)));
    }

    pub fn dispatch(&mut self, base: [u32; 3], count: [u32; 3]) {
        self.dispatch_groups(Groups::Direct { base, count });
    }

    pub fn dispatch_indirect(&mut self, buffer: BufferRange) {
        self.dispatch_groups(Groups::Indirect(buffer));
    }

    fn dispatch_groups(&mut self, groups: Groups) {
        let Some(pipeline) = self.compute.clone() else { return };
        let resources = Resources {
            sets: save_sets(&mut self.list, &self.sets[BindPoint::Compute as usize], pipeline.uses),
            push_constants: save_push_constants(&mut self.list, &self.push_constants, pipeline.uses),
        };
        self.push(Command::Dispatch(pipeline, resources, Box::new(groups)));
    }

    /// A copy, blit, clear or resolve of images.
    pub fn transfer(&mut self, transfer: Transfer) {
        self.push(Command::Transfer(Box::new(transfer)));
    }

    /// Copies as many bytes as the smaller range has.
    pub fn copy_buffer(&mut self, source: BufferRange, destination: BufferRange) {
        self.push(Command::CopyBuffer { source, destination });
    }

    /// Fills the whole words of the range.
    pub fn fill_buffer(&mut self, destination: BufferRange, word: u32) {
        self.push(Command::FillBuffer(destination, word));
    }

    pub fn update_buffer(&mut self, destination: BufferRange, bytes: &[u8]) {
        self.push(Command::UpdateBuffer(destination, bytes.into()));
    }

    /// Makes what was drawn so far visible to later draws. Outside a render pass, commands run in order anyway.
    pub fn barrier(&mut self) {
        self.push(Command::Barrier);
    }

    pub fn signal(&mut self, signal: &Arc<Signal>, value: u64) {
        self.push(Command::Signal(signal.clone(), value));
    }

    /// Waits until the signal has at least this value.
    pub fn wait_for_signal(&mut self, signal: &Arc<Signal>, value: u64) {
        self.push(Command::WaitForSignal(signal.clone(), value));
    }

    pub fn reset_queries(&mut self, pool: &Arc<QueryPool>, queries: Range<u32>) {
        self.push(Command::ResetQueries(pool.clone(), queries));
    }

    /// Only the primitives of transform feedback and those that are generated are counted in other streams than 0.
    pub fn begin_query(&mut self, pool: &Arc<QueryPool>, query: u32, stream: u32) {
        self.push(Command::BeginQuery(pool.clone(), query, stream));
    }

    pub fn end_query(&mut self, pool: &Arc<QueryPool>, query: u32) {
        self.push(Command::EndQuery(pool.clone(), query));
    }

    pub fn write_timestamp(&mut self, pool: &Arc<QueryPool>, query: u32) {
        self.push(Command::WriteTimestamp(pool.clone(), query));
    }

    pub fn copy_queries(&mut self, pool: &Arc<QueryPool>, results: QueryResults) {
        self.push(Command::CopyQueries(pool.clone(), Box::new(results)));
    }

    /// Skips later draws, dispatches and attachment clears if the buffer's first word is zero, or, when `inverted`,
    /// if it is not.
    pub fn begin_condition(&mut self, predicate: BufferRange, inverted: bool) {
        self.push(Command::SetCondition(Some((predicate, inverted))));
    }

    pub fn end_condition(&mut self) {
        self.push(Command::SetCondition(None));
    }

    /// Runs a secondary list, within the current render pass if there is one.
    pub fn execute(&mut self, list: Arc<CommandList>) {
        self.push(Command::Execute(list));
    }
}

/// How far back to look for an equal state, since programs often alternate between a few.
const RECENT_STATES: usize = 8;
/// How often to make sure that there is memory for more.
const COMMANDS_PER_CHECK: usize = 256;

/// Returns the index of the first new item.
fn append<T>(list: &mut Vec<T>, items: impl IntoIterator<Item = T>) -> u32 {
    let first = list.len() as u32;
    list.extend(items);
    first
}

fn save_sets(list: &mut CommandList, sets: &[BoundSet], uses: ResourceUse) -> u32 {
    append(&mut list.sets, sets[..uses.sets].iter().copied())
}

fn save_push_constants(list: &mut CommandList, bytes: &[u8], uses: ResourceUse) -> u32 {
    append(&mut list.push_constants, bytes[..uses.push_constant_bytes].iter().copied())
}
