//! Turns a kernel's image instructions into the ordinary texture operations.

use cranepipe_ir::{self as ir, AluOp, Binding, ImageType, Number, Source, TextureKind, Type, Value};
use spirv::Op;

use super::{InlineSampler, Kernel, Parameter};
use crate::error::{Cause, Result, require, unsupported};
use crate::image::{Access, TEXEL, texel_coordinates};
use crate::object::{Class, Tree};
use crate::reader::Instruction;
use crate::term::Term;
use crate::translator::Translator;
use crate::types::{Handle, Ty};

impl Translator<'_> {
    /// Equal samplers share a number, and one that is never used gets none.
    pub fn inline_sampler(&mut self, sampler: InlineSampler) -> Tree {
        let kernel = self.signature();
        let known = kernel.inline_samplers.iter().position(|&other| other == sampler);
        kernel.inline_samplers.extend(known.is_none().then_some(sampler));
        let position = known.unwrap_or(kernel.inline_samplers.len() - 1);
        Tree::Bits([u64::from(kernel.sampler_arguments()) + position as u64].into())
    }

    fn descriptor(&mut self, binding: Binding, number: Value) -> Value {
        let array = self.binding_variable(binding);
        let array = self.deref(array);
        self.builder().inst(ir::Op::Element, Type::DEREF, &[array, number])
    }

    /// The type of an image or a sampled image, and the numbers of its descriptors.
    fn handle(&mut self, id: u32) -> Result<(ImageType, ir::Values)> {
        let ty = self.object(id)?.ty;
        let Some(Handle::Image(image) | Handle::SampledImage(image)) = self.types[ty].handle else {
            return Err(Cause::Mistyped { id, expected: "an image" });
        };
        let numbers = self.value(id, Class::Integer)?;
        Ok((image, self.components(numbers)))
    }

    /// A kernel's image has no type of texel: each access says what it expects.
    pub fn kernel_access(&mut self, id: u32, number: Number) -> Result<Access> {
        let (image, numbers) = self.handle(id)?;
        let texture =
            self.descriptor(if image.storage { Kernel::STORAGE_IMAGES } else { Kernel::TEXTURES }, numbers[0]);
        let mut access = Access::new(ImageType { number, ..image }, texture);
        if let Some(&sampler) = numbers.get(1) {
            access.set(Source::Sampler, self.descriptor(Kernel::SAMPLERS, sampler));
        }
        Ok(access)
    }

    pub fn kernel_image(&mut self, op: Op, ty: Ty, mut inst: Instruction) -> Result<Tree> {
        let (first, (number, _)) = (inst.word()?, self.types.numeric(ty)?);
        let value = match op {
            Op::SampledImage => {
                let numbers = [self.handle(first)?.1[0], self.index(inst.word()?)?];
                return Ok(Tree::Leaf(self.builder().vector(&numbers)));
            }
            Op::Image => self.handle(first)?.1[0],
            Op::ImageQueryOrder | Op::ImageQueryFormat => {
                self.description(first, u32::from(op == Op::ImageQueryFormat))?
            }
            Op::ImageQuerySize | Op::ImageQuerySizeLod => {
                let access = self.kernel_access(first, Number::Float)?;
                self.texture(TextureKind::Size, &access, Type::vector(32, texel_coordinates(access.image)))
            }
            Op::ImageRead => {
                let mut access = self.kernel_access(first, number)?;
                access.set(Source::Coord, self.leading(inst.word()?, Number::Signed, texel_coordinates(access.image))?);
                self.texture(TextureKind::Fetch, &access, TEXEL)
            }
            Op::ImageSampleExplicitLod => {
                let mut access = self.kernel_access(first, number)?;
                require(access.has(Source::Sampler) && !access.image.storage, "only a read-only image can be sampled")?;
                access.set(Source::Coord, self.sample_position(inst.word()?, access.image)?);
                access.set(Source::Lod, self.builder().f32(0.0));
                self.texture(TextureKind::Sample, &access, TEXEL)
            }
            _ => return Err(unsupported("instruction in a kernel", op)),
        };
        self.narrow(value, ty)
    }

    /// Integer coordinates name a texel, so they stand for its centre.
    fn sample_position(&mut self, id: u32, image: ImageType) -> Result<Value> {
        let (ty, count) = (self.object(id)?.ty, texel_coordinates(image));
        if self.types.numeric(ty)?.0 == Number::Float {
            return self.leading(id, Number::Float, count);
        }
        let texel = self.leading(id, Number::Signed, count)?;
        let centre = |axis: u8| if axis < image.dim.coordinates() { 0.5 } else { 0.0 };
        Ok(self.compute([texel], |[texel]| texel.convert(AluOp::IToF, 32).map(|axis, x: Term| x + centre(axis))))
    }

    /// A word of what the host says about the image's format.
    fn description(&mut self, id: u32, word: u32) -> Result<Value> {
        let (ImageType { storage, .. }, numbers) = self.handle(id)?;
        let offsets = self.signature().parameters.clone().into_iter().filter_map(|parameter| match parameter {
            Parameter::Image { image, description } if image.storage == storage => Some(description),
            _ => None,
        });
        let mut place = self.values_at(0);
        for (number, offset) in (0u64..).zip(offsets) {
            place.offset = self.compute([numbers[0], place.offset], |[chosen, other]| {
                chosen.op(AluOp::IEq, number).select(u64::from(offset + 4 * word), other)
            });
        }
        self.read_vector(place, Type::B32, 4)
    }
}
