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
}

/// One 32-bit component of an input or output. Booleans cross it as 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, borsh::BorshSerialize, borsh::BorshDeserialize)]
pub enum Port {
    Location {
        location: u8,
        component: u8,
    },
    /// A component of the second source of dual-source blending.
    SecondColor {
        component: u8,
    },
    /// A component of a built-in vector, or an element of a built-in array.
    Builtin(Builtin, u8),
}

/// `1.x` for a location, `Position.x` for a built-in. Past the fourth, an array's elements have their number.
impl std::fmt::Display for Port {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let (name, component) = match *self {
            Port::Location { location, component } => (location.to_string(), component),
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
