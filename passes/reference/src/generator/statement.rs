//! Random stores, calls, branches and loops.

use cranepipe_ir::{AluOp, AtomicOp, Block, Builder, Exit, If, Loop, Node, Op, Type, Unroll, Value, Values};

use super::Generator;

const MAX_DEPTH: u32 = 4;
const MAX_LOOP_DEPTH: usize = 2;

fn break_if(b: &mut Builder, condition: Value, breaks_when: bool, values: Values) {
    let mut blocks = [Block::empty(Exit::Break(values)), Block::empty(Exit::Yield(Values::new()))];
    blocks.rotate_left(usize::from(!breaks_when));
    let [then_block, else_block] = blocks;
    b.nodes.push(Node::If(Box::new(If { condition, then_block, else_block, results: Values::new() })));
}

/// How a loop counts: `for (counter = start; test(counter, limit); counter = step(counter, by))`, in a few trips.
#[derive(Clone, Copy)]
struct Counting {
    start: u32,
    test: AluOp,
    limit: u32,
    limit_first: bool,
    step: AluOp,
    by: u32,
}

impl Generator {
    pub(super) fn statement(&mut self, b: &mut Builder) {
        let nests = self.scope.depth < MAX_DEPTH;
        match self.random.u8(..20) {
            0..=4 if nests => self.branch(b),
            5..=7 if nests && self.scope.counters.len() < MAX_LOOP_DEPTH => self.repeat(b),
            8 if !self.callees.is_empty() && self.scope.counters.len() < MAX_LOOP_DEPTH => {
                let (callee, variable) = (self.pick(&self.callees.clone()), self.globals.privates[0][0]);
                let args = [self.word(b, 1), b.inst(Op::Variable(variable), Type::DEREF, &[])];
                self.scope.words.push(b.inst(Op::Call(callee), Type::B32, &args));
            }
            9 => {
                let mut pair = self.pick(&self.globals.privates.clone());
                self.random.shuffle(&mut pair);
                let derefs = pair.map(|variable| b.inst(Op::Variable(variable), Type::DEREF, &[]));
                b.inst(Op::Copy, Type::VOID, &derefs);
            }
            10 => {
                let (column, data) = (b.u32(self.random.u32(..4)), self.word(b, 1));
                let (deref, op) =
                    (self.cell(b, 0, column), self.pick(&[AtomicOp::IAdd, AtomicOp::Exchange, AtomicOp::UMax]));
                self.scope.words.push(b.inst(Op::DerefAtomic(op), Type::B32, &[deref, data]));
            }
            11..=16 => {
                let (deref, ty) = self.place(b, true);
                let words: Values = (0..ty.components).map(|_| self.word(b, 2)).collect();
                let vector = b.vector(&words);
                let value = if ty.bits == 32 { vector } else { b.convert(AluOp::UToU, ty.bits, vector) };
                b.inst(Op::Store, Type::VOID, &[deref, value]);
            }
            _ => {
                let word = self.word(b, 3);
                self.scope.words.push(word);
            }
        }
    }

    fn words(&mut self, b: &mut Builder, count: usize) -> Values {
        (0..count).map(|_| self.word(b, 1)).collect()
    }

    /// Returns the block, and the words that it defined.
    fn nested(&mut self, b: &mut Builder, fill: impl FnOnce(&mut Self, &mut Builder) -> Exit) -> (Block, Vec<Value>) {
        let (mut nodes, outer_words) = (Vec::new(), self.scope.words.len());
        self.scope.depth += 1;
        let exit = fill(self, &mut Builder { exact: true, ..Builder::new(b.function, &mut nodes) });
        self.scope.depth -= 1;
        (Block { nodes, exit }, self.scope.words.split_off(outer_words))
    }

    fn statements(&mut self, b: &mut Builder) {
        (0..self.random.usize(..4)).for_each(|_| self.statement(b));
    }

    fn jump(&mut self, b: &mut Builder) -> Option<Exit> {
        match (self.random.u8(..16), self.scope.repeat) {
            (0..=2, Some((_, count))) => Some(Exit::Break(self.words(b, count))),
            (3..=4, Some((next, count))) => {
                Some(Exit::Continue([next].into_iter().chain(self.words(b, count)).collect()))
            }
            (5, _) if !self.scope.is_entry || self.random.u8(..4) == 0 => Some(self.return_exit(b)),
            _ => None,
        }
    }

    fn branch(&mut self, b: &mut Builder) {
        let (condition, count) = (self.condition(b, 2), self.random.usize(..3));
        let [(then_block, then_words), (else_block, else_words)] = [(); 2].map(|()| {
            self.nested(b, |this, b| {
                this.statements(b);
                this.jump(b).unwrap_or_else(|| Exit::Yield(this.words(b, count)))
            })
        });
        // Past a branch that jumps, the values of the other dominate.
        match (then_block.yields(), else_block.yields()) {
            (true, false) => self.scope.words.extend(then_words),
            (false, true) => self.scope.words.extend(else_words),
            _ => {}
        }
        let results: Values = (0..count).map(|_| b.function.phi(Type::B32)).collect();
        self.scope.words.extend(&results);
        b.nodes.push(Node::If(Box::new(If { condition, then_block, else_block, results })));
    }

    fn counting(&mut self) -> Counting {
        use AluOp::*;
        let trips = self.pick(&[0, 1, 2, 3, 3, 4, 5, 7, if self.scope.counters.is_empty() { 45 } else { 2 }]);
        let (start, by) = (self.random.u32(..3), self.random.u32(1..3));
        let up = Counting { start, test: ILt, limit: start + trips * by, limit_first: false, step: IAdd, by };
        let float = |number: u32| (number as f32 * 0.1).to_bits();
        self.pick(&[
            up,
            up,
            Counting { test: ULe, ..up },
            Counting { test: INe, limit: up.limit + by, ..up },
            Counting { start: up.limit, test: ILe, limit: 0, limit_first: true, step: ISub, by },
            Counting { start: trips, test: ULe, limit: trips, step: ISub, ..up },
            Counting { start: 1, limit: 20, step: IMul, by: 3, ..up },
            Counting { start: 1, test: INe, limit: 0, step: Shl, by: 7, ..up },
            Counting { start: 40, test: ULt, limit: 0, limit_first: true, step: UShr, by },
            Counting { start: float(start), test: FLt, limit: float(up.limit), step: FAdd, by: float(by), ..up },
        ])
    }

    fn repeat(&mut self, b: &mut Builder) {
        let (counting, count) = (self.counting(), self.random.usize(..3));
        let mut limit = b.u32(counting.limit);
        if counting.test == AluOp::ILt && self.random.u8(..3) == 0 {
            let (bound, mask) = (self.word(b, 0), b.u32(7));
            limit = if self.random.bool() {
                b.alu(AluOp::IMin, &[bound, limit])
            } else {
                b.alu(AluOp::And, &[bound, mask])
            };
        }
        let inits: Values = [b.u32(counting.start)].into_iter().chain(self.words(b, count)).collect();
        let params: Values = inits.iter().map(|_| b.function.phi(Type::B32)).collect();
        let (outer, mut escaping) = (self.scope.repeat, Vec::new());
        let (body, _) = self.nested(b, |this, b| {
            let (counter, by) = (params[0], b.u32(counting.by));
            let next = b.alu(counting.step, &[counter, by]);
            this.scope.words.extend(&params);
            this.scope.counters.push(counter);
            escaping = vec![this.word(b, 1), counter];
            // A test at the end would be skipped by a continue.
            let tests_last = this.random.u8(..4) == 0;
            this.scope.repeat = (!tests_last).then_some((next, count));
            if tests_last {
                this.statements(b);
            }
            let tested = if tests_last { next } else { counter };
            let mut goes_on =
                b.alu(counting.test, &if counting.limit_first { [limit, tested] } else { [tested, limit] });
            if this.random.u8(..5) == 0 {
                let also = this.condition(b, 1);
                goes_on = b.alu(AluOp::And, &[goes_on, also]);
            }
            let (negated, results) = (this.random.bool(), this.words(b, count));
            let condition = if negated { b.alu(AluOp::Not, &[goes_on]) } else { goes_on };
            break_if(b, condition, negated, results);
            this.scope.repeat = Some((next, count));
            this.statements(b);
            this.scope.counters.pop();
            let passed = this.words(b, count);
            if this.random.u8(..6) == 0 {
                Exit::Break(passed)
            } else {
                Exit::Continue([next].into_iter().chain(passed).collect())
            }
        });
        self.scope.repeat = outer;
        let results: Values = (0..count).map(|_| b.function.phi(Type::B32)).collect();
        self.scope.words.extend(escaping.iter().chain(&results));
        let (unroll, source) = (
            self.pick(&[Unroll::Unspecified, Unroll::Unspecified, Unroll::Always, Unroll::Never]),
            Some(params[0].as_u32()),
        );
        b.nodes.push(Node::Loop(Box::new(Loop { params, inits, body, results, unroll, source })));
    }
}
