//! The `OpGroupNonUniform` instructions, expressed by the IR's four subgroup operations.

use cranepipe_ir::AluOp::{self, *};
use cranepipe_ir::{self as ir, Builtin, Interpolation, Port, Sampling, Scan, SubgroupOp, Type, Value};
use spirv::{BuiltIn, GroupOperation, Op};

use crate::error::{Cause, Result, require, unsupported};
use crate::math::find_lsb;
use crate::object::{Class, Tree};
use crate::reader::Instruction;
use crate::term::Term;
use crate::translator::Translator;

/// The same at every SIMD width, so that results do not depend on the CPU.
pub const SUBGROUP_SIZE: u32 = 16;
const ALL_INVOCATIONS: u64 = (1 << SUBGROUP_SIZE) - 1;

fn combination(op: Op) -> Option<(Class, AluOp)> {
    Some(match op {
        Op::GroupNonUniformIAdd => (Class::Integer, IAdd),
        Op::GroupNonUniformIMul => (Class::Integer, IMul),
        Op::GroupNonUniformSMin => (Class::Integer, IMin),
        Op::GroupNonUniformSMax => (Class::Integer, IMax),
        Op::GroupNonUniformUMin => (Class::Integer, UMin),
        Op::GroupNonUniformUMax => (Class::Integer, UMax),
        Op::GroupNonUniformBitwiseAnd => (Class::Integer, And),
        Op::GroupNonUniformBitwiseOr => (Class::Integer, Or),
        Op::GroupNonUniformBitwiseXor => (Class::Integer, Xor),
        Op::GroupNonUniformFAdd => (Class::Float, FAdd),
        Op::GroupNonUniformFMul => (Class::Float, FMul),
        Op::GroupNonUniformFMin => (Class::Float, FMin),
        Op::GroupNonUniformFMax => (Class::Float, FMax),
        Op::GroupNonUniformLogicalAnd => (Class::Bool, And),
        Op::GroupNonUniformLogicalOr => (Class::Bool, Or),
        Op::GroupNonUniformLogicalXor => (Class::Bool, Xor),
        _ => return None,
    })
}

/// The core form of an instruction of the older extensions, which lack its scope.
pub fn successor(op: Op) -> Option<Op> {
    Some(match op {
        Op::SubgroupBallotKHR => Op::GroupNonUniformBallot,
        Op::SubgroupFirstInvocationKHR => Op::GroupNonUniformBroadcastFirst,
        Op::SubgroupReadInvocationKHR => Op::GroupNonUniformBroadcast,
        Op::SubgroupAllKHR => Op::GroupNonUniformAll,
        Op::SubgroupAnyKHR => Op::GroupNonUniformAny,
        Op::SubgroupAllEqualKHR => Op::GroupNonUniformAllEqual,
        _ => return None,
    })
}

fn ballot(condition: Term) -> Term {
    condition.inst(ir::Op::Subgroup(SubgroupOp::Ballot), Type::B32, &[])
}

fn read_first(x: Term) -> Term {
    x.inst(ir::Op::Subgroup(SubgroupOp::ReadFirst), x.ty(), &[])
}

/// SPIR-V's ballots have four words.
fn widen(mask: Term) -> Term {
    Term::vector([mask, mask.word(0), mask.word(0), mask.word(0)])
}

/// The mask of the invocations below `invocation`, and with `inclusive` of that one too.
fn below(invocation: Term, inclusive: bool) -> Term {
    (invocation.word(1 + u32::from(inclusive)) << invocation).op(ISub, 1u64)
}

impl Translator<'_> {
    fn invocation(&mut self) -> Value {
        let port = Port::Builtin(Builtin::SubgroupLocalInvocationId, 0);
        self.builder().inst(ir::Op::Input(port, Interpolation::default(), Sampling::default()), Type::B32, &[])
    }

    pub fn subgroup_mask(&mut self, builtin: BuiltIn) -> Option<Value> {
        let mask: for<'t> fn(Term<'t>) -> Term<'t> = match builtin {
            BuiltIn::SubgroupEqMask => |invocation| invocation.word(1) << invocation,
            BuiltIn::SubgroupLtMask => |invocation| below(invocation, false),
            BuiltIn::SubgroupLeMask => |invocation| below(invocation, true),
            BuiltIn::SubgroupGeMask => |invocation| below(invocation, false) ^ ALL_INVOCATIONS,
            BuiltIn::SubgroupGtMask => |invocation| below(invocation, true) ^ ALL_INVOCATIONS,
            _ => return None,
        };
        let invocation = self.invocation();
        Some(self.compute([invocation], |[invocation]| widen(mask(invocation))))
    }

    fn ballot_operand(&mut self, id: u32) -> Result<Value> {
        let words = self.shaped(id, Class::Integer, Type::vector(32, 4))?;
        Ok(self.compute([words], |[words]| words.at(0) & ALL_INVOCATIONS))
    }

    pub fn subgroup(&mut self, op: Op, mut inst: Instruction) -> Result<Tree> {
        let op = successor(op).map_or_else(|| inst.word().map(|_scope| op), Ok)?;
        if let Some((class, operation)) = combination(op) {
            let (kind, value) = (inst.enumerant(GroupOperation::from_u32)?, self.value(inst.word()?, class)?);
            let scan = match kind {
                GroupOperation::Reduce => Scan::Reduce(SUBGROUP_SIZE as u8),
                GroupOperation::InclusiveScan => Scan::Inclusive,
                GroupOperation::ExclusiveScan => Scan::Exclusive,
                GroupOperation::ClusteredReduce => {
                    let cluster = self.constant_u32(inst.word()?)?;
                    require(cluster.is_power_of_two(), "a cluster's size is not a power of two")?;
                    Scan::Reduce(cluster.min(SUBGROUP_SIZE) as u8)
                }
                _ => return Err(unsupported("group operation", kind)),
            };
            let (op, shape) = (ir::Op::Subgroup(SubgroupOp::Combine(operation, scan)), self.shape(value));
            return Ok(Tree::Leaf(self.builder().inst(op, shape, &[value])));
        }
        Ok(Tree::Leaf(match op {
            Op::GroupNonUniformElect => {
                let invocation = self.invocation();
                self.compute([invocation], |[invocation]| invocation.op(IEq, read_first(invocation)))
            }
            Op::GroupNonUniformAll | Op::GroupNonUniformAny | Op::GroupNonUniformBallot => {
                let condition = self.shaped(inst.word()?, Class::Bool, Type::BOOL)?;
                self.compute([condition], |[condition]| match op {
                    Op::GroupNonUniformAll => ballot(!condition).op(IEq, 0u64),
                    Op::GroupNonUniformAny => ballot(condition).op(INe, 0u64),
                    _ => widen(ballot(condition)),
                })
            }
            Op::GroupNonUniformAllEqual => {
                let id = inst.word()?;
                let (value, differs) = match self.value(id, Class::Float) {
                    Ok(value) => (value, FNe),
                    Err(_) => (self.value(id, Class::Any)?, INe),
                };
                self.compute([value], |[x]| ballot(x.op(differs, read_first(x)).reduce(Or)).op(IEq, 0u64))
            }
            Op::GroupNonUniformBroadcastFirst => {
                let value = self.value(inst.word()?, Class::Any)?;
                self.compute([value], |[x]| read_first(x))
            }
            Op::GroupNonUniformInverseBallot | Op::GroupNonUniformBallotBitExtract => {
                let mask = self.ballot_operand(inst.word()?)?;
                let bit =
                    if op == Op::GroupNonUniformInverseBallot { self.invocation() } else { self.index(inst.word()?)? };
                self.compute([mask, bit], |[mask, bit]| ((mask >> bit) & 1u64).op(INe, 0u64))
            }
            Op::GroupNonUniformBallotBitCount => {
                let kind = inst.enumerant(GroupOperation::from_u32)?;
                let args = [self.ballot_operand(inst.word()?)?, self.invocation()];
                self.compute(args, |[mask, invocation]| match kind {
                    GroupOperation::Reduce => mask.unary(BitCount),
                    _ => (mask & below(invocation, kind == GroupOperation::InclusiveScan)).unary(BitCount),
                })
            }
            Op::GroupNonUniformBallotFindLSB | Op::GroupNonUniformBallotFindMSB => {
                let (mask, lowest) = (self.ballot_operand(inst.word()?)?, op == Op::GroupNonUniformBallotFindLSB);
                self.compute([mask], |[mask]| if lowest { find_lsb(mask) } else { mask.unary(UFindMsb) })
            }
            _ => self.shuffle(op, inst)?,
        }))
    }

    fn shuffle(&mut self, op: Op, mut inst: Instruction) -> Result<Value> {
        let source: for<'t> fn(Term<'t>, Term<'t>) -> Term<'t> = match op {
            Op::GroupNonUniformBroadcast | Op::GroupNonUniformShuffle => |_, other| other,
            Op::GroupNonUniformShuffleXor => |own, mask| own ^ mask,
            Op::GroupNonUniformShuffleUp => |own, delta| own.op(ISub, delta),
            Op::GroupNonUniformShuffleDown | Op::GroupNonUniformRotateKHR => |own, delta| own.op(IAdd, delta),
            Op::GroupNonUniformQuadBroadcast => |own, corner| (own & !3u64) | corner,
            Op::GroupNonUniformQuadSwap => |own, direction| own ^ direction.op(IAdd, 1u64),
            _ => return Err(Cause::Invalid("unknown opcode")),
        };
        let args = [self.value(inst.word()?, Class::Any)?, self.invocation(), self.index(inst.word()?)?];
        let cluster = inst.optional().map_or(Ok(SUBGROUP_SIZE), |id| self.constant_u32(id))?;
        let within = u64::from(cluster.clamp(1, SUBGROUP_SIZE) - 1);
        Ok(self.compute(args, |[x, own, operand]| {
            let source = (source(own, operand) & within) | (own & (u64::from(SUBGROUP_SIZE - 1) & !within));
            x.inst(ir::Op::Subgroup(SubgroupOp::Shuffle), x.ty(), &[source])
        }))
    }
}
