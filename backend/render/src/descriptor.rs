//! Descriptor sets: flat arrays of what shaders need to reach a resource.

use std::sync::Arc;

use cranepipe_jit::{Descriptor, MAX_BUFFER_RANGE};
use cranepipe_texel::{DEFAULT_SAMPLER, NULL_VIEW, Sampler, View};

use crate::{BufferRange, Error};

#[derive(Clone, Copy, Debug, PartialEq, Eq, borsh::BorshSerialize, borsh::BorshDeserialize, Hash)]
pub enum DescriptorKind {
    /// A uniform or storage buffer, or the memory of an inline uniform block.
    Buffer,
    /// A buffer whose offset is given when the set is bound.
    DynamicBuffer,
    /// A view of an image or a texel buffer, a sampler, or both.
    Image,
}

impl DescriptorKind {
    /// What a descriptor holds before it is written: reads give zero, and writes are dropped.
    pub(crate) fn null(self) -> &'static Descriptor {
        static BUFFER: Descriptor = Descriptor { address: BufferRange::EMPTY.base, extra: std::ptr::null() };
        static IMAGE: Descriptor =
            Descriptor { address: (&raw const NULL_VIEW).cast(), extra: (&raw const DEFAULT_SAMPLER).cast() };
        if self == DescriptorKind::Image { &IMAGE } else { &BUFFER }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BindingLayout {
    pub binding: u32,
    pub kind: DescriptorKind,
    pub count: u32,
}

/// A binding, and where its descriptors start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Placed {
    pub layout: BindingLayout,
    /// In the set.
    pub first: usize,
    /// Among the set's dynamic buffers.
    pub first_dynamic: usize,
}

impl Placed {
    fn dynamic_index(&self, index: usize) -> usize {
        self.first_dynamic + index - self.first
    }
}

/// The bindings of a set. Their descriptors follow each other in the order of the binding numbers.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct SetLayout {
    bindings: Vec<Placed>,
    descriptors: usize,
    dynamic_buffers: usize,
}

impl SetLayout {
    pub fn new(bindings: impl IntoIterator<Item = BindingLayout>) -> SetLayout {
        let mut sorted: Vec<_> = bindings.into_iter().collect();
        sorted.sort_by_key(|layout| layout.binding);
        let mut set = SetLayout::default();
        for layout in sorted {
            set.bindings.push(Placed { layout, first: set.descriptors, first_dynamic: set.dynamic_buffers });
            set.descriptors += layout.count as usize;
            if layout.kind == DescriptorKind::DynamicBuffer {
                set.dynamic_buffers += layout.count as usize;
            }
        }
        set
    }

    /// The index in a set of an element of a binding. Elements past its end run on into the next bindings.
    pub fn index(&self, binding: u32, element: u32) -> Option<usize> {
        Some(self.find(binding)?.first + element as usize)
    }

    /// The number of offsets that binding such a set takes.
    pub fn dynamic_buffers(&self) -> usize {
        self.dynamic_buffers
    }

    pub(crate) fn find(&self, binding: u32) -> Option<&Placed> {
        self.bindings.binary_search_by_key(&binding, |placed| placed.layout.binding).ok().map(|at| &self.bindings[at])
    }

    /// The binding that has the descriptor at `index`.
    fn holder(&self, index: usize) -> &Placed {
        &self.bindings[self.bindings.partition_point(|placed| placed.first <= index) - 1]
    }

    pub(crate) fn bindings(&self) -> &[Placed] {
        &self.bindings
    }
}

/// The layouts of a pipeline's sets.
#[derive(Clone, Debug, Default)]
pub struct PipelineLayout {
    pub sets: Vec<Arc<SetLayout>>,
}

/// Descriptors. They do not move, and commands read them when they run. A write past the last is ignored, as is one of
/// the wrong kind.
#[derive(Clone, Debug)]
pub struct DescriptorSet {
    layout: Arc<SetLayout>,
    descriptors: Vec<Descriptor>,
    /// For each dynamic buffer, the bytes from its start to the end of the buffer that it is a part of.
    dynamic_reach: Vec<usize>,
}

impl DescriptorSet {
    /// A set of null descriptors. `variable_count` shortens the last binding.
    pub fn new(layout: Arc<SetLayout>, variable_count: Option<u32>) -> Result<DescriptorSet, Error> {
        let last = layout.bindings.last().map_or(0, |placed| placed.first);
        let count = variable_count.map_or(layout.descriptors, |count| layout.descriptors.min(last + count as usize));
        let mut descriptors = Vec::new();
        descriptors.try_reserve_exact(count).map_err(|_| Error::OutOfMemory)?;
        for placed in &layout.bindings {
            descriptors.resize(count.min(placed.first + placed.layout.count as usize), *placed.layout.kind.null());
        }
        Ok(DescriptorSet { dynamic_reach: vec![0; layout.dynamic_buffers], layout, descriptors })
    }

    pub fn count(&self) -> usize {
        self.descriptors.len()
    }

    pub fn layout(&self) -> &Arc<SetLayout> {
        &self.layout
    }

    /// Binds a part of `buffer`. No dynamic offset makes it reach past the end of `buffer`.
    pub fn write_buffer(&mut self, index: usize, buffer: BufferRange, offset: u64, size: u64) {
        let part = buffer.slice(offset, size.min(MAX_BUFFER_RANGE as u64));
        let reach = Some(buffer.slice(offset, u64::MAX).size);
        self.paste(index, CopiedDescriptor { descriptor: Descriptor::buffer(part.base, part.size), reach });
    }

    /// The view must stay where it is for as long as commands use it.
    pub fn write_view(&mut self, index: usize, view: &View) {
        if let Some(descriptor) = self.slot(index, true) {
            descriptor.address = std::ptr::from_ref(view).cast();
        }
    }

    /// The sampler must stay where it is for as long as commands use it.
    pub fn write_sampler(&mut self, index: usize, sampler: &Sampler) {
        if let Some(descriptor) = self.slot(index, true) {
            descriptor.extra = std::ptr::from_ref(sampler).cast();
        }
    }

    /// What is at an index, to be copied by [`DescriptorSet::paste`].
    pub fn copy(&self, index: usize) -> Option<CopiedDescriptor> {
        let descriptor = *self.descriptors.get(index)?;
        let placed = self.layout.holder(index);
        let reach = match placed.layout.kind {
            DescriptorKind::Buffer => Some(descriptor.buffer_size()),
            DescriptorKind::DynamicBuffer => Some(self.dynamic_reach[placed.dynamic_index(index)]),
            DescriptorKind::Image => None,
        };
        Some(CopiedDescriptor { descriptor, reach })
    }

    pub fn paste(&mut self, index: usize, copied: CopiedDescriptor) {
        let Some(descriptor) = self.slot(index, copied.reach.is_none()) else { return };
        *descriptor = copied.descriptor;
        let placed = self.layout.holder(index);
        if let (DescriptorKind::DynamicBuffer, Some(reach)) = (placed.layout.kind, copied.reach) {
            self.dynamic_reach[placed.dynamic_index(index)] = reach;
        }
    }

    fn slot(&mut self, index: usize, image: bool) -> Option<&mut Descriptor> {
        let descriptor = self.descriptors.get_mut(index)?;
        ((self.layout.holder(index).layout.kind == DescriptorKind::Image) == image).then_some(descriptor)
    }

    pub(crate) fn descriptors(&self) -> &[Descriptor] {
        &self.descriptors
    }

    /// The dynamic buffers, moved by their offsets. Missing offsets are zero.
    pub(crate) fn moved_buffers(&self, offsets: &[u32]) -> impl Iterator<Item = Descriptor> {
        let dynamic = self.layout.bindings.iter().filter(|placed| placed.layout.kind == DescriptorKind::DynamicBuffer);
        let indices = dynamic.flat_map(|placed| placed.first..placed.first + placed.layout.count as usize);
        indices.zip(&self.dynamic_reach).enumerate().map(|(number, (index, &reach))| {
            let descriptor = self.descriptors.get(index).unwrap_or(DescriptorKind::Buffer.null());
            let whole = BufferRange { base: descriptor.address.cast_mut(), size: reach };
            let part =
                whole.slice(offsets.get(number).map_or(0, |&offset| offset.into()), descriptor.buffer_size() as u64);
            Descriptor::buffer(part.base, part.size)
        })
    }
}

#[derive(Clone, Copy, Debug)]
pub struct CopiedDescriptor {
    descriptor: Descriptor,
    /// For a buffer, how far a dynamic offset may move its end.
    reach: Option<usize>,
}
