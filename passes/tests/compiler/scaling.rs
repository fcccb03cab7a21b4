//! The time of the passes grows in step with the length of the shader.
//!
//! To see the figures for 100,000 instructions: `cargo test --release -p cranepipe-passes scaling -- --nocapture`.

use cpu_time::ThreadTime;
use cranepipe_ir::Shader;
use cranepipe_passes::{Target, lower};

use crate::glsl::{spirv, translate_spirv};

const DECLARATIONS: &str = "
    layout(binding = 0) uniform sampler2D tex[8];
    layout(binding = 1) buffer Data { float data[]; };
    layout(location = 0) in vec4 v;
    layout(location = 1) flat in int n;
    layout(location = 0) out float c;
    float early(float x, float k) { if (x > k) return sin(x); return x * k; }";

/// What stands before, what is repeated with `#` counting up, and what stands after.
const SHAPES: [(&str, [&str; 3]); 13] = [
    ("arithmetic", ["", "c = c * v.x + #.5;", ""]),
    ("vectors", ["vec4 s = v;", "s = s.yzwx * v + #.5;", "c = dot(s, s);"]),
    ("variables", ["", "float x# = c + #.5; if (n > #) x# *= v.x; c += x#;", ""]),
    ("branches", ["", "if (c > #.5) data[#] = c; else c += v.y;", ""]),
    ("kept loops", ["", "for (int i = 0; i < n; i++) c = c * v.x + #.5;", ""]),
    ("sampler loops", ["", "for (int i = 0; i < 2; i++) c += texture(tex[i + # % 6], vec2(c)).x;", ""]),
    ("rebinding", ["", "c += texture(tex[n + #], vec2(c)).x;", ""]),
    ("calls", ["", "c += early(c, #.5);", ""]),
    ("returns", ["", "c += v.x; if (c > #.5) return;", ""]),
    ("jumps", ["for (int i = 0; i < n; i++) {", "c += v.x; if (c > #.5) break; if (c < -#.5) continue;", "}"]),
    ("cases", ["switch (n) {", "case #: c = v.x * #.5; data[#] = c; break;", "}"]),
    ("memory", ["", "data[n + #] += data[#];", ""]),
    ("local array", ["float a[64];", "a[(n + #) & 63] = c; c += a[# % 64];", ""]),
];

fn shader([before, repeated, after]: [&str; 3], count: usize) -> Shader {
    let body = String::from_iter((0..count).map(|number| repeated.replace('#', &number.to_string())));
    translate_spirv(&spirv("frag", &format!("{DECLARATIONS}\nvoid main() {{ c = v.w; {before} {body} {after} }}")))
}

/// The mean time for a copy. All copies are made first, so that none finds itself in the nearest caches.
fn seconds(shader: &Shader, copies: usize) -> f64 {
    let mut shaders = vec![shader.clone(); copies];
    let start = ThreadTime::now();
    shaders.iter_mut().for_each(|shader| drop(lower(shader, &Target::default()).unwrap()));
    start.elapsed().as_secs_f64() / copies as f64
}

#[test]
fn ten_times_the_length_takes_about_ten_times_as_long() {
    let (instructions, runs) = if cfg!(debug_assertions) { (10_000, 1) } else { (100_000, 5) };
    let mut slow = Vec::new();
    for (name, shape) in SHAPES {
        let count = instructions / 10 * 100 / shader(shape, 100).main().values.len();
        let shaders = [count, 10 * count].map(|count| shader(shape, count));
        let [short, long] =
            (0..runs).fold([f64::MAX; 2], |best, _| [0, 1].map(|i| best[i].min(seconds(&shaders[i], [10, 1][i]))));
        println!("{name:14} {:7.2} ms {:7.2} ms {:5.1}x", 1e3 * short, 1e3 * long, long / short);
        // Quadratic time would give 100. The rest of the margin is for caches and for a busy machine.
        slow.extend((long > 30.0 * short).then_some(name));
    }
    assert!(slow.is_empty(), "{slow:?}");
}
