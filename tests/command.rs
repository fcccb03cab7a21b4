//! The `cranepipe` command, as its users run it.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use cranepipe::Picture;
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

const COMMAND: &str = env!("CARGO_BIN_EXE_cranepipe");

fn succeeded(output: Output) -> String {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// The one line of a failure with this status.
fn complaint(output: Output, status: i32) -> String {
    let text = String::from_utf8(output.stderr).unwrap();
    assert_eq!((output.status.code(), text.lines().count(), output.stdout.len()), (Some(status), 1, 0), "{text}");
    text
}

fn compile(spirv: &[u8], arguments: &[&str]) -> Output {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("shader.spv"), spirv).unwrap();
    Command::new(COMMAND).args(["compile", "shader.spv"]).args(arguments).current_dir(&folder).output().unwrap()
}

fn sampler_loop(bound: &str) -> Vec<u8> {
    let source = format!(
        "layout(binding = 0) uniform sampler2D tex[40]; layout(binding = 1) uniform Bound {{ int count; }};
         layout(location = 0) in vec2 uv; layout(location = 0) out vec4 c;
         void main() {{ c = vec4(0); for (int i = 0; i < {bound}; i++) c += texture(tex[i], uv); }}"
    );
    bytemuck::cast_slice(&cranepipe_harness::glsl("frag", &source)).to_vec()
}

#[test]
fn stats_count_what_reaches_the_back_end() {
    for (bound, expected) in [("40", [0, 40, 0]), ("count", [1, 1, 1])] {
        let stats: Value =
            serde_json::from_str(&succeeded(compile(&sampler_loop(bound), &["--emit", "stats"]))).unwrap();
        assert_eq!(["loops", "texture_ops", "sampler_rebinds"].map(|key| stats[key].as_u64().unwrap()), expected);
    }
}

#[test]
fn deps_follow_an_if_a_break_and_a_continue() {
    let source = "layout(location = 0) in ivec4 n; layout(location = 1) out vec3 v;
        layout(binding = 0) readonly buffer B { float data; };
        void main() {
            v = vec3(0);
            if (n.x > 0) v.x = data;
            for (int i = 0; i < 99; i++) { if (i == n.y) break; v.y++; }
            for (int i = 0; i < 99; i++) { if (i == n.z) continue; v.z++; }
            gl_Position.x = n.z + n.w;
        }";
    let output = compile(bytemuck::cast_slice(&cranepipe_harness::glsl("vert", source)), &["--emit", "deps"]);
    let of = |inputs: &[&str], buffer| json!({ "inputs": inputs, "reads_buffer": buffer, "reads_image": false });
    let expected = json!({
        "outputs": {
            "1.x": of(&["0.x"], true),
            "1.y": of(&["0.y"], false),
            "1.z": of(&["0.z"], false),
            "Position.x": of(&["0.z", "0.w"], false),
        },
        "position_only": ["0.w"],
        "varying_only": ["0.x", "0.y"],
        "both": ["0.z"],
    });
    assert_eq!(serde_json::from_str::<Value>(&succeeded(output)).unwrap(), expected);
}

#[test]
fn each_step_of_the_compiler_can_be_shown() {
    let emit = |what| succeeded(compile(&sampler_loop("2"), &["--entry", "main", "--emit", what]));
    emit("ir").parse::<cranepipe_ir::Shader>().unwrap();
    assert!(emit("clif").contains("block0"));
    assert!(emit("asm").contains("ret"));
}

#[test]
fn bad_input_gets_one_line() {
    let good = sampler_loop("2");
    let garbage = [&good[..20], &[0xa5; 400]].concat();
    for spirv in [&[][..], b"#version 450\nvoid main() {}\n", &good[..good.len() / 8 * 4], &good[..21], &garbage] {
        assert!(complaint(compile(spirv, &["--emit", "stats"]), 1).starts_with("cranepipe: shader.spv: "));
    }
    assert!(complaint(compile(&good, &["--entry", "other"]), 1).contains("other"));
    let missing = Command::new(COMMAND).args(["compile", "missing.spv"]).output().unwrap();
    assert!(complaint(missing, 1).contains("missing.spv"));
}

/// A folder with `bin/cranepipe`, and a file for the library in `place`.
fn install(place: &str) -> TempDir {
    let prefix = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    for folder in ["bin", place] {
        fs::create_dir_all(prefix.path().join(folder)).unwrap();
    }
    fs::hard_link(COMMAND, prefix.path().join("bin/cranepipe")).unwrap();
    fs::write(prefix.path().join(place).join("libvulkan_cranepipe.so"), "").unwrap();
    prefix
}

fn run(prefix: &TempDir, program: &[&str]) -> Output {
    Command::new(prefix.path().join("bin/cranepipe")).args(["run", "--"]).args(program).output().unwrap()
}

#[test]
fn run_points_the_loader_at_the_library() {
    for place in ["bin", "lib"] {
        let prefix = install(place);
        let manifest: Value =
            serde_json::from_str(&succeeded(run(&prefix, &["sh", "-c", "cat \"$VK_DRIVER_FILES\""]))).unwrap();
        let library = prefix.path().canonicalize().unwrap().join(place).join("libvulkan_cranepipe.so");
        assert_eq!(Path::new(manifest["ICD"]["library_path"].as_str().unwrap()), library);
    }
}

#[test]
fn run_passes_on_arguments_and_the_exit_status() {
    let prefix = install("bin");
    assert_eq!(succeeded(run(&prefix, &["printf", "%s,", "--help", "--", "a b"])), "--help,--,a b,");
    assert_eq!(run(&prefix, &["sh", "-c", "exit 42"]).status.code(), Some(42));
    assert!(complaint(run(&prefix, &["./no-such-program"]), 127).contains("no-such-program"));
    assert!(complaint(run(&install("elsewhere"), &["true"]), 1).contains("libvulkan_cranepipe.so"));
}

#[test]
fn info_shows_the_settings_in_use() {
    let output =
        Command::new(COMMAND).arg("info").envs([("CRANEPIPE_THREADS", "3"), ("CRANEPIPE_SIMD", "128")]).output();
    assert!(succeeded(output.unwrap()).contains("vectors: 128 bits\nthreads: 3\n"));
}

#[test]
fn the_demo_is_the_default_and_is_the_picture_in_the_manual() {
    let folder = tempdir().unwrap();
    succeeded(Command::new(COMMAND).current_dir(&folder).output().unwrap());
    let (ours, manual) = (folder.path().join("cranepipe-demo.png"), "docs/demo.png");
    let [ours, manual] = [ours.as_path(), Path::new(manual)].map(|path| Picture::open(path).unwrap());
    let unlike = |(a, b): &(&[u8; 4], &[u8; 4])| (0..4).any(|channel| a[channel].abs_diff(b[channel]) > 4);
    assert_eq!(ours.size(), manual.size());
    assert!(ours.pixels().iter().zip(manual.pixels()).filter(unlike).count() < ours.pixels().len() / 100);
}
