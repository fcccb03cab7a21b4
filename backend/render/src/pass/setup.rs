//! What follows from a draw's state and its pass's attachments. It is worked out once, so that the inner loops only
//! look it up.

use cranepipe_ir::{Builtin, PrimitiveClass};
use cranepipe_texel::{FormatInfo, Numeric};
use smallvec::SmallVec;

use super::samples::SampleGroup;
use super::target::{DEPTH, STENCIL, Target};
use crate::GraphicsPipeline;
use crate::command::DrawState;
use crate::geometry::{ViewportTransform, class_of};
use crate::limits::GROUP_SAMPLES;
use crate::pipeline::{FragmentStage, VertexStage};
use crate::state::{CompareOp, GraphicsState, LineMode, PolygonMode, StencilOp};
use crate::tile::ColorOutput;

/// When the fragments of a draw are tested and shaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shading {
    /// The tests do everything: the shader has no effect.
    Never,
    /// Fragments that pass the tests wait, and are shaded unless a later one hides them.
    Deferred,
    /// As `Deferred`, but none is dropped, since the shader has side effects.
    InOrder,
    /// The shader runs first, since the tests depend on it.
    BeforeTests,
}

/// How depths are compared: as the integers that the attachment stores, or as the bits of floats that are not negative.
#[derive(Clone, Copy, Debug)]
pub struct DepthFormat {
    /// The integer that stands for 1. `None` for floats.
    pub scale: Option<f32>,
    /// The bits of a word that hold the depth.
    pub mask: u32,
}

impl DepthFormat {
    fn of(info: &FormatInfo) -> DepthFormat {
        let mask = info.channels[0].max();
        DepthFormat { scale: (info.numeric == Numeric::Unorm).then_some(mask as f32), mask }
    }
}

pub struct Setup<'a> {
    pub pipeline: &'a GraphicsPipeline,
    pub state: &'a GraphicsState,
    /// What the last stage before the rasterizer makes, and what that is drawn as.
    pub class: PrimitiveClass,
    pub shape: PrimitiveClass,
    /// It is `Default` unless lines are drawn.
    pub line_mode: LineMode,
    pub viewports: SmallVec<[ViewportTransform; 1]>,
    /// For each part of the vertex shader and each location that it reads, the index of the state's attribute.
    attributes: [SmallVec<[u8; 16]>; 2],
    /// In each group.
    pub samples: usize,
    pub sample_groups: SmallVec<[SampleGroup; 1]>,
    /// How far samples lie from the centres of their pixels, in subpixels.
    pub sample_reach: i32,
    pub depth_format: Option<DepthFormat>,
    pub depth_test: Option<CompareOp>,
    pub depth_write: bool,
    pub depth_bounds: bool,
    pub stencil_test: bool,
    pub stencil_write: bool,
    pub fragment: Option<&'a FragmentStage>,
    pub per_sample: bool,
    pub colors: SmallVec<[ColorOutput; 1]>,
    /// The shader or its alpha can drop samples.
    pub drops_samples: bool,
    /// What is drawn replaces all that the colour attachments held.
    pub opaque: bool,
    /// All fragments get the same outputs, so one batch is shaded for many.
    pub solid: bool,
    pub needs_primitive_id: bool,
    /// The shader can tell which lanes of its quad are covered.
    pub sees_neighbours: bool,
    /// The shader does more than write colours of 8 bits or fewer.
    pub shows_last_bits: bool,
}

impl<'a> Setup<'a> {
    pub fn new(DrawState { pipeline, state }: &'a DrawState, target: &Target) -> Setup<'a> {
        let sample_groups: SmallVec<[SampleGroup; 1]> =
            SampleGroup::all(target.samples.unwrap_or(state.samples as usize), state.sample_mask).collect();
        let samples = sample_groups[0].total.min(GROUP_SAMPLES);
        let depth_format =
            target.attachments[DEPTH].map(|attachment| DepthFormat::of(attachment.surface.format.info()));
        let depth_test = (state.depth_test && depth_format.is_some()).then_some(state.depth_compare);
        let stencil_test = state.stencil_test && target.attachments[STENCIL].is_some();
        let changes_stencil = |face: usize| {
            let ops = state.stencil_ops[face];
            state.stencil_write_mask[face] != 0 && [ops.fail, ops.pass, ops.depth_fail] != [StencilOp::Keep; 3]
        };
        let fragment = pipeline.fragment.as_ref();
        let colors: SmallVec<[ColorOutput; 1]> = (0..DEPTH)
            .filter_map(|index| {
                ColorOutput::new(index, target.attachments[index]?.surface.format, &fragment?.rows, state)
            })
            .collect();
        let drops_samples = fragment.is_some_and(|fragment| {
            fragment.info.discards
                || fragment.rows.sample_mask.is_some()
                || (state.alpha_to_coverage && fragment.rows.colors[0].is_some())
        });
        let replaced = colors.iter().filter(|color| color.replaces()).count();
        let attributes = [Some(&pipeline.vertex), pipeline.varyings.as_ref()].map(|stage| {
            let index = |location| state.attributes.iter().position(|attribute| attribute.location == location);
            let locations = stage.iter().flat_map(|stage| &stage.rows.attributes);
            locations
                .map(|&(location, _)| index(location).and_then(|index| index.try_into().ok()).unwrap_or(u8::MAX))
                .collect()
        });
        let class = pipeline.later.output().unwrap_or(class_of(state.topology));
        let shape = match (class, state.polygon_mode) {
            (PrimitiveClass::Triangles, PolygonMode::Line) => PrimitiveClass::Lines,
            (PrimitiveClass::Triangles, PolygonMode::Point) => PrimitiveClass::Points,
            _ => class,
        };
        let line_mode = if shape == PrimitiveClass::Lines { state.line_mode } else { LineMode::Default };
        let sees_neighbours = fragment.is_some_and(|stage| stage.info.subgroups || stage.info.asks_for_helpers);
        let shows_last_bits = drops_samples
            || fragment.is_some_and(|stage| stage.info.side_effects || stage.rows.depth.is_some())
            || colors.iter().any(ColorOutput::is_precise);
        let is_solid = |FragmentStage { rows, info, .. }: &FragmentStage| {
            (rows.groups.is_empty() && rows.builtins.is_empty() && rows.depth.or(rows.stencil_reference).is_none())
                && !(info.side_effects || sees_neighbours)
                && !(drops_samples || state.alpha_to_one || line_mode == LineMode::Smooth)
        };
        Setup {
            class,
            shape,
            line_mode,
            attributes,
            pipeline,
            state,
            viewports: state
                .viewports
                .iter()
                .zip(&state.scissors)
                .map(|(viewport, &scissor)| ViewportTransform::new(viewport, scissor, state, target.area))
                .collect(),
            samples,
            sample_reach: sample_groups.iter().map(SampleGroup::reach).max().unwrap_or(0),
            sample_groups,
            depth_format,
            depth_test,
            depth_write: depth_test.is_some() && state.depth_write,
            depth_bounds: state.depth_bounds_test && depth_format.is_some(),
            stencil_test,
            stencil_write: stencil_test && (changes_stencil(0) || changes_stencil(1)),
            fragment,
            per_sample: samples > 1 && fragment.is_some_and(|fragment| fragment.per_sample || state.sample_shading),
            opaque: !drops_samples && replaced == target.attachments[..DEPTH].iter().flatten().count(),
            colors,
            drops_samples,
            sees_neighbours,
            shows_last_bits,
            solid: fragment.is_some_and(is_solid),
            needs_primitive_id: fragment
                .is_some_and(|fragment| fragment.rows.builtins.iter().any(|input| input.0 == Builtin::PrimitiveId)),
        }
    }

    pub fn attributes(&self, stage: &VertexStage) -> &[u8] {
        &self.attributes[usize::from(!std::ptr::eq(stage, &self.pipeline.vertex))]
    }

    pub fn has_tests(&self) -> bool {
        self.depth_test.is_some() || self.tests_more_than_depth()
    }

    pub fn tests_more_than_depth(&self) -> bool {
        self.depth_bounds || self.stencil_test
    }

    /// `counted` says that a query counts the samples that pass.
    pub fn shading(&self, counted: bool) -> Shading {
        let Some(fragment) = self.fragment else { return Shading::Never };
        let feeds_tests =
            self.has_tests() && (fragment.rows.depth.is_some() || fragment.rows.stencil_reference.is_some());
        let drops_what_counts = self.drops_samples && (self.depth_write || self.stencil_write || counted);
        let must_run_when_hidden = fragment.info.side_effects && self.has_tests();
        if !fragment.early_tests && (feeds_tests || drops_what_counts || must_run_when_hidden) {
            Shading::BeforeTests
        } else if fragment.info.side_effects || counted {
            Shading::InOrder
        } else if self.colors.is_empty() {
            Shading::Never
        } else {
            Shading::Deferred
        }
    }
}
