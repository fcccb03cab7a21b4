//! Re-encodes Cranelift's 128-bit x86 code on 256- or 512-bit registers.
//!
//! The wide code is two or four independent copies of the narrow code, except that reading a vector's sign bits looks at
//! all copies. Memory operands grow in size only, apart from those on the stack, whose offsets are scaled. An
//! instruction that [`forms`] does not list makes widening fail.

mod forms;
mod gather;

use iced_x86::{
    Code, Decoder, DecoderOptions, Encoder, IcedError, Instruction, MemoryOperand, Mnemonic, OpKind, Register,
};

use crate::stand_in::Gather;
use forms::Form;

/// Cranelift leaves its pinned register alone, so the widener can use it.
const SPARE: Register = Register::R15;
/// The bottom of the frame is the widener's: two rows for gathers, and the caller's value of [`SPARE`].
const OFFSETS_SLOT: i64 = 0;
const QUADS_SLOT: i64 = 64;
const SPARE_SLOT: i64 = 128;
const OWN_BYTES: i64 = 192;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("no wide form of {0:?}")]
    Unknown(Code),
    #[error("{0}")]
    Encoding(#[from] IcedError),
}

struct Widener {
    encoder: Encoder,
    length: usize,
    /// 2 or 4.
    copies: i64,
}

fn on_stack(offset: i64) -> MemoryOperand {
    MemoryOperand::with_base_displ(Register::RSP, offset)
}

fn is_jump(inst: &Instruction) -> bool {
    inst.op0_kind() == OpKind::NearBranch64
}

fn adjusts_frame(inst: &Instruction) -> bool {
    matches!(inst.mnemonic(), Mnemonic::Sub | Mnemonic::Add) && inst.op0_register() == Register::RSP
}

/// The bytes of stack that narrow code takes at a width.
fn frame_bytes(narrow_frame: usize, bits: u32) -> usize {
    narrow_frame * (bits / 128) as usize + OWN_BYTES as usize
}

/// The instructions, with the place of each one's displacement, and where they end. Constants follow them.
fn decode(code: &[u8]) -> (Vec<(Instruction, usize)>, usize) {
    let mut decoder = Decoder::new(64, code, DecoderOptions::NONE);
    let (mut instructions, mut furthest_target) = (Vec::new(), 0);
    while decoder.can_decode() {
        let inst = decoder.decode();
        let constant_at =
            inst.is_ip_rel_memory_operand().then(|| decoder.get_constant_offsets(&inst).displacement_offset());
        instructions.push((inst, constant_at.unwrap_or(0)));
        furthest_target = furthest_target.max(inst.near_branch_target());
        if matches!(inst.mnemonic(), Mnemonic::Ret | Mnemonic::Jmp) && furthest_target < inst.next_ip() {
            break;
        }
    }
    (instructions, decoder.position())
}

pub fn widen(code: &[u8], bits: u32) -> Result<Vec<u8>, Error> {
    let (narrow, end) = decode(code);
    let frame = narrow.iter().find(|(inst, _)| adjusts_frame(inst)).map_or(0, |(inst, _)| inst.immediate(1) as usize);
    let encoder = Encoder::try_with_capacity(64, 2 * code.len())?;
    let mut widener = Widener { encoder, length: 0, copies: i64::from(bits / 128) };
    let mut moved_to = vec![0; end];
    // Where a relative address stands, where its instruction ends, and what it named in the narrow code.
    let mut references = Vec::new();
    for (inst, constant_at) in &narrow {
        let start = widener.length;
        moved_to[inst.ip() as usize] = start;
        if is_jump(inst) {
            // Every jump gets a 32-bit displacement, so that no length depends on another.
            let mut jump = *inst;
            jump.as_near_branch();
            widener.put(jump)?;
            references.push((widener.length - 4, widener.length, inst.near_branch_target() as usize));
        } else {
            widener.instruction(inst, &code[inst.ip() as usize..][..inst.len()], frame_bytes(frame, bits))?;
            if inst.is_ip_rel_memory_operand() {
                references.push((start + constant_at, widener.length, inst.ip_rel_memory_address() as usize));
            }
        }
    }
    let (mut wide, constants) = (widener.encoder.take_buffer(), widener.length);
    wide.extend_from_slice(&code[end..]);
    for (place, from, target) in references {
        let target = moved_to.get(target).copied().unwrap_or_else(|| constants + target - end);
        wide[place..place + 4].copy_from_slice(&(target.wrapping_sub(from) as u32).to_le_bytes());
    }
    Ok(wide)
}

impl Widener {
    fn put(&mut self, inst: Instruction) -> Result<(), Error> {
        self.length += self.encoder.encode(&inst, 0)?;
        Ok(())
    }

    fn copy(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.encoder.write_u8(byte));
        self.length += bytes.len();
    }

    fn is_512(&self) -> bool {
        self.copies == 4
    }

    fn pick(&self, [at_256, at_512]: [Code; 2]) -> Code {
        if self.is_512() { at_512 } else { at_256 }
    }

    fn wide(&self, register: Register) -> Register {
        (if self.is_512() { Register::ZMM0 } else { Register::YMM0 }) + register.number() as u32
    }

    fn instruction(&mut self, narrow: &Instruction, bytes: &[u8], frame: usize) -> Result<(), Error> {
        let mut inst = *narrow;
        let registers = (inst.op0_register(), inst.op1_register());
        let uses_stack = inst.memory_base() == Register::RSP;
        let is_vector = (0..inst.op_count()).any(|operand| inst.op_register(operand).is_xmm());
        // The emitter takes its vector constants from the data, where they have their full width.
        if inst.is_invalid() || inst.memory_base() == Register::RBP || (is_vector && inst.is_ip_rel_memory_operand()) {
            return Err(Error::Unknown(inst.code()));
        }
        if uses_stack {
            inst.set_memory_displacement64((inst.memory_displacement64() as i64 * self.copies + OWN_BYTES) as u64);
            inst.set_memory_displ_size(1);
        }
        if is_vector {
            return self.vector(inst);
        }
        match (inst.mnemonic(), registers) {
            _ if adjusts_frame(&inst) => {}
            (Mnemonic::Mov, (Register::RBP, Register::RSP)) => {
                self.copy(bytes);
                self.put(Instruction::with2(Code::Sub_rm64_imm32, Register::RSP, frame as i32)?)?;
                self.put(Instruction::with2(Code::And_rm64_imm8, Register::RSP, -64)?)?;
                self.put(Instruction::with2(Code::Mov_rm64_r64, on_stack(SPARE_SLOT), SPARE)?)?;
            }
            (Mnemonic::Mov, (Register::RSP, Register::RBP)) => {
                self.put(Instruction::with2(Code::Mov_r64_rm64, SPARE, on_stack(SPARE_SLOT))?)?;
                self.put(Instruction::with(Code::VEX_Vzeroupper))?;
                self.copy(bytes);
            }
            _ if uses_stack => self.put(inst)?,
            _ => self.copy(bytes),
        }
        Ok(())
    }

    /// Gives `inst` another code, and makes its first `count` operands wide if they are vector registers.
    fn recode(&self, mut inst: Instruction, code: Code, count: u32) -> Instruction {
        inst.set_code(code);
        for operand in 0..count.min(inst.op_count()) {
            if inst.op_kind(operand) == OpKind::Register && inst.op_register(operand).is_xmm() {
                inst.set_op_register(operand, self.wide(inst.op_register(operand)));
            }
        }
        if inst.memory_displ_size() > 1 {
            // The encoder takes the short form where it fits.
            inst.set_memory_displ_size(1);
        }
        inst
    }

    fn vector(&mut self, inst: Instruction) -> Result<(), Error> {
        if let Some(gather) = Gather::decode(inst.memory_displacement64() as i32) {
            return self.gather(&inst, gather);
        }
        let unknown = || Error::Unknown(inst.code());
        let result = self.wide(inst.op0_register());
        match forms::form(inst.code(), inst.op1_kind() == OpKind::Memory).ok_or_else(unknown)? {
            Form::Scalar => self.put(inst),
            Form::Plain(codes) => self.put(self.recode(inst, self.pick(codes), 4)),
            Form::Broadcast(codes) => self.put(self.recode(inst, self.pick(codes), 1)),
            Form::Compare([code, _]) | Form::Blend(code) | Form::SignBits(code) if !self.is_512() => {
                self.put(self.recode(inst, code, 4))
            }
            // AVX-512 compares into mask registers, and selects by them.
            Form::Compare([_, code]) => {
                let mut compare = self.recode(inst, code, 3);
                compare.set_op0_register(Register::K1);
                self.put(compare)?;
                let spread = if code.mnemonic() == Mnemonic::Vcmppd {
                    Code::EVEX_Vpmovm2q_zmm_kr
                } else {
                    Code::EVEX_Vpmovm2d_zmm_kr
                };
                self.put(Instruction::with2(spread, result, Register::K1)?)
            }
            Form::Blend(_) => {
                self.put(Instruction::with2(
                    Code::EVEX_Vpmovd2m_kr_zmm,
                    Register::K1,
                    self.wide(inst.op3_register()),
                )?)?;
                let mut blend = self.recode(inst, Code::EVEX_Vblendmps_zmm_k1z_zmm_zmmm512b32, 3);
                blend.set_op_mask(Register::K1);
                self.put(blend)
            }
            Form::SignBits(_) => {
                self.put(Instruction::with2(
                    Code::EVEX_Vpmovd2m_kr_zmm,
                    Register::K1,
                    self.wide(inst.op1_register()),
                )?)?;
                self.put(Instruction::with2(
                    Code::VEX_Kmovw_r32_kr,
                    inst.op0_register().full_register32(),
                    Register::K1,
                )?)
            }
        }
    }
}
