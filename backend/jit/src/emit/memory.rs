//! Turns the offsets of reads and writes into addresses that are within bounds.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, InstBuilder};
use cranepipe_ir::{Binding, Memory, Value};
use smallvec::SmallVec;

use super::affine::Sum;
use super::interface::DESCRIPTOR_EXTRA;
use super::storage::TABLES;
use super::value::{Cached, Rep};
use super::{Emitter, INTS, POINTER, Parts, WORD};
use crate::abi::{Import, LANES, MAX_PUSH_CONSTANT_BYTES, ROW_BYTES};
use crate::descriptor::Descriptor;

#[derive(Clone, Copy)]
pub enum Bounds {
    /// Accesses are checked against this 64-bit size.
    Size(clif::Value),
    /// Offsets wrap into memory that is set aside for the purpose.
    Shared,
    /// Offsets are clamped to this one. Each word of an invocation's memory is one lane of a row.
    Private(u32),
}

#[derive(Clone, Copy)]
pub struct Region {
    pub base: clif::Value,
    pub displacement: i32,
    pub bounds: Bounds,
}

impl Region {
    /// The distance between the components of a vector.
    pub fn stride(self) -> i32 {
        if matches!(self.bounds, Bounds::Private(_)) { ROW_BYTES as i32 } else { 4 }
    }
}

/// Lanes of one part that a single load can serve.
#[derive(Clone, Copy)]
pub struct Run {
    pub base: Option<clif::Value>,
    /// The constant part of the offset of its first lane.
    pub offset: u32,
    /// A bit for each lane of the batch.
    pub lanes: u32,
    /// Each lane is one word after the one before. Otherwise all are at the same place.
    pub contiguous: bool,
}

/// With more, a gather is faster.
const MAX_RUNS_IN_PART: usize = 4;
pub type Runs = SmallVec<[SmallVec<[Run; 2]>; 2]>;

/// Offsets for each lane that are safe to access.
pub struct Checked {
    pub offsets: Parts,
    /// The lanes that were out of bounds.
    pub outside: Option<Parts>,
}

/// How much of an access must lie in its buffer. The first byte of its last word will do, since 8- and 16-bit numbers
/// are read by the word.
fn needed(bytes: usize) -> i64 {
    (bytes as i64 - 3).max(1)
}

impl Emitter<'_> {
    /// The address of the descriptor at an index that the active lanes agree on.
    pub(super) fn descriptor_at(&mut self, binding: Binding, is_buffer: bool, index: Value) -> clif::Value {
        let array = self.storage.import(binding, is_buffer, Import::Array);
        let (first, last) =
            (self.load(POINTER, self.workspace, array), self.load(WORD, self.workspace, array + DESCRIPTOR_EXTRA));
        let index = self.rep(index);
        let index = self.first_active(index);
        let index = self.ins().umin(index, last);
        let index = self.ins().uextend(POINTER, index);
        let offset = self.ins().imul_imm_u(index, size_of::<Descriptor>() as i64);
        self.ins().iadd(first, offset)
    }

    /// `args` ends with the descriptor's index if the memory has one.
    pub(super) fn region(&mut self, memory: Memory, args: &[Value]) -> Region {
        let mut fixed = |base, displacement, size: usize| Region {
            base,
            displacement,
            bounds: Bounds::Size(self.builder.ins().iconst(POINTER, size as i64)),
        };
        match memory {
            Memory::Uniform(binding) | Memory::Storage(binding) => {
                let index = args[args.len() - 1];
                let [base, size] = match self.rep(index) {
                    Rep::Constant(element) => {
                        let offset = self.storage.import(binding, true, Import::Descriptor(element));
                        [0, DESCRIPTOR_EXTRA].map(|field| self.load(POINTER, self.workspace, offset + field))
                    }
                    _ => {
                        let descriptor = self.descriptor_at(binding, true, index);
                        [0, DESCRIPTOR_EXTRA].map(|field| self.load(POINTER, descriptor, field))
                    }
                };
                Region { base, displacement: 0, bounds: Bounds::Size(size) }
            }
            Memory::PushConstant => fixed(
                self.workspace,
                self.storage.push_constants(MAX_PUSH_CONSTANT_BYTES),
                MAX_PUSH_CONSTANT_BYTES as usize,
            ),
            Memory::Constant => fixed(self.data, TABLES, self.shader.constant_data.len()),
            Memory::Shared => {
                Region { base: self.workspace, displacement: self.storage.shared, bounds: Bounds::Shared }
            }
            Memory::Private => {
                let base = if self.analysis.barriers { self.batch } else { self.workspace };
                Region { base, displacement: self.storage.private, bounds: Bounds::Private(self.shader.private_bytes) }
            }
            Memory::Input(_) | Memory::Output(_) => match self.host.vertex_rows(memory) {
                Some(rows) => Region {
                    base: self.rows,
                    displacement: (*rows.start() as usize * ROW_BYTES) as i32,
                    bounds: Bounds::Private(4 * (rows.end() - rows.start())),
                },
                None => fixed(self.data, TABLES, 0),
            },
        }
    }

    pub(super) fn buffer_size(&mut self, memory: Memory, args: &[Value]) -> Rep {
        match self.region(memory, args).bounds {
            Bounds::Size(size) => Rep::Scalar(self.ins().ireduce(WORD, size)),
            _ => Rep::Constant(0),
        }
    }

    /// Splits the lanes of each part into runs, if that takes few. Only single words are found contiguous.
    pub(super) fn runs(&self, sum: &Sum, components: usize) -> Option<Runs> {
        let base = |lane: usize| sum.bases.map(|bases| bases[lane / 4]);
        let split = |part: usize| {
            let lanes = part * self.part_lanes()..(part + 1) * self.part_lanes();
            let mut runs = SmallVec::<[Run; 2]>::new();
            let mut taken = 0;
            for first in lanes.clone() {
                if taken >> first & 1 != 0 {
                    continue;
                }
                let [same, following] = [0, 4].map(|step| {
                    let fits = |&lane: &usize| {
                        base(lane) == base(first)
                            && sum.pattern[lane] == sum.pattern[first].wrapping_add(step * (lane - first) as u32)
                    };
                    (first..lanes.end).filter(fits).fold(0u32, |bits, lane| bits | 1 << lane) & !taken
                });
                let contiguous = components == 1 && following.count_ones() > same.count_ones();
                let lanes = if contiguous { following } else { same };
                taken |= lanes;
                runs.push(Run { base: base(first), offset: sum.pattern[first], lanes, contiguous });
            }
            (runs.len() <= MAX_RUNS_IN_PART.min(self.part_lanes() / 2)).then_some(runs)
        };
        (0..self.parts).map(split).collect()
    }

    /// Where a run's load or store starts. `inside` collects the conditions under which it is within bounds.
    pub(super) fn run_address(
        &mut self,
        region: Region,
        run: Run,
        components: usize,
        inside: &mut Vec<clif::Value>,
    ) -> (clif::Value, i32) {
        // A contiguous access starts where lane 0 of the part would be.
        let lead = if run.contiguous { 4 * (run.lanes.trailing_zeros() % self.part_lanes() as u32) } else { 0 };
        let sum = |this: &mut Self, constant: u32| match run.base {
            Some(base) => this.add_constant(base, constant),
            None => this.word_constant(constant),
        };
        if let Bounds::Size(size) = region.bounds {
            let start = sum(self, run.offset.wrapping_sub(lead));
            let start = self.ins().uextend(POINTER, start);
            let bytes = 4 * if run.contiguous { self.part_lanes() } else { components };
            let end = self.ins().iadd_imm_u(start, needed(bytes));
            inside.push(self.ins().icmp(IntCC::UnsignedLessThanOrEqual, end, size));
            return (self.ins().iadd(region.base, start), region.displacement);
        }
        let constant = if run.offset < self.shader.shared_bytes { run.offset } else { 0 };
        let displacement = region.displacement + constant as i32 - lead as i32;
        if run.base.is_none() && constant == run.offset {
            return (region.base, displacement);
        }
        let variable = sum(self, run.offset - constant);
        let address = self.cached(Cached::SharedAddress(variable), |this| {
            let unused_bits = i64::from(64 - this.storage.shared_bits);
            let wide = this.ins().uextend(POINTER, variable);
            let top = this.ins().ishl_imm_u(wide, unused_bits);
            let wrapped = this.ins().sshr_imm_u(top, unused_bits);
            Rep::Scalar(this.ins().iadd(region.base, wrapped))
        });
        (self.word(address), displacement)
    }

    /// The row of private memory at a uniform offset.
    pub(super) fn private_row(&mut self, region: Region, offset: Rep) -> (clif::Value, i32) {
        let last = if let Bounds::Private(last) = region.bounds { last } else { 0 };
        if let Rep::Constant(offset) = offset {
            return (region.base, region.displacement + (offset.min(last) as usize * LANES) as i32);
        }
        let (offset, last) = (self.word(offset), self.word_constant(last));
        let offset = self.ins().umin(offset, last);
        let offset = self.ins().uextend(POINTER, offset);
        let offset = self.ins().ishl_imm_u(offset, i64::from(LANES.ilog2()));
        (self.ins().iadd(region.base, offset), region.displacement)
    }

    /// Makes each lane's offset safe for an access of `bytes`.
    pub(super) fn check_offsets(&mut self, region: Region, offset: Rep, bytes: usize) -> Checked {
        let offsets = self.parts_of(offset);
        match region.bounds {
            Bounds::Size(size) => {
                let (end, zero) = (self.ins().iadd_imm_s(size, 1 - needed(bytes)), self.ins().iconst(POINTER, 0));
                let end = self.ins().smax(end, zero);
                let end = self.ins().ireduce(WORD, end);
                let end = self.ins().splat(INTS, end);
                let outside =
                    self.each_part(|this, part| this.ins().icmp(IntCC::UnsignedGreaterThanOrEqual, offsets[part], end));
                Checked {
                    offsets: self.each_part(|this, part| this.ins().band_not(offsets[part], outside[part])),
                    outside: Some(outside),
                }
            }
            Bounds::Shared => {
                let mask = self.constant_splat(INTS, (1 << (self.storage.shared_bits - 1)) - 1);
                Checked { offsets: self.each_part(|this, part| this.ins().band(offsets[part], mask)), outside: None }
            }
            Bounds::Private(last) => {
                let last = self.constant_splat(INTS, last);
                let offsets = self.each_part(|this, part| {
                    let clamped = this.ins().umin(offsets[part], last);
                    let shift = this.word_constant(LANES.ilog2());
                    let rows = this.ins().ishl(clamped, shift);
                    let lanes = this.constant_part(std::array::from_fn(|lane| 4 * lane as u32), part);
                    this.ins().iadd(rows, lanes)
                });
                Checked { offsets, outside: None }
            }
        }
    }

    /// Runs `fast` if all the conditions hold, and otherwise `slow`, which is rare. Both give the same number of vectors.
    pub(super) fn fast_or_slow(
        &mut self,
        conditions: &[clif::Value],
        fast: impl FnOnce(&mut Self) -> Vec<clif::Value>,
        slow: impl FnOnce(&mut Self) -> Vec<clif::Value>,
    ) -> Vec<clif::Value> {
        if conditions.is_empty() {
            return fast(self);
        }
        let [rare, merge] = [(); 2].map(|()| self.builder.create_block());
        self.builder.set_cold_block(rare);
        conditions.iter().for_each(|&condition| self.continue_if(condition, rare));
        // What one side converts, the other and the code after them cannot use.
        let cache = std::mem::take(&mut self.cache);
        let arguments = |vectors: Vec<clif::Value>| vectors.into_iter().map(Into::into).collect::<Vec<_>>();
        let vectors = arguments(fast(self));
        self.ins().jump(merge, &vectors);
        self.join(rare);
        let vectors = arguments(slow(self));
        self.ins().jump(merge, &vectors);
        let results = vectors.iter().map(|_| self.builder.append_block_param(merge, INTS)).collect();
        self.enter(merge);
        self.cache = cache;
        results
    }
}
