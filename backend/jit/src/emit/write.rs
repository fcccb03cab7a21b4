//! Writes and atomic operations: one store for what is contiguous, and a loop over the lanes for the rest.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, AtomicRmwOp, InstBuilder};
use cranepipe_ir::{AluOp, AtomicOp, Memory, Value};

use super::control::Known;
use super::memory::{Bounds, Region, Runs};
use super::value::{Rep, scratch};
use super::{ACCESS, Emitter, INTS, POINTER, Reps, WORD};
use crate::abi::{ALL_LANES, ROW_BYTES};

/// The scratch row of the offsets. The rows before it hold the data.
const OFFSETS: usize = 6;

impl Emitter<'_> {
    pub(super) fn write(&mut self, memory: Memory, args: &[Value]) {
        let components = usize::from(self.function[args[0]].ty.components);
        let values: Vec<_> = (0..components).map(|component| self.component(args[0], component)).collect();
        let (offset, region) = (self.rep(args[1]), self.region(memory, args));
        if memory.is_read_only() {
            return;
        }
        let private = matches!(region.bounds, Bounds::Private(_));
        if private && offset.is_uniform() {
            let (address, start) = self.private_row(region, offset);
            // Nothing reads what the lanes that do not run leave there.
            let known = self.flow.known;
            if known == Known::Running {
                self.flow.known = Known::AllLanes;
            }
            for (start, &value) in (start..).step_by(region.stride() as usize).zip(&values) {
                for part in 0..self.parts {
                    self.store_lanes(value, part, ALL_LANES, (address, start + self.part_offset(part)));
                }
            }
            self.flow.known = known;
            return;
        }
        let runs = self.as_sum(offset).filter(|_| !private).and_then(|sum| self.runs(&sum, components));
        match (runs.filter(|runs| runs.iter().flatten().all(|run| run.contiguous)), region.bounds) {
            (Some(runs), Bounds::Shared) => {
                for (part, runs) in runs.iter().enumerate() {
                    for &run in runs {
                        let place = self.run_address(region, run, 1, &mut Vec::new());
                        self.store_lanes(values[0], part, if runs.len() == 1 { ALL_LANES } else { run.lanes }, place);
                    }
                }
            }
            (Some(runs), _) if runs.iter().all(|runs| runs.len() == 1) => {
                self.write_contiguous(region, &runs, offset, values[0])
            }
            _ => self.write_each_lane(region, offset, &values),
        }
    }

    pub(super) fn write_narrow(&mut self, memory: Memory, bits: u8, args: &[Value]) {
        let (value, offset, region) = (self.rep(args[0]), self.rep(args[1]), self.region(memory, args));
        self.each_writing_lane(region, offset, usize::from(bits / 8), &[value], |this, lane, address| {
            let word = this.load(WORD, lane, scratch(0));
            match bits {
                8 => this.ins().istore8(ACCESS, word, address, region.displacement),
                _ => this.ins().istore16(ACCESS, word, address, region.displacement),
            };
        });
    }

    /// Stores the active ones of some lanes of a part. It rewrites the others, so no other thread may use the memory.
    fn store_lanes(&mut self, value: Rep, part: usize, lanes: u32, (address, offset): (clif::Value, i32)) {
        let mut vector = self.part(value, part, INTS);
        let active = (self.flow.known != Known::AllLanes).then(|| self.mask()[part]);
        let own = (lanes != ALL_LANES).then(|| self.constant_mask(lanes, part));
        if let Some(mask) = active.into_iter().chain(own).reduce(|a, b| self.ins().band(a, b)) {
            let old = self.load(INTS, address, offset);
            vector = self.blend(mask, vector, old);
        }
        self.ins().store(ACCESS, vector, address, offset);
    }

    fn write_contiguous(&mut self, region: Region, runs: &Runs, offset: Rep, value: Rep) {
        let mut conditions = Vec::new();
        let places: Vec<_> = runs.iter().map(|runs| self.run_address(region, runs[0], 1, &mut conditions)).collect();
        if self.flow.known != Known::AllLanes {
            let bits = self.writing_bits();
            conditions.push(self.ins().icmp_imm_u(IntCC::Equal, bits, i64::from(ALL_LANES)));
        }
        let fast = |this: &mut Self| {
            for (vector, (address, offset)) in this.parts_of(value).into_iter().zip(places) {
                this.ins().store(ACCESS, vector, address, offset);
            }
            Vec::new()
        };
        let slow = |this: &mut Self| {
            this.write_each_lane(region, offset, &[value]);
            Vec::new()
        };
        self.fast_or_slow(&conditions, fast, slow);
    }

    fn write_each_lane(&mut self, region: Region, offset: Rep, values: &[Rep]) {
        for (first, chunk) in (0..).step_by(OFFSETS).zip(values.chunks(OFFSETS)) {
            self.each_writing_lane(region, offset, 4 * values.len(), chunk, |this, lane, address| {
                for component in 0..chunk.len() {
                    let word = this.load(WORD, lane, scratch(component));
                    this.ins().store(
                        ACCESS,
                        word,
                        address,
                        region.displacement + (first + component) as i32 * region.stride(),
                    );
                }
            });
        }
    }

    /// Puts `values` in the first scratch rows, and loops over the lanes that may access `bytes` at their offset.
    /// `body` gets the workspace moved to the lane's column, and the lane's address less the region's displacement.
    fn each_writing_lane(
        &mut self,
        region: Region,
        offset: Rep,
        bytes: usize,
        values: &[Rep],
        body: impl FnOnce(&mut Self, clif::Value, clif::Value),
    ) {
        let (checked, workspace) = (self.check_offsets(region, offset, bytes), self.workspace);
        self.store_row(Rep::Vector(checked.offsets), workspace, scratch(OFFSETS));
        for (row, &value) in values.iter().enumerate() {
            self.store_row(value, workspace, scratch(row));
        }
        // Helper invocations keep their private memory up to date.
        let mut bits = if matches!(region.bounds, Bounds::Private(_)) { self.mask_bits() } else { self.writing_bits() };
        if let Some(outside) = checked.outside {
            let outside = self.mask_to_bits(outside);
            bits = self.ins().band_not(bits, outside);
        }
        let [next, done] = [(); 2].map(|()| self.builder.create_block());
        let left = self.builder.append_block_param(next, WORD);
        self.ins().brif(bits, next, &[bits.into()], done, &[]);
        self.builder.switch_to_block(next);
        let lane = self.column(left);
        let offset = self.ins().uload32(ACCESS, lane, scratch(OFFSETS));
        let address = self.ins().iadd(region.base, offset);
        let cache = std::mem::take(&mut self.cache);
        body(self, lane, address);
        self.cache = cache;
        let lower = self.ins().iadd_imm_s(left, -1);
        let rest = self.ins().band(left, lower);
        self.ins().brif(rest, next, &[rest.into()], done, &[]);
        self.builder.seal_block(next);
        self.enter(done);
    }

    /// The workspace's address, moved to the column of the first lane whose bit is set.
    pub(super) fn column(&mut self, bits: clif::Value) -> clif::Value {
        let workspace = self.workspace;
        let lane = self.ins().ctz(bits);
        let lane = self.ins().uextend(POINTER, lane);
        let offset = self.ins().ishl_imm_u(lane, 2);
        self.ins().iadd(workspace, offset)
    }

    pub(super) fn atomic(&mut self, memory: Memory, op: AtomicOp, args: &[Value]) -> Reps {
        let words = usize::from(self.function[args[0]].ty.components);
        if memory.is_read_only() {
            return Reps::from_elem(Rep::Constant(0), words);
        }
        let operands = if op == AtomicOp::CompareExchange { 2 } else { 1 };
        let results = words * operands..words * (operands + 1);
        let mut values = Vec::from_iter((0..results.start).map(|row| self.component(args[row / words], row % words)));
        // Lanes out of bounds keep these zeros as their result.
        values.resize(results.end, Rep::Constant(0));
        let (offset, region) = (self.rep(args[operands]), self.region(memory, args));
        if (op, words) == (AtomicOp::IAdd, 1) && offset.is_uniform() && matches!(region.bounds, Bounds::Size(_)) {
            return Reps::from_elem(self.add_to_counter(region, offset, values[0]), 1);
        }
        self.each_writing_lane(region, offset, 4 * words, &values, |this, lane, address| {
            let address = this.ins().iadd_imm_s(address, i64::from(region.displacement));
            let [data, expected] = [0, words].map(|row| this.join_words(words, lane, scratch(row), ROW_BYTES as i32));
            let old = match region.bounds {
                Bounds::Size(_) => this.update_atomically(op, address, data, expected),
                // One thread runs a whole workgroup.
                _ => {
                    let old = this.join_words(words, address, 0, region.stride());
                    let new = this.combine(op, old, data, expected);
                    this.split_words(new, address, 0, region.stride());
                    old
                }
            };
            this.split_words(old, lane, scratch(results.start), ROW_BYTES as i32);
        });
        results.map(|row| Rep::Vector(self.load_row(self.workspace, scratch(row)))).collect()
    }

    /// Adds all lanes to one word in a single atomic operation, so that threads fight over it far less often.
    fn add_to_counter(&mut self, region: Region, offset: Rep, amount: Rep) -> Rep {
        const EARLIER_LANES: usize = 1;
        let [total, counter] = [WORD, POINTER].map(|ty| self.builder.declare_var(ty));
        let (zero, workspace) = (self.word_constant(0), self.workspace);
        // If no lane may write, zero is added to a zero.
        let nowhere = self.ins().iadd_imm_s(workspace, i64::from(scratch(EARLIER_LANES)));
        self.builder.def_var(total, zero);
        self.builder.def_var(counter, nowhere);
        self.each_writing_lane(region, offset, 4, &[amount, Rep::Constant(0)], |this, lane, address| {
            let (earlier, own) = (this.builder.use_var(total), this.load(WORD, lane, scratch(0)));
            this.ins().store(ACCESS, earlier, lane, scratch(EARLIER_LANES));
            let (sum, address) =
                (this.ins().iadd(earlier, own), this.ins().iadd_imm_s(address, i64::from(region.displacement)));
            this.builder.def_var(total, sum);
            this.builder.def_var(counter, address);
        });
        let [total, counter] = [total, counter].map(|variable| self.builder.use_var(variable));
        let old = self.update_atomically(AtomicOp::IAdd, counter, total, total);
        let earlier = Rep::Vector(self.load_row(workspace, scratch(EARLIER_LANES)));
        self.alu_on(AluOp::IAdd, &[earlier, Rep::Scalar(old)], false).unwrap_or(earlier)
    }

    /// Loads an integer of one or two words, which lie `stride` apart.
    fn join_words(&mut self, words: usize, address: clif::Value, offset: i32, stride: i32) -> clif::Value {
        if words == 1 {
            return self.load(WORD, address, offset);
        }
        let [low, high] = [offset, offset + stride].map(|offset| self.ins().uload32(ACCESS, address, offset));
        let high = self.ins().ishl_imm_u(high, 32);
        self.ins().bor(low, high)
    }

    fn split_words(&mut self, integer: clif::Value, address: clif::Value, offset: i32, stride: i32) {
        if self.type_of(integer) == WORD {
            self.ins().store(ACCESS, integer, address, offset);
        } else {
            let high = self.ins().ushr_imm_u(integer, 32);
            self.ins().istore32(ACCESS, integer, address, offset);
            self.ins().istore32(ACCESS, high, address, offset + stride);
        }
    }

    fn update_atomically(
        &mut self,
        op: AtomicOp,
        address: clif::Value,
        data: clif::Value,
        expected: clif::Value,
    ) -> clif::Value {
        // A misaligned atomic operation would lock the whole bus, or fault.
        let ty = self.type_of(data);
        let address = self.ins().band_imm_s(address, -i64::from(ty.bytes()));
        match op {
            AtomicOp::Load => self.ins().atomic_load(ty, ACCESS, address),
            AtomicOp::Exchange => self.ins().atomic_rmw(ty, ACCESS, AtomicRmwOp::Xchg, address, data),
            AtomicOp::IAdd => self.ins().atomic_rmw(ty, ACCESS, AtomicRmwOp::Add, address, data),
            AtomicOp::CompareExchange => self.ins().atomic_cas(ACCESS, address, expected, data),
            _ => {
                let [retry, done] = [(); 2].map(|()| self.builder.create_block());
                self.ins().jump(retry, &[]);
                self.builder.switch_to_block(retry);
                let old = self.ins().atomic_load(ty, ACCESS, address);
                let new = self.combine(op, old, data, expected);
                let changes = self.ins().icmp(IntCC::NotEqual, new, old);
                self.continue_if(changes, done);
                let found = self.ins().atomic_cas(ACCESS, address, old, new);
                let lost = self.ins().icmp(IntCC::NotEqual, found, old);
                self.ins().brif(lost, retry, &[], done, &[]);
                self.builder.seal_block(retry);
                self.enter(done);
                old
            }
        }
    }

    /// What an atomic operation leaves in memory.
    fn combine(&mut self, op: AtomicOp, old: clif::Value, data: clif::Value, expected: clif::Value) -> clif::Value {
        let op = match op {
            AtomicOp::Load => return old,
            AtomicOp::Exchange => return data,
            AtomicOp::CompareExchange => {
                let equal = self.ins().icmp(IntCC::Equal, old, expected);
                return self.ins().select(equal, data, old);
            }
            AtomicOp::IAdd => AluOp::IAdd,
            AtomicOp::IMin => AluOp::IMin,
            AtomicOp::IMax => AluOp::IMax,
            AtomicOp::UMin => AluOp::UMin,
            AtomicOp::UMax => AluOp::UMax,
            AtomicOp::And => AluOp::And,
            AtomicOp::Or => AluOp::Or,
            AtomicOp::Xor => AluOp::Xor,
            AtomicOp::FAdd => AluOp::FAdd,
            AtomicOp::FMin => AluOp::FMin,
            AtomicOp::FMax => AluOp::FMax,
        };
        if let Some(new) = self.integer_alu(op, &[data, old]) {
            return new;
        }
        let new = self.alu_on(op, &[Rep::Scalar(data), Rep::Scalar(old)], false).map_or(old, |new| self.word(new));
        if op == AluOp::FAdd {
            return new;
        }
        // The extremes pass over NaN.
        let magnitude = self.ins().band_imm_u(old, i64::from(i32::MAX));
        let was_nan = self.ins().icmp_imm_u(IntCC::UnsignedGreaterThan, magnitude, i64::from(f32::INFINITY.to_bits()));
        self.ins().select(was_nan, data, new)
    }
}
