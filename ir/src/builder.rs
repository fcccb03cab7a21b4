//! Appends instructions to a list of nodes.

use crate::{AluOp, Function, Node, Op, Scalar, Type, Value};

pub struct Builder<'a> {
    pub function: &'a mut Function,
    pub nodes: &'a mut Vec<Node>,
    /// Copied into each instruction that is made.
    pub exact: bool,
}

impl<'a> Builder<'a> {
    pub fn new(function: &'a mut Function, nodes: &'a mut Vec<Node>) -> Builder<'a> {
        Builder { function, nodes, exact: false }
    }

    pub fn ty(&self, value: Value) -> Type {
        self.function[value].ty
    }

    pub fn inst(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let value = self.function.add(op, ty, args);
        self.function[value].exact = self.exact;
        self.nodes.push(Node::Inst(value));
        value
    }

    /// An operation whose result type follows from its operands.
    pub fn alu(&mut self, op: AluOp, args: &[Value]) -> Value {
        let ty = op.result_type(self.ty(args[op.sized_operand()]));
        self.inst(Op::Alu(op), ty, args)
    }

    /// A conversion to components of `bits` bits.
    pub fn convert(&mut self, op: AluOp, bits: u8, value: Value) -> Value {
        let ty = Type { bits, ..self.ty(value) };
        self.inst(Op::Alu(op), ty, &[value])
    }

    /// Joins scalars. One scalar stays as it is.
    pub fn vector(&mut self, components: &[Value]) -> Value {
        match components {
            [scalar] => *scalar,
            _ => self.inst(Op::Vector, Type::vector(self.ty(components[0]).bits, components.len() as u8), components),
        }
    }

    /// One component. A scalar is its own component 0.
    pub fn extract(&mut self, vector: Value, component: u8) -> Value {
        let inst = &self.function[vector];
        match inst.op {
            _ if inst.ty.components == 1 => vector,
            Op::Vector => inst.args[component as usize],
            _ => self.inst(Op::Extract(component), inst.ty.component(), &[vector]),
        }
    }

    pub fn splat(&mut self, scalar: Value, components: u8) -> Value {
        self.vector(&crate::Values::from_elem(scalar, components as usize))
    }

    /// An integer or boolean constant in every component of `ty`.
    pub fn int(&mut self, ty: Type, bits: u64) -> Value {
        let scalar = self.function.constant(ty.component(), bits);
        self.splat(scalar, ty.components)
    }

    /// A float constant in every component of `ty`.
    pub fn float(&mut self, ty: Type, value: f64) -> Value {
        self.int(ty, Scalar::of(ty.bits, value).bits)
    }

    pub fn u32(&mut self, value: u32) -> Value {
        self.function.constant(Type::B32, value.into())
    }

    pub fn f32(&mut self, value: f32) -> Value {
        self.u32(value.to_bits())
    }

    pub fn bool(&mut self, value: bool) -> Value {
        self.function.constant(Type::BOOL, value.into())
    }
}
