//! The text form round-trips, and the verifier refuses what it should.

use cranepipe_ir::{Form, Shader, verify};

const EXAMPLE: &str = r#"shader fragment early_fragment_tests
var0 "weights": private [f32; 2] = {1.5, zero}
var1 "maps": opaque [sampled_image f 2d arrayed; 4] binding 0.1
var2 "block": uniform {0: f32x4 stride 16, 64: [u32] stride 4} binding 1.0
var3 "color": output f32x4 at location(0, 0) flat centroid invariant
fn f0 "main"() {
    %0: 32 = loop (%1: 32 = 0, %2: 64 = 0.1:64) source 7 unroll never {
        %3: 1 = ile -4, %1
        if %3 {
            break %1
        }
        %4: 32 = exact fadd %1, 1e-5
        continue %4, undef:64
    }
    %5: deref = variable(var1)
    %6: deref = element %5, %0
    %7: 32x3 = vector 0x80000000, 2.0, %0
    %8: 32x4 = texture(gather(2) f 2d arrayed [texture, sampler, coord]) %6, %6, %7
    barrier
    %9: 32 = subgroup(combine(imin, reduce(4))) %0
    return
}
"#;

#[test]
fn printing_what_was_parsed_gives_the_same_text() {
    let mut shader: Shader = EXAMPLE.parse().unwrap();
    verify(&shader, Form::Closed).unwrap();
    assert_eq!(shader.to_string(), EXAMPLE);
    shader.main_mut().sweep();
    assert_eq!(shader.to_string(), EXAMPLE);
}

#[test]
fn truncated_text_is_an_error() {
    for length in 0..EXAMPLE.len() - 1 {
        assert!(EXAMPLE[..length].parse::<Shader>().is_err(), "{length}");
    }
}

fn check(body: &str, form: Form) -> Result<(), String> {
    let text = format!(
        r#"shader fragment
        var0 "": opaque sampled_image f 1d binding 0.0
        var1 "": private u32
        fn f0 "main"() {{
            %c: 1 = is_helper
            {body}
            return
        }}"#
    );
    verify(&text.parse().unwrap(), form).map_err(|error| error.message)
}

#[test]
fn broken_rules_are_named() {
    let cases = [
        ("%a: 32 = fadd 1.0, 1.0:64", Form::Open, "wrong types"),
        ("%a: 32 = if %c { yield 1 }", Form::Open, "do not match"),
        ("if %c { break }", Form::Open, "outside a loop"),
        ("if %c { %a: 1 = not %c }\ndiscard %a", Form::Open, "does not reach"),
        ("loop () { if %c { break }\n%a: 1 = not %c\nbreak }\ndiscard %a", Form::Open, "does not reach"),
        ("%v: deref = variable(var0)\n%a: 32 = load %v", Form::Open, "another type"),
        ("%a: 32 = fsin 1.0", Form::Lowered, "not native"),
        ("if %c { return }", Form::Lowered, "early return"),
        ("if %c { output(location(0, 0)) 1 }", Form::Lowered, "in control flow"),
        ("%a: 32 = texture(levels f 1d [texture]) undef:deref", Form::Lowered, "no constant slot"),
    ];
    for (body, form, expected) in cases {
        assert!(check(body, form).unwrap_err().contains(expected), "{body}: {:?}", check(body, form));
    }
}

#[test]
fn each_deref_must_point_to_what_its_operand_is_for() {
    let cases = [
        ("%a: 32x4 = texture(sample f 1d [texture, sampler, coord]) %word, %image, 0", "not an image"),
        ("%a: 32x4 = texture(sample f 1d [texture, sampler, coord]) %image, %word, 0", "not a sampler"),
        ("copy %word, %image", "differ in shape"),
    ];
    for (body, expected) in cases {
        let result =
            check(&format!("%image: deref = variable(var0)\n%word: deref = variable(var1)\n{body}"), Form::Open);
        assert!(result.as_ref().is_err_and(|error| error.contains(expected)), "{body}: {result:?}");
    }
}

#[test]
fn a_value_leaves_a_loop_only_in_open_form() {
    let body = "loop () { %a: 1 = not %c\nif %a { break }\ncontinue }\ndiscard %a";
    assert_eq!(check(body, Form::Open), Ok(()));
    assert!(check(body, Form::Closed).is_err());
}
