//! The call from shader code: what is asked of a view, and with which operands.

use bitflags::bitflags;
use bytemuck::{Pod, Zeroable};

use crate::Lanes;

/// The operands and the result of a request. Only `texel` is ever changed.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Operands {
    /// The result, or the data to write. Scalars are in the first component.
    pub texel: [Lanes; 4],
    /// The position, then the layer. The integer coordinates of a cube are x, y and face-layer.
    pub coord: [Lanes; 4],
    pub reference: Lanes,
    /// A level or a bias: a float for sampling, an integer for fetches and sizes.
    pub lod: Lanes,
    pub min_lod: Lanes,
    pub ddx: [Lanes; 3],
    pub ddy: [Lanes; 3],
    /// In texels.
    pub offset: [Lanes; 3],
    pub sample: Lanes,
    pub expected: Lanes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Atomic {
    Load,
    Exchange,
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

impl Atomic {
    pub const ALL: [Atomic; 14] = {
        use Atomic::*;
        [Load, Exchange, CompareExchange, IAdd, IMin, IMax, UMin, UMax, And, Or, Xor, FAdd, FMin, FMax]
    };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Filters at [`Has::LOD`] or by [`Has::GRADIENTS`], or else by each quad's coarse differences.
    Sample,
    /// This component of the four texels that a linear filter would read.
    Gather(u8),
    /// The level that would be read, and the level of detail before clamping.
    QueryLod,
    /// One texel at integer coordinates. Outside the view, its bytes read as zero.
    Fetch,
    Write,
    /// Returns the old scalar.
    Atomic(Atomic),
    /// The extent at a level, then the number of layers (or cubes) if the view is arrayed.
    Size,
    Levels,
    Samples,
}

bitflags! {
    /// The optional operands that a request has.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Has: u32 {
        /// `lod` is a level.
        const LOD = 1 << 8;
        /// `lod` is a bias.
        const BIAS = 1 << 9;
        const MIN_LOD = 1 << 10;
        const GRADIENTS = 1 << 11;
        const REFERENCE = 1 << 12;
        const OFFSET = 1 << 13;
        const SAMPLE = 1 << 14;
        /// The coordinates end with a layer. Without it, an arrayed view is read at its first layer.
        const LAYER = 1 << 15;
    }
}

/// A [`Kind`] and its [`Has`] in one word. Every word is a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Request(pub u32);

impl Request {
    pub const fn new(kind: Kind, has: Has) -> Request {
        let (tag, detail) = match kind {
            Kind::Sample => (0, 0),
            Kind::Gather(component) => (1, component % 4),
            Kind::QueryLod => (2, 0),
            Kind::Fetch => (3, 0),
            Kind::Write => (4, 0),
            Kind::Atomic(op) => (5, op as u8),
            Kind::Size => (6, 0),
            Kind::Levels => (7, 0),
            Kind::Samples => (8, 0),
        };
        Request(tag | (detail as u32) << 4 | has.bits())
    }

    #[inline(always)]
    pub fn kind(self) -> Kind {
        let detail = self.0 as u8 >> 4;
        match self.0 & 15 {
            0 => Kind::Sample,
            1 => Kind::Gather(detail % 4),
            2 => Kind::QueryLod,
            3 => Kind::Fetch,
            4 => Kind::Write,
            5 => Kind::Atomic(Atomic::ALL[usize::from(detail) % Atomic::ALL.len()]),
            6 => Kind::Size,
            7 => Kind::Levels,
            _ => Kind::Samples,
        }
    }

    #[inline(always)]
    pub(crate) const fn is(self, kind: Kind) -> bool {
        self.0 & 15 == Request::new(kind, Has::empty()).0 & 15
    }

    /// Whether any of these operands is present.
    #[inline(always)]
    pub const fn has(self, operands: Has) -> bool {
        self.0 & operands.bits() != 0
    }
}
