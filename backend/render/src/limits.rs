//! The device's limits.

pub use cranepipe_ir::STREAMS;
pub use cranepipe_jit::MAX_BUFFER_RANGE;

/// The last is where shaders look up buffer device addresses.
pub const MAX_SETS: usize = 9;
pub const MAX_PUSH_CONSTANT_BYTES: usize = 256;
pub const MAX_COLOR_ATTACHMENTS: usize = 8;
pub const MAX_VERTEX_BINDINGS: usize = 32;
/// Locations of vertex attributes, and of the values passed between stages.
pub const MAX_LOCATIONS: usize = 32;
pub const MAX_VIEWPORTS: usize = 16;
/// Of clip distances, of cull distances, and of both together.
pub const MAX_CLIP_DISTANCES: usize = 8;
pub const MAX_PATCH_VERTICES: u32 = 32;
pub const MAX_TESSELLATION_LEVEL: u32 = 64;
pub const MAX_GEOMETRY_INVOCATIONS: u32 = 128;
/// That one invocation emits.
pub const MAX_GEOMETRY_VERTICES: u32 = 1024;
pub const MAX_FRAMEBUFFER_SIZE: u32 = 16384;
pub const MAX_POINT_SIZE: f32 = 1024.0;
pub const MAX_LINE_WIDTH: f32 = 256.0;
pub const SUBPIXEL_BITS: u32 = 8;
pub const SAMPLE_COUNTS: [usize; 3] = [1, GROUP_SAMPLES, 2 * GROUP_SAMPLES];
/// The most samples of a pixel that are drawn together.
pub const GROUP_SAMPLES: usize = 4;
pub const MAX_WORKGROUP_INVOCATIONS: u32 = 1024;
pub const MAX_SHARED_BYTES: u32 = 65536;
pub const SUBGROUP_SIZE: u32 = 16;
/// Along each axis of a dispatch. An indirect one with more is skipped, since it might never end.
pub const MAX_WORKGROUP_COUNT: u32 = 65_535;
