//! A builder that simplifies each instruction as it is placed: copies are propagated, constants folded, algebraic
//! rules applied and common subexpressions shared. So a lowering can emit the general case and leave the rest to it.

mod fold;
pub mod pattern;
mod rewrite;
mod rules;
#[cfg(test)]
mod tests;

use std::hash::{Hash, Hasher};

use cranelift_entity::{SecondaryMap, packed_option::PackedOption};
use cranepipe_ir::{AluOp, Block, Class, Exit, Function, Inst, Loop, Node, Op, Scalar, Type, Value, Values};
use hashbrown::hash_table::{Entry, HashTable};
use rustc_hash::FxHasher;

use crate::control::{guarded, phis_like, plain_loop};
pub use rewrite::{rewrite, rewrite_where};

/// An operand: a value, or a 32-bit constant.
pub trait Operand: Copy {
    fn value(self, function: &mut Function) -> Value;
}

impl Operand for Value {
    fn value(self, _: &mut Function) -> Value {
        self
    }
}

impl Operand for u32 {
    fn value(self, function: &mut Function) -> Value {
        function.constant(Type::B32, self.into())
    }
}

impl Operand for f32 {
    fn value(self, function: &mut Function) -> Value {
        self.to_bits().value(function)
    }
}

impl Operand for bool {
    fn value(self, function: &mut Function) -> Value {
        function.constant(Type::BOOL, self.into())
    }
}

/// Emits an expression in prefix form: `alu!(e, FMul(FAdd(x, 1.0), y))`. An operand of more than one token goes in
/// braces.
macro_rules! alu {
    ($e:ident, $op:ident($($operand:tt $(($($inner:tt)*))?),+ $(,)?)) => {{
        let operands = [$($crate::emit::alu!($e, $operand $(($($inner)*))?)),+];
        $e.alu(cranepipe_ir::AluOp::$op, &operands)
    }};
    ($e:ident, {$operand:expr}) => {{
        let operand = $operand;
        $crate::emit::Operand::value(operand, $e.function)
    }};
    ($e:ident, $operand:tt) => {
        $crate::emit::Operand::value($operand, $e.function)
    };
}
pub(crate) use alu;

/// A block of the output. Scope 0 is the function's body, and holds the constants.
type Scope = u32;

pub struct Emitter<'a> {
    pub function: &'a mut Function,
    /// Copied into each instruction that is made.
    pub exact: bool,
    nodes: Vec<Node>,
    /// The latest instance of each expression, with its hash.
    expressions: HashTable<(u64, Value)>,
    scope: Scope,
    scope_of: SecondaryMap<Value, Scope>,
    /// For each scope, whether its values can be used here.
    is_open: Vec<bool>,
    open_scopes: Vec<Scope>,
    replacements: SecondaryMap<Value, PackedOption<Value>>,
    /// Conditions that are replaced by a constant until their block ends.
    assumptions: Vec<Value>,
    /// Values that were made and then found needless.
    unused: Vec<Value>,
    changed: bool,
}

impl<'a> Emitter<'a> {
    fn new(function: &'a mut Function) -> Emitter<'a> {
        let size = function.values.len();
        Emitter {
            exact: false,
            nodes: Vec::with_capacity(function.body.nodes.len()),
            expressions: HashTable::with_capacity(size / 2),
            scope: 0,
            scope_of: SecondaryMap::with_capacity(size),
            is_open: vec![true],
            open_scopes: Vec::new(),
            replacements: SecondaryMap::with_capacity(size),
            assumptions: Vec::new(),
            unused: Vec::new(),
            changed: false,
            function,
        }
    }

    pub fn ty(&self, value: Value) -> Type {
        self.function[value].ty
    }

    pub fn constant(&mut self, scalar: Scalar) -> Value {
        self.function.constant(Type::scalar(scalar.size), scalar.bits)
    }

    /// What stands for an instruction without a result that is dropped.
    pub fn nothing(&mut self) -> Value {
        self.function.undef(Type::VOID)
    }

    pub fn inst(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let inst = Inst { op, ty, exact: self.exact, args: Values::from_slice(args) };
        let value = match self.unused.pop() {
            Some(value) => {
                self.function[value] = inst;
                value
            }
            None => self.function.values.push(inst),
        };
        let placed = self.place(value);
        self.unused.extend((placed != value).then_some(value));
        placed
    }

    /// A conversion keeps the size of its operand.
    pub fn alu(&mut self, op: AluOp, args: &[Value]) -> Value {
        self.inst(Op::Alu(op), op.result_type(self.ty(args[op.sized_operand()])), args)
    }

    pub fn convert(&mut self, op: AluOp, bits: u8, value: Value) -> Value {
        self.inst(Op::Alu(op), Type::scalar(bits), &[value])
    }

    /// One scalar stays as it is.
    pub fn vector(&mut self, components: &[Value]) -> Value {
        match *components {
            [scalar] => scalar,
            _ => self.inst(Op::Vector, Type::vector(self.ty(components[0]).bits, components.len() as u8), components),
        }
    }

    /// A scalar is its own component 0.
    pub fn extract(&mut self, vector: Value, component: u8) -> Value {
        self.see_through(vector, component)
            .unwrap_or_else(|| self.inst(Op::Extract(component), self.ty(vector).component(), &[vector]))
    }

    pub fn components(&mut self, vector: Value) -> Values {
        (0..self.ty(vector).components).map(|component| self.extract(vector, component)).collect()
    }

    /// The vector of `count` components that `make` gives.
    pub fn gather(&mut self, count: u8, mut make: impl FnMut(&mut Self, u8) -> Value) -> Value {
        let components: Values = (0..count).map(|component| make(self, component)).collect();
        self.vector(&components)
    }

    /// Builds a nested block.
    pub fn block(&mut self, build: impl FnOnce(&mut Self) -> Exit) -> Block {
        let (outer, outer_scope) = (std::mem::take(&mut self.nodes), self.scope);
        let (scopes, assumptions) = (self.open_scopes.len(), self.assumptions.len());
        self.scope = self.is_open.len() as Scope;
        self.is_open.push(true);
        self.open_scopes.push(self.scope);
        let exit = build(self);
        self.open_scopes.drain(scopes..).for_each(|scope| self.is_open[scope as usize] = false);
        self.assumptions.drain(assumptions..).for_each(|condition| self.replacements[condition] = None.into());
        self.scope = outer_scope;
        Block { nodes: std::mem::replace(&mut self.nodes, outer), exit }
    }

    /// A loop that hands `step` its counter and the values so far, `trips` times. Returns the last values.
    pub fn count(
        &mut self,
        trips: u32,
        start: &[Value],
        step: impl FnOnce(&mut Self, Value, &[Value]) -> Values,
    ) -> Values {
        let inits: Values = [alu!(self, 0)].iter().chain(start).copied().collect();
        let (params, results) = (phis_like(self.function, &inits), phis_like(self.function, start));
        let body = self.block(|e| {
            let done = alu!(e, IEq({ params[0] }, trips));
            e.push(Node::If(Box::new(guarded(done, Block::empty(Exit::Break(params[1..].into()))))));
            let mut next = step(e, params[0], &params[1..]);
            next.insert(0, alu!(e, IAdd({ params[0] }, 1)));
            Exit::Continue(next)
        });
        self.push(Node::Loop(Box::new(Loop { params, inits, ..plain_loop(body, results.clone()) })));
        results
    }

    /// Appends a node as it is.
    pub fn push(&mut self, node: Node) {
        node.results().iter().for_each(|&result| self.scope_of[result] = self.scope);
        self.nodes.push(node);
    }

    fn is_visible(&self, value: Value) -> bool {
        self.is_open[self.scope_of[value] as usize]
    }

    /// Places an instruction, or returns a value that makes it needless.
    fn place(&mut self, value: Value) -> Value {
        if let Some(simpler) = self.simplify(value) {
            return simpler;
        }
        let inst = &self.function[value];
        if inst.op.class() <= Class::Pinned {
            let (hash, function) = (hash(inst), &*self.function);
            let is_same = |&(other_hash, other): &(u64, Value)| other_hash == hash && same(inst, &function[other]);
            match self.expressions.entry(hash, is_same, |entry| entry.0) {
                Entry::Occupied(entry) if self.is_open[self.scope_of[entry.get().1] as usize] => {
                    let (earlier, exact) = (entry.get().1, inst.exact);
                    self.function[earlier].exact |= exact;
                    return earlier;
                }
                entry => drop(entry.insert((hash, value))),
            }
        }
        self.scope_of[value] = self.scope;
        self.nodes.push(Node::Inst(value));
        value
    }
}

/// Does not depend on the order of the first two operands. Sorting them instead would make the choice among fused
/// multiply-adds, and so a result's bits, depend on the rest of the shader.
fn hash(inst: &Inst) -> u64 {
    let mut hasher = FxHasher::default();
    inst.op.hash(&mut hasher);
    let (pair, rest) = inst.args.split_at(inst.args.len().min(2));
    hasher.write_u64(pair.iter().map(|arg| u64::from(arg.as_u32()).pow(2)).fold(0, u64::wrapping_add));
    rest.iter().for_each(|arg| arg.hash(&mut hasher));
    hasher.finish()
}

fn same(a: &Inst, b: &Inst) -> bool {
    let swapped = || {
        matches!(a.op, Op::Alu(op) if op.info().commutative)
            && (a.args[0], a.args[1], &a.args[2..]) == (b.args[1], b.args[0], &b.args[2..])
    };
    a.op == b.op && a.ty == b.ty && (a.args == b.args || swapped())
}
