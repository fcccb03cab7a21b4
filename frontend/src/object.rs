//! SPIR-V's values as trees of IR values, and the checks on operands and results.

use std::rc::Rc;

use cranepipe_ir::{ImageType, Number, Type, Value, Values};
use smallvec::SmallVec;

use crate::error::{Cause, Result, require};
use crate::translator::{Item, Translator};
use crate::types::{Kind, Ty};

pub type Bits = SmallVec<[u64; 4]>;

#[derive(Clone)]
pub enum Tree {
    /// A scalar, a vector, or the deref that stands for a pointer, an image or a sampler.
    Leaf(Value),
    /// A constant scalar or vector.
    Bits(Rc<[u64]>),
    /// A null or undefined value of any plain type.
    Zero,
    /// Columns, elements or members; or the image and the sampler of a sampled image.
    Parts(Rc<[Tree]>),
    /// A pointer to a texel: the image, the coordinates and the sample.
    Texel(Rc<(ImageType, [Value; 3])>),
}

impl Tree {
    /// The index is in range, and the tree is that of a composite.
    pub fn part(&self, index: u32) -> Tree {
        match self {
            Tree::Parts(parts) => parts[index as usize].clone(),
            _ => Tree::Zero,
        }
    }

    pub fn of(leaves: &[Value]) -> Tree {
        Tree::Parts(leaves.iter().copied().map(Tree::Leaf).collect())
    }
}

#[derive(Clone)]
pub struct Object {
    pub ty: Ty,
    pub tree: Tree,
}

/// What an operand's components must be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Bool,
    Float,
    Integer,
    Any,
}

impl Class {
    pub fn of(number: Number) -> Class {
        match number {
            Number::Bool => Class::Bool,
            Number::Float => Class::Float,
            Number::Signed | Number::Unsigned => Class::Integer,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Class::Bool => "a boolean scalar or vector",
            Class::Float => "a float scalar or vector",
            Class::Integer => "an integer scalar or vector",
            Class::Any => "a scalar or vector",
        }
    }
}

pub const WRONG_RESULT: &str = "the result type does not fit the operands";

impl Translator<'_> {
    pub fn object(&mut self, id: u32) -> Result<Object> {
        match self.item(id) {
            Some(Item::Constant(object)) => Ok(object.clone()),
            Some(Item::Local(function, object)) if *function == self.body.id => Ok(object.clone()),
            Some(&Item::InlineSampler(ty, sampler)) => Ok(Object { ty, tree: self.inline_sampler(sampler) }),
            Some(Item::Global(global)) => self.global_pointer(id, global.clone()),
            _ => Err(Cause::Id { id, expected: "a value that is defined here" }),
        }
    }

    /// An operand whose type is like `ty`.
    pub fn tree(&mut self, id: u32, ty: Ty) -> Result<Tree> {
        let object = self.object(id)?;
        if !self.types.alike(object.ty, ty) {
            return Err(Cause::Mistyped { id, expected: "the one that is needed here" });
        }
        Ok(object.tree)
    }

    /// The IR value of a tree that is not a composite.
    pub fn leaf(&mut self, tree: &Tree, ty: Type) -> Result<Value> {
        match tree {
            Tree::Leaf(value) => self.reach(*value),
            Tree::Bits(bits) => {
                let scalars: Values =
                    bits.iter().map(|&bits| self.body.function.constant(ty.component(), bits)).collect();
                Ok(self.builder().vector(&scalars))
            }
            Tree::Zero if ty != Type::DEREF => Ok(self.builder().int(ty, 0)),
            _ => Err(Cause::Invalid("a pointer, image or sampler does not come from a variable")),
        }
    }

    /// A scalar or vector operand.
    pub fn value(&mut self, id: u32, class: Class) -> Result<Value> {
        let object = self.object(id)?;
        match self.types[object.ty].kind {
            Kind::Numeric(number, ty) if class == Class::Any || class == Class::of(number) => {
                self.leaf(&object.tree, ty)
            }
            _ => Err(Cause::Mistyped { id, expected: class.name() }),
        }
    }

    /// An operand of exactly this shape.
    pub fn shaped(&mut self, id: u32, class: Class, ty: Type) -> Result<Value> {
        let value = self.value(id, class)?;
        if self.shape(value) != ty {
            return Err(Cause::Mistyped { id, expected: "of the size that is needed here" });
        }
        Ok(value)
    }

    /// An operand with this many components, of any size.
    pub fn counted(&mut self, id: u32, class: Class, components: u8) -> Result<Value> {
        let value = self.value(id, class)?;
        if self.shape(value).components != components {
            return Err(Cause::Mistyped { id, expected: "of the length that is needed here" });
        }
        Ok(value)
    }

    /// Operands that all have the shape of the first.
    pub fn values(&mut self, ids: &[u32], class: Class, count: usize) -> Result<Values> {
        require(ids.len() == count, "wrong number of operands")?;
        let mut values = Values::from_elem(self.value(ids[0], class)?, 1);
        for &id in &ids[1..] {
            values.push(self.shaped(id, class, self.shape(values[0]))?);
        }
        Ok(values)
    }

    /// A scalar integer operand, brought to 32 bits.
    pub fn index(&mut self, id: u32) -> Result<Value> {
        let value = self.counted(id, Class::Integer, 1)?;
        Ok(self.compute([value], |[index]| index.resize_unsigned(32)))
    }

    pub fn shape(&self, value: Value) -> Type {
        self.body.function[value].ty
    }

    pub fn components(&mut self, vector: Value) -> Values {
        (0..self.shape(vector).components).map(|index| self.builder().extract(vector, index)).collect()
    }

    pub fn zero(&self, ty: Ty) -> Result<Tree> {
        require(self.types[ty].sized, "a value has no size")?;
        Ok(Tree::Zero)
    }

    /// Gives a result its declared type, so that later instructions can rely on that.
    pub fn checked(&self, ty: Ty, tree: Tree) -> Result<Object> {
        let fits = match (&self.types[ty].kind, &tree) {
            (Kind::Numeric(_, shape), Tree::Leaf(value)) => self.shape(*value) == *shape,
            (Kind::Numeric(_, shape), Tree::Bits(bits)) => bits.len() == shape.components as usize,
            (Kind::Pointer(..) | Kind::Image(_) | Kind::Sampler, Tree::Leaf(value)) => {
                self.shape(*value) == Type::DEREF
            }
            (Kind::Pointer(..), Tree::Texel(_)) | (_, Tree::Zero) => true,
            (Kind::SampledImage(_), Tree::Parts(parts)) => parts.len() == 2,
            (_, Tree::Parts(parts)) => self.types.part_count(ty) == Some(parts.len() as u32),
            _ => false,
        };
        require(fits, WRONG_RESULT)?;
        Ok(Object { ty, tree })
    }

    /// As [`Self::checked`], for the columns or members of a result that was computed part by part.
    pub fn checked_parts(&self, ty: Ty, leaves: &[Value]) -> Result<Tree> {
        for (index, &leaf) in (0..).zip(leaves) {
            self.checked(self.types.part(ty, index).map_err(|_| Cause::Invalid(WRONG_RESULT))?, Tree::Leaf(leaf))?;
        }
        Ok(Tree::of(leaves))
    }

    /// Builds a value of any type from its leaves, in order.
    pub fn assemble(&mut self, ty: Ty, leaf: &mut dyn FnMut(&mut Self, Type) -> Result<Value>) -> Result<Tree> {
        self.spend(1)?;
        Ok(match self.types[ty].kind {
            Kind::Numeric(_, shape) => Tree::Leaf(leaf(self, shape)?),
            Kind::Pointer(..) | Kind::Image(_) | Kind::Sampler => Tree::Leaf(leaf(self, Type::DEREF)?),
            Kind::SampledImage(_) => Tree::of(&[leaf(self, Type::DEREF)?, leaf(self, Type::DEREF)?]),
            _ => {
                let count = self.types.part_count(ty).ok_or(Cause::Invalid("a value has no size"))?;
                let parts = (0..count).map(|index| self.assemble(self.types.part(ty, index)?, leaf));
                Tree::Parts(parts.collect::<Result<_>>()?)
            }
        })
    }

    /// The reverse of [`Self::assemble`].
    pub fn flatten(&mut self, ty: Ty, tree: &Tree, leaves: &mut Values) -> Result<()> {
        self.spend(1)?;
        match self.types[ty].kind {
            Kind::Numeric(_, shape) => leaves.push(self.leaf(tree, shape)?),
            Kind::Pointer(..) | Kind::Image(_) | Kind::Sampler => leaves.push(self.leaf(tree, Type::DEREF)?),
            Kind::SampledImage(_) => {
                leaves.extend([self.leaf(&tree.part(0), Type::DEREF)?, self.leaf(&tree.part(1), Type::DEREF)?]);
            }
            _ => {
                for index in 0..self.types.part_count(ty).ok_or(Cause::Invalid("a value has no size"))? {
                    self.flatten(self.types.part(ty, index)?, &tree.part(index), leaves)?;
                }
            }
        }
        Ok(())
    }
}
