//! Formulas for what the IR has no operation for, to the precision that Vulkan asks.

use std::f64::consts::{FRAC_PI_2, LN_2, LOG2_E, PI};

use cranepipe_ir::AluOp::*;
use spirv::FPRoundingMode;

use crate::term::{Operand, Term};

/// atan(t) / t as a polynomial in t² on [0, 1], highest power first. The error is below 2e-8.
const ATAN: [f64; 9] = [
    0.002_866_225_7,
    -0.016_165_736_7,
    0.042_909_613_8,
    -0.075_289_64,
    0.106_562_639_3,
    -0.142_088_994_4,
    0.199_935_508_5,
    -0.333_331_452_8,
    1.0,
];

pub fn dot<'t>(a: Term<'t>, b: Term<'t>) -> Term<'t> {
    (1..a.ty().components).fold(a.at(0) * b.at(0), |sum, i| a.at(i).mad(b.at(i), sum))
}

pub fn length(x: Term) -> Term {
    if x.ty().components == 1 { x.abs() } else { dot(x, x).sqrt() }
}

pub fn inverse_sqrt(x: Term) -> Term {
    1.0.like(x) / x.sqrt()
}

pub fn cross<'t>(a: Term<'t>, b: Term<'t>) -> Term<'t> {
    Term::vector([(1, 2), (2, 0), (0, 1)].map(|(i, j)| a.at(i) * b.at(j) - b.at(i) * a.at(j)))
}

pub fn refract<'t>(incident: Term<'t>, normal: Term<'t>, eta: Term<'t>) -> Term<'t> {
    let (cosine, one) = (dot(normal, incident), 1.0.like(eta));
    let k = one - eta * eta * (one - cosine * cosine);
    k.less(0.0).select(0.0, eta * incident - (eta * cosine + k.sqrt()) * normal)
}

pub fn smoothstep<'t>(low: Term<'t>, high: Term<'t>, x: Term<'t>) -> Term<'t> {
    let t = ((x - low) / (high - low)).clamp(0.0, 1.0);
    t * t * t.fma(-2.0, 3.0)
}

fn sign_bit(x: Term) -> Term {
    x & (1u64 << (x.bits() - 1))
}

/// Gives a value that is not negative the sign of another.
pub fn with_sign_of<'t>(magnitude: Term<'t>, sign: Term<'t>) -> Term<'t> {
    magnitude | sign_bit(sign)
}

pub fn is_infinite(x: Term) -> Term {
    x.abs().op(FEq, f64::INFINITY)
}

pub fn exp(x: Term) -> Term {
    (x * LOG2_E).unary(FExp2)
}

pub fn log(x: Term) -> Term {
    nan_if(x.less(0.0), x.unary(FLog2) * LN_2)
}

fn atan_to_one(t: Term) -> Term {
    let square = t * t;
    ATAN[1..].iter().fold(ATAN[0].like(t), |sum, &coefficient| sum.fma(square, coefficient)) * t
}

pub fn atan2<'t>(y: Term<'t>, x: Term<'t>) -> Term<'t> {
    let (across, up) = (x.abs(), y.abs());
    // Two zeros or two infinities have no quotient.
    let if_equal = across.op(FEq, 0.0).select(0.0, 1.0.like(x));
    let angle = atan_to_one(across.op(FEq, up).select(if_equal, across.op(FMin, up) / across.op(FMax, up)));
    let angle = across.less(up).select(FRAC_PI_2.like(x) - angle, angle);
    with_sign_of(x.op(ILt, 0u64).select(PI.like(x) - angle, angle), y)
}

pub fn atan(x: Term) -> Term {
    let (size, one) = (x.abs(), 1.0.like(x));
    let steep = one.less(size);
    let angle = atan_to_one(steep.select(one / size, size));
    with_sign_of(steep.select(FRAC_PI_2.like(x) - angle, angle), x)
}

/// `sqrt(1 - x²)`, without cancellation near ±1.
pub fn cathetus(x: Term) -> Term {
    (-x).fma(x, 1.0).sqrt()
}

pub fn tanh(x: Term) -> Term {
    // From here on the result rounds to 1, and the quotient would end as infinity over infinity.
    let power = exp(10.0.like(x).op(FMin, x.abs()) * 2.0);
    with_sign_of(((power - 1.0) / (power + 1.0)).abs(), x)
}

/// Only exact instructions pay for giving NaN outside their domain.
pub fn nan_if<'t>(outside: Term<'t>, result: Term<'t>) -> Term<'t> {
    if result.is_exact() { outside.select(f64::NAN, result) } else { result }
}

/// The minimum or maximum. In exact instructions, -0 is less than 0.
pub fn extreme<'t>(op: cranepipe_ir::AluOp, a: Term<'t>, b: Term<'t>) -> Term<'t> {
    if a.is_exact() {
        a.op(FEq, b).select(a.op(if op == FMin { Or } else { And }, b), a.op(op, b))
    } else {
        a.op(op, b)
    }
}

/// The minimum or maximum that prefers a number to NaN.
pub fn ignoring_nan<'t>(op: cranepipe_ir::AluOp, a: Term<'t>, b: Term<'t>) -> Term<'t> {
    b.is_nan().select(a, extreme(op, a, b))
}

/// The number of stored mantissa bits, and the exponent's bias.
fn float_format(x: Term) -> (u64, u64) {
    match x.bits() {
        16 => (10, 15),
        32 => (23, 127),
        _ => (52, 1023),
    }
}

/// The significand and the 32-bit exponent. Denormals count as zero, which Vulkan allows.
pub fn frexp(x: Term) -> [Term; 2] {
    let (mantissa, bias) = float_format(x);
    let exponent = (x.abs() >> mantissa).resize_unsigned(32);
    let is_zero = exponent.op(IEq, 0u64);
    let significand = (x & ((1u64 << mantissa) - 1)) | ((bias - 1) << mantissa);
    [with_sign_of(is_zero.select(0u64, significand), x), is_zero.select(0u64, exponent.op(ISub, bias - 1))]
}

/// Three factors reach from the greatest float to zero. The strongest comes last, so that only its product is rounded.
pub fn ldexp<'t>(x: Term<'t>, exponent: Term<'t>) -> Term<'t> {
    let (mantissa, bias) = float_format(x);
    let limited = |exponent: Term<'t>| exponent.op(IMax, (bias - 1).wrapping_neg()).op(IMin, bias);
    let power = |exponent: Term<'t>| exponent.op(IAdd, bias).resize_unsigned(x.ty().bits) << mantissa;
    let exponent = exponent.convert(IToI, exponent.ty().bits.max(32));
    let last = limited(exponent);
    let rest = exponent.op(ISub, last);
    let middle = limited(rest);
    x * power(limited(rest.op(ISub, middle))) * power(middle) * power(last)
}

/// The fraction and the whole part.
pub fn modf(x: Term) -> [Term; 2] {
    let whole = x.unary(FTrunc);
    [with_sign_of(is_infinite(x).select(0.0, (x - whole).abs()), x), whole]
}

/// Converts a float to another size. Where the nearest lies on the wrong side, its neighbour is taken.
pub fn round_to(x: Term, bits: u8, mode: Option<FPRoundingMode>) -> Term {
    let nearest = x.convert(FToF, bits);
    let widened = || nearest.convert(FToF, x.ty().bits);
    let is_wrong = match mode {
        Some(FPRoundingMode::RTZ) => x.abs().less(widened().abs()),
        Some(FPRoundingMode::RTP) => widened().less(x),
        Some(FPRoundingMode::RTN) => x.less(widened()),
        _ => return nearest,
    };
    let step = x.abs().less(widened().abs()).select(u64::MAX, 1u64.like(nearest));
    is_wrong.select(nearest.op(IAdd, step), nearest)
}

pub fn quantize_to_half(x: Term) -> Term {
    let smallest_normal = 1.0 / 16384.0;
    let rounded = x.convert(FToF, 16).convert(FToF, x.ty().bits);
    rounded.abs().less(smallest_normal).select(sign_bit(x), rounded)
}

/// The same bits in components of another size, low parts first.
pub fn bitcast(x: Term, bits: u8) -> Term {
    let from = x.ty().bits;
    if from > bits {
        let parts = x.scalars().flat_map(|scalar| (0..from / bits).map(move |i| scalar >> u64::from(i * bits)));
        return Term::vector(parts.map(|part| part.resize_unsigned(bits)));
    }
    let ratio = bits / from;
    Term::vector((0..x.ty().components / ratio).map(|first| {
        let part = |i| x.at(first * ratio + i).resize_unsigned(bits);
        (1..ratio).fold(part(0), |word, i| word | (part(i) << u64::from(i * from)))
    }))
}

fn norm_scale(bits: u64, signed: bool) -> f64 {
    ((1u64 << (bits - u64::from(signed))) - 1) as f64
}

pub fn pack_norm(x: Term, signed: bool) -> Term {
    let bits = 32 / u64::from(x.ty().components);
    let scaled = x.clamp(if signed { -1.0 } else { 0.0 }, 1.0) * norm_scale(bits, signed);
    let fields = scaled.unary(FRoundEven).convert(FToI, 32) & ((1u64 << bits) - 1);
    fields.map(|i, field| field << (u64::from(i) * bits)).reduce(Or)
}

pub fn unpack_norm(x: Term, components: u64, signed: bool) -> Term {
    let bits = 32 / components;
    let topmost = Term::vector((1..=components).map(|i| x << (32 - i * bits)));
    let scaled = topmost.op(if signed { IShr } else { UShr }, 32 - bits).convert(IToF, 32) / norm_scale(bits, signed);
    if signed { scaled.op(FMax, -1.0) } else { scaled }
}

pub fn find_lsb(x: Term) -> Term {
    (x & x.unary(INeg)).unary(UFindMsb)
}

pub fn extract_field<'t>(x: Term<'t>, offset: Term<'t>, count: Term<'t>, signed: bool) -> Term<'t> {
    let unused = x.bits().like(count).op(ISub, count);
    let field = (x << unused.op(ISub, offset)).op(if signed { IShr } else { UShr }, unused);
    count.op(IEq, 0u64).select(0u64, field)
}

pub fn insert_field<'t>(base: Term<'t>, field: Term<'t>, offset: Term<'t>, count: Term<'t>) -> Term<'t> {
    let ones = u64::MAX.like(base.at(0));
    let mask = count.op(ULt, base.bits()).select(!(ones << count), ones) << offset;
    (base & !mask) | ((field << offset) & mask)
}

/// The determinant of the matrix that these rows and columns make.
fn minor<'t>(matrix: &[Term<'t>], rows: &[u8], columns: &[u8]) -> Term<'t> {
    let entry = |row: u8| matrix[columns[0] as usize].at(row);
    if let [row] = *rows {
        return entry(row);
    }
    let product = |row: u8| entry(row) * minor(matrix, &without(rows, row), &columns[1..]);
    (1..rows.len()).fold(product(rows[0]), |sum, i| sum.op(if i % 2 == 0 { FAdd } else { FSub }, product(rows[i])))
}

fn without(indices: &[u8], omitted: u8) -> smallvec::SmallVec<[u8; 4]> {
    indices.iter().copied().filter(|&index| index != omitted).collect()
}

pub fn determinant<'t>(matrix: &[Term<'t>]) -> Term<'t> {
    let all = &[0, 1, 2, 3][..matrix.len()];
    minor(matrix, all, all)
}

/// The columns of the inverse.
pub fn inverse<'t>(matrix: &[Term<'t>]) -> crate::term::Terms<'t> {
    let all = &[0, 1, 2, 3][..matrix.len()];
    let cofactor = |row: u8, column: u8| {
        let minor = minor(matrix, &without(all, row), &without(all, column));
        if (row + column).is_multiple_of(2) { minor } else { -minor }
    };
    let adjugate: crate::term::Terms =
        all.iter().map(|&row| matrix[0].map(|column, _| cofactor(row, column))).collect();
    let determinant = dot(matrix[0], Term::vector(adjugate.iter().map(|column| column.at(0))));
    let scale = 1.0.like(determinant) / determinant;
    adjugate.iter().map(|&column| column * scale).collect()
}
