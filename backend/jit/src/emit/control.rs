//! Control flow. Uniform conditions are real branches. Under a divergent one, both sides run with a mask of their
//! lanes, and a side is skipped when it has none. So code with effects never runs with an empty mask.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, InstBuilder};
use cranepipe_ir::{AluOp, Block, Exit, If, Loop, Node, Op, Stage, Value};

use super::phi::{Phi, Shape, Variables};
use super::value::Rep;
use super::{ACCESS, Emitter, POINTER, Parts, WORD};
use crate::Error;
use crate::abi::{ALL_LANES, BatchHeader, WorkspaceHeader};
use crate::analysis::Scope;

pub const RUNNING: i32 = offset_of!(BatchHeader, running) as i32;
pub const COVERED: i32 = offset_of!(BatchHeader, covered) as i32;
pub const RESUME: i32 = offset_of!(BatchHeader, resume) as i32;

/// A branch of at most this many plain operations costs less than the test that would skip it.
const CHEAP_BRANCH: usize = 8;

/// What is known of the mask while compiling.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Known {
    AllLanes,
    /// It is the header's.
    Running,
    Nothing,
}

#[derive(Clone)]
struct Merge {
    results: Vec<Phi>,
    /// Collects the lanes that get here.
    lanes: Option<Phi>,
    /// Other lanes may be here already.
    shared: bool,
    block: clif::Block,
}

struct Repeat {
    next: Merge,
    exit: Merge,
}

pub struct Flow {
    pub mask: Phi,
    pub known: Known,
    /// Where to go when no lane is left.
    pub skip: clif::Block,
    pub batch_end: clif::Block,
    /// Returns from the function.
    pub exit: clif::Block,
    /// Goes to the next batch while this one waits at a barrier.
    pub suspend: clif::Block,
    /// Where the code goes on after each barrier.
    pub resumes: Vec<clif::Block>,
    /// The variables of the enclosing constructs, which a barrier must keep.
    held: Vec<Phi>,
    pub variables: Variables,
    merges: Vec<Merge>,
    loops: Vec<Repeat>,
}

impl Flow {
    /// The mask is set when a batch starts.
    pub fn new(mask: Phi, [batch_end, exit, suspend]: [clif::Block; 3]) -> Flow {
        let (resumes, held, variables, merges, loops) = Default::default();
        Flow {
            mask,
            known: Known::Running,
            skip: batch_end,
            batch_end,
            exit,
            suspend,
            resumes,
            held,
            variables,
            merges,
            loops,
        }
    }
}

/// Whether some lanes that enter a branch may not come out at its end.
fn loses_lanes(block: &Block) -> bool {
    !block.yields()
        || block
            .nodes
            .iter()
            .any(|node| matches!(node, Node::If(branch) if branch.branches().into_iter().any(loses_lanes)))
}

impl Emitter<'_> {
    pub(super) fn mask(&mut self) -> Parts {
        match self.flow.known {
            Known::AllLanes => self.parts_of(Rep::Constant(u32::MAX)),
            Known::Running => {
                let bits = self.mask_bits();
                self.bits_to_mask(bits)
            }
            Known::Nothing => self.current_parts(&self.flow.mask.clone()),
        }
    }

    pub(super) fn mask_bits(&mut self) -> clif::Value {
        match self.flow.known {
            Known::AllLanes => self.word_constant(ALL_LANES),
            Known::Running => self.load(WORD, self.batch, RUNNING),
            Known::Nothing => {
                let mask = self.mask();
                self.mask_to_bits(mask)
            }
        }
    }

    /// The lanes whose writes count.
    pub(super) fn writing_bits(&mut self) -> clif::Value {
        let active = self.mask_bits();
        if self.shader.stage != Stage::Fragment {
            return active;
        }
        let covered = self.load(WORD, self.batch, COVERED);
        self.ins().band(active, covered)
    }

    fn set_mask(&mut self, mask: Parts) {
        self.assign(&self.flow.mask.clone(), Rep::Vector(mask));
        self.flow.known = Known::Nothing;
    }

    /// The active lanes where a condition holds, and those where it does not.
    pub(super) fn split_mask(&mut self, condition: Rep) -> [Parts; 2] {
        let (mask, condition) = (self.mask(), self.parts_of(condition));
        let all = self.flow.known == Known::AllLanes;
        [
            self.each_part(
                |this, part| if all { condition[part] } else { this.ins().band(mask[part], condition[part]) },
            ),
            self.each_part(|this, part| this.ins().band_not(mask[part], condition[part])),
        ]
    }

    fn skip_if_no_lanes(&mut self, target: clif::Block) {
        let mask = self.mask();
        let union = mask[1..self.parts].iter().fold(mask[0], |union, &part| self.ins().bor(union, part));
        let any = self.ins().vhigh_bits(WORD, union);
        self.continue_if(any, target);
    }

    /// A variable that lasts until the current construct ends.
    fn hold(&mut self, shape: Shape, value: Rep) -> Phi {
        let phi = self.new_phi(shape);
        self.assign(&phi, value);
        self.flow.held.push(phi.clone());
        phi
    }

    fn phi_shape(&self, value: Value) -> Shape {
        match self.analysis.scope(value) {
            Scope::Lane => Shape::Vector,
            _ if self.analysis.floats.contains(value) => Shape::Splat,
            _ => Shape::Scalar,
        }
    }

    /// Variables for results. Where lanes fill them one after another, they need a value to start with.
    fn result_phis(&mut self, results: &[Value], divergent: bool) -> Vec<Phi> {
        let shapes: Vec<_> = results.iter().map(|&result| self.phi_shape(result)).collect();
        shapes
            .into_iter()
            .map(|shape| if divergent { self.hold(shape, Rep::Constant(0)) } else { self.new_phi(shape) })
            .collect()
    }

    fn define_all(&mut self, values: &[Value], phis: &[Phi]) {
        for (&value, phi) in values.iter().zip(phis) {
            let rep = self.current(phi);
            self.define(value, &[rep]);
        }
    }

    /// Emits a block, up to and with the jump that ends it.
    pub(super) fn block(&mut self, block: &Block) -> Result<(), Error> {
        for node in &block.nodes {
            let (held, variables) = (self.flow.held.len(), self.flow.variables.in_use.len());
            match node {
                Node::Inst(value) if self.analysis.scope(*value) == Scope::Draw => {}
                Node::Inst(value) => self.inst(*value)?,
                Node::If(branch) if self.analysis.scope(branch.condition) == Scope::Lane => {
                    self.divergent_if(branch)?
                }
                Node::If(branch) => self.uniform_if(branch)?,
                Node::Loop(repeat) => self.repeat(repeat)?,
            }
            self.flow.held.truncate(held);
            self.flow.variables.release(variables);
        }
        let merge = match block.exit {
            Exit::Yield(_) => self.flow.merges.last(),
            Exit::Break(_) => self.flow.loops.last().map(|repeat| &repeat.exit),
            Exit::Continue(_) => self.flow.loops.last().map(|repeat| &repeat.next),
            Exit::Return(_) | Exit::Unreachable => None,
        };
        let target = match merge.cloned() {
            Some(merge) => {
                self.arrive(&merge, block.exit.values());
                if merge.shared && !block.yields() { self.flow.skip } else { merge.block }
            }
            None => self.flow.skip,
        };
        self.ins().jump(target, &[]);
        Ok(())
    }

    /// Hands the active lanes and their values to a merge.
    fn arrive(&mut self, merge: &Merge, values: &[Value]) {
        let reps: Vec<_> = values.iter().map(|&value| self.rep(value)).collect();
        let mask = (merge.shared || merge.lanes.is_some()).then(|| self.mask());
        for (phi, rep) in merge.results.iter().zip(reps) {
            match mask.filter(|_| merge.shared) {
                Some(mask) => self.assign_lanes(phi, rep, mask),
                None => self.assign(phi, rep),
            }
        }
        if let (Some(lanes), Some(mut mask)) = (&merge.lanes, mask) {
            if merge.shared {
                let earlier = self.current_parts(lanes);
                mask = self.each_part(|this, part| this.ins().bor(earlier[part], mask[part]));
            }
            self.assign(lanes, Rep::Vector(mask));
        }
    }

    /// Emits one side of an `if`.
    fn side(&mut self, block: &Block, merge: Merge) -> Result<(), Error> {
        self.flow.merges.push(merge);
        self.block(block)?;
        self.flow.merges.pop();
        Ok(())
    }

    fn changes_mask(&self, branch: &If) -> bool {
        branch.branches().into_iter().any(|block| loses_lanes(block) || self.analysis.stops_lanes(self.function, block))
    }

    fn uniform_if(&mut self, branch: &If) -> Result<(), Error> {
        let narrows = branch.branches().into_iter().any(|block| self.narrows_mask(block));
        if narrows {
            let mask = self.mask();
            self.set_mask(mask);
        }
        let known = self.flow.known;
        let condition = self.rep(branch.condition);
        let condition = self.flag(condition);
        let [then_block, else_block, block] = [(); 3].map(|()| self.builder.create_block());
        self.ins().brif(condition, then_block, &[], else_block, &[]);
        let results = self.result_phis(&branch.results, false);
        for (start, side) in [then_block, else_block].into_iter().zip(branch.branches()) {
            self.join(start);
            self.side(side, Merge { results: results.clone(), lanes: None, shared: false, block })?;
            self.flow.known = known;
        }
        self.join(block);
        self.define_all(&branch.results, &results);
        Ok(())
    }

    /// Whether fewer lanes, but some, may come out at the end of a block than went in.
    fn narrows_mask(&self, block: &Block) -> bool {
        self.analysis.stops_lanes(self.function, block)
            || block.any_node(&mut |node| {
                matches!(node, Node::If(branch) if self.analysis.scope(branch.condition) == Scope::Lane && self.changes_mask(branch))
            })
    }

    fn is_cheap(&self, block: &Block) -> bool {
        let is_plain = |node: &Node| matches!(node, Node::Inst(value) if matches!(self.function[*value].op, Op::Alu(_) | Op::Extract(_)));
        block.nodes.len() <= CHEAP_BRANCH && block.nodes.iter().all(is_plain)
    }

    fn divergent_if(&mut self, branch: &If) -> Result<(), Error> {
        let (known, skip) = (self.flow.known, self.flow.skip);
        let changes_mask = self.changes_mask(branch);
        let after = match (changes_mask, known) {
            (true, _) => Some(self.hold(Shape::Vector, Rep::Constant(0))),
            (false, Known::Nothing) => {
                let mask = self.mask();
                Some(self.hold(Shape::Vector, Rep::Vector(mask)))
            }
            (false, _) => None,
        };
        let condition = self.rep(branch.condition);
        let masks = self.split_mask(condition).map(|mask| self.hold(Shape::Vector, Rep::Vector(mask)));
        let results = self.result_phis(&branch.results, true);
        let mut shared = false;
        for (mask, side) in masks.iter().zip(branch.branches()) {
            let block = self.builder.create_block();
            let mask = self.current_parts(mask);
            self.set_mask(mask);
            if !self.is_cheap(side) {
                self.skip_if_no_lanes(block);
            }
            self.flow.skip = block;
            self.side(
                side,
                Merge { results: results.clone(), lanes: after.clone().filter(|_| changes_mask), shared, block },
            )?;
            shared = side.yields();
            self.join(block);
        }
        (self.flow.known, self.flow.skip) = (known, skip);
        if let Some(after) = after {
            let mask = self.current_parts(&after);
            self.set_mask(mask);
        }
        if changes_mask {
            self.skip_if_no_lanes(skip);
        }
        self.define_all(&branch.results, &results);
        Ok(())
    }

    /// Whether the only continue passes a parameter on with a uniform amount added, which keeps its pattern.
    fn steps_uniformly(&self, repeat: &Loop, position: usize) -> bool {
        let Exit::Continue(values) = &repeat.body.exit else { return false };
        let (step, param) = (&self.function[values[position]], repeat.params[position]);
        let adds = |[own, amount]: [usize; 2]| {
            step.args[own] == param && self.analysis.scope(step.args[amount]) != Scope::Lane
        };
        step.op == Op::Alu(AluOp::IAdd) && (adds([0, 1]) || adds([1, 0]))
    }

    fn repeat(&mut self, repeat: &Loop) -> Result<(), Error> {
        let divergent = self.analysis.diverges(repeat);
        let continues = repeat.body.count_exits(Exit::is_continue);
        // Then the lanes that go on all get there together, and need not be collected.
        let continues_once = continues == usize::from(repeat.body.exit.is_continue());
        let collects = divergent && !continues_once;
        let stops_lanes = self.analysis.stops_lanes(self.function, &repeat.body);
        let (known, skip) = (self.flow.known, self.flow.skip);

        let mut params = Vec::new();
        for (position, (&param, &init)) in repeat.params.iter().zip(&repeat.inits).enumerate() {
            let init = self.rep(init);
            let keeps_pattern =
                matches!(init, Rep::Affine(_)) && continues_once && self.steps_uniformly(repeat, position);
            let phi = self.new_phi(if keeps_pattern { self.shape_of(init) } else { self.phi_shape(param) });
            self.assign(&phi, init);
            self.flow.held.extend(collects.then(|| phi.clone()));
            params.push(phi);
        }
        let entering = (divergent || self.narrows_mask(&repeat.body)).then(|| {
            let mask = self.mask();
            self.set_mask(mask);
            self.hold(Shape::Vector, Rep::Vector(mask))
        });
        let results = self.result_phis(&repeat.results, divergent);
        let [header, exit, latch] = [(); 3].map(|()| self.builder.create_block());
        self.ins().jump(header, &[]);
        self.cache.clear();
        self.builder.switch_to_block(header);
        if continues > 0 {
            self.poll_stop();
        }
        self.define_all(&repeat.params, &params);
        let going_on = collects.then(|| self.hold(Shape::Vector, Rep::Constant(0)));
        if divergent {
            self.flow.skip = if collects { latch } else { exit };
        }
        self.flow.loops.push(Repeat {
            next: Merge { results: params, lanes: going_on.clone(), shared: collects, block: header },
            exit: Merge { results: results.clone(), lanes: None, shared: divergent, block: exit },
        });
        self.block(&repeat.body)?;
        self.flow.loops.pop();
        if let Some(going_on) = going_on {
            self.join(latch);
            let mask = self.current_parts(&going_on);
            self.set_mask(mask);
            self.skip_if_no_lanes(exit);
            self.ins().jump(header, &[]);
        }
        self.builder.seal_block(header);
        self.join(exit);

        (self.flow.known, self.flow.skip) = (known, skip);
        if let Some(entering) = entering.filter(|_| known == Known::Nothing) {
            let mut mask = self.current_parts(&entering);
            if stops_lanes {
                let running = self.load(WORD, self.batch, RUNNING);
                let running = self.bits_to_mask(running);
                mask = self.each_part(|this, part| this.ins().band(mask[part], running[part]));
            }
            self.set_mask(mask);
            if stops_lanes {
                self.skip_if_no_lanes(skip);
            }
        }
        self.define_all(&repeat.results, &results);
        Ok(())
    }

    fn poll_stop(&mut self) {
        let address = self.load(POINTER, self.workspace, offset_of!(WorkspaceHeader, stop) as i32);
        let stop = self.load(WORD, address, 0);
        let go_on = self.ins().icmp_imm_u(IntCC::Equal, stop, 0);
        self.continue_if(go_on, self.flow.exit);
    }

    /// Clears lanes in a mask of the header, and returns those that are left.
    fn clear_in_header(&mut self, field: i32, bits: clif::Value) -> clif::Value {
        let (old, batch) = (self.load(WORD, self.batch, field), self.batch);
        let new = self.ins().band_not(old, bits);
        self.ins().store(ACCESS, new, batch, field);
        new
    }

    pub(super) fn discard(&mut self, condition: Value, stop: bool) {
        let condition = self.rep(condition);
        let [dropped, kept] = self.split_mask(condition);
        let dropped = self.mask_to_bits(dropped);
        let covered = self.clear_in_header(COVERED, dropped);
        self.continue_if(covered, self.flow.batch_end);
        if stop {
            self.clear_in_header(RUNNING, dropped);
            if self.flow.known == Known::Nothing {
                self.set_mask(kept);
                self.skip_if_no_lanes(self.flow.skip);
            }
        }
    }

    /// Ends this batch's phase. The other batches of the workgroup run before it goes on.
    pub(super) fn barrier(&mut self) {
        if !self.shader.stage.has_barriers() || self.batches_per_workgroup() == 1 {
            return;
        }
        let mut held = self.flow.held.clone();
        held.extend((self.flow.known == Known::Nothing).then(|| self.flow.mask.clone()));
        let saved: Vec<_> = held
            .iter()
            .map(|phi| {
                let rep = self.current(phi);
                self.save(rep)
            })
            .collect();
        let resume = self.builder.create_block();
        self.flow.resumes.push(resume);
        let (number, batch, suspend) =
            (self.word_constant(self.flow.resumes.len() as u32), self.batch, self.flow.suspend);
        self.ins().store(ACCESS, number, batch, RESUME);
        self.ins().jump(suspend, &[]);

        self.cache.clear();
        self.builder.switch_to_block(resume);
        for (phi, rep) in held.iter().zip(saved) {
            if let Rep::Saved(offset, shape) = rep {
                let restored = self.restore(offset, shape);
                self.assign(phi, restored);
            }
        }
    }
}
