//! Fixed-function state: one plain struct, whether a pipeline or a command set it.
//!
//! The enums that have an `ALL` list their variants in the order of Vulkan's values.

pub use cranepipe_texel::CompareOp;
use cranepipe_texel::Format;
use smallvec::SmallVec;

use crate::limits::{MAX_COLOR_ATTACHMENTS, MAX_VERTEX_BINDINGS};

macro_rules! listed_enum {
    ($($(#[$doc:meta])* $name:ident { $first:ident $(, $variant:ident)* $(,)? })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub enum $name { #[default] $first, $($variant),* }

        impl $name {
            pub const ALL: &[$name] = &[$name::$first, $($name::$variant),*];
        }
    )*};
}

listed_enum! {
    Topology {
        PointList, LineList, LineStrip, TriangleList, TriangleStrip, TriangleFan,
        LineListWithAdjacency, LineStripWithAdjacency, TriangleListWithAdjacency, TriangleStripWithAdjacency,
        PatchList,
    }
    PolygonMode { Fill, Line, Point }
    CullMode { None, Front, Back, Both }
    FrontFace { CounterClockwise, Clockwise }
    /// The default is rectangular.
    LineMode { Default, Rectangular, Bresenham, Smooth }
    /// What the constant of a depth bias counts: steps of the format, those of a fixed-point one, or whole depths.
    BiasUnit { Format, FixedPoint, One }
    StencilOp { Keep, Zero, Replace, IncrementClamp, DecrementClamp, Invert, IncrementWrap, DecrementWrap }
    BlendFactor {
        Zero, One, SrcColor, OneMinusSrcColor, DstColor, OneMinusDstColor, SrcAlpha, OneMinusSrcAlpha, DstAlpha,
        OneMinusDstAlpha, ConstantColor, OneMinusConstantColor, ConstantAlpha, OneMinusConstantAlpha, SrcAlphaSaturate,
        Src1Color, OneMinusSrc1Color, Src1Alpha, OneMinusSrc1Alpha,
    }
    BlendOp { Add, Subtract, ReverseSubtract, Min, Max }
    /// Bits 0 to 3 of a variant's number are its results for the source and destination bits 11, 10, 01 and 00.
    LogicOp {
        Clear, And, AndReverse, Copy, AndInverted, NoOp, Xor, Or, Nor, Equivalent, Invert, OrReverse, CopyInverted,
        OrInverted, Nand, Set,
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Viewport {
    pub x: f32,
    pub y: f32,
    pub width: f32,
    pub height: f32,
    pub min_depth: f32,
    pub max_depth: f32,
}

/// A rectangle of pixels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rect {
    pub x: i32,
    pub y: i32,
    pub width: u32,
    pub height: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VertexAttribute {
    pub location: u32,
    pub binding: u32,
    pub format: Format,
    pub offset: u32,
    /// `None` steps with the vertex. Otherwise it steps once in this many instances, and never for 0.
    pub instance_divisor: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct DepthBias {
    pub constant: f32,
    pub clamp: f32,
    pub slope: f32,
    pub unit: BiasUnit,
    /// The unit is the smallest that the format has, even if rounding can lose it.
    pub exact: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LineStipple {
    pub factor: u32,
    pub pattern: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StencilOps {
    pub fail: StencilOp,
    pub pass: StencilOp,
    pub depth_fail: StencilOp,
    pub compare: CompareOp,
}

/// How one sum of blending is made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BlendEquation {
    pub src: BlendFactor,
    pub dst: BlendFactor,
    pub op: BlendOp,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Blend {
    pub color: BlendEquation,
    pub alpha: BlendEquation,
}

macro_rules! graphics_state {
    ($($(#[$doc:meta])* $flag:ident $field:ident: $type:ty = $default:expr,)*) => {
        /// Pairs hold the front face's value, then the back face's.
        #[derive(Clone, Debug, PartialEq)]
        pub struct GraphicsState {
            $($(#[$doc])* pub $field: $type,)*
        }

        impl Default for GraphicsState {
            fn default() -> Self {
                GraphicsState { $($field: $default,)* }
            }
        }

        #[expect(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Position { $($flag,)* }

        bitflags::bitflags! {
            /// The fields of [`GraphicsState`] that commands set instead of the pipeline.
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
            pub struct Dynamic: u64 {
                $(const $flag = 1 << Position::$flag as u32;)*
            }
        }

        impl GraphicsState {
            /// Copies some fields from `other`.
            pub fn take(&mut self, other: &GraphicsState, fields: Dynamic) {
                $(if fields.contains(Dynamic::$flag) { self.$field.clone_from(&other.$field); })*
            }
        }
    };
}

graphics_state! {
    ATTRIBUTES attributes: SmallVec<[VertexAttribute; 4]> = SmallVec::new(),
    /// By binding.
    STRIDES strides: [u16; MAX_VERTEX_BINDINGS] = [0; MAX_VERTEX_BINDINGS],
    TOPOLOGY topology: Topology = Topology::TriangleList,
    PRIMITIVE_RESTART primitive_restart: bool = false,
    PATCH_VERTICES patch_vertices: u32 = 1,
    /// The origin of the tessellation domain is where OpenGL has it.
    LOWER_LEFT_DOMAIN lower_left_domain: bool = false,
    RASTERIZATION_STREAM rasterization_stream: u32 = 0,
    VIEWPORTS viewports: SmallVec<[Viewport; 1]> = SmallVec::new(),
    SCISSORS scissors: SmallVec<[Rect; 1]> = SmallVec::new(),
    /// Clip space has depths from -1 to 1, as in OpenGL.
    NEGATIVE_ONE_TO_ONE negative_one_to_one: bool = false,
    DEPTH_CLAMP depth_clamp: bool = false,
    /// `None` clips unless depth is clamped.
    DEPTH_CLIP depth_clip: Option<bool> = None,
    RASTERIZER_DISCARD rasterizer_discard: bool = false,
    POLYGON_MODE polygon_mode: PolygonMode = PolygonMode::Fill,
    CULL_MODE cull_mode: CullMode = CullMode::None,
    FRONT_FACE front_face: FrontFace = FrontFace::CounterClockwise,
    PROVOKING_LAST provoking_last: bool = false,
    DEPTH_BIAS_ENABLE depth_bias_enable: bool = false,
    DEPTH_BIAS depth_bias: DepthBias = DepthBias::default(),
    LINE_WIDTH line_width: f32 = 1.0,
    LINE_MODE line_mode: LineMode = LineMode::Default,
    LINE_STIPPLE_ENABLE line_stipple_enable: bool = false,
    LINE_STIPPLE line_stipple: LineStipple = LineStipple::default(),
    SAMPLES samples: u32 = 1,
    /// The fragment shader runs for each sample.
    SAMPLE_SHADING sample_shading: bool = false,
    SAMPLE_MASK sample_mask: u32 = u32::MAX,
    ALPHA_TO_COVERAGE alpha_to_coverage: bool = false,
    ALPHA_TO_ONE alpha_to_one: bool = false,
    DEPTH_TEST depth_test: bool = false,
    DEPTH_WRITE depth_write: bool = false,
    DEPTH_COMPARE depth_compare: CompareOp = CompareOp::Less,
    DEPTH_BOUNDS_TEST depth_bounds_test: bool = false,
    DEPTH_BOUNDS depth_bounds: [f32; 2] = [0.0, 1.0],
    STENCIL_TEST stencil_test: bool = false,
    STENCIL_OPS stencil_ops: [StencilOps; 2] = [StencilOps {
        fail: StencilOp::Keep, pass: StencilOp::Keep, depth_fail: StencilOp::Keep, compare: CompareOp::Always,
    }; 2],
    STENCIL_COMPARE_MASK stencil_compare_mask: [u8; 2] = [u8::MAX; 2],
    STENCIL_WRITE_MASK stencil_write_mask: [u8; 2] = [u8::MAX; 2],
    STENCIL_REFERENCE stencil_reference: [u8; 2] = [0; 2],
    LOGIC_OP_ENABLE logic_op_enable: bool = false,
    LOGIC_OP logic_op: LogicOp = LogicOp::Copy,
    BLEND_ENABLE blend_enable: [bool; MAX_COLOR_ATTACHMENTS] = [false; MAX_COLOR_ATTACHMENTS],
    BLEND blend: [Blend; MAX_COLOR_ATTACHMENTS] = Default::default(),
    COLOR_WRITE_ENABLE color_write_enable: [bool; MAX_COLOR_ATTACHMENTS] = [true; MAX_COLOR_ATTACHMENTS],
    /// The output of the fragment shader that each attachment takes. One that is out of range leaves it alone.
    COLOR_LOCATIONS color_locations: [u8; MAX_COLOR_ATTACHMENTS] = std::array::from_fn(|attachment| attachment as u8),
    /// Red is bit 0.
    COLOR_WRITE_MASK color_write_mask: [u8; MAX_COLOR_ATTACHMENTS] = [0xf; MAX_COLOR_ATTACHMENTS],
    BLEND_CONSTANTS blend_constants: [f32; 4] = [0.0; 4],
}
