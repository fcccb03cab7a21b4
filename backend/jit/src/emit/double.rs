//! Arithmetic on 64-bit floats. Their low and high words are interleaved within each quad, which gives two vectors of
//! two doubles, and the results are taken apart again.

use cranelift_codegen::ir::{self as clif, types};
use cranepipe_ir::{AluOp, Shape, Value};
use smallvec::SmallVec;

use super::value::Rep;
use super::{Emitter, INTS, Reps};
use crate::Error;

impl Emitter<'_> {
    pub(super) fn double(&mut self, op: AluOp, args: &[Value]) -> Result<Reps, Error> {
        let reps: Reps = args.iter().map(|&arg| self.rep(arg)).collect();
        let operands: Vec<_> = reps.into_iter().map(|rep| self.parts_of(rep)).collect();
        let mut results = SmallVec::<[[clif::Value; 2]; 4]>::new();
        for part in 0..self.parts {
            let words: SmallVec<[clif::Value; 6]> = operands.iter().map(|parts| parts[part]).collect();
            results.push(self.double_part(op, &words).ok_or_else(|| Error::NotLowered(format!("{op:?} of doubles")))?);
        }
        let words = if op.info().result == Shape::Bool { 1 } else { 2 };
        Ok((0..words).map(|word| Rep::Vector(std::array::from_fn(|part| results[part % self.parts][word]))).collect())
    }

    /// The low and the high words of the result.
    fn double_part(&mut self, op: AluOp, words: &[clif::Value]) -> Option<[clif::Value; 2]> {
        let [first, second] = [[0, 4, 1, 5], [2, 6, 3, 7]].map(|interleaved| {
            let join = |pair: &[clif::Value]| {
                let joined = self.quad_shuffle(pair[0], pair[1], interleaved);
                self.cast(joined, types::F64X2)
            };
            let doubles: SmallVec<[clif::Value; 3]> = words.chunks(2).map(join).collect();
            self.vector_alu(op, &doubles)
        });
        let (first, second) = (self.cast(first?, INTS), self.cast(second?, INTS));
        Some([[0, 2, 4, 6], [1, 3, 5, 7]].map(|words| self.quad_shuffle(first, second, words)))
    }
}
