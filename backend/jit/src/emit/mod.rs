//! Writes Cranelift's IR for a lowered shader.
//!
//! The 16 lanes of a value are split into *parts*, one for each of the host's vectors: four at 128 bits, one at 512.
//! Each part is written as a 128-bit vector that stands for all its quads, so only operations that keep to their own
//! quad may be used, apart from the stand-ins and `vhigh_bits`. Rows in memory are addressed at their real size.

mod affine;
mod alu;
mod control;
mod double;
mod entry;
mod fetch;
mod interface;
mod memory;
mod phi;
mod read;
mod storage;
mod subgroup;
mod value;
mod write;

use cranelift_codegen::ir::{self as clif, InstBuilder, MemFlagsData, types};
use cranelift_entity::{EntitySet, SecondaryMap};
use cranelift_frontend::{FuncInstBuilder, FunctionBuilder, Variable};
use cranepipe_ir::{AluOp, Function, Op, Shader, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::Error;
use crate::abi::{Host, LANES, Needs};
use crate::analysis::Analysis;
use control::Flow;
use storage::Storage;
use value::{Cached, Rep};

pub use entry::emit;

/// A value's vectors. Only the first [`Emitter::parts`] count.
type Parts = [clif::Value; 4];
type Reps = SmallVec<[Rep; 4]>;

const INTS: clif::Type = types::I32X4;
const FLOATS: clif::Type = types::F32X4;
const WORD: clif::Type = types::I32;
const POINTER: clif::Type = types::I64;
const ACCESS: MemFlagsData = MemFlagsData::new().with_notrap();

/// What the code is for.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    /// The bits of a part. Above 128, the code must be widened.
    pub bits: u32,
    pub x86: bool,
    pub fma: bool,
}

struct Emitter<'a> {
    builder: FunctionBuilder<'a>,
    shader: &'a Shader,
    function: &'a Function,
    analysis: &'a Analysis,
    host: &'a dyn Host,
    target: Target,
    parts: usize,

    workspace: clif::Value,
    data: clif::Value,
    /// The current batch's memory, and its number in the workgroup.
    batch: clif::Value,
    batch_number: Variable,
    /// The host's batch. Only in a tessellation control shader is it another: all of its invocations share it.
    rows: clif::Value,
    storage: Storage,
    flow: Flow,
    routine_signature: Option<clif::SigRef>,

    /// Where each value's components start in `reps`.
    first_rep: SecondaryMap<Value, u32>,
    reps: Vec<Rep>,
    patterns: Vec<[u32; LANES]>,
    /// The two forms of each [`Rep::Loaded`].
    optional_loads: Vec<clif::Value>,
    /// Conversions that are already made, and dominate the current position.
    cache: FxHashMap<Cached, Rep>,
}

impl<'a> Emitter<'a> {
    fn ins<'short>(&'short mut self) -> FuncInstBuilder<'short, 'a> {
        self.builder.ins()
    }

    fn part_lanes(&self) -> usize {
        LANES / self.parts
    }

    /// The offset of a part in its row.
    fn part_offset(&self, part: usize) -> i32 {
        (4 * self.part_lanes() * part) as i32
    }

    fn is_wide(&self) -> bool {
        self.target.bits > 128
    }

    fn each_part(&mut self, mut make: impl FnMut(&mut Self, usize) -> clif::Value) -> Parts {
        let mut parts = [make(self, 0); 4];
        for (index, part) in parts.iter_mut().enumerate().take(self.parts).skip(1) {
            *part = make(self, index);
        }
        parts
    }

    fn word_constant(&mut self, bits: u32) -> clif::Value {
        self.ins().iconst(WORD, i64::from(bits))
    }

    /// Goes on in a new block if `condition` is not zero, and otherwise jumps to `other`.
    fn continue_if(&mut self, condition: clif::Value, other: clif::Block) {
        let next = self.builder.create_block();
        self.ins().brif(condition, next, &[], other, &[]);
        self.enter(next);
    }

    /// Goes on in a block whose predecessors are all known.
    fn enter(&mut self, block: clif::Block) {
        self.builder.seal_block(block);
        self.builder.switch_to_block(block);
    }

    /// As [`Emitter::enter`], for a block that what was emitted before does not dominate.
    fn join(&mut self, block: clif::Block) {
        self.cache.clear();
        self.enter(block);
    }

    fn inst(&mut self, value: Value) -> Result<(), Error> {
        let inst = &self.function[value];
        let args = &inst.args[..];
        let one = |rep| Reps::from_elem(rep, 1);
        let reps = match inst.op {
            Op::Alu(AluOp::FFma) => one(self.multiply_add(value, args)?),
            Op::Alu(op) => one(self.alu(op, args)?),
            Op::Double(op) => self.double(op, args)?,
            Op::Vector => args.iter().map(|&arg| self.rep(arg)).collect(),
            Op::Extract(component) => one(self.component(args[0], component.into())),
            Op::Read(memory) => self.read(memory, args, inst.ty.components.into()),
            Op::Atomic(memory, op) => self.atomic(memory, op, args),
            Op::BufferSize(memory) => one(self.buffer_size(memory, args)),
            Op::Input(port, interpolation, sampling) => one(self.input(port, interpolation, sampling)),
            Op::Texture(op) => self.texture(value, &op, args),
            Op::Derivative { axis, fine } => one(self.derivative(args[0], axis, fine)),
            Op::IsHelper => one(self.is_helper()),
            Op::Subgroup(op) => one(self.subgroup(op, args)?),
            _ => return self.effect(inst.op, args),
        };
        self.define(value, &reps);
        Ok(())
    }

    fn effect(&mut self, op: Op, args: &[Value]) -> Result<(), Error> {
        match op {
            Op::Write(memory) => self.write(memory, args),
            Op::WriteNarrow(memory, bits) => self.write_narrow(memory, bits, args),
            Op::Output(port) => self.output(port, args[0]),
            Op::Rebind(slot, binding) => self.rebind(slot, binding, args[0]),
            Op::Discard => self.discard(args[0], self.analysis.discard_stops),
            Op::Demote => self.discard(args[0], false),
            Op::Barrier => self.barrier(),
            // x86 reorders nothing that acquire and release forbid.
            Op::Fence if self.target.x86 => {}
            Op::Fence => drop(self.ins().fence()),
            _ => return Err(Error::NotLowered(format!("{op:?}"))),
        }
        Ok(())
    }

    /// Cranelift keeps every load, whether it is used or not.
    fn drop_unused_loads(&mut self) {
        let function = &mut *self.builder.func;
        let mut used = EntitySet::new();
        let insts = function.layout.blocks().flat_map(|block| function.layout.block_insts(block));
        for value in insts.flat_map(|inst| function.dfg.inst_values(inst)) {
            used.insert(function.dfg.resolve_aliases(value));
        }
        for &value in self.optional_loads.iter().filter(|&&value| !used.contains(value)) {
            // A splat is two instructions.
            let mut next = function.dfg.value_def(value).inst();
            while let Some(inst) = next {
                function.layout.remove_inst(inst);
                let source = function.dfg.value_def(function.dfg.inst_args(inst)[0]).inst();
                next = source.filter(|_| !function.dfg.insts[inst].opcode().can_load());
            }
        }
    }

    fn finish(mut self, config: cranelift_codegen::isa::TargetFrontendConfig) -> Needs {
        if !self.optional_loads.is_empty() {
            self.drop_unused_loads();
        }
        self.builder.finalize(config);
        self.storage.finish()
    }
}
