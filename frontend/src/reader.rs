//! Splits words into instructions, and instructions into operands.

use spirv::Op;

use crate::error::{Cause, Place, Result};

/// An instruction, and a cursor over the operands that are not yet read.
#[derive(Clone, Copy)]
pub struct Instruction<'a> {
    pub place: Place,
    pub operands: &'a [u32],
}

impl<'a> Instruction<'a> {
    pub fn op(&self) -> Result<Op> {
        Op::from_u32(self.place.opcode.into()).ok_or(Cause::Invalid("unknown opcode"))
    }

    pub fn word(&mut self) -> Result<u32> {
        self.optional().ok_or(Cause::Invalid("too few operands"))
    }

    pub fn words<const N: usize>(&mut self) -> Result<[u32; N]> {
        let (words, rest) = self.operands.split_first_chunk().ok_or(Cause::Invalid("too few operands"))?;
        self.operands = rest;
        Ok(*words)
    }

    pub fn optional(&mut self) -> Option<u32> {
        self.operands.split_off_first().copied()
    }

    pub fn enumerant<T>(&mut self, from_u32: fn(u32) -> Option<T>) -> Result<T> {
        from_u32(self.word()?).ok_or(Cause::Invalid("an operand is not a value of its enumeration"))
    }

    /// A number of `bits` bits: one word, or two with the low one first.
    pub fn literal(&mut self, bits: u8) -> Result<u64> {
        let low = u64::from(self.word()?);
        Ok(if bits > 32 { low | (u64::from(self.word()?) << 32) } else { low & (u64::MAX >> (64 - bits)) })
    }

    pub fn string(&mut self) -> Result<String> {
        let bytes: Vec<u8> =
            self.operands.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0).collect();
        self.operands = self.operands.get(bytes.len() / 4 + 1..).ok_or(Cause::Invalid("a string has no end"))?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}

/// The instructions from a word on. It ends early at one whose length is wrong.
#[derive(Clone, Copy)]
pub struct Instructions<'a> {
    pub words: &'a [u32],
    pub position: usize,
}

impl<'a> Iterator for Instructions<'a> {
    type Item = Instruction<'a>;

    fn next(&mut self) -> Option<Instruction<'a>> {
        let first = *self.words.get(self.position)?;
        let end = self.position + (first >> 16) as usize;
        let operands = self.words.get(self.position + 1..end)?;
        let place = Place { opcode: first as u16, word: self.position as u32 };
        self.position = end;
        Some(Instruction { place, operands })
    }
}
