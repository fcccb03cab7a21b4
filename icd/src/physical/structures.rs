//! Answers to the queries that take a chain of structures, kept as bytes.

use std::ops::Range;

use ash::vk::{self, TaggedStructure};

use crate::ffi::Chain;

/// The size of `sType` and `pNext`.
pub const HEADER: usize = size_of::<vk::BaseOutStructure>();

/// The fields of a structure, after its header and before any padding at its end.
#[derive(Default)]
pub struct Structures {
    bytes: Vec<std::mem::MaybeUninit<u8>>,
    ranges: Vec<(vk::StructureType, Range<usize>)>,
}

impl Structures {
    /// `end` is the offset of the end of the last field.
    pub fn add<T: TaggedStructure>(&mut self, structure: &T, end: usize) {
        // SAFETY: any memory can be read as bytes that may be uninitialized.
        let bytes = unsafe { std::slice::from_raw_parts(std::ptr::from_ref(structure).cast(), size_of::<T>()) };
        let start = self.bytes.len();
        self.bytes.extend_from_slice(&bytes[HEADER..end]);
        self.ranges.push((T::STRUCTURE_TYPE, start..self.bytes.len()));
    }

    /// Adds a structure whose fields are a run of those of the last one of type `whole`, from `offset` on.
    pub fn add_part(&mut self, part: vk::StructureType, end: usize, whole: vk::StructureType, offset: usize) {
        let start = self.range(whole).map_or(0, |range| range.start) + offset - HEADER;
        self.ranges.push((part, start..start + end - HEADER));
    }

    fn range(&self, ty: vk::StructureType) -> Option<Range<usize>> {
        self.ranges.iter().find(|entry| entry.0 == ty).map(|entry| entry.1.clone())
    }

    /// The bytes of each known structure in a chain, and where they lie there.
    pub unsafe fn matches<'a>(
        &'a self,
        first: &'a impl TaggedStructure,
    ) -> impl Iterator<Item = (&'a [std::mem::MaybeUninit<u8>], *mut u8)> {
        Chain::of(first).filter_map(|(ty, link)| Some((&self.bytes[self.range(ty)?], link.cast::<u8>().add(HEADER))))
    }

    pub unsafe fn fill(&self, first: &mut impl TaggedStructure) {
        self.matches(first).for_each(|(bytes, out)| out.copy_from_nonoverlapping(bytes.as_ptr().cast(), bytes.len()));
    }
}

/// Lists structures with their values. After `=>` come the structures of promoted extensions, each with the field at
/// which it starts.
macro_rules! structures {
    ($($whole:ident { $($field:ident: $value:expr),* $(,)? } $(=> [$($part:ident from $first:ident),* $(,)?])?)*) => {{
        use std::mem::offset_of;
        let mut structures = $crate::physical::structures::Structures::default();
        $(
            structures.add(&vk::$whole { $($field: $value,)* ..Default::default() }, offset_of!(vk::$whole, _marker));
            $($(structures.add_part(
                <vk::$part as vk::TaggedStructure>::STRUCTURE_TYPE,
                offset_of!(vk::$part, _marker),
                <vk::$whole as vk::TaggedStructure>::STRUCTURE_TYPE,
                offset_of!(vk::$whole, $first),
            );)*)?
        )*
        structures
    }};
}
pub(super) use structures;
