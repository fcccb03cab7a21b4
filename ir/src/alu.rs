//! Arithmetic that works on each component alone. Operands and result have the same number of components.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AluOp {
    FAdd,
    FSub,
    FMul,
    FDiv,
    /// `a * b + c`, rounded once.
    FFma,
    FNeg,
    FAbs,
    /// `if a < b { a } else { b }`
    FMin,
    /// `if a > b { a } else { b }`
    FMax,
    FSqrt,
    FFloor,
    FCeil,
    FTrunc,
    FRoundEven,
    FEq,
    /// True if either side is NaN, unlike the other comparisons.
    FNe,
    FLt,
    FLe,
    FSin,
    FCos,
    FExp2,
    FLog2,
    FPow,
    IAdd,
    ISub,
    IMul,
    IMulHigh,
    UMulHigh,
    INeg,
    IAbs,
    IMin,
    IMax,
    UMin,
    UMax,
    /// Like the next three, `IEq`, `INe` and `Select`, it takes booleans too.
    And,
    Or,
    Xor,
    Not,
    /// Shift counts have 32 bits, and are taken modulo the size of the operand.
    Shl,
    IShr,
    UShr,
    IEq,
    INe,
    ILt,
    ILe,
    ULt,
    ULe,
    IDiv,
    UDiv,
    /// The remainder, with the sign of the dividend.
    IRem,
    URem,
    /// Its result has 32 bits.
    BitCount,
    BitReverse,
    /// The position of the highest set bit, or -1. Its result has 32 bits.
    UFindMsb,
    /// `if a { b } else { c }`
    Select,
    /// Rounds toward zero. NaN and values out of range give the most negative integer.
    FToI,
    FToU,
    IToF,
    UToF,
    FToF,
    /// Truncates, or extends by the sign.
    IToI,
    /// Truncates, or extends by zeros.
    UToU,
}

impl AluOp {
    /// Whether the back end implements it. The passes express the others by these.
    pub fn is_native(self) -> bool {
        use AluOp::*;
        !matches!(self, FSin | FCos | FExp2 | FLog2 | FPow | IDiv | UDiv | IRem | URem)
            && !matches!(self, BitCount | BitReverse | UFindMsb | FToU | UToF | FToF | IToI | UToU)
    }
}
