//! Image instructions.

use std::rc::Rc;

use cranepipe_ir::{self as ir, AluOp, AtomicOp, Dim, ImageType, Number, Source, Sources, TextureKind, TextureOp};
use cranepipe_ir::{Type, Value, Values};
use spirv::{ImageOperands, Op};

use crate::error::{Cause, Result, require, unsupported};
use crate::object::{Class, Object, Tree, WRONG_RESULT};
use crate::reader::Instruction;
use crate::term::Term;
use crate::translator::Translator;
use crate::types::{Kind, Ty};

pub const TEXEL: Type = Type::vector(32, 4);
const WRONG_IMAGE: &str = "the operation does not apply to this kind of image";

/// The operands of a texture operation, by their role.
#[derive(Clone, Copy)]
pub struct Access {
    pub image: ImageType,
    operands: [Option<Value>; Source::ALL.len()],
    /// The constant with a gather's four offsets.
    offsets: Option<u32>,
}

impl Access {
    pub fn new(image: ImageType, texture: Value) -> Access {
        let mut access = Access { image, operands: [None; Source::ALL.len()], offsets: None };
        access.set(Source::Texture, texture);
        access
    }

    pub fn set(&mut self, source: Source, value: Value) {
        self.operands[source as usize] = Some(value);
    }

    pub fn has(&self, source: Source) -> bool {
        self.operands[source as usize].is_some()
    }
}

pub fn texel_coordinates(image: ImageType) -> u8 {
    image.dim.coordinates() + u8::from(image.arrayed && image.dim != Dim::Cube)
}

fn resize(number: Number) -> AluOp {
    match number {
        Number::Float => AluOp::FToF,
        Number::Signed => AluOp::IToI,
        Number::Unsigned | Number::Bool => AluOp::UToU,
    }
}

impl Translator<'_> {
    fn access(&mut self, id: u32, sampled: bool) -> Result<Access> {
        let Object { ty, tree } = self.object(id)?;
        match self.types[ty].kind {
            _ if self.kernel.is_some() => self.kernel_access(id, Number::Float),
            Kind::Image(image) if !sampled => Ok(Access::new(image, self.leaf(&tree, Type::DEREF)?)),
            Kind::SampledImage(image) if sampled => {
                let samples = !(image.storage || image.multisampled || matches!(image.dim, Dim::Buffer | Dim::Subpass));
                require(samples, WRONG_IMAGE)?;
                let mut access = Access::new(image, self.leaf(&tree.part(0), Type::DEREF)?);
                access.set(Source::Sampler, self.leaf(&tree.part(1), Type::DEREF)?);
                Ok(access)
            }
            _ => Err(Cause::Mistyped { id, expected: if sampled { "a sampled image" } else { "an image" } }),
        }
    }

    /// The first `count` components of an operand, in 32 bits.
    pub fn leading(&mut self, id: u32, number: Number, count: u8) -> Result<Value> {
        let value = self.value(id, Class::of(number))?;
        if self.shape(value).components < count {
            return Err(Cause::Mistyped { id, expected: "long enough for the image" });
        }
        Ok(self.compute([value], |[x]| {
            let leading = if x.ty().components == count { x } else { Term::vector(x.scalars().take(count.into())) };
            leading.convert(resize(number), 32)
        }))
    }

    pub fn texture(&mut self, kind: TextureKind, access: &Access, ty: Type) -> Value {
        let present = Source::ALL.into_iter().filter(|&source| access.has(source));
        let sources = present.fold(Sources::default(), Sources::with);
        let args: Values = access.operands.iter().flatten().copied().collect();
        let op = TextureOp { kind, image: access.image, sources, texture: None, sampler: None };
        self.builder().inst(ir::Op::Texture(op), ty, &args)
    }

    /// Brings a 32-bit result to the instruction's type, which may be shorter or narrower.
    pub fn narrow(&mut self, value: Value, ty: Ty) -> Result<Tree> {
        let (number, shape) = self.types.numeric(ty)?;
        require(number != Number::Bool, WRONG_RESULT)?;
        Ok(Tree::Leaf(self.compute([value], |[x]| {
            let count = shape.components;
            let leading = if x.ty().components == count { x } else { Term::vector(x.scalars().take(count.into())) };
            leading.convert(resize(number), shape.bits)
        })))
    }

    /// Reads the optional operands, of which only `allowed` may stand here.
    fn image_operands(&mut self, access: &mut Access, mut inst: Instruction, allowed: ImageOperands) -> Result<()> {
        use ImageOperands as Flag;
        let flags = ImageOperands::from_bits_retain(inst.optional().unwrap_or(0));
        let hints =
            Flag::MAKE_TEXEL_AVAILABLE | Flag::MAKE_TEXEL_VISIBLE | Flag::NON_PRIVATE_TEXEL | Flag::VOLATILE_TEXEL;
        let hints = hints | Flag::SIGN_EXTEND | Flag::ZERO_EXTEND | Flag::NONTEMPORAL;
        require((allowed | hints).contains(flags), "an image operand does not belong to this instruction")?;
        let (image, float, integer) = (access.image, Number::Float, Number::Signed);
        let level = if access.has(Source::Sampler) { float } else { integer };
        let operands = [
            (Flag::BIAS, Source::Bias, float, 1),
            (Flag::LOD, Source::Lod, level, 1),
            (Flag::GRAD, Source::Ddx, float, image.dim.coordinates()),
            (Flag::GRAD, Source::Ddy, float, image.dim.coordinates()),
            (Flag::CONST_OFFSET | Flag::OFFSET, Source::Offset, integer, image.dim.coordinates()),
            (Flag::CONST_OFFSETS, Source::Offset, integer, 0),
            (Flag::SAMPLE, Source::SampleIndex, integer, 1),
            (Flag::MIN_LOD, Source::MinLod, float, 1),
        ];
        for (flag, source, number, count) in operands.into_iter().filter(|operand| flags.intersects(operand.0)) {
            match flag {
                Flag::CONST_OFFSETS => access.offsets = Some(inst.word()?),
                _ => access.set(source, self.leading(inst.word()?, number, count)?),
            }
        }
        require(image.dim != Dim::Cube || !(access.has(Source::Offset) || access.offsets.is_some()), WRONG_IMAGE)?;
        require(image.multisampled == access.has(Source::SampleIndex), "only multisampled images take a sample")
    }

    pub fn image(&mut self, op: Op, ty: Ty, mut inst: Instruction) -> Result<Tree> {
        let first = inst.word()?;
        let value = match op {
            Op::SampledImage => {
                let (access, sampler) = (self.object(first)?, self.object(inst.word()?)?);
                let fits = match (&self.types[access.ty].kind, &self.types[sampler.ty].kind, &self.types[ty].kind) {
                    (Kind::Image(image), Kind::Sampler, Kind::SampledImage(sampled)) => image == sampled,
                    _ => false,
                };
                return require(fits, WRONG_RESULT).map(|()| Tree::Parts([access.tree, sampler.tree].into()));
            }
            Op::Image => {
                let sampled = self.object(first)?;
                let kinds = (&self.types[sampled.ty].kind, &self.types[ty].kind);
                let fits = matches!(kinds, (Kind::SampledImage(sampled), Kind::Image(image)) if sampled == image);
                return require(fits, WRONG_RESULT).map(|()| sampled.tree.part(0));
            }
            Op::ImageTexelPointer => {
                let (deref, pointee) = self.pointer(first)?;
                let Kind::Image(image @ ImageType { storage: true, .. }) = self.types[pointee].kind else {
                    return Err(Cause::Mistyped { id: first, expected: "a pointer to a storage image" });
                };
                let coord = self.leading(inst.word()?, Number::Signed, texel_coordinates(image))?;
                return Ok(Tree::Texel(Rc::new((image, [deref, coord, self.index(inst.word()?)?]))));
            }
            Op::ImageFetch | Op::ImageRead => {
                let access = self.texel_access(first, inst.word()?, inst)?;
                self.texture(TextureKind::Fetch, &access, TEXEL)
            }
            Op::ImageGather | Op::ImageDrefGather => self.gather(op, first, inst)?,
            Op::ImageQueryLod => {
                self.require_fragment()?;
                let mut access = self.access(first, true)?;
                access.set(Source::Coord, self.leading(inst.word()?, Number::Float, access.image.dim.coordinates())?);
                self.texture(TextureKind::QueryLod, &access, Type::vector(32, 2))
            }
            Op::ImageQuerySize | Op::ImageQuerySizeLod => {
                let mut access = self.access(first, false)?;
                if op == Op::ImageQuerySizeLod {
                    access.set(Source::Lod, self.index(inst.word()?)?);
                }
                let image = access.image;
                let components = image.dim.coordinates() - u8::from(image.dim == Dim::Cube) + u8::from(image.arrayed);
                self.texture(TextureKind::Size, &access, Type::vector(32, components))
            }
            Op::ImageQueryLevels | Op::ImageQuerySamples => {
                let kind = if op == Op::ImageQueryLevels { TextureKind::Levels } else { TextureKind::Samples };
                let access = self.access(first, false)?;
                self.texture(kind, &access, Type::B32)
            }
            Op::ImageQueryFormat | Op::ImageQueryOrder => return Err(unsupported("instruction", op)),
            _ => self.sample(op, first, inst)?,
        };
        self.narrow(value, ty)
    }

    fn sample(&mut self, op: Op, image: u32, mut inst: Instruction) -> Result<Value> {
        // The eight sampling opcodes count through these three choices.
        let variant = op as u32 - Op::ImageSampleImplicitLod as u32;
        let (explicit, compares, projects) = (variant & 1 != 0, variant & 2 != 0, variant & 4 != 0);
        let mut access = self.access(image, true)?;
        let (coord, count) = (inst.word()?, access.image.dim.coordinates() + u8::from(access.image.arrayed));
        access.set(Source::Coord, self.leading(coord, Number::Float, count)?);
        if projects {
            require(!access.image.arrayed && access.image.dim != Dim::Cube, WRONG_IMAGE)?;
            let with_projector = self.leading(coord, Number::Float, count + 1)?;
            access.set(Source::Projector, self.builder().extract(with_projector, count));
        }
        if compares {
            access.set(Source::Reference, self.leading(inst.word()?, Number::Float, 1)?);
        }
        let level = if explicit { ImageOperands::LOD | ImageOperands::GRAD } else { ImageOperands::BIAS };
        let allowed = level | ImageOperands::CONST_OFFSET | ImageOperands::OFFSET | ImageOperands::MIN_LOD;
        self.image_operands(&mut access, inst, allowed)?;
        if explicit {
            require(access.has(Source::Lod) != access.has(Source::Ddx), "it needs either a level or gradients")?;
        } else {
            self.require_fragment()?;
        }
        Ok(self.texture(TextureKind::Sample, &access, if compares { Type::B32 } else { TEXEL }))
    }

    fn gather(&mut self, op: Op, image: u32, mut inst: Instruction) -> Result<Value> {
        let mut access = self.access(image, true)?;
        require(matches!(access.image.dim, Dim::D2 | Dim::Cube), WRONG_IMAGE)?;
        let count = access.image.dim.coordinates() + u8::from(access.image.arrayed);
        access.set(Source::Coord, self.leading(inst.word()?, Number::Float, count)?);
        let mut component = 0;
        match op {
            Op::ImageDrefGather => access.set(Source::Reference, self.leading(inst.word()?, Number::Float, 1)?),
            _ => component = self.constant_u32(inst.word()?)?,
        }
        require(component < 4, "a texel has four components")?;
        let kind = TextureKind::Gather(component as u8);
        let allowed = ImageOperands::CONST_OFFSET | ImageOperands::OFFSET | ImageOperands::CONST_OFFSETS;
        self.image_operands(&mut access, inst, allowed)?;
        let Some(id) = access.offsets else { return Ok(self.texture(kind, &access, TEXEL)) };
        let (object, mut offsets) = (self.object(id)?, Values::new());
        self.flatten(object.ty, &object.tree, &mut offsets)?;
        if offsets.len() != 4 || offsets.iter().any(|&offset| self.shape(offset) != Type::vector(32, 2)) {
            return Err(Cause::Mistyped { id, expected: "an array of four offsets" });
        }
        // A gather's last component is the texel at the offset itself.
        let texels = offsets.into_iter().map(|offset| {
            access.set(Source::Offset, offset);
            let footprint = self.texture(kind, &access, TEXEL);
            self.builder().extract(footprint, 3)
        });
        let texels: Values = texels.collect();
        Ok(self.builder().vector(&texels))
    }

    fn texel_access(&mut self, image: u32, coord: u32, operands: Instruction) -> Result<Access> {
        let mut access = self.access(image, false)?;
        if access.image.dim == Dim::Subpass {
            self.require_fragment()?;
        }
        access.set(Source::Coord, self.leading(coord, Number::Signed, texel_coordinates(access.image))?);
        let allowed = ImageOperands::LOD | ImageOperands::CONST_OFFSET | ImageOperands::OFFSET | ImageOperands::SAMPLE;
        self.image_operands(&mut access, operands, allowed).map(|()| access)
    }

    pub fn image_write(&mut self, mut inst: Instruction) -> Result<()> {
        let [image, coord, texel] = inst.words()?;
        let mut access = self.texel_access(image, coord, inst)?;
        require(access.image.storage, WRONG_IMAGE)?;
        if self.kernel.is_some() {
            let ty = self.object(texel)?.ty;
            access.image.number = self.types.numeric(ty)?.0;
        }
        let number = access.image.number;
        let texel = self.value(texel, Class::of(number))?;
        let texel = self.compute([texel], |[x]| {
            let x = x.convert(resize(number), 32);
            if x.ty() == TEXEL { x } else { Term::vector(x.scalars().chain([x.word(0); 3]).take(4)) }
        });
        access.set(Source::Data, texel);
        self.texture(TextureKind::Write, &access, Type::VOID);
        Ok(())
    }

    pub fn image_atomic(&mut self, op: AtomicOp, texel: &(ImageType, [Value; 3]), data: &[Value]) -> Result<Value> {
        let &(image, [deref, coord, sample]) = texel;
        require(self.shape(data[0]) == Type::B32, "image atomics work on 32 bits")?;
        let mut access = Access::new(image, self.reach(deref)?);
        access.set(Source::Coord, self.reach(coord)?);
        if image.multisampled {
            access.set(Source::SampleIndex, self.reach(sample)?);
        }
        [Source::Data, Source::Expected].into_iter().zip(data).for_each(|(source, &value)| access.set(source, value));
        Ok(self.texture(TextureKind::Atomic(op), &access, Type::B32))
    }
}
