//! An index of a function's basic blocks.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use spirv::{LoopControl, Op};

use crate::error::{Cause, Result, require};
use crate::reader::{Instruction, Instructions};
use crate::translator::Translator;

#[derive(Clone, Copy)]
pub enum Merge {
    None,
    Selection(u32),
    Loop { merge: u32, continuing: u32, control: LoopControl },
}

/// What a phi receives from one predecessor.
#[derive(Clone, Copy)]
pub struct PhiInput {
    pub phi: u32,
    pub ty: u32,
    pub value: u32,
}

pub struct BasicBlock<'a> {
    /// From after the label on.
    pub instructions: Instructions<'a>,
    pub merge: Merge,
    /// At least as many as the branches that lead here.
    pub branches: u32,
    /// Each label that its last instruction names, once. Known only in kernels.
    pub successors: SmallVec<[u32; 2]>,
    /// Set when the block is translated, which happens at most once.
    pub visited: bool,
}

#[derive(Default)]
pub struct Blocks<'a> {
    pub entry: u32,
    blocks: FxHashMap<u32, BasicBlock<'a>>,
    /// By predecessor.
    pub phi_inputs: FxHashMap<u32, Vec<PhiInput>>,
}

impl<'a> Blocks<'a> {
    pub fn get(&mut self, id: u32) -> Result<&mut BasicBlock<'a>> {
        self.blocks.get_mut(&id).ok_or(Cause::Id { id, expected: "a block of this function" })
    }

    fn link(&mut self, label: u32, op: Op, operands: &[u32]) -> Result<()> {
        let (skip, count) = match op {
            Op::Branch => (0, 1),
            Op::BranchConditional => (1, 2),
            _ => (1, usize::MAX),
        };
        let every = |step| operands.iter().copied().skip(skip).step_by(step).take(count);
        // The literals of a switch have one word or two. If two, what stands where a label would is a literal's top.
        let step = if op != Op::Switch {
            1
        } else if every(2).all(|id| self.blocks.contains_key(&id)) {
            2
        } else {
            3
        };
        let mut seen = FxHashSet::default();
        self.get(label)?.successors = every(step).filter(|&target| seen.insert(target)).collect();
        Ok(())
    }

    fn note(&mut self, label: u32, mut inst: Instruction, targets: &mut SmallVec<[u32; 32]>) -> Result<()> {
        match inst.op()? {
            Op::SelectionMerge => self.get(label)?.merge = Merge::Selection(inst.word()?),
            Op::LoopMerge => {
                let [merge, continuing, control] = inst.words()?;
                self.get(label)?.merge =
                    Merge::Loop { merge, continuing, control: LoopControl::from_bits_retain(control) };
            }
            Op::Phi => {
                let [ty, phi] = inst.words()?;
                while let Ok([value, predecessor]) = inst.words() {
                    self.phi_inputs.entry(predecessor).or_default().push(PhiInput { phi, ty, value });
                }
            }
            Op::Branch => targets.push(inst.word()?),
            Op::BranchConditional => targets.extend_from_slice(&inst.words::<3>()?[1..]),
            // Where the labels stand depends on the selector's type; a literal that is taken for one does no harm.
            Op::Switch => targets.extend_from_slice(inst.operands),
            _ => {}
        }
        Ok(())
    }
}

impl<'a> Translator<'a> {
    pub fn blocks(&mut self, mut instructions: Instructions<'a>) -> Result<Blocks<'a>> {
        let mut blocks = Blocks::default();
        let (mut label, mut branches) = (0, Vec::new());
        let mut targets = SmallVec::new();
        while let Some(mut inst) = instructions.next() {
            self.place = Some(inst.place);
            match inst.op()? {
                Op::FunctionEnd => break,
                Op::Label => {
                    label = inst.word()?;
                    if blocks.blocks.is_empty() {
                        blocks.entry = label;
                    }
                    let block = BasicBlock {
                        instructions,
                        merge: Merge::None,
                        branches: 0,
                        successors: SmallVec::new(),
                        visited: false,
                    };
                    require(blocks.blocks.insert(label, block).is_none(), "two blocks have the same label")?;
                }
                op @ (Op::Branch | Op::BranchConditional | Op::Switch) if self.kernel.is_some() => {
                    branches.push((label, op, inst.operands))
                }
                _ => blocks.note(label, inst, &mut targets)?,
            }
        }
        require(!blocks.blocks.is_empty(), "a function has no body")?;
        branches.into_iter().try_for_each(|(label, op, operands)| blocks.link(label, op, operands))?;
        for target in targets {
            blocks.blocks.entry(target).and_modify(|block| block.branches += 1);
        }
        Ok(blocks)
    }
}
