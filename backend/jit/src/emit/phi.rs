//! Values that several paths set, or that wait in memory at a barrier.

use cranelift_codegen::ir::{self as clif, InstBuilder};
use cranelift_frontend::{FunctionBuilder, Variable};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::affine::Affine;
use super::value::{Cached, Rep};
use super::{ACCESS, Emitter, INTS, Parts, WORD};
use crate::abi::ROW_BYTES;

/// The registers that hold a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    Scalar,
    Splat,
    Vector,
    /// With the index of its pattern, and whether its quads share one base.
    Affine {
        pattern: u32,
        one_base: bool,
    },
}

type Registers = SmallVec<[clif::Value; 4]>;

#[derive(Clone)]
pub struct Phi {
    pub shape: Shape,
    variables: SmallVec<[Variable; 4]>,
}

/// Cranelift's variables. Each takes memory for every block of the function, so those of finished constructs are reused.
#[derive(Default)]
pub struct Variables {
    pub in_use: Vec<(clif::Type, Variable)>,
    free: FxHashMap<clif::Type, Vec<Variable>>,
}

impl Variables {
    /// Frees all but the first `count`.
    pub fn release(&mut self, count: usize) {
        self.in_use.drain(count..).for_each(|(ty, variable)| self.free.entry(ty).or_default().push(variable));
    }
}

impl Phi {
    pub fn vector(builder: &mut FunctionBuilder, parts: usize) -> Phi {
        Phi { shape: Shape::Vector, variables: (0..parts).map(|_| builder.declare_var(INTS)).collect() }
    }
}

impl Emitter<'_> {
    fn register_types(&self, shape: Shape) -> (clif::Type, usize) {
        match shape {
            Shape::Scalar | Shape::Affine { one_base: true, .. } => (WORD, 1),
            Shape::Affine { .. } => (WORD, 4),
            Shape::Splat => (INTS, 1),
            Shape::Vector => (INTS, self.parts),
        }
    }

    pub(super) fn shape_of(&self, rep: Rep) -> Shape {
        match rep {
            Rep::Constant(_) | Rep::Stored(_) | Rep::Scalar(_) | Rep::Loaded { .. } => Shape::Scalar,
            Rep::Splat(_) => Shape::Splat,
            Rep::Affine(affine) => Shape::Affine { pattern: affine.pattern, one_base: affine.has_one_base() },
            Rep::Vector(_) | Rep::Row(_) => Shape::Vector,
            Rep::Saved(_, shape) => shape,
        }
    }

    fn take_apart(&mut self, rep: Rep, shape: Shape) -> Registers {
        let count = self.register_types(shape).1;
        match shape {
            Shape::Scalar => Registers::from_elem(self.word(rep), 1),
            Shape::Splat => Registers::from_elem(self.part(rep, 0, INTS), 1),
            Shape::Vector => Registers::from_slice(&self.parts_of(rep)[..count]),
            Shape::Affine { pattern, .. } => (0..count).map(|quad| self.base_for_pattern(rep, pattern, quad)).collect(),
        }
    }

    fn put_together(registers: &[clif::Value], shape: Shape) -> Rep {
        let all = std::array::from_fn(|index| registers[index % registers.len()]);
        match shape {
            Shape::Scalar => Rep::Scalar(registers[0]),
            Shape::Splat => Rep::Splat(registers[0]),
            Shape::Vector => Rep::Vector(all),
            Shape::Affine { pattern, .. } => Rep::Affine(Affine { bases: Some(all), pattern }),
        }
    }

    pub(super) fn new_phi(&mut self, shape: Shape) -> Phi {
        let (ty, count) = self.register_types(shape);
        let Variables { in_use, free } = &mut self.flow.variables;
        let take = |_| free.get_mut(&ty).and_then(Vec::pop).unwrap_or_else(|| self.builder.declare_var(ty));
        Phi { shape, variables: (0..count).map(take).inspect(|&variable| in_use.push((ty, variable))).collect() }
    }

    pub(super) fn assign(&mut self, phi: &Phi, rep: Rep) {
        for (&variable, register) in phi.variables.iter().zip(self.take_apart(rep, phi.shape)) {
            self.builder.def_var(variable, register);
        }
    }

    /// Changes only the lanes of `mask`.
    pub(super) fn assign_lanes(&mut self, phi: &Phi, rep: Rep, mask: Parts) {
        if phi.shape != Shape::Vector {
            return self.assign(phi, rep);
        }
        let (new, old) = (self.parts_of(rep), self.current_parts(phi));
        let blended = self.each_part(|this, part| this.blend(mask[part], new[part], old[part]));
        self.assign(phi, Rep::Vector(blended));
    }

    pub(super) fn current(&mut self, phi: &Phi) -> Rep {
        let registers: Registers = phi.variables.iter().map(|&variable| self.builder.use_var(variable)).collect();
        Self::put_together(&registers, phi.shape)
    }

    pub(super) fn current_parts(&mut self, phi: &Phi) -> Parts {
        let rep = self.current(phi);
        self.parts_of(rep)
    }

    fn saved_register_offset(&self, ty: clif::Type, index: usize) -> i32 {
        if ty == WORD { 4 * index as i32 } else { self.part_offset(index) }
    }

    /// Stores a value in the batch. Until the next barrier, the registers still serve.
    pub(super) fn save(&mut self, rep: Rep) -> Rep {
        let shape = self.shape_of(rep);
        let (ty, count) = self.register_types(shape);
        let offset = self.storage.batch.take(if ty == WORD { 4 * count } else { ROW_BYTES });
        for (index, register) in self.take_apart(rep, shape).into_iter().enumerate() {
            let (batch, offset) = (self.batch, offset + self.saved_register_offset(ty, index));
            self.ins().store(ACCESS, register, batch, offset);
        }
        self.cache.insert(Cached::Restored(offset), rep);
        Rep::Saved(offset, shape)
    }

    pub(super) fn restore(&mut self, offset: i32, shape: Shape) -> Rep {
        let (ty, count) = self.register_types(shape);
        let registers: Registers =
            (0..count).map(|index| self.load(ty, self.batch, offset + self.saved_register_offset(ty, index))).collect();
        Self::put_together(&registers, shape)
    }
}
