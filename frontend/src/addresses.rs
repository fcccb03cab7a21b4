//! Pointers that are numbers: buffer device addresses, variable pointers, and most pointers of a kernel.
//!
//! An address is two words, a byte offset and then the number of a buffer. Arithmetic on pointers never leaves the
//! buffer, and an access is checked like any other to a buffer whose descriptor is chosen by an index.

use cranepipe_ir::{self as ir, AluOp, AtomicOp, Binding, DataType, Memory, Type, TypeId, Value, Values};
use cranepipe_ir::{Block, Exit, Loop, Node, Unroll};
use spirv::{Decoration, MemoryAccess, Op, StorageClass};

use crate::error::{Cause, Result, require, unsupported};
use crate::kernel::Kernel;
use crate::object::{Class, Object, Tree, WRONG_RESULT};
use crate::reader::Instruction;
use crate::term::Term;
use crate::translator::Translator;
use crate::types::{Handle, Kind, MatrixLayout, Ty};
use crate::variable_pointers::ANY_STORAGE;

pub const ADDRESS: Type = Type::vector(32, 2);

/// Where an address leads.
#[derive(Clone, Copy)]
pub struct Place {
    pub memory: Memory,
    pub offset: Value,
    /// The buffer's number.
    pub buffer: Value,
}

/// An operand that is an address.
#[derive(Clone, Copy)]
pub struct Pointer {
    pub place: Place,
    pub pointee: Ty,
    /// The pointee with its strides, which for a matrix depend on the member that holds it.
    pub layout: TypeId,
}

impl Translator<'_> {
    /// Absent if the operand is a logical pointer, or none at all.
    pub fn address(&mut self, id: u32) -> Result<Option<Pointer>> {
        let object = self.object(id)?;
        self.address_in(id, &object)
    }

    pub fn address_in(&mut self, id: u32, object: &Object) -> Result<Option<Pointer>> {
        let Some(Handle::Address(class, pointee)) = self.types[object.ty].handle else { return Ok(None) };
        let pointee = pointee.ok_or(Cause::Invalid("a pointer's type is only declared ahead"))?;
        let memory = match class {
            StorageClass::PhysicalStorageBuffer => Memory::Storage(Binding::ALLOCATIONS),
            StorageClass::StorageBuffer => ANY_STORAGE,
            StorageClass::CrossWorkgroup => Memory::Storage(Kernel::BUFFERS),
            StorageClass::UniformConstant => Memory::Uniform(Kernel::BUFFERS),
            StorageClass::Workgroup => Memory::Shared,
            StorageClass::Function => Memory::Private,
            _ => return Err(unsupported("storage class", class)),
        };
        let address = self.leaf(&object.tree, ADDRESS)?;
        let [offset, buffer] = [0, 1].map(|word| self.builder().extract(address, word));
        let layout = match self.body.layouts.get(&id) {
            Some(&layout) => layout,
            None => self.data_type(pointee, MatrixLayout::default())?,
        };
        Ok(Some(Pointer { place: Place { memory, offset, buffer }, pointee, layout }))
    }

    pub fn required_address(&mut self, id: u32) -> Result<Pointer> {
        self.address(id)?.ok_or(Cause::Mistyped { id, expected: "a physical pointer" })
    }

    pub fn moved(&mut self, place: Place, index: Value, stride: u32) -> Place {
        let offset = self.compute([place.offset, index], |[offset, index]| {
            offset.op(AluOp::IAdd, index.op(AluOp::IMul, u64::from(stride)))
        });
        Place { offset, ..place }
    }

    fn after(&mut self, place: Place, bytes: u32) -> Place {
        let bytes = self.builder().u32(bytes);
        self.moved(place, bytes, 1)
    }

    fn emit_access(&mut self, op: &dyn Fn(Memory) -> ir::Op, ty: Type, data: &[Value], place: Place) -> Result<Value> {
        let mut args: Values = data.iter().copied().chain([place.offset]).collect();
        if place.memory == ANY_STORAGE {
            return self.access_storage(op, ty, &args, place);
        }
        if let Memory::Uniform(binding) | Memory::Storage(binding) = place.memory {
            let last = match binding {
                Binding::ALLOCATIONS => Binding::MAX_ALLOCATIONS - 1,
                Kernel::VALUES => 0,
                _ => self.kernel.as_ref().map_or(0, |kernel| kernel.buffers),
            };
            args.push(self.compute([place.buffer], |[buffer]| buffer.op(AluOp::UMin, u64::from(last))));
        }
        Ok(self.builder().inst(op(place.memory), ty, &args))
    }

    /// At most four components that follow each other.
    fn read_packed(&mut self, place: Place, ty: Type) -> Result<Value> {
        let value = self.emit_access(&ir::Op::Read, ty, &[], place)?;
        if place.memory != Memory::Uniform(Kernel::BUFFERS) {
            return Ok(value);
        }
        // Buffer 0 of the constant address space is the program's own data.
        let own = self.builder().inst(ir::Op::Read(Memory::Constant), ty, &[place.offset]);
        Ok(self
            .compute([place.buffer, own, value], |[buffer, own, value]| buffer.op(AluOp::IEq, 0u64).select(own, value)))
    }

    /// The runs of components that one access can take: where each lies, its first component and its type.
    fn runs(&mut self, place: Place, ty: Type, stride: u32) -> Vec<(Place, u8, Type)> {
        let bits = ty.bits.max(8);
        let length = if stride == (bits / 8).into() { 4 } else { 1 };
        let run = |first: u8| {
            (
                self.after(place, stride.wrapping_mul(first.into())),
                first,
                Type::vector(bits, (ty.components - first).min(length)),
            )
        };
        (0..ty.components).step_by(length.into()).map(run).collect()
    }

    pub fn read_vector(&mut self, place: Place, ty: Type, stride: u32) -> Result<Value> {
        let mut scalars = Values::new();
        for (place, _, run) in self.runs(place, ty, stride) {
            let value = self.read_packed(place, run)?;
            scalars.extend(self.components(value));
        }
        let vector = self.builder().vector(&scalars);
        Ok(if ty.bits == 1 { self.compute([vector], |[bytes]| bytes.op(AluOp::INe, 0u64)) } else { vector })
    }

    pub fn write_vector(&mut self, place: Place, mut value: Value, stride: u32) -> Result<()> {
        require(!place.memory.is_read_only(), "constant memory is written")?;
        if self.shape(value).bits == 1 {
            let zero = self.builder().int(Type::scalar(8), 0);
            value = self.compute([value, zero], |[flags, zero]| flags.select(1u64, zero));
        }
        let scalars = self.components(value);
        for (place, first, run) in self.runs(place, self.shape(value), stride) {
            let data = self.builder().vector(&scalars[first.into()..][..run.components.into()]);
            self.emit_access(&ir::Op::Write, Type::VOID, &[data], place)?;
        }
        Ok(())
    }

    /// Visits each scalar or vector in a layout, with its offset, its type and its stride.
    pub fn for_each_leaf(
        &mut self,
        layout: TypeId,
        offset: u32,
        visit: &mut dyn FnMut(&mut Self, u32, Type, u32) -> Result<()>,
    ) -> Result<()> {
        self.spend(1)?;
        match self.shader.types[layout].clone() {
            DataType::Numeric { ty, stride, .. } => visit(self, offset, ty, stride),
            DataType::Array { element, length: Some(length), stride } => (0..length).try_for_each(|index| {
                self.for_each_leaf(element, offset.wrapping_add(index.wrapping_mul(stride)), visit)
            }),
            DataType::Struct { members } => members
                .iter()
                .try_for_each(|member| self.for_each_leaf(member.ty, offset.wrapping_add(member.offset), visit)),
            _ => Err(Cause::Invalid("a value has no size")),
        }
    }

    pub fn read(&mut self, pointer: Pointer) -> Result<Tree> {
        let mut leaves = Vec::new();
        self.for_each_leaf(pointer.layout, 0, &mut |this, offset, ty, stride| {
            let place = this.after(pointer.place, offset);
            leaves.push(this.read_vector(place, ty, stride)?);
            Ok(())
        })?;
        let mut leaves = leaves.into_iter();
        self.assemble(pointer.pointee, &mut |_, _| leaves.next().ok_or(Cause::Invalid(WRONG_RESULT)))
    }

    pub fn write(&mut self, pointer: Pointer, tree: &Tree) -> Result<()> {
        let mut leaves = Values::new();
        self.flatten(pointer.pointee, tree, &mut leaves)?;
        let mut leaves = leaves.into_iter();
        self.for_each_leaf(pointer.layout, 0, &mut |this, offset, _, stride| {
            let place = this.after(pointer.place, offset);
            this.write_vector(place, leaves.next().ok_or(Cause::Invalid(WRONG_RESULT))?, stride)
        })
    }

    /// What a pointer of either kind points to.
    pub fn pointee(&mut self, id: u32) -> Result<Ty> {
        self.address(id)?.map_or_else(|| self.pointer(id).map(|(_, pointee)| pointee), |pointer| Ok(pointer.pointee))
    }

    /// Stores through a pointer of either kind.
    pub fn store_through(&mut self, id: u32, tree: &Tree) -> Result<()> {
        if let Some(pointer) = self.address(id)? {
            return self.write(pointer, tree);
        }
        let (deref, pointee) = self.writable_pointer(id)?;
        self.store(deref, pointee, tree)
    }

    /// Loads through a pointer of either kind.
    fn load_through(&mut self, id: u32) -> Result<(Ty, Tree)> {
        if let Some(pointer) = self.address(id)? {
            return Ok((pointer.pointee, self.read(pointer)?));
        }
        let (deref, pointee) = self.pointer(id)?;
        Ok((pointee, self.load(deref, pointee)?))
    }

    pub fn atomic_at(&mut self, op: AtomicOp, place: Place, data: &[Value]) -> Result<Value> {
        require(!place.memory.is_read_only(), "constant memory is written")?;
        self.emit_access(&|memory| ir::Op::Atomic(memory, op), self.shape(data[0]), data, place)
    }

    /// Copies `count` units of `bits` bits, by a loop that the passes may unroll.
    pub fn copy_units(&mut self, to: Place, from: Place, count: Value, bits: u8) -> Result<()> {
        let (index, zero) = (self.body.function.phi(Type::B32), self.builder().u32(0));
        let body = self.nested(&mut |this| {
            let done = this.builder().alu(AluOp::ULe, &[count, index]);
            this.push_if(done, Block::empty(Exit::Break(Values::new())), Block::empty(Exit::Yield(Values::new())));
            let [to, from] = [to, from].map(|place| this.moved(place, index, u32::from(bits / 8)));
            let unit = this.read_packed(from, Type::scalar(bits))?;
            this.write_vector(to, unit, 0)?;
            Ok(Exit::Continue(Values::from_elem(this.compute([index], |[index]| index.op(AluOp::IAdd, 1u64)), 1)))
        })?;
        let [params, inits] = [index, zero].map(|value| Values::from_elem(value, 1));
        let repeat = Loop { params, inits, body, results: Values::new(), unroll: Unroll::Unspecified, source: None };
        self.body.nodes.push(Node::Loop(Box::new(repeat)));
        Ok(())
    }

    /// Translates an instruction without a result, and says so, if it works on addresses.
    pub fn address_effect(&mut self, op: Op, mut inst: Instruction) -> Result<bool> {
        match op {
            Op::LifetimeStart | Op::LifetimeStop => {}
            Op::Store => {
                let Some(pointer) = self.address(inst.word()?)? else { return Ok(false) };
                let tree = self.tree(inst.word()?, pointer.pointee)?;
                self.write(pointer, &tree)?;
            }
            Op::CopyMemory => {
                let [to, from] = inst.words()?;
                let (pointee, (ty, tree)) = (self.pointee(to)?, self.load_through(from)?);
                require(self.types.alike(ty, pointee), "the two sides have different types")?;
                self.store_through(to, &tree)?;
            }
            Op::CopyMemorySized => {
                let [to, from, size] = inst.words()?;
                let aligned = matches!(inst.words(), Ok([flags, alignment]) if alignment >= 4 && MemoryAccess::from_bits_retain(flags).contains(MemoryAccess::ALIGNED));
                let in_words =
                    aligned && inst.operands.is_empty() && self.constant_u32(size).is_ok_and(|size| size % 4 == 0);
                let (to, from, size) = (self.required_address(to)?, self.required_address(from)?, self.index(size)?);
                let count = self.compute([size], |[size]| size >> (2 * u64::from(in_words)));
                self.copy_units(to.place, from.place, count, if in_words { 32 } else { 8 })?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Translates an instruction with a result, if it works on addresses.
    pub fn address_operation(&mut self, op: Op, ty: Ty, id: u32, mut inst: Instruction) -> Result<Option<Tree>> {
        use Op::*;
        let value = match op {
            Load | AccessChain | InBoundsAccessChain | PtrAccessChain | InBoundsPtrAccessChain => {
                let base = inst.word()?;
                let Some(mut pointer) = self.address(base)? else { return Ok(None) };
                if op == Load {
                    require(self.types.alike(ty, pointer.pointee), WRONG_RESULT)?;
                    return self.read(pointer).map(Some);
                }
                let moves = matches!(op, PtrAccessChain | InBoundsPtrAccessChain);
                if moves && !self.step_to_descriptor(&mut pointer, &mut inst.operands, true)? {
                    let (index, stride) = (self.signed_index(inst.word()?)?, self.pointer_stride(base, pointer)?);
                    pointer.place = self.moved(pointer.place, index, stride);
                }
                self.step_to_descriptor(&mut pointer, &mut inst.operands, false)?;
                let (place, layout) = inst
                    .operands
                    .iter()
                    .try_fold((pointer.place, pointer.layout), |at, &index| self.step(at, index))?;
                let Some(Handle::Address(_, Some(target))) = self.types[ty].handle else {
                    return Err(Cause::Invalid(WRONG_RESULT));
                };
                let declared = self.data_type(target, MatrixLayout::default())?;
                require(self.shader.types.same_shape(layout, declared), WRONG_RESULT)?;
                self.body.layouts.insert(id, layout);
                self.builder().vector(&[place.offset, place.buffer])
            }
            CopyObject => {
                let layout = self.body.layouts.get(&inst.word()?).copied();
                self.body.layouts.extend(layout.map(|layout| (id, layout)));
                return Ok(None);
            }
            ArrayLength => {
                let Some(pointer) = self.address(inst.word()?)? else { return Ok(None) };
                self.array_length(pointer, inst.word()?)?
            }
            PtrDiff => {
                let [first, second] = inst.words()?;
                let (a, b) = (self.required_address(first)?, self.required_address(second)?);
                let (stride, bits) = (u64::from(self.pointer_stride(first, a)?), self.types.numeric(ty)?.1.bits.max(8));
                self.compute([a.place.offset, b.place.offset], |[a, b]| {
                    a.op(AluOp::ISub, b).op(AluOp::IDiv, stride).convert(AluOp::IToI, bits)
                })
            }
            ConvertPtrToU => {
                let (address, bits) =
                    (self.shaped(inst.word()?, Class::Integer, ADDRESS)?, self.types.numeric(ty)?.1.bits.max(8));
                self.compute([address], |[address]| crate::math::bitcast(address, 64).resize_unsigned(bits))
            }
            ConvertUToPtr => {
                let number = self.counted(inst.word()?, Class::Integer, 1)?;
                self.compute([number], |[number]| crate::math::bitcast(number.resize_unsigned(64), 32))
            }
            PtrEqual | PtrNotEqual => {
                let [a, b] = inst.words::<2>()?.map(|id| self.shaped(id, Class::Integer, ADDRESS));
                self.compute([a?, b?], |[a, b]| {
                    let equal = Term::reduce(a.op(AluOp::IEq, b), AluOp::And);
                    if op == PtrEqual { equal } else { !equal }
                })
            }
            _ => return Ok(None),
        };
        Ok(Some(Tree::Leaf(value)))
    }

    fn pointer_stride(&mut self, id: u32, pointer: Pointer) -> Result<u32> {
        let ty = self.object(id)?.ty;
        let laid_out = pointer.place.memory != Memory::Shared || self.variable_pointers.block_bytes > 0;
        let declared = self.decorations.get(self.types[ty].id, Decoration::ArrayStride).filter(|_| laid_out);
        require(!matches!(self.types[pointer.pointee].kind, Kind::Void), "a pointer to nothing is moved")?;
        declared.map_or_else(|| self.natural_stride(pointer.pointee), Ok)
    }

    fn signed_index(&mut self, id: u32) -> Result<Value> {
        let index = self.counted(id, Class::Integer, 1)?;
        Ok(self.compute([index], |[index]| index.convert(AluOp::IToI, 32)))
    }

    /// One index of an access chain.
    fn step(&mut self, (place, layout): (Place, TypeId), id: u32) -> Result<(Place, TypeId)> {
        let (stride, part) = match self.shader.types[layout] {
            DataType::Struct { ref members } => {
                let member = members
                    .get(self.constant_u32(id)? as usize)
                    .ok_or(Cause::Invalid("an index is outside its composite"))?;
                let (offset, part) = (member.offset, member.ty);
                return Ok((self.after(place, offset), part));
            }
            DataType::Array { element, stride, .. } => (stride, element),
            DataType::Numeric { number, ty: ty @ Type { components: 2.., .. }, stride } => {
                (stride, self.shader.types.intern(DataType::Numeric { number, ty: ty.component(), stride }))
            }
            _ => return Err(Cause::Invalid("too many indices")),
        };
        let index = self.signed_index(id)?;
        Ok((self.moved(place, index, stride), part))
    }
}
