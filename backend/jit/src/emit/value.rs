//! The forms that a value can have in generated code, and the conversions between them.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, ConstantData, Endianness, InstBuilder, MemFlagsData, types};
use cranepipe_ir::{Op, Type, Value};

use super::affine::Affine;
use super::phi::Shape;
use super::{ACCESS, Emitter, INTS, Parts, WORD};
use crate::abi::{LANES, ROW_BYTES, WorkspaceHeader};
use crate::analysis::Scope;

/// One component of a value. Booleans are words with all bits set or clear, except in a [`Rep::Scalar`] of type `i8`.
///
/// What is in memory is loaded again at each use, which costs what a reload would and spares the register allocator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rep {
    Constant(u32),
    /// A word in the workspace.
    Stored(i32),
    Scalar(clif::Value),
    /// A vector with the same word in each lane, which serves for all parts.
    Splat(clif::Value),
    /// A word that was loaded in both ways. The load that is not used is dropped.
    Loaded {
        scalar: clif::Value,
        splat: clif::Value,
    },
    Affine(Affine),
    Vector(Parts),
    /// A row of the batch.
    Row(i32),
    /// Kept in the batch across a barrier.
    Saved(i32, Shape),
}

impl Rep {
    pub fn is_uniform(self) -> bool {
        matches!(self, Rep::Constant(_) | Rep::Stored(_) | Rep::Scalar(_) | Rep::Splat(_) | Rep::Loaded { .. })
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Cached {
    Restored(i32),
    Vectors(Rep),
    SharedAddress(clif::Value),
}

/// The offset in the workspace of a row for taking vectors apart.
pub fn scratch(row: usize) -> i32 {
    (offset_of!(WorkspaceHeader, scratch) + row * ROW_BYTES) as i32
}

impl Emitter<'_> {
    pub(super) fn rep(&mut self, value: Value) -> Rep {
        self.component(value, 0)
    }

    /// It is never [`Rep::Saved`].
    pub(super) fn component(&mut self, value: Value, component: usize) -> Rep {
        let inst = &self.function[value];
        match inst.op {
            Op::Constant(bits) if inst.ty == Type::BOOL => Rep::Constant((bits as u32).wrapping_neg()),
            Op::Constant(bits) => Rep::Constant(bits as u32),
            Op::Undef => Rep::Constant(0),
            _ => match self.reps[self.first_rep[value] as usize + component] {
                Rep::Saved(offset, shape) => self.cached(Cached::Restored(offset), |this| this.restore(offset, shape)),
                rep => rep,
            },
        }
    }

    pub(super) fn cached(&mut self, key: Cached, make: impl FnOnce(&mut Self) -> Rep) -> Rep {
        let rep = self.cache.get(&key).copied().unwrap_or_else(|| make(self));
        *self.cache.entry(key).or_insert(rep)
    }

    pub(super) fn define(&mut self, value: Value, reps: &[Rep]) {
        self.first_rep[value] = self.reps.len() as u32;
        let outlives = self.analysis.outlives.contains(value);
        for &rep in reps {
            let kept = match rep {
                Rep::Constant(_) | Rep::Stored(_) | Rep::Row(_) => rep,
                _ if !outlives => rep,
                _ if self.analysis.scope(value) == Scope::Draw => {
                    let (word, offset, workspace) = (self.word(rep), self.storage.preamble_result(), self.workspace);
                    self.ins().store(ACCESS, word, workspace, offset);
                    Rep::Stored(offset)
                }
                _ => self.save(rep),
            };
            self.reps.push(kept);
        }
    }

    /// A uniform value as an `i32`. Of any other value, some lane.
    pub(super) fn word(&mut self, rep: Rep) -> clif::Value {
        match rep {
            Rep::Constant(bits) => self.word_constant(bits),
            Rep::Stored(offset) => self.load(WORD, self.workspace, offset),
            Rep::Scalar(flag) if self.type_of(flag) == types::I8 => self.ins().bmask(WORD, flag),
            Rep::Scalar(scalar) | Rep::Loaded { scalar, .. } => scalar,
            _ => {
                let vectors = self.vectors(rep, INTS);
                let first = self.part(vectors, 0, INTS);
                self.ins().extractlane(first, 0)
            }
        }
    }

    /// A uniform boolean as an `i8` that is 0 or 1.
    pub(super) fn flag(&mut self, rep: Rep) -> clif::Value {
        match rep {
            Rep::Scalar(flag) if self.type_of(flag) == types::I8 => flag,
            _ => {
                let word = self.word(rep);
                self.ins().icmp_imm_u(IntCC::NotEqual, word, 0)
            }
        }
    }

    pub(super) fn type_of(&self, value: clif::Value) -> clif::Type {
        self.builder.func.dfg.value_type(value)
    }

    pub(super) fn load(&mut self, ty: clif::Type, address: clif::Value, offset: i32) -> clif::Value {
        self.ins().load(ty, ACCESS, address, offset)
    }

    pub(super) fn load_splat(&mut self, ty: clif::Type, address: clif::Value, offset: i32) -> clif::Value {
        if self.is_wide() {
            // A stand-in. Cranelift would fuse the load and the splat only if the result had a single use.
            let splat = self.ins().uload32x2(ACCESS, address, offset);
            return self.cast(splat, ty);
        }
        let word = self.load(ty.lane_type(), address, offset);
        self.ins().splat(ty, word)
    }

    pub(super) fn load_row(&mut self, address: clif::Value, offset: i32) -> Parts {
        self.each_part(|this, part| this.load(INTS, address, offset + this.part_offset(part)))
    }

    pub(super) fn store_row(&mut self, rep: Rep, address: clif::Value, offset: i32) {
        let vectors = self.vectors(rep, INTS);
        for part in 0..self.parts {
            let vector = match vectors {
                Rep::Vector(parts) => parts[part],
                Rep::Splat(splat) => splat,
                _ => self.part(vectors, part, INTS),
            };
            let offset = offset + self.part_offset(part);
            self.ins().store(ACCESS, vector, address, offset);
        }
    }

    pub(super) fn constant_splat(&mut self, ty: clif::Type, bits: u32) -> clif::Value {
        if bits == 0 || bits == u32::MAX {
            // Cranelift makes these two without memory.
            let constant = self.builder.func.dfg.constants.insert(ConstantData::from(&[bits as u8; 16][..]));
            return self.ins().vconst(ty, constant);
        }
        let offset = self.storage.word(bits);
        self.load_splat(ty, self.data, offset)
    }

    /// One part of a row of constants.
    pub(super) fn constant_part(&mut self, row: [u32; LANES], part: usize) -> clif::Value {
        let offset = self.storage.row(row) + self.part_offset(part);
        self.load(INTS, self.data, offset)
    }

    /// One part of the mask of the lanes whose bit is set.
    pub(super) fn constant_mask(&mut self, bits: u32, part: usize) -> clif::Value {
        self.constant_part(std::array::from_fn(|lane| (bits >> lane & 1).wrapping_neg()), part)
    }

    pub(super) fn cast(&mut self, vector: clif::Value, ty: clif::Type) -> clif::Value {
        if self.type_of(vector) == ty {
            return vector;
        }
        self.ins().bitcast(ty, MemFlagsData::new().with_endianness(Endianness::Little), vector)
    }

    /// Does the work that all parts share, and returns what [`Emitter::part`] takes.
    pub(super) fn vectors(&mut self, rep: Rep, ty: clif::Type) -> Rep {
        match rep {
            Rep::Constant(bits) => Rep::Splat(self.constant_splat(ty, bits)),
            Rep::Stored(offset) => Rep::Splat(self.load_splat(ty, self.workspace, offset)),
            Rep::Scalar(_) => self.cached(Cached::Vectors(rep), |this| {
                let word = this.word(rep);
                Rep::Splat(this.ins().splat(INTS, word))
            }),
            Rep::Loaded { splat, .. } => Rep::Splat(splat),
            Rep::Affine(affine) => self.cached(Cached::Vectors(rep), |this| Rep::Vector(this.affine_vectors(affine))),
            Rep::Saved(offset, shape) => {
                let restored = self.restore(offset, shape);
                self.vectors(restored, ty)
            }
            Rep::Splat(_) | Rep::Vector(_) | Rep::Row(_) => rep,
        }
    }

    pub(super) fn part(&mut self, vectors: Rep, part: usize, ty: clif::Type) -> clif::Value {
        match vectors {
            Rep::Splat(splat) => self.cast(splat, ty),
            Rep::Vector(parts) => self.cast(parts[part], ty),
            Rep::Row(offset) => self.load(ty, self.batch, offset + self.part_offset(part)),
            _ => {
                let vectors = self.vectors(vectors, ty);
                self.part(vectors, part, ty)
            }
        }
    }

    /// All parts, as integers.
    pub(super) fn parts_of(&mut self, rep: Rep) -> Parts {
        let vectors = self.vectors(rep, INTS);
        self.each_part(|this, part| this.part(vectors, part, INTS))
    }

    /// `if mask { a } else { b }` in each lane, on integer vectors.
    pub(super) fn blend(&mut self, mask: clif::Value, a: clif::Value, b: clif::Value) -> clif::Value {
        if self.target.x86 { self.ins().blendv(mask, a, b) } else { self.ins().bitselect(mask, a, b) }
    }

    /// A word with a bit for each lane of a mask.
    pub(super) fn mask_to_bits(&mut self, mask: Parts) -> clif::Value {
        let mut bits = self.ins().vhigh_bits(WORD, mask[0]);
        for (part, &vector) in mask.iter().enumerate().take(self.parts).skip(1) {
            let shift = (part * self.part_lanes()) as i64;
            let more = self.ins().vhigh_bits(WORD, vector);
            let moved = self.ins().ishl_imm_u(more, shift);
            bits = self.ins().bor(bits, moved);
        }
        bits
    }

    pub(super) fn bits_to_mask(&mut self, bits: clif::Value) -> Parts {
        let splat = self.ins().splat(INTS, bits);
        self.each_part(|this, part| {
            let lane_bits = this.constant_part(std::array::from_fn(|lane| 1 << lane), part);
            let own = this.ins().band(splat, lane_bits);
            this.ins().icmp(IntCC::Equal, own, lane_bits)
        })
    }

    /// Picks words from two vectors within each quad. Indices from 4 name the second.
    pub(super) fn quad_shuffle(&mut self, a: clif::Value, b: clif::Value, words: [u8; 4]) -> clif::Value {
        let bytes: [u8; 16] = std::array::from_fn(|byte| 4 * words[byte / 4] + byte as u8 % 4);
        let mask = self.builder.func.dfg.immediates.push(ConstantData::from(&bytes[..]));
        let first = self.cast(a, types::I8X16);
        let second = if a == b { first } else { self.cast(b, types::I8X16) };
        let shuffled = self.ins().shuffle(first, second, mask);
        self.cast(shuffled, INTS)
    }

    /// Builds a 128-bit vector from its lanes, where there is no widener to supply a better way.
    pub(super) fn by_lane(&mut self, mut lane: impl FnMut(&mut Self, u8) -> clif::Value) -> clif::Value {
        let first = lane(self, 0);
        let vector = self.ins().scalar_to_vector(INTS, first);
        (1..4).fold(vector, |vector, index| {
            let word = lane(self, index);
            self.ins().insertlane(vector, word, index)
        })
    }
}
