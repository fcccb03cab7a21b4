//! Fetches without a call, where neighbouring invocations of a compute shader read neighbouring texels.
//!
//! That they do, and the image's format, are guesses which the code checks. The view's routine serves what fails them.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, InstBuilder};
use cranepipe_ir::{AluOp, Builtin, Dim, Number, Op, Port, Source, Stage, TextureKind, TextureOp, Value};

use super::affine::Sum;
use super::value::{Rep, scratch};
use super::{Emitter, INTS, POINTER, Reps, WORD};
use crate::abi::{ALL_LANES, LANES, ViewFields};

/// How many operations are looked through, on the way from a coordinate to the invocation's id.
const SEARCH_DEPTH: u32 = 8;

/// A fetch that is likely to read runs of texels in a row.
pub struct Guess {
    fields: ViewFields,
    coords: Value,
    /// The lanes of a run.
    length: usize,
    /// Texels are four normalized bytes. Otherwise they are one word, which is all that the shader uses.
    bytes: bool,
}

impl Emitter<'_> {
    pub(super) fn guess_runs(&mut self, value: Value, op: &TextureOp, args: &[Value]) -> Option<Guess> {
        let (coords, bytes) = (op.operand(args, Source::Coord)?, self.analysis.several_used.contains(value));
        let at_first_level = op.operand(args, Source::Lod).is_none_or(|lod| matches!(self.rep(lod), Rep::Constant(0)));
        let plain = op.sources.without(Source::Coord).without(Source::Lod).iter().next().is_none();
        let x = if self.function[coords].op == Op::Vector { self.function[coords].args[0] } else { coords };
        let length = self.part_lanes().min(1 << self.shader.modes.workgroup_size[0].trailing_zeros().min(4));
        let likely = self.shader.stage == Stage::Compute
            && op.kind == TextureKind::Fetch
            && (plain && at_first_level && length >= 4 && self.is_wide())
            && !(op.image.arrayed && op.image.dim == Dim::D1)
            && (!bytes || op.image.number == Number::Float)
            && self.follows_local_x(x, SEARCH_DEPTH);
        Some(Guess { fields: self.host.view_fields().filter(|_| likely)?, coords, length, bytes })
    }

    fn follows_local_x(&self, value: Value, depth: u32) -> bool {
        use AluOp::*;
        match self.function[value].op {
            Op::Input(Port::Builtin(Builtin::LocalInvocationId, 0), ..) => true,
            Op::Alu(IAdd | ISub | IMin | IMax | UMin | UMax | And | Select) if depth > 0 => {
                self.function[value].args.iter().any(|&arg| self.follows_local_x(arg, depth - 1))
            }
            _ => false,
        }
    }

    /// `call` emits the call of the view's routine, for a number of components.
    pub(super) fn fetch_runs(
        &mut self,
        Guess { fields, coords, length, bytes }: Guess,
        view: clif::Value,
        call: impl FnOnce(&mut Self, usize) -> Reps,
    ) -> Reps {
        let packing = self.load(WORD, view, fields.packing);
        let wanted = if bytes { fields.four_bytes } else { fields.one_word };
        let mut conditions = vec![self.ins().icmp_imm_u(IntCC::Equal, packing, i64::from(wanted))];
        let (mut offsets, mut agreeing) = (Vec::new(), None);
        for axis in 0..usize::from(self.function[coords].ty.components).min(3) {
            let coord = self.component(coords, axis);
            let firsts = self.run_starts(coord, axis, length, &mut agreeing);
            let extent = self.ins().uload32(super::ACCESS, view, fields.extent + 4 * axis as i32);
            let pitch = match axis {
                0 => self.ins().iconst(POINTER, 4),
                _ => self.load(POINTER, view, fields.pitches[axis - 1]),
            };
            let end = if axis == 0 { self.ins().iadd_imm_s(extent, 1 - length as i64) } else { extent };
            for (run, first) in firsts.into_iter().enumerate() {
                let first = self.ins().uextend(POINTER, first);
                conditions.push(self.ins().icmp(IntCC::SignedLessThan, first, end));
                let step = if axis == 0 { self.ins().ishl_imm_u(first, 2) } else { self.ins().imul(first, pitch) };
                match offsets.get(run) {
                    Some(&earlier) => offsets[run] = self.ins().iadd(earlier, step),
                    None => offsets.push(step),
                }
            }
        }
        if let Some(agreeing) = agreeing {
            let parts = self.parts_of(agreeing);
            let bits = self.mask_to_bits(parts);
            conditions.push(self.ins().icmp_imm_u(IntCC::Equal, bits, i64::from(ALL_LANES)));
        }
        // A load starts where the first lane of its part would be, which must not be before the image.
        let part_lanes = self.part_lanes();
        let lead = |run: usize| 4 * (run * length % part_lanes) as i32;
        for (run, &offset) in offsets.iter().enumerate().filter(|&(run, _)| lead(run) > 0) {
            conditions.push(self.ins().icmp_imm_u(IntCC::UnsignedGreaterThanOrEqual, offset, i64::from(lead(run))));
        }
        let components = if bytes { 4 } else { 1 };
        let flatten = |this: &mut Self, reps: Reps| {
            let parts = this.parts;
            let vectors = Vec::from_iter(reps.into_iter().flat_map(|rep| this.parts_of(rep).into_iter().take(parts)));
            vectors.into_iter().map(|vector| this.cast(vector, INTS)).collect()
        };
        let fast = |this: &mut Self| {
            let base = this.load(POINTER, view, fields.base);
            let words = Rep::Vector(this.each_part(|this, part| {
                let runs = part * part_lanes / length..(part + 1) * part_lanes / length;
                let loads = runs.map(|run| {
                    let address = this.ins().iadd(base, offsets[run]);
                    (run, this.load(INTS, address, -lead(run)))
                });
                let loads = Vec::from_iter(loads);
                loads[1..].iter().fold(loads[0].1, |earlier, &(run, loaded)| {
                    let from_here = this.constant_mask(u32::MAX << (run * length), part);
                    this.blend(from_here, loaded, earlier)
                })
            }));
            let texel = (0..components as u32).map(|index| if bytes { this.fraction(words, index) } else { words });
            let texel = texel.collect();
            flatten(this, texel)
        };
        let slow = |this: &mut Self| {
            let texel = call(this, components);
            flatten(this, texel)
        };
        let vectors = self.fast_or_slow(&conditions, fast, slow);
        let mut texel = self.by_component(&vectors);
        texel.resize(4, Rep::Constant(0));
        texel
    }

    /// A coordinate in the first lane of each run. `agreeing` collects the lanes that go on from there as they should.
    fn run_starts(&mut self, coord: Rep, axis: usize, length: usize, agreeing: &mut Option<Rep>) -> Vec<clif::Value> {
        let pattern: [u32; LANES] = std::array::from_fn(|lane| if axis == 0 { (lane % length) as u32 } else { 0 });
        let firsts = (0..LANES).step_by(length);
        let fits = |sum: &Sum| {
            (0..LANES).map(|lane| (lane, lane - lane % length)).all(|(lane, first)| {
                sum.bases.is_none_or(|bases| bases[lane / 4] == bases[first / 4])
                    && sum.pattern[lane].wrapping_sub(sum.pattern[first]) == pattern[lane]
            })
        };
        if let Some(sum) = self.as_sum(coord).filter(fits) {
            let start = |first: usize| match sum.bases {
                Some(bases) => self.add_constant(bases[first / 4], sum.pattern[first]),
                None => self.word_constant(sum.pattern[first]),
            };
            return firsts.map(start).collect();
        }
        let (workspace, place) = (self.workspace, |first: usize| scratch(axis) + 4 * first as i32);
        self.store_row(coord, workspace, scratch(axis));
        let expected = Rep::Vector(self.each_part(|this, part| {
            let mut firsts = (part * this.part_lanes()..(part + 1) * this.part_lanes()).step_by(length);
            let mut vector = this.load_splat(INTS, workspace, place(firsts.next().unwrap_or(0)));
            for first in firsts {
                let (lanes, start) =
                    (this.constant_mask(u32::MAX << first, part), this.load_splat(INTS, workspace, place(first)));
                vector = this.blend(lanes, start, vector);
            }
            let steps = (axis == 0).then(|| this.constant_part(pattern, part));
            steps.map_or(vector, |steps| this.ins().iadd(vector, steps))
        }));
        let equal = self.alu_on(AluOp::IEq, &[coord, expected], false);
        *agreeing = agreeing.zip(equal).and_then(|(all, equal)| self.alu_on(AluOp::And, &[all, equal], true)).or(equal);
        firsts.map(|first| self.load(WORD, workspace, place(first))).collect()
    }

    /// One byte of each word, as a share of 255.
    fn fraction(&mut self, words: Rep, byte: u32) -> Rep {
        let steps = [(byte > 0, AluOp::UShr, 8 * byte), (byte < 3, AluOp::And, 0xff)];
        let field = steps.into_iter().filter(|step| step.0).fold(words, |rep, (_, op, constant)| {
            self.alu_on(op, &[rep, Rep::Constant(constant)], false).unwrap_or(rep)
        });
        let number = self.alu_on(AluOp::IToF, &[field], false).unwrap_or(field);
        self.alu_on(AluOp::FMul, &[number, Rep::Constant((1f32 / 255.0).to_bits())], false).unwrap_or(number)
    }
}
