//! The attachments of a pass, and the grid of tiles over them.

use cranepipe_texel::{Surface, encode_one};

use super::Bounds;
use crate::limits::{MAX_COLOR_ATTACHMENTS, SAMPLE_COUNTS};
use crate::state::Rect;
use crate::{Attachment, ClearTarget, Load, Rendering};

/// The width and height of a tile, in pixels.
pub const TILE: i32 = 64;
/// The colour attachments come first.
pub const DEPTH: usize = MAX_COLOR_ATTACHMENTS;
pub const STENCIL: usize = DEPTH + 1;
pub const ATTACHMENTS: usize = STENCIL + 1;
const MAX_LAYERS: u32 = 2048;

pub struct Target {
    /// Clear values are as the attachment stores them.
    pub attachments: [Option<Attachment>; ATTACHMENTS],
    /// It lies within every attachment, as the layers do.
    pub area: Bounds,
    pub layers: u32,
    pub view_mask: u32,
    /// Of every attachment. `None` without attachments, when each draw has its own.
    pub samples: Option<usize>,
    /// The column and row of the first tile, and how many there are.
    first_tile: [u32; 2],
    grid: [u32; 2],
}

fn can_hold_tiles(surface: &Surface) -> bool {
    !surface.format.info().is_compressed() && surface.format.info().bytes <= 16
}

impl Target {
    pub fn new(rendering: &Rendering) -> Target {
        let mut attachments = [None; ATTACHMENTS];
        attachments[..DEPTH].iter_mut().zip(&rendering.colors).for_each(|(slot, color)| *slot = *color);
        (attachments[DEPTH], attachments[STENCIL]) = (rendering.depth, rendering.stencil);
        let samples = attachments.iter().flatten().next().map(|attachment| attachment.surface.samples as usize);
        let mut area = Bounds::of(rendering.area);
        let view_mask = rendering.view_mask;
        let mut layers = if view_mask == 0 { rendering.layers.min(MAX_LAYERS) } else { view_mask.ilog2() + 1 };
        for slot in &mut attachments {
            slot.take_if(|attachment| {
                let own = attachment.surface.samples as usize;
                Some(own) != samples || !SAMPLE_COUNTS.contains(&own) || !can_hold_tiles(&attachment.surface)
            });
            let Some(attachment) = slot else { continue };
            let info = attachment.surface.format.info();
            attachment
                .resolve
                .take_if(|(surface, _)| surface.format.info().bytes != info.bytes || !can_hold_tiles(surface));
            if let Load::Clear(value) = &mut attachment.load {
                *value = encode_one(info, *value);
            }
            for Surface { extent: [width, height, depth], .. } in
                [Some(attachment.surface), attachment.resolve.map(|(surface, _)| surface)].into_iter().flatten()
            {
                area = area.intersect(Bounds::of(Rect { x: 0, y: 0, width, height }));
                layers = layers.min(depth);
            }
        }
        let first_tile = area.min.map(|pixel| (pixel / TILE) as u32);
        let grid =
            [0, 1].map(|axis| if area.is_empty() { 0 } else { (area.max[axis] / TILE) as u32 + 1 - first_tile[axis] });
        Target { attachments, area, layers, view_mask, samples, first_tile, grid }
    }

    /// Without multiview, it gives 0 alone.
    pub fn each_view(&self) -> impl Iterator<Item = u32> + use<> {
        let mask = self.view_mask.max(1);
        (0..=mask.ilog2()).filter(move |view| mask >> view & 1 != 0)
    }

    pub fn has_layer(&self, layer: u32) -> bool {
        layer < self.layers && (self.view_mask == 0 || self.view_mask >> layer & 1 != 0)
    }

    pub fn tiles(&self) -> usize {
        (self.grid[0] * self.grid[1] * self.layers) as usize
    }

    /// The number of the tile in a column and a row of the framebuffer.
    #[inline(always)]
    pub fn tile_number(&self, column: u32, row: u32, layer: u32) -> u32 {
        (layer * self.grid[1] + row - self.first_tile[1]) * self.grid[0] + column - self.first_tile[0]
    }

    /// A tile's first pixel and its layer.
    pub fn tile_origin(&self, number: u32) -> ([i32; 2], u32) {
        let (column, rows) = (number % self.grid[0], number / self.grid[0]);
        (
            [self.first_tile[0] + column, self.first_tile[1] + rows % self.grid[1]].map(|tile| tile as i32 * TILE),
            rows / self.grid[1],
        )
    }

    /// Whether there is something to do even for tiles without triangles.
    pub fn visits_every_tile(&self, last: bool) -> bool {
        self.attachments.iter().flatten().any(|attachment| {
            (attachment.load != Load::Keep && (attachment.store || !last)) || (last && attachment.resolve.is_some())
        })
    }

    /// After a flush, the attachments' memory holds what was drawn.
    pub fn keep_contents(&mut self) {
        self.attachments.iter_mut().flatten().for_each(|attachment| attachment.load = Load::Keep);
    }

    /// The index of an attachment, and a value as it stores it.
    pub fn clear_words(&self, target: ClearTarget, value: [u32; 4]) -> Option<(usize, [u32; 4])> {
        let index = match target {
            ClearTarget::Color(index) => Some(index as usize).filter(|&index| index < DEPTH)?,
            ClearTarget::Depth => DEPTH,
            ClearTarget::Stencil => STENCIL,
        };
        Some((index, encode_one(self.attachments[index]?.surface.format.info(), value)))
    }
}
