//! Real SPIR-V for the tests, from glslang and spirv-opt.

use std::io::Write;
use std::process::{Command, Stdio};

use cranepipe_frontend::{Module, Options};
use cranepipe_ir::{Port, Shader};
use cranepipe_passes::{Report, Target, lower};

fn pipe(command: &mut Command, input: &[u8]) -> Vec<u8> {
    let mut child = command
        .args(["-", "-o", "-"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .expect("the tool is installed");
    child.stdin.take().unwrap().write_all(input).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(input));
    output.stdout
}

pub fn spirv(stage: &str, source: &str) -> Vec<u8> {
    let source = format!("#version 450\n#extension GL_EXT_control_flow_attributes : enable\n{source}");
    pipe(Command::new("glslc").args(["-w", &format!("-fshader-stage={stage}")]), source.as_bytes())
}

pub fn translate_spirv(bytes: &[u8]) -> Shader {
    Module::parse(bytes).unwrap().translate(&Options::default()).unwrap()
}

/// As glslang makes it, and after `spirv-opt -O`.
pub fn translate(stage: &str, source: &str) -> [Shader; 2] {
    let plain = spirv(stage, source);
    [translate_spirv(&plain), translate_spirv(&pipe(Command::new("spirv-opt").arg("-O"), &plain))]
}

pub fn lowered(shader: &Shader) -> (Shader, Report) {
    let mut shader = shader.clone();
    let report = lower(&mut shader, &Target::default()).unwrap();
    (shader, report)
}

pub fn location(location: u8, component: u8) -> Port {
    Port::Location { location, component }
}
