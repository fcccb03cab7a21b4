//! Which values are the same in all the active invocations that the back end runs together.
//!
//! Divergence starts at inputs and at what is read from writable memory, and spreads to users. A divergent condition
//! makes the results of its `if` divergent, and a jump under one the phis of its loop.

use cranelift_entity::EntitySet;
use cranepipe_ir::{AluOp, Block, Builtin, Class, Exit, Function, Loop, Node, Op, Port, Value};

pub struct Uniformity {
    divergent: EntitySet<Value>,
}

/// A chain of loop parameters passes divergence on by one a sweep. After this many, all but counters count as
/// divergent.
const MAX_SWEEPS: u32 = 4;

impl Uniformity {
    pub fn of(function: &Function) -> Uniformity {
        let mut sweep = Sweep { function, divergent: EntitySet::new(), unsettled: true, distrusts_params: false };
        for count in 1.. {
            (sweep.unsettled, sweep.distrusts_params) = (false, count > MAX_SWEEPS);
            sweep.block(&function.body, &[], None, false);
            if !sweep.unsettled {
                break;
            }
        }
        Uniformity { divergent: sweep.divergent }
    }

    pub fn is_uniform(&self, value: Value) -> bool {
        !self.divergent.contains(value)
    }
}

/// Whether the only continue adds a constant to a parameter, which thus takes nothing from the others.
fn counts(function: &Function, repeat: &Loop, position: usize) -> bool {
    let Exit::Continue(values) = &repeat.body.exit else { return false };
    let step = &function[values[position]];
    (step.op == Op::Alu(AluOp::IAdd) && step.args[0] == repeat.params[position])
        && function.as_constant(step.args[1]).is_some()
        && repeat.body.count_exits(Exit::is_continue) == 1
}

struct Sweep<'a> {
    function: &'a Function,
    divergent: EntitySet<Value>,
    unsettled: bool,
    distrusts_params: bool,
}

impl Sweep<'_> {
    /// `parted`: some invocations of the innermost loop may not be here.
    fn block(&mut self, block: &Block, results: &[Value], repeat: Option<&Loop>, parted: bool) {
        for node in &block.nodes {
            match node {
                &Node::Inst(value) => self.divergent.extend(self.diverges(value).then_some(value)),
                Node::If(branch) => {
                    let splits = self.divergent.contains(branch.condition);
                    branch
                        .branches()
                        .into_iter()
                        .for_each(|side| self.block(side, &branch.results, repeat, parted || splits));
                    self.divergent.extend(branch.results.iter().copied().filter(|_| splits));
                }
                Node::Loop(inner) => {
                    self.pass(&inner.params, &inner.inits, false);
                    if self.distrusts_params {
                        let others =
                            (0..inner.params.len()).filter(|&position| !counts(self.function, inner, position));
                        self.divergent.extend(others.map(|position| inner.params[position]));
                    }
                    self.block(&inner.body, &[], Some(inner), false);
                }
            }
        }
        match (&block.exit, repeat) {
            (Exit::Yield(values), _) => _ = self.pass(results, values, false),
            (Exit::Break(values), Some(repeat)) => _ = self.pass(&repeat.results, values, parted),
            (Exit::Continue(values), Some(repeat)) => {
                self.unsettled |= self.pass(&repeat.params, values, parted);
                self.divergent.extend(repeat.results.iter().copied().filter(|_| parted));
            }
            _ => {}
        }
    }

    /// Returns whether a phi became divergent.
    fn pass(&mut self, phis: &[Value], values: &[Value], parted: bool) -> bool {
        let pairs = phis.iter().zip(values);
        pairs.fold(false, |any, (&phi, &value)| {
            ((parted || self.divergent.contains(value)) && self.divergent.insert(phi)) | any
        })
    }

    fn diverges(&self, value: Value) -> bool {
        use Builtin::*;
        let inst = &self.function[value];
        match inst.op {
            Op::Input(port, ..) => {
                !matches!(port, Port::Builtin(NumWorkgroups | BaseVertex | BaseInstance | DrawIndex | ViewIndex, _))
            }
            Op::Read(memory) if memory.is_per_lane() => true,
            op => op.class() != Class::Pure || inst.args.iter().any(|&arg| self.divergent.contains(arg)),
        }
    }
}
