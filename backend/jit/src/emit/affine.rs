//! Integers that are a scalar plus a constant for each lane, as invocation ids and the addresses made from them are.
//! Their arithmetic stays scalar, and the pattern shows which accesses are contiguous.

use cranelift_codegen::ir::{self as clif, InstBuilder, InstructionData, Opcode};
use cranepipe_ir::AluOp;
use smallvec::SmallVec;

use super::value::Rep;
use super::{Emitter, INTS, Parts};
use crate::abi::LANES;

/// Lane `i` is `bases[i / 4] + pattern[i]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Affine {
    /// `None` is zero.
    pub bases: Option<Parts>,
    /// An index into [`Emitter::patterns`].
    pub pattern: u32,
}

impl Affine {
    pub fn has_one_base(self) -> bool {
        self.bases.is_none_or(|bases| bases.iter().all(|&base| base == bases[0]))
    }
}

type Pattern = [u32; LANES];

/// An [`Affine`] with its pattern at hand.
#[derive(Clone, Copy)]
pub struct Sum {
    pub bases: Option<Parts>,
    pub pattern: Pattern,
}

impl Emitter<'_> {
    pub(super) fn affine(&mut self, Sum { bases, pattern }: Sum) -> Rep {
        let affine = Affine { bases, pattern: self.patterns.len() as u32 };
        if affine.has_one_base() && pattern == [pattern[0]; LANES] {
            return bases
                .map_or(Rep::Constant(pattern[0]), |bases| Rep::Scalar(self.add_constant(bases[0], pattern[0])));
        }
        self.patterns.push(pattern);
        Rep::Affine(affine)
    }

    pub(super) fn add_constant(&mut self, word: clif::Value, constant: u32) -> clif::Value {
        if constant == 0 { word } else { self.ins().iadd_imm_u(word, i64::from(constant)) }
    }

    pub(super) fn as_sum(&mut self, rep: Rep) -> Option<Sum> {
        match rep {
            Rep::Affine(Affine { bases, pattern }) => Some(Sum { bases, pattern: self.patterns[pattern as usize] }),
            Rep::Constant(bits) => Some(Sum { bases: None, pattern: [bits; LANES] }),
            _ if rep.is_uniform() => {
                let word = self.word(rep);
                let (base, constant) = match self.binary_with_constant(word) {
                    Some((Opcode::Iadd, base, constant)) => (base, constant),
                    _ => (word, 0),
                };
                Some(Sum { bases: Some([base; 4]), pattern: [constant; LANES] })
            }
            _ => None,
        }
    }

    /// The base that gives a quad of `rep` with another pattern, which differs from its own by a constant.
    pub(super) fn base_for_pattern(&mut self, rep: Rep, pattern: u32, quad: usize) -> clif::Value {
        let Some(sum) = self.as_sum(rep) else { return self.word(rep) };
        let difference = sum.pattern[4 * quad].wrapping_sub(self.patterns[pattern as usize][4 * quad]);
        match sum.bases {
            Some(bases) => self.add_constant(bases[quad], difference),
            None => self.word_constant(difference),
        }
    }

    fn definition(&self, value: clif::Value) -> Option<InstructionData> {
        let dfg = &self.builder.func.dfg;
        dfg.value_def(dfg.resolve_aliases(value)).inst().map(|inst| dfg.insts[inst])
    }

    fn binary_with_constant(&self, value: clif::Value) -> Option<(Opcode, clif::Value, u32)> {
        let InstructionData::Binary { opcode, args } = self.definition(value)? else { return None };
        let InstructionData::UnaryImm { imm, .. } = self.definition(args[1])? else { return None };
        Some((opcode, args[0], imm.bits() as u32))
    }

    /// How many low bits of a scalar are surely zero.
    fn zero_bits(&self, value: clif::Value, depth: u32) -> u32 {
        let Some(definition) = self.definition(value).filter(|_| depth > 0) else { return 0 };
        match (definition, self.binary_with_constant(value)) {
            (InstructionData::UnaryImm { imm, .. }, _) => (imm.bits() as u32).trailing_zeros(),
            (_, Some((Opcode::Ishl, operand, shift))) => self.zero_bits(operand, depth - 1) + shift % 32,
            (InstructionData::Binary { opcode, args }, _) => {
                let [a, b] = args.map(|operand| self.zero_bits(operand, depth - 1));
                match opcode {
                    Opcode::Iadd | Opcode::Isub => a.min(b),
                    Opcode::Imul => a + b,
                    Opcode::Band => a.max(b),
                    _ => 0,
                }
            }
            _ => 0,
        }
    }

    /// Whether base and pattern have no bit in common, so that their sum is also their union.
    fn is_disjoint(&self, sum: &Sum) -> bool {
        let pattern_bits = 32 - sum.pattern.iter().fold(0, |all, lane| all | lane).leading_zeros();
        sum.bases.iter().flatten().all(|&base| self.zero_bits(base, 4) >= pattern_bits)
    }

    /// Makes one scalar for each quad, and only once for quads with the same key.
    fn each_quad<K: PartialEq + Copy>(
        &mut self,
        keys: [K; 4],
        mut make: impl FnMut(&mut Self, K) -> clif::Value,
    ) -> Parts {
        let mut made = SmallVec::<[clif::Value; 4]>::new();
        for (quad, key) in keys.iter().enumerate() {
            let value = keys[..quad].iter().position(|earlier| earlier == key).map(|earlier| made[earlier]);
            made.push(value.unwrap_or_else(|| make(self, *key)));
        }
        std::array::from_fn(|quad| made[quad])
    }

    /// The result of an operation on an affine operand, if that is affine too.
    pub(super) fn affine_alu(&mut self, op: AluOp, a: Rep, b: Rep) -> Option<Rep> {
        use AluOp::*;
        let (a, b) = if matches!(op, IMul | And) && a.is_uniform() { (b, a) } else { (a, b) };
        if !matches!(op, IAdd | ISub | IMul | Shl | UShr | And)
            || [a, b].iter().any(|rep| matches!(rep, Rep::Vector(_) | Rep::Row(_)))
        {
            return None;
        }
        let sum = self.as_sum(a)?;
        let result = match (op, b) {
            (IAdd | ISub, _) => {
                let other = self.as_sum(b)?;
                self.add_sums(sum, other, op == ISub)
            }
            (IMul | Shl, Rep::Constant(constant)) => self.map_sum(sum, op, constant)?,
            (UShr | And, Rep::Constant(constant)) if self.is_disjoint(&sum) => self.map_sum(sum, op, constant)?,
            (IMul, _) if b.is_uniform() && (0..LANES).all(|lane| sum.pattern[lane] == sum.pattern[lane & !3]) => {
                let factor = self.word(b);
                let keys = std::array::from_fn(|quad| (sum.bases.map(|bases| bases[quad]), sum.pattern[4 * quad]));
                let bases = self.each_quad(keys, |this, (base, constant)| {
                    let word = match base {
                        Some(base) => this.add_constant(base, constant),
                        None => this.word_constant(constant),
                    };
                    this.ins().imul(word, factor)
                });
                Sum { bases: Some(bases), pattern: [0; LANES] }
            }
            _ => return None,
        };
        Some(self.affine(result))
    }

    /// Applies an operation that distributes over the sum to both of its terms.
    fn map_sum(&mut self, sum: Sum, op: AluOp, constant: u32) -> Option<Sum> {
        let mut pattern = sum.pattern;
        for lane in &mut pattern {
            *lane = match op {
                AluOp::IMul => lane.wrapping_mul(constant),
                AluOp::Shl => lane.wrapping_shl(constant),
                AluOp::UShr => lane.wrapping_shr(constant),
                AluOp::And => *lane & constant,
                _ => return None,
            };
        }
        let bases = sum.bases.map(|bases| {
            self.each_quad(bases, |this, base| {
                this.scalar_alu(op, &[Rep::Scalar(base), Rep::Constant(constant)], false).unwrap_or(base)
            })
        });
        Some(Sum { bases, pattern })
    }

    fn add_sums(&mut self, a: Sum, b: Sum, subtract: bool) -> Sum {
        let pattern = std::array::from_fn(|lane| {
            a.pattern[lane].wrapping_add(if subtract { b.pattern[lane].wrapping_neg() } else { b.pattern[lane] })
        });
        let bases = match (a.bases, b.bases) {
            (bases, None) => bases,
            (None, Some(bases)) if subtract => Some(self.each_quad(bases, |this, base| this.ins().ineg(base))),
            (None, bases) => bases,
            (Some(a), Some(b)) => {
                Some(self.each_quad(std::array::from_fn(|quad| (a[quad], b[quad])), |this, (a, b)| {
                    if subtract { this.ins().isub(a, b) } else { this.ins().iadd(a, b) }
                }))
            }
        };
        Sum { bases, pattern }
    }

    pub(super) fn affine_vectors(&mut self, affine: Affine) -> Parts {
        let pattern = self.patterns[affine.pattern as usize];
        let Some(bases) = affine.bases else { return self.each_part(|this, part| this.constant_part(pattern, part)) };
        let splats = self.each_quad(bases, |this, base| this.ins().splat(INTS, base));
        let quads = 4 / self.parts;
        self.each_part(|this, part| {
            let mut vector = splats[part * quads];
            for quad in (part * quads + 1..(part + 1) * quads).filter(|&quad| splats[quad] != splats[quad - 1]) {
                let from_here = this.constant_mask(u32::MAX << (4 * quad), part);
                vector = this.blend(from_here, splats[quad], vector);
            }
            let constants = this.constant_part(pattern, part);
            this.ins().iadd(vector, constants)
        })
    }
}
