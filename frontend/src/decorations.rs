//! The decorations that matter to the translation.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirv::{Decoration, Op};

use crate::error::Result;
use crate::reader::Instruction;

/// An id, or a member of the struct with that id.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Target(pub u32, pub Option<u32>);

impl From<u32> for Target {
    fn from(id: u32) -> Target {
        Target(id, None)
    }
}

#[derive(Default)]
pub struct Decorations(FxHashMap<Target, SmallVec<[(Decoration, u32); 3]>>);

impl Decorations {
    /// The decoration's first operand, or zero if it has none.
    pub fn get(&self, target: impl Into<Target>, decoration: Decoration) -> Option<u32> {
        self.0.get(&target.into())?.iter().find(|entry| entry.0 == decoration).map(|entry| entry.1)
    }

    pub fn has(&self, target: impl Into<Target>, decoration: Decoration) -> bool {
        self.get(target, decoration).is_some()
    }

    /// Takes note of an annotation instruction.
    pub fn read(&mut self, op: Op, mut inst: Instruction) -> Result<()> {
        let id = inst.word()?;
        match op {
            Op::Decorate | Op::MemberDecorate => {
                let member = if op == Op::MemberDecorate { Some(inst.word()?) } else { None };
                let decoration = inst.enumerant(Decoration::from_u32)?;
                self.add(Target(id, member), decoration, inst.optional().unwrap_or(0));
            }
            Op::GroupDecorate | Op::GroupMemberDecorate => {
                let group = self.0.get(&id.into()).cloned().unwrap_or_default();
                while let Some(id) = inst.optional() {
                    let member = if op == Op::GroupMemberDecorate { Some(inst.word()?) } else { None };
                    group.iter().for_each(|&(decoration, value)| self.add(Target(id, member), decoration, value));
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn add(&mut self, target: Target, decoration: Decoration, value: u32) {
        use Decoration::*;
        let layout = matches!(decoration, Block | BufferBlock | RowMajor | ArrayStride | MatrixStride | Offset);
        let place = matches!(decoration, BuiltIn | Location | Component | Index | Binding | DescriptorSet | SpecId);
        let qualifier =
            matches!(decoration, NoPerspective | Flat | Centroid | Sample | Invariant | NoContraction | FPFastMathMode);
        let of_primitives = matches!(decoration, Patch | Stream | XfbBuffer | XfbStride);
        let by_value = decoration == FuncParamAttr && value == spirv::FunctionParameterAttribute::ByVal as u32;
        let of_kernels = by_value || matches!(decoration, CPacked | SaturatedConversion | FPRoundingMode);
        if (layout || place || qualifier || of_primitives || of_kernels) && !self.has(target, decoration) {
            self.0.entry(target).or_default().push((decoration, value));
        }
    }
}
