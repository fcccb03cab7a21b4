//! Operations on images: sampling, fetches, storage accesses and queries.

use crate::{AtomicOp, Binding, Number, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dim {
    D1,
    D2,
    D3,
    Cube,
    Buffer,
    /// An input attachment. The passes turn it into an arrayed 2D image that is read at the fragment's position.
    Subpass,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageType {
    pub dim: Dim,
    pub arrayed: bool,
    pub multisampled: bool,
    /// Read and written without a sampler.
    pub storage: bool,
    pub number: Number,
}

/// The constant name of a texture or a sampler. A combined image and sampler has the same slot for both.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Slot {
    /// An element of a binding's flattened array.
    Bound(Binding, u32),
    /// Whatever [`Op::Rebind`](crate::Op::Rebind) put there last.
    Spare(u8),
}

impl Slot {
    pub fn is_spare(self) -> bool {
        matches!(self, Slot::Spare(_))
    }
}

/// What a texture operation does. Texels have four 32-bit components.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TextureKind {
    /// Filters at an explicit level or gradients, or else by the quad's derivatives. A scalar with a reference.
    Sample,
    /// This component of the four texels that a linear filter would read.
    Gather(u8),
    /// The level that would be read, and the level of detail before clamping.
    QueryLod,
    /// One texel at integer coordinates, from a sampled or a storage image.
    Fetch,
    Write,
    /// Returns the old scalar.
    Atomic(AtomicOp),
    /// The extent at a level, then the number of layers (or cubes) if the image is arrayed.
    Size,
    Levels,
    Samples,
}

/// The role of an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    /// A deref of an image, until it is lowered to a slot.
    Texture,
    /// A deref of a sampler or a sampled image, until it is lowered to a slot.
    Sampler,
    /// The position, then the layer if the image is arrayed. Integer coordinates of a cube are x, y and face-layer.
    Coord,
    /// Divides the coordinates and the reference. Not in lowered form.
    Projector,
    Reference,
    Bias,
    /// A float for sampling, an integer for fetches and sizes.
    Lod,
    MinLod,
    Ddx,
    Ddy,
    /// In texels, for each dimension.
    Offset,
    SampleIndex,
    /// The texel to write, or an atomic operation's data.
    Data,
    /// What [`AtomicOp::CompareExchange`] expects.
    Expected,
}

impl Source {
    /// All roles, in the order of the operands.
    pub const ALL: [Source; 14] = {
        use Source::*;
        [
            Texture,
            Sampler,
            Coord,
            Projector,
            Reference,
            Bias,
            Lod,
            MinLod,
            Ddx,
            Ddy,
            Offset,
            SampleIndex,
            Data,
            Expected,
        ]
    };
}

/// The roles that an operation has operands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sources(u16);

impl Sources {
    pub fn contains(self, source: Source) -> bool {
        self.0 & (1 << source as u16) != 0
    }

    #[must_use]
    pub fn with(self, source: Source) -> Sources {
        Sources(self.0 | (1 << source as u16))
    }

    #[must_use]
    pub fn without(self, source: Source) -> Sources {
        Sources(self.0 & !(1 << source as u16))
    }

    pub fn iter(self) -> impl Iterator<Item = Source> {
        Source::ALL.into_iter().filter(move |&source| self.contains(source))
    }

    /// Where the operand with this role stands among the operands.
    pub fn position(self, source: Source) -> Option<usize> {
        self.contains(source).then(|| (self.0 & ((1 << source as u16) - 1)).count_ones() as usize)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TextureOp {
    pub kind: TextureKind,
    pub image: ImageType,
    pub sources: Sources,
    /// Replaces [`Source::Texture`] in lowered form.
    pub texture: Option<Slot>,
    /// Replaces [`Source::Sampler`] in lowered form.
    pub sampler: Option<Slot>,
}

impl TextureOp {
    pub fn operand(&self, args: &[Value], source: Source) -> Option<Value> {
        self.sources.position(source).map(|position| args[position])
    }

    pub fn slots(&self) -> impl Iterator<Item = Slot> + use<> {
        self.texture.into_iter().chain(self.sampler)
    }

    /// Whether it takes its level of detail from the derivatives of its coordinates.
    pub fn has_implicit_lod(&self) -> bool {
        matches!(self.kind, TextureKind::Sample | TextureKind::QueryLod)
            && !self.sources.contains(Source::Lod)
            && !self.sources.contains(Source::Ddx)
    }
}

impl Dim {
    /// The number of coordinates of a position, without the layer.
    pub fn coordinates(self) -> u8 {
        match self {
            Dim::D1 | Dim::Buffer => 1,
            Dim::D2 | Dim::Subpass => 2,
            Dim::D3 | Dim::Cube => 3,
        }
    }
}
