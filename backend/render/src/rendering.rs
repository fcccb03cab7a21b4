//! What a render pass draws into.

use cranepipe_texel::{Resolve, Surface};
use smallvec::SmallVec;

use crate::state::Rect;

/// What an attachment holds when its pass begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Load {
    Keep,
    /// A colour, or a depth or stencil value in the first component, as shaders see it.
    Clear([u32; 4]),
}

/// One plane of an image, with the layers of the pass.
#[derive(Clone, Copy, Debug)]
pub struct Attachment {
    pub surface: Surface,
    pub load: Load,
    /// Without it, the surface may hold anything after the pass.
    pub store: bool,
    pub resolve: Option<(Surface, Resolve)>,
}

/// A render pass. Input attachments are ordinary images, whose layers are those of the pass.
#[derive(Clone, Debug, Default)]
pub struct Rendering {
    pub area: Rect,
    /// Ignored with a view mask.
    pub layers: u32,
    pub view_mask: u32,
    pub colors: SmallVec<[Option<Attachment>; 2]>,
    pub depth: Option<Attachment>,
    pub stencil: Option<Attachment>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClearTarget {
    Color(u32),
    Depth,
    Stencil,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ClearRect {
    pub rect: Rect,
    pub first_layer: u32,
    pub layers: u32,
}
