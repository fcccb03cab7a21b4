//! Constants. Specialization happens here, so the IR never sees a specialization constant.

use cranepipe_ir::{self as ir, Initializer, Number, Scalar, Value};
use spirv::{Decoration, Op};

use crate::error::{Cause, Result, require};
use crate::functions::Body;
use crate::object::{Bits, Object, Tree};
use crate::reader::Instruction;
use crate::translator::{Item, Translator};
use crate::types::Ty;

const NOT_CONSTANT: Cause = Cause::Invalid("the operation does not give a constant");

impl Translator<'_> {
    /// Returns the constant's id.
    pub fn declare_constant(&mut self, op: Op, mut inst: Instruction) -> Result<u32> {
        let [ty, id] = inst.words()?;
        let ty = self.ty(ty)?;
        let specialized = self
            .decorations
            .get(id, Decoration::SpecId)
            .and_then(|spec_id| self.specialization.iter().find(|entry| entry.0 == spec_id).map(|entry| entry.1));
        let tree = match op {
            Op::ConstantTrue | Op::ConstantFalse | Op::SpecConstantTrue | Op::SpecConstantFalse => {
                require(self.types.numeric(ty)?.0 == Number::Bool, "a boolean constant has another type")?;
                let default = matches!(op, Op::ConstantTrue | Op::SpecConstantTrue);
                Tree::Bits([specialized.map_or(default, |bits| bits != 0).into()].into())
            }
            Op::Constant | Op::SpecConstant => {
                let (_, shape) = self.types.numeric(ty)?;
                Tree::Bits([specialized.unwrap_or(inst.literal(shape.bits)?) & shape.mask()].into())
            }
            Op::ConstantNull => self.zero(ty)?,
            Op::Undef => Tree::Zero,
            Op::ConstantComposite | Op::SpecConstantComposite => self.evaluate(Op::CompositeConstruct, ty, id, inst)?,
            Op::SpecConstantOp => self.evaluate(inst.enumerant(Op::from_u32)?, ty, id, inst)?,
            _ => return Err(crate::error::unsupported("constant", op)),
        };
        let object = self.checked(ty, tree)?;
        self.define(id, Item::Constant(object)).map(|()| id)
    }

    /// Translates the operation as any other, into a function that is thrown away, and folds the result.
    fn evaluate(&mut self, op: Op, ty: Ty, id: u32, inst: Instruction) -> Result<Tree> {
        require(!matches!(op, Op::Phi | Op::Variable | Op::FunctionCall), "the operation does not give a constant")?;
        let Object { tree, .. } = self.operation(op, ty, id, inst)?;
        if self.body.function.values.is_empty() {
            return Ok(tree);
        }
        let tree = self.fold(&tree, &self.fold_all())?;
        self.spend(self.body.function.values.len())?;
        self.body = Body::new(0, "");
        Ok(tree)
    }

    /// The bits of each value of the current function that is a constant.
    fn fold_all(&self) -> Vec<Option<Bits>> {
        let function = &self.body.function;
        let mut folded: Vec<Option<Bits>> = Vec::with_capacity(function.values.len());
        for inst in function.values.values() {
            let args: Option<Vec<&Bits>> = inst.args.iter().map(|arg| folded[arg.as_u32() as usize].as_ref()).collect();
            let bits = args.and_then(|args| match inst.op {
                ir::Op::Constant(bits) => Some(Bits::from_elem(bits, 1)),
                ir::Op::Vector => Some(args.iter().map(|arg| arg[0]).collect()),
                ir::Op::Extract(component) => Some(Bits::from_elem(args[0][component as usize], 1)),
                ir::Op::Alu(op) => (0..inst.ty.components as usize)
                    .map(|component| {
                        let scalar =
                            |(&arg, bits): (&Value, &&Bits)| Scalar::of(function[arg].ty.bits, bits[component]);
                        let operands: Vec<Scalar> = inst.args.iter().zip(&args).map(scalar).collect();
                        op.evaluate(inst.ty.bits, &operands).map(|result| result.bits)
                    })
                    .collect(),
                _ => None,
            });
            folded.push(bits);
        }
        folded
    }

    fn fold(&mut self, tree: &Tree, folded: &[Option<Bits>]) -> Result<Tree> {
        let bits = |value: &Value| folded[value.as_u32() as usize].as_deref().ok_or(NOT_CONSTANT);
        self.spend(1)?;
        Ok(match tree {
            Tree::Leaf(value) => Tree::Bits(bits(value)?.into()),
            Tree::Parts(parts) => Tree::Parts(parts.iter().map(|part| self.fold(part, folded)).collect::<Result<_>>()?),
            Tree::Bits(_) | Tree::Zero => tree.clone(),
            Tree::Texel(_) => return Err(NOT_CONSTANT),
        })
    }

    pub fn constant(&self, id: u32) -> Result<&Object> {
        match self.item(id) {
            Some(Item::Constant(object)) => Ok(object),
            _ => Err(Cause::Id { id, expected: "a constant" }),
        }
    }

    /// The components of a scalar or vector constant.
    pub fn constant_bits(&self, id: u32) -> Result<Bits> {
        let object = self.constant(id)?;
        Ok(match &object.tree {
            Tree::Bits(bits) => Bits::from_slice(bits),
            _ => Bits::from_elem(0, self.types.numeric(object.ty)?.1.components.into()),
        })
    }

    /// Saturates.
    pub fn constant_u32(&self, id: u32) -> Result<u32> {
        Ok(self.constant_bits(id)?[0].try_into().unwrap_or(u32::MAX))
    }

    pub fn initializer(&mut self, tree: &Tree) -> Result<Initializer> {
        self.spend(1)?;
        Ok(match tree {
            Tree::Bits(bits) if bits.len() == 1 => Initializer::Scalar(bits[0]),
            Tree::Bits(bits) => Initializer::Composite(bits.iter().copied().map(Initializer::Scalar).collect()),
            Tree::Parts(parts) => {
                Initializer::Composite(parts.iter().map(|part| self.initializer(part)).collect::<Result<_>>()?)
            }
            _ => Initializer::Zero,
        })
    }
}
