//! Operations that look at other lanes: derivatives and subgroup operations.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, InstBuilder};
use cranepipe_ir::{AluOp, Axis, Scan, SubgroupOp, Type, Value};

use super::value::{Rep, scratch};
use super::{Emitter, FLOATS, INTS, Parts, WORD};
use crate::Error;
use crate::abi::LANES;
use crate::stand_in::{Gather, StandIn};

/// The value that leaves the other operand as it is.
fn identity(op: AluOp) -> u32 {
    match op {
        AluOp::IMul => 1,
        AluOp::FMul => 1f32.to_bits(),
        AluOp::IMin => i32::MAX as u32,
        AluOp::IMax => i32::MIN as u32,
        AluOp::UMin | AluOp::And => u32::MAX,
        AluOp::FMin => f32::INFINITY.to_bits(),
        AluOp::FMax => f32::NEG_INFINITY.to_bits(),
        _ => 0,
    }
}

impl Emitter<'_> {
    pub(super) fn derivative(&mut self, value: Value, axis: Axis, fine: bool) -> Rep {
        let ends = match (axis, fine) {
            (Axis::X, true) => [[1, 1, 3, 3], [0, 0, 2, 2]],
            (Axis::Y, true) => [[2, 3, 2, 3], [0, 1, 0, 1]],
            (Axis::X, false) => [[1; 4], [0; 4]],
            (Axis::Y, false) => [[2; 4], [0; 4]],
        };
        let rep = self.rep(value);
        let parts = self.parts_of(rep);
        Rep::Vector(self.each_part(|this, part| {
            let [after, before] = ends.map(|words| {
                let end = this.quad_shuffle(parts[part], parts[part], words);
                this.cast(end, FLOATS)
            });
            this.ins().fsub(after, before)
        }))
    }

    /// The word of the first active lane.
    pub(super) fn first_active(&mut self, rep: Rep) -> clif::Value {
        if rep.is_uniform() {
            return self.word(rep);
        }
        let active = self.mask_bits();
        self.lane_word(rep, active)
    }

    /// The word of the first lane whose bit is set.
    fn lane_word(&mut self, rep: Rep, bits: clif::Value) -> clif::Value {
        self.store_row(rep, self.workspace, scratch(0));
        let column = self.column(bits);
        self.load(WORD, column, scratch(0))
    }

    pub(super) fn subgroup(&mut self, op: SubgroupOp, args: &[Value]) -> Result<Rep, Error> {
        let value = self.rep(args[0]);
        Ok(match op {
            SubgroupOp::ReadFirst => Rep::Scalar(self.first_active(value)),
            SubgroupOp::Ballot => {
                let [holding, _] = self.split_mask(value);
                Rep::Scalar(self.mask_to_bits(holding))
            }
            SubgroupOp::Shuffle => match self.rep(args[1]) {
                lane if lane.is_uniform() => {
                    let (lane, one) = (self.word(lane), self.word_constant(1));
                    let lane = self.ins().band_imm_u(lane, LANES as i64 - 1);
                    let bit = self.ins().ishl(one, lane);
                    Rep::Scalar(self.lane_word(value, bit))
                }
                lanes => {
                    let (values, lanes) = (self.parts_of(value), self.parts_of(lanes));
                    Rep::Vector(self.shuffle(values, lanes))
                }
            },
            SubgroupOp::Combine(alu, scan) => {
                let boolean = self.function[args[0]].ty == Type::BOOL;
                self.combine_lanes(alu, scan, value, boolean).ok_or_else(|| Error::NotLowered(format!("{op:?}")))?
            }
        })
    }

    /// Each lane's value from the lane that it names, modulo 16.
    fn shuffle(&mut self, values: Parts, lanes: Parts) -> Parts {
        let last = self.constant_splat(INTS, LANES as u32 - 1);
        let lanes = self.each_part(|this, part| this.ins().band(lanes[part], last));
        if !self.is_wide() {
            self.store_row(Rep::Vector(values), self.workspace, scratch(0));
        }
        self.each_part(|this, part| match this.parts {
            1 => this.stand_in(StandIn::Permute, lanes[0], values[0]),
            2 => {
                let [low, high] = [0, 1].map(|half| this.stand_in(StandIn::Permute, lanes[part], values[half]));
                let last_low = this.constant_splat(INTS, LANES as u32 / 2 - 1);
                let is_high = this.ins().icmp(IntCC::SignedGreaterThan, lanes[part], last_low);
                this.blend(is_high, high, low)
            }
            _ => {
                let two = this.word_constant(2);
                let offsets = this.ins().ishl(lanes[part], two);
                this.gather(Gather::Words, this.workspace, scratch(0), offsets)
            }
        })
    }

    /// A shuffle by a constant rule. Lanes for which it gives `None` get `fill`.
    fn permute(&mut self, value: Rep, fill: u32, source: impl Fn(usize) -> Option<usize>) -> Rep {
        let values = self.parts_of(value);
        let lanes = std::array::from_fn(|lane| source(lane).unwrap_or(lane) as u32);
        let moved = if (0..LANES).all(|lane| lanes[lane] == lanes[lane % 4] + (lane & !3) as u32 && lanes[lane % 4] < 4)
        {
            self.each_part(|this, part| {
                this.quad_shuffle(values[part], values[part], std::array::from_fn(|lane| lanes[lane] as u8))
            })
        } else {
            let lanes = self.each_part(|this, part| this.constant_part(lanes, part));
            self.shuffle(values, lanes)
        };
        let filled = (0..LANES).filter(|&lane| source(lane).is_none()).fold(0, |bits, lane| bits | 1 << lane);
        Rep::Vector(self.each_part(|this, part| {
            if filled == 0 {
                return moved[part];
            }
            let (mask, fill) = (this.constant_mask(filled, part), this.constant_splat(INTS, fill));
            this.blend(mask, fill, moved[part])
        }))
    }

    /// Combines in a fixed tree, so that floats round alike at every width.
    fn combine_lanes(&mut self, op: AluOp, scan: Scan, value: Rep, boolean: bool) -> Option<Rep> {
        let neutral = identity(op);
        let mut active = Rep::Vector(self.mask());
        if matches!(op, AluOp::FMin | AluOp::FMax) {
            // These two pass over NaN.
            let is_number = self.alu_on(AluOp::FEq, &[value, value], false)?;
            active = self.alu_on(AluOp::And, &[active, is_number], true)?;
        }
        let mut value = self.alu_on(AluOp::Select, &[active, value, Rep::Constant(neutral)], boolean)?;
        if scan == Scan::Exclusive {
            value = self.permute(value, neutral, |lane| lane.checked_sub(1));
        }
        let span = if let Scan::Reduce(cluster) = scan { LANES.min(cluster.into()) } else { LANES };
        for step in [1, 2, 4, 8].into_iter().take_while(|&step| step < span) {
            let reduces = matches!(scan, Scan::Reduce(_));
            let other =
                self.permute(value, neutral, |lane| if reduces { Some(lane ^ step) } else { lane.checked_sub(step) });
            value = self.alu_on(op, &[other, value], boolean)?;
        }
        Some(if matches!(scan, Scan::Reduce(_)) && span == LANES { Rep::Scalar(self.word(value)) } else { value })
    }
}
