//! The types of SSA values, and of the data in variables.

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;

use crate::{ImageType, Interface};

/// The shape of an SSA value. Bits carry no meaning of their own: the operation says whether they are a float.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    /// The size of a component: 1 (a boolean), 8, 16, 32 or 64. Zero for [`Type::VOID`] and [`Type::DEREF`].
    pub bits: u8,
    /// The number of components, 1 for a scalar.
    pub components: u8,
}

impl Type {
    /// What an instruction without a result has.
    pub const VOID: Type = Type { bits: 0, components: 0 };
    /// A pointer to a variable or to a part of one.
    pub const DEREF: Type = Type { bits: 0, components: 1 };
    pub const BOOL: Type = Type::scalar(1);
    pub const B32: Type = Type::scalar(32);
    pub const B64: Type = Type::scalar(64);

    pub const fn scalar(bits: u8) -> Type {
        Type { bits, components: 1 }
    }

    pub const fn vector(bits: u8, components: u8) -> Type {
        Type { bits, components }
    }

    /// The type of one component.
    pub const fn component(self) -> Type {
        Type::scalar(self.bits)
    }

    /// The bits that a component's constant may use.
    pub const fn mask(self) -> u64 {
        if self.bits >= 64 { u64::MAX } else { (1 << self.bits) - 1 }
    }
}

/// How a variable or an image declares its components.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Number {
    Bool,
    Float,
    Signed,
    Unsigned,
}

/// A handle to a [`DataType`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TypeId(u32);
entity_impl!(TypeId, "t");

/// The type of what a deref points to. A matrix is an array of its columns.
///
/// Strides and offsets are in bytes. They hold in uniform, storage and push-constant variables only; elsewhere the
/// passes choose the layout.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum DataType {
    /// A scalar or a vector. The components of a row-major matrix's column lie a row's `stride` apart.
    Numeric {
        number: Number,
        ty: Type,
        stride: u32,
    },
    /// Without a `length`, the array ends where its buffer or its binding does.
    Array {
        element: TypeId,
        length: Option<u32>,
        stride: u32,
    },
    Struct {
        members: Vec<Member>,
    },
    Image(ImageType),
    Sampler,
    SampledImage(ImageType),
}

/// A member of a struct.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Member {
    pub ty: TypeId,
    pub offset: u32,
    /// Set on each member of an input or output block whose members have their own locations or built-ins.
    pub interface: Option<Interface>,
}

/// A shader's data types, each stored once.
#[derive(Clone, Debug, Default)]
pub struct Types {
    types: PrimaryMap<TypeId, DataType>,
    ids: FxHashMap<DataType, TypeId>,
}

impl Types {
    pub fn intern(&mut self, ty: DataType) -> TypeId {
        *self.ids.entry(ty).or_insert_with_key(|ty| self.types.push(ty.clone()))
    }

    pub fn iter(&self) -> impl Iterator<Item = (TypeId, &DataType)> {
        self.types.iter()
    }
}

impl std::ops::Index<TypeId> for Types {
    type Output = DataType;

    fn index(&self, id: TypeId) -> &DataType {
        &self.types[id]
    }
}
