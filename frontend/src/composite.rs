//! Building composites and taking them apart.

use cranepipe_ir::{AluOp, Type, Values};
use spirv::Op;

use crate::error::{Cause, Result, require};
use crate::object::{Class, Object, Tree, WRONG_RESULT};
use crate::reader::Instruction;
use crate::translator::Translator;
use crate::types::{Kind, Ty};

const OUTSIDE: Cause = Cause::Invalid("an index is outside its composite");

/// The component of a shuffle that may have any value.
const UNDEFINED_COMPONENT: u32 = u32::MAX;

impl Translator<'_> {
    pub fn composite(&mut self, op: Op, ty: Ty, mut inst: Instruction) -> Result<Tree> {
        match op {
            Op::CopyObject | Op::CopyLogical | Op::ExpectKHR => self.tree(inst.word()?, ty),
            Op::CompositeConstruct => self.construct(ty, inst.operands),
            Op::CompositeExtract => {
                let composite = self.object(inst.word()?)?;
                self.extract(composite, inst.operands, ty)
            }
            Op::CompositeInsert => {
                let [part, composite] = inst.words()?;
                let tree = self.tree(composite, ty)?;
                self.insert(Object { ty, tree }, inst.operands, part)
            }
            Op::Select => self.select(ty, inst.words()?),
            Op::VectorShuffle => {
                let [first, second] = inst.words()?;
                let (first, second) = (self.value(first, Class::Any)?, self.value(second, Class::Any)?);
                let (Type { bits, components: split }, other) = (self.shape(first), self.shape(second));
                require(bits == other.bits && (1..=16).contains(&inst.operands.len()), WRONG_RESULT)?;
                let scalars = inst.operands.iter().map(|&index| match u8::try_from(index) {
                    _ if index == UNDEFINED_COMPONENT => Ok(self.builder().extract(first, 0)),
                    Ok(index) if index < split => Ok(self.builder().extract(first, index)),
                    Ok(index) if index - split < other.components => Ok(self.builder().extract(second, index - split)),
                    _ => Err(OUTSIDE),
                });
                let scalars = scalars.collect::<Result<Values>>()?;
                Ok(Tree::Leaf(self.builder().vector(&scalars)))
            }
            Op::VectorExtractDynamic => {
                let (vector, index) = (self.value(inst.word()?, Class::Any)?, self.index(inst.word()?)?);
                Ok(Tree::Leaf(self.compute([vector, index], |[vector, index]| {
                    let others = 1..vector.ty().components;
                    others.fold(vector.at(0), |rest, i| index.op(AluOp::IEq, u64::from(i)).select(vector.at(i), rest))
                })))
            }
            _ => {
                let [vector, scalar, index] = inst.words()?;
                let vector = self.value(vector, Class::Any)?;
                let scalar = self.shaped(scalar, Class::Any, self.shape(vector).component())?;
                let index = self.index(index)?;
                Ok(Tree::Leaf(self.compute([vector, scalar, index], |[vector, scalar, index]| {
                    vector.map(|i, old| index.op(AluOp::IEq, u64::from(i)).select(scalar, old))
                })))
            }
        }
    }

    fn construct(&mut self, ty: Ty, ids: &[u32]) -> Result<Tree> {
        let Kind::Numeric(number, shape) = self.types[ty].kind else {
            let parts = (0..).zip(ids).map(|(index, &id)| self.tree(id, self.types.part(ty, index)?));
            return Ok(Tree::Parts(parts.collect::<Result<_>>()?));
        };
        require((1..=16).contains(&ids.len()), WRONG_RESULT)?;
        let mut scalars = Values::new();
        for &id in ids {
            let value = self.value(id, Class::of(number))?;
            require(self.shape(value).bits == shape.bits, WRONG_RESULT)?;
            scalars.extend(self.components(value));
        }
        require(scalars.len() == shape.components.into(), WRONG_RESULT)?;
        Ok(Tree::Leaf(self.builder().vector(&scalars)))
    }

    fn extract(&mut self, mut object: Object, indices: &[u32], ty: Ty) -> Result<Tree> {
        for (position, &index) in indices.iter().enumerate() {
            if let Kind::Numeric(_, shape) = self.types[object.ty].kind {
                require(
                    index < shape.components.into() && position + 1 == indices.len(),
                    "an index is outside its vector",
                )?;
                let vector = self.leaf(&object.tree, shape)?;
                return Ok(Tree::Leaf(self.builder().extract(vector, index as u8)));
            }
            object = Object { ty: self.types.part(object.ty, index)?, tree: object.tree.part(index) };
        }
        require(self.types.alike(object.ty, ty), WRONG_RESULT).map(|()| object.tree)
    }

    fn insert(&mut self, Object { ty, tree }: Object, indices: &[u32], part: u32) -> Result<Tree> {
        let Some((&index, deeper)) = indices.split_first() else { return self.tree(part, ty) };
        if let Kind::Numeric(_, shape) = self.types[ty].kind {
            let vector = self.leaf(&tree, shape)?;
            let mut scalars = self.components(vector);
            *scalars.get_mut(index as usize).ok_or(OUTSIDE)? = self.shaped(part, Class::Any, shape.component())?;
            return Ok(Tree::Leaf(self.builder().vector(&scalars)));
        }
        let changed = self.insert(Object { ty: self.types.part(ty, index)?, tree: tree.part(index) }, deeper, part)?;
        let count = self.types.part_count(ty).ok_or(OUTSIDE)?;
        self.spend(count as usize / 8)?;
        Ok(Tree::Parts((0..count).map(|i| if i == index { changed.clone() } else { tree.part(i) }).collect()))
    }

    fn select(&mut self, ty: Ty, [condition, if_true, if_false]: [u32; 3]) -> Result<Tree> {
        if !self.types[ty].plain {
            return Err(Cause::Unsupported("a choice between pointers, images or samplers".into()));
        }
        let condition = self.value(condition, Class::Bool)?;
        let mut sides = [Values::new(), Values::new()];
        for (id, leaves) in [if_true, if_false].into_iter().zip(&mut sides) {
            let tree = self.tree(id, ty)?;
            self.flatten(ty, &tree, leaves)?;
        }
        let mut position = 0;
        self.assemble(ty, &mut |this, shape| {
            require([1, shape.components].contains(&this.shape(condition).components), WRONG_RESULT)?;
            position += 1;
            Ok(this.compute([condition, sides[0][position - 1], sides[1][position - 1]], |[c, a, b]| c.select(a, b)))
        })
    }
}
