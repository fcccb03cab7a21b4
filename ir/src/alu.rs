//! Arithmetic that works on each component alone. Operands and result have the same number of components.
//!
//! One table gives each operation its name, its types, its properties and its value.

use crate::{Scalar, Type};

/// The components that an operand or a result may have. All but [`Shape::Bool`], [`Shape::Word`] and
/// [`Shape::Chosen`] have the same size within one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Float,
    Int,
    /// An integer, a float's bits or a boolean.
    Any,
    Bool,
    /// An integer of 32 bits.
    Word,
    /// A conversion's result, of any size.
    Chosen,
}

/// A row of the opcode table.
#[derive(Debug)]
pub struct AluInfo {
    pub name: &'static str,
    pub operands: &'static [Shape],
    pub result: Shape,
    /// The first two operands can trade places.
    pub commutative: bool,
    /// The back end implements it. The passes express the others by these.
    pub native: bool,
    /// Roughly how many instructions it becomes.
    pub cost: u8,
}

const COMMUTES: u8 = 1;
const EXPANDED: u8 = 2;

macro_rules! alu_ops {
    ($size:ident; $($(#[$doc:meta])* $op:ident $name:literal ($($arg:ident: $shape:ident),+) $result:ident
        [$($flag:ident)*] $cost:literal $(=> $value:expr)?;)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum AluOp {
            $($(#[$doc])* $op,)+
        }

        static TABLE: [AluInfo; AluOp::ALL.len()] = [$(AluInfo {
            name: $name,
            operands: &[$(Shape::$shape),+],
            result: Shape::$result,
            commutative: (0 $(| $flag)*) & COMMUTES != 0,
            native: (0 $(| $flag)*) & EXPANDED == 0,
            cost: $cost,
        }),+];

        impl AluOp {
            pub const ALL: &[AluOp] = &[$(AluOp::$op),+];

            /// The result, of `size` bits. The transcendental functions have none: their expansions define them.
            pub fn evaluate(self, $size: u8, operands: &[Scalar]) -> Option<Scalar> {
                match (self, operands) {
                    $((AluOp::$op, &[$($arg),+]) => alu_ops!(@value $size $($value)?),)+
                    _ => None,
                }
            }
        }
    };
    (@value $size:ident) => { None };
    (@value $size:ident $value:expr) => { Some(Scalar::of($size, $value)) };
}

alu_ops! {
    size;
    FAdd "fadd" (a: Float, b: Float) Float [COMMUTES] 1 => a.float() + b.float();
    FSub "fsub" (a: Float, b: Float) Float [] 1 => a.float() - b.float();
    FMul "fmul" (a: Float, b: Float) Float [COMMUTES] 1 => a.float() * b.float();
    FDiv "fdiv" (a: Float, b: Float) Float [] 4 => a.float() / b.float();
    /// `a * b + c`, rounded once.
    FFma "ffma" (a: Float, b: Float, c: Float) Float [COMMUTES] 1 => a.fused_multiply_add(b, c);
    FNeg "fneg" (a: Float) Float [] 1 => a.bits ^ a.sign_bit();
    FAbs "fabs" (a: Float) Float [] 1 => a.bits & !a.sign_bit();
    /// `if a < b { a } else { b }`
    FMin "fmin" (a: Float, b: Float) Float [] 1 => if a.float() < b.float() { a.bits } else { b.bits };
    /// `if a > b { a } else { b }`
    FMax "fmax" (a: Float, b: Float) Float [] 1 => if a.float() > b.float() { a.bits } else { b.bits };
    FSqrt "fsqrt" (a: Float) Float [] 4 => a.float().sqrt();
    FFloor "ffloor" (a: Float) Float [] 1 => a.float().floor();
    FCeil "fceil" (a: Float) Float [] 1 => a.float().ceil();
    FTrunc "ftrunc" (a: Float) Float [] 1 => a.float().trunc();
    FRoundEven "fround_even" (a: Float) Float [] 1 => a.float().round_ties_even();
    FEq "feq" (a: Float, b: Float) Bool [COMMUTES] 1 => a.float() == b.float();
    /// True if either side is NaN, unlike the other comparisons.
    FNe "fne" (a: Float, b: Float) Bool [COMMUTES] 1 => a.float() != b.float();
    FLt "flt" (a: Float, b: Float) Bool [] 1 => a.float() < b.float();
    FLe "fle" (a: Float, b: Float) Bool [] 1 => a.float() <= b.float();
    FSin "fsin" (_a: Float) Float [EXPANDED] 12;
    FCos "fcos" (_a: Float) Float [EXPANDED] 12;
    FExp2 "fexp2" (_a: Float) Float [EXPANDED] 12;
    FLog2 "flog2" (_a: Float) Float [EXPANDED] 18;
    FPow "fpow" (_a: Float, _b: Float) Float [EXPANDED] 28;
    IAdd "iadd" (a: Int, b: Int) Int [COMMUTES] 1 => a.bits.wrapping_add(b.bits);
    ISub "isub" (a: Int, b: Int) Int [] 1 => a.bits.wrapping_sub(b.bits);
    IMul "imul" (a: Int, b: Int) Int [COMMUTES] 2 => a.bits.wrapping_mul(b.bits);
    IMulHigh "imul_high" (a: Int, b: Int) Int [COMMUTES] 5 => ((a.signed() as i128 * b.signed() as i128) >> size) as i64;
    UMulHigh "umul_high" (a: Int, b: Int) Int [COMMUTES] 5 => ((a.bits as u128 * b.bits as u128) >> size) as u64;
    INeg "ineg" (a: Int) Int [] 1 => a.bits.wrapping_neg();
    IAbs "iabs" (a: Int) Int [] 1 => a.signed().unsigned_abs();
    IMin "imin" (a: Int, b: Int) Int [COMMUTES] 1 => a.signed().min(b.signed());
    IMax "imax" (a: Int, b: Int) Int [COMMUTES] 1 => a.signed().max(b.signed());
    UMin "umin" (a: Int, b: Int) Int [COMMUTES] 1 => a.bits.min(b.bits);
    UMax "umax" (a: Int, b: Int) Int [COMMUTES] 1 => a.bits.max(b.bits);
    And "and" (a: Any, b: Any) Any [COMMUTES] 1 => a.bits & b.bits;
    Or "or" (a: Any, b: Any) Any [COMMUTES] 1 => a.bits | b.bits;
    Xor "xor" (a: Any, b: Any) Any [COMMUTES] 1 => a.bits ^ b.bits;
    Not "not" (a: Any) Any [] 1 => !a.bits;
    /// Shift counts are taken modulo the size of the operand.
    Shl "shl" (a: Int, b: Word) Int [] 1 => a.bits << (b.bits % u64::from(size));
    IShr "ishr" (a: Int, b: Word) Int [] 1 => a.signed() >> (b.bits % u64::from(size));
    UShr "ushr" (a: Int, b: Word) Int [] 1 => a.bits >> (b.bits % u64::from(size));
    IEq "ieq" (a: Any, b: Any) Bool [COMMUTES] 1 => a.bits == b.bits;
    INe "ine" (a: Any, b: Any) Bool [COMMUTES] 1 => a.bits != b.bits;
    ILt "ilt" (a: Int, b: Int) Bool [] 1 => a.signed() < b.signed();
    ILe "ile" (a: Int, b: Int) Bool [] 1 => a.signed() <= b.signed();
    ULt "ult" (a: Int, b: Int) Bool [] 1 => a.bits < b.bits;
    ULe "ule" (a: Int, b: Int) Bool [] 1 => a.bits <= b.bits;
    /// Like the next three, it takes a divisor of zero for one.
    IDiv "idiv" (a: Int, b: Int) Int [EXPANDED] 24 => a.signed().checked_div(b.signed()).unwrap_or(a.signed());
    UDiv "udiv" (a: Int, b: Int) Int [EXPANDED] 20 => a.bits / b.bits.max(1);
    /// The remainder, with the sign of the dividend.
    IRem "irem" (a: Int, b: Int) Int [EXPANDED] 24 => a.signed().checked_rem(b.signed()).unwrap_or(0);
    URem "urem" (a: Int, b: Int) Int [EXPANDED] 20 => a.bits % b.bits.max(1);
    BitCount "bit_count" (a: Int) Word [EXPANDED] 12 => u64::from(a.bits.count_ones());
    BitReverse "bit_reverse" (a: Int) Int [EXPANDED] 22 => a.bits.reverse_bits() >> (64 - size);
    /// The position of the highest set bit, or -1.
    UFindMsb "ufind_msb" (a: Int) Word [EXPANDED] 8 => 63 - i64::from(a.bits.leading_zeros());
    /// `if a { b } else { c }`
    Select "select" (a: Bool, b: Any, c: Any) Any [] 1 => if a.bits != 0 { b.bits } else { c.bits };
    /// Rounds toward zero. NaN and values out of range give the most negative integer. A result of 8 or 16 bits is the
    /// low part of that of 32 bits.
    FToI "ftoi" (a: Float) Chosen [] 1 => crate::scalar::float_to_signed(a.float(), size);
    FToU "ftou" (a: Float) Chosen [EXPANDED] 5 => crate::scalar::float_to_unsigned(a.float(), size);
    IToF "itof" (a: Int) Chosen [] 1 => crate::scalar::integer_to_float(a.signed().into(), size);
    UToF "utof" (a: Int) Chosen [EXPANDED] 5 => crate::scalar::integer_to_float(a.bits.into(), size);
    FToF "ftof" (a: Float) Chosen [EXPANDED] 12 => crate::scalar::float_to_float(a.float(), size);
    /// Truncates, or extends by the sign.
    IToI "itoi" (a: Int) Chosen [EXPANDED] 1 => a.signed();
    /// Truncates, or extends by zeros.
    UToU "utou" (a: Int) Chosen [EXPANDED] 1 => a.bits;
}

impl AluOp {
    #[inline]
    pub fn info(self) -> &'static AluInfo {
        &TABLE[self as usize]
    }

    /// Whether the back end implements it.
    #[inline]
    pub fn is_native(self) -> bool {
        self.info().native
    }

    /// The operand that has the instruction's common size.
    #[inline]
    pub fn sized_operand(self) -> usize {
        usize::from(self == AluOp::Select)
    }

    /// The type of the result, given that of the [sized operand](AluOp::sized_operand). A conversion keeps the size.
    #[inline]
    pub fn result_type(self, sized: Type) -> Type {
        self.info().result.of(sized)
    }
}

impl Shape {
    /// The type in an instruction whose sized operand has type `sized`.
    #[inline]
    pub fn of(self, sized: Type) -> Type {
        match self {
            Shape::Bool => Type { bits: 1, ..sized },
            Shape::Word => Type { bits: 32, ..sized },
            _ => sized,
        }
    }

    pub fn allows(self, bits: u8) -> bool {
        match self {
            Shape::Float => matches!(bits, 16 | 32 | 64),
            Shape::Int | Shape::Chosen => matches!(bits, 8 | 16 | 32 | 64),
            Shape::Any => matches!(bits, 1 | 8 | 16 | 32 | 64),
            Shape::Bool => bits == 1,
            Shape::Word => bits == 32,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::AluOp::*;
    use crate::Scalar;

    #[test]
    fn edge_cases_evaluate_as_documented() {
        let float = |value: f32| u64::from(value.to_bits());
        let cases = [
            (IDiv, &[0x8000_0000, 0xffff_ffff][..], 0x8000_0000),
            (IDiv, &[7, 0], 7),
            (IRem, &[-7i32 as u32 as u64, 2], 0xffff_ffff),
            (IShr, &[0x8000_0000, 33], 0xc000_0000),
            (UMulHigh, &[0xffff_ffff, 0xffff_ffff], 0xffff_fffe),
            (UFindMsb, &[0], 0xffff_ffff),
            (BitReverse, &[6], 0x6000_0000),
            (FToI, &[float(f32::NAN)], 0x8000_0000),
            (FToU, &[float(3e9)], 3_000_000_000),
            (UToF, &[0xffff_ffff], float(4_294_967_296.0)),
            (FMin, &[float(f32::NAN), float(2.0)], float(2.0)),
            (FRoundEven, &[float(2.5)], float(2.0)),
            (FFma, &[float(4097.0), float(4097.0), float(-16_785_408.0)], float(1.0)),
        ];
        for (op, operands, expected) in cases {
            let operands: Vec<_> = operands.iter().map(|&bits| Scalar { size: 32, bits }).collect();
            assert_eq!(op.evaluate(32, &operands).unwrap().bits, expected, "{op:?}");
        }
    }
}
