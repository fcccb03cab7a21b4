//! What the passes are told about the machine and the pipeline.

use std::collections::{BTreeMap, BTreeSet};

use cranepipe_ir::{Binding, Mode, Port};

/// The default describes cranepipe's own back end.
#[derive(Clone, Debug)]
pub struct Target {
    pub unrolling: UnrollOptions,
    /// The ports that the next stage reads. Other outputs are dropped; `None` keeps all.
    pub live_outputs: Option<BTreeSet<Port>>,
    /// How many descriptors the bindings have whose arrays are declared without a length. One if not listed.
    pub descriptor_counts: BTreeMap<Binding, u32>,
    /// The samples in a pixel, at the standard positions.
    pub samples: u32,
    /// Whether a sampler may filter anisotropically.
    pub anisotropy: bool,
    /// Gives fragment shaders a window origin at the lower left.
    pub flip_y: Option<FlipY>,
    /// Prints the shader to standard error after each pass that changed it.
    pub dump: bool,
    /// Prints the time of each pass to standard error.
    pub time: bool,
}

impl Default for Target {
    fn default() -> Self {
        Target {
            unrolling: UnrollOptions::default(),
            live_outputs: None,
            descriptor_counts: BTreeMap::new(),
            samples: 1,
            anisotropy: false,
            flip_y: None,
            dump: false,
            time: false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FlipY {
    /// Where the push constants hold the height of the framebuffer, as a float.
    pub height_offset: u32,
}

/// Costs are in instructions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnrollOptions {
    /// Loops that index an array of one of these modes are unrolled whatever they cost.
    pub force_indirect_unrolling: Vec<Mode>,
    /// So are loops that index an array of textures or samplers, even if the source says not to.
    pub force_indirect_unrolling_sampler: bool,
    /// The most trips of a loop that is unrolled without being forced.
    pub max_trips: u32,
    /// The most that such a loop may cost once unrolled.
    pub max_cost: u32,
    /// The same for a loop that asks for it, or whose unrolling takes a local array out of memory.
    pub max_wanted_cost: u32,
    /// The most that unrolling may add to a shader. Forced unrolling may add as much again.
    pub max_growth: u32,
}

impl Default for UnrollOptions {
    fn default() -> Self {
        UnrollOptions {
            force_indirect_unrolling: Vec::new(),
            force_indirect_unrolling_sampler: true,
            max_trips: 32,
            max_cost: 320,
            max_wanted_cost: 2048,
            max_growth: 50_000,
        }
    }
}
