//! Storage buffers and workgroup memory by address, for shaders that choose pointers at run time or lay workgroup memory
//! out themselves. Other shaders reach both through derefs.
//!
//! A storage buffer's number has its variable's position, counted from 1, above the index of its descriptor. Unless the
//! variable is known, an access tries each in turn.

use cranepipe_ir::{self as ir, AluOp, Binding, Block, DataType, Exit, Initializer, Memory, Mode, Type, Value, Values};
use spirv::{Decoration, StorageClass};

use crate::addresses::{Place, Pointer};
use crate::error::{Cause, Limit, Result, require};
use crate::object::Tree;
use crate::translator::Translator;
use crate::types::{Kind, MatrixLayout, Ty};

/// Stands for whichever binding a storage buffer's number names.
pub const ANY_STORAGE: Memory = Memory::Storage(Binding { set: u32::MAX, binding: 0 });
const INDEX_BITS: u64 = 20;
const LAST_INDEX: u64 = (1 << INDEX_BITS) - 1;

#[derive(Default)]
pub struct VariablePointers {
    /// The storage classes whose pointers are addresses.
    pub classes: Vec<StorageClass>,
    /// The ids of all variables that are storage buffers.
    buffers: Vec<u32>,
    /// Where each variable of the workgroup starts, once it is used.
    starts: rustc_hash::FxHashMap<u32, u32>,
    /// What the blocks of the workgroup take. They all start at zero.
    pub block_bytes: u32,
    clears_shared: bool,
}

impl Translator<'_> {
    fn is_block(&self, ty: Ty) -> bool {
        self.decorations.has(self.types[ty].id, Decoration::Block)
    }

    fn extent(&mut self, ty: Ty) -> Result<u32> {
        let layout = self.data_type(ty, MatrixLayout::default())?;
        let bytes = self.shader.types.extent(layout);
        Limit::KERNEL_BYTES.check(bytes as usize).map(|()| bytes.next_multiple_of(8))
    }

    pub fn declare_addressed(&mut self, id: u32, class: StorageClass, pointee: Ty) -> Result<()> {
        if class == StorageClass::StorageBuffer {
            self.variable_pointers.buffers.push(id);
            Limit::ADDRESSED_BUFFERS.check(self.variable_pointers.buffers.len())?;
        } else if class == StorageClass::Workgroup && self.is_block(self.types.innermost(pointee)) {
            self.variable_pointers.starts.insert(id, 0);
            self.variable_pointers.block_bytes = self.variable_pointers.block_bytes.max(self.extent(pointee)?);
            self.shader.shared_bytes = self.variable_pointers.block_bytes;
        }
        Ok(())
    }

    pub fn global_address(&mut self, id: u32, pointee: Ty, initialized: bool) -> Result<Tree> {
        if let Some(position) = self.variable_pointers.buffers.iter().position(|&buffer| buffer == id) {
            return Ok(Tree::Bits([0, (position as u64 + 1) << INDEX_BITS].into()));
        }
        require(self.types[pointee].plain && self.types[pointee].sized, "workgroup memory has no size")?;
        self.variable_pointers.clears_shared |= initialized;
        let (bytes, end) = (self.extent(pointee)?, &mut self.shader.shared_bytes);
        let start = *self.variable_pointers.starts.entry(id).or_insert_with(|| std::mem::replace(end, *end + bytes));
        Limit::KERNEL_BYTES.check(*end as usize).map(|()| Tree::Bits([start.into(), 1].into()))
    }

    /// Has the passes clear workgroup memory, as the one variable that they place there.
    pub fn finish_shared(&mut self) {
        if self.variable_pointers.clears_shared {
            let word = DataType::Numeric { number: ir::Number::Unsigned, ty: Type::B32, stride: 4 };
            let (element, length) = (self.shader.types.intern(word), std::mem::take(&mut self.shader.shared_bytes) / 4);
            let ty = self.shader.types.intern(DataType::Array { element, length: Some(length), stride: 4 });
            let variable = self.function_variable(ty);
            let variable = &mut self.shader.variables[variable];
            (variable.mode, variable.initializer) = (Mode::Shared, Some(Initializer::Zero));
        }
    }

    /// Takes the first index of an access chain, if that chooses among descriptors.
    pub fn step_to_descriptor(&mut self, pointer: &mut Pointer, indices: &mut &[u32], moves: bool) -> Result<bool> {
        let block = match self.types[pointer.pointee].kind {
            Kind::Array(element, _) if !moves => element,
            _ if moves => pointer.pointee,
            _ => return Ok(false),
        };
        if pointer.place.memory != ANY_STORAGE || !self.is_block(block) || indices.is_empty() {
            return Ok(false);
        }
        let index = self.index(indices[0])?;
        pointer.place.buffer = self.compute([pointer.place.buffer, index], |[number, index]| {
            number.op(AluOp::IAdd, if moves { index } else { index.op(AluOp::UMin, LAST_INDEX) })
        });
        (pointer.pointee, pointer.layout) = (block, self.data_type(block, MatrixLayout::default())?);
        *indices = &indices[1..];
        Ok(true)
    }

    /// The position of the variable that a buffer's number comes from, if that shows.
    fn known_buffer(&self, number: Value) -> Option<u64> {
        let function = &self.body.function;
        let first = function.as_alu(number).filter(|alu| alu.0 == AluOp::IAdd).map_or(number, |(_, args)| args[0]);
        function.as_constant(first).map(|bits| bits >> INDEX_BITS)
    }

    /// `operands` lack the index of the descriptor.
    pub fn access_storage(
        &mut self,
        op: &dyn Fn(Memory) -> ir::Op,
        ty: Type,
        operands: &[Value],
        place: Place,
    ) -> Result<Value> {
        let index = self.compute([place.buffer], |[number]| number & LAST_INDEX);
        let args: Values = operands.iter().copied().chain([index]).collect();
        let access = |this: &mut Self, id| {
            let op = op(Memory::Storage(this.binding(id)));
            this.builder().inst(op, ty, &args)
        };
        let buffers = self.variable_pointers.buffers.clone();
        if let Some(&id) = self.known_buffer(place.buffer).and_then(|known| buffers.get(known.checked_sub(1)? as usize))
        {
            return Ok(access(self, id));
        }
        let result = (ty != Type::VOID).then(|| self.scratch_variable(ty)).map(|variable| self.deref(variable));
        for (position, id) in (1u64..).zip(buffers) {
            let named = self.compute([place.buffer], |[number]| (number >> INDEX_BITS).op(AluOp::IEq, position));
            let block = self.nested(&mut |this| {
                let value = access(this, id);
                result.map(|result| this.builder().inst(ir::Op::Store, Type::VOID, &[result, value]));
                this.spend(0).map(|()| Exit::Yield(Values::new()))
            })?;
            self.push_if(named, block, Block::empty(Exit::Yield(Values::new())));
        }
        Ok(result.map_or(index, |result| self.builder().inst(ir::Op::Load, ty, &[result])))
    }

    pub fn array_length(&mut self, pointer: Pointer, member: u32) -> Result<Value> {
        let types = &self.shader.types;
        if let (ANY_STORAGE, DataType::Struct { members }) = (pointer.place.memory, &types[pointer.layout])
            && let Some(&ir::Member { ty, offset, .. }) = members.get(member as usize)
            && let DataType::Array { length: None, stride, .. } = types[ty]
        {
            let size = self.access_storage(&ir::Op::BufferSize, Type::B32, &[], pointer.place)?;
            let (offset, stride) = (u64::from(offset), u64::from(stride));
            let length = self.compute([size], |[size]| size.op(AluOp::UMax, offset).op(AluOp::ISub, offset));
            return Ok(self.compute([length], |[bytes]| bytes.op(AluOp::UDiv, stride)));
        }
        Err(Cause::Invalid("the member is not a storage buffer's runtime array"))
    }
}
