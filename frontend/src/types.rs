//! SPIR-V's types, and their translation into the IR's data types.

use std::rc::Rc;

use cranepipe_ir::{DataType, Dim, ImageType, Member, Number, Type, TypeId};
use rustc_hash::FxHashMap;
use spirv::{Decoration, Op, StorageClass};

use crate::decorations::Target;
use crate::error::{Cause, Limit, Result, require, unsupported};
use crate::reader::Instruction;
use crate::translator::{Item, Translator};

/// A handle into the [`TypeTable`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Ty(u32);

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Kind {
    /// Also stands for function types, which nothing has as its type.
    Void,
    Numeric(Number, Type),
    /// The type of a column, and their number.
    Matrix(Ty, u32),
    Array(Ty, Option<u32>),
    Struct(Rc<[Ty]>),
    Pointer(StorageClass, Ty),
    Image(ImageType),
    Sampler,
    SampledImage(ImageType),
}

/// What a type stands for whose values are numbers here, but not in the SPIR-V.
#[derive(Clone, Copy)]
pub enum Handle {
    /// Without a pointee while the type is only declared ahead.
    Address(StorageClass, Option<Ty>),
    Image(ImageType),
    Sampler,
    SampledImage(ImageType),
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct MatrixLayout {
    stride: u32,
    row_major: bool,
}

pub struct TypeInfo {
    pub id: u32,
    pub kind: Kind,
    /// The first type that differs from this one only in layout and signedness.
    shape: Ty,
    /// How many scalars a value has. An array without a length counts as one element.
    pub components: usize,
    depth: usize,
    /// It holds nothing but numbers.
    pub plain: bool,
    pub sized: bool,
    pub handle: Option<Handle>,
    /// In bytes, by the rules of OpenCL C. It saturates.
    pub size: u32,
    pub align: u32,
}

#[derive(Default)]
pub struct TypeTable {
    infos: Vec<TypeInfo>,
    shapes: FxHashMap<Kind, Ty>,
    translated: FxHashMap<(Ty, MatrixLayout), TypeId>,
}

impl std::ops::Index<Ty> for TypeTable {
    type Output = TypeInfo;

    fn index(&self, ty: Ty) -> &TypeInfo {
        &self.infos[ty.0 as usize]
    }
}

impl TypeTable {
    pub fn add(&mut self, id: u32, kind: Kind) -> Result<Ty> {
        let ty = Ty(self.infos.len() as u32);
        let (parts, repeat): (&[Ty], usize) = match &kind {
            Kind::Matrix(column, columns) => (std::slice::from_ref(column), *columns as usize),
            Kind::Array(element, length) => (std::slice::from_ref(element), length.unwrap_or(1) as usize),
            Kind::Struct(members) => (members, 1),
            _ => (&[], 1),
        };
        let infos = || parts.iter().map(|&part| &self[part]);
        require(infos().all(|part| !matches!(part.kind, Kind::Void | Kind::Pointer(..))), "a part has no data type")?;
        let components = match kind {
            Kind::Numeric(_, ty) => ty.components.into(),
            _ => infos().map(|part| part.components).sum::<usize>().saturating_mul(repeat).max(1),
        };
        let depth = infos().map(|part| part.depth + 1).max().unwrap_or(0);
        Limit::TYPE_SIZE.check(components)?;
        Limit::TYPE_NESTING.check(depth)?;
        let plain = matches!(kind, Kind::Numeric(..) | Kind::Matrix(..) | Kind::Array(..) | Kind::Struct(_))
            && infos().all(|part| part.plain);
        let sized = !matches!(kind, Kind::Array(_, None)) && infos().all(|part| part.sized);
        let key = match &kind {
            Kind::Numeric(Number::Signed, ty) => Kind::Numeric(Number::Unsigned, *ty),
            Kind::Matrix(column, columns) => Kind::Matrix(self[*column].shape, *columns),
            Kind::Array(element, length) => Kind::Array(self[*element].shape, *length),
            Kind::Struct(members) => Kind::Struct(members.iter().map(|&member| self[member].shape).collect()),
            Kind::Pointer(class, pointee) => Kind::Pointer(*class, self[*pointee].shape),
            other => other.clone(),
        };
        let shape = *self.shapes.entry(key).or_insert(ty);
        let (size, align) = match &kind {
            Kind::Numeric(_, ty) => {
                let size = u32::from(ty.bits).div_ceil(8) * u32::from(ty.components).next_power_of_two();
                (size, size)
            }
            Kind::Matrix(column, columns) => (self[*column].size * columns, self[*column].align),
            Kind::Array(element, length) => {
                (self[*element].size.saturating_mul(length.unwrap_or(0)), self[*element].align)
            }
            Kind::Struct(members) => {
                let align = members.iter().map(|&member| self[member].align).max().unwrap_or(1);
                (self.member_offsets(members, false).1.checked_next_multiple_of(align).unwrap_or(u32::MAX), align)
            }
            _ => (0, 1),
        };
        self.infos.push(TypeInfo { id, kind, shape, components, depth, plain, sized, handle: None, size, align });
        Ok(ty)
    }

    /// Where OpenCL C puts the members of a struct, and where the last one ends.
    fn member_offsets(&self, members: &[Ty], packed: bool) -> (Vec<u32>, u32) {
        let mut end = 0u32;
        let place = |&member: &Ty| {
            let start = end.checked_next_multiple_of(if packed { 1 } else { self[member].align }).unwrap_or(u32::MAX);
            end = start.saturating_add(self[member].size);
            start
        };
        (members.iter().map(place).collect(), end)
    }

    fn add_handle(&mut self, id: u32, handle: Handle) -> Result<Ty> {
        let shape = if matches!(handle, Handle::Image(_) | Handle::Sampler) { Type::B32 } else { Type::vector(32, 2) };
        let ty = self.add(id, Kind::Numeric(Number::Unsigned, shape))?;
        self.infos[ty.0 as usize].handle = Some(handle);
        Ok(ty)
    }

    /// Whether the two differ at most in layout and signedness.
    pub fn alike(&self, a: Ty, b: Ty) -> bool {
        self[a].shape == self[b].shape
    }

    pub fn numeric(&self, ty: Ty) -> Result<(Number, Type)> {
        match self[ty].kind {
            Kind::Numeric(number, shape) => Ok((number, shape)),
            _ => Err(Cause::Id { id: self[ty].id, expected: "a scalar or vector type" }),
        }
    }

    pub fn pointer(&self, ty: Ty) -> Result<(StorageClass, Ty)> {
        match self[ty].kind {
            Kind::Pointer(class, pointee) => Ok((class, pointee)),
            _ => Err(Cause::Id { id: self[ty].id, expected: "a pointer type" }),
        }
    }

    /// The number of columns, elements or members.
    pub fn part_count(&self, ty: Ty) -> Option<u32> {
        match &self[ty].kind {
            Kind::Matrix(_, count) | Kind::Array(_, Some(count)) => Some(*count),
            Kind::Struct(members) => Some(members.len() as u32),
            _ => None,
        }
    }

    pub fn part(&self, ty: Ty, index: u32) -> Result<Ty> {
        match &self[ty].kind {
            Kind::Matrix(part, count) | Kind::Array(part, Some(count)) => (index < *count).then_some(*part),
            Kind::Struct(members) => members.get(index as usize).copied(),
            _ => None,
        }
        .ok_or(Cause::Invalid("an index is outside its composite"))
    }

    /// What is left once all arrays are taken off.
    pub fn innermost(&self, mut ty: Ty) -> Ty {
        while let Kind::Array(element, _) = self[ty].kind {
            ty = element;
        }
        ty
    }
}

impl Translator<'_> {
    pub fn declare_type(&mut self, op: Op, mut inst: Instruction) -> Result<()> {
        let id = inst.word()?;
        let kind = match op {
            Op::TypeVoid | Op::TypeFunction => Kind::Void,
            Op::TypeBool => Kind::Numeric(Number::Bool, Type::BOOL),
            Op::TypeInt => {
                let [bits, signed] = inst.words()?;
                require(matches!(bits, 8 | 16 | 32 | 64), "integers have 8, 16, 32 or 64 bits")?;
                Kind::Numeric(if signed == 0 { Number::Unsigned } else { Number::Signed }, Type::scalar(bits as u8))
            }
            Op::TypeFloat => {
                let bits = inst.word()?;
                require(matches!(bits, 16 | 32 | 64), "floats have 16, 32 or 64 bits")?;
                Kind::Numeric(Number::Float, Type::scalar(bits as u8))
            }
            Op::TypeVector => {
                let [component, count] = inst.words()?;
                let (number, scalar) = self.types.numeric(self.ty(component)?)?;
                let allowed = (2..=4).contains(&count) || self.kernel.is_some() && matches!(count, 8 | 16);
                require(scalar.components == 1 && allowed, "vectors have 2 to 4 scalars")?;
                Kind::Numeric(number, Type::vector(scalar.bits, count as u8))
            }
            Op::TypeMatrix => {
                let (column, count) = (self.ty(inst.word()?)?, inst.word()?);
                let valid = matches!(self.types.numeric(column)?, (Number::Float, Type { components: 2..=4, .. }));
                require(valid && (2..=4).contains(&count), "matrices have 2 to 4 vectors of floats")?;
                Kind::Matrix(column, count)
            }
            Op::TypeArray => {
                let (element, length) = (self.ty(inst.word()?)?, self.constant_u32(inst.word()?)?);
                require(length > 0, "an array is empty")?;
                Kind::Array(element, Some(length))
            }
            Op::TypeRuntimeArray => Kind::Array(self.ty(inst.word()?)?, None),
            Op::TypeStruct => Kind::Struct(inst.operands.iter().map(|&id| self.ty(id)).collect::<Result<_>>()?),
            Op::TypePointer => Kind::Pointer(inst.enumerant(StorageClass::from_u32)?, self.ty(inst.word()?)?),
            Op::TypeImage => Kind::Image(self.image_type(inst)?),
            Op::TypeSampler => Kind::Sampler,
            Op::TypeSampledImage => match self.types[self.ty(inst.word()?)?] {
                TypeInfo { kind: Kind::Image(image), .. } | TypeInfo { handle: Some(Handle::Image(image)), .. } => {
                    Kind::SampledImage(image)
                }
                _ => return Err(Cause::Invalid("only images can be sampled")),
            },
            _ => return Err(unsupported("type", op)),
        };
        let handle = match (&kind, self.kernel.is_some()) {
            (&Kind::Pointer(class, pointee), _) if self.is_physical(class) => {
                Some(Handle::Address(class, Some(pointee)))
            }
            (&Kind::Image(image), true) => Some(Handle::Image(image)),
            (&Kind::SampledImage(image), true) => Some(Handle::SampledImage(image)),
            (Kind::Sampler, true) => Some(Handle::Sampler),
            _ => None,
        };
        let ty = match (handle, self.ty(id)) {
            (Some(Handle::Address(..)), Ok(ahead))
                if matches!(self.types[ahead].handle, Some(Handle::Address(_, None))) =>
            {
                self.types.infos[ahead.0 as usize].handle = handle;
                return Ok(());
            }
            (Some(handle), _) => self.types.add_handle(id, handle)?,
            (None, _) => self.types.add(id, kind)?,
        };
        if let Kind::Struct(members) = &self.types[ty].kind
            && self.decorations.has(id, Decoration::CPacked)
        {
            let size = self.types.member_offsets(members, true).1;
            let info = &mut self.types.infos[ty.0 as usize];
            (info.size, info.align) = (size, 1);
        }
        self.define(id, Item::Type(ty))
    }

    fn is_physical(&self, class: StorageClass) -> bool {
        if self.kernel.is_some() {
            class != StorageClass::Input
        } else {
            self.has_addresses && class == StorageClass::PhysicalStorageBuffer
                || self.variable_pointers.classes.contains(&class)
        }
    }

    pub fn declare_ahead(&mut self, mut inst: Instruction) -> Result<()> {
        let (id, class) = (inst.word()?, inst.enumerant(StorageClass::from_u32)?);
        require(self.is_physical(class), "only physical pointers can be declared ahead")?;
        let ty = self.types.add_handle(id, Handle::Address(class, None))?;
        self.define(id, Item::Type(ty))
    }

    fn image_type(&self, mut inst: Instruction) -> Result<ImageType> {
        let texel = self.ty(inst.word()?)?;
        let number = if self.kernel.is_some() { Number::Float } else { self.types.numeric(texel)?.0 };
        let dim = match inst.enumerant(spirv::Dim::from_u32)? {
            spirv::Dim::Dim1D => Dim::D1,
            spirv::Dim::Dim2D => Dim::D2,
            spirv::Dim::Dim3D => Dim::D3,
            spirv::Dim::DimCube => Dim::Cube,
            spirv::Dim::DimBuffer => Dim::Buffer,
            spirv::Dim::DimSubpassData => Dim::Subpass,
            dim => return Err(unsupported("image dimension", dim)),
        };
        let [_depth, arrayed, multisampled, sampled] = inst.words()?;
        let (arrayed, multisampled) = (arrayed != 0, multisampled != 0);
        require(number != Number::Bool, "an image holds booleans")?;
        require(!arrayed || matches!(dim, Dim::D1 | Dim::D2 | Dim::Cube), "this kind of image has no layers")?;
        require(!multisampled || matches!(dim, Dim::D2 | Dim::Subpass), "this kind of image has no samples")?;
        let writable = matches!(inst.words(), Ok([_, access]) if access != spirv::AccessQualifier::ReadOnly as u32);
        require(
            self.kernel.is_none() || !multisampled && !matches!(dim, Dim::Cube | Dim::Subpass),
            "kernels have no such image",
        )?;
        Ok(ImageType { dim, arrayed, multisampled, storage: (sampled == 2 || writable) && dim != Dim::Subpass, number })
    }

    /// SPIR-V puts a matrix's layout on the struct member that holds it, and the IR on the type.
    pub fn data_type(&mut self, ty: Ty, layout: MatrixLayout) -> Result<TypeId> {
        if let Some(&translated) = self.types.translated.get(&(ty, layout)) {
            return Ok(translated);
        }
        self.spend(1)?;
        let id = self.types[ty].id;
        let data_type = match self.types[ty].kind.clone() {
            Kind::Numeric(number, ty) => DataType::Numeric { number, ty, stride: u32::from(ty.bits).div_ceil(8) },
            Kind::Void if self.kernel.is_some() => DataType::Struct { members: Vec::new() },
            Kind::Matrix(column, columns) => {
                let (number, ty) = self.types.numeric(column)?;
                let scalar = u32::from(ty.bits) / 8;
                let stride = if layout.stride == 0 { self.types[column].size } else { layout.stride };
                let (down, across) = if layout.row_major { (stride, scalar) } else { (scalar, stride) };
                let element = self.shader.types.intern(DataType::Numeric { number, ty, stride: down });
                DataType::Array { element, length: Some(columns), stride: across }
            }
            Kind::Array(element, length) => {
                let declared = self.decorations.get(id, Decoration::ArrayStride).filter(|_| self.kernel.is_none());
                let stride = declared.map_or_else(|| self.natural_stride(element), Ok)?;
                DataType::Array { element: self.data_type(element, layout)?, length, stride }
            }
            Kind::Struct(_) if layout != MatrixLayout::default() => return self.data_type(ty, MatrixLayout::default()),
            Kind::Struct(members) if self.kernel.is_some() => {
                let (offsets, _) = self.types.member_offsets(&members, self.decorations.has(id, Decoration::CPacked));
                let member = |(&ty, offset)| Ok(Member { ty: self.data_type(ty, layout)?, offset, interface: None });
                DataType::Struct { members: members.iter().zip(offsets).map(member).collect::<Result<_>>()? }
            }
            Kind::Struct(members) => {
                let (mut placed, mut end) = (Vec::with_capacity(members.len()), 0u32);
                for (target, &ty) in (0..).map(|index| Target(id, Some(index))).zip(members.iter()) {
                    let member = placed.push_mut(self.member(target, ty)?);
                    if !self.decorations.has(target, Decoration::Offset) {
                        member.offset = end.checked_next_multiple_of(self.types[ty].align).unwrap_or(u32::MAX);
                    }
                    end = member.offset.saturating_add(self.shader.types.extent(member.ty));
                }
                DataType::Struct { members: placed }
            }
            Kind::Image(image) => DataType::Image(image),
            Kind::Sampler => DataType::Sampler,
            Kind::SampledImage(image) => DataType::SampledImage(image),
            Kind::Void | Kind::Pointer(..) => return Err(Cause::Id { id, expected: "a type that variables can hold" }),
        };
        let translated = self.shader.types.intern(data_type);
        self.types.translated.insert((ty, layout), translated);
        Ok(translated)
    }

    /// The distance between elements of this type, where the module declares none.
    pub fn natural_stride(&mut self, element: Ty) -> Result<u32> {
        if self.kernel.is_some() {
            return Ok(self.types[element].size);
        }
        let layout = self.data_type(element, MatrixLayout::default())?;
        Ok(self.shader.types.extent(layout).checked_next_multiple_of(self.types[element].align).unwrap_or(u32::MAX))
    }

    pub fn member(&mut self, target: Target, ty: Ty) -> Result<Member> {
        let layout = MatrixLayout {
            stride: self.decorations.get(target, Decoration::MatrixStride).unwrap_or(0),
            row_major: self.decorations.has(target, Decoration::RowMajor),
        };
        let offset = self.decorations.get(target, Decoration::Offset).unwrap_or(0);
        Ok(Member { ty: self.data_type(ty, layout)?, offset, interface: None })
    }
}
