//! A compiled shader, and how it reaches descriptors and images.

use std::mem::offset_of;

use cranepipe_ir::{AtomicOp, Interpolation, Memory, Port, Sampling, Source, TextureKind, TextureOp};
use cranepipe_jit::{Descriptor, DrawValues, Host, Program, ViewFields, Workspace};
use cranepipe_texel::{Atomic, Has, Kind, Operands, Packing, Request, Surface, View};

use super::rows::Rows;
use crate::command::Resources;
use crate::limits::MAX_SETS;
use crate::{CommandList, DescriptorKind, Device, PipelineLayout};

/// Where the descriptors of one of a program's bindings are.
#[derive(Clone, Copy, Debug, borsh::BorshSerialize, borsh::BorshDeserialize)]
struct Place {
    kind: DescriptorKind,
    set: usize,
    /// Among the set's descriptors, or among its dynamic buffers.
    first: usize,
    /// Zero if the layout lacks the binding, or has another kind there.
    count: usize,
}

#[derive(Debug)]
pub struct CompiledStage {
    pub program: Program,
    places: Vec<Place>,
}

impl borsh::BorshSerialize for CompiledStage {
    fn serialize<W: std::io::Write>(&self, writer: &mut W) -> std::io::Result<()> {
        self.program.write(writer)?;
        self.places.serialize(writer)
    }
}

impl borsh::BorshDeserialize for CompiledStage {
    fn deserialize_reader<R: std::io::Read>(reader: &mut R) -> std::io::Result<CompiledStage> {
        // SAFETY: only a `PipelineCache` reads stages. It wrote them for this CPU, or `from_bytes` was vouched for.
        Ok(CompiledStage { program: unsafe { Program::read(reader) }?, places: Vec::deserialize_reader(reader)? })
    }
}

impl CompiledStage {
    pub fn new(program: Program, layout: &PipelineLayout) -> CompiledStage {
        let place = |used: &cranepipe_jit::BindingUse| {
            let set = used.binding.set as usize;
            let placed = layout.sets.get(set).filter(|_| set < MAX_SETS).and_then(|set| set.find(used.binding.binding));
            match placed.filter(|placed| (placed.layout.kind != DescriptorKind::Image) == used.is_buffer) {
                Some(placed) => {
                    let kind = placed.layout.kind;
                    let first = if kind == DescriptorKind::DynamicBuffer { placed.first_dynamic } else { placed.first };
                    Place { kind, set, first, count: placed.layout.count as usize }
                }
                None => {
                    let kind = if used.is_buffer { DescriptorKind::Buffer } else { DescriptorKind::Image };
                    Place { kind, set: 0, first: 0, count: 0 }
                }
            }
        };
        CompiledStage { places: program.bindings().iter().map(place).collect(), program }
    }

    /// The number of sets up to the last that it uses.
    pub fn sets(&self) -> usize {
        self.places.iter().map(|place| place.set + 1).max().unwrap_or(0)
    }

    /// Prepares a workspace for running the program.
    ///
    /// # Safety
    /// `resources` must have been recorded for a pipeline with this stage, and what the list names must be alive.
    #[inline]
    pub unsafe fn bind(
        &self,
        workspace: &mut Workspace,
        device: &Device,
        list: &CommandList,
        resources: Resources,
        values: DrawValues,
    ) {
        let descriptors = |index: usize| {
            let place = self.places[index];
            let set = list.sets[resources.sets as usize + place.set];
            let all: &[Descriptor] = match place.kind {
                DescriptorKind::DynamicBuffer => &list.moved_buffers[set.first_moved as usize..][..set.moved as usize],
                // SAFETY: the caller vouches for the set.
                _ => unsafe { &*set.descriptors },
            };
            let bound =
                all.get(place.first..all.len().min(place.first + place.count)).filter(|bound| !bound.is_empty());
            bound.unwrap_or(std::slice::from_ref(place.kind.null()))
        };
        let push_constants = &list.push_constants[resources.push_constants as usize..];
        // SAFETY: no slice is empty, a compatible set has the same kinds, and the caller vouches for the resources.
        unsafe { self.program.bind(workspace, descriptors, push_constants, values, &device.stop) }
    }
}

/// Tells the compiler where a stage's rows are, and how `cranepipe_texel` is called.
pub struct Conventions<'a>(pub &'a dyn Rows);

impl Host for Conventions<'_> {
    fn rows(&self) -> u32 {
        self.0.count() as u32
    }

    fn input_row(&self, port: Port, interpolation: Interpolation, sampling: Sampling) -> Option<u32> {
        self.0.input((port, interpolation, sampling)).map(|row| row as u32)
    }

    fn output_row(&self, port: Port) -> Option<u32> {
        self.0.output(port).map(|row| row as u32)
    }

    fn vertex_rows(&self, memory: Memory) -> Option<std::ops::RangeInclusive<u32>> {
        self.0.arrayed(memory).map(|rows| *rows.start() as u32..=*rows.end() as u32)
    }

    fn texture_operand_bytes(&self) -> u32 {
        size_of::<Operands>() as u32
    }

    fn texture_operand(&self, source: Source) -> u32 {
        (match source {
            Source::Coord => offset_of!(Operands, coord),
            Source::Reference => offset_of!(Operands, reference),
            Source::Bias | Source::Lod => offset_of!(Operands, lod),
            Source::MinLod => offset_of!(Operands, min_lod),
            Source::Ddx => offset_of!(Operands, ddx),
            Source::Ddy => offset_of!(Operands, ddy),
            Source::Offset => offset_of!(Operands, offset),
            Source::SampleIndex => offset_of!(Operands, sample),
            Source::Expected => offset_of!(Operands, expected),
            Source::Data | Source::Texture | Source::Sampler | Source::Projector => offset_of!(Operands, texel),
        }) as u32
    }

    fn texture_request(&self, op: &TextureOp) -> u32 {
        let kind = match op.kind {
            TextureKind::Sample => Kind::Sample,
            TextureKind::Gather(component) => Kind::Gather(component),
            TextureKind::QueryLod => Kind::QueryLod,
            TextureKind::Fetch => Kind::Fetch,
            TextureKind::Write => Kind::Write,
            TextureKind::Atomic(op) => Kind::Atomic(atomic(op)),
            TextureKind::Size => Kind::Size,
            TextureKind::Levels => Kind::Levels,
            TextureKind::Samples => Kind::Samples,
        };
        let optional = op.sources.iter().map(|source| match source {
            Source::Lod => Has::LOD,
            Source::Bias => Has::BIAS,
            Source::MinLod => Has::MIN_LOD,
            Source::Ddx => Has::GRADIENTS,
            Source::Reference => Has::REFERENCE,
            Source::Offset => Has::OFFSET,
            Source::SampleIndex => Has::SAMPLE,
            _ => Has::empty(),
        });
        Request::new(kind, optional.chain(op.image.arrayed.then_some(Has::LAYER)).collect()).0
    }

    fn view_fields(&self) -> Option<ViewFields> {
        let field = |offset: usize| (View::SURFACE_OFFSET + offset) as i32;
        Some(ViewFields {
            base: field(offset_of!(Surface, base)),
            extent: field(offset_of!(Surface, extent)),
            pitches: [offset_of!(Surface, row_pitch), offset_of!(Surface, slice_pitch)].map(field),
            packing: offset_of!(View, packing) as i32,
            one_word: Packing::OneWord as u32,
            four_bytes: Packing::FourBytes as u32,
        })
    }
}

/// Both crates list the operations in the same order.
fn atomic(op: AtomicOp) -> Atomic {
    Atomic::ALL[op as usize]
}
