//! OpenCL kernels: their arguments, their variables and their built-ins.
//!
//! A kernel becomes a compute shader with one binding for each kind of argument. Its pointers are `addresses`, and its
//! images and samplers are numbers too: their places in those bindings. So a known argument ends as a constant slot,
//! and one that is chosen at run time is rebound.

mod images;
mod library;

use cranepipe_ir::{self as ir, AluOp, Binding, Block, Builtin, DataType, Exit, ImageType, Memory, Mode, Port, Type};
use cranepipe_ir::{Value, Values, Variable, VariableId};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{BuiltIn, Decoration, Op, SamplerAddressingMode, StorageClass};

use crate::addresses::{Place, Pointer};
use crate::error::{Cause, Limit, Result, require, unsupported};
use crate::object::{Object, Tree};
use crate::reader::Instructions;
use crate::term::Term;
use crate::translator::{Item, Translator};
use crate::types::{Handle, Kind, MatrixLayout, Ty};

/// What a kernel must be given, and where.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Kernel {
    pub parameters: Vec<Parameter>,
    /// The distinct ones that it uses. They follow the sampler arguments.
    pub inline_samplers: Vec<InlineSampler>,
    /// The size of the buffer at [`Kernel::VALUES`].
    pub value_bytes: u32,
    /// From `reqd_work_group_size`.
    pub required_workgroup_size: Option<[u32; 3]>,
    /// It can tell how its work is divided into workgroups, so they must divide the work evenly.
    pub sees_workgroups: bool,
    pub(crate) buffers: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parameter {
    /// A scalar, vector or struct, at this offset in [`Kernel::VALUES`].
    Value { offset: u32, size: u32 },
    /// A global or constant pointer: the next of [`Kernel::BUFFERS`].
    Buffer,
    /// A local pointer. The specialization constant [`Kernel::LOCAL_BYTES`] plus its position gives its size.
    Local,
    /// The next of [`Kernel::TEXTURES`], or of [`Kernel::STORAGE_IMAGES`] if it can be written. The two words at
    /// `description` in [`Kernel::VALUES`] are its `ImageChannelOrder` and its `ImageChannelDataType`.
    Image { image: ImageType, description: u32 },
    /// The next of [`Kernel::SAMPLERS`].
    Sampler,
}

/// A `const sampler_t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InlineSampler {
    pub addressing: SamplerAddressingMode,
    pub normalized: bool,
    pub linear: bool,
}

impl Kernel {
    /// A uniform buffer. It starts with four words: the global size, and the number of its dimensions.
    pub const VALUES: Binding = Binding { set: 0, binding: 0 };
    /// The first is what a null pointer points to.
    pub const BUFFERS: Binding = Binding { set: 0, binding: 1 };
    pub const TEXTURES: Binding = Binding { set: 0, binding: 2 };
    pub const STORAGE_IMAGES: Binding = Binding { set: 0, binding: 3 };
    pub const SAMPLERS: Binding = Binding { set: 0, binding: 4 };
    pub const BINDINGS: [Binding; 5] =
        [Kernel::VALUES, Kernel::BUFFERS, Kernel::TEXTURES, Kernel::STORAGE_IMAGES, Kernel::SAMPLERS];
    /// The first of three specialization constants that size the workgroup.
    pub const WORKGROUP_SIZE: u32 = 0xffff_0000;
    pub const LOCAL_BYTES: u32 = Kernel::WORKGROUP_SIZE + 3;

    fn count(&self, test: impl Fn(&Parameter) -> bool) -> u32 {
        self.parameters.iter().filter(|parameter| test(parameter)).count() as u32
    }

    fn images(&self, storage: bool) -> u32 {
        self.count(|parameter| matches!(parameter, Parameter::Image { image, .. } if image.storage == storage))
    }

    fn sampler_arguments(&self) -> u32 {
        self.count(|parameter| *parameter == Parameter::Sampler)
    }
}

/// What the translation of a kernel keeps track of.
#[derive(Default)]
pub struct Storage {
    /// The addresses of the variables outside functions.
    globals: FxHashMap<u32, Tree>,
    bindings: FxHashMap<Binding, VariableId>,
}

/// Returns where `size` more bytes start.
fn allocate(used: &mut u32, size: u32, align: u32) -> Result<u32> {
    Limit::KERNEL_BYTES.check(*used as usize + size as usize)?;
    let start = used.next_multiple_of(align.max(1));
    *used = (start + size).next_multiple_of(4);
    Ok(start)
}

fn constant_address(offset: u32, buffer: u32) -> Tree {
    Tree::Bits([offset.into(), buffer.into()].into())
}

/// The variables of a function that are used for more than loads and stores of their whole value.
pub fn address_taken(instructions: Instructions) -> FxHashSet<u32> {
    let body = instructions.take_while(|inst| inst.op() != Ok(Op::FunctionEnd));
    let others = body.flat_map(|inst| match inst.op() {
        Ok(Op::Load | Op::Variable | Op::LifetimeStart | Op::LifetimeStop) => &[][..],
        Ok(Op::Store) => inst.operands.get(1..2).unwrap_or_default(),
        _ => inst.operands,
    });
    others.copied().collect()
}

impl Translator<'_> {
    fn signature(&mut self) -> &mut Kernel {
        self.kernel.get_or_insert_default()
    }

    fn specialized(&self, id: u32) -> Option<u32> {
        self.specialization.iter().find(|entry| entry.0 == id).map(|entry| entry.1 as u32)
    }

    /// Comes after the execution modes.
    pub fn size_workgroup(&mut self, declared: bool) {
        let size = self.shader.modes.workgroup_size;
        self.signature().required_workgroup_size = declared.then_some(size);
        self.signature().value_bytes = 16;
        if !declared {
            self.shader.modes.workgroup_size =
                [0, 1, 2].map(|axis| self.specialized(Kernel::WORKGROUP_SIZE + axis).unwrap_or(1));
        }
    }

    fn values_at(&mut self, offset: u32) -> Place {
        Place {
            memory: Memory::Uniform(Kernel::VALUES),
            offset: self.builder().u32(offset),
            buffer: self.builder().u32(0),
        }
    }

    /// Defines the entry point's parameters, and lets the invocations past the global size return.
    pub fn kernel_arguments(&mut self, parameters: &[[u32; 2]]) -> Result<()> {
        Limit::KERNEL_ARGUMENTS.check(parameters.len())?;
        let (id, size) = (self.builtin_vector(BuiltIn::GlobalInvocationId)?, self.builtin_vector(BuiltIn::GlobalSize)?);
        let outside = self.compute([id, size], |[id, size]| size.op(AluOp::ULe, id).reduce(AluOp::Or));
        self.push_if(outside, Block::empty(Exit::Return(None)), Block::empty(Exit::Yield(Values::new())));
        for (position, &[ty, id]) in (0..).zip(parameters) {
            let ty = self.ty(ty)?;
            let (parameter, tree) = self.argument(position, ty, id)?;
            self.signature().parameters.push(parameter);
            self.define(id, Item::Local(self.body.id, Object { ty, tree }))?;
        }
        Ok(())
    }

    fn argument(&mut self, position: u32, ty: Ty, id: u32) -> Result<(Parameter, Tree)> {
        let number = |number: u32| Tree::Bits([number.into()].into());
        Ok(match self.types[ty].handle {
            Some(Handle::Image(image)) => {
                let description = allocate(&mut self.signature().value_bytes, 8, 4)?;
                (Parameter::Image { image, description }, number(self.signature().images(image.storage)))
            }
            Some(Handle::Sampler) => (Parameter::Sampler, number(self.signature().sampler_arguments())),
            Some(Handle::Address(StorageClass::CrossWorkgroup | StorageClass::UniformConstant, _)) => {
                self.signature().buffers += 1;
                (Parameter::Buffer, constant_address(0, self.signature().buffers))
            }
            Some(Handle::Address(StorageClass::Workgroup, _)) => {
                let size = self.specialized(Kernel::LOCAL_BYTES + position).unwrap_or(0);
                (Parameter::Local, constant_address(allocate(&mut self.shader.shared_bytes, size, 16)?, 1))
            }
            Some(Handle::Address(StorageClass::Function, Some(pointee))) => {
                let (size, align) = (self.types[pointee].size, self.types[pointee].align);
                let offset = allocate(&mut self.signature().value_bytes, size, align)?;
                let source = self.values_at(offset);
                (Parameter::Value { offset, size }, self.private_copy(pointee, source)?)
            }
            Some(_) => return Err(Cause::Mistyped { id, expected: "one that a kernel can be given" }),
            None => {
                let (size, align) = (self.types[ty].size, self.types[ty].align);
                let offset = allocate(&mut self.signature().value_bytes, size, align)?;
                let pointer = Pointer {
                    place: self.values_at(offset),
                    pointee: ty,
                    layout: self.data_type(ty, MatrixLayout::default())?,
                };
                (Parameter::Value { offset, size }, self.read(pointer)?)
            }
        })
    }

    /// The address of a copy, for a struct that is passed by value.
    pub fn private_copy(&mut self, ty: Ty, source: Place) -> Result<Tree> {
        let (size, align) = (self.types[ty].size, self.types[ty].align);
        let start = allocate(&mut self.shader.private_bytes, size, align)?;
        let unit = if align >= 4 { 4 } else { 1 };
        let [offset, count] = [start, size / unit].map(|number| self.builder().u32(number));
        self.copy_units(Place { memory: Memory::Private, offset, ..source }, source, count, 8 * unit as u8)?;
        Ok(constant_address(start, 1))
    }

    /// A variable in a function. One whose address is never needed stays a logical one, which can leave memory.
    pub fn kernel_variable(&mut self, ty: Ty, id: u32, initializer: Option<u32>) -> Result<Object> {
        let Some(Handle::Address(StorageClass::Function, Some(pointee))) = self.types[ty].handle else {
            return Err(Cause::Invalid("wrong storage class in a function"));
        };
        require(initializer.is_none(), "a kernel's variable has an initializer")?;
        if !self.body.address_taken.contains(&id) {
            let (variable, ty) =
                (self.temporary(pointee)?, self.types.add(id, Kind::Pointer(StorageClass::Function, pointee))?);
            return Ok(Object { ty, tree: Tree::Leaf(self.deref(variable)) });
        }
        let start = allocate(&mut self.shader.private_bytes, self.types[pointee].size, self.types[pointee].align)?;
        Ok(Object { ty, tree: constant_address(start, 1) })
    }

    /// The address of a variable outside functions, which gets its memory when it is first used.
    pub fn kernel_global(
        &mut self,
        id: u32,
        class: StorageClass,
        pointee: Ty,
        initializer: Option<u32>,
    ) -> Result<Tree> {
        if let Some(address) = self.kernel_storage.globals.get(&id) {
            return Ok(address.clone());
        }
        let (size, align) = (self.types[pointee].size, self.types[pointee].align);
        let address = match (class, initializer) {
            (StorageClass::Workgroup, _) => constant_address(allocate(&mut self.shader.shared_bytes, size, align)?, 1),
            (StorageClass::UniformConstant, Some(initializer)) => {
                // The first word stays free, so that no constant's address is null.
                let mut end = self.shader.constant_data.len().max(4) as u32;
                let start = allocate(&mut end, size, align)?;
                self.shader.constant_data.resize(end as usize, 0);
                let (object, layout) =
                    (self.constant(initializer)?.clone(), self.data_type(pointee, MatrixLayout::default())?);
                require(self.types.alike(object.ty, pointee), "an initializer has another type than its variable")?;
                self.lay_out_constant(layout, start, &object.tree)?;
                constant_address(start, 0)
            }
            _ => return Err(Cause::Unsupported("a variable of the whole program that is not constant".into())),
        };
        self.kernel_storage.globals.insert(id, address.clone());
        Ok(address)
    }

    fn lay_out_constant(&mut self, layout: ir::TypeId, start: u32, tree: &Tree) -> Result<()> {
        self.spend(1)?;
        match (self.shader.types[layout].clone(), tree) {
            (DataType::Numeric { stride, .. }, Tree::Bits(components)) => {
                let bytes = components.iter().flat_map(|bits| bits.to_le_bytes().into_iter().take(stride as usize));
                self.shader.constant_data.iter_mut().skip(start as usize).zip(bytes).for_each(|(to, byte)| *to = byte);
                Ok(())
            }
            (DataType::Array { element, stride, .. }, Tree::Parts(parts)) => (0..)
                .zip(parts.iter())
                .try_for_each(|(index, part)| self.lay_out_constant(element, start + index * stride, part)),
            (DataType::Struct { members }, Tree::Parts(parts)) => members
                .iter()
                .zip(parts.iter())
                .try_for_each(|(member, part)| self.lay_out_constant(member.ty, start + member.offset, part)),
            _ => Ok(()),
        }
    }

    /// A built-in input, at the size of `size_t`.
    pub fn kernel_builtin(&mut self, id: u32, shape: Type) -> Result<Value> {
        use BuiltIn::*;
        let builtin = self.decorations.get(id, Decoration::BuiltIn).and_then(BuiltIn::from_u32);
        let builtin = builtin.ok_or(Cause::Id { id, expected: "a built-in" })?;
        self.signature().sees_workgroups |=
            !matches!(builtin, GlobalInvocationId | GlobalSize | GlobalOffset | GlobalLinearId | WorkDim);
        let value = self.builtin_vector(builtin)?;
        Ok(self.compute([value], |[value]| value.resize_unsigned(shape.bits.max(8))))
    }

    fn builtin_vector(&mut self, builtin: BuiltIn) -> Result<Value> {
        use BuiltIn::*;
        let mut input = |builtin| {
            let op = |axis| ir::Op::Input(Port::Builtin(builtin, axis), Default::default(), Default::default());
            let words = [0, 1, 2].map(|axis| self.builder().inst(op(axis), Type::B32, &[]));
            Ok(self.builder().vector(&words))
        };
        match builtin {
            LocalInvocationId => input(Builtin::LocalInvocationId),
            WorkgroupId => input(Builtin::WorkgroupId),
            NumWorkgroups => input(Builtin::NumWorkgroups),
            WorkgroupSize | EnqueuedWorkgroupSize | GlobalOffset => {
                let words = self
                    .shader
                    .modes
                    .workgroup_size
                    .map(|size| self.builder().u32(if builtin == GlobalOffset { 0 } else { size }));
                Ok(self.builder().vector(&words))
            }
            GlobalSize | WorkDim => {
                let (offset, components) = if builtin == GlobalSize { (0, 3) } else { (12, 1) };
                let place = self.values_at(offset);
                self.read_vector(place, Type::vector(32, components), 4)
            }
            GlobalInvocationId => {
                let args = [
                    self.builtin_vector(WorkgroupId)?,
                    self.builtin_vector(WorkgroupSize)?,
                    self.builtin_vector(LocalInvocationId)?,
                ];
                Ok(self.compute(args, |[group, size, local]| group.op(AluOp::IMul, size).op(AluOp::IAdd, local)))
            }
            GlobalLinearId | LocalInvocationIndex => {
                let (id, size) = if builtin == GlobalLinearId {
                    (GlobalInvocationId, GlobalSize)
                } else {
                    (LocalInvocationId, WorkgroupSize)
                };
                let args = [self.builtin_vector(id)?, self.builtin_vector(size)?];
                Ok(self.compute(args, |[id, size]| {
                    [1, 0].into_iter().fold(id.at(2), |outer: Term, axis| {
                        outer.op(AluOp::IMul, size.at(axis)).op(AluOp::IAdd, id.at(axis))
                    })
                }))
            }
            _ => Err(unsupported("built-in", builtin)),
        }
    }

    /// The variable of one of the kernel's bindings, as large as the kernel is known to need so far.
    fn binding_variable(&mut self, binding: Binding) -> VariableId {
        let kernel = self.signature();
        let image = |storage| {
            DataType::Image(ImageType {
                dim: ir::Dim::D2,
                arrayed: false,
                multisampled: false,
                storage,
                number: ir::Number::Float,
            })
        };
        let block = DataType::Struct { members: Vec::new() };
        let (name, mode, element, count) = match binding {
            Kernel::VALUES => ("values", Mode::Uniform, block, 1),
            Kernel::BUFFERS => ("buffers", Mode::Storage, block, kernel.buffers + 1),
            Kernel::TEXTURES => ("textures", Mode::Opaque, image(false), kernel.images(false)),
            Kernel::STORAGE_IMAGES => ("images", Mode::Opaque, image(true), kernel.images(true)),
            _ => (
                "samplers",
                Mode::Opaque,
                DataType::Sampler,
                kernel.sampler_arguments() + kernel.inline_samplers.len() as u32,
            ),
        };
        let element = self.shader.types.intern(element);
        let ty = self.shader.types.intern(DataType::Array { element, length: Some(count), stride: 0 });
        let variable =
            Variable { name: name.to_owned(), mode, ty, binding: Some(binding), interface: None, initializer: None };
        let id = *self.kernel_storage.bindings.entry(binding).or_insert_with(|| self.shader.variables.push(variable));
        self.shader.variables[id].ty = ty;
        id
    }

    /// Declares all five bindings at their final sizes, which may be zero.
    pub fn finish_kernel(&mut self) {
        for binding in Kernel::BINDINGS {
            self.binding_variable(binding);
        }
    }
}
