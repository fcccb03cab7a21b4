//! The expansions against the host's arithmetic, to the precision of Vulkan's "Precision and Operation of SPIR-V
//! Instructions".

use cranepipe_ir::Shader;
use cranepipe_reference::Machine;
use fastrand::Rng;

use crate::glsl::{location, lowered};

/// Lowers a body that computes `%r` from `%a` and `%b`.
fn compile(a: &str, body: &str) -> Shader {
    let input = |location| format!("input(location({location}, 0), perspective, center)");
    let a = if a.is_empty() { input(0) } else { format!("move {a}") };
    let text = format!(
        "shader vertex\nfn f0 \"main\"() {{\n%a: 32 = {a}\n%b: 32 = {}\n{body}\noutput(location(0, 0)) %r\nreturn }}",
        input(1)
    );
    lowered(&text.parse().unwrap()).0
}

fn run(shader: &Shader, a: u32, b: u32) -> u32 {
    let mut machine = Machine { inputs: [(location(0, 0), a), (location(1, 0), b)].into(), ..Machine::default() };
    machine.run(shader);
    machine.outputs.get(&location(0, 0)).copied().unwrap_or(0)
}

fn function(body: &str) -> impl Fn(f32, f32) -> f32 + use<> {
    let shader = compile("", &format!("%r: 32 = {body}"));
    move |a, b| f32::from_bits(run(&shader, a.to_bits(), b.to_bits()))
}

fn ulp(value: f64) -> f64 {
    f64::from((value as f32).abs().next_up() - (value as f32).abs())
}

#[test]
fn transcendental_functions_are_precise() {
    let [sin, cos, exp2, log2, pow] = ["fsin %a", "fcos %a", "fexp2 %a", "flog2 %a", "fpow %a, %b"].map(function);
    let mut random = Rng::with_seed(1);
    let close = |actual: f32, expected: f64, bound: f64| {
        assert!((f64::from(actual) - expected).abs() <= bound, "{actual} {expected}")
    };
    for _ in 0..3000 {
        let x = (random.f32() - 0.5) * [0.01, 7.0, 250.0][random.usize(..3)];
        let wide = f64::from(x);
        close(sin(x, 0.0), wide.sin(), 2e-7);
        close(cos(x, 0.0), wide.cos(), 2e-7);
        close(exp2(x, 0.0), wide.exp2(), 3.0 * ulp(wide.exp2()));
        let positive = x.exp2();
        let logarithm = f64::from(positive).log2();
        close(
            log2(positive, 0.0),
            logarithm,
            if logarithm.abs() <= 1.0 { 2f64.powi(-21) } else { 3.0 * ulp(logarithm) },
        );
        let (base, exponent) = (random.f32() + 0.1, random.f32() * 8.0);
        let power = f64::from(base).powf(exponent.into());
        close(pow(base, exponent), power, 4e-6 * power);
    }
    assert_eq!(
        [sin(0.0, 0.0), cos(0.0, 0.0), exp2(10.0, 0.0), log2(1024.0, 0.0), pow(0.0, 0.1), pow(0.0, 0.0)],
        [0.0, 1.0, 1024.0, 10.0, 0.0, 1.0]
    );
    assert_eq!([exp2(200.0, 0.0), exp2(-200.0, 0.0), log2(0.0, 0.0)], [f32::INFINITY, 0.0, f32::NEG_INFINITY]);
    assert_eq!(
        [log2(f32::INFINITY, 0.0), pow(f32::INFINITY, 1e-30), log2(f32::MAX, 0.0)],
        [f32::INFINITY, f32::INFINITY, 128.0]
    );
    assert!(log2(f32::NAN, 0.0).is_nan());
    assert!(sin(1e30, 0.0).abs() <= 1.0);
    assert_eq!([function("fpow %a, 5.0")(3.0, 0.0), function("fpow %a, -1.5")(4.0, 0.0)], [243.0, 0.125]);
}

#[test]
fn folding_gives_the_bits_that_running_gives() {
    for op in ["fsin %a", "fcos %a", "fexp2 %a", "flog2 %a", "fpow %a, 2.2"] {
        let body = format!("%r: 32 = {op}");
        let folded = compile("1.2345", &body);
        assert_eq!(folded.main().body.nodes.len(), 1);
        assert_eq!(run(&folded, 0, 0), run(&compile("", &body), 1.2345f32.to_bits(), 0));
    }
}

#[test]
fn division_is_exact() {
    let mut random = Rng::with_seed(2);
    let mut number = move || (random.u32(..) >> random.u32(..32)).wrapping_mul([1, u32::MAX][random.usize(..2)]);
    type Expected = fn(u32, u32) -> u32;
    let operations: [(&str, Expected); 4] = [
        ("udiv", |a, b| a / b),
        ("urem", |a, b| a % b),
        ("idiv", |a, b| (a as i32).wrapping_div(b as i32) as u32),
        ("irem", |a, b| (a as i32).wrapping_rem(b as i32) as u32),
    ];
    for (op, expected) in operations {
        let general = compile("", &format!("%r: 32 = {op} %a, %b"));
        for divisor in [1, 3, 7, 10, 641, 1 << 31, u32::MAX].into_iter().chain([(); 40].map(|()| number().max(1))) {
            let by_constant = compile("", &format!("%r: 32 = {op} %a, {divisor}"));
            let multiple = u32::MAX / divisor * divisor;
            for dividend in [0, multiple, multiple - 1, u32::MAX, 1 << 31, (1 << 31) - 1]
                .into_iter()
                .chain([(); 10].map(|()| number()))
            {
                let results = [&general, &by_constant].map(|shader| run(shader, dividend, divisor));
                assert_eq!(results, [expected(dividend, divisor); 2], "{op} {dividend} {divisor}");
            }
        }
    }
}

#[test]
fn halves_convert_as_the_host_converts_them() {
    let narrow = compile("", "%h: 16 = ftof %a\n%r: 32 = utou %h");
    let widen = compile("", "%h: 16 = utou %a\n%r: 32 = ftof %h");
    for bits in (0..=u16::MAX).step_by(61).chain([1, 0x3ff, 0x400, 0x7bff, 0x7c00, 0xfc00]) {
        let single = half::f16::from_bits(bits).to_f32();
        let widened = f32::from_bits(run(&widen, bits.into(), 0));
        assert!(widened.to_bits() == single.to_bits() || widened.is_nan() && single.is_nan());
        for nearby in [0, 0xfff, 0x1000, 0x1001]
            .map(|step| f32::from_bits(single.to_bits() + step))
            .into_iter()
            .filter(|x| !x.is_nan())
        {
            assert_eq!(run(&narrow, nearby.to_bits(), 0), u32::from(half::f16::from_f32(nearby).to_bits()), "{nearby}");
        }
    }
}

#[test]
fn a_double_is_rounded_to_a_half_only_once() {
    let body = "%x: 64 = ftof %a\n%y: 64 = ftof %b\n%sum: 64 = fadd %x, %y\n%h: 16 = ftof %sum\n%r: 32 = utou %h";
    // Halfway between 1 and the next half, and a little to either side.
    let rounded = [-1e-12, 0.0, 1e-12f32].map(|nudge| run(&compile("", body), 0x3f80_1000, nudge.to_bits()));
    assert_eq!(rounded, [0x3c00, 0x3c00, 0x3c01]);
}
