//! The operations of instructions. Each comment lists the operands in order.

use crate::{AluOp, FunctionId, Interpolation, Port, Sampling, Slot, TextureKind, TextureOp, VariableId};

/// A place in the pipeline layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, borsh::BorshSerialize, borsh::BorshDeserialize)]
pub struct Binding {
    pub set: u32,
    pub binding: u32,
}

impl Binding {
    /// The device's table of buffers that the high word of a buffer device address indexes. Entry 0 is empty.
    pub const ALLOCATIONS: Binding = Binding { set: 8, binding: 0 };
    /// The length of that table.
    pub const MAX_ALLOCATIONS: u32 = 1 << 17;
}

/// Memory that lowered instructions address by a 32-bit byte offset.
///
/// The back end checks every access: components out of bounds read as zero or as other data of the same memory, and
/// writes out of bounds are dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Memory {
    /// A buffer. An access has one more operand, the last: the descriptor's index in the binding, which must be the
    /// same in all active invocations.
    Uniform(Binding),
    /// As [`Memory::Uniform`], but writable.
    Storage(Binding),
    PushConstant,
    /// The shader's own tables.
    Constant,
    Shared,
    Private,
    /// A port of the primitive or patch that an invocation is given, with a word for each vertex.
    Input(Port),
    /// The same for the vertices that a geometry shader emits, or the patch that control invocations make together.
    Output(Port),
}

/// How an atomic operation combines the old value with its data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtomicOp {
    /// Ignores the data.
    Load,
    Exchange,
    /// Stores the data if the old value equals a further operand, which follows the data.
    CompareExchange,
    IAdd,
    IMin,
    IMax,
    UMin,
    UMax,
    And,
    Or,
    Xor,
    FAdd,
    FMin,
    FMax,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Axis {
    X,
    Y,
}

/// Which invocations a subgroup's arithmetic combines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scan {
    /// All in the same aligned cluster of this many.
    Reduce(u8),
    Inclusive,
    Exclusive,
}

/// An operation across the active invocations of a subgroup, which has 16.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SubgroupOp {
    /// `(value)` as the first active invocation has it.
    ReadFirst,
    /// `(condition)`: a 32-bit word with a bit set for each active invocation where it holds.
    Ballot,
    /// `(value, invocation)`
    Shuffle,
    /// `(value)` combined by an associative operation.
    Combine(AluOp, Scan),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// A scalar's bits, extended by zeros.
    Constant(u64),
    Undef,
    /// A parameter or a result of a function, loop or `if`.
    Phi,
    /// `(value)`: what a phi becomes when a pass takes its construct apart. Not in lowered form.
    Move,
    Alu(AluOp),
    /// Native arithmetic on 64-bit floats in lowered form, where each is two operands or a vector: its low and high words.
    Double(AluOp),
    /// `(scalars…)`
    Vector,
    /// `(vector)`
    Extract(u8),
    /// `(arguments…)`, which may be derefs.
    Call(FunctionId),

    /// A deref of a whole variable.
    Variable(VariableId),
    /// `(deref)` of a struct.
    Member(u32),
    /// `(deref, 32-bit index)` of an array or a vector.
    Element,
    /// `(deref)` of a scalar or vector. Booleans stay booleans.
    Load,
    /// `(deref, value)` of a scalar or vector.
    Store,
    /// `(destination deref, source deref)` of the same shape; their layouts may differ.
    Copy,
    /// `(deref, data)`: returns the old value.
    DerefAtomic(AtomicOp),
    /// `(deref)` of an array without a length.
    ArrayLength,
    /// `(deref)` of a fragment input, evaluated at the centroid.
    InterpolateAtCentroid,
    /// `(deref, sample)`
    InterpolateAtSample,
    /// `(deref, offset)`, in pixels from the centre.
    InterpolateAtOffset,

    /// `(offset)`: consecutive components. The offset is a multiple of their size.
    Read(Memory),
    /// `(value, offset)`
    Write(Memory),
    /// `(word, offset)`: writes its low 8 or 16 bits. The offset is a multiple of their size.
    WriteNarrow(Memory, u8),
    /// `(data, offset)`: returns the old value. In lowered form, one of 64 bits is a vector of its low and high words.
    Atomic(Memory, AtomicOp),
    /// `(descriptor index)`: the size of a buffer in bytes.
    BufferSize(Memory),
    /// A 32-bit scalar. The qualifiers are the default ones for built-ins and outside fragment shaders.
    Input(Port, Interpolation, Sampling),
    /// `(value)`. Each port is written once, outside all control flow.
    Output(Port),

    /// The operands are those of [`TextureOp::sources`].
    Texture(TextureOp),
    /// `(index)`, the same in all active invocations: makes a [`Slot::Spare`] name that descriptor of the binding.
    Rebind(Slot, Binding),

    /// `(value)`: the difference to the neighbour in the quad. Unless `fine`, the first row or column serves for both.
    Derivative {
        axis: Axis,
        fine: bool,
    },
    /// `(condition)`: where it holds, the invocation ends and its fragment is dropped.
    Discard,
    /// `(condition)`: where it holds, the fragment is dropped and the invocation goes on as a helper.
    Demote,
    IsHelper,
    /// Waits for the whole workgroup, and orders memory accesses.
    Barrier,
    /// Orders memory accesses.
    Fence,
    Subgroup(SubgroupOp),
    /// Adds the outputs as a vertex to a stream. Not in lowered form.
    EmitVertex(u8),
    /// Ends a stream's strip. Not in lowered form.
    EndPrimitive(u8),
}

/// What a pass may do with an instruction. Each class allows less than the one before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    /// Depends on its operands alone, and may run anywhere.
    Pure,
    /// May be replaced by an equal instruction that dominates it, but not moved.
    Pinned,
    /// Depends on state that can change, or on which invocations are active. May go if it is unused.
    Varying,
    /// Has an effect.
    Effect,
}

impl Memory {
    pub fn is_read_only(self) -> bool {
        matches!(self, Memory::Uniform(_) | Memory::PushConstant | Memory::Constant | Memory::Input(_))
    }

    /// Whether invocations that run side by side see different words at the same offset.
    pub fn is_per_lane(self) -> bool {
        matches!(self, Memory::Private | Memory::Input(_) | Memory::Output(_))
    }

    /// Whether its accesses end in a descriptor's index.
    pub fn is_buffer(self) -> bool {
        matches!(self, Memory::Uniform(_) | Memory::Storage(_))
    }
}

impl Op {
    #[inline]
    pub fn class(&self) -> Class {
        use Op::*;
        match self {
            Constant(_) | Undef | Move | Alu(_) | Vector | Extract(_) | Input(..) | BufferSize(_) => Class::Pure,
            Variable(_) | Member(_) | Element | ArrayLength | Double(_) => Class::Pure,
            Read(memory) if memory.is_read_only() => Class::Pure,
            Derivative { .. } | InterpolateAtCentroid | InterpolateAtSample | InterpolateAtOffset => Class::Pinned,
            Phi | Load | Read(_) | IsHelper | Subgroup(_) => Class::Varying,
            Texture(texture) => match texture.kind {
                TextureKind::Write | TextureKind::Atomic(_) => Class::Effect,
                _ if texture.image.storage || texture.slots().any(Slot::is_spare) => Class::Varying,
                TextureKind::Size | TextureKind::Levels | TextureKind::Samples => Class::Pure,
                _ => Class::Pinned,
            },
            Call(_) | Store | Copy | DerefAtomic(_) | Write(_) | Atomic(..) | Output(_) | Rebind(..) => Class::Effect,
            WriteNarrow(..) | Discard | Demote | Barrier | Fence | EmitVertex(_) | EndPrimitive(_) => Class::Effect,
        }
    }
}
