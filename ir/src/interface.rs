//! What a shader exchanges with the stages around it.

/// A built-in input or output, named as in SPIR-V.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, borsh::BorshSerialize, borsh::BorshDeserialize)]
pub enum Builtin {
    Position,
    PointSize,
    ClipDistance,
    CullDistance,
    VertexIndex,
    InstanceIndex,
    BaseVertex,
    BaseInstance,
    DrawIndex,
    ViewIndex,
    PrimitiveId,
    Layer,
    ViewportIndex,
    FragCoord,
    PointCoord,
    FrontFacing,
    SampleId,
    SamplePosition,
    SampleMask,
    FragDepth,
    FragStencilRef,
    HelperInvocation,
    NumWorkgroups,
    WorkgroupId,
    LocalInvocationId,
    LocalInvocationIndex,
    /// Lowered to [`Builtin::WorkgroupId`] and [`Builtin::LocalInvocationId`].
    GlobalInvocationId,
    SubgroupId,
    SubgroupLocalInvocationId,
    /// In a tessellation control shader it is lowered to [`Builtin::SubgroupId`]: a subgroup is the same invocation of
    /// several patches.
    InvocationId,
    PatchVertices,
    TessCoord,
    TessLevelOuter,
    TessLevelInner,
    /// In lowered form, how many vertices a geometry shader emitted.
    EmittedVertices,
    /// In lowered form, an emitted vertex's stream, plus `STREAMS << s` for each stream `s` that had an unfinished strip.
    EmitTag,
}

/// The vertex streams of a geometry shader, and the buffers of transform feedback.
pub const STREAMS: usize = 4;

/// One 32-bit component of an input or output. Booleans cross it as 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, borsh::BorshSerialize, borsh::BorshDeserialize)]
pub enum Port {
    Location {
        location: u8,
        component: u8,
    },
    /// A component of the second sources of dual-source blending, which have four for each location.
    SecondColor {
        component: u8,
    },
    /// A component of a built-in vector, or an element of a built-in array.
    Builtin(Builtin, u8),
    /// A location that a whole patch has once.
    Patch {
        location: u8,
        component: u8,
    },
}

impl Port {
    /// The port so many components further on.
    #[must_use]
    pub fn advanced(mut self, by: u32) -> Port {
        match &mut self {
            Port::Location { location, component } | Port::Patch { location, component } => {
                let sum = component.saturating_add(by as u8);
                (*location, *component) = (location.saturating_add(sum / 4), sum % 4);
            }
            Port::SecondColor { component } | Port::Builtin(_, component) => {
                *component = component.saturating_add(by as u8)
            }
        }
        self
    }

    /// The port of what follows a scalar or vector of so many words. Built-in arrays are compact.
    #[must_use]
    pub fn after(self, words: u32) -> Port {
        self.advanced(if matches!(self, Port::Builtin(..)) { words } else { words.next_multiple_of(4) })
    }

    /// Whether each vertex of a primitive or patch has its own.
    pub fn is_per_vertex(self) -> bool {
        use Builtin::*;
        matches!(self, Port::Location { .. } | Port::Builtin(Position | PointSize | ClipDistance | CullDistance, _))
    }

    pub fn is_per_patch(self) -> bool {
        matches!(self, Port::Patch { .. } | Port::Builtin(Builtin::TessLevelOuter | Builtin::TessLevelInner, _))
    }
}

/// `1.x` for a location, `Position.x` for a built-in. Past the fourth, an array's elements have their number.
impl std::fmt::Display for Port {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let (name, component) = match *self {
            Port::Location { location, component } => (location.to_string(), component),
            Port::Patch { location, component } => (format!("Patch{location}"), component),
            Port::SecondColor { component } => ("SecondColor".to_owned(), component),
            Port::Builtin(builtin, component) => (format!("{builtin:?}"), component),
        };
        match ["x", "y", "z", "w"].get(usize::from(component)) {
            Some(letter) => write!(f, "{name}.{letter}"),
            None => write!(f, "{name}.{component}"),
        }
    }
}

/// How a fragment shader's input varies across a primitive.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, borsh::BorshSerialize, borsh::BorshDeserialize,
)]
pub enum Interpolation {
    #[default]
    Perspective,
    Linear,
    Flat,
}

/// Where in the pixel a fragment shader's input is evaluated.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, borsh::BorshSerialize, borsh::BorshDeserialize,
)]
pub enum Sampling {
    #[default]
    Center,
    Centroid,
    Sample,
}

/// The decorations of an input or output variable, or of a member of its block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Interface {
    /// Where its first component lies.
    pub port: Port,
    pub interpolation: Interpolation,
    pub sampling: Sampling,
    /// Every shader that computes it by the same expression must get the same bits.
    pub invariant: bool,
}

/// An output that transform feedback writes to a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Capture {
    pub port: Port,
    pub stream: u8,
    pub buffer: u8,
    /// In bytes: its place in a vertex, and the distance between the buffer's vertices.
    pub offset: u32,
    pub stride: u32,
}
