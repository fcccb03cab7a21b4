//! Expands the stand-in for gathers into plain loads, since hardware gathers are slow on AMD, and on Intel with the
//! Downfall mitigation.

use iced_x86::{Code, Instruction, MemoryOperand, OpKind, Register};

use super::{Error, OFFSETS_SLOT, QUADS_SLOT, SPARE, Widener, forms, on_stack};
use crate::stand_in::Gather;

const INSERT_QUAD: [Code; 2] =
    [Code::VEX_Vinserti128_ymm_ymm_xmmm128_imm8, Code::EVEX_Vinserti32x4_zmm_k1z_zmm_xmmm128_imm8];

impl Widener {
    pub(super) fn gather(&mut self, inst: &Instruction, (kind, displacement): (Gather, i32)) -> Result<(), Error> {
        if inst.op0_kind() == OpKind::Memory {
            return self.put(Instruction::with2(
                self.pick(forms::STORE),
                on_stack(OFFSETS_SLOT),
                self.wide(inst.op1_register()),
            )?);
        }
        if inst.op_count() != 2 || inst.memory_index() != Register::None {
            return Err(Error::Unknown(inst.code()));
        }
        let element =
            MemoryOperand::with_base_index_scale_displ_size(inst.memory_base(), SPARE, 1, displacement.into(), 1);
        let (narrow, result) = (inst.op0_register(), self.wide(inst.op0_register()));
        match kind {
            Gather::Quads(lane) => {
                self.load_offset(lane.into())?;
                self.put(Instruction::with2(Code::VEX_Vmovdqu_xmm_xmmm128, narrow, element)?)?;
                for quad in 1..self.copies {
                    self.load_offset(4 * quad + i64::from(lane))?;
                    self.put(Instruction::with4(self.pick(INSERT_QUAD), result, result, element, quad as i32)?)?;
                }
            }
            Gather::Words => {
                // The result is the only vector register at hand, so the upper quads wait on the stack.
                for quad in (0..self.copies).rev() {
                    self.load_offset(4 * quad)?;
                    self.put(Instruction::with2(Code::VEX_Vmovd_xmm_rm32, narrow, element)?)?;
                    for lane in 1..4 {
                        self.load_offset(4 * quad + lane)?;
                        self.put(Instruction::with4(
                            Code::VEX_Vpinsrd_xmm_xmm_rm32_imm8,
                            narrow,
                            narrow,
                            element,
                            lane as i32,
                        )?)?;
                    }
                    if quad > 0 {
                        self.put(Instruction::with2(
                            Code::VEX_Vmovdqu_xmmm128_xmm,
                            on_stack(QUADS_SLOT + 16 * quad),
                            narrow,
                        )?)?;
                    }
                }
                for quad in 1..self.copies {
                    let waiting = on_stack(QUADS_SLOT + 16 * quad);
                    self.put(Instruction::with4(self.pick(INSERT_QUAD), result, result, waiting, quad as i32)?)?;
                }
            }
        }
        Ok(())
    }

    fn load_offset(&mut self, lane: i64) -> Result<(), Error> {
        self.put(Instruction::with2(Code::Mov_r32_rm32, SPARE.full_register32(), on_stack(OFFSETS_SLOT + 4 * lane))?)
    }
}
