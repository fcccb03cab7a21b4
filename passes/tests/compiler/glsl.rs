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

/// As glslang makes it, and after `spirv-opt -O`.
pub fn translate(stage: &str, source: &str) -> [Shader; 2] {
    let source = format!("#version 450\n#extension GL_EXT_control_flow_attributes : enable\n{source}");
    let plain = pipe(Command::new("glslc").arg(format!("-fshader-stage={stage}")), source.as_bytes());
    let optimized = pipe(Command::new("spirv-opt").arg("-O"), &plain);
    [plain, optimized].map(|bytes| Module::parse(&bytes).unwrap().translate(&Options::default()).unwrap())
}

pub fn lowered(shader: &Shader) -> (Shader, Report) {
    let mut shader = shader.clone();
    let report = lower(&mut shader, &Target::default()).unwrap();
    (shader, report)
}

pub fn location(location: u8, component: u8) -> Port {
    Port::Location { location, component }
}
