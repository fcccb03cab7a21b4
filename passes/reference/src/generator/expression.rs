//! Random values and derefs. The operations come from the opcode table.

use cranepipe_ir::{
    AluOp, Builder, DataType, Op, Pointee, Shape, Source, Sources, TextureKind, TextureOp, Type, Value, Values,
    VariableId,
};

use super::{Generator, IMAGE, ROW_WORDS};

const FLOATS: [f64; 10] = [0.0, -0.0, 1.0, -1.0, 2.0, 0.5, 3.0, -2.5, 0.1, 1000.0];

fn is_transcendental(op: AluOp) -> bool {
    matches!(op, AluOp::FSin | AluOp::FCos | AluOp::FExp2 | AluOp::FLog2 | AluOp::FPow)
}

impl Generator {
    pub(super) fn word(&mut self, b: &mut Builder, depth: u32) -> Value {
        self.integer(b, 32, depth)
    }

    fn integer_size(&mut self) -> u8 {
        if self.features.odd_sizes { self.pick(&[8, 16, 32, 32, 32, 64, 64]) } else { 32 }
    }

    fn float_size(&mut self) -> u8 {
        self.pick(&[32, if self.features.odd_sizes { 16 } else { 32 }, if self.features.doubles { 64 } else { 32 }])
    }

    /// An operation whose first operand and result have these shapes.
    fn operation(&mut self, operands: &[Shape], results: &[Shape]) -> AluOp {
        loop {
            let op = self.pick(AluOp::ALL);
            if operands.contains(&op.info().operands[op.sized_operand()])
                && results.contains(&op.info().result)
                && !is_transcendental(op)
            {
                return op;
            }
        }
    }

    fn apply(&mut self, b: &mut Builder, op: AluOp, size: u8, depth: u32) -> Value {
        let mut args = Values::new();
        for shape in op.info().operands {
            args.push(match shape {
                Shape::Bool => self.condition(b, depth),
                Shape::Word => self.word(b, depth),
                _ if args.len() == 1 && op != AluOp::Select && self.random.u8(..12) == 0 => args[0],
                Shape::Float => self.float(b, size, depth),
                _ if size == 1 => self.condition(b, depth),
                _ => self.integer(b, size, depth),
            });
        }
        b.alu(op, &args)
    }

    fn integer(&mut self, b: &mut Builder, size: u8, depth: u32) -> Value {
        let Some(depth) = depth.checked_sub(1) else { return self.leaf(b, size) };
        match self.random.u8(..16) {
            0..=3 => self.leaf(b, size),
            4 => {
                let (from, op) = (self.float_size(), self.pick(&[AluOp::FToI, AluOp::FToU]));
                let float = self.float(b, from, depth + 1);
                b.convert(op, size, float)
            }
            5 if size == 32 || size >= 16 && self.features.doubles => {
                // The bits of a NaN are not defined.
                let float = self.float(b, size, depth + 1);
                let (is_number, other) = (b.alu(AluOp::FEq, &[float, float]), b.int(Type::scalar(size), 7));
                b.alu(AluOp::Select, &[is_number, float, other])
            }
            6 => {
                let (from, op) = (self.integer_size(), self.operation(&[Shape::Int], &[Shape::Int, Shape::Word]));
                let value = self.apply(b, op, from, depth);
                b.convert(self.pick(&[AluOp::IToI, AluOp::UToU]), size, value)
            }
            7 => {
                let op = self.pick(&[AluOp::IAdd, AluOp::ISub, AluOp::IMul, AluOp::Xor]);
                let [left, right] = [(); 2].map(|()| {
                    let parts = [self.integer(b, size, depth), self.leaf(b, size)];
                    b.vector(&parts)
                });
                let vector = b.alu(op, &[left, right]);
                b.extract(vector, self.random.u8(..2))
            }
            8..=10 => {
                let op = self.pick(&[AluOp::IAdd, AluOp::ISub, AluOp::Xor, AluOp::Select]);
                self.apply(b, op, size, depth)
            }
            _ => {
                let op = self.operation(&[Shape::Int, Shape::Any], &[Shape::Int, Shape::Any]);
                self.apply(b, op, size, depth)
            }
        }
    }

    fn recent_word(&mut self) -> Value {
        let words = &self.scope.words;
        words[self.random.usize(words.len().saturating_sub(8)..words.len())]
    }

    fn leaf(&mut self, b: &mut Builder, size: u8) -> Value {
        let word = match self.random.u8(..12) {
            0..=2 => return b.int(Type::scalar(size), self.bits(size)),
            3..=6 if !self.scope.words.is_empty() => self.recent_word(),
            7 if self.features.textures => self.sample(b),
            _ => {
                let (deref, ty) = self.place(b, false);
                let loaded = b.inst(Op::Load, ty, &[deref]);
                b.extract(loaded, self.random.u8(..ty.components))
            }
        };
        if size == 32 && b.ty(word).bits == 32 {
            word
        } else {
            b.convert(self.pick(&[AluOp::IToI, AluOp::UToU]), size, word)
        }
    }

    /// Made from few operations on whole numbers, so that it is not subnormal: the machine may flush those.
    pub(super) fn float(&mut self, b: &mut Builder, size: u8, depth: u32) -> Value {
        match (self.random.u8(..8), depth.checked_sub(1)) {
            (0 | 1, _) => b.float(Type::scalar(size), self.pick(&FLOATS)),
            (2, _) | (_, None) => {
                let from = self.integer_size();
                let integer = self.leaf(b, from);
                b.convert(self.pick(&[AluOp::IToF, AluOp::UToF]), size, integer)
            }
            (3, Some(depth)) => {
                let from = self.float_size();
                let float = self.float(b, from, depth);
                b.convert(AluOp::FToF, size, float)
            }
            (_, Some(depth)) => {
                let op = self.operation(&[Shape::Float], &[Shape::Float]);
                self.apply(b, op, size, depth.min(1))
            }
        }
    }

    pub(super) fn condition(&mut self, b: &mut Builder, depth: u32) -> Value {
        let (op, size) = match self.random.u8(..12) {
            0 => return b.bool(self.random.bool()),
            1..=3 if depth > 0 => (self.operation(&[Shape::Any], &[Shape::Any, Shape::Bool]), 1),
            4 => (self.operation(&[Shape::Float], &[Shape::Bool]), self.float_size()),
            _ => (self.operation(&[Shape::Int, Shape::Any], &[Shape::Bool]), self.integer_size()),
        };
        self.apply(b, op, size, depth.saturating_sub(1))
    }

    /// Below `length`. A bare counter could overrun, which is undefined.
    fn index(&mut self, b: &mut Builder, length: u32) -> Value {
        let index = match (self.random.u8(..6), self.scope.counters.last()) {
            (0..=2, Some(&counter)) => counter,
            (3, _) if !self.scope.words.is_empty() => self.recent_word(),
            _ => return b.u32(self.random.u32(..length)),
        };
        let (op, limit) = self.pick(&[(AluOp::UMin, length - 1), (AluOp::URem, length)]);
        let limit = b.u32(limit);
        b.alu(op, &[index, limit])
    }

    /// A deref of a scalar or a vector, with its type.
    pub(super) fn place(&mut self, b: &mut Builder, writable: bool) -> (Value, Type) {
        let variable = match self.random.u8(if writable { 2 } else { 0 }..9) {
            0 => self.globals.uniforms,
            1 => self.globals.table,
            2..=4 => {
                let view = if self.features.odd_sizes { self.pick(&[0, 0, 1, 2]) } else { 0 };
                let column = self.index(b, ROW_WORDS << view);
                return (self.cell(b, view, column), Type::scalar(32 >> view));
            }
            5 if let Some(pointer) = self.scope.pointer => return (pointer, Type::B32),
            _ => self.pick(&self.globals.privates.concat()),
        };
        let (deref, pointee) = self.descend(b, variable);
        (deref, self.shader.types.loaded(pointee).unwrap_or(Type::B32))
    }

    /// A random part of the variable that is neither a struct nor an array.
    fn descend(&mut self, b: &mut Builder, variable: VariableId) -> (Value, Pointee) {
        let mut deref = b.inst(Op::Variable(variable), Type::DEREF, &[]);
        let mut pointee = Pointee::Data(self.shader.variables[variable].ty);
        while let Pointee::Data(ty) = pointee {
            let (op, length) = match self.shader.types[ty] {
                DataType::Struct { ref members } => (Op::Member(self.random.u32(..members.len() as u32)), None),
                DataType::Array { length, .. } => (Op::Element, length),
                DataType::Numeric { ty, .. } if ty.components > 1 && self.random.bool() => {
                    (Op::Element, Some(ty.components.into()))
                }
                _ => break,
            };
            let args: Values = [deref].into_iter().chain(length.map(|length| self.index(b, length))).collect();
            deref = b.inst(op, Type::DEREF, &args);
            pointee = self.shader.types.part(pointee, &op).unwrap_or(pointee);
        }
        (deref, pointee)
    }

    fn sample(&mut self, b: &mut Builder) -> Value {
        let ((texture, _), (other, _)) =
            (self.descend(b, self.globals.samplers), self.descend(b, self.globals.samplers));
        let sources =
            [Source::Texture, Source::Sampler, Source::Coord].into_iter().fold(Sources::default(), Sources::with);
        let op = TextureOp { kind: TextureKind::Sample, image: IMAGE, sources, texture: None, sampler: None };
        let args = [texture, self.pick(&[texture, texture, other]), self.leaf(b, 32)];
        let texel = b.inst(Op::Texture(op), Type::vector(32, 4), &args);
        b.extract(texel, self.random.u8(..4))
    }
}
