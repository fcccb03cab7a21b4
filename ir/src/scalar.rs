//! One constant component, and its readings as a number.

use half::f16;

use crate::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scalar {
    /// How many bits it has.
    pub size: u8,
    /// Extended by zeros.
    pub bits: u64,
}

/// A number that can be rounded or truncated to a component's size.
pub trait Encode {
    fn encode(self, size: u8) -> u64;
}

impl Encode for u64 {
    fn encode(self, size: u8) -> u64 {
        self & Type::scalar(size).mask()
    }
}

impl Encode for i64 {
    fn encode(self, size: u8) -> u64 {
        (self as u64).encode(size)
    }
}

impl Encode for bool {
    fn encode(self, _: u8) -> u64 {
        self.into()
    }
}

impl Encode for f64 {
    fn encode(self, size: u8) -> u64 {
        match size {
            // The back end computes halves as singles, so they round twice here too.
            16 => f16::from_f32(self as f32).to_bits().into(),
            32 => (self as f32).to_bits().into(),
            _ => self.to_bits(),
        }
    }
}

impl Scalar {
    pub fn of(size: u8, number: impl Encode) -> Scalar {
        Scalar { size, bits: number.encode(size) }
    }

    #[inline]
    pub fn signed(self) -> i64 {
        (self.bits as i64) << (64 - self.size) >> (64 - self.size)
    }

    /// Exact. One basic operation on two such values, rounded to their size, is rounded correctly.
    #[inline]
    pub fn float(self) -> f64 {
        match self.size {
            16 => f16::from_bits(self.bits as u16).to_f64(),
            32 => f32::from_bits(self.bits as u32).into(),
            _ => f64::from_bits(self.bits),
        }
    }

    pub fn sign_bit(self) -> u64 {
        1 << (self.size - 1)
    }

    pub(crate) fn fused_multiply_add(self, factor: Scalar, addend: Scalar) -> f64 {
        match self.size {
            64 => self.float().mul_add(factor.float(), addend.float()),
            _ => (self.float() as f32).mul_add(factor.float() as f32, addend.float() as f32).into(),
        }
    }
}

/// The first float past the signed integers that a conversion to `size` bits goes through.
fn signed_limit(size: u8) -> f64 {
    (1u64 << (size.max(32) - 1)) as f64
}

pub(crate) fn float_to_signed(value: f64, size: u8) -> i64 {
    let limit = signed_limit(size);
    if value.abs() < limit { value as i64 } else { -limit as i64 }
}

pub(crate) fn float_to_unsigned(value: f64, size: u8) -> i64 {
    let limit = signed_limit(size);
    if value >= limit { float_to_signed(value - limit, size) ^ -limit as i64 } else { float_to_signed(value, size) }
}

/// On the way to a half, a single's last bit stands for all below it, so that the value is rounded once.
pub(crate) fn float_to_float(value: f64, size: u8) -> f64 {
    const DROPPED: u64 = (1 << 29) - 1;
    let bits = value.to_bits();
    if size == 16 && bits & DROPPED != 0 { f64::from_bits(bits & !DROPPED | (DROPPED + 1)) } else { value }
}

pub(crate) fn integer_to_float(value: i128, size: u8) -> f64 {
    if size == 64 { value as f64 } else { (value as f32).into() }
}
