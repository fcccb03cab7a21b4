//! Where generated code finds its data.
//!
//! - A *batch* is rows of 16 words: a [`BatchHeader`], then the inputs and outputs where the [`Host`] wants them.
//! - The *workspace* belongs to one thread. It holds whatever is the same for a whole draw (descriptors, the parts of
//!   uniform buffers that are read at constant offsets, values computed from those), and scratch memory.
//! - The program's *data* holds its constants. So the code has no relocations.

use cranepipe_ir::{Binding, Interpolation, Memory, Port, Sampling, Source, TextureOp};

pub const LANES: usize = 16;
pub const ROW_BYTES: usize = 4 * LANES;
pub(crate) const ALL_LANES: u32 = (1 << LANES) - 1;
pub(crate) const MAX_PUSH_CONSTANT_BYTES: u32 = 256;

/// The start of a batch's row 0. Each mask has a bit for each lane.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct BatchHeader {
    /// The invocations that run. It is not empty.
    pub running: u32,
    /// Those that are not helpers. A fragment shader clears the bits of the fragments that it discards.
    pub covered: u32,
    /// In a compute shader, the barrier after which the batch goes on.
    pub resume: u32,
}

impl BatchHeader {
    #[inline(always)]
    pub fn read(row: &[u32; LANES]) -> BatchHeader {
        BatchHeader { running: row[0], covered: row[1], resume: row[2] }
    }

    #[inline(always)]
    pub fn write(self, row: &mut [u32; LANES]) {
        row[..3].copy_from_slice(&[self.running, self.covered, self.resume]);
    }
}

/// The built-in inputs that are the same for a whole draw or dispatch.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct DrawValues {
    pub base_vertex: u32,
    pub base_instance: u32,
    pub draw_index: u32,
    pub view_index: u32,
    pub workgroups: [u32; 3],
}

/// The start of a workspace.
#[repr(C, align(64))]
pub(crate) struct WorkspaceHeader {
    pub draw: DrawValues,
    pub workgroup: [u32; 3],
    /// Loops end when the word there is not zero.
    pub stop: *const u32,
    /// For taking vectors apart.
    pub scratch: [Row; 7],
}

#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(crate) struct Row(pub [u32; LANES]);

/// The conventions of the code that runs a program.
pub trait Host {
    /// The rows of a batch, with the header.
    fn rows(&self) -> u32;
    /// An input without a row reads as zero.
    fn input_row(&self, port: Port, interpolation: Interpolation, sampling: Sampling) -> Option<u32>;
    /// An output without a row is dropped.
    fn output_row(&self, port: Port) -> Option<u32>;
    /// The rows of a [`Memory::Input`] or [`Memory::Output`], one for each vertex. Accesses are clamped to them.
    fn vertex_rows(&self, _: Memory) -> Option<std::ops::RangeInclusive<u32>> {
        None
    }

    /// The size of the operands of a view's routine, which is called as `routine(view, sampler, operands, request,
    /// mask)`.
    fn texture_operand_bytes(&self) -> u32;
    /// Where the rows of an operand start. The result replaces [`Source::Data`].
    fn texture_operand(&self, source: Source) -> u32;
    fn texture_request(&self, op: &TextureOp) -> u32;
    /// With these, some fetches need no call.
    fn view_fields(&self) -> Option<ViewFields> {
        None
    }
}

/// Where a view describes its first level, as offsets into it. A row must be readable after each texel.
#[derive(Clone, Copy, Debug)]
pub struct ViewFields {
    pub base: i32,
    /// Of three words.
    pub extent: i32,
    /// Of the 64-bit distances between rows and between slices.
    pub pitches: [i32; 2],
    /// Of a word that is one of the next two, if the texels are that simple.
    pub packing: i32,
    /// The first component is the texel's only word.
    pub one_word: u32,
    /// The components are the texel's four bytes, as shares of 255.
    pub four_bytes: u32,
}

/// A binding that a program reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, borsh::BorshSerialize, borsh::BorshDeserialize)]
pub struct BindingUse {
    pub binding: Binding,
    pub is_buffer: bool,
}

/// What is copied into a workspace from one of the program's bindings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, borsh::BorshSerialize, borsh::BorshDeserialize)]
pub(crate) enum Import {
    /// The descriptor of this element.
    Descriptor(u32),
    /// The address of the descriptors, and the index of the last.
    Array,
    /// A row's worth of an element's buffer, from this offset.
    Bytes { element: u32, offset: u32 },
}

/// What a program needs besides its code.
#[derive(Clone, Debug, Default, borsh::BorshSerialize, borsh::BorshDeserialize)]
pub(crate) struct Needs {
    pub bindings: Vec<BindingUse>,
    /// The index in `bindings`, what to copy, and the offset in the workspace.
    pub imports: Vec<(u32, Import, u32)>,
    pub push_constant_offset: u32,
    pub push_constant_bytes: u32,
    pub workspace_bytes: usize,
    /// The code must be called with a count of zero before the first batch of a draw.
    pub has_preamble: bool,
    pub data: Vec<u32>,
}
