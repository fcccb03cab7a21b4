//! Functions: a tree of blocks, `if`s and loops over an arena of values.
//!
//! Phis are written as the results of an `if` and the parameters and results of a loop; each [`Exit`] passes their
//! values. A value may be used wherever its definition dominates, until the shader is brought into closed form.

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{AluOp, Op, Scalar, Type};

/// An SSA value, and the instruction that defines it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);
entity_impl!(Value, "%");

pub type Values = SmallVec<[Value; 4]>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Inst {
    pub op: Op,
    pub ty: Type,
    /// No rewrite may change the result's bits (`NoContraction`).
    pub exact: bool,
    pub args: Values,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Node {
    Inst(Value),
    If(Box<If>),
    Loop(Box<Loop>),
}

/// How a block ends.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Exit {
    /// Ends a branch of an `if`, and gives the `if` its results.
    Yield(Values),
    /// Leaves the innermost loop, and gives it its results.
    Break(Values),
    /// Starts the next iteration of the innermost loop with these parameters.
    Continue(Values),
    Return(Option<Value>),
    /// No invocation gets here: all have jumped or were discarded. One that does get here stops.
    #[default]
    Unreachable,
}

impl Exit {
    pub fn values(&self) -> &[Value] {
        match self {
            Exit::Yield(values) | Exit::Break(values) | Exit::Continue(values) => values,
            Exit::Return(value) => value.as_slice(),
            Exit::Unreachable => &[],
        }
    }

    pub fn values_mut(&mut self) -> &mut [Value] {
        match self {
            Exit::Yield(values) | Exit::Break(values) | Exit::Continue(values) => values,
            Exit::Return(value) => value.as_mut_slice(),
            Exit::Unreachable => &mut [],
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Block {
    pub nodes: Vec<Node>,
    pub exit: Exit,
}

impl Block {
    pub fn empty(exit: Exit) -> Block {
        Block { nodes: Vec::new(), exit }
    }

    /// Visits every instruction, nested ones too, in program order.
    pub fn for_each_inst(&self, visit: &mut impl FnMut(Value)) {
        for node in &self.nodes {
            match node {
                Node::Inst(value) => visit(*value),
                Node::If(branch) => {
                    branch.then_block.for_each_inst(visit);
                    branch.else_block.for_each_inst(visit);
                }
                Node::Loop(repeat) => repeat.body.for_each_inst(visit),
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct If {
    pub condition: Value,
    pub then_block: Block,
    pub else_block: Block,
    /// Phis over the branches that yield.
    pub results: Values,
}

/// What the source asks about unrolling a loop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Unroll {
    #[default]
    Unspecified,
    Always,
    Never,
}

/// Repeats its body until a break. The body itself never ends in [`Exit::Yield`].
#[derive(Clone, Debug, PartialEq)]
pub struct Loop {
    /// Phis over `inits` and the continues.
    pub params: Values,
    pub inits: Values,
    pub body: Block,
    /// Phis over the breaks.
    pub results: Values,
    pub unroll: Unroll,
    /// The id of the loop's header in the SPIR-V, unless the compiler made the loop.
    pub source: Option<u32>,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    pub params: Values,
    pub values: PrimaryMap<Value, Inst>,
    pub body: Block,
    constants: FxHashMap<(Type, Op), Value>,
}

impl Function {
    pub fn new(name: &str) -> Function {
        Function {
            name: name.to_owned(),
            params: Values::new(),
            values: PrimaryMap::new(),
            body: Block::empty(Exit::Return(None)),
            constants: FxHashMap::default(),
        }
    }

    /// Makes an instruction, which the caller places in a block.
    pub fn add(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.values.push(Inst { op, ty, exact: false, args: Values::from_slice(args) })
    }

    /// Makes a parameter of a function or a loop, or a result of an `if` or a loop.
    pub fn phi(&mut self, ty: Type) -> Value {
        self.add(Op::Phi, ty, &[])
    }

    /// The scalar constant with these bits. Constants stand in no block, and each exists once.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.floating(Op::Constant(bits & ty.mask()), ty)
    }

    /// A value that does not matter. Like a constant, it stands in no block.
    pub fn undef(&mut self, ty: Type) -> Value {
        self.floating(Op::Undef, ty)
    }

    fn floating(&mut self, op: Op, ty: Type) -> Value {
        let values = &mut self.values;
        *self
            .constants
            .entry((ty, op))
            .or_insert_with(|| values.push(Inst { op, ty, exact: false, args: Values::new() }))
    }

    #[inline]
    pub fn as_constant(&self, value: Value) -> Option<u64> {
        match self[value].op {
            Op::Constant(bits) => Some(bits),
            _ => None,
        }
    }

    #[inline]
    pub fn as_scalar(&self, value: Value) -> Option<Scalar> {
        self.as_constant(value).map(|bits| Scalar { size: self[value].ty.bits, bits })
    }

    /// The operation and the operands of an ALU instruction.
    #[inline]
    pub fn as_alu(&self, value: Value) -> Option<(AluOp, &[Value])> {
        match self[value].op {
            Op::Alu(op) => Some((op, &self[value].args)),
            _ => None,
        }
    }

    /// Whether it is a constant or undefined, and so stands in no block.
    #[inline]
    pub fn is_floating(&self, value: Value) -> bool {
        matches!(self[value].op, Op::Constant(_) | Op::Undef)
    }

    /// Drops the values that the body no longer holds, and numbers the rest in program order.
    pub fn sweep(&mut self) {
        let mut swept = Function::new(&self.name);
        let mut count = 0;
        self.body.for_each_inst(&mut |_| count += 1);
        swept.values.reserve(2 * count);
        let mut cloner = crate::Cloner::between(self, &mut swept);
        let params = cloner.phis(&self.params);
        (swept.body, swept.params) = (cloner.block(&self.body), params);
        *self = swept;
    }
}

impl std::ops::Index<Value> for Function {
    type Output = Inst;

    #[inline]
    fn index(&self, value: Value) -> &Inst {
        &self.values[value]
    }
}

impl std::ops::IndexMut<Value> for Function {
    #[inline]
    fn index_mut(&mut self, value: Value) -> &mut Inst {
        &mut self.values[value]
    }
}
