//! Pointers, loads, stores, atomics and barriers.

use cranepipe_ir::{self as ir, AluOp, AtomicOp, Mode, Type, Value, Values, Variable};
use spirv::{Op, Scope, StorageClass};

use crate::error::{Cause, Result, require, unsupported};
use crate::object::{Class, Tree, WRONG_RESULT};
use crate::reader::Instruction;
use crate::translator::Translator;
use crate::types::{Kind, MatrixLayout, Ty};

/// A constant with more components than this is stored by a copy from a table.
const LARGEST_STORED_CONSTANT: usize = 16;

impl Translator<'_> {
    /// A pointer operand's deref, and the type that it points to.
    pub fn pointer(&mut self, id: u32) -> Result<(Value, Ty)> {
        let object = self.object(id)?;
        let (_, pointee) = self.types.pointer(object.ty).map_err(|_| Cause::Mistyped { id, expected: "a pointer" })?;
        Ok((self.leaf(&object.tree, Type::DEREF)?, pointee))
    }

    /// The mode of the variable that a deref starts at, unless it starts at a parameter.
    pub fn mode(&self, mut deref: Value) -> Option<Mode> {
        loop {
            match &self.body.function[deref] {
                ir::Inst { op: ir::Op::Variable(variable), .. } => return Some(self.shader.variables[*variable].mode),
                inst => deref = *inst.args.first()?,
            }
        }
    }

    pub fn writable_pointer(&mut self, id: u32) -> Result<(Value, Ty)> {
        let (deref, pointee) = self.pointer(id)?;
        let pointer = self.object(id)?.ty;
        let (class, _) = self.types.pointer(pointer)?;
        let read_only =
            matches!(class, StorageClass::Input | StorageClass::UniformConstant | StorageClass::PushConstant)
                || (class == StorageClass::Uniform && self.mode(deref) != Some(Mode::Storage));
        if read_only || !self.types[pointee].plain {
            return Err(Cause::Id { id, expected: "writable" });
        }
        Ok((deref, pointee))
    }

    fn part_pointer(&mut self, deref: Value, ty: Ty, index: u32) -> Value {
        if let Kind::Struct(_) = self.types[ty].kind {
            return self.builder().inst(ir::Op::Member(index), Type::DEREF, &[deref]);
        }
        let index = self.builder().u32(index);
        self.builder().inst(ir::Op::Element, Type::DEREF, &[deref, index])
    }

    pub fn load(&mut self, deref: Value, ty: Ty) -> Result<Tree> {
        self.spend(0)?;
        Ok(match self.types[ty].kind {
            Kind::Numeric(_, shape) => Tree::Leaf(self.builder().inst(ir::Op::Load, shape, &[deref])),
            Kind::Image(_) | Kind::Sampler => Tree::Leaf(deref),
            Kind::SampledImage(_) => Tree::of(&[deref, deref]),
            _ => {
                let count = self.types.part_count(ty).ok_or(Cause::Invalid("this type cannot be loaded"))?;
                let parts = (0..count).map(|index| {
                    let part = self.part_pointer(deref, ty, index);
                    self.load(part, self.types.part(ty, index)?)
                });
                Tree::Parts(parts.collect::<Result<_>>()?)
            }
        })
    }

    pub fn store(&mut self, deref: Value, ty: Ty, tree: &Tree) -> Result<()> {
        if let Kind::Numeric(_, shape) = self.types[ty].kind {
            let value = self.leaf(tree, shape)?;
            self.builder().inst(ir::Op::Store, Type::VOID, &[deref, value]);
            return Ok(());
        }
        for index in 0..self.types.part_count(ty).ok_or(Cause::Invalid("this type cannot be stored"))? {
            self.spend(0)?;
            let part = self.part_pointer(deref, ty, index);
            self.store(part, self.types.part(ty, index)?, &tree.part(index))?;
        }
        Ok(())
    }

    pub fn store_operand(&mut self, deref: Value, ty: Ty, id: u32) -> Result<()> {
        let tree = self.tree(id, ty)?;
        let info = &self.types[ty];
        if info.components <= LARGEST_STORED_CONSTANT || !info.plain || self.constant(id).is_err() {
            return self.store(deref, ty, &tree);
        }
        let table = Variable {
            name: self.name(id),
            mode: Mode::Private,
            ty: self.data_type(ty, MatrixLayout::default())?,
            binding: None,
            interface: None,
            initializer: Some(self.initializer(&tree)?),
        };
        let table = self.shader.variables.push(table);
        let source = self.deref(table);
        self.builder().inst(ir::Op::Copy, Type::VOID, &[deref, source]);
        Ok(())
    }

    pub fn memory(&mut self, op: Op, ty: Ty, mut inst: Instruction) -> Result<Tree> {
        let base = inst.word()?;
        let (deref, pointee) = self.pointer(base)?;
        match op {
            Op::Load => {
                require(self.types.alike(ty, pointee), WRONG_RESULT)?;
                self.load(deref, ty)
            }
            Op::ArrayLength => {
                let member = inst.word()?;
                let is_open = matches!(self.types[self.types.part(pointee, member)?].kind, Kind::Array(_, None));
                let in_buffer = matches!(self.mode(deref), None | Some(Mode::Storage));
                let is_block = matches!(self.types[pointee].kind, Kind::Struct(_));
                require(is_open && in_buffer && is_block, "the member is not a storage buffer's runtime array")?;
                let array = self.part_pointer(deref, pointee, member);
                Ok(Tree::Leaf(self.builder().inst(ir::Op::ArrayLength, Type::B32, &[array])))
            }
            _ => {
                let base = self.object(base)?.ty;
                require(self.types.pointer(base)?.0 == self.types.pointer(ty)?.0, WRONG_RESULT)?;
                self.access_chain(deref, pointee, inst.operands, self.types.pointer(ty)?.1).map(Tree::Leaf)
            }
        }
    }

    fn access_chain(&mut self, mut deref: Value, mut ty: Ty, indices: &[u32], target: Ty) -> Result<Value> {
        for (position, &id) in indices.iter().enumerate() {
            ty = match self.types[ty].kind {
                Kind::Struct(_) => {
                    let member = self.constant_u32(id)?;
                    deref = self.part_pointer(deref, ty, member);
                    ty = self.types.part(ty, member)?;
                    continue;
                }
                Kind::Matrix(part, _) | Kind::Array(part, _) => part,
                Kind::Numeric(_, vector @ Type { components: 2.., .. }) if position + 1 == indices.len() => {
                    require(self.types.numeric(target)?.1 == vector.component(), WRONG_RESULT)?;
                    target
                }
                _ => return Err(Cause::Invalid("too many indices")),
            };
            let index = self.index(id)?;
            deref = self.builder().inst(ir::Op::Element, Type::DEREF, &[deref, index]);
        }
        require(self.types.alike(ty, target), WRONG_RESULT).map(|()| deref)
    }

    /// The instructions without a result.
    pub fn memory_effect(&mut self, op: Op, mut inst: Instruction) -> Result<()> {
        match op {
            Op::Store => {
                let (deref, ty) = self.writable_pointer(inst.word()?)?;
                self.store_operand(deref, ty, inst.word()?)?;
            }
            Op::CopyMemory => {
                let (destination, ty) = self.writable_pointer(inst.word()?)?;
                let (source, source_ty) = self.pointer(inst.word()?)?;
                require(self.types.alike(ty, source_ty) && self.types[ty].sized, "the two sides have different types")?;
                self.builder().inst(ir::Op::Copy, Type::VOID, &[destination, source]);
            }
            Op::AtomicStore => drop(self.atomic(op, inst)?),
            _ => {
                let waits = op == Op::ControlBarrier
                    && self.constant_u32(inst.word()?)? == Scope::Workgroup as u32
                    && self.shader.stage.has_barriers();
                self.kernel.iter_mut().for_each(|kernel| kernel.sees_workgroups |= waits);
                self.builder().inst(if waits { ir::Op::Barrier } else { ir::Op::Fence }, Type::VOID, &[]);
            }
        }
        Ok(())
    }

    pub fn atomic(&mut self, op: Op, mut inst: Instruction) -> Result<Value> {
        let [id, _scope, _semantics] = inst.words()?;
        let pointer = self.object(id)?;
        let address = self.address_in(id, &pointer)?;
        let pointee = address.map_or_else(
            || self.types.pointer(pointer.ty).map(|(_, pointee)| pointee),
            |address| Ok(address.pointee),
        )?;
        let (number, shape) = self.types.numeric(pointee)?;
        require(shape.components == 1 && shape.bits >= 32, "atomics work on scalars of 32 or 64 bits")?;
        let operation = match op {
            Op::AtomicLoad => AtomicOp::Load,
            Op::AtomicStore | Op::AtomicExchange => AtomicOp::Exchange,
            Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => AtomicOp::CompareExchange,
            Op::AtomicIIncrement | Op::AtomicIDecrement | Op::AtomicIAdd | Op::AtomicISub => AtomicOp::IAdd,
            Op::AtomicSMin => AtomicOp::IMin,
            Op::AtomicSMax => AtomicOp::IMax,
            Op::AtomicUMin => AtomicOp::UMin,
            Op::AtomicUMax => AtomicOp::UMax,
            Op::AtomicAnd => AtomicOp::And,
            Op::AtomicOr => AtomicOp::Or,
            Op::AtomicXor => AtomicOp::Xor,
            Op::AtomicFAddEXT => AtomicOp::FAdd,
            Op::AtomicFMinEXT => AtomicOp::FMin,
            Op::AtomicFMaxEXT => AtomicOp::FMax,
            _ => return Err(unsupported("instruction", op)),
        };
        if operation == AtomicOp::CompareExchange {
            let _unequal_semantics = inst.word()?;
        }
        let mut data: Values = match op {
            Op::AtomicLoad | Op::AtomicIIncrement => [self.builder().int(shape, 1)].as_slice().into(),
            Op::AtomicIDecrement => [self.builder().int(shape, u64::MAX)].as_slice().into(),
            _ => {
                let count = if operation == AtomicOp::CompareExchange { 2 } else { 1 };
                self.values(inst.operands, Class::of(number), count)?
            }
        };
        require(self.shape(data[0]) == shape, "the data does not fit the pointer")?;
        if op == Op::AtomicISub {
            data[0] = self.builder().alu(AluOp::INeg, &[data[0]]);
        }
        if let Tree::Texel(texel) = &pointer.tree {
            return self.image_atomic(operation, texel, &data);
        }
        if let Some(address) = address {
            return self.atomic_at(operation, address.place, &data);
        }
        let (class, _) = self.types.pointer(pointer.ty)?;
        let shared = matches!(class, StorageClass::Uniform | StorageClass::StorageBuffer | StorageClass::Workgroup);
        require(shared, "atomics work on buffers, images and workgroup memory")?;
        data.insert(0, self.writable_pointer(id)?.0);
        Ok(self.builder().inst(ir::Op::DerefAtomic(operation), shape, &data))
    }
}
