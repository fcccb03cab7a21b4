//! Products of matrices, which are lists of column vectors.

use cranepipe_ir::{Type, Values};
use spirv::Op;

use crate::error::{Cause, Result, require};
use crate::math::dot;
use crate::object::{Class, Tree};
use crate::reader::Instruction;
use crate::term::Term;
use crate::translator::Translator;
use crate::types::{Kind, Ty};

fn transform<'t>(columns: &[Term<'t>], vector: Term<'t>) -> Term<'t> {
    (1..).zip(&columns[1..]).fold(columns[0] * vector.at(0), |sum, (i, column)| column.mad(vector.at(i), sum))
}

impl Translator<'_> {
    pub fn columns(&mut self, id: u32) -> Result<Values> {
        let object = self.object(id)?;
        if !matches!(self.types[object.ty].kind, Kind::Matrix(..)) {
            return Err(Cause::Mistyped { id, expected: "a matrix" });
        }
        let mut columns = Values::new();
        self.flatten(object.ty, &object.tree, &mut columns).map(|()| columns)
    }

    pub fn matrix(&mut self, op: Op, ty: Ty, mut inst: Instruction) -> Result<Tree> {
        let first = inst.word()?;
        if op == Op::OuterProduct {
            let args = [self.value(first, Class::Float)?, self.value(inst.word()?, Class::Float)?];
            require(self.shape(args[0]).bits == self.shape(args[1]).bits, "the operands differ in size")?;
            let columns = self.compute_all(&args, |args| args[1].scalars().map(|scalar| args[0] * scalar).collect());
            return self.checked_parts(ty, &columns);
        }
        let (matrix, other) =
            if op == Op::VectorTimesMatrix { (inst.word()?, Some(first)) } else { (first, inst.optional()) };
        let other = other.ok_or(Cause::Invalid("too few operands"));
        let mut args = self.columns(matrix)?;
        let (count, column) = (args.len(), self.shape(args[0]));
        let row = Type::vector(column.bits, count as u8);
        match op {
            Op::Transpose => {}
            Op::MatrixTimesScalar => args.push(self.shaped(other?, Class::Float, column.component())?),
            Op::VectorTimesMatrix => args.push(self.shaped(other?, Class::Float, column)?),
            Op::MatrixTimesVector => args.push(self.shaped(other?, Class::Float, row)?),
            _ => {
                args.extend(self.columns(other?)?);
                require(self.shape(args[count]) == row, "the matrices do not fit each other")?;
            }
        }
        let results = self.compute_all(&args, |args| {
            let (columns, right) = args.split_at(count);
            match op {
                Op::Transpose => {
                    (0..column.components).map(|i| Term::vector(columns.iter().map(|c| c.at(i)))).collect()
                }
                Op::MatrixTimesScalar => columns.iter().map(|&column| column * right[0]).collect(),
                Op::VectorTimesMatrix => [Term::vector(columns.iter().map(|&c| dot(right[0], c)))].as_slice().into(),
                _ => right.iter().map(|&vector| transform(columns, vector)).collect(),
            }
        });
        if let [vector] = results[..] { Ok(Tree::Leaf(vector)) } else { self.checked_parts(ty, &results) }
    }
}
