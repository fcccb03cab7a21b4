//! Reads: one load for what is uniform or contiguous, and a gather for the rest.

use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use cranepipe_ir::{Memory, Value};

use super::memory::{Bounds, Region, Run, Runs};
use super::storage::ZEROS;
use super::value::Rep;
use super::{ACCESS, Emitter, INTS, POINTER, Reps, WORD};
use crate::abi::{ALL_LANES, Import, MAX_PUSH_CONSTANT_BYTES, ROW_BYTES};
use crate::stand_in::Gather;

impl Emitter<'_> {
    pub(super) fn read(&mut self, memory: Memory, args: &[Value], components: usize) -> Reps {
        let offset = self.rep(args[0]);
        if let Some(reps) = self.read_imported(memory, offset, args, components) {
            return reps;
        }
        let region = self.region(memory, args);
        let private = matches!(region.bounds, Bounds::Private(_));
        if private && offset.is_uniform() {
            let (address, start) = self.private_row(region, offset);
            return (0..components as i32)
                .map(|index| Rep::Vector(self.load_row(address, start + index * region.stride())))
                .collect();
        }
        let sum = self.as_sum(offset).filter(|_| !private);
        if let Some(sum) = sum.filter(|_| offset.is_uniform()) {
            let run = Run {
                base: sum.bases.map(|bases| bases[0]),
                offset: sum.pattern[0],
                lanes: ALL_LANES,
                contiguous: false,
            };
            return self.read_uniform(region, run, components);
        }
        let vectors = match sum.and_then(|sum| self.runs(&sum, components)) {
            Some(runs) => self.read_runs(region, &runs, offset, components),
            None => self.read_each_lane(region, offset, components),
        };
        self.by_component(&vectors)
    }

    /// Groups the parts of each component in turn.
    pub(super) fn by_component(&self, vectors: &[clif::Value]) -> Reps {
        let components = vectors.chunks(self.parts);
        components.map(|parts| Rep::Vector(std::array::from_fn(|part| parts[part % self.parts]))).collect()
    }

    /// Words at constant places are copied into the workspace once for the draw.
    fn read_imported(&mut self, memory: Memory, offset: Rep, args: &[Value], components: usize) -> Option<Reps> {
        let Rep::Constant(first) = offset else { return None };
        let end =
            first.checked_add(4 * components as u32).filter(|_| first % 4 == 0 && self.analysis.is_constant(memory))?;
        let offsets = (first..end).step_by(4);
        match memory {
            Memory::PushConstant if end <= MAX_PUSH_CONSTANT_BYTES => {
                let start = self.storage.push_constants(end);
                Some(offsets.map(|offset| Rep::Stored(start + offset as i32)).collect())
            }
            Memory::Uniform(binding) | Memory::Storage(binding) => {
                let Rep::Constant(element) = self.rep(args[1]) else { return None };
                let word = |offset: u32| {
                    let within = offset % ROW_BYTES as u32;
                    Rep::Stored(
                        self.storage.import(binding, true, Import::Bytes { element, offset: offset - within })
                            + within as i32,
                    )
                };
                Some(offsets.map(word).collect())
            }
            _ => None,
        }
    }

    fn read_uniform(&mut self, region: Region, run: Run, components: usize) -> Reps {
        let mut inside = Vec::new();
        let (mut address, displacement) = self.run_address(region, run, components, &mut inside);
        if let [inside] = inside[..] {
            let data = self.data;
            let zeros = self.ins().iadd_imm_s(data, i64::from(ZEROS - displacement));
            address = self.ins().select(inside, address, zeros);
        }
        let word = |offset| {
            let (scalar, splat) = (self.load(WORD, address, offset), self.load_splat(INTS, address, offset));
            self.optional_loads.extend([scalar, splat]);
            Rep::Loaded { scalar, splat }
        };
        (displacement..).step_by(4).take(components).map(word).collect()
    }

    /// Returns the parts of each component in turn, as the next function does.
    fn read_runs(&mut self, region: Region, runs: &Runs, offset: Rep, components: usize) -> Vec<clif::Value> {
        let mut inside = Vec::new();
        let addresses: Vec<Vec<_>> = runs
            .iter()
            .map(|runs| runs.iter().map(|&run| self.run_address(region, run, components, &mut inside)).collect())
            .collect();
        let fast = |this: &mut Self| {
            let mut vectors = Vec::new();
            for component in 0..components as i32 {
                for (part, (runs, addresses)) in runs.iter().zip(&addresses).enumerate() {
                    let mut vector = None;
                    for (run, &(address, start)) in runs.iter().zip(addresses) {
                        let start = start + 4 * component;
                        let loaded = if run.contiguous {
                            this.load(INTS, address, start)
                        } else {
                            this.load_splat(INTS, address, start)
                        };
                        vector = Some(vector.map_or(loaded, |earlier| {
                            let lanes = this.constant_mask(run.lanes, part);
                            this.blend(lanes, loaded, earlier)
                        }));
                    }
                    vectors.extend(vector);
                }
            }
            vectors
        };
        self.fast_or_slow(&inside, fast, |this| this.read_each_lane(region, offset, components))
    }

    fn read_each_lane(&mut self, region: Region, offset: Rep, components: usize) -> Vec<clif::Value> {
        let checked = self.check_offsets(region, offset, 4 * components);
        let mut vectors = vec![checked.offsets[0]; components * self.parts];
        for part in 0..self.parts {
            let offsets = checked.offsets[part];
            let mut words = Vec::new();
            while words.len() < components {
                let displacement = region.displacement + words.len() as i32 * region.stride();
                if components - words.len() > 1 && region.stride() == 4 {
                    let rows =
                        [0, 1, 2, 3].map(|lane| self.gather(Gather::Quads(lane), region.base, displacement, offsets));
                    words.extend(self.transpose(rows));
                } else {
                    words.push(self.gather(Gather::Words, region.base, displacement, offsets));
                }
            }
            for (component, &word) in words[..components].iter().enumerate() {
                vectors[component * self.parts + part] =
                    checked.outside.map_or(word, |outside| self.ins().band_not(word, outside[part]));
            }
        }
        vectors
    }

    fn transpose(&mut self, [a, b, c, d]: [clif::Value; 4]) -> [clif::Value; 4] {
        let [low, high] =
            [[0, 4, 1, 5], [2, 6, 3, 7]].map(|words| (self.quad_shuffle(a, b, words), self.quad_shuffle(c, d, words)));
        [(low, [0, 1, 4, 5]), (low, [2, 3, 6, 7]), (high, [0, 1, 4, 5]), (high, [2, 3, 6, 7])]
            .map(|((first, second), words)| self.quad_shuffle(first, second, words))
    }

    /// `base` must be a plain pointer, with no arithmetic for Cranelift to fold into the address.
    pub(super) fn gather(
        &mut self,
        kind: Gather,
        base: clif::Value,
        displacement: i32,
        offsets: clif::Value,
    ) -> clif::Value {
        if self.is_wide() {
            self.ins().store(ACCESS, offsets, base, kind.encode(displacement));
            // The cast keeps Cranelift from making the load an operand of its user.
            let gathered = self.load(types::I8X16, base, kind.encode(displacement));
            return self.cast(gathered, INTS);
        }
        let load = |this: &mut Self, ty, lane| {
            let offset = this.ins().extractlane(offsets, lane);
            let offset = this.ins().uextend(POINTER, offset);
            let address = this.ins().iadd(base, offset);
            this.load(ty, address, displacement)
        };
        match kind {
            Gather::Words => self.by_lane(|this, lane| load(this, WORD, lane)),
            Gather::Quads(lane) => load(self, INTS, lane),
        }
    }
}
