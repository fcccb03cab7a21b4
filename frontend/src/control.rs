//! Turns SPIR-V's structured control flow into the IR's tree.
//!
//! - A phi becomes a variable, which each predecessor stores before it branches.
//! - A switch becomes a loop that runs once, with an `if` for each case. A jump out of more than the innermost loop
//!   sets a flag, breaks, and is taken up again after that loop.
//! - A continue construct stands where it is branched to. If that happens in several places, it opens the loop
//!   instead: `loop { if !first { continue construct } first = false; header; body }`.

mod unstructured;

use cranepipe_ir::{self as ir, AluOp, Block, Exit, If, Loop, Node, Type, Unroll, Value, Values, VariableId};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{LoopControl, Op};

use crate::blocks::{Blocks, Merge, PhiInput};
use crate::error::{Cause, Limit, Result, require};
use crate::object::{Class, Tree};
use crate::reader::{Instruction, Instructions};
use crate::structure::{self, Surroundings};
use crate::translator::Translator;
use crate::types::Ty;

const UNSTRUCTURED: &str = "the control flow is not structured";

/// What a branch to some label means inside a construct.
#[derive(Clone, Copy, PartialEq)]
enum Jump {
    Break,
    Continue,
    /// To a continue construct that is translated in place.
    InlineContinue,
    Yield,
    FallThrough,
}

#[derive(Default)]
struct Construct {
    /// The first that matches a label counts.
    jumps: smallvec::SmallVec<[(u32, Jump); 3]>,
    /// The labels of a switch's cases.
    cases: FxHashSet<u32>,
    /// It is a loop in the IR.
    breakable: bool,
    /// Outer labels that are reached by a break, each with the flag that says so.
    escapes: Vec<(u32, VariableId)>,
    /// The case that the current one falls into.
    falls_into: Option<u32>,
}

impl Construct {
    fn new(jumps: &[(u32, Jump)], breakable: bool) -> Construct {
        Construct { jumps: jumps.into(), breakable, ..Construct::default() }
    }
}

/// Where translation goes on after a block.
enum Next {
    Label(u32),
    Exit(Exit),
}

struct Case {
    label: u32,
    literals: Vec<u64>,
    body: Option<Block>,
    falls_into: Option<u32>,
}

struct Flow<'a> {
    blocks: Blocks<'a>,
    constructs: Vec<Construct>,
    depth: usize,
    /// Empty unless the function is a kernel's.
    surroundings: FxHashMap<u32, Surroundings>,
}

impl Flow<'_> {
    /// The innermost construct that gives the label a meaning, and that meaning.
    fn jump(&self, label: u32) -> Option<(usize, Jump)> {
        self.constructs.iter().enumerate().rev().find_map(|(level, construct)| {
            let jump = construct.jumps.iter().find(|jump| jump.0 == label).map(|jump| jump.1);
            jump.or(construct.cases.contains(&label).then_some(Jump::FallThrough)).map(|jump| (level, jump))
        })
    }

    fn pop(&mut self) -> Construct {
        self.constructs.pop().unwrap_or_default()
    }
}

fn unroll(control: LoopControl) -> Unroll {
    match () {
        () if control.contains(LoopControl::DONT_UNROLL) => Unroll::Never,
        () if control.contains(LoopControl::UNROLL) => Unroll::Always,
        () => Unroll::Unspecified,
    }
}

fn yielded() -> Exit {
    Exit::Yield(Values::new())
}

impl<'a> Translator<'a> {
    pub fn control_flow(&mut self, instructions: Instructions<'a>) -> Result<Exit> {
        let mut blocks = self.blocks(instructions)?;
        let surroundings = if self.kernel.is_some() { structure::find(&mut blocks)? } else { FxHashMap::default() };
        let mut flow = Flow { blocks, constructs: Vec::new(), depth: 0, surroundings };
        let entry = flow.blocks.entry;
        self.sequence(&mut flow, Next::Label(entry))
    }

    /// Translates blocks into the current IR block until that ends.
    fn sequence(&mut self, flow: &mut Flow<'a>, mut next: Next) -> Result<Exit> {
        loop {
            next = match next {
                Next::Exit(exit) => return Ok(exit),
                Next::Label(label) => match flow.jump(label) {
                    Some((level, jump)) => self.jump(flow, label, level, jump)?,
                    None => self.enter(flow, label)?,
                },
            };
        }
    }

    /// A nested IR block, which starts with `first`.
    fn block(
        &mut self,
        flow: &mut Flow<'a>,
        first: &mut dyn FnMut(&mut Self, &mut Flow<'a>) -> Result<Next>,
    ) -> Result<Block> {
        flow.depth += 1;
        Limit::CONTROL_NESTING.check(flow.depth)?;
        let block = self.nested(&mut |this| {
            let next = first(this, flow)?;
            this.sequence(flow, next)
        });
        flow.depth -= 1;
        block
    }

    fn branch_to(&mut self, flow: &mut Flow<'a>, label: u32) -> Result<Block> {
        self.block(flow, &mut |_, _| Ok(Next::Label(label)))
    }

    fn jump(&mut self, flow: &mut Flow<'a>, label: u32, level: usize, jump: Jump) -> Result<Next> {
        let innermost = level + 1 == flow.constructs.len();
        if let Some(inner) = flow.constructs[level + 1..].iter_mut().rfind(|construct| construct.breakable) {
            let known = inner.escapes.iter().find(|escape| escape.0 == label).map(|escape| escape.1);
            let flag = known.unwrap_or_else(|| self.scratch_variable(Type::BOOL));
            inner.escapes.extend(known.is_none().then_some((label, flag)));
            self.set_flag(flag, true);
            return Ok(Next::Exit(Exit::Break(Values::new())));
        }
        Ok(Next::Exit(match jump {
            Jump::Break => Exit::Break(Values::new()),
            Jump::Continue => Exit::Continue(Values::new()),
            Jump::InlineContinue => {
                flow.constructs[level].jumps.retain(|jump| jump.0 != label);
                return Ok(Next::Label(label));
            }
            Jump::Yield | Jump::FallThrough => {
                require(innermost, UNSTRUCTURED)?;
                if jump == Jump::FallThrough {
                    let other = flow.constructs[level].falls_into.replace(label);
                    require(other.is_none_or(|other| other == label), UNSTRUCTURED)?;
                }
                yielded()
            }
        }))
    }

    fn enter(&mut self, flow: &mut Flow<'a>, label: u32) -> Result<Next> {
        match flow.blocks.get(label)?.merge {
            merge if let Some(around) = flow.surroundings.remove(&label) => {
                let control = if let Merge::Loop { control, .. } = merge { control } else { LoopControl::NONE };
                self.surrounded(flow, label, &around, unroll(control))
            }
            Merge::Loop { merge, continuing, control } => self.repeat(flow, label, merge, continuing, control),
            _ => self.basic_block(flow, label),
        }
    }

    fn basic_block(&mut self, flow: &mut Flow<'a>, label: u32) -> Result<Next> {
        let (op, mut inst) = self.straight_line(flow, label)?;
        let merge = match flow.blocks.get(label)?.merge {
            Merge::Selection(merge) if self.kernel.is_none() => Some(merge),
            _ => None,
        };
        match op {
            Op::Branch => Ok(Next::Label(inst.word()?)),
            Op::BranchConditional => self.conditional(flow, merge, inst.words()?),
            Op::Switch if self.kernel.is_some() => self.plain_switch(flow, inst),
            Op::Switch => self.switch(flow, merge.ok_or(Cause::Invalid(UNSTRUCTURED))?, inst),
            Op::Return | Op::ReturnValue => self.return_from_function(inst.optional()).map(Next::Exit),
            Op::Unreachable => Ok(Next::Exit(Exit::Unreachable)),
            _ => self.end_invocation(ir::Op::Discard).map(|()| Next::Exit(Exit::Unreachable)),
        }
    }

    /// Translates a block up to its last instruction, and returns that. Its frame stays out of the recursion.
    #[inline(never)]
    fn straight_line(&mut self, flow: &mut Flow<'a>, label: u32) -> Result<(Op, Instruction<'a>)> {
        use Op::*;
        let block = flow.blocks.get(label)?;
        require(!std::mem::replace(&mut block.visited, true), UNSTRUCTURED)?;
        for inst in block.instructions {
            self.place = Some(inst.place);
            match inst.op()? {
                SelectionMerge | LoopMerge => {}
                Label | FunctionEnd => break,
                op @ (Branch | BranchConditional | Switch | Return | ReturnValue | Unreachable | Kill
                | TerminateInvocation) => {
                    for PhiInput { phi, ty, value } in flow.blocks.phi_inputs.remove(&label).unwrap_or_default() {
                        let ty = self.ty(ty)?;
                        let deref = self.phi_pointer(phi, ty)?;
                        self.store_operand(deref, ty, value)?;
                    }
                    return Ok((op, inst));
                }
                op => self.instruction(op, inst)?,
            }
        }
        Err(Cause::Invalid("a block does not end in a branch or a return"))
    }

    fn phi_pointer(&mut self, phi: u32, ty: Ty) -> Result<Value> {
        let (variable, declared) = match self.body.phis.get(&phi) {
            Some(&known) => known,
            None => (self.temporary(ty)?, ty),
        };
        require(declared == ty, "two phis have the same id")?;
        self.body.phis.insert(phi, (variable, ty));
        Ok(self.deref(variable))
    }

    pub fn phi(&mut self, ty: Ty, id: u32) -> Result<Tree> {
        let deref = self.phi_pointer(id, ty)?;
        self.load(deref, ty)
    }

    /// Discards or demotes.
    pub fn end_invocation(&mut self, op: ir::Op) -> Result<()> {
        self.require_fragment()?;
        let always = self.builder().bool(true);
        self.builder().inst(op, Type::VOID, &[always]);
        Ok(())
    }

    fn conditional(&mut self, flow: &mut Flow<'a>, merge: Option<u32>, operands: [u32; 3]) -> Result<Next> {
        let [condition, if_true, if_false] = operands;
        let condition = self.shaped(condition, Class::Bool, Type::BOOL)?;
        if let Some(merge) = merge {
            flow.constructs.push(Construct::new(&[(merge, Jump::Yield)], false));
        }
        // Without a merge, one side leaves the construct, and the other need not be nested.
        let leaves = |label| match flow.jump(label) {
            Some((_, Jump::Break)) => 2,
            Some((_, Jump::Continue | Jump::InlineContinue)) => 1,
            _ => 0,
        };
        let flat = match (leaves(if_true), leaves(if_false)) {
            _ if merge.is_some() => None,
            (0, 0) => None,
            (first, second) => Some(if first >= second { if_false } else { if_true }),
        };
        let next = if if_true == if_false {
            Next::Exit(self.sequence_at_depth(flow, if_true)?)
        } else {
            let mut arm = |label| match flat == Some(label) {
                true => Ok(Block::empty(yielded())),
                false => self.branch_to(flow, label),
            };
            let (then_block, else_block) = (arm(if_true)?, arm(if_false)?);
            let yields = then_block.exit == yielded() || else_block.exit == yielded();
            self.push_if(condition, then_block, else_block);
            flat.map_or(Next::Exit(if yields { yielded() } else { Exit::Unreachable }), Next::Label)
        };
        let Some(merge) = merge else { return Ok(next) };
        flow.pop();
        Ok(if matches!(next, Next::Exit(Exit::Yield(_))) { Next::Label(merge) } else { next })
    }

    /// As [`Self::sequence`], from inside another, so it counts against the limit on nesting.
    fn sequence_at_depth(&mut self, flow: &mut Flow<'a>, label: u32) -> Result<Exit> {
        flow.depth += 1;
        Limit::CONTROL_NESTING.check(flow.depth)?;
        let exit = self.sequence(flow, Next::Label(label));
        flow.depth -= 1;
        exit
    }

    fn repeat(
        &mut self,
        flow: &mut Flow<'a>,
        header: u32,
        merge: u32,
        continuing: u32,
        control: LoopControl,
    ) -> Result<Next> {
        let opens_loop = continuing != header && flow.blocks.get(continuing)?.branches > 1;
        let continue_jump = if opens_loop { Jump::Continue } else { Jump::InlineContinue };
        let jumps = [(merge, Jump::Break), (header, Jump::Continue), (continuing, continue_jump)];
        flow.constructs.push(Construct::new(&jumps, true));
        let first = opens_loop.then(|| self.scratch_variable(Type::BOOL));
        let mut body = self.block(flow, &mut |this, flow| this.basic_block(flow, header))?;
        if let Some(first) = first {
            let opening = self.block(flow, &mut |this, flow| {
                let is_first = this.flag(first);
                flow.constructs.push(Construct::new(&[(header, Jump::Yield)], false));
                let continue_construct = this.block(flow, &mut |this, flow| this.enter(flow, continuing))?;
                flow.pop();
                this.push_if(is_first, Block::empty(yielded()), continue_construct);
                this.set_flag(first, false);
                Ok(Next::Exit(Exit::Unreachable))
            })?;
            body.nodes.splice(..0, opening.nodes);
            self.set_flag(first, true);
        }
        self.finish_loop(flow, body, unroll(control), Some(header), merge)
    }

    /// Places the loop of the innermost construct, and after it the jumps that went through it.
    fn finish_loop(
        &mut self,
        flow: &mut Flow<'a>,
        body: Block,
        unroll: Unroll,
        source: Option<u32>,
        merge: u32,
    ) -> Result<Next> {
        let Construct { escapes, .. } = flow.pop();
        escapes.iter().for_each(|&(_, flag)| self.set_flag(flag, false));
        let none = Values::new;
        self.body.nodes.push(Node::Loop(Box::new(Loop {
            params: none(),
            inits: none(),
            body,
            results: none(),
            unroll,
            source,
        })));
        for (label, flag) in escapes {
            let taken = self.flag(flag);
            flow.constructs.push(Construct::default());
            let jump = self.branch_to(flow, label)?;
            flow.pop();
            self.push_if(taken, jump, Block::empty(yielded()));
        }
        Ok(Next::Label(merge))
    }

    /// The selector of a switch, its cases with the default first, and the position of each label among them.
    fn cases(&mut self, mut inst: Instruction) -> Result<(Value, Vec<Case>, FxHashMap<u32, usize>)> {
        let selector = self.counted(inst.word()?, Class::Integer, 1)?;
        let case = |label| Case { label, literals: Vec::new(), body: None, falls_into: None };
        let mut cases = vec![case(inst.word()?)];
        let mut positions = FxHashMap::from_iter([(cases[0].label, 0)]);
        while !inst.operands.is_empty() {
            let (literal, label) = (inst.literal(self.shape(selector).bits)?, inst.word()?);
            let position = *positions.entry(label).or_insert(cases.len());
            cases.extend((position == cases.len()).then(|| case(label)));
            cases[position].literals.push(literal);
        }
        Ok((selector, cases, positions))
    }

    fn any(&mut self, conditions: &[Value]) -> Value {
        let mut builder = self.builder();
        let any = conditions.iter().copied().reduce(|a, b| builder.alu(AluOp::Or, &[a, b]));
        any.unwrap_or_else(|| builder.bool(false))
    }

    fn matches(&mut self, selector: Value, case: &Case) -> Value {
        let equal = |&literal: &u64| self.compute([selector], |[selector]| selector.op(AluOp::IEq, literal));
        let matches: Values = case.literals.iter().map(equal).collect();
        self.any(&matches)
    }

    fn switch(&mut self, flow: &mut Flow<'a>, merge: u32, inst: Instruction) -> Result<Next> {
        let (selector, mut cases, positions) = self.cases(inst)?;
        let is_body = |label: &u32| *label != merge && flow.jump(*label).is_none();
        let bodies: FxHashSet<u32> = positions.keys().copied().filter(is_body).collect();
        flow.constructs.push(Construct { cases: bodies.clone(), ..Construct::new(&[(merge, Jump::Break)], true) });
        let body = self.block(flow, &mut |this, flow| {
            for case in &mut cases {
                let label = case.label;
                case.body = Some(match bodies.contains(&label) {
                    true => this.block(flow, &mut |this, flow| this.enter(flow, label))?,
                    false => this.branch_to(flow, label)?,
                });
                case.falls_into = flow.constructs.last_mut().and_then(|switch| switch.falls_into.take());
            }
            this.place_cases(selector, &mut cases, &positions)?;
            Ok(Next::Exit(Exit::Break(Values::new())))
        })?;
        self.finish_loop(flow, body, Unroll::Unspecified, None, merge)
    }

    /// Orders the cases so that each stands right before the one that it falls into. The default is `cases[0]`.
    fn place_cases(&mut self, selector: Value, cases: &mut [Case], positions: &FxHashMap<u32, usize>) -> Result<()> {
        let mut conditions: Vec<_> = cases[1..].iter().map(|case| self.matches(selector, case)).collect();
        let matched = self.any(&conditions);
        conditions.insert(0, self.builder().alu(AluOp::Not, &[matched]));

        let entered_from_above: FxHashSet<u32> = cases.iter().filter_map(|case| case.falls_into).collect();
        for start in (1..cases.len()).chain([0]) {
            if entered_from_above.contains(&cases[start].label) {
                continue;
            }
            // A case that ran and is still in the loop has fallen through.
            let (mut position, mut entered) = (start, conditions[start]);
            loop {
                let body = cases[position].body.take().ok_or(Cause::Invalid(UNSTRUCTURED))?;
                self.push_if(entered, body, Block::empty(yielded()));
                let Some(&next) = cases[position].falls_into.and_then(|label| positions.get(&label)) else { break };
                (position, entered) = (next, self.any(&[entered, conditions[next]]));
            }
        }
        require(cases.iter().all(|case| case.body.is_none()), UNSTRUCTURED)
    }

    pub fn push_if(&mut self, condition: Value, then_block: Block, else_block: Block) {
        self.body.nodes.push(Node::If(Box::new(If { condition, then_block, else_block, results: Values::new() })));
    }

    fn flag(&mut self, flag: VariableId) -> Value {
        let deref = self.deref(flag);
        self.builder().inst(ir::Op::Load, Type::BOOL, &[deref])
    }

    fn set_flag(&mut self, flag: VariableId, value: bool) {
        let args = [self.deref(flag), self.builder().bool(value)];
        self.builder().inst(ir::Op::Store, Type::VOID, &args);
    }
}
