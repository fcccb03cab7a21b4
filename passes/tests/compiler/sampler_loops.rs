//! Loops over arrays of samplers unroll in every shape, and give what the loop written out gives.

use cranepipe_ir::Shader;
use cranepipe_passes::Reason;
use cranepipe_reference::Machine;

use crate::glsl::{location, lowered, translate};

const DECLARATIONS: &str = "
    layout(binding = 0) uniform sampler2D tex[100];
    layout(binding = 1) uniform sampler2D grid[3][2];
    layout(binding = 2) uniform texture2D images[4];
    layout(binding = 3) uniform sampler samplers[2];
    layout(constant_id = 0) const int COUNT = 5;
    layout(location = 0) in vec2 uv;
    layout(location = 1) flat in int n;
    layout(location = 0) out vec4 c;
    const int table[20] = int[](7, 3, 9, 1, 0, 2, 4, 4, 8, 6, 7, 3, 9, 1, 0, 2, 4, 4, 8, 6);
    #define T(i) texture(tex[i], uv)
    vec4 pick(int i) { if (i < 0) return vec4(0); return T(2 * i + 1); }
    vec4 fetch(sampler2D s) { return texture(s, uv); }";

fn shaders(body: &str) -> [Shader; 2] {
    translate("frag", &format!("{DECLARATIONS}\nvoid main() {{ c = vec4(0); {body} }}"))
}

/// The colours for several inputs.
fn colours(shader: &Shader) -> Vec<Machine> {
    let run = |n: u32| {
        let mut machine = Machine::default();
        machine.inputs.extend([(location(0, 0), (n as f32 / 16.0).to_bits()), (location(1, 0), n)]);
        machine.run(shader);
        machine
    };
    (0..11).map(run).collect()
}

/// `statement` with each of the numbers in place of `#`.
fn each(numbers: impl IntoIterator<Item = u32>, statement: &str) -> String {
    numbers.into_iter().map(|number| statement.replace('#', &number.to_string())).collect()
}

#[test]
fn every_shape_unrolls() {
    let sum = "c += T(#);";
    let shapes = [
        ("for (int i = 0; i < 40; i++) c += T(i);", each(0..40, sum), 40),
        ("for (int i = 5; i >= 0; i--) c += T(i);", each((0..6).rev(), sum), 6),
        ("for (int i = 1; 9 > i; i += 2) c += T(i);", each([1, 3, 5, 7], sum), 4),
        ("for (uint i = 3u; i != ~0u; i--) c += T(i);", each([3, 2, 1, 0], sum), 4),
        ("for (float f = 0.0; f < 1.0; f += 0.25) c += T(int(f * 8.0));", each([0, 2, 4, 6], sum), 4),
        ("for (int i = 1; i < 90; i *= 3) c += T(i);", each([1, 3, 9, 27, 81], sum), 5),
        ("for (int i = 64; i > 1; i >>= 2) c += T(i);", each([64, 16, 4], sum), 3),
        ("int i = 0; do { c += T(i); } while (++i < 4);", each(0..4, sum), 4),
        ("for (int i = 0;; i++) { if (i < 3) c += T(i); else break; }", each(0..3, sum), 3),
        ("for (int i = 0; !(i >= 4) && n != 2; i++) c += T(i);", format!("if (n != 2) {{ {} }}", each(0..4, sum)), 4),
        (
            "for (int i = 0; i < 6 && T(i).x < 0.8; i++) c += 1.0;",
            each(0..6, "if (T(#).x >= 0.8) return; c += 1.0;"),
            6,
        ),
        (
            "for (int i = 0; i < 60; i++) { c += T(i); if (c.x > 9.0) break; }",
            each(0..60, "c += T(#); if (c.x > 9.0) return;"),
            60,
        ),
        (
            "for (int i = 0; i < 6; i++) { vec4 t = T(i); if (t.x > 0.5) continue; c += t; }",
            each(0..6, "if (T(#).x <= 0.5) c += T(#);"),
            6,
        ),
        (
            "int i = 0; do { vec4 t = T(i); if (t.x > 0.5) continue; c += t; } while (++i < 6);",
            each(0..6, "if (T(#).x <= 0.5) c += T(#);"),
            6,
        ),
        (
            "for (int i = 0; i < 6; i++) { c += T(i); if (c.y > 1.5) return; } c *= 2.0;",
            each(0..6, "c += T(#); if (c.y > 1.5) return;") + "c *= 2.0;",
            6,
        ),
        (
            "for (int i = 0; i < 4; i++) switch (i) { case 1: continue; case 2: c *= 2.0; default: c += T(i); }",
            "c += T(0); c *= 2.0; c += T(2); c += T(3);".into(),
            3,
        ),
        (
            "for (int i = 0; i < 40; i += 13) for (int j = 0; j < 3; j++) c += T(i + j);",
            each([0, 1, 2, 13, 14, 15, 26, 27, 28, 39, 40, 41], sum),
            12,
        ),
        ("for (int i = 0; i < 33; i++) for (int j = 0; j < 3; j++) c += T(i * 3 + j);", each(0..99, sum), 99),
        (
            "[[dont_unroll]] for (int i = 0; i < 4; i++) for (int j = 0; j < i; j++) c += T(j);",
            each([0, 0, 1, 0, 1, 2], sum),
            3,
        ),
        (
            "int k = 0; [[dont_unroll]] for (int i = 0; i < 2; i++) for (int j = 0; j < 3; j++) c += T(k++);",
            each(0..6, sum),
            6,
        ),
        (
            "for (int i = 0; i < 3; i++) for (int j = 0; j < 2; j++) c += texture(grid[i][j], uv);",
            each(0..6, "c += texture(grid[# / 2][# % 2], uv);"),
            6,
        ),
        (
            "for (int i = 0; i < 4; i++) c += texture(sampler2D(images[i], samplers[i % 2]), uv);",
            each(0..4, "c += texture(sampler2D(images[#], samplers[# % 2]), uv);"),
            4,
        ),
        (
            "for (int i = 0; i < 50; i++) c += texelFetch(tex[i], ivec2(n), 0);",
            each(0..50, "c += texelFetch(tex[#], ivec2(n), 0);"),
            50,
        ),
        (
            "for (int i = 0; i < 50; i++) c.xy += textureSize(tex[i], 0);",
            each(0..50, "c.xy += textureSize(tex[#], 0);"),
            50,
        ),
        ("for (int i = 0; i < 40; i++) c += pick(i);", each(0..40, "c += T(2 * # + 1);"), 40),
        ("for (int i = 0; i < 40; i++) c += fetch(tex[i]);", each(0..40, sum), 40),
        (
            "[[dont_unroll]] for (int i = 0; i < 4; i++) c += T(table[i]); c += table[n];",
            each([7, 3, 9, 1], sum) + "c += table[n];",
            4,
        ),
        ("for (int i = 0; i < COUNT; i++) c += T(i);", each(0..5, sum), 5),
        ("for (int i = 0; i < min(n, 8); i++) c += T(i);", each(0..8, "if (# < n) c += T(#);"), 8),
        ("for (int i = 0; i < clamp(n, 2, 6); i++) c += T(i);", each(0..6, "if (# < max(n, 2)) c += T(#);"), 6),
        ("[[dont_unroll]] for (int i = 0; i < 3; i++) c += T(i);", each(0..3, sum), 3),
        ("for (int i = 0; i < 100; i++) c += T(i);", each(0..100, sum), 100),
    ];
    for (looped, written_out, texture_ops) in shapes {
        let expected = colours(&shaders(&written_out)[0]);
        assert!(expected.iter().any(|machine| !machine.outputs.is_empty()));
        for shader in shaders(looped) {
            let (shader, report) = lowered(&shader);
            assert_eq!(
                (report.loops, report.sampler_rebinds, report.texture_ops),
                (0, 0, texture_ops),
                "{looped}\n{shader}"
            );
            assert_eq!(colours(&shader), expected, "{looped}");
        }
    }
}

#[test]
fn other_loops_stay_and_say_why() {
    let loops = [
        ("for (int i = 0; i < 1000; i++) c += texture(tex[1], uv * i);", 0, Some(1000), Reason::TooManyTrips),
        ("[[dont_unroll]] for (int i = 0; i < 3; i++) c += texture(tex[1], uv * i);", 0, Some(3), Reason::Forbidden),
        ("for (int i = 0; i < n; i++) c += T(i);", 1, None, Reason::UnknownTrips),
        ("for (int i = 0; i < n; i++) c += T(n + i) + texture(grid[n][i], uv);", 2, None, Reason::UnknownTrips),
        ("for (int i = 0; i < 9000; i++) c += T(i % 100);", 1, Some(9000), Reason::OverGrowthCap),
    ];
    for (source, rebinds, trips, reason) in loops {
        for original in shaders(source) {
            let (shader, report) = lowered(&original);
            assert_eq!((report.loops, report.sampler_rebinds), (1, rebinds), "{source}");
            let [decision] = report.loop_decisions[..] else { panic!("{source}: {report:?}") };
            assert_eq!((decision.unrolled, decision.trips, decision.reason), (false, trips, reason), "{source}");
            assert!(trips > Some(100) || colours(&shader) == colours(&original), "{source}");
        }
    }
}
