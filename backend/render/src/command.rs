//! Recorded commands. Each draw and dispatch names all the state that it needs, so threads can take them in any order.

use std::ops::Range;
use std::sync::Arc;

use cranepipe_jit::Descriptor;
use cranepipe_texel::Transfer;

use crate::limits::{MAX_LOCATIONS, MAX_PUSH_CONSTANT_BYTES, MAX_SETS, STREAMS};
use crate::pass::feedback::ByteCounters;
use crate::state::GraphicsState;
use crate::{
    BufferRange, ClearRect, ClearTarget, ComputePipeline, DescriptorSet, GraphicsPipeline, QueryPool, QueryResults,
    Rendering, Signal,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IndexType {
    U8 = 1,
    U16 = 2,
    U32 = 4,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Draw {
    pub indexed: bool,
    /// Of vertices or indices.
    pub count: u32,
    pub first: u32,
    /// Added to each index.
    pub vertex_offset: i32,
    pub instances: u32,
    pub first_instance: u32,
}

/// Draws whose parameters are read from a buffer, in Vulkan's layout.
#[derive(Clone, Copy, Debug)]
pub struct IndirectDraws {
    pub indexed: bool,
    pub buffer: BufferRange,
    pub stride: u32,
    pub count: u32,
    /// Holds a count that can lower `count`.
    pub count_buffer: Option<BufferRange>,
}

/// A draw of as many vertices as transform feedback wrote.
#[derive(Clone, Copy, Debug)]
pub struct CapturedDraw {
    /// Holds a number of bytes, of which `offset` come before the first vertex.
    pub counter: BufferRange,
    pub offset: u32,
    pub stride: u32,
    pub instances: u32,
    pub first_instance: u32,
}

/// A descriptor set as it was bound.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BoundSet {
    pub descriptors: *const [Descriptor],
    /// Its part of [`CommandList::moved_buffers`].
    pub first_moved: u32,
    pub moved: u32,
}

// SAFETY: it is only an address; every access through it is unsafe.
unsafe impl Send for BoundSet {}
// SAFETY: as above.
unsafe impl Sync for BoundSet {}

impl BoundSet {
    pub const EMPTY: BoundSet = BoundSet { descriptors: &[], first_moved: 0, moved: 0 };
}

/// Where the resources of a draw or dispatch start in its list's arrays.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Resources {
    pub sets: u32,
    pub push_constants: u32,
}

/// A graphics pipeline with the dynamic state filled in.
#[derive(Debug)]
pub(crate) struct DrawState {
    pub pipeline: Arc<GraphicsPipeline>,
    pub state: GraphicsState,
}

/// What was bound for a draw, as indices into its list's arrays.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct DrawBindings {
    pub state: u32,
    pub resources: Resources,
    /// One for each attribute of the state.
    pub vertex_buffers: u32,
    pub index_buffer: u32,
}

#[derive(Debug)]
pub(crate) enum Groups {
    Direct { base: [u32; 3], count: [u32; 3] },
    Indirect(BufferRange),
}

#[derive(Debug)]
pub(crate) enum Command {
    BeginRendering(Box<Rendering>),
    EndRendering,
    Draw(DrawBindings, Draw),
    /// Shaders see the index of each.
    Draws(DrawBindings, Box<[Draw]>),
    DrawIndirect(DrawBindings, Box<IndirectDraws>),
    DrawCaptured(DrawBindings, Box<CapturedDraw>),
    BeginFeedback(Box<([BufferRange; STREAMS], ByteCounters)>),
    EndFeedback(Box<ByteCounters>),
    ClearAttachment(ClearTarget, [u32; 4], Box<ClearRect>),
    Dispatch(Arc<ComputePipeline>, Resources, Box<Groups>),
    Transfer(Box<Transfer>),
    CopyBuffer {
        source: BufferRange,
        destination: BufferRange,
    },
    FillBuffer(BufferRange, u32),
    UpdateBuffer(BufferRange, Box<[u8]>),
    Barrier,
    Signal(Arc<Signal>, u64),
    WaitForSignal(Arc<Signal>, u64),
    ResetQueries(Arc<QueryPool>, Range<u32>),
    /// With its stream.
    BeginQuery(Arc<QueryPool>, u32, u32),
    EndQuery(Arc<QueryPool>, u32),
    WriteTimestamp(Arc<QueryPool>, u32),
    CopyQueries(Arc<QueryPool>, Box<QueryResults>),
    /// Draws, dispatches and clears are skipped if the word is zero, or, with the flag, if it is not.
    SetCondition(Option<(BufferRange, bool)>),
    Execute(Arc<CommandList>),
}

/// What a [`Recorder`](crate::Recorder) made. It can be submitted any number of times.
#[derive(Debug, Default)]
pub struct CommandList {
    pub(crate) commands: Vec<Command>,
    pub(crate) states: Vec<DrawState>,
    pub(crate) sets: Vec<BoundSet>,
    /// Dynamic buffers with their offsets applied.
    pub(crate) moved_buffers: Vec<Descriptor>,
    pub(crate) pushed_sets: Vec<DescriptorSet>,
    pub(crate) push_constants: Vec<u8>,
    pub(crate) vertex_buffers: Vec<BufferRange>,
    pub(crate) index_buffers: Vec<(BufferRange, IndexType)>,
}

impl CommandList {
    /// Grows the arrays ahead of this many more commands, since one that doubles may take more than the reserve has.
    pub(crate) fn make_room(&mut self, commands: usize) -> bool {
        fn grow<T>(items: &mut Vec<T>, commands: usize, per_command: usize) -> bool {
            items.try_reserve(items.len().min(commands * per_command)).is_ok()
        }
        grow(&mut self.commands, commands, 1)
            && grow(&mut self.states, commands, 1)
            && grow(&mut self.sets, commands, MAX_SETS)
            && grow(&mut self.moved_buffers, commands, MAX_SETS)
            && grow(&mut self.pushed_sets, commands, 1)
            && grow(&mut self.push_constants, commands, MAX_PUSH_CONSTANT_BYTES)
            && grow(&mut self.vertex_buffers, commands, MAX_LOCATIONS)
            && grow(&mut self.index_buffers, commands, 1)
    }
}
