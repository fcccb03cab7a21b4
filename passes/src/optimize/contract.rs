//! Fuses multiplications into additions, and turns divisions into multiplications by a shared reciprocal. Exact
//! instructions stay. It runs last, because it hides the shapes that the algebraic rules look for.
//!
//! ```text
//! %a * %b + %c         =>   ffma %a, %b, %c
//! %x / %d; %y / %d     =>   %r = 1 / %d; %x * %r; %y * %r
//! ```

use cranelift_entity::{EntitySet, SecondaryMap};
use cranepipe_ir::{AluOp, Scalar, Shader, Stage, Value};

use crate::Context;
use crate::emit::pattern::rules;
use crate::emit::{alu, rewrite};

rules! {
    FUSIONS:
    (FAdd a (FMul b c)) ~> (FFma b c a);
    (FSub a (FMul b c)) ~> (FFma (FNeg b) c a);
    (FSub (FMul a b) c) ~> (FFma a b (FNeg c));
}

/// Whether its reciprocal is within a quarter of a single's last place, so that `k * n * (1 / n)` rounds to `k`.
fn divides_its_multiples(divisor: Scalar) -> bool {
    let reciprocal = Scalar::of(32, 1.0 / divisor.float());
    divisor.size == 32 && (reciprocal.float() * divisor.float() - 1.0).abs() <= f64::from(f32::EPSILON) / 4.0
}

pub fn run(shader: &mut Shader, _: &mut Context) -> bool {
    // Which other divisions are alive depends on the next stage, and a position must not.
    let shares_reciprocals = matches!(shader.stage, Stage::Fragment | Stage::Compute);
    let function = shader.main_mut();
    let mut divisions = SecondaryMap::<Value, u8>::new();
    // `n / n` must not come out just under one where it is rounded down, as in `mod`.
    let mut rounded = EntitySet::new();
    function.body.for_each_inst(&mut |value| match function.as_alu(value) {
        Some((AluOp::FDiv, &[_, divisor])) => divisions[divisor] = divisions[divisor].saturating_add(1),
        Some((AluOp::FFloor | AluOp::FCeil | AluOp::FTrunc | AluOp::FToI, &[quotient])) => _ = rounded.insert(quotient),
        _ => {}
    });
    rewrite(function, |e, value| {
        let (op, args) = e.function.as_alu(value).filter(|_| !e.exact)?;
        let (AluOp::FDiv, &[dividend, divisor]) = (op, args) else { return FUSIONS.apply(e, value) };
        let worthwhile = match e.function.as_scalar(divisor) {
            Some(constant) if rounded.contains(value) => divides_its_multiples(constant),
            Some(constant) => (1e-30..1e30).contains(&constant.float().abs()),
            None => shares_reciprocals && divisions[divisor] > 1 && !rounded.contains(value),
        };
        worthwhile.then(|| {
            let one = e.constant(Scalar::of(e.ty(value).bits, 1.0));
            alu!(e, FMul(dividend, FDiv(one, divisor)))
        })
    })
}
